"""What the estimators share: one interface, and the checks on what they are given.

Throughout: I gazes, J positionings of each, K values in a vector.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Floats
from edgegaze.errors import CalibrationError, InputError
from edgegaze.kernels.jit import bind


class Estimator(ABC):
    """Maps vectors to gaze, in the targets' units. It does not normalise them."""

    gaze_kernel: ClassVar[Any]
    """f(plan, vector (K,), out (2,)), which allocates nothing and checks no bounds."""
    _arrays: dict[str, Array] | None = None

    @abstractmethod
    def fit(self, samples: ArrayLike, targets: ArrayLike) -> Self:
        """Learn from samples (I, J, K) and their targets (I, 2)."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """The estimator that gave `arrays()`. Raises ValueError if they do not fit together."""

    @property
    @abstractmethod
    def size(self) -> int:
        """K."""

    @property
    def outputs(self) -> int:
        """The number of the targets' columns."""
        return len(self.arrays().get("intercept", "xy"))

    @abstractmethod
    def plan(self) -> Any:
        """The first argument of `gaze_kernel`. It holds scratch space, so each thread needs its own."""

    def arrays(self) -> dict[str, Array]:
        """All that was learnt, by name."""
        if self._arrays is None:
            raise InputError(f"this {type(self).__name__} is not fitted: call fit first")
        return dict(self._arrays)

    def predict(self, vectors: ArrayLike) -> Floats:
        """The gaze (N, 2) of vectors (N, K); NaN for a vector that is not finite."""
        rows = np.require(_numbers(vectors, "vectors"), np.float32, ["C", "A", "W", "E"])
        if rows.ndim != 2 or rows.shape[1] != self.size:
            raise InputError(f"vectors must have the shape (N, {self.size}), not {rows.shape}")
        gazes = np.empty((len(rows), self.outputs), np.float32)
        plan = self.plan()
        estimate = bind(type(self).gaze_kernel, plan, np.empty(0, np.float32), np.empty(0, np.float32))
        for row, gaze in zip(rows, gazes, strict=True):
            estimate(plan, row, gaze)
        gazes[~np.isfinite(gazes).all(axis=1)] = np.nan
        return gazes

    def hold_one_out(self, samples: ArrayLike, targets: ArrayLike) -> Floats:
        """Each sample's gaze (I, J, 2) by a fit that never saw its target. This estimator is not changed."""
        samples, targets = checked_samples(samples, targets)
        estimates = np.empty((*samples.shape[:2], 2), np.float32)
        for target in np.unique(targets, axis=0):
            held = (targets == target).all(axis=1)
            rest = copy.copy(self).fit(samples[~held], targets[~held])
            gazes = rest.predict(samples[held].reshape(-1, rest.size))
            estimates[held] = gazes.reshape(-1, samples.shape[1], 2)
        return estimates


def checked_samples(samples: ArrayLike, targets: ArrayLike, least: int = 2) -> tuple[Floats, Array]:
    """Samples as float32 (I, J, K) and targets as float64 (I, 2), `least` or more of them different."""
    samples = _numbers(samples, "samples").astype(np.float32, copy=False)
    targets = _numbers(targets, "targets").astype(np.float64)
    if samples.ndim != 3 or 0 in samples.shape[1:]:
        raise InputError(f"samples must have the shape (gazes, positionings, pixels), not {samples.shape}")
    if targets.shape != (len(samples), 2):
        raise InputError(f"targets must have the shape ({len(samples)}, 2), not {targets.shape}")
    if not (np.isfinite(samples).all() and np.isfinite(targets).all()):
        raise InputError("samples and targets must be finite: they hold NaN or infinity")
    if (different := len(np.unique(targets, axis=0))) < least:
        raise CalibrationError(f"too few targets: {different} different, where {least} are needed")
    if (samples == samples[:1]).all():
        raise CalibrationError("the samples are the same for every target")
    return samples, targets


def checked_arrays(arrays: Mapping[str, Array], **shapes: str) -> tuple[dict[str, Array], dict[str, int]]:
    """Finite float32 copies of the named arrays, and the length that each letter in `shapes` stands for.

    A shape has one character an axis, a letter or a digit: `weights="2K"`, or `ridge=""` for a scalar.
    """
    checked: dict[str, Array] = {}
    lengths: dict[str, int] = {}
    for name, shape in shapes.items():
        if name not in arrays:
            raise InputError(f"the array {name} is missing")
        array = np.array(_numbers(arrays[name], name), np.float32, order="C")
        wanted = tuple(
            int(axis) if axis.isdigit() else lengths.setdefault(axis, length)
            for axis, length in zip(shape, array.shape, strict=False)
        )
        if array.ndim != len(shape) or array.shape != wanted or array.size == 0:
            raise InputError(f"the array {name} has the shape {array.shape}, which does not fit the others")
        if not np.isfinite(array).all():
            raise InputError(f"the array {name} holds NaN or infinity")
        checked[name] = array
    return checked, lengths


def adopt_arrays(owner: object, dtype: type = np.float32, **shapes: str) -> dict[str, int]:
    """Replace the named fields of a frozen dataclass by checked copies. Returns the letters' lengths."""
    given = vars(owner)
    lengths = checked_arrays(given, **shapes)[1]
    given.update({name: np.array(given[name], dtype, order="C") for name in shapes})
    return lengths


def checked_count(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of 1 or more, not {value!r}")
    return int(value)


def checked_amount(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"{name} must be a finite number of 0 or more, not {value!r}")
    return float(value)


def _numbers(values: ArrayLike, name: str) -> Array:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be an array whose rows have one length") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must be real numbers, not {array.dtype}")
    return array
