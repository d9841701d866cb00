"""This module puts the two face detectors, the built-in one and YuNet, behind one interface."""

import cmath
import math
import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.errors import InputError
from edgegaze.kernels.networks import detection
from edgegaze.kernels.support.jit import bind
from edgegaze.kernels.support.packing import Packed
from edgegaze.vision import detector_file
from edgegaze.vision.detector_network import LEAST_SCORE, DetectorNetwork
from edgegaze.vision.images import any_layout, resized

YUNET_SIDES = (320, 640, 1280)
"""The picture's longer side in each of YuNet's passes, in pixels. Raising one finds smaller faces, slowly."""
EVEN_SCORE = 0.715
"""The YuNet score that adds nothing to the logit of the built-in check. Raising it passes fewer faces."""
LOGIT_PER_SCORE = 60.0
"""The logit that each further unit of score adds. Raising it trusts YuNet more, and the check less."""
MOST_FACES = 512
"""The most faces that the built-in detector reports in one picture. Raising it costs memory."""
HEIGHT_PER_SIZE = 2.7
"""The height of YuNet's box over a frontal face's eye distance. Raising it sizes YuNet's faces smaller."""
WIDTH_PER_SIZE = 2.1
"""The width of that box, in the same unit. Raising it widens the built-in detector's boxes."""
MOUTH_PER_SIZE = 1.12
"""The distance from the eyes to the mouth, in the same unit. Raising it sizes YuNet's faces smaller."""
DROP = 0.3
"""The distance from between the eyes down to a face's middle, in the same unit. Raising it lowers the middle.
"""

Box = tuple[float, float, float, float]
"""x, y, width and height, in pixels."""


class Face(NamedTuple):
    """A detection, in pixels."""

    box: Box
    points: Array
    """(5, 2): eyes, nose tip, mouth corners, each pair from the picture's left. Too rough to crop from."""
    score: float
    """The detector's confidence, from 0 to 1."""

    @property
    def centre(self) -> complex:
        """The box's centre, as x + iy."""
        return box_centre(self.box)

    @property
    def height(self) -> float:
        """The box's height, in pixels."""
        return self.box[3]

    @classmethod
    def typical(cls, centre: complex, axis: complex, yaw: float, score: float) -> "Face":
        """Return a detection with the box and points of an average face, and this `score`.

        `centre` and `axis` are as `placing` gives them, and `yaw` is the head's, in radians.
        """
        near, nose = max(math.cos(yaw), 0.5), 0.35 * math.sin(yaw)
        across = np.array([-0.5, 0.5, 0, -0.4, 0.4]) * near + [0, 0, nose, 0, 0]
        down = np.array([0, 0, 0.6, MOUTH_PER_SIZE, MOUTH_PER_SIZE]) - DROP
        points = (centre + axis * (across + 1j * down)).view(np.float64).reshape(5, 2)
        return cls(typical_box(centre, axis, yaw), points, score)

    def placing(self) -> tuple[complex, complex]:
        """Return the face's middle, and the vector from its left eye to its right were it frontal.

        Both are x + iy, in pixels.
        """
        left, right, _, mouth_left, mouth_right = (complex(*point) for point in self.points)
        down = (mouth_left + mouth_right - left - right) / 2
        # The line between the eyes shrinks to nothing in profile, where the line to the mouth shows the roll.
        roll = cmath.phase(right - left + mouth_right - mouth_left - 1j * down)
        axis = cmath.rect((self.height / HEIGHT_PER_SIZE + abs(down) / MOUTH_PER_SIZE) / 2, roll)
        return (left + right) / 2 + 1j * DROP * axis, axis

    def scaled(self, scale: float) -> "Face":
        """Return the same face in a picture that is resized by `scale`."""
        x, y, width, height = (scale * each for each in self.box)
        return self._replace(box=(x, y, width, height), points=(self.points + 0.5) * scale - 0.5)


def typical_box(centre: complex, axis: complex, yaw: float) -> Box:
    """Return the box of an average face. The arguments are as in `Face.typical`."""
    width, height, middle = (
        WIDTH_PER_SIZE * abs(axis),
        HEIGHT_PER_SIZE * abs(axis),
        centre - 0.4 * math.sin(yaw) * axis,
    )
    return middle.real - width / 2, middle.imag - height / 2, width, height


def box_centre(box: Box) -> complex:
    """Return the centre of `box` as x + iy, in pixels."""
    x, y, width, height = box
    return complex(x + width / 2, y + height / 2)


@cache
def _check_kernel(dimensions: int) -> Callable[..., bool]:
    """Return `detection.check` for grey (2) or BGR (3) frames. Every detector's plan has the same type."""
    return bind(detection.check, any_layout(dimensions), 0j, 0j, 0.0, 0.0, DetectorNetwork.shipped().plan(1))


def passes_check(
    image: Bytes, centre: complex, axis: complex, score: float, plan: Packed[detection.DetectorPlan]
) -> bool:
    """Return whether the built-in detector's check confirms a face to which YuNet has given `score`.

    `image` is grey or BGR, and `centre` and `axis` are as `Face.placing` gives them. A face that passes is
    added to those of `plan`.
    """
    return bool(
        _check_kernel(image.ndim)(
            image, centre, axis, LOGIT_PER_SCORE * (score - EVEN_SCORE), LEAST_SCORE, plan
        )
    )


class Detector(Protocol):
    """The interface of a face detector. `name` is the one that `open_detector` takes."""

    name: str

    def detect(self, image: Bytes) -> list[Face]:
        """Return the faces in a grey or BGR `image`, searched at the resolution given."""

    def passes(self, image: Bytes) -> Iterator[list[Face]]:
        """Yield the faces that each pass finds in `image`, the largest first. A pass runs only on demand.

        The first is cheap, and finds someone who sits at a screen. The later ones find what it misses.
        """


class YuNet:
    """The detector of Wu, Peng and Yu, "YuNet: A Tiny Millisecond-level Face Detector", run by OpenCV.

    It reports faces from `min_score`, 0 to 1. Its weights must be present: `open_detector` downloads them.
    """

    name = "yunet"

    def __init__(self, min_score: float = 0.6) -> None:
        self._network = cv2.FaceDetectorYN.create(str(detector_file.location()), "", (320, 320), min_score)

    @cached_property
    def _check(self) -> Packed[detection.DetectorPlan]:
        """The plan of the built-in detector's check, which only `passes` needs."""
        return DetectorNetwork.shipped().plan(MOST_FACES)

    def detect(self, image: Bytes) -> list[Face]:
        """Return YuNet's faces in a grey or BGR `image`, at its own resolution and without the check."""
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

    def passes(self, image: Bytes) -> Iterator[list[Face]]:
        """Yield the faces at each of `YUNET_SIDES`, as far as `image` has such detail, the largest first.

        Each must pass the built-in detector's check, which removes the animals that YuNet takes for people.
        """
        longer = max(image.shape)
        for side in YUNET_SIDES:
            if side == YUNET_SIDES[0] or side <= 1.4 * longer:
                faces = [face.scaled(longer / side) for face in self.detect(resized(image, side / longer))]
                self._check.plan.search[:] = 0
                yield [
                    face
                    for face in sorted(faces, key=lambda face: -face.height)
                    if passes_check(image, *face.placing(), face.score, self._check)
                ]


class BuiltIn:
    """The detector that comes with edgegaze, for one thread. `kernels.networks.detection` says how it works.

    least_score: the logit from which it reports a face. Raising it gives fewer false faces, and fewer true.
        The default suits a tracker of one face.
    network: its weights, by default the shipped ones
    """

    name = "built-in"

    def __init__(
        self, least_score: float = detection.LEAST_SEED_SCORE, network: DetectorNetwork | None = None
    ) -> None:
        self._packed = (network or DetectorNetwork.shipped()).plan(MOST_FACES, least_score)

    def detect(self, image: Bytes) -> list[Face]:
        """Return the upright faces in a grey or BGR `image`.

        It finds them from 12 pixels between the eyes, or from a 160th of the longer side if that is more.
        """
        return [
            face
            for _, faces in zip(range(detection.ROLLED), self.passes(image), strict=False)
            for face in faces
        ]

    def passes(self, image: Bytes) -> Iterator[list[Face]]:
        """Yield the large faces in `image`, then the small ones, and then those on their side."""
        plan, search_frame = (
            self._packed.plan,
            bind(detection.search_frame, any_layout(image.ndim), self._packed, 0),
        )
        plan.search[:], known = 0, 0
        for _ in range(detection.PASSES):
            search_frame(image, self._packed, sys.maxsize)
            found, known = plan.found[known : plan.search["count"][0]], plan.search["count"][0]
            yield sorted(map(_face_of, found), key=lambda face: -face.height)


def _face_of(found: np.void) -> Face:
    """Return a `detection.DETECTION` as a `Face`, with a score from 0 to 1 on about YuNet's scale."""
    score = float(np.interp(found["score"] - LEAST_SCORE, [-6, 0, 4, 12], [0.2, 0.7, 0.85, 0.95]))
    return Face.typical(complex(found["centre"]), complex(found["axis"]), float(found["yaw"]), score)


def open_detector(name: str | None = None, least_yunet_score: float = 0.6) -> Detector:
    """Return the detector of this `name`: `built-in`, which is the default, or `yunet`.

    YuNet reports faces from `least_yunet_score`, 0 to 1, and is downloaded if it is missing. Raises an
    `InputError` for another name, and a `SetupError` if the download fails.
    """
    if name in (None, BuiltIn.name):
        return BuiltIn()
    if name != YuNet.name:
        raise InputError(f"unknown detector {name!r}: choose built-in or yunet")
    if not detector_file.is_present():
        detector_file.download()
    return YuNet(least_yunet_score)
