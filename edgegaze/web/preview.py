"""This module encodes the camera's picture for a page."""

import base64

import cv2

from edgegaze.arrays import Array, Bytes
from edgegaze.calibration.positioning import eye_places
from edgegaze.vision import pose as poses
from edgegaze.vision.images import resized

PREVIEW_SIDE = 360
"""The preview's longer side, in pixels. Raising it gives a sharper picture and larger messages."""


def preview(image: Bytes, faces: list[Array]) -> str:
    """Return a data URL of the grey `image`, mirrored, with the eyes of the first of `faces` ringed.

    `faces` are poses (8,) in the image's pixels, as `faces_in` returns them, and may be empty.
    """
    scale = PREVIEW_SIDE / max(image.shape)
    picture = cv2.cvtColor(resized(image, scale), cv2.COLOR_GRAY2BGR)
    if faces:
        pose = poses.rescaled(faces[0], scale)
        for x, y in eye_places(pose).round().astype(int).tolist():
            cv2.circle(picture, (x, y), round(0.33 * poses.size(pose)), (160, 220, 80), 1, cv2.LINE_AA)
    return data_address(cv2.flip(picture, 1))


def data_address(picture: Array) -> str:
    """Return a grey or BGR `picture` as a JPEG data URL."""
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
