"""This module measures the head's pose against the calibration, and corrects the gaze point for it.

A *pose* is the template's alignment in a frame, as `follow` defines it. A *head* is an array (HEAD_SIZE,)
that is derived from a pose, and does not depend on the frame's resolution. Errors are in *blind guesses*:
multiples of the mean error of a guess that ignores the picture.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.appearance.follow import NOD, STRETCH, TURN, A, B, X, Y, eye_distance
from edgegaze.kernels.support.jit import Array, Floats, kernel

HEAD_TURN, HEAD_NOD, HEAD_X, HEAD_Y, HEAD_SCALE, HEAD_ROLL = range(6)
"""The entries of a head: turn and nod as in a pose; x and y from the frame's centre, in frame widths; the
logarithm of the face's size in frame widths; and roll in radians."""
HEAD_SIZE = 6
"""The number of entries in a head."""
HEAD_INPUTS = 2
"""How many of a head's first entries, turn and nod, also enter an estimator's feature vector."""
HEAD_WEIGHT = 20.0
"""The factor on those entries, at which they weigh as much as a few pixels. Raising it makes an estimator
rely more on the head."""
SAME_SHAPE = 0.02
"""The relative difference under which two aspect ratios are the same. Raising it treats more frames as scaled
copies of the calibration's, and fewer as crops."""
LEANING = 0.22
"""A change in the logarithm of a face's size that is more than people make by leaning. Raising it assumes
more often that a frame of another shape is a central crop of the calibration's."""


class HeadPlan(NamedTuple):
    """The range of head poses in the calibration, and the correction for them."""

    bounds: Array
    """(3, 6), in a head's units: the usual head, and the lowest and highest calibrated offsets from it."""
    costs: Array
    """(2, 6): the distance beyond the bounds at which the head is out of range; and the error, in blind
    guesses, of each unit beyond half that distance."""
    correction: Array
    """(6, 2, 3): for each entry's offset, an affine map from the point to the point's shift."""
    rarity: Array
    """(7, 7): a quadratic form in the offsets and a 1, which averages 1 over the calibration's heads. It is 1
    plus the squared Mahalanobis distance, scaled."""
    offsets: Array
    """(6,): the head's offsets from the usual one, as `locate_head` leaves them."""


@kernel
def field_width(
    usual_size: float, frames: tuple[float, float], width: int, height: int, face_size: float
) -> float:
    """Return the width of the calibration's field of view, in this frame's pixels.

    usual_size:    the face's size in the calibration, in frame widths
    frames:        the aspect ratio of the calibration's frames, and their width in pixels or 0 if unknown
    width, height: this frame's size in pixels
    face_size:     the face's size in this frame, in pixels

    A frame of the calibration's shape gives its own width, and one that shares a side's length with the
    calibration's frames gives their width. Any other is taken to be a central crop of the calibration's view.
    If that makes the face's size differ from the usual by `LEANING` or more, two other explanations are
    tried, and the best fit is taken: the calibration's frames were crops of this view, or the pixels have the
    same scale.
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
    """Fill `head` (HEAD_SIZE,) from a face's `pose` in a frame of `width` by `height` pixels.

    `field` is the width of the calibration's field of view, in this frame's pixels.
    """
    head[HEAD_TURN], head[HEAD_NOD] = pose[TURN], pose[NOD]
    head[HEAD_X], head[HEAD_Y] = (pose[X] + 0.5 - width / 2) / field, (pose[Y] + 0.5 - height / 2) / field
    # The face's height, unlike the distance between the eyes, stays the same as the head turns.
    head[HEAD_SCALE] = np.log(eye_distance(pose) * (1 + pose[STRETCH]) / field)
    head[HEAD_ROLL] = np.arctan2(pose[B], pose[A])


@kernel
def locate_head(plan: HeadPlan, head: Array) -> tuple[float, bool, float]:
    """Compare a `head` (HEAD_SIZE,) with the calibrated range, and fill `plan.offsets`.

    The offsets are clamped to about twice the calibrated range. Returns the error that being out of range
    adds, in blind guesses; whether the head is out of range; and how rare such a head was in calibration,
    where 1 is usual.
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
    """Return the eyes' gaze `point` (2,), corrected for the head that `locate_head` last measured.

    Both points are in the targets' units.
    """
    x, y = float(point[0]), float(point[1])
    for k in range(HEAD_SIZE):
        shift = plan.correction[k]
        x += plan.offsets[k] * (shift[0, 0] * point[0] + shift[0, 1] * point[1] + shift[0, 2])
        y += plan.offsets[k] * (shift[1, 0] * point[0] + shift[1, 1] * point[1] + shift[1, 2])
    return x, y
