"""This module samples a person's shape and skin into textured grids that can be drawn.

The eyelids are not part of them: they move, and so are drawn with the eyes.

Coordinates are those of `shape`: millimetres from between the eyes, with x to the picture's right and y down,
and an `angle` in radians from the nose. A *tone* is a reflectance from 0 (black) to 1 (white). A *cell* is
one quadrilateral of a grid.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from edgegaze.arrays import Array, Floats
from edgegaze.synthetic.features import Features, generator
from edgegaze.synthetic.shape import CROWN, bump, hair_cover, half_width, head_points, mouth_height, step


class Surface(NamedTuple):
    """A textured grid in the head's frame. Seen from outside, its columns run right and its rows down."""

    points: Floats
    """(rows, columns, 3): the vertices, in millimetres."""
    normals: Floats
    """(rows, columns, 3): the unit normal at each vertex."""
    albedo: Floats
    """The texture's tones, from 0 to 1. It is finer than the grid, which it spans from corner to corner."""


@lru_cache(maxsize=16)
def whole_head(face: Features) -> tuple[Surface, ...]:
    """Return the surfaces of the head and of the two ears of `face`.

    The cells are finest on the face, and where the outline curves most.
    """
    # The grid has 96 by 64 cells, each of 4 by 5 pixels of the texture.
    down, around = np.linspace(-1, 1, 96 * 4 + 1), np.linspace(-1, 1, 64 * 5 + 1)
    share = 0.5 + 0.5 * (0.65 * down + 0.35 * down**3 + 0.66 * down**5 * (1 - down**2))
    y = CROWN + share * (face.chin - CROWN)
    angle = 2.7 * (0.44 * around + 0.56 * around**3)
    return skin_surface(face, y, angle, 4, 5), _ear(face, -1), _ear(face, 1)


def skin_surface(face: Features, y: Array, angle: Array, rows_a_cell: int, columns_a_cell: int) -> Surface:
    """Return a patch of the head's surface.

    face: the person's measurements and tones
    y: (rows,), the heights of the texture's rows, in millimetres
    angle: (columns,), the angles of the texture's columns, in radians from the nose
    rows_a_cell, columns_a_cell: how many of the texture's rows and columns one cell of the grid spans
    """
    y, angle = y.astype(np.float32)[:, None], angle.astype(np.float32)
    points = head_points(face, y[::rows_a_cell], angle[::columns_a_cell])
    return _surface(points, _albedo(face, y, angle))


def _ear(face: Features, side: int) -> Surface:
    """Return the ear on `side` (-1 or 1): an oval dish that stands out from the head, and leans back."""
    down, across = np.meshgrid(np.linspace(-1, 1, 49), np.linspace(-1, 1, 25), indexing="ij")
    down = np.sin(down * np.pi / 2)
    outward = side * across * np.sqrt(1 - down**2) * (1 - 0.2 * down)
    radius = np.hypot(outward, down)
    x = side * (face.half_width + 4 + 10 * outward - 4.5 * down)
    z = 78 + 11 * outward - 4 * down + 3 * (1 - radius**2)
    hollows = 0.4 * bump(outward + 0.1, down - 0.1, 0.5, 0.35)
    hollows += 0.25 * bump(radius - 0.72, down + 0.4, 0.12, 0.8)
    return _surface(np.dstack([x, 15 + 27 * down, z])[::4, ::4], face.skin * (0.92 - hollows))


def _surface(points: Array, albedo: Array) -> Surface:
    """Return the surface with these vertices and this texture, with normals from finite differences."""
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    normals /= np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-9)
    return Surface(*(np.ascontiguousarray(part, np.float32) for part in (points, normals, albedo)))


def _albedo(face: Features, y: Floats, angle: Floats) -> Floats:
    """Return the tones (rows, columns), with soft shadows, at heights (rows, 1) and angles (columns,)."""
    x = half_width(face, y) * np.sin(angle)
    around = face.half_width * angle
    front = step(np.cos(angle) - 0.2, 0.3)
    mottle = 0.012 * _noise(face, around / 9, y / 9) + 0.008 * _noise(face, around / 1.3, y / 1.3)
    marks = _shadows(face, x, y) * _mouth(face, x, y) * _moles(face, x, y)
    tone = face.skin * (1 + mottle) * (1 + front * (marks - 1))

    bristles = _noise(face, (np.abs(x) + 1.5 * y) / 1.2 + 40 * np.sign(x), x / 5)
    tone += (0.8 * face.hair - tone) * np.clip(front * _brows(face, x, y) * (0.85 + 0.1 * bristles), 0, 1)

    # Strands fan out from the top of the parting.
    fan = np.arctan2(around - face.parting, y + 118) * 60
    strands = _noise(face, fan * 1.1, y / 30) + _noise(face, fan / 4, y / 45)
    inside_hairline = hair_cover(face, y, angle) + 0.9 * strands
    tone *= 1 - 0.22 * step(inside_hairline + 3, 14)
    hair = face.hair * (1 + 0.14 * strands + 0.5 * bump(around + 15, y + 88, 55, 11))
    return np.asarray(tone + (hair - tone) * step(inside_hairline, 4), np.float32)


@cache
def _lattice() -> Floats:
    """Return the fixed table of random values that `_noise` interpolates."""
    return generator(0, purpose=1).standard_normal((256, 256), np.float32)


def _noise(face: Features, u: Array, v: Array) -> Array:
    """Return smooth value noise, different for each person, with features one unit of u and v in size."""
    u_map, v_map = np.broadcast_arrays(u + face.seed * 37 % 251, v + face.seed * 101 % 241)
    maps = u_map.astype(np.float32, order="C"), v_map.astype(np.float32, order="C")
    return cv2.remap(_lattice(), *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _shadows(face: Features, x: Array, y: Array) -> Array:
    """Return the factor that darkens the hollows around the eyes and the nose."""
    from_eye = np.abs(x) - face.eye_distance / 2
    from_nose, base = np.abs(x - 0.8 * face.lopsidedness) / face.nose_width, face.nose_length
    sockets = 0.2 * bump(from_eye + 1, y + 3, 20, 11) + 0.1 * bump(from_eye + 15, y + 3, 6, 10)
    bags = 0.06 * bump(from_eye + 2, y - 10.5 + 0.018 * from_eye**2, 12, 2)
    nostrils = 0.6 * bump(from_nose - 8.5, y - base + 2.2, 4, 1.9) + 0.16 * bump(from_nose, y - base, 14, 3.5)
    wings = 0.16 * bump(from_nose - 17.5 + 0.07 * (y - base + 6) ** 2, y - base + 5, 1.8, 6)
    folds = 0.06 * bump(from_nose - 21 - 0.6 * (y - base), y - base - 7, 3.5, 13)
    return np.asarray((1 - sockets - bags) * (1 - nostrils) * (1 - wings - folds))


def _brows(face: Features, x: Array, y: Array) -> Array:
    """Return the eyebrows' coverage, from 0 to 1."""
    along = (np.abs(x) - face.eye_distance / 2 - 2) / 23
    middle = face.brow_height - face.brow_arch * ((along - 0.15) ** 2 - 0.2) + face.lopsidedness * np.sign(x)
    thickness = face.brow_thickness * (1 - 0.5 * np.clip(along, 0, 2) ** 2)
    ends = step(along + 0.92, 0.35) * step(1 - along, 0.4)
    return np.asarray(step(thickness - np.abs(y + middle), 3) * ends)


def _mouth(face: Features, x: Array, y: Array) -> Array:
    """Return the factor that darkens the lips, which have the trace of a smile."""
    along = x / face.mouth_half_width
    below = y - mouth_height(face) + 3 * np.minimum(along**2, 1.3) - 0.8 + 0.6 * face.lopsidedness * along
    fullness, within = face.lips * (1 - along**2), step(1.02 - np.abs(along), 0.2)
    bow = 6.8 * fullness - 1.4 * bump(x, 0, 3.5, 1)
    lips = step(below + bow, 2) * step(9 * fullness - below, 2.5) * within
    line = bump(below, 0, 0.9, 1) * within
    hollow = 0.1 * bump(x, below - 9 * face.lips - 4, 15, 3.5)
    return np.asarray((1 - lips * (0.27 - 0.08 * step(below, 3))) * (1 - 0.55 * line) * (1 - hollow))


def _moles(face: Features, x: Array, y: Array) -> Array:
    """Return the factor that darkens two moles, which the person's seed places."""
    places = generator(face.seed, purpose=2).uniform((-55, 15), (55, 50), (2, 2)).tolist()
    return np.asarray(1 - 0.2 * sum(bump(x - across, y - down, 1.1, 1.1) for across, down in places))
