"""This module predicts gaze as two dot products.

It is equation 1 of Nicolls, "Gaze estimation using appearance models".
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.support.jit import Array, Floats, kernel


class LinearPlan(NamedTuple):
    """A fitted linear map from a vector of K values to a gaze."""

    weights: Floats
    """(2, K): the weights for x and for y."""
    intercept: Floats
    """(2,), in the targets' units."""


@kernel
def linear_gaze(plan: LinearPlan, vector: Array, out: Floats) -> None:
    """Set `out` (2,) to weights @ vector + intercept, for a float32 or uint8 `vector` (K,)."""
    weights = plan.weights
    x = y = np.float32(0)
    for k in range(vector.shape[0]):
        value = np.float32(vector[k])
        x += weights[0, k] * value
        y += weights[1, k] * value
    out[0] = x + plan.intercept[0]
    out[1] = y + plan.intercept[1]
