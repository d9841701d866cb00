"""This module reads the runs in a visit database of any schema, and never writes to the file.

A *run* is one start of `edgegaze watch` on a live camera, or a camera's recordings as counted with one set of
settings. Its *coverage* is the record of when frames arrived, and whether people could be counted in them. A
*schema* is a version of the database's tables, of which schema 1 is the oldest.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from edgegaze.audience.visits import schema, spans
from edgegaze.audience.visits.coverage import Covered, Visibility
from edgegaze.audience.visits.measures import LookRecord, VisitRecord
from edgegaze.audience.visits.spans import Span
from edgegaze.errors import InputError
from edgegaze.files import PathLike

BATCH_ROWS = 2000
"""Rows that are read at a time. Raising it locks a running `watch` out of the database for longer."""


class Database(NamedTuple):
    """An open visit database, which reads as one of the newest schema."""

    path: PathLike
    connection: sqlite3.Connection

    def select(self, query: str, *values: object) -> list[Any]:
        """Return the rows of a `query` that is given without the word SELECT, with parameters `values`.

        Raises an `InputError` if the database cannot be read.
        """
        with _naming_errors(self.path):
            return self.connection.execute(f"SELECT {query}", values).fetchall()


class StoredRun(NamedTuple):
    """A run as one database has it. A backup, or a file that was moved, may hold more or less of it."""

    database: Database
    key: int
    """The run's `id` in that database."""
    uuid: str
    camera: str
    start: float
    """When the run began, in Unix seconds."""
    coverage: list[Covered] | None
    """When it was watching, in Unix seconds. None if that is unknown, as in schema 1."""
    footage: list[Span]
    """The Unix times of the recordings that it counted. It is empty for a live run."""
    progress: tuple[float, ...]
    """A sort key that is greater in a later copy of the run. It ends with the highest visit number, and the
    sum over visits of `dwell + finished`. A run with coverage has a number before those: the Unix time at
    which its footage was last given to `watch`, or for a live run the seconds that it lasted."""

    def select(self, query: str, *values: object) -> list[Any]:
        """Return the rows of a `query` as `Database.select` does, with the run's key before `values`."""
        return self.database.select(query, self.key, *values)

    def visits(self) -> Iterator[VisitRecord]:
        """Yield the run's visits with their looks, in the order of their numbers."""
        path, connection = self.database
        last = 0
        while True:
            with _naming_errors(path), connection:
                connection.execute("BEGIN")
                rows = self.select(
                    "number, start, dwell, distance, decided_by, finished FROM visits "
                    "WHERE run = ? AND number > ? ORDER BY number LIMIT ?",
                    last, BATCH_ROWS,
                )  # fmt: skip
                if not rows:
                    return
                looks = defaultdict(list)
                for number, *look in self.select(
                    "visit, zone, after, seconds, decided_by, rival FROM looks "
                    "WHERE run = ? AND visit > ? AND visit <= ? ORDER BY visit, number",
                    last, rows[-1][0],
                ):  # fmt: skip
                    looks[number].append(LookRecord(*look))
            for last, start, dwell, distance, decided_by, finished in rows:
                yield VisitRecord(
                    last, start, dwell, distance, decided_by, bool(finished), tuple(looks[last])
                )


def open_database(path: PathLike, stack: ExitStack) -> Database:
    """Return the database at `path`, open until `stack` is closed.

    Raises an `InputError` if it is missing, unreadable, or not a database of visits.
    """
    if not Path(path).is_file():
        raise InputError(f"{path}: no such database")
    with _naming_errors(path):
        connection = stack.enter_context(closing(schema.connect(path)))
        if not schema.version_of(connection, path):
            raise InputError(f"{path}: an empty file, not a database of visits")
        schema.show_as_newest(connection)
    return Database(path, connection)


def runs_in(database: Database) -> Iterator[StoredRun]:
    """Yield every run of a database, with its coverage and its footage."""
    for key, uuid, camera, start, is_covered in database.select(
        "id, uuid, camera, start, has_coverage FROM runs"
    ):
        (progress,) = database.select(
            "coalesce(max(number), 0), total(dwell + finished) FROM visits WHERE run = ?", key
        )
        run = StoredRun(database, key, uuid, camera, start, None, [], progress)
        if is_covered:
            rows = run.select("start, stop, view FROM coverage WHERE run = ?")
            coverage = [Covered(first, last, Visibility(view)) for first, last, view in rows]
            footage = spans.union(run.select("start, stop FROM shifts WHERE run = ?"))
            ((given,),) = run.select("max(given) FROM shifts WHERE run = ?")
            lasted = max((covered.stop - start for covered in coverage), default=0.0)
            run = run._replace(coverage=coverage, footage=footage, progress=(given or lasted, *progress))
        yield run


@contextmanager
def _naming_errors(path: PathLike) -> Iterator[None]:
    """Turn an SQLite error into an `InputError` that names the file."""
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot read the visits: {error}") from error
