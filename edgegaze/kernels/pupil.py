"""This module locates the pupil in an eye crop, as the centre of the iris.

Nicolls ("Gaze estimation using appearance models") located it by hand. The iris is a dark disc with a
brighter sclera to its left and right. Only those two sides are compared, since the lids hide the top and
bottom, and since brows and lashes, being long, have no such sides. Highlights are first removed by a
grey-level opening. Scores are in standard deviations of the crop.
"""

import math

import numpy as np

from edgegaze.kernels.support.jit import Floats, inline, kernel

INSIDE = 0.65
"""Iris radii from the centre at which the iris is sampled. Raising it samples nearer the iris's edge."""
OUTSIDE = 1.2
"""Iris radii from the centre at which the sclera is sampled. Raising it samples further from that edge."""
HIGHLIGHT = 0.27
"""Iris radii: half the side of the opening's square. Raising it removes larger highlights."""
RAYS = (-0.39, -0.13, 0.13, 0.39)
"""Radians from the horizontal at which each side is compared. Wider angles run into the lids sooner."""
DARKNESS = 0.5
"""The weight of a dark centre, relative to its contrast with the sides. Raising it favours any dark spot."""
OFF_CENTRE = 100.0
"""The penalty on the fourth power of the offset in crop sizes, which is negligible near the middle and large
at a brow or a temple. Raising it keeps the answer nearer the middle."""
PEAK_DEPTH = 0.7
"""The answer is the centroid of the scores within this of the best. Raising it averages more of the peak."""
PEAK_REACH = 0.6
"""Iris radii around the best score that may enter the centroid. Raising it averages over a wider area."""
WORKING_RADIUS = 5
"""Pixels are binned until the iris radius is between this many and twice as many. Raising it works at a finer
resolution, and takes longer."""

_DARKEST, _BRIGHTEST, _SUM = range(3)
"""The ways in which `_filter` combines pixels: minimum, maximum and sum."""


def pupil_scratch(height: int, width: int, iris_radius: float) -> Floats:
    """Return scratch space for `locate_pupil`, for crops of `height` by `width` pixels.

    Raises a `ValueError` unless `iris_radius`, in pixels, is between 1 and twice the crop's shorter side.
    """
    if not 1 <= iris_radius <= 2 * min(height, width):
        raise ValueError(f"an iris radius of {iris_radius} px does not suit a crop of {width}x{height}")
    _, rows, columns, margin = _layout(height, width, float(iris_radius))
    return np.zeros(4 * (rows + 2 * margin) * (columns + 2 * margin), np.float32)


@kernel
def locate_pupil(crop: Floats, iris_radius: float, scratch: Floats, out: Floats) -> float:
    """Find the pupil in an eye crop, and return the iris's contrast with its sides.

    crop:        (h, w) grey levels
    iris_radius: the expected radius, in pixels of the crop
    scratch:     from `pupil_scratch`
    out:         (2,) receives the pupil's x and y in pixels, where the first pixel's centre is (0, 0)

    The contrast is in standard deviations of the crop. It is 0, and the answer is the crop's centre, if the
    crop is blank or not finite, the radius does not suit it, or the scratch space is too small.
    """
    out[0], out[1] = (crop.shape[1] - 1) / 2, (crop.shape[0] - 1) / 2
    if not 1 <= iris_radius <= 2 * min(crop.shape[0], crop.shape[1]):
        return 0.0
    binning, rows, columns, margin = _layout(crop.shape[0], crop.shape[1], iris_radius)
    radius = iris_radius / binning
    stride = columns + 2 * margin
    area = stride * (rows + 2 * margin)
    if scratch.shape[0] < 4 * area:
        return 0.0
    image, opened = scratch[:area], scratch[area : 2 * area]
    spare, contrast = scratch[2 * area : 3 * area], scratch[3 * area : 4 * area]

    mean, deviation = _bin_and_pad(crop, binning, rows, columns, margin, image)
    if not 1e-4 * abs(mean) < deviation < np.inf:
        return 0.0
    reach = round(HIGHLIGHT * radius)
    _filter(image, spare, opened, stride, reach, _DARKEST)
    _filter(opened, spare, opened, stride, reach, _BRIGHTEST)
    _filter(opened, spare, opened, stride, 1, _SUM)
    _filter(image, spare, image, stride, 1, _SUM)

    # Rows are laid end to end, so each ray is one long loop; the margins' scores are never read.
    first, count = margin * stride + margin, (rows - 1) * stride + columns
    score = spare
    for n in range(count):
        contrast[n] = score[n] = 0
    # Each filtered pixel is a sum of 9, and the scores are averaged over the rays of both sides.
    unit = np.float32(1 / (9 * deviation * 2 * len(RAYS)))
    for angle in RAYS:
        for side in (-1, 1):
            x, y = side * radius * math.cos(angle), radius * math.sin(angle)
            inside = opened[first + round(INSIDE * y) * stride + round(INSIDE * x) :]
            outside = image[first + round(OUTSIDE * y) * stride + round(OUTSIDE * x) :]
            # This sample lies across the ray, so that the darkness also fixes the pupil's height.
            within = opened[first + round(INSIDE * x / 2) * stride + round(INSIDE * y) :]
            for n in range(count):
                step = (outside[n] - inside[n]) * unit
                # A side that is darker than the middle counts double against it.
                contrast[n] += step + step if step < 0 else step
            for n in range(count):
                score[n] -= np.float32(DARKNESS) * unit * within[n]
    for column in range(columns):
        image[column] = OFF_CENTRE * ((column + 0.5) / columns - 0.5) ** 4
    for row in range(rows):
        down = np.float32(OFF_CENTRE * ((row + 0.5) / rows - 0.5) ** 4)
        line, gains = score[row * stride :], contrast[row * stride :]
        for column in range(columns):
            line[column] += gains[column] - down - image[column]

    peak, x, y = _peak_centre(score, rows, columns, stride, round(PEAK_REACH * radius))
    out[0], out[1] = (x + 0.5) * binning - 0.5, (y + 0.5) * binning - 0.5
    return max(0.0, float(contrast[peak]))


@kernel
def _layout(height: int, width: int, iris_radius: float) -> tuple[int, int, int, int]:
    """Return the binning factor, and the working image's rows, columns and margin in binned pixels."""
    binning = max(1, int(iris_radius / WORKING_RADIUS))
    return binning, height // binning, width // binning, int(OUTSIDE * iris_radius / binning) + 2


@inline
def _bin_and_pad(
    crop: Floats, binning: int, rows: int, columns: int, margin: int, image: Floats
) -> tuple[float, float]:
    """Sum the `crop` in squares of side `binning` into the flat `image`, and pad that by repeating its edges.

    The sizes are from `_layout`. Returns the mean and standard deviation of the sums, without the padding.
    """
    stride = columns + 2 * margin
    total = squares = 0.0
    for row in range(rows):
        line = image[(margin + row) * stride :]
        inner = line[margin:]
        for column in range(columns):
            inner[column] = 0
        for y in range(row * binning, (row + 1) * binning):
            for phase in range(binning):
                pixels = crop[y, phase::binning]
                for column in range(columns):
                    inner[column] += pixels[column]
        for column in range(columns):
            total += inner[column]
            squares += np.float64(inner[column]) * inner[column]
        for column in range(margin):
            line[column], line[margin + columns + column] = line[margin], line[margin + columns - 1]
    top, bottom = image[margin * stride :], image[(margin + rows - 1) * stride :]
    for row in range(margin):
        above, below = image[row * stride :], image[(margin + rows + row) * stride :]
        for column in range(stride):
            above[column], below[column] = top[column], bottom[column]
    mean = total / (rows * columns)
    return mean, math.sqrt(abs(squares / (rows * columns) - mean * mean))


@kernel
def _filter(source: Floats, spare: Floats, out: Floats, stride: int, reach: int, combine: int) -> None:
    """Write to `out` the minimum, maximum or sum of the square of side 2 `reach` + 1 around each pixel.

    The arrays are flat images with rows `stride` apart, and `combine` is `_DARKEST`, `_BRIGHTEST` or `_SUM`.
    `spare` is scratch space, and `out` may be `source`. Results within `reach` of an edge are not valid.
    """
    size = source.shape[0]
    for before, after, step in ((source, spare, 1), (spare, out, stride)):
        for n in range(size):
            after[n] = before[n]
        for shift in range(step, reach * step + 1, step):
            middle, lower, higher = after[shift:], before, before[2 * shift :]
            if combine == _SUM:
                for n in range(size - 2 * shift):
                    middle[n] += lower[n] + higher[n]
            elif combine == _DARKEST:
                for n in range(size - 2 * shift):
                    value = lower[n] if lower[n] < higher[n] else higher[n]
                    middle[n] = value if value < middle[n] else middle[n]
            else:
                for n in range(size - 2 * shift):
                    value = lower[n] if lower[n] > higher[n] else higher[n]
                    middle[n] = value if value > middle[n] else middle[n]


@inline
def _peak_centre(score: Floats, rows: int, columns: int, stride: int, reach: int) -> tuple[int, float, float]:
    """Return the best score's index, and the x and y of the centroid of the peak's top."""
    best, peak = score[0], 0
    for row in range(rows):
        for n in range(row * stride, row * stride + columns):
            if score[n] > best:
                best, peak = score[n], n
    peak_row, peak_column = divmod(peak, stride)
    # The peak itself always counts, which keeps the answer finite.
    mass = 1e-6
    x = y = 0.0
    for row in range(max(0, peak_row - reach), min(rows, peak_row + reach + 1)):
        for column in range(max(0, peak_column - reach), min(columns, peak_column + reach + 1)):
            weight = score[row * stride + column] - best + PEAK_DEPTH
            if weight > 0:
                mass += weight
                x += weight * (column - peak_column)
                y += weight * (row - peak_row)
    return peak, peak_column + x / mass, peak_row + y / mass
