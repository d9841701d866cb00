"""Alternating least squares for d = B (a x b) (Ono, Okabe and Sato, section 2.4).

I gazes, J positionings, K pixels, gaze rank R, positioning rank S. The crop is projected on B once; all else
works on that projection and on B's Gram tensor, so an iteration costs the same at any K.
"""

import math
from typing import NamedTuple

import numpy as np

from edgegaze.kernels.cholesky import solve_packed
from edgegaze.kernels.jit import Array, Floats, inline, kernel
from edgegaze.kernels.linear import project
from edgegaze.kernels.simplex import interpolate


class BilinearPlan(NamedTuple):
    """Arrays are float64 unless they are `Floats`. A pair is an entry of a lower triangle, row by row."""

    basis: Floats
    """(R S, K): B transposed, the positioning index running fastest."""
    gram: Array
    """(pairs of R, pairs of S): B^T B, made symmetric in each mode."""
    gaze_vectors: Array
    """(I, R)."""
    unit_gaze_vectors: Array
    """(I, R)."""
    positioning_columns: Array
    """(S, J)."""
    half_energies: Array
    """(I, J): |B (a_i x b_j)|^2 / 2."""
    targets: Floats
    """(I, 2)."""
    threshold: float
    max_iterations: int
    gaze_vector: Array
    """(R,): a, as last solved."""
    positioning_vector: Array
    """(S,): b, as last solved."""
    scratch: Array
    """(scratch_size(R, S, J),)."""


def scratch_size(gaze_rank: int, positioning_rank: int, positionings: int) -> int:
    largest = max(gaze_rank, positioning_rank)
    return gaze_rank * positioning_rank + max((gaze_rank + 1) * positionings, largest * (largest + 2))


@kernel
def bilinear_gaze(plan: BilinearPlan, vector: Floats, out: Floats) -> None:
    start, _, _ = separate(plan, vector)
    a, positioning_rank = plan.gaze_vector, plan.positioning_vector.shape[0]
    length = agreement = 0.0
    for r in range(a.shape[0]):
        length += a[r] * a[r]
        for s in range(positioning_rank):
            agreement += a[r] * plan.scratch[r * positioning_rank + s] * plan.positioning_columns[s, start]
    # (a, b) and (-a, -b) draw the same crop. Take the a that, at the positioning started from, draws
    # something like the crop and not its negative.
    scale = math.copysign(1 / math.sqrt(length), agreement)
    for r in range(a.shape[0]):
        a[r] *= scale
    interpolate(plan.unit_gaze_vectors, plan.targets, a, out)


@kernel
def separate(plan: BilinearPlan, vector: Floats) -> tuple[int, int, float]:
    """Leave the crop's a and b in the plan. Return the first positioning, the iterations and the cost f.

    Stops when an iteration lowers f by less than threshold |d|^2. The scratch space then begins with B^T d.
    """
    a, b, gram = plan.gaze_vector, plan.positioning_vector, plan.gram
    gaze_rank, positioning_rank = a.shape[0], b.shape[0]
    projection = plan.scratch[: plan.basis.shape[0]]
    spare = plan.scratch[plan.basis.shape[0] :]
    project(plan.basis, vector, projection)
    energy = 0.0
    for k in range(vector.shape[0]):
        energy += np.float64(vector[k]) * vector[k]

    gaze, positioning, explained = _best_pair(plan, projection, spare)
    for r in range(gaze_rank):
        a[r] = plan.gaze_vectors[gaze, r]
    for s in range(positioning_rank):
        b[s] = plan.positioning_columns[s, positioning]

    pairs = max(gram.shape[0], gram.shape[1])
    products, normal, right = spare[:pairs], spare[pairs : 2 * pairs], spare[2 * pairs :]
    iterations = 0
    while iterations < plan.max_iterations:
        iterations += 1
        # Equation 6, a = M^+ d, as (M^T M) a = M^T d.
        _pair_products(b, products)
        for p in range(gram.shape[0]):
            total = 0.0
            for q in range(gram.shape[1]):
                total += gram[p, q] * products[q]
            normal[p] = total
        for r in range(gaze_rank):
            total = 0.0
            for s in range(positioning_rank):
                total += projection[r * positioning_rank + s] * b[s]
            right[r] = total
        solve_packed(normal, right, a)

        # b = N^+ d, likewise.
        _pair_products(a, products)
        for q in range(gram.shape[1]):
            normal[q] = 0.0
        for p in range(gram.shape[0]):
            product = products[p]
            for q in range(gram.shape[1]):
                normal[q] += gram[p, q] * product
        for s in range(positioning_rank):
            total = 0.0
            for r in range(gaze_rank):
                total += projection[r * positioning_rank + s] * a[r]
            right[s] = total
        before, explained = explained, solve_packed(normal, right, b)
        if not abs(explained - before) >= plan.threshold * energy:
            break
    return positioning, iterations, energy - explained


@inline
def _best_pair(plan: BilinearPlan, projection: Array, spare: Array) -> tuple[int, int, float]:
    """The training gaze and positioning whose crop is most like d, and |d|^2 - f there."""
    gazes, gaze_rank = plan.gaze_vectors.shape
    positioning_rank, positionings = plan.positioning_columns.shape
    for r in range(gaze_rank):
        for j in range(positionings):
            total = 0.0
            for s in range(positioning_rank):
                total += projection[r * positioning_rank + s] * plan.positioning_columns[s, j]
            spare[r * positionings + j] = total
    best, best_gaze, best_positioning = -np.inf, 0, 0
    for i in range(gazes):
        for j in range(positionings):
            score = -plan.half_energies[i, j]
            for r in range(gaze_rank):
                score += plan.gaze_vectors[i, r] * spare[r * positionings + j]
            if score > best:
                best, best_gaze, best_positioning = score, i, j
    return best_gaze, best_positioning, 2 * best


@inline
def _pair_products(vector: Array, out: Array) -> None:
    """The lower triangle of v v^T, with each entry off the diagonal counted twice."""
    row = 0
    for i in range(vector.shape[0]):
        for j in range(i):
            out[row + j] = 2 * vector[i] * vector[j]
        out[row + i] = vector[i] * vector[i]
        row += i + 1
