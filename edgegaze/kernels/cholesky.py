"""Small normal equations, written out because Numba's np.linalg needs SciPy."""

from edgegaze.kernels.jit import Array, kernel

# A pivot that has shrunk to this share of its diagonal entry belongs to a dependent column.
DEPENDENT = 1e-10


@kernel
def solve_packed(matrix: Array, right: Array, out: Array) -> float:
    """Solve A x = right for a positive semi-definite A (n, n), and return right . x.

    `matrix` holds A's lower triangle row by row, and is overwritten by the L D L^T factors. A dependent
    column gets the coefficient 0, which leaves the least-squares fit as good as the pseudo-inverse's.
    """
    size = out.shape[0]
    explained = 0.0
    row = 0
    for i in range(size):
        above = 0
        for j in range(i):
            entry = matrix[row + j]
            for k in range(j):
                entry -= matrix[row + k] * matrix[above + k]
            matrix[row + j] = entry
            above += j + 1
        pivot = diagonal = matrix[row + i]
        forward = right[i]
        above = 0
        for j in range(i):
            factor = matrix[row + j] * matrix[above + j]
            pivot -= factor * matrix[row + j]
            forward -= matrix[row + j] * out[j]
            matrix[row + j] = factor
            above += j + 1
        reciprocal = 1 / pivot if pivot > DEPENDENT * diagonal else 0.0
        matrix[row + i] = reciprocal
        out[i] = forward * reciprocal
        explained += forward * out[i]
        row += i + 1
    for i in range(size - 1, 0, -1):
        row -= i + 1
        for j in range(i):
            out[j] -= matrix[row + j] * out[i]
    return explained
