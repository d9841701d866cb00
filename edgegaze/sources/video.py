"""This module reads video files, including GIFs, through PyAV."""

import logging
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from typing import Any

import av

from edgegaze.errors import InputError, SourceError
from edgegaze.records import Frame
from edgegaze.sources.containers import (
    address_of,
    is_raw,
    open_container,
    packets_of,
    why_too_large,
    why_unusable,
)
from edgegaze.sources.luma import LumaConverter
from edgegaze.sources.orientation import Orientation
from edgegaze.sources.settings import DEFAULT_RATE
from edgegaze.sources.source import Source

log = logging.getLogger(__name__)

REORDERED_FRAMES = 16
"""The most frames by which a codec's pictures can trail their packets. Raising it blames gaps in the times on
damage for longer after a damaged packet."""
_RESYNCS = 1000
"""The most stretches of unparsable bytes that are skipped in a file. Raising it reads on through more damage.
"""
_BLOCK_HEADER_BYTES = 256
"""The most bytes between two Matroska packets that count as headers rather than skipped damage. Raising it
overlooks more damage."""
_PIXELS_AHEAD = 20 * 640 * 480
"""The pixels decoded in one batch with `reads_ahead`. Raising it makes longer batches, and takes more memory.
"""


class Video(Source):
    """A source of the frames of a video file. Damaged frames are skipped, and counted in `damaged`.

    path: the file
    orientation: the user's orientation, which is applied after the one that the file states
    rate: frames a second, only for a raw video, which has no timestamps
    probing: FFmpeg's options for opening the file

    Raises a `SourceError` if the file is not a readable video, and an `InputError` if `rate` is needed and
    missing, or given and not allowed. A truncated file raises a `SourceError` after its last good frame.
    """

    def __init__(
        self, path: Path, orientation: Orientation, rate: float | None = None, **probing: str
    ) -> None:
        super().__init__(str(path))
        try:
            self._container = open_container(address_of(path), options=probing)
        except av.FFmpegError as error:
            cause = error.strerror if isinstance(error, PermissionError) else None
            raise SourceError(
                f"{path}: cannot read the video: {cause or 'it is truncated, damaged or not a video'}"
            ) from error
        self._kind = self._container.format.name.partition(",")[0]
        self._is_raw = is_raw(self._container)
        try:
            if problem := why_unusable(self._container):
                raise SourceError(f"{path}: cannot read the video: {problem}")
            self._stream = self._container.streams.video[0]
            self.rate = self._rate(rate)
        except BaseException:
            self._container.close()
            raise
        # AVI stamps pictures in the order of decoding, so reordered ones can only be counted.
        self._is_raw |= self._kind == "avi" and bool(self._stream.codec_context.has_b_frames)
        self._period = 1 / (self.rate or DEFAULT_RATE)
        self._tick = float(self._stream.time_base or 0)
        seconds = 0 if self._is_raw else (self._container.duration or 0) / av.time_base
        self.length = self._stream.frames or round(seconds / self._period) or None
        self._luma = LumaConverter(orientation, self._stream)
        self._pictures = self._decode()
        self._ahead: deque[tuple[av.VideoFrame, float, int] | Exception] = deque()
        self._is_file = path.is_file()  # A pipe's frames would come late.
        self._count = 0
        self._time = 0.0
        self._origin: float | None = None
        self._pending_losses = 0
        """The number of frames known to be lost since the last one that was delivered."""
        self._damage_window_end = -1
        """Up to this count of frames, a gap in the times is put down to damage."""
        self._first_loss: float | None = None

    def _rate(self, asked: float | None) -> float | None:
        """Return the nominal frames a second, or None if unknown. Only a raw video may have one `asked`."""
        if not self._is_raw:
            if asked:
                raise InputError(f"{self.name}: rate cannot be set for a video that has times of its own")
            return float(self._stream.guessed_rate or self._stream.average_rate or 0) or None
        decoder = self._stream.codec_context
        stated = None if decoder.codec.intra_only else decoder.framerate  # A JPEG cannot state a rate.
        if not (asked or stated):
            raise InputError(
                f"{self.name}: the video does not state its frames a second: give them with --rate"
            )
        return float(asked or stated or 0)

    def _read(self) -> Frame:
        """Return the next frame, or raise the exception that ended decoding."""
        if not self._ahead:
            self._decode_ahead()
        if isinstance(entry := self._ahead.popleft(), Exception):
            raise entry
        picture, time, number = entry
        decoded, image = monotonic(), self._luma(picture)
        self.stage_ends = {"read and decode": decoded, "conversion": monotonic()}
        return Frame(image, time, number, None, self._luma.colour(picture))

    def _decode_ahead(self) -> None:
        """Queue one decoded picture, or a batch with `reads_ahead`. The end is queued as an exception."""
        # The first picture comes alone, since the kernels may have to be compiled while it is held.
        room = _PIXELS_AHEAD if self.reads_ahead and self._is_file and self._count else 1
        try:
            while room > 0:
                if self._advance_clock(picture := next(self._pictures)):
                    self._count += 1
                    self._ahead.append((picture, self._time, self._count + self.damaged - 1))
                    room -= picture.width * picture.height
        except (StopIteration, SourceError) as end:
            self._ahead.append(end)

    def _advance_clock(self, picture: av.VideoFrame) -> bool:
        """Set the current time from a picture, and count the frames that were lost before it.

        Returns False for a picture that damage has put out of order, which is to be skipped.
        """
        after_damage = self._count <= self._damage_window_end
        time = self._time + (1 + self._pending_losses) * self._period if self._count else 0.0
        if picture.pts is not None and not self._is_raw:
            stamp = picture.pts * self._tick
            if self._origin is None or stamp - self._origin < self._time:
                if after_damage and self._count and not picture.key_frame:
                    return False
                self._origin = stamp - time  # Stamps start again where two recordings were joined.
            time = stamp - self._origin
        if after_damage and self._count and (lost := round((time - self._time) / self._period) - 1) > 0:
            self.damaged += lost
            if self._first_loss is None:
                self._first_loss = self._time + self._period
        self._time, self._pending_losses = time, 0
        return True

    def _note_damage(self, frames: int = 0) -> None:
        """Record damage at the current position, which is known to have cost this many `frames`."""
        # A recording of a stream may begin between key frames, with packets that nobody could decode.
        if self._count:
            self._pending_losses += frames
            self._damage_window_end = self._count + REORDERED_FRAMES

    def _decode(self) -> Iterator[av.VideoFrame]:
        """Yield the intact pictures. Raises a `SourceError` after them if the file ends before it should."""
        cut = False
        began = reached = 0.0
        for packet in self._packets():
            # Sound counts too: the file's stated duration is that of its longest stream.
            is_ours = packet.stream is self._stream
            if packet.pts is not None:
                tick = self._tick if is_ours else float(packet.time_base or 0)
                began = min(began, packet.pts * tick)  # Sound may begin before zero.
                reached = max(reached, (packet.pts + (packet.duration or 0)) * tick)
            if is_ours:
                if packet.is_corrupt:
                    self._note_damage()
                if not (cut := self._is_cut(packet)):
                    yield from self._decode_packet(packet)
        yield from self._decode_packet(None)
        if not self._count:
            raise SourceError(f"{self.name}: the video is truncated or damaged: no frame can be read")
        if cut or self._pending_losses or reached - began < self._stated_end() - max(2 * self._period, 0.1):
            where = f"after {self._count} frames ({self._time:.1f} s)"
            raise SourceError(f"{self.name}: the video is truncated or damaged {where}")

    def _packets(self) -> Iterator["av.Packet[Any]"]:
        """Yield the packets of every stream, going on past what cannot be parsed."""
        expected = 0
        for _ in range(_RESYNCS):
            try:
                for packet in packets_of(self._container):
                    if self._kind == "matroska" and packet.pos:  # Its demuxer skips damage silently.
                        if packet.pos > expected + _BLOCK_HEADER_BYTES:
                            self._note_damage()
                        expected = packet.pos + packet.size
                    yield packet
                return
            except av.FFmpegError:
                self._note_damage(not self._pending_losses)

    def _decode_packet(self, packet: "av.Packet[Any] | None") -> Iterator[av.VideoFrame]:
        """Yield the intact pictures that a packet completes. None flushes the decoder."""
        try:
            pictures = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            self._note_damage(1)
            return
        for picture in pictures:
            if problem := why_too_large(picture.width, picture.height):
                raise SourceError(f"{self.name}: cannot read on after {self._count} frames: {problem}")
            if picture.is_corrupt:  # The decoder had to invent part of it.
                self._note_damage(1)
            else:
                yield picture

    def _is_cut(self, packet: "av.Packet[Any]") -> bool:
        """Return whether a packet is incomplete, as the last one of a truncated file is."""
        if self._kind == "gif":  # A GIF states no length, but its last packet holds a closing mark.
            is_last = (packet.pos or 0) + packet.size == self._container.size
            return is_last and b"\0;" not in bytes(packet)[-8:]
        # In a transport stream the flag also marks a harmless join; the decoder knows better.
        return packet.is_corrupt and self._kind != "mpegts"

    def _stated_end(self) -> float:
        """Return where the header says that the file ends, in seconds, or 0 if the format does not say."""
        if self._kind == "avi":  # FFmpeg shortens the duration to suit the file's size, but not the count.
            return self._stream.frames * self._tick
        if self._kind in ("mov", "matroska", "flv", "asf"):
            return (self._container.duration or 0) / av.time_base
        return 0.0

    def _release(self) -> None:
        """Close the file, and log once how many frames were lost to damage."""
        self._container.close()
        if self._first_loss is not None:
            frames = f"{self.damaged} frame{'s' * (self.damaged > 1)} ({self.damaged * self._period:.2f} s)"
            log.warning("%s: lost %s to damage, the first at %.1f s", self.name, frames, self._first_loss)
            self._first_loss = None
