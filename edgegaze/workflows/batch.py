"""This module tracks many videos for `edgegaze track`, into a table each and a summary of data quality."""

import hashlib
import json
import logging
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from edgegaze import __version__
from edgegaze.errors import EdgegazeError, InputError
from edgegaze.files import replacing, writing
from edgegaze.guard import FileKind, guard
from edgegaze.personal.events import Region
from edgegaze.personal.model import load
from edgegaze.progress import Progress, no_progress
from edgegaze.sinks.formats import Format, csv_line
from edgegaze.sinks.quality import QUALITY_FIELDS, DataQuality
from edgegaze.sources import SourceOptions, open_source
from edgegaze.sources.addresses import is_address, without_secrets
from edgegaze.sources.containers import VIDEO_SUFFIXES
from edgegaze.sources.images import list_images
from edgegaze.workflows.track_outputs import OutputPlan
from edgegaze.workflows.tracking import Tracking

log = logging.getLogger(__name__)

SUMMARY = "summary.csv"
SUMMARY_FIELDS = ("video", "table", "model", *QUALITY_FIELDS, "problem")
DONE = ".tracked.json"
"""The file beside the tables that records what each was made from, and its row of the summary.

The summary itself is not read back, since a spreadsheet may have saved it in another form.
"""


def videos_in(folder: Path) -> list[Path]:
    """Return the videos that lie directly in `folder`, sorted by name, without hidden files."""
    return sorted(
        path for path in folder.glob("[!.]*") if path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()
    )


def is_batch(sources: Sequence[str], outputs: Sequence[Path]) -> bool:
    """Return whether `track`'s `sources` and `outputs` ask for a table for each of some videos.

    They do with several sources, a folder as an output, or a folder of videos as the source. A folder that
    holds pictures too is one source of pictures, unless the output is named as a folder is, with no suffix.
    """
    first = Path(sources[0])
    if len(sources) > 1 or any(os.path.isdir(path) for path in outputs):
        return True
    if not (os.path.isdir(first) and videos_in(first)):
        return False
    return any(not path.suffix and str(path) != "-" for path in outputs) or not list_images(first)


class _Job(NamedTuple):
    """One video to track, with its model and the table to write."""

    video: Path
    model: Path | None
    table: Path


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Tracks videos in parallel, into a table each in `folder`."""

    folder: Path
    model: Path | None
    """One model for all, a folder with NAME.gaze for each NAME.mp4, or None for directions only."""
    form: Format
    """The tables' format."""
    regions: Sequence[Region]
    detector: str | None
    """The face detector's name, or None for the built-in one."""
    all_faces: bool
    """Whether the tables get a row for every face in view."""
    source_options: SourceOptions
    """The keywords for `open_source`."""

    def run(
        self,
        sources: Sequence[str],
        *,
        stopped: Callable[[], bool] = lambda: False,
        progress: Progress = no_progress,
    ) -> str:
        """Track each video that has changed since it was last tracked, or whose model or options have.

        sources: videos, and folders of them
        stopped: is polled, and ends the run once it returns True
        progress: reports the finished videos

        Returns a line about what happened. A bad video does not stop the others, but an `InputError` at the
        end counts them.
        """
        jobs = self._jobs(sources)
        if self.model and not self.model.is_dir():
            load(self.model)  # Its fault would otherwise be reported for every video.
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        done = self._read_done()
        guard(*((job.table, FileKind.ROWS) for job in jobs), inputs=[job.video for job in jobs])
        if not done and (self.folder / SUMMARY).exists():
            raise InputError(
                f"{self.folder / SUMMARY}: it is not from track, and would be lost: name another folder"
            )
        due = [
            job
            for job in jobs
            if not job.table.exists() or done.get(job.table.name, {}).get("from") != self._fingerprint(job)
        ]
        stopping, tracked, failed = threading.Event(), 0, 0
        # Threads share one compilation and its memory, and both the decoder and the kernels release the GIL.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            try:
                pending = {
                    pool.submit(self._track, job, lambda: stopping.is_set() or stopped()): job for job in due
                }
                for finished in progress(as_completed(pending), "Tracking videos", len(due)):
                    if entry := finished.result():
                        done[pending[finished].table.name] = entry
                        tracked, failed = tracked + bool(entry["from"]), failed + (not entry["from"])
                        self._write_summary(done)
            finally:
                stopping.set()
        self._write_summary(done)
        line = f"tracked {tracked} of {len(jobs)} videos, and {len(jobs) - len(due)} had been already"
        if failed:
            raise InputError(f"{line}; {failed} failed: see {self.folder / SUMMARY}")
        return f"{line}: see {self.folder / SUMMARY}"

    def _jobs(self, sources: Sequence[str]) -> list[_Job]:
        """Return a job for each video, or raise for a stream, an empty folder or a clash of names."""
        jobs: dict[str, _Job] = {}
        for source in sources:
            if is_address(source):
                raise InputError(f"{without_secrets(source)}: a stream cannot be tracked into a folder")
            videos = videos_in(Path(source)) if os.path.isdir(source) else [Path(source)]
            if not videos:
                raise InputError(f"{source}: the folder holds no video")
            for video in videos:
                has_own = self.model is not None and self.model.is_dir()
                model = self.model / f"{video.stem}.gaze" if self.model and has_own else self.model
                job = _Job(video, model, self.folder / f"{video.stem}.{self.form}")
                first = jobs.setdefault(job.table.name.casefold(), job)
                if (
                    os.path.realpath(first.video) != os.path.realpath(video)
                    or job.table.name.casefold() == SUMMARY
                ):
                    other = "the summary" if first is job else first.video
                    raise InputError(
                        f"{other} and {video} would both be {job.table}: rename one, or track it apart"
                    )
        return list(jobs.values())

    def _fingerprint(self, job: _Job) -> str:
        """Return a hash of the version, the settings, and the video's and model's size and time of change."""
        files = [(path.stat().st_size, path.stat().st_mtime_ns) for path in job[:2] if path and path.exists()]
        settings = self.regions, self.detector, self.all_faces, sorted(self.source_options.items())
        return hashlib.sha256(repr((__version__, files, settings)).encode()).hexdigest()

    def _track(self, job: _Job, stopped: Callable[[], bool]) -> dict[str, Any] | None:
        """Track one video, and return its entry for `DONE`, or None if it was stopped."""
        if stopped():
            return None
        fingerprint, quality, problem = self._fingerprint(job), DataQuality(), None
        try:
            plan = OutputPlan(gaze=[job.table], regions=self.regions)
            tracking = Tracking(job.model, plan, detector=self.detector, all_faces=self.all_faces)
            if not job.video.is_file():
                raise InputError(f"{job.video}: no such video")
            with open_source(job.video.absolute(), **self.source_options) as source:
                tracking.run(source, inputs=[str(job.video)], stopped=stopped, more_sinks=[quality])
        except EdgegazeError as error:
            log.warning("%s", problem := str(error))
        if stopped():
            return None
        names = {
            "video": str(job.video),
            "table": job.table.name if quality.frames else None,
            "model": job.model and str(job.model),
        }
        return {
            "from": None if problem else fingerprint,
            "row": names | quality.figures() | {"problem": problem},
        }

    def _read_done(self) -> dict[str, dict[str, Any]]:
        """Return the entries of `DONE` by table name, or none if it is missing or is not JSON."""
        with suppress(OSError, TypeError, ValueError):
            return dict(json.loads((self.folder / DONE).read_bytes()))
        return {}

    def _write_summary(self, done: dict[str, dict[str, Any]]) -> None:
        """Write the entries to `DONE`, and their rows to the summary."""
        rows = [[done[name]["row"].get(field) for field in SUMMARY_FIELDS] for name in sorted(done)]
        with replacing(self.folder / DONE) as record:
            record.write_text(json.dumps(done))
        with replacing(self.folder / SUMMARY) as summary:
            summary.write_text("".join(map(csv_line, [SUMMARY_FIELDS, *rows])), "utf-8", "replace")
