"""This module turns a crop's grey levels into a feature vector that changes little with the lighting."""

import numpy as np

from edgegaze.kernels.support.fastmath import dot, log, total
from edgegaze.kernels.support.jit import Floats, kernel

f32 = np.float32
FLOOR = 0.1
"""A share of the crop's mean: the logarithm is taken of pixel + FLOOR * mean + 1. Raising it amplifies the
noise of dark pixels less, and compensates less for lighting."""
LEAST_VARIANCE = 1e-6
"""A variance that is added before scaling. Raising it amplifies the noise of a blank crop less."""


def trends_of(columns: int, rows: int, *, sloped: bool) -> Floats:
    """Return the lighting trends of a crop of K = `columns` * `rows` pixels, as orthonormal rows (T, K).

    The first is a constant. If `sloped`, the five other terms of a quadratic surface follow.
    """
    across, down = np.meshgrid(np.arange(columns) - (columns - 1) / 2, np.arange(rows) - (rows - 1) / 2)
    terms = [np.ones_like(across), across, down, across**2, across * down, down**2][: 6 if sloped else 1]
    return np.ascontiguousarray(np.linalg.qr(np.reshape(terms, (-1, columns * rows)).T)[0].T, f32)


@kernel
def normalise(pixels: Floats, trends: Floats, out: Floats) -> None:
    """Remove the lighting trends from a crop, and scale it to unit variance.

    pixels: (K,) grey levels
    trends: (T, K) from `trends_of`
    out:    (K,) receives the result

    With the constant trend alone, this is the normalisation of Ono, Okabe and Sato ("Gaze estimation from low
    resolution images"). With the surface it works on the logarithm, in which gain is a constant, gamma a
    scale and side light a smooth surface.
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
    """Apply `normalise`, with these `trends`, to each row of `pixels` (N, K), and fill `out` (N, K)."""
    for row in range(len(pixels)):
        normalise(pixels[row], trends, out[row])
