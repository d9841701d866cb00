"""Reading visit databases, of any schema and without changing them, so that each visit comes once."""

import heapq
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from edgegaze.audience.site import Zone
from edgegaze.audience.visits import schema, spans
from edgegaze.audience.visits.coverage import Covered, Visibility
from edgegaze.audience.visits.measures import LookRecord, VisitRecord
from edgegaze.audience.visits.spans import Span
from edgegaze.errors import InputError
from edgegaze.files import PathLike

CHUNK = 2000
"""Visits are read this many at a time, so that a running watch is never locked out for long."""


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


Reading = tuple[Run, Iterator[VisitRecord]]


class _Copy(NamedTuple):
    """A run as one database has it."""

    path: PathLike
    connection: sqlite3.Connection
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
            if not Path(path).is_file():
                raise InputError(f"{path}: no such database")
            with _reading(path):
                connection = stack.enter_context(closing(schema.connect(path)))
                if not (version := schema.version_of(connection, path)):
                    raise InputError(f"{path}: an empty file, not a database of visits")
                marks = "has_coverage" if version > 1 else "0"
                rows = connection.execute(f"SELECT id, uuid, camera, start, {marks} FROM runs").fetchall()
                copies += [_copy_of(path, connection, *row) for row in rows]
        copies.sort(key=attrgetter("progress"), reverse=True)
        live: defaultdict[str, list[_Copy]] = defaultdict(list)
        for copy in copies:
            if not copy.shifts:
                live[copy.run.uuid].append(copy)
        readings = [_merged(found) for found in live.values()]
        counted: defaultdict[str, list[Span]] = defaultdict(list)
        for run, _ in readings:
            counted[run.camera] += [
                covered[:2] for covered in run.coverage or () if covered.view != Visibility.NONE
            ]
        for copy in copies:
            if copy.shifts and (own := spans.without(copy.shifts, spans.union(counted[copy.run.camera]))):
                counted[copy.run.camera] += own
                readings.append(_only(copy, own))
        yield from sorted(readings, key=lambda reading: (reading[0].start, reading[0].camera))


def _copy_of(
    path: PathLike,
    connection: sqlite3.Connection,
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
        return _Copy(path, connection, key, run, progress, [])
    coverage = [
        Covered(first, last, Visibility(view))
        for first, last, view in select("start, stop, view", "coverage")
    ]
    (given,), shifts = *select("max(given)", "shifts"), spans.union(select("start, stop", "shifts"))
    lasted = max((covered.stop - start for covered in coverage), default=0.0)
    return _Copy(path, connection, key, run._replace(coverage=coverage), (given or lasted, *progress), shifts)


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


def _only(copy: _Copy, own: list[Span]) -> Reading:
    """Footage that is in several databases counts as it was last watched."""
    coverage = [
        Covered(*span, view)
        for start, stop, view in copy.run.coverage or ()
        for span in spans.within(own, start, stop)
    ]
    visits = (visit for visit in _visits(copy) if spans.holds(own, visit.start + schema.ROUNDING))
    return copy.run._replace(coverage=coverage), visits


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
