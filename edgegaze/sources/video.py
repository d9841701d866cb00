"""Video files, GIFs among them, through PyAV."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av

from edgegaze.errors import SourceError
from edgegaze.records import Frame
from edgegaze.sources.images import MAX_MEGAPIXELS
from edgegaze.sources.luma import LumaConverter
from edgegaze.sources.orientation import Orientation
from edgegaze.sources.settings import DEFAULT_RATE
from edgegaze.sources.source import Source

# FFmpeg would draw these text files as pictures of a terminal.
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")


class Video(Source):
    def __init__(self, path: Path, orientation: Orientation) -> None:
        super().__init__(str(path))
        try:
            # The prefix keeps a colon in the name from being taken for a protocol.
            self._container = av.open(f"file:{path}", metadata_errors="ignore")
        except av.FFmpegError as error:
            cause = error.strerror if isinstance(error, PermissionError) else None
            raise SourceError(
                f"{path}: cannot read the video: {cause or 'it is truncated, damaged or not a video'}"
            ) from error
        self._kind = self._container.format.name.partition(",")[0]
        if problem := self._unusable():
            self._container.close()
            raise SourceError(f"{path}: cannot read the video: {problem}")
        self._stream = self._container.streams.video[0]
        self.rate = float(self._stream.guessed_rate or self._stream.average_rate or 0) or None
        self._period = 1 / (self.rate or DEFAULT_RATE)
        seconds = (self._container.duration or 0) / av.time_base
        self.length = self._stream.frames or round(seconds / self._period) or None
        self._orientation = orientation
        self._luma = LumaConverter()
        self._pictures = self._decode()
        self._count = 0
        self._time = 0.0
        self._origin: float | None = None

    def _unusable(self) -> str | None:
        streams = self._container.streams.video
        if not streams or self._kind in _TEXT_FORMATS:
            return "it holds no pictures"
        if streams[0].codec_context is None:
            return "there is no decoder for its codec"
        if streams[0].width * streams[0].height > MAX_MEGAPIXELS * 1e6:
            return f"its frames have over {MAX_MEGAPIXELS} megapixels"
        return None

    def _read(self) -> Frame:
        picture = next(self._pictures)
        self._advance_clock(None if picture.pts is None else picture.time)
        self._count += 1
        return Frame(self._orientation.apply(self._luma(picture)), self._time, self._count - 1)

    def _advance_clock(self, stamp: float | None) -> None:
        nominal = self._time + self._period if self._count else 0.0
        if stamp is None:
            self._time = nominal
            return
        # Stamps start again where two recordings were joined.
        if self._origin is None or stamp - self._origin < self._time:
            self._origin = stamp - nominal
        self._time = stamp - self._origin

    def _decode(self) -> Iterator[av.VideoFrame]:
        """The pictures up to the first damage, which is then raised."""
        whole = True
        reached = 0.0
        try:
            # Sound counts too: the file's stated duration is that of its longest stream.
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream.index != self._stream.index or not packet.size:
                    continue
                if self._is_cut(packet):
                    whole = False
                    break
                yield from self._decode_packet(packet)
            yield from self._decode_packet(None)
        except (av.FFmpegError, _Damaged):
            whole = False
        if not self._count:
            raise SourceError(f"{self.name}: the video is truncated or damaged: no frame can be read")
        if not whole or reached < self._stated_end() - max(2 * self._period, 0.1):
            where = f"after {self._count} frames ({self._time:.1f} s)"
            raise SourceError(f"{self.name}: the video is truncated or damaged {where}")

    def _decode_packet(self, packet: "av.Packet[Any] | None") -> Iterator[av.VideoFrame]:
        # A recording of a stream may begin between key frames, with packets that nobody could decode.
        with suppress(*(() if self._count else (av.InvalidDataError,))):
            for picture in self._stream.codec_context.decode(packet):
                if picture.is_corrupt:
                    raise _Damaged
                if picture.time_base is None:
                    picture.time_base = self._stream.time_base
                yield picture

    def _is_cut(self, packet: "av.Packet[Any]") -> bool:
        if self._kind == "gif":  # it states no length, but its last packet holds a closing mark
            is_last = (packet.pos or 0) + packet.size == self._container.size
            return is_last and b"\0;" not in bytes(packet)[-8:]
        # In a transport stream the flag also marks a harmless join; the decoder knows better.
        return packet.is_corrupt and self._kind != "mpegts"

    def _stated_end(self) -> float:
        """Where the header says that the file ends, in seconds; 0 for formats that do not say."""
        if self._kind == "avi":  # FFmpeg shortens its duration to suit the file's size, but not its count
            return float(self._stream.frames * (self._stream.time_base or 0))
        if self._kind in ("mov", "matroska", "flv", "asf"):
            return (self._container.duration or 0) / av.time_base
        return 0.0

    def _release(self) -> None:
        self._container.close()


class _Damaged(Exception):
    """The decoder had to invent part of a picture."""
