"""What the eyes looked like in calibration, to tell an open eye from a closed, covered or strange one."""

from dataclasses import dataclass

import numpy as np

from edgegaze.arrays import Array, Floats
from edgegaze.errors import InputError
from edgegaze.estimators.checks import adopt_arrays
from edgegaze.kernels.appearance.eyes import CropPlan, FamiliarityPlan
from edgegaze.kernels.support.jit import aligned
from edgegaze.vision.crops import Crop

CROP = Crop()
DIMENSIONS = 16
EXAMPLES = 128
FOLDS = 6


@dataclass(frozen=True)
class Familiarity:
    """For each of E eyes, a subspace of the normalised crops and examples in it."""

    mean: Floats
    """(E, K)."""
    axes: Floats
    """(E, R, K), orthonormal."""
    examples: Floats
    """(E, M, R)."""

    def __post_init__(self) -> None:
        if adopt_arrays(self, mean="EK", axes="ERK", examples="EMR")["K"] != CROP.pixels:
            raise InputError("the familiar examples do not fit the default crop")

    @classmethod
    def learn(cls, vectors: Floats) -> "Familiarity":
        """From normalised crops (N, E, K)."""
        mean = vectors.mean(axis=0)
        centred = (vectors - mean).swapaxes(0, 1)
        _, directions = np.linalg.eigh((centred.swapaxes(1, 2) @ centred).astype(np.float64))
        axes = directions[:, :, : -DIMENSIONS - 1 : -1].astype(np.float32)
        chosen = np.random.default_rng(0).permutation(len(vectors))[:EXAMPLES]
        return cls(mean, axes.swapaxes(1, 2).copy(), centred[:, chosen] @ axes)

    def novelty(self, vectors: Floats) -> Array:
        """(N, E), as the tracker's kernel measures it."""
        centred = (vectors - self.mean).swapaxes(0, 1)
        products = centred @ self.axes.swapaxes(1, 2) @ self.examples.swapaxes(1, 2)
        nearest = (2 * products - (self.examples**2).sum(axis=2)[:, None]).max(axis=2)
        return np.asarray(((centred**2).sum(axis=2) - nearest).T / vectors.shape[2])

    def plan(self, crop: Crop, crop_plan: CropPlan) -> FamiliarityPlan:
        """Shares `crop_plan`'s crops if they are the ones that it needs."""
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
    """(I, E): the novelty of each frame's first variant of (I, J, E, K), had its group not been seen."""
    folds = groups % FOLDS
    novelty = np.empty((len(vectors), vectors.shape[2]))
    for fold in np.unique(folds):
        seen = Familiarity.learn(vectors[folds != fold].reshape(-1, *vectors.shape[2:]))
        novelty[folds == fold] = seen.novelty(vectors[folds == fold, 0])
    return novelty
