"""This module records an archive's files and chunks, so that no footage is counted twice or forgotten.

- A *chunk* is a stretch of one camera's footage that is counted as one job. The database's table `shifts` has
  a row for each span of a chunk that was counted.
- A *span* is a (start, stop) pair of Unix seconds.
- A *run* is a row of the table `runs`: one camera's recordings as counted with one set of settings, or one
  start of live counting.
- A *watcher* is the `Watcher` object that turns frames into visits. Each chunk has a fresh one.
- *Coverage* is the record of when a camera delivered frames, and whether people could be counted in them.
- A *sketch* is a thumbnail of 8×6 grey levels, by which two cameras' footage is told apart.
- *Schema 1* and *schema 2* are earlier versions of the database's tables.

Chunks and sketches last far less than an hour, so queries add `stop < :stop + 3600` to bound their search of
the index on `stop`.
"""

import json
import math
import time
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import edgegaze
from edgegaze.audience.archive.chunks import LEAST_SPAN_SECONDS, OVERTIME_SECONDS, Chunk, ChunkResult
from edgegaze.audience.archive.recording import JOIN_SECONDS, Recording, StoredFile
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import DAY, EARLIEST
from edgegaze.audience.visits.coverage import MAX_FRAME_GAP, Covered, Visibility
from edgegaze.audience.visits.database import Run
from edgegaze.audience.visits.measures import VisitRecord
from edgegaze.audience.visits.sketch import Sketch
from edgegaze.audience.visits.spans import Span
from edgegaze.audience.visits.writing import RECORDED_RUNS, VisitWriter, erase_recorded, expire_recorded

FINDING_SECONDS = 2.0
"""Seconds in which a fresh watcher finds the faces in view. Where the footage before has been deleted,
this much of the stored count is kept. Raising it keeps more."""
STALE = -1
"""A value of the column `shifts.read_seconds` that marks a chunk to be watched again."""
RECOUNTING = -2
"""A value of `shifts.read_seconds` that marks a chunk to be watched again by a recount that has begun."""
_SAME_SETTINGS = "settings = :settings AND version = :version"
"""An SQL condition for the runs that were counted with the present settings and release."""


class FootageStatus(NamedTuple):
    """How much of one camera's footage has been counted. All spans are in Unix seconds."""

    footage: list[Span]
    """All the time that the files show."""
    to_watch: list[Span]
    """The part that this run is to count."""
    counted: list[Span]
    """The part that has been counted from recordings."""
    outdated: list[Span]
    """The part of `counted` that was counted with other settings or by another release."""
    seen_live: list[Span]
    """The part that was watched live or stored with schema 1, and is not counted again."""
    is_recounting: bool
    """Whether some of what is to be watched awaits a recount that has begun."""


class Ledger:
    """Reads and writes the database's record of one archive.

    writer:   the open database
    settings: a hash of all settings that affect a count, from `Method.digest`
    folder:   the archive's absolute folder
    is_named: whether the user gave the camera's name
    """

    def __init__(self, writer: VisitWriter, settings: str, folder: str, *, is_named: bool) -> None:
        self._writer, self._folder, self._is_named = writer, folder, is_named
        self._values = {"settings": settings, "version": edgegaze.__version__}

    def known(self, fingerprint: str) -> list[StoredFile]:
        """Return every stored file that has this `fingerprint`."""
        rows = self._select("* FROM recordings WHERE fingerprint = :fingerprint", fingerprint=fingerprint)
        return [StoredFile(*row) for row in rows]

    def remembered(self) -> list[tuple[str | None, str]]:
        """Return the (label, camera) pairs that are stored for this folder, latest first.

        Only those that were stored with the same `is_named` are included.
        """
        return self._select(
            "label, camera FROM recordings WHERE folder = :folder AND is_named = :is_named "
            "GROUP BY label, camera ORDER BY max(start) DESC",
            folder=self._folder,
            is_named=self._is_named,
        )

    def files_of(self, camera: str, start: float, stop: float) -> list[StoredFile]:
        """Return the `camera`'s stored files that begin between the Unix times `start` and `stop`."""
        query = "* FROM recordings WHERE camera = :camera AND start BETWEEN :start AND :stop"
        return [StoredFile(*row) for row in self._select(query, camera=camera, start=start, stop=stop)]

    def undated_start(self) -> float:
        """Return a made-up Unix time, from 1970 on, at which an undated recording overlaps no other."""
        ((last,),) = self._select("max(start + seconds) FROM recordings WHERE start < :end", end=EARLIEST)
        return 0.0 if last is None else float(last // DAY + 2) * DAY

    def sketches(self, camera: str, start: float, stop: float) -> list[Sketch]:
        """Return the `camera`'s stored sketches between the Unix times `start` and `stop`, in order."""
        query = (
            f"start, stop, levels FROM sketches WHERE run IN ({RECORDED_RUNS}) "
            "AND stop > :start AND stop < :stop + 3600 AND start < :stop ORDER BY start"
        )
        return [Sketch(*row) for row in self._select(query, camera=camera, start=start, stop=stop)]

    def enrol(
        self, cameras: dict[str, list[Recording]], vacated: set[StoredFile], completed: set[StoredFile]
    ) -> None:
        """Store each file's camera and time, and invalidate the chunks that have changed.

        cameras:   the files, by their camera's name
        vacated:   stored files that have moved, whose visits at their old places are deleted
        completed: stored files that have changed in place, whose chunks are to be watched again
        """
        with self._writer.transaction() as database:
            for was in vacated:
                erase_recorded(database, was.camera, was.start, was.start + was.seconds)
                database.execute(
                    "DELETE FROM recordings WHERE (fingerprint, camera, start) = (?, ?, ?)", was[:3]
                )
            for was in vacated | completed:  # Each chunk that read any of it is watched again.
                database.execute(
                    f"UPDATE shifts SET read_seconds = min(read_seconds, {STALE}) "
                    f"WHERE run IN ({RECORDED_RUNS}) "
                    "AND stop BETWEEN :start - :reach AND :start + :seconds + :reach "
                    "AND read_to > :start AND read_from < :start + :seconds",
                    was._asdict() | {"reach": OVERTIME_SECONDS},
                )
            for camera, files in cameras.items():
                for file in files:
                    self._note(camera, file)

    def begin_recount(self, footage: Mapping[str, Sequence[Span]]) -> None:
        """Mark the chunks in each camera's `footage` to be watched again. Their visits stay until then."""
        with self._writer.transaction() as database:
            database.executemany(
                f"UPDATE shifts SET read_seconds = {RECOUNTING} WHERE run IN ({RECORDED_RUNS}) "
                "AND stop > :start AND stop < :stop + 3600 AND start < :stop",
                ({"camera": name, "start": a, "stop": b} for name in footage for a, b in footage[name]),
            )

    def end_recount(self, cameras: Iterable[str]) -> None:
        """End the recount of these `cameras`, so that the next one begins afresh.

        Marked chunks may reach past the footage, and would otherwise look like an unfinished recount.
        """
        with self._writer.transaction() as database:
            database.executemany(
                f"UPDATE shifts SET read_seconds = {STALE} "
                f"WHERE run IN ({RECORDED_RUNS}) AND read_seconds = {RECOUNTING}",
                ({"camera": camera} for camera in cameras),
            )

    def standing(self, camera: str, footage: list[Span], *, recount: bool = False) -> FootageStatus:
        """Return which parts of a `camera`'s `footage` are counted, and which are to be watched.

        `footage` is sorted spans of Unix seconds, and must not be empty. With `recount`, what was counted
        with other settings or by another release is to be watched too.
        """
        done, grown, outdated, marked = [], [], [], []
        for start, stop, read_from, read_to, read_seconds, is_current in self._select(
            f"shifts.start, stop, read_from, read_to, read_seconds, {_SAME_SETTINGS} "
            "FROM shifts JOIN runs ON run = id "
            "WHERE camera = :camera AND stop > :start AND shifts.start < :stop",
            camera=camera,
            start=footage[0][0] - 2 * LEAST_SPAN_SECONDS,
            stop=footage[-1][1],
        ):
            if read_seconds == RECOUNTING:
                marked.append((start, stop))
            if not is_current:
                outdated.append((start, stop))
            # A chunk that has gained footage since is watched again, so that its visits run on into it.
            elif spans.seconds(spans.within(footage, read_from, read_to)) < read_seconds + 0.1:
                done.append((start, stop))
            else:
                grown.append((start, stop))
        undecoded = self._undecoded(camera)
        done, grown, outdated = (
            spans.without(spans.union(each), undecoded) for each in (done, grown, outdated)
        )
        counted = spans.union(done + grown + outdated)
        # Where the footage before has been deleted, whoever is in view at the start is counted already.
        for start, _ in footage:
            if spans.holds(counted, start - LEAST_SPAN_SECONDS):
                done += spans.within(counted, start, start + FINDING_SECONDS)
        seen_live = spans.without(spans.shared(footage, self._seen_live(camera)), counted)
        left = spans.without(footage, spans.union([*done, *seen_live, *([] if recount else outdated)]))
        to_watch = [span for span in left if span[1] - span[0] >= LEAST_SPAN_SECONDS or span in footage]
        counted, outdated = spans.shared(footage, counted), spans.shared(footage, outdated)
        is_recounting = spans.seconds(spans.shared(to_watch, spans.union(marked))) >= LEAST_SPAN_SECONDS
        return FootageStatus(footage, to_watch, counted, outdated, seen_live, is_recounting)

    def renew(self, camera: str, footage: Sequence[Span], keep_days: float | None) -> None:
        """Restart the expiry of the counts in a `camera`'s `footage`, and delete its expired ones.

        Counts expire `keep_days` after their footage was last given, or never if that is None.
        """
        now = time.time()
        with self._writer.transaction() as database:
            database.executemany(
                "UPDATE shifts SET given = ?4 WHERE run IN (SELECT id FROM runs WHERE camera = ?1) "
                "AND stop > ?2 AND stop < ?3 + 3600 AND start < ?3",
                ((camera, *span, now) for span in footage),
            )
            if keep_days:
                expire_recorded(database, camera, now - keep_days * DAY)

    def store(
        self,
        run: Run,
        chunk: Chunk,
        result: ChunkResult,
        visits: Collection[VisitRecord],
        read_seconds: float,
        changed: Iterable[Recording],
    ) -> dict[int, int]:
        """Store a chunk's results in one transaction, in place of what its spans held.

        run:          supplies the camera and its zones
        chunk:        the chunk, with only the spans that were decoded
        result:       supplies the coverage and the sketches
        visits:       the visits that began in those spans
        read_seconds: the seconds of footage on which the result depends
        changed:      the files in which the chunk found holes

        Returns each visit's stored number, by its number in the chunk.
        """
        with self._writer.transaction() as database:
            for file in changed:
                self._note(run.camera, file)
            if not chunk.spans:
                return {}
            for span in chunk.spans:
                erase_recorded(database, run.camera, *span)
            query = f"uuid, id FROM runs WHERE camera = :camera AND {_SAME_SETTINGS} ORDER BY id DESC"
            name, key = next(iter(self._select(query, camera=run.camera)), (str(uuid.uuid4()), 0))
            ((last,),) = self._select("max(number) FROM visits WHERE run = :run", run=key)
            numbers = {visit.number: number for number, visit in enumerate(visits, (last or 0) + 1)}
            start = chunk.spans[0][0]
            key = self._writer.store(
                run._replace(uuid=name, start=start, settings=self._values["settings"]),
                (visit._replace(number=numbers[visit.number]) for visit in visits),
                spans.clipped(self._coverage(run.camera, start, result), chunk.spans),
            )
            database.execute("UPDATE runs SET start = min(start, ?) WHERE id = ?", (start, key))
            rows = ((key, *row) for row in spans.clipped(result.sketches, chunk.spans))
            database.executemany("INSERT INTO sketches VALUES (?, ?, ?, ?)", rows)
            read = chunk.read_from, result.read_to, read_seconds, time.time()
            done = ((key, *span, *read) for span in chunk.spans)
            database.executemany("INSERT INTO shifts VALUES (?, ?, ?, ?, ?, ?, ?)", done)
        return numbers

    def _select(self, query: str, **values: object) -> list[Any]:
        """Return the rows of a `query` that is given without the word SELECT.

        Its named parameters are `values`, and also `:settings` and `:version`.
        """
        return self._writer.connection.execute(f"SELECT {query}", self._values | values).fetchall()

    def _note(self, camera: str, file: Recording) -> None:
        """Write a file's row in the table `recordings`, if that has changed."""
        start = file.known.start if file.known else float(file.start)
        gaps = None if file.gaps is None else json.dumps(spans.union(file.gaps, 0.005))
        row = StoredFile(
            file.fingerprint, camera, start, float(file.seconds), file.created, self._folder, self._is_named,
            file.reading.label, file.name, file.modified, file.pixels, gaps, file.damage,
        )  # fmt: skip
        if file.known and file.is_kept:
            row = row._replace(folder=file.known.folder, is_named=file.known.is_named, label=file.known.label)
        if row != file.known:
            marks = ", ".join("?" * len(row))
            self._writer.connection.execute(f"INSERT OR REPLACE INTO recordings VALUES ({marks})", row)

    def _coverage(self, camera: str, start: float, result: ChunkResult) -> list[Covered]:
        """Return the coverage of a chunk that begins at the Unix time `start`, continuing any earlier freeze.

        If the stored coverage ends frozen at `start`, the chunk is marked as frozen until its picture first
        changes. A fresh watcher would take a picture that froze before its chunk for an empty room or a
        poster.
        """
        query = (
            f"1 FROM coverage WHERE run IN ({RECORDED_RUNS}) AND view = 'frozen' "
            "AND stop > :start - :slack AND start < :start"
        )
        if result.still_until <= start or not self._select(
            query, camera=camera, start=start, slack=JOIN_SECONDS
        ):
            return result.coverage
        frozen = spans.clipped(result.coverage, [(start, result.still_until)])
        rest = spans.clipped(result.coverage, [(result.still_until, result.stop)])
        return [each._replace(view=Visibility.FROZEN) for each in frozen] + rest

    def _undecoded(self, camera: str) -> list[Span]:
        """Return the time that schema 2 recorded as counted, though no frame of it was decoded.

        That schema, whose runs have no sketches, recorded all the time that a file claimed to have.
        """
        runs = f"run IN ({RECORDED_RUNS} AND NOT EXISTS (SELECT 1 FROM sketches WHERE run = runs.id))"
        chunks, coverage = (
            spans.union(self._select(f"start, stop FROM {table} WHERE {runs}", camera=camera), MAX_FRAME_GAP)
            for table in ("shifts", "coverage")
        )
        return [(a, b) for a, b in spans.without(chunks, coverage) if b - a >= LEAST_SPAN_SECONDS]

    def _seen_live(self, camera: str) -> list[Span]:
        """Return the dated time in which the camera was watched live, or by a run of schema 1."""
        live = self._select(
            "coverage.start, stop FROM coverage JOIN runs ON run = id "
            "WHERE camera = :camera AND settings IS NULL AND view NOT IN ('none', 'frozen') UNION ALL "
            "SELECT runs.start, max(visits.start + dwell) FROM visits JOIN runs ON run = id "
            "WHERE camera = :camera AND NOT has_coverage GROUP BY id",
            camera=camera,
        )
        # Schema 1 knew a file only by the start of its run, and called any file's camera `recording`.
        live += self._select(
            "min(recordings.start), max(recordings.start + seconds) FROM runs "
            "JOIN recordings ON abs(recordings.start - runs.start) <= :slack WHERE NOT has_coverage "
            "AND runs.camera IN (recordings.camera, CASE WHEN NOT is_named THEN 'recording' END) "
            "GROUP BY id HAVING min(recordings.camera) = :camera AND max(recordings.camera) = :camera",
            camera=camera,
            slack=JOIN_SECONDS,
        )
        return spans.within(spans.union(live, LEAST_SPAN_SECONDS), EARLIEST, math.inf)
