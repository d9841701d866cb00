"""Poses: the eight numbers that place a face in a frame. kernels/appearance/follow.py defines them."""

import numpy as np

from edgegaze.arrays import Array
from edgegaze.kernels.appearance.follow import POSE_SIZE, STRETCH, A, B, X, Y


def from_eyes(eyes: Array) -> Array:
    """The upright pose with its eyes at (2, 2) pixels, the picture's left first."""
    pose = np.zeros(POSE_SIZE)
    pose[[X, Y]] = (eyes[0] + eyes[1]) / 2
    pose[[A, B]] = eyes[1] - eyes[0]
    return pose


def places(pose: Array) -> tuple[float, float, float, float]:
    """The inverse of `from_eyes`, flat."""
    x, y, across, down = pose[:4].tolist()
    return x - across / 2, y - down / 2, x + across / 2, y + down / 2


def size(pose: Array) -> float:
    """Pixels between the eyes."""
    return float(np.hypot(pose[A], pose[B]))


def moved(pose: Array, step: Array) -> Array:
    """`pose` after a step of eight numbers, of which the first four are in the face's own units."""
    axis = complex(pose[A], pose[B])
    shift, growth = axis * complex(step[X], step[Y]), axis * complex(step[A], step[B])
    result: Array = pose + np.array([shift.real, shift.imag, growth.real, growth.imag, *step[STRETCH:]])
    return result


def rescaled(pose: Array, scale: float) -> Array:
    """The same face in a frame resized by `scale`."""
    result = pose.copy()
    result[[X, Y]] = (pose[[X, Y]] + 0.5) * scale - 0.5
    result[[A, B]] *= scale
    return result
