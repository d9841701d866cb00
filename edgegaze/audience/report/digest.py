"""This module adds up the visits and coverage in some databases by camera, zone and hour, in one pass.

A *watcher* is a visit with at least one look, and *conversion* is the watchers' share of the faces that were
large enough to judge. *Coverage* is the record of when a camera delivered frames, and whether people could be
counted in them.

A *visit* is one stay of a face in view, and a *look* is a part of it spent looking at one *zone*, such as a
sign. A *span* is a pair of a start and an end time. A *run* is one start of `edgegaze watch` on a camera, or
its recordings as counted with one set of settings.
"""

import math
import time
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from itertools import chain, islice
from typing import NamedTuple

from edgegaze.audience.report.period import QUARTER, Period, hour_of_quarter
from edgegaze.audience.site import Zone
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import DAY, EARLIEST
from edgegaze.audience.visits.coverage import Visibility
from edgegaze.audience.visits.database import Run, read_footfall, read_runs
from edgegaze.audience.visits.measures import Figures, Tally, VisitRecord
from edgegaze.audience.visits.merge_notes import merge_notes
from edgegaze.audience.visits.spans import Span
from edgegaze.errors import InputError
from edgegaze.files import PathLike

ATTENTION_BOUNDS = (1, 2, 5, 10, 30, math.inf)
"""The upper edges of the bins for a watcher's attention time, in seconds."""
BRIDGE_SECONDS = 1.5
"""Gaps in coverage of up to so many seconds are closed, since correcting a camera's clock leaves such
gaps. Raising it hides longer outages."""
NOTABLE_SECONDS = 30.0
"""Seconds of lost coverage above which an interval is marked as partly watched. Raising it marks fewer."""
NOTABLE_SHARE = 0.02
"""The fraction of an interval's coverage, or of a zone's attention, that may be missing before the report
says so. Raising it marks fewer intervals and zones."""
UNSTORED_SECONDS = 15.0
"""Seconds by which the database may lag a running camera without that counting as an outage. Raising it
hides the start of a real outage for longer."""
INSTANT_SECONDS = 0.01
"""Seconds that the period lasts at least after its last arrival, since a span excludes its end."""


@dataclass(frozen=True)
class Selection:
    """Which visits to report: those that began from `since` and before `until`, in Unix time."""

    databases: Sequence[PathLike]
    time_zone: tzinfo | None = None
    """The zone of the report's days and hours. None means this machine's."""
    since: float = -math.inf
    until: float = math.inf


class CoverageSeconds(NamedTuple):
    """A camera's coverage of an interval. Every field is in seconds."""

    seconds: float
    """The interval's length."""
    watched: float
    """The time in which people could be counted."""
    dark: float
    """The time in which it was too dark to count."""
    unknown: float
    """The time for which coverage was not recorded, as in the oldest databases (schema 1)."""
    crowded: float
    """The part of `watched` with too many faces to count them all."""
    overloaded: float = 0.0
    """The part of `watched` in which the machine dropped too many frames."""
    faceless: float = 0.0
    """The part of `watched` with much movement and hardly a face, so people may have looked unseen."""

    @property
    def off(self) -> float:
        """The seconds in which the camera was not watching."""
        return max(0.0, self.seconds - self.watched - self.dark - self.unknown)

    @property
    def word(self) -> str:
        """The coverage in the report's words, such as `watching`, `partly watching` or `too dark`."""
        if self.unknown:
            return "unknown"
        if not self.watched:
            return "too dark" if self.dark > self.off else "not watching"
        notable = min(NOTABLE_SECONDS, NOTABLE_SHARE * self.seconds)
        if self.off + self.overloaded + self.faceless > notable:
            return "partly watching"
        return "partly dark" if self.dark > notable else "watching"


@dataclass
class CameraDigest:
    """One camera's totals and coverage. Spans are in Unix seconds, and their kinds are as in
    `CoverageSeconds`."""

    zones: dict[str, Zone | None] = field(default_factory=dict)
    """Each zone's latest position, by its name."""
    close_zones: set[tuple[str, str]] = field(default_factory=set)
    """The pairs of zones that are too close to tell apart reliably."""
    total: Tally = field(default_factory=Tally)
    hours: defaultdict[datetime, Tally] = field(default_factory=lambda: defaultdict(Tally))
    """The visits, by the local hour in which they began."""
    attention_spans: Counter[float] = field(default_factory=Counter)
    """Watchers, by the first of ATTENTION_BOUNDS that their attention time is under."""
    unfinished: int = 0
    """The number of visits that were still open when they were last stored."""
    undated: int = 0
    """The number of visits that began before the machine's clock was set, and so have no real date."""
    watched: list[Span] = field(default_factory=list)
    dark: list[Span] = field(default_factory=list)
    unknown: list[Span] = field(default_factory=list)
    crowded: list[Span] = field(default_factory=list)
    overloaded: list[Span] = field(default_factory=list)
    faceless: list[Span] = field(default_factory=list)
    running: list[Span] = field(default_factory=list)
    """When `watch` was running, whether or not frames arrived."""
    zones_watched: defaultdict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))
    """The parts of `watched` in which each zone was defined, by the zone's name."""
    footfall: list[Span] = field(default_factory=list)
    """When passers-by were being counted."""
    passers: Sequence[float] = ()
    """When each passer-by arrived, in Unix seconds and in order."""
    undated_passers: int = 0
    """The number of passers-by who came before the clock was set, and are not among `passers`."""
    funnel: Figures = field(default_factory=Figures)
    """The figures of the visits that began while passers-by were being counted."""

    def passers_by(self, parts: Sequence[Span]) -> tuple[int | None, float]:
        """Return the number of passers-by in the spans `parts`, and for how many seconds they were counted.

        The video recorder Frigate does that counting. The number is None if it was not counting at all.
        Like a visit, someone who comes on the stroke of an hour belongs to the hour that begins.
        """
        count = sum(
            bisect_left(self.passers, stop) - bisect_left(self.passers, start) for start, stop in parts
        )
        seconds = spans.seconds(spans.shared(parts, self.footfall))
        return count if count or seconds else None, seconds

    def ambiguous_pairs(self) -> list[tuple[str, str, float, float]]:
        """Return each pair of zones that can be confused, as (first, second, ambiguous, total).

        The last two are seconds: the attention that may belong to the other zone, and both zones' whole
        attention.
        """
        zones, ambiguous = self.total.zones, Counter({tuple(sorted(pair)): 0 for pair in self.close_zones})
        for name, figures in zones.items():
            ambiguous.update({tuple(sorted((name, rival))): each for rival, each in figures.doubtful.items()})
        return [
            (first, second, each / 1000, zones[first].attention + zones[second].attention)
            for (first, second), each in sorted(ambiguous.items())
        ]

    def cover(self, parts: Iterable[Span], zone: str | None = None) -> CoverageSeconds:
        """Return the coverage of the spans `parts`, for one `zone` or else for the camera."""
        parts = list(parts)
        watched = self.watched if zone is None else self.zones_watched[zone]
        kinds = watched, self.dark, self.unknown, self.crowded, self.overloaded, self.faceless
        return CoverageSeconds(
            spans.seconds(parts), *(spans.seconds(spans.shared(parts, kind)) for kind in kinds)
        )

    def add_visit(self, run: Run, visit: VisitRecord, time_zone: tzinfo | None) -> None:
        """Add a `visit` of a `run` to the totals, and to its hour in `time_zone`."""
        self.total.add(visit, run.zones)
        self.hours[hour_of_quarter(int(visit.start // QUARTER), time_zone)].add(visit, run.zones)
        if visit.looks:
            attention = sum(look.seconds for look in visit.looks)
            self.attention_spans[next(bound for bound in ATTENTION_BOUNDS if attention < bound)] += 1
        if spans.holds(self.footfall, visit.start):
            self.funnel.add(visit, list(visit.looks))
        self.unfinished += not visit.finished
        self.undated += visit.start < EARLIEST

    def add_coverage(self, run: Run, first: float, last: float) -> bool:
        """Add a `run`'s coverage between the Unix times `first` and `last`, and return whether it has any.

        Runs must be added oldest first.
        """
        # Schema 1 does not say when a run ended, so it is taken to end when the camera's next run begins.
        if self.unknown and self.unknown[-1][1] == math.inf:
            self.unknown[-1] = self.unknown[-1][0], run.start
        if run.coverage is None:
            self.unknown.append((run.start, math.inf))
            return False
        inside = [
            (span, each.view) for each in run.coverage for span in spans.within([each[:2]], first, last)
        ]
        counting = Visibility.CLEAR, Visibility.CROWDED, Visibility.OVERLOADED, Visibility.FACELESS
        watched = [span for span, view in inside if view in counting]
        self.watched += watched
        self.running += [span for span, _ in inside]
        self.dark += [span for span, view in inside if view == Visibility.DARK]
        self.crowded += [span for span, view in inside if view == Visibility.CROWDED]
        self.overloaded += [span for span, view in inside if view == Visibility.OVERLOADED]
        self.faceless += [span for span, view in inside if view == Visibility.FACELESS]
        for zone in run.zones:
            self.zones_watched[zone] += watched
        return bool(inside)

    def settle_coverage(self) -> None:
        """Sort and merge the spans of coverage. Call it after the last `add_coverage`."""
        self.watched, self.crowded = spans.union(self.watched, BRIDGE_SECONDS), spans.union(self.crowded)
        self.overloaded, self.faceless = spans.union(self.overloaded), spans.union(self.faceless)
        self.dark = spans.without(spans.union(self.dark, BRIDGE_SECONDS), self.watched)
        self.unknown = spans.without(spans.union(self.unknown), spans.union(self.watched + self.dark))
        for zone, watched in self.zones_watched.items():
            self.zones_watched[zone] = spans.union(watched, BRIDGE_SECONDS)


class Digest(NamedTuple):
    """The figures of a report: its period, and each camera's totals by its name."""

    period: Period
    cameras: dict[str, CameraDigest]
    notes: list[str]
    """What merging the databases has left out, or may count twice."""


def digest(selection: Selection, on_visit: Callable[[Run, VisitRecord], object] | None = None) -> Digest:
    """Read the databases of a `selection`, and return their totals.

    A visit counts wholly in the hour in which it began. `on_visit` is called with each selected visit and its
    run. Raises an `InputError` if a database cannot be read, or if the period lies in the future.
    """
    cameras: defaultdict[str, CameraDigest] = defaultdict(CameraDigest)
    since, until, earliest, latest = selection.since, selection.until, math.inf, -math.inf
    notes: list[str] = []
    runs = read_runs(selection.databases, lambda found: notes.extend(merge_notes(found, since, until)))
    # Reading the first run opens the databases, so a bad one is reported here.
    first = list(islice(runs, 1))
    footfall, came = read_footfall(selection.databases)
    for name in {*footfall, *came}:
        camera = cameras[name]
        known = spans.union(footfall.get(name, ()), BRIDGE_SECONDS)
        camera.footfall = spans.within(known, max(since, EARLIEST), until)
        passers = array("d", sorted(start for start in came.get(name, ()) if since <= start < until))
        camera.undated_passers = bisect_left(passers, EARLIEST)
        camera.passers = passers[camera.undated_passers :]
        if camera.passers:
            earliest = min(earliest, camera.passers[0])
            latest = max(latest, camera.passers[-1] + INSTANT_SECONDS)
    for run, visits in chain(first, runs):
        camera = cameras[run.camera]
        is_in_period = camera.add_coverage(run, max(since, EARLIEST), until)
        for visit in (visit for visit in visits if since <= visit.start < until):
            camera.add_visit(run, visit, selection.time_zone)
            is_in_period = True
            if visit.start >= EARLIEST:
                earliest = min(earliest, visit.start)
                latest = max(latest, visit.start + max(visit.dwell, INSTANT_SECONDS))
            if on_visit:
                on_visit(run, visit)
        if is_in_period:
            camera.zones |= run.zones
            camera.close_zones.update(run.close_zones)
    framed, visited = [], set()
    for camera in cameras.values():
        camera.settle_coverage()
        framed += camera.running + camera.footfall
        visited |= {hour.timestamp() for hour in camera.hours}
        visited |= {start - start % QUARTER for start in camera.passers}
    edges = list(filter(math.isfinite, chain((earliest, latest), *framed)))
    start, stop = _bounds(since, until, edges)
    eventful = spans.union([*framed, *((hour, hour + 1) for hour in visited if hour >= EARLIEST)], 3600)
    return Digest(Period(start, stop, selection.time_zone, eventful), dict(sorted(cameras.items())), notes)


def _bounds(since: float, until: float, edges: Sequence[float]) -> Span:
    """Return the period that was asked for, cut off at the present.

    `edges` are the Unix times at which stored visits and coverage begin and end. An infinite `since` becomes
    the earliest of them, and an infinite `until` the latest.
    """
    if not edges and math.isinf(since) and math.isinf(until):
        return 0, 0
    last, now = max(edges, default=-math.inf), time.time()
    present = last if now - last < UNSTORED_SECONDS else now
    if since >= present:
        raise InputError("--since has not come yet, so there is nothing to report")
    stop = last if edges and math.isinf(until) else min(until, present)
    return since if math.isfinite(since) else min(edges, default=stop - DAY), stop
