"""This module saves a single picture atomically."""

from pathlib import Path

import cv2

from edgegaze.arrays import Bytes
from edgegaze.errors import OutputError
from edgegaze.files import PathLike, replacing


def save_picture(path: PathLike, image: Bytes) -> None:
    """Save `image`, grey (h, w) or BGR (h, w, 3), as the PNG or JPEG that the suffix of `path` names.

    Raises an `OutputError` for any other suffix, or if the file cannot be written.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".jpg", ".jpeg"):
        raise OutputError(f"{path}: a picture's name must end in .png or .jpg")
    with replacing(path) as scratch:
        scratch.write_bytes(cv2.imencode(suffix, image)[1].tobytes())
