"""What files and streams share: opening one with any PyAV, and what it states of its video."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
from av.container import InputContainer

from edgegaze.vision.image_files import MAX_MEGAPIXELS

_NO_TIMESTAMPS = 0x80  # AVFMT_NOTIMESTAMPS
# FFmpeg would draw these text files as pictures of a terminal.
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")
# Before version 19, PyAV fails on a title that is not UTF-8 unless it is told otherwise.
_TOLERANT: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_container(address: str, **arguments: Any) -> InputContainer:
    container: InputContainer = av.open(address, "r", **_TOLERANT, **arguments)
    return container


def why_unusable(container: InputContainer) -> str | None:
    streams = container.streams.video
    if not streams or container.format.name in _TEXT_FORMATS:
        return "it holds no pictures"
    decoder = streams[0].codec_context
    if decoder is None:
        return "there is no decoder for its codec"
    return why_too_large(decoder.width, decoder.height)


def why_too_large(width: int, height: int) -> str | None:
    return (
        f"its frames have over {MAX_MEGAPIXELS} megapixels" if width * height > MAX_MEGAPIXELS * 1e6 else None
    )


def packets_of(container: InputContainer) -> Iterator["av.Packet[Any]"]:
    """Those of every stream that hold anything."""
    # After the last packet, PyAV looks up any stream that began only after the file was opened, and fails.
    with suppress(IndexError):
        yield from (packet for packet in container.demux() if packet.size)


def is_raw(container: InputContainer) -> bool:
    """Whether its pictures have no times. FFmpeg then makes some up, at 25 a second."""
    return bool(container.format.flags & _NO_TIMESTAMPS) or container.format.name.endswith("_pipe")
