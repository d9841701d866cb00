"""Nicolls, "Gaze estimation using appearance models": gaze as a linear function of the pixels."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Floats
from edgegaze.estimators.base import (
    Estimator,
    checked_amount,
    checked_arrays,
    checked_count,
    checked_samples,
    target_groups,
)
from edgegaze.estimators.svd import left_singular
from edgegaze.kernels.linear import LinearPlan, linear_gaze

# In units of a centred pixel's mean sum of squares, so they suit any scale and number of samples.
RIDGES = np.logspace(-4, 3, 15)


class MinNorm(Estimator):
    """The weights of least norm that fit the samples: w = X (X^T X)^-1 y (equation 5).

    With one positioning and no `ridge`, exactly that. With more, an exact fit would learn the noise, so there
    is an intercept and a ridge term, chosen by holding out one target at a time unless `ridge` gives it.
    `dimensions` confines the weights to that many principal directions of the samples (section 5).
    """

    gaze_kernel = staticmethod(linear_gaze)

    def __init__(self, *, ridge: float | None = None, dimensions: int | None = None) -> None:
        self.ridge = None if ridge is None else checked_amount("ridge", ridge)
        self.dimensions = None if dimensions is None else checked_count("dimensions", dimensions)

    def fit(self, samples: ArrayLike, targets: ArrayLike) -> Self:
        samples, targets = checked_samples(samples, targets)
        exact = self._is_exact(samples)
        problem = _Regression(samples, targets, self.dimensions, centred=not exact)
        ridge = 0.0 if exact else problem.best_ridge() if self.ridge is None else self.ridge
        weights, intercept = problem.solve(ridge)
        return self._adopt({"weights": weights, "intercept": intercept, "ridge": np.array(ridge)})

    def hold_one_out(self, samples: ArrayLike, targets: ArrayLike) -> Floats:
        """As for any estimator, but a ridge fit takes one decomposition, and one ridge for all targets."""
        samples, targets = checked_samples(samples, targets)
        if self._is_exact(samples) or self.dimensions or self.ridge == 0:
            return super().hold_one_out(samples, targets)
        problem = _Regression(samples, targets, None, centred=True)
        residuals = problem.held_out_residuals(RIDGES if self.ridge is None else np.array([self.ridge]))
        best = residuals[_mean_lengths(residuals).argmin()]
        return np.asarray(targets[:, None] - best.reshape(len(targets), -1, 2), np.float32)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        return cls()._adopt(arrays)

    @property
    def size(self) -> int:
        return int(self.arrays()["weights"].shape[1])

    def plan(self) -> LinearPlan:
        arrays = self.arrays()
        return LinearPlan(arrays["weights"].copy(), arrays["intercept"].copy())

    def _is_exact(self, samples: Array) -> bool:
        return samples.shape[1] == 1 and self.ridge is None

    def _adopt(self, arrays: Mapping[str, Array]) -> Self:
        self._arrays, _ = checked_arrays(arrays, weights="2K", intercept="2", ridge="")
        return self


class _Regression:
    """The samples as N = I J rows, decomposed once for every ridge."""

    def __init__(self, samples: Array, targets: Array, dimensions: int | None, *, centred: bool) -> None:
        self.rows = samples.reshape(-1, samples.shape[2]).astype(np.float64)
        self.labels = np.repeat(targets, samples.shape[1], axis=0)
        self.mean_row = self.rows.mean(axis=0) * centred
        self.mean_label = targets.mean(axis=0) * centred
        self.rows -= self.mean_row
        self.ridge_unit = np.vdot(self.rows, self.rows) / samples.shape[2]
        self.basis, self.energies = left_singular(self.rows, dimensions)
        self.coordinates = self.basis.T @ (self.labels - self.mean_label)

    def solve(self, ridge: float) -> tuple[Array, Array]:
        """The weights (2, K) and the intercept (2,)."""
        dual = self.basis @ (self.coordinates / (self.energies + ridge * self.ridge_unit)[:, None])
        weights = dual.T @ self.rows
        return weights, self.mean_label - weights @ self.mean_row

    def best_ridge(self) -> float:
        return float(RIDGES[_mean_lengths(self.held_out_residuals(RIDGES)).argmin()])

    def held_out_residuals(self, ridges: Array) -> Array:
        """Each row's residual (ridges, N, 2) had its target been left out of a centred fit.

        With the hat matrix H = U diag(shrinkage) U^T, a target's residuals e become (1 - H_tt)^-1 e.
        """
        count = len(self.rows)
        # The intercept is one more direction, which is never shrunk.
        basis = np.column_stack([self.basis, np.full(count, count**-0.5)])
        shrinkages = np.ones((len(ridges), basis.shape[1]))
        shrinkages[:, :-1] = self.energies / (self.energies + ridges[:, None] * self.ridge_unit)
        residuals = self.labels - basis @ (shrinkages[:, :, None] * (basis.T @ self.labels))
        for held in target_groups(self.labels):
            block = basis[held]
            if len(block) <= basis.shape[1]:
                hats = (block * shrinkages[:, None]) @ block.T
                residuals[:, held] = np.linalg.solve(np.eye(len(block)) - hats, residuals[:, held])
            else:  # Woodbury's identity, as there are fewer directions than rows.
                inner = np.eye(basis.shape[1]) / shrinkages[:, None] - block.T @ block
                residuals[:, held] += block @ np.linalg.solve(inner, block.T @ residuals[:, held])
        return np.asarray(residuals)


def _mean_lengths(residuals: Array) -> Array:
    return np.asarray(np.linalg.norm(residuals, axis=2).mean(axis=1))
