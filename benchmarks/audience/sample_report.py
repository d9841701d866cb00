"""Make up a week of visits, and draw the manual's picture of its report.

python -m benchmarks.audience.sample_report FOLDER
"""

import shutil
import sys
from contextlib import closing
from datetime import datetime
from itertools import cycle
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from edgegaze.audience import Zone
from edgegaze.audience.report.adverts.plays import PlayLog
from edgegaze.audience.report.digest import Selection
from edgegaze.audience.report.reporting import report
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.coverage import Covered, Visibility
from edgegaze.audience.visits.database import Run
from edgegaze.audience.visits.measures import LookRecord, VisitRecord
from edgegaze.audience.visits.writing import VisitWriter

PARIS = ZoneInfo("Europe/Paris")
MONDAY = datetime(2026, 3, 2, tzinfo=PARIS).timestamp()
"""The Unix time at which the week begins."""
HOUR = 3600
WINDOW = (
    Zone("Poster", -1.1, 0.1, 0.7, 1),
    Zone("Screen", 0, -0.35, 0.9, 0.5),
    Zone("Shelf", 1.2, -0.2, 0.8, 1.2),
)
"""The zones of a shop window."""


def add_week(
    path: Path,
    camera: str,
    zones: tuple[Zone, ...],
    days: range = range(7),
    scale: float = 1,
    has_footfall: bool = False,
) -> None:
    """Add made-up visits to the database at `path`, on `days` counted from `MONDAY`.

    `scale` multiplies the number of visits, and `has_footfall` adds passers-by. The lights are off at night,
    and the camera is off from the first Wednesday's noon until Thursday evening.
    """
    rng, outage = np.random.default_rng(len(camera)), [(MONDAY + 60.2 * HOUR, MONDAY + 91.5 * HOUR)]
    whole = spans.without([(MONDAY + 24 * HOUR * days.start, MONDAY + 24 * HOUR * days.stop)], outage)
    lit = spans.shared(
        [(MONDAY + (24 * day + 7) * HOUR, MONDAY + (24 * day + 22) * HOUR) for day in days], whole
    )
    counts = [int(scale * (300 + 250 * (day % 7 == 5))) for day in days]
    starts = np.sort(MONDAY + HOUR * (24 * np.repeat(days, counts) + rng.triangular(7, 17, 22, sum(counts))))
    run = Run(f"{camera} {days}", camera, whole[0][0], {zone.name: zone for zone in zones}, [])
    views = (Visibility.CLEAR, lit), (Visibility.DARK, spans.without(whole, lit))
    visits = (
        _visit(number, start, zones, rng)
        for number, start in enumerate((start for start in starts.tolist() if spans.holds(lit, start)), 1)
    )
    with closing(VisitWriter(path)) as writer, writer.transaction():
        key = writer.store(run, visits, [Covered(*part, view) for view, parts in views for part in parts])
        if has_footfall:
            came = np.repeat(starts, rng.integers(1, 6, len(starts))).tolist()
            tracks = [(f"{key}-{n}", start) for n, start in enumerate(came) if spans.holds(whole, start)]
            writer.store(run, passers=tracks, footfall=whole)


def _visit(number: int, start: float, zones: tuple[Zone, ...], rng: np.random.Generator) -> VisitRecord:
    """Return a made-up visit at the Unix time `start`, with at most one look at each zone."""
    looks = tuple(
        LookRecord(zone.name, 1, 0.5 + rng.exponential(2.5), str(rng.choice(["eyes", "eyes", "head"])), None)
        for rank, zone in enumerate(zones)
        if rng.random() < (0.12, 0.25, 0.06)[rank % 3]
    )
    dwell = 1 + rng.exponential(2) + sum(look.seconds for look in looks)
    return VisitRecord(number, start, dwell, 2.5, "eyes", True, looks)


def write_plays(path: Path) -> Path:
    """Write a week's log of four adverts that take 15 s turns on the screen, and return its `path`."""
    names = cycle(["Spring coats", "Loyalty card", "Free delivery", "Rain boots"])
    starts = range(int(MONDAY), int(MONDAY) + 7 * 24 * HOUR, 15)
    rows = (f"{datetime.fromtimestamp(start, PARIS):%F %T},15,{next(names)},Screen\n" for start in starts)
    path.write_text("start,duration,name,zone\n" + "".join(rows))
    return path


def main() -> None:
    """Write the database, the log, the report and its screenshot into the folder that is named."""
    from playwright.sync_api import sync_playwright

    folder = Path(sys.argv[1] if len(sys.argv) > 1 else sys.exit(__doc__)).absolute()
    add_week(folder / "sample.db", "Shop window", WINDOW, has_footfall=True)
    plays = PlayLog(write_plays(folder / "plays.csv"))
    print(report(Selection([folder / "sample.db"], PARIS), folder / "sample.html", None, None, plays))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1060, "height": 800}
        )
        page.goto((folder / "sample.html").as_uri())
        height = page.evaluate("[...document.querySelectorAll('h3')].at(-1).offsetTop")
        page.screenshot(
            path=folder / "audience-report.png",
            full_page=True,
            clip={"x": 0, "y": 0, "width": 1060, "height": height},
        )


if __name__ == "__main__":
    main()
