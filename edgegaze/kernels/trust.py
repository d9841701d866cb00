"""Which eyes can be used, and how far an answer from them can be trusted. docs/methods.md gives the rules."""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.eyes import CORRELATION, NOVELTY, OPENNESS
from edgegaze.kernels.jit import Array, kernel

NEITHER, LEFT, RIGHT, BOTH = range(4)

STRANGE = 0.16
STRANGE_RATIO = 3.0
HIDDEN_RATIO = 3.0
LOPSIDED = 4.0
SHUT = 0.6
DRIFT = 2.0


class TrustPlan(NamedTuple):
    """What was usual in calibration, for targets that were held out."""

    correlation: float
    novelty: tuple[float, float]
    openness: tuple[float, float]
    errors: tuple[float, float, float, float]
    """The mean error of a blind guess, and with the `LEFT`, the `RIGHT` and `BOTH` eyes."""
    disagreement: float
    """The mean distance between the two eyes' own answers."""


@kernel
def usable_eyes(plan: TrustPlan, sight: Array, eyes: int) -> int:
    second = eyes - 1
    limit = max(STRANGE, STRANGE_RATIO * (plan.novelty[0] + plan.novelty[1]) / 2)
    left, right = sight[NOVELTY], sight[NOVELTY + second]
    left_open, right_open = sight[OPENNESS] / plan.openness[0], sight[OPENNESS + second] / plan.openness[1]
    if left > limit > right and left > LOPSIDED * right:
        return RIGHT
    if right > limit > left and right > LOPSIDED * left:
        return LEFT
    mean = (left + right) / 2
    if not mean < HIDDEN_RATIO * limit or (mean > limit and left_open + right_open < 2 * SHUT):
        return NEITHER
    return BOTH if eyes == 2 else LEFT


@kernel
def unfamiliarity(plan: TrustPlan, sight: Array, used: int) -> tuple[float, float]:
    """The eyes' novelty over the usual one; and the drift, the error in blind guesses that a change adds.

    Strange eyes alone may only look far aside, and a strange face alone may only frown. Both together mean
    other light, another seat or another person.
    """
    first, second = int(used == RIGHT), int(used != LEFT)
    seen = (sight[NOVELTY + first] + sight[NOVELTY + second]) / 2
    usual = (plan.novelty[first] + plan.novelty[second]) / 2
    eyes = max(seen - 1.5 * usual, 0.0)
    face = max(1 - sight[CORRELATION] - 1.5 * (1 - plan.correlation), 0.0)
    if used == LEFT or used == RIGHT:
        face = min(face, eyes)  # Whatever hides the other eye also hides some of the face.
        eyes = max(seen - 4 * usual, 0.0)
    return seen / usual, DRIFT * float(np.sqrt(np.sqrt(eyes * face)))
