"""The UT Multiview eye images in `eyes.npz`, their grid of targets, and crops between the eye's corners."""

import os
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.estimators import training_tensor

FRONTAL_CAMERA = 5
CORNERS = np.array([[9.0, 18.0], [51.0, 18.0]])
EYE_MM = np.array([237.0, 148.0, 600.0])
"""Where the eye is taken to be, for turning targets into angles."""


class Eyes(NamedTuple):
    """In the grid's order: a target's index is 16 row + column."""

    images: Bytes
    """(6 people, 160 targets, 8 cameras, 2 eyes, 36, 60)."""
    targets: Array
    """(160, 2) in millimetres, from the top left."""


def data_folder() -> Path:
    folder = Path(os.environ.get("EDGEGAZE_DATA", ""))
    if not (folder / "eyes.npz").is_file():
        raise SystemExit("eyes.npz is missing: set EDGEGAZE_DATA to the folder that holds it")
    return folder


def load() -> Eyes:
    with np.load(data_folder() / "eyes.npz") as archive:
        images, targets = archive["images"], archive["target_mm"]
    orders = [np.lexsort(person.round().T) for person in targets]
    return Eyes(images[np.arange(len(images))[:, None], orders], targets[0, orders[0]].astype(np.float64))


def grid(columns: Iterable[int], rows: Iterable[int]) -> Array:
    """The indices of the targets in these columns and rows."""
    return np.array([16 * row + column for row, column in product(rows, columns)])


def crops(images: Bytes, offsets: Array, size: tuple[int, int]) -> Floats:
    """Vectors (I, J, K) of zero mean and unit variance, from images (I, 36, 60), at `size` (width, height).

    `offsets` move the corners, and are (J, 2, 2) or, for each image its own, (I, J, 2, 2).
    """
    return training_tensor(images, CORNERS, size=size, offsets=offsets)


def angles(estimates: Array, targets: Array) -> Array:
    """The degrees between points (..., 2) on the screen, as seen from the eye."""
    first, second = (
        np.insert(np.asarray(points, np.float64), 2, 0, axis=-1) - EYE_MM for points in (estimates, targets)
    )
    sines = np.linalg.norm(np.cross(first, second), axis=-1)
    return np.asarray(np.degrees(np.arctan2(sines, (first * second).sum(axis=-1))))
