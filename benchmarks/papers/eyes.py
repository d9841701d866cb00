"""Load the UT Multiview eye images in `eyes.npz`, and cut crops between the eye's corners."""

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
"""The x and y, in pixels, at which the eye's two corners are taken to be in every image."""
EYE_MM = np.array([237.0, 148.0, 600.0])
"""The eye's assumed x, y and distance from the screen in millimetres, to turn targets into angles."""


class Eyes(NamedTuple):
    """The images and targets of a grid of 16 columns by 10 rows. A target's index is 16 × row + column."""

    images: Bytes
    """(6 people, 160 targets, 8 cameras, 2 eyes, 36, 60)."""
    targets: Array
    """(160, 2) in millimetres, from the top left."""


def data_folder() -> Path:
    """Return the folder that EDGEGAZE_DATA names. Exit if it lacks `eyes.npz`."""
    folder = Path(os.environ.get("EDGEGAZE_DATA", ""))
    if not (folder / "eyes.npz").is_file():
        raise SystemExit("eyes.npz is missing: set EDGEGAZE_DATA to the folder that holds it")
    return folder


def load() -> Eyes:
    """Read `eyes.npz`, with each person's images sorted into the grid's order."""
    with np.load(data_folder() / "eyes.npz") as archive:
        images, targets = archive["images"], archive["target_mm"]
    orders = [np.lexsort(person.round().T) for person in targets]
    return Eyes(images[np.arange(len(images))[:, None], orders], targets[0, orders[0]].astype(np.float64))


def grid(columns: Iterable[int], rows: Iterable[int]) -> Array:
    """Return the indices of the targets in these columns and rows."""
    return np.array([16 * row + column for row, column in product(rows, columns)])


def crops(images: Bytes, offsets: Array, size: tuple[int, int]) -> Floats:
    """Cut crops of `size` (width, height) from `images` (I, 36, 60), as standardised vectors (I, J, K).

    K is the number of pixels. `offsets` move the two corners in x and y, and give J positionings of the crop.
    They are (J, 2, 2), or (I, J, 2, 2) for each image to have its own.
    """
    return training_tensor(images, CORNERS, size=size, offsets=offsets)


def angles(estimates: Array, targets: Array) -> Array:
    """Return the degrees between points (..., 2) on the screen in millimetres, as seen from the eye."""
    first, second = (
        np.insert(np.asarray(points, np.float64), 2, 0, axis=-1) - EYE_MM for points in (estimates, targets)
    )
    sines = np.linalg.norm(np.cross(first, second), axis=-1)
    return np.asarray(np.degrees(np.arctan2(sines, (first * second).sum(axis=-1))))
