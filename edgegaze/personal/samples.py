"""The samples that a personal correction is fitted to: feature vectors with known targets, and no
pictures."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edgegaze.arrays import Array
from edgegaze.errors import InputError
from edgegaze.estimators.checks import adopt_arrays

MOST_STORED = 256
"""Samples that a model file may hold. Only files of format 2 have more than `kernels.correction.samples` now
keeps."""
STORED_NAMES = {"vectors": "sightings", "weights": "beliefs"}
"""The fields that a model file knows by other names."""


@dataclass(frozen=True)
class CalibrationSamples:
    """N samples, oldest first. `kernels.correction.samples` explains each field."""

    vectors: Array
    """(N, S), in half precision."""
    targets: Array
    """(N, 2). The rest are (N,)."""
    counts: Array
    weights: Array
    serials: Array
    in_use: Array
    openness: Array

    def __post_init__(self) -> None:
        columns = dict.fromkeys(("counts", "weights", "serials", "in_use", "openness"), "N")
        adopt_arrays(self, float, vectors="NS", targets="N2", **columns)
        vars(self)["vectors"] = self.vectors.clip(-6e4, 6e4).astype(np.float16)
        if self.counts.min() <= 0 or self.weights.min() <= 0 or len(self) > MOST_STORED:
            raise InputError(f"samples need positive counts and weights, and there may be {MOST_STORED}")

    def __len__(self) -> int:
        return len(self.targets)

    @classmethod
    def of_table(cls, vectors: Array, table: Array) -> "CalibrationSamples":
        """From the kernels' vectors (N, S) and the stored rows of their table (7, N)."""
        return cls(vectors, table[:2].T, *table[2:])

    def table(self) -> Array:
        """(7, N): the inverse of `of_table`."""
        return np.vstack(
            [self.targets.T, self.counts, self.weights, self.serials, self.in_use, self.openness]
        )

    @property
    def is_anchor(self) -> Array:
        """(N,): which samples are the calibration's, and were not learnt in use."""
        return np.asarray(self.in_use <= 0.5)

    def subset(self, chosen: Array) -> "CalibrationSamples":
        """The samples that a mask or an array of indices chooses."""
        return CalibrationSamples(*(column[chosen] for column in vars(self).values()))

    def arrays(self) -> dict[str, Array]:
        """The fields by the names that they have in a model file."""
        return {STORED_NAMES.get(name, name): column for name, column in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "CalibrationSamples":
        """The inverse of `arrays`."""
        return cls(*(arrays[STORED_NAMES.get(name, name)] for name in cls.__dataclass_fields__))
