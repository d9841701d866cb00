"""The second of a frame's two calls: from the eye crops to an answer, or a refusal."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from edgegaze.kernels.als import BilinearPlan, bilinear_gaze
from edgegaze.kernels.follow import A, B, X, Y
from edgegaze.kernels.jit import OPTIONS, Array, Floats, inline, kernel
from edgegaze.kernels.linear import LinearPlan, linear_gaze
from edgegaze.kernels.normalise import normalise
from edgegaze.kernels.posture import HEAD_WEIGHT, HeadPlan, correct, locate_head
from edgegaze.kernels.rbf import KernelPlan, kernel_gaze
from edgegaze.kernels.simplex import PcaPlan, pca_gaze
from edgegaze.kernels.smoothing import smooth
from edgegaze.kernels.trust import (
    ASPECT,
    BOTH,
    CORRELATION,
    COVERED,
    HEAD,
    LEFT,
    NEITHER,
    RIGHT,
    USED,
    TrustPlan,
    get_used_to,
    is_lone_eye_mirrored,
    unfamiliarity,
)

# Outcomes. Those from ANSWERED on have a point.
EYES_CLOSED, STALE, MIRRORED, ANSWERED, ONE_EYE, HEAD_OUT_OF_RANGE, UNFAMILIAR = range(7)
# Drifts at which answers are marked, stop, and start again.
UNFAMILIAR_DRIFT, STALE_DRIFT, FRESH_DRIFT = 0.25, 0.65, 0.45
# The drift is averaged over a few frames, unless it jumps.
DRIFT_SHARE, DRIFT_JUMP = 0.25, 0.45
# The state: while answers have stopped, the drift under which they start again, else 0; and the recent drift.
RESUME_DRIFT, LAST_DRIFT = range(2)
UNKNOWN_DRIFT = -1.0


class GivenPlan(NamedTuple):
    """Stands in for an estimator that runs outside Numba."""

    point: Floats


class EstimatePlan(NamedTuple):
    crops: Floats
    """(E, K)."""
    trends: Floats
    """None of them, if the first call has had to normalise these very crops, and `crops` is its result."""
    vector: Floats
    """The left eye, the head inputs if the method takes any, then the right eye."""
    answers: Floats
    """(4, 2), by the eyes used."""
    state: Array
    smoother: Array


@kernel
def _given_gaze(plan: GivenPlan, vector: Floats, out: Floats) -> None:
    out[0], out[1] = plan.point[0], plan.point[1]


KERNELS: dict[type, Any] = {
    BilinearPlan: bilinear_gaze,
    GivenPlan: _given_gaze,
    KernelPlan: kernel_gaze,
    LinearPlan: linear_gaze,
    PcaPlan: pca_gaze,
}


def _gaze(plan: Any, vector: Floats, out: Floats) -> None:
    KERNELS[type(plan)](plan, vector, out)


@overload(_gaze, jit_options=OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _compiled_gaze(plan: Any, vector: Any, out: Any) -> Any:
    """The plan's type picks the method at compile time, so that only the one in use is compiled."""
    method = KERNELS[plan.instance_class]
    return lambda plan, vector, out: method(plan, vector, out)


@inline
def _take(plan: EstimatePlan, eye: int, out: Floats) -> None:
    crop = plan.crops[eye]
    if len(plan.trends):
        normalise(crop, plan.trends, out)
    else:
        for i in range(len(out)):
            out[i] = crop[i]


@kernel
def estimate(
    plan: EstimatePlan,
    left: Any,
    right: Any,
    both: Any,
    head: HeadPlan,
    trust: TrustPlan,
    pose: Array,
    sight: Array,
    time: float,
) -> tuple[int, float, float, float, float, float, float, tuple[float, float, float, float]]:
    """The outcome, x and y, both smoothed, the expected error, the confidence, and the eyes' places.

    Without an estimator for `both` eyes, the two eyes' answers are averaged.
    """
    eyes, pixels = plan.crops.shape
    half_x, half_y = pose[A] / 2 * (eyes - 1), pose[B] / 2 * (eyes - 1)
    places = pose[X] - half_x, pose[Y] - half_y, pose[X] + half_x, pose[Y] + half_y
    if eyes == 1 and is_lone_eye_mirrored(sight):
        return MIRRORED, np.nan, np.nan, np.nan, np.nan, np.nan, 0.0, places
    used = int(sight[USED])
    head_error, is_beyond, rarity = locate_head(head, sight[HEAD:], sight[ASPECT])
    novelty, drift = unfamiliarity(trust, sight, used, eyes)
    resume, recent = plan.state[RESUME_DRIFT], plan.state[LAST_DRIFT]
    recent = drift if abs(drift - recent) > DRIFT_JUMP else recent + DRIFT_SHARE * (drift - recent)
    # A head far from the calibrated range changes the face's looks too, and is reported as what it is.
    is_stale = recent > (resume or STALE_DRIFT + min(head_error, 0.3))
    if used == NEITHER:
        is_stale = resume > 0 or (is_stale and sight[CORRELATION] < trust.correlation - COVERED)
    else:
        plan.state[RESUME_DRIFT], plan.state[LAST_DRIFT] = (resume or FRESH_DRIFT) * is_stale, recent
    if is_stale or used == NEITHER:
        return STALE if is_stale else EYES_CLOSED, np.nan, np.nan, np.nan, np.nan, np.nan, 0.0, places

    vector, answers = plan.vector, plan.answers
    inputs = len(vector) - eyes * pixels
    for k in range(inputs):
        vector[pixels + k] = HEAD_WEIGHT * head.offsets[k]
    if used != RIGHT:
        _take(plan, 0, vector[:pixels])
        _gaze(left, vector[: pixels + inputs], answers[LEFT])
    if used != LEFT:
        _take(plan, 1, vector[pixels + inputs :])
        _gaze(right, vector[pixels:], answers[RIGHT])
    disagreement = 1.0
    if used == BOTH:
        dx, dy = answers[LEFT, 0] - answers[RIGHT, 0], answers[LEFT, 1] - answers[RIGHT, 1]
        disagreement = np.sqrt(dx * dx + dy * dy) / trust.disagreement
        if both is None:
            answers[BOTH, 0], answers[BOTH, 1] = answers[LEFT, 0] - dx / 2, answers[LEFT, 1] - dy / 2
        else:
            _gaze(both, vector, answers[BOTH])
    x, y = correct(head, answers[used])

    guess = trust.errors[NEITHER]
    usual = trust.errors[used] * (0.3 * np.sqrt(novelty) + 0.2 * disagreement + 0.5 * rarity)
    error = np.sqrt(usual**2 + guess**2 * (drift**2 + head_error**2))
    if not np.isfinite(x + y + error):
        return EYES_CLOSED, np.nan, np.nan, np.nan, np.nan, np.nan, 0.0, places
    if used == BOTH or eyes == 1:
        get_used_to(trust, sight, eyes)
    outcome = ANSWERED
    if is_beyond:
        outcome = HEAD_OUT_OF_RANGE
    elif used != BOTH and eyes == 2:
        outcome = ONE_EYE
    elif drift > UNFAMILIAR_DRIFT:
        outcome = UNFAMILIAR
    smooth_x, smooth_y = smooth(plan.smoother, x, y, time, guess)
    return outcome, x, y, smooth_x, smooth_y, error, max(1 - error / guess, 0.0), places
