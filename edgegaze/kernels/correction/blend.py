"""This module blends the corrected gaze ray with the estimate from pixels, by their expected errors.

The blend is the answer of the default method, `network`. Points and errors are in the labels' units.

A *reading* is one run of the gaze networks on a face, and the array of results that it gives.

The *ray* is the networks' line of gaze, which the personal *correction* maps to the screen. The *estimate
from pixels* comes from the person's eye crops. The *template* is the person's mean face, a *posture* is the
face's position and the head's angles, and the *labels' units* are those of the calibration's targets.
"""

import numpy as np

from edgegaze.kernels.appearance.trust import BOTH
from edgegaze.kernels.correction.plan import (
    DIMENSIONS,
    LOCAL_REACH,
    CorrectionPlan,
    estimator_of,
    units_per_metre,
)
from edgegaze.kernels.correction.rays import DISTANCE, HIT, LOG_DISTANCE, POSTURE, describe_face, eye_start
from edgegaze.kernels.networks.network import SIGMA, NetworkPlan, disagreement
from edgegaze.kernels.solvers.rbf import kernel_gaze
from edgegaze.kernels.support.jit import inline, internal, kernel
from edgegaze.kernels.support.packing import Packed, unpack

SHARPNESS = 2.5
"""The exponent on the ratio of the two expected errors, which sets the blend's weights. It is over 2, because
the errors are correlated. Raising it leans harder on the better estimate."""
OTHER_POSTURE = 0.015
"""Metres of error added to the ray's for a posture unlike any sample's. Raising it favours the pixels there,
and lowers the confidence."""
RELIABLE_CORRELATION = 0.9
"""The template correlation under which the pixel estimate begins to fail, as in another posture or light.
Raising it discounts the pixels sooner."""
PIXELS_ERROR_PER_MISMATCH = 0.4
"""Metres added to the pixel estimate's error for each unit of correlation under `RELIABLE_CORRELATION`.
Raising it discounts the pixels more steeply."""
UNFAMILIAR_FACE_ERROR = 0.027
"""Metres of error added to the ray's for a face that is wholly unlike the template. Raising it lowers the
confidence in other light."""
UNFAMILIAR_MISMATCHES = 12.0
"""The extra template mismatch (1 - correlation) at which a face is wholly unfamiliar, as a multiple of the
calibration's usual mismatch. Raising it tolerates larger changes of appearance."""
UNFAMILIAR_MISMATCH = 0.5
"""The upper limit on that extra mismatch, in units of correlation. Raising it tolerates more in a model whose
template fitted badly from the start."""
OTHER_PERSON_ERROR = 0.75
"""The expected error given to another person's face, as a share of the error of always answering the targets'
centre. Raising it lowers the confidence for such a face."""


@inline
def _share(pixel_error: float, ray_error: float) -> float:
    """Return the pixel estimate's weight in the blend, from 0 to 1, given both expected errors."""
    return float(1 / (1 + (pixel_error / ray_error) ** SHARPNESS))


pixel_share = _share.py_func  # type: ignore[attr-defined]
"""`_share` as a plain Python function, for callers outside the kernels."""


@inline
def template_mismatch_of(plan: CorrectionPlan, correlation: float) -> float:
    """Return how unfamiliar a face is, from 0 (as in calibration) to 1, given its template `correlation`."""
    strange = min(UNFAMILIAR_MISMATCHES * plan.usual_mismatch, UNFAMILIAR_MISMATCH)
    return float(min(max(1 - correlation - plan.usual_mismatch, 0.0) / strange, 1.0))


@internal
def squint_of(plan: CorrectionPlan, network: NetworkPlan) -> float:
    """Return the angle between the two eyes' directions, less their difference in calibration.

    It is in radians, for the `network`'s last reading, and is 0 unless it is far beyond the eyes' sigmas. See
    `network.disagreement`.
    """
    left, right = plan.mean[POSTURE:], plan.mean[eye_start(plan.mean, 1) :]
    yaw = left[HIT] / left[DISTANCE] - right[HIT] / right[DISTANCE]
    pitch = right[HIT + 1] / right[DISTANCE] - left[HIT + 1] / left[DISTANCE]
    return disagreement(network, np.arctan(np.float64(yaw)), np.arctan(np.float64(pitch)))


@kernel
def blend(
    packed: Packed[CorrectionPlan],
    network: NetworkPlan,
    frame: tuple[float, float, float],
    pixels: tuple[float, float, float],
    correlation: float,
    same_person: float,
) -> tuple[float, float, float, float]:
    """Estimate the gaze point for the network's last reading.

    The plan's `vector` receives the frame's feature vector, and its `answers` the two separate estimates.

    packed:      a fitted correction
    network:     holds the reading, which must have a visible eye
    frame:       its width and height, and the width of the calibration's frames, all in this frame's pixels
    pixels:      the x, y and expected error of the estimator on pixels, or NaNs
    correlation: the face's template correlation, or 1 if there is no template
    same_person: the same-person score, from 1 for the calibrated person to 0 for someone else

    Returns x, y, the expected error, and the posture's similarity to the nearest sample's, from 0 to 1.
    """
    plan = unpack(packed)
    calibration, summary, answers = plan.calibration[0], plan.summary[0], plan.answers
    estimator, metre, similarity = estimator_of(plan), units_per_metre(plan), np.float32(0)
    describe_face(network, frame[0], frame[1], frame[2], plan.vector)
    kernel_gaze(estimator, plan.vector, answers)
    for activation in estimator.features[DIMENSIONS:]:
        similarity = max(similarity, activation)
    x, y = float(answers[0]), float(answers[1])
    usual_sigma = calibration.sigma * (1.0 if calibration.eye == BOTH else np.sqrt(2))
    unfamiliarity = template_mismatch_of(plan, correlation)
    square = (calibration.error * network.reading[SIGMA] / usual_sigma) ** 2
    square += metre**2 * (OTHER_POSTURE**2 * (1 - similarity) + (UNFAMILIAR_FACE_ERROR * unfamiliarity) ** 2)
    # Blending does not reduce two errors: that of extrapolating beyond the samples, and that of averaging two
    # eyes that disagree. So they are added after the blend.
    shared = (metre * np.exp(plan.vector[LOG_DISTANCE]) * squint_of(plan, network) / 2) ** 2
    for axis in range(2):
        hit = LOCAL_REACH * estimator.features[POSTURE + axis]
        beyond = max(summary.hit_low[axis] - hit, hit - summary.hit_high[axis], 0.0)
        shared += (summary.gain_error[axis] * beyond) ** 2
    error = calibration.ray_error_ratio * np.sqrt(square)
    answers[2], answers[3], answers[4], answers[5] = (
        np.sqrt(error**2 + shared),
        pixels[0],
        pixels[1],
        pixels[2],
    )
    if not np.isnan(pixels[2]):
        other = calibration.pixel_error_ratio * pixels[2]
        other = np.sqrt(
            other**2 + (PIXELS_ERROR_PER_MISMATCH * metre * max(RELIABLE_CORRELATION - correlation, 0.0)) ** 2
        )
        share = _share(other, error)
        apart = (pixels[0] - x) ** 2 + (pixels[1] - y) ** 2
        x, y = x + share * (pixels[0] - x), y + share * (pixels[1] - y)
        error = np.sqrt(((1 - share) * error + share * other) ** 2 + share * (1 - share) * apart)
    error = np.sqrt(error**2 + shared)
    error += min(2 * (1 - same_person), 1.0) * max(OTHER_PERSON_ERROR * calibration.guess_error - error, 0.0)
    return x, y, error, float(similarity)
