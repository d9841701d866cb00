"""Ctrl-C, SIGTERM and a closed terminal, for a command that has outputs to finish."""

import math
import signal
import time
from typing import Self

GRACE_SECONDS = 3.0


class StopSignals:
    """Raises KeyboardInterrupt for the first signal, and not for those that follow at once.

    `timeout`, `make` and impatient fingers all send two, and the second would cut the clean-up short.
    """

    def __init__(self) -> None:
        self.received: int | None = None
        """Check it in the loop too: an exception raised inside Numba's compiler may be swallowed."""
        self._last = -math.inf

    def __enter__(self) -> Self:
        heeded = [signal.SIGINT, signal.SIGTERM]
        # Under nohup, SIGHUP is ignored, and must stay so.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            heeded.append(signal.SIGHUP)
        self._earlier = {number: signal.signal(number, self._handle) for number in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        # After a signal the process is ending, and another would only spoil its exit status.
        for number, handler in self._earlier.items():
            signal.signal(number, signal.SIG_IGN if self.received else handler)

    def _handle(self, number: int, _frame: object) -> None:
        if time.monotonic() - self._last > GRACE_SECONDS:
            self.received, self._last = number, time.monotonic()
            raise KeyboardInterrupt
