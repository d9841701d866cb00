"""This module estimates which photographs show spectacles.

A lens for short sight shrinks the eye behind it and the turns that it makes, by as much as a third. A network
that is not trained for this mistakes that share of every turn of the head for gaze.
"""

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from training.gaze.pool import EYE_DENSITY, EYE_PATCH

PLAIN_BRIDGE = 0.4
"""The second difference of log brightness above which a line across the nose is seldom anything but the
bridge of spectacles. Raising it marks fewer photographs, more surely."""


def chances(patches: Bytes, heads: Array) -> Array:
    """Return the chance of spectacles (N,) for eye `patches` (N, 2, h, w) and `heads` (N, 2) in radians.

    `heads` holds yaw and pitch. A clear bridge marks out most spectacles. A ridge regression from the edges
    around the eyes to those marks finds the rest.
    """
    marked = np.array(
        [_bridge(pair, yaw) > PLAIN_BRIDGE for pair, yaw in zip(patches, heads[:, 0], strict=True)]
    )
    edges = np.array([_edges(left) + _edges(right) for left, right in patches])
    edges = (edges - edges.mean(axis=0)) / (edges.std(axis=0) + 1e-6)
    weights = np.linalg.solve(edges.T @ edges + 0.05 * len(edges) * np.eye(edges.shape[1]), edges.T @ marked)
    return np.asarray(np.clip((edges @ weights + 0.15 * marked - 0.1) / 0.2, 0, 1))


def _bridge(pair: Bytes, yaw: float) -> float:
    """Return the strength of the clearest horizontal line across the nose, in a `pair` of eye patches.

    The nose's bridge stands before the eyes, and so moves toward the far one as the head turns by `yaw`.
    """
    column = (EYE_PATCH[1] - 1) / 2 + EYE_DENSITY * (0.5 * np.cos(yaw) - 0.16 * abs(np.sin(yaw)))
    profile = np.log(pair[int(yaw > 0), 10:46, int(column) - 4 : int(column) + 5].mean(axis=1) + 10)
    return float(np.abs(profile[4:] + profile[:-4] - 2 * profile[2:-2]).max())


def _edges(eye: Bytes) -> Array:
    """Return a coarse, flattened map (224,) of difference-of-Gaussians edge strength in an `eye` patch."""
    levels = np.log(eye + np.float32(10))
    lines = np.abs(cv2.GaussianBlur(levels, (0, 0), 0.8) - cv2.GaussianBlur(levels, (0, 0), 2))
    return np.sqrt(cv2.resize(lines, (14, 16), interpolation=cv2.INTER_AREA)).ravel()
