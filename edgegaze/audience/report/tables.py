"""This module formats the report's tables as text, with a single unit in each column.

A *watcher* is a visit with at least one look, and *conversion* is the watchers' share of the faces that were
large enough to judge.

A *visit* is one face's stay in view, and a *look* is a part of it spent looking at one *zone*. The *digest*
holds the databases' totals. A `CoverageSeconds` gives the seconds of an interval in which a camera could
count people. *Passers-by* are counted by the Frigate video recorder, with or without a visible face. A
*screen* is a zone that shows adverts.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from edgegaze.audience.report import wording
from edgegaze.audience.report.adverts.shares import NO_ADVERT, Screen
from edgegaze.audience.report.digest import NOTABLE_SHARE, CameraDigest, CoverageSeconds, Digest
from edgegaze.audience.report.period import Period
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import EARLIEST
from edgegaze.audience.visits.measures import Figures, Tally
from edgegaze.audience.visits.spans import Span

LISTED_HOURS = 168
"""The most hours in the table of hours, which shows the latest. Raising it makes the page longer."""
LISTED_GAPS = 6
"""The most outages that are listed one by one. Raising it leaves fewer to be summed in one row."""
LISTED_ADVERTS = 100
"""The most adverts that are listed one by one. Raising it leaves fewer to be summed in one row."""
SHORTEST_GAP = 5.0
"""The shortest outage that is reported, in seconds. Raising it hides longer ones."""
UNKNOWN = "unknown"
# These are the column headings of the short tables, the table of zones, and the table of adverts.
BRIEF = ("Watched", "Faces seen", "Watchers", "Conversion", "Attention time")
FULL = (
    "Faces seen", "Watchers", "Conversion", "Glances", "Attention time", "Attention per watcher",
    "Dwell per watcher", "Decided by eyes",
)  # fmt: skip
ADVERTS = ("Plays", "Shown", "Faces seen", "Watchers", "Attention time", "Per minute shown", "Likely range")


class Line(NamedTuple):
    """The unformatted figures and coverage of one row, with its passers-by as text."""

    name: str
    figures: Figures
    cover: CoverageSeconds | None = None
    is_total: bool = False
    passers_by: str = UNKNOWN


class ReportRow(NamedTuple):
    """One row of a table, as text. `is_partial` says that the camera watched only part of its time."""

    name: str
    cells: Sequence[str]
    instead: str = ""
    """The text that stands in the columns after the `cells`, and says why they are empty."""
    is_partial: bool = False
    is_total: bool = False


class ReportTable(NamedTuple):
    """A table as text. `key` is the heading of the rows' names, and `columns` are the other headings."""

    key: str
    columns: Sequence[str]
    rows: list[ReportRow]


def of_cameras(digest: Digest) -> ReportTable:
    """Return the table of each camera in the `digest`, with their total."""
    whole = [digest.period.span]
    lines = [Line(name, camera.total.overall, camera.cover(whole)) for name, camera in digest.cameras.items()]
    total = sum((line.figures for line in lines), Figures())
    return _table("Camera", [*lines, Line("Total", total, is_total=True)], BRIEF)


def of_zones(camera: CameraDigest) -> ReportTable:
    """Return the table of a `camera`'s zones, with a row for all together if there are several."""
    lines = [Line(name, camera.total.zones.get(name, Figures())) for name in camera.zones]
    total = [Line("All zones", camera.total.overall, is_total=True)] * (len(lines) > 1)
    return _table("Zone", lines + total, FULL)


def of_days(camera: CameraDigest, period: Period) -> ReportTable:
    """Return the table of a `camera`'s days in the `period`, with any undated visits and the total."""
    figures, lines = by_day(camera), []
    years = len({day.year for days in period.days for day in days[:2]}) > 1
    for first, last, span in period.days:
        name = " to ".join(wording.day(day, year=years) for day in sorted({first, last}))
        cover, passers_by = camera.cover([span]), _passers_by(camera, span)
        lines.append(Line(name, figures.get(first, Figures()), cover, passers_by=passers_by))
    if camera.undated or camera.undated_passers:
        passers_by = f"≥ {camera.undated_passers:,}" if camera.undated_passers else UNKNOWN
        lines.append(Line("No date", figures.get(None, Figures()), passers_by=passers_by))
    overall = camera.cover([period.span]) if period.days else None
    passers_by = _passers_by(camera, period.span, camera.undated_passers)
    lines.append(Line("Total", camera.total.overall, overall, True, passers_by))
    return _table("Day", lines, BRIEF if passers_by == UNKNOWN else (BRIEF[0], "Passers-by", *BRIEF[1:]))


def _passers_by(camera: CameraDigest, span: Span, undated: int = 0) -> str:
    """Return as text the number of passers-by in a `span` of Unix seconds, plus `undated` more.

    It begins with ≥ if Frigate was not counting for a notable part of the span, and is UNKNOWN if Frigate was
    not counting at all and `undated` is 0.
    """
    count, seconds = camera.passers_by([span])
    if count is None and not undated:
        return UNKNOWN
    is_whole = seconds >= (1 - NOTABLE_SHARE) * (span[1] - span[0])
    return f"{'' if is_whole else '≥ '}{(count or 0) + undated:,}"


def of_hours(camera: CameraDigest, period: Period) -> ReportTable:
    """Return the table of a `camera`'s last LISTED_HOURS in the `period`, by zone if it has several."""
    lines, clocks = [], Counter(hour.replace(tzinfo=None) for hour in period.hours)
    for hour, span in list(period.hours.items())[-LISTED_HOURS:]:
        name, tally = f"{wording.day(hour)}, {hour:%H:%M}", camera.hours.get(hour, Tally())
        # This hour occurs twice when daylight saving ends, so the time zone is added.
        if clocks[hour.replace(tzinfo=None)] > 1:
            name += f" {hour:%Z}"
        lines.append(Line(name, tally.overall, camera.cover([span])))
        if len(tally.zones) > 1:
            lines += [Line(f"· {zone}", figures) for zone, figures in tally.zones.items()]
    return _table("Hour", lines, BRIEF)


def of_adverts(screen: Screen) -> ReportTable:
    """Return the table of the adverts on a `screen`."""
    adverts, rest = screen.adverts[:LISTED_ADVERTS], screen.adverts[LISTED_ADVERTS:]
    remainders = {
        f"({len(rest):,} more adverts)": sum(each.attention for each in rest),
        NO_ADVERT: screen.unlogged,
    }
    attention = wording.durations([*(each.attention for each in adverts), *remainders.values()])
    highest = max((each.rate.value for each in adverts if each.rate), default=0)
    digits, rows = 1 if highest >= 10 else 2 if highest >= 0.1 else 4, []
    for advert, shown, attended in zip(
        adverts, wording.durations(each.seconds for each in adverts), attention[: len(adverts)], strict=True
    ):
        rate, low, high = (f"{each:.{digits}f}" for each in advert.rate or (0, 0, 0))
        rates = [f"{rate} s", f"{low}–{high} s"] if advert.rate else [wording.NOTHING] * 2
        counts = [f"{advert.faces:,}", f"{advert.watchers:,}", attended]
        counts = counts if advert.seconds or advert.faces else [wording.NOTHING] * 3
        cells = [f"{advert.plays:,}", UNKNOWN if advert.seconds is None else shown, *counts, *rates]
        rows.append(ReportRow(advert.name, cells))
    # With these, the column adds up to the zone's attention.
    for (name, seconds), attended in zip(remainders.items(), attention[len(adverts) :], strict=True):
        if seconds:
            rows.append(ReportRow(name, [*[wording.NOTHING] * 4, attended, *[wording.NOTHING] * 2]))
    return ReportTable("Advert", ADVERTS, rows)


def funnel(camera: CameraDigest) -> tuple[int | None, float, float]:
    """Return the figures with which a `camera`'s faces are compared with its passers-by.

    They are the number of passers-by (None if unknown), the seconds in which both faces and passers-by were
    being counted, and the seconds in which only faces were. Passers-by from other times are left out, since a
    ratio needs both counts from the same time.
    """
    both = spans.shared(camera.footfall, camera.watched)
    # A passer-by may be Frigate's last message before it stopped, and so lie at the very end of a span.
    passers_by = camera.passers_by([(start, math.nextafter(stop, math.inf)) for start, stop in both])[0]
    seconds = spans.seconds(both)
    return passers_by, seconds, spans.seconds(camera.watched) - seconds


def gaps(camera: CameraDigest, period: Period) -> list[tuple[str, str, str]]:
    """Return (when, why, how long) as text for the times in `period` when a `camera` could not count.

    The longest outages have a row each, the others share one, and darkness has one.
    """
    off = spans.without([period.span], spans.union(camera.watched + camera.dark + camera.unknown))
    off = sorted((gap for gap in off if gap[1] - gap[0] >= SHORTEST_GAP), key=lambda gap: gap[0] - gap[1])
    rows = [
        (wording.stretch(*map(period.local, gap)), "not watching", [gap]) for gap in sorted(off[:LISTED_GAPS])
    ]
    if shorter := off[LISTED_GAPS:]:
        rows.append((f"Shorter gaps: {len(shorter):,}", "not watching", shorter))
    if camera.dark:
        rows.append(("In all", "too dark", camera.dark))
    lengths = wording.durations(spans.seconds(parts) for *_, parts in rows)
    return [(when, why, length) for (when, why, _), length in zip(rows, lengths, strict=True)]


def by_day(camera: CameraDigest) -> dict[date | None, Figures]:
    """Return a `camera`'s figures by local date, with the undated visits under None."""
    days: defaultdict[date | None, Figures] = defaultdict(Figures)
    for hour, tally in camera.hours.items():
        days[hour.date() if hour.timestamp() >= EARLIEST else None] += tally.overall
    return dict(days)


def _table(key: str, lines: Sequence[Line], columns: Sequence[str]) -> ReportTable:
    """Format the lines as a table with these columns, and `key` as the heading of their names."""
    figures = [line.figures for line in lines]
    watched = wording.durations(line.cover and line.cover.watched for line in lines)
    texts = {
        "Watched": [
            UNKNOWN if line.cover and line.cover.unknown else text
            for line, text in zip(lines, watched, strict=True)
        ],
        "Passers-by": [line.passers_by for line in lines],
        "Faces seen": [f"{each.faces:,}" for each in figures],
        "Watchers": [f"{each.watchers:,}" for each in figures],
        "Conversion": [wording.share(each.watchers, each.judged) for each in figures],
        "Glances": [f"{each.glances:,}" for each in figures],
        "Attention time": wording.durations(each.attention for each in figures),
        "Attention per watcher": wording.durations(_mean(each.attention, each) for each in figures),
        "Dwell per watcher": wording.durations(_mean(each.watcher_dwell, each) for each in figures),
        "Decided by eyes": [wording.share(each.attention_by_eyes, each.attention) for each in figures],
    }
    rows = []
    for line, *cells in zip(lines, *(texts[column] for column in columns), strict=True):
        word = line.cover.word if line.cover else ""
        is_blank = line.cover and not (line.cover.watched or line.figures.faces)
        instead = (
            ("no visit stored; unknown whether watching" if word == "unknown" else word) if is_blank else ""
        )
        if instead:  # Frigate counts whether or not this camera does.
            cells = cells[: columns.index("Passers-by") + 1] if line.passers_by != UNKNOWN else []
        rows.append(ReportRow(line.name, cells, instead, word == "partly watching", line.is_total))
    return ReportTable(key, columns, rows)


def _mean(total: float, figures: Figures) -> float | None:
    """Return `total` divided by the number of watchers in `figures`, or None if there are none."""
    return total / figures.watchers if figures.watchers else None
