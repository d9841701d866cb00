"""This module checks and converts the pictures that edgegaze accepts: uint8, grey or BGR."""

from typing import Any

import cv2
import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.errors import InputError
from edgegaze.kernels.imaging.sampling import MAX_SIDE


def checked(image: Any, name: str = "the image") -> Bytes:
    """Return `image` as (height, width) or (height, width, 3), without a copy. Alpha is dropped.

    Raises an `InputError`, which calls it `name`, unless it is a uint8 array with 1, 3 or 4 channels and
    sides of 1 to `MAX_SIDE` pixels.
    """
    if not isinstance(image, np.ndarray):
        raise InputError(f"{name} must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8:
        raise InputError(f"{name} must have the dtype uint8, not {image.dtype}")
    if image.ndim != 2 and image.shape[2:] not in ((1,), (3,), (4,)):
        raise InputError(f"{name} must be grey (height, width) or BGR (height, width, 3), not {image.shape}")
    if not 1 <= min(image.shape[:2]) <= max(image.shape[:2]) <= MAX_SIDE:
        raise InputError(f"{name} must have sides of 1 to {MAX_SIDE} pixels, not {image.shape[:2]}")
    if image.ndim == 2:
        return image
    return image[:, :, 0] if image.shape[2] == 1 else image[:, :, :3]


def grey(image: Bytes) -> Bytes:
    """Return a BGR `image` converted to grey (height, width), or a grey one as it is."""
    return image if image.ndim == 2 else np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def row_major(image: Bytes) -> Bytes:
    """Return `image`, or a copy with adjacent pixels in each row if it is a turned view, as from `np.rot90`.

    A search reads all of a frame many times, which is several times as slow across its memory.
    """
    return np.ascontiguousarray(image) if abs(image.strides[1]) > abs(image.strides[0]) else image


def resized(image: Bytes, scale: float) -> Bytes:
    """Return `image` with both sides scaled by exactly `scale`, but to no less than one pixel."""
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    across, down = (max(scale, 1 / side) for side in image.shape[1::-1])
    return np.asarray(cv2.resize(image, None, fx=across, fy=down, interpolation=method), np.uint8)


def any_layout(dimensions: int = 2) -> Bytes:
    """Return a dummy frame whose Numba type fits any strides, with 2 `dimensions` for grey or 3 for BGR.

    `kernels.support.jit.bind` compiles a kernel for the types of example arguments. Code that is compiled for
    this example takes padded, flipped and read-only frames too.
    """
    return np.broadcast_to(np.uint8(0), (3,) * dimensions)


def noise_of(image: Bytes) -> float:
    """Return the standard deviation of the noise in a grey or BGR `image`, in grey levels.

    The filter is that of Immerkær, "Fast Noise Variance Estimation", which gives zero on smooth shading. Its
    median response is taken, so that edges count for little.
    """
    taps = np.array([1, -2, 1], np.float32)
    responses = cv2.sepFilter2D(grey(image), cv2.CV_16S, taps, taps)[::2, ::2]
    # The filter's norm is 6, and half of a normal distribution lies within 0.6745 standard deviations.
    return float(np.median(np.abs(responses))) / 6 / 0.6745
