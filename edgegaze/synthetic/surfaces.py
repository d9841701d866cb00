"""A person's shape and skin, sampled into grids that can be drawn."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array, Floats
from edgegaze.synthetic import shape, skin
from edgegaze.synthetic.features import Features


class Surface(NamedTuple):
    """A grid in the head's frame. Seen from outside, its columns run right and its rows down."""

    points: Floats
    """(rows, columns, 3)"""
    normals: Floats
    albedo: Floats
    """Finer than the grid, which it spans from corner to corner."""


@lru_cache(maxsize=16)
def whole_head(face: Features) -> tuple[Surface, ...]:
    """The head and its ears, with the finest cells on the face and where the outline curves fast."""
    down, around = np.linspace(-1, 1, 96 * 4 + 1), np.linspace(-1, 1, 64 * 5 + 1)
    share = 0.5 + 0.5 * (0.65 * down + 0.35 * down**3 + 0.66 * down**5 * (1 - down**2))
    y = shape.CROWN + share * (face.chin - shape.CROWN)
    angle = 2.7 * (0.44 * around + 0.56 * around**3)
    return _skin(face, y, angle, 4, 5), _ear(face, -1), _ear(face, 1)


@lru_cache(maxsize=64)
def around_eye(face: Features, side: int, reach: int) -> Surface:
    """The skin within `reach` millimetres of the eye on the picture's left (side -1) or right (1)."""
    offsets = np.linspace(-reach, reach, 4 * min(2 * reach // 3, 40) + 1)
    middle = np.arcsin(side * face.eye_distance / 2 / face.half_width)
    angle = np.clip(middle + 1.2 * offsets / face.half_width, -2.7, 2.7)
    return _skin(face, np.clip(offsets, shape.CROWN, face.chin), angle, 4, 4)


def _skin(face: Features, y: Array, angle: Array, rows_a_cell: int, columns_a_cell: int) -> Surface:
    y, angle = y.astype(np.float32)[:, None], angle.astype(np.float32)
    points = shape.head_points(face, y[::rows_a_cell], angle[::columns_a_cell])
    return _surface(points, skin.albedo(face, y, angle))


def _ear(face: Features, side: int) -> Surface:
    """An oval dish that stands out from the side of the head, and leans back."""
    down, across = np.meshgrid(np.linspace(-1, 1, 49), np.linspace(-1, 1, 25), indexing="ij")
    down = np.sin(down * np.pi / 2)
    outward = side * across * np.sqrt(1 - down**2) * (1 - 0.2 * down)
    radius = np.hypot(outward, down)
    x = side * (face.half_width + 4 + 10 * outward - 4.5 * down)
    z = 78 + 11 * outward - 4 * down + 3 * (1 - radius**2)
    hollows = 0.4 * shape.bump(outward + 0.1, down - 0.1, 0.5, 0.35)
    hollows += 0.25 * shape.bump(radius - 0.72, down + 0.4, 0.12, 0.8)
    return _surface(np.dstack([x, 15 + 27 * down, z])[::4, ::4], face.skin * (0.92 - hollows))


def _surface(points: Array, albedo: Array) -> Surface:
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    normals /= np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-9)
    return Surface(*(np.ascontiguousarray(part, np.float32) for part in (points, normals, albedo)))
