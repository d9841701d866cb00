"""A frame's place in time. Every limit of the tracker is in these seconds, whatever the frame rate."""

import numpy as np

from edgegaze.kernels.support.jit import inline
from edgegaze.kernels.support.state import Record, new_record

NOMINAL_PERIOD = 1 / 30
LONGEST_STEP = 0.25
"""Frames that are farther apart are no more related than stills are."""

CLOCK = np.dtype(
    [
        ("now", float),
        ("step", float),  # Seconds since the frame before.
        ("has_time", bool),  # Whether this frame came with its time. One without may be an unrelated still.
        ("is_video", bool),  # Whether this frame is known to follow that one closely.
    ]
)


def new_clock() -> Record:
    return new_record(CLOCK)


@inline
def tick(clock: Record, time: float) -> None:
    """A frame without a time, NaN, may be video or an unrelated still."""
    clock.step = NOMINAL_PERIOD if np.isnan(time) else time - clock.now
    clock.now = clock.now + NOMINAL_PERIOD if np.isnan(time) else time
    clock.has_time = not np.isnan(time)
    clock.is_video = clock.has_time and 0 <= clock.step < LONGEST_STEP


@inline
def is_within(clock: Record, since: float, seconds: float) -> bool:
    """False, too, if the frames' time has started again."""
    return bool(0 <= clock.now - since < seconds)
