"""This module opens and inspects media containers, for both files and streams, with any version of PyAV."""

import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from edgegaze.errors import SourceError
from edgegaze.vision.image_files import MAX_MEGAPIXELS

FRAGMENT = ".m4s"
"""The suffix of a piece of a fragmented MP4."""
INITIALIZATION = "init.mp4"
"""The name of the file beside the pieces that describes their streams."""
_NO_TIMESTAMPS = 0x80  # AVFMT_NOTIMESTAMPS
# FFmpeg would draw these text files as pictures of a terminal.
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")
# Before version 19, PyAV fails on a title that is not UTF-8 unless it is told otherwise.
_TOLERANT: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}

VIDEO_SUFFIXES = frozenset({
    ".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dav", ".f4v", ".flv", ".h264", ".h265", ".hevc",
    ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf",
    ".ogv", ".ps", ".ts", ".vob", ".webm", ".wmv",
})  # fmt: skip
"""The suffixes by which the videos in a folder are told from its other files."""


def open_container(address: str | io.BytesIO, **arguments: Any) -> InputContainer:
    """Open `address`, a URL or a buffer, for reading. `arguments` go to `av.open`, whose errors propagate."""
    container: InputContainer = av.open(address, "r", **_TOLERANT, **arguments)
    return container


def address_of(path: Path) -> str | io.BytesIO:
    """Return the address that `open_container` takes for the file at `path`.

    An MP4 fragment is short, and is joined to its header in memory. Raises a `SourceError` if either cannot
    be read.
    """
    if path.suffix.lower() != FRAGMENT:
        return f"file:{path}"  # The prefix keeps a colon in the name from being taken for a protocol.
    try:
        return io.BytesIO(path.with_name(INITIALIZATION).read_bytes() + path.read_bytes())
    except OSError as error:
        cause = f"it needs the {INITIALIZATION} that was written with it beside it"
        cause = str(error.strerror) if error.filename == str(path) else f"{cause}: {error.strerror}"
        raise SourceError(f"{path}: cannot read the video: {cause}") from error


def why_unusable(container: InputContainer) -> str | None:
    """Return the reason why `container` has no usable video, or None if it has one."""
    streams = container.streams.video
    if not streams or container.format.name in _TEXT_FORMATS:
        return "it holds no pictures"
    decoder = streams[0].codec_context
    if decoder is None:
        return "there is no decoder for its codec"
    return why_too_large(decoder.width, decoder.height)


def why_too_large(width: int, height: int) -> str | None:
    """Return the reason for refusing frames of `width` by `height` pixels, or None if they are allowed."""
    return (
        f"its frames have over {MAX_MEGAPIXELS} megapixels" if width * height > MAX_MEGAPIXELS * 1e6 else None
    )


def packets_of(container: InputContainer) -> Iterator["av.Packet[Any]"]:
    """Yield the non-empty packets of every stream in `container`."""
    # After the last packet, PyAV looks up any stream that began only after the file was opened, and fails.
    with suppress(IndexError):
        yield from (packet for packet in container.demux() if packet.size)


def is_raw(container: InputContainer) -> bool:
    """Return whether the frames of `container` lack timestamps. FFmpeg then invents some, at 25 a second."""
    return bool(container.format.flags & _NO_TIMESTAMPS) or container.format.name.endswith("_pipe")
