"""The examples that a personal correction is fitted to: sightings with known targets, and no pictures."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array
from edgegaze.errors import InputError
from edgegaze.estimators.base import adopt_arrays
from edgegaze.kernels.rays import POSTURE

CAPACITY = 96
"""Of a calibration's lessons, and again of those in use, which never take the others' place."""
MOST_STORED = 256
RECENT = 32  # The newest lessons are never merged: they tell how the person sits now.
POSTURE_SCALES = np.array([0.15, 0.15, 0.15, 0.2, 0.15, 0.2])
"""For each entry of a sighting's posture, a change that makes it another posture."""
TARGET_SCALE = 0.6  # Of the targets' standard deviation.
PLACE_SCALE = 0.25  # Likewise: targets that are nearer are in one place.
USELESS = 0.05
MOST_COUNT = 50.0  # However many agree, later lessons can still outweigh them.


@dataclass(frozen=True)
class Lessons:
    """N examples, oldest first."""

    sightings: Array
    """(N, S), as `kernels.rays` describes them, in half precision."""
    targets: Array
    """(N, 2)."""
    counts: Array
    """(N,): how many looks each is the mean of."""
    beliefs: Array
    """(N,): from 1 to 0, for a target that seems not to have been looked at."""
    serials: Array
    """(N,): when they came, counted in lessons of use."""
    in_use: Array
    """(N,): 1 if learnt in use, and 0 if in calibration. Files of format 2 can have means of both."""

    def __post_init__(self) -> None:
        adopt_arrays(
            self, float, sightings="NS", targets="N2", counts="N", beliefs="N", serials="N", in_use="N"
        )
        vars(self)["sightings"] = self.sightings.clip(-6e4, 6e4).astype(np.float16)
        if self.counts.min() <= 0 or self.beliefs.min() <= 0 or len(self) > MOST_STORED:
            raise InputError(f"lessons need positive counts and beliefs, and there may be {MOST_STORED}")

    def __len__(self) -> int:
        return len(self.targets)

    @classmethod
    def of(cls, sightings: Array, targets: Array, serials: ArrayLike = 0) -> "Lessons":
        """A calibration's, in the order in which they were taken."""
        ones = np.ones(len(targets))
        columns = sightings, targets, ones, ones, np.multiply(serials, ones), 0 * ones
        lessons = cls(*(column[:CAPACITY] for column in columns))
        for row in zip(*(column[CAPACITY:] for column in columns), strict=True):
            lessons = lessons.adding(*row)
        return lessons

    @property
    def is_anchor(self) -> Array:
        """(N,): which are the calibration's."""
        return np.asarray(self.in_use <= 0.5)

    def shares(self) -> Array:
        """(N,): how much of its count each has in the fit.

        Clicks on one button repeat one mistake, so a place counts for no more lessons than there are places.
        """
        used, shares = ~self.is_anchor, np.ones(len(self))
        counts, spread = self.counts[used], PLACE_SCALE * self._spread()
        crowds = np.exp(-squared_distances(self.targets[used] / spread) / 2) @ counts
        shares[used] = np.minimum((1 + (counts / np.maximum(crowds, 1)).sum()) / crowds, 1)
        return shares

    def subset(self, chosen: Array) -> "Lessons":
        return Lessons(*(column[chosen] for column in vars(self).values()))

    def adding(self, *row: ArrayLike) -> "Lessons":
        """With one more of each field. Past its kind's capacity, a disbelieved one goes, or two merge."""
        columns = {
            name: np.concatenate([old, [new]])
            for (name, old), new in zip(vars(self).items(), row, strict=True)
        }
        kind = np.flatnonzero(self.is_anchor == (columns["in_use"][-1] <= 0.5))
        if len(kind) < CAPACITY:
            return Lessons(**columns)
        older = kind[:-RECENT]
        dropped = older[self.beliefs[older].argmin()]
        if self.beliefs[dropped] > USELESS:
            kept, dropped = pair = older[self._most_alike(older)]
            weights = (self.counts * self.beliefs)[pair]
            for name in ("sightings", "targets"):
                columns[name][kept] = weights @ columns[name][pair] / weights.sum()
            columns["counts"][kept], columns["beliefs"][kept] = min(weights.sum(), MOST_COUNT), 1.0
        return Lessons(**{name: np.delete(column, dropped, axis=0) for name, column in columns.items()})

    def _spread(self) -> Array:
        """(2,): of the calibration's targets, if enough are left."""
        return np.asarray(self.targets[self.is_anchor | (self.is_anchor.sum() < 3)].std(axis=0) + 1e-12)

    def _most_alike(self, rows: Array) -> list[int]:
        """By Ward's criterion. The fit is nearly linear, so that the mean of two lessons is a lesson too."""
        places = self.targets / (TARGET_SCALE * self._spread())
        points, counts = (
            np.hstack([self.sightings[:, :POSTURE] / POSTURE_SCALES, places])[rows],
            self.counts[rows],
        )
        costs = squared_distances(points) * np.outer(counts, counts) / np.add.outer(counts, counts)
        costs[np.triu_indices(len(costs))] = np.inf
        return [int(index) for index in np.unravel_index(costs.argmin(), costs.shape)]


def squared_distances(points: Array) -> Array:
    """(N, N) among points (N, D)."""
    squares = (points**2).sum(axis=1)
    return np.asarray(np.add.outer(squares, squares) - 2 * points @ points.T)
