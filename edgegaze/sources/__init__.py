"""This package opens folders, videos, streams and cameras, all as one kind of `Source`.

Its modules use these terms:

- A *feed* is the interface between a camera or stream and the thread that reads it.
- A *raw* video is one whose frames have no timestamps, such as a bare H.264 stream.
- A *segment* is one video file of a longer recording.
"""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Unpack

from edgegaze.errors import SourceError
from edgegaze.sources import addresses
from edgegaze.sources.settings import ANY_SOURCE, SourceOptions, check, refuse_others
from edgegaze.sources.source import Source

if TYPE_CHECKING:
    from collections.abc import Callable

    from edgegaze.files import PathLike
    from edgegaze.sources.feed import Feed

__all__ = ["Source", "SourceOptions", "open_source"]

# Each kind of source is imported when it is opened: PyAV and OpenCV cost time and memory.


def open_source(
    spec: PathLike | int,
    *,
    on_idle: Callable[[], object] | None = None,
    allow_still: bool = False,
    **settings: Unpack[SourceOptions],
) -> Source:
    """Open a folder, image, video, stream or camera, and return it as a `Source` of frames.

    spec: a path; an rtsp(s):// or http(s):// address; "picamera" or "picamera:1"; or "usb", "usb:1", a number
        or /dev/video1
    on_idle: called about once a second while a live source gives no frames
    allow_still: deliver a live picture of a face even if it never changes, as a poster's does not. Otherwise
        the camera counts as frozen, and the source is idle until the picture moves.
    settings: the keys of `SourceOptions`

    A live source that fails after it was opened is reopened for as long as it takes.

    Raises a `SourceError` if the source cannot be opened, an `InputError` for a wrong address or setting, and
    a `SetupError` if a library that it needs is missing or too old.
    """
    check(settings)
    name = str(spec) if isinstance(spec, int) else os.fspath(spec)
    if feed := live_feed(name, settings):
        from edgegaze.sources.live import LiveSource

        source: Source = LiveSource(feed, allow_still=allow_still)
    else:
        source = _open_file(name, settings)
    source.on_idle = on_idle
    return source


def live_feed(name: str, settings: SourceOptions) -> Feed | None:
    """Return the camera or stream that `name` stands for, not yet opened, or None if it is a path."""
    if addresses.is_address(name):
        from edgegaze.sources.stream import StreamFeed

        return StreamFeed(name.strip(), settings)
    if numbered := re.fullmatch(r"picamera(?::(\d{1,3}))?", name):
        from edgegaze.sources.picamera import PiCameraFeed

        return PiCameraFeed(name, int(numbered[1] or 0), settings)
    is_number = re.fullmatch(r"\d{1,3}", name) and not os.path.exists(name)  # A folder may be named 01.
    if is_number or re.fullmatch(r"usb(:\d{1,3})?|/dev/video\d+|/dev/v4l/.+", name) or _is_video_device(name):
        from edgegaze.sources.usb import UsbFeed

        return UsbFeed(name, settings)
    return None


def _is_video_device(name: str) -> bool:
    """Return whether `name` is a symbolic link to a video device, such as a udev rule makes."""
    return os.path.islink(name) and os.path.realpath(name).startswith("/dev/video")


def _open_file(name: str, settings: SourceOptions) -> Source:
    """Open the folder, image or video at the path `name`, or raise a `SourceError`."""
    from pathlib import Path

    from edgegaze.sources.images import SUFFIXES, Stills
    from edgegaze.sources.orientation import Orientation

    try:
        os.stat(name)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        cause = "no such file or folder; other sources are picamera, usb and rtsp://host/path"
    except OSError as error:
        cause = error.strerror or "cannot be opened"
    else:
        path = Path(name)
        if path.is_dir() or path.suffix.lower() in SUFFIXES:
            refuse_others(settings, ANY_SOURCE, name, "a file or folder")
            return Stills(path, Orientation.asked(settings))
        from edgegaze.sources.video import Video

        refuse_others(settings, ANY_SOURCE | {"rate"}, name, "a file or folder")
        return Video(path, Orientation.asked(settings), settings.get("rate"))
    raise SourceError(f"{addresses.without_secrets(name)}: {cause}")
