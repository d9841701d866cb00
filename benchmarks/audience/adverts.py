"""Time a report on a million visits and a year's log of plays, each a 10-second showing of an advert.

python -m benchmarks.audience.adverts FOLDER
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from pathlib import Path

from benchmarks.audience.sample_report import MONDAY, PARIS, WINDOW, add_week

DAYS = 365
FORMS = {"iso": "%Y-%m-%d %H:%M:%S", "american": "%m/%d/%Y %I:%M:%S %p"}
"""The format of the times in each log, by the log's name."""


def write_year(folder: Path) -> None:
    """Write a year's made-up visits to `year.db` in `folder`, and a log of plays in each of `FORMS`."""
    add_week(folder / "year.db", "Shop window", WINDOW, range(DAYS), scale=8.2, has_footfall=True)
    for name, form in FORMS.items():
        with (folder / f"{name}.csv").open("w") as log:
            log.write("start,end,name\n")
            start = f"{datetime.fromtimestamp(MONDAY, PARIS):{form}}"
            for number in range(1, DAYS * 8640 + 1):
                end = f"{datetime.fromtimestamp(MONDAY + 10 * number, PARIS):{form}}"
                log.write(f"{start},{end},Advert {number % 23}\n")
                start = end


def main() -> None:
    """Print the time and peak memory of `edgegaze report` with no log, and with each log."""
    folder = Path(sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__))
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "year.db").exists():
        # In another process, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_year, folder).result()
    command = [
        sys.executable,
        "-m",
        "edgegaze",
        "report",
        "year.db",
        "--timezone",
        PARIS.key,
        "-o",
        "year.html",
    ]
    for name in (None, *FORMS):
        plays = (
            ["--plays", f"{name}.csv", "--plays-zone", "Screen", "--plays-csv", "adverts.csv"] if name else []
        )
        began = time.monotonic()
        _, status, usage = os.wait4(subprocess.Popen(command + plays, cwd=folder).pid, 0)
        assert status == 0
        print(
            f"{name or 'no'} log: {time.monotonic() - began:.0f} s, "
            f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, {usage.ru_maxrss / 1000:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
