"""Nicolls, "Gaze estimation using appearance models": gaze as a linear function of the pixels."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Floats
from edgegaze.estimators.base import Estimator
from edgegaze.estimators.checks import checked_amount, checked_arrays, checked_count, checked_samples
from edgegaze.estimators.ridge import Ridge
from edgegaze.kernels.solvers.linear import LinearPlan, linear_gaze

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
        self.ridge, self.dimensions = ridge, dimensions

    def check_parameters(self) -> None:
        if self.ridge is not None:
            checked_amount("ridge", self.ridge)
        if self.dimensions is not None:
            checked_count("dimensions", self.dimensions)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples, targets = self._begin_fit(X, y)
        exact = self._is_exact(samples)
        problem, groups = self._problem(samples, targets, centred=not exact)
        ridge = 0.0 if exact else problem.hold_out(groups, RIDGES)[0] if self.ridge is None else self.ridge
        weights, intercept = problem.solve(ridge)
        return self._adopt({"weights": weights, "intercept": intercept, "ridge": np.array(ridge)})

    def hold_one_out(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """As for any estimator, but a ridge fit takes one decomposition, and one ridge for all targets."""
        self.check_parameters()
        samples, targets = checked_samples(X, y)
        if self._is_exact(samples) or self.dimensions or self.ridge == 0:
            return super().hold_one_out(samples, targets)
        problem, groups = self._problem(samples, targets, centred=True)
        _, estimates = problem.hold_out(groups, RIDGES if self.ridge is None else np.array([self.ridge]))
        return estimates.reshape(len(targets), -1, 2).astype(np.float32)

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

    def _problem(self, samples: Array, targets: Array, *, centred: bool) -> tuple[Ridge, Array]:
        """The regression on all I J rows, and which of the different targets each row has."""
        labels = np.repeat(targets, samples.shape[1], axis=0)
        problem = Ridge(samples.reshape(len(labels), -1), labels, rank=self.dimensions, centred=centred)
        return problem, np.unique(labels, axis=0, return_inverse=True)[1].ravel()

    def _adopt(self, arrays: Mapping[str, Array]) -> Self:
        self._arrays, _ = checked_arrays(arrays, weights="2K", intercept="2", ridge="")
        return self
