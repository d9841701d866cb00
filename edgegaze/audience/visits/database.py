"""Reading visit databases, of any schema and without changing them, so that each visit comes once."""

import heapq
import logging
import math
import sqlite3
from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from edgegaze.audience.site import Site, Zone
from edgegaze.audience.visits import schema, spans
from edgegaze.audience.visits.clock import EARLIEST
from edgegaze.audience.visits.coverage import UNWATCHED, Covered, Visibility
from edgegaze.audience.visits.measures import TOO_SMALL, Figures, LookRecord, VisitRecord
from edgegaze.audience.visits.sketch import have_one_view
from edgegaze.audience.visits.spans import Span
from edgegaze.errors import InputError
from edgegaze.files import PathLike

log = logging.getLogger(__name__)

CHUNK = 2000
"""Rows are read this many at a time, so that a running watch is never locked out for long."""
SLACK_SECONDS, MATCHED_SHARE = 2.0, 0.75
"""Two counts of one footage agree so well in so many of their visits, however it was cut or coded."""
_RECENT = """WITH seen AS (
        SELECT run, number, decided_by FROM visits INDEXED BY visits_by_start
        WHERE start >= :since AND +run IN (SELECT id FROM runs WHERE camera = :camera)),
    looked AS (
        SELECT seen.run || ' ' || visit AS watcher, zone, seconds
        FROM seen CROSS JOIN looks ON (looks.run, visit) = (seen.run, seen.number))
    SELECT NULL, count(DISTINCT watcher), count(*), total(seconds),
        (SELECT count(*) FROM seen), (SELECT count(*) FROM seen WHERE decided_by = :too_small),
        (SELECT count(*) FROM passers WHERE camera = :camera AND start >= :since) FROM looked
    UNION ALL SELECT zone, count(DISTINCT watcher), count(*), total(seconds), 0, 0, 0
        FROM looked GROUP BY zone"""


class Counts(NamedTuple):
    overall: Figures
    zones: dict[str, Figures]
    passers_by: int


class Run(NamedTuple):
    """One start of `edgegaze watch` on a camera, or its recordings as counted with some settings."""

    uuid: str
    camera: str
    start: float
    zones: dict[str, Zone | None]
    """None for a zone that only a site model knows."""
    close_zones: list[tuple[str, str]]
    coverage: list[Covered] | None = None
    """None if it is unknown, as in schema 1."""
    settings: str | None = None
    """For storing recordings: it stands for all that decided their count."""


def new_run(
    camera: str, start: float, site: Site, zone_names: Sequence[str], close_zones: list[tuple[str, str]]
) -> Run:
    places = {zone.name: zone for zone in site.zones}
    return Run(str(uuid4()), camera, start, {name: places.get(name) for name in zone_names}, close_zones)


Reading = tuple[Run, Iterator[VisitRecord]]


class _Copy(NamedTuple):
    """A run as one database has it."""

    path: PathLike
    connection: sqlite3.Connection
    version: int
    key: int
    run: Run
    progress: tuple[float, ...]
    """Greater in a later copy."""
    shifts: list[Span]
    """The footage that it counted. Empty for a live run."""


def read_runs(paths: Sequence[PathLike]) -> Iterator[Reading]:
    """Every run in some databases, oldest first."""
    with ExitStack() as stack:
        copies: list[_Copy] = []
        for path in paths:
            connection, version = _open(path, stack)
            with _reading(path):
                marks = "has_coverage" if version > 1 else "0"
                rows = connection.execute(f"SELECT id, uuid, camera, start, {marks} FROM runs").fetchall()
                copies += [_copy_of(path, connection, version, *row) for row in rows]
        copies.sort(key=attrgetter("progress"), reverse=True)
        live: defaultdict[str, list[_Copy]] = defaultdict(list)
        for copy in copies:
            if not copy.shifts:
                live[copy.run.uuid].append(copy)
        readings = [_merged(found) for found in live.values()]
        watched: defaultdict[str, list[Span]] = defaultdict(list)
        for run, _ in readings:
            seen = (each for each in run.coverage or () if each.view not in UNWATCHED)
            watched[run.camera] += [each[:2] for each in seen if each.start >= EARLIEST]
        taken: defaultdict[str, list[_Copy]] = defaultdict(list)
        for copy in (copy for copy in copies if copy.shifts):
            camera = copy.run.camera
            repeated = [span for other in taken[camera] for span in _repeated(copy, other)]
            if own := spans.without(copy.shifts, spans.union(watched[camera] + repeated)):
                taken[camera].append(copy._replace(shifts=own))
                readings.append(_only(copy, own))
        yield from sorted(readings, key=lambda reading: (reading[0].start, reading[0].camera))


def read_footfall(paths: Sequence[PathLike]) -> tuple[dict[str, list[Span]], Mapping[str, Sequence[float]]]:
    """By camera: when footfall was known, and when each passer-by came. One in several databases is one."""
    known: defaultdict[str, list[Span]] = defaultdict(list)
    passers: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))

    def passers_in(path: PathLike) -> Iterator[tuple[str, str, float]]:
        connection, version = _open(path, stack)
        if version < 3:
            return
        with _reading(path):
            query = "SELECT camera, footfall.start, stop FROM footfall JOIN runs ON run = id"
            for camera, start, stop in connection.execute(query).fetchall():
                known[camera].append((start, stop))
            query = "SELECT camera, track, start FROM passers WHERE (camera, track) > (?, ?) ORDER BY 1, 2"
            rows = [("", "", 0.0)]
            while rows := connection.execute(f"{query} LIMIT {CHUNK}", rows[-1][:2]).fetchall():
                yield from rows

    with ExitStack() as stack:
        for (camera, _), copies in groupby(heapq.merge(*map(passers_in, paths)), lambda row: row[:2]):
            passers[camera].append(next(copies)[2])
    return known, passers


def counts_since(path: PathLike, camera: str, since: float) -> Counts:
    """A zone has its watchers, glances and attention, and the whole has its faces too.

    SQLite adds them up, so that the camera's writer is hardly held up.
    """
    with closing(schema.connect(path)) as connection:
        values = {"camera": camera, "since": since, "too_small": TOO_SMALL}
        rows = connection.execute(_RECENT, values).fetchall()
    figures = {
        zone: Figures(faces, watchers, glances, attention=attention, too_small=too_small)
        for zone, watchers, glances, attention, faces, too_small, _ in rows
    }
    return Counts(figures.pop(None), figures, rows[0][-1])


def _open(path: PathLike, stack: ExitStack) -> tuple[sqlite3.Connection, int]:
    """With its schema's version."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such database")
    with _reading(path):
        connection = stack.enter_context(closing(schema.connect(path)))
        if not (version := schema.version_of(connection, path)):
            raise InputError(f"{path}: an empty file, not a database of visits")
    return connection, version


def _copy_of(
    path: PathLike,
    connection: sqlite3.Connection,
    version: int,
    key: int,
    uuid: str,
    camera: str,
    start: float,
    is_covered: bool,
) -> _Copy:
    def select(what: str, table: str, rest: str = "") -> list[Any]:
        return connection.execute(f"SELECT {what} FROM {table} WHERE run = ? {rest}", (key,)).fetchall()

    places = select("name, x, y, width, height, z, depth", "zones", "ORDER BY rowid")
    zones = {row[0]: None if row[1] is None else Zone(*row) for row in places}
    run = Run(uuid, camera, start, zones, select("zone, other", "close_zones"))
    (progress,) = select("coalesce(max(number), 0), total(dwell + finished)", "visits")
    if not is_covered:
        return _Copy(path, connection, version, key, run, progress, [])
    coverage = [Covered(a, b, Visibility(view)) for a, b, view in select("start, stop, view", "coverage")]
    (given,), shifts = *select("max(given)", "shifts"), spans.union(select("start, stop", "shifts"))
    lasted = max((covered.stop - start for covered in coverage), default=0.0)
    return _Copy(
        path, connection, version, key, run._replace(coverage=coverage), (given or lasted, *progress), shifts
    )


def _merged(copies: list[_Copy]) -> Reading:
    """A copy may be an earlier one, or hold what came after the database was moved. The latest is first."""
    run = copies[0].run
    if run.coverage is not None:
        # The clock may have been set since a copy was made.
        lags = ((run.start - copy.run.start, each) for copy in copies for each in copy.run.coverage or ())
        run = run._replace(
            coverage=[Covered(each.start + lag, each.stop + lag, each.view) for lag, each in lags]
        )
    number = attrgetter("number")
    versions = groupby(heapq.merge(*map(_visits, copies), key=number), key=number)
    return run, (max(found, key=attrgetter("finished", "dwell")) for _, found in versions)


def _repeated(copy: _Copy, other: _Copy) -> list[Span]:
    """The time for which both hold the same footage. Two sites may each have a `door`, with its own."""
    if copy.connection is other.connection:
        return []
    # Files without a date have made-up ones, which need not agree.
    theirs = {fingerprint for fingerprint, *_ in _files(other, (0, EARLIEST))}
    repeated = [
        (start, stop) for fingerprint, start, stop in _files(copy, (0, EARLIEST)) if fingerprint in theirs
    ]
    shared = spans.shared(copy.shifts, other.shifts)
    different = [span for span in shared if not _show_the_same(copy, other, span)]
    if dated := spans.within(different, EARLIEST, math.inf):
        log.warning(
            "%s and %s have different footage of %r for the same %.0f s, and both are counted: "
            "give each camera an id of its own",
            other.path, copy.path, copy.run.camera, spans.seconds(dated),
        )  # fmt: skip
    return repeated + spans.without(shared, different)


def _show_the_same(first: _Copy, second: _Copy, span: Span) -> bool:
    """They do if most of their files are the same, or else most of their visits, before one view."""
    ours, theirs = ({row[0] for row in _files(copy, span)} for copy in (first, second))
    if 2 * len(ours & theirs) > min(len(ours), len(theirs)):
        return True
    where = "WHERE run = ? AND start >= ? AND start < ? ORDER BY start"
    visits, others = (
        _select(copy, f"start, dwell, distance FROM visits {where}", span[0] - schema.ROUNDING, span[1])
        for copy in (first, second)
    )
    matched = sum(
        any(
            abs(dwell - lasted) <= SLACK_SECONDS and math.isclose(distance, away, rel_tol=0.1)
            for _, lasted, away in others[
                bisect(others, (start - SLACK_SECONDS,)) : bisect(others, (start + SLACK_SECONDS,))
            ]
        )
        for start, dwell, distance in visits
    )
    if matched < MATCHED_SHARE * max(len(visits), len(others)):
        return False
    query = "levels FROM sketches WHERE run = ? AND stop > ? AND start < ? ORDER BY start LIMIT 1"
    views = [
        levels for copy in (first, second) if copy.version > 2 for (levels,) in _select(copy, query, *span)
    ]
    return len(views) < 2 or have_one_view(*views)


def _files(copy: _Copy, span: Span) -> list[tuple[str, float, float]]:
    query = (
        "fingerprint, start, start + seconds FROM recordings "
        "WHERE camera = (SELECT camera FROM runs WHERE id = ?) AND start + seconds > ? AND start < ?"
    )
    rows = _select(copy, query, span[0] + schema.ROUNDING, span[1] - schema.ROUNDING)
    return [row for row in rows if spans.within(copy.shifts, *row[1:])]


def _select(copy: _Copy, query: str, *values: float) -> list[Any]:
    with _reading(copy.path):
        return copy.connection.execute(f"SELECT {query}", (copy.key, *values)).fetchall()


def _only(copy: _Copy, own: list[Span]) -> Reading:
    """Footage that is in several databases counts as it was last watched."""
    visits = (visit for visit in _visits(copy) if spans.holds(own, visit.start + schema.ROUNDING))
    return copy.run._replace(coverage=spans.clipped(copy.run.coverage or (), own)), visits


def _visits(copy: _Copy) -> Iterator[VisitRecord]:
    last = 0
    while True:
        with _reading(copy.path), copy.connection:
            copy.connection.execute("BEGIN")
            rows = copy.connection.execute(
                "SELECT number, start, dwell, distance, decided_by, finished FROM visits "
                "WHERE run = ? AND number > ? ORDER BY number LIMIT ?",
                (copy.key, last, CHUNK),
            ).fetchall()
            if not rows:
                return
            looks = defaultdict(list)
            for number, *look in copy.connection.execute(
                "SELECT visit, zone, after, seconds, decided_by, rival FROM looks "
                "WHERE run = ? AND visit > ? AND visit <= ? ORDER BY visit, number",
                (copy.key, last, rows[-1][0]),
            ):
                looks[number].append(LookRecord(*look))
        for last, start, dwell, distance, decided_by, finished in rows:
            yield VisitRecord(last, start, dwell, distance, decided_by, bool(finished), tuple(looks[last]))


@contextmanager
def _reading(path: PathLike) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot read the visits: {error}") from error
