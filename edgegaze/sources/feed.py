"""This module defines the interface between a camera or stream and the thread that reads it."""

import time
from collections.abc import Callable, Generator
from threading import Event
from typing import NamedTuple, Protocol

from edgegaze.arrays import Bytes
from edgegaze.records import no_colour

SILENCE_SECONDS = 3.0
"""The seconds without a frame after which a device counts as failed. Raising it tolerates longer stalls, and
delays reopening. It is also how long a picture must be unchanged to count as frozen."""
POLL_SECONDS = 0.1
"""The seconds between a waiting feed's checks of its stop flag. Raising it slows closing."""


class Capture(NamedTuple):
    """One frame as a feed gives it, before its conversion to grey."""

    luma: Callable[[], Bytes]
    """Returns the grey image (h, w). It is called only for a delivered frame, so a dropped one costs no
    conversion."""
    captured: float
    """When it was taken or, failing that, received, in seconds of `time.monotonic()`."""
    time: float
    """The same time without the network's jitter."""
    missed: int = 0
    """The number of frames lost since the one before."""
    release: Callable[[], None] = lambda: None
    """Gives the buffer back. Any thread may call it, even after the feed has ended."""
    recoded: bool = False
    """Whether a lossy codec predicted it from other frames."""
    colour: Callable[[], Bytes | None] = no_colour
    """Returns the BGR image (h, w, 3), or None for a grey source."""
    decoding_began: float | None = None
    """When a stream's decoder took its packet, on the clock of `captured`."""


class Feed(Protocol):
    """A camera or stream that can be opened repeatedly.

    `name` is for messages, and `rate` is the nominal frames a second, or None if that is unknown.
    """

    name: str
    rate: float | None

    def captures(self, stop: Event) -> Generator[Capture, None, None]:
        """Open the device, and yield its frames until `stop` is set.

        A fault closes the device and raises an `EdgegazeError`.
        """


def stamp_or_now(stamp: float) -> float:
    """Return a driver's timestamp, in seconds, if it is a recent `time.monotonic()`, or else the time now."""
    now = time.monotonic()
    return stamp if 0 <= now - stamp < SILENCE_SECONDS else now
