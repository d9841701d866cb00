"""This module decides which eyes can be used, and how reliable their answer is.

docs/methods.md gives the rules. The terms are these:

- An eye's *novelty* is the mean squared difference between its normalised crop and the nearest calibration
  example. Two unrelated crops are 2 apart.
- A face's *mismatch* is 1 minus its template correlation.
- A *blind guess* is the unit of error: the mean error of a guess that ignores the picture.
- *Drift* is the error, in blind guesses, that a change of conditions since the calibration adds.

Throughout, `evidence` is a record of `EVIDENCE`, and `eyes` is the number of eyes in the picture, 1 or 2.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.appearance.posture import HEAD_SIZE
from edgegaze.kernels.support.jit import inline
from edgegaze.kernels.support.state import Record, new_record

EVIDENCE = np.dtype(
    [
        ("correlation", float),  # The template correlation.
        ("is_aligned", bool),  # Whether the template lies on the face.
        ("side", int),  # The part of it that was matched: LEFT, RIGHT or BOTH.
        ("field", float),  # The calibration's frame width, in this frame's pixels, or 0 if unknown.
        ("frame", float, 2),  # The width and height for which that was worked out.
        ("turn", float, 2),  # The head's yaw and pitch less the calibration's, in radians, or 0 if unknown.
        ("used", int),  # The eyes that can be used: NEITHER, LEFT, RIGHT or BOTH.
        ("novelty", float, 2),  # Each eye's result of `eyes.novelty`.
        ("openness", float, 2),  # Each eye's result of `eyes.openness`.
        ("head", float, HEAD_SIZE),  # The result of `posture.posture`.
        ("recent_novelty", float),  # The running median of the answered frames' novelty.
        ("recent_openness", float),  # That of their openness, where 1 is as in calibration.
        ("drift", float),  # This frame's drift, in blind guesses.
        ("recent_drift", float),  # Its running average, or UNKNOWN_DRIFT.
        ("resume_drift", float),  # While answers have stopped, the drift under which they start again.
        ("is_stale", bool),  # Whether the calibration has stopped fitting.
        ("is_beyond", bool),  # Whether the head is out of the calibrated range.
        ("handedness", int),  # The lasting verdict: `mirror.UNSETTLED`, `NOT_MIRRORED` or `MIRRORED`.
        ("verdict", int),  # The latest result of the check for a mirror.
        ("checked_at", float),  # The time of that check, in seconds.
        ("checked_correlation", float),  # The template correlation at that check.
    ]
)
"""The measurements of the current frame, and the state that is kept from earlier frames."""
NEITHER, LEFT, RIGHT, BOTH = range(4)
"""Sets of eyes, with one bit for each eye. Left and right are the picture's."""

NOVELTY_LIMIT = 0.33
"""The lowest value of the novelty limit, above which an eye may be refused. Raising it refuses fewer eyes."""
NOVELTY_LIMIT_RATIO = 3.0
"""The novelty limit as a multiple of the recent novelty, where that is higher. Raising it refuses fewer
eyes."""
HIDDEN_RATIO = 1.5
"""The multiple of the novelty limit at which eyes that seem open are refused as hidden. Raising it refuses
fewer."""
ONE_EYE_NOVELTY_RATIO = 4.0
"""The ratio of the two eyes' novelties above which only the more familiar eye is used. Raising it uses both
eyes more often."""
SHUT_IRIS_SHARE = 0.75
"""The share of their recent openness under which eyes seem shut. Raising it applies the stricter novelty
limit more often."""
DRIFT = 2.1
"""Blind guesses of drift for a unit of combined eye novelty and face mismatch. Raising it declares a
calibration stale sooner."""
COVERED = 0.12
"""A fall in template correlation that no blink causes. Raising it less often declares a calibration stale
while no eye is usable."""
MISMATCHES = 1.5
"""A face causes no drift up to this multiple of the calibration's mismatch. Raising it tolerates more
change."""
MISMATCH = 0.01
"""A further mismatch that causes no drift, on top of `MISMATCHES`. Raising it tolerates more change."""
LONE_DRIFT = 1.5
"""Blind guesses of drift for a unit of the root of the excess novelty, in a picture of one eye, which has no
face to compare. Raising it declares a calibration stale sooner."""
LONE_RATIO = 2.0
"""A picture of one eye causes no drift up to this multiple of its usual novelty. Raising it tolerates more
change."""
LONE_MIRROR = 0.6
"""One eye's novelty when flipped over its novelty as it is, under which it is mirrored. Raising it reports a
mirror sooner."""
MEDIAN_STEP = 1.04
"""The factor by which a running median moves in one frame. Raising it adapts faster and is noisier."""
ERROR_SHARES = 0.3, 0.2, 0.5
"""The weights of the eyes' novelty, their disagreement and the head's rarity in the expected error. They sum
to 1. Raising one makes the error follow that cue more."""
UNFAMILIAR_DRIFT = 0.25
"""The drift, in blind guesses, above which answers are marked as unfamiliar. Raising it marks fewer."""
STALE_DRIFT = 0.65
"""The drift above which answers stop. Raising it goes on answering in worse conditions."""
FRESH_DRIFT = 0.45
"""The drift under which answers start again. Raising it resumes sooner."""
DRIFT_SHARE = 0.25
"""The weight of one frame in the drift's running average. Raising it reacts faster and is noisier."""
DRIFT_JUMP = 0.45
"""The change of drift, in blind guesses, above which the average restarts. Raising it smooths larger
jumps."""
UNKNOWN_DRIFT = -1.0
"""A running average that is so far from any drift that the next frame restarts it."""


class TrustPlan(NamedTuple):
    """The values that were usual in calibration, for targets that were held out."""

    correlation: float
    """The median template correlation."""
    novelty: tuple[float, float]
    """Each eye's novelty."""
    openness: tuple[float, float]
    """Each eye's result of `eyes.openness`."""
    errors: tuple[float, float, float, float]
    """The mean error, in the targets' units, of a blind guess and with the `LEFT`, `RIGHT` and `BOTH`
    eyes."""
    disagreement: float
    """The mean distance between the two eyes' own answers, in the targets' units."""


def new_evidence(plan: TrustPlan) -> Record:
    """Return a record of `EVIDENCE` for a first frame, with running medians that start from the `plan`."""
    evidence = new_record(EVIDENCE)
    evidence.recent_novelty, evidence.recent_openness = min(sum(plan.novelty) / 3, NOVELTY_LIMIT / 2), 1.0
    evidence.recent_drift, evidence.side = UNKNOWN_DRIFT, BOTH
    return evidence


@inline
def usable_eyes(plan: TrustPlan, evidence: Record, eyes: int) -> int:
    """Return which eyes are familiar enough to use: `NEITHER`, `LEFT`, `RIGHT` or `BOTH`.

    The eye in a picture of one eye counts as `LEFT`.
    """
    second = eyes - 1
    limit = max(NOVELTY_LIMIT, NOVELTY_LIMIT_RATIO * evidence.recent_novelty)
    left, right = evidence.novelty[0], evidence.novelty[second]
    if left > limit > right and left > ONE_EYE_NOVELTY_RATIO * right:
        return RIGHT
    if right > limit > left and right > ONE_EYE_NOVELTY_RATIO * left:
        return LEFT
    novelty = (left + right) / 2
    is_shut = opening(plan, evidence, 0, second) < SHUT_IRIS_SHARE * evidence.recent_openness
    if not novelty < (limit if is_shut else HIDDEN_RATIO * limit):
        return NEITHER
    return BOTH if eyes == 2 else LEFT


@inline
def opening(plan: TrustPlan, evidence: Record, first: int, second: int) -> float:
    """Return the mean openness of the eyes at indices `first` and `second`, where 1 is as in calibration.

    For one eye, give its index twice.
    """
    seen = evidence.openness
    return float(seen[first] / plan.openness[first] + seen[second] / plan.openness[second]) / 2


@inline
def update_running_medians(plan: TrustPlan, evidence: Record, eyes: int) -> None:
    """Move the running medians of novelty and openness toward those of an answered frame.

    Refused frames must not count, so that the eyes of someone who sleeps stay refused.
    """
    novelty = min((evidence.novelty[0] + evidence.novelty[eyes - 1]) / 2, NOVELTY_LIMIT / 2)
    evidence.recent_novelty = toward(evidence.recent_novelty, novelty)
    evidence.recent_openness = toward(evidence.recent_openness, opening(plan, evidence, 0, eyes - 1))


@inline
def toward(median: float, value: float) -> float:
    """Return a running `median` after one step of `MEDIAN_STEP` toward a new `value`."""
    return max(median * (MEDIAN_STEP if value > median else 1 / MEDIAN_STEP), 1e-3)


@inline
def unfamiliarity(plan: TrustPlan, evidence: Record, used: int, eyes: int) -> tuple[float, float]:
    """Return the novelty of the `used` eyes over their usual novelty, and the drift in blind guesses.

    Novel eyes alone may only be looking far aside, and a mismatched face alone may only be frowning. Both
    together mean other light, another seat or another person. A picture of one eye has no face to compare, so
    its novelty has to be far higher.
    """
    first, second = int(used == RIGHT), int(used != LEFT and eyes == 2)
    seen = (evidence.novelty[first] + evidence.novelty[second]) / 2
    usual = (plan.novelty[first] + plan.novelty[second]) / 2
    if eyes == 1:
        return seen / usual, LONE_DRIFT * float(np.sqrt(max(seen - LONE_RATIO * usual, 0.0)))
    excess_novelty = max(seen - min(usual, NOVELTY_LIMIT / 2), 0.0)
    excess_mismatch = max(1 - evidence.correlation - MISMATCHES * (1 - plan.correlation) - MISMATCH, 0.0)
    return seen / usual, DRIFT * float(np.sqrt(excess_novelty * np.sqrt(excess_mismatch)))


@inline
def is_lone_eye_mirrored(evidence: Record) -> bool:
    """Return whether a picture of one eye is far more familiar flipped: a mirror image, or the other eye."""
    return bool(evidence.novelty[1] < min(LONE_MIRROR * evidence.novelty[0], NOVELTY_LIMIT))


@inline
def is_stale(plan: TrustPlan, evidence: Record, drift: float, head_error: float) -> bool:
    """Return whether the calibration has stopped fitting, with hysteresis.

    `drift` is this frame's and `head_error` is from `posture.locate_head`, both in blind guesses. The
    calibration goes stale when the running drift passes `STALE_DRIFT`, and stays so until it falls to
    `FRESH_DRIFT`. Only a frame with a usable eye updates the evidence's `recent_drift` and `resume_drift`.
    """
    resume, recent = evidence.resume_drift, evidence.recent_drift
    recent = drift if abs(drift - recent) > DRIFT_JUMP else recent + DRIFT_SHARE * (drift - recent)
    # A head far from the calibrated range also changes the face's appearance, but is reported separately.
    has_drifted = recent > (resume or STALE_DRIFT + min(head_error, 0.3))
    if evidence.used == NEITHER:
        return bool(resume > 0 or (has_drifted and evidence.correlation < plan.correlation - COVERED))
    evidence.resume_drift, evidence.recent_drift = (resume or FRESH_DRIFT) * has_drifted, recent
    return bool(has_drifted)


@inline
def expected_error(
    plan: TrustPlan, used: int, novelty: float, disagreement: float, rarity: float, added: float
) -> float:
    """Return the expected error of an answer, in the targets' units.

    used:                          the eyes that gave the answer, which selects the calibration's hold-out
                                   error
    novelty, disagreement, rarity: ratios to the values that were usual in calibration, which scale that error
    added:                         a further error in blind guesses, which is added in quadrature
    """
    first, second, third = ERROR_SHARES
    usual = plan.errors[used] * (first * np.sqrt(novelty) + second * disagreement + third * rarity)
    return float(np.sqrt(usual**2 + (plan.errors[NEITHER] * added) ** 2))
