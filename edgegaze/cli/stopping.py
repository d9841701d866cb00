"""This module lets a command finish its outputs after Ctrl-C, SIGTERM or a closed terminal."""

import logging
import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from edgegaze.sinks.background import Worker
from edgegaze.sinks.lines import write_all

GRACE_SECONDS = 3.0
"""Seconds after a signal in which further ones are ignored. Raising it gives the clean-up longer, and delays
a forced stop."""
MAX_WAITING_MESSAGES = 100
"""The most log lines that wait for a stalled stderr before the oldest is dropped. Raising it loses fewer."""


class StopSignals:
    """A context in which a signal raises `KeyboardInterrupt`, unless it follows another at once.

    `timeout`, `make` and impatient users all send two, and the second would cut the clean-up short.
    With `between_frames` the first only sets `asked`, so that no step is left half done.
    """

    def __init__(self, *, between_frames: bool = False) -> None:
        self.received: int | None = None
        """The number of the last signal that was heeded, or None. Loops must check it too, because an
        exception raised inside Numba's compiler may be swallowed."""
        self._last, self._between_frames = -math.inf, between_frames

    def __enter__(self) -> Self:
        heeded = [signal.SIGINT, signal.SIGTERM]
        # Under nohup, SIGHUP is ignored, and must stay so.
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            heeded.append(signal.SIGHUP)
        self._earlier = {number: signal.signal(number, self._handle) for number in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        # After a signal the process is ending, and another would only spoil its exit status.
        for number, handler in self._earlier.items():
            signal.signal(number, signal.SIG_IGN if self.received else handler)

    def asked(self) -> bool:
        """Return whether a signal has asked the command to stop."""
        return self.received is not None

    def _handle(self, number: int, _frame: object) -> None:
        """Record a signal that is outside the grace period, and raise unless it only asks for a stop."""
        if time.monotonic() - self._last > GRACE_SECONDS:
            only_asks = self._between_frames and not self.received
            self.received, self._last = number, time.monotonic()
            if not only_asks:
                raise KeyboardInterrupt


class _BackgroundHandler(logging.Handler):
    """A log handler that writes to stderr from a thread.

    A `StreamHandler` that stalls would hold locks for which Python's exit waits.
    """

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker(MAX_WAITING_MESSAGES)

    def emit(self, record: logging.LogRecord) -> None:
        """Format a `record`, and queue it for the thread."""
        line = f"{self.format(record)}\n".encode(errors="backslashreplace")
        self.worker.submit(lambda: write_all(sys.stderr.fileno(), line))


@contextmanager
def background_logging(live: bool) -> Iterator[None]:
    """For a `live` source, write the log from a thread, as stderr may be the same stalled pipe as stdout."""
    if not live:
        yield
        return
    root, handler = logging.getLogger(), _BackgroundHandler()
    earlier, root.handlers = root.handlers, [handler]
    handler.formatter = earlier[0].formatter if earlier else None
    try:
        yield
    finally:
        root.handlers = earlier
        handler.worker.close(1.0)
