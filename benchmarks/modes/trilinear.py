"""Implement the extension that Ono, Okabe and Sato propose: one more mode, for the pose or the person."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.modes.solver import TrilinearPlan, trilinear_gaze
from edgegaze.arrays import Array
from edgegaze.errors import InputError
from edgegaze.estimators.base import Estimator
from edgegaze.estimators.bilinear import MAX_RANK_PRODUCT, Bilinear, packed_gram, packed_pairs
from edgegaze.estimators.checks import checked_arrays, checked_count, checked_samples
from edgegaze.estimators.svd import mode_basis


class Trilinear(Estimator):
    """Models a crop as d = B (a x b x c), where c stands for its condition: a pose, a session or a person.

    Samples are (I, L J, K): the samples of L `conditions`, joined along the positionings, so every condition
    must have the same targets and positionings. A crop's condition is solved for, never given. The other
    settings are `Bilinear`'s, and the condition rank T is the length of c.
    """

    gaze_kernel = staticmethod(trilinear_gaze)

    def __init__(
        self,
        *,
        conditions: int,
        gaze_rank: int = 6,
        positioning_rank: int = 9,
        condition_rank: int = 8,
        threshold: float = 1e-4,
        max_iterations: int = 20,
    ) -> None:
        self.conditions = checked_count("the number of conditions", conditions)
        self.condition_rank = min(checked_count("the condition rank", condition_rank), self.conditions)
        self.bilinear = Bilinear(
            gaze_rank=gaze_rank,
            positioning_rank=positioning_rank,
            threshold=threshold,
            max_iterations=max_iterations,
        )
        if gaze_rank * positioning_rank * self.condition_rank > MAX_RANK_PRODUCT:
            raise InputError(f"the product of the three ranks must not exceed {MAX_RANK_PRODUCT}")

    def check_parameters(self) -> None:
        """Check the settings that are shared with `Bilinear`."""
        self.bilinear.check_parameters()

    def fit(self, samples: ArrayLike, targets: ArrayLike) -> Self:
        """Fit to `samples` (I, L J, K) and `targets` (I, 2) by N-mode SVD, and return this estimator.

        Raises InputError if the samples do not divide into L conditions, or the ranks add up to more than K.
        """
        samples, targets = checked_samples(samples, targets, least=3)
        gazes, joined, pixels = samples.shape
        if joined % self.conditions:
            raise InputError(
                f"{joined} samples a target cannot be {self.conditions} conditions of equal size"
            )
        self._check_ranks(pixels)
        tensor = samples.reshape(gazes, self.conditions, -1, pixels).astype(np.float64)
        bases = {
            "gaze_vectors": mode_basis(tensor, 0, self.bilinear.gaze_rank),
            "condition_vectors": mode_basis(tensor, 1, self.condition_rank),
            "positioning_vectors": mode_basis(tensor, 2, self.bilinear.positioning_rank),
        }
        b_tensor = np.einsum("iljk,ir,lt,js->ktsr", tensor, *bases.values(), optimize=True)
        rest = {
            "b_tensor": b_tensor.reshape(*b_tensor.shape[:2], -1),
            "targets": targets,
            "threshold": np.array(self.bilinear.threshold),
            "max_iterations": np.array(self.bilinear.max_iterations),
        }
        self._arrays = self.from_arrays(bases | rest).arrays()
        return self

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Rebuild a fitted estimator from its `arrays`, or raise InputError if they are inconsistent.

        `b_tensor` is (K, T, R S): a B matrix for each component of c.
        """
        own, lengths = checked_arrays(arrays, b_tensor="KTC", condition_vectors="LT")
        bilinear = _held({**arrays, **own})
        estimator = cls(
            conditions=lengths["L"],
            gaze_rank=bilinear.gaze_rank,
            positioning_rank=bilinear.positioning_rank,
            condition_rank=lengths["T"],
            threshold=bilinear.threshold,
            max_iterations=bilinear.max_iterations,
        )
        if lengths["T"] > lengths["L"]:
            raise InputError("the condition vectors are longer than there are conditions")
        estimator._check_ranks(lengths["K"])
        estimator._arrays = bilinear.arrays() | own
        del estimator._arrays["b_matrix"]
        return estimator

    @property
    def size(self) -> int:
        """Return K, the number of pixels in a crop."""
        return len(self.arrays()["b_tensor"])

    def plan(self) -> TrilinearPlan:
        """Return the precomputed products and fresh scratch space for `trilinear_gaze`."""
        arrays = self.arrays()
        held = _held(arrays).plan()
        conditions = arrays["condition_vectors"].astype(np.float64)
        ranks = len(held.gaze_vector), len(held.positioning_vector), conditions.shape[1]
        b_tensor = arrays["b_tensor"].reshape(-1, *ranks[::-1]).T
        gram = packed_gram(b_tensor)
        by_condition = np.moveaxis(gram @ packed_pairs(conditions).T, 2, 0)
        energies = packed_pairs(held.gaze_vectors) @ by_condition @ packed_pairs(held.positioning_columns.T).T
        gram = gram.reshape(-1, gram.shape[2])
        return TrilinearPlan(
            held=held,
            basis=b_tensor.reshape(-1, self.size).copy(),
            gram=gram,
            condition_vectors=conditions,
            half_energies=np.ascontiguousarray(energies / 2),
            condition_vector=np.zeros(ranks[2]),
            projection=np.zeros((ranks[0] * ranks[1], ranks[2])),
            scratch=np.zeros((2, max(gram.shape))),
        )

    def _check_ranks(self, pixels: int) -> None:
        """Raise InputError if the three ranks add up to more than the crop's `pixels`."""
        total = self.bilinear.gaze_rank + self.bilinear.positioning_rank + self.condition_rank
        if total > pixels:
            raise InputError(f"the three ranks add up to {total}, more than the crop's {pixels} pixels")


def _held(arrays: Mapping[str, Array]) -> Bilinear:
    """Return the bilinear model of c's first component, which has the shapes of the model at any c."""
    return Bilinear.from_arrays({**arrays, "b_matrix": arrays["b_tensor"][:, 0]})
