"""This module records the calibrated range of head poses, and corrects gaze points for the head's pose.

Nicolls ("Gaze estimation using appearance models") left such a correction to later work. A head is six
numbers, as `kernels.appearance.posture` defines them: turn, nod, x, y, the logarithm of its size, and roll.
Points and targets are in the labels' units.
"""

from dataclasses import dataclass, replace

import numpy as np

from edgegaze.arrays import Array
from edgegaze.errors import InputError
from edgegaze.estimators.checks import adopt_arrays
from edgegaze.kernels.appearance.posture import HEAD_ROLL, HEAD_SCALE, HEAD_SIZE, HEAD_X, HEAD_Y, HeadPlan

# These arrays have a value for each of a head's entries, in its own unit, but with x and y in eye distances.
LEAST_SPREAD = np.array([0.05, 0.05, 0.15, 0.15, 0.035, 0.05])
"""The standard deviation in calibration under which an entry gets no fitted correction, which would be
chance. Raising it demands more head movement."""
TOLERANCE = np.array([0.08, 0.08, 0.5, 0.5, 0.1, 0.12])
"""How far beyond the calibrated range an entry may be before the head is out of range. The expected error
grows from half of it. Raising it gives that caution later."""
COST = np.array([2.5, 2.5, 0.1, 0.1, 1.0, 1.0])
"""The error that each unit of excess adds, as a multiple of the error of always answering the targets'
centre. Raising it lowers the confidence faster outside the range."""
NOISE = np.array([0.01, 0.01, 0.25, 0.25, 0.01, 0.01])
"""The standard deviation added to each entry's spread, so that offsets this small never count as rare.
Raising it makes the expected error less sensitive to that entry."""
SHRINKAGE = 0.1
"""The ridge penalty for each sample, on standardised inputs. Raising it shrinks the fitted correction."""


@dataclass(frozen=True)
class HeadRange:
    """The head poses of a calibration, and an affine correction of the point that is linear in the pose.

    Making one raises an `InputError` for a wrong shape, or a `spread` that is no covariance.
    """

    aspect: float
    """The calibration frames' width over their height."""
    bounds: Array
    """(3, 6): the median head, and the lowest and the highest offsets from it."""
    correction: Array
    """(6, 2, 3): for a unit of each entry's offset, an affine map from the point to the point's shift."""
    spread: Array
    """(6, 6): the second moments of the calibration's offsets, which are like a covariance about the median
    head.
    """

    def __post_init__(self) -> None:
        adopt_arrays(self, float, bounds="36", correction="623", spread="66")
        if np.linalg.eigvalsh(self.spread).min() < -1e-9:
            raise InputError("the head's spread is no covariance")

    @classmethod
    def learn(cls, heads: Array, aspect: float) -> "HeadRange":
        """Return the range of `heads` (N, 6) in frames of this `aspect` ratio, with no correction yet."""
        usual = np.median(heads, axis=0)
        bounds = np.stack([usual, heads.min(axis=0) - usual, heads.max(axis=0) - usual])
        return cls(
            aspect, bounds, np.zeros((HEAD_SIZE, 2, 3)), (heads - usual).T @ (heads - usual) / len(heads)
        )

    def offsets(self, heads: Array) -> Array:
        """Return `heads` (..., 6) less the calibration's median head."""
        return np.asarray(heads - self.bounds[0])

    def moved(self, heads: Array) -> Array:
        """Return a mask (6,) of the entries that vary enough among `heads` (N, 6) to learn from."""
        return np.asarray(heads.std(axis=0) > LEAST_SPREAD * self._units())

    def corrected(self, heads: Array, points: Array) -> Array:
        """Return the eyes' `points` (N, 2), corrected for their `heads` (N, 6)."""
        maps = self._maps(heads)
        return np.asarray(np.einsum("nij,nj->ni", maps[:, :, :2], points) + maps[:, :, 2])

    def uncorrected(self, heads: Array, targets: Array) -> Array:
        """Return the points (N, 2) that `corrected` would map to `targets` (N, 2), for `heads` (N, 6)."""
        maps = self._maps(heads)
        return np.asarray(np.linalg.solve(maps[:, :, :2], (targets - maps[:, :, 2])[:, :, None])[:, :, 0])

    def with_perspective(self, centre: Array) -> "HeadRange":
        """Return a copy whose correction scales points about `centre` (2,) with the head's distance.

        From twice as far, the same angle reaches twice as far across the screen.
        """
        correction = self.correction.copy()
        correction[HEAD_SCALE] = -np.column_stack([np.eye(2), -centre])
        return replace(self, correction=correction)

    def refined(self, heads: Array, points: Array, residuals: Array) -> "HeadRange":
        """Return a copy that also corrects what the head explains of the residuals, by ridge regression.

        heads:     (N, 6)
        points:    (N, 2): the estimates for targets that were held out
        residuals: (N, 2): the shifts that would bring those points onto their targets
        """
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
        """Return the arrays with which the kernels judge a head and correct a point."""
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
        """Return the factors (6,) that turn this module's constants into a head's own units.

        Those for x and y are the usual eye distance in frame widths, and the others are 1.
        """
        units = np.ones(HEAD_SIZE)
        units[[HEAD_X, HEAD_Y]] = np.exp(self.bounds[0, HEAD_SCALE])
        return units

    def _maps(self, heads: Array) -> Array:
        """Return the affine correction (N, 2, 3) for each of `heads` (N, 6)."""
        return np.asarray(np.eye(2, 3) + np.tensordot(self.offsets(heads), self.correction, axes=1))
