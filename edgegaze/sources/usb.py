"""This module reads USB and built-in cameras through OpenCV."""

import os
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event

import cv2

from edgegaze.arrays import Array, Bytes
from edgegaze.errors import InputError, SourceError
from edgegaze.sources.cameras import ribbon_receivers, usb_cameras
from edgegaze.sources.feed import POLL_SECONDS, SILENCE_SECONDS, Capture, stamp_or_now
from edgegaze.sources.orientation import Orientation
from edgegaze.sources.settings import ANY_SOURCE, DEFAULT_RATE, DEFAULT_SIZE, SourceOptions, refuse_others

_LINUX = sys.platform == "linux"
_LOG_ERRORS_ONLY = 2
"""OpenCV's `LOG_LEVEL_ERROR`."""
_WAKING_SECONDS = 10.0
"""The seconds to wait for the first frame, which takes some cameras several. Raising it reports a dead camera
later."""
_RIBBON_REMEDY = "for the camera on the ribbon cable, name picamera as the source"
_MANUAL_EXPOSURE = 1  # V4L2_EXPOSURE_MANUAL
_USB2_PIXEL_RATE = 10e6
"""The most pixels a second that are asked of USB 2 uncompressed, at two bytes a pixel. Above it, Motion JPEG
is requested. Raising it keeps larger modes uncompressed."""


class UsbFeed:
    """The `Feed` of a USB or built-in camera.

    name: "usb", "usb:1", a device's number, or a device's path
    settings: the orientation, `size`, `rate` and, on Linux, an `exposure` in milliseconds

    Raises an `InputError` for any other setting, and a `SourceError` if `name` is not an attached webcam.
    """

    def __init__(self, name: str, settings: SourceOptions) -> None:
        self.name = f"camera {name}" if name.isdigit() else name
        self.rate: float | None = None
        allowed = ANY_SOURCE | {"size", "rate"} | ({"exposure"} if _LINUX else set())
        refuse_others(settings, allowed, self.name, "a USB camera here: use its own tools, such as v4l2-ctl")
        if settings.get("exposure") == "lock":
            raise InputError(
                f"{self.name}: a USB camera's exposure cannot be locked: give it in milliseconds"
            )
        self._settings = settings
        self._orientation = Orientation.asked(settings)
        self._device = _device(name)
        if isinstance(self._device, str) and os.path.realpath(self._device) in ribbon_receivers():
            raise SourceError(f"{self.name}: this device is not a webcam: {_RIBBON_REMEDY}")
        if sys.platform == "darwin":
            # macOS asks for the user's permission only from the main thread, and another will do the reading.
            self._open().release()

    def captures(self, stop: Event) -> Generator[Capture, None, None]:
        """Open the camera, and yield its frames until `stop` is set.

        Raises a `SourceError` if it cannot be opened or sends no frames, and an `InputError` for a setting
        that it cannot meet.
        """
        camera = self._open()
        try:
            self._configure(camera)
            with self._exposure(camera):
                yield from self._captures(camera, stop)
        finally:
            camera.release()

    def _open(self) -> cv2.VideoCapture:
        """Open the device, or raise a `SourceError` that says what to check."""
        # OpenCV would warn of each failed attempt. The function moved after OpenCV 4.11.
        getattr(cv2.utils, "logging", cv2).setLogLevel(_LOG_ERRORS_ONLY)
        # A read from a camera that has hung would otherwise wait 10 s.
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", f"{SILENCE_SECONDS:.0f}")
        if isinstance(self._device, int):
            camera = cv2.VideoCapture(self._device)
            cure = "check that it is plugged in, not in use, and allowed in the system's privacy settings"
        elif not os.path.exists(self._device):
            raise SourceError(f"{self.name}: no such camera: plug it in; edgegaze doctor lists the cameras")
        elif not os.access(self._device, os.R_OK | os.W_OK):
            raise SourceError(
                f"{self.name}: no permission: run sudo usermod -aG video $USER, and log in again"
            )
        else:
            camera = cv2.VideoCapture(os.path.realpath(self._device), cv2.CAP_V4L2)
            cure = f"another program may be using it (fuser -v {self._device} names it)"
        if not camera.isOpened():
            raise SourceError(f"{self.name}: cannot open the camera: {cure}")
        return camera

    def _configure(self, camera: cv2.VideoCapture) -> None:
        """Set the size and the rate. Raises an `InputError` if the camera lacks those that the user set."""
        width, height = self._settings.get("size") or DEFAULT_SIZE
        rate = self._settings.get("rate") or DEFAULT_RATE
        if width * height * rate > _USB2_PIXEL_RATE:
            camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        camera.set(cv2.CAP_PROP_FPS, rate)
        self.rate = camera.get(cv2.CAP_PROP_FPS) if camera.get(cv2.CAP_PROP_FPS) > 0 else None
        # A camera silently takes the nearest mode that it has.
        actual = (round(camera.get(cv2.CAP_PROP_FRAME_WIDTH)), round(camera.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        if self._settings.get("size") and actual != (width, height):
            raise InputError(f"{self.name}: the camera's nearest size is {actual[0]}x{actual[1]}")
        if self._settings.get("rate") and self.rate and abs(self.rate / rate - 1) > 0.05:
            raise InputError(f"{self.name}: the camera's nearest rate at this size is {self.rate:g}")

    @contextmanager
    def _exposure(self, camera: cv2.VideoCapture) -> Iterator[None]:
        """Fix the exposure during the block, if asked to.

        It is restored, as a camera keeps it after closing.
        """
        milliseconds = self._settings.get("exposure")
        if not isinstance(milliseconds, int | float):
            yield
            return
        mode = camera.get(cv2.CAP_PROP_AUTO_EXPOSURE)
        try:
            camera.set(cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL_EXPOSURE)
            if not camera.set(cv2.CAP_PROP_EXPOSURE, max(round(10 * milliseconds), 1)):  # units of 100 µs
                raise InputError(f"{self.name}: this camera's exposure cannot be set")
            yield
        finally:
            camera.set(cv2.CAP_PROP_AUTO_EXPOSURE, mode)

    def _captures(self, camera: cv2.VideoCapture, stop: Event) -> Iterator[Capture]:
        """Yield the open camera's frames, and retry failed reads until a timeout."""
        deadline = time.monotonic() + _WAKING_SECONDS
        while not stop.is_set():
            try:
                read, picture = camera.read()
            except cv2.error:  # A loose plug can cause a damaged JPEG.
                read = False
            if read:
                deadline = time.monotonic() + SILENCE_SECONDS
                taken = stamp_or_now(camera.get(cv2.CAP_PROP_POS_MSEC) / 1000)
                yield Capture(
                    partial(self._luma, picture), taken, taken, colour=partial(self._colour, picture)
                )
            elif time.monotonic() < deadline:
                stop.wait(POLL_SECONDS)
            else:
                raise SourceError(
                    f"{self.name}: the camera sends no frames: check its plug, and that it is not in use"
                )

    def _luma(self, picture: Array) -> Bytes:
        """Return a grey or BGR picture as oriented grey."""
        grey: Array = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        return self._orientation.apply(grey)

    def _colour(self, picture: Array) -> Bytes | None:
        """Return a BGR picture oriented, or None if the picture is grey."""
        return None if picture.ndim == 2 else self._orientation.apply(picture)


def _device(name: str) -> str | int:
    """Return the device that a source's name stands for: a path on Linux, and elsewhere OpenCV's index."""
    if not (name.isdigit() or name.partition(":")[0] == "usb"):
        return name
    number = int(name.removeprefix("usb").removeprefix(":") or 0)
    if not _LINUX:
        return number
    if name.isdigit():
        return f"/dev/video{number}"
    attached = usb_cameras()
    if number >= len(attached):
        others = ", ".join(camera.spec for camera in attached)
        cure = f"try {others}" if others else "plug one in"
        raise SourceError(
            f"{name}: no such USB camera: {cure}" + (f"; {_RIBBON_REMEDY}" if ribbon_receivers() else "")
        )
    return attached[number].device
