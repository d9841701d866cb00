"""Estimators of gaze from vectors. NumPy fits them and Numba kernels predict."""

from importlib import import_module
from typing import Any

from edgegaze.estimators.base import Estimator
from edgegaze.estimators.bilinear import Bilinear
from edgegaze.estimators.min_norm import MinNorm
from edgegaze.estimators.pca import Pca

__all__ = ["Bilinear", "Estimator", "MinNorm", "Pca"]


def __getattr__(name: str) -> Any:
    if name == "Kernel":
        return import_module("edgegaze.estimators.kernel").Kernel
    raise AttributeError(name)
