"""This module fits gaze by kernel ridge regression with a Gaussian kernel.

It is Nicolls' minimum-norm solution ("Gaze estimation using appearance models") in the kernel's space, on the
enlarged training set of Ono, Okabe and Sato ("Gaze estimation from low resolution images").

That set has J *positionings* of each of I gazes: crops that are deliberately misplaced on the eye, each a
vector of K values. Targets have D columns. A *plan* is a named tuple of the compiled prediction's parameters
and scratch space.
"""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Floats
from edgegaze.errors import InputError
from edgegaze.estimators.base import Estimator
from edgegaze.estimators.checks import checked_amount, checked_arrays, checked_count
from edgegaze.estimators.ridge import Ridge
from edgegaze.kernels.solvers.rbf import KernelPlan, kernel_gaze
from edgegaze.kernels.support.jit import aligned

LINEAR_DIMENSIONS = 192
"""The principal directions that the linear term uses, unless `dimensions` is more. Raising it fits finer
detail, and takes more time and memory."""
BLOCK_ROWS = 512
"""Rows whose kernel values are computed at once. Raising it takes more memory."""
SLACK = 0.02
"""The fraction of the least hold-out error within which ridges are equally good. The strongest of these is
taken, since it holds up best when conditions change. Raising it chooses stronger ridges."""
RIDGES = np.logspace(-3, 1, 9)
"""The strengths that cross-validation chooses from, in the units of `Ridge`. Raising them smooths the fit
more.
"""


class Kernel(Estimator):
    """A kernel ridge regression on Nyström centres, with a linear term that extrapolates beyond the targets.

    The approximation is that of Williams and Seeger, "Using the Nyström Method to Speed Up Kernel Machines".
    Targets may have any number of columns.

    centres:    the most samples that become the Gaussians' centres. Raising it is more exact, and slower.
    dimensions: how many directions the vectors are projected on for the Gaussians. Those that vary with the
                positioning count for less.
    width:      the Gaussians' width, in units of the projected samples' spread. Raising it smooths more.
    ridge:      the ridge's strength, above 0. By default it is chosen by holding out one target at a time.
    """

    gaze_kernel = staticmethod(kernel_gaze)

    def __init__(
        self, *, centres: int = 768, dimensions: int = 40, width: float = 1.0, ridge: float | None = None
    ) -> None:
        self.centres, self.dimensions, self.width, self.ridge = centres, dimensions, width, ridge

    def check_parameters(self) -> None:
        """Raise an `InputError` if a count is under 1, or the width or the ridge is not above 0."""
        checked_count("the number of centres", self.centres)
        checked_count("dimensions", self.dimensions)
        has_ridge = self.ridge is None or checked_amount("ridge", self.ridge) > 0
        if not (checked_amount("the width", self.width) > 0 and has_ridge):
            raise InputError("the width and the ridge must be above 0")

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the regression, and return this estimator. `X`, `y` and the errors are as in `Estimator.fit`.

        `groups` (I,) says which rows are held out together to choose the ridge. By default they are those
        with the same target.
        """
        self.fit_and_hold_out(X, y, groups, always=False)
        return self

    def hold_one_out(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Return each vector's gaze (I, J, D) with its target left out, as `Estimator.hold_one_out` does.

        The projection, the centres and the ridge are chosen once, from all the samples.
        """
        twin = Kernel(**self.get_params())
        return twin.fit_and_hold_out(X, y)

    def fit_and_hold_out(
        self, samples: ArrayLike, targets: ArrayLike, groups: ArrayLike | None = None, *, always: bool = True
    ) -> Floats:
        """Fit this estimator, and return each vector's estimate (I, J, D) had its group been left out.

        `samples`, `targets` and `groups` are `fit`'s `X`, `y` and `groups`, and raise the same errors. If
        `always` is False and the ridge is given, nothing is held out and the result is empty.
        """
        samples, labels = self._begin_fit(samples, targets, any_columns=True)
        kinds = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
        if groups is not None and np.shape(groups) != kinds.shape:
            raise InputError(f"groups must have the shape {kinds.shape}, not {np.shape(groups)}")
        positionings = samples.shape[1]
        mean = samples.mean(axis=(0, 1), dtype=np.float64).astype(np.float32)
        axes = _axes(samples - mean, self.dimensions) / self.width
        projection, rows = _short(axes[: self.dimensions]), (samples - mean).reshape(-1, len(mean))
        points = rows @ projection.T
        centres = _short(points[np.random.default_rng(0).permutation(len(points))[: self.centres]])

        # In these coordinates the ridge penalises the norm in the kernel's space.
        energies, directions = np.linalg.eigh(_gaussians(centres, centres))
        whitening = directions / np.sqrt(np.maximum(energies, 0) + 1e-5 * energies[-1])
        # This is the largest array of a fit, and a Pi may have 1 GB, so it is float32 and filled in blocks.
        columns = np.empty((len(rows), len(axes) + len(centres)), np.float32)
        for start in range(0, len(rows), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            columns[block] = np.hstack([rows[block] @ axes.T, _gaussians(points[block], centres) @ whitening])
        del rows, directions
        problem = Ridge(columns, np.repeat(labels, positionings, axis=0))
        del columns
        ridge, held_out = self.ridge or 0.0, np.empty(0)
        if always or not ridge:
            held = np.repeat(kinds if groups is None else np.asarray(groups), positionings)
            ridge, held_out = problem.hold_out(held, np.array([ridge]) if ridge else RIDGES, SLACK)
        weights, intercept = problem.solve(ridge)
        linear_weights = weights[:, : len(axes)] @ axes
        self._adopt(
            {
                "mean": mean,
                "projection": projection,
                "centres": centres,
                "linear_weights": linear_weights,
                "centre_weights": weights[:, len(axes) :] @ whitening.T,
                "intercept": intercept - linear_weights @ mean,
                "ridge": np.array(ridge),
            }
        )
        return held_out.reshape(-1, positionings, labels.shape[1]).astype(np.float32)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the fitted estimator that gave these `arrays()`, or raise an `InputError`."""
        return cls()._adopt(arrays)

    @property
    def size(self) -> int:
        """K, the length of the vectors that it was fitted to."""
        return len(self.arrays()["mean"])

    def plan(self) -> KernelPlan:
        """Return a new plan for `kernel_gaze`."""
        arrays = self.arrays()
        projection, centres = arrays["projection"], arrays["centres"]
        offsets = [projection @ arrays["mean"], (centres**2).sum(axis=1) / 2, arrays["intercept"]]
        return KernelPlan(
            projection=aligned(projection),
            centres=aligned(centres.T),
            offsets=np.concatenate(offsets),
            weights=aligned(arrays["centre_weights"]),
            linear_weights=arrays["linear_weights"].copy(),
            features=aligned(np.zeros(sum(centres.shape), np.float32)),
        )

    def _adopt(self, arrays: Mapping[str, Array]) -> Self:
        """Check the fitted arrays, keep copies of them, and return this estimator."""
        self._arrays, _ = checked_arrays(
            arrays,
            mean="K",
            projection="RK",
            centres="MR",
            linear_weights="DK",
            centre_weights="DM",
            intercept="D",
            ridge="",
        )
        return self


def _axes(centred: Floats, dimensions: int) -> Array:
    """Return the principal directions, as rows, once the variation within each gaze is partly whitened away.

    `centred` (I, J, K) holds the vectors less their mean. The whitening makes directions that vary with the
    positioning count for less. There are `dimensions` or `LINEAR_DIMENSIONS` rows, whichever is more, if the
    data allow. They are scaled to give the first `dimensions` of them a total variance of 1.
    """
    size = centred.shape[2]
    rows = centred.reshape(-1, size)
    scatter = (rows.T @ rows).astype(np.float64) / len(rows)
    means = centred.mean(axis=1, dtype=np.float64)
    nuisance, directions = np.linalg.eigh(scatter - means.T @ means / len(means))
    # Adding the mean of the ten largest variances keeps the whitening from amplifying quiet directions.
    softening = nuisance[-10:].mean() + 1e-4 * np.trace(scatter)
    whitening = directions / np.sqrt(nuisance + softening)
    energies, axes = np.linalg.eigh(whitening.T @ scatter @ whitening)
    kept = slice(None, -min(max(dimensions, LINEAR_DIMENSIONS), size, len(rows)) - 1, -1)
    return np.asarray((whitening @ axes[:, kept]).T / np.sqrt(energies[kept][:dimensions].sum()))


def _short(values: Array) -> Floats:
    """Return `values` as float32, rounded to 8 significant bits.

    The weights are fitted after the rounding and so make up for it, and the model file is half as large.
    """
    mantissas, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.round(mantissas * 256) / 256, exponents), np.float32)


def _gaussians(points: Array, centres: Array) -> Array:
    """Return the Gaussian kernel exp(-|p - c|^2 / 2) (N, M) between `points` (N, R) and `centres` (M, R)."""
    points, centres = points.astype(np.float64), centres.astype(np.float64)
    exponents = points @ centres.T - (points**2).sum(axis=1)[:, None] / 2 - (centres**2).sum(axis=1) / 2
    return np.asarray(np.exp(exponents))
