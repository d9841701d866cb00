"""This module models the calibration's eye crops, to tell an open eye from a closed or unfamiliar one.

A crop's *novelty* is its mean squared difference, once normalised, from the nearest calibration example.

A *plan* is a named tuple of the parameters, scratch space and result arrays that a compiled kernel takes.
"""

from dataclasses import dataclass

import numpy as np

from edgegaze.arrays import Array, Floats
from edgegaze.errors import InputError
from edgegaze.estimators.checks import adopt_arrays
from edgegaze.kernels.appearance.eyes import CropPlan, FamiliarityPlan
from edgegaze.kernels.support.jit import aligned
from edgegaze.vision.crops import Crop

CROP = Crop()
"""The crop on which novelty is measured, whichever crop the model's estimators use."""
DIMENSIONS = 16
"""The number of principal components kept for each eye. Raising it matches examples more exactly, in more
time."""
EXAMPLES = 128
"""The most crops that are kept as examples. Raising it covers more of the calibration, in more time a
frame."""
FOLDS = 6
"""The number of folds in `held_out_novelty`. Raising it holds out less at a time, and takes longer."""


@dataclass(frozen=True)
class Familiarity:
    """A novelty detector for each of E eyes: the nearest of M examples in a principal subspace.

    A normalised crop has K pixels, and the subspace has R dimensions. Making one raises an `InputError` if
    the shapes do not fit together or do not fit `CROP`.
    """

    mean: Floats
    """(E, K): the mean normalised crop."""
    axes: Floats
    """(E, R, K): the orthonormal principal components."""
    examples: Floats
    """(E, M, R): the examples' coordinates along those."""

    def __post_init__(self) -> None:
        if adopt_arrays(self, mean="EK", axes="ERK", examples="EMR")["K"] != CROP.pixels:
            raise InputError("the familiar examples do not fit the default crop")

    @classmethod
    def learn(cls, vectors: Floats) -> "Familiarity":
        """Fit the subspaces to normalised crops (N, E, K), and keep a random choice of them as examples."""
        mean = vectors.mean(axis=0)
        centred = (vectors - mean).swapaxes(0, 1)
        _, directions = np.linalg.eigh((centred.swapaxes(1, 2) @ centred).astype(np.float64))
        axes = directions[:, :, : -DIMENSIONS - 1 : -1].astype(np.float32)
        chosen = np.random.default_rng(0).permutation(len(vectors))[:EXAMPLES]
        return cls(mean, axes.swapaxes(1, 2).copy(), centred[:, chosen] @ axes)

    def novelty(self, vectors: Floats) -> Array:
        """Return the novelty (N, E) of normalised crops (N, E, K), as the tracker's kernel measures it.

        It is the mean squared difference between a crop and the nearest example.
        """
        centred = (vectors - self.mean).swapaxes(0, 1)
        products = centred @ self.axes.swapaxes(1, 2) @ self.examples.swapaxes(1, 2)
        nearest = (2 * products - (self.examples**2).sum(axis=2)[:, None]).max(axis=2)
        return np.asarray(((centred**2).sum(axis=2) - nearest).T / vectors.shape[2])

    def plan(self, crop: Crop, crop_plan: CropPlan) -> FamiliarityPlan:
        """Return the arrays and the scratch space with which the kernel measures novelty.

        `crop` is the model's own, and `crop_plan` is its plan, which is shared if `crop` equals `CROP`.
        """
        eyes, count, dimensions = self.examples.shape
        return FamiliarityPlan(
            crop=crop_plan if crop == CROP else CROP.plan(eyes),
            is_own_crop=crop != CROP,
            trends=CROP.trends(),
            mean=self.mean.copy(),
            axes=aligned(self.axes),
            examples=aligned(self.examples.swapaxes(1, 2)),
            half_squares=(self.examples**2).sum(axis=2) / 2,
            normalised=np.zeros((eyes, CROP.pixels), np.float32),
            centred=aligned(np.zeros(CROP.pixels, np.float32)),
            coordinates=np.zeros(dimensions, np.float32),
            scores=aligned(np.zeros(count, np.float32)),
        )


def held_out_novelty(vectors: Floats, groups: Array) -> Array:
    """Return the cross-validated novelty (I, E) of each frame's first variant.

    vectors: (I, J, E, K): the normalised crops of I frames, in J variants each
    groups:  (I,): an integer for each frame. Frames of one group are held out together.

    Variants are augmented copies of a frame's crops, and the first is the unchanged one.
    """
    folds = groups % FOLDS
    novelty = np.empty((len(vectors), vectors.shape[2]))
    for fold in np.unique(folds):
        seen = Familiarity.learn(vectors[folds != fold].reshape(-1, *vectors.shape[2:]))
        novelty[folds == fold] = seen.novelty(vectors[folds == fold, 0])
    return novelty
