"""Timing frames that are held in memory: while following a face, and while finding it again."""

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
from edgegaze.bench.results import FACES, LIBRARY, WHOLE, YARDSTICK, Timing
from edgegaze.bench.subject import USUAL_RATE, Subject
from edgegaze.errors import InputError
from edgegaze.exporters.library import Library
from edgegaze.kernels.networks.network import read_eyes, read_head
from edgegaze.kernels.support.jit import bind
from edgegaze.kernels.trackers.results import ANSWERED
from edgegaze.kernels.trackers.track import WANTS_POINT
from edgegaze.personal.multi_tracker import MultiTracker
from edgegaze.personal.tracker import Tracker
from edgegaze.records import Status
from edgegaze.synthetic import Scene
from edgegaze.vision.images import any_layout

Item = TypeVar("Item")
Lane = Iterator[dict[str, int]]
"""Each step takes a frame, and gives nanoseconds by the names of their rows."""

REFUSED = "whole frame, refused"
EYES, HEAD, FOLLOW, ESTIMATE = "network, both eyes", "network, head", "follow and crop", "estimate"
ROWS = FACES, LIBRARY, EYES, HEAD, FOLLOW, ESTIMATE, REFUSED, YARDSTICK
"""The order of the rows that follow the whole frame and its rivals."""
ROUNDS = 20
JUMP = 0.5  # Eye distances: too far to follow, near enough for the search.
JUMPS, RETURNS, EMPTY_FRAMES = 100, 20, 300


def timed(call: Callable[..., Item], *arguments: Any) -> tuple[int, Item]:
    """The call's nanoseconds on the wall clock, the timer's overhead included, and its result."""
    now = time.perf_counter_ns
    start = now()
    result = call(*arguments)
    return now() - start, result


def overhead() -> float:
    """The nanoseconds that `timed` gives a call that does next to nothing."""
    return float(np.median([timed(bool)[0] for _ in range(5000)]))


def played(items: Sequence[Item]) -> Iterator[tuple[Item, float]]:
    """With their times, forward and back for ever, so that a clip has no cut at which the face would jump."""
    return zip(cycle(chain(items, items[-2:0:-1])), count(0, 1 / USUAL_RATE))


def ticks(number: int, rate: float | None = None) -> Iterator[int]:
    """Counts at once, or sleeps to count `rate` times a second. Like a camera, it never catches up."""
    due = time.monotonic()
    for tick in range(number):
        if rate:
            due = max(due + 1 / rate, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))
        yield tick


def gathered(lane: Lane, frames: int, rate: float | None = None) -> dict[str, list[int]]:
    taken = defaultdict(list)
    for _, step in zip(ticks(frames, rate), lane, strict=False):
        for name, nanoseconds in step.items():
            taken[name].append(nanoseconds)
    return taken


def whole_frames(tracker: Tracker, clip: list[Bytes], deadline: Deadline | None = None) -> Lane:
    """`Tracker.update`, with the refused frames in a row of their own. The `deadline` is told of them all."""
    for frame in played(clip):
        taken, gaze = timed(tracker.update, *frame)
        if deadline:
            deadline.note(taken)
        yield {WHOLE if gaze.status == Status.OK else REFUSED: taken}


def every_face(subject: Subject) -> Lane:
    """`MultiTracker.update` with no model, its search for new faces included."""
    tracker = MultiTracker(None, subject.detector)
    for number, frame in enumerate(played(subject.clip)):
        taken, _ = timed(tracker.update, *frame)
        yield {FACES: taken} if number else {}  # The first frame is searched whole, and may compile.


def stages(tracker: Tracker, clip: list[Bytes]) -> Lane:
    """Following and estimating, in the frames that are answered."""
    follow, estimate = tracker.stages()
    for image, moment in played(clip):
        first, outcome = timed(follow, image, moment)
        second, outcome = timed(estimate, image) if outcome == WANTS_POINT else (0, outcome)
        yield {FOLLOW: first, ESTIMATE: second} if outcome >= ANSWERED else {}


def network_stages(subject: Subject) -> Lane:
    if (tracker := subject.tracker()).can_learn:
        plan = tracker.learner.network.plan()
        examples = any_layout(), (0.0, 0.0, 0.0, 0.0), plan
        head, eyes = (bind(kernel, *examples) for kernel in (read_head, read_eyes))
        seen = [(image, places, plan) for image in subject.clip if (places := tracker.update(image).eyes)]
        for arguments, _ in played(seen):
            yield {HEAD: timed(head, *arguments)[0], EYES: timed(eyes, *arguments)[0]}


def library_frames(path: Path, clip: list[Bytes]) -> Lane:
    """Through ctypes, which adds a little."""
    library = Library(path)
    for image in reversed(clip):  # As a subject's tracker does, it begins with the face in hand.
        library.update(image)
    for frame in played(clip):
        taken, status = timed(library.c.edgegaze_update, *library.arguments(*frame))
        yield {} if status else {LIBRARY: taken}


def yardstick() -> Lane:
    """Work of about a frame's size that no change to edgegaze touches, and too small for a second thread."""
    matrices = np.ones((3, 12, 48, 48), np.float32)
    while True:
        yield {YARDSTICK: timed(np.matmul, *matrices)[0]}


def tracking(
    lanes: Callable[[float | None], Iterable[Lane]],
    counts: dict[float | None, int],
    rivals: Sequence[str] = (),
) -> Iterator[Timing]:
    """So many frames of each lane at each rate, or back to back. `rivals` name other trackers' rows.

    All take turns, so that each row is spread over the whole time, and meets all of the machine's moods.
    """
    groups = {rate: [*lanes(rate), yardstick()] for rate in counts}
    rounds = defaultdict(list)
    for turn, rate in product(range(ROUNDS), counts):
        frames = len(range(turn, counts[rate], ROUNDS))
        for lane in groups[rate] if frames else ():
            next(lane, None)  # The lane before has had the caches.
            for name, taken in gathered(lane, frames, rate).items():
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
    """A face that has jumped, and a new tracker's first frame. Raises an `InputError` for crops of one
    eye."""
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
    size = subject.clip[0].shape[::-1]
    rooms: list[Array] = [cv2.resize(Scene().background(seed=seed), size) for seed in range(4)]
    tracker, flicker = subject.tracker(), [rooms[0] // 2, rooms[1]]
    tracker.update(rooms[-1])
    for name, clip, frames in (("still", rooms, EMPTY_FRAMES), ("changing, no throttle", flicker, RETURNS)):
        yield Timing.of("Empty scene", name, gathered(whole_frames(tracker, clip), frames)[REFUSED])
