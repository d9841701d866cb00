"""This module stands in for the parts of a Pi that libcamera's virtual camera lacks.

picamera2's requests, jobs, event loop and buffer allocator are the real ones. As a script, it installs the
stand-ins and then runs edgegaze's command line.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import cv2

from edgegaze.arrays import Bytes

WIDTH = 640
"""The virtual camera's frame width in pixels."""
HEIGHT = 480
"""The virtual camera's frame height in pixels."""
SHOWINGS = 4
"""The virtual camera gives each picture this many times, and starts again after the last."""


def show(pictures: Sequence[Bytes], folder: Path) -> None:
    """Make the grey `pictures` the frames of every virtual camera that is opened afterward.

    It saves them in the new `folder`, and overwrites libcamera's virtual.yaml under /usr/share.
    """
    folder.mkdir()
    for number, picture in enumerate(pictures):
        cv2.imwrite(f"{folder}/{number}.jpg", cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR))
    configuration = Path("/usr/share/libcamera/pipeline/virtual/virtual.yaml")
    configuration.parent.mkdir(parents=True, exist_ok=True)
    configuration.write_text(
        "Face:\n"
        "  model: Rendered\n"
        f"  frames:\n    path: {folder}/\n"
        f"  supported_formats:\n    - width: {WIDTH}\n      height: {HEIGHT}\n      frame_rates: [30]\n"
    )


class MemoryHeap:
    """A DMA heap made of anonymous files."""

    def alloc(self, name: str, size: int) -> SimpleNamespace:
        """Return a stand-in for the descriptor of a DMA buffer called `name`, of `size` bytes."""
        descriptor = os.memfd_create(name)
        os.ftruncate(descriptor, size)
        return SimpleNamespace(get=lambda: descriptor, isValid=lambda: True)

    def close(self) -> None:
        """Do nothing, since the heap has no device to close."""
        pass


def install() -> ModuleType:
    """Import picamera2, patch it to work with the virtual camera, and return the module."""
    from edgegaze.sources.cameras import load_picamera2

    sys.modules["kms"] = MagicMock()  # for previews on a display, which Debian does not package
    picamera2 = load_picamera2()
    import libcamera
    from picamera2.allocators import dmaallocator

    def in_three_planes(planes: list[Any]) -> Any:
        """Return a frame buffer in which the single YUV420 plane in `planes` is split into Y, U and V.

        A Pi takes a YUV buffer as one plane, but the virtual camera aborts unless it is split.
        """
        (whole,) = planes
        luma = whole.length * 2 // 3
        spans = [(0, luma), (luma, luma // 4), (luma * 5 // 4, luma // 4)]
        parts = [libcamera.FrameBuffer.Plane() for _ in spans]
        parts[0] = whole  # the allocator knows a buffer by this plane's descriptor
        for part, (offset, length) in zip(parts, spans, strict=True):
            if part is not whole:
                part.fd = whole.fd
            part.offset, part.length = offset, length
        return libcamera.FrameBuffer(parts)

    in_three_planes.Plane = libcamera.FrameBuffer.Plane
    dmaallocator.libcamera = SimpleNamespace(FrameBuffer=in_three_planes)
    dmaallocator.DmaHeap = MemoryHeap
    dmaallocator.fcntl = SimpleNamespace(ioctl=lambda *_: 0)  # ordinary memory needs no cache flush
    # There is no sensor, so no raw stream and no modes.
    picamera2.Picamera2._get_raw_modes = lambda _: [{"format": "YUV420", "size": (WIDTH, HEIGHT)}]
    picamera2.Picamera2.sensor_modes = []
    return picamera2


if __name__ == "__main__":
    from edgegaze.cli.app import main

    install()
    main()
