"""This module stores a live run's visits, despite kills, full disks, moved files and clock jumps.

*Coverage* is the record of when a camera delivered frames, and whether people could be counted in them.

A *run* is one start of `edgegaze watch` on a camera, and a new one begins whenever the site's settings
change. A *visit* is one face's stay in view. *Footfall* is the time in which the Frigate video recorder was
counting passers-by. A *frame time* is seconds on the frames' own clock.
"""

import logging
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import groupby
from typing import Self

from edgegaze.audience.attention.zones import close_pairs
from edgegaze.audience.outputs.messages import Message
from edgegaze.audience.processor import VisitUpdate
from edgegaze.audience.site import Site
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import DAY, EARLIEST, Clock
from edgegaze.audience.visits.coverage import MAX_FRAME_GAP, Coverage, Visibility
from edgegaze.audience.visits.database import Run, new_run
from edgegaze.audience.visits.measures import record_of
from edgegaze.audience.visits.schema import BUSY_SECONDS
from edgegaze.audience.visits.spans import Span
from edgegaze.audience.visits.visit import Visit
from edgegaze.audience.visits.writing import VisitWriter, cause_of, expire_recorded
from edgegaze.errors import InputError, OutputError
from edgegaze.files import PathLike
from edgegaze.pipeline import Output
from edgegaze.records import Frame

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 2.0
"""Seconds between writes of the open visits. Raising it writes less, and loses more to a kill."""
COVERAGE_SECONDS = 10.0
"""Seconds between writes while nobody is in view. Raising it spares a memory card, and loses more coverage
to a kill."""
PRUNE_SECONDS = 3600.0
"""Seconds between deletions of expired visits. Raising it keeps them longer past their expiry."""
LOCK_TIMEOUT = 0.25
"""Seconds for which a write waits for a lock during a run. Raising it can hold up the frames for longer."""
MAX_WAITING = 50_000
"""The most visits and passers-by that may wait in memory before the run fails. Raising it outlasts longer
faults of the disk, and takes more memory."""
SUSPECT_GAP = 2 * 365 * DAY
"""Seconds by which the expiry date may lie past all stored data before the clock is distrusted, and
nothing is deleted on the run's first day. Raising it trusts larger jumps."""

_LIVE_RUNS = "SELECT id FROM runs WHERE camera = :camera AND settings IS NULL"
_PRUNING = (
    # A visit from before the clock was set has no known date. It is deleted once a dated visit of a later run
    # has expired.
    f"DELETE FROM visits WHERE start < :cutoff AND (finished OR run != :run) AND run IN ({_LIVE_RUNS}) "
    "AND (start >= :earliest "
    "OR run < (SELECT max(run) FROM visits WHERE start >= :earliest AND start < :cutoff))",
    # Coverage without its visits would say that nobody came.
    *(
        statement
        for table in ("coverage", "footfall")
        for statement in (
            f"DELETE FROM {table} WHERE run IN ({_LIVE_RUNS}) AND stop <= :cutoff",
            f"UPDATE {table} SET start = :cutoff WHERE run IN ({_LIVE_RUNS}) AND start < :cutoff",
        )
    ),
    "DELETE FROM passers WHERE camera = :camera AND start < :cutoff",
    f"DELETE FROM runs WHERE id IN ({_LIVE_RUNS}) AND start < :cutoff AND id != :run "
    "AND NOT EXISTS (SELECT 1 FROM visits WHERE run = runs.id) "
    "AND NOT EXISTS (SELECT 1 FROM footfall WHERE run = runs.id) "
    "AND NOT EXISTS (SELECT 1 FROM coverage WHERE run = runs.id)",
)
"""The statements that delete a camera's live data from before the Unix time `:cutoff`. `:run` is the key of
the present run."""


class VisitStore(Output[VisitUpdate, Message]):
    """A pipeline output that writes a live camera's visits, coverage and footfall to a database.

    Use it as a context manager. What cannot be written waits in memory and is tried again, and leaving the
    context raises an `OutputError` if visits or passers-by are still waiting.

    path:          the database, which is made if it is missing
    camera:        the camera's name
    site:          gives the zones' positions, and the days for which visits are kept
    zone_names:    all zones that are watched
    clock:         converts frame times to dates
    close_zones:   the pairs of zones that are too close to tell apart, by default worked out from `site`
    former_camera: an earlier name of this camera, whose stored runs are renamed
    """

    def __init__(
        self,
        path: PathLike,
        camera: str,
        site: Site,
        zone_names: Sequence[str],
        clock: Clock,
        *,
        close_zones: Sequence[tuple[str, str]] | None = None,
        former_camera: str | None = None,
    ) -> None:
        self._path, self._keep_days, self._clock = path, site.storage.keep_days, clock
        pairs = close_pairs(site) if close_zones is None else list(close_zones)
        self._run = new_run(camera, clock.unix(0), site, zone_names, pairs)
        self._earlier: dict[int, Run] = {}
        """The runs of the visits that were still waiting when the site was changed."""
        self._passers: list[tuple[str, float]] = []
        """The unsaved passers-by, each as Frigate's track id and the frame time of arrival."""
        self._footfall: list[Span] = []
        self._withdrawn_footfall: list[Span] = []
        self._former_camera = former_camera
        self._coverage = Coverage()
        self._waiting: dict[int, Visit] = {}
        """The visits that are still to be written, by their numbers."""
        self._looks_saved: dict[int, int] = {}
        """How many looks each open visit had when it was last written, by the visit's number."""
        self._jumps: list[tuple[float, float, bool]] = []
        """The unsaved clock jumps, each as (Unix time, seconds jumped, whether to correct earlier dates)."""
        self._checkpoint = self._pruned = -PRUNE_SECONDS
        self._flushed = self._last_frame = 0.0
        self._problem: str | None = None

    def __enter__(self) -> Self:
        self._writer = VisitWriter(self._path)
        with ExitStack() as cleanup, self._writer.naming_errors():
            cleanup.callback(self._writer.close)
            with self._writer.transaction() as database:
                database.execute(
                    "UPDATE runs SET camera = ? WHERE camera = ?", (self._run.camera, self._former_camera)
                )
                latest = (database.execute(f"SELECT max(start) FROM {table}") for table in ("runs", "visits"))
                self._newest = max(cursor.fetchone()[0] or 0 for cursor in latest)
                self._writer.store(self._run)
            cleanup.pop_all()
        self._writer.timeout = LOCK_TIMEOUT
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.timeout = BUSY_SECONDS
        self._coverage.end()
        self._flush()
        self._writer.close()
        if self._waiting or self._passers:
            raise self._failure()

    @property
    def problem(self) -> str | None:
        """The reason why visits are waiting in memory, or None if the last write succeeded."""
        return self._problem

    def write(self, frame: Frame, result: VisitUpdate) -> None:
        """Record one frame's `result`, and begin a new run if the site has changed. `frame` is not used."""
        if result.jump:
            self.note_jump(result.time, result.jump)
        if result.view:
            self._last_frame = result.time
        if result.view or result.time - self._last_frame > MAX_FRAME_GAP:
            self._coverage.add(result.time, result.view or Visibility.NONE, result.frozen_since)
        if result.footfall:
            self._passers += [(track, result.time) for track in result.footfall.tracks]
            if withdrawn := result.footfall.withdrawn:
                self._footfall = spans.without(self._footfall, [withdrawn])
                self._withdrawn_footfall.append(withdrawn)
            self._footfall = spans.union([*self._footfall, *result.footfall.known])
        self.update(result.time, result.closed, result.still_open)
        if observer := result.changed:
            self._coverage.end()
            self._flush()
            self._earlier = dict.fromkeys(self._waiting, self._run) | self._earlier
            zones = observer.site, observer.zone_names, observer.close_zones()
            self._run = new_run(self._run.camera, self._clock.unix(result.time), *zones)

    def update(self, time: float, closed: Iterable[Visit], still_open: Iterable[Visit]) -> None:
        """Write the `closed` visits at once, and those that are `still_open` every CHECKPOINT_SECONDS.

        `time` is the frame time, in seconds. After a failed write, the next attempt is at the next
        checkpoint. Raises an `OutputError` if more than MAX_WAITING visits and passers-by are waiting.
        """
        self._waiting.update((visit.number, visit) for visit in closed)
        if abs(time - self._checkpoint) >= CHECKPOINT_SECONDS:
            self._checkpoint = time
            self._waiting.update((visit.number, visit) for visit in still_open)
        elif self._problem:
            return
        if self._waiting or self._passers or self._jumps or time - self._flushed >= COVERAGE_SECONDS:
            self._flushed = time
            self._flush()
        if len(self._waiting) + len(self._passers) > MAX_WAITING:
            raise self._failure()
        if self._keep_days and self._clock.age - self._pruned >= PRUNE_SECONDS:
            self._pruned = self._clock.age
            self._prune(self._keep_days * DAY)

    def note_jump(self, time: float, seconds: float) -> None:
        """Record that the wall clock jumped by `seconds` at the frame time `time`.

        A jump on a run's first day is taken for the clock being set after a boot, so the run's earlier dates
        are corrected.
        """
        self._jumps.append((self._clock.unix(time), seconds, self._clock.age < DAY))

    def _flush(self) -> None:
        """Write all that is waiting in one transaction, or keep it and log the cause if that fails."""
        writer, unix = self._writer, self._clock.unix
        stretches = self._coverage.unsaved or self._footfall or self._withdrawn_footfall
        if not (self._waiting or self._passers or self._jumps or stretches):
            return
        visits = self._waiting.values()
        # While a visit is open only its last look changes, and someone may sit in view all day.
        settled = {
            visit.number: max(0, self._looks_saved.get(visit.number, 0) - 1)
            for visit in visits
            if not visit.is_finished
        }
        try:
            with writer.transaction():
                for jump in self._jumps:
                    self._write_jump(writer.store(self._run), *jump)
                for run, group in groupby(visits, lambda visit: self._earlier.get(visit.number, self._run)):
                    own = list(group)
                    writer.store(
                        run,
                        [record_of(visit, unix(visit.start)) for visit in own if not visit.is_withdrawn],
                        withdrawn=[visit.number for visit in own if visit.is_withdrawn],
                        settled_looks=settled,
                    )
                for start, stop in self._withdrawn_footfall:
                    writer.withdraw_footfall(self._run.camera, unix(start), unix(stop))
                writer.store(
                    self._run,
                    coverage=self._coverage.dated(unix),
                    passers=[(track, unix(time)) for track, time in self._passers],
                    footfall=[(unix(start), unix(stop)) for start, stop in self._footfall],
                )
        except (OSError, sqlite3.Error, InputError) as error:
            problem = cause_of(error).removeprefix(f"{self._path}: ")
            if self._problem != problem:
                log.warning("%s: %s: visits wait in memory until it can be written", self._path, problem)
            self._problem = problem
            return
        if self._problem:
            log.info("%s: written again, and nothing was lost", self._path)
        for number, visit in self._waiting.items():
            self._looks_saved[number] = len(visit.looks)
            if visit.is_finished:
                del self._looks_saved[number]
        redated = sum(seconds for _, seconds, redate in self._jumps if redate)
        self._run = self._run._replace(start=self._run.start + redated)
        self._waiting, self._jumps, self._coverage.unsaved, self._problem = {}, [], [], None
        self._earlier, self._passers, self._footfall, self._withdrawn_footfall = {}, [], [], []

    def _write_jump(self, key: int, at: float, seconds: float, redate: bool) -> None:
        """Store a clock jump for the run `key`, and with `redate` move the run's dates by its `seconds`."""
        execute = self._writer.connection.execute
        execute("INSERT INTO clock_jumps VALUES (?, ?, ?, ?)", (key, at, seconds, redate))
        if redate:
            values = {"by": seconds, "run": key}
            execute("UPDATE runs SET start = start + :by WHERE id = :run", values)
            for table in ("visits", "passers"):
                execute(f"UPDATE {table} SET start = start + :by WHERE run = :run", values)
            for table in ("coverage", "footfall"):
                execute(f"UPDATE {table} SET start = start + :by, stop = stop + :by WHERE run = :run", values)

    def _prune(self, keep: float) -> None:
        """Delete this camera's data that is over `keep` seconds old, unless the clock seems wrong."""
        cutoff = self._clock.cautious_now() - keep
        if self._newest > EARLIEST and cutoff - self._newest > SUSPECT_GAP and self._clock.age < DAY:
            log.warning("%s: the clock is years ahead of every visit, so none is deleted today", self._path)
            return
        values = {"camera": self._run.camera, "cutoff": cutoff, "earliest": EARLIEST}
        try:
            with self._writer.transaction() as database:
                for statement in _PRUNING:
                    database.execute(statement, values | {"run": self._writer.find_run(self._run.uuid) or 0})
                expire_recorded(database, self._run.camera, cutoff)
        except (OSError, sqlite3.Error, InputError) as error:
            log.warning("%s: old visits could not be deleted this hour: %s", self._path, cause_of(error))

    def _failure(self) -> OutputError:
        """Return the error that says how many visits could not be stored, and why."""
        count = len(self._waiting) + len(self._passers)
        return OutputError(f"{self._path}: {self._problem}: the last {count} visits could not be stored")
