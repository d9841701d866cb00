"""This module measures a stream's brightness, and detects frames that are too dark to count in."""

import logging
import math
from collections.abc import Iterable

import cv2
import numpy as np

from edgegaze.arrays import Bytes

log = logging.getLogger(__name__)

SAMPLES = 40
"""About how many pixels are read along each side of a frame. Raising it steadies the level and costs time."""
UNLIT = 0.8
"""The share of the previous frame's level below which a frame is skipped, since infrared cameras may light
only every other frame. Raising it skips frames for milder flicker."""
NOISE_ROWS = 8
"""About how many pairs of rows the noise is estimated from. Raising it steadies the estimate and costs
time."""
DIM = 32
"""The grey level below which a picture or a face is dim. Raising it tests brighter pictures for darkness."""
LEAST_RANGE = 10.0
"""Grey levels that a dim picture must span, below which faces begin to be missed. Raising it calls more
pictures dark."""
LEAST_RANGE_OVER_NOISE = 8.0
"""The range of grey levels that a dim picture must span, in standard deviations of its noise. The larger of
this and `LEAST_RANGE` applies. Raising it calls more noisy pictures dark."""
DARK_SECONDS = 1.0
"""Seconds of darkness before a warning is logged. Raising it ignores longer dips."""


class Lighting:
    """Follows a stream's brightness. Call `is_lit` with every frame, and `judge` with those examined."""

    def __init__(self) -> None:
        self.level = 0.0
        """The mean grey level of the last frame."""
        self.is_dark = False
        self.samples = np.zeros(0, np.uint8)
        """A grid of the last frame's pixels."""
        self._dark_since = math.inf
        self._has_warned = False

    def is_lit(self, image: Bytes) -> bool:
        """Sample a grey or BGR `image`, and return False if it is much darker than the frame before it.

        This sets `samples` and `level`. Of a BGR image, only the green channel is read.
        """
        down, across = (max(1, side // SAMPLES) for side in image.shape[:2])
        samples = image[down // 2 :: down, across // 2 :: across]
        self.samples = samples.copy() if samples.ndim == 2 else samples[..., 1].copy()
        before, self.level = self.level, cv2.mean(self.samples)[0]
        return self.level >= UNLIT * before

    def judge(self, image: Bytes, time: float, faces: Iterable[complex]) -> None:
        """Set `is_dark` if the frame is dim, no face in it is lit, and it shows little but noise.

        image: the grey frame that `is_lit` last sampled
        time:  its time in seconds
        faces: the faces' centres in pixels, as x + iy

        It logs a warning after `DARK_SECONDS` of darkness, and a note when the light is back.
        """
        self.is_dark = False
        if self.level < DIM and all(_level_at(image, place) < DIM for place in faces):
            darkest, brightest = np.percentile(self.samples, (2, 98))
            self.is_dark = bool(
                brightest - darkest < max(LEAST_RANGE, LEAST_RANGE_OVER_NOISE * _noise(image))
            )
        self._dark_since = min(self._dark_since, time) if self.is_dark else math.inf
        if time - self._dark_since >= DARK_SECONDS and not self._has_warned:
            log.warning("the picture is too dark to count in: add light, or lengthen the exposure")
            self._has_warned = True
        elif self._has_warned and self.level >= DIM:
            log.info("the picture is light enough again")
            self._has_warned = False


def _level_at(image: Bytes, place: complex) -> int:
    """Return the grey level of the pixel nearest to `place`, x + iy."""
    row, column = np.clip((int(place.imag), int(place.real)), 0, np.subtract(image.shape, 1))
    return int(image[row, column])


def _noise(image: Bytes) -> float:
    """Return the noise's standard deviation in grey levels.

    It is estimated from the diagonal detail of 2×2 blocks, of which a scene has little.
    """
    step = max(2, len(image) // NOISE_ROWS)
    chequered = np.diff(image[:-1:step].astype(np.int16) - image[1::step])[:, ::2]
    # Each value is a signed sum of four pixels, which doubles the noise's deviation. The median absolute
    # value of a normal sample is 0.6745 of its deviation.
    return float(np.median(np.abs(chequered))) / 2 / 0.6745 if chequered.size else 0.0
