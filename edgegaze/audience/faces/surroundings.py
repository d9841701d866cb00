"""This module measures how far the background of a face has shifted, as when the camera is knocked.

A *cell* is one pixel of a resampled crop or grid, as opposed to a pixel of the frame.
"""

import cv2
import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.vision.crops import Sampler

COLUMNS = 160
"""Cells across the patch that is sampled around a face. Raising it takes in more background and costs
time."""
ROWS = 120
"""Cells down the patch that is sampled around a face. Raising it takes in more background and costs time."""
CELLS_PER_FACE = 20
"""Cells in one face height. Raising it measures finer shifts in a smaller area."""
HEAD_WIDTH = 1.1
"""Face heights either side of the face's middle that are ignored as the head, which moves with the person.
Raising it leaves less background."""
HEAD_TOP = 1.2
"""Face heights above the face's middle that are ignored as the head. Raising it leaves less background."""
BODY_WIDTH = 2.4
"""Face heights either side of the face's middle that are ignored as the body. Raising it leaves less
background."""
SHOULDERS = 0.4
"""Face heights below the face's middle at which the body begins. Raising it leaves more background."""
CORNERS = 30
"""The most corners that are tracked. Raising it withstands more passers-by and costs time."""
LEAST_CORNERS = 4
"""The corners that must agree on a shift. Raising it gives fewer false shifts, and more often no answer."""
LEAST_STRENGTH = 0.0004
"""The least `cv2.cornerMinEigenVal` of a corner. Noise on a bare wall stays under it. Raising it ignores
fainter texture."""
AGREEMENT = 0.5
"""Cells within which two corners' shifts agree. Raising it lets more outliers into the group."""
WINDOW = 11
"""The side of the optical flow's window, and the least distance between corners, in cells. Raising it gives
fewer, steadier corners."""


def _beyond_the_person() -> Bytes:
    """Return a mask (ROWS, COLUMNS) that is 1 for the background and 0 for the head and body."""
    down, across = (np.indices((ROWS, COLUMNS)) - [[[ROWS / 2]], [[COLUMNS / 2]]]) / CELLS_PER_FACE
    head = (np.abs(across) < HEAD_WIDTH) & (down > -HEAD_TOP)
    body = (np.abs(across) < BODY_WIDTH) & (down > SHOULDERS)
    return np.asarray(~head & ~body, np.uint8)


BACKGROUND_MASK = _beyond_the_person()


class Surroundings:
    """The background of a face at one moment, against which later frames are compared.

    sampler: cuts patches of `COLUMNS` by `ROWS` cells
    image:   the grey frame
    centre:  the face's centre in pixels, as x + iy
    height:  the face's height in pixels
    """

    def __init__(self, sampler: Sampler, image: Bytes, centre: complex, height: float) -> None:
        self._sample, self._centre, self._cell = sampler, centre, height / CELLS_PER_FACE
        self._then = self._cut(image)

    def shift(self, image: Bytes) -> complex | None:
        """Return the background's shift in a grey `image`, in pixels as x + iy, or None if it cannot be told.

        Corners (Shi and Tomasi, "Good Features to Track") are followed by pyramidal optical flow (Lucas and
        Kanade, "An Iterative Image Registration Technique with an Application to Stereo Vision"). The answer
        is the median shift of the largest group that agrees.
        """
        strength = cv2.cornerMinEigenVal(self._then, 5) * BACKGROUND_MASK
        if (strongest := float(strength.max())) <= LEAST_STRENGTH:
            return None
        quality = max(LEAST_STRENGTH / strongest, 0.01)
        before = cv2.goodFeaturesToTrack(
            self._then, CORNERS, quality, WINDOW, mask=BACKGROUND_MASK, blockSize=5
        )
        if before is None or len(before) < LEAST_CORNERS:
            return None
        after, found, _ = cv2.calcOpticalFlowPyrLK(
            self._then, self._cut(image), before, before.copy(), winSize=(WINDOW, WINDOW), maxLevel=2
        )
        moves = (after - before)[found.ravel() > 0, 0] @ np.array([1, 1j])
        # Some corners lie on moving people, so the largest group that agrees is taken as the background.
        groups = np.abs(moves - moves[:, None]) < AGREEMENT
        if groups.sum(axis=1).max(initial=0) < LEAST_CORNERS:
            return None
        scenery = moves[groups[groups.sum(axis=1).argmax()]]
        return complex(np.median(scenery.real), np.median(scenery.imag)) * self._cell

    def _cut(self, image: Bytes) -> Bytes:
        """Return the patch with each cell divided by its local mean, so that a change of light cancels."""
        cells = self._sample(image, self._centre, complex(COLUMNS * self._cell))
        # The local mean maps to about grey level 128. The 4 grey levels keep dark areas stable.
        return np.asarray(cv2.convertScaleAbs(cells / (cv2.blur(cells, (15, 15)) + 4), alpha=128), np.uint8)
