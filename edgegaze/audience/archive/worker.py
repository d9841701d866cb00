"""Watching one shift, in whichever process or on whichever machine."""

import gc
import logging
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction

import edgegaze
from edgegaze import pipeline
from edgegaze.audience.archive import sketches
from edgegaze.audience.archive.request import Method
from edgegaze.audience.archive.shifts import (
    HANDOVER_SECONDS,
    SLIVER_SECONDS,
    Hole,
    Shift,
    ShiftResult,
    handover,
)
from edgegaze.audience.archive.summary import DAMAGED
from edgegaze.audience.archive.timeline import Part
from edgegaze.audience.outputs.messages import Message
from edgegaze.audience.processor import VisitProcessor, VisitUpdate
from edgegaze.audience.visits.clock import Clock
from edgegaze.audience.visits.coverage import Coverage
from edgegaze.audience.visits.measures import record_of
from edgegaze.audience.visits.schema import ROUNDING
from edgegaze.audience.visits.sketch import Sketch, are_alike
from edgegaze.audience.visits.visit import Visit
from edgegaze.audience.watcher import Watcher
from edgegaze.errors import EdgegazeError, InputError, SetupError, SourceError
from edgegaze.records import Frame
from edgegaze.sources import SourceOptions
from edgegaze.sources.segment import GAP_SECONDS, Segment
from edgegaze.vision import images


def watch_shift(
    method: Method,
    camera: str,
    shift: Shift,
    parts: Sequence[Part],
    stopped: Callable[[], bool] = lambda: False,
) -> ShiftResult:
    if method.version != edgegaze.__version__:
        raise SetupError(
            f"a worker has edgegaze {edgegaze.__version__}: install {method.version} on all of them"
        )
    gc.collect()  # Earlier shifts' decoders and detectors are large, and too few to set off a collection.
    footage, watcher = _Footage(parts, shift, method.options), Watcher(method.observer())
    origin = float(footage.origin)
    processor = VisitProcessor(watcher, camera, Clock(origin), live=False)
    notes = _Notes(watcher, shift.spans[0][0] - origin - ROUNDING, shift.spans[-1][1] - origin)
    with _without_warnings():
        ended_early = pipeline.run(footage, processor, [notes], stopped=lambda: notes.is_done or stopped())
    if ended_early and not notes.is_done:
        raise KeyboardInterrupt
    notes.coverage.end()
    kept = sorted(
        (visit for visit in notes.visits.values() if not visit.is_withdrawn), key=lambda v: v.number
    )
    visits, stop = [record_of(visit, origin + visit.start) for visit in kept], shift.spans[-1][1]
    return ShiftResult(
        handover((visit.start for visit in visits), stop) if shift.hands_over else stop,
        origin + processor.time if notes.is_done else shift.horizon,
        visits,
        [event | {"time": origin + event["time"]} for event in notes.events],
        notes.coverage.dated(Clock(origin).unix),
        footage.sketches,
        origin + notes.still_until,
        [origin + time for time in notes.frame_times],
        watcher.posters,
        footage.lost_frames,
        footage.holes,
    )


class _Footage:
    """Some files' frames as one source, whose times count from `origin`."""

    live = False
    length: int | None = None
    on_idle: Callable[[], object] | None = None

    def __init__(self, parts: Sequence[Part], shift: Shift, options: SourceOptions) -> None:
        self._parts, self._shift, self._options = parts, shift, options
        self.origin = max(parts[0].begin, Fraction(shift.read_from))
        self.lost_frames = 0
        """To damage, in the shift's own time."""
        self.holes: list[Hole] = []
        self.sketches: list[Sketch] = []
        self._last = Fraction(-2 * GAP_SECONDS)
        self._frames = self._read()

    def __iter__(self) -> Iterator[Frame]:
        return self._frames

    def close(self) -> None:
        self._frames.close()

    def _read(self) -> Generator[Frame, None, None]:
        for part in self._parts:
            begin, stop = max(part.begin, self.origin), min(part.stop, Fraction(self._shift.horizon))
            try:
                segment = Segment(part.path, self._options)
            except EdgegazeError as error:
                problem = str(error).removeprefix(f"{part.path}: ")
                self.holes.append(Hole(part.path, (float(begin), float(stop)), problem, may_pass=True))
                continue
            with segment:
                yield from self._read_part(segment, part, begin, stop)

    def _read_part(self, segment: Segment, part: Part, begin: Fraction, stop: Fraction) -> Iterator[Frame]:
        shift, reached, damaged, problem = self._shift, float(begin), 0, ""
        try:
            if begin > part.start:
                segment.skip_to(float(begin - part.start))
            for frame in segment:
                if (time := part.start + segment.time_of(frame.time)) >= stop:
                    break
                if shift.spans[0][0] <= time < shift.spans[-1][1] - shift.hands_over * HANDOVER_SECONDS:
                    self.lost_frames += segment.damaged - damaged
                damaged = segment.damaged
                if time >= begin and time > self._last:
                    images.checked(frame.image, "its frames")
                    if time - reached > GAP_SECONDS:
                        self.holes.append(Hole(part.path, (reached, float(time))))
                    self._sketch(frame, time)
                    self._last, reached = time, float(time) + segment.frame_seconds
                    yield frame._replace(time=float(time - self.origin))
        except (SourceError, InputError) as error:
            problem = DAMAGED if isinstance(error, SourceError) else str(error)
        if problem or stop - reached > GAP_SECONDS:
            self.holes.append(Hole(part.path, (min(reached, float(stop)), float(stop)), problem))

    def _sketch(self, frame: Frame, time: Fraction) -> None:
        is_after_gap = time - self._last > GAP_SECONDS
        if is_after_gap or time // sketches.EVERY_SECONDS > self._last // sketches.EVERY_SECONDS:
            sketch = Sketch(float(time), float(time) + 0.001, sketches.levels_of(frame.image))
            if not is_after_gap and are_alike(self.sketches[-1].levels, sketch.levels):
                sketch = self.sketches.pop()._replace(stop=sketch.stop)
            self.sketches.append(sketch)


class _Notes(pipeline.Output[VisitUpdate, Message]):
    """Keeps the visits that begin from `first` and before `last`, and knows when all of those are settled."""

    def __init__(self, watcher: Watcher, first: float, last: float) -> None:
        self._watcher, self._first, self._last = watcher, first, last
        self._ended: set[int] = set()
        self.visits: dict[int, Visit] = {}
        self.events: list[Message] = []
        self.coverage = Coverage()
        self.frame_times: list[float] = []
        self.still_until = -math.inf
        self.is_done = False

    def write(self, frame: Frame, result: VisitUpdate) -> None:
        for visit in (*result.closed, *result.still_open):
            if self._is_ours(visit):
                self.visits[visit.number] = visit
        if not result.view:
            return
        self.coverage.add(result.time, result.view, result.frozen_since)
        if self._watcher.freeze.changed <= self._first + SLIVER_SECONDS:
            self.still_until = result.time + SLIVER_SECONDS
        if result.time < self._last:
            self.frame_times.append(result.time)
            return
        # A face may be in view for a while before it has a number, and long gone before it is told.
        in_view = any(person.visit and self._is_ours(person.visit) for person in self._watcher.people)
        untold = any(
            not visit.is_withdrawn and visit.number not in self._ended for visit in self.visits.values()
        )
        self.is_done = not (in_view or untold)

    def write_event(self, frame: Frame, event: Message) -> None:
        if event["visit"] in self.visits:
            self.events.append(event)
            if event["event"] == "visit_end":
                self._ended.add(event["visit"])

    def _is_ours(self, visit: Visit) -> bool:
        return self._first <= visit.start < self._last


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Darkness, crowds and damage are told once, for the whole archive."""
    loggers = [
        logging.getLogger(name)
        for name in ("edgegaze.audience.watcher", "edgegaze.audience.faces", "edgegaze.sources")
    ]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for logger in loggers:
            logger.setLevel(logging.NOTSET)
