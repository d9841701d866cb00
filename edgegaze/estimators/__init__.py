"""This package's estimators map feature vectors to gaze. NumPy fits them, and Numba kernels predict.

Its modules use these terms:

- A *positioning* is one deliberate misplacement of the crop on the eye, used in training.
- A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
"""

from edgegaze.estimators.base import Estimator
from edgegaze.estimators.bilinear import Bilinear
from edgegaze.estimators.kernel import Kernel
from edgegaze.estimators.min_norm import MinNorm
from edgegaze.estimators.pca import Pca
from edgegaze.estimators.positionings import training_tensor

__all__ = ["Bilinear", "Estimator", "Kernel", "MinNorm", "Pca", "training_tensor"]
