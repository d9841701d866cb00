"""This module finds singular vectors from the smaller Gram matrix, several times faster than a full SVD."""

import numpy as np

from edgegaze.arrays import Array

NOISE = 1e-12
"""The share of the largest squared singular value under which one is dropped. Singular values below a
millionth of the largest are the rounding noise of float32 samples. Raising it lowers the numerical rank."""


def left_singular(matrix: Array, rank: int | None = None) -> tuple[Array, Array]:
    """Return U (N, r) and the squared singular values (r,) of a float64 `matrix` (N, K), largest first.

    r is the matrix's numerical rank, or `rank` if that is smaller.
    """
    wide = matrix.shape[0] <= matrix.shape[1]
    energies, vectors = np.linalg.eigh(matrix @ matrix.T if wide else matrix.T @ matrix)
    kept = np.flatnonzero(energies > NOISE * energies[-1])[::-1][:rank]
    energies, vectors = energies[kept], vectors[:, kept]
    return (vectors if wide else matrix @ (vectors / np.sqrt(energies))), energies


def mode_basis(tensor: Array, mode: int, rank: int) -> Array:
    """Return the basis U (length of the axis, r) of the axis `mode` in the N-mode SVD of a `tensor`.

    r is at most `rank`. The columns' signs are fixed, so that the result does not depend on the LAPACK in
    use.
    """
    basis, _ = left_singular(np.moveaxis(tensor, mode, 0).reshape(tensor.shape[mode], -1), rank)
    largest = basis[np.abs(basis).argmax(axis=0), np.arange(basis.shape[1])]
    return np.asarray(basis * np.sign(largest))
