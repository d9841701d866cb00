"""This module lists the attached cameras, and imports picamera2."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from edgegaze.errors import SetupError

_V4L_CLASS = Path("/sys/class/video4linux")
_DEVICES = Path("/dev")


class AttachedCamera(NamedTuple):
    """A camera that was found on this machine."""

    spec: str
    """The name by which `open_source` opens it, such as "usb:1"."""
    model: str
    device: str
    """libcamera's id, or a path that names the same USB port after the camera is plugged in again."""


def list_cameras() -> list[AttachedCamera]:
    """Return the Pi's cameras, then those on USB (on Linux only). None is opened.

    Without picamera2 no Pi camera is found: `load_picamera2` then says why.
    """
    found = []
    with suppress(SetupError):
        for number, info in enumerate(load_picamera2().Picamera2.global_camera_info()):
            if "usb" not in info["Id"].lower():
                found.append(AttachedCamera(_spec("picamera", number), info.get("Model", ""), info["Id"]))
    return found + usb_cameras()


def usb_cameras() -> list[AttachedCamera]:
    """Return the USB cameras that Linux lists, in the order of their device numbers."""
    found: list[AttachedCamera] = []
    ports = {os.path.realpath(link): link for link in sorted(_DEVICES.glob("v4l/by-path/*"))}
    for node in sorted(_V4L_CLASS.glob("video*"), key=lambda node: (len(node.name), node.name)):
        # A Pi has a dozen such nodes for its codecs, and each webcam a second one for its metadata.
        with suppress(OSError):
            if "/usb" in os.path.realpath(node / "device") and (node / "index").read_text().strip() == "0":
                device = _DEVICES / node.name
                model = (node / "name").read_text(errors="replace").strip()
                found.append(
                    AttachedCamera(_spec("usb", len(found)), model, str(ports.get(str(device), device)))
                )
    return found


def ribbon_receivers() -> list[str]:
    """Return the paths of the video devices that receive a Pi camera's raw signal from the ribbon cable.

    They open like webcams, but give no frames.
    """
    found = []
    for node in _V4L_CLASS.glob("video*"):
        with suppress(OSError):
            if (node / "name").read_text(errors="replace").startswith(("unicam", "rp1-cfe")):
                found.append(str(_DEVICES / node.name))
    return found


def _spec(kind: str, number: int) -> str:
    """Return the source name of camera `number` of this kind: "usb" for the first, then "usb:1"."""
    return f"{kind}:{number}" if number else kind


def load_picamera2() -> ModuleType:
    """Import and return the picamera2 module, or raise a `SetupError` that says how to install it."""
    # libcamera would otherwise print a dozen lines at each start.
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:FATAL")
    try:
        import picamera2
    except Exception as error:
        raise SetupError(_import_remedy(error)) from error
    return picamera2  # type: ignore[no-any-return]


def _import_remedy(error: Exception) -> str:
    """Return the advice for the user when importing picamera2 has raised `error`."""
    if isinstance(error, ModuleNotFoundError):
        if sys.platform != "linux":
            return "picamera is for a Raspberry Pi's camera: for a webcam use usb"
        return (
            f"a Pi camera needs {error.name}: run sudo apt install --no-install-recommends "
            "python3-picamera2, and make the environment with python3 -m venv --system-site-packages"
        )
    if "numpy" in str(error).lower():
        return (
            "picamera2 was built for the system's NumPy, which a newer one in this environment hides: run "
            "pip install numpy==$(/usr/bin/python3 -c 'import numpy; print(numpy.__version__)') "
            "'opencv-python-headless<4.12'"
        )
    return f"picamera2 cannot be imported ({error}): run sudo apt update && sudo apt full-upgrade"
