"""This module solves small normal equations by an L D L^T (Cholesky) factorisation.

It is written out because Numba's np.linalg needs SciPy.
"""

import numpy as np

from edgegaze.kernels.support.jit import Array, kernel

DEPENDENT = 1e-10
"""A pivot that has shrunk to this share of its diagonal entry belongs to a dependent column. Raising it drops
more of the nearly dependent columns."""


@kernel
def solve_packed(matrix: Array, right: Array, out: Array) -> float:
    """Solve A x = right for a positive semi-definite A (n, n), and return right . x.

    matrix: A's lower triangle, row by row. It is overwritten by L, with 1 / D on the diagonal.
    right:  (n,) the right-hand side
    out:    (n,) receives x. It may be `right`.

    A dependent column gets the coefficient 0, which leaves the least-squares fit as good as the
    pseudo-inverse's.
    """
    # Slices avoid Numba's test for a negative index, which would cost as much as these short loops.
    size = out.shape[0]
    explained = 0.0
    for i in range(size):
        row = matrix[i * (i + 1) // 2 :]
        above = matrix
        for j in range(i):
            entry = row[j]
            for k in range(j):
                entry -= row[k] * above[k]
            row[j] = entry
            above = above[j + 1 :]
        pivot, forward = row[i], right[i]
        above = matrix
        for j in range(i):
            factor = row[j] * above[j]
            pivot -= factor * row[j]
            forward -= row[j] * out[j]
            row[j] = factor
            above = above[j + 1 :]
        row[i] = 1 / pivot if pivot > DEPENDENT * row[i] else 0.0
        out[i] = forward * row[i]
        explained += forward * out[i]
    for i in range(size - 1, 0, -1):
        row, solved = matrix[i * (i + 1) // 2 :], out[i]
        for j in range(i):
            out[j] -= row[j] * solved
    return explained


@kernel
def log_determinant(factors: Array, size: int) -> float:
    """Return the log determinant of a positive definite (size, size) matrix.

    `factors` is what `solve_packed` has left in its place.
    """
    total = 0.0
    for i in range(size):
        total -= np.log(factors[i * (i + 3) // 2])
    return total


@kernel
def invert_factor(factors: Array, size: int) -> None:
    """Replace the L of the `factors` that `solve_packed` has left with its inverse, for `inverse_entry`."""
    for i in range(size):
        row, above = factors[i * (i + 1) // 2 :], factors
        for k in range(i):
            factor = row[k]
            for j in range(k):
                row[j] -= factor * above[j]
            row[k], above = -factor, above[k + 1 :]


@kernel
def inverse_entry(inverted: Array, size: int, row: int, column: int) -> float:
    """Return the entry at `row` and `column` of the inverse of a (size, size) matrix.

    `inverted` is what `invert_factor` has left, and `column` must not exceed `row`.
    """
    own = inverted[row * (row + 1) // 2 :]
    entry = own[row] * (own[column] if column < row else 1.0)
    for k in range(row + 1, size):
        below = inverted[k * (k + 1) // 2 :]
        entry += below[row] * below[column] * below[k]
    return float(entry)
