"""This module validates the arrays and parameters that estimators and models are given.

Some messages keep to scikit-learn's wording, by which its users and its own checks know them.
"""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Floats
from edgegaze.errors import CalibrationError, InputError


class TooFewTargetsError(CalibrationError, ValueError):
    """An estimator has been given too few different targets."""


class NotNumbersError(InputError, TypeError):
    """An array holds objects that are not numbers."""


def checked_samples(
    samples: ArrayLike,
    targets: ArrayLike,
    least: int = 2,
    *,
    gathers: bool = False,
    any_columns: bool = False,
) -> tuple[Floats, Array]:
    """Validate training data, and return the samples as float32 (I, J, K) and the targets as float64 (I, 2).

    samples:     (I, J, K); or (N, K), whose rows get one positioning each
    targets:     one row for each of the I or N. One column gets a second of zeros.
    least:       the fewest different targets that are accepted
    gathers:     whether a target's rows in (N, K) become its positionings, in their order, provided that
                 every target has equally many
    any_columns: whether targets may have any number of columns, which are then kept as they are

    Raises an `InputError` for a wrong shape or a value that is not finite, a `TooFewTargetsError` for too few
    targets, and a `CalibrationError` if all the samples are the same.
    """
    if targets is None:
        raise InputError("an estimator requires y to be passed, but the target y is None")
    samples = real_numbers(samples, "samples").astype(np.float32, copy=False)
    targets = real_numbers(targets, "targets").astype(np.float64)
    if samples.ndim == 2 and samples.shape[1] == 0:
        raise InputError(
            f"samples have 0 feature(s) (shape={samples.shape}) while a minimum of 1 is required."
        )
    if samples.ndim not in (2, 3) or 0 in samples.shape[1:]:
        raise InputError(
            f"samples must have the shape (N, pixels) or (gazes, positionings, pixels), not {samples.shape}"
        )
    labels = targets[:, None] if targets.ndim == 1 else targets
    if (
        labels.ndim != 2
        or len(labels) != len(samples)
        or not 0 < labels.shape[1] <= (np.inf if any_columns else 2)
    ):
        raise InputError(f"targets must have the shape ({len(samples)}, 2), not {targets.shape}")
    if not (np.isfinite(samples).all() and np.isfinite(labels).all()):
        raise InputError("samples and targets must be finite: they hold NaN or infinity")
    labels = labels if any_columns else np.pad(labels, [(0, 0), (0, 2 - labels.shape[1])])
    different, numbers, counts = np.unique(labels, axis=0, return_inverse=True, return_counts=True)
    if len(different) < least:
        raise TooFewTargetsError(
            f"too few targets: {len(different)} different in {len(labels)} sample(s); {least} are needed"
        )
    if (samples == samples[:1]).all():
        raise CalibrationError("the samples are the same for every target")
    if samples.ndim == 3:
        return samples, labels
    if gathers and np.ptp(counts) == 0:
        return samples[np.argsort(numbers.ravel(), kind="stable")].reshape(
            len(different), counts[0], -1
        ), different
    return samples[:, None], labels


def checked_arrays(arrays: Mapping[str, Array], **shapes: str) -> tuple[dict[str, Array], dict[str, int]]:
    """Return finite float32 copies of the named `arrays`, and the length that each letter stands for.

    Each of the `shapes` has one character for an axis, a letter or a digit: `weights="2K"`, or `ridge=""` for
    a scalar. Raises an `InputError` if an array is missing, empty, not finite or of another shape.
    """
    checked: dict[str, Array] = {}
    lengths: dict[str, int] = {}
    for name, shape in shapes.items():
        if name not in arrays:
            raise InputError(f"the array {name} is missing")
        array = np.array(real_numbers(arrays[name], name), np.float32, order="C")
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
    """Replace the named fields of a frozen dataclass `owner` by checked copies of the type `dtype`.

    `shapes` and the errors are as in `checked_arrays`. Returns the length that each letter stands for.
    """
    given = vars(owner)
    lengths = checked_arrays(given, **shapes)[1]
    given.update({name: np.array(given[name], dtype, order="C") for name in shapes})
    return lengths


def checked_count(name: str, value: Any) -> int:
    """Return `value` as an int of 1 or more, or raise an `InputError` that calls it `name`."""
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of 1 or more, not {value!r}")
    return int(value)


def checked_amount(name: str, value: Any) -> float:
    """Return `value` as a finite float of 0 or more, or raise an `InputError` that calls it `name`."""
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"{name} must be a finite number of 0 or more, not {value!r}")
    return float(value)


def real_numbers(values: ArrayLike, name: str) -> Array:
    """Return `values` as a dense array of real numbers, or raise an `InputError` that calls them `name`."""
    if hasattr(values, "toarray"):
        raise InputError(f"{name} must be a dense array, not a sparse one")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be an array whose rows have one length") from error
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {name} must be real numbers")
    if array.dtype == object:
        try:
            return array.astype(float)
        except (TypeError, ValueError) as error:
            raise NotNumbersError(f"{name} must be real numbers: {error}") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must be real numbers, not {array.dtype}")
    return array
