"""Which way a head points. That is not where its eyes look."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Bytes, Floats
from edgegaze.files import PathLike
from edgegaze.kernels.head_direction import FEATURES, GEOMETRY, PATCH, TwoLayers, head_direction
from edgegaze.vision.crops import Sampler
from edgegaze.vision.detectors import Face

WEIGHTS = Path(__file__).parents[1] / "weights" / "head.npz"
"""Made by training/head.py."""


class HeadPose(NamedTuple):
    """Degrees about the line from the face to the camera: all are 0 for an upright head that faces it."""

    yaw: float
    """Positive toward the picture's right."""
    pitch: float
    """Positive up."""
    roll: float
    """Clockwise in the picture, applied after the other two."""
    eye_spacing: float
    """Pixels between the eyes, were the head to face the camera."""


class HeadReader:
    def __init__(self, network: TwoLayers | None = None) -> None:
        self._network = network or load_network(WEIGHTS)
        self._sampler = Sampler(PATCH + 2, PATCH + 2)
        self._scratch = [np.zeros(size, np.float32) for size in (FEATURES, *self._network.second.shape)]

    def read(self, image: Bytes, face: Face) -> HeadPose:
        patch, geometry = network_inputs(self._sampler, image, face)
        yaw, pitch, roll, spacing = head_direction(patch, geometry, self._network, *self._scratch)
        roll += math.degrees(geometry[10]) + face.lean
        return HeadPose(yaw, pitch, roll, face.height * math.exp(spacing))


def network_inputs(sampler: Sampler, image: Bytes, face: Face) -> tuple[Floats, Floats]:
    """What the network sees, in training and in use: the face set upright, and its GEOMETRY."""
    points = face.points[:, 0] + 1j * face.points[:, 1]
    left, right, _, mouth_left, mouth_right = points.tolist()
    # The eye line shrinks to nothing in profile, where the line down to the mouth still shows the roll.
    level = right - left + mouth_right - mouth_left - 1j * (mouth_left + mouth_right - left - right)
    roll = math.atan2(level.imag, level.real)
    across = face.height * complex(math.cos(roll), math.sin(roll))
    centre = (face.centre + complex(points.mean())) / 2
    geometry = np.empty(GEOMETRY, np.float32)
    geometry[:10] = ((points - centre) / across).view(np.float64)
    geometry[10:] = roll - math.radians(face.lean), face.box[2] / face.height
    return sampler(image, centre, across), geometry


def load_network(path: PathLike) -> TwoLayers:
    with np.load(path) as arrays:
        return TwoLayers(*(np.ascontiguousarray(arrays[name], np.float32) for name in TwoLayers._fields))


def save_network(path: PathLike, network: TwoLayers) -> None:
    """The first layer is nearly all of the file, and loses nothing measurable at half precision."""
    np.savez_compressed(path, **network._replace(first=network.first.astype(np.float16))._asdict())
