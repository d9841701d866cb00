"""Repeat Nicolls' experiment: 36 targets, one raw picture of one eye for each, and hold-one-out."""

from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.papers.eyes import FRONTAL_CAMERA, Eyes, grid
from edgegaze.arrays import Array
from edgegaze.estimators import MinNorm
from edgegaze.kernels.pupil import locate_pupil, pupil_scratch
from edgegaze.synthetic import Scene

GRID = grid([0, 3, 6, 9, 12, 15], [0, 2, 4, 5, 7, 9])
"""The indices of the 6×6 targets."""
CROP_SIZE = (128, 64)
"""The width and height of a synthetic crop, in pixels."""
IRIS_RADIUS = 8.5
"""In the pixels of `eyes.npz`: a fifth of the distance between the corners."""


class HeldOut(NamedTuple):
    """The targets, and each one's estimate by a model that was fitted to the other 35."""

    targets: Array
    """(36, 2), from 0 to 1."""
    estimates: Array
    """(people, 36, 2)."""

    @property
    def rms(self) -> Array:
        """Return each person's root-mean-square error (people,)."""
        return np.asarray(np.sqrt(((self.estimates - self.targets) ** 2).sum(axis=2).mean(axis=1)))


def samples(eyes: Eyes) -> tuple[Array, Array]:
    """Return the frontal pictures (people, 36, height, width) and their targets (36, 2), from 0 to 1."""
    targets = eyes.targets[GRID]
    return eyes.images[:, GRID, FRONTAL_CAMERA, 0], (targets - targets.min(axis=0)) / np.ptp(targets, axis=0)


def hold_one_out(images: Array, targets: Array, dimensions: int | None = None) -> HeldOut:
    """Estimate each target from the person's other `images`, at full rank or in so many `dimensions`."""
    estimator = MinNorm(dimensions=dimensions)
    estimates = [estimator.hold_one_out(person.reshape(len(targets), 1, -1), targets) for person in images]
    return HeldOut(targets, np.array(estimates)[:, :, 0])


def pupil_centred(images: Array, iris_radius: float, size: tuple[int, int]) -> Array:
    """Cut `images` (..., height, width) again at `size` (width, height), around the located pupils."""
    pictures = images.reshape(-1, *images.shape[-2:]).astype(np.float32)
    scratch = pupil_scratch(images.shape[-2], images.shape[-1], iris_radius)
    pupil = np.empty(2, np.float32)
    crops = []
    for picture in pictures:
        locate_pupil(picture, iris_radius, scratch, pupil)
        crops.append(cv2.getRectSubPix(picture, size, pupil.tolist()))
    return np.reshape(crops, (*images.shape[:-2], size[1], size[0]))


def synthetic_samples() -> tuple[Array, Array]:
    """Return a rendered face's pupil-centred crops (1, 36, 64, 128) and their 6×6 targets (36, 2)."""
    scene = Scene(size=(640, 480), field_of_view=18)
    left, right = scene.eye_centres()
    distance = float(np.linalg.norm(right - left))
    targets = np.array([(x, y) for y in np.linspace(0, 1, 6) for x in np.linspace(0, 1, 6)])
    regions = [
        cv2.getRectSubPix(scene.render(target, seed=seed), (192, 96), right.tolist())
        for seed, target in enumerate(targets)
    ]
    return pupil_centred(np.array([regions]), 0.093 * distance, CROP_SIZE), targets
