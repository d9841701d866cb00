"""This module paces the search for a face, since the detector costs as much as dozens of tracked frames."""

import time
from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.vision import pose as poses
from edgegaze.vision.detectors import Detector, open_detector
from edgegaze.vision.images import row_major

MOST_FACES = 8
"""The most faces that are taken from one detector pass. Raising it offers smaller faces too."""
THUMBNAIL = (32, 24)
"""The width and height, in cells, at which pictures are compared. Raising them notices smaller movements."""
CHANGE = 12
"""Grey levels by which any one cell must change for a new search. Raising it searches less often."""
RETRY_FRAMES = 60
"""The frames after which an unchanged picture is searched again. Raising it searches less often."""
EAGER_SEARCHES = 3
"""The failed searches in a row that are not throttled. Raising it finds a lost face sooner, at more load."""
IDLE_SHARE = 0.05
"""The share of a core that throttled searches may take. Raising it finds a newcomer sooner."""
LONGEST_REST = 5.0
"""The most seconds that throttling waits. Raising it lets a slow machine keep to that share."""


def detections(detector: Detector, image: Bytes) -> Iterator[list[Array]]:
    """Yield, for each pass of `detector` over `image`, the faces' rough poses (8,), the largest first."""
    for faces in detector.passes(row_major(image)):
        yield [poses.from_eyes(face.points) for face in faces[:MOST_FACES]]


class PacedDetector:
    """Delays the next search after the detector has found no face.

    It waits for the picture to change, which gives a file the same output on every run. With `throttle` it
    also waits for as long as it takes to keep the detector within its share of a core. `detector` is a
    detector, its name, or None for the built-in one.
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
        """The detector. The default one is opened when it is first needed."""
        return self._detector or open_detector()

    def faces(self, picture: Bytes) -> Iterator[list[Array]]:
        """Yield each pass's rough poses in `picture`, as `detections` does, even if no search is due."""
        return detections(self.detector, picture)

    def is_due(self, image: Bytes) -> bool:
        """Return whether the grey or BGR `image` should be searched. Each call counts as one frame."""
        if self._thumbnail is not None:
            self._waited += 1
            if self._throttle and time.monotonic() < self._rest_until:
                return False
            if self._waited < RETRY_FRAMES and abs(_thumbnail(image) - self._thumbnail).max() < CHANGE:
                return False
        self._started = time.process_time()
        return True

    def failed(self, image: Bytes) -> None:
        """Note that no face was found in `image`, which delays the next search."""
        self._thumbnail, self._waited = _thumbnail(image), 0
        self._failures += 1
        if self._failures > EAGER_SEARCHES:
            spent = time.process_time() - self._started
            self._rest_until = time.monotonic() + min(spent / IDLE_SHARE, LONGEST_REST)

    def succeeded(self) -> None:
        """Forget the failures, so that the next search is due at once."""
        self._thumbnail, self._failures, self._rest_until = None, 0, 0.0


def _thumbnail(image: Bytes) -> Array:
    """Return a small int16 copy of the image, or of its green channel, for detecting change."""
    step = max(1, image.shape[1] // (5 * THUMBNAIL[0]))
    sparse = np.ascontiguousarray(image[::step, ::step] if image.ndim == 2 else image[::step, ::step, 1])
    return cv2.resize(sparse, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.int16)
