"""This module defines the estimators' base class: scikit-learn's protocol, and the link to a kernel.

Throughout, there are I gazes, J positionings of each, and K values in a vector. A *positioning* is one way of
misplacing the crop on the eye: see `positionings`.

A *plan* is a named tuple of a compiled kernel's parameters and scratch space.
"""

import copy
import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Floats
from edgegaze.errors import InputError
from edgegaze.estimators.checks import checked_samples, real_numbers
from edgegaze.kernels.support.jit import bind


class Estimator(ABC):
    """A regressor from feature vectors, such as normalised eye crops, to gaze in the targets' units.

    It does not normalise the vectors. It follows scikit-learn's protocol for a regressor, without needing
    that package, so `clone`, `Pipeline` and `GridSearchCV` take it. As there, the parameters are checked by
    `fit`, and not when they are set.
    """

    gaze_kernel: ClassVar[Any]
    """The prediction kernel f(plan, vector (K,), out (2,)), which allocates nothing and checks no bounds."""
    _arrays: dict[str, Array] | None = None
    _target_shape: tuple[int, ...] | None = None

    @abstractmethod
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from vectors and their targets, and return this estimator.

        X: (N, K), a vector in each row; or (I, J, K), with J positionings of each gaze, as `training_tensor`
           makes it
        y: the targets, (N, 2) or (I, 2), in any units. One column will do too.

        Raises an `InputError` for a wrong parameter, shape or value, and a `CalibrationError` if the targets
        are too few.
        """

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the fitted estimator that gave these `arrays()`.

        Raises a `ValueError` if they do not fit together.
        """

    @abstractmethod
    def check_parameters(self) -> None:
        """Raise an `InputError` if a parameter has a value that cannot be used."""

    @property
    @abstractmethod
    def size(self) -> int:
        """K, the length of the vectors that it was fitted to."""

    @abstractmethod
    def plan(self) -> Any:
        """Return the first argument of `gaze_kernel`. It holds scratch, so each thread needs its own."""

    @property
    def outputs(self) -> int:
        """The number of values that `gaze_kernel` writes."""
        # An estimator without an intercept always gives two values, x and y.
        return len(self.arrays().get("intercept", "xy"))

    def arrays(self) -> dict[str, Array]:
        """Return the fitted arrays, by name. Raises an `InputError` if the estimator has not been fitted."""
        if self._arrays is None:
            raise _not_fitted_error()(f"this {type(self).__name__} is not fitted: call fit first")
        return dict(self._arrays)

    def predict(self, X: ArrayLike) -> Floats:
        """Return the gaze of each vector in `X` (N, K), in the targets' units.

        The result is float32, in the shape of `fit`'s targets: usually (N, 2). A vector that is not finite
        gives NaN. Raises an `InputError` for another shape of `X`, or if the estimator has not been fitted.
        """
        size, rows = self.size, np.require(real_numbers(X, "vectors"), np.float32, ["C", "A", "W", "E"])
        if rows.ndim != 2:
            raise InputError(f"vectors must have the shape (N, {size}), not {rows.shape}. Reshape your data")
        if rows.shape[1] != size:
            name = type(self).__name__
            raise InputError(
                f"X has {rows.shape[1]} features, but {name} is expecting {size} features as input"
            )
        gazes, plan = np.empty((len(rows), self.outputs), np.float32), self.plan()
        estimate = bind(type(self).gaze_kernel, plan, np.empty(0, np.float32), np.empty(0, np.float32))
        for row, gaze in zip(rows, gazes, strict=True):
            estimate(plan, row, gaze)
        gazes[~np.isfinite(gazes).all(axis=1)] = np.nan
        shape = (self.outputs,) if self._target_shape is None else self._target_shape
        return gazes[:, : shape[0]] if shape else gazes[:, 0]

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Return the coefficient of determination, R², averaged over the targets' columns.

        `X` and `y` are as in `fit`. It is 1 for exact answers, and 0 for always answering the targets' mean.
        Raises an `InputError` if the shapes do not fit.
        """
        vectors, targets = real_numbers(X, "vectors"), real_numbers(y, "targets").astype(float)
        if vectors.ndim == 3:
            vectors, targets = (
                vectors.reshape(-1, vectors.shape[2]),
                np.repeat(targets, vectors.shape[1], axis=0),
            )
        estimates = self.predict(vectors)
        if estimates.size != targets.size:
            raise InputError(f"targets must have the shape {estimates.shape}, not {targets.shape}")
        residual = ((estimates.reshape(targets.shape) - targets) ** 2).sum(axis=0)
        total = ((targets - targets.mean(axis=0)) ** 2).sum(axis=0)
        return float(
            np.mean(np.where(total > 0, 1 - residual / np.where(total > 0, total, 1), residual == 0))
        )

    def hold_one_out(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Cross-validate by leaving out one target at a time, and return each vector's gaze (I, J, 2).

        `X` and `y` are as in `fit`, and a 2-D `X` counts as one positioning. This estimator is not changed.
        """
        samples, targets = checked_samples(X, y)
        estimates = np.empty((*samples.shape[:2], 2), np.float32)
        for target in np.unique(targets, axis=0):
            held = (targets == target).all(axis=1)
            rest = copy.copy(self).fit(samples[~held], targets[~held])
            gazes = rest.predict(samples[held].reshape(-1, rest.size))
            estimates[held] = gazes.reshape(-1, samples.shape[1], 2)
        return estimates

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's parameters by name. No estimator holds another, so `deep` is ignored."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change parameters for the next `fit`, and return this estimator.

        Raises an `InputError` for an unknown parameter.
        """
        if unknown := params.keys() - self.get_params().keys():
            raise InputError(f"{type(self).__name__} has no parameter {min(unknown)!r}")
        vars(self).update(params)
        return self

    @property
    def n_features_in_(self) -> int:
        """scikit-learn's name for `size`. Before `fit`, there is no such attribute."""
        if self._arrays is None:
            raise AttributeError("n_features_in_")
        return self.size

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({parameters})"

    def __sklearn_is_fitted__(self) -> bool:
        return self._arrays is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags  # Only scikit-learn calls this.

        targets = TargetTags(required=True, multi_output=True)
        return Tags(estimator_type="regressor", target_tags=targets, regressor_tags=RegressorTags())

    def _begin_fit(self, X: ArrayLike, y: ArrayLike, **options: Any) -> tuple[Floats, Array]:
        """Check the parameters, and return what `checks.checked_samples` gives with these `options`."""
        self.check_parameters()
        checked = checked_samples(X, y, **options)
        self._target_shape = np.shape(np.asarray(y))[1:]
        return checked


def _not_fitted_error() -> type[InputError]:
    """Return `InputError`, or a subclass that is also `NotFittedError` if scikit-learn has been imported."""
    errors = sys.modules.get("sklearn.exceptions")
    return type("NotFittedError", (InputError, errors.NotFittedError), {}) if errors else InputError
