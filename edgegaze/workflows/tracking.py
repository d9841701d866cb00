"""This module runs `edgegaze track`: it takes one person's gaze and events from a source to the outputs.

*Events* are what is found in the gaze over time, such as fixations, blinks and dwells. A *dwell* is a look at
a named region of the screen that lasts long enough to select it. A *sink* is an output that is given each
frame's result.
"""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from edgegaze import pipeline
from edgegaze.desktop import check_desktop
from edgegaze.desktop.sinks import desktop_sinks
from edgegaze.errors import InputError
from edgegaze.personal.events import DWELL_SECONDS, Event, EventFinder, Kind
from edgegaze.personal.model import load
from edgegaze.personal.multi_tracker import MultiTracker
from edgegaze.personal.tracker import Tracker
from edgegaze.progress import Progress, no_progress
from edgegaze.records import Caution, Frame, Gaze, Status
from edgegaze.sinks.base import Sink
from edgegaze.sources import Source
from edgegaze.workflows.learning import ModelKeeper
from edgegaze.workflows.track_outputs import OutputPlan

log = logging.getLogger(__name__)

ANY_AREA = (0.0, 0.0, 1.0, 1.0)
"""A stand-in area for runs without a model, where blinks are the only events and need no area."""


class Tracking:
    """One run of `track`, whose model and settings are checked at once, before any camera is opened.

    model: the .gaze file, or None for directions only
    plan: where the results go
    detector: the face detector's name, or None for the built-in one
    onnx: whether the model's estimator runs as an ONNX graph
    dwell_seconds: how long a look at a region must last to be a dwell
    fixation_radius: in the model's units, by default a share of the calibrated area's diagonal
    interface_events: whether to add the events that an interface needs, such as a dwell's progress
    all_faces: whether the tables get a row for every face in view

    Raises an `InputError` for settings that do not go together, and the errors of loading the model and of
    `check_desktop`.
    """

    def __init__(
        self,
        model: Path | None,
        plan: OutputPlan,
        *,
        detector: str | None = None,
        onnx: bool = False,
        dwell_seconds: float = DWELL_SECONDS,
        fixation_radius: float | None = None,
        interface_events: bool = False,
        all_faces: bool = False,
    ) -> None:
        self._all_faces = all_faces
        if model is None:
            given = {
                "--dwell": dwell_seconds != DWELL_SECONDS,
                "--fixation-radius": fixation_radius is not None,
                "--backend onnx": onnx,
            }
            for option in [*plan.needs_point, *filter(given.get, given)]:
                raise InputError(
                    f"{option} needs a point on a screen, and so --model: make one with edgegaze calibrate"
                )
        elif model.suffix.lower() == ".onnx":
            raise InputError(
                f"{model}: an export cannot follow a face: give the .gaze file and --backend onnx"
            )
        self._path, self._plan, self._detector, self._estimator = model, plan, detector, None
        self._model = load(model) if model else None
        self._area = self._model.area if self._model else None
        if onnx and self._model:
            from edgegaze.exporters import onnx_estimator

            self._estimator = onnx_estimator(self._model)
        self._finder = EventFinder(
            self._area or ANY_AREA,
            plan.regions,
            dwell_seconds=dwell_seconds,
            fixation_radius=fixation_radius,
            interface=interface_events,
        )
        self._pointer = plan.pointer
        if plan.pointer.is_wanted:
            self._pointer = plan.pointer.suited_to(self._area)
            check_desktop(reads_clicks=plan.pointer.learns)

    def run(
        self,
        source: Source,
        *,
        inputs: Sequence[str] = (),
        stopped: Callable[[], bool] = lambda: False,
        progress: Progress = no_progress,
        more_sinks: Sequence[Sink] = (),
    ) -> str:
        """Track `source` until it ends or `stopped()` is true, and return a line about what happened.

        inputs: the paths that are being read, which no output may replace
        progress: reports the frames
        more_sinks: sinks that get the results besides those of the plan
        """
        self._plan.check(source, [*inputs, *filter(None, [self._path])])
        if self._model is None and not more_sinks:
            log.info("without --model, rows have the gaze's direction, and no point on a screen")
        tracker = Tracker(
            self._model, self._detector, throttle=source.live, estimator=self._estimator, directions=True
        )
        source.reads_ahead = True
        # A long run must notice when `edgegaze forget` resets the model's file, even if it learns nothing.
        is_kept = self._pointer.learns or (tracker.can_learn and (self._plan.serve or source.live))
        learner = ModelKeeper(tracker, self._path) if self._path and is_kept else None
        if learner and self._pointer.learns:
            learner.check()
        finder = None if source.stills else self._finder
        sinks = self._plan.sinks(source, self._area, finder, learner.learn_or_refuse if learner else None)
        processor = GazeProcessor(tracker, finder, all_faces=self._all_faces)
        with desktop_sinks(self._pointer, source, learner.learn if learner else None) as pointing:
            sinks = [*pointing, *sinks, *more_sinks, *filter(None, [learner])]
            is_stopped = pipeline.run(
                source, processor, sinks, stopped=stopped, progress=progress, title="Tracking"
            )
        missed = [f"{sink.name} missed {_counted(sink.dropped, 'result')}" for sink in sinks if sink.dropped]
        return ("stopped after " if is_stopped else "") + "; ".join(
            [*processor.counts(source.dropped), *missed]
        )


class GazeProcessor:
    """Turns frames into gaze and events with `tracker` and `finder`, and counts them.

    Without a `finder` the frames are stills, whose times mean nothing. With `all_faces`, a `MultiTracker`
    follows every face in view.
    """

    def __init__(self, tracker: Tracker, finder: EventFinder | None, *, all_faces: bool = False) -> None:
        self._tracker, self._finder = tracker, finder
        self._update = MultiTracker.around(tracker).update_together if all_faces else tracker.update
        self._cautions: Counter[Caution] = Counter()
        self._statuses: Counter[Status] = Counter()
        self._events: Counter[Kind] = Counter()

    def update(self, frame: Frame) -> tuple[Gaze, list[Event]]:
        """Track one `frame`, and return its gaze and the events that it completes."""
        gaze = self._update(frame.image, frame.time if self._finder else None)
        self._statuses[gaze.status] += 1
        if gaze.caution:
            self._cautions[gaze.caution] += 1
        if gaze.status in (Status.STALE, Status.MIRRORED) and self._statuses[gaze.status] == 1:
            log.warning("%s", self._tracker.advice(gaze.status))
        if not self._finder or frame.is_repeat:
            return gaze, []
        return gaze, self._noted(self._finder.update(frame.time, gaze))

    def finish(self) -> tuple[None, list[Event]]:
        """End the events in progress, and return None for the gaze, and those events."""
        return None, self._noted(self._finder.finish() if self._finder else [])

    # The pipeline calls `idle` while a live source sends no frames, which ends the events too.
    idle = finish

    def counts(self, dropped: int) -> list[str]:
        """Return phrases that count the frames, cautions and events. `dropped` frames were never tracked."""
        frames, answered = self._statuses.total(), self._statuses[Status.OK]
        counts = [_counted(frames, "frame"), f"{answered} answered ({answered / max(frames, 1):.1%})"]
        counts += [f"{count} {status}" for status, count in self._statuses.items() if status != Status.OK]
        parts = [", ".join([*counts, f"{dropped} dropped"])]
        if self._cautions:
            parts.append(
                "cautions: " + ", ".join(f"{count} {name}" for name, count in self._cautions.items())
            )
        if self._finder:
            kinds = [Kind.FIXATION] * (self._tracker.model is not None) + [Kind.BLINK]
            kinds += [Kind.DWELL] * (Kind.DWELL in self._events)
            parts.append(", ".join(_counted(self._events[kind], kind) for kind in kinds))
        return parts

    def _noted(self, events: list[Event]) -> list[Event]:
        """Count the `events` by kind, and return them."""
        for event in events:
            self._events[event.kind] += 1
        return events


def _counted(count: int, noun: str) -> str:
    """Return `count` and `noun`, in the plural unless it is 1."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
