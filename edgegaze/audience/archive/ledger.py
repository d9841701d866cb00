"""What a database knows of an archive, so that no footage is counted twice."""

import time
import uuid
from collections.abc import Collection, Sequence
from typing import NamedTuple

from edgegaze.audience.archive.shifts import SLIVER_SECONDS, Shift, ShiftResult
from edgegaze.audience.archive.timeline import PlacedRecording
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import DAY, EARLIEST
from edgegaze.audience.visits.coverage import Covered
from edgegaze.audience.visits.database import Run
from edgegaze.audience.visits.erasing import erase_recorded, expire_recorded
from edgegaze.audience.visits.measures import VisitRecord
from edgegaze.audience.visits.spans import Span
from edgegaze.audience.visits.writing import VisitWriter

FINDING_SECONDS = 2.0
"""A fresh watcher has found the faces in view within so long."""


class Known(NamedTuple):
    """A file that was given before."""

    camera: str
    start: float
    seconds: float
    created: float | None
    is_named: bool
    """The user chose the camera's name."""


class Standing(NamedTuple):
    """Of one camera's footage."""

    footage: list[Span]
    to_watch: list[Span]
    outdated: list[Span]
    """The part of `to_watch` that was counted with other settings."""
    seen_live: list[Span]


class Ledger:
    """`settings` stands for all that decides a count: footage counted with others is counted again."""

    def __init__(self, writer: VisitWriter, settings: str, *, recount: bool) -> None:
        self._writer, self._settings, self._recount = writer, settings, recount

    def known(self, fingerprint: str) -> list[Known]:
        query = "SELECT camera, start, seconds, created, is_named FROM recordings WHERE fingerprint = ?"
        return [Known(*row) for row in self._writer.connection.execute(query, (fingerprint,))]

    def undated_start(self) -> float:
        """A day in 1970 or later, on which a recording without a date meets no other."""
        query = "SELECT max(start + seconds) FROM recordings WHERE start < ?"
        (last,) = self._writer.connection.execute(query, (EARLIEST,)).fetchone()
        return 0.0 if last is None else float(last // DAY + 2) * DAY

    def rival_folder(self, camera: str, parts: Sequence[PlacedRecording], folder: str) -> str | None:
        """Another folder, whose other files were stored for this camera and time. They may be another's."""
        stored = self._writer.connection.execute(
            "SELECT start, start + seconds, folder FROM recordings WHERE camera = ? AND folder != ?",
            (camera, folder),
        ).fetchall()
        fresh = spans.union(
            (float(part.begin), float(part.stop))
            for part in parts
            if not self.known(part.recording.fingerprint)
        )
        clashes = (row for row in stored if spans.seconds(spans.within(fresh, *row[:2])) > 3 * SLIVER_SECONDS)
        return next((str(row[2]) for row in clashes), None)

    def enrol(self, cameras: dict[str, list[PlacedRecording]], folder: str, *, is_named: bool) -> int:
        """Note the files. What one showed under another time or camera is erased. Says of how many."""
        places: dict[str, list[tuple[str, float]]] = {}
        for camera, parts in cameras.items():
            for part in parts:
                places.setdefault(part.recording.fingerprint, []).append((camera, float(part.start)))
        moved = 0
        with self._writer.transaction() as database:
            for fingerprint, now in places.items():
                stored = self.known(fingerprint)
                stays = [was for was in stored if any(_is_at(was, *place) for place in now)]
                for was in stored:
                    if was not in stays:
                        # The user has given the same file to two cameras, and so meant to.
                        is_apart = (
                            was.is_named
                            and was.start >= EARLIEST
                            and all(abs(was.start - start) > 3 for _, start in now)
                        )
                        if all(was.camera != camera for camera, _ in now) and (stays or is_apart):
                            continue
                        erase_recorded(database, was.camera, was.start, was.start + was.seconds)
                        moved += 1
                    database.execute(
                        "DELETE FROM recordings WHERE fingerprint = ? AND camera = ? AND start = ?",
                        (fingerprint, was.camera, was.start),
                    )
            database.executemany(
                "INSERT OR REPLACE INTO recordings (fingerprint, camera, start, seconds, created, folder, "
                "is_named) VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    (
                        file.fingerprint,
                        camera,
                        float(start),
                        float(file.seconds),
                        file.created,
                        folder,
                        is_named,
                    )
                    for camera, parts in cameras.items()
                    for file, start, _ in parts
                ),
            )
        return moved

    def standing(self, camera: str, parts: Sequence[PlacedRecording]) -> Standing:
        execute = self._writer.connection.execute
        footage = spans.union(((float(part.begin), float(part.stop)) for part in parts), 0.002)
        done: list[Span] = []
        outdated: list[Span] = []
        grown = []
        for start, stop, read_from, read_to, read_seconds, settings in execute(
            "SELECT shifts.start, stop, read_from, read_to, read_seconds, settings "
            "FROM shifts JOIN runs ON run = id WHERE camera = ? AND stop > ? AND shifts.start < ?",
            (camera, footage[0][0], footage[-1][1]),
        ):
            if settings != self._settings:
                (outdated if self._recount else done).append((start, stop))
            # A shift that has gained footage since is watched again, so that its visits run on into it.
            elif spans.seconds(spans.within(footage, read_from, read_to)) < read_seconds + 0.1:
                done.append((start, stop))
            else:
                grown.append((start, stop))
        # Where the footage before has been deleted, whoever is in view at the start is counted already.
        counted = spans.union(done + grown)
        for start, _ in footage:
            if spans.holds(counted, start - SLIVER_SECONDS):
                done += spans.within(counted, start, start + FINDING_SECONDS)
        live = execute(
            "SELECT coverage.start, stop FROM coverage JOIN runs ON run = id "
            "WHERE camera = :camera AND settings IS NULL AND view != 'none' UNION ALL "
            "SELECT runs.start, max(visits.start + dwell) FROM visits JOIN runs ON run = id "
            "WHERE camera = :camera AND NOT has_coverage GROUP BY id",
            {"camera": camera},
        )
        seen_live = spans.shared(footage, spans.union(live, SLIVER_SECONDS))
        left = spans.without(footage, spans.union([*done, *seen_live]))
        to_watch = [
            (start, stop)
            for start, stop in left
            if stop - start >= SLIVER_SECONDS or (start, stop) in footage
        ]
        return Standing(footage, to_watch, spans.shared(to_watch, spans.union(outdated)), seen_live)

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
        footage: Sequence[Span],
        shift: Shift,
        result: ShiftResult,
        visits: Collection[VisitRecord],
    ) -> dict[int, int]:
        """All of a shift or nothing, in place of what its spans held. Returns the visits' new numbers."""
        writer = self._writer
        read = (
            shift.read_from,
            result.read_to,
            spans.seconds(spans.within(footage, shift.read_from, result.read_to)),
        )
        with writer.transaction() as database:
            for span in shift.spans:
                erase_recorded(database, run.camera, *span)
            query = "SELECT uuid, id FROM runs WHERE camera = ? AND settings = ? ORDER BY id DESC"
            name, key = database.execute(query, (run.camera, self._settings)).fetchone() or (uuid.uuid4(), 0)
            (last,) = database.execute("SELECT max(number) FROM visits WHERE run = ?", (key,)).fetchone()
            numbers = {visit.number: number for number, visit in enumerate(visits, (last or 0) + 1)}
            key = writer.store(
                run._replace(uuid=str(name), start=shift.spans[0][0], settings=self._settings),
                (visit._replace(number=numbers[visit.number]) for visit in visits),
                (
                    Covered(*span, view)
                    for start, stop, view in result.coverage
                    for span in spans.within(shift.spans, start, stop)
                ),
            )
            database.execute("UPDATE runs SET start = min(start, ?) WHERE id = ?", (shift.spans[0][0], key))
            rows = ((key, *span, *read, time.time()) for span in shift.spans)
            database.executemany("INSERT INTO shifts VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        return numbers


def _is_at(known: Known, camera: str, start: float) -> bool:
    return known.camera == camera and abs(known.start - start) < 0.002
