"""This module chooses which tiles of the image pyramid the detector searches for new faces, and when.

Searching every tile costs as much as following a hundred known faces, so a video gets a few tiles a second.
They go first to movement that no known person explains, then to other movement, and last to whatever was
searched longest ago. The budget is counted in the frames' own time, so a file gives the same result on any
machine.

A *face size* is the distance that the eyes would be apart in a frontal view.

A *tile* is one window of the pyramid, and a *cell* is one pixel of the coarse map of movement. The *budget*
is the number of tiles that may be searched, and it grows with time. *Rolled* tiles are rotated, to find faces
that are not upright. For each frame, call `begin_search`, and then `next_tile` until it returns `NO_TILE`.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.imaging.sampling import Canvas, cut
from edgegaze.kernels.networks.detection import COLUMNS, LEVEL_RATIO, PASSES, ROWS, SMALL, pyramid_tile
from edgegaze.kernels.support.clock import NOMINAL_PERIOD
from edgegaze.kernels.support.fastmath import length, total
from edgegaze.kernels.support.intrinsics import flat
from edgegaze.kernels.support.jit import Array, Bytes, Floats, inline, internal
from edgegaze.kernels.support.state import Record

MOTION_SHAPE = (48, 64)
"""The rows and columns of the cells in which movement is measured, whatever the frame's shape. Raising them
notices smaller movements, and takes longer."""
MOTION_SECONDS = 0.09
"""Seconds between two measurements of movement. Raising it saves time, and notices a newcomer later."""
LEAST_CHANGE = 0.03
"""The least change of a cell that counts as movement, as a share of the frame's mean grey level. Raising it
ignores fainter movement."""
CHANGE_OVER_NOISE = 5.5
"""The multiple of the cells' mean change that movement must also exceed. Raising it ignores more in noisy
video."""
STILL, EXPLAINED, UNEXPLAINED = range(3)
"""A cell's or a tile's movement. A known person explains that of their head, and of the body under it."""
HEAD_REACH = 2.2
"""Face sizes from a face's centre within which its head explains movement. Raising it finds a newcomer beside
a known face later."""
BODY_REACH = 4.5
"""Half the width of the body under a face, in face sizes. Raising it explains more movement beside a
person."""
BODY_LENGTH = 24.0
"""The length of that body, in face sizes. Raising it explains more movement below a person."""
PERIODS = (8.0, 1.5, 0.15)
"""Seconds between two searches of a tile, for each kind of movement. Raising one searches those tiles less
often."""
MOST_BACKOFF = 8.0
"""The limit on a tile's back-off factor. Each search of lasting unexplained movement, such as a tree's,
doubles the tile's period up to this factor, and so does each search of a tile that has not changed since the
last one. Raising it spends less on such tiles."""
TILE_RATE = 5.0
"""The budget's growth in tiles a second, for each unit of the square root of the number of upright tiles.
Raising it finds a newcomer in a busy picture sooner, and costs in proportion."""
ROUTINE_COST = 3.0
"""How many tiles of the budget one search uses up, unless the tile has new, unexplained movement. Raising it
makes those routine searches rarer."""
IDLE_BOOST = 8.0
"""The factor on the tile rate while no face is in view. Raising it finds the first face sooner, in more
time."""
SAVED_SECONDS = 2.0
"""Seconds of budget that may be saved up. Half of it is kept for movement that has just begun. Raising it
allows longer bursts of searching."""
MOST_TILE_RATE = 180.0
"""Tiles a second while savings are being spent. Raising it spends them sooner, in slower frames."""
NO_TILE = -1
"""The result of `next_tile` when no more tiles are to be searched in this frame."""

TILE = np.dtype(
    [
        ("centre", complex),  # Pixels, as x + iy.
        ("step", complex),  # One of the tile's pixels along its rows, as a vector in the frame's pixels.
        ("searched_at", float),  # Seconds, by the schedule's `now`.
        ("still_backoff", float),  # The factor on its period for as long as nothing moves in it.
        ("motion", int),  # The highest of `STILL`, `EXPLAINED` and `UNEXPLAINED` since that search.
        ("moved_at", float),  # When it was last searched for movement that nobody explains.
        ("backoff", float),  # The back-off factor on its period, from 1 to `MOST_BACKOFF`.
    ]
)
SCHEDULE = np.dtype(
    [
        ("count", int),  # The number of tiles.
        ("upright", int),  # How many of them come before those that are rolled.
        ("now", float),  # Seconds. It advances with every frame, whatever their times do.
        ("width", int),  # The frame's size in pixels.
        ("height", int),
        ("measured_at", float),  # When movement was last measured.
        ("budget", float),  # Tiles that may be searched.
        ("reserve", float),  # Of those, how many only new movement may use.
        ("allowed", float),  # How many more this frame may take.
        ("has_second_detector", bool),  # If so, that one seeks the small faces of a frame searched whole.
        ("is_whole", bool),  # Whether this frame is searched whole.
    ]
)


class SchedulePlan(NamedTuple):
    """The state of the search for new faces: the tiles, the budget and the map of movement."""

    schedule: Array
    """(1,) of `SCHEDULE`."""
    tiles: Array
    """(N,) of `TILE`. If the pyramid would have more, the smallest faces are not sought."""
    levels: Floats
    """(2, *MOTION_SHAPE): each cell's current grey level, and the level that it had when it last moved."""
    motion: Array
    """`MOTION_SHAPE`, of uint8: `STILL`, `EXPLAINED` or `UNEXPLAINED` for each cell."""
    is_masked: Array
    """`MOTION_SHAPE`: the cells in which neither movement nor a face matters."""


@internal
def lay_tiles(plan: SchedulePlan, width: int, height: int, smallest: float) -> None:
    """Lay out the pyramid's tiles afresh, and mark this frame to be searched whole.

    width, height: the frame's size in pixels
    smallest:      the pixels between the eyes of the smallest face to seek. It is raised until the tiles fit
                   in the plan.
    """
    schedule = plan.schedule[0]
    schedule.width, schedule.height, schedule.is_whole = width, height, True
    schedule.measured_at, schedule.budget, schedule.count = -np.inf, np.inf, len(plan.tiles)
    while schedule.count == len(plan.tiles):
        schedule.count = 0
        for stage in range(PASSES):
            schedule.upright, is_left = schedule.count, stage == SMALL and schedule.has_second_detector
            for number in range(len(plan.tiles) - schedule.count):
                centre, step = pyramid_tile(stage, number, width, height, smallest)
                if step == 0:
                    break
                tile, schedule.count = plan.tiles[schedule.count], schedule.count + 1
                tile.centre, tile.step, tile.searched_at = centre, step, schedule.now if is_left else -np.inf
                tile.motion, tile.backoff, tile.still_backoff = STILL, 1.0, 1.0
        smallest *= LEVEL_RATIO


@inline
def _cells(schedule: Record, centre: complex, reach: complex) -> tuple[int, int, int, int]:
    """Return the cells within `reach` (x + iy, in pixels) of `centre`, as top, bottom, left and right.

    The bottom and the right are exclusive.
    """
    rows, columns = MOTION_SHAPE
    low, high, down, across = centre - reach, centre + reach, rows / schedule.height, columns / schedule.width
    top, left = max(int(low.imag * down), 0), max(int(low.real * across), 0)
    return top, min(int(high.imag * down) + 1, rows), left, min(int(high.real * across) + 1, columns)


@inline
def _explain(plan: SchedulePlan, centre: complex, reach: complex) -> None:
    """Mark the movement within `reach` (x + iy, in pixels) of `centre` as explained by a known person."""
    top, bottom, left, right = _cells(plan.schedule[0], centre, reach)
    for row in range(top, bottom):
        for column in range(left, right):
            plan.motion[row, column] = min(plan.motion[row, column], EXPLAINED)


@internal
def _measure_motion(image: Bytes, plan: SchedulePlan, canvas: Canvas) -> None:
    """Mark each cell as `STILL` or `UNEXPLAINED`, by differencing its grey level.

    A cell's reference level is updated only when it has moved, so that a slow drift adds up.
    """
    height, width, motion = float(image.shape[0]), float(image.shape[1]), flat(plan.motion)
    cut(image, (width / 2 - 0.5, height / 2 - 0.5), (width, 0.0), (0.0, height), canvas, plan.levels[0])
    now, before = flat(plan.levels[0]), flat(plan.levels[1])
    # The threshold is at least 0.3 grey levels, even in a black frame.
    least = limit = np.float32(LEAST_CHANGE * total(now) / len(now) + 0.3)
    # The noise is the mean change, with the large changes cut down so that real movement adds little to it.
    for _ in range(3):
        changes = np.float32(0)
        for i in range(len(now)):
            changes += min(abs(now[i] - before[i]), limit * np.float32(0.4))
        limit = max(least, np.float32(CHANGE_OVER_NOISE * changes / len(now)))
    for i in range(len(now)):
        has_moved = abs(now[i] - before[i]) > limit and not flat(plan.is_masked)[i]
        motion[i], before[i] = UNEXPLAINED if has_moved else STILL, now[i] if has_moved else before[i]


@internal
def begin_search(image: Bytes, plan: SchedulePlan, tracks: Array, elapsed: float, canvas: Canvas) -> None:
    """Add a frame's share to the budget and, if that is due, measure the movement in each tile.

    image:   a uint8 grey or BGR frame
    tracks:  (T,) of `tracks.TRACK`: the known faces, which explain the movement around them
    elapsed: seconds since the frame before
    canvas:  scratch space
    """
    schedule, is_idle = plan.schedule[0], True
    for track in tracks:
        row, _, column, _ = _cells(schedule, track.centre, 0j)
        is_masked = row < MOTION_SHAPE[0] and column < MOTION_SHAPE[1] and plan.is_masked[row, column]
        is_idle &= is_masked or not track.was_seen
    elapsed = min(elapsed, 1.0) if elapsed > 0 else NOMINAL_PERIOD
    now = schedule.now = schedule.now + elapsed
    rate = TILE_RATE * np.sqrt(schedule.upright) * (IDLE_BOOST if is_idle else 1.0)
    most = SAVED_SECONDS * TILE_RATE * np.sqrt(schedule.upright)
    schedule.budget, schedule.reserve = min(schedule.budget, most) + rate * elapsed, most / 2
    schedule.allowed = max(MOST_TILE_RATE * elapsed, 1.0)
    if now - schedule.measured_at < MOTION_SECONDS:
        return
    schedule.measured_at = now
    _measure_motion(image, plan, canvas)
    for track in tracks:
        if track.was_seen:
            size = track.size
            _explain(plan, track.centre, HEAD_REACH * size * (1 + 1j))
            body = complex(BODY_REACH, BODY_LENGTH / 2) * size
            _explain(plan, track.centre + 1j * (body.imag + size), body)
    for index in range(schedule.count):
        tile = plan.tiles[index]
        top, bottom, left, right = _cells(
            schedule, tile.centre, length(tile.step) * complex(COLUMNS, ROWS) * 0.4
        )
        motion = STILL
        for row in range(top, bottom):
            for column in range(left, right):
                motion = max(motion, plan.motion[row, column])
        # Few people lie down, so the rolled tiles are never urgent.
        tile.motion = max(tile.motion, motion if index < schedule.upright else min(motion, EXPLAINED))
        tile.backoff = tile.backoff if motion == UNEXPLAINED else max(tile.backoff / 2, 1.0)


@inline
def _has_new_motion(tile: Record) -> bool:
    """Return whether a tile has unexplained movement that has only just begun.

    That is so while its back-off factor, `backoff`, is under half of `MOST_BACKOFF`.
    """
    return bool(tile.motion == UNEXPLAINED and tile.backoff < MOST_BACKOFF / 2)


@internal
def next_tile(plan: SchedulePlan, has_faces: bool) -> int:
    """Take the most overdue tile that the budget allows, and return its index, or `NO_TILE`.

    The tile is marked as searched and charged to the budget, so the caller must search it. A frame that is
    searched whole ignores the budget, and gets each tile that has not been searched since `lay_tiles`. The
    rolled tiles are left out if `has_faces`, which says that this frame has a detection already.
    """
    schedule, best, most_overdue = plan.schedule[0], NO_TILE, 1.0
    now = schedule.now
    if not schedule.is_whole and min(schedule.budget, schedule.allowed) < 1:
        return NO_TILE
    for index in range(schedule.upright if has_faces else schedule.count):
        tile = plan.tiles[index]
        period = PERIODS[tile.motion] * (tile.still_backoff, 1.0, tile.backoff)[tile.motion]
        overdue = (now - tile.searched_at) / period
        is_allowed = _has_new_motion(tile) or schedule.budget >= schedule.reserve + 1
        if overdue > most_overdue and (overdue == np.inf if schedule.is_whole else is_allowed):
            best, most_overdue = index, overdue
    if best == NO_TILE:
        return NO_TILE
    tile = plan.tiles[best]
    if not schedule.is_whole:
        schedule.budget, schedule.allowed = (
            schedule.budget - (1.0 if _has_new_motion(tile) else ROUTINE_COST),
            schedule.allowed - 1,
        )
        tile.backoff = min(2 * tile.backoff, MOST_BACKOFF) if tile.motion == UNEXPLAINED else tile.backoff
        tile.still_backoff = min(2 * tile.still_backoff, MOST_BACKOFF) if tile.motion == STILL else 1.0
    tile.moved_at = now if tile.motion == UNEXPLAINED else -np.inf
    tile.searched_at, tile.motion = now, STILL
    return best
