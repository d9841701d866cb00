"""This module converts the kernels' rows of numbers into `Gaze` records."""

from math import nan

from edgegaze.kernels.trackers import results as outcomes
from edgegaze.kernels.trackers.results import OPENNESSES, POINT
from edgegaze.records import Caution, Gaze, Status

MEANINGS = {
    outcomes.NO_FACE: (Status.NO_FACE, Caution.NONE),
    outcomes.EYES_CLOSED: (Status.EYES_CLOSED, Caution.NONE),
    outcomes.STALE: (Status.STALE, Caution.NONE),
    outcomes.MIRRORED: (Status.MIRRORED, Caution.NONE),
    outcomes.ANSWERED: (Status.OK, Caution.NONE),
    outcomes.ONE_EYE: (Status.OK, Caution.ONE_EYE),
    outcomes.HEAD_OUT_OF_RANGE: (Status.OK, Caution.HEAD_OUT_OF_RANGE),
    outcomes.UNFAMILIAR: (Status.OK, Caution.UNFAMILIAR),
    outcomes.EYES_DISAGREE: (Status.OK, Caution.EYES_DISAGREE),
}
"""The status and the caution for each of the kernels' outcomes."""
_new_tuple = tuple.__new__


def gaze_of(values: list[float], outcome: int) -> Gaze:
    """Return the `Gaze` for one face's result.

    values: the `RESULT_SIZE` numbers that the kernel wrote, in the order of `kernels.trackers.results`, with
        NaN for what is unknown
    outcome: the kernel's code for the frame, a key of `MEANINGS`
    """
    # The interpreter's code drops out of the processor's cache between a camera's frames, so this function
    # does as little as it can.
    # A sum that differs from itself shows that one of its terms is NaN.
    if (total := values[POINT] + values[OPENNESSES + 1] + values[OPENNESSES + 2]) != total:
        # Tuples compare by identity first, so using the one NaN object makes equal results compare equal.
        values = [value if value == value else nan for value in values]
    (
        x, y, smooth_x, smooth_y, error, confidence, a, b, c, d,
        yaw, pitch, head_yaw, head_pitch, head_roll, openness, left, right, face, looking,
    ) = values  # fmt: skip
    # The values a, b, c and d are the x and y of one eye and then of the other.
    status, caution = MEANINGS[outcome]
    fields = (
        x, y, status, smooth_x, smooth_y, error, confidence, caution, None if a is nan else (a, b, c, d),
        yaw, pitch, head_yaw, head_pitch, head_roll, openness, left, right,
        None if face is nan else int(face), looking > 0 if looking == looking else None,
    )  # fmt: skip
    return _new_tuple(Gaze, fields)
