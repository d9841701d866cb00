"""Forgetting what a camera's recordings showed. What it saw live is left alone."""

import sqlite3

from edgegaze.audience.visits import schema

RECORDED_RUNS = "SELECT id FROM runs WHERE camera = :camera AND settings IS NOT NULL"
_STRETCHES = {
    "coverage": "view",
    "shifts": "read_from, read_to, read_seconds, given",
    "sketches": "levels",
}
"""The tables whose rows have a run, a start and a stop, and their other columns."""


def erase_recorded(database: sqlite3.Connection, camera: str, start: float, stop: float) -> None:
    values = {"camera": camera, "start": start, "stop": stop, "rounding": schema.ROUNDING}
    statements = [
        "DELETE FROM visits INDEXED BY visits_by_start WHERE start >= :start - :rounding "
        f"AND start < :stop - :rounding AND +run IN ({RECORDED_RUNS})"
    ]
    for table, rest in _STRETCHES.items():
        touched = f"WHERE run IN ({RECORDED_RUNS}) AND stop > :start AND start < :stop"
        if table != "coverage":  # No other row is so long, and this bounds the search.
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
    """Recordings age from when they were last given to `watch`, not from when they were made."""
    for start, stop in database.execute(
        f"SELECT start, stop FROM shifts WHERE run IN ({RECORDED_RUNS}) AND given < :cutoff "
        "ORDER BY stop DESC",
        {"camera": camera, "cutoff": cutoff},
    ).fetchall():
        erase_recorded(database, camera, start, stop)
