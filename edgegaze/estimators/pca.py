"""The baseline of Ono, Okabe and Sato, "Gaze estimation from low resolution images" (section 3.2)."""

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
    """Interpolates between the three nearest gazes in the samples' first principal components.

    A gaze's vector is the mean over its positionings, so a positioning error reads as a change of gaze.
    """

    gaze_kernel = staticmethod(pca_gaze)

    def __init__(self, *, dimensions: int = 3) -> None:
        self.dimensions = dimensions

    def check_parameters(self) -> None:
        checked_count("dimensions", self.dimensions)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples, targets = self._begin_fit(X, y, least=3, gathers=True)
        mean = samples.mean(axis=(0, 1), dtype=np.float64)
        centred = samples - mean
        axes = mode_basis(centred, 2, self.dimensions)
        gaze_vectors = centred.mean(axis=1) @ axes
        return self._adopt({"mean": mean, "axes": axes.T, "gaze_vectors": gaze_vectors, "targets": targets})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        estimator = cls()._adopt(arrays)
        estimator.dimensions = len(arrays["axes"])
        return estimator

    @property
    def size(self) -> int:
        return len(self.arrays()["mean"])

    def plan(self) -> PcaPlan:
        arrays = self.arrays()
        axes = arrays["axes"].copy()
        gaze_vectors = arrays["gaze_vectors"] + axes.astype(np.float64) @ arrays["mean"]
        return PcaPlan(axes, gaze_vectors, arrays["targets"].copy(), np.zeros(len(axes)))

    def _adopt(self, arrays: Mapping[str, Array]) -> Self:
        checked, lengths = checked_arrays(arrays, mean="K", axes="RK", gaze_vectors="IR", targets="I2")
        if lengths["I"] < 3:
            raise InputError("interpolation needs at least 3 gaze vectors")
        self._arrays = checked
        return self
