"""This module smooths gaze points with the One Euro filter: steady at rest, and quick after a jump.

See Casiez, Roussel and Vogel, "1€ Filter: A Simple Speed-based Low-pass Filter for Noisy Input in Interactive
Systems".
"""

import numpy as np

from edgegaze.kernels.support.jit import Array, inline

REST_HERTZ = 0.8
"""The cut-off frequency while the gaze rests, in hertz. Raising it lags less, and jitters more."""
SPEED_HERTZ = 2.0
"""The cut-off frequency of the velocity's own filter, in hertz. Raising it reacts sooner to a jump and to
noise."""
HERTZ_PER_SPEED = 2.0
"""Hertz added to the cut-off for each `unit` a second of speed. Raising it follows a jump more closely."""
LONGEST_GAP = 0.5
"""Seconds without a point after which the filter starts afresh. Raising it smooths across longer gaps."""
TIME, POINT, VELOCITY = 0, 1, 3
"""Offsets in the filter's state. The point and the velocity each have x and then y."""


def new_smoother() -> Array:
    """Return the state (5,) of a filter that has seen no point."""
    return np.array([-np.inf, 0, 0, 0, 0])


@inline
def _share(hertz: float, seconds: float) -> float:
    """Return a new value's weight in a low-pass filter with cut-off `hertz`, after so many `seconds`."""
    turns = 2 * np.pi * hertz * seconds
    return turns / (turns + 1)


@inline
def wait(state: Array, time: float) -> None:
    """Advance the filter's `state` to `time`, in seconds, without a point.

    The filter weights a point by the time since its last update. Advancing it through a short gap, such as a
    blink, keeps the next point from getting extra weight. After more than `LONGEST_GAP`, this does nothing.
    """
    if 0 <= time - state[TIME] <= LONGEST_GAP:
        state[TIME] = time


@inline
def smooth(state: Array, x: float, y: float, time: float, unit: float) -> tuple[float, float]:
    """Filter one point, and return the smoothed x and y.

    state: (5,), from `new_smoother`, which is updated
    x, y:  the point, in any unit, such as screen fractions or pixels
    time:  its time in seconds
    unit:  a length in those units, by which speeds are divided so that the choice of unit does not matter

    The filter restarts at this point if `time` has gone back, or on by more than `LONGEST_GAP`.
    """
    seconds = time - state[TIME]
    if not 0 <= seconds <= LONGEST_GAP:
        state[POINT], state[POINT + 1], state[VELOCITY], state[VELOCITY + 1] = x, y, 0.0, 0.0
    elif seconds > 0:
        dx, dy = x - state[POINT], y - state[POINT + 1]
        share = _share(SPEED_HERTZ, seconds)
        state[VELOCITY] += share * (dx / seconds - state[VELOCITY])
        state[VELOCITY + 1] += share * (dy / seconds - state[VELOCITY + 1])
        speed = np.sqrt(state[VELOCITY] ** 2 + state[VELOCITY + 1] ** 2) / unit
        share = _share(REST_HERTZ + HERTZ_PER_SPEED * speed, seconds)
        state[POINT] += share * dx
        state[POINT + 1] += share * dy
    state[TIME] = time
    return state[POINT], state[POINT + 1]
