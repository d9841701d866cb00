"""This module lays out the report's charts as shapes for the page's templates.

Horizontal positions are percentages, so that text keeps its size on a page of any width.

A *watcher* is a visit with at least one look, and *conversion* is the watchers' share of the faces that were
large enough to judge. *Coverage* is the record of when a camera delivered frames, and whether people could be
counted in them.

The *strip* is a horizontal band that shows a camera's coverage over the report's period.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby, pairwise
from typing import NamedTuple

from edgegaze.audience.report.digest import ATTENTION_BOUNDS, CameraDigest, CoverageSeconds
from edgegaze.audience.report.period import ONE_DAY, Period
from edgegaze.audience.report.tables import by_day
from edgegaze.audience.visits.clock import DAY
from edgegaze.audience.visits.measures import Figures, Tally

MOST_BARS = 92
"""The most bars in a chart of days, beyond which they are grouped into weeks. Raising it makes bars
thinner."""
MOST_RANGES = 20
"""The most adverts in the chart of likely ranges. Raising it makes that chart taller."""
NARROWEST = 240
"""A chart's width on a small phone, in pixels. Raising it labels more bars, and the labels may collide."""
LETTER = 7
"""A letter's width, in pixels. Raising it labels fewer bars."""
STRIP_CELLS = 240
"""Cells across the coverage strip. Raising it shows shorter outages, and makes the page larger."""
MOST_TICKS = 4
"""About the most intervals along an axis. Raising it crowds the labels on a phone."""
TICK_SECONDS = (1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
"""The steps between ticks that a time axis may have, in seconds."""


class Bar(NamedTuple):
    """One bar of a chart, with its figures, and the coverage of its time if it stands for a time."""

    label: str
    figures: Figures
    cover: CoverageSeconds | None = None

    @property
    def lack(self) -> str:
        """The CSS class that marks missing coverage behind the bar, or an empty string if it needs none."""
        kinds = {"not watching": "off", "too dark": "dark", "unknown": "unknown", "partly watching": "partly"}
        return kinds.get(self.cover.word, "") if self.cover and self.cover.seconds else ""


class BarChart(NamedTuple):
    """A bar chart of watchers, and with `shows_faces` of the faces seen too."""

    title: str
    bars: list[Bar]
    shows_faces: bool = True

    @property
    def step(self) -> int:
        """The number of people between two of the four horizontal grid lines."""
        return round_step(max(max(bar.figures.faces, bar.figures.watchers) for bar in self.bars) / 4)

    @property
    def pitch(self) -> float:
        """The distance from one bar to the next, as a percentage of the chart's width."""
        return 100 / max(len(self.bars), 4)

    @property
    def stride(self) -> int:
        """The number of bars from one label to the next, so that labels do not collide on a phone."""
        least = (LETTER * max(len(bar.label) for bar in self.bars) + 2) / (NARROWEST * self.pitch / 100)
        return math.ceil(least)


class Patch(NamedTuple):
    """A rectangle of the coverage strip, in percentages from its top left. `kind` is its CSS class."""

    kind: str
    x: float
    width: float
    y: float
    height: float


def round_step(least: float) -> int:
    """Return the first of 1, 2, 3, 5, 10, 20, ... that is `least` or more."""
    steps = (factor * int(10**power) for power in range(30) for factor in (1, 2, 3, 5))
    return next(step for step in steps if step >= least)


def axis_marks(highest: float) -> list[float]:
    """Return round numbers for an axis, from 0 to `highest` or a little beyond, few enough for a phone."""
    # The marks of a small range have more digits, and so there is room for fewer.
    least = highest / (MOST_TICKS if highest >= 1 else MOST_TICKS // 2)
    unit = 10.0 ** math.floor(math.log10(least))
    step = unit * round_step(least / unit)
    return [number * step for number in range(math.ceil(highest / step) + 1)]


def bar_charts(camera: CameraDigest, period: Period) -> Iterator[BarChart]:
    """Yield those of a `camera`'s charts that suit the `period`.

    They show it over time, by hour of the day, and by the length of the watchers' attention.
    """
    if len(period.hours) > 1 or len(period.days) > 1:
        yield _over_time(camera, period)
    if period.stop - period.start > DAY:
        figures: defaultdict[int, Figures] = defaultdict(Figures)
        for hour in period.hours.keys() & camera.hours.keys():
            figures[hour.hour] += camera.hours[hour].overall
        covers = (
            camera.cover(span for hour, span in period.hours.items() if hour.hour == h) for h in range(24)
        )
        yield BarChart(
            "by hour of the day", [Bar(f"{h:02}", figures[h], cover) for h, cover in enumerate(covers)]
        )
    if camera.total.overall.watchers:
        lows = (0, *ATTENTION_BOUNDS[:-1])
        labels = [*(f"{low}–{high}" for low, high in pairwise(lows)), f"{lows[-1]}+"]
        counts = (Figures(watchers=camera.attention_spans[bound]) for bound in ATTENTION_BOUNDS)
        yield BarChart("seconds of attention in a visit", list(map(Bar, labels, counts)), shows_faces=False)


def _over_time(camera: CameraDigest, period: Period) -> BarChart:
    """Return the chart of the whole period, by hours, days or weeks according to its length."""
    if period.stop - period.start <= 2 * DAY + 3600:
        clock = "%a %H" if len(period.days) > 1 else "%H:%M"
        bars = [
            Bar(f"{hour:{clock}}", camera.hours.get(hour, Tally()).overall, camera.cover([span]))
            for hour, span in period.hours.items()
        ]
        return BarChart("by hour", bars)
    first, last, days, bars = period.days[0].first, period.days[-1].last, by_day(camera), []
    count = (last - first).days + 1
    size = 1 if count <= MOST_BARS else 7 * math.ceil(count / 7 / MOST_BARS)
    for start in (first + timedelta(days=offset) for offset in range(0, count, size)):
        stop = min(last, start + (size - 1) * ONE_DAY)
        figures = sum((each for day, each in days.items() if day and start <= day <= stop), Figures())
        label = f"{start:%a}" if count <= 7 else _date_label(start, count)
        bars.append(Bar(label, figures, camera.cover([period.days_from(start, stop).span])))
    return BarChart("by day" if size == 1 else "by week" if size == 7 else f"by {size // 7} weeks", bars)


def strip(camera: CameraDigest, period: Period) -> Iterator[Patch]:
    """Yield the rectangles of a strip that shows a `camera`'s coverage of the `period`, left to right.

    Each cell is divided from the bottom up into its watched, dark and unknown time.
    """
    length = (period.stop - period.start) / STRIP_CELLS
    covers = (
        camera.cover([(period.start + n * length, period.start + (n + 1) * length)])
        for n in range(STRIP_CELLS)
    )
    shares = (tuple(round(100 * part / length) for part in cover[1:4]) for cover in covers)
    x = 0.0
    for heights, alike in groupby(shares):
        width, floor = 100 * len(list(alike)) / STRIP_CELLS, 100
        for kind, height in zip(("watched", "dark", "unknown"), heights, strict=True):
            floor -= height
            if height:
                yield Patch(kind, x, min(width + 0.1, 100 - x), floor, height)
        x += width


def ticks(period: Period) -> Sequence[tuple[float, str]]:
    """Return the position in percent and the label of round times along the `period`'s strip.

    Times in its last 8% are left out, so that no label begins at the right edge.
    """
    seconds, begin = period.stop - period.start, period.local(period.start)
    if step := next((step for step in TICK_SECONDS if seconds / step <= MOST_TICKS), None):
        past = (begin - begin.replace(hour=0, minute=0, second=0, microsecond=0)).total_seconds() % step
        times = [period.start - past + number * step for number in range(MOST_TICKS + 2)]
        clock = "%H:%M:%S" if step < 60 else "%H:%M" if len(period.days) == 1 else "%a %H:%M"
        labels = [f"{period.local(round(time)):{clock}}" for time in times]
    else:
        count = math.ceil(seconds / DAY)
        days = [begin.date() + timedelta(days=n) for n in range(1, count + 1, math.ceil(count / MOST_TICKS))]
        times = [period.days_from(day, day).span[0] for day in days]
        labels = [_date_label(day, count) for day in days]
    places = (100 * (time - period.start) / seconds for time in times)
    return [(x, label) for x, label in zip(places, labels, strict=True) if 0 <= x <= 92]


def _date_label(day: date, days_shown: int) -> str:
    """Return a label for a day, with less detail the more days are shown."""
    if days_shown > 366:
        return f"{day:%b %Y}"
    return f"{day:%a} {day.day}" if days_shown <= 14 else f"{day.day} {day:%b}"
