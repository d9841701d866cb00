"""The One Euro filter (Casiez, Roussel and Vogel): smooth while the gaze rests, quick when it jumps."""

import numpy as np

from edgegaze.kernels.support.jit import Array, inline

REST_HERTZ = 0.8
SPEED_HERTZ = 2.0
HERTZ_PER_SPEED = 2.0
LONGEST_GAP = 0.5
TIME, POINT, VELOCITY = 0, 1, 3


def new_smoother() -> Array:
    return np.array([-np.inf, 0, 0, 0, 0])


@inline
def _share(hertz: float, seconds: float) -> float:
    turns = 2 * np.pi * hertz * seconds
    return turns / (turns + 1)


@inline
def wait(state: Array, time: float) -> None:
    """Let a short gap pass uncounted, so that the first point after it weighs no more than any other."""
    if 0 <= time - state[TIME] <= LONGEST_GAP:
        state[TIME] = time


@inline
def smooth(state: Array, x: float, y: float, time: float, unit: float) -> tuple[float, float]:
    """Speeds are in `unit`s a second, so that the labels' units do not matter."""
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
