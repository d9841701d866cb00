"""How often `bench --compare` cries wolf, and whether it catches a planted slowdown of 30%.

python -m benchmarks.gate FOLDER    keeps its 60 runs there, which take about ten minutes
"""

import subprocess
import sys
from pathlib import Path
from time import perf_counter_ns
from typing import Any

PAIRS, SLOWDOWN, THRESHOLD = 20, 0.3, 15
BENCH = "bench", "--only", "tracking", "--json"


def slowed_bench() -> None:
    from edgegaze.cli.app import main
    from edgegaze.personal.tracker import Tracker

    update = Tracker.update

    def slowed(*arguments: Any) -> Any:
        start, gaze = perf_counter_ns(), update(*arguments)
        end = start + (1 + SLOWDOWN) * (perf_counter_ns() - start)
        while perf_counter_ns() < end:
            pass
        return gaze

    Tracker.update, sys.argv[1:] = slowed, BENCH
    main()


def main(folder: Path) -> None:
    plain, slowed = [sys.executable, "-m", "edgegaze"], [sys.executable, "-m", "benchmarks.gate"]
    folder.mkdir(exist_ok=True)
    alarms = {"same": 0, "slowed": 0}
    for pair in range(PAIRS):
        for name, command in {"same": [*plain, *BENCH], "before": [*plain, *BENCH], "slowed": slowed}.items():
            if not (path := folder / f"{name}-{pair}.json").exists():
                path.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
        for name in alarms:
            runs = folder / f"before-{pair}.json", folder / f"{name}-{pair}.json"
            gate = [*plain, "bench", "--compare", *runs, "--fail-over", str(THRESHOLD)]
            alarms[name] += b"slower" in subprocess.run(gate, capture_output=True).stderr
    print(f"of {PAIRS} pairs: {alarms['same']} false alarms, and {alarms['slowed']} slowdowns caught")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if sys.argv[1:] else slowed_bench()
