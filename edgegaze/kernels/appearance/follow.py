"""This module tracks a face by aligning it with the person's mean template.

The method is inverse-compositional Lucas-Kanade (Baker and Matthews, "Lucas-Kanade 20 Years On: A Unifying
Framework"). A face point (u, v, depth) is measured in *eye distances*, so that the eyes are at (-0.5, 0, 0)
and (0.5, 0, 0). It appears in the frame at

    (X, Y) + [[A, -B], [B, A]] @ (u + SHEAR v + TURN depth, v + STRETCH v + NOD depth)

which is an affine camera. TURN and NOD are the parallax of the nose, and so measure the head's direction.
Throughout, a `pose` is an array (POSE_SIZE,) of these eight numbers, an `image` is a grey or BGR frame, and a
`canvas` is scratch space for resampling.

A *cell* is one pixel of a resampled crop or grid, as opposed to a pixel of the frame.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.imaging.sampling import Canvas, Placement, sample, shrink
from edgegaze.kernels.support.fastmath import clamp, dot, log, multiply
from edgegaze.kernels.support.jit import Array, Bytes, Floats, inline, kernel, merged

f32 = np.float32
X, Y, A, B, STRETCH, SHEAR, TURN, NOD = range(8)
"""The entries of a pose. X, Y, A and B are in frame pixels, and the others have no unit."""
POSE_SIZE = 8
"""The number of entries in a pose."""
BLUR_REACH = 2
"""Cells to each side that enter the high-pass filter's blur. As many columns are masked on each side, so that
the filter on the flattened template never wraps round. `_describe` is written out for this value."""
SHAPE_LIMITS = (0.35, 0.3, 1.0, 1.0)
"""The largest magnitudes of STRETCH, SHEAR, TURN and NOD. Raising one follows a head further from frontal,
and lets a wrong match distort the template more."""
MARGIN = 0.04
"""Eye distances of frame that are resampled around the template. Raising it reads more pixels, but has to
read them again less often during an alignment."""
MAX_STEPS = 24
"""The most iterations of one alignment. Raising it converges from further away, and fails more slowly."""
COARSELY_SETTLED = 0.01
"""Eye distances: the step under which the coarse template has converged. Raising it stops sooner."""
SETTLED = 0.008
"""Eye distances: the step under which tracking from the previous frame's pose has converged. Raising it stops
sooner."""
FINELY_SETTLED = 0.003
"""Eye distances: the step under which the fine template has converged, when aligned from a rough start.
Raising it stops sooner."""
SURE_CORRELATION = 0.75
"""A template correlation that no background and no wrong place on a face reaches. Raising it needs a better
match before the frames are suspected of being mirrored."""
TEMPLE = 0.95
"""Eye distances from between the eyes to a temple. Raising it makes `is_whole` need more room at the
sides."""
BROW = 0.3
"""Eye distances from the eyes up to the brow. Raising it makes `is_whole` need more room above."""
LIP = 0.85
"""Eye distances from the eyes down to the upper lip. Raising it makes `is_whole` need more room below."""
SMALLEST_FACE = 14.0
"""Pixels between the eyes of the smallest usable face. Raising it refuses faces that are further away."""


class TemplatePlan(NamedTuple):
    """A template of N cells, row by row, and the scratch space to match it."""

    points: Floats
    """(3, N): each cell's u, v and depth, in eye distances."""
    mask: Floats
    """(2, N): 1 where a cell counts and 0 elsewhere; then that divided by the number of such cells in the
    cell's blur window."""
    mean: Floats
    """(N,): the template's features, with unit variance under the mask."""
    descent: Floats
    """(8, N): the linear map from the residual to the pose's error."""
    pull: Floats
    """(8, 4): the linear map from the pose's last four entries to the step that their prior asks for."""
    columns: int
    """Cells in a row."""
    cell: float
    """A cell's side, in eye distances."""
    features: Floats
    """(N,): the result of `describe`. `align` leaves its last residual here."""
    work: Floats
    """(2, N + 2 * BLUR_REACH * columns) scratch space, which is zero at both ends."""
    step: Floats
    """(8,) scratch space."""


@inline
def eye_distance(pose: Array) -> float:
    """Return the distance between the eyes of a `pose`, in frame pixels."""
    return float(np.sqrt(pose[A] ** 2 + pose[B] ** 2))


@inline
def eye_places(pose: Array, eyes: int) -> tuple[float, float, float, float]:
    """Return x and y of the eye on the picture's left, then of the other, in frame pixels.

    `eyes` is 2, or 1 for a picture of one eye, whose position is then given twice.
    """
    half_x, half_y = pose[A] / 2 * (eyes - 1), pose[B] / 2 * (eyes - 1)
    return pose[X] - half_x, pose[Y] - half_y, pose[X] + half_x, pose[Y] + half_y


@kernel
def shows_eyes(pose: Array, width: int, height: int) -> bool:
    """Return whether a face is large enough, with both eyes inside a frame of `width` by `height` pixels.

    The eyes of the `pose` must be `SMALLEST_FACE` pixels apart, with a margin of 0.2 eye distances to the
    frame's sides and 0.1 to its top and bottom.
    """
    size = eye_distance(pose)
    across, down = abs(pose[A]) / 2 + 0.2 * size, abs(pose[B]) / 2 + 0.1 * size
    return bool(
        size >= SMALLEST_FACE and across < pose[X] < width - across and down < pose[Y] < height - down
    )


@inline
def is_whole(eyes: tuple[float, float, float, float], width: float, height: float) -> bool:
    """Return whether an upright face, from its temples to below its nose, lies inside the frame.

    `eyes` is as `eye_places` returns it, and `width` and `height` are the frame's, in pixels.
    """
    x, y = (eyes[0] + eyes[2]) / 2, (eyes[1] + eyes[3]) / 2
    size = np.sqrt((eyes[2] - eyes[0]) ** 2 + (eyes[3] - eyes[1]) ** 2)
    return bool(TEMPLE * size <= x < width - TEMPLE * size and BROW * size <= y < height - LIP * size)


@inline
def direction(pose: Array, u: float, v: float) -> tuple[float, float]:
    """Return the vector in frame pixels for the vector (u, v), in eye distances, in the plane of the eyes."""
    u, v = u + pose[SHEAR] * v, v + pose[STRETCH] * v
    return pose[A] * u - pose[B] * v, pose[B] * u + pose[A] * v


@merged
def _shrink_around(image: Bytes, plan: TemplatePlan, pose: Array, margin: float, canvas: Canvas) -> Placement:
    """Fill the canvas with what the template covers at `pose`, and `margin` eye distances around it.

    Returns the canvas's placement in the frame, which `_describe` takes.
    """
    top, bottom = plan.points[1, 0], plan.points[1, -1]
    middle = direction(pose, 0.0, (top + bottom) / 2)
    across, down = direction(pose, -plan.points[0, BLUR_REACH], 0.0), direction(pose, 0.0, (bottom - top) / 2)
    size = eye_distance(pose)
    reach_x = abs(across[0]) + abs(down[0]) + size * (margin + 0.3 * abs(pose[TURN]))
    reach_y = abs(across[1]) + abs(down[1]) + size * (margin + 0.3 * abs(pose[NOD]))
    x, y = pose[X] + middle[0], pose[Y] + middle[1]
    return shrink(
        image, (x - reach_x, y - reach_y, x + reach_x, y + reach_y), plan.cell * size, np.bool_(True), canvas
    )


@kernel
def _describe(canvas: Canvas, place: Placement, plan: TemplatePlan, pose: Array) -> float:
    """Fill `plan.features` from the canvas, with lighting removed, and return the template correlation."""
    count, pad = len(plan.mean), BLUR_REACH * plan.columns
    features, mask, share = plan.features, plan.mask[0], plan.mask[1]
    x, y = direction(pose, plan.points[0, 0], plan.points[1, 0])
    parallax = pose[A] * pose[TURN] - pose[B] * pose[NOD], pose[B] * pose[TURN] + pose[A] * pose[NOD]
    steps = direction(pose, plan.cell, 0.0), direction(pose, 0.0, plan.cell), parallax
    sample(canvas, place, (pose[X] + x, pose[Y] + y), steps, plan.columns, plan.points[2], features)

    # The logarithm turns lighting into a sum, which the high-pass removes. The floor keeps dark noise small.
    cells = dot(mask, mask)
    floor = f32(0.2) * dot(features, mask) / cells + f32(1)
    logs, sums = plan.work[0, pad:], plan.work[1, pad:]
    for i in range(count):
        logs[i] = log(features[i] + floor) * mask[i]
    row = plan.work[0, pad - BLUR_REACH :]
    for i in range(count):
        sums[i] = row[i] + row[i + 1] + row[i + 2] + row[i + 3] + row[i + 4]
    r0, r1 = plan.work[1], plan.work[1, plan.columns :]
    r3, r4 = sums[plan.columns :], sums[pad:]
    spread = f32(0)
    for i in range(count):
        features[i] = logs[i] - share[i] * (r0[i] + r1[i] + sums[i] + r3[i] + r4[i])
        spread += abs(features[i])

    # Soft clipping keeps a hand, a glint or a hairline from dominating the match.
    knee = f32(1.5) * spread / cells + f32(1e-4)
    power = f32(1e-6)
    for i in range(count):
        features[i] /= knee + abs(features[i])
        power += features[i] * features[i]
    gain = np.sqrt(cells / power)
    for i in range(count):
        features[i] *= gain
    return float(dot(features, plan.mean) / cells)


@kernel
def describe(image: Bytes, plan: TemplatePlan, pose: Array, canvas: Canvas) -> float:
    """Fill `plan.features` with the face at `pose`, and return the template correlation, from -1 to 1."""
    return _describe(canvas, _shrink_around(image, plan, pose, MARGIN, canvas), plan, pose)


@inline
def _step(plan: TemplatePlan, pose: Array, correlation: float) -> float:
    """Take one Gauss-Newton step on `pose`, and return its size in eye distances.

    `plan.features` must hold the face at `pose`, whose template correlation is `correlation`. The features
    are overwritten with the clipped residual, and `pose` is updated in place.
    """
    residual, step, gain = plan.features, plan.step, f32(correlation)
    for i in range(len(residual)):
        residual[i] = clamp(residual[i] - gain * plan.mean[i], f32(-1), f32(1))
    multiply(plan.descent, residual, step)
    for i in range(POSE_SIZE):
        # A weak match has weak gradients, so without this scaling it would converge slowly.
        step[i] /= max(gain, f32(0.5))
        for k in range(4):
            step[i] += plan.pull[i, k] * pose[STRETCH + k]
    a, b = pose[A], pose[B]
    pose[X] -= a * step[X] - b * step[Y]
    pose[Y] -= b * step[X] + a * step[Y]
    pose[A] -= a * step[A] - b * step[B]
    pose[B] -= b * step[A] + a * step[B]
    for k in range(4):
        pose[STRETCH + k] = min(max(pose[STRETCH + k] - step[STRETCH + k], -SHAPE_LIMITS[k]), SHAPE_LIMITS[k])
    shape = step[A] ** 2 + step[B] ** 2 + step[STRETCH] ** 2 + step[SHEAR] ** 2
    return float(
        np.sqrt(step[X] ** 2 + step[Y] ** 2 + 0.2 * shape + 0.03 * (step[TURN] ** 2 + step[NOD] ** 2))
    )


@kernel
def align(image: Bytes, plan: TemplatePlan, pose: Array, settled: float, canvas: Canvas) -> float:
    """Refine `pose` in place, so that the template matches the frame.

    It stops when a step is under `settled` eye distances, or after `MAX_STEPS`. Returns the template
    correlation before the last step, from -1 to 1.
    """
    place = _shrink_around(image, plan, pose, MARGIN, canvas)
    travelled = correlation = 0.0
    for _ in range(MAX_STEPS):
        if travelled > MARGIN:
            place, travelled = _shrink_around(image, plan, pose, MARGIN, canvas), 0.0
        correlation = _describe(canvas, place, plan, pose)
        moved = _step(plan, pose, correlation)
        travelled += moved
        if not moved > settled:
            break
    return correlation


@kernel
def scan(image: Bytes, plan: TemplatePlan, pose: Array, canvas: Canvas, out: Floats) -> None:
    """Fill `out` (n, n) with the template correlation on a grid of positions that is centred on `pose`.

    The positions are one cell apart along the frame's axes. `pose` is left as it was.
    """
    reach = out.shape[0] // 2
    place = _shrink_around(image, plan, pose, reach * plan.cell, canvas)
    x, y, spacing = pose[X], pose[Y], plan.cell * eye_distance(pose)
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            pose[X], pose[Y] = x + (column - reach) * spacing, y + (row - reach) * spacing
            out[row, column] = _describe(canvas, place, plan, pose)
    pose[X], pose[Y] = x, y
