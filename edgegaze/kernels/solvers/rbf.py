"""Gaze as a weighted sum of Gaussian bumps, and a linear term."""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.support.fastmath import add_rows, decay, dot, multiply
from edgegaze.kernels.support.jit import Floats, kernel


class KernelPlan(NamedTuple):
    """K values in a vector, R dimensions, M centres, D outputs."""

    projection: Floats
    """(R, K)."""
    centres: Floats
    """(R, M): a column each, so that the loops run along the long side."""
    offsets: Floats
    """(R + M + D,): the projected mean, half of each centre's square, and the intercept."""
    weights: Floats
    """(D, M)."""
    linear_weights: Floats
    """(D, K)."""
    features: Floats
    """(R + M,) scratch."""


@kernel
def kernel_gaze(plan: KernelPlan, vector: Floats, out: Floats) -> None:
    """out = W [exp(-|z - c|^2 / 2) for each centre c] + L vector + intercept, for z = P (vector - mean)."""
    dimensions, count = plan.centres.shape
    z, bumps = plan.features[:dimensions], plan.features[dimensions:]
    half_squares, intercept = plan.offsets[dimensions:], plan.offsets[dimensions + count :]
    multiply(plan.projection, vector, z)
    for i in range(dimensions):
        z[i] -= plan.offsets[i]
    half_square = np.float32(0.5) * dot(z, z)
    for i in range(count):
        bumps[i] = -half_square - half_squares[i]
    add_rows(z, plan.centres, bumps)
    for i in range(count):
        bumps[i] = decay(abs(bumps[i]))
    for i in range(len(intercept)):
        out[i] = dot(plan.weights[i], bumps) + dot(plan.linear_weights[i], vector) + intercept[i]
