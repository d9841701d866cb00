"""The default method's answer: the corrected ray's and the pixels', weighed by their expected errors."""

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
"""The power of the two errors' ratio by which the answers are weighed. It is over 2, because the errors
partly agree. Raising it leans harder on the better answer."""
OTHER_POSTURE = 0.015
"""Metres of error that a posture unlike any sample's adds to the ray's."""
PIXELS_SOUND = 0.9
"""The correlation with the template under which the pixels begin to fail, as in another posture or light."""
PIXELS_ERROR_PER_MISMATCH = 0.4
"""Metres that each unit of correlation short of that adds to their error. Raising it gives them up sooner."""
STRANGE_FACE = 0.027
"""Metres of error that a face adds which looks nothing like the calibration's."""
STRANGE_MISMATCHES = 12.0
"""Times its usual mismatch with the template, by which a face must differ more to look nothing like it."""
STRANGE_MISMATCH = 0.5
"""The most that this may come to, in correlation."""
OTHER_PERSON_ERROR = 0.75
"""Blind guesses, to which the expected error is raised for someone else's face."""


@inline
def _share(pixel_error: float, ray_error: float) -> float:
    return float(1 / (1 + (pixel_error / ray_error) ** SHARPNESS))


pixel_share = _share.py_func  # type: ignore[attr-defined]
"""How much of an answer comes from the pixels, given the pixels' expected error and the ray's."""


@inline
def strangeness_of(plan: CorrectionPlan, correlation: float) -> float:
    """From 0 for a face whose `correlation` with the template is usual, to 1 for one that is nothing like
    it."""
    strange = min(STRANGE_MISMATCHES * plan.usual_mismatch, STRANGE_MISMATCH)
    return float(min(max(1 - correlation - plan.usual_mismatch, 0.0) / strange, 1.0))


@internal
def squint_of(plan: CorrectionPlan, network: NetworkPlan) -> float:
    """`network.disagreement`, given how this person's eyes differed in calibration."""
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
    """Answer the network's last reading, and leave its feature vector and both answers in the plan.

    frame:       its width and height, and the calibration's width in its pixels
    pixels:      the x, y and expected error of the estimator on pixels, or NaNs
    correlation: of the face with the person's template, or 1 if there is none
    same_person: from 1 for the calibrated person to 0 for someone else

    Returns x, y, the expected error, and from 0 to 1 how like a sample's the posture is.
    """
    plan = unpack(packed)
    calibration, summary, answers = plan.calibration[0], plan.summary[0], plan.answers
    estimator, metre, likeness = estimator_of(plan), units_per_metre(plan), np.float32(0)
    describe_face(network, frame[0], frame[1], frame[2], plan.vector)
    kernel_gaze(estimator, plan.vector, answers)
    for bump in estimator.features[DIMENSIONS:]:
        likeness = max(likeness, bump)
    x, y = float(answers[0]), float(answers[1])
    usual_sigma = calibration.sigma * (1.0 if calibration.eye == BOTH else np.sqrt(2))
    strangeness = strangeness_of(plan, correlation)
    square = (calibration.error * network.reading[SIGMA] / usual_sigma) ** 2
    square += metre**2 * (OTHER_POSTURE**2 * (1 - likeness) + (STRANGE_FACE * strangeness) ** 2)
    # The pixels cannot vouch for an answer beyond the samples, nor for the mean of two eyes that disagree.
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
            other**2 + (PIXELS_ERROR_PER_MISMATCH * metre * max(PIXELS_SOUND - correlation, 0.0)) ** 2
        )
        share = _share(other, error)
        apart = (pixels[0] - x) ** 2 + (pixels[1] - y) ** 2
        x, y = x + share * (pixels[0] - x), y + share * (pixels[1] - y)
        error = np.sqrt(((1 - share) * error + share * other) ** 2 + share * (1 - share) * apart)
    error = np.sqrt(error**2 + shared)
    error += min(2 * (1 - same_person), 1.0) * max(OTHER_PERSON_ERROR * calibration.guess_error - error, 0.0)
    return x, y, error, float(likeness)
