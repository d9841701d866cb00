"""This module defines the state of a personal correction, which maps a feature vector to a screen point.

`gaussian_process` fits it to the calibration samples of `samples`, and `blend` applies it to each frame. It
has room for its largest size from the start, so that it can learn without allocating.

A sample's *posture* is the face's position and the head's angles. The *ray* is the networks' line of gaze,
and the *pixels' estimator* is the separate one that reads the person's eye crops. The *labels' units* are
those of the targets, such as screen fractions or pixels.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.correction.rays import POSTURE
from edgegaze.kernels.solvers.rbf import KernelPlan
from edgegaze.kernels.support.intrinsics import address_of, floats_at
from edgegaze.kernels.support.jit import Array, Floats, inline

DIMENSIONS = POSTURE + 2
"""The dimensions of the space in which the correction's Gaussians lie: the posture, and then where the ray
lands."""
LOCAL_REACH = 0.25
"""Metres on the screen that are one unit of that space. Raising it spreads a sample's local effect."""

CALIBRATION = np.dtype(
    [
        ("count", int),  # The number of samples.
        ("is_fitted", int),  # 1 once there are enough samples to give points.
        ("is_taught", int),  # 1 if `learning.learn` has made the calibration, and not `edgegaze.fit`.
        ("eye", int),  # `trust.BOTH`, or the one eye that follows the targets.
        ("repeats", int),  # How many frames the newest sample is the mean of.
        ("scale", float, 2),  # The labels' units in a metre, signed, for x and for y.
        ("noise", float, 2),  # Metres: the standard deviation of a sample's target.
        ("effect", float, 2),  # Metres: the standard deviation of the features' combined effect.
        ("frames", float, 2),  # The calibration frames' aspect ratio, and their width in pixels or 0.
        ("guess_error", float),  # The mean error of always answering the middle of the targets.
        ("sigma", float),  # The eye network's usual sigma, in radians.
        ("error", float),  # The ray's mean error, for targets that were held out.
        ("ray_error_ratio", float),  # The real error over the expected one, as samples in use have shown it.
        ("pixel_error_ratio", float),  # That ratio for the pixels' estimator.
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
"""The statistics that `gaussian_process.summarise` computes from the samples, for judging each frame."""


class CorrectionPlan(NamedTuple):
    """The state that applies a personal correction to feature vectors of S values.

    Errors are mean distances, in the labels' units.
    """

    calibration: Array
    """(1,) of `CALIBRATION`."""
    summary: Array
    """(1,) of `SUMMARY`."""
    mean: Floats
    """(S,): the samples' mean feature vector."""
    estimator: Floats
    """The memory of the arrays that `estimator_of` gives."""
    usual_mismatch: float
    """1 minus the calibration's usual template correlation, plus a small floor that keeps it above 0."""
    vector: Floats
    """(S,): the last frame's feature vector."""
    answers: Floats
    """(6,): the last frame's x, y and expected error from the ray, and then from the pixels."""


@inline
def estimator_size(size: int, count: int) -> int:
    """Return how many floats hold the estimator of `count` samples of `size` values, without its scratch.

    The terms are the projection and the linear weights; a centre, two weights and an offset for each sample;
    and the projected mean and the intercept.
    """
    return (DIMENSIONS + 2) * size + (DIMENSIONS + 3) * count + DIMENSIONS + 2


@inline
def estimator_of(plan: CorrectionPlan) -> KernelPlan:
    """Return the correction as `rbf.kernel_gaze` takes it, with one Gaussian for each sample.

    The arrays are views of `plan.estimator`, and their layout depends on the current number of samples.
    """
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
    """Return how many of the labels' units make a metre, as the mean of the two axes."""
    scale = plan.calibration[0].scale
    return float(abs(scale[0]) + abs(scale[1])) / 2
