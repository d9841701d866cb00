"""Which eyes can be used, and how far their answer can be trusted. docs/methods.md gives the rules."""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.jit import Array, inline
from edgegaze.kernels.posture import HEAD_SIZE

# The entries of `sight`, which a frame's first call hands to the second. The last two are running medians.
CORRELATION, ASPECT, USED, NOVELTY, OPENNESS, HEAD = 0, 1, 2, 3, 5, 7
RECENT_NOVELTY, RECENT_OPENNESS = HEAD + HEAD_SIZE, HEAD + HEAD_SIZE + 1
NEITHER, LEFT, RIGHT, BOTH = range(4)

# Novelties are mean squares of normalised crops: two unrelated ones are 2 apart.
STRANGE = 0.33
STRANGE_RATIO = 3.0
HIDDEN_RATIO = 1.5
LOPSIDED = 4.0
SHUT = 0.75
DRIFT = 2.1
COVERED = 0.12  # A fall in the face's correlation that no blink causes.
LONE_DRIFT, LONE_RATIO, LONE_MIRROR = 1.5, 2.0, 0.6
MEDIAN_STEP = 1.04


class TrustPlan(NamedTuple):
    """What was usual in calibration, for targets that were held out."""

    correlation: float
    novelty: tuple[float, float]
    openness: tuple[float, float]
    errors: tuple[float, float, float, float]
    """The mean error of a blind guess, and with the `LEFT`, the `RIGHT` and `BOTH` eyes."""
    disagreement: float
    """The mean distance between the two eyes' own answers."""


def new_sight(plan: TrustPlan) -> Array:
    sight = np.zeros(RECENT_OPENNESS + 1)
    sight[RECENT_NOVELTY], sight[RECENT_OPENNESS] = min(sum(plan.novelty) / 3, STRANGE / 2), 1.0
    return sight


@inline
def usable_eyes(plan: TrustPlan, sight: Array, eyes: int) -> int:
    second = eyes - 1
    limit = max(STRANGE, STRANGE_RATIO * sight[RECENT_NOVELTY])
    left, right = sight[NOVELTY], sight[NOVELTY + second]
    if left > limit > right and left > LOPSIDED * right:
        return RIGHT
    if right > limit > left and right > LOPSIDED * left:
        return LEFT
    novelty = (left + right) / 2
    is_shut = _opening(plan, sight, second) < SHUT * sight[RECENT_OPENNESS]
    if not novelty < (limit if is_shut else HIDDEN_RATIO * limit):
        return NEITHER
    return BOTH if eyes == 2 else LEFT


@inline
def _opening(plan: TrustPlan, sight: Array, second: int) -> float:
    return float(sight[OPENNESS] / plan.openness[0] + sight[OPENNESS + second] / plan.openness[1]) / 2


@inline
def get_used_to(plan: TrustPlan, sight: Array, eyes: int) -> None:
    """Step the running medians toward an answered frame. Refused ones never count, so sleep stays refused."""
    novelty = min((sight[NOVELTY] + sight[NOVELTY + eyes - 1]) / 2, STRANGE / 2)
    for entry, value in ((RECENT_NOVELTY, novelty), (RECENT_OPENNESS, _opening(plan, sight, eyes - 1))):
        sight[entry] = max(sight[entry] * (MEDIAN_STEP if value > sight[entry] else 1 / MEDIAN_STEP), 1e-3)


@inline
def unfamiliarity(plan: TrustPlan, sight: Array, used: int, eyes: int) -> tuple[float, float]:
    """The eyes' novelty over the usual one; and the drift, the error in blind guesses that a change adds.

    Strange eyes alone may only look far aside, and a strange face alone may only frown. Both together mean
    other light, another seat or another person. A picture of one eye has to be far stranger.
    """
    first, second = int(used == RIGHT), int(used != LEFT and eyes == 2)
    seen = (sight[NOVELTY + first] + sight[NOVELTY + second]) / 2
    usual = (plan.novelty[first] + plan.novelty[second]) / 2
    if eyes == 1:
        return seen / usual, LONE_DRIFT * float(np.sqrt(max(seen - LONE_RATIO * usual, 0.0)))
    strangeness = max(seen - min(usual, STRANGE / 2), 0.0)
    face = max(1 - sight[CORRELATION] - 1.5 * (1 - plan.correlation) - 0.01, 0.0)
    return seen / usual, DRIFT * float(np.sqrt(strangeness * np.sqrt(face)))


@inline
def is_lone_eye_mirrored(sight: Array) -> bool:
    """Whether a picture of one eye is far more familiar flipped: a mirror image, or the other eye."""
    return bool(sight[NOVELTY + 1] < min(LONE_MIRROR * sight[NOVELTY], STRANGE))
