"""This module records a camera's coverage: when frames arrived, and whether people could be counted.

*Frame time* is seconds on the frames' own clock, which `Clock.unix` converts to Unix time.
"""

import math
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from edgegaze.audience.visits import spans

MAX_FRAME_GAP = 3.0
"""The most seconds between two frames that count as watched time. Raising it hides longer outages."""


class Visibility(StrEnum):
    """How well the camera could count people during a stretch of time."""

    CLEAR = "clear"
    """Nothing hindered the count."""
    CROWDED = "crowded"
    """There were more faces than could be tracked, so the counts are a lower bound."""
    OVERLOADED = "overloaded"
    """The machine dropped so many frames that the counts are a lower bound."""
    FACELESS = "faceless"
    """There was much movement and hardly a face, so people may have looked unseen."""
    DARK = "dark"
    """The picture was too dark to count people in."""
    FROZEN = "frozen"
    """Frames arrived, but all showed the same picture."""
    NONE = "none"
    """`watch` was running, and no frame came or the operator was setting up."""


UNWATCHED = Visibility.NONE, Visibility.FROZEN
"""The states in which the camera was not watching at all."""


class Covered(NamedTuple):
    """A stretch of time with one visibility. `start` and `stop` are seconds, of frame time or Unix time."""

    start: float
    stop: float
    view: Visibility


class Coverage:
    """Joins frames into `Covered` stretches, in frame time. Each frame covers the time until the next."""

    def __init__(self) -> None:
        self.unsaved: list[Covered] = []
        """The stretches so far, which the owner stores and then clears."""
        self._last: tuple[float, Visibility] | None = None
        """The time and visibility of the latest frame, whose stretch is still open."""
        self._period = 0.0
        """The seconds between the last two frames, or 0 after a gap."""

    def add(self, time: float, view: Visibility, frozen_since: float | None = None) -> None:
        """Add a frame to the coverage.

        time:         the frame's time, in seconds
        view:         its visibility
        frozen_since: the frame time at which the picture froze, or None if it is not frozen
        """
        if self._last and frozen_since is not None and self._last[1] != view:
            # A freeze is known only some seconds after it began.
            self.unsaved = spans.clipped(self.unsaved, [(-math.inf, frozen_since)])
            self.unsaved.append(Covered(frozen_since, self._last[0], view))
            self._last = self._last[0], view
        if self._last and 0 <= time - self._last[0] <= MAX_FRAME_GAP:
            self._period = time - self._last[0]
            self.end()
        else:
            self.end()
            self._period = 0.0  # A lone frame covers nothing. A stream may yield an old one as it times out.
        self._last = time, view

    def dated(self, unix: Callable[[float], float]) -> list[Covered]:
        """Return the unsaved stretches in Unix time. `unix` converts a frame time to that."""
        return [Covered(unix(start), unix(stop), view) for start, stop, view in self.unsaved]

    def end(self) -> None:
        """Close the last frame's stretch, taking it to last as long as the frame before it."""
        if self._last and self._period:
            start, view = self._last
            stop = start + self._period
            if self.unsaved and self.unsaved[-1].view == view and start - self.unsaved[-1].stop < 1e-6:
                start = self.unsaved.pop().start
            self.unsaved.append(Covered(start, stop, view))
        self._last = None
