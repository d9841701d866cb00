"""A camera's counts since some moment, added up by SQLite so that its writer is hardly held up."""

from contextlib import closing
from typing import NamedTuple

from edgegaze.audience.visits import schema
from edgegaze.audience.visits.measures import TOO_SMALL, Figures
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


class Counts(NamedTuple):
    overall: Figures
    zones: dict[str, Figures]
    passers_by: int


def counts_since(path: PathLike, camera: str, since: float) -> Counts:
    """Of the figures, a zone has its watchers, glances and attention, and the whole has its faces too."""
    with closing(schema.connect(path)) as database:
        rows = database.execute(
            _RECENT, {"camera": camera, "since": since, "too_small": TOO_SMALL}
        ).fetchall()
    figures = {
        zone: Figures(faces, watchers, glances, attention=attention, too_small=too_small)
        for zone, watchers, glances, attention, faces, too_small, _ in rows
    }
    return Counts(figures.pop(None), figures, rows[0][-1])
