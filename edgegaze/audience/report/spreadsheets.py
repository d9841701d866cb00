"""This module arranges the report's figures as rows of CSV.

The *digest* holds the databases' figures, added up by camera, zone and hour. A *visit* is one face's stay in
view, a *look* is a part of it spent looking at one zone, and a *run* is the start of counting that recorded
it. A *screen* is a zone that shows adverts, and the *log* is the signage player's list of what it showed.
"""

from collections.abc import Iterable, Iterator
from datetime import tzinfo

from edgegaze.audience.report.adverts.shares import NO_ADVERT, Screen
from edgegaze.audience.report.digest import CoverageSeconds, Digest
from edgegaze.audience.report.period import local_time
from edgegaze.audience.visits.database import Run
from edgegaze.audience.visits.measures import Figures, Tally, VisitRecord

Row = list[object]

ALL_ZONES = "(all zones)"
"""The name of the row for all zones together. A zone that really has this name is written after a `'`."""
VISIT_HEADER = (
    "camera", "run", "visit", "start", "dwell_seconds", "distance_metres", "finished",
    "zone", "look_after_seconds", "look_seconds", "decided_by", "rival",
)  # fmt: skip


def hourly_rows(digest: Digest) -> Iterator[Row]:
    """Yield a header, and then the `digest`'s figures for each camera, hour and zone.

    An hour in which nobody could have been counted has empty figures, and not zeros.
    """
    names = Figures().row()
    yield [
        "camera", "zone", "hour", *names, "coverage", "watched_minutes", "dark_minutes", "crowded_minutes",
        "passers_by", "footfall_minutes", "overloaded_minutes",
    ]  # fmt: skip
    for name, camera in digest.cameras.items():
        for hour in sorted({*digest.period.hours, *camera.hours}):
            tally, span = camera.hours.get(hour, Tally()), digest.period.hours.get(hour)
            passers_by, heard = camera.passers_by([span] if span else [])
            for zone in (None, *camera.zones):
                figures = tally.overall if zone is None else tally.zones.get(zone, Figures())
                cover = camera.cover([span], zone) if span else CoverageSeconds(3600, 0, 0, 3600, 0)
                has_figures = figures.faces or cover.watched
                if has_figures or zone is None:
                    label = ALL_ZONES if zone is None else f"'{zone}" if zone == ALL_ZONES else zone
                    spent = cover.watched, cover.dark, cover.crowded
                    yield [
                        name, label, hour.isoformat(timespec="minutes"),
                        *(figures.row().values() if has_figures else [None] * len(names)),
                        cover.word, *(None if cover.unknown else round(each / 60, 1) for each in spent),
                        passers_by, round(heard / 60, 1),
                        None if cover.unknown else round(cover.overloaded / 60, 1),
                    ]  # fmt: skip


def visit_rows(run: Run, visit: VisitRecord, time_zone: tzinfo | None) -> Iterator[Row]:
    """Yield a row for each look of a `run`'s `visit`, or one row if it has none.

    The columns are those of VISIT_HEADER, and the start is in `time_zone`.
    """
    start = local_time(visit.start, time_zone).isoformat(timespec="seconds")
    facts: Row = [run.camera, run.uuid, visit.number, start]
    facts += [round(visit.dwell, 2), round(visit.distance, 1), int(visit.finished)]
    for zone, after, seconds, decided_by, rival in visit.looks:
        yield [*facts, zone, round(after, 2), round(seconds, 2), decided_by, rival]
    if not visit.looks:
        yield [*facts, None, None, None, visit.decided_by, None]


def advert_rows(screens: Iterable[Screen]) -> Iterator[Row]:
    """Yield a header, and then a row for each advert on each of the `screens`.

    Attention that the log does not cover has a row too, so that a zone's rows add up to its attention.
    """
    yield [
        "name", "camera", "zone", "plays", "shown_seconds", "faces", "watchers", "attention_seconds",
        "attention_per_minute", "attention_per_minute_low", "attention_per_minute_high",
    ]  # fmt: skip
    for camera, zone, adverts, unlogged in screens:
        for name, plays, seconds, faces, watchers, attention, rate in adverts:
            counted = [faces, watchers, round(attention, 2)] if seconds or faces else [None] * 3
            yield [
                f"'{name}" if name == NO_ADVERT else name, camera, zone, plays, seconds and round(seconds, 2),
                *counted, *([round(each, 4) for each in rate] if rate else [None] * 3),
            ]  # fmt: skip
        if unlogged:
            yield [NO_ADVERT, camera, zone, *[None] * 4, unlogged, *[None] * 3]
