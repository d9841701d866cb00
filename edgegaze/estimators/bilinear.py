"""This module fits a bilinear model that separates gaze from errors in the crop's position.

The method is that of Ono, Okabe and Sato, "Gaze estimation from low resolution images".

A *positioning* is one deliberate misplacement of the crop on the eye, used in training.

A *plan* is a named tuple of the prediction kernel's parameters and scratch space.
"""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array
from edgegaze.errors import InputError
from edgegaze.estimators.base import Estimator
from edgegaze.estimators.checks import checked_amount, checked_arrays, checked_count
from edgegaze.estimators.svd import mode_basis
from edgegaze.kernels.solvers.als import BilinearPlan, bilinear_gaze, scratch_size

MAX_RANK_PRODUCT = 4096
"""The largest product of the two ranks. B's Gram tensor has the square of this many entries, which is 134 MB
while a plan is made, so raising it allows larger models that need more memory."""
MAX_ITERATIONS = 10_000
"""The largest `max_iterations` that is accepted. Raising it allows slower predictions."""


class Bilinear(Estimator):
    """An estimator that models a crop as d = B (a x b), for a gaze vector a and a positioning vector b.

    This is equation 5 of Ono, Okabe and Sato, "Gaze estimation from low resolution images". It is fitted by
    N-mode SVD, and predicts by alternating least squares.

    gaze_rank:        R, the length of a, which is 2 or more. Samples of a lower rank give a shorter one.
    positioning_rank: S, the most entries in b. Raising it models more kinds of misplacement, and is
                      slower.
    threshold:        a prediction stops once an iteration explains less than this share of the crop's sum of
                      squares. Raising it stops sooner.
    max_iterations:   the most iterations of one prediction
    """

    gaze_kernel = staticmethod(bilinear_gaze)

    def __init__(
        self,
        *,
        gaze_rank: int = 4,
        positioning_rank: int = 16,
        threshold: float = 0.01,
        max_iterations: int = 20,
    ) -> None:
        self.gaze_rank, self.positioning_rank = gaze_rank, positioning_rank
        self.threshold, self.max_iterations = threshold, max_iterations

    def check_parameters(self) -> None:
        """Raise an `InputError` if a rank, the threshold or the number of iterations is out of range."""
        checked_count("the gaze rank", self.gaze_rank)
        checked_count("the positioning rank", self.positioning_rank)
        checked_amount("the threshold", self.threshold)
        checked_count("the number of iterations", self.max_iterations)
        if self.gaze_rank < 2:
            raise InputError("the gaze rank must be 2 or more: a gaze vector loses its length")
        if self.gaze_rank * self.positioning_rank > MAX_RANK_PRODUCT:
            raise InputError(f"the product of the two ranks must not exceed {MAX_RANK_PRODUCT}")
        if self.max_iterations > MAX_ITERATIONS:
            raise InputError(f"the number of iterations must not exceed {MAX_ITERATIONS}")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model by N-mode SVD, and return this estimator.

        `X`, `y` and the errors are as in `Estimator.fit`, and 3 different targets are needed. If `X` is 2-D
        and every target has equally many rows, a target's rows are taken as its positionings.
        """
        samples, targets = self._begin_fit(X, y, least=3, gathers=True)
        tensor = samples.astype(np.float64)
        gaze_vectors = mode_basis(tensor, 0, self.gaze_rank)
        positioning_vectors = mode_basis(tensor, 1, self.positioning_rank)
        self.check_ranks(samples.shape[2], gaze_vectors.shape[1], positioning_vectors.shape[1])
        # Equation 4 multiplies the core by the pixel basis that it was projected on, so the two cancel.
        b_tensor = positioning_vectors.T @ np.tensordot(gaze_vectors, tensor, axes=(0, 0))
        self._arrays = self.from_arrays(
            {
                "b_matrix": b_tensor.T.reshape(samples.shape[2], -1),
                "gaze_vectors": gaze_vectors,
                "positioning_vectors": positioning_vectors,
                "targets": targets,
                "threshold": np.array(self.threshold),
                "max_iterations": np.array(self.max_iterations),
            }
        ).arrays()
        return self

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the fitted estimator that gave these `arrays()`, or raise an `InputError`.

        `b_matrix` is (K, R S), with the paper's order of columns: the gaze index runs fastest.
        """
        checked, lengths = checked_arrays(
            arrays,
            b_matrix="KC",
            gaze_vectors="IR",
            positioning_vectors="JS",
            targets="I2",
            threshold="",
            max_iterations="",
        )
        if lengths["C"] != lengths["R"] * lengths["S"] or lengths["I"] < 3:
            raise InputError("the B matrix does not fit the gaze and positioning vectors")
        estimator = cls(
            gaze_rank=lengths["R"],
            positioning_rank=lengths["S"],
            threshold=float(checked["threshold"]),
            max_iterations=int(checked["max_iterations"]),
        )
        estimator.check_parameters()
        cls.check_ranks(lengths["K"], lengths["R"], lengths["S"])
        estimator._arrays = checked
        return estimator

    @property
    def size(self) -> int:
        """K, the length of the vectors that it was fitted to."""
        return len(self.arrays()["b_matrix"])

    def plan(self) -> BilinearPlan:
        """Return a new plan for `bilinear_gaze`, with B's Gram tensor precomputed."""
        arrays = self.arrays()
        gazes = arrays["gaze_vectors"].astype(np.float64)
        positionings = arrays["positioning_vectors"].astype(np.float64)
        gaze_rank, positioning_rank = gazes.shape[1], positionings.shape[1]
        b_tensor = arrays["b_matrix"].reshape(-1, positioning_rank, gaze_rank).T
        gram = packed_gram(b_tensor)
        lengths = np.linalg.norm(gazes, axis=1, keepdims=True)
        return BilinearPlan(
            basis=b_tensor.reshape(gaze_rank * positioning_rank, -1).copy(),
            gram=gram,
            gaze_vectors=gazes,
            unit_gaze_vectors=gazes / np.where(lengths > 0, lengths, 1),
            positioning_columns=positionings.T.copy(),
            half_energies=packed_pairs(gazes) @ gram @ packed_pairs(positionings).T / 2,
            targets=arrays["targets"].copy(),
            threshold=float(arrays["threshold"]),
            max_iterations=int(arrays["max_iterations"]),
            gaze_vector=np.zeros(gaze_rank),
            positioning_vector=np.zeros(positioning_rank),
            scratch=np.zeros(scratch_size(gaze_rank, positioning_rank, len(positionings))),
        )

    @staticmethod
    def check_ranks(pixels: int, gaze_rank: int, positioning_rank: int) -> None:
        """Raise an `InputError` if so many `pixels` cannot determine vectors of both these ranks."""
        if gaze_rank + positioning_rank > pixels:
            raise InputError(
                f"the ranks {gaze_rank} and {positioning_rank} add up to more than the crop's "
                f"{pixels} pixels: lower them, or use a larger crop"
            )


def packed_gram(b_tensor: Array) -> Array:
    """Return the Gram tensor B^T B of `b_tensor` (R, S, ..., K), as (pairs of R, pairs of S, ...).

    A pair is an entry of a lower triangle. The tensor is made symmetric in each mode, so that contracting it
    with `packed_pairs` gives |B (a x b ...)|^2.
    """
    ranks = b_tensor.shape[:-1]
    rows = b_tensor.reshape(-1, b_tensor.shape[-1]).astype(np.float64)
    gram = (rows @ rows.T).reshape(ranks + ranks)
    for done, rank in enumerate(ranks):
        gram = np.moveaxis(gram, len(ranks) - done, 1)
        first, second = np.tril_indices(rank)
        gram = np.moveaxis(gram[first, second] + gram[second, first], 0, -1) / 2
    return np.ascontiguousarray(gram)


def packed_pairs(vectors: Array) -> Array:
    """Return the lower triangle of v v^T for each row v of `vectors` (N, n), as (N, n (n + 1) / 2).

    Each entry off the diagonal is counted twice.
    """
    first, second = np.tril_indices(vectors.shape[1])
    return np.asarray(vectors[:, first] * vectors[:, second] * np.where(first == second, 1, 2))
