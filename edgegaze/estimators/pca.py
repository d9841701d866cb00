"""This module fits the PCA baseline of Ono, Okabe and Sato.

It is described in section 3.2 of "Gaze estimation from low resolution images".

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
from edgegaze.estimators.checks import checked_arrays, checked_count
from edgegaze.estimators.svd import mode_basis
from edgegaze.kernels.solvers.simplex import PcaPlan, pca_gaze


class Pca(Estimator):
    """An estimator that interpolates between the three nearest gazes in the samples' principal components.

    This is the baseline of Ono, Okabe and Sato, "Gaze estimation from low resolution images". A gaze's vector
    is the mean over its positionings, so a positioning error reads as a change of gaze.

    dimensions: how many principal components are kept
    """

    gaze_kernel = staticmethod(pca_gaze)

    def __init__(self, *, dimensions: int = 3) -> None:
        self.dimensions = dimensions

    def check_parameters(self) -> None:
        """Raise an `InputError` unless `dimensions` is a whole number of 1 or more."""
        checked_count("dimensions", self.dimensions)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the principal components and each gaze's coordinates in them, and return this estimator.

        `X`, `y` and the errors are as in `Estimator.fit`, and 3 different targets are needed. If `X` is 2-D
        and every target has equally many rows, a target's rows are taken as its positionings.
        """
        samples, targets = self._begin_fit(X, y, least=3, gathers=True)
        mean = samples.mean(axis=(0, 1), dtype=np.float64)
        centred = samples - mean
        axes = mode_basis(centred, 2, self.dimensions)
        gaze_vectors = centred.mean(axis=1) @ axes
        return self._adopt({"mean": mean, "axes": axes.T, "gaze_vectors": gaze_vectors, "targets": targets})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the fitted estimator that gave these `arrays()`, or raise an `InputError`."""
        estimator = cls()._adopt(arrays)
        estimator.dimensions = len(arrays["axes"])
        return estimator

    @property
    def size(self) -> int:
        """K, the length of the vectors that it was fitted to."""
        return len(self.arrays()["mean"])

    def plan(self) -> PcaPlan:
        """Return a new plan for `pca_gaze`."""
        arrays = self.arrays()
        axes = arrays["axes"].copy()
        gaze_vectors = arrays["gaze_vectors"] + axes.astype(np.float64) @ arrays["mean"]
        return PcaPlan(axes, gaze_vectors, arrays["targets"].copy(), np.zeros(len(axes)))

    def _adopt(self, arrays: Mapping[str, Array]) -> Self:
        """Check the fitted arrays, keep copies of them, and return this estimator."""
        checked, lengths = checked_arrays(arrays, mean="K", axes="RK", gaze_vectors="IR", targets="I2")
        if lengths["I"] < 3:
            raise InputError("interpolation needs at least 3 gaze vectors")
        self._arrays = checked
        return self
