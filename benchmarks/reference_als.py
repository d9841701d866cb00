"""Ono, Okabe and Sato's section 2.4 in plain NumPy, to check and to time the kernel against."""

from collections.abc import Mapping

import numpy as np

from edgegaze.arrays import Array


class ReferenceAls:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.gazes = arrays["gaze_vectors"].astype(np.float64)
        self.positionings = arrays["positioning_vectors"].astype(np.float64)
        ranks = self.positionings.shape[1], self.gazes.shape[1]
        self.b_tensor = arrays["b_matrix"].astype(np.float64).reshape(-1, *ranks)
        self.drawn = np.einsum("ksr,ir,js->ijk", self.b_tensor, self.gazes, self.positionings)

    def separate(self, crop: Array, iterations: int) -> tuple[Array, Array, float]:
        """a, b and the cost f, after so many iterations from the best training pair."""
        costs = ((self.drawn - crop) ** 2).sum(axis=2)
        gaze, positioning = np.unravel_index(costs.argmin(), costs.shape)
        a: Array = self.gazes[gaze]
        b: Array = self.positionings[positioning]
        for _ in range(iterations):
            a = np.linalg.lstsq(b @ self.b_tensor, crop, rcond=None)[0]
            b = np.linalg.lstsq(self.b_tensor @ a, crop, rcond=None)[0]
        return a, b, float(((crop - self.b_tensor @ a @ b) ** 2).sum())
