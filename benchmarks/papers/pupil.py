"""The pupil locator against the eye centres of the BioID faces in `looking`."""

import csv
from pathlib import Path

import cv2
import numpy as np

from edgegaze.arrays import Array
from edgegaze.kernels.pupil import locate_pupil, pupil_scratch

WIDTH, HEIGHT = 48, 24
SPAN = 0.66
"""The crop's width. Like the next two, in distances between the eyes."""
IRIS_RADIUS = 0.093
MISPLACEMENT = (0.09, 0.04)


def errors(folder: Path) -> tuple[Array, Array]:
    """The distances from the marked centres to the located ones, and to the misplaced crops' middles.

    They are in distances between the eyes, on the later half of the faces: the constants come from the rest.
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
    size = (4 * WIDTH, 4 * HEIGHT)
    step = axis * SPAN / size[0]
    origin = centre - step * complex(size[0] - 1, size[1] - 1) / 2
    to_image = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
    fine = cv2.warpAffine(image, to_image, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.resize(fine, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
