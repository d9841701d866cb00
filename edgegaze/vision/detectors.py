"""The two face detectors behind one interface."""

import cmath
import math
import sys
from collections.abc import Callable, Iterator
from functools import cache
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
"""The longer side of the picture that YuNet sees in each pass."""
EVEN_SCORE, LOGIT_PER_SCORE = 0.715, 60.0
"""YuNet's score that adds nothing to the logit of the built-in detector's check, and what each unit more of
it adds."""
MOST_FACES = 512
"""That the built-in detector reports in one picture."""
HEIGHT_PER_SIZE, WIDTH_PER_SIZE, MOUTH_PER_SIZE = 2.7, 2.1, 1.12
"""YuNet's box, and the way from its eyes to its mouth, over the distance between a frontal face's eyes."""
DROP = 0.3
"""From between the eyes down to a face's middle, in the same unit."""

Box = tuple[float, float, float, float]
"""x, y, width and height, in pixels."""


class Face(NamedTuple):
    """A detection, in pixels."""

    box: Box
    points: Array
    """(5, 2): eyes, nose tip, mouth corners, each pair from the picture's left. Too rough to crop from."""
    score: float

    @property
    def centre(self) -> complex:
        """As x + iy."""
        return box_centre(self.box)

    @property
    def height(self) -> float:
        return self.box[3]

    @classmethod
    def typical(cls, centre: complex, axis: complex, yaw: float, score: float) -> "Face":
        """The box and points of an average face. The first two arguments are as `placing` gives them."""
        near, nose = max(math.cos(yaw), 0.5), 0.35 * math.sin(yaw)
        across = np.array([-0.5, 0.5, 0, -0.4, 0.4]) * near + [0, 0, nose, 0, 0]
        down = np.array([0, 0, 0.6, MOUTH_PER_SIZE, MOUTH_PER_SIZE]) - DROP
        points = (centre + axis * (across + 1j * down)).view(np.float64).reshape(5, 2)
        return cls(typical_box(centre, axis, yaw), points, score)

    def placing(self) -> tuple[complex, complex]:
        """The face's middle as x + iy, and the vector from its left eye to its right, were it frontal."""
        left, right, _, mouth_left, mouth_right = (complex(*point) for point in self.points)
        down = (mouth_left + mouth_right - left - right) / 2
        # The line between the eyes shrinks to nothing in profile, where the line to the mouth shows the roll.
        roll = cmath.phase(right - left + mouth_right - mouth_left - 1j * down)
        axis = cmath.rect((self.height / HEIGHT_PER_SIZE + abs(down) / MOUTH_PER_SIZE) / 2, roll)
        return (left + right) / 2 + 1j * DROP * axis, axis

    def scaled(self, scale: float) -> "Face":
        """The same face in a picture that is resized by `scale`."""
        x, y, width, height = (scale * each for each in self.box)
        return self._replace(box=(x, y, width, height), points=(self.points + 0.5) * scale - 0.5)


def typical_box(centre: complex, axis: complex, yaw: float) -> Box:
    """The box of an average face, as `Face.typical` takes it."""
    width, height, middle = (
        WIDTH_PER_SIZE * abs(axis),
        HEIGHT_PER_SIZE * abs(axis),
        centre - 0.4 * math.sin(yaw) * axis,
    )
    return middle.real - width / 2, middle.imag - height / 2, width, height


def box_centre(box: Box) -> complex:
    x, y, width, height = box
    return complex(x + width / 2, y + height / 2)


@cache
def _check_kernel(dimensions: int) -> Callable[..., bool]:
    """`detection.check` for grey (2) or BGR (3) frames. Every detector's plan has the same type."""
    return bind(detection.check, any_layout(dimensions), 0j, 0j, 0.0, 0.0, DetectorNetwork.shipped().plan(1))


def passes_check(
    image: Bytes, centre: complex, axis: complex, score: float, plan: Packed[detection.DetectorPlan]
) -> bool:
    """Whether the built-in detector's check agrees with a face to which YuNet has given `score`.

    `centre` and `axis` are as `Face.placing` gives them. A face that passes is added to those of `plan`.
    """
    return bool(
        _check_kernel(image.ndim)(
            image, centre, axis, LOGIT_PER_SCORE * (score - EVEN_SCORE), LEAST_SCORE, plan
        )
    )


class Detector(Protocol):
    name: str

    def detect(self, image: Bytes) -> list[Face]:
        """The faces in a grey or BGR image, at the resolution given."""

    def passes(self, image: Bytes) -> Iterator[list[Face]]:
        """The faces of one pass after another, the largest first. A pass runs only when it is asked for.

        The first is cheap, and finds someone who sits at a screen. The later ones find what it misses.
        """


class YuNet:
    """The network of Wu, Peng and Yu, as OpenCV runs it. Its weights are downloaded once."""

    name = "yunet"

    def __init__(self, min_score: float = 0.6) -> None:
        self._network = cv2.FaceDetectorYN.create(str(detector_file.location()), "", (320, 320), min_score)
        self._check = DetectorNetwork.shipped().plan(MOST_FACES)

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

    def passes(self, image: Bytes) -> Iterator[list[Face]]:
        """At each of `YUNET_SIDES`, as far as the image has such detail, and without the animals that YuNet
        takes for people."""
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
    """

    name = "built-in"

    def __init__(self, least_score: float = LEAST_SCORE, network: DetectorNetwork | None = None) -> None:
        self._packed = (network or DetectorNetwork.shipped()).plan(MOST_FACES, least_score)

    def detect(self, image: Bytes) -> list[Face]:
        """The upright faces, from 12 pixels between the eyes or a 160th of the longer side, if that is
        more."""
        return [
            face
            for _, faces in zip(range(detection.ROLLED), self.passes(image), strict=False)
            for face in faces
        ]

    def passes(self, image: Bytes) -> Iterator[list[Face]]:
        """The large faces, then the small ones, then those on their side."""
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
    """A `detection.DETECTION`, with its score from 0 to 1 on about YuNet's scale."""
    score = float(np.interp(found["score"] - LEAST_SCORE, [-6, 0, 4, 12], [0.2, 0.7, 0.85, 0.95]))
    return Face.typical(complex(found["centre"]), complex(found["axis"]), float(found["yaw"]), score)


def open_detector(name: str | None = None, least_yunet_score: float = 0.6) -> Detector:
    """The detector named `built-in`, which is the default, or `yunet`, which is downloaded if it is
    missing."""
    if name in (None, BuiltIn.name):
        return BuiltIn()
    if name != YuNet.name:
        raise InputError(f"unknown detector {name!r}: choose built-in or yunet")
    if not detector_file.is_present():
        detector_file.download()
    return YuNet(least_yunet_score)
