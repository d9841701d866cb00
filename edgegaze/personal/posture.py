"""The head positions that were calibrated, and the correction for them that Nicolls left for later."""

from dataclasses import dataclass, replace

import numpy as np

from edgegaze.arrays import Array
from edgegaze.errors import InputError
from edgegaze.estimators.checks import adopt_arrays
from edgegaze.kernels.appearance.posture import HEAD_ROLL, HEAD_SCALE, HEAD_SIZE, HEAD_X, HEAD_Y, HeadPlan

# For turn, nod, x, y, scale and roll, with x and y in eye distances.
LEAST_SPREAD = np.array([0.05, 0.05, 0.15, 0.15, 0.035, 0.05])
"""An entry whose standard deviation in calibration is smaller gets no correction: it would be chance."""
TOLERANCE = np.array([0.08, 0.08, 0.5, 0.5, 0.1, 0.12])
COST = np.array([2.5, 2.5, 0.1, 0.1, 1.0, 1.0])
NOISE = np.array([0.01, 0.01, 0.25, 0.25, 0.01, 0.01])
"""Offsets this small are never rare."""
SHRINKAGE = 0.1


@dataclass(frozen=True)
class HeadRange:
    """See `HeadPlan`."""

    aspect: float
    """Of the calibration's frames."""
    bounds: Array
    correction: Array
    spread: Array
    """(6, 6): the mean products of the calibration's offsets."""

    def __post_init__(self) -> None:
        adopt_arrays(self, float, bounds="36", correction="623", spread="66")
        if np.linalg.eigvalsh(self.spread).min() < -1e-9:
            raise InputError("the head's spread is no covariance")

    @classmethod
    def learn(cls, heads: Array, aspect: float) -> "HeadRange":
        """From heads (N, 6). Nothing is corrected yet."""
        usual = np.median(heads, axis=0)
        bounds = np.stack([usual, heads.min(axis=0) - usual, heads.max(axis=0) - usual])
        return cls(
            aspect, bounds, np.zeros((HEAD_SIZE, 2, 3)), (heads - usual).T @ (heads - usual) / len(heads)
        )

    def offsets(self, heads: Array) -> Array:
        return np.asarray(heads - self.bounds[0])

    def moved(self, heads: Array) -> Array:
        """(6,): which entries vary enough among heads (N, 6) to learn from."""
        return np.asarray(heads.std(axis=0) > LEAST_SPREAD * self._units())

    def corrected(self, heads: Array, points: Array) -> Array:
        maps = self._maps(heads)
        return np.asarray(np.einsum("nij,nj->ni", maps[:, :, :2], points) + maps[:, :, 2])

    def uncorrected(self, heads: Array, targets: Array) -> Array:
        """What the eyes must answer for the correction to give `targets`."""
        maps = self._maps(heads)
        return np.asarray(np.linalg.solve(maps[:, :, :2], (targets - maps[:, :, 2])[:, :, None])[:, :, 0])

    def with_perspective(self, centre: Array) -> "HeadRange":
        """From twice as far, the same angle reaches twice as far across the screen."""
        correction = self.correction.copy()
        correction[HEAD_SCALE] = -np.column_stack([np.eye(2), -centre])
        return replace(self, correction=correction)

    def refined(self, heads: Array, points: Array, residuals: Array) -> "HeadRange":
        """Also correct, as far as the head explains them, the residuals (N, 2) of held-out points (N, 2)."""
        centre, spread = points.mean(axis=0), points.std(axis=0) + 1e-12
        scales = np.where(self.moved(heads), 1 / (heads.std(axis=0) + 1e-12), 0)
        # Turning and shifting move all points alike; distance and roll also scale and rotate them.
        terms = np.zeros((HEAD_SIZE, 3))
        terms[:, 2], terms[[HEAD_SCALE, HEAD_ROLL], :2] = 1, 1 / spread
        terms *= scales[:, None]
        centred = np.column_stack([points - centre, np.ones(len(points))])
        design = (self.offsets(heads)[:, :, None] * centred[:, None] * terms).reshape(len(points), -1)
        gram = design.T @ design + SHRINKAGE * len(design) * np.eye(design.shape[1])
        maps = np.linalg.solve(gram, design.T @ residuals).reshape(HEAD_SIZE, 3, 2) * terms[:, :, None]
        maps[:, 2] -= centre @ maps[:, :2]
        return replace(self, correction=self.correction + maps.swapaxes(1, 2))

    def plan(self) -> HeadPlan:
        costs = np.stack([TOLERANCE * self._units(), COST / self._units()])
        # Entries that moved together in calibration, such as turn and roll, are rare apart even within range.
        precision, rarity = (
            np.linalg.inv(self.spread + np.diag(NOISE * self._units()) ** 2),
            np.eye(HEAD_SIZE + 1),
        )
        rarity[:-1, :-1] = precision
        rarity /= 1 + np.trace(precision @ self.spread)
        return HeadPlan(self.bounds.copy(), costs, self.correction.copy(), rarity, np.zeros(HEAD_SIZE))

    def _units(self) -> Array:
        units = np.ones(HEAD_SIZE)
        units[[HEAD_X, HEAD_Y]] = np.exp(self.bounds[0, HEAD_SCALE])
        return units

    def _maps(self, heads: Array) -> Array:
        return np.asarray(np.eye(2, 3) + np.tensordot(self.offsets(heads), self.correction, axes=1))
