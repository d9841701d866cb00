"""This module resamples a small part of a frame with area averaging.

The part is summed in whole blocks of pixels onto a *canvas*, blurred until a bilinear sample of it spreads as
widely as one output pixel (a *cell*), and then sampled. The rest of the frame is never read. Pixel centres
lie at whole coordinates, and what lies outside the frame repeats its edge.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.support.fastmath import clamp
from edgegaze.kernels.support.intrinsics import (
    CACHE_LINE,
    LANES,
    LUMA,
    LUMA_BITS,
    copy_pair,
    flat,
    prefetch,
    sum_colour_pairs,
    sum_colour_singles,
    sum_pairs,
    sum_singles,
)
from edgegaze.kernels.support.jit import Array, Bytes, Floats, aligned, inline, kernel

f32 = np.float32
MAX_SIDE = 16384
"""The most pixels of a frame's row that are read. Raising it takes wider frames and more scratch space."""
MAX_BLOCK = 128
"""The most frame pixels along a block's side. It cannot be raised, because two columns of a block must sum
within 16 bits."""
FINEST = 3.3
"""The most canvas pixels along a cell that a three-tap blur can spread over. Raising it makes blocks smaller,
and leaves samples blurred too little."""
ROUGH = 2.5
"""The most canvas pixels along a cell in rough sampling. Raising it makes that more exact and slower."""
SUMS = 4096
"""Column sums in a batch, which should stay in the L1 cache. Raising it makes fewer, larger batches."""
BATCH = 256
"""Samples that `sample` takes in one pass. Raising it needs more scratch space."""
ROWS_AHEAD = 20
"""Frame rows that are prefetched ahead of those being summed. Raising it asks for them earlier."""

Vector = tuple[float, float]


class Canvas(NamedTuple):
    """Scratch space for the shrunken part of a frame."""

    pixels: Floats
    """The block averages, row by row, with one pixel of padding on each side."""
    spare: Floats
    """Scratch space of the same size."""
    column_sums: Array
    """Scratch space of uint16."""
    is_rough: bool | np.bool_ = False
    """Whether `cut` may read less of the frame: see `shrink`."""


class Placement(NamedTuple):
    """The position of a canvas in its frame: canvas x = frame x * scale + shift_x, and likewise y."""

    scale: float
    """Canvas pixels per frame pixel."""
    shift_x: float
    """In canvas pixels."""
    shift_y: float
    """In canvas pixels."""
    width: int
    """Canvas pixels in a row, without the one pixel of padding on each side."""
    height: int
    """Canvas rows, without the padding."""


def new_canvas(columns: int, rows: int) -> Canvas:
    """Return a canvas that is large enough for a grid of `columns` by `rows` cells at any rotation."""
    blank = np.zeros(max((int(FINEST * (columns + rows) * 0.75) + 8) ** 2, 7 * BATCH), f32)
    return Canvas(aligned(blank), aligned(blank), aligned(np.zeros(MAX_SIDE + 2 * MAX_BLOCK, np.uint16)))


@inline
def _prefetch_rows(image: Bytes, top: int, left: int, width: int, count: int, skip: int) -> None:
    """Prefetch `count` rows of `width` pixels that are `skip` rows apart.

    A new frame is not in the cache, and the processor's own prefetcher does not predict such short rows.
    """
    source = np.int64(image.ctypes.data) + top * image.strides[0] + left * image.strides[1]
    length = width * image.strides[1]
    for y in range(count):
        row = source + y * skip * image.strides[0]
        for line in range((length + (row & (CACHE_LINE - 1)) + CACHE_LINE - 1) // CACHE_LINE):
            prefetch(row + line * CACHE_LINE)


@inline
def _sum_rows(image: Bytes, top: int, left: int, count: int, skip: int, pair: int, sums: Array) -> None:
    """Fill `sums` with grey levels summed over `count` rows, `skip` apart, and over `pair` (1 or 2)
    columns.

    The sums start at the pixel (`top`, `left`), and run to the right. Colour is converted to grey.
    """
    width = len(sums) * pair
    depth = 1 if image.ndim == 2 else 3
    if image.strides[1] == depth and image.strides[-1] == 1 and width >= LANES:
        stride, target = skip * image.strides[0], np.int64(sums.ctypes.data)
        source = np.int64(image.ctypes.data) + top * image.strides[0] + left * depth
        for chunk in range((width + LANES - 1) // LANES):
            x = min(chunk * LANES, width - LANES)
            if image.ndim == 3:
                if pair == 1:
                    sum_colour_singles(source + 3 * x, stride, count, target + 2 * x)
                else:
                    sum_colour_pairs(source + 3 * x, stride, count, target + x)
            elif pair == 1:
                sum_singles(source + x, stride, count, target + 2 * x)
            elif count == 2:
                sum_pairs(source + x, stride, 2, target + x)
            else:
                sum_pairs(source + x, stride, count, target + x)
        return
    for x in range(len(sums)):
        total = 0
        for y in range(count):
            for k in range(pair):
                row, column = np.uint64(top + y * skip), np.uint64(left + x * pair + k)
                if image.ndim == 3:
                    blue, green, red = image[row, column, 0], image[row, column, 1], image[row, column, 2]
                    total += (
                        LUMA[0] * blue + LUMA[1] * green + LUMA[2] * red + 2**LUMA_BITS // 2
                    ) >> LUMA_BITS
                else:
                    total += image[row, column]
        sums[x] = total


@inline
def _sum_columns(sums: Array, block: int, out: Floats) -> None:
    """Fill `out` with the total of each run of `block` values in `sums`."""
    for x in range(len(out)):
        value = np.int32(0)
        for k in range(block):
            value = np.int32(value + sums[block * x + k])
        out[x] = value


@inline
def _blocks(low: float, high: float, block: int, size: int) -> tuple[int, int]:
    """Return the first and the number of the whole blocks that cover an interval and lie in the frame.

    The interval, from `low` to `high`, is in pixels along an axis of `size` pixels, and a block has `block`
    of them. It is widened by about a block on each side, for the blur. The first result is a block's index.
    """
    last = f32(size // block - 1)
    first = int(clamp(f32((low + 0.5) / block - 1.5), f32(0), last))
    return first, int(clamp(f32((high + 0.5) / block + 1.5), f32(first), last)) - first + 1


@kernel
def shrink(
    image: Bytes, box: tuple[float, float, float, float], cell: float, is_rough: np.bool_, canvas: Canvas
) -> Placement:
    """Fill the canvas with block averages of part of a frame, and return where the canvas lies.

    image:    a grey (h, w) or BGR (h, w, 3) frame
    box:      left, top, right and bottom of the part, in frame pixels
    cell:     frame pixels along the side of the square that each later sample is to average
    is_rough: whether to save time with larger blocks, and by reading only every other row of large ones
    """
    height, width = image.shape[0], min(image.shape[1], MAX_SIDE)
    largest = min(MAX_BLOCK, height, width)
    block = int(clamp(f32(cell / (ROUGH if is_rough else FINEST) + 0.999), f32(1), f32(largest)))
    block += block % 2 if is_rough and 4 < block < largest else 0  # Odd blocks take three times as long.
    left, columns = _blocks(box[0], box[2], block, width)
    top, rows = _blocks(box[1], box[3], block, height)
    # Only a wildly skewed box is too large; it is then cut short.
    columns = min(columns, len(canvas.pixels) // 4 - 2)
    stride = columns + 2
    rows = min(rows, len(canvas.pixels) // stride - 3)

    pair = 2 - block % 2
    skip = 2 if is_rough and block >= 4 and pair == 2 else 1
    count, run = block // skip, block // pair
    sums, plain, span = canvas.column_sums, canvas.pixels, stride * run
    batch, ahead = max(SUMS // span, 1), max(ROWS_AHEAD // count, 1)
    start = 0
    for row in range(-ahead, rows):
        if row + ahead < rows:
            _prefetch_rows(image, (top + row + ahead) * block, left * block, columns * block, count, skip)
        if row < 0:
            continue
        at = (row - start) * span
        _sum_rows(
            image, (top + row) * block, left * block, count, skip, pair, sums[at + run : at + span - run]
        )
        if row + 1 in (start + batch, rows):
            lines, start = plain[(start + 1) * stride : (row + 2) * stride], row + 1
            # A constant length lets the compiler shuffle whole vectors.
            if run == 1:
                _sum_columns(sums, 1, lines)
            elif run == 2:
                _sum_columns(sums, 2, lines)
            elif run == 3:
                _sum_columns(sums, 3, lines)
            else:
                _sum_columns(sums, run, lines)
    for row in range(1, rows + 1):
        line = plain[row * stride :]
        line[0], line[stride - 1] = line[1], line[stride - 2]
    first, last = plain[stride:], plain[rows * stride :]
    below = last[stride:]
    for x in range(stride):
        plain[x], below[x] = first[x], last[x]

    # Variances, in blocks: the cell's box = a block's 1/12 + the bilinear sample's 1/6 + the blur's 2 * side.
    side = clamp(f32(((cell / block) ** 2 - 3) / 24), f32(0), f32(1 / 3))
    _blur(plain, stride, rows * stride, side, f32(skip / block**2), canvas.spare)
    _blur(canvas.spare, 1, rows * stride - 2, side, f32(1), plain[stride + 1 :])
    return Placement(1 / block, 0.5 / block + 0.5 - left, skip * 0.5 / block + 0.5 - top, columns, rows)


@inline
def _blur(source: Floats, step: int, count: int, side: np.float32, gain: np.float32, out: Floats) -> None:
    """Apply a three-tap filter, with taps `step` apart, starting at each of the first `count` values.

    The taps are `gain` times (`side`, 1 - 2 `side`, `side`). `out[i]` is centred on `source[i + step]`.
    """
    outer, inner, middle, last = gain * side, gain * (f32(1) - side - side), source[step:], source[2 * step :]
    for i in range(count):
        out[i] = outer * (source[i] + last[i]) + inner * middle[i]


@kernel
def sample(
    canvas: Canvas,
    place: Placement,
    first: Vector,
    steps: tuple[Vector, Vector, Vector],
    columns: int,
    depth: Floats | None,
    out: Floats,
) -> None:
    """Take bilinear samples of the canvas on a grid, at first + (column, row, depth) @ steps in the frame.

    place:   the result of `shrink` for this `canvas`
    first:   x and y of the first sample, in frame pixels
    steps:   the moves in frame pixels for one column, one row and one unit of depth
    columns: samples in a row of the grid
    depth:   (N,) each sample's depth, or None for a flat grid
    out:     (N,) receives the grey levels, row by row
    """
    x0, y0 = f32(first[0] * place.scale + place.shift_x), f32(first[1] * place.scale + place.shift_y)
    xc, yc = f32(steps[0][0] * place.scale), f32(steps[0][1] * place.scale)
    xr, yr = f32(steps[1][0] * place.scale), f32(steps[1][1] * place.scale)
    xd, yd = f32(steps[2][0] * place.scale), f32(steps[2][1] * place.scale)
    width, height, stride, per_row = f32(place.width), f32(place.height), f32(place.width + 2), f32(columns)
    # There are three passes, so that only the middle one, which merely moves numbers, is scalar.
    scratch = canvas.spare
    # The scratch space holds, for one batch: the samples' fractional x and y, their integer offsets in the
    # canvas, and the pairs of pixels above and below them. That makes the 7 * BATCH of `new_canvas`.
    across, down, offsets = scratch, scratch[BATCH:], scratch[2 * BATCH :]
    upper, lower = scratch[3 * BATCH :], scratch[5 * BATCH :]
    source, pairs = np.int64(canvas.pixels.ctypes.data), np.int64(upper.ctypes.data)
    for start in range(0, len(out), BATCH):
        part = out[start : start + BATCH]
        for i in range(len(part)):
            number = f32(np.int32(start + i))
            row = np.floor((number + f32(0.5)) / per_row)
            column = number - row * per_row
            x, y = x0 + column * xc + row * xr, y0 + column * yc + row * yr
            if depth is not None:
                x, y = x + depth[np.uint64(start + i)] * xd, y + depth[np.uint64(start + i)] * yd
            x, y = clamp(x, f32(1), width), clamp(y, f32(1), height)
            left, top = np.floor(x), np.floor(y)
            across[i], down[i], offsets[i] = x - left, y - top, np.int32(top * stride + left).view(np.float32)
        for i in range(len(part)):
            address = source + 4 * f32(offsets[i]).view(np.int32)
            copy_pair(address, pairs + 8 * i)
            copy_pair(address + 4 * (place.width + 2), pairs + 8 * (BATCH + i))
        for i in range(len(part)):
            high = upper[2 * i] + across[i] * (upper[2 * i + 1] - upper[2 * i])
            low = lower[2 * i] + across[i] * (lower[2 * i + 1] - lower[2 * i])
            part[i] = high + down[i] * (low - high)


@kernel
def cut(image: Bytes, centre: Vector, across: Vector, down: Vector, canvas: Canvas, out: Floats) -> None:
    """Resample a parallelogram of a frame into a crop, with area averaging.

    image:        a grey or BGR frame
    centre:       x and y of the parallelogram's centre, in frame pixels
    across, down: its whole sides along the crop's rows and columns, as vectors in frame pixels
    canvas:       scratch space from `new_canvas`
    out:          (h, w) receives the grey levels
    """
    rows, columns = out.shape
    reach_x, reach_y = (abs(across[0]) + abs(down[0])) / 2, (abs(across[1]) + abs(down[1])) / 2
    box = (centre[0] - reach_x, centre[1] - reach_y, centre[0] + reach_x, centre[1] + reach_y)
    cell = np.sqrt(abs(across[0] * down[1] - across[1] * down[0]) / (rows * columns))
    place = shrink(image, box, cell, np.bool_(canvas.is_rough), canvas)
    u, v = 0.5 / columns - 0.5, 0.5 / rows - 0.5
    first = centre[0] + u * across[0] + v * down[0], centre[1] + u * across[1] + v * down[1]
    steps = (across[0] / columns, across[1] / columns), (down[0] / rows, down[1] / rows), (0.0, 0.0)
    sample(canvas, place, first, steps, columns, None, flat(out))
