"""Which eyes can be used, and how far their answer can be trusted. docs/methods.md gives the rules."""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.appearance.posture import HEAD_SIZE
from edgegaze.kernels.support.jit import inline
from edgegaze.kernels.support.state import Record, new_record

# What a frame's pixels show, and what is remembered of earlier frames.
EVIDENCE = np.dtype(
    [
        ("correlation", float),
        ("is_held", bool),  # Whether the template lies on the face.
        ("side", int),  # The part of it that was matched.
        ("field", float),  # The calibration's frame width, in this frame's pixels, or 0 if unknown.
        ("frame", float, 2),  # The width and height for which that was worked out.
        ("turn", float, 2),  # The head's yaw and pitch less the calibration's, in radians, or 0 if unknown.
        ("used", int),
        ("novelty", float, 2),
        ("openness", float, 2),
        ("head", float, HEAD_SIZE),
        ("recent_novelty", float),  # Running medians of the answered frames.
        ("recent_openness", float),
        ("drift", float),
        ("recent_drift", float),
        ("resume_drift", float),  # While answers have stopped, the drift under which they start again.
        ("is_stale", bool),
        ("is_beyond", bool),  # Whether the head is out of the calibrated range.
        ("handedness", int),  # What earlier frames have settled about a mirror, and this one's verdict.
        ("verdict", int),
        ("checked_at", float),
        ("checked_correlation", float),
    ]
)
NEITHER, LEFT, RIGHT, BOTH = range(4)

# Novelties are mean squares of normalised crops: two unrelated ones are 2 apart.
STRANGE = 0.33
STRANGE_RATIO = 3.0
HIDDEN_RATIO = 1.5
LOPSIDED = 4.0
FADED_IRIS = 0.75  # Of its recent contrast.
DRIFT = 2.1
COVERED = 0.12  # A fall in the face's correlation that no blink causes.
MISMATCHES, MISMATCH = 1.5, 0.01  # A face is familiar up to so many usual mismatches, and so much more.
LONE_DRIFT, LONE_RATIO, LONE_MIRROR = 1.5, 2.0, 0.6
MEDIAN_STEP = 1.04
ERROR_SHARES = 0.3, 0.2, 0.5  # Of the eyes' novelty, their disagreement and the head's rarity.
# Drifts at which answers are marked, stop, and start again.
UNFAMILIAR_DRIFT, STALE_DRIFT, FRESH_DRIFT = 0.25, 0.65, 0.45
# The drift is averaged over a few frames, unless it jumps.
DRIFT_SHARE, DRIFT_JUMP = 0.25, 0.45
UNKNOWN_DRIFT = -1.0


class TrustPlan(NamedTuple):
    """What was usual in calibration, for targets that were held out."""

    correlation: float
    novelty: tuple[float, float]
    openness: tuple[float, float]
    errors: tuple[float, float, float, float]
    """The mean error of a blind guess, and with the `LEFT`, the `RIGHT` and `BOTH` eyes."""
    disagreement: float
    """The mean distance between the two eyes' own answers."""


def new_evidence(plan: TrustPlan) -> Record:
    evidence = new_record(EVIDENCE)
    evidence.recent_novelty, evidence.recent_openness = min(sum(plan.novelty) / 3, STRANGE / 2), 1.0
    evidence.recent_drift, evidence.side = UNKNOWN_DRIFT, BOTH
    return evidence


@inline
def usable_eyes(plan: TrustPlan, evidence: Record, eyes: int) -> int:
    second = eyes - 1
    limit = max(STRANGE, STRANGE_RATIO * evidence.recent_novelty)
    left, right = evidence.novelty[0], evidence.novelty[second]
    if left > limit > right and left > LOPSIDED * right:
        return RIGHT
    if right > limit > left and right > LOPSIDED * left:
        return LEFT
    novelty = (left + right) / 2
    is_shut = opening(plan, evidence, 0, second) < FADED_IRIS * evidence.recent_openness
    if not novelty < (limit if is_shut else HIDDEN_RATIO * limit):
        return NEITHER
    return BOTH if eyes == 2 else LEFT


@inline
def opening(plan: TrustPlan, evidence: Record, first: int, second: int) -> float:
    """Of two eyes, or of one that is named twice, where 1 is as in calibration."""
    seen = evidence.openness
    return float(seen[first] / plan.openness[first] + seen[second] / plan.openness[second]) / 2


@inline
def get_used_to(plan: TrustPlan, evidence: Record, eyes: int) -> None:
    """Step the running medians toward an answered frame. Refused ones never count, so sleep stays refused."""
    novelty = min((evidence.novelty[0] + evidence.novelty[eyes - 1]) / 2, STRANGE / 2)
    evidence.recent_novelty = toward(evidence.recent_novelty, novelty)
    evidence.recent_openness = toward(evidence.recent_openness, opening(plan, evidence, 0, eyes - 1))


@inline
def toward(median: float, value: float) -> float:
    """A running median's next value."""
    return max(median * (MEDIAN_STEP if value > median else 1 / MEDIAN_STEP), 1e-3)


@inline
def unfamiliarity(plan: TrustPlan, evidence: Record, used: int, eyes: int) -> tuple[float, float]:
    """The eyes' novelty over the usual one; and the drift, the error in blind guesses that a change adds.

    Strange eyes alone may only look far aside, and a strange face alone may only frown. Both together mean
    other light, another seat or another person. A picture of one eye has to be far stranger.
    """
    first, second = int(used == RIGHT), int(used != LEFT and eyes == 2)
    seen = (evidence.novelty[first] + evidence.novelty[second]) / 2
    usual = (plan.novelty[first] + plan.novelty[second]) / 2
    if eyes == 1:
        return seen / usual, LONE_DRIFT * float(np.sqrt(max(seen - LONE_RATIO * usual, 0.0)))
    strangeness = max(seen - min(usual, STRANGE / 2), 0.0)
    face = max(1 - evidence.correlation - MISMATCHES * (1 - plan.correlation) - MISMATCH, 0.0)
    return seen / usual, DRIFT * float(np.sqrt(strangeness * np.sqrt(face)))


@inline
def is_lone_eye_mirrored(evidence: Record) -> bool:
    """Whether a picture of one eye is far more familiar flipped: a mirror image, or the other eye."""
    return bool(evidence.novelty[1] < min(LONE_MIRROR * evidence.novelty[0], STRANGE))


@inline
def is_stale(plan: TrustPlan, evidence: Record, drift: float, head_error: float) -> bool:
    """Whether the calibration has stopped fitting. A frame with a usable eye is remembered for the next."""
    resume, recent = evidence.resume_drift, evidence.recent_drift
    recent = drift if abs(drift - recent) > DRIFT_JUMP else recent + DRIFT_SHARE * (drift - recent)
    # A head far from the calibrated range changes the face's looks too, and is reported as what it is.
    has_drifted = recent > (resume or STALE_DRIFT + min(head_error, 0.3))
    if evidence.used == NEITHER:
        return bool(resume > 0 or (has_drifted and evidence.correlation < plan.correlation - COVERED))
    evidence.resume_drift, evidence.recent_drift = (resume or FRESH_DRIFT) * has_drifted, recent
    return bool(has_drifted)


@inline
def expected_error(
    plan: TrustPlan, used: int, novelty: float, disagreement: float, rarity: float, added: float
) -> float:
    """The hold-out error, scaled by three ratios to what was usual, with `added` blind guesses on top."""
    first, second, third = ERROR_SHARES
    usual = plan.errors[used] * (first * np.sqrt(novelty) + second * disagreement + third * rarity)
    return float(np.sqrt(usual**2 + (plan.errors[NEITHER] * added) ** 2))
