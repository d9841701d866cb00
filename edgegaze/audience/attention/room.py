"""From a face in the picture to a place and a direction in the room. site.py defines the axes."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.audience.site import Camera
from edgegaze.kernels.networks.network import PROFILE

EYE_SPACING = 0.063
"""Metres, the adult mean. Adults differ from it by about 6%, and so do their distances."""
SPACING_SLACK = 0.85
"""A face's spacing is an estimate, so this share of a stated size takes in nearly every face of that size."""
MAX_HEAD_YAW = math.degrees(PROFILE)
"""Degrees, up to which the eyes are read."""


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

    def shows_eyes(self, eyes_from: float) -> bool:
        """Whether it is frontal enough for its eyes to be read, with about `eyes_from` pixels between
        them."""
        return self.eye_spacing >= SPACING_SLACK * eyes_from and abs(self.yaw) <= MAX_HEAD_YAW


@lru_cache
def camera_axes(camera: Camera) -> Array:
    """Rows: the picture's right, the picture's up and the lens's axis, in the room."""
    tilt, pan = math.radians(camera.tilt), math.radians(camera.pan)
    level = np.array([math.sin(pan), 0, math.cos(pan)])
    right, zenith = np.array([-math.cos(pan), 0, math.sin(pan)]), np.array([0, 1, 0])
    cosine, sine = math.cos(tilt), math.sin(tilt)
    return np.array([right, cosine * zenith - sine * level, cosine * level + sine * zenith])


def focal_length(camera: Camera, shape: tuple[int, ...]) -> float:
    """In pixels."""
    return shape[1] / 2 / math.tan(math.radians(camera.field_of_view) / 2)


def locate(camera: Camera, shape: tuple[int, ...], x: float, y: float, head: HeadPose) -> tuple[Array, Array]:
    """The position of a head seen at pixel (x, y), and the unit vector that it points along."""
    focal = focal_length(camera, shape)
    across, up = (x - shape[1] / 2) / focal, (shape[0] / 2 - y) / focal
    yaw, pitch, roll = map(math.radians, head[:3])
    side, rise, out = math.cos(pitch) * math.sin(yaw), math.sin(pitch), math.cos(pitch) * math.cos(yaw)
    side, rise = side * math.cos(roll) + rise * math.sin(roll), rise * math.cos(roll) - side * math.sin(roll)
    # The head's angles are about its own line of sight, (across, up, 1), which leans away from the lens's
    # axis. Its right is (1, 0, -across) / flat, and its up is (-across up, flat^2, -up) / (flat length).
    flat, length = math.hypot(1, across), math.hypot(across, up, 1)
    side, back = side / flat, (rise * up / flat + out) / length
    direction = side - back * across, (rise * flat - out * up) / length, -side * across - back
    # A flat picture widens a face that is off to one side, by 1 / cos of its angle from the lens's axis.
    depth = focal * EYE_SPACING * flat / head.eye_spacing
    position, pointing = np.array([(across * depth, up * depth, depth), direction]) @ camera_axes(camera)
    return position, pointing


def eye_reach(camera: Camera, width: int, eye_spacing: float) -> float:
    """The metres up to which eyes are so many pixels apart, in a picture of a width."""
    return focal_length(camera, (0, width)) * EYE_SPACING / eye_spacing


def bearings(vectors: Array) -> Array:
    """Azimuth and elevation (..., 2) in degrees. (0, 0) is square on to the wall; +x is positive."""
    x, y, z = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    return np.asarray(np.degrees(np.stack([np.arctan2(x, -z), np.arctan2(y, np.hypot(x, z))], axis=-1)))
