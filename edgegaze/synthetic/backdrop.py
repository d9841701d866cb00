"""This module draws the flat parts of the picture: the room, and the neck and shoulders.

The neck and shoulders move with the head, but do not turn with it.
"""

from functools import lru_cache

import cv2
import numpy as np

from edgegaze.arrays import Floats
from edgegaze.synthetic.camera import Pinhole
from edgegaze.synthetic.features import Features
from edgegaze.synthetic.settings import NECK, Head
from edgegaze.synthetic.shape import bump, step

BODY_LEFT = -250.0
"""Millimetres from the eyes to the left edge of the body's texture. Raising it narrows the texture."""
BODY_TOP = 30.0
"""Millimetres from the eyes down to the texture's top edge. Raising it makes the neck start lower."""
BODY_CELL = 2.0
"""The side of one pixel of the texture, in millimetres. Raising it makes the body coarser."""


@lru_cache(maxsize=4)
def room(width: int, height: int) -> Floats:
    """Return the background: a wall with a door frame and a picture, out of focus.

    The result is (height, width), brightness from 0 to 1. It is cached, and so is read-only.
    """
    x = np.linspace(0, 1, width, dtype=np.float32)
    y = np.linspace(0, 1, height, dtype=np.float32)[:, None]

    def panel(middle_x: float, middle_y: float, half_width: float, half_height: float) -> Floats:
        """Return the mask of a soft-edged rectangle, given in fractions of the picture."""
        return step(half_width - np.abs(x - middle_x), 0.02) * step(half_height - np.abs(y - middle_y), 0.027)

    wall = 0.4 + 0.14 * bump(x - 0.25, y - 0.2, 0.7, 0.9)
    door = 0.12 * panel(0, 0.7, 0.15, 0.62) - 0.07 * panel(0, 0.7, 0.12, 0.58)
    picture = 0.22 * panel(0.86, 0.3, 0.07, 0.12) - 0.13 * panel(0.86, 0.3, 0.085, 0.14)
    result = np.asarray(wall + door + picture, np.float32)
    result.flags.writeable = False
    return result


def draw_body(picture: Floats, camera: Pinhole, face: Features, head: Head) -> None:
    """Draw the neck and shoulders over `picture`, down to its bottom edge.

    picture: (h, w), brightness from 0 to 1, changed in place
    camera: the projection into `picture`
    face: the person's measurements and tones
    head: the pose, of which only the position matters
    """
    corner = head.neck + np.array([BODY_LEFT, BODY_TOP - NECK[1], 0])
    (x, y), scale = camera.project(corner), BODY_CELL * camera.focal_length / corner[2]
    body = _body(face)
    left, top = max(0, int(x)), max(0, int(y))
    region = picture[top:, left : max(0, int(x + scale * body.shape[1]) + 1)]
    if region.size:
        placing = np.array([[scale, 0, x - left], [0, scale, y - top]])
        size = (region.shape[1], region.shape[0])
        placed = cv2.warpAffine(body, placing, size, borderMode=cv2.BORDER_REPLICATE)
        region += placed[..., 0] - placed[..., 1] * region


@lru_cache(maxsize=16)
def _body(face: Features) -> Floats:
    """Return the body's texture (rows, columns, 2): brightness premultiplied by alpha, and alpha."""
    # x and y are millimetres right and down from between the eyes, as are the lengths below.
    x, y = np.arange(BODY_LEFT, -BODY_LEFT + 1, BODY_CELL), np.arange(BODY_TOP, 330, BODY_CELL)[:, None]
    side, neck = np.abs(x), 0.71 * face.half_width
    outline = neck + 16 * step(y - 150, 70)
    shoulders = 132 + 0.36 * (side - neck) + 110 * np.clip((side - 150) / 75, 0, 2) ** 3
    clothed = step(y - shoulders, 4) * step(225 - side, 4)
    alpha = np.maximum(step(outline - side, 3) * step(y - BODY_TOP - 6, 4), clothed)
    under_chin = step(face.chin + 28 - 0.012 * x**2 - y, 44)
    skin = face.skin * (0.84 - 0.26 * np.minimum(side / outline, 1) ** 2) * (1 - 0.36 * under_chin)
    from_collar = (np.hypot(x / (neck + 10), np.maximum(y - 132, 0) / 50) - 1) * 50
    shirt = (
        face.shirt * (0.75 + 0.25 * bump(x + 40, y - 200, 170, 150)) * (0.8 + 0.2 * step(from_collar - 9, 3))
    )
    tone = skin + (shirt - skin) * np.maximum(step(from_collar, 3) * clothed, step(side - outline - 3, 3))
    return np.dstack([tone * alpha, alpha]).astype(np.float32)
