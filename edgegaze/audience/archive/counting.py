"""Sending an archive's shifts to the workers, and storing and telling what they saw, in order."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from edgegaze import pipeline
from edgegaze.audience.archive import stamps, workers
from edgegaze.audience.archive.intake import Intake, length
from edgegaze.audience.archive.ledger import Ledger, Standing
from edgegaze.audience.archive.request import Method, Request
from edgegaze.audience.archive.shifts import Shift, ShiftResult, parts_for, plan
from edgegaze.audience.archive.timeline import Dating
from edgegaze.audience.archive.worker import watch_shift
from edgegaze.audience.observer import Observer
from edgegaze.audience.outputs.home_assistant import Publisher
from edgegaze.audience.outputs.lines import VisitLines
from edgegaze.audience.outputs.messages import Message, summary_message, summary_sentence
from edgegaze.audience.outputs.video import VisitVideo
from edgegaze.audience.processor import VisitProcessor
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import Clock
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

MAX_PROBLEMS_SHOWN = 10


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
    layout = stamps.name_format(request.name_format) if request.name_format else None
    dating, name, sharing = Dating(request.time_zone, request.start, layout), request.name, request
    observer = method.observer(warn=True)
    with ExitStack() as stack:
        writer = stack.enter_context(closing(VisitWriter(None if request.dry_run else outputs.db)))
        if request.dry_run and outputs.db and outputs.db.exists():
            with writer.naming_errors():
                writer.copy_from(outputs.db)
        intake = Intake(Ledger(writer, method.digest(), recount=request.recount), root, stopped)
        with writer.naming_errors():
            intake.survey(dating, method.options, progress)
            intake.enrol(name)
        if request.dry_run:
            for camera_id in intake.cameras:
                intake.standing(camera_id, None)
            return
        lines = stack.enter_context(VisitLines())
        cameras = []
        for camera_id in intake.cameras:
            told: list[VisitOutput] = [] if outputs.quiet else [lines]
            if outputs.mqtt:
                publisher = Publisher(
                    outputs.mqtt, camera_id, observer.zone_names, live=False, ca_file=outputs.mqtt_ca
                )
                told.insert(0, stack.enter_context(publisher))
            with writer.naming_errors():
                standing = intake.standing(camera_id, observer.site.storage.keep_days)
            cameras.append(_CameraCount(camera_id, observer, standing, told))

        def shifts() -> Iterator[tuple[_CameraCount, Shift]]:
            return ((camera, shift) for camera in cameras for shift in plan(camera.standing.to_watch))

        total = sum(1 for _ in shifts())
        jobs = (
            partial(watch_shift, method, camera.name, shift, parts_for(shift, intake.cameras[camera.name]))
            for camera, shift in shifts()
        )
        if sharing.scheduler and total:
            results = workers.on_cluster(jobs, sharing.scheduler, stopped)
        else:
            results = workers.on_this_machine(jobs, min(total, sharing.jobs or workers.cores()), stopped)
        with suppress(KeyboardInterrupt), closing(results):
            for camera, shift in progress(shifts(), "Watching", total):
                result = next(results)
                with writer.naming_errors():
                    events = camera.store(intake.ledger, shift, result)
                camera.tell(events)
                intake.problems += result.problems
                if stopped():
                    break
        for camera in cameras:
            lines.write_event(NO_FRAME, camera.summary())
    if outputs.video and cameras and not stopped():
        with suppress(KeyboardInterrupt), open_source(root, **method.options) as source:
            watcher = Watcher(observer)
            drawing = VisitVideo(VideoWriter(outputs.video, rate=source.rate), watcher, blur=outputs.blur)
            processor = VisitProcessor(watcher, cameras[0].name, Clock(), live=False)
            pipeline.run(source, processor, [drawing], stopped=stopped, progress=progress, title="Drawing")
    if stopped():
        log.info("stopped: the same command goes on from here")
    elif problems := list(dict.fromkeys(intake.problems)):
        for problem in problems[1:MAX_PROBLEMS_SHOWN] if cameras else ():
            log.warning("%s", problem)
        raise InputError(
            problems[0] + (f" (left out or cut short in all: {len(problems)})" if problems[1:] else "")
        )


class _CameraCount:
    """What one camera's shifts add up to."""

    def __init__(self, name: str, observer: Observer, standing: Standing, outputs: list[VisitOutput]) -> None:
        self.name, self.standing, self._outputs = name, standing, outputs
        places = {zone.name: zone for zone in observer.site.zones}
        zones = {zone: places.get(zone) for zone in observer.zone_names}
        self._run = Run("", name, standing.footage[0][0], zones, observer.close_zones())
        self._tally = Tally()
        self._handover: float | None = None
        self._seconds = 0.0
        self._viewed: dict[Visibility, float] = dict.fromkeys(Visibility, 0.0)
        self._frames = self._lost_frames = self._posters = 0

    def store(self, ledger: Ledger, shift: Shift, result: ShiftResult) -> list[Message]:
        """Returns the events of the visits that were stored."""
        own = list(shift.spans)
        own[0] = self._handover or own[0][0], own[0][1]
        own[-1] = own[-1][0], result.stop
        self._handover = result.stop if shift.hands_over else None
        visits = [visit for visit in result.visits if spans.holds(own, visit.start + ROUNDING)]
        numbers = ledger.store(self._run, self.standing.footage, shift._replace(spans=own), result, visits)
        for visit in visits:
            self._tally.add(visit, self._run.zones)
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
                output.counts(self._tally, 0, Counter())

    def summary(self) -> Message:
        """It is logged too, with what hindered the count."""
        for view, fate in (
            (Visibility.DARK, "too dark to count in"),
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
