"""This module converts FFmpeg's frames, in any format, to upright full-range luma with square pixels."""

import re
import struct
from collections.abc import Callable
from functools import cache, partial

import numpy as np
from av import VideoFrame, VideoStream
from av.video.reformatter import VideoReformatter

from edgegaze.arrays import Array, Bytes
from edgegaze.records import PlanarColour
from edgegaze.sources.orientation import Orientation

_LIMITED = 1
"""FFmpeg's `AVColorRange` for luma from 16 to 235."""
_FULL = 2
"""FFmpeg's `AVColorRange` for luma from 0 to 255."""
_GREY = ("gray", "mono", "ya")
_WIDEST_PIXEL = 4
"""The most extreme pixel aspect ratio, either way, that a video is trusted to state. Beyond it the pixels are
taken as square. Raising it obeys more extreme ratios."""
_PLANAR_YUV = re.compile(r"(yuv[aj]?4\d\dp|nv12|nv21)((?P<bits>\d+)le)?")


class LumaConverter:
    """Converts the frames of one video stream to grey images.

    asked: the user's orientation, which is applied after the one that the video states
    stream: the stream, from which the pixels' aspect ratio is read
    reuses: whether each grey image may take the memory of the one before. New pages for a 1080p image cost
        several times as much as its conversion.
    """

    def __init__(
        self, asked: Orientation | None = None, stream: VideoStream | None = None, *, reuses: bool = False
    ) -> None:
        self._reformatter, self._reuses, self._image = VideoReformatter(), reuses, np.empty((0, 0), np.uint8)
        self._asked = asked or Orientation()
        self._stated = Orientation()
        self._form: tuple[object, ...] = ()
        self._decoder = stream.codec_context if stream else None
        # The container's pixel aspect ratio overrides the codec's, which may change with the frame size.
        overrules = stream and stream.sample_aspect_ratio != stream.codec_context.sample_aspect_ratio
        self._pixel_aspect = stream.sample_aspect_ratio if stream and overrules else None

    def __call__(self, frame: VideoFrame) -> Bytes:
        """Return `frame` as upright full-range luma (h, w), in memory that the decoder does not use."""
        if (form := (frame.width, frame.height, frame.format.name, frame.color_range)) != self._form:
            self._adapt(frame)
            self._form = form
        return self._upright(self._luma(frame))

    def colour(self, frame: VideoFrame) -> PlanarColour:
        """Return the `Frame.colour` of `frame`, which converts nothing until it is called.

        By then, `frame` must be the one that was last converted to luma, or one of the same size and format.
        """
        return PlanarColour(partial(self._bgr, frame), partial(self._chroma, frame))

    def _chroma(self, frame: VideoFrame) -> list[Bytes]:
        """Return the frame's upright Cr and Cb planes, or none unless it has such planes of 8 bits."""
        if self._bits != 8 or len(frame.planes) < 3:
            return []
        return [self._upright(_plane(frame, number, np.uint8)) for number in (2, 1)]

    def _bgr(self, frame: VideoFrame) -> Bytes | None:
        """Return `frame` as upright BGR (h, w, 3), or None if it is grey."""
        if frame.format.name.startswith(_GREY):
            return None
        bgr = self._reformatter.reformat(
            frame, format="bgr24", src_color_range=_range(frame), dst_color_range=_FULL
        )
        return self._upright(np.array(bgr.to_ndarray(), np.uint8))

    def _upright(self, image: Bytes) -> Bytes:
        """Apply the video's stated orientation, and then the user's."""
        return self._asked.apply(self._stated.apply(image))

    def _adapt(self, frame: VideoFrame) -> None:
        """Prepare for frames with the size, pixel format and range of `frame`."""
        turn = self._stated if self._form else _display_orientation(frame)
        self._stated = turn._replace(aspect=None if self._asked.aspect else self._stated_aspect(frame))
        planar = _PLANAR_YUV.fullmatch(frame.format.name)
        self._bits = int(planar["bits"] or 8) if planar else None
        self._range = _range(frame)

    def _stated_aspect(self, frame: VideoFrame) -> float | None:
        """Return the stated width over height, or None if the pixels are square or implausible."""
        pixel = float(self._pixel_aspect or (self._decoder and self._decoder.sample_aspect_ratio) or 1)
        is_plausible = 1 / _WIDEST_PIXEL <= pixel <= _WIDEST_PIXEL
        return pixel * frame.width / frame.height if pixel != 1 and is_plausible else None

    def _luma(self, frame: VideoFrame) -> Array:
        """Return the frame's luma in 8 bits and full range.

        It is a copy, since the decoder predicts from its own frames and the user may draw on ours.
        """
        bits, stated = self._bits, self._range
        if bits == 8 and stated != _FULL:
            if not self._reuses or self._image.shape != (frame.height, frame.width):
                self._image = np.empty((frame.height, frame.width), np.uint8)
            plane = frame.planes[0]
            _stretch()(np.frombuffer(plane, np.uint8), plane.line_size, self._image)  # type: ignore[call-overload]
            return self._image
        if bits is None:
            frame = self._reformatter.reformat(
                frame, format="gray", src_color_range=stated, dst_color_range=_FULL
            )
        if bits is None or bits == 8:
            return _plane(frame, 0, np.uint8).copy()
        import cv2

        # FFmpeg takes three times as long over this, and its older versions overlook the stated range.
        black, white = (0, 2**bits - 1) if stated == _FULL else (16 << bits - 8, 235 << bits - 8)
        gain, deep = 255 / (white - black), _plane(frame, 0, np.uint16)
        return cv2.addWeighted(deep, gain, deep, 0, -black * gain, dtype=cv2.CV_8U)


@cache
def _stretch() -> Callable[[Bytes, int, Bytes], None]:
    """Return the kernel that expands 8-bit luma from limited to full range.

    Nearly all video needs this, and OpenCV's floating-point conversion would cost more than the tracking.
    """
    from edgegaze.kernels.imaging.luma import stretch_luma
    from edgegaze.kernels.support.jit import bind

    return bind(stretch_luma, np.frombuffer(bytes(1), np.uint8), 0, np.empty((1, 1), np.uint8))


def _plane(frame: VideoFrame, number: int, kind: type[np.generic]) -> Array:
    """Return a view (h, w) of the frame's plane of this `number`, without the rows' padding."""
    plane = frame.planes[number]
    rows: Array = np.frombuffer(plane, kind).reshape(plane.height, -1)  # type: ignore[call-overload]
    return rows[:, : plane.width]


def _range(frame: VideoFrame) -> int:
    """Return the frame's `AVColorRange`. YUV that states none is taken as limited."""
    if frame.format.is_rgb or frame.format.name.startswith(("yuvj", "pal", *_GREY)):
        return _FULL
    return frame.color_range or _LIMITED


def _display_orientation(frame: VideoFrame) -> Orientation:
    """Return the orientation in the frame's display matrix. Unlike `frame.rotation`, it includes mirroring.

    A player shows the pixel (x, y) at (ax + cy, bx + dy).
    """
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return Orientation(b < 0, c < 0, True) if abs(b) > abs(a) else Orientation(a < 0, d < 0)
