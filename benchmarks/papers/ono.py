"""Repeat Ono, Okabe and Sato's experiment: train on 20 targets, and test on the 43 between them.

A positioning is a pair of small offsets of the eye's corners, which imitates a misplaced crop. K is the
number of pixels in a crop.
"""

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
"""The crops' widths and heights, in pixels."""
OFFSETS = paper_positionings(3.5)
"""The paper's 25 positionings, with its step of a twelfth of the 42 pixels between the corners."""

TRUE = slice(TRUE_POSITIONING, TRUE_POSITIONING + 1)
"""This slice and the next two choose the positionings of `Eye.training` to train on."""
SHIFTED = slice(len(OFFSETS))
SHIFTED_AND_RANDOM = slice(None)


class Eye(NamedTuple):
    """One eye of one person, as one camera saw it."""

    training: Floats
    """(20, 75, K): the paper's 25 positionings, then 50 random ones."""
    test: Floats
    """(43, 25, K)."""


def cut(eyes: Eyes, size: tuple[int, int], cameras: Sequence[int] = (FRONTAL_CAMERA,)) -> Iterator[Eye]:
    """Yield each eye's crops at `size` (width, height), ordered by person, then camera, then eye."""
    generator = np.random.default_rng(0)
    for person in eyes.images:
        for camera in cameras:
            for images in person[:, camera].swapaxes(0, 1):
                offsets = [np.vstack([OFFSETS, random_positionings(50, 4, generator)]) for _ in TRAINING]
                training = crops(images[TRAINING], np.array(offsets), size)
                yield Eye(training, crops(images[TEST], OFFSETS, size))


def errors(estimator: Estimator, cuts: Sequence[Eye], targets: Array, positionings: slice = SHIFTED) -> Array:
    """Return the test errors (eyes, 43, 25) in degrees, after training on each eye's `positionings`.

    `targets` (160, 2) are those of the whole grid.
    """
    estimates = [
        estimator.fit(eye.training[:, positionings], targets[TRAINING]).predict(np.vstack(list(eye.test)))
        for eye in cuts
    ]
    return angles(np.reshape(estimates, (len(cuts), len(TEST), -1, 2)), targets[TEST, None])
