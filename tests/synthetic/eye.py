"""One eye alone, as a ready-cut crop, for the tests of models that take crops."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.errors import InputError
from edgegaze.synthetic import shape
from edgegaze.synthetic.camera import Pinhole, check_size, record
from edgegaze.synthetic.draw import Pose, draw_head
from edgegaze.synthetic.features import Features, features_of
from edgegaze.synthetic.settings import (
    AT_REST,
    FIRST_PERSON,
    USUAL_LIGHT,
    Head,
    Light,
    Person,
    direction_vector,
    require_finite,
)
from edgegaze.synthetic.surfaces import Surface, skin_surface


class EyeCrop(NamedTuple):
    image: Bytes
    """(h, w)"""
    corners: Array
    """(2 corners, xy) from the picture's left, in pixels whose centres lie at whole numbers."""


def render_eye(
    gaze: tuple[float, float] = (0.0, 0.0),
    person: Person = FIRST_PERSON,
    *,
    size: tuple[int, int] = (60, 36),
    side: str = "left",
    span: float = 1.43,
    shift: tuple[float, float] = (0.0, 0.0),
    head: Head = AT_REST,
    closed: float = 0.0,
    light: Light = USUAL_LIGHT,
    noise: float = 1.5,
    seed: int = 0,
) -> EyeCrop:
    """One of the eyes that `Scene` draws, without the cost of the rest of the person.

    gaze:   degrees toward the picture's right and up; (0, 0) looks into the camera, however the head is held
    person: decides the appearance; any seed of 0 or more is another one
    size:   width and height in pixels, which are square
    side:   the eye on the picture's "left" or "right"
    span:   the crop's width, in distances between the eye's corners (about 0.45 of that between the eyes)
    shift:  how far the eye lies right of and below the crop's middle, in pixels
    head:   its roll tilts the eye in the crop; yaw and pitch foreshorten it
    seed:   decides the sensor's noise alone, whose standard deviation is `noise` grey levels
    """
    check_size(size)
    require_finite("an eye's gaze, span, shift and noise", *gaze, span, *shift, noise)
    if side not in ("left", "right") or span <= 0:
        raise InputError(f"an eye needs a side, left or right, and a span above 0, not {side!r} and {span}")
    face, index = features_of(person.seed), int(side == "right")
    corners = shape.eye_corners(face)[index] @ head.rotation.T + head.origin
    seen = Pinhole(1, 0, 0).project(corners)
    focal_length = size[0] / span / math.dist(*seen)
    centre = (np.array(size) - 1) / 2 + shift - focal_length * seen.mean(axis=0)
    camera = Pinhole(focal_length, *centre.tolist())

    ball = head.rotation @ shape.eyeball_centres(face)[index] + head.origin
    off_axis = np.degrees([math.atan2(-ball[0], ball[2]), math.atan2(ball[1], math.hypot(ball[0], ball[2]))])
    pose = Pose(head, ball + ball[2] * direction_vector(*(off_axis + gaze)), closed)

    farthest = math.hypot(*(np.array(size) / 2 + np.abs(shift))) * ball[2] / focal_length
    # A turned head shows more skin in the same crop. Rounding lets like crops share one patch.
    reach = 6 * math.ceil(farthest / max(0.4, head.rotation[2, 2] ** 2) / 6 + 0.5)
    picture = np.full((size[1], size[0]), 0.45, np.float32)
    draw_head(picture, camera, face, [around_eye(face, 2 * index - 1, reach)], pose, light)
    return EyeCrop(record(picture, light.gain, noise, seed), camera.project(corners))


@lru_cache(maxsize=64)
def around_eye(face: Features, side: int, reach: int) -> Surface:
    """The skin within `reach` millimetres of the eye on the picture's left (side -1) or right (1)."""
    offsets = np.linspace(-reach, reach, 4 * min(2 * reach // 3, 40) + 1)
    middle = np.arcsin(side * face.eye_distance / 2 / face.half_width)
    angle = np.clip(middle + 1.2 * offsets / face.half_width, -2.7, 2.7)
    return skin_surface(face, np.clip(offsets, shape.CROWN, face.chin), angle, 4, 4)
