"""This module detects that the frames are mirror images of those in the calibration.

A lamp on the other side also makes a face resemble its mirror image. So a mirror is reported only if the
background (the *room*) is mirrored too, or if the mirrored template fits as exactly as the template fitted
the calibration's own frames. A *mismatch* is 1 minus a template correlation.

The *template* is the person's mean face, and a *pose* is its alignment, as `follow` defines it. A *cell* is
one square of the grid that describes the room. An *eye distance* is the distance between the two eyes.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.appearance.follow import SURE_CORRELATION, TURN, X, Y, eye_distance
from edgegaze.kernels.imaging.sampling import Canvas, cut, new_canvas
from edgegaze.kernels.support.fastmath import log, total
from edgegaze.kernels.support.intrinsics import flat
from edgegaze.kernels.support.jit import Array, Bytes, Floats, inline, kernel
from edgegaze.kernels.support.state import Record

ROWS = 9
"""Rows of the grid of cells that describes the room. Raising it describes the room in finer detail."""
COLUMNS = 12
"""Columns of that grid. Raising it also describes the room in finer detail."""
CELL = 5
"""Pixels along a cell's side, in the shrunken frame. Raising it sees finer edges and takes longer."""
HEAD_REACH = 1.5
"""Eye distances to each side of the face that the person may cover. Raising it uses less of the room."""
SHOULDERS = 2.0
"""Eye distances below the eyes from which the person may cover the whole width. Raising it uses more rows."""
FAINT = 0.02
"""The gradient that shading and noise can make, in log brightness per shrunken pixel. Raising it ignores more
of the weak edges."""
EDGE_ENERGY_FLOOR = 0.1
"""An energy that is added to that of the edges, so that a few edges decide nothing however well they agree.
Raising it needs a room with more edges."""
CLEAR_BACKGROUND = 0.5
"""The magnitude of `background_orientation_score` above which the room is clear evidence. Raising it relies
more on the face."""
DECISIVE = 0.35
"""The mirrored template's mismatch over the template's, under which it fits far better. Raising it suspects a
mirror sooner when the head is turned."""
BETTER = 0.75
"""The ratio of those mismatches under which the mirrored template fits better. Raising it reports or suspects
a mirror sooner."""
LEVEL = 1.15
"""The ratio of those mismatches under which the mirrored template fits about as well. Raising it lets a
mirrored room overrule the face sooner."""
EXACT = (1.5, 0.004)
"""(factor, allowance): the mirrored template fits exactly if its mismatch is under the calibration's times
the factor, plus the allowance. Raising either reports a mirror sooner."""
NEARLY = (3.0, 0.05)
"""(factor, allowance), as in `EXACT`, for a near fit. Raising either suspects a mirror sooner."""
TURNED = 0.12
"""The magnitude of a pose's `TURN` above which the head counts as turned. Raising it suspects a mirror more
often when the head turns."""

UNSETTLED, NOT_MIRRORED, MIRRORED, SUSPECT = range(4)
"""The verdicts on the frames: undecided, not mirrored, mirrored, and suspected. The last means that the face
suggests a mirror which nothing proves."""


class BackgroundPlan(NamedTuple):
    """The description of the room in a frame, and the scratch space to compute it."""

    edges: Floats
    """(3, ROWS, COLUMNS): the result of `describe_background`."""
    small: Floats
    """(CELL * ROWS, CELL * COLUMNS): the shrunken frame."""
    canvas: Canvas
    """Scratch space for resampling."""


def new_background() -> BackgroundPlan:
    """Return a `BackgroundPlan` of zeros."""
    shapes = (3, ROWS, COLUMNS), (CELL * ROWS, CELL * COLUMNS)
    edges, small = (np.zeros(shape, np.float32) for shape in shapes)
    return BackgroundPlan(edges, small, new_canvas(CELL * COLUMNS, CELL * ROWS))


@kernel
def describe_background(image: Bytes, pose: Array, plan: BackgroundPlan) -> None:
    """Fill `plan.edges` with the strength and orientation of the background's edges in a frame.

    Each cell gets its edge strength, and that times the cosine and the sine of twice the edges' angle. A
    mirror changes these, and a lamp does not. Cells that the person at `pose` may cover are 0.
    """
    height, width, small, edges = float(image.shape[0]), float(image.shape[1]), plan.small, plan.edges
    cut(image, (width / 2 - 0.5, height / 2 - 0.5), (width, 0.0), (0.0, height), plan.canvas, small)
    levels, size = flat(small), eye_distance(pose)
    floor = np.float32(1 + 0.2 * total(levels) / len(levels))
    for i in range(len(levels)):
        levels[i] = log(levels[i] + floor)
    for i in range(edges.size):
        flat(edges)[i] = 0
    for y in range(CELL * ROWS):
        above, below = max(y - 1, 0), min(y + 1, CELL * ROWS - 1)
        for x in range(CELL * COLUMNS):
            row, column, left, right = y // CELL, x // CELL, max(x - 1, 0), min(x + 1, CELL * COLUMNS - 1)
            is_beside = abs((column + 0.5) * width / COLUMNS - pose[X]) > HEAD_REACH * size
            if is_beside and (row + 0.5) * height / ROWS < pose[Y] + SHOULDERS * size:
                across = (small[y, right] - small[y, left]) / (right - left)
                down = (small[below, x] - small[above, x]) / (below - above)
                square = across * across + down * down + 1e-12
                strength = np.sqrt(max(np.sqrt(square) - FAINT, 0.0)) / CELL**2
                edges[0, row, column] += strength
                edges[1, row, column] += strength * (across * across - down * down) / square
                edges[2, row, column] += strength * 2 * across * down / square


@kernel
def background_orientation_score(known: Floats, seen: Floats) -> float:
    """Return 1 if a room is the same way round as before, -1 if it is mirrored, and near 0 if it is unclear.

    `known` and `seen` (3, ROWS, COLUMNS) are the calibration's and this frame's results of
    `describe_background`. The score is the correlation of their antisymmetric parts.
    """
    shared, known_energy, seen_energy = 0.0, EDGE_ENERGY_FLOOR, EDGE_ENERGY_FLOOR
    for kind in range(3):
        flip = -1.0 if kind == 2 else 1.0
        for row in range(ROWS):
            for column in range(COLUMNS):
                old = known[kind, row, column] - flip * known[kind, row, COLUMNS - 1 - column]
                new = seen[kind, row, column] - flip * seen[kind, row, COLUMNS - 1 - column]
                shared, known_energy, seen_energy = (
                    shared + old * new,
                    known_energy + old**2,
                    seen_energy + new**2,
                )
    return float(shared / np.sqrt(known_energy * seen_energy))


@inline
def _fits(correlation: float, usual: float, limit: tuple[float, float]) -> bool:
    """Return whether a correlation is as good as the `usual` one, within a `limit` such as `EXACT`."""
    return 1 - correlation < limit[0] * (1 - usual) + limit[1]


@inline
def mirror_verdict(evidence: Record, pose: Array, usual: float, background: float, rival: float) -> int:
    """Decide whether a frame is mirrored, and update `evidence.handedness` if that settles it.

    evidence: a record of `trust.EVIDENCE`, which holds this frame's template correlation
    pose:     (POSE_SIZE,) the face's pose
    usual:    the template correlation in calibration
    background: the result of `background_orientation_score`
    rival:    the face's correlation with the mirrored template

    Returns `UNSETTLED`, `NOT_MIRRORED`, `MIRRORED` or `SUSPECT`.
    """
    # The ratio of the two mismatches. Adding 0.01 to each keeps it finite for a perfect match.
    ratio = (1.01 - rival) / (1.01 - evidence.correlation)
    if background > CLEAR_BACKGROUND:
        evidence.handedness = NOT_MIRRORED
        return NOT_MIRRORED
    if (background < -CLEAR_BACKGROUND and (ratio < LEVEL or not evidence.is_aligned)) or (
        ratio < BETTER and _fits(rival, usual, EXACT)
    ):
        evidence.handedness = MIRRORED
    elif ratio > 1 / BETTER:
        evidence.handedness = NOT_MIRRORED
    # A turn of the head is no reason to suspect frames that have been the right way round.
    is_only_turned = evidence.handedness == NOT_MIRRORED and abs(pose[TURN]) > TURNED
    is_likely = rival > SURE_CORRELATION and (_fits(rival, usual, NEARLY) or evidence.handedness == UNSETTLED)
    is_suspect = is_likely and ratio < (DECISIVE if is_only_turned else BETTER)
    return int(SUSPECT if is_suspect and evidence.handedness != MIRRORED else evidence.handedness)
