"""This module finds the blinks in which no frame reads as `eyes_closed`.

Many blinks are incomplete, and the rim of a pair of spectacles can make one shut eye read as open. While such
a blink goes on, it cannot be told from a wink or a look down, so the tracker answers. It shows afterwards, as
a dip in both eyes' openness that is over sooner than either of those would be.
"""

import math
from dataclasses import dataclass

from edgegaze.personal.events.kinds import Event, Kind
from edgegaze.records import Gaze, Status

LEVEL_SECONDS = 0.15
"""Seconds over which each eye's usual openness is averaged. Raising it catches slower dips."""
NOISE_SECONDS = 1.0
"""Seconds over which the scatter about that level is averaged. Raising it adapts to a face more slowly."""
LONGEST_DIP = 0.5
"""The longest dip that is a blink, in seconds. Raising it takes brief winks and glances down for blinks."""
LOWERED = 0.08
"""The share of its openness that an eye must lose to be in a dip. Both must, if the dip is to be a blink.
Raising it misses shallow blinks."""
LEAST_DEPTH = 0.14
"""The least share of their openness that the two eyes must lose on average. Raising it misses shallow blinks,
and takes less noise for one."""
DEPTH_PER_NOISE = 5.0
"""The multiple of the scatter that this loss must also exceed. The scatter is large in small or dark faces.
Raising it misses more blinks in those, and takes less noise for one."""


@dataclass
class _Dip:
    """A drop in the eyes' openness that is under way, and that began at `start`, in seconds."""

    start: float
    left: float = 0.0
    """The most that the left eye has lost, as a share of its openness before."""
    right: float = 0.0


class PartialBlinks:
    """Finds blinks as brief dips in both eyes' openness. Give `update` each frame's result.

    A closure that the tracker has seen is left to `rules.Closures`.
    """

    def __init__(self) -> None:
        self._face: int | None = None
        self.forget()

    def forget(self) -> None:
        """Reset the usual openness and its scatter, and drop any dip that is under way."""
        self._left = self._right = self._time = math.nan
        # The openness is assumed to be noisy until its scatter has been measured on this face.
        self._noise = LOWERED / 2
        self._dip: _Dip | None = None

    def update(self, time: float, gaze: Gaze) -> list[Event]:
        """Take one frame's `gaze` at `time`, in seconds, and return the blink that it completes, if any."""
        if gaze.face != self._face:
            self._face = gaze.face
            self.forget()
        step, self._time, dip = time - self._time, time, self._dip
        if gaze.status != Status.OK or math.isnan(gaze.left_openness + gaze.right_openness):
            self._left, self._dip = math.nan, None
            return []
        if not (self._left > 0 and self._right > 0) or (dip is not None and time - dip.start > LONGEST_DIP):
            self._left, self._right, self._dip = gaze.left_openness, gaze.right_openness, None
            return []
        left, right = 1 - gaze.left_openness / self._left, 1 - gaze.right_openness / self._right
        if max(left, right) > LOWERED:
            dip = self._dip = dip or _Dip(time)
            dip.left, dip.right = max(dip.left, left), max(dip.right, right)
            return []

        self._dip, weight = None, min(step / LEVEL_SECONDS, 1.0)
        self._left, self._right = self._left * (1 - weight * left), self._right * (1 - weight * right)
        self._noise += min(step / NOISE_SECONDS, 1.0) * (abs(left + right) / 2 - self._noise)
        if dip is None or min(dip.left, dip.right) < LOWERED:
            return []
        is_deep = (dip.left + dip.right) / 2 > max(LEAST_DEPTH, DEPTH_PER_NOISE * self._noise)
        return [Event(Kind.BLINK, dip.start, time - dip.start)] if is_deep else []
