"""From a tree of videos to each camera's footage, and the part of it that is still to be watched."""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from edgegaze.audience.archive.cameras import fitted
from edgegaze.audience.archive.ledger import Ledger, Standing
from edgegaze.audience.archive.survey import examine, videos_in
from edgegaze.audience.archive.timeline import NO_DATE, Dating, PlacedRecording, Recording, arrange
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import DAY, EARLIEST
from edgegaze.errors import EdgegazeError, InputError
from edgegaze.progress import Progress
from edgegaze.sources import SourceOptions

log = logging.getLogger(__name__)

WRITING_SECONDS = 60.0
"""A file that cannot be read, and has changed so lately, is one that the recorder has not finished."""


@dataclass
class Intake:
    ledger: Ledger
    root: Path
    stopped: Callable[[], bool]
    cameras: dict[str, list[PlacedRecording]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """What had to be left out. The rest is watched all the same."""

    def survey(self, dating: Dating, options: SourceOptions, progress: Progress) -> None:
        root = PurePosixPath(os.path.abspath(self.root))
        recordings = self._recordings(options, progress)
        timelines = arrange(recordings, root, dating)
        if timelines.unplaced.get(root) == NO_DATE:
            log.warning("%s does not say when it began, so its visits get no date: give --start", self.root)
            start = next(iter(recordings[0].stored_starts), self.ledger.undated_start())
            timelines = arrange(recordings, root, dating._replace(start=start))
        self.problems += [f"{path}: {question}" for path, question in timelines.unplaced.items()]
        self.cameras = timelines.cameras
        starts = (float(part.start) for parts in self.cameras.values() for part in parts)
        if (
            dating.start is not None
            and self.cameras
            and not any(abs(each - dating.start) < 0.002 for each in starts)
        ):
            raise InputError(f"{self.root}: the names say when the videos began: leave out --start")

    def enrol(self, name: str | None) -> None:
        """Settle the cameras' names, and tell the database which files they have."""
        folder = os.path.abspath(self.root if self.root.is_dir() else self.root.parent)
        folder = os.fsencode(folder).decode(errors="backslashreplace")
        found, self.cameras = self.cameras, {}
        for camera, parts in found.items():
            if name:
                new = name if len(found) == 1 else fitted(f"{name} {camera}")
            elif (new := self._stored_name(parts, {*found, *self.cameras}) or camera) != camera:
                log.info(
                    "%s: these files are stored as camera %r, and so it stays; --id renames it", camera, new
                )
            self.cameras[new] = parts
            if not name and (rival := self.ledger.rival_folder(new, parts, folder)):
                doubt = f"camera {new!r} has other files for the same time, from {rival}"
                if self.ledger.standing(new, parts).to_watch:
                    self.problems.append(f"{doubt}: say with --id whether this is the same camera or another")
                    del self.cameras[new]
                else:
                    log.warning("%s: if these are another camera's, name it with --id", doubt)
        if moved := self.ledger.enrol(self.cameras, folder, is_named=bool(name)):
            log.warning(
                "files that were stored under another time or camera, whose visits are replaced: %d", moved
            )

    def standing(self, camera: str, keep_days: float | None) -> Standing:
        """Says what is skipped, replaced or kept."""
        standing = self.ledger.standing(camera, self.cameras[camera])
        self.ledger.renew(camera, standing.footage, keep_days)
        footage, to_watch, outdated, seen_live = map(spans.seconds, standing)
        facts = [f"{length(footage)} of footage"]
        for seconds, fate in (
            (footage - to_watch - seen_live, "skipped, as it is counted already"),
            (seen_live, "skipped, as it was watched live"),
            (outdated, "counted before with other zones or settings: those visits are replaced"),
        ):
            if seconds >= 1:
                facts.append(f"{length(seconds)} {fate}")
        log.log(logging.WARNING if outdated >= 1 else logging.INFO, "%s: %s", camera, "; ".join(facts))
        if keep_days and EARLIEST < standing.footage[0][0] < time.time() - keep_days * DAY:
            log.warning(
                "%s: the footage is older than keep_days: its visits are kept for %g days from today",
                camera,
                keep_days,
            )
        return standing

    def _recordings(self, options: SourceOptions, progress: Progress) -> list[Recording]:
        if not self.root.is_dir():
            return [examine(self.root, self.ledger.known, options)]
        paths = list(
            videos_in(self.root, lambda error: self.problems.append(f"{error.filename}: {error.strerror}"))
        )
        recordings = []
        for path in progress(paths, "Reading the files", len(paths)):
            if self.stopped():
                raise KeyboardInterrupt
            try:
                recordings.append(examine(path, self.ledger.known, options))
            except EdgegazeError as error:
                if recordings and path.exists() and abs(time.time() - path.stat().st_mtime) < WRITING_SECONDS:
                    log.warning("%s; if it is still being written, the next run will take it", error)
                else:
                    self.problems.append(str(error))
        return recordings

    def _stored_name(self, parts: list[PlacedRecording], taken: set[str]) -> str | None:
        """A folder may have been renamed or copied, or its camera named by an earlier `--id`."""
        names = {known.camera for part in parts for known in self.ledger.known(part.recording.fingerprint)}
        return names.pop() if len(names) == 1 and not names & taken else None


def length(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
