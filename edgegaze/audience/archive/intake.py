"""This module assigns each video in an archive to a camera and a time, before any is counted.

A file's *place* is its camera and its start time. Its *label* is the camera's name according to its path. A
*stored* file is one that the database knows from an earlier count, and a *spare* one is a video that is not
footage of its own, such as a preview. A *span* is a (start, stop) pair of Unix seconds.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from edgegaze.audience.archive import dating, layouts, naming, overlaps, survey, timeline
from edgegaze.audience.archive.ledger import Ledger
from edgegaze.audience.archive.recording import JOIN_SECONDS, Recording, StoredFile
from edgegaze.audience.archive.request import Request
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import EARLIEST
from edgegaze.audience.visits.spans import Span
from edgegaze.errors import InputError
from edgegaze.progress import Progress, no_progress
from edgegaze.sources import SourceOptions
from edgegaze.sources.containers import FRAGMENT

log = logging.getLogger(__name__)


class Intake:
    """Sorts an archive's files by camera, dates them, and rejects those that contradict others.

    Call `take` and then `enrol`. Nothing is stored before `enrol`.

    root:    a video, or a folder of them
    request: the user's name, time zone and other options
    options: how the videos are opened
    ledger:  the database's record of the archive
    """

    def __init__(self, root: Path, request: Request, options: SourceOptions, ledger: Ledger) -> None:
        self.root, self._request, self._ledger = Path(os.path.abspath(root)), request, ledger
        self._is_alone = not root.is_dir()
        self.files, self.spare, self._passed_over = survey.find(self.root, request.name_format, options)
        """`files` has all the footage, including files with a `problem`. The others are as in
        `survey.Survey`."""
        self.cameras: dict[str, list[Recording]] = {}
        """Each camera's usable files, by its name. `take` fills it."""
        self._vacated: set[StoredFile] = set()
        """The stored places from which files are moving."""
        self._completed: set[StoredFile] = set()
        """Stored files that have changed in their places, and may have regained lost frames."""

    def take(self, progress: Progress = no_progress, stopped: Callable[[], bool] = lambda: False) -> None:
        """Examine, date and name the files, and fill `cameras`. `progress` shows the examination.

        Raises `KeyboardInterrupt` once `stopped` returns True. Raises an `InputError` if `--start` is given
        for names that have times, or if a stored file cannot move to its new place.
        """
        for file in progress(self.files, "Reading the files", len(self.files)):
            if stopped():
                raise KeyboardInterrupt
            if not file.problem:
                file.examine(self._ledger.known, afresh=self._request.recount)
        groups = self._dated()
        naming.merge_copies(groups)
        names = naming.camera_names(groups, self._request.name, self._ledger.remembered())
        moved = self._place([(label, names[label], file) for label in groups for file in groups[label]])
        # An earlier release may have counted files that are not footage of their own.
        for file in self.spare if self._request.recount else ():
            file.examine(self._ledger.known)
            self._vacated.update(file.stored)
        self._vacated -= {file.known for file in self.files}
        for camera, files in self.cameras.items():
            if stopped():
                raise KeyboardInterrupt
            self.cameras[camera] = self._placed_on_timeline(camera, files)
        if refused := next((file for file in moved if file.problem), None):
            raise InputError(f"{refused.path}: {refused.problem}; nothing was moved")
        self.cameras = {camera: files for camera, files in sorted(self.cameras.items()) if files}

    def skipped(self) -> dict[Path, str]:
        """Return each file or folder that is deliberately not counted, with a description of its kind."""
        return {file.path: kind for file, kind in self.spare.items()} | self._passed_over

    def enrol(self) -> None:
        """Store the files' places in the database, and delete the counts at their former places."""
        self._ledger.enrol(self.cameras, self._vacated, self._completed)

    def _dated(self) -> naming.Groups:
        """Date the files, and return by label those whose camera and time are unambiguous."""
        request = self._request
        originals = {(file.path.parent, file.path.stem) for file in self.files if not file.reading.rest}
        for files in naming.by_label(file for file in self.files if not file.problem).values():
            is_mixed = any(file.reading.ambiguity == layouts.NUMBERED_FOLDER for file in files)
            for file in files:
                # Words that are added to another file's name mark a copy of it, and no camera.
                is_copy = (file.path.parent, file.path.stem.removesuffix(file.reading.rest)) in originals
                is_reported = self._is_alone and request.start is not None
                if not (is_reported or (is_copy and file.reading.ambiguity == layouts.WORDS_AFTER)):
                    file.problem = layouts.NUMBERED_FOLDER if is_mixed else file.reading.ambiguity
            dating.date([file for file in files if not file.problem], request, is_alone=self._is_alone)
        if self._is_alone and (file := self.files[0]).problem == dating.NO_DATE:
            log.warning("%s does not say when it began, so its visits get no date: give --start", self.root)
            file.times = [file.stored[0].start if file.stored else self._ledger.undated_start()]
            file.problem = ""
        naming.refuse_counters(naming.by_label(file for file in self.files if not file.problem))
        dated = [file for file in self.files if not file.problem]
        if request.start is not None and dated and all(file.reading.moments for file in dated):
            raise InputError(f"{self.root}: the names say when the videos began: leave out --start")
        return naming.by_label(dated)

    def _place(self, named: list[tuple[str, str, Recording]]) -> list[Recording]:
        """Fill `cameras`, set each file's `known`, and return the stored files that move to another place.

        `named` has each file as (label, camera's name, file). A stored file whose place has changed moves in
        a recount, if it was given alone, if it had no date, or if its folder has turned out to hold copies.
        Otherwise it keeps its stored camera and time.
        """
        request, cameras, moved, kept = self._request, defaultdict(list), [], 0
        # `timeline.join` may have put a file a little off the time that its name gives.
        for _, camera, file in named:
            slack = JOIN_SECONDS + 0.001 if file.reading.moments or request.start is None else 0.002
            places = (
                was for was in file.stored if was.camera == camera and abs(was.start - file.times[0]) <= slack
            )
            file.known = min(places, key=lambda was: abs(was.start - file.times[0]), default=None)
        claimed = {file.known for *_, file in named}
        for label, camera, file in named:
            earlier = (was for was in file.stored if was not in claimed and _is_same_file(file, camera, was))
            if was := None if file.known else next(earlier, None):
                # A folder that was taken for a camera has turned out to hold copies.
                was_apart = file.reading.label != label and was.camera.endswith(file.reading.label)
                if request.recount or self._is_alone or was.start < EARLIEST or was_apart:
                    self._vacated.add(was)
                    moved.append(file)
                else:
                    camera, file.times, file.known, kept = was.camera, [was.start], was, kept + 1
                    file.is_kept = True
            cameras[camera].append(file)
        self.cameras = dict(cameras)
        if moved:
            log.warning("files that were stored under another time or camera, and move: %d", len(moved))
        if kept:
            log.warning("files that stay under another time or camera, until you add --recount: %d", kept)
        return moved

    def _placed_on_timeline(self, camera: str, files: list[Recording]) -> list[Recording]:
        """Set the `start` of a camera's files, and return those that contradict no other footage.

        The others are given a `problem`, or are set aside as spare clips. Stored files that move or have
        changed are added to `_vacated` or `_completed`.
        """
        times = [file.times[0] for file in files]
        longest = float(max(file.seconds for file in files))
        period = min(times) - JOIN_SECONDS, max(times) + longest + JOIN_SECONDS
        standing = self._ledger.standing(camera, [period])
        if not (files := self._without_spare_clips(camera, files, period)):
            return []
        timeline.join(files, standing.outdated)
        leaving = spans.union(
            (was.start, was.start + was.seconds) for was in self._vacated if was.camera == camera
        )
        overlaps.compare_with_each_other(files)
        overlaps.compare_with_stored(camera, files, spans.without(standing.counted, leaving), self._ledger)
        files = [file for file in files if not file.problem]
        timeline.join(files, standing.outdated)
        for file in files:
            if file.known and abs(file.known.start - file.start) > 0.001:
                self._vacated.add(file.known)
                file.known = None
        new = {file.name: file for file in files if not file.known}
        for was in self._ledger.files_of(camera, *period) if new else ():
            whole = new.get(was.name or "")
            if not whole or whole.seconds < was.seconds or whole.pixels < (was.pixels or 0):
                continue
            # A partial copy may have been counted a second away from where the complete file belongs.
            if (off := abs(was.start - whole.start)) <= 0.001:
                self._completed.add(was)
            elif off <= 2 * JOIN_SECONDS and not spans.holds(standing.outdated, was.start + 1):
                self._vacated.add(was)
        return files

    def _without_spare_clips(self, camera: str, files: list[Recording], period: Span) -> list[Recording]:
        """Return `files` without the new event clips that repeat continuous footage, which go to `spare`.

        The continuous footage may be among `files`, or be stored for the `camera` in the span `period`. A
        clip is dated some seconds late, so if both were counted, a part of that footage would count twice.
        """
        clips = [file for file in files if file.reading.layout.is_clip and not file.known]
        if not clips:
            return files
        stored = self._ledger.files_of(camera, period[0] - overlaps.LONG_SECONDS, period[1])
        segments = [(was.start, was.seconds) for was in stored if (was.name or "").endswith(FRAGMENT)]
        segments += [(file.times[0], float(file.seconds)) for file in files if file.path.suffix == FRAGMENT]
        continuous = spans.union(((start, start + seconds) for start, seconds in segments), JOIN_SECONDS)
        for clip in clips:
            if spans.holds(continuous, clip.times[0]):
                self.spare[clip] = f"{clip.reading.layout.recorder}'s clips of its continuous footage"
        return [file for file in files if file not in self.spare]


def _is_same_file(file: Recording, camera: str, was: StoredFile) -> bool:
    """Return whether `was`, a stored row with the same fingerprint, is this file in an earlier place.

    A camera that has no signal writes the same bytes again and again, and those are different files.
    """
    if abs(was.start - file.times[0]) <= 2 * JOIN_SECONDS:
        return True
    if was.camera != camera and was.is_named and was.start >= EARLIEST:
        return False  # The user named the other camera, so the second use of the file is deliberate.
    is_renamed = len(file.stored) == 1 and was.modified in (None, file.modified)
    return was.name == file.name or is_renamed or was.start < EARLIEST
