"""This module detects a camera that sees much movement and hardly a face, as one on a ceiling does.

Its zeros would otherwise read as "nobody looked". Trees and traffic have the same effect in a place where no
face has come for long, and nothing here can tell them from people.
"""

import math

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.kernels.trackers.search_schedule import UNEXPLAINED

LEAST_MOVED = 0.002
"""The share of the picture that must change to count as movement, not noise. Raising it ignores smaller
objects."""
MOST_MOVED = 0.5
"""The share of the picture from which a change is put down to the light. Raising it counts larger changes as
movement."""
FACELESS_SECONDS = 10.0
"""Seconds of movement without a face, from which the view is flagged. Raising it leaves short recordings
unjudged."""
FACE_WEIGHT = 20.0
"""Seconds of faceless movement that each second with a face cancels. Half of those who pass a good camera
have their backs to it. Raising it flags fewer views."""
MOST_CREDIT = 300.0
"""The most seconds of such cancelling that can be saved up. Raising it delays the flag after a busy time."""
LINGER_SECONDS = 15.0
"""Seconds for which someone who has stopped moving may still be there. Raising it keeps the flag longer."""


class FacelessMovement:
    """Weighs the time in which a picture moves without a face against the time in which it shows one.

    It keeps a balance in seconds, which movement without a face raises and time with a face lowers.
    `is_faceless` is true while the balance is at least `FACELESS_SECONDS` and something has moved within
    `LINGER_SECONDS`.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        """The total seconds for which `is_faceless` has been true."""
        self.is_faceless = False
        self._balance = 0.0
        """The balance in seconds, from `-MOST_CREDIT` to twice `FACELESS_SECONDS`."""
        self._moved_at = -math.inf

    def update(self, motion: Bytes, has_face: bool, time: float, elapsed: float) -> None:
        """Update `is_faceless` and `seconds` with one frame.

        motion:   the face search's grid of motion states. Only `UNEXPLAINED` cells count, which are those
                  whose movement no tracked person accounts for.
        has_face: whether a face that has moved is in view
        time:     the frame's time in seconds
        elapsed:  seconds since the last frame examined
        """
        if has_face:
            self._balance = max(self._balance - FACE_WEIGHT * elapsed, -MOST_CREDIT)
        elif LEAST_MOVED < np.count_nonzero(motion == UNEXPLAINED) / motion.size < MOST_MOVED:
            self._balance, self._moved_at = min(self._balance + elapsed, 2 * FACELESS_SECONDS), time
        self.is_faceless = self._balance >= FACELESS_SECONDS and time - self._moved_at < LINGER_SECONDS
        self.seconds += elapsed * self.is_faceless
