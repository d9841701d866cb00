"""This module keeps the frames' time. Every time limit of the tracker is in seconds, at any frame rate."""

import numpy as np

from edgegaze.kernels.support.jit import inline
from edgegaze.kernels.support.state import Record, new_record

NOMINAL_PERIOD = 1 / 30
"""Seconds by which a frame without a timestamp advances the clock. Raising it makes time limits pass in fewer
such frames."""
LONGEST_STEP = 0.25
"""Seconds between frames from which they are no more related than stills are. Raising it treats slower
streams as video."""

CLOCK = np.dtype(
    [
        ("now", float),  # This frame's time, in seconds.
        ("step", float),  # Seconds since the frame before.
        ("has_time", bool),  # Whether this frame came with its time. One without may be an unrelated still.
        ("is_video", bool),  # Whether this frame is known to follow that one closely.
    ]
)


def new_clock() -> Record:
    """Return a record of `CLOCK` at time 0."""
    return new_record(CLOCK)


@inline
def tick(clock: Record, time: float) -> None:
    """Advance the `clock` to a frame's `time`, in seconds.

    A frame whose time is not finite may be video or an unrelated still, and advances it by `NOMINAL_PERIOD`.
    """
    clock.has_time = np.isfinite(time)
    clock.step = time - clock.now if clock.has_time else NOMINAL_PERIOD
    clock.now = time if clock.has_time else clock.now + NOMINAL_PERIOD
    clock.is_video = clock.has_time and 0 <= clock.step < LONGEST_STEP


@inline
def is_within(clock: Record, since: float, seconds: float) -> bool:
    """Return whether less than `seconds` have passed on the `clock` since the time `since`.

    It is False if the clock is before `since`, as when the frames' time has started again.
    """
    return bool(0 <= clock.now - since < seconds)
