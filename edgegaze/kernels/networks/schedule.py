"""This module turns a network's layers into the steps of `tiles.run_steps`.

The weights are stored in their order of use. Large convolutions use Winograd's minimal filtering (Lavin and
Gray, "Fast Algorithms for Convolutional Neural Networks").

A *step* is one operation on a strip of a layer, as `tiles.Step` describes it. A *block* is a tensor's place
in memory. A *tile* is the group of output pixels and channels that are computed together in registers, and a
*panel* is the part of a weight matrix for one tile's channels. A *term* is one of the 24 values of a patch in
Winograd's transformed domain.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil, prod
from typing import NamedTuple

import numpy as np

from edgegaze.kernels.networks.tiles import (
    INPUT_TRANSFORM,
    NARROWEST,
    OUTPUT_TRANSFORM,
    TILES,
    WIDTH,
    Step,
    Tile,
    Walk,
)
from edgegaze.kernels.support.intrinsics import CACHE_LINE
from edgegaze.kernels.support.jit import Array, Floats, aligned

TERMS = 24
"""The multiplications, for each pair of an input and an output channel, with which Winograd's F(2x4, 3x3)
makes 2x4 pixels. The direct sum takes 72."""
# These transform a 3x3 filter into Winograd's terms, vertically and horizontally.
_DOWN = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]]) / 2
_ACROSS = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_COMMON_TERM = 7
"""The term that goes once into each of the eight pixels, and so can carry the bias."""
_LEAST_WINOGRAD = 32
"""The fewest output pixels for which a layer uses Winograd's method. Raising it computes more layers
directly."""
_MOST_PIXELS = max(tile.pixels for tile in TILES)


class Layer(NamedTuple):
    """The parameters of one convolutional or dense layer."""

    weight: Array
    """(out, in, 3, 3) for a convolution, or (out, in), with values that float16 holds exactly."""
    bias: Array
    """(out,)."""
    stride: int = 1
    """A convolution's stride, in pixels."""


class Block(NamedTuple):
    """The place of a float32 tensor (rows, columns, channels) in a schedule's memory."""

    start: int
    """The offset in bytes, at which the border starts."""
    rows: int
    columns: int
    channels: int
    border: int
    """Pixels of zeros on every side."""

    @property
    def pixel(self) -> int:
        """The stride from one pixel to the next, in bytes."""
        return 4 * self.channels

    @property
    def row(self) -> int:
        """The stride from one row to the next, in bytes."""
        return self.pixel * (self.columns + 2 * self.border)

    def moved(self, walk: Walk, by: int) -> Walk:
        """Return `walk` moved on `by` so many bytes if it starts in this block, and otherwise unchanged."""
        return walk._replace(start=walk.start + by) if 0 <= walk.start - self.start < self.size else walk

    def at(self, row: int, column: int) -> int:
        """Return the offset in bytes of the pixel at `row` and `column`. The border has indices below 0."""
        return self.start + (row + self.border) * self.row + (column + self.border) * self.pixel

    @property
    def size(self) -> int:
        """The block's size in bytes, with its border."""
        return self.row * (self.rows + 2 * self.border)


class Schedule:
    """A builder that lays out a network's weights and activations, and writes the steps that run it.

    Each method that takes a layer returns its steps, which may be run any number of times. Call `weights` and
    `memory` after the last layer has been added.
    """

    def __init__(self) -> None:
        self._weights = bytearray()
        self._memory_bytes = 0
        self._scratch = self.block(0, 0, 0)

    def weights(self) -> Array:
        """Return the weights of all the layers so far, as the bytes that `run_steps` takes."""
        return aligned(np.frombuffer(self._weights, np.uint8))

    def memory(self) -> Floats:
        """Return new, zeroed float32 memory for all the blocks so far."""
        return aligned(np.zeros(self._memory_bytes // 4, np.float32))

    def block(self, rows: int, columns: int, channels: int, border: int = 0) -> Block:
        """Reserve and return a block (rows, columns, channels), with `border` pixels of zeros around it."""
        block = Block(self._memory_bytes, rows, columns, channels, border)
        self._memory_bytes += ceil(block.size / CACHE_LINE) * CACHE_LINE
        return block

    def dense(self, layer: Layer, source: Block, target: Block, *, is_rectified: bool = True) -> list[Step]:
        """Return the steps of a dense `layer` from the block `source` to the block `target`.

        The source has one pixel or an even number, and the layer is applied to each. A ReLU follows if
        `is_rectified`. The outputs are padded to a multiple of `NARROWEST`, so the target must have room.
        """
        matrix = np.pad(np.vstack([layer.bias, layer.weight.T]), [(0, 0), (0, -len(layer.bias) % NARROWEST)])
        tile, is_pair = _best_tile(2, matrix.shape[1]), source.columns > 1
        return [
            Step(
                TILES.index(tile),
                ceil(source.columns / 2),
                Walk(source.at(0, 0), source.pixel * is_pair, 0, 2 * source.pixel),
                Walk(target.at(0, 0) + 4 * first, target.pixel * is_pair, 0, 2 * target.pixel),
                bias=panel,
                weights=panel + line,
                length=len(matrix) - 1,
                is_rectified=is_rectified,
            )
            for first, panel, line in self._panels(matrix, tile)
        ]

    def trunk(
        self, layers: Sequence[Layer], shape: tuple[int, int], crops: int
    ) -> tuple[list[Step], Block, Block]:
        """Schedule a stack of convolutions for each of several one-channel crops.

        layers: the convolutions, in order
        shape:  a crop's rows and columns
        crops:  the number of crops

        Returns the steps, the first crop's input block, and an output block with one pixel for each crop,
        whose channels are the flattened result. The inputs follow one another in memory. The crops share the
        blocks in between, which spares the cache.
        """
        inputs = self.block(crops * (shape[0] + 2) - 2, shape[1], 1, border=1)._replace(rows=shape[0])
        blocks = [inputs]
        for layer in layers[:-1]:
            blocks.append(self.block(*_output_shape(layer, blocks[-1]), border=1))
        last = _output_shape(layers[-1], blocks[-1])
        outputs = self.block(1, crops, prod(last))
        blocks.append(Block(outputs.start, *last, border=0))
        links = zip(layers, pairwise(blocks), strict=True)
        steps = [step for layer, ends in links for step in self.convolution(layer, *ends)]
        return (
            [
                step._replace(
                    source=inputs.moved(step.source, crop * inputs.size),
                    target=outputs.moved(step.target, crop * outputs.pixel),
                )
                for crop in range(crops)
                for step in steps
            ],
            inputs,
            outputs,
        )

    def convolution(self, layer: Layer, source: Block, target: Block) -> list[Step]:
        """Return the steps of a 3x3 convolution and a ReLU, from a `source` with a border to `target`."""
        # Winograd's weights are five times as large, which pays only if enough pixels share them.
        fits = target.rows >= 2 and target.columns >= 4 and target.rows * target.columns >= _LEAST_WINOGRAD
        if layer.stride == 1 and fits and _vectors(source.channels) and _vectors(target.channels):
            return self._winograd(layer, source, target)
        tile, stride, run = _best_tile(target.columns, target.channels), layer.stride, 3 * source.channels
        matrix = np.vstack([layer.bias, layer.weight.transpose(2, 3, 1, 0).reshape(3 * run, -1)])
        whole, rest = divmod(target.columns, tile.pixels)
        # A last tile that would overhang is moved back, and makes some pixels again.
        # Each span is a first column and a number of tiles.
        spans = [(0, whole)] * (whole > 0) + [(max(target.columns - tile.pixels, 0), 1)] * (rest > 0)
        steps, is_wide = [], target.columns > 1
        for first, panel, line in self._panels(matrix, tile):
            for row in range(target.rows):
                # Rows of the border add nothing.
                top, bottom = max(stride * row - 1, 0), min(stride * row + 2, source.rows)
                weights = panel + line * (1 + run * (top + 1 - stride * row))
                apart, beside = stride * source.pixel * is_wide, target.pixel * is_wide
                steps += [
                    Step(
                        TILES.index(tile),
                        repeats,
                        Walk(source.at(top, stride * column - 1), apart, source.row, apart * tile.pixels),
                        Walk(target.at(row, column) + 4 * first, beside, 0, beside * tile.pixels),
                        bias=panel,
                        weights=weights,
                        rows=bottom - top,
                        length=run,
                        is_rectified=True,
                    )
                    for column, repeats in spans
                ]
        return steps

    def _winograd(self, layer: Layer, source: Block, target: Block) -> list[Step]:
        """Return Winograd's steps, for a few patches at a time so that their terms stay in the cache."""
        patches = [(y, x) for y in _starts(target.rows, 2) for x in _starts(target.columns, 4)]
        tile = _best_tile(len(patches), target.channels, [t for t in TILES if not t.has_half_weights])
        matrices = np.zeros((TERMS, 1 + source.channels, target.channels))
        matrices[:, 1:] = (
            (np.kron(_DOWN, _ACROSS) @ layer.weight.reshape(-1, 9).T)
            .reshape(TERMS, target.channels, -1)
            .transpose(0, 2, 1)
        )
        matrices[_COMMON_TERM, 0] = layer.bias
        panels = self._panels(matrices, tile)
        if self._scratch.channels < source.channels + target.channels:
            self._scratch = self.block(_MOST_PIXELS, TERMS, source.channels + target.channels)
        terms = Block(self._scratch.start, tile.pixels, TERMS, source.channels, 0)
        sums = Block(terms.at(tile.pixels, 0), tile.pixels, TERMS, target.channels, 0)
        (spreads, spread_by), (gathers, gather_by) = _vectors(source.channels), _vectors(target.channels)
        steps = []
        for start in range(0, len(patches), tile.pixels):
            group = list(enumerate(patches[start : start + tile.pixels]))
            steps += [
                Step(
                    INPUT_TRANSFORM,
                    spreads,
                    Walk(source.at(y - 1, x - 1), source.pixel, source.row, spread_by),
                    Walk(terms.at(number, 0), terms.pixel, 6 * terms.pixel, spread_by),
                )
                for number, (y, x) in group
            ]
            steps += [
                Step(
                    TILES.index(tile),
                    TERMS,
                    Walk(terms.start, terms.row, 0, terms.pixel),
                    Walk(sums.start + 4 * first, sums.row, 0, sums.pixel),
                    bias=panel,
                    weights=panel + line,
                    weights_repeat=line * matrices.shape[1],
                    length=source.channels,
                )
                for first, panel, line in panels
            ]
            steps += [
                Step(
                    OUTPUT_TRANSFORM,
                    gathers,
                    Walk(sums.at(number, 0), sums.pixel, 6 * sums.pixel, gather_by),
                    Walk(target.at(y, x), target.pixel, target.row, gather_by),
                )
                for number, (y, x) in group
            ]
        return steps

    def _panels(self, matrix: Array, tile: Tile) -> list[tuple[int, int, int]]:
        """Append a `matrix` (..., 1 + inputs, outputs) to the weights, in panels as wide as the `tile`.

        The matrix's first row is the bias. Returns, for each panel, the index of its first output, its offset
        in the weights in bytes, and the bytes in one of its rows.
        """
        width, panels = tile.vectors * tile.lanes, []
        for first in _starts(matrix.shape[-1], width):
            values = matrix[..., first : first + width].astype("f2" if tile.has_half_weights else "f4")
            panels.append((first, len(self._weights), width * values.itemsize))
            self._weights += values.tobytes() + bytes(-values.nbytes % CACHE_LINE)
        return panels


def table(steps: Iterable[Step]) -> Array:
    """Return `steps` as the int32 array, with one row a step, that `run_steps` takes."""
    return np.array([(*step[:2], *step.source, *step.target, *step[4:]) for step in steps], np.int32)


def _output_shape(layer: Layer, source: Block) -> tuple[int, int, int]:
    """Return the rows, columns and channels that a convolution makes from `source`."""
    return ceil(source.rows / layer.stride), ceil(source.columns / layer.stride), len(layer.bias)


def _starts(size: int, part: int) -> list[int]:
    """Return the starts of pieces of length `part` that cover `size`. The last may overlap the one before."""
    return [min(start, size - part) for start in range(0, size, part)]


def _vectors(channels: int) -> tuple[int, ...]:
    """Return how many evenly spaced SIMD vectors cover a pixel's `channels`, and their spacing in bytes.

    The vectors may overlap. The result is () if there are too few channels, or the spacing would not be
    whole.
    """
    count = ceil(channels / WIDTH)
    step, rest = divmod(channels - WIDTH, max(count - 1, 1))
    return (count, 4 * step) if channels >= max(WIDTH, 2 * NARROWEST) and not rest else ()


def _best_tile(pixels: int, channels: int, tiles: Iterable[Tile] | None = None) -> Tile:
    """Return the tile that is estimated to compute `pixels` by `channels` outputs soonest.

    The candidates are `tiles`, or by default those that fit in a row of `pixels`. One that is wider than
    `channels` is never chosen.
    """

    def cycles(tile: Tile) -> float:
        """Estimate a tile's relative cost. Fewer than ten sums leave the multipliers waiting."""
        count = ceil(pixels / tile.pixels) * ceil(channels / (tile.vectors * tile.lanes))
        return count * (max(tile.pixels * tile.vectors, 10) + tile.has_half_weights * tile.vectors / 2)

    tiles = tiles or [tile for tile in TILES if tile.pixels <= max(pixels, 2)]
    return min((tile for tile in tiles if tile.vectors * tile.lanes <= channels), key=cycles)
