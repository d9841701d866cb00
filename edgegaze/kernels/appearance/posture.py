"""Where the head is, and what that does to the point looked at."""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.appearance.follow import NOD, STRETCH, TURN, A, B, X, Y, eye_distance
from edgegaze.kernels.support.jit import Array, Floats, kernel

# A head's entries: turn and nod as in a pose; x and y from the frame's centre, in frame widths; the logarithm
# of the face's size in frame widths; roll in radians.
HEAD_TURN, HEAD_NOD, HEAD_X, HEAD_Y, HEAD_SCALE, HEAD_ROLL = range(6)
HEAD_SIZE = 6
# Turn and nod also enter an estimator's vector, scaled to weigh as much as a few pixels.
HEAD_INPUTS = 2
HEAD_WEIGHT = 20.0
SAME_SHAPE = 0.02
LEANING = 0.22  # In the logarithm of a face's size: more than people lean.


class HeadPlan(NamedTuple):
    bounds: Array
    """(3, 6): the usual head, and the lowest and highest offsets from it that were calibrated."""
    costs: Array
    """(2, 6): how far beyond the bounds is too far; and the error, in blind guesses, of each unit beyond."""
    correction: Array
    """(6, 2, 3): for each entry's offset, an affine map from the point to the point's shift."""
    rarity: Array
    """(7, 7): a quadratic form in the offsets and a 1, which averages 1 over the calibration's heads."""
    offsets: Array
    """(6,): the result of `locate_head`."""


@kernel
def field_width(
    usual_size: float, frames: tuple[float, float], width: int, height: int, face_size: float
) -> float:
    """How many of a frame's pixels the calibration's `frames` were wide, given their aspect and width or 0.

    `face_size` is in pixels, and the calibration's `usual_size` in frame widths.
    A frame of another shape is taken to be cut from the middle of theirs, unless the face's size says that
    theirs were cut from it, or that the pixels are the same.
    """
    aspect, known = frames
    if abs(width / height - aspect) < SAME_SHAPE * width / height:
        return float(width)
    if width == known or abs(height * aspect - known) < 1:
        return known
    usual, best = face_size / usual_size, max(float(width), height * aspect)
    if abs(np.log(best / usual)) >= LEANING:
        for field in (min(float(width), height * aspect), known):
            best = field if field > 0 and abs(np.log(field / usual)) < abs(np.log(best / usual)) else best
    return best


@kernel
def posture(pose: Array, width: int, height: int, field: float, head: Array) -> None:
    """`field` is the width of the calibration's frames, in this frame's pixels."""
    head[HEAD_TURN], head[HEAD_NOD] = pose[TURN], pose[NOD]
    head[HEAD_X], head[HEAD_Y] = (pose[X] + 0.5 - width / 2) / field, (pose[Y] + 0.5 - height / 2) / field
    # The face's height, unlike the distance between the eyes, stays the same as the head turns.
    head[HEAD_SCALE] = np.log(eye_distance(pose) * (1 + pose[STRETCH]) / field)
    head[HEAD_ROLL] = np.arctan2(pose[B], pose[A])


@kernel
def locate_head(plan: HeadPlan, head: Array) -> tuple[float, bool, float]:
    """Fill `plan.offsets`.

    Returns the error that being out of range adds, in blind guesses; whether the head is too far; and how
    rare such a head was in calibration, where 1 is usual.
    """
    square, is_beyond = 0.0, False
    for k in range(HEAD_SIZE):
        offset = head[k] - plan.bounds[0, k]
        excess = max(plan.bounds[1, k] - offset, offset - plan.bounds[2, k], 0.0)
        is_beyond |= excess > plan.costs[0, k]
        square += (plan.costs[1, k] * max(excess - plan.costs[0, k] / 2, 0.0)) ** 2
        plan.offsets[k] = min(max(offset, 2 * plan.bounds[1, k] - 0.1), 2 * plan.bounds[2, k] + 0.1)
    rarity = plan.rarity[HEAD_SIZE, HEAD_SIZE]
    for k in range(HEAD_SIZE):
        for j in range(HEAD_SIZE):
            rarity += plan.offsets[k] * plan.rarity[k, j] * plan.offsets[j]
    return float(np.sqrt(square)), is_beyond, float(np.sqrt(rarity))


@kernel
def correct(plan: HeadPlan, point: Floats) -> tuple[float, float]:
    """The point that the eyes' answer means, for the head where `locate_head` found it."""
    x, y = float(point[0]), float(point[1])
    for k in range(HEAD_SIZE):
        shift = plan.correction[k]
        x += plan.offsets[k] * (shift[0, 0] * point[0] + shift[0, 1] * point[1] + shift[0, 2])
        y += plan.offsets[k] * (shift[1, 0] * point[0] + shift[1, 1] * point[1] + shift[1, 2])
    return x, y
