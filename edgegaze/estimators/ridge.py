"""This module fits ridge regression, and chooses its strength by holding out whole groups of rows."""

from functools import cache

import numpy as np

from edgegaze.arrays import Array
from edgegaze.estimators.svd import left_singular


class Ridge:
    """A ridge regression problem, which is decomposed once and can then be solved at any strength.

    rows:    (N, K) the inputs
    labels:  (N, D) the outputs to fit
    rank:    if given, the weights are confined to so many principal directions
    centred: whether there is an intercept

    Strengths are in units of a column's mean sum of squares, so they suit any scale and number of rows.
    """

    def __init__(self, rows: Array, labels: Array, *, rank: int | None = None, centred: bool = True) -> None:
        self.labels = labels
        self.mean_row = rows.mean(axis=0, dtype=np.float64) * centred
        self.mean_label = labels.mean(axis=0) * centred
        self.rows = rows - self.mean_row
        self.unit = np.vdot(self.rows, self.rows) / rows.shape[1]
        self.basis, self.energies = left_singular(self.rows, rank)

    def solve(self, strength: float) -> tuple[Array, Array]:
        """Return the weights (D, K) and the intercept (D,) at this `strength`."""
        coordinates = self.basis.T @ (self.labels - self.mean_label)
        dual = self.basis @ (coordinates / (self.energies + strength * self.unit)[:, None])
        weights = dual.T @ self.rows
        return weights, self.mean_label - weights @ self.mean_row

    def hold_out(self, groups: Array, strengths: Array, slack: float = 0.0) -> tuple[float, Array]:
        """Choose a strength by leave-one-group-out cross-validation.

        groups:    (N,) each row's group
        strengths: the candidates, in rising order. The search goes downhill from the middle one.
        slack:     the strongest candidate whose mean error is within this fraction of the least is preferred

        Returns the strength, and with it each row's estimate (N, D) had its group been left out.
        """
        residuals = cache(lambda index: self._held_out_residuals(groups, float(strengths[index])))

        def error(index: int) -> float:
            """Return the mean hold-out error at `strengths[index]`, or infinity for an index out of range."""
            is_offered = 0 <= index < len(strengths)
            return float(np.linalg.norm(residuals(index), axis=1).mean()) if is_offered else np.inf

        best = len(strengths) // 2
        for step in (1, -1):
            while error(best + step) < error(best):
                best += step
        limit = (1 + slack) * error(best)
        while best + 1 < len(strengths) and error(best + 1) <= limit:
            best += 1
        return float(strengths[best]), self.labels - residuals(best)

    def _held_out_residuals(self, groups: Array, strength: float) -> Array:
        """Return each row's residual (N, D) had its group been left out, without fitting again.

        With the hat matrix H = U diag(shrinkage) U^T, a group's residuals e become (1 - H_gg)^-1 e.
        """
        shrinkage = self.energies / (self.energies + strength * self.unit)
        residuals = self.labels - self.labels.mean(axis=0)
        residuals -= self.basis @ (shrinkage[:, None] * (self.basis.T @ residuals))
        for group in np.unique(groups):
            held = groups == group
            # The intercept is one more direction, which is never shrunk.
            block = np.column_stack(
                [self.basis[held] * np.sqrt(shrinkage), np.full(held.sum(), len(held) ** -0.5)]
            )
            count, directions = block.shape
            if count <= directions:
                residuals[held] = np.linalg.solve(np.eye(count) - block @ block.T, residuals[held])
            else:  # Woodbury's identity, as there are fewer directions than rows.
                inner = np.eye(directions) - block.T @ block
                residuals[held] += block @ np.linalg.solve(inner, block.T @ residuals[held])
        return np.asarray(residuals)
