"""This module warps a photographed face to other poses, using the depths of its MediaPipe face mesh.

One picture cannot tell a long nose from a bowed head, so a network that learns from single pictures
understates every turn. Two views of one face, whose difference is exact, teach it the whole of a turn. A pose
is a yaw and pitch in radians. `pool.py` defines patches and face sizes.
"""

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from training.gaze.pool import FACE_DENSITY, FACE_DROP, FACE_PATCH, rotation

VIEWS = 3
"""The number of views that `turned_views` returns. Its code fixes this."""
TURN = np.radians([13, 12])
"""Radians: the standard deviation of a turn in yaw and in pitch. Raising it distorts the face more."""
FARTHEST = np.radians([62, 42])
"""Radians of yaw and pitch beyond which no face is turned. Raising it allows more extreme views."""
MIDDLE = (np.array(FACE_PATCH[::-1]) - 1) / 2 - [0, FACE_DROP * FACE_DENSITY]
"""The pixel between the eyes."""
PIXELS = np.float32(np.dstack(np.indices(FACE_PATCH)[::-1]) - MIDDLE)
"""(h, w, 2): each pixel's x and y from `MIDDLE`."""
Y_DOWN = np.array([1, -1, 1])
"""Flips a vector between y up and y down."""


def depths(mesh: Array) -> Floats:
    """Return a face patch's depth map (h, w), in pixels toward the camera, from its upright `mesh`.

    `mesh` is (478, 3) in face sizes. Beyond the face, the depth continues from its rim.
    """
    places = np.clip(np.round(mesh[:, :2] * FACE_DENSITY + MIDDLE), 0, FACE_PATCH[0] - 1).astype(int)
    sums = np.zeros((*FACE_PATCH, 2), np.float32)
    nearness = np.exp(-3 * mesh[:, 2])  # Of two points on one line of sight, the nearer is seen.
    heights = np.column_stack([-mesh[:, 2] * FACE_DENSITY, np.ones(len(mesh))])
    np.add.at(sums, (places[:, 1], places[:, 0]), heights * nearness[:, None])
    spread = cv2.GaussianBlur(sums, (0, 0), 1.3) + 0.12 * cv2.GaussianBlur(sums, (0, 0), 3.5)
    spread += 4e-4 * np.float32([-np.quantile(mesh[:, 2], 0.95) * FACE_DENSITY, 1])
    return np.asarray(cv2.blur(spread[..., 0] / spread[..., 1], (3, 3)))


def turned(face: Bytes, depth: Floats, head: Array, to: Array) -> Bytes:
    """Return the patch `face`, whose pose is `head` and depth map `depth`, warped to the pose `to`."""
    turn = Y_DOWN[:, None] * (rotation(*to) @ rotation(*head).T) * Y_DOWN
    back = np.linalg.inv(turn[:2, :2])
    flat, parallax = np.float32(PIXELS @ back.T + MIDDLE), np.float32(back @ turn[:2, 2])
    edges = {"interpolation": cv2.INTER_LINEAR, "borderMode": cv2.BORDER_REPLICATE}
    # A pixel's source depends on the depth at that source, so it is found by damped fixed-point iteration.
    height = depth
    for _ in range(4):
        height = 0.3 * height + 0.7 * cv2.remap(depth, flat - height[..., None] * parallax, None, **edges)
    sources = flat - cv2.blur(height, (3, 3))[..., None] * parallax
    return np.asarray(cv2.remap(face, sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))


def turned_views(face: Bytes, mesh: Array, head: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the patch `face` and two randomly turned views (VIEWS, h, w), and their poses (VIEWS, 2).

    `head` is the face's own pose, and `mesh` is as in `depths`.
    """
    depth, turn = depths(mesh), np.clip(rng.normal(0, TURN), -1.7 * TURN, 1.7 * TURN)
    limits = np.maximum(FARTHEST, np.abs(head))
    poses = np.clip(
        [head, head + turn, head - turn * rng.uniform(0.3, 1) * [rng.choice([-1, 1]), 1]], -limits, limits
    )
    return np.array([face, *(turned(face, depth, head, pose) for pose in poses[1:])]), poses
