"""This module lays out one face's result as a row of numbers, and fills the part that needs no model.

That part is what the networks give with no personal calibration. A *reading* is one run of those networks on
a face. A frame's *outcome* is a code for why it has no answer, or for any caution about its answer.
"""

import numpy as np

from edgegaze.kernels.networks.network import (
    AJAR,
    HEAD_PITCH,
    HEAD_YAW,
    PITCH,
    SIGMA,
    VISIBLE,
    YAW,
    NetworkPlan,
    Places,
    disagreement,
    open_eyes,
    opening,
    refined_eyes,
)
from edgegaze.kernels.support.jit import Array, inline, internal
from edgegaze.kernels.support.state import Record
from edgegaze.kernels.trackers.lids import AT_REST, are_open
from edgegaze.kernels.trackers.looking import update_looking

NO_FACE, EYES_CLOSED, STALE, MIRRORED, ANSWERED, ONE_EYE, HEAD_OUT_OF_RANGE, UNFAMILIAR, EYES_DISAGREE = (
    range(9)
)
"""A frame's outcome. Those from `ANSWERED` on have an answer."""
POINT, SMOOTH, ERROR, CONFIDENCE, EYES, DIRECTION, HEAD, OPENNESSES, NUMBER, LOOKING, RESULT_SIZE = (
    0, 2, 4, 5, 6, 10, 12, 15, 18, 19, 20,
)  # fmt: skip
"""The column at which each part of a result starts, in the order of a `Gaze`. What is unknown is NaN.

`POINT` and `SMOOTH` are the gaze point's x and y, raw and smoothed. `EYES` is x and y, in pixels, of the eye
on the picture's left and then of the other. `DIRECTION` is the gaze's yaw and pitch, and `HEAD` the head's
yaw, pitch and roll, in degrees. `OPENNESSES` is the mean, the left eye's and the right eye's. `ERROR` (the
expected error), `CONFIDENCE`, `NUMBER` (the face's) and `LOOKING` (1 if at the camera) are one column each.
"""
OUTCOME = RESULT_SIZE
"""Where several faces are tracked, each result is followed by its outcome."""
BOTH_EYES = 3
"""The value of `network.open_eyes` when both eyes are open."""
DEGREES = 180 / np.pi


@inline
def forget_face(lids: Record, looking: Record) -> None:
    """Reset a face's `lids` and `looking` records for another person."""
    lids.state, lids.levels[0], lids.levels[1], lids.usual_share = AT_REST, 0.0, 0.0, 0.0
    looking.is_looking, looking.decided_at, looking.shut_at = False, -np.inf, -np.inf


@internal
def direction_outcome(network: NetworkPlan) -> int:
    """Return the outcome of the `network`'s reading, which has an open eye, for an uncalibrated face.

    It is `ONE_EYE` if only one eye is open, `EYES_DISAGREE` if the two eyes' directions differ by far more
    than their sigmas, and otherwise `ANSWERED`.
    """
    if open_eyes(network) != BOTH_EYES:
        return ONE_EYE
    return EYES_DISAGREE if disagreement(network, 0.0, 0.0) else ANSWERED


@internal
def write_eyes(result: Array, eyes: Places) -> None:
    """Write the `eyes`' positions, in pixels, into a `result` row."""
    for k in range(4):
        result[EYES + k] = eyes[k]


@internal
def write_face(network: NetworkPlan, lids: Record, looking: Record, clock: Record, result: Array) -> bool:
    """Write the eyes' positions, the angles, the openness and `LOOKING` from the network's last reading.

    lids, looking: this face's own records, which are updated
    clock:         the frame's `clock.CLOCK` record
    result:        (at least RESULT_SIZE,): the row to write

    Returns whether the eyes are open. If they are not, the gaze's direction is not written.
    """
    reading, left, right = network.reading, opening(network.eyes[0]), opening(network.eyes[1])
    is_open = are_open(lids, clock, (left, right), not open_eyes(network), not (left > AJAR or right > AJAR))
    write_eyes(result, refined_eyes(network))
    for k in range(3):
        result[HEAD + k] = DEGREES * reading[HEAD_YAW + k]
    gaze, head = (
        (DEGREES * reading[YAW], DEGREES * reading[PITCH]),
        (result[HEAD], DEGREES * reading[HEAD_PITCH]),
    )
    if is_open:
        result[DIRECTION], result[DIRECTION + 1] = gaze
    result[OPENNESSES] = left if np.isnan(right) else right if np.isnan(left) else (left + right) / 2
    result[OPENNESSES + 1], result[OPENNESSES + 2] = left, right
    is_shut = not is_open and reading[VISIBLE] > 0
    result[LOOKING] = update_looking(looking, clock, gaze, DEGREES * reading[SIGMA], head, is_shut)
    return is_open
