"""This module normalises local contrast, so that the detector sees a face alike in any light."""

import numpy as np

from edgegaze.kernels.support.fastmath import log
from edgegaze.kernels.support.intrinsics import flat
from edgegaze.kernels.support.jit import Floats, inline, kernel

f32 = np.float32
BLOCK = 4
"""Pixels along the side of a block that shares one mean and one gain. A picture's sides must be multiples of
it. Raising it is quicker and coarser."""
REACH = 2
"""Blocks to each side that enter a block's mean and variance. Raising it keeps more of the shading."""
DARK_LEVEL = 6.0
"""Grey levels that are added before the logarithm. Raising it amplifies the noise in shadows less."""
LEAST_DEVIATION = 0.03
"""The floor on the standard deviation of the logarithm. Raising it amplifies the noise on a bare wall
less."""


def new_scratch(rows: int, columns: int) -> Floats:
    """Return scratch space for `normalise_contrast`, for a picture of `rows` by `columns` pixels."""
    return np.zeros((5, max(rows * columns // BLOCK**2, columns)), f32)


@inline
def _average(source: Floats, lines: int, length: int, out: Floats) -> None:
    """Box-filter the flat `source` (lines, length) over `REACH` lines each way, into `out` (length, lines).

    The result is transposed, so a second call filters the other axis and restores the layout.
    """
    for line in range(lines):
        first, last = max(line - REACH, 0), min(line + REACH + 1, lines)
        for k in range(length):
            value = f32(0)
            for other in range(first, last):
                value += source[other * length + k]
            out[k * lines + line] = value / f32(last - first)


@kernel
def normalise_contrast(picture: Floats, scratch: Floats, out: Floats) -> None:
    """Give the logarithm of a picture zero mean and unit variance around every pixel.

    picture: (h, w) grey levels, which are overwritten
    scratch: from `new_scratch`
    out:     flat (h + 2, w + 2); the result goes inside its border
    """
    rows, columns = picture.shape
    high, wide, pixels = rows // BLOCK, columns // BLOCK, flat(picture)
    means, squares, spare, sums, energies = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for i in range(len(pixels)):
        pixels[i] = log((pixels[i] + f32(DARK_LEVEL)) * f32(1 / 64))
    for block_row in range(high):
        for column in range(columns):
            sums[column] = energies[column] = 0
        for row in range(BLOCK * block_row, BLOCK * (block_row + 1)):
            line = pixels[row * columns :]
            for column in range(columns):
                sums[column] += line[column]
                energies[column] += line[column] * line[column]
        for block in range(wide):
            mean = square = f32(0)
            for k in range(BLOCK):
                mean, square = mean + sums[BLOCK * block + k], square + energies[BLOCK * block + k]
            means[block_row * wide + block] = mean * f32(1 / BLOCK**2)
            squares[block_row * wide + block] = square * f32(1 / BLOCK**2)
    for moments in (means, squares):
        _average(moments, high, wide, spare)
        _average(spare, wide, high, moments)

    centres, gains = sums, energies
    for block_row in range(high):
        for block in range(wide):
            mean, square = means[block_row * wide + block], squares[block_row * wide + block]
            gain = f32(1) / np.sqrt(square - mean * mean + f32(LEAST_DEVIATION**2))
            for k in range(BLOCK):
                centres[BLOCK * block + k], gains[BLOCK * block + k] = mean, gain
        for row in range(BLOCK * block_row, BLOCK * (block_row + 1)):
            line, target = pixels[row * columns :], out[(row + 1) * (columns + 2) + 1 :]
            for column in range(columns):
                target[column] = (line[column] - centres[column]) * gains[column]
