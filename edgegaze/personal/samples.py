"""This module holds a correction's calibration samples: feature vectors with targets, not pictures.

The *correction* is the regression, fitted to one person, from the networks' gaze rays to screen points. A
sample is either an *anchor*, which comes from the calibration, or was learnt *in use*, through
`Tracker.learn`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edgegaze.arrays import Array
from edgegaze.errors import InputError
from edgegaze.estimators.checks import adopt_arrays

MOST_STORED = 256
"""The most samples that a model file may hold. Only files of format 2 have more than
`kernels.correction.samples` keeps. Raising it accepts larger files, and takes more memory to load one."""
STORED_NAMES = {"vectors": "sightings", "weights": "beliefs"}
"""The fields that a model file stores under other names: "sightings" are the feature vectors, and "beliefs"
are the robust weights."""


@dataclass(frozen=True)
class CalibrationSamples:
    """N calibration samples, oldest first.

    Making them raises an `InputError` for a wrong shape, a count or weight that is not positive, or more than
    `MOST_STORED` samples.
    """

    vectors: Array
    """(N, S): the feature vectors of `kernels.correction.rays`, in half precision."""
    targets: Array
    """(N, 2), in the labels' units."""
    counts: Array
    """(N,): how many looks each sample is the mean of."""
    weights: Array
    """(N,): the robust weights, from 1 to nearly 0 for an outlier."""
    serials: Array
    """(N,): when each sample came, on a clock that counts the samples learnt in use."""
    in_use: Array
    """(N,): 1 if it was learnt in use, and 0 if it is from the calibration."""
    openness: Array
    """(N,): the eyes' openness, or 0 if that is unknown."""

    def __post_init__(self) -> None:
        columns = dict.fromkeys(("counts", "weights", "serials", "in_use", "openness"), "N")
        adopt_arrays(self, float, vectors="NS", targets="N2", **columns)
        # The clip keeps the values within the range of half precision.
        vars(self)["vectors"] = self.vectors.clip(-6e4, 6e4).astype(np.float16)
        if self.counts.min() <= 0 or self.weights.min() <= 0 or len(self) > MOST_STORED:
            raise InputError(f"samples need positive counts and weights, and there may be {MOST_STORED}")

    def __len__(self) -> int:
        return len(self.targets)

    @classmethod
    def of_table(cls, vectors: Array, table: Array) -> "CalibrationSamples":
        """Build samples from the kernels' `vectors` (N, S) and the stored rows of their `table` (7, N).

        The rows are the target's x and y, and then `counts`, `weights`, `serials`, `in_use` and `openness`.
        """
        return cls(vectors, table[:2].T, *table[2:])

    def table(self) -> Array:
        """Return every field but the vectors as the kernels' table (7, N), which `of_table` takes."""
        return np.vstack(
            [self.targets.T, self.counts, self.weights, self.serials, self.in_use, self.openness]
        )

    @property
    def is_anchor(self) -> Array:
        """A mask (N,) of the samples that are from the calibration, and were not learnt in use."""
        return np.asarray(self.in_use <= 0.5)

    def subset(self, chosen: Array) -> "CalibrationSamples":
        """Return the samples that `chosen`, a mask or an array of indices, selects."""
        return CalibrationSamples(*(column[chosen] for column in vars(self).values()))

    def arrays(self) -> dict[str, Array]:
        """Return the fields, under the names that they have in a model file."""
        return {STORED_NAMES.get(name, name): column for name, column in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "CalibrationSamples":
        """Rebuild samples from what `arrays` gave. Raises a `KeyError` if a field is missing."""
        return cls(*(arrays[STORED_NAMES.get(name, name)] for name in cls.__dataclass_fields__))
