"""This module draws a posed head and its eyes over a picture."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgegaze.arrays import Array, Floats
from edgegaze.errors import InputError
from edgegaze.kernels.imaging import render
from edgegaze.synthetic import shape
from edgegaze.synthetic.camera import Pinhole
from edgegaze.synthetic.features import Features
from edgegaze.synthetic.settings import Head, Light, direction_vector
from edgegaze.synthetic.surfaces import Surface

CORNEA_RADIUS = 7.8
"""The cornea's radius of curvature, in millimetres. Raising it moves the glint farther with the lamp."""
CORNEA_OFFSET = 5.2
"""Millimetres from the eyeball's centre to the cornea's centre of curvature. Raising it moves the glint
farther with the gaze."""


class Pose(NamedTuple):
    """The state of a person that changes from frame to frame."""

    head: Head
    fixation: Array
    """(3,): the point that both eyes look at, in millimetres from the camera."""
    closed: float
    """The eyelids' closure, from 0 (open) to 1 (shut)."""


def draw_head(
    picture: Floats, camera: Pinhole, face: Features, surfaces: Sequence[Surface], pose: Pose, light: Light
) -> None:
    """Draw a head over `picture`, by supersampled rasterisation of the skin and ray casting of the eyes.

    picture: (h, w), brightness from 0 to 1, changed in place
    camera: the projection into `picture`
    face: the person's measurements and tones
    surfaces: the head's textured grids, as `surfaces.whole_head` makes them
    pose: the head's pose, the point of fixation and the eyelids' closure
    light: the lamp's direction and the ambient share; the gain is not applied here

    Raises an `InputError` unless `pose.closed` is from 0 to 1.
    """
    if not 0 <= pose.closed <= 1:
        raise InputError(f"closed must be from 0 (open) to 1 (shut), not {pose.closed}")
    rotation, origin = pose.head.rotation, pose.head.origin
    lamp = direction_vector(*light.direction) @ rotation
    grids = [_vertices(surface, camera, rotation, origin, lamp, light.ambient) for surface in surfaces]
    left, right = _extent([grid[..., 0] for grid in grids], picture.shape[1])
    top, bottom = _extent([grid[..., 1] for grid in grids], picture.shape[0])
    if left == right or top == bottom:
        return

    samples = _samples(origin[2] / camera.focal_length)
    layer, nearness = np.zeros((2, (bottom - top) * samples, (right - left) * samples), np.float32)
    for grid, surface in zip(grids, surfaces, strict=True):
        for axis, start in enumerate((left, top)):
            grid[..., axis] = (grid[..., axis] - start + 0.5) * samples - 0.5
        render.draw_surface(grid, surface.albedo, layer, nearness)
    _draw_eyes(layer, nearness, camera.window(left, top, samples), face, pose, lamp, light.ambient)

    # The inverse depth becomes a mask of what was drawn, which downsampling turns into alpha.
    np.sign(nearness, out=nearness)
    size = (right - left, bottom - top)
    tone, alpha = (cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in (layer, nearness))
    region = picture[top:bottom, left:right]
    region += tone - alpha * region


def _samples(pixel: float) -> int:
    """Return the supersampling factor that resolves the lashes, for pixels `pixel` millimetres wide."""
    return 1 if pixel < 0.25 else min(max(math.ceil(pixel / 0.7), 2), 16)


def _vertices(
    surface: Surface, camera: Pinhole, rotation: Array, origin: Array, lamp: Array, ambient: float
) -> Floats:
    """Project and shade a surface. Return (rows, columns, 4): picture x, picture y, 1/z, illumination.

    `rotation` and `origin` take the head's coordinates to the camera's. `lamp` is the unit direction to the
    light in the head's coordinates, and `ambient` is the share of the light that has no direction.
    """
    x, y, z = rotation @ surface.points.reshape(-1, 3).T + origin[:, None]
    # Skin scatters light a little way past the edge of the shade.
    facing = np.maximum(surface.normals.reshape(-1, 3) @ lamp + 0.15, 0) / 1.15
    scale = camera.focal_length / z
    columns = (
        x * scale + camera.centre_x,
        y * scale + camera.centre_y,
        1 / z,
        ambient + (1 - ambient) * facing,
    )
    return np.stack(columns, axis=-1, dtype=np.float32).reshape(*surface.points.shape[:2], 4)


def _extent(coordinates: list[Array], limit: int) -> tuple[int, int]:
    """Return the first pixel that the coordinates touch and the one past the last, within 0 to `limit`."""
    least, most = min(part.min() for part in coordinates), max(part.max() for part in coordinates)
    return min(max(math.floor(least), 0), limit), min(max(math.ceil(most) + 1, 0), limit)


def _draw_eyes(
    layer: Floats, nearness: Floats, camera: Pinhole, face: Features, pose: Pose, lamp: Array, ambient: float
) -> None:
    """Draw both eyes and their lids into `layer`, over the skin whose inverse depth is `nearness`.

    `camera` projects into `layer`, and `lamp` and `ambient` are as for `_vertices`. This function only
    prepares the arrays that `render.draw_eye` describes, with positions in the head's coordinates.
    """
    rotation, origin = pose.head.rotation, pose.head.origin
    focal, centre_x, centre_y = camera
    # The rows are the camera's place, the ray of pixel (0, 0), and that ray's change per column and per row.
    rays = np.array([-origin * focal, [-centre_x, -centre_y, focal], [1, 0, 0], [0, 1, 0]]) / focal @ rotation
    fixation = (pose.fixation - origin) @ rotation
    pixel = origin[2] / focal
    highlight = 1.4 * (1 - ambient)
    # Four levels of brightness are followed by three sizes in millimetres.
    tones = np.array([face.sclera, face.iris, highlight, ambient, face.iris_radius, face.pupil_radius, pixel])
    for side, ball in zip((-1, 1), shape.eyeball_centres(face), strict=True):
        gaze = _unit(fixation - ball)
        glint = ball + CORNEA_OFFSET * gaze + CORNEA_RADIUS * _unit(lamp + _unit(rays[0] - ball))
        vectors = np.array([ball, gaze, lamp, glint])
        place = rotation @ (ball - [0, 0, render.BALL_RADIUS]) + origin
        # Only the pixels within 23 mm of the front of the eyeball are visited.
        middle, reach = camera.project(place), 23 * focal / place[2]
        box = np.concatenate([middle - reach, middle + reach]).astype(np.int64)
        render.draw_eye(rays, vectors, _lids(face, side, gaze[1], pose.closed), tones, box, layer, nearness)


def _lids(face: Features, side: int, downward: float, closed: float) -> Array:
    """Return the `lids` argument of `render.draw_eye` for the eye on `side` (-1 for the picture's left).

    `downward` is the downward component of the unit gaze in the head's coordinates, and `closed` runs from 0
    (open) to 1 (shut). The seven values are in millimetres: x of the eye's middle, its half width times
    `side`, the rise of its outer corner, y of the upper lid, of the lower lid and of the crease, and the
    thickness of the lashes. y grows downward.

    The upper lid follows the iris most of the way, and the lower one a little. A blink joins them.
    """
    drop = render.IRIS_DISTANCE * downward
    opening = face.eye_opening * (1 + 0.03 * side * face.lopsidedness)
    lower = 3.9 * opening + 0.3 * drop
    upper = min(-6.1 * opening + 0.75 * drop, lower)
    lower -= 0.15 * closed * (lower - upper)
    upper += closed * (lower - upper)
    crease = -face.crease * opening + 0.3 * drop + closed
    middle, half_width = side * face.eye_distance / 2, side * face.eye_half_width
    return np.array([middle, half_width, face.eye_rise, upper, lower, crease, face.lashes])


def _unit(vector: Array) -> Array:
    """Return `vector` scaled to length 1. A zero vector stays zero."""
    return np.asarray(vector / max(math.hypot(*vector), 1e-9))
