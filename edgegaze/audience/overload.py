"""This module detects when a live camera's frames are dropped so fast that visits are lost.

Time is *lost* where frames were dropped and the gap between two delivered ones exceeds `FRAME_SECONDS`.
*Coverage* is the stored record of when a camera delivered frames, and whether people could be counted in
them.
"""

import math

from edgegaze.audience.visits.coverage import MAX_FRAME_GAP
from edgegaze.records import Frame

FRAME_SECONDS = 0.25
"""The most seconds that one frame covers. At a lower frame rate, short visits and glances are missed. Raising
it tolerates more dropped frames."""
MEMORY_SECONDS = 5.0
"""The moving average's time constant, in seconds. Raising it makes the state slower to change."""
OVERLOADED_SHARE = 0.2
"""The share of recent time lost, above which overload begins. Raising it tolerates more loss."""
RECOVERED_SHARE = 0.1
"""The share of recent time lost, at which overload ends. Raising it ends overload sooner. It is the lower of
the two so that a machine at its limit does not store a new stretch of coverage for every frame."""


class Overload:
    """Keeps a moving average of the share of time that is lost to dropped frames."""

    def __init__(self) -> None:
        self.is_overloaded = False
        self._lost_share = 0.0
        self._last: tuple[float, int] | None = None
        """The last delivered frame's time in seconds, and its number."""

    def update(self, frame: Frame) -> bool:
        """Add a delivered `frame` to the average, and return whether `is_overloaded` has changed.

        A camera that simply sends few frames drops none, and so is never overloaded.
        """
        time, number = self._last or (frame.time, frame.number)
        self._last, gap = (frame.time, frame.number), frame.time - time
        if not 0 < gap <= MAX_FRAME_GAP:  # Coverage leaves out a longer gap altogether.
            return False
        lost = max(0.0, 1 - FRAME_SECONDS / gap) if frame.number > number + 1 else 0.0
        self._lost_share += (1 - math.exp(-gap / MEMORY_SECONDS)) * (lost - self._lost_share)
        was_overloaded = self.is_overloaded
        self.is_overloaded = self._lost_share > (RECOVERED_SHARE if was_overloaded else OVERLOADED_SHARE)
        return self.is_overloaded != was_overloaded
