"""This module changes a visit database. Live and archived visits all go through `VisitWriter.store`.

*Coverage* is the record of when a camera delivered frames, and whether people could be counted in them.

A *run* is one start of `edgegaze watch` on a live camera, or a camera's recordings as counted with one set of
settings. Its *key* is its `id` in the table `runs`. *Footfall* is the time in which the Frigate video
recorder was counting passers-by. The table `shifts` has the chunks of recorded footage that were counted.
"""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import astuple

import edgegaze
from edgegaze.audience.visits import schema
from edgegaze.audience.visits.coverage import Covered, Visibility
from edgegaze.audience.visits.database import Run
from edgegaze.audience.visits.measures import VisitRecord
from edgegaze.audience.visits.spans import Span
from edgegaze.errors import OutputError
from edgegaze.files import PathLike

log = logging.getLogger(__name__)

RECORDED_RUNS = "SELECT id FROM runs WHERE camera = :camera AND settings IS NOT NULL"
"""A subquery for the runs of `:camera` that counted recordings, and not a live source."""
_STRETCHES = {
    "coverage": "view",
    "shifts": "read_from, read_to, read_seconds, given",
    "sketches": "levels",
}
"""The tables whose rows have a run, a start and a stop, and their other columns."""
_WRITE_LOCK = threading.RLock()
"""The cameras of one process queue on this lock, since SQLite's own waiting can starve a writer."""
_LEAST_TIMEOUT = 0.02
"""The fewest seconds that a transaction waits for SQLite's lock, however long it has queued. Raising it
lets another program's lock delay each camera more."""


class VisitWriter:
    """Writes to whichever database is at `path`, so that one which is moved away is followed by a new one.

    The file is made or migrated at once, and an `OutputError` is raised if it cannot be written. If `path` is
    None, the database is a temporary one.
    """

    def __init__(self, path: PathLike | None) -> None:
        self.path = path
        self.timeout = schema.BUSY_SECONDS
        """The seconds for which a transaction waits for a lock."""
        # Opening closes a descriptor of the file, which would release another thread's locks on it.
        with self.naming_errors(), _WRITE_LOCK:
            self._open()
            with self.transaction():  # It makes or migrates the tables.
                pass

    def close(self) -> None:
        """Close the connection."""
        self.connection.close()

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Return a context that turns system and SQLite errors into an `OutputError` that names the file."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise OutputError(f"{self.path}: cannot store visits: {cause_of(error)}") from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Return a context that yields the connection inside a write transaction, on the newest schema.

        Raises `OSError` or `sqlite3.Error` if the transaction fails, in which case nothing was written.
        """
        deadline = time.monotonic() + self.timeout
        with _WRITE_LOCK:
            if self.path and self._identity != _identity(self.path):
                earlier = self.connection
                self._open()
                earlier.close()
                log.warning(
                    "%s was moved or replaced: later visits go to the file now under that name", self.path
                )
            # Time in the queue counts, or another program's lock would cost each camera all their waits.
            timeout = max(deadline - time.monotonic(), _LEAST_TIMEOUT)
            self.connection.execute(f"PRAGMA busy_timeout = {timeout * 1000:.0f}")
            with self.connection:
                self.connection.execute("BEGIN IMMEDIATE")
                schema.migrate(self.connection, self.path or "")
                yield self.connection

    def find_run(self, uuid: str) -> int | None:
        """Return the key of the run with this `uuid`, or None if it is not stored."""
        row = self.connection.execute("SELECT id FROM runs WHERE uuid = ?", (uuid,)).fetchone()
        return int(row[0]) if row else None

    def store(
        self,
        run: Run,
        visits: Iterable[VisitRecord] = (),
        coverage: Iterable[Covered] = (),
        *,
        passers: Iterable[tuple[str, float]] = (),
        footfall: Iterable[Span] = (),
        withdrawn: Iterable[int] = (),
        settled_looks: Mapping[int, int] | None = None,
    ) -> int:
        """Add to a run, storing the run itself if it is new, and return its key. Call it in a transaction.

        run:           the run to add to
        visits:        each replaces the stored visit with its number
        coverage:      when the camera was watching, in Unix seconds
        passers:       Frigate's track ids, each with its Unix time of arrival. A track counts once.
        footfall:      when Frigate was counting passers-by, in Unix seconds
        withdrawn:     the numbers of visits to delete
        settled_looks: by visit number, how many of its first looks are stored and need not be written again
        """
        key = self.find_run(run.uuid) or self._add_run(run)
        for number in withdrawn:
            self.connection.execute("DELETE FROM visits WHERE run = ? AND number = ?", (key, number))
        for visit in visits:
            self._put_visit(key, visit, (settled_looks or {}).get(visit.number, 0))
        for covered in coverage:
            self._cover(key, covered)
        rows = ((run.camera, track, key, start) for track, start in passers)
        self.connection.executemany("INSERT OR IGNORE INTO passers VALUES (?, ?, ?, ?)", rows)
        for span in footfall:
            self._extend("footfall", key, span)
        return key

    def withdraw_footfall(self, camera: str, start: float, stop: float) -> None:
        """Make a `camera`'s footfall unknown from the Unix time `start` to the present, `stop`.

        Call it inside a transaction.
        """
        rows = "run IN (SELECT id FROM runs WHERE camera = ?1) AND stop > ?2 AND stop <= ?3 + 0.001"
        self.connection.execute(f"DELETE FROM footfall WHERE {rows} AND start >= ?2", (camera, start, stop))
        self.connection.execute(f"UPDATE footfall SET stop = ?2 WHERE {rows}", (camera, start, stop))

    def _add_run(self, run: Run) -> int:
        """Insert a run with its zones, and return its key."""
        execute = self.connection.execute
        key = execute(
            "INSERT INTO runs (uuid, camera, start, version, has_coverage, settings) "
            "VALUES (?, ?, ?, ?, 1, ?)",
            (run.uuid, run.camera, run.start, edgegaze.__version__, run.settings),
        ).lastrowid
        assert key is not None
        for name, zone in run.zones.items():
            place = astuple(zone)[1:] if zone else (None,) * 6
            execute("INSERT INTO zones VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (key, name, *place))
        for pair in run.close_zones:
            execute("INSERT INTO close_zones VALUES (?, ?, ?)", (key, *pair))
        return key

    def _put_visit(self, run: int, visit: VisitRecord, settled_looks: int) -> None:
        """Insert or update a visit, and rewrite its looks after the settled ones.

        `run` is the run's key. `settled_looks` is the number of the visit's first looks that cannot change
        any more. They are skipped only as far as this database really has them.
        """
        execute, key = self.connection.execute, (run, visit.number)
        execute(
            "INSERT INTO visits VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (run, number) DO UPDATE SET "
            "(start, dwell, distance, decided_by, finished) = "
            "(excluded.start, excluded.dwell, excluded.distance, excluded.decided_by, excluded.finished)",
            (run, *visit[:-1]),
        )
        (stored,) = execute("SELECT max(number) FROM looks WHERE run = ? AND visit = ?", key).fetchone()
        first = min(settled_looks, max(0, (stored or 0) - 1))
        execute("DELETE FROM looks WHERE run = ? AND visit = ? AND number > ?", (*key, first))
        for number, look in enumerate(visit.looks[first:], first + 1):
            execute("INSERT INTO looks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*key, number, *look))

    def _cover(self, run: int, covered: Covered) -> None:
        """Add a stretch to a run's coverage."""
        if covered.view == Visibility.FROZEN:  # Its first seconds may have been stored as clear.
            self.connection.execute(
                "UPDATE coverage SET stop = max(start, ?2) "
                "WHERE run = ?1 AND stop > ?2 AND stop <= ?3 AND view != ?4",
                (run, *covered),
            )
        self._extend("coverage", run, covered, "AND view = ?4")

    def _extend(self, table: str, run: int, stretch: Span | Covered, alike: str = "") -> None:
        """Lengthen the run's row of `table` that ends within 1 ms of the `stretch`'s start, or add a row.

        `alike` is a further SQL condition that the row must meet.
        """
        execute, row = self.connection.execute, (run, *stretch)
        meeting = f"run = ?1 AND stop BETWEEN ?2 - 0.001 AND ?2 + 0.001 {alike}"
        if not execute(f"UPDATE {table} SET stop = ?3 WHERE {meeting}", row).rowcount:
            execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def copy_from(self, path: PathLike) -> None:
        """Replace the contents with a migrated copy of the database at `path`, which is not changed."""
        with closing(schema.connect(path)) as other:
            schema.version_of(other, path)
            other.backup(self.connection)
        with self.transaction():
            pass

    def _open(self) -> None:
        """Connect to the file that is at `path`, making it if it is missing."""
        with ExitStack() as cleanup:
            if self.path:
                # Opened here so that the file is private, and a failure names its cause.
                os.close(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600))
            identity = self.path and _identity(self.path)
            connection = schema.connect(self.path) if self.path else sqlite3.connect("", isolation_level=None)
            cleanup.callback(connection.close)
            # The journal is SQLite's plain one, so a copy of the one file holds every visit.
            for pragma in ("foreign_keys = ON", "synchronous = EXTRA", "secure_delete = ON"):
                connection.execute(f"PRAGMA {pragma}")
            schema.version_of(connection, self.path or "")
            cleanup.pop_all()
        self.connection, self._identity = connection, identity


def erase_recorded(database: sqlite3.Connection, camera: str, start: float, stop: float) -> None:
    """Delete what was counted in a `camera`'s recordings between the Unix times `start` and `stop`.

    What the camera saw live stays in the `database`.
    """
    values = {"camera": camera, "start": start, "stop": stop, "rounding": schema.ROUNDING}
    statements = [
        "DELETE FROM visits INDEXED BY visits_by_start WHERE start >= :start - :rounding "
        f"AND start < :stop - :rounding AND +run IN ({RECORDED_RUNS})"
    ]
    for table, rest in _STRETCHES.items():
        touched = f"WHERE run IN ({RECORDED_RUNS}) AND stop > :start AND start < :stop"
        # Only coverage rows can last an hour, so the search of the other tables can be bounded.
        if table != "coverage":
            touched += " AND stop < :stop + 3600"
        statements += [
            f"INSERT INTO {table} SELECT run, :stop, stop, {rest} FROM {table} {touched} AND stop > :stop",
            f"UPDATE {table} SET stop = :start {touched} AND start < :start",
            f"DELETE FROM {table} {touched}",
        ]
    statements.append(
        f"DELETE FROM runs WHERE id IN ({RECORDED_RUNS}) "
        "AND NOT EXISTS (SELECT 1 FROM shifts WHERE run = runs.id) "
        "AND NOT EXISTS (SELECT 1 FROM visits WHERE run = runs.id)"
    )
    for statement in statements:
        database.execute(statement, values)


def expire_recorded(database: sqlite3.Connection, camera: str, cutoff: float) -> None:
    """Delete the counts of a `camera`'s footage that was last given to `watch` before `cutoff`.

    `cutoff` is a Unix time. The date on which the footage was recorded plays no part.
    """
    for start, stop in database.execute(
        f"SELECT start, stop FROM shifts WHERE run IN ({RECORDED_RUNS}) AND given < :cutoff "
        "ORDER BY stop DESC",
        {"camera": camera, "cutoff": cutoff},
    ).fetchall():
        erase_recorded(database, camera, start, stop)


def cause_of(error: Exception) -> str:
    """Return the message of an `error`, without the number and path that an `OSError` adds."""
    return str(getattr(error, "strerror", None) or error)


def _identity(path: PathLike) -> tuple[int, int] | None:
    """Return the device and inode of the file at `path`, or None if it cannot be found."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
