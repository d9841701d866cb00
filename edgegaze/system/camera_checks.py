"""Which cameras there are, and what stands in their way. None is opened."""

import os
from collections.abc import Iterator

from edgegaze.errors import SetupError
from edgegaze.sources import cameras
from edgegaze.system.findings import Finding, Level
from edgegaze.system.hardware_checks import VIDEO_GROUP_CURE
from edgegaze.system.machine import Machine, package_version

PI_CURE = (
    "with the power off, reseat both ends of the cable, and look for camera_auto_detect=1 in "
    "/boot/firmware/config.txt; then rpicam-hello --list-cameras should list it"
)


def check_cameras(machine: Machine) -> Iterator[Finding]:
    if machine.is_raspberry_pi:
        try:
            cameras.load_picamera2()
        except SetupError as error:
            # A Pi may do without picamera2, but one that is there should work.
            absent = isinstance(error.__cause__, ModuleNotFoundError) and error.__cause__.name == "picamera2"
            level = Level.NOTE if absent else Level.PROBLEM
            yield Finding("picamera2", "not found" if absent else "cannot be imported", level, str(error))
        else:
            yield Finding("picamera2", package_version("picamera2") or "installed")
    attached = cameras.list_cameras()
    for camera in attached:
        text = f"{camera.spec} is {camera.model}"
        if camera.spec.startswith("usb") and not os.access(camera.device, os.R_OK | os.W_OK):
            yield Finding("camera", f"{text}, which this user may not open", Level.PROBLEM, VIDEO_GROUP_CURE)
        else:
            yield Finding("camera", text)
    if not attached:
        cure = "plug one in, or use a stream or a video; off Linux none is listed, so just try usb"
        yield Finding("camera", "none found", Level.NOTE, PI_CURE if machine.is_raspberry_pi else cure)
