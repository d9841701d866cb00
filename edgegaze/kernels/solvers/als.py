"""This module solves the bilinear model d = B (a x b) by alternating least squares.

It follows section 2.4 of Ono, Okabe and Sato, "Gaze estimation from low resolution images". d is the crop, a
the gaze vector, b the positioning vector (which describes the error in where the crop was cut), and f the
squared residual. There are I gazes, J positionings and K pixels, and a and b have the lengths R and S.

The crop is projected on B once. All else works on that projection and on B's Gram tensor, so an iteration
costs the same at any K.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
"""

import math
from typing import NamedTuple

import numpy as np

from edgegaze.kernels.solvers.simplex import interpolate
from edgegaze.kernels.support.cholesky import solve_packed
from edgegaze.kernels.support.fastmath import add_rows, dot, multiply
from edgegaze.kernels.support.jit import Array, Floats, inline, kernel


class BilinearPlan(NamedTuple):
    """A fitted bilinear model, and the scratch space to solve it.

    Arrays are float64 unless they are `Floats`. A pair is an entry of a lower triangle, row by row.
    """

    basis: Floats
    """(R S, K): B transposed, the positioning index running fastest."""
    gram: Array
    """(pairs of R, pairs of S): B^T B, made symmetric in each mode."""
    gaze_vectors: Array
    """(I, R): a of each training gaze."""
    unit_gaze_vectors: Array
    """(I, R): `gaze_vectors`, each scaled to unit length."""
    positioning_columns: Array
    """(S, J): b of each training positioning, as columns."""
    half_energies: Array
    """(I, J): |B (a_i x b_j)|^2 / 2."""
    targets: Floats
    """(I, 2): each training gaze, in the targets' units."""
    threshold: float
    """The share of |d|^2 by which an iteration must change f for another to follow."""
    max_iterations: int
    """The most iterations for one crop."""
    gaze_vector: Array
    """(R,): a, as last solved."""
    positioning_vector: Array
    """(S,): b, as last solved."""
    scratch: Array
    """(scratch_size(R, S, J),). It begins with the projection B^T d."""


def scratch_size(gaze_rank: int, positioning_rank: int, positionings: int) -> int:
    """Return the length of `BilinearPlan.scratch` for the ranks R and S, and J `positionings`."""
    largest = max(gaze_rank, positioning_rank)
    return gaze_rank * positioning_rank + max((gaze_rank + 1) * positionings, largest * (largest + 2))


@kernel
def bilinear_gaze(plan: BilinearPlan, vector: Floats, out: Floats) -> None:
    """Estimate the gaze of a normalised crop `vector` (K,), and write it to `out` (2,)."""
    start, _, _ = separate(plan, vector)
    read_gaze(plan, start, out)


@kernel
def separate(plan: BilinearPlan, vector: Floats) -> tuple[int, int, float]:
    """Solve for the a and b of a crop `vector` (K,), and leave them in the plan.

    It stops when an iteration lowers f by less than threshold |d|^2. Returns the index of the positioning
    that it started from, the number of iterations, and f.
    """
    multiply(plan.basis, vector, plan.scratch)
    energy = sum_of_squares(vector)
    start, explained = start_at_best_pair(plan, plan.half_energies, -np.inf)
    iterations = 0
    while iterations < plan.max_iterations:
        iterations += 1
        before, explained = explained, alternate(plan)
        if not abs(explained - before) >= plan.threshold * energy:
            break
    return start, iterations, energy - explained


@kernel
def start_at_best_pair(plan: BilinearPlan, half_energies: Array, to_beat: float) -> tuple[int, float]:
    """Set a and b to the training pair whose crop is most like d, if its |d|^2 - f is above `to_beat`.

    The plan's scratch must hold the projection B^T d, and `half_energies` (I, J) is as in the plan. Returns
    that pair's positioning index and its |d|^2 - f. If no pair beats `to_beat`, a and b are left alone, and
    the result is (0, `to_beat`).
    """
    gazes, gaze_rank = plan.gaze_vectors.shape
    positioning_rank, positionings = plan.positioning_columns.shape
    projection, spare = plan.scratch, plan.scratch[gaze_rank * positioning_rank :]
    scores = spare[gaze_rank * positionings :]
    for n in range(gaze_rank * positionings):
        spare[n] = 0.0
    for r in range(gaze_rank):
        products = spare[r * positionings : (r + 1) * positionings]
        add_rows(projection[r * positioning_rank :], plan.positioning_columns, products)
    best, gaze, positioning = to_beat / 2, -1, 0
    for i in range(gazes):
        for j in range(positionings):
            scores[j] = -half_energies[i, j]
        for r in range(gaze_rank):
            weight, products = plan.gaze_vectors[i, r], spare[r * positionings :]
            for j in range(positionings):
                scores[j] += weight * products[j]
        for j in range(positionings):
            if scores[j] > best:
                best, gaze, positioning = scores[j], i, j
    if gaze >= 0:
        for r in range(gaze_rank):
            plan.gaze_vector[r] = plan.gaze_vectors[gaze, r]
        for s in range(positioning_rank):
            plan.positioning_vector[s] = plan.positioning_columns[s, positioning]
    return positioning, 2 * best


@kernel
def alternate(plan: BilinearPlan) -> float:
    """Run one iteration of equation 6 on the plan's a and b, and return |d|^2 - f.

    It solves a = M^+ d and then b = N^+ d, each by its normal equations.
    """
    a, b, gram = plan.gaze_vector, plan.positioning_vector, plan.gram
    gaze_rank, positioning_rank = a.shape[0], b.shape[0]
    projection, spare = plan.scratch, plan.scratch[gaze_rank * positioning_rank :]
    pairs = max(gram.shape[0], gram.shape[1])
    products, normal, right = spare[:pairs], spare[pairs : 2 * pairs], spare[2 * pairs :]

    pair_products(b, products)
    multiply(gram, products, normal)
    for r in range(gaze_rank):
        right[r] = dot(b, projection[r * positioning_rank :])
    solve_packed(normal, right, a)

    pair_products(a, products)
    for q in range(gram.shape[1]):
        normal[q] = 0.0
    add_rows(products, gram, normal[: gram.shape[1]])
    for s in range(positioning_rank):
        right[s] = 0.0
    for r in range(gaze_rank):
        weight, row = a[r], projection[r * positioning_rank :]
        for s in range(positioning_rank):
            right[s] += weight * row[s]
    return solve_packed(normal, right, b)


@inline
def read_gaze(plan: BilinearPlan, start: int, out: Floats) -> None:
    """Scale the plan's a to unit length, and interpolate its gaze into `out` (2,).

    `start` is the index of the positioning that the solver began at.
    """
    a, positioning_rank = plan.gaze_vector, plan.positioning_vector.shape[0]
    agreement = 0.0
    for r in range(a.shape[0]):
        for s in range(positioning_rank):
            agreement += a[r] * plan.scratch[r * positioning_rank + s] * plan.positioning_columns[s, start]
    # (a, b) and (-a, -b) give the same crop. Take the a that, at the starting positioning, reconstructs
    # something like the crop and not its negative.
    scale = math.copysign(1 / math.sqrt(dot(a, a)), agreement)
    for r in range(a.shape[0]):
        a[r] *= scale
    interpolate(plan.unit_gaze_vectors, plan.targets, a, out)


@inline
def sum_of_squares(vector: Floats) -> float:
    """Return the squared length of a `vector` (K,), summed in float64."""
    total = 0.0
    for k in range(vector.shape[0]):
        total += np.float64(vector[k]) ** 2
    return total


@inline
def pair_products(vector: Array, out: Array) -> None:
    """Write the lower triangle of v v^T, for a `vector` v (n,), to `out` (n (n + 1) / 2,).

    Each entry off the diagonal is counted twice.
    """
    for i in range(vector.shape[0]):
        row, twice = out[i * (i + 1) // 2 :], 2 * vector[i]
        for j in range(i):
            row[j] = twice * vector[j]
        row[i] = vector[i] * vector[i]
