"""Footfall in a visit database: each passer-by once, and when they could have been heard of."""

import heapq
import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby

from edgegaze.audience.visits import schema
from edgegaze.audience.visits.spans import Span
from edgegaze.errors import InputError
from edgegaze.files import PathLike

FIRST_SCHEMA = 3
CHUNK = 5000


def store(
    database: sqlite3.Connection,
    run: int,
    camera: str,
    passers: Iterable[tuple[str, float]],
    known: Iterable[Span],
) -> None:
    """Someone whom an earlier run has counted is not counted again."""
    rows = ((camera, track, run, start) for track, start in passers)
    database.executemany("INSERT OR IGNORE INTO passers VALUES (?, ?, ?, ?)", rows)
    for start, stop in known:
        values = {"run": run, "start": start, "stop": stop}
        joining = "UPDATE footfall SET stop = :stop WHERE run = :run AND abs(stop - :start) < 0.001"
        if not database.execute(joining, values).rowcount:
            database.execute("INSERT INTO footfall VALUES (:run, :start, :stop)", values)


def read(paths: Sequence[PathLike]) -> tuple[dict[str, list[Span]], Mapping[str, Sequence[float]]]:
    """By camera: when footfall was known, and when each passer-by came. One in several databases is one."""
    known: defaultdict[str, list[Span]] = defaultdict(list)
    passers: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
    with _naming(paths), ExitStack() as stack:
        streams = []
        for path in paths:
            database = stack.enter_context(closing(schema.connect(path)))
            if schema.version_of(database, path) >= FIRST_SCHEMA:
                query = "SELECT camera, footfall.start, stop FROM footfall JOIN runs ON run = id"
                for camera, start, stop in database.execute(query).fetchall():
                    known[camera].append((start, stop))
                streams.append(_passers(database))
        for (camera, _), copies in groupby(heapq.merge(*streams), lambda row: row[:2]):
            passers[camera].append(next(copies)[2])
    return known, passers


def _passers(database: sqlite3.Connection) -> Iterator[tuple[str, str, float]]:
    """A chunk at a time, so that a running watch is never locked out for long."""
    query = "SELECT camera, track, start FROM passers WHERE (camera, track) > (?, ?) ORDER BY 1, 2 LIMIT ?"
    rows = [("", "", 0.0)]
    while rows := database.execute(query, (*rows[-1][:2], CHUNK)).fetchall():
        yield from rows


@contextmanager
def _naming(paths: Sequence[PathLike]) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"{', '.join(map(str, paths))}: cannot read the footfall: {error}") from error
