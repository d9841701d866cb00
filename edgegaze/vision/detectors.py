"""The two face detectors behind one interface."""

import logging
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.errors import InputError, SetupError
from edgegaze.vision import detector_file

log = logging.getLogger(__name__)


Box = tuple[float, float, float, float]
"""x, y, width and height, in pixels."""


class Face(NamedTuple):
    """A detection, in pixels."""

    box: Box
    """Before it is turned about its middle by `lean`."""
    points: Array
    """(5, 2): eyes, nose tip, mouth corners, each pair from the picture's left. Too rough to crop from."""
    score: float
    lean: float = 0.0
    """Degrees clockwise, of the window in which it was found."""

    @property
    def centre(self) -> complex:
        """As x + iy."""
        return box_centre(self.box)

    @property
    def height(self) -> float:
        return self.box[3]

    def overlap(self, other: "Face") -> float:
        """The share of the smaller box that the other covers."""
        (x, y, w, h), (u, v, p, q) = self.box, other.box
        across, down = min(x + w, u + p) - max(x, u), min(y + h, v + q) - max(y, v)
        return across * down / min(w * h, p * q) if across > 0 and down > 0 else 0.0

    def mirrored(self, last_column: int) -> "Face":
        x, y, width, height = self.box
        points = self.points[[1, 0, 2, 4, 3]] * (-1, 1) + (last_column, 0)
        return Face((last_column - x - width, y, width, height), points, self.score, -self.lean)


def box_centre(box: Box) -> complex:
    x, y, width, height = box
    return complex(x + width / 2, y + height / 2)


class Detector(Protocol):
    name: str

    def detect(self, image: Bytes) -> list[Face]:
        """The faces in a grey or BGR image, at the resolution given."""


class YuNet:
    name = "yunet"

    def __init__(self, min_score: float = 0.6) -> None:
        self._network = cv2.FaceDetectorYN.create(str(detector_file.location()), "", (320, 320), min_score)

    def detect(self, image: Bytes) -> list[Face]:
        height, width = image.shape[:2]
        # The network misbehaves on inputs smaller than two of its coarsest cells.
        padded = cv2.copyMakeBorder(image, 0, max(0, 64 - height), 0, max(0, 64 - width), cv2.BORDER_CONSTANT)
        self._network.setInputSize((padded.shape[1], padded.shape[0]))
        _, rows = self._network.detect(
            padded if padded.ndim == 3 else cv2.cvtColor(padded, cv2.COLOR_GRAY2BGR)
        )
        return [
            Face(tuple(row[:4].tolist()), row[4:14].reshape(5, 2).astype(float), float(row[14]))
            for row in ([] if rows is None else rows)
            if np.isfinite(row).all()
        ]


class Cascade:
    """OpenCV's Haar cascade: needs no download, but misses turned heads."""

    name = "cascade"
    SCORE = 1.0
    """Of every detection, since it gives none."""
    # It finds only a box, so these are a typical face's points in fractions of one.
    POINTS = np.array([[0.31, 0.39], [0.69, 0.39], [0.5, 0.6], [0.35, 0.78], [0.65, 0.78]])

    def __init__(self, *, is_stand_in: bool = False) -> None:
        self.is_stand_in = is_stand_in
        """Whether it was not asked for, and is only there because YuNet cannot be had."""
        folder = Path(cv2.__file__).parent / "data"
        self._classifier = cv2.CascadeClassifier(str(folder / "haarcascade_frontalface_alt2.xml"))

    def detect(self, image: Bytes) -> list[Face]:
        boxes = self._classifier.detectMultiScale(image, scaleFactor=1.15, minNeighbors=2)
        return [
            Face((float(x), float(y), float(w), float(h)), self.POINTS * (w, h) + (x, y), self.SCORE)
            for x, y, w, h in sorted(map(tuple, boxes))  # OpenCV's threads return them in any order.
        ]


def open_detector(name: str | None = None, *, download: bool = True) -> Detector:
    """The detector named `yunet` or `cascade`; by default YuNet if it can be had, else the cascade."""
    if name not in (None, "yunet", "cascade"):
        raise InputError(f"unknown detector {name!r}: choose yunet or cascade")
    if name == "cascade":
        return Cascade()
    if detector_file.is_present():
        return YuNet()
    try:
        if not download or (name is None and detector_file.failed_lately()):
            raise SetupError(f"{detector_file.location()} is missing; --detector yunet downloads it")
        detector_file.download()
    except SetupError as error:
        if name == "yunet":
            raise
        if download:
            _say_once(str(error))
        return Cascade(is_stand_in=True)
    return YuNet()


@cache
def _say_once(reason: str) -> None:
    log.warning("using OpenCV's cascade and the face network to find faces: %s", reason)
