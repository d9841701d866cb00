"""Ridge regression whose strength is chosen by holding out whole groups of rows."""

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

        `slack` prefers the last of the rising strengths whose error is within that fraction of the least.
        With the hat matrix H = U diag(shrinkage) U^T, a group's residuals e become (1 - H_gg)^-1 e.
        """
        count = len(self.rows)
        # The intercept is one more direction, which is never shrunk.
        basis = np.column_stack([self.basis, np.full(count, count**-0.5)])
        shrinkages = np.ones((len(strengths), basis.shape[1]))
        shrinkages[:, :-1] = self.energies / (self.energies + strengths[:, None] * self.unit)
        residuals = self.labels - basis @ (shrinkages[:, :, None] * (basis.T @ self.labels))
        for group in np.unique(groups):
            held = groups == group
            block = basis[held]
            if 2 * len(block) <= basis.shape[1]:
                hats = (block * shrinkages[:, None]) @ block.T
                residuals[:, held] = np.linalg.solve(np.eye(len(block)) - hats, residuals[:, held])
            else:  # Woodbury's identity, which is the cheaper way for a large group.
                inner = np.eye(basis.shape[1]) / shrinkages[:, None] - block.T @ block
                residuals[:, held] += block @ np.linalg.solve(inner, block.T @ residuals[:, held])
        errors = np.linalg.norm(residuals, axis=2).mean(axis=1)
        best = np.flatnonzero(errors <= (1 + slack) * errors.min())[-1]
        return float(strengths[best]), self.labels - residuals[best]
