"""Count the false alarms of `bench --compare`, and how often it catches a 30% slowdown and a rare stall.

python -m benchmarks.gate FOLDER    keeps its 50 runs there, and resumes; they take about eight minutes

Half of the unchanged pairs have their second run, or both, under a load on every core.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from time import perf_counter_ns, sleep
from typing import Any

PAIRS = 20
"""Pairs of runs of unchanged code, in which any alarm is false."""
SLOWED_PAIRS = 5
"""Pairs of runs with each of the two faults."""
SLOWDOWN = 0.3
"""The share by which the `slowed` fault lengthens every update."""
THRESHOLD = 15
"""The slowdown, in per cent, that is passed to `--fail-over`."""
STALL_SECONDS = 0.03
"""The length of each stall of the `stalled` fault."""
STALL_EVERY = 50
"""Updates from one stall to the next."""
BENCH = "bench", "--only", "tracking", "--json"


def faulty_bench(fault: str) -> None:
    """Run `bench` on a tracker that is `slowed` or `stalled`."""
    from edgegaze.cli.app import main
    from edgegaze.personal.tracker import Tracker

    calls = count(1)
    update = Tracker.update

    def slowed(*arguments: Any) -> Any:
        """Update the tracker, and then spin for `SLOWDOWN` of the time that this took."""
        start, gaze = perf_counter_ns(), update(*arguments)
        end = start + (1 + SLOWDOWN) * (perf_counter_ns() - start)
        while perf_counter_ns() < end:
            pass
        return gaze

    def stalled(*arguments: Any) -> Any:
        """Update the tracker, sleeping first once in `STALL_EVERY` calls."""
        if next(calls) % STALL_EVERY == 0:
            sleep(STALL_SECONDS)
        return update(*arguments)

    Tracker.update, sys.argv[1:] = {"slowed": slowed, "stalled": stalled}[fault], BENCH
    main()


@contextmanager
def load(is_on: bool) -> Iterator[None]:
    """Keep one busy process running for each core during the block, if `is_on`."""
    spinning = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(is_on * os.cpu_count())
    ]
    try:
        yield
    finally:
        for process in spinning:
            process.kill()
            process.wait()


def main(folder: Path) -> None:
    """Make the runs that `folder` lacks, compare each pair, and print the counts of alarms."""
    plain, spoilt = [sys.executable, "-m", "edgegaze"], [sys.executable, "-m", "benchmarks.gate"]
    folder.mkdir(exist_ok=True)

    def saved(name: str, command: list[str]) -> Path:
        """Return the path of the result called `name`, running `command` to make it if it is missing."""
        if not (path := folder / f"{name}.json").exists():
            path.write_bytes(subprocess.check_output(command, stderr=subprocess.PIPE))
        return path

    def is_alarm(*runs: Path) -> bool:
        """Return whether `bench --compare` calls the second result slower. Exit if it fails for another
        reason.
        """
        gate = [*plain, "bench", "--compare", *runs, "--fail-over", str(THRESHOLD)]
        result = subprocess.run(gate, capture_output=True, text=True)
        if result.returncode and "slower" not in result.stderr:
            sys.exit(result.stderr)
        return bool(result.returncode)

    false, caught = 0, {"slowed": 0, "stalled": 0}
    for pair in range(PAIRS):
        with load(pair % 4 == 3):
            before = saved(f"before-{pair}", [*plain, *BENCH])
        with load(pair % 2 == 1):
            false += is_alarm(before, saved(f"same-{pair}", [*plain, *BENCH]))
        for fault in caught if pair % (PAIRS // SLOWED_PAIRS) == 0 else ():
            caught[fault] += is_alarm(before, saved(f"{fault}-{pair}", [*spoilt, f"--{fault}"]))
    print(f"{false} false alarms in {PAIRS} pairs; caught, of {SLOWED_PAIRS} each: {caught}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    faulty_bench(sys.argv[1][2:]) if sys.argv[1].startswith("--") else main(Path(sys.argv[1]))
