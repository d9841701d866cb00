"""This module predicts gaze as a weighted sum of Gaussian radial basis functions, plus a linear term."""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.support.fastmath import add_rows, decay, dot, multiply
from edgegaze.kernels.support.jit import Floats, kernel


class KernelPlan(NamedTuple):
    """A fitted kernel regression, with K values in a vector, R dimensions, M centres and D outputs."""

    projection: Floats
    """(R, K): the map P into the space in which the Gaussians have unit width."""
    centres: Floats
    """(R, M): one centre in each column, so that the loops run along the long side."""
    offsets: Floats
    """(R + M + D,): the projected mean, half of each centre's squared length, and the intercept."""
    weights: Floats
    """(D, M): the Gaussians' weights W."""
    linear_weights: Floats
    """(D, K): the linear term L."""
    features: Floats
    """(R + M,) scratch."""


@kernel
def kernel_gaze(plan: KernelPlan, vector: Floats, out: Floats) -> None:
    """Estimate the gaze of a `vector` (K,), and write it to `out` (D,).

    z = P (vector - mean)
    out = W [exp(-|z - c|^2 / 2) for each centre c] + L vector + intercept
    """
    dimensions, count = plan.centres.shape
    z, gaussians = plan.features[:dimensions], plan.features[dimensions:]
    half_squares, intercept = plan.offsets[dimensions:], plan.offsets[dimensions + count :]
    multiply(plan.projection, vector, z)
    for i in range(dimensions):
        z[i] -= plan.offsets[i]
    half_square = np.float32(0.5) * dot(z, z)
    for i in range(count):
        gaussians[i] = -half_square - half_squares[i]
    add_rows(z, plan.centres, gaussians)
    for i in range(count):
        gaussians[i] = decay(abs(gaussians[i]))
    for i in range(len(intercept)):
        out[i] = dot(plan.weights[i], gaussians) + dot(plan.linear_weights[i], vector) + intercept[i]
