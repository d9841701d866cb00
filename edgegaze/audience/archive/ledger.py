"""What a database knows of an archive, so that no footage is counted twice and no history is lost."""

import json
import math
import time
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import edgegaze
from edgegaze.audience.archive.chunks import OVERTIME_SECONDS, SLIVER_SECONDS, Chunk, ChunkResult
from edgegaze.audience.archive.recording import JOIN_SECONDS, Known, Recording
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import DAY, EARLIEST
from edgegaze.audience.visits.coverage import MAX_FRAME_GAP, Covered, Visibility
from edgegaze.audience.visits.database import Run
from edgegaze.audience.visits.measures import VisitRecord
from edgegaze.audience.visits.sketch import Sketch
from edgegaze.audience.visits.spans import Span
from edgegaze.audience.visits.writing import RECORDED_RUNS, VisitWriter, erase_recorded, expire_recorded

FINDING_SECONDS = 2.0
"""A fresh watcher has found the faces in view within so long."""
STALE, RECOUNTING = -1, -2
"""As a chunk's `read_seconds`, either has it watched again. The second marks an unfinished recount."""
_SAME_SETTINGS = "settings = :settings AND version = :version"


class Standing(NamedTuple):
    """Of one camera's footage."""

    footage: list[Span]
    to_watch: list[Span]
    counted: list[Span]
    outdated: list[Span]
    """The part of `counted` for which the settings or the release were others."""
    seen_live: list[Span]
    is_recounting: bool
    """Whether some of what is to be watched awaits a recount that has begun."""


class Ledger:
    """`settings` stands for all that decides a count, and `folder` is the archive's."""

    def __init__(self, writer: VisitWriter, settings: str, folder: str, *, is_named: bool) -> None:
        self._writer, self._folder, self._is_named = writer, folder, is_named
        self._values = {"settings": settings, "version": edgegaze.__version__}

    def known(self, fingerprint: str) -> list[Known]:
        rows = self._select("* FROM recordings WHERE fingerprint = :fingerprint", fingerprint=fingerprint)
        return [Known(*row) for row in rows]

    def remembered(self) -> list[tuple[str | None, str]]:
        """The labels in this folder and their cameras, latest first, of runs that were named as this is."""
        return self._select(
            "label, camera FROM recordings WHERE folder = :folder AND is_named = :is_named "
            "GROUP BY label, camera ORDER BY max(start) DESC",
            folder=self._folder,
            is_named=self._is_named,
        )

    def files_of(self, camera: str, start: float, stop: float) -> list[Known]:
        query = "* FROM recordings WHERE camera = :camera AND start BETWEEN :start AND :stop"
        return [Known(*row) for row in self._select(query, camera=camera, start=start, stop=stop)]

    def undated_start(self) -> float:
        """A day in 1970 or later, on which a recording without a date meets no other."""
        ((last,),) = self._select("max(start + seconds) FROM recordings WHERE start < :end", end=EARLIEST)
        return 0.0 if last is None else float(last // DAY + 2) * DAY

    def sketches(self, camera: str, start: float, stop: float) -> list[Sketch]:
        query = (
            f"start, stop, levels FROM sketches WHERE run IN ({RECORDED_RUNS}) "
            "AND stop > :start AND stop < :stop + 3600 AND start < :stop ORDER BY start"
        )
        return [Sketch(*row) for row in self._select(query, camera=camera, start=start, stop=stop)]

    def enrol(self, cameras: dict[str, list[Recording]], vacated: set[Known], completed: set[Known]) -> None:
        """Note the files in their places, and erase what those that have moved showed in their old ones."""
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
        """Mark the chunks in each camera's footage to be watched again. Their visits stay until they are."""
        with self._writer.transaction() as database:
            database.executemany(
                f"UPDATE shifts SET read_seconds = {RECOUNTING} WHERE run IN ({RECORDED_RUNS}) "
                "AND stop > :start AND stop < :stop + 3600 AND start < :stop",
                ({"camera": name, "start": a, "stop": b} for name in footage for a, b in footage[name]),
            )

    def end_recount(self, cameras: Iterable[str]) -> None:
        """Let the next recount of these cameras begin afresh, though marked chunks reach past the footage."""
        with self._writer.transaction() as database:
            database.executemany(
                f"UPDATE shifts SET read_seconds = {STALE} "
                f"WHERE run IN ({RECORDED_RUNS}) AND read_seconds = {RECOUNTING}",
                ({"camera": camera} for camera in cameras),
            )

    def standing(self, camera: str, footage: list[Span], *, recount: bool = False) -> Standing:
        done, grown, outdated, marked = [], [], [], []
        for start, stop, read_from, read_to, read_seconds, is_current in self._select(
            f"shifts.start, stop, read_from, read_to, read_seconds, {_SAME_SETTINGS} "
            "FROM shifts JOIN runs ON run = id "
            "WHERE camera = :camera AND stop > :start AND shifts.start < :stop",
            camera=camera,
            start=footage[0][0] - 2 * SLIVER_SECONDS,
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
            if spans.holds(counted, start - SLIVER_SECONDS):
                done += spans.within(counted, start, start + FINDING_SECONDS)
        seen_live = spans.without(spans.shared(footage, self._seen_live(camera)), counted)
        left = spans.without(footage, spans.union([*done, *seen_live, *([] if recount else outdated)]))
        to_watch = [span for span in left if span[1] - span[0] >= SLIVER_SECONDS or span in footage]
        counted, outdated = spans.shared(footage, counted), spans.shared(footage, outdated)
        is_recounting = spans.seconds(spans.shared(to_watch, spans.union(marked))) >= SLIVER_SECONDS
        return Standing(footage, to_watch, counted, outdated, seen_live, is_recounting)

    def renew(self, camera: str, footage: Sequence[Span], keep_days: float | None) -> None:
        """Footage that is given again keeps its visits. That of others may have expired."""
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
        """All of a chunk or nothing, in place of what its spans held. Returns the visits' new numbers.

        The spans are those that were decoded. `changed` are the files in which it found holes.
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
        return self._writer.connection.execute(f"SELECT {query}", self._values | values).fetchall()

    def _note(self, camera: str, file: Recording) -> None:
        start = file.known.start if file.known else float(file.start)
        gaps = None if file.gaps is None else json.dumps(spans.union(file.gaps, 0.005))
        row = Known(
            file.fingerprint, camera, start, float(file.seconds), file.created, self._folder, self._is_named,
            file.reading.label, file.name, file.modified, file.pixels, gaps, file.damage,
        )  # fmt: skip
        if file.known and file.is_kept:
            row = row._replace(folder=file.known.folder, is_named=file.known.is_named, label=file.known.label)
        if row != file.known:
            marks = ", ".join("?" * len(row))
            self._writer.connection.execute(f"INSERT OR REPLACE INTO recordings VALUES ({marks})", row)

    def _coverage(self, camera: str, start: float, result: ChunkResult) -> list[Covered]:
        """To a fresh watcher, a picture that froze before its chunk is an empty room or a poster."""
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
        """Schema 2, which has no sketches, noted all the time that a file claimed as counted."""
        runs = f"run IN ({RECORDED_RUNS} AND NOT EXISTS (SELECT 1 FROM sketches WHERE run = runs.id))"
        chunks, coverage = (
            spans.union(self._select(f"start, stop FROM {table} WHERE {runs}", camera=camera), MAX_FRAME_GAP)
            for table in ("shifts", "coverage")
        )
        return [(a, b) for a, b in spans.without(chunks, coverage) if b - a >= SLIVER_SECONDS]

    def _seen_live(self, camera: str) -> list[Span]:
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
        return spans.within(spans.union(live, SLIVER_SECONDS), EARLIEST, math.inf)
