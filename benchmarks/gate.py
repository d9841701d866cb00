"""How often `bench --compare` cries wolf, and whether it catches a planted slowdown of 30%.

python -m benchmarks.gate FOLDER    keeps its 45 runs there, which take five or six minutes
"""

import subprocess
import sys
from pathlib import Path
from time import perf_counter_ns
from typing import Any

PAIRS, SLOWED_PAIRS, SLOWDOWN, THRESHOLD = 20, 5, 0.3, 15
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

    def saved(name: str, command: list[str]) -> Path:
        (path := folder / f"{name}.json").write_bytes(
            subprocess.check_output(command, stderr=subprocess.PIPE)
        )
        return path

    def is_alarm(*runs: Path) -> bool:
        gate = [*plain, "bench", "--compare", *runs, "--fail-over", str(THRESHOLD)]
        result = subprocess.run(gate, capture_output=True, text=True)
        if result.returncode and "slower" not in result.stderr:
            sys.exit(result.stderr)
        return bool(result.returncode)

    false = caught = 0
    for pair in range(PAIRS):
        before = saved(f"before-{pair}", [*plain, *BENCH])
        false += is_alarm(before, saved(f"same-{pair}", [*plain, *BENCH]))
        if pair % (PAIRS // SLOWED_PAIRS) == 0:
            caught += is_alarm(before, saved(f"slowed-{pair}", slowed))
    print(f"{false} false alarms in {PAIRS} pairs; {caught} of {SLOWED_PAIRS} slowdowns caught")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if sys.argv[1:] else slowed_bench()
