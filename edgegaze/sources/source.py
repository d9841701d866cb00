"""This module defines the base class of all sources of frames."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Self

from edgegaze.errors import SourceError
from edgegaze.records import Frame


class Source(ABC):
    """An iterable of `Frame`s that can be read once. `name` identifies it in messages.

    Inside a `with` block the source stays open until the block ends, and a second loop goes on where the
    first stopped. Otherwise leaving the loop closes it.
    """

    live = False
    """Whether frames come at their own pace, so that those not taken in time are dropped."""
    stills = False
    """Whether the pictures may be unrelated, so that their times are only nominal."""
    length: int | None = None
    """How many frames to expect. For a video it may be an estimate."""
    rate: float | None = None
    """Nominal frames a second. Use the frames' times for anything that is measured."""
    dropped = 0
    """The number of frames that arrived and were never delivered."""
    damaged = 0
    """The number of a video's frames that were lost to damage, so far."""
    reads_ahead = False
    """Set it to let a video decode several frames in a row, so that the work on them finds warm caches."""
    on_idle: Callable[[], object] | None = None
    """Called in the loop's thread for each second in which a live source gives no frame."""

    def __init__(self, name: str) -> None:
        self.name = name
        """For messages and records. Of an address it holds only the host and port."""
        self.closed = False
        self.stage_ends: dict[str, float] = {}
        """For benchmarks: the `time.monotonic()` at which each stage on the last frame's way here ended."""
        self._reading = threading.RLock()
        self._in_with_block = False
        self._looped = False

    @abstractmethod
    def _read(self) -> Frame | None:
        """Return the next frame, or None after a second without one. Raises `StopIteration` at the end."""

    def _release(self) -> None:  # noqa: B027
        """Free what the source holds. It may be called again."""

    def __iter__(self) -> Iterator[Frame]:
        """Yield the remaining frames. Raises a `SourceError` if the source was read before and is closed."""
        if self.closed and self._looped:
            raise SourceError(f"{self.name}: the source is closed: open it again")
        self._looped = True
        try:
            while True:
                with self._reading:
                    if self.closed:
                        return
                    try:
                        frame = self._read()
                    except StopIteration:
                        return
                if frame is not None:
                    yield frame
                elif self.on_idle is not None:
                    self.on_idle()
        finally:
            if not self._in_with_block:
                self.close()

    def close(self) -> None:
        """Release the source and end its loop. Any thread may call this, more than once."""
        self.closed = True
        with self._reading:
            self._release()

    def __enter__(self) -> Self:
        self._in_with_block = True
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"
