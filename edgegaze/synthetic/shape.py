"""This module defines the 3-D shape of a synthetic head.

Coordinates are millimetres from between the eyes, with x to the picture's right, y down and z to the back. A
position on the head's surface is a height `y` and an `angle` around the vertical axis, in radians from the
nose. The unnamed numbers in the formulas only shape the face, and the lengths among them are millimetres too.
"""

from functools import lru_cache

import numpy as np

from edgegaze.arrays import Array
from edgegaze.synthetic.features import Features

CROWN = -112.0
"""The y of the top of the skull, in millimetres. Raising it toward 0 makes the head shorter."""


def bump(x: Array, y: Array | float, width: float | Array, height: float) -> Array:
    """Return a Gaussian of `x` and `y` that is 1 at the origin, and 1/e at `width` in x or `height` in y."""
    return np.asarray(np.exp(-np.minimum((x / width) ** 2 + (y / height) ** 2, 40)))


def step(distance: Array, width: float) -> Array:
    """Return a smoothstep of the signed `distance` from an edge, which rises from 0 to 1 over `width`."""
    t = np.clip(0.5 + distance / width, 0, 1)
    return np.asarray(t * t * (3 - 2 * t))


def mouth_height(face: Features) -> float:
    """Return the y of the mouth of `face`, in millimetres below the eyes."""
    return face.nose_length + 0.33 * (face.chin - face.nose_length)


def half_width(face: Features, y: Array) -> Array:
    """Return half of the head's width at the heights `y`, in millimetres."""
    jaw = np.sqrt(1 - np.clip(y / face.chin, 0, 1) ** face.jaw_squareness)
    return np.asarray(face.half_width * _dome(y) * jaw)


def hair_cover(face: Features, y: Array, angle: Array) -> Array:
    """Return about how many millimetres the positions (`y`, `angle`) lie inside the hairline.

    The result is negative on bare skin.
    """
    around = np.abs(angle)
    from_parting = face.half_width * angle - face.parting
    swept = 0.2 * (np.hypot(from_parting, 5) - 5)
    temples = 46 * step(around - 1.05, 0.75) + 30 * step(around - 1.95, 0.5)
    return np.asarray(-face.hairline - 4 + np.minimum(swept, 20) + temples - y)


def head_points(face: Features, y: Array, angle: Array) -> Array:
    """Return the surface points (..., 3) at the heights `y` and the angles, which broadcast together."""
    points = _points(face, y, angle)
    points[..., 2] -= _corners(face)[..., 2].mean()
    return points


def eye_corners(face: Features) -> Array:
    """Return the eye corners (2 eyes, 2 corners, 3) of `face`, both ordered from the picture's left."""
    corners = _corners(face)
    return np.asarray(corners - [0, 0, corners[..., 2].mean()])


@lru_cache(maxsize=256)
def eyeball_centres(face: Features) -> Array:
    """Return the eyeballs' centres (2, 3) of `face`, the one on the picture's left first."""
    x, y = np.array([-0.5, 0.5]) * (face.eye_distance - 1), np.full(2, -1.6)
    return np.asarray(head_points(face, y, np.arcsin(x / half_width(face, y))) + np.array([0, 0, 12.5]))


@lru_cache(maxsize=256)
def _corners(face: Features) -> Array:
    """Return the eye corners (2, 2, 3) before the head is shifted to put their mean at z = 0."""
    outward = np.array([[1, -1], [-1, 1]])
    x = np.array([[-1], [1]]) * (face.eye_distance / 2 + outward * face.eye_half_width)
    y = -outward * face.eye_rise
    return _points(face, y, np.arcsin(x / half_width(face, y)))


def _dome(y: Array) -> Array:
    """Return the factor by which the skull narrows at the heights `y`: 1 on the face, and 0 at the crown."""
    return np.asarray(np.sqrt(1 - np.clip((y + 28) / (CROWN + 28), 0, 1) ** 2.2))


def _points(face: Features, y: Array, angle: Array) -> Array:
    """Return the surface points (..., 3) before the head is shifted to put the eye corners' mean at z = 0."""
    x, forward = half_width(face, y) * np.sin(angle), np.cos(angle)
    down = np.clip(y / face.chin, 0, 1)
    widest_at = 76 - 52 * down**2.5
    # Flat across the eyes, rounder at the forehead and the jaw.
    roundness = 0.55 + 0.25 * step(np.abs(y - 5) - 45, 70)
    front = (widest_at + 12) * np.sqrt(1 - down**14) * np.maximum(forward, 0) ** roundness
    back = 90 * (1 - down) ** 1.5 * np.maximum(-forward, 0)
    z = widest_at + _dome(y) * (back - front) - _relief(face, x, y) * step(forward - 0.3, 0.5)
    points = np.stack(np.broadcast_arrays(x, y, z), axis=-1)
    from_centre = points - np.array([0, -15, 76], points.dtype)
    hair = face.hair_volume * step(hair_cover(face, y, angle) - 16, 36)
    return np.asarray(points + from_centre * (hair / 90)[..., None])


def _relief(face: Features, x: Array, y: Array) -> Array:
    """Return the millimetres by which the facial features stand out from a smooth ovoid."""
    side, tip, mouth = np.abs(x), face.nose_length - 8, mouth_height(face)
    from_eye = side - face.eye_distance / 2
    eyes = 5.5 * bump(from_eye, y + 1, 11, 9) - face.socket_depth * bump(from_eye + 3, y + 1, 19, 14)
    brows = 2.5 * bump(side - 26, y + face.brow_height, 26, 9)
    cheeks = 4 * bump(side - 42, y - 32, 22, 20)
    along = np.clip((y + 8) / (tip + 8), 0, 1)
    ridge = (0.12 + 0.88 * along**1.3) * step(y + 12, 30) * step(tip + 8 - y, 16)
    bent = x - 0.8 * face.lopsidedness * along
    ridge_profile = bump(bent, 0, face.nose_width * (8 + 4 * along), 1)
    nose = face.nose_depth * ridge * ridge_profile
    wings = 5.5 * bump(np.abs(bent) - 13 * face.nose_width, y - tip - 3, 5.5, 6.5)
    lips = 2.6 * bump(x, y - mouth + 4.5, 19, 4) + 3.2 * bump(x, y - mouth - 5.5, 17, 4.5)
    muzzle = 4 * bump(x, y - mouth + 3, 28, 18) + 5 * bump(x, y - face.chin + 17, 20, 12)
    return np.asarray(eyes + brows + cheeks + nose + wings + lips + muzzle)
