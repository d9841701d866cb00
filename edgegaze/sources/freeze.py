"""This module detects a frozen camera, which keeps sending one picture of a person.

An empty room may give the same picture for minutes, once a codec has removed the noise. A face never does.
"""

import logging
import math

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.sources.feed import SILENCE_SECONDS

log = logging.getLogger(__name__)

_CHECK_SECONDS = 0.15
"""The seconds between checks of a moving picture. Raising it saves time, and notices a freeze later."""
_BLOCK = 8
"""The side, in pixels, of the blocks whose means are compared. Raising it averages away more coding noise,
and more real motion."""
CODING_NOISE = 3
"""The largest change of a block's mean, in grey levels, that counts as none. Raising it takes more small
motion for a freeze.

Encoding one picture repeatedly moves a block's mean by 1 or 2 grey levels. Someone who tries to sit still
moves one by over 20 in each second.
"""


class ChangeDetector:
    """Tracks when a picture, or one part of it, last changed. Live sources and `watch` both use it."""

    def __init__(self) -> None:
        self.since = -math.inf
        """The time of the last change, in seconds on the clock that `update` is given."""
        self._sketch: Bytes | None = None

    def update(self, image: Bytes, time: float, *, recoded: bool = True) -> float:
        """Compare the next picture with the one at the last change, and return how much it differs.

        image: (h, w), grey
        time: the picture's time in seconds, which becomes `since` if it has changed
        recoded: whether a lossy codec makes even a still picture differ a little in each frame. If so, the
            means of blocks are compared, with a tolerance of `CODING_NOISE`.

        Returns the largest difference in grey levels, 0 if the picture is unchanged, and infinity for the
        first picture or one of a new size.
        """
        import cv2

        if recoded:
            rows, columns = (max(side // _BLOCK, 1) for side in image.shape[:2])
            # OpenCV averages whole blocks several times as fast as it does a fraction of one.
            thumbnail = cv2.resize(
                image[: rows * _BLOCK, : columns * _BLOCK], (columns, rows), interpolation=cv2.INTER_AREA
            )
        else:
            thumbnail = image[::2, ::2].copy()
        before = self._sketch
        change = (
            math.inf
            if before is None or before.shape != thumbnail.shape
            else cv2.norm(thumbnail, before, cv2.NORM_INF)
        )
        if change <= CODING_NOISE * recoded:
            return 0.0
        self._sketch, self.since = np.asarray(thumbnail, np.uint8), time
        return change


class FreezeDetector:
    """Detects when a live source keeps sending one picture of a face. `name` is for the log."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._standstill, self._checked = ChangeDetector(), -math.inf
        self._has_face: bool | None = None
        """None until the picture has been still for long enough to run the face detector."""
        self.is_still = False
        """Whether the last picture was the same as one from a moment before."""

    def is_frozen(self, image: Bytes, time: float, *, recoded: bool) -> bool:
        """Return whether the source has shown the same picture of a face for `SILENCE_SECONDS`.

        Call it for each frame, with the arguments of `ChangeDetector.update`. It logs when a freeze begins
        and ends.
        """
        if not self.is_still and time - self._checked < _CHECK_SECONDS:
            return False
        self._checked = time
        self.is_still = not self._standstill.update(image, time, recoded=recoded)
        if not self.is_still:
            if self._has_face:
                log.info("%s: the picture is moving again", self._name)
            self._has_face = None
        elif self._has_face is None and time - self._standstill.since >= SILENCE_SECONDS:
            from edgegaze.vision.detectors import open_detector

            self._has_face = bool(open_detector().detect(image))
            if self._has_face:
                log.warning("%s: the picture is frozen, and is ignored until it moves", self._name)
        return bool(self._has_face)
