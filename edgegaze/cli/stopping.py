"""Ctrl-C, SIGTERM and a closed terminal, for a command that has outputs to finish."""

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
MAX_WAITING_MESSAGES = 100


class StopSignals:
    """Raises KeyboardInterrupt for the first signal, and not for those that follow at once.

    `timeout`, `make` and impatient fingers all send two, and the second would cut the clean-up short.
    With `between_frames` the first only sets `asked`, so that no step is left half done.
    """

    def __init__(self, *, between_frames: bool = False) -> None:
        self.received: int | None = None
        """Check it in the loop too: an exception raised inside Numba's compiler may be swallowed."""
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
        return self.received is not None

    def _handle(self, number: int, _frame: object) -> None:
        if time.monotonic() - self._last > GRACE_SECONDS:
            only_asks = self._between_frames and not self.received
            self.received, self._last = number, time.monotonic()
            if not only_asks:
                raise KeyboardInterrupt


class _BackgroundHandler(logging.Handler):
    """A StreamHandler that stalls would hold locks for which Python's exit waits."""

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker(MAX_WAITING_MESSAGES)

    def emit(self, record: logging.LogRecord) -> None:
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
