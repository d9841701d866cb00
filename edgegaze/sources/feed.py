"""The seam between a camera or stream and the thread that reads it."""

import time
from collections.abc import Callable, Generator
from threading import Event
from typing import NamedTuple, Protocol

from edgegaze.arrays import Bytes
from edgegaze.records import no_colour

SILENCE_SECONDS = 3.0
"""A device that gives nothing for this long has failed."""
POLL_SECONDS = 0.1
"""How often a waiting feed looks whether it should stop."""


class Capture(NamedTuple):
    luma: Callable[[], Bytes]
    """Called only if the frame is delivered, so that a dropped one costs no conversion."""
    captured: float
    """When it was taken or, failing that, received, on the clock of `time.monotonic()`."""
    time: float
    """The same without the network's jitter."""
    missed: int = 0
    """Frames lost since the one before."""
    release: Callable[[], None] = lambda: None
    """Gives the buffer back. Any thread may call it, even after the feed has ended."""
    recoded: bool = False
    """It was predicted from other frames by a lossy codec."""
    colour: Callable[[], Bytes | None] = no_colour
    decoding_began: float | None = None
    """When a stream's decoder took its packet, on the clock of `captured`."""


class Feed(Protocol):
    name: str
    rate: float | None

    def captures(self, stop: Event) -> Generator[Capture, None, None]:
        """Open the device, and yield until `stop` is set. A fault raises an EdgegazeError and closes it."""


def stamp_or_now(stamp: float) -> float:
    """A driver's timestamp, if it is on our clock."""
    now = time.monotonic()
    return stamp if 0 <= now - stamp < SILENCE_SECONDS else now
