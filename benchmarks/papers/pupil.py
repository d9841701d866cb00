"""Measure the pupil locator against the marked eye centres of the BioID faces in `looking`."""

import csv
from pathlib import Path

import cv2
import numpy as np

from edgegaze.arrays import Array
from edgegaze.kernels.pupil import locate_pupil, pupil_scratch

WIDTH = 48
"""The crop's width in pixels."""
HEIGHT = 24
"""The crop's height in pixels."""
SPAN = 0.66
"""The crop's width, in distances between the eyes."""
IRIS_RADIUS = 0.093
"""The iris's radius, in distances between the eyes."""
MISPLACEMENT = (0.09, 0.04)
"""The largest random offset of a crop in x and y, in distances between the eyes."""


def errors(folder: Path) -> tuple[Array, Array]:
    """Return the distances from the marked centres to the located ones, and to the crops' middles.

    They are in distances between the eyes. Only the later half of the faces is used, because the constants
    were chosen on the first half.
    """
    with (folder / "labels.csv").open(newline="") as file:
        faces = list(csv.DictReader(file))
    generator = np.random.default_rng(0)
    radius = IRIS_RADIUS * WIDTH / SPAN
    scratch, found = pupil_scratch(HEIGHT, WIDTH, radius), np.empty(2, np.float32)
    located, unaided = [], []
    for face in faces[len(faces) // 2 :]:
        image = np.asarray(cv2.imread(str(folder / face["file"]), cv2.IMREAD_GRAYSCALE), np.float32)
        eyes = [complex(float(face[f"{side}_x"]), float(face[f"{side}_y"])) for side in ("right", "left")]
        axis = eyes[1] - eyes[0]
        for eye in eyes:
            offset = complex(*generator.uniform(-1, 1, 2) * MISPLACEMENT)
            locate_pupil(_crop(image, eye - offset * axis, axis), radius, scratch, found)
            from_middle = complex(found[0] - (WIDTH - 1) / 2, found[1] - (HEIGHT - 1) / 2)
            located.append(abs(from_middle * SPAN / WIDTH - offset))
            unaided.append(abs(offset))
    return np.array(located), np.array(unaided)


def _crop(image: Array, centre: complex, axis: complex) -> Array:
    """Cut a crop around `centre`, aligned with `axis`, the vector between the eyes. Both are x + iy."""
    size = (4 * WIDTH, 4 * HEIGHT)
    step = axis * SPAN / size[0]
    origin = centre - step * complex(size[0] - 1, size[1] - 1) / 2
    to_image = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
    fine = cv2.warpAffine(image, to_image, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.resize(fine, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
