"""Ono, Okabe and Sato's experiment: 20 targets to train on, the 43 between them to test, 25 positionings."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.papers.eyes import FRONTAL_CAMERA, Eyes, angles, crops, grid
from edgegaze.arrays import Array, Floats
from edgegaze.estimators import Estimator
from edgegaze.estimators.positionings import TRUE_POSITIONING, paper_positionings, random_positionings

TRAINING = grid(range(3, 12, 2), range(2, 9, 2))
TEST = np.setdiff1d(grid(range(3, 12), range(2, 9)), TRAINING)
SIZES = ((12, 4), (24, 8), (48, 16))
OFFSETS = paper_positionings(3.5)

TRUE = slice(TRUE_POSITIONING, TRUE_POSITIONING + 1)
SHIFTED = slice(len(OFFSETS))
SHIFTED_AND_RANDOM = slice(None)


class Eye(NamedTuple):
    """One eye of one person, as one camera saw it."""

    training: Floats
    """(20, 75, K): the paper's 25 positionings, then 50 random ones."""
    test: Floats
    """(43, 25, K)."""


def cut(eyes: Eyes, size: tuple[int, int], cameras: Sequence[int] = (FRONTAL_CAMERA,)) -> Iterator[Eye]:
    """By person, then camera, then eye."""
    generator = np.random.default_rng(0)
    for person in eyes.images:
        for camera in cameras:
            for images in person[:, camera].swapaxes(0, 1):
                offsets = [np.vstack([OFFSETS, random_positionings(50, 4, generator)]) for _ in TRAINING]
                training = crops(images[TRAINING], np.array(offsets), size)
                yield Eye(training, crops(images[TEST], OFFSETS, size))


def errors(estimator: Estimator, cuts: Sequence[Eye], targets: Array, positionings: slice = SHIFTED) -> Array:
    """Degrees (eyes, 43, 25), after training on each eye's `positionings`. `targets` is the whole grid's."""
    estimates = [
        estimator.fit(eye.training[:, positionings], targets[TRAINING]).predict(np.vstack(list(eye.test)))
        for eye in cuts
    ]
    return angles(np.reshape(estimates, (len(cuts), len(TEST), -1, 2)), targets[TEST, None])
