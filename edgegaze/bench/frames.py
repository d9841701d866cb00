"""A frame and its stages: while following, while finding the face again, and with nobody in view."""

from collections.abc import Iterator

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.bench.clock import ticks, timed, to_and_fro
from edgegaze.bench.results import Timing
from edgegaze.bench.subject import Subject
from edgegaze.kernels.jit import bind
from edgegaze.kernels.network import read_eyes, read_head
from edgegaze.kernels.track import ANSWERED, WANTS_POINT
from edgegaze.personal.tracker import Tracker
from edgegaze.records import Status
from edgegaze.synthetic import Scene
from edgegaze.vision.images import any_layout

JUMP = 0.5  # Eye distances: too far to follow, near enough for the search.
JUMPS, RETURNS, EMPTY_FRAMES = 100, 20, 300


def whole_frames(
    tracker: Tracker, clip: list[Bytes], count: int, rate: float | None = None
) -> tuple[list[int], list[int]]:
    """The nanoseconds of the frames that were answered, and of those that were refused."""
    answered: list[int] = []
    refused: list[int] = []
    for _, image in zip(ticks(count, rate), to_and_fro(clip), strict=False):
        taken, gaze = timed(tracker.update, image)
        (answered if gaze.status == Status.OK else refused).append(taken)
    return answered, refused


def stages(
    tracker: Tracker, clip: list[Bytes], count: int, rate: float | None = None
) -> tuple[list[int], list[int]]:
    """The nanoseconds of following and of estimating, in the frames that are answered."""
    following, estimating = [], []
    tracker.update(clip[0])
    follow, estimate = tracker.stages()
    for _, image in zip(ticks(count, rate), to_and_fro(clip), strict=False):
        first, outcome = timed(follow, image)
        second, outcome = timed(estimate, image) if outcome == WANTS_POINT else (0, outcome)
        if outcome >= ANSWERED:
            following.append(first)
            estimating.append(second)
    return following, estimating


def network_stages(subject: Subject, count: int, rate: float | None = None) -> tuple[list[int], list[int]]:
    """The nanoseconds of reading the eyes, and of reading the head."""
    if not subject.model.correction:
        return [], []
    tracker, plan = subject.tracker(), subject.model.correction.network.plan()
    examples = any_layout(), (0.0, 0.0, 0.0, 0.0), plan
    head, eyes = (bind(kernel, *examples) for kernel in (read_head, read_eyes))
    seen = [(image, places) for image in subject.clip if (places := tracker.update(image).eyes)]
    taken = [
        (timed(eyes, image, places, plan)[0], timed(head, image, places, plan)[0])
        for _, (image, places) in zip(ticks(count, rate), to_and_fro(seen), strict=False)
    ]
    return [pair[0] for pair in taken], [pair[1] for pair in taken]


def tracking(subject: Subject, count: int, rate: float | None = None) -> Iterator[Timing]:
    group = f"Tracking, paced at {rate:g} a second" if rate else "Tracking"
    answered, refused = whole_frames(subject.tracker(), subject.clip, count, rate)
    following, estimating = stages(subject.tracker(), subject.clip, count, rate)
    eyes, head = network_stages(subject, count, rate)
    rows = {
        "whole frame": answered,
        "network, both eyes": eyes,
        "network, head": head,
        "follow and crop": following,
        "estimate": estimating,
        "whole frame, refused": refused,
    }
    return (Timing.of(group, name, taken) for name, taken in rows.items() if taken)


def reacquisition(subject: Subject) -> Iterator[Timing]:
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
    tracker = subject.tracker()
    tracker.update(rooms[-1])
    yield Timing.of("Empty scene", "still", whole_frames(tracker, rooms, EMPTY_FRAMES)[1])
    flicker = [rooms[0] // 2, rooms[1]]
    yield Timing.of("Empty scene", "changing, no throttle", whole_frames(tracker, flicker, RETURNS)[1])
