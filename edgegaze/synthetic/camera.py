"""This module simulates a pinhole camera and its noisy sensor."""

from functools import cache
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.errors import InputError
from edgegaze.kernels.imaging.render import expose
from edgegaze.synthetic.features import generator

LONGEST_SIDE = 8192
"""The limit on a picture's width and height, in pixels. It must stay well under the length of
`_noise_table()`, from which each row takes its noise. Changing it changes the noise for a given seed."""


class Pinhole(NamedTuple):
    """A pinhole camera's focal length and principal point, in pixels. Pixel centres lie at whole numbers."""

    focal_length: float
    centre_x: float
    centre_y: float

    def project(self, points: Array) -> Array:
        """Return the pixel positions (..., 2) of `points` (..., 3) in the camera's frame."""
        centre = np.array([self.centre_x, self.centre_y])
        return np.asarray(points[..., :2] / points[..., 2:] * self.focal_length + centre)

    def window(self, left: int, top: int, samples: int) -> "Pinhole":
        """Return the camera of a crop that starts at pixel (`left`, `top`) and is supersampled.

        Each pixel is split into `samples` by `samples`.
        """
        return Pinhole(
            self.focal_length * samples,
            (self.centre_x - left + 0.5) * samples - 0.5,
            (self.centre_y - top + 0.5) * samples - 0.5,
        )


def check_size(size: tuple[int, int]) -> None:
    """Raise an `InputError` unless both sides of `size` are 1 to `LONGEST_SIDE` pixels."""
    if not all(1 <= side <= LONGEST_SIDE for side in size):
        raise InputError(f"a picture's width and height must be 1 to {LONGEST_SIDE} pixels, not {size}")


def record(picture: Floats, gain: float, noise: float, seed: int) -> Bytes:
    """Return the 8-bit image (h, w) that the sensor makes of `picture`.

    picture: (h, w), brightness from 0 to 1
    gain: the factor on the brightness
    noise: the standard deviation of the Gaussian noise, in grey levels
    seed: chooses the noise
    """
    image = np.empty(picture.shape, np.uint8)
    starts = generator(seed, purpose=3).integers(len(_noise_table()) - LONGEST_SIDE, size=len(image))
    expose(picture, 255.0 * gain, float(noise), _noise_table(), starts, image)
    return image


@cache
def _noise_table() -> Floats:
    """Return a cached table of 2**17 standard normal values, from which each row takes a random slice.

    Drawing new noise for every pixel would take as long as rendering the face.
    """
    return generator(0, purpose=4).standard_normal(1 << 17, np.float32)
