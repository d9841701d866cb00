"""From a crop's grey levels to a vector that lighting changes little."""

import numpy as np

from edgegaze.kernels.support.fastmath import dot, log, total
from edgegaze.kernels.support.jit import Floats, kernel

f32 = np.float32
# The logarithm is taken of pixel + FLOOR * mean + 1, which keeps the noise of dark pixels small.
FLOOR = 0.1
LEAST_VARIANCE = 1e-6


def trends_of(columns: int, rows: int, *, sloped: bool) -> Floats:
    """Orthonormal rows (T, K): a constant and, if `sloped`, the five other terms of a quadratic surface."""
    across, down = np.meshgrid(np.arange(columns) - (columns - 1) / 2, np.arange(rows) - (rows - 1) / 2)
    terms = [np.ones_like(across), across, down, across**2, across * down, down**2][: 6 if sloped else 1]
    return np.ascontiguousarray(np.linalg.qr(np.reshape(terms, (-1, columns * rows)).T)[0].T, f32)


@kernel
def normalise(pixels: Floats, trends: Floats, out: Floats) -> None:
    """Remove the trends from pixels (K,), and scale to unit variance.

    With the constant trend alone this is Ono, Okabe and Sato's normalisation. With the surface it works on
    the logarithm, in which gain is a constant, gamma a scale and side light a smooth surface.
    """
    count = len(pixels)
    mean = total(pixels) / f32(count)
    if len(trends) > 1:
        # Dividing by the mean keeps the values near 0, where float32 is finest.
        floor, scale = f32(FLOOR) * mean + f32(1), f32(1) / (mean + f32(1))
        for i in range(count):
            out[i] = log((pixels[i] + floor) * scale)
    else:
        for i in range(count):
            out[i] = pixels[i] - mean
    for row in range(len(trends)):
        trend = trends[row]
        amount = dot(trend, out)
        for i in range(count):
            out[i] -= amount * trend[i]
    gain = f32(1) / np.sqrt(dot(out, out) / f32(count) + f32(LEAST_VARIANCE))
    for i in range(count):
        out[i] *= gain


@kernel
def normalise_rows(pixels: Floats, trends: Floats, out: Floats) -> None:
    """`normalise` for each row of (N, K)."""
    for row in range(len(pixels)):
        normalise(pixels[row], trends, out[row])
