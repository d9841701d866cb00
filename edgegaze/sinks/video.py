"""This module writes H.264 video files."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange
from av.video.stream import VideoStream
from PIL import Image, ImageOps

from edgegaze.arrays import Bytes
from edgegaze.errors import InputError, OutputError
from edgegaze.files import PathLike, Replacement
from edgegaze.guard import VIDEO_MARK, opening

TICKS_PER_SECOND = 90_000
"""The resolution of the frames' timestamps, which is MPEG's usual 90 kHz."""
SUFFIXES = (".mp4", ".mov", ".mkv")
_BT601 = 6
"""FFmpeg's `AVCOL_SPC_SMPTE170M`, the BT.601 matrix with which OpenCV converts to YUV."""
_LIVE_MARK = f"{VIDEO_MARK} from a camera"
"""The header's comment in a video from a live source, by which it is kept from being overwritten."""


class VideoWriter:
    """An H.264 video writer, used as `with VideoWriter(path) as video: video.write(image, time)`.

    path: the file, whose name ends in .mp4, .mov or .mkv
    rate: the nominal frames a second in the header; None means 30. Each frame has its own time.
    quality: x264's constant rate factor; raising it makes a smaller and worse video
    live: whether the frames come from a live source

    The video replaces `path` when the block ends. After an error, or with no frame, an earlier file stays as
    it was. A video that Ctrl-C ends is kept only if there is no earlier one.

    A live recording cannot be made again, so it replaces `path` with the first frame and stays whatever
    happens. If either video is live, the earlier one is kept under a numbered name.

    Raises an `InputError` for another suffix, and an `OutputError` if the file cannot be written.
    """

    def __init__(
        self, path: PathLike, *, rate: float | None = None, quality: int = 20, live: bool = False
    ) -> None:
        if Path(path).suffix.lower() not in SUFFIXES:
            raise InputError(f"{path}: a video's name must end in .mp4, .mov or .mkv")
        self.path = path
        self.frames = 0
        self._rate = Fraction(rate or 30).limit_denominator(1001)
        self._quality = quality
        self._stream: VideoStream | None = None
        self._last_tick = -1
        self._live = live

    def __enter__(self) -> Self:
        options = {"fflags": "bitexact", "flush_packets": "1"}
        if Path(self.path).suffix.lower() != ".mkv":
            # In fragments, an MP4 plays even if it is never finished. A hybrid one ends as an ordinary MP4,
            # but keeps an index in memory, which would grow without end in a live recording.
            fragments = "empty_moov+default_base_moof" if self._live else "hybrid_fragmented"
            options |= {"movflags": fragments, "frag_duration": "1000000"}
        is_a_cameras = Path(self.path).is_file() and _LIVE_MARK.encode() in opening(self.path)
        with ExitStack() as opened, self._naming_errors():
            self._replacement = Replacement(self.path, keep_earlier=self._live or is_a_cameras)
            opened.callback(self._replacement.close)
            self._container = av.open(f"file:{self._replacement.scratch}", "w", container_options=options)
            self._container.metadata["comment"] = _LIVE_MARK if self._live else VIDEO_MARK
            opened.pop_all()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        failed = isinstance(error, Exception)
        with closing(self._replacement):
            with suppress(OutputError) if failed else nullcontext(), self._naming_errors(), self._container:
                if self._stream is not None:
                    self._container.mux(self._stream.encode(None))
            if self.frames and not failed and not (error and Path(self.path).exists()):
                self._replacement.commit()

    def write(self, image: Bytes, time: float) -> None:
        """Add a grey (height, width) or BGR (height, width, 3) picture, to be shown at `time` seconds.

        H.264 needs even sides, so an odd one gains a repeated row or column. A picture of another size than
        the first is scaled to fit. Raises an `InputError` unless the picture is uint8 of such a shape.
        """
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
            raise InputError(
                f"{self.path}: frames must be uint8 grey or BGR, not {image.dtype} {image.shape}"
            )
        image = cv2.copyMakeBorder(image, 0, image.shape[0] % 2, 0, image.shape[1] % 2, cv2.BORDER_REPLICATE)  # type: ignore[assignment]
        with self._naming_errors():
            stream = self._stream = self._stream or self._add_stream(image.shape[1], image.shape[0])
            if image.shape[1::-1] != (size := (stream.codec_context.width, stream.codec_context.height)):
                image = np.asarray(ImageOps.pad(Image.fromarray(image), size, Image.Resampling.BOX))
            frame = av.VideoFrame.from_ndarray(_planes(image), "yuv420p")
            # Matroska counts milliseconds, and no two frames may share one.
            least = self._last_tick + TICKS_PER_SECOND // 1000 if self.frames else 0
            frame.pts = self._last_tick = max(round(time * TICKS_PER_SECOND), least)
            frame.time_base = Fraction(1, TICKS_PER_SECOND)
            for packet in stream.encode(frame):
                packet.duration = round(TICKS_PER_SECOND / self._rate)  # Matters for the last frame alone.
                self._container.mux(packet)
        self.frames += 1
        if self._live:
            self._replacement.commit()

    def _add_stream(self, width: int, height: int) -> VideoStream:
        """Add and return the H.264 stream for frames of this size in pixels."""
        # Without look-ahead each frame is written at once, and the encoder keeps few in memory.
        options = {"crf": str(self._quality), "preset": "veryfast", "tune": "zerolatency"}
        stream = self._container.add_stream("libx264", self._rate, options)
        assert isinstance(stream, VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        stream.time_base = encoder.time_base = Fraction(1, TICKS_PER_SECOND)
        encoder.color_range, encoder.colorspace = ColorRange.MPEG, _BT601
        encoder.thread_count = 1  # With more, the file's bytes would depend on the number of cores.
        return stream

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        """Turn an FFmpeg error in the block into an `OutputError` that names the file."""
        try:
            yield
        except av.FFmpegError as error:
            raise OutputError(f"{self.path}: cannot write: {error.strerror}") from error


def _planes(image: Bytes) -> Bytes:
    """Return a grey or BGR image as limited-range BT.601 YUV 4:2:0 planes, (height * 3 / 2, width)."""
    colour = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
    return np.asarray(cv2.cvtColor(colour, cv2.COLOR_BGR2YUV_I420), np.uint8)
