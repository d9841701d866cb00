"""Noticing a camera that sees much movement and hardly a face, as one on a ceiling does.

Its zeros would otherwise read as "nobody looked". Trees and traffic have the same effect in a place where no
face has come for long, and nothing here can tell them from people.
"""

import math

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.kernels.trackers.search_schedule import UNEXPLAINED

LEAST_MOVED, MOST_MOVED = 0.002, 0.5
"""The shares of the picture between which a change is movement. Less is noise, and more is the light."""
FACELESS_SECONDS = 10.0
"""Seconds of movement without a face, from which the camera is doubted. Raising it leaves short recordings
unjudged."""
FACE_WEIGHT, MOST_CREDIT = 20.0, 300.0
"""Each second with a face excuses so many of movement without one, and at most this many are saved up. Half
of those who pass a good camera have their backs to it."""
LINGER_SECONDS = 15.0
"""Seconds for which someone who has stopped moving may still be there."""


class FacelessMovement:
    """Weighs the time in which a picture moves without a face against the time in which it shows one."""

    def __init__(self) -> None:
        self.seconds = 0.0
        """For how long in all `is_faceless` has held."""
        self.is_faceless = False
        self._unexcused = 0.0
        self._moved_at = -math.inf

    def update(self, motion: Bytes, has_face: bool, time: float, elapsed: float) -> None:
        """Take the search's map of `motion`, for a frame that comes `elapsed` seconds after the last."""
        if has_face:
            self._unexcused = max(self._unexcused - FACE_WEIGHT * elapsed, -MOST_CREDIT)
        elif LEAST_MOVED < np.count_nonzero(motion == UNEXPLAINED) / motion.size < MOST_MOVED:
            self._unexcused, self._moved_at = min(self._unexcused + elapsed, 2 * FACELESS_SECONDS), time
        self.is_faceless = self._unexcused >= FACELESS_SECONDS and time - self._moved_at < LINGER_SECONDS
        self.seconds += elapsed * self.is_faceless
