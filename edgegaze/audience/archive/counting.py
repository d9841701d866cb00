"""Sending an archive's shifts to the workers, and storing and telling what they saw, in order."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from functools import partial
from pathlib import Path

from edgegaze import pipeline
from edgegaze.audience.archive import summary, timeline, workers
from edgegaze.audience.archive.intake import Intake
from edgegaze.audience.archive.ledger import Ledger
from edgegaze.audience.archive.recording import JOIN_SECONDS, Recording
from edgegaze.audience.archive.request import Method, Request
from edgegaze.audience.archive.shifts import Hole, Shift, ShiftResult, parts_for, plan
from edgegaze.audience.archive.summary import length
from edgegaze.audience.archive.worker import watch_shift
from edgegaze.audience.observer import Observer
from edgegaze.audience.outputs.home_assistant import Publisher
from edgegaze.audience.outputs.lines import VisitLines
from edgegaze.audience.outputs.messages import Message, summary_message, summary_sentence
from edgegaze.audience.outputs.video import VisitVideo
from edgegaze.audience.processor import VisitProcessor
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import DAY, EARLIEST, Clock
from edgegaze.audience.visits.coverage import Visibility
from edgegaze.audience.visits.database import Run
from edgegaze.audience.visits.measures import Tally
from edgegaze.audience.visits.schema import ROUNDING
from edgegaze.audience.visits.writing import VisitWriter
from edgegaze.audience.watcher import Watcher
from edgegaze.audience.watching import NO_FRAME, VisitOutput, WatchOutputs
from edgegaze.errors import InputError
from edgegaze.progress import Progress, quietly
from edgegaze.sinks.video import VideoWriter
from edgegaze.sources import open_source, settings

log = logging.getLogger(__name__)


def watch_archive(
    root: Path,
    method: Method,
    outputs: WatchOutputs,
    request: Request,
    *,
    stopped: Callable[[], bool] = lambda: False,
    progress: Progress = quietly,
) -> None:
    """Watch what the database does not have yet. What had to be left out is raised at the end."""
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
            cameras = [_Camera(*each, ledger, request, method) for each in intake.cameras.items()]
        say = print if request.dry_run else partial(log.info, "%s")
        for camera in cameras:
            say(camera.line)
        for kind, number in intake.skipped.items():
            say(f"skipped: {summary.counted(number, 'file')}, {kind}")
        left_out = [file for file in intake.files if file.problem]
        if cameras or left_out[1:]:
            for line in summary.problem_lines(left_out):
                say(f"left out: {line}")
        if observer:
            _count(cameras, writer, method, observer, outputs, request, stopped, progress)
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


def _fail_for(left_out: list[Recording], cut_short: list[Recording], *, may_wait: bool) -> None:
    failed = [file for file in left_out + cut_short if not (may_wait and summary.is_being_written(file))]
    for line in summary.problem_lines([file for file in cut_short if failed != [file]]):
        log.warning("%s", line)
    if len(failed) < len(left_out + cut_short):
        log.info("the next run takes the files that the recorder is still writing")
    if failed:
        more = f" (left out or cut short in all: {len(failed)})" if failed[1:] else ""
        raise InputError(f"{failed[0].path}: {failed[0].problem}{more}")


def _count(
    cameras: list["_Camera"],
    writer: VisitWriter,
    method: Method,
    observer: Observer,
    outputs: WatchOutputs,
    request: Request,
    stopped: Callable[[], bool],
    progress: Progress,
) -> None:
    def shifts() -> Iterator[tuple[_Camera, Shift]]:
        return ((camera, shift) for camera in cameras for shift in plan(camera.standing.to_watch))

    with ExitStack() as stack:
        lines, counts = stack.enter_context(VisitLines()), {}
        for camera in cameras:
            told: list[VisitOutput] = [] if outputs.quiet else [lines]
            if outputs.mqtt:
                publisher = Publisher(
                    outputs.mqtt, camera.name, observer.zone_names, live=False, ca_file=outputs.mqtt_ca
                )
                told.insert(0, stack.enter_context(publisher))
            counts[camera] = _CameraCount(camera, observer, told)
        total = sum(1 for _ in shifts())
        jobs = (
            partial(watch_shift, method, camera.name, shift, parts_for(shift, camera.parts))
            for camera, shift in shifts()
        )
        if request.scheduler and total:
            results = workers.on_cluster(jobs, request.scheduler, stopped)
        else:
            results = workers.on_this_machine(jobs, min(total, request.jobs or workers.cores()), stopped)
        with suppress(KeyboardInterrupt), closing(results):
            for camera, shift in progress(shifts(), "Watching", total):
                result = next(results)
                with writer.naming_errors():
                    events = counts[camera].store(shift, result)
                counts[camera].tell(events)
                if stopped():
                    break
        for count in counts.values():
            lines.write_event(NO_FRAME, count.summary())


class _Camera:
    """One camera's footage, and the part of it that is to be watched."""

    def __init__(
        self, name: str, files: list[Recording], ledger: Ledger, request: Request, method: Method
    ) -> None:
        self.name, self.ledger, self._files = name, ledger, {file.path: file for file in files}
        self.parts = timeline.parts_of(files)
        # A file of which nothing can be decoded still has its place.
        footage = timeline.footage_of(self.parts) or [(float(files[0].start),) * 2]
        keep_days = method.site and method.site.storage.keep_days
        ledger.renew(name, footage, keep_days or None)
        self.standing = ledger.standing(name, footage, recount=request.recount)
        self.line = summary.camera_line(name, files, self.parts, self.standing, request.time_zone)
        if keep_days and EARLIEST < footage[0][0] < time.time() - keep_days * DAY:
            log.warning(
                "%s: the footage is older than keep_days: its visits are kept for %g days from today",
                name, keep_days,
            )  # fmt: skip

    def note(self, holes: list[Hole]) -> set[Recording]:
        """Returns the files of which more is now known, so that no later run tries their holes again."""
        changed = set()
        for path, (start, stop), problem, may_pass in holes:
            file = self._files[path]
            file.problem = file.problem or problem
            if not may_pass:
                file.gaps = [*(file.gaps or ()), (start - file.start, stop - file.start)]
                if problem and file.damage is None:
                    file.damage = start - file.start
                changed.add(file)
        return changed

    def cut_short(self) -> Iterator[Recording]:
        """The files that could not be read to their end, unless another has what they lack."""
        for file in self._files.values():
            if file.damage is not None:
                end = file.start + Fraction(file.damage)
                rest = (
                    part for part in self.parts if part.begin < end + JOIN_SECONDS and end + 0.01 < part.stop
                )
                if any(
                    part.path != file.path and part.start < max(end - 0.1, file.start + 0.1) for part in rest
                ):
                    continue
                file.problem = file.problem or summary.DAMAGED
            if file.problem:
                yield file


class _CameraCount:
    """What one camera's shifts add up to."""

    def __init__(self, camera: _Camera, observer: Observer, outputs: list[VisitOutput]) -> None:
        self._camera, self.name, self.standing, self._outputs = camera, camera.name, camera.standing, outputs
        places = {zone.name: zone for zone in observer.site.zones}
        zones = {zone: places.get(zone) for zone in observer.zone_names}
        self._run = Run("", self.name, self.standing.footage[0][0], zones, observer.close_zones())
        self._tally = Tally()
        self._news = Tally()
        """Without the visits that an earlier run has added to a broker's totals."""
        self._handover: float | None = None
        self._seconds = 0.0
        self._viewed: dict[Visibility, float] = dict.fromkeys(Visibility, 0.0)
        self._frames = self._lost_frames = self._posters = 0

    def store(self, shift: Shift, result: ShiftResult) -> list[Message]:
        """Returns the events of the visits that were stored."""
        own = list(shift.spans)
        own[0] = self._handover or own[0][0], own[0][1]
        own[-1] = own[-1][0], result.stop
        self._handover = result.stop if shift.hands_over else None
        holes = spans.union(hole.span for hole in result.holes)
        own = spans.without(own, holes)
        read = spans.without(spans.within(self.standing.footage, shift.read_from, result.read_to), holes)
        visits = [visit for visit in result.visits if spans.holds(own, visit.start + ROUNDING)]
        changed = self._camera.note(result.holes)
        numbers = self._camera.ledger.store(
            self._run, shift._replace(spans=own), result, visits, spans.seconds(read), changed
        )
        for visit in visits:
            self._tally.add(visit, self._run.zones)
            if not spans.holds(self.standing.counted, visit.start + ROUNDING):
                self._news.add(visit, self._run.zones)
        for start, stop, view in result.coverage:
            self._viewed[view] += spans.seconds(spans.within(own, start, stop))
        self._seconds += spans.seconds(own)
        self._frames += sum(spans.holds(own, time + ROUNDING) for time in result.frame_times)
        self._lost_frames += result.lost_frames
        self._posters = max(self._posters, result.posters)
        return [
            event | {"visit": numbers[event["visit"]], "time": round(event["time"] - self._run.start, 3)}
            for event in result.events
            if event["visit"] in numbers
        ]

    def tell(self, events: list[Message]) -> None:
        for output in self._outputs:
            for event in events:
                output.write_event(NO_FRAME, event)
            if isinstance(output, Publisher):
                output.counts(self._news, 0, Counter())

    def summary(self) -> Message:
        """It is logged too, with what hindered the count."""
        for view, fate in (
            (Visibility.DARK, "too dark to count in"),
            (Visibility.FROZEN, "frozen, and so not watched"),
            (Visibility.CROWDED, "too crowded to count everyone"),
        ):
            if self._viewed[view] >= 1:
                log.warning("%s: %s %s", self.name, length(self._viewed[view]), fate)
        if self._lost_frames:
            log.warning("%s: frames lost to damage: %d", self.name, self._lost_frames)
        if self._seconds:
            log.info("%s: %s", self.name, summary_sentence(self._tally, self._seconds))
        skipped = spans.seconds(self.standing.footage) - spans.seconds(self.standing.to_watch)
        return summary_message(
            self._tally, list(self._run.zones), self._run.close_zones, camera=self.name,
            seconds=round(self._seconds, 3), skipped_seconds=round(skipped, 3), frames=self._frames,
            posters=self._posters,
        )  # fmt: skip
