"""Telling that the frames are mirror images of the calibration's.

A lamp on the other side also makes a face look like its mirror image. So a mirror is named only if the room
has turned round too, or if the mirror image fits as exactly as the calibration's own frames did.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.appearance.follow import SURE_CORRELATION, TURN, X, Y, eye_distance
from edgegaze.kernels.imaging.sampling import Canvas, cut, new_canvas
from edgegaze.kernels.support.fastmath import log, total
from edgegaze.kernels.support.intrinsics import flat
from edgegaze.kernels.support.jit import Array, Bytes, Floats, inline, kernel
from edgegaze.kernels.support.state import Record

ROWS, COLUMNS, CELL = 9, 12, 5
HEAD_REACH, SHOULDERS = 1.5, 2.0  # Eye distances beside the eyes, and below them.
FAINT = 0.02  # Steps in log brightness that shading and noise can make.
BARE = 0.1  # The energy of edges that are too few to go by, however well they agree.
CLEAR_ROOM = 0.5
# The mirror image's mismatch over the template's: far better, better, and no worse.
DECISIVE, BETTER, LEVEL = 0.35, 0.75, 1.15
# The mirror image's mismatch is exact, or near, up to so many times the calibration's, and a little more.
EXACT, NEARLY = (1.5, 0.004), (3.0, 0.05)
TURNED = 0.12

UNSETTLED, STRAIGHT, MIRRORED, SUSPECT = range(4)
"""What is known of the frames. The last is for one whose face suggests a mirror that nothing proves."""


class RoomPlan(NamedTuple):
    edges: Floats
    """(3, ROWS, COLUMNS): the result of `describe_room`."""
    small: Floats
    canvas: Canvas


def new_room() -> RoomPlan:
    shapes = (3, ROWS, COLUMNS), (CELL * ROWS, CELL * COLUMNS)
    edges, small = (np.zeros(shape, np.float32) for shape in shapes)
    return RoomPlan(edges, small, new_canvas(CELL * COLUMNS, CELL * ROWS))


@kernel
def describe_room(image: Bytes, pose: Array, plan: RoomPlan) -> None:
    """Each cell's edge strength, and that times the cosine and sine of twice its angle.

    A mirror turns these round, and a lamp does not. Cells that the person may cover are 0.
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
def sameness(known: Floats, seen: Floats) -> float:
    """From 1 if a room is the way round that it was, to -1 if it is mirrored. Near 0 if it does not tell."""
    shared, known_energy, seen_energy = 0.0, BARE, BARE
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
    return 1 - correlation < limit[0] * (1 - usual) + limit[1]


@inline
def mirror_verdict(evidence: Record, pose: Array, usual: float, room: float, rival: float) -> int:
    """From the room's sameness, and the face's correlation with the template's mirror image."""
    ratio = (1.01 - rival) / (1.01 - evidence.correlation)
    if room > CLEAR_ROOM:
        evidence.handedness = STRAIGHT
        return STRAIGHT
    if (room < -CLEAR_ROOM and (ratio < LEVEL or not evidence.is_held)) or (
        ratio < BETTER and _fits(rival, usual, EXACT)
    ):
        evidence.handedness = MIRRORED
    elif ratio > 1 / BETTER:
        evidence.handedness = STRAIGHT
    # A turn of the head is no reason to doubt frames that have been the right way round.
    is_excused = evidence.handedness == STRAIGHT and abs(pose[TURN]) > TURNED
    is_likely = rival > SURE_CORRELATION and (_fits(rival, usual, NEARLY) or evidence.handedness == UNSETTLED)
    is_suspect = is_likely and ratio < (DECISIVE if is_excused else BETTER)
    return int(SUSPECT if is_suspect and evidence.handedness != MIRRORED else evidence.handedness)
