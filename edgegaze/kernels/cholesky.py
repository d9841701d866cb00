"""Small normal equations, written out because Numba's np.linalg needs SciPy."""

from edgegaze.kernels.jit import Array, kernel

# A pivot that has shrunk to this share of its diagonal entry belongs to a dependent column.
DEPENDENT = 1e-10


@kernel
def solve_packed(matrix: Array, right: Array, out: Array) -> float:
    """Solve A x = right for a positive semi-definite A (n, n), and return right . x.

    `matrix` holds A's lower triangle row by row, and is overwritten by the L D L^T factors. A dependent
    column gets the coefficient 0, which leaves the least-squares fit as good as the pseudo-inverse's.
    `out` may be `right`.
    """
    # Slices, because a computed index costs Numba's test for a negative one: as much as these short loops.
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
