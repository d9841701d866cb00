"""From a gaze vector to a gaze: Ono, Okabe and Sato's interpolation, and their PCA baseline."""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.support.fastmath import multiply
from edgegaze.kernels.support.jit import Array, Floats, inline, kernel


class PcaPlan(NamedTuple):
    axes: Floats
    """(R, K)."""
    gaze_vectors: Array
    """(I, R) float64, about the origin and not the mean, which the distances do not depend on."""
    targets: Floats
    """(I, 2)."""
    gaze_vector: Array
    """(R,) float64 scratch."""


@kernel
def pca_gaze(plan: PcaPlan, vector: Floats, out: Floats) -> None:
    multiply(plan.axes, vector, plan.gaze_vector)
    interpolate(plan.gaze_vectors, plan.targets, plan.gaze_vector, out)


@kernel
def interpolate(gaze_vectors: Array, targets: Floats, query: Array, out: Floats) -> None:
    """Blend the targets (I, 2) of the three gaze vectors (I, R) nearest to query (R,).

    The answer is NaN if the query is not finite.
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
    """The s, t >= 0 with s + t <= 1 that minimise |q - s u - t v|, from those vectors' dot products."""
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
    """The w in [0, 1] that minimises |q - w e|^2, and that minimum less |q|^2."""
    if eq <= 0:
        return 0.0, 0.0
    weight = 1.0 if eq >= ee else eq / ee
    return weight, weight * (weight * ee - 2 * eq)


@inline
def _three_nearest(gaze_vectors: Array, query: Array) -> tuple[int, int, int]:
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
