"""This module advises a person on how to sit and light their face for a calibration.

A *pose* is the eight numbers that place a face in a picture (see `vision.pose`). Its size is the *eye
distance*, the pixels between the eyes.
"""

from enum import StrEnum

import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.kernels.appearance.follow import A, B, X, Y
from edgegaze.vision import pose as poses
from edgegaze.vision.detectors import Detector
from edgegaze.vision.search import detections

LEAST_EYE_DISTANCE = 40
"""Pixels between the eyes under which a face is too far. Raising it asks people to come closer.

Gaze is best from 60, and works from about 26.
"""
MOST_EYE_DISTANCE = 0.36
"""The largest eye distance, as a share of the picture's shorter side. Raising it lets people sit closer."""
LEAST_ROOM = 1.0
"""The least gap, in eye distances, from the point between the eyes to each edge of the picture. Raising it
asks for a more central face.
"""
SECOND_FACE_SIZE = 0.7
"""The size of a second face, relative to the largest, that is objected to. Raising it ignores more faces."""
DARK = 45
"""The mean grey level under which the eyes, or a faceless picture, are too dark. Raising it asks for more
light.
"""
SATURATED = 250
"""The grey level from which a pixel is saturated. Raising it warns less often."""
MOST_BURNT_OUT = 0.3
"""The share of the eyes' pixels that may be saturated. Raising it warns less often."""


class Advice(StrEnum):
    """A verdict on the camera's picture, whose value is the text to show."""

    GOOD = "Good. Sit as you will sit later."
    NO_FACE = "No face in view. Face the camera."
    TOO_DARK = "Too dark. Light your face from the front, with no window behind you."
    TOO_BRIGHT = "Too bright. Move out of the direct light."
    TOO_FAR = "Too far. Come closer to the camera."
    TOO_CLOSE = "Too close. Move back a little."
    AT_THE_EDGE = "Too near the edge. Aim the camera at your face."
    NOT_ALONE = "More than one face. Only the person to be calibrated should be near."


def faces_in(detector: Detector, image: Bytes) -> list[Array]:
    """Return the rough poses (8,) of the faces in `image`, the largest first, or an empty list.

    The `detector` makes several passes, and the poses are from the first that finds any face.
    """
    return next(filter(None, detections(detector, image)), [])


def eye_regions(image: Bytes, pose: Array) -> list[Bytes]:
    """Return the pixels around each eye of `pose` in a grey `image`, the picture's left first.

    A region is 0.66 by 0.4 eye distances, clipped to the picture. It is never empty, even for an eye outside.
    """
    half = poses.size(pose) * np.array([0.33, 0.2])
    last = np.array(image.shape[::-1]) - 1
    boxes = (np.clip([eye - half, eye + half], 0, last).astype(int) for eye in eye_places(pose))
    return [image[top : bottom + 1, left : right + 1] for (left, top), (right, bottom) in boxes]


def advise(image: Bytes, faces: list[Array]) -> Advice:
    """Return the most pressing advice for a grey `image` and its `faces`, as `faces_in` gives them."""
    if not faces:
        return Advice.TOO_DARK if image.mean() < DARK else Advice.NO_FACE
    pose, size = faces[0], poses.size(faces[0])
    pixels = np.concatenate([region.ravel() for region in eye_regions(image, pose)])
    room = min(*pose[[X, Y]], *(image.shape[::-1] - pose[[X, Y]]))
    faults = {
        Advice.TOO_DARK: pixels.mean() < DARK,
        Advice.TOO_BRIGHT: (pixels >= SATURATED).mean() > MOST_BURNT_OUT,
        Advice.NOT_ALONE: len(faces) > 1 and poses.size(faces[1]) > SECOND_FACE_SIZE * size,
        Advice.TOO_FAR: size < LEAST_EYE_DISTANCE,
        Advice.TOO_CLOSE: size > MOST_EYE_DISTANCE * min(image.shape),
        Advice.AT_THE_EDGE: room < LEAST_ROOM * size,
    }
    return next((advice for advice, holds in faults.items() if holds), Advice.GOOD)


def eye_places(pose: Array) -> Array:
    """Return the x and y (2, 2) of the eyes of `pose`, in pixels, the picture's left first."""
    return np.asarray(pose[[X, Y]] + np.outer([-0.5, 0.5], pose[[A, B]]))
