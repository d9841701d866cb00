"""This module expresses `kernels.imaging.sampling` as ONNX operators.

Points and vectors are (x, y) in a frame's pixels.

A *cell* is one pixel of a resampled crop or grid, as opposed to a pixel of the frame.
"""

import numpy as np

from edgegaze.arrays import Array
from edgegaze.exporters.graph import Tensor
from edgegaze.kernels.imaging.sampling import FINEST, MAX_BLOCK, ROUGH

QUARTER_TURN = np.array([[0, 1], [-1, 0]])
"""The matrix that turns a row vector by 90 degrees, from pointing right to pointing down in the picture."""


def frame_size(frame: Tensor) -> Tensor:
    """Return the width and height (2,) of a `frame` (H, W), as floats."""
    return frame.graph("Shape", frame).cast()[[1, 0]]


def with_normal(across: Tensor) -> Tensor:
    """Return a matrix (2, 2) whose rows are `across` and `across` turned 90 degrees clockwise on screen."""
    return across.graph.join(across, across @ QUARTER_TURN).reshape(2, 2)


def cell_centres(rows: int, columns: int, width: float, height: float) -> Array:
    """Return the centres (rows, columns, 2) of a grid's cells, as x and y from the grid's middle.

    `width` and `height` are the whole grid's, and the result is in their unit.
    """
    across, down = ((np.arange(cells) + 0.5) / cells - 0.5 for cells in (columns, rows))
    return np.stack(np.meshgrid(width * across, height * down), axis=-1)


def sampled(frame: Tensor, points: Tensor, cell: Tensor, *, is_rough: bool = False) -> Tensor:
    """Return anti-aliased samples (1, 1, h, w) of a frame, in grey levels.

    frame:    grey uint8 (H, W)
    points:   where to sample, (1, h, w, 2)
    cell:     the side in pixels of the square that each sample averages, approximately
    is_rough: whether to save time with coarser blocks, and by skipping alternate rows of large ones

    The region is averaged in blocks, smoothed by a 3×3 filter, and then interpolated bilinearly.
    """
    graph, size = frame.graph, frame_size(frame)

    def floor(values: Tensor) -> Tensor:
        return graph("Floor", values)

    def whole(*parts: Tensor | int) -> Tensor:
        """Return `parts` as one int64 vector, which ONNX needs for indices and shapes."""
        return graph.join(*parts).cast(np.int64)

    # `block` is a block's side in pixels. If rough, an odd side over 4 is made even, and with an even side of
    # 4 or more only every second row is read (`skip` is 2).
    largest = graph("Min", graph("ReduceMin", size, keepdims=0), MAX_BLOCK)
    block = floor((cell / (ROUGH if is_rough else FINEST) + 0.999).clamp(1, largest))
    block = block + is_rough * (block - 2 * floor(block / 2)) * ((block > 4) & (block < largest)).cast()
    skip = 1 + is_rough * ((block > 3) & (block - 2 * floor(block / 2) < 1)).cast()
    # Only the blocks from `first` to `end`, around the points, are cut out and averaged.
    last, places = floor(size / block) - 1, (points + 0.5) / block
    first = floor((graph("ReduceMin", places, axes=[0, 1, 2], keepdims=0) - 1.5).clamp(0, last))
    end = floor((graph("ReduceMax", places, axes=[0, 1, 2], keepdims=0) + 1.5).clamp(first, last)) + 1
    blocks, axes = end - first, graph.constant([1, 0], np.int64)
    part = graph("Slice", frame, whole(first * block), whole(end * block), axes, whole(1, skip)).cast()
    part = graph("Reshape", part, whole(blocks[1], block / skip, blocks[0], block)).mean(1).mean(3)
    canvas = graph("Reshape", part, whole(1, 1, blocks[1], blocks[0]))

    # The taps (side, 1 - 2 side, side) add the blur that the blocks and the interpolation do not supply.
    side = ((cell * cell / (block * block) - 3) / 24).clamp(0, 1 / 3)
    taps = side * [1, -2, 1] + [0, 1, 0]
    canvas = graph("Pad", canvas, graph.constant([0, 0, 1, 1] * 2, np.int64), mode="edge")
    canvas = graph("Conv", canvas, taps.reshape(1, 1, 3, 1) * taps, kernel_shape=[3, 3])
    # GridSample takes coordinates from -1 to 1. Skipped rows move a block's centre up by half a pixel.
    grid = 2 * (places + (skip - 1) / block * [0, 0.5] - first) / blocks - 1
    return graph("GridSample", canvas, grid.clamp(-1, 1), padding_mode="border")
