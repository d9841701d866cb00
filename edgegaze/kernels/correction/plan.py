"""The state of a personal correction: the function from the network's feature vector to a point on a screen.

`gaussian_process` fits it to the calibration samples of `samples`, and `blend` applies it to each frame. It
has room for its largest size from the start, so that it can learn without allocating.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.correction.rays import POSTURE
from edgegaze.kernels.solvers.rbf import KernelPlan
from edgegaze.kernels.support.intrinsics import address_of, floats_at
from edgegaze.kernels.support.jit import Array, Floats, inline

DIMENSIONS = POSTURE + 2
"""Of the space in which the correction's Gaussians lie: the posture, and then where the ray lands."""
LOCAL_REACH = 0.25
"""Metres on the screen that are one unit of that space. Raising it spreads a sample's local effect."""

CALIBRATION = np.dtype(
    [
        ("count", int),  # Of the samples.
        ("is_fitted", int),  # 1 once there are samples enough to give points.
        ("is_taught", int),  # 1 if `learning.learn` has made the calibration, and not `edgegaze.fit`.
        ("eye", int),  # `trust.BOTH`, or the one eye that follows the targets.
        ("repeats", int),  # How many frames the newest sample is the mean of.
        ("scale", float, 2),  # The labels' units in a metre, signed, for x and for y.
        ("noise", float, 2),  # Metres: the standard deviation of a sample's target.
        ("effect", float, 2),  # Metres: that of all the eye network's features together.
        ("frames", float, 2),  # The calibration's frames: their aspect, and their width or 0.
        ("guess_error", float),  # The mean error of always answering the middle of the targets.
        ("sigma", float),  # The eye network's usual one, in radians.
        ("error", float),  # The ray's mean error, for targets that were held out.
        ("ray_error_ratio", float),  # The real error over the expected one, as samples in use have shown it.
        ("pixel_error_ratio", float),  # The same for the pixels' estimator.
    ]
)
"""All that is saved beside the samples and the estimator. Its layout is part of a saved calibration's
format."""

SUMMARY = np.dtype(
    [
        ("hit_low", float, 2),  # Metres from their mean: the range in which the samples' rays have landed.
        ("hit_high", float, 2),
        ("gain_error", float, 2),  # The error, in the labels' units, that each metre beyond that range adds.
        ("heights", float, 2),  # The targets' least and greatest y.
        ("openness", float, 2),  # The eyes' usual openness at those two heights, or 0 if it is unknown.
        ("openness_scatter", float),  # The samples' mean relative deviation from the line between them.
    ]
)
"""What `gaussian_process.summarise` works out from the samples, for judging each frame."""


class CorrectionPlan(NamedTuple):
    """For feature vectors of S values. Errors are means, in the labels' units."""

    calibration: Array
    """(1,) of `CALIBRATION`."""
    summary: Array
    """(1,) of `SUMMARY`."""
    mean: Floats
    """(S,): the samples' mean feature vector."""
    estimator: Floats
    """The memory of the arrays that `estimator_of` gives."""
    usual_mismatch: float
    """1 less the calibration's correlation with the person's template, where there is one."""
    vector: Floats
    """(S,): the last frame's feature vector."""
    answers: Floats
    """(6,): the last frame's x, y and expected error from the ray, and then from the pixels."""


@inline
def estimator_size(size: int, count: int) -> int:
    """How many floats hold the estimator of `count` samples with `size` values each, without its scratch."""
    return (DIMENSIONS + 2) * size + (DIMENSIONS + 3) * count + DIMENSIONS + 2


@inline
def estimator_of(plan: CorrectionPlan) -> KernelPlan:
    """The correction as `rbf.kernel_gaze` takes it: views of the plan's memory, with a Gaussian a sample."""
    size, count, start = len(plan.mean), plan.calibration[0].count, address_of(plan.estimator)
    linear = start + 4 * DIMENSIONS * size
    centres = linear + 4 * 2 * size
    weights = centres + 4 * DIMENSIONS * count
    offsets = weights + 4 * 2 * count
    return KernelPlan(
        floats_at(start, (DIMENSIONS, size)),
        floats_at(centres, (DIMENSIONS, count)),
        floats_at(offsets, (DIMENSIONS + count + 2,)),
        floats_at(weights, (2, count)),
        floats_at(linear, (2, size)),
        floats_at(start + 4 * estimator_size(size, count), (DIMENSIONS + count,)),
    )


@inline
def units_per_metre(plan: CorrectionPlan) -> float:
    """The labels' units in a metre, as the mean of the two axes."""
    scale = plan.calibration[0].scale
    return float(abs(scale[0]) + abs(scale[1])) / 2
