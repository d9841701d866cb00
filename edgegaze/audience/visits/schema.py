"""This module defines and migrates the visit database's tables, most of which docs/data.md describes.

A *schema* is one version of the tables. A *run* is one start of live counting on a camera, or its recordings
as counted with one set of settings. A *chunk* is a stretch of recorded footage that is counted as one job.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from edgegaze.errors import InputError
from edgegaze.files import PathLike

APPLICATION_ID = int.from_bytes(b"egVS")
"""The SQLite application id that marks a file as a visit database."""
BUSY_SECONDS = 10.0
"""Seconds for which a connection waits for a lock. Raising it outlasts longer locks before failing."""
ROUNDING = 0.005
"""Seconds by which a visit may be dated before its first frame and still belong to that frame's chunk. It
absorbs rounding, and raising it moves the boundary between chunks earlier."""

_FIRST = (
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, uuid TEXT NOT NULL UNIQUE, camera TEXT NOT NULL,
        start REAL NOT NULL, version TEXT NOT NULL)""",
    """CREATE TABLE zones (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, name TEXT NOT NULL,
        x REAL, y REAL, width REAL, height REAL, z REAL, depth REAL, UNIQUE (run, name))""",
    """CREATE TABLE close_zones (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, zone TEXT NOT NULL, other TEXT NOT NULL)""",
    """CREATE TABLE clock_jumps (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        at REAL NOT NULL, seconds REAL NOT NULL, redated INTEGER NOT NULL)""",
    """CREATE TABLE visits (
        run INTEGER NOT NULL REFERENCES runs, number INTEGER NOT NULL, start REAL NOT NULL,
        dwell REAL NOT NULL, distance REAL NOT NULL, decided_by TEXT NOT NULL, finished INTEGER NOT NULL,
        PRIMARY KEY (run, number)) WITHOUT ROWID""",
    "CREATE INDEX visits_by_start ON visits (start)",
    """CREATE TABLE looks (
        run INTEGER NOT NULL, visit INTEGER NOT NULL, number INTEGER NOT NULL, zone TEXT NOT NULL,
        after REAL NOT NULL, seconds REAL NOT NULL, decided_by TEXT NOT NULL, rival TEXT,
        PRIMARY KEY (run, visit, number),
        FOREIGN KEY (run, visit) REFERENCES visits ON DELETE CASCADE) WITHOUT ROWID""",
    f"PRAGMA application_id = {APPLICATION_ID}",
)
_SECOND = (
    "ALTER TABLE runs ADD COLUMN has_coverage INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE runs ADD COLUMN settings TEXT",
    """CREATE TABLE coverage (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        start REAL NOT NULL, stop REAL NOT NULL, view TEXT NOT NULL)""",
    "CREATE INDEX coverage_by_stop ON coverage (run, stop)",
    # The table `shifts` holds an archive's chunks: each row is a stretch of footage that has been counted.
    # Its result depends on the `read_seconds` of footage that lay from `read_from` to `read_to`, and `given`
    # is the Unix time at which that footage was last given to `watch`.
    """CREATE TABLE shifts (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, start REAL NOT NULL, stop REAL NOT NULL,
        read_from REAL NOT NULL, read_to REAL NOT NULL, read_seconds REAL NOT NULL, given REAL NOT NULL)""",
    "CREATE INDEX shifts_by_stop ON shifts (run, stop)",
    # A file that was given. `fingerprint` is a hash of its size and its two ends, `created` is from its
    # metadata, and `is_named` says whether the user named the camera.
    """CREATE TABLE recordings (
        fingerprint TEXT NOT NULL, camera TEXT NOT NULL, start REAL NOT NULL, seconds REAL NOT NULL,
        created REAL, folder TEXT NOT NULL, is_named INTEGER NOT NULL,
        PRIMARY KEY (fingerprint, camera, start)) WITHOUT ROWID""",
)
_THIRD = (
    "ALTER TABLE recordings ADD COLUMN label TEXT",  # What its path calls the camera
    "ALTER TABLE recordings ADD COLUMN name TEXT",  # Its path in the folder
    "ALTER TABLE recordings ADD COLUMN modified REAL",
    "ALTER TABLE recordings ADD COLUMN pixels INTEGER",
    "ALTER TABLE recordings ADD COLUMN gaps TEXT",  # As JSON, in seconds from its start
    "ALTER TABLE recordings ADD COLUMN damage REAL",  # The seconds after which it cannot be read
    # A stretch in which footage looked alike, with the mean `levels` of 8×6 blocks of the picture.
    """CREATE TABLE sketches (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        start REAL NOT NULL, stop REAL NOT NULL, levels BLOB NOT NULL)""",
    "CREATE INDEX sketches_by_stop ON sketches (run, stop)",
    """CREATE TABLE passers (
        camera TEXT NOT NULL, track TEXT NOT NULL, run INTEGER NOT NULL, start REAL NOT NULL,
        PRIMARY KEY (camera, track)) WITHOUT ROWID""",
    "CREATE INDEX passers_by_start ON passers (camera, start)",
    """CREATE TABLE footfall (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, start REAL NOT NULL, stop REAL NOT NULL)""",
)
MIGRATIONS = (_FIRST, _SECOND, _THIRD)
"""The statements that bring each schema version to the next, beginning with an empty file."""
VERSION = len(MIGRATIONS)
"""The number of the newest schema, which is kept in SQLite's `user_version`."""


def connect(path: PathLike) -> sqlite3.Connection:
    """Open the existing database at `path` in autocommit mode. Raises `sqlite3.Error` if that fails."""
    uri = f"{Path(path).absolute().as_uri()}?mode=rw"
    return sqlite3.connect(uri, BUSY_SECONDS, uri=True, isolation_level=None)


def version_of(connection: sqlite3.Connection, path: PathLike) -> int:
    """Return the schema version of the database on `connection`, or 0 if it is empty.

    Raises an `InputError` that names `path` if it is another program's, or was written by a newer release.
    """
    application, version, tables = (
        connection.execute(query).fetchone()[0]
        for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
    )
    if application not in (0, APPLICATION_ID) or (tables and not application):
        raise InputError(f"{path}: another program's database, not one of visits")
    if version > VERSION:
        raise InputError(
            f"{path}: written with schema {version} by a newer edgegaze, "
            f"and this one knows up to {VERSION}: upgrade edgegaze"
        )
    return int(version) if tables else 0


def show_as_newest(connection: sqlite3.Connection) -> None:
    """Let queries for the newest schema run on an earlier database, without changing its file.

    Temporary views, which take the place of tables of the same name, supply the columns and tables that it
    lacks.
    """
    with closing(sqlite3.connect(":memory:")) as newest:
        migrate(newest, "")
        for (table,) in newest.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            present = {row[1] for row in connection.execute(f"PRAGMA main.table_info({table})")}
            defaults = {row[1]: row[4] or "NULL" for row in newest.execute(f"PRAGMA table_info({table})")}
            if present != defaults.keys():
                columns = ", ".join(
                    name if name in present else f"{value} AS {name}" for name, value in defaults.items()
                )
                rows = f"FROM main.{table}" if present else "WHERE 0"
                connection.execute(f"CREATE TEMP VIEW {table} AS SELECT {columns} {rows}")


def migrate(connection: sqlite3.Connection, path: PathLike) -> None:
    """Bring the database on `connection` to the newest schema. Errors name `path`, as in `version_of`.

    Call it inside a transaction, so that killing the process leaves the earlier schema intact.
    """
    for version in range(version_of(connection, path), VERSION):
        for statement in (*MIGRATIONS[version], f"PRAGMA user_version = {version + 1}"):
            connection.execute(statement)
