"""Whether a stream has stuck on one picture.

An empty room may give the same picture for hours, once a codec has removed the noise. So only a face that
was moving, and is suddenly the same to the last grey level, shows that the camera has frozen.
"""

import math

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.sources.feed import SILENCE_SECONDS
from edgegaze.sources.freeze import Standstill
from edgegaze.vision.detectors import Box

CHANGE, CHANGED_SHARE = 16, 0.02
"""A picture is new once a face, or this share of it, is off by so many levels. A burnt-in clock is less."""


class FacePatch:
    """The part of the picture in which one face was when that last changed, and since when it has stood
    still."""

    def __init__(self) -> None:
        self.standstill = Standstill()
        self._place = np.s_[0:0, 0:0]

    def notice(self, image: Bytes, box: Box, time: float) -> bool:
        """Take a grey frame and the face's box in it. Returns whether the face's pixels have changed by
        `CHANGE`."""
        patch = image[self._place]
        change = self.standstill.update(patch, time) if patch.size else math.inf
        if change:
            left, top, width, height = (max(0, round(each)) for each in box)
            self._place = np.s_[top : top + height, left : left + width]
            if image[self._place].size:
                self.standstill.update(image[self._place], time)
        return CHANGE < change < math.inf


class Freeze:
    """Whether the faces that were moving, and with them the picture, have frozen."""

    def __init__(self) -> None:
        self.changed = -math.inf
        """When the picture was last new."""
        self.since: float | None = None
        """When it froze, for as long as it stays so."""
        self._standing = self._last = np.zeros(0, np.uint8)

    def update(self, samples: Bytes, has_face_changed: bool, living: list[FacePatch], time: float) -> bool:
        """Take some of a frame's pixels, and the faces that have moved. True if those have now frozen."""
        is_repeat, self._last = np.array_equal(samples, self._last), samples
        if (
            has_face_changed
            or samples.shape != self._standing.shape
            or np.mean(np.abs(samples - self._standing.astype(np.int16)) > CHANGE) > CHANGED_SHARE
        ):
            self._standing, self.changed, self.since = samples, time, None
        if living:
            changed = max(self.changed, *(patch.standstill.since for patch in living))
            self.since = changed if is_repeat and time - changed >= SILENCE_SECONDS else None
        return bool(living) and self.since is not None
