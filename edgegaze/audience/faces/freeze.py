"""This module detects a stream that has stuck on one picture.

An empty room may give the same picture for hours, once a codec has removed the noise. So only a face that
was moving, and is suddenly the same to the last grey level, shows that the camera has frozen.
"""

import math

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.sources.feed import SILENCE_SECONDS
from edgegaze.sources.freeze import ChangeDetector
from edgegaze.vision.detectors import Box

CHANGE = 16
"""Grey levels by which a face's pixels, or `CHANGED_SHARE` of the picture, must change for the picture to be
new. Raising it needs a larger change to end a freeze."""
CHANGED_SHARE = 0.02
"""The share of sampled pixels that must change by more than `CHANGE` for the picture to be new. A burnt-in
clock covers less. Raising it ignores larger overlays."""


class FacePatch:
    """The region in which one face was when its pixels last changed, and for how long they have not."""

    def __init__(self) -> None:
        self.standstill = ChangeDetector()
        """Compares the region between frames. Its `since` is the time of the last change, in seconds."""
        self._place = np.s_[0:0, 0:0]

    def notice(self, image: Bytes, box: Box, time: float) -> bool:
        """Return whether the face's pixels have changed by more than `CHANGE`.

        image: a grey frame
        box:   the face's box in pixels, to which the region moves after any change
        time:  the frame's time in seconds
        """
        patch = image[self._place]
        change = self.standstill.update(patch, time) if patch.size else math.inf
        if change:
            left, top, width, height = (max(0, round(each)) for each in box)
            self._place = np.s_[top : top + height, left : left + width]
            if image[self._place].size:
                self.standstill.update(image[self._place], time)
        return CHANGE < change < math.inf


class Freeze:
    """Detects that the faces which were moving, and with them the picture, have frozen."""

    def __init__(self) -> None:
        self.changed = -math.inf
        """The time in seconds at which the picture was last new."""
        self.since: float | None = None
        """The time in seconds at which it froze, or None if it is not frozen."""
        # `_reference` holds the samples of the picture that was last new, and `_last` the previous frame's.
        self._reference = self._last = np.zeros(0, np.uint8)

    def update(
        self, samples: Bytes, has_face_changed: bool, moving_faces: list[FacePatch], time: float
    ) -> bool:
        """Update `since` with one frame, and return whether faces that were moving have frozen.

        samples:          a grid of the frame's grey pixels
        has_face_changed: whether `FacePatch.notice` was true for any face
        moving_faces: the patches of the faces in view that have moved and are not posters
        time:             the frame's time in seconds

        The picture is frozen if `samples` repeat the previous frame's exactly, and neither the picture nor
        any of the `moving_faces` faces has changed for `SILENCE_SECONDS`. With no such face, the result is
        False, and `since` stays as it is until the picture is new.
        """
        is_repeat, self._last = np.array_equal(samples, self._last), samples
        if (
            has_face_changed
            or samples.shape != self._reference.shape
            or np.mean(np.abs(samples - self._reference.astype(np.int16)) > CHANGE) > CHANGED_SHARE
        ):
            self._reference, self.changed, self.since = samples, time, None
        if moving_faces:
            changed = max(self.changed, *(patch.standstill.since for patch in moving_faces))
            self.since = changed if is_repeat and time - changed >= SILENCE_SECONDS else None
        return bool(moving_faces) and self.since is not None
