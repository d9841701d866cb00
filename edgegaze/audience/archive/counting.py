"""This module sends an archive's chunks to the workers, and stores and reports their results in order.

An *archive* is a recorder's video file or a folder of them. A *chunk* is a stretch of one camera's footage
that is counted as one job, and to *watch* it is to decode it and count its visits. The *ledger* is the
database's record of the files and chunks.
"""

import logging
import math
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from edgegaze import pipeline
from edgegaze.audience.archive import workers
from edgegaze.audience.archive.camera import MOST_NAMED, Camera, how_many
from edgegaze.audience.archive.chunks import Chunk, parts_for, plan, watch_chunk
from edgegaze.audience.archive.intake import Intake
from edgegaze.audience.archive.ledger import Ledger
from edgegaze.audience.archive.recording import DAMAGED, Recording
from edgegaze.audience.archive.request import Method, Request
from edgegaze.audience.archive.survey import skipped_lines
from edgegaze.audience.observer import Observer
from edgegaze.audience.outputs.home_assistant import Publisher
from edgegaze.audience.outputs.messages import VisitLines
from edgegaze.audience.outputs.pictures import VisitVideo
from edgegaze.audience.processor import VisitProcessor
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import DAY, EARLIEST, Clock
from edgegaze.audience.visits.database import new_run
from edgegaze.audience.visits.duplicates import find_copies
from edgegaze.audience.visits.merge_notes import merge_notes
from edgegaze.audience.visits.stored_runs import Database, runs_in
from edgegaze.audience.visits.writing import VisitWriter
from edgegaze.audience.watcher import Watcher
from edgegaze.audience.watching import NO_FRAME, WatchOutputs
from edgegaze.errors import InputError
from edgegaze.progress import Progress, no_progress
from edgegaze.sinks.video import VideoWriter
from edgegaze.sources import open_source, settings

log = logging.getLogger(__name__)

WRITING_SECONDS = 60.0
"""An unreadable file that changed within so many seconds may still be being recorded, and is then no
error. Raising it excuses more files."""


def watch_archive(
    root: Path,
    method: Method,
    outputs: WatchOutputs,
    request: Request,
    *,
    stopped: Callable[[], bool] = lambda: False,
    progress: Progress = no_progress,
) -> None:
    """Count the visits in the part of an archive that the database does not have yet.

    root:     a video, or a folder of them
    method:   the settings to count with
    outputs:  the database, and where else the results go
    request:  the options for archives, such as a dry run or a recount
    stopped:  returns True when the work should end early. The same call can resume it.
    progress: shows the progress of each phase

    Raises an `InputError` for a wrong option. One is also raised at the end, after the rest has been stored,
    if a file had to be left out or was cut short.
    """
    settings.check(method.options)
    settings.refuse_others(method.options, settings.ANY_SOURCE | {"rate"}, str(root), "a file or folder")
    if outputs.video and root.is_dir():
        raise InputError(f"{root}: --video draws on one recording: give one of its files")
    observer = None if request.dry_run else method.observer(warn=True)
    folder = os.fsencode(os.path.abspath(root if root.is_dir() else root.parent))
    with closing(VisitWriter(None if request.dry_run else outputs.db)) as writer:
        with writer.naming_errors():
            if request.dry_run and outputs.db and outputs.db.exists():
                writer.copy_from(outputs.db)
            ledger = Ledger(
                writer, method.digest(), folder.decode(errors="backslashreplace"), is_named=bool(request.name)
            )
            intake = Intake(root, request, method.options, ledger)
            intake.take(progress, stopped)
            intake.enrol()
            keep_days = method.site.storage.keep_days if method.site else None
            cameras = [
                Camera(*each, ledger, keep_days, recount=request.recount) for each in intake.cameras.items()
            ]
            if request.recount:
                _begin_recount(cameras, ledger)
        say = print if request.dry_run else partial(log.info, "%s")
        for camera in cameras:
            say(camera.outline(request.time_zone))
        for line in skipped_lines(intake.skipped()):
            say(line)
        left_out = [file for file in intake.files if file.problem]
        if cameras or left_out[1:]:
            for line in _problem_lines(left_out):
                say(f"left out: {line}")
        if observer:
            _count(cameras, writer, method, observer, outputs, request, stopped, progress)
            with writer.naming_errors():
                if request.recount and not stopped():
                    ledger.end_recount(camera.name for camera in cameras)
            _warn_of_copies(cameras, writer)
    if observer and outputs.video and cameras and not stopped():
        with suppress(KeyboardInterrupt), open_source(root, **method.options) as source:
            watcher = Watcher(observer)
            drawing = VisitVideo(VideoWriter(outputs.video, rate=source.rate), watcher, blur=outputs.blur)
            processor = VisitProcessor(watcher, cameras[0].name, Clock(), live=False)
            pipeline.run(source, processor, [drawing], stopped=stopped, progress=progress, title="Drawing")
    if stopped():
        log.info("stopped: the same command goes on from here")
    else:
        _fail_for(
            left_out, [file for camera in cameras for file in camera.cut_short()], may_wait=bool(cameras)
        )


def _begin_recount(cameras: list[Camera], ledger: Ledger) -> None:
    """Have all the cameras' stored footage watched again, unless a recount of it is still under way."""
    if any(camera.standing.is_recounting for camera in cameras):
        log.info("going on with the recount that was interrupted")
        return
    ledger.begin_recount({camera.name: camera.standing.footage for camera in cameras})
    for camera in cameras:
        camera.standing = ledger.standing(camera.name, camera.standing.footage, recount=True)


def _warn_of_copies(cameras: list[Camera], writer: VisitWriter) -> None:
    """Log a warning if the footage just watched repeats what is stored under another name or time."""
    if not (recent := spans.union(span for camera in cameras for span in camera.standing.to_watch)):
        return
    runs = [run for run in runs_in(Database(writer.path or "", writer.connection)) if run.footage]
    # Undated footage may repeat that of any time.
    recent = recent if recent[0][0] >= EARLIEST else [(0, math.inf)]
    for note in merge_notes(find_copies([(run, spans.shared(run.footage, recent)) for run in runs])):
        log.warning("%s", note)


def _fail_for(left_out: list[Recording], cut_short: list[Recording], *, may_wait: bool) -> None:
    """Raise an `InputError` if files were left out or cut short, and log those that were cut short.

    With `may_wait`, files that are still being recorded are no error.
    """
    failed = [file for file in left_out + cut_short if not (may_wait and _is_being_written(file))]
    for line in _problem_lines([file for file in cut_short if failed != [file]]):
        log.warning("%s", line)
    if len(failed) < len(left_out + cut_short):
        log.info("the next run takes the files that the recorder is still writing")
    if failed:
        more = f" (left out or cut short in all: {len(failed)})" if failed[1:] else ""
        raise InputError(f"{failed[0].path}: {failed[0].problem}{more}")


def _count(
    cameras: list[Camera],
    writer: VisitWriter,
    method: Method,
    observer: Observer,
    outputs: WatchOutputs,
    request: Request,
    stopped: Callable[[], bool],
    progress: Progress,
) -> None:
    """Watch every camera's outstanding chunks, and store, publish and print their results in order.

    If it is stopped or interrupted, it keeps what has been stored and still prints the summaries.
    """

    def chunks() -> Iterator[tuple[Camera, Chunk]]:
        """Return a new iterator over each chunk that is to be watched, with its camera."""
        return ((camera, chunk) for camera in cameras for chunk in plan(camera.standing.to_watch))

    zones = observer.zone_names
    run = new_run("", 0.0, observer.site, zones, observer.close_zones())
    with ExitStack() as stack:
        lines, publishers = stack.enter_context(VisitLines()), {}
        if url := outputs.mqtt:
            for camera in cameras:
                publisher = Publisher(url, camera.name, zones, live=False, ca_file=outputs.mqtt_ca)
                publishers[camera] = stack.enter_context(publisher)
        total = sum(1 for _ in chunks())
        jobs = (
            partial(watch_chunk, method, camera.name, chunk, parts_for(chunk, camera.parts))
            for camera, chunk in chunks()
        )
        if request.scheduler and total:
            results = workers.on_cluster(jobs, request.scheduler, stopped)
        else:
            results = workers.on_this_machine(jobs, min(total, request.jobs or workers.cores()), stopped)
        with suppress(KeyboardInterrupt), closing(results):
            for camera, chunk in progress(chunks(), "Watching", total):
                result = next(results)
                with writer.naming_errors():
                    events = camera.store(chunk, result, run)
                if outputs.mqtt:
                    for event in events:
                        publishers[camera].write_event(NO_FRAME, event)
                    publishers[camera].counts(camera.news, 0, Counter())
                for event in () if outputs.quiet else events:
                    lines.write_event(NO_FRAME, event)
                if stopped():
                    break
        for camera in cameras:
            lines.write_event(NO_FRAME, camera.summary(run))


def _problem_lines(files: list[Recording]) -> Iterator[str]:
    """Yield a line for each file with a problem, up to MOST_NAMED for each kind."""
    kinds = defaultdict(list)
    for file in files:
        kinds[file.problem].append(file.path)
    for problem, paths in kinds.items():
        yield from (f"{path}: {problem}" for path in paths[:MOST_NAMED])
        if paths[MOST_NAMED:]:
            yield f"and so for {how_many(len(paths) - MOST_NAMED, 'more file')}"


def _is_being_written(file: Recording) -> bool:
    """Return whether the recorder seems to be still writing a file.

    Such a file is unreadable, changed within WRITING_SECONDS, and has a name whose time is under two days
    old.
    """
    now, named = time.time(), [moment.timestamp() for moment in file.reading.moments.values()]
    is_unreadable = file.problem.startswith("cannot read") or DAMAGED in file.problem
    return (
        is_unreadable and abs(now - file.modified) < WRITING_SECONDS and max(named, default=0) > now - 2 * DAY
    )
