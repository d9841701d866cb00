"""This module fits gaze as a linear function of the pixels.

The method is that of Nicolls, "Gaze estimation using appearance models".

A *positioning* is one deliberate misplacement of the crop on the eye, used in training.

A *plan* is a named tuple of the prediction kernel's parameters.
"""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Floats
from edgegaze.estimators.base import Estimator
from edgegaze.estimators.checks import checked_amount, checked_arrays, checked_count, checked_samples
from edgegaze.estimators.ridge import Ridge
from edgegaze.kernels.solvers.linear import LinearPlan, linear_gaze

RIDGES = np.logspace(-4, 3, 15)
"""The ridge strengths that cross-validation chooses from, in units of a centred pixel's mean sum of squares,
so that they suit any scale and number of samples. A stronger ridge shrinks the weights more."""


class MinNorm(Estimator):
    """A linear estimator with the weights of least norm that fit the samples: w = X (X^T X)^-1 y.

    This is equation 5 of Nicolls, "Gaze estimation using appearance models", and is used exactly with one
    positioning and no `ridge`. With more positionings an exact fit would learn the noise, so there is an
    intercept and a ridge term.

    ridge:      the ridge's strength, in units of a centred pixel's mean sum of squares. Raising it shrinks
                the weights. By default it is chosen by holding out one target at a time.
    dimensions: if given, the weights are confined to so many principal directions of the samples (section 5)
    """

    gaze_kernel = staticmethod(linear_gaze)

    def __init__(self, *, ridge: float | None = None, dimensions: int | None = None) -> None:
        self.ridge, self.dimensions = ridge, dimensions

    def check_parameters(self) -> None:
        """Raise an `InputError` if `ridge` or `dimensions` is given and out of range."""
        if self.ridge is not None:
            checked_amount("ridge", self.ridge)
        if self.dimensions is not None:
            checked_count("dimensions", self.dimensions)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the weights, and return this estimator. `X`, `y` and the errors are as in `Estimator.fit`."""
        samples, targets = self._begin_fit(X, y)
        exact = self._is_exact(samples)
        problem, groups = self._problem(samples, targets, centred=not exact)
        ridge = 0.0 if exact else problem.hold_out(groups, RIDGES)[0] if self.ridge is None else self.ridge
        weights, intercept = problem.solve(ridge)
        return self._adopt({"weights": weights, "intercept": intercept, "ridge": np.array(ridge)})

    def hold_one_out(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Return each vector's gaze (I, J, 2) with its target left out, as `Estimator.hold_one_out` does.

        A ridge fit without `dimensions` takes only one decomposition, and uses one ridge for all targets.
        """
        self.check_parameters()
        samples, targets = checked_samples(X, y)
        if self._is_exact(samples) or self.dimensions or self.ridge == 0:
            return super().hold_one_out(samples, targets)
        problem, groups = self._problem(samples, targets, centred=True)
        _, estimates = problem.hold_out(groups, RIDGES if self.ridge is None else np.array([self.ridge]))
        return estimates.reshape(len(targets), -1, 2).astype(np.float32)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the fitted estimator that gave these `arrays()`, or raise an `InputError`."""
        return cls()._adopt(arrays)

    @property
    def size(self) -> int:
        """K, the length of the vectors that it was fitted to."""
        return int(self.arrays()["weights"].shape[1])

    def plan(self) -> LinearPlan:
        """Return a new plan for `linear_gaze`."""
        arrays = self.arrays()
        return LinearPlan(arrays["weights"].copy(), arrays["intercept"].copy())

    def _is_exact(self, samples: Array) -> bool:
        """Return whether these samples get the exact fit, without an intercept or a ridge."""
        return samples.shape[1] == 1 and self.ridge is None

    def _problem(self, samples: Array, targets: Array, *, centred: bool) -> tuple[Ridge, Array]:
        """Return the regression on all I J rows, and the number of each row's target."""
        labels = np.repeat(targets, samples.shape[1], axis=0)
        problem = Ridge(samples.reshape(len(labels), -1), labels, rank=self.dimensions, centred=centred)
        return problem, np.unique(labels, axis=0, return_inverse=True)[1].ravel()

    def _adopt(self, arrays: Mapping[str, Array]) -> Self:
        """Check the fitted arrays, keep copies of them, and return this estimator."""
        self._arrays, _ = checked_arrays(arrays, weights="2K", intercept="2", ridge="")
        return self
