"""This module converts a face in the picture to a position and a direction in the room.

It uses a pinhole camera and the mean adult eye spacing. site.py defines the axes.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.audience.site import Camera
from edgegaze.kernels.networks.network import PROFILE

EYE_SPACING = 0.063
"""Metres between the eyes, the adult mean. Adults differ from it by about 6%, and so do their estimated
distances. Raising it places everyone farther away."""
SPACING_SLACK = 0.85
"""The share of a stated eye spacing that a face must measure, so that nearly every face of that size passes
despite noise. Raising it rejects more faces near the limit."""
MAX_HEAD_YAW = math.degrees(PROFILE)
"""Degrees of head yaw up to which the eyes are read."""


class HeadPose(NamedTuple):
    """A head's angles in degrees about its line to the camera.

    All are 0 for an upright head that faces it.
    """

    yaw: float
    """Positive toward the picture's right."""
    pitch: float
    """Positive up."""
    roll: float
    """Clockwise in the picture, applied after the other two."""
    eye_spacing: float
    """Pixels between the eyes, were the head to face the camera."""

    def shows_eyes(self, eyes_from: float) -> bool:
        """Return whether the head is frontal enough, and large enough, for its eyes to be read.

        `eyes_from` is the least eye spacing in pixels, to which `SPACING_SLACK` is applied.
        """
        return self.eye_spacing >= SPACING_SLACK * eyes_from and abs(self.yaw) <= MAX_HEAD_YAW


@lru_cache
def camera_axes(camera: Camera) -> Array:
    """Return the `camera`'s axes in the room (3, 3).

    The rows are the picture's right, the picture's up and the lens's axis.
    """
    tilt, pan = math.radians(camera.tilt), math.radians(camera.pan)
    level = np.array([math.sin(pan), 0, math.cos(pan)])
    right, zenith = np.array([-math.cos(pan), 0, math.sin(pan)]), np.array([0, 1, 0])
    cosine, sine = math.cos(tilt), math.sin(tilt)
    return np.array([right, cosine * zenith - sine * level, cosine * level + sine * zenith])


def focal_length(camera: Camera, shape: tuple[int, ...]) -> float:
    """Return the `camera`'s focal length in pixels, for a picture of `shape` (height, width)."""
    return shape[1] / 2 / math.tan(math.radians(camera.field_of_view) / 2)


def locate(camera: Camera, shape: tuple[int, ...], x: float, y: float, head: HeadPose) -> tuple[Array, Array]:
    """Return a head's position in the room (3,), in metres, and the unit vector (3,) that it points along.

    camera: gives the field of view, the tilt and the pan
    shape:  the picture's height and width
    x, y:   the head's place in the picture, in pixels
    head:   its angles, and the eye spacing from which its distance follows
    """
    focal = focal_length(camera, shape)
    across, up = (x - shape[1] / 2) / focal, (shape[0] / 2 - y) / focal
    yaw, pitch, roll = map(math.radians, head[:3])
    # These are the direction's components toward the picture's right, upward and toward the camera.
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
    """Return the distance from `camera`, in metres, at which eyes are `eye_spacing` pixels apart.

    `width` is the picture's width in pixels.
    """
    return focal_length(camera, (0, width)) * EYE_SPACING / eye_spacing


def bearings(vectors: Array) -> Array:
    """Return the azimuth and elevation (..., 2), in degrees, of `vectors` (..., 3) in the room.

    (0, 0) points straight at the wall. Azimuth is positive toward +x, and elevation is positive up.
    """
    x, y, z = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    return np.asarray(np.degrees(np.stack([np.arctan2(x, -z), np.arctan2(y, np.hypot(x, z))], axis=-1)))
