"""This module renders the pool of scanned heads, whose poses are exact out to profile.

MediaPipe's face mesh and Intel's head-pose network both read a true profile as 35 to 60 degrees, so
photographs cannot teach large turns. Here each head is a shape from ICT-FaceKit (Li and others, "Learning
Formation of Physically-Based Face Attributes", 2020), textured with a frontal photograph, with drawn hair and
spectacles. `pool.py` defines pools, patches and face sizes.

Points are in face sizes from between the eyes: x to the picture's right, y up and z toward the camera.
"""

import json
from pathlib import Path

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from training.gaze import fairface, pool
from training.gaze.eye_render import FAR, compiled, rasterise, vertex_normals
from training.gaze.pool import FACE_DENSITY, FACE_DROP, FACE_PATCH
from training.gaze.scenes import Scenes

VIEWS = 4
"""The poses rendered of each head. Raising it makes the pool larger."""
SAMPLES = 2
"""Rendered pixels per pixel of the patch, along each side. Raising it aliases less, and is slower."""
SKIN, MOUTH, EYEBALLS = np.r_[:11248], np.r_[11248:13294], np.r_[21451:22221, 23021:23791]
"""The vertices of each part that is drawn."""
LANDMARKS = {
    0: 127, 2: 93, 4: 172, 6: 149, 8: 152, 10: 378, 12: 397, 14: 323, 16: 356, 17: 70, 19: 105, 21: 107,
    22: 336, 24: 334, 26: 300, 27: 168, 30: 4, 31: 98, 33: 2, 35: 327, 36: 33, 37: 160, 38: 158, 39: 133,
    40: 153, 41: 144, 42: 362, 43: 385, 44: 387, 45: 263, 46: 373, 47: 380, 48: 61, 51: 0, 54: 291, 57: 17,
}  # fmt: skip
"""From the 68 points of Multi-PIE, which the kit lists, to the same places in MediaPipe's mesh."""
CORNERS = [[36, 39], [42, 45]]
"""Each eye's two corners, among the 68 points of Multi-PIE."""
EXPRESSIONS = (("jawOpen",), ("mouthSmile_L", "mouthSmile_R"), ("browInnerUp_L", "browInnerUp_R"))
"""The kit's blend shapes that are summed for an open jaw, a smile and raised brows."""
LEVEL_PITCH = 0.0
"""Radians by which the kit's head is raised to look as level as the mean photograph. Raising it tilts every
render up without changing its label."""


class HeadModel:
    """The kit's linear model of identities and expressions, loaded from `folder`, a copy of ICT-FaceKit."""

    def __init__(self, folder: Path) -> None:
        folder = folder / "FaceXModel"
        neutral = _vertices(folder / "generic_neutral_mesh.obj")
        kept = np.r_[SKIN, MOUTH, EYEBALLS]
        points = json.loads((folder / "vertex_indices.json").read_text())["idx_to_landmark_verts"]
        self.corners, self.landmarks = np.array(points)[CORNERS], np.array(points)[list(LANDMARKS)]
        eyes = neutral[self.corners].mean(axis=1)
        size = np.linalg.norm(eyes[1] - eyes[0])

        def change(name: str) -> Floats:
            """Return the kept vertices' offsets (V, 3) from the neutral head in the shape `name`."""
            return np.float32((_vertices(folder / f"{name}.obj") - neutral)[kept] / size)

        self.mean = np.float32((neutral[kept] - eyes.mean(axis=0)) / size)
        self.modes = np.array([change(path.stem) for path in sorted(folder.glob("identity*.obj"))])
        self.expressions = np.array([sum(map(change, names)) for names in EXPRESSIONS])
        numbers = np.full(len(neutral), -1)
        numbers[kept] = range(len(kept))
        triangles = numbers[_triangles(folder / "generic_neutral_mesh.obj")]
        self.triangles = triangles[(triangles >= 0).all(axis=1)]
        self.spline = _thin_plate_spline(self.mean[self.landmarks, :2], self.mean[:, :2])
        self.outward = vertex_normals(self.mean, self.triangles)

    def shape(self, differences: Array, rng: np.random.Generator) -> Floats:
        """Return the vertices (V, 3) of a random head that resembles a photographed one.

        Its `LANDMARKS` differ from the mean head's by about `differences` (landmarks, 3).
        """
        effects = self.modes[:, self.landmarks].reshape(len(self.modes), -1)
        prior = rng.normal(0, 0.9, len(self.modes))
        misses = differences.ravel() - prior @ effects
        weights = prior + np.linalg.solve(
            effects @ effects.T + 0.06**2 * np.eye(len(prior)), effects @ misses
        )
        vertices = self.mean + np.tensordot(np.float32(weights), self.modes, 1)
        eyes = vertices[self.corners].mean(axis=1)
        return np.float32((vertices - eyes.mean(axis=0)) / np.linalg.norm(eyes[1] - eyes[0]))

    def tones(self, photograph: Bytes, landmarks: Array, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return each vertex's grey level (V,), and its share (V,) of randomly drawn hair.

        `photograph` is a grey frontal portrait, and `landmarks` (landmarks, 2) are its `LANDMARKS` in pixels.
        """
        places = np.float32(self.spline @ landmarks)[None]
        seen = cv2.remap(photograph, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
        x, y, z = self.mean.T
        skin = np.median(seen[(abs(x) < 0.8) & (abs(y + 0.5) < 0.25) & (z > -0.3)])
        # A frontal photograph does not show the sides, where it has only the background.
        shown = np.clip((z + rng.uniform(0.6, 0.85)) / 0.3, 0, 1)
        tones = shown * seen + (1 - shown) * skin * rng.uniform(0.7, 1)
        tones[MOUTH] *= 0.25
        fringe, temple, nape = rng.uniform(0.35, 1.2), rng.uniform(0.45, 1.1), rng.uniform(-2.5, 0.3)
        is_ear = (abs(x) > 1.2) & (abs(y + 0.15) < 0.55) & (abs(z + 1.45) < 0.4) & (nape > -1.2)
        inside = np.maximum(y - fringe + rng.normal(0, 0.25) * x, np.minimum(-z - temple, y - nape))
        hair = np.clip(inside / 0.12, 0, 1) * ~is_ear * (rng.random() < 0.93)
        hair[len(SKIN) :] = 0
        strands = (
            skin * 1.3 * rng.uniform(0.25, 1) ** 2.5 * np.exp(rng.normal(0, rng.uniform(0.03, 0.3), len(x)))
        )
        return np.float32(tones + hair * (strands - tones)), np.float32(hair)


def spectacle_frame(rng: np.random.Generator) -> Array:
    """Return points (N, 3) along a random pair of spectacles: two rims, the bridge and the arms."""
    angles, along = np.linspace(0, 2 * np.pi, 160), np.linspace(0, 1, 120)[:, None]
    wide, high, ahead, power = rng.uniform([0.36, 0.2, 0.28, 0.5], [0.45, 0.38, 0.42, 1])
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    across, up = (np.sign(circle) * abs(circle) ** power * [wide, high] + [0.55, rng.normal(-0.05, 0.04)]).T
    rim = np.column_stack([across, up, ahead - 0.12 * across**2])
    arm = (1 - along) * rim[12] + along * [1.25, 0.15, -1.3]
    bridge = rim[68] * (1 - along * [1, 0, 0])
    half = np.vstack([rim, arm, bridge])
    return np.vstack([half, half * [-1, 1, 1]])


def random_pose(rng: np.random.Generator) -> Array:
    """Return a random head's yaw and pitch in radians: at a screen half the time, and else passing by."""
    if rng.random() < 0.5:
        return np.radians(rng.normal([0, -2], [24, 15]).clip(-60, 60))
    return np.radians([rng.uniform(-105, 105), np.clip(rng.normal(-4, 21), -60, 55)])


@compiled
def _paint(points: Array, triangles: Array, tones: Floats, wire: Array, pen: Array, picture: Floats) -> None:
    """Draw a mesh over `picture`, and then the points of `wire` that it does not hide.

    `pen` is the wire's half width in pixels, and its grey level.
    """
    depth = np.full(picture.shape, FAR, np.float32)
    owners, shares = np.full(picture.shape, -1, np.int32), np.empty((*picture.shape, 2), np.float32)
    rasterise(points, triangles, depth, owners, shares)
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            index = owners[row, column]
            if index >= 0:
                u, v = shares[row, column, 0], shares[row, column, 1]
                a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
                picture[row, column] = (1 - u - v) * tones[a] + u * tones[b] + v * tones[c]
    for k in range(len(wire)):
        x, y, z = wire[k, 0], wire[k, 1], wire[k, 2]
        for row in range(max(int(y - pen[0]), 0), min(int(y + pen[0]) + 1, picture.shape[0])):
            for column in range(max(int(x - pen[0]), 0), min(int(x + pen[0]) + 1, picture.shape[1])):
                if z > depth[row, column] - 3:
                    picture[row, column] = pen[1]


def _projected(points: Array, turn: Array, distance: float) -> Array:
    """Return `points` (N, 3) in the render's pixels, with y down, after the rotation `turn` (3, 3).

    The camera is `distance` face sizes away.
    """
    turned = points @ np.float32(turn.T)
    turned[:, :2] *= np.float32([1, -1]) * distance / (distance - turned[:, 2:])
    middle = (SAMPLES * FACE_PATCH[0] - 1) / 2
    return (turned - np.float32([0, FACE_DROP, 0])) * (SAMPLES * FACE_DENSITY) + np.float32(
        [middle, middle, 0]
    )


def make(kit: Path, photographs: Path, work: Path, scenes: Scenes, people: int, seed: int) -> pool.Pool:
    """Return a pool with `VIEWS` views of each of `people` heads, and their exact poses.

    kit: a copy of ICT-FaceKit
    photographs: the folder of FairFace's portraits, which are used in order, so that held-out heads wear
        held-out photographs
    work: the working folder, with the portraits' meshes and the pool "real-eyes"
    scenes: the photographs that supply backgrounds
    """
    model, rng = HeadModel(kit), np.random.default_rng(seed)
    files, points, _ = fairface.read_labels(work)
    meshes = fairface.upright(points)[2][:, list(LANDMARKS.values())] * [1, -1, -1]
    labels = pool.Pool.load(work, "real-eyes").labels[:, 0]
    frontal = np.flatnonzero((abs(labels["head"]) < [0.17, 0.2]).all(axis=1) & (labels["spectacles"] < 0.2))
    differences = meshes - meshes[frontal].mean(axis=0)
    patches, poses = (
        np.empty((people, VIEWS, *FACE_PATCH), np.uint8),
        np.empty((people, VIEWS, 2), np.float32),
    )
    for person in range(people):
        row = frontal[person * len(frontal) // people]
        photograph = cv2.blur(cv2.imread(str(photographs / files[row]), cv2.IMREAD_GRAYSCALE), (2, 2))
        tones, hair = model.tones(photograph, points[row, list(LANDMARKS.values()), :2], rng)
        shape = (
            model.shape(differences[row], rng)
            + np.float32(rng.uniform(0, 0.25)) * hair[:, None] * model.outward
        )
        wire = spectacle_frame(rng) if rng.random() < 0.3 else np.empty((0, 3))
        pen = np.array([2.2 * rng.random() ** 2, np.median(tones) * rng.uniform(0.3, 1.1) ** 3])
        for view in range(VIEWS):
            poses[person, view] = yaw, pitch = random_pose(rng)
            turn, distance = (
                pool.rotation(yaw, pitch + LEVEL_PITCH),
                np.exp(rng.uniform(np.log(7), np.log(50))),
            )
            vertices = shape + np.tensordot(
                np.float32(rng.random(3) ** [8, 3, 5] * 0.8), model.expressions, 1
            )
            lamp = pool.direction(*rng.normal([0, 0.4], [0.8, 0.45])) @ turn
            facing = np.maximum(vertex_normals(vertices, model.triangles) @ np.float32(lamp), -0.2)
            lit = np.float32(tones * (1 + rng.uniform(0.1, 0.6) * (facing - 0.6)))
            picture = scenes.background((SAMPLES * FACE_PATCH[0],) * 2, rng)
            mesh, frame = _projected(vertices, turn, distance), _projected(wire, turn, distance)
            _paint(mesh, model.triangles, lit, frame, pen, picture)
            patches[person, view] = cv2.convertScaleAbs(
                cv2.resize(picture, FACE_PATCH, interpolation=cv2.INTER_AREA)
            )
    return pool.Pool(patches, poses)


def _vertices(path: Path) -> Array:
    """Return the vertices (V, 3) of a Wavefront file."""
    return np.loadtxt([line[2:] for line in path.read_text().splitlines() if line.startswith("v ")])


def _triangles(path: Path) -> Array:
    """Return the triangles' vertex indices (T, 3) of a Wavefront file, splitting polygons into fans."""
    lines = (line.split()[1:] for line in path.read_text().splitlines() if line.startswith("f "))
    polygons = ([int(corner.split("/")[0]) - 1 for corner in line] for line in lines)
    return np.array([(each[0], *each[k : k + 2]) for each in polygons for k in range(1, len(each) - 1)])


def _thin_plate_spline(knots: Array, points: Array) -> Array:
    """Return the matrix (P, K) that interpolates values at `knots` (K, 2) to `points` (P, 2)."""

    def terms(places: Array) -> Array:
        """Return the spline's basis (N, K + 3) at `places`: the radial terms, then x, y and 1."""
        squares = ((places[:, None] - knots) ** 2).sum(axis=2)
        return np.column_stack([squares * np.log(squares + 1e-12), places, np.ones(len(places))])

    upper = terms(knots) + 1e-3 * np.eye(len(knots), len(knots) + 3)
    system = np.vstack([upper, np.pad(upper[:, len(knots) :].T, [(0, 0), (0, 3)])])
    return np.asarray(terms(points) @ np.linalg.inv(system)[:, : len(knots)])
