"""Area-averaged samples of a small part of a frame.

The part is summed in whole blocks of pixels onto a canvas, blurred until a bilinear sample of it spreads
as widely as one cell's box, and then sampled. The rest of the frame is never read. Pixel centres lie at whole
coordinates, and what lies outside the frame repeats its edge.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import intrinsic

from edgegaze.kernels.fastmath import clamp
from edgegaze.kernels.jit import Array, Bytes, Floats, inline, kernel

f32 = np.float32
MAX_SIDE = 16384
MAX_BLOCK = 256  # A column of a block must sum within 16 bits.
FINEST = 3.3  # The most canvas pixels to a cell that a three-tap blur can spread over.


class Canvas(NamedTuple):
    """Scratch space for the shrunken part of a frame."""

    pixels: Floats
    unblurred: Floats
    column_sums: Array


class Placement(NamedTuple):
    """Where a canvas lies: canvas x = frame x * scale + shift_x. Rows have one pixel of padding a side."""

    scale: float
    shift_x: float
    shift_y: float
    width: int
    height: int


def new_canvas(columns: int, rows: int) -> Canvas:
    """A canvas that holds a grid of cells at any rotation."""
    side = int(FINEST * (columns + rows) * 0.75) + 8
    return Canvas(np.zeros(side * side, f32), np.zeros(side * side, f32), np.zeros(MAX_SIDE, np.uint16))


@intrinsic  # type: ignore[untyped-decorator]
def _byte_pointer(context: Any, address: Any) -> Any:
    pointer = numba.types.CPointer(numba.types.uint8)
    return pointer(address), lambda target, builder, _, args: builder.inttoptr(
        args[0], target.get_value_type(pointer)
    )


@inline
def _run(image: Bytes, y: int, x: int) -> Any:
    """A pointer into a frame's row. Loops over it vectorise, even though rows may be padded."""
    return _byte_pointer(np.int64(image.ctypes.data) + y * image.strides[0] + x * image.strides[1])


@inline
def _luma(blue: int, green: int, red: int) -> int:
    return (3735 * blue + 19235 * green + 9798 * red + 16384) >> 15  # As OpenCV rounds it.


@inline
def _sum_rows(image: Bytes, top: int, left: int, count: int, sums: Array) -> None:
    width = len(sums)
    if image.ndim == 2 and image.strides[1] == 1 and count <= 4:
        a = _run(image, top, left)
        b = _run(image, top + min(1, count - 1), left)
        c = _run(image, top + min(2, count - 1), left)
        d = _run(image, top + count - 1, left)
        use_b, use_c, use_d = np.uint16(count > 1), np.uint16(count > 2), np.uint16(count > 3)
        for x in range(width):
            sums[x] = a[x] + b[x] * use_b + c[x] * use_c + d[x] * use_d
        return
    for x in range(width):
        sums[x] = 0
    for y in range(top, top + count):
        if image.ndim == 3:
            if image.strides[1] == 3 and image.strides[2] == 1:
                a = _run(image, y, left)
                for x in range(width):
                    sums[x] += _luma(a[3 * x], a[3 * x + 1], a[3 * x + 2])
            else:
                for x in range(width):
                    sums[x] += _luma(image[y, left + x, 0], image[y, left + x, 1], image[y, left + x, 2])
        elif image.strides[1] == 1:
            a = _run(image, y, left)
            for x in range(width):
                sums[x] += a[x]
        else:
            for x in range(width):
                sums[x] += image[y, left + x]


@inline
def _sum_columns(sums: Array, block: int, out: Floats) -> None:
    for x in range(len(out)):
        value = np.int32(0)
        for k in range(block):
            value = np.int32(value + sums[block * x + k])
        out[x] = value


@inline
def _blocks(low: float, high: float, block: int, size: int) -> tuple[int, int]:
    """The first and the number of the whole blocks that cover an interval, and lie in the frame."""
    last = f32(size // block - 1)
    first = int(clamp(f32((low + 0.5) / block - 1.5), f32(0), last))
    return first, int(clamp(f32((high + 0.5) / block + 1.5), f32(first), last)) - first + 1


@kernel
def shrink(
    image: Bytes, box: tuple[float, float, float, float], cell: float, detail: float, canvas: Canvas
) -> Placement:
    """Fill the canvas from `box` (left, top, right, bottom) of a grey or BGR frame.

    Samples will average over `cell` frame pixels a side, which span at most `detail` canvas pixels.
    """
    height, width = image.shape[0], min(image.shape[1], MAX_SIDE)
    largest = min(MAX_BLOCK, height, width)
    block = int(clamp(f32(cell / detail + 0.999), f32(1), f32(largest)))
    left, columns = _blocks(box[0], box[2], block, width)
    top, rows = _blocks(box[1], box[3], block, height)
    # Only a wildly skewed box is too large; it is then cut short.
    columns = min(columns, len(canvas.pixels) // 4 - 2)
    stride = columns + 2
    rows = min(rows, len(canvas.pixels) // stride - 3)

    sums, plain = canvas.column_sums[: columns * block], canvas.unblurred
    for row in range(rows):
        _sum_rows(image, (top + row) * block, left * block, block, sums)
        line = plain[(row + 1) * stride : (row + 2) * stride]
        inside = line[1:-1]
        # A constant block size lets the compiler shuffle whole vectors.
        if block == 1:
            _sum_columns(sums, 1, inside)
        elif block == 2:
            _sum_columns(sums, 2, inside)
        elif block == 3:
            _sum_columns(sums, 3, inside)
        elif block == 4:
            _sum_columns(sums, 4, inside)
        else:
            _sum_columns(sums, block, inside)
        line[0], line[-1] = line[1], line[-2]
    first, last = plain[stride:], plain[rows * stride :]
    below = last[stride:]
    for x in range(stride):
        plain[x], below[x] = first[x], last[x]

    # Variances, in blocks: the cell's box = a block's 1/12 + the bilinear sample's 1/6 + the blur's 2 * side.
    side = clamp(f32(((cell / block) ** 2 - 3) / 24), f32(0), f32(1 / 3))
    _blur(plain, stride, rows * stride - 2, side, f32(1 / block**2), canvas.pixels[stride + 1 :])
    return Placement(1 / block, 0.5 / block + 0.5 - left, 0.5 / block + 0.5 - top, columns, rows)


@inline
def _blur(plain: Floats, stride: int, count: int, side: np.float32, gain: np.float32, out: Floats) -> None:
    middle = f32(1) - side - side
    corner, edge, centre = gain * side * side, gain * side * middle, gain * middle * middle
    above, level, below = plain, plain[stride:], plain[2 * stride :]
    for i in range(count):
        out[i] = (
            corner * (above[i] + above[i + 2] + below[i] + below[i + 2])
            + edge * (above[i + 1] + level[i] + level[i + 2] + below[i + 1])
            + centre * level[i + 1]
        )


@inline
def bilinear(pixels: Floats, place: Placement, x: np.float32, y: np.float32) -> np.float32:
    """The canvas at canvas coordinates, held inside it."""
    x, y = clamp(x, f32(1), f32(place.width)), clamp(y, f32(1), f32(place.height))
    column, row = np.int32(x), np.int32(y)
    across, down = x - f32(column), y - f32(row)
    stride, one = np.uint64(place.width + 2), np.uint64(1)
    at = np.uint64(row) * stride + np.uint64(column)
    upper = pixels[at] + across * (pixels[at + one] - pixels[at])
    lower = pixels[at + stride] + across * (pixels[at + stride + one] - pixels[at + stride])
    return f32(upper + down * (lower - upper))


@kernel
def cut(
    image: Bytes,
    centre: tuple[float, float],
    across: tuple[float, float],
    down: tuple[float, float],
    canvas: Canvas,
    out: Floats,
) -> None:
    """Area-average the parallelogram around `centre` with sides `across` and `down` into `out` (h, w)."""
    rows, columns = out.shape
    reach_x, reach_y = (abs(across[0]) + abs(down[0])) / 2, (abs(across[1]) + abs(down[1])) / 2
    box = (centre[0] - reach_x, centre[1] - reach_y, centre[0] + reach_x, centre[1] + reach_y)
    cell = np.sqrt(abs(across[0] * down[1] - across[1] * down[0]) / (rows * columns))
    place = shrink(image, box, cell, FINEST, canvas)
    step_x, step_y = f32(across[0] * place.scale / columns), f32(across[1] * place.scale / columns)
    start = 0.5 / columns - 0.5
    for row in range(rows):
        depth = (row + 0.5) / rows - 0.5
        x = f32((centre[0] + start * across[0] + depth * down[0]) * place.scale + place.shift_x)
        y = f32((centre[1] + start * across[1] + depth * down[1]) * place.scale + place.shift_y)
        line = out[row]
        for column in range(columns):
            line[column] = bilinear(canvas.pixels, place, x + f32(column) * step_x, y + f32(column) * step_y)
