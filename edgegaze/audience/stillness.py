"""Whether a face has moved at all. People sway by a few millimetres; posters do not."""

import math

import cv2
import numpy as np

from edgegaze.arrays import Bytes, Floats
from edgegaze.audience.observer import Observation
from edgegaze.kernels.sampling import Canvas, cut

SIDE = 32
SPAN = 0.8
"""Of the face's height, so that a pixel of the patch is about 5 mm."""
REACH = 3
ALIKE = 0.8
STRIDE = 0.4
"""Face heights. No shadow or passer-by shifts a detection so far."""
TURN = 20.0
SETTLE_SECONDS = 0.5


class Stillness:
    """Compares the place where a face came to rest with how it looked then.

    Only a shift or a turn is movement. Any other change may be the light, or someone in front.
    """

    def __init__(self, time: float, canvas: Canvas) -> None:
        self.since = time
        self.has_ever_moved = False
        self._canvas = canvas
        self._rest: tuple[Observation, Floats] | None = None
        self._unlike_since = math.inf

    def forget_picture(self) -> None:
        self._rest = None

    def update(self, image: Bytes, seen: Observation, time: float) -> None:
        if self._rest is not None:
            rest, template = self._rest
            matches = cv2.matchTemplate(self._patch(image, rest), template, cv2.TM_CCOEFF_NORMED)
            best = float(matches.max())
            self._unlike_since = math.inf if best > ALIKE else min(self._unlike_since, time)
            changed = time - self._unlike_since >= SETTLE_SECONDS
            if (
                (best > ALIKE and best > matches[REACH, REACH] + 0.005)
                or math.dist(_middle(seen), _middle(rest)) > STRIDE * rest.box[3]
                or (changed and math.hypot(seen.yaw - rest.yaw, seen.roll - rest.roll) > TURN)
            ):
                self.since, self.has_ever_moved = time, True
            elif not changed:
                return
        self._rest = seen, self._patch(image, seen)[REACH:-REACH, REACH:-REACH]
        self._unlike_since = math.inf

    def _patch(self, image: Bytes, seen: Observation) -> Floats:
        patch, span = np.empty((SIDE, SIDE), np.float32), SPAN * seen.box[3]
        cut(image, _middle(seen), (span, 0.0), (0.0, span), self._canvas, patch)
        return patch


def _middle(seen: Observation) -> tuple[float, float]:
    x, y, width, height = seen.box
    return x + width / 2, y + height / 2
