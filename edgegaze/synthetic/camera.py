"""A pinhole camera and its sensor."""

from functools import cache
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.errors import InputError
from edgegaze.kernels.imaging.render import expose
from edgegaze.synthetic.features import generator

LONGEST_SIDE = 8192


class Pinhole(NamedTuple):
    """In pixels, whose centres lie at whole numbers."""

    focal_length: float
    centre_x: float
    centre_y: float

    def project(self, points: Array) -> Array:
        """(..., 3) in the camera's frame -> (..., 2) pixels."""
        centre = np.array([self.centre_x, self.centre_y])
        return np.asarray(points[..., :2] / points[..., 2:] * self.focal_length + centre)

    def window(self, left: int, top: int, samples: int) -> "Pinhole":
        """The same view from pixel (left, top) on, with each pixel split into `samples` by `samples`."""
        return Pinhole(
            self.focal_length * samples,
            (self.centre_x - left + 0.5) * samples - 0.5,
            (self.centre_y - top + 0.5) * samples - 0.5,
        )


def check_size(size: tuple[int, int]) -> None:
    if not all(1 <= side <= LONGEST_SIDE for side in size):
        raise InputError(f"a picture's width and height must be 1 to {LONGEST_SIDE} pixels, not {size}")


def record(picture: Floats, gain: float, noise: float, seed: int) -> Bytes:
    """Grey levels from brightness of 0 to 1, with Gaussian noise of `noise` levels."""
    image = np.empty(picture.shape, np.uint8)
    starts = generator(seed, purpose=3).integers(len(_grain()) - LONGEST_SIDE, size=len(image))
    expose(picture, 255.0 * gain, float(noise), _grain(), starts, image)
    return image


@cache
def _grain() -> Floats:
    """Noise drawn once: drawing it for every pixel would cost as much as the face."""
    return generator(0, purpose=4).standard_normal(1 << 17, np.float32)
