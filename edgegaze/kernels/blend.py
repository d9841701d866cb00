"""The default method's answer: the corrected ray's and the pixels', weighed by their expected errors."""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.jit import Floats, inline, kernel
from edgegaze.kernels.network import HEAD_PITCH, HEAD_YAW, SIGMA, NetworkPlan
from edgegaze.kernels.rays import describe_sighting
from edgegaze.kernels.rbf import KernelPlan, kernel_gaze

SHARPNESS = 2.5  # The two errors partly agree, so the better answer deserves more than its inverse variance.
# A face is as strange as can be when its mismatch has grown by so many usual ones, or by so much.
STRANGE_MISMATCHES, STRANGE_MISMATCH = 12.0, 0.5
# Correlations with the template under which a face may be another person's, and most likely is. A head that
# is turned by more than a little loses so much for each radian.
KIN, FOREIGN = 0.72, 0.62
SLIGHT_TURN, LOSS_PER_TURN = 0.3, 0.7
OTHER_LIGHT = 0.9  # A top-up that matched the template badly lowers `KIN` to this, less its mismatch.
FOREIGN_ERROR = 0.75  # Blind guesses.


class RayPlan(NamedTuple):
    """Errors are means, in the labels' units."""

    correction: KernelPlan
    guess: float
    usual_mismatch: float
    """1 less the calibration's correlation with the template."""
    usual_head: tuple[float, float]
    usual_sigma: float
    usual: float
    """The ray's error in a posture that it has learnt."""
    elsewhere: float
    """What a posture unlike any that was learnt adds to that."""
    strange: float
    """What a face that looks nothing like the calibration's adds."""
    pixel_doubt: float
    """The pixels' real error over the one that they expect."""
    sighting: Floats
    ray: Floats
    """The ray's own point and its expected error, and then the pixels'."""


@inline
def _share(pixel_error: float, ray_error: float) -> float:
    return float(1 / (1 + (pixel_error / ray_error) ** SHARPNESS))


pixel_share = _share.py_func  # type: ignore[attr-defined]
"""How much of an answer comes from the pixels."""


@inline
def kinship(plan: RayPlan, network: NetworkPlan, correlation: float) -> float:
    """From 1 for a face that is surely the calibrated person's, to 0 for a stranger's."""
    yaw, pitch = (
        network.reading[HEAD_YAW] - plan.usual_head[0],
        network.reading[HEAD_PITCH] - plan.usual_head[1],
    )
    allowance = LOSS_PER_TURN * max(np.sqrt(yaw * yaw + pitch * pitch) - SLIGHT_TURN, 0.0)
    allowance = allowance + max(KIN + plan.usual_mismatch - OTHER_LIGHT, 0.0)
    return float(min(max((correlation + allowance - FOREIGN) / (KIN - FOREIGN), 0.0), 1.0))


@kernel
def blend(
    plan: RayPlan,
    network: NetworkPlan,
    frame: tuple[float, float, float],
    pixels: tuple[float, float, float],
    correlation: float,
    kin: float,
) -> tuple[float, float, float, float, float]:
    """x, y and the expected error; and from 0 to 1, how usual the posture is and how strange the face.

    `frame` is its width, height and field; `pixels` their x, y and expected error, or NaNs. `correlation`
    is the face's with its template, and `kin` its `kinship`.
    """
    describe_sighting(network, frame[0], frame[1], frame[2], plan.sighting)
    kernel_gaze(plan.correction, plan.sighting, plan.ray)
    likeness = np.float32(0)
    for bump in plan.correction.features[len(plan.correction.centres) :]:
        likeness = max(likeness, bump)
    x, y = float(plan.ray[0]), float(plan.ray[1])
    stranger = min(STRANGE_MISMATCHES * plan.usual_mismatch, STRANGE_MISMATCH)
    strangeness = min(max(1 - correlation - plan.usual_mismatch, 0.0) / stranger, 1.0)
    square = (plan.usual * network.reading[SIGMA] / plan.usual_sigma) ** 2
    error = np.sqrt(square + plan.elsewhere**2 * (1 - likeness) + (plan.strange * strangeness) ** 2)
    plan.ray[2], plan.ray[3], plan.ray[4], plan.ray[5] = error, pixels[0], pixels[1], pixels[2]
    if not np.isnan(pixels[2]):
        other = plan.pixel_doubt * pixels[2]
        share = _share(other, error)
        apart = (pixels[0] - x) ** 2 + (pixels[1] - y) ** 2
        x, y = x + share * (pixels[0] - x), y + share * (pixels[1] - y)
        error = np.sqrt(((1 - share) * error + share * other) ** 2 + share * (1 - share) * apart)
    error = error + (1 - kin) * max(FOREIGN_ERROR * plan.guess - error, 0.0)
    return x, y, error, float(likeness), strangeness
