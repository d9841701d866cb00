"""Solve d = B (a x b x c) by alternating least squares, where c stands for a head pose or a person.

Holding c still leaves a bilinear problem, which `edgegaze.kernels.solvers.als` solves for a and b.
There are L conditions, and c has T components.

The crop d has K pixels. The gaze vector a has R components and the positioning vector b has S. Training
had I gazes and J positionings.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.solvers.als import (
    BilinearPlan,
    alternate,
    pair_products,
    read_gaze,
    start_at_best_pair,
    sum_of_squares,
)
from edgegaze.kernels.support.cholesky import solve_packed
from edgegaze.kernels.support.fastmath import add_rows, multiply
from edgegaze.kernels.support.jit import Array, Floats, kernel


class TrilinearPlan(NamedTuple):
    """A fitted trilinear model, and the scratch space to solve it.

    Arrays are float64 unless they are `Floats`. A pair is an entry of a lower triangle, row by row.
    """

    held: BilinearPlan
    """The problem with c held still. Its Gram tensor and projection are scratch space here."""
    basis: Floats
    """(R S T, K): B transposed, the condition index running fastest."""
    gram: Array
    """(pairs of R x pairs of S, pairs of T)."""
    condition_vectors: Array
    """(L, T): c of each training condition."""
    half_energies: Array
    """(L, I, J): half the squared length of the crop that the model gives for each training sample."""
    condition_vector: Array
    """(T,): c, as last solved."""
    projection: Array
    """(R S, T) scratch: B^T d."""
    scratch: Array
    """(2, the greatest of `gram`'s two lengths)."""


@kernel
def trilinear_gaze(plan: TrilinearPlan, vector: Floats, out: Floats) -> None:
    """Write the gaze of the crop `vector` (K,) to `out` (2,)."""
    condition, positioning, _ = separate_modes(plan, vector)
    multiply(plan.projection, plan.condition_vectors[condition], plan.held.scratch)
    read_gaze(plan.held, positioning, out)


@kernel
def separate_modes(plan: TrilinearPlan, vector: Floats) -> tuple[int, int, float]:
    """Solve for the crop's a, b and c, and leave them in the plan.

    Returns the indices of the training condition and positioning that the search started from, and the
    squared residual.
    """
    held, c = plan.held, plan.condition_vector
    for row in range(plan.projection.shape[0]):
        multiply(plan.basis[row * c.shape[0] : (row + 1) * c.shape[0]], vector, plan.projection[row])
    energy = sum_of_squares(vector)

    explained, condition, positioning = -np.inf, 0, 0
    for candidate in range(plan.condition_vectors.shape[0]):
        multiply(plan.projection, plan.condition_vectors[candidate], held.scratch)
        start, best = start_at_best_pair(held, plan.half_energies[candidate], explained)
        if best > explained:
            explained, condition, positioning = best, candidate, start
    for t in range(c.shape[0]):
        c[t] = plan.condition_vectors[condition, t]

    for _ in range(held.max_iterations):
        _hold_condition(plan)
        alternate(held)
        before, explained = explained, _solve_condition(plan)
        if not abs(explained - before) >= held.threshold * energy:
            break
    return condition, positioning, energy - explained


@kernel
def _hold_condition(plan: TrilinearPlan) -> None:
    """Set up `plan.held` as the bilinear problem at the present c."""
    products, pairs = plan.scratch[0], plan.held.gram.shape[1]
    pair_products(plan.condition_vector, products)
    for p in range(plan.held.gram.shape[0]):
        multiply(plan.gram[p * pairs : (p + 1) * pairs], products, plan.held.gram[p])
    multiply(plan.projection, plan.condition_vector, plan.held.scratch)


@kernel
def _solve_condition(plan: TrilinearPlan) -> float:
    """Solve for c with a and b fixed, and return how much of the crop's squared length is explained."""
    a, b, c = plan.held.gaze_vector, plan.held.positioning_vector, plan.condition_vector
    gaze_pairs, positioning_pairs = plan.held.gram.shape
    weights, normal = plan.scratch[0], plan.scratch[1][: plan.gram.shape[1]]
    of_a, of_b = plan.held.scratch, plan.held.scratch[gaze_pairs:]
    pair_products(a, of_a)
    pair_products(b, of_b)
    _contract(of_a[:gaze_pairs], of_b[:positioning_pairs], plan.gram, weights, normal)
    _contract(a, b, plan.projection, weights, c)
    return solve_packed(normal, c, c)


@kernel
def _contract(first: Array, second: Array, matrix: Array, spare: Array, out: Array) -> None:
    """Set `out` to the flattened outer product of `first` and `second` times `matrix`, using `spare`."""
    for i in range(first.shape[0]):
        row = spare[i * second.shape[0] :]
        for j in range(second.shape[0]):
            row[j] = first[i] * second[j]
    for n in range(out.shape[0]):
        out[n] = 0.0
    add_rows(spare, matrix, out)
