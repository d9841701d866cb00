"""This module times each stage of a source's frames, from their timestamps to their consumers.

A *stage* is one step on a frame's way: those that the source reports, such as decoding, then tracking, and
then each output. The *remainder* is the part of the total time that no stage accounts for.
"""

import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack
from itertools import islice

from edgegaze.bench.deadline import Deadline
from edgegaze.bench.deliveries import Deliver
from edgegaze.bench.frames import timed
from edgegaze.bench.results import REMAINDER, SOURCE, TOTAL, Timing
from edgegaze.personal.tracker import Tracker
from edgegaze.records import Status
from edgegaze.sources import Source

SETTLING_FRAMES = 5
"""A live source's first frames are not timed, since they waited in its queue while the tracker was being
prepared. Raising this number skips more of them."""
TRACKING = "whole frame, any status"
"""The name of the row for `Tracker.update`."""


def follow_frames(
    source: Source,
    tracker: Tracker,
    outputs: Mapping[str, AbstractContextManager[Deliver]],
    most: int,
    deadline: Deadline | None = None,
) -> tuple[list[Timing], dict[str, float]]:
    """Time a source's frames as they arrive, through the tracker and then through each output in turn.

    A live frame's time begins when it was taken or received, and a file's when it is asked for.

    source:   an open video or camera
    tracker:  is given every frame
    outputs:  as `open_deliveries` returns them
    most:     the most frames to time
    deadline: counts each frame's total time, if it is given

    Returns a row for each stage, for the remainder and for the total, and figures about the frames.
    """
    taken: defaultdict[str, list[float]] = defaultdict(list)
    with ExitStack() as opened:
        deliveries = {name: opened.enter_context(output) for name, output in outputs.items()}
        frames, answered = iter(source), 0
        for early in islice(frames, SETTLING_FRAMES if source.live else 0):
            tracker.update(early.image, early.time)
        dropped_before = source.dropped
        for _ in range(most):
            asked = time.monotonic()
            if (frame := next(frames, None)) is None:
                break
            # `ends` has the `time.monotonic()` at which each of the source's own stages ended, in order.
            spent, ends = {}, source.stage_ends or {"read and decode": time.monotonic()}
            spent[TRACKING], gaze = timed(tracker.update, frame.image, frame.time)
            for name, deliver in deliveries.items():
                spent[name], _ = timed(deliver, frame, gaze)
            began = asked if frame.captured is None else frame.captured
            total, stages = 1e9 * (time.monotonic() - began), {}
            for name, ended in ends.items():
                stages[name], began = 1e9 * (ended - began), ended
            stages |= spent
            for name, nanoseconds in (
                stages | {REMAINDER: total - sum(stages.values()), TOTAL: total}
            ).items():
                taken[name].append(max(nanoseconds, 0))
            answered += gaze.status == Status.OK
            if deadline:
                deadline.note(total)

    figures: dict[str, float] = {
        "Source: delivered, frames": len(taken[TOTAL]),
        "Source: answered, frames": answered,
    }
    if source.live:
        figures["Source: dropped, frames"] = source.dropped - dropped_before
    if taken[TOTAL]:
        figures["Source: explained by the stages, %"] = round(
            100 * (1 - sum(taken[REMAINDER]) / sum(taken[TOTAL])), 1
        )
    return [Timing.of(SOURCE, name, times) for name, times in taken.items() if times], figures
