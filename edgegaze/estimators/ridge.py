"""Ridge regression whose strength is chosen by holding out whole groups of rows."""

from functools import cache

import numpy as np

from edgegaze.arrays import Array
from edgegaze.estimators.svd import left_singular


class Ridge:
    """N rows (N, K) with labels (N, D), decomposed once for every strength.

    Strengths are in units of a column's mean sum of squares, so they suit any scale and number of rows.
    `rank` confines the weights to that many principal directions. Without `centred` there is no intercept.
    """

    def __init__(self, rows: Array, labels: Array, *, rank: int | None = None, centred: bool = True) -> None:
        self.labels = labels
        self.mean_row = rows.mean(axis=0, dtype=np.float64) * centred
        self.mean_label = labels.mean(axis=0) * centred
        self.rows = rows - self.mean_row
        self.unit = np.vdot(self.rows, self.rows) / rows.shape[1]
        self.basis, self.energies = left_singular(self.rows, rank)

    def solve(self, strength: float) -> tuple[Array, Array]:
        """The weights (D, K) and the intercept (D,)."""
        coordinates = self.basis.T @ (self.labels - self.mean_label)
        dual = self.basis @ (coordinates / (self.energies + strength * self.unit)[:, None])
        weights = dual.T @ self.rows
        return weights, self.mean_label - weights @ self.mean_row

    def hold_out(self, groups: Array, strengths: Array, slack: float = 0.0) -> tuple[float, Array]:
        """The best of the strengths, and with it each row's estimate (N, D) had its group been left out.

        The strengths must rise. The search goes downhill from the middle one, and then `slack` prefers the
        strongest whose error is within that fraction of the least.
        """
        residuals = cache(lambda index: self._held_out_residuals(groups, float(strengths[index])))

        def error(index: int) -> float:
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
        """With the hat matrix H = U diag(shrinkage) U^T, a group's residuals e become (1 - H_gg)^-1 e."""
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
