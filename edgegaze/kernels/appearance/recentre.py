"""This module centres an eye crop on the eye.

The detector's eye points are off by a tenth of the distance between the eyes, which is more than the iris
moves between two gaze targets. A small network predicts, from a crop, the offset to the eye's middle. An *eye
distance* is the distance between the two eyes.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.imaging.normalise import normalise
from edgegaze.kernels.imaging.sampling import Canvas, cut
from edgegaze.kernels.support.fastmath import add_rows
from edgegaze.kernels.support.jit import Bytes, Floats, inline, kernel

COLUMNS = 18
"""Pixels across the crop. It must match the network's input."""
ROWS = 12
"""Pixels down the crop. It must match the network's input."""
WIDTH = 0.78
"""The crop's width in eye distances, which must be as in the network's training. Its pixels are square."""
STEPS = 3
"""How many times the crop is moved. Raising it converges from further away, and takes longer."""
MAX_STEP = 0.15
"""Eye distances: the largest move along each axis in one step. Raising it lets one prediction move the crop
further."""


class TwoLayers(NamedTuple):
    """A perceptron with one hidden layer, from K features through H hidden units to D outputs.

    out = relu(features @ first + first_bias) @ second + second_bias
    """

    first: Floats
    """(K, H)."""
    first_bias: Floats
    """(H,)."""
    second: Floats
    """(H, D)."""
    second_bias: Floats
    """(D,)."""


@inline
def evaluate(network: TwoLayers, features: Floats, hidden: Floats, out: Floats) -> None:
    """Run a `network` on `features` (K,), and write the result to `out` (D,). `hidden` (H,) is scratch."""
    for i in range(len(hidden)):
        hidden[i] = network.first_bias[i]
    add_rows(features, network.first, hidden)
    for i in range(len(hidden)):
        hidden[i] = max(hidden[i], np.float32(0))
    for i in range(len(out)):
        out[i] = network.second_bias[i]
    add_rows(hidden, network.second, out)


class Scratch(NamedTuple):
    """The scratch space of `eye_vector` and `recentre`."""

    canvas: Canvas
    crop: Floats
    """(ROWS, COLUMNS) grey levels."""
    pixels: Floats
    """(K,): a flat view of `crop`."""
    trends: Floats
    """(T, K): the lighting trends that `normalise` removes."""
    vector: Floats
    """(K,): the normalised crop."""
    hidden: Floats
    """(H,): the network's hidden units."""
    offset: Floats
    """The network's output: eye distances outward and downward to the eye's middle."""


@kernel
def eye_vector(image: Bytes, eye: complex, outward: complex, down: complex, scratch: Scratch) -> None:
    """Fill `scratch.vector` with the normalised crop around an eye.

    image:   a grey or BGR frame
    eye:     the crop's centre in frame pixels, as x + iy
    outward: one eye distance pointing away from the nose, so that the two eyes' crops are alike
    down:    one eye distance pointing down the face
    """
    across, below = outward * WIDTH, down * (WIDTH * ROWS / COLUMNS)
    sides = (across.real, across.imag), (below.real, below.imag)
    cut(image, (eye.real, eye.imag), sides[0], sides[1], scratch.canvas, scratch.crop)
    normalise(scratch.pixels, scratch.trends, scratch.vector)


@kernel
def recentre(
    image: Bytes, eye: complex, outward: complex, down: complex, network: TwoLayers, scratch: Scratch
) -> complex:
    """Return the point halfway between the corners of the eye near `eye`, as x + iy in frame pixels.

    `network` predicts the offset from a crop. The other parameters are those of `eye_vector`.
    """
    for _ in range(STEPS):
        eye_vector(image, eye, outward, down, scratch)
        evaluate(network, scratch.vector, scratch.hidden, scratch.offset)
        for axis, direction in enumerate((outward, down)):
            eye += direction * min(max(np.float64(scratch.offset[axis]), -MAX_STEP), MAX_STEP)
    return eye
