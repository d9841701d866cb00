"""This module makes the pools of photographed eyes and faces from FairFace, with model-labelled angles.

The *mesh* is MediaPipe's face mesh, and the *teachers* are Intel's head-pose and gaze networks. Their
`readings` are (N, 2, 4): for the face and for its mirror image, the head's yaw and pitch and then the gaze's.
`label.py` computes both, and `pool.py` defines pools and units.

Over a quarter of the people look into the camera. They show the teachers' bias at each head pose.
"""

from pathlib import Path

import cv2
import numpy as np

from edgegaze.arrays import Array
from training.gaze import pool, spectacles
from training.gaze.pool import MIRROR
from training.gaze.turning import VIEWS, turned_views

CORNERS, IRISES, UPPER_LIDS, LOWER_LIDS = [[33, 133], [263, 362]], [468, 473], [159, 386], [145, 374]
"""The mesh's landmark indices, the picture's left eye first. Each eye's outer corner precedes its inner."""
RIGID = [
    10, 151, 9, 8, 168, 6, 197, 195, 5, 4, 1, 2, 33, 133, 362, 263, 234, 454, 127, 356, 116, 345, 98, 327,
]  # fmt: skip
"""The mesh's landmarks that expressions hardly move, from which the head's pose is found."""
SOURCES = "real-sources.npz"
"""The file in the working folder that says where each row of the pools came from: see `make`."""
TEACHER_GAIN = np.array([0.92, 0.72])
"""The share of a rendered eye's turn that the gaze teacher reports, in yaw and in pitch. Raising it shrinks
the labels."""
IRIS_SWING = 0.15
"""Face sizes that the iris moves per radian of gaze. Raising it shrinks the yaw that the irises give."""
SHUT_GAP = 0.02
"""Face sizes that the mesh leaves between shut lids. Raising it labels eyes as less open."""


def upright(points: Array) -> tuple[Array, Array, Array]:
    """Return the eyes' centres, the faces' axes and the upright meshes, for `points` (N, 478, 3) in pixels.

    The centres (N, 2, 2) are in pixels. An axis (N, 2) is the `across` of `pool.patch`. The upright meshes
    (N, 478, 3) have no roll, and are in face sizes from between the eyes, with y down.
    """
    eyes = points[:, CORNERS].mean(axis=2)
    line = eyes[:, 1] - eyes[:, 0]
    size = np.linalg.norm(line, axis=1, keepdims=True)
    unit = line[:, :2] / np.linalg.norm(line[:, :2], axis=1, keepdims=True)
    x, y, z = np.moveaxis(points - eyes.mean(axis=1, keepdims=True), -1, 0) / size
    cos, sin = unit[:, :1], unit[:, 1:]
    return eyes[..., :2], unit * size, np.stack([x * cos + y * sin, y * cos - x * sin, z], axis=-1)


def head_poses(meshes: Array, taught: Array) -> Array:
    """Return the heads' yaw and pitch (N, 2), from upright `meshes` and the teacher's poses `taught` (N, 2).

    Each mesh is aligned with the mean frontal one by orthogonal Procrustes. The teacher's pitch is mixed in.
    Its yaw is not, because it sticks at zero.
    """
    shapes = (meshes[:, RIGID] - meshes[:, RIGID].mean(axis=1, keepdims=True)) * [1, -1, -1]
    frontal = np.abs(taught[:, 0]) < 0.1
    left, _, right = np.linalg.svd(np.einsum("nki,kj->nij", shapes, shapes[frontal].mean(axis=0)))
    yaw, pitch = pool.angles((left @ right)[:, :, 2]).T
    return np.column_stack(
        [1.08 * yaw, 0.6 * pitch + 0.55 * (taught[:, 1] - taught[frontal, 1].mean()) - 0.04]
    )


def gaze_labels(readings: Array, iris_x: Array, head: Array, lenses: Array) -> tuple[Array, Array, Array]:
    """Return the gaze (N, 2), its sigma (N,), and the chance (N,) that it is into the camera.

    iris_x: (N,), the irises' mean x from the eyes' centres, in face sizes
    head: (N, 2), the heads' yaw and pitch
    lenses: (N,), the chance of spectacles

    The evidence is the teacher's yaw and pitch, and the yaw that the mesh's irises give.
    Expectation-maximisation fits it with two Gaussians: a narrow one for those who look at the camera, and a
    wide one. The narrow one's mean is the bias, which depends on the head's pose and on spectacles, and is
    subtracted from every label. Labelling its members as exactly zero would teach the network to ignore small
    turns.
    """
    taught = readings[..., 2:].mean(axis=1)
    evidence = np.column_stack([taught / TEACHER_GAIN, iris_x / IRIS_SWING + 0.6 * np.sin(head[:, 0])])
    # The teacher was given its own reading of the head, so its bias follows that too.
    own_head = readings[..., :2].mean(axis=1)
    poses = np.column_stack([np.sin(head), np.sin(head) * lenses[:, None], own_head, np.ones(len(head))])
    chance = np.exp(-0.5 * ((evidence / [0.08, 0.2, 0.1]) ** 2).sum(axis=1))
    for _ in range(30):
        clouds = []
        for weights in (chance, 1 - chance):
            weighted = poses.T * weights
            residual = evidence - poses @ np.linalg.solve(weighted @ poses, weighted @ evidence)
            spread = np.cov(residual.T, aweights=weights)
            distance = (residual @ np.linalg.inv(spread) * residual).sum(axis=1)
            clouds.append((residual, weights.sum() * np.exp(-distance / 2) / np.sqrt(np.linalg.det(spread))))
        chance = clouds[0][1] / (clouds[0][1] + clouds[1][1] + 1e-30)
    unbiased = clouds[0][0]
    away = np.column_stack([0.6 * unbiased[:, 0] + 0.4 * unbiased[:, 2], unbiased[:, 1]])
    sigma = np.hypot(0.11, 0.15 * np.abs(head[:, 0]))
    sigma = np.hypot(sigma, 0.2 * np.linalg.norm(readings[:, 0, 2:] - readings[:, 1, 2:], axis=1))
    return away, sigma, chance


def eye_labels(meshes: Array, readings: Array, head: Array, lenses: Array) -> tuple[Array, Array]:
    """Return the eyes' `EYE_LABELS` (N, 2), and each face's chance (N,) of looking into the camera.

    `meshes` come from `upright`. The other parameters are as in `gaze_labels`.
    """
    centres = meshes[:, CORNERS].mean(axis=2)
    iris, upper, lower = (meshes[:, marks] - centres for marks in (IRISES, UPPER_LIDS, LOWER_LIDS))
    gaze, noise, chance = gaze_labels(readings, iris[..., 0].mean(axis=1), head, lenses)
    gap = np.linalg.norm(upper - lower, axis=-1)
    labels = np.empty((len(meshes), 2), pool.EYE_LABELS)
    labels["gaze"], labels["head"] = gaze[:, None] * MIRROR, head[:, None] * MIRROR
    labels["noise"], labels["spectacles"] = noise[:, None], lenses[:, None]
    measured = pool.openness_of(1.17 * (gap - SHUT_GAP), (gaze - head)[:, 1:])
    # The mesh often leaves a shut eye a third open.
    labels["openness"] = np.interp(measured, [0, 0.33, 0.7, 1.5], [0, 0.06, 0.64, 1.4])
    labels["marks"] = np.concatenate([iris[..., :2] * MIRROR, upper[..., 1:2], lower[..., 1:2]], axis=-1)
    labels["visible"] = np.where(labels["head"][..., 0] > -0.95, 1, np.nan)
    return labels, chance


def read_labels(work: Path) -> tuple[Array, ...]:
    """Return what `label.label` saved in `work`: file names (N,), meshes (N, 478, 3) and readings."""
    shards = [np.load(path) for path in sorted(work.glob("labels-*.npz"))]
    return tuple(np.concatenate([shard[key] for shard in shards]) for key in shards[0].files)


def make(fairface: Path, work: Path, seed: int) -> tuple[pool.Pool, pool.Pool]:
    """Return the pools of eyes and of faces, from the portraits in `fairface` and their labels in `work`.

    It also writes `SOURCES`, with each row's file name ("files"), the gaze teacher's uncorrected yaw and
    pitch ("teacher"), and the chance of looking into the camera ("chance").
    """
    files, points, readings = read_labels(work)
    eyes, across, meshes = upright(points)
    head = head_poses(meshes, readings[..., :2].mean(axis=1))
    rng, poses = np.random.default_rng(seed), np.empty((len(files), VIEWS, 2), np.float32)
    eye_patches = np.empty((len(files), 2, *pool.EYE_PATCH), np.uint8)
    face_patches = np.empty((len(files), VIEWS, *pool.FACE_PATCH), np.uint8)
    for row, file in enumerate(files):
        image = cv2.imread(str(fairface / file), cv2.IMREAD_GRAYSCALE)
        eye_patches[row] = pool.eye_patches(image, eyes[row], across[row])
        face = pool.face_patch(image, eyes[row], across[row])
        face_patches[row], poses[row] = turned_views(face, meshes[row], head[row], rng)
    labels, chance = eye_labels(meshes, readings, head, spectacles.chances(eye_patches, head))
    np.savez(work / SOURCES, files=files, teacher=readings[..., 2:].mean(axis=1), chance=chance)
    # Behind dark glasses the teachers only guess. Deep shadow looks much the same, so this is no proof.
    middles, cheeks = eye_patches[..., 24:42, 24:60].mean(axis=(1, 2, 3)), face_patches[:, 0, 51:61, 30:66]
    labels["visible"][middles < 0.4 * cheeks.mean(axis=(1, 2))] = np.nan
    return pool.Pool(eye_patches, labels), pool.Pool(face_patches, poses)
