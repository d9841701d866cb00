"""This module locates YuNet's weights, and downloads them once."""

import hashlib
import os
from pathlib import Path

from edgegaze.errors import SetupError
from edgegaze.files import cache_folder

NAME = "face_detection_yunet_2023mar.onnx"
REVISION = "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310"
URL = f"https://huggingface.co/opencv/face_detection_yunet/resolve/{REVISION}/{NAME}"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
TIMEOUT_SECONDS = 5
"""Seconds of silence after which the download fails. Raising it suits slow links, and delays the error."""


def location() -> Path:
    """Return the weights' path: in the folder that EDGEGAZE_MODELS names, or else in the cache."""
    return Path(os.environ.get("EDGEGAZE_MODELS") or cache_folder() / "models") / NAME


def is_present() -> bool:
    """Return whether the weights' file exists and has the right checksum."""
    try:
        return hashlib.sha256(location().read_bytes()).hexdigest() == SHA256
    except OSError:
        return False


def download() -> None:
    """Download the weights to `location()` and verify them. Raises a `SetupError` if that fails."""
    import pooch

    path = location()
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(
            URL,
            f"sha256:{SHA256}",
            NAME,
            path.parent,
            downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS),
        )
        path.chmod(0o644)  # It came as a private temporary file, and a service's user must read it too.
    except (OSError, ValueError) as error:
        raise SetupError(
            f"cannot download the YuNet face detector ({type(error).__name__}): save {URL} as {path}, "
            "or use --detector built-in"
        ) from error
