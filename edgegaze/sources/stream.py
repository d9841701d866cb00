"""This module reads live RTSP and HTTP streams.

A thread of its own empties the socket, so that a decoder that is too slow skips to the next key frame
instead of falling behind, and so that nobody waits on a call into FFmpeg that cannot be interrupted.
"""

from __future__ import annotations

import math
import ssl
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import av
from av.container import InputContainer

from edgegaze.errors import SetupError, SourceError
from edgegaze.sources.addresses import public_name
from edgegaze.sources.containers import is_raw, open_container, packets_of, why_unusable
from edgegaze.sources.feed import POLL_SECONDS, SILENCE_SECONDS, Capture
from edgegaze.sources.luma import LumaConverter
from edgegaze.sources.orientation import Orientation
from edgegaze.sources.settings import ANY_SOURCE, SourceOptions, refuse_others

_CHECKS_RTSPS = (62, 12)
"""The libavformat version (FFmpeg 8.1) required for RTSPS. FFmpeg 7 ignores `tls_verify` for RTSP."""
_BURST_SECONDS = 0.05
"""The seconds allowed for the packets that FFmpeg buffered on opening to reach the queue, so that they can be
skipped. Raising it delays the first frame."""
_CATCH_UP_SECONDS = 1.0
"""The most seconds spent skipping those old frames. Raising it lets a slow decoder skip more of them before
the first frame."""
OPEN_SECONDS = 5.0
"""The timeout for connecting, in seconds. Raising it suits slower servers, and reports a dead one later."""
KEY_FRAME_SECONDS = 30.0
"""The most seconds to wait for a picture while packets keep coming. Raising it suits cameras with rarer key
frames, and reports an undecodable stream later."""
_LONGEST_BACKLOG = 300
"""The most packets that may wait for the decoder before all are dropped until the next key frame. Raising it
drops fewer, and allows more latency."""

_CAUSES: dict[type[Exception], str] = {
    av.HTTPUnauthorizedError: "the user name or password was refused",
    av.HTTPForbiddenError: "access was refused",
    av.HTTPNotFoundError: "the server has no stream at this path",
    av.ExitError: "the server does not answer",
    av.InvalidDataError: "what the server sends is not video",
    ConnectionRefusedError: "the connection was refused: check the port, and that the camera is on",
}


class StreamFeed:
    """The `Feed` of the RTSP or HTTP stream at `address`. Of the `settings`, only the orientation applies.

    Raises an `InputError` for a malformed address or any other setting, and a `SetupError` for an rtsps
    address if this PyAV cannot verify certificates.
    """

    def __init__(self, address: str, settings: SourceOptions) -> None:
        self.name = public_name(address)
        self.rate: float | None = None
        refuse_others(settings, ANY_SOURCE, self.name, "a stream: set it in the camera")
        scheme, _, rest = address.partition(":")
        self._address = f"{scheme.lower()}:{rest}"
        if scheme.lower() == "rtsps" and av.library_versions["libavformat"] < _CHECKS_RTSPS:
            raise SetupError(f"{self.name}: this PyAV would accept any certificate: run pip install -U av")
        self._orientation = Orientation.asked(settings)

    def captures(self, stop: threading.Event) -> Generator[Capture, None, None]:
        """Connect, and yield the decoded frames until `stop` is set.

        Raises a `SourceError` if the connection fails or ends, or no picture can be decoded.
        """
        clock = StreamClock()
        missed = 0
        last_picture = time.monotonic()
        catch_up_by: float | None = None
        with closing(Connection(self._address, self.name, self._orientation)) as connection:
            for packet, arrival, skipped in connection.packets(stop):
                self.rate = connection.rate
                missed += skipped
                now = time.monotonic()
                # What FFmpeg read while it probed the stream comes first, in a burst, and is old.
                if catch_up_by is None:
                    catch_up_by = now + _CATCH_UP_SECONDS
                    stop.wait(_BURST_SECONDS)
                began = time.monotonic()
                for picture in connection.decode(packet):
                    last_picture = now
                    stamp = connection.seconds(picture)
                    smooth = arrival if stamp is None else clock.place(stamp, arrival)
                    if picture.is_corrupt or (now < catch_up_by and connection.backlog):
                        missed += 1
                        continue
                    catch_up_by = -math.inf
                    luma, colour = partial(connection.luma, picture), connection.luma.colour(picture)
                    yield Capture(
                        luma,
                        arrival,
                        smooth,
                        missed,
                        recoded=connection.is_recoded,
                        colour=colour,
                        decoding_began=began,
                    )
                    missed = 0
                if now - last_picture > KEY_FRAME_SECONDS:
                    raise SourceError(f"{self.name}: no picture could be decoded for {KEY_FRAME_SECONDS:g} s")


class StreamClock:
    """Maps a camera's timestamps to `time.monotonic()`, by tracking the least delay of any frame."""

    _DRIFT = 0.002
    """Seconds a second by which the delay may grow: far more than two quartz clocks differ by."""
    _JUMP_SECONDS = 1.0
    """A rise in the delay of this many seconds is taken as a jump of the clock, not as jitter."""

    def __init__(self) -> None:
        self._delay = math.inf
        self._arrival = 0.0

    def place(self, stamp: float, arrival: float) -> float:
        """Return a frame's time on our clock without the network's jitter, in seconds.

        `stamp` is the camera's timestamp, and `arrival` is the `time.monotonic()` at which the frame came.
        """
        allowed = self._delay + self._DRIFT * (arrival - self._arrival)
        delay = arrival - stamp
        self._delay = allowed if 0 < delay - allowed < self._JUMP_SECONDS else delay
        self._arrival = arrival
        return stamp + self._delay


class Connection:
    """One connection to a stream, with a thread that queues its packets for decoding.

    address: the full URL, with any credentials
    name: the stream's name in messages, without them
    orientation: the user's orientation, for the converter `luma`
    """

    def __init__(self, address: str, name: str, orientation: Orientation) -> None:
        self.rate: float | None = None
        self._address, self._name, self._orientation = address, name, orientation
        self._encrypted = address.startswith(("https:", "rtsps:"))
        self._queue: deque[tuple[av.Packet[Any], float]] = deque()
        self._changed = threading.Condition()
        self._skipped = 0
        self._fault: str | None = None
        self._abandoned = False
        self._deadline = time.monotonic() + 2 * OPEN_SECONDS  # to connect, and to probe
        self._decodable = False
        self._last_key_frame = time.monotonic()
        self._tick = 0.0
        self._thread = threading.Thread(target=self._run, name="edgegaze-connection", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Tell the thread to end, and wait up to half a second for it."""
        self._abandoned = True
        self._thread.join(0.5)  # On a silent socket it ends later, at FFmpeg's timeout.

    @property
    def backlog(self) -> int:
        """The number of packets that wait to be decoded."""
        return len(self._queue)

    def packets(self, stop: threading.Event) -> Iterator[tuple[av.Packet[Any], float, int]]:
        """Yield each packet, its `time.monotonic()` of arrival, and how many were skipped before it.

        It ends when `stop` is set. Raises a `SourceError` if the connection fails, ends or falls silent.
        """
        while not stop.is_set():
            with self._changed:
                if not self._changed.wait_for(lambda: self._queue or self._fault, POLL_SECONDS):
                    if time.monotonic() > self._deadline:
                        raise SourceError(f"{self._name}: no pictures are coming")
                    continue
                if not self._queue:
                    raise SourceError(f"{self._name}: {self._fault}")
                packet, arrival = self._queue.popleft()
                skipped, self._skipped = self._skipped, 0
            yield packet, arrival, skipped

    def decode(self, packet: av.Packet[Any]) -> list[av.VideoFrame]:
        """Return the pictures that `packet` completes. A damaged packet completes none."""
        try:
            return self._decoder.decode(packet)
        except av.FFmpegError:
            return []

    def seconds(self, picture: av.VideoFrame) -> float | None:
        """Return the camera's own timestamp of `picture` in seconds, or None if it sends none."""
        return None if picture.pts is None or not self._tick else picture.pts * self._tick

    def _run(self) -> None:
        """Connect and receive, then store the reason why the connection ended."""
        # Only text leaves this thread: PyAV's exceptions hold the whole address, password and all.
        try:
            timeouts = (OPEN_SECONDS, SILENCE_SECONDS)
            with open_container(self._address, options=self._options(), timeout=timeouts) as container:
                fault = why_unusable(container) or self._why_not_live(container) or self._receive(container)
        except Exception as error:
            fault = self._cause(error)
        with self._changed:
            self._fault = fault
            self._changed.notify()

    def _options(self) -> dict[str, str]:
        """Return FFmpeg's options for opening the stream."""
        # UDP loses packets, and with them the picture until the next key frame.
        options = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "500000"}
        if self._encrypted:
            options["tls_verify"] = "1"
            if authorities := ssl.get_default_verify_paths().cafile:
                options["ca_file"] = authorities
        return options

    def _cause(self, error: Exception) -> str:
        """Return an explanation of `error` that does not contain the address."""
        for kind, cause in _CAUSES.items():
            if isinstance(error, kind):
                return cause
        cause = f"cannot read the stream: {getattr(error, 'strerror', None) or type(error).__name__}"
        if self._encrypted:
            return f"{cause}: check the host; to trust a camera's own certificate, name it in SSL_CERT_FILE"
        return f"{cause}: check the host and the network"

    def _why_not_live(self, container: InputContainer) -> str | None:
        """Return the reason for refusing an address that serves a finite file, or else None."""
        # Read as a stream, it would race by and then repeat for ever.
        endless = container.format.name in ("rtsp", "mpjpeg")
        if not endless and (container.duration or (container.size or 0) > 0):
            return "this is a file, not a live stream: download it, and name the copy"
        return None

    def _receive(self, container: InputContainer) -> str:
        """Set up the decoder, queue video packets until the stream ends, and return why it ended."""
        stream = container.streams.video[0]
        self._decoder = stream.codec_context
        self._decoder.thread_type = "SLICE"  # Frame threads would each hold a frame back.
        self.luma = LumaConverter(self._orientation, stream, reuses=True)
        self.is_recoded = not self._decoder.codec.intra_only
        if not is_raw(container):
            self._tick = float(stream.time_base or 0)
            rate = stream.codec_context.framerate or stream.average_rate
            self.rate = float(rate) if rate and 0.1 <= float(rate) <= 240 else None
        # All streams are read, or a connection that sends only sound would keep this loop from ending.
        for packet in packets_of(container):
            # On giving up, FFmpeg hands over the picture that it had been waiting to see the end of.
            if self._abandoned or time.monotonic() > self._deadline:
                return "no pictures are coming"
            if packet.stream is stream:
                self._enqueue(packet)
        return "the stream has ended"

    def _enqueue(self, packet: av.Packet[Any]) -> None:
        """Queue a packet. A key frame discards the backlog, and a full queue skips to the next key frame."""
        now = time.monotonic()
        with self._changed:
            if packet.is_keyframe:
                self._last_key_frame = now
            if packet.is_keyframe or len(self._queue) >= _LONGEST_BACKLOG:
                self._skipped += len(self._queue)
                self._queue.clear()
                self._decodable = packet.is_keyframe
            if self._decodable:
                self._queue.append((packet, now))
                self._deadline = now + SILENCE_SECONDS
                self._changed.notify()
            else:
                self._skipped += 1
                self._deadline = min(now + SILENCE_SECONDS, self._last_key_frame + KEY_FRAME_SECONDS)
