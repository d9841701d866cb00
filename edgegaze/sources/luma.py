"""From FFmpeg's frames, in any pixel format, to upright full-range luma."""

import struct

import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from edgegaze.arrays import Bytes
from edgegaze.sources.orientation import Orientation

_LIMITED, _FULL = 1, 2  # AVColorRange


class LumaConverter:
    """Converts the frames of one stream."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._orientation: Orientation | None = None

    def __call__(self, frame: VideoFrame) -> Bytes:
        if self._orientation is None:
            self._orientation = _display_orientation(frame)
        plane = self._reformatter.reformat(
            frame, format="gray", src_color_range=_range(frame), dst_color_range=_FULL
        ).planes[0]
        rows = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)  # type: ignore[call-overload]
        return self._orientation.apply(rows[:, : plane.width])


def _range(frame: VideoFrame) -> int:
    if frame.format.is_rgb or frame.format.name.startswith(("yuvj", "gray", "pal", "mono", "ya")):
        return _FULL
    return frame.color_range or _LIMITED


def _display_orientation(frame: VideoFrame) -> Orientation:
    """A player shows the pixel (x, y) at (ax + cy, bx + dy). Unlike `frame.rotation`, this sees mirrors."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return Orientation(b < 0, c < 0, True) if abs(b) > abs(a) else Orientation(a < 0, d < 0)
