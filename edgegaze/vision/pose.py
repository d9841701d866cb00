"""This module builds and transforms poses, the eight numbers that place a face in a frame.

`kernels.appearance.follow` defines them.
"""

import numpy as np

from edgegaze.arrays import Array
from edgegaze.kernels.appearance.follow import POSE_SIZE, STRETCH, A, B, X, Y


def from_eyes(eyes: Array) -> Array:
    """Return the undistorted pose (8,) with its `eyes` at (2, 2) pixels, the picture's left first."""
    pose = np.zeros(POSE_SIZE)
    pose[[X, Y]] = (eyes[0] + eyes[1]) / 2
    pose[[A, B]] = eyes[1] - eyes[0]
    return pose


def places(pose: Array) -> tuple[float, float, float, float]:
    """Return x and y of the picture's left eye and then of the right, in pixels: `from_eyes` inverted."""
    x, y, across, down = pose[:4].tolist()
    return x - across / 2, y - down / 2, x + across / 2, y + down / 2


def size(pose: Array) -> float:
    """Return the distance between the eyes of `pose`, in pixels."""
    return float(np.hypot(pose[A], pose[B]))


def moved(pose: Array, step: Array) -> Array:
    """Return `pose` after a `step` (8,), whose first four entries are in the face's own axes and size."""
    axis = complex(pose[A], pose[B])
    shift, growth = axis * complex(step[X], step[Y]), axis * complex(step[A], step[B])
    result: Array = pose + np.array([shift.real, shift.imag, growth.real, growth.imag, *step[STRETCH:]])
    return result


def rescaled(pose: Array, scale: float) -> Array:
    """Return the `pose` of the same face in a frame that is resized by `scale`."""
    result = pose.copy()
    result[[X, Y]] = (pose[[X, Y]] + 0.5) * scale - 0.5
    result[[A, B]] *= scale
    return result
