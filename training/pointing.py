"""This module reads the Pointing'04 head-pose pictures, and puts their people in other surroundings.

Gourier, Hall and Crowley, "Estimating Face Orientation from Robust Detection of Salient Facial Features",
Pointing 2004.
"""

import csv
import os
import sys
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.vision.detectors import YuNet


class Portrait(NamedTuple):
    """One picture of the data set, with its labels."""

    path: Path
    person: int
    series: int
    """Which of the person's recording sessions it is from."""
    yaw: float
    """Degrees, positive toward the picture's right."""
    pitch: float
    """Degrees, positive upward."""
    box: tuple[float, float, float, float]
    """The face's centre x and y, width and height, in pixels."""


def data_folder() -> Path:
    """Return the folder that EDGEGAZE_DATA names, or exit with a message if it is not set."""
    if not os.environ.get("EDGEGAZE_DATA"):
        sys.exit("set EDGEGAZE_DATA to the folder of recordings")
    return Path(os.environ["EDGEGAZE_DATA"])


@cache
def portraits() -> list[Portrait]:
    """Return every portrait listed in head-pose/labels.csv in the data folder."""
    folder = data_folder() / "head-pose"
    with (folder / "labels.csv").open(newline="") as table:
        return [
            Portrait(
                folder / row["file"],
                int(row["person"]),
                int(row["series"]),
                -float(row["pan"]),  # The set's pan is positive toward the picture's left.
                float(row["tilt"]),
                (float(row["face_x"]), float(row["face_y"]), float(row["face_w"]), float(row["face_h"])),
            )
            for row in csv.DictReader(table)
        ]


def held_out_people() -> list[int]:
    """Return the numbers of the three people whom training never sees, for benchmarks to measure on."""
    return sorted({portrait.person for portrait in portraits()})[:3]


@cache
def eye_spacing(person: int, series: int) -> float:
    """Return the pixels between `person`'s eyes in `series`, by YuNet on its three most frontal pictures."""
    detector, spacings = YuNet(), []
    for portrait in portraits():
        if portrait[1:4] == (person, series, 0) and abs(portrait.pitch) <= 15:
            face = max(detector.detect(layers(portrait)[0]), key=lambda face: face.score)
            spacings.append(np.linalg.norm(face.points[1] - face.points[0]))
    return float(np.mean(spacings))


@lru_cache(maxsize=64)
def layers(portrait: Portrait) -> tuple[Array, Array]:
    """Return `portrait`'s grey picture, and a mask that is 255 on the person and 0 on the wall behind."""
    colour = np.asarray(cv2.imread(str(portrait.path)))
    lab = cv2.cvtColor(cv2.blur(colour, (3, 3)), cv2.COLOR_BGR2LAB).astype(np.float32)
    wall = np.median(np.concatenate([lab[:150, 4:12], lab[:150, -12:-4]]).reshape(-1, 3), axis=0)
    unlike = (lab[..., 0] < wall[0] - 45) | (np.hypot(*(lab - wall)[..., 1:].transpose(2, 0, 1)) > 6)
    mask = cv2.morphologyEx(unlike.astype(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    x, y, width, height = portrait.box
    cv2.ellipse(mask, ((x, y), (0.8 * width, 0.95 * height), 0), 1, -1)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    person = cv2.drawContours(np.zeros_like(mask), [max(outlines, key=cv2.contourArea)], 0, 255, -1)
    return cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), cv2.erode(person, np.ones((3, 3), np.uint8))


def clutter(shape: tuple[int, int], size: float, rng: np.random.Generator, count: int = 40) -> Bytes:
    """Return a grey picture of `shape` with `count` boxes, discs and lines, about `size` pixels across."""
    image = np.full(shape, rng.integers(256), np.uint8)
    for _ in range(count):
        start = rng.uniform(0, 1, 2) * shape[::-1]
        end = start + rng.normal(0, size, 2)
        a, b, grey = start.astype(int).tolist(), end.astype(int).tolist(), int(rng.integers(256))
        kind = rng.integers(3)
        if kind == 0:
            cv2.rectangle(image, a, b, grey, -1)
        elif kind == 1:
            cv2.circle(image, a, int(rng.uniform(0.1, 0.5) * size), grey, -1, cv2.LINE_AA)
        else:
            cv2.line(image, a, b, grey, int(rng.integers(1, 4)), cv2.LINE_AA)
    return image


def blend(front: Array, mask: Array, behind: Array | float) -> Array:
    """Return `front` where `mask` is 255 and `behind` where it is 0, mixed in between, as floats."""
    return np.asarray(behind + (front.astype(np.float32) - behind) * (mask / np.float32(255)))


def side_light(shape: tuple[int, ...], middle: Array, reach: float, depth: float, angle: float) -> Array:
    """Return a map of gains, with `shape`'s rows and columns, that imitates light from one side.

    It falls from 1 to 1 - `depth` across `reach` pixels either side of the pixel `middle` (x, y). It falls in
    the direction `angle`, in radians from x toward y.
    """
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    along = ((columns - middle[0]) * np.cos(angle) + (rows - middle[1]) * np.sin(angle)) / reach
    return np.asarray(1 - depth * (np.clip(along, -1, 1) + 1) / 2, np.float32)


def to_bytes(image: Array) -> Bytes:
    """Return `image` rounded and clipped to uint8."""
    return np.asarray(np.clip(image + 0.5, 0, 255), np.uint8)
