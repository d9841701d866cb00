"""Compute Ono, Okabe and Sato's section 2.4 in plain NumPy, to check and to time the kernel against."""

from collections.abc import Mapping

import numpy as np

from edgegaze.arrays import Array


class ReferenceAls:
    """Alternating least squares on the `arrays` of a fitted `Bilinear`.

    `drawn` (gazes, positionings, pixels) holds the crop that the model predicts for each training pair.
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.gazes = arrays["gaze_vectors"].astype(np.float64)
        self.positionings = arrays["positioning_vectors"].astype(np.float64)
        ranks = self.positionings.shape[1], self.gazes.shape[1]
        self.b_tensor = arrays["b_matrix"].astype(np.float64).reshape(-1, *ranks)
        self.drawn = np.einsum("ksr,ir,js->ijk", self.b_tensor, self.gazes, self.positionings)

    def separate(self, crop: Array, iterations: int) -> tuple[Array, Array, float]:
        """Return the gaze vector a, the positioning vector b and the squared residual of a flattened `crop`.

        The `iterations` start from the training pair that fits the crop best.
        """
        costs = ((self.drawn - crop) ** 2).sum(axis=2)
        gaze, positioning = np.unravel_index(costs.argmin(), costs.shape)
        a: Array = self.gazes[gaze]
        b: Array = self.positionings[positioning]
        for _ in range(iterations):
            a = np.linalg.lstsq(b @ self.b_tensor, crop, rcond=None)[0]
            b = np.linalg.lstsq(self.b_tensor @ a, crop, rcond=None)[0]
        return a, b, float(((crop - self.b_tensor @ a @ b) ** 2).sum())
