"""One connection to a stream.

A thread of its own empties the socket, so that a decoder that is too slow skips to the next key frame
instead of falling behind, and so that nobody waits on a call into FFmpeg that cannot be interrupted.
"""

from __future__ import annotations

import ssl
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any, Self

import av
from av.container import InputContainer

from edgegaze.errors import SourceError
from edgegaze.sources.containers import is_raw, open_container, packets_of, why_unusable
from edgegaze.sources.feed import POLL_SECONDS, SILENCE_SECONDS
from edgegaze.sources.luma import LumaConverter
from edgegaze.sources.orientation import Orientation

OPEN_SECONDS = 5.0
KEY_FRAME_SECONDS = 30.0
"""The longest wait for a picture while packets keep coming."""
_LONGEST_BACKLOG = 300  # packets

_CAUSES: dict[type[Exception], str] = {
    av.HTTPUnauthorizedError: "the user name or password was refused",
    av.HTTPForbiddenError: "access was refused",
    av.HTTPNotFoundError: "the server has no stream at this path",
    av.ExitError: "the server does not answer",
    av.InvalidDataError: "what the server sends is not video",
    ConnectionRefusedError: "the connection was refused: check the port, and that the camera is on",
}


class Connection:
    def __init__(self, address: str, name: str, orientation: Orientation) -> None:
        self.rate: float | None = None
        self._address, self._name, self._orientation = address, name, orientation
        self._queue: deque[tuple[av.Packet[Any], float]] = deque()
        self._changed = threading.Condition()
        self._skipped = 0
        self._fault: str | None = None
        self._abandoned = False
        self._deadline = time.monotonic() + 2 * OPEN_SECONDS  # to connect, and to probe
        self._decodable = False
        self._last_key_frame = time.monotonic()
        self._tick = 0.0

    def __enter__(self) -> Self:
        self._thread = threading.Thread(target=self._run, name="edgegaze-connection", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._abandoned = True
        self._thread.join(0.5)  # on a silent socket it ends later, at FFmpeg's timeout

    @property
    def backlog(self) -> int:
        return len(self._queue)

    def packets(self, stop: threading.Event) -> Iterator[tuple[av.Packet[Any], float, int]]:
        """Each packet, when it arrived, and how many were skipped before it."""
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
        """The pictures that this packet completes. A damaged one completes none."""
        try:
            return self._decoder.decode(packet)
        except av.FFmpegError:
            return []

    def seconds(self, picture: av.VideoFrame) -> float | None:
        """The camera's own timestamp, if it sends any."""
        return None if picture.pts is None or not self._tick else picture.pts * self._tick

    def _run(self) -> None:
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
        # UDP loses packets, and with them the picture until the next key frame.
        options = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "500000"}
        if self._encrypted:
            options["tls_verify"] = "1"
            if authorities := ssl.get_default_verify_paths().cafile:
                options["ca_file"] = authorities
        return options

    @property
    def _encrypted(self) -> bool:
        return self._address.startswith(("https:", "rtsps:"))

    def _cause(self, error: Exception) -> str:
        for kind, cause in _CAUSES.items():
            if isinstance(error, kind):
                return cause
        cause = f"cannot read the stream: {getattr(error, 'strerror', None) or type(error).__name__}"
        if self._encrypted:
            return f"{cause}: check the host; to trust a camera's own certificate, name it in SSL_CERT_FILE"
        return f"{cause}: check the host and the network"

    def _why_not_live(self, container: InputContainer) -> str | None:
        # Read as a stream, it would race by and then repeat for ever.
        endless = container.format.name in ("rtsp", "mpjpeg")
        if not endless and (container.duration or (container.size or 0) > 0):
            return "this is a file, not a live stream: download it, and name the copy"
        return None

    def _receive(self, container: InputContainer) -> str:
        stream = container.streams.video[0]
        self._decoder = stream.codec_context
        self._decoder.thread_type = "SLICE"  # frame threads would each hold a frame back
        self.luma = LumaConverter(self._orientation, stream)
        self.is_recoded = not self._decoder.codec.intra_only
        if not is_raw(container):
            self._tick = float(stream.time_base or 0)
            rate = stream.codec_context.framerate or stream.average_rate
            self.rate = float(rate) if rate and 0.1 <= float(rate) <= 240 else None
        for packet in packets_of(container):  # all streams, or sound alone would keep this loop from ending
            if self._abandoned:
                break
            if packet.stream.index == stream.index:
                self._enqueue(packet)
        return "the stream has ended"

    def _enqueue(self, packet: av.Packet[Any]) -> None:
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
