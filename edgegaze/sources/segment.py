"""A video file as a part of a longer recording: its exact length, and its frames from any moment on.

Times are fractions, so that a frame has the very same time however the recording was cut into files.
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
_RESTART_SECONDS = 1.0
_PAST_THE_END = 1e7
_PROBE_SECONDS = 120
GAP_SECONDS = 3.0
"""Pictures that lie farther apart have a gap between them."""


class Extent(NamedTuple):
    seconds: Fraction
    """From the first picture to the end of the last. The header would count the sound too."""
    gaps: list[tuple[float, float]] | None
    """None if the file was not read through. It then has none of more than a few minutes."""


class Segment(Video):
    def __init__(self, path: Path, options: SourceOptions, *, only_to_measure: bool = False) -> None:
        # FFmpeg decodes a picture on opening a file. These say in their header all that measuring needs.
        is_described = only_to_measure and path.suffix.lower() in (".mp4", ".mov", ".mkv")
        probing = {"skip_frame": "all"} if is_described else {}
        super().__init__(path, Orientation.asked(options), options.get("rate"), **probing)
        self._path, self._options = path, options
        self._exact_period = 1 / Fraction(self.rate or DEFAULT_RATE).limit_denominator(1001)
        self._remaining = super()._packets()
        self._skipped = 0.0

    @property
    def size(self) -> tuple[int, int]:
        return self._stream.codec_context.width, self._stream.codec_context.height

    @property
    def frame_seconds(self) -> float:
        """For how long one picture stands, if no other follows."""
        return min(self._period, GAP_SECONDS)

    def began(self, seconds: float) -> float | None:
        """When the metadata says that the file began, in Unix time, given its length."""
        tags = {key.lower(): text for key, text in (self._stream.metadata | self._container.metadata).items()}
        is_end = any(key.startswith("com.android.") for key in tags)
        for key in ("com.apple.quicktime.creationdate", "creation_time"):
            with suppress(KeyError, ValueError):
                moment = datetime.fromisoformat(tags[key])
                if moment.year > 2000:  # Otherwise the recorder's clock was never set.
                    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - seconds * is_end
        return None

    def measure(self, *, thoroughly: bool = False) -> Extent:
        """A file with an index is only sampled, unless that shows a gap. No frame can be read after this."""
        origin = self._first_stamp(may_trust_index=True)
        if self._kind in _INDEXED and not thoroughly:
            end = max((stop for _, stop in self._shown(origin, _PAST_THE_END)), default=0.0)
            probes = range(_PROBE_SECONDS, int(end), _PROBE_SECONDS)
            if end and all(abs(self._landing(origin, near) - near) < _PROBE_SECONDS for near in probes):
                return Extent(self.exact(max(end, self.frame_seconds)), None)
        with self._reopened() as scanned:
            shown = sorted(scanned._shown(origin, None))
        gaps = [(stop, after) for (start, stop), (after, _) in pairwise(shown) if after - start > GAP_SECONDS]
        return Extent(self.exact(max([self.frame_seconds, *(stop for _, stop in shown[-1:])])), gaps)

    def skip_to(self, seconds: float) -> None:
        """Begin with the last key frame up to `seconds`. The frames keep the times that they would have."""
        with self._reopened() as tried:
            origin, key_time = tried._first_stamp(), 0.0
            lands_before = self._kind in _INDEXED and tried._landing(origin, seconds) <= seconds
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
        return self.exact(self._skipped + frame_time)

    def exact(self, seconds: float) -> Fraction:
        """A whole number of frames if the stamps' rounding allows it, and otherwise of ticks."""
        steady = round(seconds / self._exact_period) * self._exact_period
        if self._is_raw or abs(seconds - steady) <= 1.5 * min(self._tick, 0.001):
            return steady
        return round(seconds / self._tick) * Fraction(self._stream.time_base or 0)

    def _packets(self) -> Iterator["av.Packet[Any]"]:
        return self._remaining

    def _release(self) -> None:
        super()._release()
        # The generators refer back to this, and would keep its decoder's memory until a collection.
        self._pictures = self._remaining = iter(())

    def _reopened(self) -> Self:
        return type(self)(self._path, self._options)

    def _first_stamp(self, *, may_trust_index: bool = False) -> float:
        """That of the first picture which can be decoded, from which the frames' times count."""
        if may_trust_index and self._kind in _INDEXED:
            first = next((each for each in self._remaining if each.stream.index == self._stream.index), None)
            if first is not None and first.is_keyframe and not (first.is_discard or first.pts is None):
                return first.pts * self._tick
            with self._reopened() as decoded:
                return decoded._first_stamp()
        self._advance_clock(next(self._pictures))
        return self._origin or 0.0

    def _landing(self, origin: float, near: float) -> float:
        return next(self._timed(origin, near), (None, math.inf))[1]

    def _timed(self, origin: float, near: float | None) -> Iterator[tuple["av.Packet[Any]", float]]:
        """The pictures' packets and their times, from a key frame before `near` if the file has an index."""
        if near is not None and self._kind in _INDEXED:
            with suppress(av.FFmpegError):
                self._container.seek(int((origin + near) / self._tick), stream=self._stream)
            self._remaining = super()._packets()
        lag = max(_RESTART_SECONDS, REORDERED_FRAMES * self._period)
        latest, recent = -math.inf, deque[float](maxlen=REORDERED_FRAMES)
        for packet in self._remaining:
            if packet.stream.index != self._stream.index:
                continue
            time = latest + self._period if recent else 0.0
            if packet.pts is not None and not self._is_raw:
                stamp = packet.pts * self._tick
                # The stamps have begun again. A reordered picture can fall as far behind across a gap.
                if stamp - origin < latest - lag and stamp - origin <= min(recent):
                    origin = stamp - time
                time = stamp - origin
            latest = max(latest, time)
            recent.append(time)
            yield packet, time

    def _shown(self, origin: float, near: float | None) -> Iterator[tuple[float, float]]:
        """From when until when each picture stands. An MP4 stretches the one before a gap over it."""
        for packet, time in self._timed(origin, near):
            stated = 0.0 if self._is_raw else (packet.duration or 0) * self._tick
            yield time, time + (stated if 0 < stated <= GAP_SECONDS else self.frame_seconds)
