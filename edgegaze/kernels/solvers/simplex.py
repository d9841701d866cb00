"""This module interpolates a gaze between the three nearest training gazes, and holds the PCA baseline.

Both are from Ono, Okabe and Sato, "Gaze estimation from low resolution images". A *gaze vector* is a crop's R
coordinates in a model's subspace.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.support.fastmath import multiply
from edgegaze.kernels.support.jit import Array, Floats, inline, kernel


class PcaPlan(NamedTuple):
    """A fitted PCA baseline, with K values in a vector, R principal components and I training gazes."""

    axes: Floats
    """(R, K): the principal components."""
    gaze_vectors: Array
    """(I, R) float64. They are projected without subtracting the mean, which does not change distances."""
    targets: Floats
    """(I, 2): each training gaze, in the targets' units."""
    gaze_vector: Array
    """(R,) float64 scratch."""


@kernel
def pca_gaze(plan: PcaPlan, vector: Floats, out: Floats) -> None:
    """Project a `vector` (K,) on the principal components, and interpolate its gaze into `out` (2,)."""
    multiply(plan.axes, vector, plan.gaze_vector)
    interpolate(plan.gaze_vectors, plan.targets, plan.gaze_vector, out)


@kernel
def interpolate(gaze_vectors: Array, targets: Floats, query: Array, out: Floats) -> None:
    """Blend the `targets` (I, 2) of the three `gaze_vectors` (I, R) nearest to `query` (R,) into `out` (2,).

    The weights are the barycentric coordinates of the nearest point in their triangle. The answer is NaN if
    the query is not finite.
    """
    first, second, third = _three_nearest(gaze_vectors, query)
    if third < 0:
        out[0] = out[1] = np.nan
        return
    uu = uv = vv = uq = vq = 0.0
    for r in range(query.shape[0]):
        u = gaze_vectors[second, r] - gaze_vectors[first, r]
        v = gaze_vectors[third, r] - gaze_vectors[first, r]
        q = query[r] - gaze_vectors[first, r]
        uu += u * u
        uv += u * v
        vv += v * v
        uq += u * q
        vq += v * q
    s, t = simplex_weights(uu, uv, vv, uq, vq)
    for axis in range(2):
        out[axis] = (1 - s - t) * targets[first, axis] + s * targets[second, axis] + t * targets[third, axis]


@inline
def simplex_weights(uu: float, uv: float, vv: float, uq: float, vq: float) -> tuple[float, float]:
    """Return the s, t >= 0 with s + t <= 1 that minimise |q - s u - t v|.

    The parameters are those vectors' dot products: `uv` is u . v, and so on.
    """
    determinant = uu * vv - uv * uv
    if determinant > 1e-12 * uu * vv:
        s = (uq * vv - vq * uv) / determinant
        t = (vq * uu - uq * uv) / determinant
        if s >= 0 and t >= 0 and s + t <= 1:
            return s, t
    # Outside the triangle, or with a flat one, the best point lies on an edge.
    on_u, cost_u = _along_edge(uu, uq)
    on_v, cost_v = _along_edge(vv, vq)
    between, cost_between = _along_edge(uu - 2 * uv + vv, vq - uq - uv + uu)
    if cost_between + uu - 2 * uq < min(cost_u, cost_v):
        return 1 - between, between
    if cost_u <= cost_v:
        return on_u, 0.0
    return 0.0, on_v


@inline
def _along_edge(ee: float, eq: float) -> tuple[float, float]:
    """Return the w in [0, 1] that minimises |q - w e|^2, and that minimum less |q|^2."""
    if eq <= 0:
        return 0.0, 0.0
    weight = 1.0 if eq >= ee else eq / ee
    return weight, weight * (weight * ee - 2 * eq)


@inline
def _three_nearest(gaze_vectors: Array, query: Array) -> tuple[int, int, int]:
    """Return the indices of the three gaze vectors nearest to `query`, in order, or -1 for any not found."""
    first = second = third = -1
    nearest = next_nearest = farthest = np.inf
    for i in range(gaze_vectors.shape[0]):
        distance = 0.0
        for r in range(query.shape[0]):
            difference = gaze_vectors[i, r] - query[r]
            distance += difference * difference
        if distance < nearest:
            first, second, third = i, first, second
            nearest, next_nearest, farthest = distance, nearest, next_nearest
        elif distance < next_nearest:
            second, third = i, second
            next_nearest, farthest = distance, next_nearest
        elif distance < farthest:
            third, farthest = i, distance
    return first, second, third
