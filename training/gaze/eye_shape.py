"""This module makes random eye regions from UnityEyes' shape model and skins, with lids that follow the gaze.

Wood and others, "Learning an appearance-based gaze estimator from one million synthesised images", 2016.

Lengths are millimetres from the eyeball's centre: x toward the nose, y up, z forward. Angles are radians.
*Control vertices* are those of the coarse mesh, before subdivision.
"""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgegaze.arrays import Array, Floats

BALL = 12.0
"""The eyeball's radius in millimetres, which must fit the shape model's socket."""
TEXTURE = 160
"""The side in pixels to which textures are shrunk. Raising it keeps finer detail."""
RINGS = np.array(
    [
        [33, 32, 25, 13, 14, 15, 16, 17, 18, 132, 131, 130, 6, 2, 1, 7, 8, 0, 28, 30],
        [35, 36, 26, 24, 23, 22, 21, 20, 19, 93, 112, 113, 5, 4, 3, 9, 10, 11, 29, 34],
        [83, 82, 77, 62, 61, 60, 37, 38, 39, 92, 139, 136, 40, 41, 42, 43, 44, 45, 46, 84],
        [86, 85, 78, 72, 71, 70, 47, 48, 49, 135, 141, 140, 53, 54, 55, 56, 57, 58, 59, 87],
        [80, 79, 76, 75, 74, 73, 50, 51, 52, 137, 138, 142, 63, 64, 65, 66, 67, 68, 69, 81],
        [101, 102, 103, 104, 105, 88, 89, 90, 91, 146, 145, 143, 94, 95, 96, 217, 97, 98, 99, 100],
    ]
)
"""The model's vertices in rings, from the lids' edge outward. Each runs from the nose over the top."""
UPPER, LOWER, CORNERS = np.arange(1, 10), np.arange(19, 10, -1), [0, 10]
"""Positions in a ring: the upper lid's, the lower lid's opposite them, and the inner and outer corner."""
CARUNCLE = {12: (13, 0), 27: (25, 28), 31: (32, 30)}
"""Vertices inside the first ring, and those that each lies between."""
UPPER_FOLLOWING = np.array([1, 1, 0.92, 0.7, 0.4, 0.15])[:, None]
"""The share of the upper lid's movement that each ring follows. Raising it drags more skin along."""
LOWER_FOLLOWING = np.array([1, 1, 0.8, 0.5, 0.25, 0.1])[:, None]
"""The share of the lower lid's movement that each ring follows. Raising it drags more skin along."""
FOLD = np.outer([1, 1.1, 1.5, 1.5], [0.5, 1, 1.4, 1.3, 0.9, 0.6, 0.4, 0.2, 0])
"""Millimetres by which an epicanthic fold lowers the upper lid's first rings."""


class Person(NamedTuple):
    """The shape and appearance of one random person's eye region."""

    vertices: Array
    """(V, 3): the control vertices at rest."""
    skins: Floats
    """(2, h, w): the skin's reflectance when looking ahead, and with the lid down."""
    eyeball: Floats
    """(h, w): the eyeball's reflectance."""
    size: float
    """Millimetres between the eyes."""
    lids: Array
    """(upper and lower, 2): the elevation added at rest, and the share of the eye's pitch followed."""
    slide: float
    """Millimetres that the whole opening, corners and all, rises for each radian of the eye's pitch."""
    iris: float
    """The iris's radius in millimetres."""
    kappa: Array
    """The yaw and pitch of the optical axis from the line of sight."""
    lashes: Array
    """(6,): the lashes' length, darkness, tilt and curl; then the darkness of the eyeliner and of the outer
    corner's crease."""


class EyeModel:
    """UnityEyes' principal-component shape model, with its subdivision weights and its textures."""

    def __init__(self, folder: Path) -> None:
        """Load the model from `folder`, a copy of UnityEyes2."""
        assets = folder / "Assets/Resources"
        mean, modes, spread = (
            np.loadtxt(assets / f"ShapePCA/{name}.txt")
            for name in ("mesh_mean", "pca_components", "transformed_std")
        )
        to_ours = 1000 * np.array([[-1, 0, 0], [0, 0, -1], [0, 1, 0]])
        self.mean, self.modes = mean @ to_ours, (modes * spread).T.reshape(len(spread), -1, 3) @ to_ours
        sources, weights, triangles = (
            np.loadtxt(assets / f"SubdivData/new_{name}_eye_region.txt", delimiter=",")
            for name in ("v_idxs", "v_weights", "tris")
        )
        smooth = np.zeros((len(sources), len(mean)), np.float32)
        np.add.at(smooth, (np.arange(len(sources))[:, None], sources.astype(int)), weights)
        triangles = triangles.astype(np.int64).reshape(-1, 3)

        # The model ends at the middle of the nose, so the nose's far side is a mirror image.
        near_nose = triangles[(smooth @ self.mean)[triangles, 0].min(axis=1) > 19]
        copied, renumbered = np.unique(near_nose, return_inverse=True)
        self.halfway = len(smooth)
        self.smooth = np.vstack([smooth, smooth[copied]])
        self.triangles = np.vstack([triangles, self.halfway + renumbered.reshape(-1, 3)[:, ::-1]])
        places = self.smooth @ _texture_places(folder / "Assets/eye_region.3ds")
        self.places = np.float32(np.clip(places * [1, -1] + [0, 1], 0, 0.999) * (TEXTURE - 1))
        self.lash_line = self.smooth[:, RINGS[1:3, 3:11].ravel()].sum(axis=1)
        self.crease = self.smooth[:, RINGS[1:5, 10]].sum(axis=1)
        names = sorted(assets.glob("SkinTextures/*_color.png"))
        self.skins = np.array(
            [[_skin(name), _skin(name.with_stem(f"{name.stem}_look_down"))] for name in names]
        )
        self.eyeballs = [_grey(name) for name in sorted(assets.glob("IrisTextures/*.png"))]

    def person(self, rng: np.random.Generator, skins: Sequence[int]) -> Person:
        """Return a random person, whose skin mixes two of the scans whose indices are in `skins`."""
        vertices = self.mean + np.tensordot(rng.normal(0, 0.9, len(self.modes)), self.modes, 1)
        vertices = vertices * rng.normal([1.02, 1, 1], [0.045, 0.05, 0.03]) + rng.normal(0, [0.3, 0.3, 0.5])
        vertices[:, 1] += rng.normal(0, 0.04) * vertices[:, 0]
        hood = 2.5 * rng.random() ** 2
        vertices[RINGS[3:, UPPER]] += hood * np.array([0.6, 1, 0.5])[:, None, None] * [0, -0.8, 0.9]
        # The scans are mostly of Europeans. A fold over the inner corner comes with a shallow socket.
        fold = rng.random() * (rng.random() < 0.4)
        vertices[RINGS[:4, UPPER], 1] -= fold * FOLD
        socket = vertices[:, 2] - BALL
        vertices[:, 2] -= 0.45 * fold * np.maximum(socket - 2, 0)

        share = rng.random() ** 2 / 2
        first, second = self.skins[rng.choice(skins, 2)]
        skin = (first ** (1 - share) * second**share) ** rng.uniform(0.7, 1.3)
        skin *= np.exp(rng.uniform(np.log(0.13), np.log(0.55))) / np.median(skin[0, ::8, ::8])
        eyeball = self.eyeballs[rng.integers(len(self.eyeballs))]
        radius = np.hypot(*(np.indices(eyeball.shape) / (TEXTURE - 1) - 0.5))
        inside = np.clip((0.145 - radius) / 0.012, 0, 1)
        pupil = np.clip((radius - rng.uniform(0.035, 0.075)) / 0.008, 0.1, 1)
        # The scan's pupil is wide: the iris is filled in, so that a smaller one can be drawn.
        tone = eyeball[(radius > 0.08) & (radius < 0.13)].mean()
        iris = np.where(radius < 0.075, 1, eyeball / tone) * pupil * 0.008 * 24 ** (rng.random() ** 1.8)
        white = eyeball ** rng.uniform(0.3, 1) * np.exp(rng.uniform(np.log(0.14), np.log(0.6)))
        return Person(
            vertices,
            np.float32(skin),
            np.float32(white + inside * (iris - white)),
            size=rng.normal(61.5, 3.5),
            lids=rng.normal([[0.02, 0.77], [0.01, 0.3]], [[0.09, 0.1], [0.06, 0.08]]),
            slide=rng.normal(2.6, 0.6),
            iris=rng.normal(6.05, 0.3),
            kappa=rng.normal([-0.03, 0], 0.02),
            lashes=np.r_[rng.uniform([3.5, 0.1, -0.75, 0.2], [9.5, 0.8, -0.1, 1.2]), rng.random(2) ** [3, 1]],
        )

    def surface(self, vertices: Array) -> Array:
        """Return the subdivided mesh's points (P, 3) for the control `vertices` (V, 3)."""
        points = self.smooth @ np.float32(vertices)
        points[self.halfway :, 0] = 2 * points[:, 0].max() - 0.6 - points[self.halfway :, 0]
        return np.asarray(points)


def posed(person: Person, within: Array, closed: float, rng: np.random.Generator) -> Array:
    """Return `person`'s control vertices (V, 3), with the lids moved for a gaze and a blink.

    within: the eye's yaw and pitch relative to the head
    closed: from 0 for open to 1 for shut
    """
    vertices = person.vertices.copy()
    rings = vertices[RINGS]
    elevation, reach = np.arctan2(rings[..., 1], rings[..., 2]), np.hypot(rings[..., 1], rings[..., 2])
    gap = np.maximum(elevation[0, UPPER] - elevation[0, LOWER], 0.01)
    # The lids move most in the middle, and open a little wider where the cornea lies under them.
    profile = np.minimum(gap / gap[4:6].mean(), 1.1) * np.array([0.3, 0.5, 0.9, 1, 1, 1, 1, 0.9, 0.7])
    bulge = 0.1 * within[0] * rings[0, UPPER, 0] / BALL
    squint = 0.3 * rng.random() ** (2 if closed else 6)  # A wink or a yawn squeezes the lids shut.
    rest, following = person.lids.T
    moves = rest + following * within[1] + rng.normal([-0.5 * squint, squint], [0.025, 0.012])
    upper, lower = profile * (moves[0] + bulge), profile * (moves[1] - 0.4 * bulge)
    left = gap + upper - lower
    shut = np.where(left < 0, 1, 1.08 * closed) * left
    elevation[:, UPPER] += UPPER_FOLLOWING * (upper - 0.88 * shut)
    elevation[:, LOWER] += LOWER_FOLLOWING * (lower + 0.12 * shut)
    rings[..., 1], rings[..., 2] = reach * np.sin(elevation), reach * np.cos(elevation)
    rings[..., 1] += LOWER_FOLLOWING * (person.slide * within[1] - 0.8 * closed)

    radius = np.linalg.norm(rings, axis=-1)
    sink = np.where(np.isin(np.arange(20), [0, 1, 2, 18, 19]), 0, BALL + 0.15 - radius[0])
    clear = BALL + np.array([0.15, 0.8, 1.2, 1.2, 1.2, 1.2])[:, None]
    vertices[RINGS] = rings * (np.maximum(radius + LOWER_FOLLOWING * sink, clear) / radius)[..., None]
    for vertex, ends in CARUNCLE.items():
        vertices[vertex] += (vertices - person.vertices)[list(ends)].mean(axis=0)
    return vertices


def lashes(person: Person, vertices: Array, rng: np.random.Generator) -> Array:
    """Return random lashes on both lids of the posed `vertices`, as polylines (hairs, 4 points, 3)."""
    length, _, tilt, curl, *_ = person.lashes
    hairs = []
    for edge, count, scale, side in ((slice(3, 11), 110, 1, 1), (slice(11, 17), 30, 0.5, -1)):
        line = 0.75 * vertices[RINGS[1, edge]] + 0.25 * vertices[RINGS[2, edge]]
        along = rng.random(count)
        roots = np.column_stack([np.interp(along, np.linspace(0, 1, len(line)), axis) for axis in line.T])
        pitch = np.arctan2(roots[:, 1], roots[:, 2]) + side * (tilt if side > 0 else 0.1)
        pitch = (pitch + rng.normal(0, 0.12, count))[:, None] + side * curl * np.array([0, 0.5, 1])
        sideways = (roots[:, :1] / 22 + rng.normal(-0.1, 0.15, (count, 1))) * np.ones(3)
        lengths = scale * length / 3 * (0.5 + 0.5 * np.sin(np.pi * along)) * rng.uniform(0.6, 1.1, count)
        steps = np.stack([sideways, np.sin(pitch), np.cos(pitch)], axis=-1) * lengths[:, None, None]
        hairs.append(np.concatenate([roots[:, None], steps], axis=1).cumsum(axis=1))
    return np.concatenate(hairs)


def _texture_places(path: Path) -> Array:
    """Return the texture coordinates (V, 2) in a 3DS file with one mesh."""
    # Chunk 0x4140 has the coordinates. It lies within the main (0x4D4D), editor (0x3D3D), object (0x4000)
    # and mesh (0x4100) chunks, which are entered. All others are skipped.
    data, at = path.read_bytes(), 0
    while True:
        kind, length = struct.unpack_from("<HI", data, at)
        if kind == 0x4140:
            return np.frombuffer(data[at + 8 : at + length], "<f4").reshape(-1, 2)
        if kind == 0x4000:  # An object, whose name comes before its parts.
            at = data.index(0, at + 6) + 1
        else:
            at += 6 if kind in (0x4D4D, 0x3D3D, 0x4100) else length


def _grey(path: Path) -> Floats:
    """Return the picture at `path` as linear reflectance from 0 to 1, (TEXTURE, TEXTURE)."""
    small = cv2.resize(
        cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), (TEXTURE,) * 2, interpolation=cv2.INTER_AREA
    )
    return np.float32((small / 255) ** 2.2)


def _skin(path: Path) -> Floats:
    """Return a skin's reflectance, with the eye's black hole filled lest it darken the lids' edges."""
    skin = _grey(path)
    hole = cv2.dilate(cv2.erode(np.uint8(skin < 1e-4), np.ones((3, 3))), np.ones((5, 5)))
    return np.asarray(cv2.inpaint(255 * skin, hole, 2, cv2.INPAINT_NS).clip(0.5, 255) / 255, np.float32)
