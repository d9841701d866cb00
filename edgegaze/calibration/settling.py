"""This module detects when the eyes have come to rest on a target, without needing a gaze model.

A *rest* is a stretch of frames in which the eyes do not move. A frame is *taken* when it is chosen as a
calibration picture for the current target.
"""

from collections import deque

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.calibration.positioning import eye_regions

REACTION_SECONDS = 0.5
"""Seconds after a target appears in which no frame is taken, even if the eyes have moved and come to rest.

A saccade starts after about 0.2 s, and a long one is followed by a small correction. Raising it is safer for
slow reactions, and lengthens the calibration.
"""
TIMEOUT_SECONDS = 1.3
"""Seconds after a target appears from which frames are taken even if no saccade has been seen, as a short one
may go unnoticed. Raising it lengthens the wait at such targets.
"""
QUIET_SECONDS = 0.12
"""Seconds without movement before a frame is taken. Raising it demands a longer fixation."""
SPACING_SECONDS = 0.05
"""The least seconds between two frames that are taken. Raising it makes them less alike, and takes longer."""
MOVEMENT = 2.5
"""The multiple of the median change between frames that counts as a movement. Raising it misses small
saccades.
"""
LEAST_CHANGE = 0.06
"""The least RMS change that is a movement, in the crops' standard deviations. Raising it misses more."""
CROP = (16, 8)
"""The width and height in pixels at which an eye is compared. Raising them admits more detail and noise."""


class Settling:
    """Collects frames from one unbroken rest of the eyes.

    A movement is a change of the eye crops, from one frame to the next, well above the running median. That
    median is the camera's noise and the head's sway, as eyes are at rest most of the time.

    Call `begin` for each target and `add` for each frame. `frames` then holds copies of the current rest's
    frames, unless `keep_frames` is False.
    """

    def __init__(self, *, keep_frames: bool = True) -> None:
        self.frames: list[Bytes] = []
        self.times: list[float] = []
        """The times in seconds of the frames taken, kept or not. Each rest gets a new list."""
        self._keep_frames = keep_frames
        self._changes: deque[float] = deque(maxlen=90)

    def begin(self, image: Bytes, pose: Array, time: float, timeout: float = TIMEOUT_SECONDS) -> None:
        """Start collecting for a target that has just appeared.

        image: the current grey frame (height, width)
        pose: (8,), the face's pose (see `vision.pose`). Only the first four entries are used: the x and y of
            the point between the eyes, and the vector from eye to eye, in pixels. They fix where the eyes
            are cut out until the next call
        time: when the target appeared, in seconds
        timeout: the seconds after which frames are taken even if no saccade has been seen
        """
        self.frames, self.times, self._pose = [], [], pose
        self._began, self._due = time, time + timeout
        self._before = self._look(image)

    def add(self, image: Bytes, time: float) -> None:
        """Take the grey `image` at `time` seconds if one is due, or start again if the eyes have moved."""
        crops = self._look(image)
        change, self._before = float(np.sqrt(np.mean((crops - self._before) ** 2))), crops
        if change:  # A repeated frame tells nothing of the noise.
            self._changes.append(change)
        if change > LEAST_CHANGE and change > MOVEMENT * np.median(self._changes):
            self.frames, self.times = [], []
            self._due = max(self._began + REACTION_SECONDS, time + QUIET_SECONDS)
        elif time >= self._due:
            self.times.append(time)
            if self._keep_frames:
                self.frames.append(image.copy())
            self._due = time + SPACING_SECONDS

    def _look(self, image: Bytes) -> Array:
        """Return both eye crops (2, rows, columns), standardised so that a change of light is no movement."""
        regions = (region.astype(np.float32) for region in eye_regions(image, self._pose))
        crops = np.array([cv2.resize(region, CROP, interpolation=cv2.INTER_AREA) for region in regions])
        return np.asarray((crops - crops.mean()) / (crops.std() + 1e-3))
