"""Looking for one large face with the detector, which costs as much as dozens of followed frames."""

import time
from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.vision import pose as poses
from edgegaze.vision.detectors import Detector, open_detector

MOST_FACES = 8
THUMBNAIL = (32, 24)
CHANGE = 12  # Grey levels, in any cell of the thumbnail.
RETRY_FRAMES = 60
EAGER_SEARCHES = 3
IDLE_SHARE = 0.05
LONGEST_REST = 5.0  # Seconds.


def detections(detector: Detector, image: Bytes) -> Iterator[list[Array]]:
    """For each of a detector's passes in turn, the rough poses of the faces found, the largest first."""
    for faces in detector.passes(image):
        yield [poses.from_eyes(face.points) for face in faces[:MOST_FACES]]


class PacedDetector:
    """Puts the detector off after it has failed.

    It waits for the picture to change, which gives a file the same output on every run. With `throttle` it
    also waits for as long as it takes to keep the detector within its share of a core.
    """

    def __init__(self, detector: str | Detector | None, throttle: bool) -> None:
        # A detector that is named is opened now, so that a missing one is reported before the first frame.
        self._detector = open_detector(detector) if isinstance(detector, str) else detector
        self._throttle = throttle
        self._thumbnail: Array | None = None
        self._failures = self._waited = 0
        self._rest_until = self._started = 0.0

    @cached_property
    def detector(self) -> Detector:
        return self._detector or open_detector()

    def faces(self, picture: Bytes) -> Iterator[list[Array]]:
        return detections(self.detector, picture)

    def is_due(self, image: Bytes) -> bool:
        if self._thumbnail is not None:
            self._waited += 1
            if self._throttle and time.monotonic() < self._rest_until:
                return False
            if self._waited < RETRY_FRAMES and abs(_thumbnail(image) - self._thumbnail).max() < CHANGE:
                return False
        self._started = time.process_time()
        return True

    def failed(self, image: Bytes) -> None:
        self._thumbnail, self._waited = _thumbnail(image), 0
        self._failures += 1
        if self._failures > EAGER_SEARCHES:
            spent = time.process_time() - self._started
            self._rest_until = time.monotonic() + min(spent / IDLE_SHARE, LONGEST_REST)

    def succeeded(self) -> None:
        self._thumbnail, self._failures, self._rest_until = None, 0, 0.0


def _thumbnail(image: Bytes) -> Array:
    step = max(1, image.shape[1] // (5 * THUMBNAIL[0]))
    sparse = np.ascontiguousarray(image[::step, ::step] if image.ndim == 2 else image[::step, ::step, 1])
    return cv2.resize(sparse, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.int16)
