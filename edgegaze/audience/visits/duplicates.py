"""This module decides whether two runs counted the same people, so that a merge counts them once.

Runs are compared by their files, by their visits' times, lengths and distances, and by their sketches (8×6
thumbnails), as far as they have those. A camera's name alone decides nothing, since two shops may each have a
`door`.

A *run* is one start of `edgegaze watch` on a live camera, or a camera's recordings as counted with one set of
settings. A *visit* is one face's stay in view, and its *dwell* is its length in seconds. A run's *time* is a
sorted list of (start, stop) spans in Unix seconds. Footage without a date has a made-up one, before EARLIEST,
which is the earliest Unix time that is taken for a real date.

The *copies of a run* are its versions in several databases, such as a backup. A *copy of footage*, which
`find_copies` seeks, is the same video counted again under another camera's name or without its date.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import combinations_with_replacement
from typing import NamedTuple

from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import EARLIEST
from edgegaze.audience.visits.coverage import UNWATCHED
from edgegaze.audience.visits.schema import ROUNDING
from edgegaze.audience.visits.sketch import have_one_view
from edgegaze.audience.visits.spans import Span
from edgegaze.audience.visits.stored_runs import StoredRun

SLACK_SECONDS = 2.0
"""Seconds by which two visits' starts and dwell times may differ and still match, as they do when footage
is cut or encoded again. Raising it matches more visits, some by chance."""
MATCHED_SHARE = 0.75
"""The fraction of visits that must match for two runs to be duplicates. Raising it finds fewer of them."""
CLOCK_SECONDS = 120
"""Seconds by which a recorder's clock may differ from that of a machine which watched the same camera
live. Raising it tolerates worse clocks, and allows more chance matches."""
FEWEST_MATCHES = 5
"""Visits that must match under two cameras' names if neither sketches nor files confirm a copy. Raising it
reports fewer chance matches, and misses short copies."""
MOST_COMPARED = 500
"""The most visits that one comparison uses. Raising it costs time when two runs share a long period."""


class Verdict(Enum):
    """What became of a run's visits in the time that it shares with another."""

    LEFT_OUT = auto()
    """The other run counted the same people under the same camera's name."""
    DIFFERENT = auto()
    """Both are counted, though they have one camera's name and time, because their visits differ."""
    REPEATED = auto()
    """Both are counted though their visits agree, because they have two cameras' names or one database."""


class Overlap(NamedTuple):
    """The time `shared`, in Unix seconds, for which `run` was compared with `other`, and the outcome."""

    verdict: Verdict
    run: StoredRun
    other: StoredRun
    shared: list[Span]

    def starts(self) -> Iterator[float]:
        """Yield the Unix time at which each of the run's visits in the shared time began."""
        for span in self.shared:
            yield from (start for start, *_ in _visits(self.run, [span], -1))


class Comparison(NamedTuple):
    """The outcome of comparing the runs of each camera's name with one another."""

    left_out: list[list[Span]]
    """For each run, in the order given, the time that is left out because another run has counted it."""
    counted: list[tuple[StoredRun, list[Span]]]
    """The runs of which some time is left, with that time."""
    overlaps: list[Overlap]


def compare(runs: Sequence[Sequence[StoredRun]]) -> Comparison:
    """Find the runs that share a camera's name and time, and return what to count of each.

    Each of `runs` lists the copies of one run, with the latest first. Where two runs counted the same people,
    the one that comes first in `runs` is kept.
    """
    result = Comparison([], [], [])
    namesakes: defaultdict[str, list[tuple[Sequence[StoredRun], list[Span]]]] = defaultdict(list)
    for copies in runs:
        run, time = copies[0], (watched := _watched(copies[0]))
        for others, theirs in namesakes[run.camera]:
            for overlap in list(_compare_namesakes(copies, time, others, theirs)):
                result.overlaps.append(overlap)
                if overlap.verdict == Verdict.LEFT_OUT:
                    time = spans.without(time, overlap.shared)
        result.left_out.append(spans.without(watched, time))
        if time:
            namesakes[run.camera].append((copies, time))
            result.counted.append((run, time))
    return result


def find_copies(runs: Sequence[tuple[StoredRun, list[Span]]]) -> Iterator[Overlap]:
    """Yield the recordings that repeat another camera's visits, and the undated ones that repeat a video.

    Each run is given with the part of its time that is counted, as in `Comparison.counted`.
    Two live cameras are never one another's copies.
    """
    live, recorded = ([each for each in runs if bool(each[0].footage) == kind] for kind in (False, True))
    pairs = [*combinations_with_replacement(recorded, 2), *((a, b) for a in live for b in recorded)]
    for (other, theirs), (run, ours) in pairs:
        if run.camera != other.camera and (shared := _shared_dated(ours, theirs)):
            parts = [[span] for span in shared] if other.footage and _has_sketches(run, other) else [shared]
            copied = [span for part in parts if _is_copy(run, part, other, 0.0) for span in part]
            if copied:
                yield Overlap(Verdict.REPEATED, run, other, copied)
        if other.footage:
            yield from _undated_copies(run, ours, other, theirs)
            if run is not other:
                yield from _undated_copies(other, theirs, run, [each for each in ours if each[0] >= EARLIEST])


def _undated_copies(
    run: StoredRun, ours: list[Span], other: StoredRun, theirs: list[Span]
) -> Iterator[Overlap]:
    """Yield an overlap for each undated video of `run` that repeats a span of `other` of about its length.

    Converting a video often drops its date. `ours` and `theirs` are the counted times of `run` and `other`.
    """
    for start, stop in spans.within(ours, 0, EARLIEST):
        lags = (
            first - start
            for first, last in theirs
            if abs((last - first) - (stop - start)) <= SLACK_SECONDS
            and (run is not other or first < start or first >= EARLIEST)
        )
        if any(_is_copy(run, [(start, stop)], other, lag) for lag in lags):
            yield Overlap(Verdict.REPEATED, run, other, [(start, stop)])


def _is_copy(run: StoredRun, time: list[Span], other: StoredRun, lag: float) -> bool:
    """Return whether the visits of `run` in `time` are those that `other` has `lag` seconds later."""
    has_pictures = _has_sketches(run, other)
    if has_pictures and not _have_one_view(run, other, time[0], lag):
        return False
    matched, ours, theirs = _match(run, time, other, lag)
    if not matched or matched < MATCHED_SHARE * max(ours, theirs):
        return False
    return (
        has_pictures or matched >= FEWEST_MATCHES or _have_same_files(run, other, (time[0][0], time[-1][1]))
    )


def _compare_namesakes(
    copies: Sequence[StoredRun], ours: list[Span], others: Sequence[StoredRun], theirs: list[Span]
) -> Iterator[Overlap]:
    """Yield the overlaps between two runs that have one camera's name.

    `copies` and `others` are the two runs' copies, latest first. `ours` and `theirs` are the parts of their
    times that have not been left out so far.
    """
    run, other = copies[0], others[0]
    if run.footage and other.footage and run.database != other.database:
        # Files without a date have made-up ones, which need not agree.
        undated = {fingerprint for fingerprint, *_ in _files(other, (0, EARLIEST))}
        same = [(start, stop) for name, start, stop in _files(run, (0, EARLIEST)) if name in undated]
        same += [span for span in spans.shared(ours, theirs) if _is_same_footage(run, other, span)]
        if same := spans.shared(ours, spans.union(same)):
            yield Overlap(Verdict.LEFT_OUT, run, other, same)
            ours = spans.without(ours, same)
    if not (shared := _shared_dated(ours, theirs)):
        return
    matched, count, other_count = _match(run, shared, other)
    if not (run.footage and other.footage) and count and matched >= MATCHED_SHARE * count:
        # Live runs in one database are never left out. Their overlap is only reported.
        databases = {each.database for each in copies} & {each.database for each in others}
        verdict = Verdict.REPEATED if databases and not run.footage else Verdict.LEFT_OUT
        yield Overlap(verdict, run, other, shared)
    elif count and other_count:  # Otherwise nobody can have been counted twice.
        yield Overlap(Verdict.DIFFERENT, run, other, shared)


def _is_same_footage(run: StoredRun, other: StoredRun, span: Span) -> bool:
    """Return whether two runs share most of their files in `span`, or else most visits and the view."""
    if _have_same_files(run, other, span):
        return True
    matched, ours, theirs = _match(run, [span], other)
    return matched >= MATCHED_SHARE * max(ours, theirs) and _have_one_view(run, other, span, 0.0)


def _match(run: StoredRun, time: list[Span], other: StoredRun, lag: float = 0.0) -> tuple[int, int, int]:
    """Compare the first visits of `run` in some time with those that `other` has `lag` seconds later.

    Returns how many of the first run's have a match, how many were compared, and how many the other has in
    that time. A live run has a clock of its own, so the steady difference that matches most is allowed for.

    Two visits match if their starts and dwell times are within SLACK_SECONDS, and their distances within 10%.
    At most MOST_COMPARED visits of `run` are compared.
    """
    if len(visits := _visits(run, time, MOST_COMPARED)) == MOST_COMPARED:
        time = spans.within(time, -math.inf, visits[-1][0] + 2 * ROUNDING)
    error = 0 if run.footage and other.footage else CLOCK_SECONDS
    reach, time = error + SLACK_SECONDS, [(start + lag, stop + lag) for start, stop in time]
    others = _visits(other, spans.union((start - reach, stop + reach) for start, stop in time), -1)
    starts, votes = [start for start, *_ in others], Counter[int]()
    for start, dwell, distance in visits:
        near = others[bisect_left(starts, start + lag - reach) : bisect_right(starts, start + lag + reach)]
        offsets = (
            began - start - lag
            for began, lasted, away in near
            if abs(dwell - lasted) <= SLACK_SECONDS and math.isclose(distance, away, rel_tol=0.1)
        )
        # The visit votes once for each whole number of seconds by which the clocks could differ.
        votes.update({
            second
            for offset in offsets
            for second in range(math.ceil(offset - SLACK_SECONDS), math.floor(offset + SLACK_SECONDS) + 1)
            if abs(second) <= error
        })  # fmt: skip
    theirs = sum(spans.holds(time, start + ROUNDING) for start in starts)
    return max(votes.values(), default=0), len(visits), theirs


def _watched(run: StoredRun) -> list[Span]:
    """Return the spans in which a run could count people.

    A run from the oldest databases (schema 1) has no record of them, so it is taken to last from its start to
    the end of its last visit.
    """
    if run.footage:
        return run.footage
    if run.coverage is None:
        ((end,),) = run.select("max(start + dwell) FROM visits WHERE run = ?")
        return spans.union([(run.start, end or run.start)])
    return spans.union(each[:2] for each in run.coverage if each.view not in UNWATCHED)


def _shared_dated(first: list[Span], second: list[Span]) -> list[Span]:
    """Return the time in both lists, apart from the made-up dates before EARLIEST."""
    if not (first and second):
        return []
    return spans.shared(spans.within(first, max(EARLIEST, second[0][0]), second[-1][1]), second)


def _visits(run: StoredRun, time: list[Span], limit: int) -> list[tuple[float, float, float]]:
    """Return the start, dwell and distance of a run's first `limit` visits in some time, or of all for -1."""
    query = (
        "start, dwell, distance FROM visits INDEXED BY visits_by_start "
        "WHERE +run = ? AND start >= ? AND start < ? ORDER BY start LIMIT ?"
    )
    visits: list[tuple[float, float, float]] = []
    for start, stop in time:
        visits += run.select(query, start - ROUNDING, stop - ROUNDING, max(limit - len(visits), -1))
        if len(visits) == limit:
            break
    return visits


def _files(run: StoredRun, span: Span) -> list[tuple[str, float, float]]:
    """Return the fingerprint, start and end of each file that a run counted in a span."""
    query = (
        "fingerprint, start, start + seconds FROM recordings "
        "WHERE camera = (SELECT camera FROM runs WHERE id = ?) AND start + seconds > ? AND start < ?"
    )
    rows = run.select(query, span[0] + ROUNDING, span[1] - ROUNDING)
    return [row for row in rows if spans.within(run.footage, *row[1:])]


def _have_same_files(run: StoredRun, other: StoredRun, span: Span) -> bool:
    """Return whether two runs counted recordings in a span, of which most have the same bytes."""
    ours, theirs = (
        {row[0] for row in _files(each, span)} if each.footage else set() for each in (run, other)
    )
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))


def _has_sketches(*runs: StoredRun) -> bool:
    """Return whether every one of the runs has a stored sketch."""
    query = "1 FROM sketches WHERE run = ? LIMIT 1"
    return all(run.select(query) for run in runs)


def _have_one_view(run: StoredRun, other: StoredRun, span: Span, lag: float) -> bool:
    """Return whether two runs' first sketches in a span show the same view, or True if either has none."""
    query = "levels FROM sketches WHERE run = ? AND stop > ? AND start < ? ORDER BY stop LIMIT 1"
    views = [
        levels
        for each, later in ((run, 0.0), (other, lag))
        for (levels,) in each.select(query, span[0] + later, span[1] + later)
    ]
    return len(views) < 2 or have_one_view(*views)
