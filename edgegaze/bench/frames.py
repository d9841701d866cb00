"""This module times the tracker on frames in memory, while it follows a face and while it finds one.

- The *subject* is what is timed: a model, a detector and a *clip*, which is a list of grey frames in memory.
- A *row* is one line of the results, with the statistics of one kind of call.
- A *lane* is an iterator that processes one frame at each step, and yields {row's name: nanoseconds}. The
  dictionary is empty for a frame that does not count.
- A frame is *answered* if it gets a gaze, and *refused* if it does not.
- The tracker's *follow* stage runs up to the eye crops, and its *estimate* stage turns them into a point.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, cycle, product
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.bench.deadline import Deadline
from edgegaze.bench.results import FACES, LIBRARY, REFERENCE_WORKLOAD, WHOLE, Timing
from edgegaze.bench.subject import USUAL_RATE, Subject
from edgegaze.errors import InputError
from edgegaze.exporters.library import Library
from edgegaze.kernels.networks.network import read_eyes, read_head
from edgegaze.kernels.support.jit import bind
from edgegaze.kernels.support.packing import Packed
from edgegaze.kernels.trackers.results import ANSWERED
from edgegaze.kernels.trackers.track import WANTS_POINT
from edgegaze.personal.multi_tracker import MultiTracker
from edgegaze.personal.tracker import Tracker
from edgegaze.records import Status
from edgegaze.synthetic import Scene
from edgegaze.vision.images import any_layout

Item = TypeVar("Item")
Lane = Iterator[dict[str, int]]
"""One thing to time. Each step processes a frame, and yields nanoseconds by the names of their rows."""

REFUSED = "whole frame, refused"
"""The name of the row for frames that got no gaze."""
EYES, HEAD, FOLLOW, ESTIMATE = "network, both eyes", "network, head", "follow and crop", "estimate"
"""The names of the rows for the tracker's stages."""
ROWS = FACES, LIBRARY, EYES, HEAD, FOLLOW, ESTIMATE, REFUSED, REFERENCE_WORKLOAD
"""The order of the rows that follow those of the whole frame and of other trackers."""
ROUNDS = 20
"""Turns into which each row's frames are divided. Raising it interleaves the rows more finely."""
JUMP = 0.5
"""How far the face jumps, in distances between its eyes: too far to follow, but near enough for the
search. Raising it makes the face harder to find again."""
JUMPS = 100
"""Jumps of the face that are timed. Raising it steadies that row, and takes longer."""
RETURNS = 20
"""Frames that are timed in the rows that run the detector. Raising it steadies them, and takes longer."""
EMPTY_FRAMES = 300
"""Frames of a still, empty scene that are timed. Raising it steadies that row, and takes longer."""


def timed(call: Callable[..., Item], *arguments: Any) -> tuple[int, Item]:
    """Return the nanoseconds that `call(*arguments)` took, with the timer's overhead, and its result."""
    now = time.perf_counter_ns
    start = now()
    result = call(*arguments)
    return now() - start, result


def overhead() -> float:
    """Return the median nanoseconds that `timed` reports for a call that does next to nothing."""
    return float(np.median([timed(bool)[0] for _ in range(5000)]))


def looped(items: Sequence[Item]) -> Iterator[tuple[Item, float]]:
    """Return an endless iterator over `items`, each with its time in seconds at the usual frame rate.

    It plays forward and then backward, so that a clip has no cut at which the face would jump.
    """
    return zip(cycle(chain(items, items[-2:0:-1])), count(0, 1 / USUAL_RATE))


def ticks(number: int, rate: float | None = None) -> Iterator[int]:
    """Yield the integers below `number`, at once or `rate` times a second.

    Like a camera, it does not catch up after a delay.
    """
    due = time.monotonic()
    for tick in range(number):
        if rate:
            due = max(due + 1 / rate, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))
        yield tick


def collect_times(lane: Lane, frames: int, rate: float | None = None) -> dict[str, list[int]]:
    """Run a `lane` for so many `frames`, at `rate` a second or back to back.

    Returns the nanoseconds of each call, by the name of its row.
    """
    taken = defaultdict(list)
    for _, step in zip(ticks(frames, rate), lane, strict=False):
        for name, nanoseconds in step.items():
            taken[name].append(nanoseconds)
    return taken


def whole_frames(tracker: Tracker, clip: list[Bytes], deadline: Deadline | None = None) -> Lane:
    """Yield the nanoseconds of `tracker.update` on each frame of `clip`, without end.

    Refused frames have a row of their own. The `deadline` counts both kinds.
    """
    for frame in looped(clip):
        taken, gaze = timed(tracker.update, *frame)
        if deadline:
            deadline.note(taken)
        yield {WHOLE if gaze.status == Status.OK else REFUSED: taken}


def every_face(subject: Subject) -> Lane:
    """Yield the nanoseconds of `MultiTracker.update` on the `subject`'s frames, without a model.

    The times include the search for new faces.
    """
    tracker = MultiTracker(None, subject.detector)
    for number, frame in enumerate(looped(subject.clip)):
        taken, _ = timed(tracker.update, *frame)
        yield {FACES: taken} if number else {}  # The first frame is searched whole, and may compile.


def stages(tracker: Tracker, clip: list[Bytes]) -> Lane:
    """Yield the nanoseconds of the `tracker`'s follow and estimate stages, in `clip`'s answered frames."""
    follow, estimate = tracker.stages()
    for image, moment in looped(clip):
        first, outcome = timed(follow, image, moment)
        second, outcome = timed(estimate, image) if outcome == WANTS_POINT else (0, outcome)
        yield {FOLLOW: first, ESTIMATE: second} if outcome >= ANSWERED else {}


def network_stages(subject: Subject) -> Lane:
    """Yield the nanoseconds of the face network and of the eye network, on the `subject`'s frames.

    Frames in which no eyes are found are skipped. Nothing is yielded unless the tracker's `can_learn` is
    true, because the networks are taken from its learner.
    """
    if (tracker := subject.tracker()).can_learn:
        plan = Packed(tracker.learner.network.plan())
        examples = any_layout(), (0.0, 0.0, 0.0, 0.0), plan
        head, eyes = (bind(kernel, *examples) for kernel in (read_head, read_eyes))
        seen = [(image, places, plan) for image in subject.clip if (places := tracker.update(image).eyes)]
        for arguments, _ in looped(seen):
            yield {HEAD: timed(head, *arguments)[0], EYES: timed(eyes, *arguments)[0]}


def library_frames(path: Path, clip: list[Bytes]) -> Lane:
    """Yield the nanoseconds of the C library at `path` on `clip`'s answered frames, with ctypes' overhead."""
    library = Library(path)
    for image in reversed(clip):  # Like `Subject.tracker`, it begins locked on to the face.
        library.update(image)
    for frame in looped(clip):
        taken, status = timed(library.c.edgegaze_update, *library.arguments(*frame))
        yield {} if status else {LIBRARY: taken}


def yardstick() -> Lane:
    """Yield the nanoseconds of a fixed reference workload, which shows the machine's own speed.

    It is about a frame's work, does not depend on edgegaze's code, and is too small for a second thread.
    """
    matrices = np.ones((3, 12, 48, 48), np.float32)
    while True:
        yield {REFERENCE_WORKLOAD: timed(np.matmul, *matrices)[0]}


def tracking(
    lanes: Callable[[float | None], Iterable[Lane]],
    counts: dict[float | None, int],
    rivals: Sequence[str] = (),
) -> Iterator[Timing]:
    """Time several lanes and the yardstick in turns, and yield a `Timing` for each row at each rate.

    Taking turns spreads each row over the whole run, so that all rows meet the same changes of load.

    lanes:  returns the lanes to run at a rate
    counts: the number of frames to time at each rate, in frames a second. None means back to back.
    rivals: the names of other trackers' rows, whose medians are compared with edgegaze's
    """
    groups = {rate: [*lanes(rate), yardstick()] for rate in counts}
    rounds = defaultdict(list)
    for turn, rate in product(range(ROUNDS), counts):
        frames = len(range(turn, counts[rate], ROUNDS))
        for lane in groups[rate] if frames else ():
            next(lane, None)  # This untimed step refills the caches after the previous lane.
            for name, taken in collect_times(lane, frames, rate).items():
                rounds[rate, name].append(taken)
    for rate, name in product(counts, (WHOLE, *rivals, *ROWS)):
        if turns := rounds[rate, name]:
            group = f"Tracking, paced at {rate:g} a second" if rate else "Tracking"
            row = Timing.in_rounds(group, name, turns)
            if name in rivals and (ours := rounds[rate, WHOLE]):
                row = replace(
                    row, note=f"{row.p50 / Timing.in_rounds(group, WHOLE, ours).p50:.3g}× edgegaze's p50"
                )
            yield row


def reacquisition(subject: Subject) -> Iterator[Timing]:
    """Yield the timings of finding the `subject`'s face after a jump, and with a new tracker.

    Raises an `InputError` if the model takes ready-cut crops of one eye.
    """
    if not subject.has_face:
        raise InputError("this model takes ready-cut crops of one eye, and seeks no face")
    tracker, face = subject.tracker(), subject.clip[0]
    left_x, _, right_x, _ = tracker.update(face).eyes or (0, 0, 0, 0)
    inward = 1 if left_x + right_x < face.shape[1] else -1
    moved = np.roll(face, inward * round(JUMP * (right_x - left_x)), axis=1)
    jumps = [timed(tracker.update, image) for image in [moved, face] * (JUMPS // 2)]

    # A new tracker has no last place to search, and so needs the detector.
    returns = [timed(Tracker(subject.model, subject.detector).update, face) for _ in range(RETURNS)]
    for name, results in (("after a jump", jumps), ("from nothing, by the detector", returns)):
        missed = sum(gaze.status != Status.OK for _, gaze in results)
        note = f"{missed} refused" if missed else ""
        yield Timing.of("Re-acquisition", name, [taken for taken, _ in results], note)


def empty_scene(subject: Subject) -> Iterator[Timing]:
    """Yield the timings of the `subject`'s tracker with nobody in view, in a still and a changing scene."""
    size = subject.clip[0].shape[::-1]
    # The four pictures of the room differ only in their noise. The changing scene halves every other frame's
    # brightness.
    rooms: list[Array] = [cv2.resize(Scene().background(seed=seed), size) for seed in range(4)]
    tracker, flicker = subject.tracker(), [rooms[0] // 2, rooms[1]]
    tracker.update(rooms[-1])
    for name, clip, frames in (("still", rooms, EMPTY_FRAMES), ("changing, no throttle", flicker, RETURNS)):
        yield Timing.of("Empty scene", name, collect_times(whole_frames(tracker, clip), frames)[REFUSED])
