"""This module divides footage into chunks, and counts the visits in one chunk.

Chunks lie on a fixed grid of Unix time, so that the visits do not depend on how the files are cut, on
interruptions, or on the number of workers. Each chunk has a fresh watcher, which starts early to know who was
already there, and goes on until the visits that began in the chunk have ended.

The *watcher* is the `Watcher` object, which turns one camera's frames into visits.

- A *visit* is one face's stay in view, and a *look* is a part of it spent looking at one zone.
- A *span* is a (start, stop) pair of Unix seconds, and a *part* is the stretch of one file that is watched.
- The *lead-in* is the footage that a watcher reads before its chunk begins.
- A chunk *hands over* to the next if the footage continues: see HANDOVER_SECONDS.
- *Coverage* is the record of when frames arrived, and whether people could be counted in them.
- A *sketch* is a thumbnail of 8×6 grey levels, by which two cameras' footage is told apart.
"""

import gc
import logging
import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import edgegaze
from edgegaze import pipeline
from edgegaze.audience.archive.recording import DAMAGED, levels_of
from edgegaze.audience.archive.request import Method
from edgegaze.audience.archive.timeline import Part
from edgegaze.audience.outputs.messages import Message
from edgegaze.audience.processor import VisitProcessor, VisitUpdate
from edgegaze.audience.visits.clock import Clock
from edgegaze.audience.visits.coverage import Coverage, Covered
from edgegaze.audience.visits.measures import VisitRecord, record_of
from edgegaze.audience.visits.schema import ROUNDING
from edgegaze.audience.visits.sketch import EVERY_SECONDS, Sketch, are_alike
from edgegaze.audience.visits.spans import Span
from edgegaze.audience.visits.visit import Visit
from edgegaze.audience.watcher import Watcher
from edgegaze.errors import EdgegazeError, InputError, SetupError, SourceError
from edgegaze.records import Frame
from edgegaze.sources import SourceOptions
from edgegaze.sources.segment import GAP_SECONDS, Segment
from edgegaze.vision import images

CHUNK_SECONDS = 180
"""A chunk's length, in seconds. Raising it spends less on lead-ins, and loses more work to an
interruption."""
LEAD_SECONDS = 20
"""Seconds that are watched before a chunk. Raising it gives the watcher more history, and takes longer."""
HANDOVER_SECONDS = 6
"""Seconds that neighbouring chunks share. Two watchers may see a visit begin a moment apart, so the
boundary is put in the longest gap between arrivals in this time. Raising it finds longer gaps, and takes
longer."""
OVERTIME_SECONDS = 2 * 3600
"""Seconds after its chunk at which a visit is cut short. Raising it follows longer visits, and takes
longer."""
LEAST_SPAN_SECONDS = 1.0
"""Seconds of footage that are too few to treat separately. Raising it merges or skips longer remnants."""


class Chunk(NamedTuple):
    """One job of counting. All its times are Unix seconds."""

    spans: list[Span]
    """The chunk counts the visits that begin in these spans."""
    hands_over: bool
    """Whether the next chunk takes over in the last HANDOVER_SECONDS of the last span."""
    read_from: int
    """When its watcher starts reading."""
    horizon: int
    """When its watcher stops, even if a visit is still open."""


class Hole(NamedTuple):
    """A `span` of Unix seconds that the file at `path` should show, but that could not be decoded."""

    path: Path
    span: Span
    problem: str = ""
    """What went wrong. It is empty if the file merely has a gap in its timestamps."""
    is_transient: bool = False
    """Whether the fault may be temporary: the file could not be opened, so the next run tries again."""


class ChunkResult(NamedTuple):
    """What was found in one chunk. All its times are Unix seconds."""

    stop: float
    """When the next chunk takes over, or else the end of its last span."""
    read_to: float
    """The time after which no footage could have changed the result."""
    visits: list[VisitRecord]
    """The visits that began in the chunk, including those in the seconds that it shares with its
    neighbours."""
    events: list[Message]
    """The messages about its visits and looks."""
    coverage: list[Covered]
    sketches: list[Sketch]
    still_until: float
    """The time until which the picture stayed as it was when the chunk began, as a frozen picture does."""
    frame_times: list[float]
    """The times of its frames up to the end of its last span, including those of the lead-in."""
    posters: int
    """The number of faces that the watcher took for posters, because they did not move."""
    lost_frames: Counter[Path]
    """The number of frames that were lost to damage, by file."""
    holes: list[Hole]
    """The stretches that could not be decoded."""


def plan(spans: Iterable[Span]) -> Iterator[Chunk]:
    """Yield the chunks that cover the sorted `spans` of Unix seconds, in order."""
    for slot, group in groupby(_pieces(spans), key=lambda piece: piece[0]):
        pieces = list(group)
        begin = slot * CHUNK_SECONDS
        horizon = begin + CHUNK_SECONDS + OVERTIME_SECONDS
        yield Chunk([span for _, span, _ in pieces], pieces[-1][2], begin - LEAD_SECONDS, horizon)


def parts_for(chunk: Chunk, parts: Sequence[Part]) -> Sequence[Part]:
    """Return those of a camera's sorted `parts` that the `chunk` may read."""
    first = bisect_right(parts, float(chunk.read_from), key=lambda part: float(part.stop))
    return parts[first : bisect_left(parts, float(chunk.horizon), key=lambda part: float(part.begin))]


def handover(arrivals: Iterable[float], latest: float) -> float:
    """Return the middle of the longest gap between `arrivals` in the HANDOVER_SECONDS up to `latest`.

    `arrivals` are the times at which visits began. They, `latest` and the result are Unix times.
    """
    earliest = latest - HANDOVER_SECONDS
    moments = sorted([earliest, latest, *(time for time in arrivals if earliest < time < latest)])
    return sum(max(pairwise(moments), key=lambda lull: lull[1] - lull[0])) / 2


def _pieces(spans: Iterable[Span]) -> Iterator[tuple[int, Span, bool]]:
    """Cut spans at the grid, and yield each piece's slot, its span, and whether it hands over.

    The slot is the index of the piece's interval of CHUNK_SECONDS since 1970. A piece that hands over runs
    HANDOVER_SECONDS into the next slot.
    """
    for start, stop in spans:
        slot = math.floor(start / CHUNK_SECONDS)
        while (latest := (slot + 1) * CHUNK_SECONDS + HANDOVER_SECONDS) + LEAST_SPAN_SECONDS < stop:
            yield slot, (start, latest), True
            slot, start = slot + 1, latest - HANDOVER_SECONDS
        yield slot, (start, stop), False


def watch_chunk(
    method: Method,
    camera: str,
    chunk: Chunk,
    parts: Sequence[Part],
    stopped: Callable[[], bool] = lambda: False,
) -> ChunkResult:
    """Count the visits in one chunk, and return them. It may run in any process, on any machine.

    method:  the settings to count with
    camera:  the camera's name
    chunk:   the time to count
    parts:   the footage to read, from `parts_for`
    stopped: returns True when the work should be abandoned

    Raises `KeyboardInterrupt` if it is stopped, and a `SetupError` if this machine has another version of
    edgegaze than `method`.
    """
    if method.version != edgegaze.__version__:
        raise SetupError(
            f"a worker has edgegaze {edgegaze.__version__}: install {method.version} on all of them"
        )
    # Earlier chunks' decoders and detectors use much memory, but are too few objects to trigger Python's
    # garbage collector.
    gc.collect()
    footage, watcher = _Footage(parts, chunk, method.options), Watcher(method.observer())
    origin = float(footage.origin)
    processor = VisitProcessor(watcher, camera, Clock(origin), live=False)
    notes = _ChunkCollector(watcher, chunk.spans[0][0] - origin - ROUNDING, chunk.spans[-1][1] - origin)
    with _without_warnings():
        ended_early = pipeline.run(footage, processor, [notes], stopped=lambda: notes.is_done or stopped())
    if ended_early and not notes.is_done:
        raise KeyboardInterrupt
    notes.coverage.end()
    kept = (visit for _, visit in sorted(notes.visits.items()) if not visit.is_withdrawn)
    visits, stop = [record_of(visit, origin + visit.start) for visit in kept], chunk.spans[-1][1]
    return ChunkResult(
        handover((visit.start for visit in visits), stop) if chunk.hands_over else stop,
        origin + processor.time if notes.is_done else chunk.horizon,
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
    """A source that joins the frames of several files, with times in seconds from `origin`.

    `origin` is the Unix time at which reading starts. It is the chunk's `read_from`, or the beginning of the
    first part if that is later.
    """

    live = False
    length: int | None = None
    on_idle: Callable[[], object] | None = None

    def __init__(self, parts: Sequence[Part], chunk: Chunk, options: SourceOptions) -> None:
        self._parts, self._chunk, self._options = parts, chunk, options
        self.origin = max(parts[0].begin, Fraction(chunk.read_from))
        self.lost_frames = Counter[Path]()
        """The number of frames that were lost to damage in the chunk's own time, by file."""
        self.holes: list[Hole] = []
        self.sketches: list[Sketch] = []
        self._last = Fraction(-2 * GAP_SECONDS)
        self._frames = self._read()

    def __iter__(self) -> Iterator[Frame]:
        return self._frames

    def close(self) -> None:
        """Stop reading, and close the file that is open."""
        self._frames.close()

    def _read(self) -> Generator[Frame, None, None]:
        """Yield the frames of each part in turn, and record a hole for a file that cannot be opened."""
        for part in self._parts:
            begin, stop = max(part.begin, self.origin), min(part.stop, Fraction(self._chunk.horizon))
            try:
                segment = Segment(part.path, self._options)
            except EdgegazeError as error:
                problem = str(error).removeprefix(f"{part.path}: ")
                self.holes.append(Hole(part.path, (float(begin), float(stop)), problem, is_transient=True))
                continue
            with segment:
                yield from self._read_part(segment, part, begin, stop)

    def _read_part(self, segment: Segment, part: Part, begin: Fraction, stop: Fraction) -> Iterator[Frame]:
        """Yield one file's frames between two Unix times, and record its sketches, holes and lost frames."""
        chunk, reached, damaged, problem = self._chunk, float(begin), 0, ""
        try:
            if begin > part.start:
                segment.skip_to(float(begin - part.start))
            for frame in segment:
                if (time := part.start + segment.time_of(frame.time)) >= stop:
                    break
                if chunk.spans[0][0] <= time < chunk.spans[-1][1] - chunk.hands_over * HANDOVER_SECONDS:
                    self.lost_frames[part.path] += segment.damaged - damaged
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
        """Sketch the frame if a sketch is due, extending the previous one if the two are alike."""
        is_after_gap = time - self._last > GAP_SECONDS
        if is_after_gap or time // EVERY_SECONDS > self._last // EVERY_SECONDS:
            sketch = Sketch(float(time), float(time) + 0.001, levels_of(frame.image))
            if not is_after_gap and are_alike(self.sketches[-1].levels, sketch.levels):
                sketch = self.sketches.pop()._replace(stop=sketch.stop)
            self.sketches.append(sketch)


class _ChunkCollector(pipeline.Output[VisitUpdate, Message]):
    """Collects the visits that begin from `first` and before `last`, and knows when all have ended.

    It is a pipeline output. Its times are seconds from the footage's origin. `is_done` becomes True once a
    frame at or after `last` has been seen and every collected visit has ended. `still_until` is as in
    `ChunkResult`.
    """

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
        """Collect one frame's visits and coverage, and update `is_done`."""
        for visit in (*result.closed, *result.still_open):
            if self._is_ours(visit):
                self.visits[visit.number] = visit
        if not result.view:
            return
        self.coverage.add(result.time, result.view, result.frozen_since)
        if self._watcher.freeze.changed <= self._first + LEAST_SPAN_SECONDS:
            self.still_until = result.time + LEAST_SPAN_SECONDS
        if result.time < self._last:
            self.frame_times.append(result.time)
            return
        # A face may be in view for a while before it has a number, and long gone before it is reported.
        in_view = any(person.visit and self._is_ours(person.visit) for person in self._watcher.people)
        unreported = any(
            not visit.is_withdrawn and visit.number not in self._ended for visit in self.visits.values()
        )
        self.is_done = not (in_view or unreported)

    def write_event(self, frame: Frame, event: Message) -> None:
        """Keep the event, if it is about one of this chunk's visits."""
        if event["visit"] in self.visits:
            self.events.append(event)
            if event["event"] == "visit_end":
                self._ended.add(event["visit"])

    def _is_ours(self, visit: Visit) -> bool:
        """Return whether the visit began in this chunk."""
        return self._first <= visit.start < self._last


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Silence the warnings of darkness, crowds and damage, which are given once for the whole archive."""
    names = "audience.watcher", "audience.faces", "sources"
    loggers = [logging.getLogger(f"edgegaze.{name}") for name in names]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for logger in loggers:
            logger.setLevel(logging.NOTSET)
