"""Choose the crops to train and test on: several poses or people, with or without the one under test.

A condition is one pose (a camera) or one person. A positioning is a pair of small offsets of the eye's
corners, and K is the number of pixels in a crop. `everything` is the result of `cut`.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.papers import ono
from benchmarks.papers.eyes import FRONTAL_CAMERA, Eyes, crops, grid
from edgegaze.arrays import Array, Floats
from edgegaze.estimators.positionings import paper_positionings, random_positionings

SIZE = (24, 8)
"""The crops' width and height, in pixels."""
REACH = 1.0
"""How far a corner may be from its place, in the pixels of `eyes.npz`."""

PROTOCOL = ono.TRAINING, ono.TEST
"""The indices of the training targets and the test targets of the reported figures."""
# A lattice of the same spacing, to the right, with none of the protocol's test targets.
_LATTICE = grid([11, 13, 15], range(0, 9, 2))
DEVELOPMENT = _LATTICE, np.setdiff1d(grid(range(12, 16), range(9)), _LATTICE)


class Case(NamedTuple):
    """Crops (conditions, 2 eyes, targets, positionings, K), and their targets."""

    shifted: Floats
    """For training: the paper's 25 positionings, the same in every crop, as a tensor needs."""
    scattered: Floats
    """For training: 25 random positionings."""
    test: Floats
    targets: Array
    test_targets: Array

    def select(self, trained: Any, tested: Any) -> "Case":
        """Return the case whose training and test crops are at the NumPy indices `trained` and `tested`."""
        return Case(self.shifted[trained], self.scattered[trained], self.test[tested], *self[3:])


def cut(eyes: Eyes, training: Array, test: Array) -> Case:
    """Return all crops of the `training` and `test` targets, with two condition axes: person and camera."""
    generator = np.random.default_rng(0)

    def at(targets: Array, offsets: Callable[[int], Array]) -> Floats:
        """Return crops (people, cameras, 2, targets, J, K). `offsets` gives positionings for n images."""
        images = np.moveaxis(eyes.images[:, targets], 1, 3)
        flat = images.reshape(-1, *images.shape[-2:])
        vectors = crops(flat, offsets(len(flat)), SIZE)
        return vectors.reshape(*images.shape[:-2], *vectors.shape[1:])

    def at_random(each: int) -> Callable[[int], Array]:
        """Return a function that draws `each` random positionings for every one of n images."""
        return lambda count: random_positionings(count * each, REACH, generator).reshape(count, each, 2, 2)

    shifted = at(training, lambda _: paper_positionings(REACH))
    scattered, tested = at(training, at_random(25)), at(test, at_random(4))
    return Case(shifted, scattered, tested, eyes.targets[training], eyes.targets[test])


def known_poses(everything: Case) -> Iterator[Case]:
    """Yield a case for each person, trained and tested on all cameras."""
    for person in range(len(everything.test)):
        yield everything.select(person, person)


def frontal_alone(everything: Case) -> Iterator[Case]:
    """Yield a case for each person, trained on the frontal camera (a still head) and tested on all."""
    for person in range(len(everything.test)):
        yield everything.select((person, [FRONTAL_CAMERA]), person)


def new_pose(everything: Case) -> Iterator[Case]:
    """Yield a case for each camera, tested on it and trained on the others. The people take turns."""
    people, cameras = everything.test.shape[:2]
    for camera in range(cameras):
        person = camera % people
        yield everything.select((person, np.arange(cameras) != camera), (person, [camera]))


def known_people(everything: Case) -> Iterator[Case]:
    """Yield one case, trained and tested on everyone's frontal crops."""
    yield everything.select(np.s_[:, FRONTAL_CAMERA], np.s_[:, FRONTAL_CAMERA])


def new_person(everything: Case) -> Iterator[Case]:
    """Yield a case for each person, tested on their frontal crops and trained on everyone else's."""
    people = np.arange(len(everything.test))
    for person in people:
        yield everything.select((people != person, FRONTAL_CAMERA), ([person], FRONTAL_CAMERA))
