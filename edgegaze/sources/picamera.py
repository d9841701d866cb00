"""This module reads a Raspberry Pi's camera through picamera2, and exposes its buffers without copying."""

import logging
import mmap
import os
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from functools import partial
from threading import Event
from typing import Any

import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.errors import SourceError
from edgegaze.sources import picamera_setup
from edgegaze.sources.cameras import load_picamera2
from edgegaze.sources.feed import POLL_SECONDS, SILENCE_SECONDS, Capture, stamp_or_now
from edgegaze.sources.orientation import Orientation
from edgegaze.sources.settings import DEFAULT_RATE, SourceOptions

SETTLING_SECONDS = 1.0
"""The seconds that automatic exposure runs before it is locked. Raising it gives the exposure longer to
settle, and delays the first frame."""
_BUFFER_COUNT = 6
"""The number of frame buffers: one with the consumer, one waiting for it, and enough for the camera never to
stall. Raising it takes more memory."""
_DISCARDED_FRAMES = 10
"""Frame periods added to the timeout for the first frame, since libcamera withholds the first 7 or 8 while
the exposure settles. Raising it reports a dead camera later."""
_LUMA_FIRST = ("YUV420", "YVU420", "NV12", "NV21")
"""The pixel formats whose first plane is the luma."""


class Buffers:
    """Keeps the capture requests taken from one started `Picamera2`, and maps their buffers as arrays."""

    def __init__(self, camera: Any) -> None:
        self._camera = camera
        self._stream = camera.stream_map["main"]
        # The camera silently adjusts the configuration that it was asked for.
        actual = camera.camera_configuration()["main"]
        self.format: str = actual["format"]
        (self._width, self._height), self._stride = actual["size"], actual["stride"]
        self._planes: dict[int, Bytes] = {}
        self._held: list[Any] = []
        self._lock = threading.Lock()

    def hold(self, request: Any) -> None:
        """Record that `request` is in use, until `release` or `stop_camera`."""
        with self._lock:
            self._held.append(request)

    def release(self, request: Any) -> None:
        """Give `request` back to the camera, if it is still held. Any thread may call this."""
        with self._lock:
            if request in self._held:
                self._held.remove(request)
                with suppress(RuntimeError):  # The camera has gone, and its timeout will reopen it.
                    request.release()

    def stop_camera(self) -> None:
        """Stop the camera, and only then release all requests, so that a frame in use is not overwritten."""
        with self._lock:
            try:
                self._camera.stop()
            finally:
                while self._held:
                    self._held.pop().release()

    def luma(self, request: Any) -> Bytes:
        """Return the luma (height, width) of `request`, as a read-only view of the camera's own memory.

        The mapping is ours and lasts as long as any array on it. picamera2's MappedArray is not used: closing
        the camera fails while one exists, and a loop's variable always holds the last frame. The request
        itself keeps the processor's cache in step with the buffer.
        """
        return self._memory(request)[: self._height, : self._width]

    def colour(self, request: Any, orientation: Orientation) -> Bytes:
        """Return the frame of `request` as BGR (height, width, 3), with `orientation` applied."""
        import cv2

        chroma = self._memory(request)[self._height :]
        if self.format.startswith("NV"):
            first, second = np.moveaxis(chroma.reshape(self._height // 2, -1, 2), 2, 0)
        else:
            first, second = chroma.reshape(2, self._height // 2, -1)
        red_blue = (second, first) if self.format in ("YUV420", "NV12") else (first, second)
        size = (self._width, self._height)
        planes = [cv2.resize(np.ascontiguousarray(plane[:, : self._width // 2]), size) for plane in red_blue]
        # OpenCV's YCrCb is full-range sYCC, whereas its YUV conversions assume video's limited range.
        bgr: Array = cv2.cvtColor(np.dstack([self.luma(request), *planes]), cv2.COLOR_YCrCb2BGR)
        return orientation.apply(bgr)

    def _memory(self, request: Any) -> Bytes:
        """Return the request's buffer (height * 3 / 2, stride): the luma's rows, and then the chroma."""
        plane = request.request.buffers[self._stream].planes[0]
        if plane.fd not in self._planes:
            size = plane.offset + self._stride * self._height * 3 // 2
            memory = mmap.mmap(plane.fd, size, access=mmap.ACCESS_READ)
            self._planes[plane.fd] = np.frombuffer(memory, np.uint8, offset=plane.offset).reshape(
                -1, self._stride
            )
        return self._planes[plane.fd]


class PiCameraFeed:
    """The `Feed` of a Raspberry Pi's camera.

    name: the source's name in messages
    number: the camera's index in libcamera's list, from 0
    settings: the user's settings, which are applied at each opening

    Raises a `SetupError` if picamera2 cannot be imported.
    """

    def __init__(self, name: str, number: int, settings: SourceOptions) -> None:
        self.name = name
        self.rate: float | None = None
        self._number = number
        self._settings = settings
        self._picamera2 = load_picamera2()
        self._locked: dict[str, Any] = {}
        """The exposure that the camera settled on. It outlasts a reopening."""

    def captures(self, stop: Event) -> Generator[Capture, None, None]:
        """Open and start the camera, and yield its frames until `stop` is set.

        Raises a `SourceError` if the camera is missing, busy or sends no frames, and an `InputError` for a
        setting that it cannot meet.
        """
        try:
            with closing(self._open()) as camera:
                remaining = self._start(camera)
                buffers = Buffers(camera)
                try:
                    yield from self._captures(camera, buffers, remaining, stop)
                finally:
                    buffers.stop_camera()
        except (RuntimeError, OSError) as error:
            raise SourceError(f"{self.name}: {_explanation(error)}") from error

    def _open(self) -> Any:
        """Return the camera as a `Picamera2` that is not yet configured."""
        kind = self._picamera2.Picamera2
        if self._number >= (count := len(kind.global_camera_info())):
            found = (
                f"there are only {count} cameras, from picamera:0"
                if count > 1
                else "no such camera was found"
            )
            raise SourceError(
                f"{self.name}: {found}: with the power off, reseat both ends of the cable; "
                "then rpicam-hello --list-cameras should list it"
            )
        # It is constructed in two steps, so that the pipe which a failed __init__ leaves open can be closed.
        # A busy camera may be retried for hours.
        camera = kind.__new__(kind)
        logger = logging.getLogger("picamera2.picamera2")
        was_disabled, logger.disabled = logger.disabled, True  # It logs the error that it also raises.
        try:
            camera.__init__(self._number)
        except Exception:
            if not getattr(camera, "is_open", True):
                os.close(camera.notifyme_w)
            raise
        finally:
            logger.disabled = was_disabled
        return camera

    def _start(self, camera: Any) -> Orientation:
        """Start the camera, and return the part of the orientation that it leaves to us."""
        import libcamera

        plan = picamera_setup.plan(camera.sensor_modes, self._settings, self.name)
        wanted = Orientation.asked(self._settings)
        flips = wanted if plan.sensor else Orientation()  # Cameras with no sensor modes only claim to flip.
        camera.configure(
            camera.create_video_configuration(
                main={"format": "YUV420", "size": tuple(plan.size)},
                sensor=plan.sensor,
                transform=libcamera.Transform(hflip=flips.flip_x, vflip=flips.flip_y),
                colour_space=libcamera.ColorSpace.Sycc(),  # 0 to 255; video's default is 16 to 235
                buffer_count=_BUFFER_COUNT,
                display=None,
            )
        )
        chosen = picamera_setup.controls(camera.camera_controls, self._settings, plan.rate, self.name)
        camera.set_controls(self._locked | chosen)
        self.rate = plan.rate if "FrameDurationLimits" in chosen else None
        camera.start()
        done = camera.camera_configuration()["transform"]
        return wanted._replace(flip_x=wanted.flip_x != done.hflip, flip_y=wanted.flip_y != done.vflip)

    def _captures(
        self, camera: Any, buffers: Buffers, remaining: Orientation, stop: Event
    ) -> Iterator[Capture]:
        """Yield the started camera's frames. If the exposure is to be locked, do that first."""
        if buffers.format not in _LUMA_FIRST:
            raise SourceError(f"{self.name}: the camera gives only {buffers.format}: open a webcam as usb")
        settled = previous = None
        timeout = SILENCE_SECONDS + _DISCARDED_FRAMES / (self.rate or DEFAULT_RATE)
        while request := self._next_request(camera, buffers, stop, timeout):
            timeout = SILENCE_SECONDS
            settled = settled or time.monotonic() + SETTLING_SECONDS
            metadata = request.get_metadata()
            if self._settings.get("exposure") == "lock" and not self._locked:
                if time.monotonic() > settled:
                    self._locked = {key: metadata[key] for key in ("ExposureTime", "AnalogueGain")}
                    camera.set_controls(self._locked)
                buffers.release(request)
                continue
            # A Pi 5 numbers the frames that its image processor took, so only their times show a loss.
            stamp = metadata.get("SensorTimestamp", 0) / 1e9
            period = metadata.get("FrameDuration", 0) / 1e6 or (self.rate and 1 / self.rate)
            missed = max(round((stamp - previous) / period) - 1, 0) if previous and period else 0
            previous = stamp
            taken = stamp_or_now(stamp)
            luma = partial(remaining.apply, buffers.luma(request))
            colour = partial(buffers.colour, request, remaining)
            yield Capture(luma, taken, taken, missed, partial(buffers.release, request), colour=colour)

    def _next_request(self, camera: Any, buffers: Buffers, stop: Event, timeout: float) -> Any:
        """Return the next request, held in `buffers`, or None if `stop` is set.

        Raises a `SourceError` if none comes within `timeout` seconds.
        """
        # One job is awaited again and again: each new one that timed out would swallow a buffer.
        job = camera.capture_request(wait=False)
        deadline = time.monotonic() + timeout
        while not stop.is_set() and time.monotonic() < deadline:
            with suppress(TimeoutError):
                request = camera.wait(job, POLL_SECONDS)
                buffers.hold(request)
                return request
        camera.cancel_all_and_flush()
        with suppress(CancelledError, TimeoutError):  # The job may have finished at the last moment.
            buffers.hold(camera.wait(job, POLL_SECONDS))
        if stop.is_set():
            return None
        raise SourceError(
            f"{self.name}: the camera sends no frames: with the power off, reseat both ends of its cable"
        )


def _explanation(error: BaseException) -> str:
    """Return the cause of a picamera2 error, and its remedy, for the user.

    picamera2 raises the same words for most faults, and keeps the reason in the chain of causes.
    """
    while error.__cause__ is not None:
        error = error.__cause__
    reason = str(error)
    if "busy" in reason.lower():
        return "another program is using the camera: stop it (fuser -v /dev/media* names it)"
    if "permission" in reason.lower() or "dmaheap" in reason.lower():
        return "no permission to use the camera: run sudo usermod -aG video $USER, and log in again"
    if "allocate" in reason.lower():
        return "there is too little memory for the camera's buffers: ask for a smaller size"
    return f"the camera failed ({reason}): check it with rpicam-hello"
