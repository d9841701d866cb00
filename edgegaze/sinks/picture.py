"""A single picture, written atomically."""

from pathlib import Path

import cv2

from edgegaze.arrays import Bytes
from edgegaze.errors import OutputError
from edgegaze.files import PathLike, replacing


def save_picture(path: PathLike, image: Bytes) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".jpg", ".jpeg"):
        raise OutputError(f"{path}: a picture's name must end in .png or .jpg")
    with replacing(path) as scratch:
        scratch.write_bytes(cv2.imencode(suffix, image)[1].tobytes())
