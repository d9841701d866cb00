"""This module measures the exact length of a video file that is part of a recording, and seeks in it.

Times are `Fraction`s, so that a frame has the very same time however the recording was cut into files.

A *raw* video is one whose frames have no timestamps, such as a bare H.264 stream.
"""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import av

from edgegaze.sources.orientation import Orientation
from edgegaze.sources.settings import DEFAULT_RATE, SourceOptions
from edgegaze.sources.video import REORDERED_FRAMES, Video

_INDEXED = ("mov", "matroska")
"""The container formats that have an index to seek by."""
_RESTART_SECONDS = 1.0
"""The least backward jump, in seconds, that counts as a restart of the timestamps. Smaller jumps are treated
as reordered frames. Raising it lets larger restarts go unnoticed.
"""
_PAST_THE_END = 1e7
"""A time in seconds beyond the end of any file. Seeking to it finds the last key frame."""
_PROBE_SECONDS = 120
"""The seconds between the seeks that test an indexed file for gaps. Raising it measures faster, but lets
longer gaps go unnoticed.
"""
GAP_SECONDS = 3.0
"""The seconds between two frames beyond which the recording has a gap. Raising it finds fewer gaps."""


class Extent(NamedTuple):
    """The measured length of a video file, and its gaps."""

    seconds: Fraction
    """The time from the first picture to the end of the last. The header would count the sound too."""
    gaps: list[tuple[float, float]] | None
    """The start and end of each gap, in seconds. None if the file was only sampled, in which case it has no
    gap of more than a few minutes."""


class Segment(Video):
    """A video file that can be measured exactly, or read from any time on.

    path: the file
    options: the user's orientation and, for a raw video, its `rate`
    only_to_measure: open it faster where the format allows, for a caller that will read no frames

    Raises the same errors as `Video`.
    """

    def __init__(self, path: Path, options: SourceOptions, *, only_to_measure: bool = False) -> None:
        # FFmpeg decodes a picture on opening a file, but these formats' headers hold all that measuring uses.
        is_described = only_to_measure and path.suffix.lower() in (".mp4", ".mov", ".mkv")
        probing = {"skip_frame": "all"} if is_described else {}
        super().__init__(path, Orientation.asked(options), options.get("rate"), **probing)
        self._path, self._options = path, options
        self._exact_period = 1 / Fraction(self.rate or DEFAULT_RATE).limit_denominator(1001)
        self._remaining = super()._packets()
        self._skipped = 0.0

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the stored frames in pixels, before any orientation is applied."""
        return self._stream.codec_context.width, self._stream.codec_context.height

    @property
    def frame_seconds(self) -> float:
        """The seconds that a frame is assumed to last if it has no usable duration, as before a gap."""
        return min(self._period, GAP_SECONDS)

    def began(self, seconds: float) -> float | None:
        """Return the Unix time at which the metadata says that the file began, or None if it does not say.

        `seconds` is the file's length, which is needed because Android records the time of the end.
        """
        tags = {key.lower(): text for key, text in (self._stream.metadata | self._container.metadata).items()}
        is_end = any(key.startswith("com.android.") for key in tags)
        for key in ("com.apple.quicktime.creationdate", "creation_time"):
            with suppress(KeyError, ValueError):
                # FFmpeg joins the values of a tag that the file has twice.
                moment = datetime.fromisoformat(tags[key].partition(";")[0])
                if moment.year > 2000:  # Otherwise the recorder's clock was never set.
                    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - seconds * is_end
        return None

    def measure(self, *, thoroughly: bool = False) -> Extent:
        """Return the file's length and gaps. No frame can be read after this.

        A file with an index is only sampled, unless that shows a gap or `thoroughly` is set.
        """
        origin = self._first_stamp(may_trust_index=True)
        if self._kind in _INDEXED and not thoroughly:
            end = max((stop for _, stop in self._shown(origin, _PAST_THE_END)), default=0.0)
            probes = range(_PROBE_SECONDS, int(end), _PROBE_SECONDS)
            if end and all(abs(self._seek_time(origin, near) - near) < _PROBE_SECONDS for near in probes):
                return Extent(self.exact(max(end, self.frame_seconds)), None)
        with self._reopened() as scanned:
            shown = sorted(scanned._shown(origin, None))
        gaps = [(stop, after) for (start, stop), (after, _) in pairwise(shown) if after - start > GAP_SECONDS]
        return Extent(self.exact(max([self.frame_seconds, *(stop for _, stop in shown[-1:])])), gaps)

    def skip_to(self, seconds: float) -> None:
        """Make reading begin at the last key frame at or before `seconds` into the file.

        After a skip, `Frame.time` may count from that key frame. `time_of` converts it to seconds from the
        start of the file.
        """
        with self._reopened() as tried:
            origin, key_time = tried._first_stamp(), 0.0
            lands_before = self._kind in _INDEXED and tried._seek_time(origin, seconds) <= seconds
        held: list[av.Packet[Any]] = []
        for packet, time in self._timed(origin, seconds if lands_before else None):
            if packet.is_keyframe and time <= seconds:
                held, key_time = [], max(time, 0.0)
            held.append(packet)
            if time > seconds:
                break
        self._remaining = chain(held, self._remaining)
        if key_time and not self._is_raw and held[0].pts is not None:
            self._origin = held[0].pts * self._tick - key_time
        else:
            self._skipped = key_time

    def time_of(self, frame_time: float) -> Fraction:
        """Return the exact seconds from the file's start to the frame whose `Frame.time` is `frame_time`."""
        return self.exact(self._skipped + frame_time)

    def exact(self, seconds: float) -> Fraction:
        """Return `seconds` as an exact fraction.

        It is a whole number of frame periods if the timestamps' rounding allows that, and otherwise a whole
        number of ticks of the stream's time base.
        """
        steady = round(seconds / self._exact_period) * self._exact_period
        if self._is_raw or abs(seconds - steady) <= 1.5 * min(self._tick, 0.001):
            return steady
        return Fraction(round(seconds / self._tick)) * (self._stream.time_base or 0)

    def _packets(self) -> Iterator["av.Packet[Any]"]:
        """Return the packets that remain after any skip."""
        return self._remaining

    def _release(self) -> None:
        """Close the file, and drop the generators that read it."""
        super()._release()
        # The generators refer back to this, and would keep its decoder's memory until a collection.
        self._pictures = self._remaining = iter(())

    def _reopened(self) -> Self:
        """Return a second reader of the same file, positioned at its start."""
        return type(self)(self._path, self._options)

    def _first_stamp(self, *, may_trust_index: bool = False) -> float:
        """Return the timestamp, in seconds, of the first decodable picture, from which times count."""
        if may_trust_index and self._kind in _INDEXED:
            first = next((each for each in self._remaining if each.stream is self._stream), None)
            if first is not None and first.is_keyframe and not (first.is_discard or first.pts is None):
                return first.pts * self._tick
            with self._reopened() as decoded:
                return decoded._first_stamp()
        self._advance_clock(next(self._pictures))
        return self._origin or 0.0

    def _seek_time(self, origin: float, near: float) -> float:
        """Seek to `near` seconds, and return the time of the first packet there, or infinity if none."""
        return next(self._timed(origin, near), (None, math.inf))[1]

    def _timed(self, origin: float, near: float | None) -> Iterator[tuple["av.Packet[Any]", float]]:
        """Yield the video packets with their times in seconds from the timestamp `origin`.

        If `near` is given and the file has an index, they start at a key frame before that time. Where the
        timestamps restart, as at a join of two recordings, the times carry on from the latest one.
        """
        if near is not None and self._kind in _INDEXED:
            with suppress(av.FFmpegError):
                self._container.seek(int((origin + near) / self._tick), stream=self._stream)
            self._remaining = super()._packets()
        lag = max(_RESTART_SECONDS, REORDERED_FRAMES * self._period)
        latest, recent = -math.inf, deque[float](maxlen=REORDERED_FRAMES)
        for packet in self._remaining:
            if packet.stream is not self._stream:
                continue
            time = latest + self._period if recent else 0.0
            if packet.pts is not None and not self._is_raw:
                stamp = packet.pts * self._tick
                # The timestamps have restarted. The second test excludes a reordered picture just after a
                # gap, which is also far behind the latest one, but not behind all of the recent ones.
                if stamp - origin < latest - lag and stamp - origin <= min(recent):
                    origin = stamp - time
                time = stamp - origin
            latest = max(latest, time)
            recent.append(time)
            yield packet, time

    def _shown(self, origin: float, near: float | None) -> Iterator[tuple[float, float]]:
        """Yield the start and end of each picture's display, in seconds.

        A stated duration over `GAP_SECONDS` is ignored, since an MP4 stretches the picture before a gap over
        it.
        """
        for packet, time in self._timed(origin, near):
            stated = 0.0 if self._is_raw else (packet.duration or 0) * self._tick
            yield time, time + (stated if 0 < stated <= GAP_SECONDS else self.frame_seconds)
