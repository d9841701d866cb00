"""Noticing a camera that goes on sending one picture of a person.

An empty room may give the same picture for minutes, once a codec has removed the noise. A face never does.
"""

import logging
import math

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.sources.feed import SILENCE_SECONDS

log = logging.getLogger(__name__)

_CHECK_SECONDS = 0.15
_BLOCK = 8
# Coding one picture again and again moves a block's mean by 1 or 2 grey levels. Someone who tries to sit
# still moves one by over 20 in each second.
CODING_NOISE = 3


class Standstill:
    """Since when a picture, or one part of it, has stood still. Live sources and `watch` both go by this."""

    def __init__(self) -> None:
        self.since = -math.inf
        self._sketch: Bytes | None = None

    def update(self, image: Bytes, time: float, *, recoded: bool = True) -> float:
        """Take the next grey picture. Returns the most that it has changed, in grey levels, or 0 if it
        stands.

        A picture that is `recoded` comes out a little differently in each frame, so its blocks' means are
        compared.
        """
        import cv2

        if recoded:
            rows, columns = (max(side // _BLOCK, 1) for side in image.shape[:2])
            # OpenCV averages whole blocks several times as fast as it does a fraction of one.
            sketch = cv2.resize(
                image[: rows * _BLOCK, : columns * _BLOCK], (columns, rows), interpolation=cv2.INTER_AREA
            )
        else:
            sketch = image[::2, ::2].copy()
        before = self._sketch
        change = (
            math.inf
            if before is None or before.shape != sketch.shape
            else cv2.norm(sketch, before, cv2.NORM_INF)
        )
        if change <= CODING_NOISE * recoded:
            return 0.0
        self._sketch, self.since = np.asarray(sketch, np.uint8), time
        return change


class FreezeDetector:
    """Tells when the live source of this `name` has stood on one picture of a face."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._standstill, self._checked = Standstill(), -math.inf
        self._has_face: bool | None = None
        """None until the picture has stood for long enough to look."""
        self.is_still = False
        """Whether the last picture was the same as one from a moment before."""

    def is_frozen(self, image: Bytes, time: float, *, recoded: bool) -> bool:
        """`recoded` says that even one picture would come out a little differently in each frame."""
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
