"""Moves an eye crop onto the eye.

The detector's eye points are off by a tenth of the distance between the eyes, which is more than the iris
moves between two zones. A small network reads from a crop how far it lies from the eye's middle.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.imaging.normalise import normalise
from edgegaze.kernels.imaging.sampling import Canvas, cut
from edgegaze.kernels.support.fastmath import add_rows
from edgegaze.kernels.support.jit import Bytes, Floats, inline, kernel

COLUMNS, ROWS = 18, 12
WIDTH = 0.78
"""Of the crop, in distances between the eyes. Its cells are square."""
STEPS = 3
MAX_STEP = 0.15


class TwoLayers(NamedTuple):
    """out = relu(features @ first + first_bias) @ second + second_bias."""

    first: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats


@inline
def evaluate(network: TwoLayers, features: Floats, hidden: Floats, out: Floats) -> None:
    for i in range(len(hidden)):
        hidden[i] = network.first_bias[i]
    add_rows(features, network.first, hidden)
    for i in range(len(hidden)):
        hidden[i] = max(hidden[i], np.float32(0))
    for i in range(len(out)):
        out[i] = network.second_bias[i]
    add_rows(hidden, network.second, out)


class Scratch(NamedTuple):
    canvas: Canvas
    crop: Floats
    pixels: Floats
    """`crop`, flat."""
    trends: Floats
    vector: Floats
    hidden: Floats
    offset: Floats


@kernel
def eye_vector(image: Bytes, eye: complex, outward: complex, down: complex, scratch: Scratch) -> None:
    """Fill `scratch.vector` from around `eye`. `outward` and `down` are one eye spacing long.

    `outward` points away from the nose, so that the two eyes look alike.
    """
    across, below = outward * WIDTH, down * (WIDTH * ROWS / COLUMNS)
    sides = (across.real, across.imag), (below.real, below.imag)
    cut(image, (eye.real, eye.imag), sides[0], sides[1], scratch.canvas, scratch.crop)
    normalise(scratch.pixels, scratch.trends, scratch.vector)


@kernel
def recentre(
    image: Bytes, eye: complex, outward: complex, down: complex, network: TwoLayers, scratch: Scratch
) -> complex:
    """The point halfway between the corners of the eye near `eye`, as x + iy."""
    for _ in range(STEPS):
        eye_vector(image, eye, outward, down, scratch)
        evaluate(network, scratch.vector, scratch.hidden, scratch.offset)
        for axis, direction in enumerate((outward, down)):
            eye += direction * min(max(np.float64(scratch.offset[axis]), -MAX_STEP), MAX_STEP)
    return eye
