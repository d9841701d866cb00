"""This module reads visit databases of any schema without changing them, and yields each visit once.

A *visit* is one face's stay in view. Every visit belongs to a *run*, which is one start of `edgegaze watch`
on a live camera, or a camera's recordings as counted with one set of settings. A run's *copies* are
its versions in several databases, such as a backup. *Coverage* is the record of when a camera delivered
frames, and whether people could be counted in them. A *schema* is a version of the tables, of which schema 1
is the oldest. A *span* is a (start, stop) pair of Unix seconds.
"""

import heapq
import math
import os
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple
from uuid import uuid4

from edgegaze.audience.decisions import TOO_SMALL
from edgegaze.audience.site import Site, Zone
from edgegaze.audience.visits import duplicates, schema, spans
from edgegaze.audience.visits.coverage import Covered
from edgegaze.audience.visits.duplicates import Overlap
from edgegaze.audience.visits.measures import Figures, VisitRecord
from edgegaze.audience.visits.spans import Span
from edgegaze.audience.visits.stored_runs import BATCH_ROWS, Database, StoredRun, open_database, runs_in
from edgegaze.files import PathLike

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
"""The query of `counts_since`. Each row is (zone, watchers, glances, seconds of attention, faces, faces too
small to judge, passers-by). The first row is for all zones together, and has NULL for its zone. In the other
rows the last three are 0."""


class Counts(NamedTuple):
    """One camera's figures since some moment: in all, by zone name, and its number of passers-by."""

    overall: Figures
    zones: dict[str, Figures]
    passers_by: int


class Run(NamedTuple):
    """One start of `edgegaze watch` on a camera, or its recordings as counted with some settings."""

    uuid: str
    camera: str
    start: float
    """When the run began, in Unix seconds."""
    zones: dict[str, Zone | None]
    """The zones by name, with None for a zone that only a site model knows."""
    close_zones: list[tuple[str, str]]
    """The pairs of zones that are too close to tell apart reliably."""
    coverage: list[Covered] | None = None
    """When it was watching, in Unix seconds. None if that is unknown, as in schema 1."""
    settings: str | None = None
    """A hash of the settings with which recordings were counted. It is set only for storing their run."""


def new_run(
    camera: str, start: float, site: Site, zone_names: Sequence[str], close_zones: list[tuple[str, str]]
) -> Run:
    """Return a `Run` with a new UUID.

    camera:      the camera's name
    start:       when the run begins, in Unix seconds
    site:        gives the zones' positions
    zone_names:  all zones that are watched, including any that `site` lacks
    close_zones: the pairs of zones that are too close to tell apart reliably
    """
    places = {zone.name: zone for zone in site.zones}
    return Run(str(uuid4()), camera, start, {name: places.get(name) for name in zone_names}, close_zones)


Reading = tuple[Run, Iterator[VisitRecord]]
"""A run and its visits."""


def read_runs(
    paths: Sequence[PathLike], on_overlaps: Callable[[list[Overlap]], object] | None = None
) -> Iterator[Reading]:
    """Yield each run in the databases at `paths` with its visits, oldest first and without duplicates.

    A camera's live visits take precedence over its recordings, and of footage that was counted twice, the
    latest count is kept. Before the first run is yielded, `on_overlaps` is called with what was left out and
    what may be counted twice. Raises an `InputError` if a database cannot be read.
    """
    with ExitStack() as stack:
        stored = [run for database in _open_each(paths, stack) for run in runs_in(database)]
        stored.sort(key=attrgetter("progress"), reverse=True)
        live: defaultdict[str, list[StoredRun]] = defaultdict(list)
        for run in stored:
            if not run.footage:
                live[run.uuid].append(run)
        runs = [*map(_on_one_clock, live.values()), *([run] for run in stored if run.footage)]
        # Runs of schema 1 go last: they have no coverage, so their times are the least certain.
        runs.sort(key=lambda copies: copies[0].coverage is None)
        left_out, counted, overlaps = duplicates.compare(runs)
        if on_overlaps:
            on_overlaps([*overlaps, *duplicates.find_copies(counted)])
        readings = [
            _reading(copies, holes)
            for copies, holes in zip(runs, left_out, strict=True)
            if not copies[0].footage or spans.without(copies[0].footage, holes)
        ]
        readings.sort(key=lambda each: (each[0].start, each[0].camera, each[0].coverage is not None))
        yield from readings


def read_footfall(paths: Sequence[PathLike]) -> tuple[dict[str, list[Span]], Mapping[str, Sequence[float]]]:
    """Return when passers-by were being counted, and when each arrived, from the databases at `paths`.

    Both results are by camera, in Unix seconds. A passer-by who is in several databases counts once. Raises
    an `InputError` if a database cannot be read.
    """
    known: defaultdict[str, list[Span]] = defaultdict(list)
    passers: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))

    def passers_in(database: Database) -> Iterator[tuple[str, str, float]]:
        """Yield a database's passers-by as (camera, track id, Unix time), sorted by camera and id.

        It first adds to `known` the spans in which passers-by were being counted.
        """
        query = "camera, footfall.start, stop FROM footfall JOIN runs ON run = id"
        for camera, start, stop in database.select(query):
            known[camera].append((start, stop))
        query = "camera, track, start FROM passers WHERE (camera, track) > (?, ?) ORDER BY 1, 2 LIMIT ?"
        rows = [("", "", 0.0)]
        while rows := database.select(query, *rows[-1][:2], BATCH_ROWS):
            yield from rows

    with ExitStack() as stack:
        rows = heapq.merge(*map(passers_in, _open_each(paths, stack)))
        for (camera, _), copies in groupby(rows, lambda row: row[:2]):
            passers[camera].append(next(copies)[2])
    return known, passers


def counts_since(path: PathLike, camera: str, since: float, timeout: float = schema.BUSY_SECONDS) -> Counts:
    """Return a `camera`'s counts since the Unix time `since`, from the database at `path`.

    Each zone has its glances (the looks at it), its watchers (the visits with such a look) and its attention
    (the looks' total seconds). The overall figures also have the faces, which are all the visits. SQLite adds
    them up, so that the camera's writer is hardly held up. Raises `sqlite3.Error` if the database stays
    locked for over `timeout` seconds.
    """
    with closing(schema.connect(path)) as connection:
        connection.execute(f"PRAGMA busy_timeout = {timeout * 1000:.0f}")
        values = {"camera": camera, "since": since, "too_small": TOO_SMALL}
        rows = connection.execute(_RECENT, values).fetchall()
    figures = {
        zone: Figures(faces, watchers, glances, attention=attention, too_small=too_small)
        for zone, watchers, glances, attention, faces, too_small, _ in rows
    }
    return Counts(figures.pop(None), figures, rows[0][-1])


def _open_each(paths: Sequence[PathLike], stack: ExitStack) -> list[Database]:
    """Open the databases until `stack` is closed, and each only once, however often it is named."""
    return [open_database(path, stack) for path in {os.path.realpath(path): path for path in paths}.values()]


def _on_one_clock(copies: list[StoredRun]) -> list[StoredRun]:
    """Return the `copies` of a live run, with the coverage of them all given to the first in the list.

    The first copy must be the latest. Another copy may be an earlier backup, or hold what came after the
    database was moved. Its coverage is shifted by the difference between the copies' start times.
    """
    run, *others = copies
    if run.coverage is not None:
        # The clock may have been set since a copy was made.
        lags = ((run.start - copy.start, each) for copy in copies for each in copy.coverage or ())
        coverage = [Covered(each.start + lag, each.stop + lag, each.view) for lag, each in lags]
        run = run._replace(coverage=coverage)
    return [run, *others]


def _reading(copies: list[StoredRun], left_out: list[Span]) -> Reading:
    """Merge the copies of a run, taking each visit's most complete version and omitting `left_out` time."""
    stored, number = copies[0], attrgetter("number")
    places = stored.select("name, x, y, width, height, z, depth FROM zones WHERE run = ? ORDER BY rowid")
    zones = {row[0]: None if row[1] is None else Zone(*row) for row in places}
    close_zones = stored.select("zone, other FROM close_zones WHERE run = ?")
    own = spans.without(stored.footage or [(-math.inf, math.inf)], left_out)
    coverage = stored.coverage and spans.clipped(stored.coverage, own)
    versions = groupby(heapq.merge(*(copy.visits() for copy in copies), key=number), key=number)
    visits = (max(found, key=attrgetter("finished", "dwell")) for _, found in versions)
    return (
        Run(stored.uuid, stored.camera, stored.start, zones, close_zones, coverage),
        (visit for visit in visits if spans.holds(own, visit.start + schema.ROUNDING)),
    )
