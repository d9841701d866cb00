"""How much light a stream has."""

import logging
import math
from collections.abc import Iterable

import numpy as np

from edgegaze.arrays import Bytes

log = logging.getLogger(__name__)

SAMPLES = 40
"""Pixels that are read along each side of a frame."""
UNLIT = 0.8
"""Of the frame before. Infrared cameras may light only every other frame."""
LIT_UP, LIT_UP_SECONDS = 1.5, 10.0
DIM = 32
LEAST_RANGE, LEAST_RANGE_OVER_NOISE = 10.0, 8.0
"""Grey levels that a dim picture must span. Below either, faces begin to be missed."""
DARK_SECONDS = 1.0


class Lighting:
    def __init__(self) -> None:
        self.level = math.inf
        """The mean grey level of the last frame judged."""
        self.is_dark = False
        self.samples = np.zeros(0, np.uint8)
        """A grid of the last frame's pixels."""
        self._previous = 0.0
        self._lit_up = -math.inf
        self._dark_since = math.inf
        self._has_warned = False

    def is_lit(self, image: Bytes) -> bool:
        """False for a frame that is much darker than the one before it. To be called with every frame."""
        down, across = (max(1, side // SAMPLES) for side in image.shape[:2])
        samples = image[down // 2 :: down, across // 2 :: across]
        self.samples = samples.copy() if samples.ndim == 2 else samples[..., 1].copy()
        before, self._previous = self._previous, float(self.samples.mean())
        return self._previous >= UNLIT * before

    def has_lit_up(self, time: float) -> bool:
        """Take the last frame as the one to judge. True if it may show faces that the light hid till now."""
        before, self.level = self.level, self._previous
        if self.level <= LIT_UP * before + 1 or time - self._lit_up < LIT_UP_SECONDS:
            return False
        self._lit_up = time
        return True

    def judge(self, time: float, noise: float, face_levels: Iterable[int]) -> None:
        """Set `is_dark`: dim, with no lit face, and with little that stands out from the noise."""
        self.is_dark = False
        if self.level < DIM and max(face_levels, default=0) < DIM:
            darkest, brightest = np.percentile(self.samples, (2, 98))
            self.is_dark = bool(brightest - darkest < max(LEAST_RANGE, LEAST_RANGE_OVER_NOISE * noise))
        self._dark_since = min(self._dark_since, time) if self.is_dark else math.inf
        if time - self._dark_since >= DARK_SECONDS and not self._has_warned:
            log.warning("the picture is too dark to count in: add light, or lengthen the exposure")
            self._has_warned = True
        elif self._has_warned and self.level >= DIM:
            log.info("the picture is light enough again")
            self._has_warned = False
