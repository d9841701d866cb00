"""The built-in face detector: a fully convolutional network on an image pyramid, and a check of its finds.

The pyramid is never stored. It is cut from the frame one tile at a time, so the memory does not depend on the
frame's size, and a search can be spread over several frames. The first network proposes faces of about one
size in a tile. The second, a larger face network, reads each proposal, moves it onto the face and scores it.

Places are complex numbers, x + iy. A face's size is the distance that its eyes would be apart in a frontal
view.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.imaging.contrast import normalise_contrast
from edgegaze.kernels.imaging.sampling import Canvas, cut
from edgegaze.kernels.networks.network import (
    FACE_LOGIT,
    FACE_SHAPE,
    LEAST_COSINE,
    PLACES,
    UPRIGHT_PITCH,
    UPRIGHT_YAW,
    NetworkPlan,
    Places,
    better_places,
    face_axis,
    read_head,
)
from edgegaze.kernels.networks.tiles import NARROWEST, run_steps
from edgegaze.kernels.support.fastmath import length
from edgegaze.kernels.support.jit import Array, Bytes, Floats, inline, internal, kernel
from edgegaze.kernels.support.packing import Packed, unpack

ROWS, COLUMNS = 96, 128
"""A tile's pixels."""
STRIDE = 8
"""Pixels of a tile to a cell of the first network's output."""
LOGIT, CELL_X, CELL_Y, LOG_SIZE, ROLL = range(CELL_OUTPUTS := 5)
"""A cell's outputs. The face's centre is in strides from the cell, and its size is over `USUAL_SIZE`."""
USUAL_SIZE, LEVEL_RATIO = 9.2, 1.5
"""In a tile's pixels, the size in the middle of a level's range; and the ratio between two levels."""
MARGIN = 10
"""Pixels at a tile's edge that show too little of a face, so that tiles overlap by twice this."""
SMALLEST_SIZE = 11.0
"""Pixels, from which faces are sought by default. Those of 12 are then well inside the finest level."""
LARGEST_SHARE = 0.5
"""Of the frame's shorter side: the size up to which faces are sought."""
LARGE_SHARE, ROLLED_SHARE, SMALL_SHARE = 1 / 32, 1 / 16, 1 / 160
"""Of the frame's longer side: the size down to which each of the three passes goes."""
LARGE, SMALL, ROLLED = range(PASSES := 3)
"""The passes of a search. The last is for someone who lies down, or a camera that is on its side."""
ROLLS = (1.05, -1.05, 2.1, -2.1, 3.14)
"""Radians by which the last pass turns its tiles. The first network allows for half a step."""
LEAST_PROPOSAL = -2.0
"""The logit from which a proposal is checked. Raising it saves time, and loses faint faces."""
LEAST_FIRST_CHECK = -3.0
"""The check's logit from which a proposal is read again, where the first reading says that the face is."""
PROPOSAL_WEIGHT = 0.5
"""A face's score is the check's logit, plus this much of the proposal's."""
SURE_SCORE = 6.0
"""From which a face is not checked again when another tile proposes it."""
SAME_FACE, SAME_SIZE = 1.1, 2.0
"""Sizes between the centres of two detections, and the ratio of their sizes, within which they are of one
face."""

DETECTION = np.dtype(
    [
        ("centre", complex),
        ("axis", complex),  # One size, along the line from the eye on the picture's left to the other.
        ("size", float),
        ("yaw", float),  # Radians, with the roll taken out.
        ("pitch", float),
        ("score", float),
        ("is_checked", bool),  # Whether the score is the second network's, and not a tracker's.
        ("track", int),  # For that tracker.
    ]
)
SEARCH = np.dtype(
    [
        ("count", int),  # Of the faces that have been found.
        ("is_full", bool),  # Whether a face has been left out for want of room.
        ("stage", int),  # The pass that is under way.
        ("tile", int),  # The next of that pass.
    ]
)


class DetectorPlan(NamedTuple):
    search: Array
    """(1,) of `SEARCH`. Zeros start a new search."""
    found: Array
    """(N,) of `DETECTION`."""
    least_score: float
    tile: Floats
    """(ROWS, COLUMNS)."""
    contrast: Floats
    """Scratch space."""
    steps: Array
    weights: Array
    memory: Floats
    layout: tuple[int, int]
    """Starts in `memory`: the tile, and the cells' outputs."""
    canvas: Canvas
    check: Packed[NetworkPlan]
    """It has a face network, and no eye network."""


@kernel
def propose(image: Bytes, centre: complex, step: complex, packed: Packed[DetectorPlan]) -> None:
    """Run the first network on the tile around `centre`, whose pixels are `step` apart in the frame."""
    plan, across, down = unpack(packed), step * COLUMNS, 1j * step * ROWS
    sides = (across.real, across.imag), (down.real, down.imag)
    cut(image, (centre.real, centre.imag), sides[0], sides[1], plan.canvas, plan.tile)
    normalise_contrast(plan.tile, plan.contrast, plan.memory[plan.layout[0] :])
    run_steps(plan.steps, plan.weights, plan.memory)


@inline
def _is_peak(cells: Floats, row: int, column: int) -> bool:
    """Whether no neighbouring cell has a higher logit."""
    wide, highest = COLUMNS // STRIDE, np.float32(LEAST_PROPOSAL)
    for y in range(max(row - 1, 0), min(row + 2, ROWS // STRIDE)):
        for x in range(max(column - 1, 0), min(column + 2, wide)):
            highest = max(highest, cells[NARROWEST * (y * wide + x) + LOGIT])
    return bool(cells[NARROWEST * (row * wide + column) + LOGIT] >= highest)


@internal
def _overlapped(plan: DetectorPlan, centre: complex, size: float, score: float) -> int:
    """The first of the faces found that is this one, or a surer one that it is part of. Otherwise their
    count."""
    for index in range(plan.search[0].count):
        face = plan.found[index]
        is_as_large = size < SAME_SIZE * face.size and (face.size < SAME_SIZE * size or face.score > score)
        if is_as_large and length(face.centre - centre) < SAME_FACE * max(face.size, size):
            return index
    return int(plan.search[0].count)


@inline
def eye_places_of(centre: complex, axis: complex, yaw: float, drop: float) -> Places:
    """Where the eyes of a face are, whose `centre` lies `drop` sizes below them."""
    middle, half = centre - 1j * drop * axis, axis * (max(np.cos(yaw), LEAST_COSINE) / 2)
    return (middle - half).real, (middle - half).imag, (middle + half).real, (middle + half).imag


@inline
def _fitted(network: NetworkPlan) -> tuple[complex, complex]:
    """The `centre` and the `axis` of the face that `network` has just read."""
    places = better_places(network)
    x, y = face_axis(places, network.reading)
    middle = complex(places[0] + places[2], places[1] + places[3]) * 0.5
    return middle + 1j * network.face_drop * complex(x, y), complex(x, y)


@internal
def add_face(plan: DetectorPlan, network: NetworkPlan, score: float, is_checked: bool) -> bool:
    """Add the face that `network` has just read to those found. Of two that overlap, the surer stays.

    Returns False if there is no room for it.
    """
    search, reading, (centre, axis) = plan.search[0], network.reading, _fitted(network)
    index = _overlapped(plan, centre, length(axis), score)
    if index == len(plan.found):
        search.is_full = True
        return False
    face = plan.found[index]
    if index == search.count or score > face.score:
        face.centre, face.axis, face.size, face.score, face.is_checked = (
            centre,
            axis,
            length(axis),
            score,
            is_checked,
        )
        face.yaw, face.pitch, search.count = (
            reading[UPRIGHT_YAW],
            reading[UPRIGHT_PITCH],
            max(search.count, index + 1),
        )
    return True


@internal
def _average_with_mirror(network: NetworkPlan) -> None:
    """Average the reading's pose and logit with those of its crop's mirror image.

    A face stays one in a mirror, where a chance pattern often does not.
    """
    (rows, columns), (_, inputs, _, _, outputs) = FACE_SHAPE, network.layout
    for row in range(rows):
        line = network.memory[inputs + (row + 1) * (columns + 2) + 1 :]
        for left in range(columns // 2):
            line[left], line[columns - 1 - left] = line[columns - 1 - left], line[left]
    run_steps(network.face_steps, network.weights, network.memory)
    reading, mirrored = network.reading, network.memory[outputs:]
    reading[UPRIGHT_YAW] = (reading[UPRIGHT_YAW] - mirrored[0]) / 2
    reading[UPRIGHT_PITCH] = (reading[UPRIGHT_PITCH] + mirrored[1]) / 2
    reading[FACE_LOGIT] = (reading[FACE_LOGIT] + mirrored[2]) / 2


@kernel
def check(
    image: Bytes, centre: complex, axis: complex, prior: float, least: float, packed: Packed[DetectorPlan]
) -> bool:
    """Read a proposal with the second network. If it scores over `least`, add it and return True.

    `centre` and `axis` are as in a `DETECTION`. `prior` is what the proposal's own evidence adds to the
    logit.
    """
    plan = unpack(packed)
    network = unpack(plan.check)
    reading, places = network.reading, eye_places_of(centre, axis, 0.0, network.face_drop)
    reading[UPRIGHT_YAW] = 0.0
    read_head(image, places, network)
    if reading[FACE_LOGIT] > LEAST_FIRST_CHECK:
        read_head(image, better_places(network), network)
        fitted_centre, fitted_axis = _fitted(network)
        _average_with_mirror(network)
        # The network cannot place what it does not take for a face, though the proposal may outvote it.
        if reading[FACE_LOGIT] > LEAST_FIRST_CHECK:
            centre, axis = fitted_centre, fitted_axis
    places = eye_places_of(centre, axis, reading[UPRIGHT_YAW], network.face_drop)
    for k in range(4):
        reading[PLACES + k] = places[k]
    score = reading[FACE_LOGIT] + prior
    return bool(score > least and add_face(plan, network, score, True))


@kernel
def search_tile(image: Bytes, centre: complex, step: complex, packed: Packed[DetectorPlan]) -> None:
    """Add the faces of one tile, as `propose` takes it, to those found."""
    propose(image, centre, step, packed)
    plan = unpack(packed)
    cells, corner = plan.memory[plan.layout[1] :], centre - step * complex(COLUMNS - 1, ROWS - 1) / 2
    for row in range(ROWS // STRIDE):
        for column in range(COLUMNS // STRIDE):
            cell = cells[NARROWEST * (row * (COLUMNS // STRIDE) + column) :]
            if not (cell[LOGIT] > LEAST_PROPOSAL and _is_peak(cells, row, column)):
                continue
            place = corner + step * STRIDE * complex(column + cell[CELL_X], row + cell[CELL_Y])
            axis = (
                step * USUAL_SIZE * np.exp(cell[LOG_SIZE]) * complex(np.cos(cell[ROLL]), np.sin(cell[ROLL]))
            )
            known = _overlapped(plan, place, length(axis), SURE_SCORE)
            is_known = known < plan.search[0].count and plan.found[known].score > SURE_SCORE
            if 0 <= place.real < image.shape[1] and 0 <= place.imag < image.shape[0] and not is_known:
                check(image, place, axis, PROPOSAL_WEIGHT * float(cell[LOGIT]), plan.least_score, packed)


@inline
def _tiles_over(span: float, side: int, step: float) -> int:
    """How many tiles of `side` pixels, which are `step` apart, cover so many pixels of a frame."""
    return max(int(np.ceil((span / step - 2 * MARGIN) / (side - 2 * MARGIN))), 1)


@inline
def _tile_middle(index: int, count: int, span: float, side: int, step: float) -> float:
    """Where one of `count` such tiles has its middle. The outer ones end at the frame's edges."""
    return (span - 1) / 2 + (span - side * step) * (index / (count - 1) - 0.5 if count > 1 else 0.0)


@inline
def pyramid_tile(
    stage: int, number: int, width: int, height: int, smallest: float
) -> tuple[complex, complex]:
    """The centre and the step of a pass's tile, from large faces to `smallest`. After the last, the step is
    0."""
    longer, half_level = max(width, height), np.sqrt(LEVEL_RATIO)
    finest = smallest * half_level
    coarsest = np.ceil(np.log(LARGEST_SHARE * min(width, height) / finest) / np.log(LEVEL_RATIO) - 0.5)
    for level in range(max(int(coarsest), 0), -1, -1):
        size = finest * LEVEL_RATIO**level
        step = size / USUAL_SIZE
        if stage == ROLLED:
            # One tile holds the middle of the frame, where someone who uses a screen is.
            if size > ROLLED_SHARE * longer:
                if number < len(ROLLS):
                    turn = complex(np.cos(ROLLS[number]), np.sin(ROLLS[number]))
                    return complex(width - 1, height - 1) / 2, step * turn
                number -= len(ROLLS)
        elif (size > LARGE_SHARE * longer) == (stage == LARGE):
            across, down = _tiles_over(width, COLUMNS, step), _tiles_over(height, ROWS, step)
            if number < across * down:
                x = _tile_middle(number % across, across, width, COLUMNS, step)
                return complex(x, _tile_middle(number // across, down, height, ROWS, step)), complex(step)
            number -= across * down
    return 0j, 0j


@kernel
def search_frame(image: Bytes, packed: Packed[DetectorPlan], tiles: int) -> int:
    """Go on with a search for at most so many `tiles`, or to the end of its pass. Returns how many it read.

    After the last pass, the search's `stage` is the first again.
    """
    search = unpack(packed).search[0]
    smallest = max(SMALLEST_SIZE, SMALL_SHARE * max(image.shape[0], image.shape[1]))
    for done in range(tiles):
        centre, step = pyramid_tile(search.stage, search.tile, image.shape[1], image.shape[0], smallest)
        if step == 0:
            search.stage, search.tile = (search.stage + 1) % PASSES, 0
            return done
        search_tile(image, centre, step, packed)
        search.tile += 1
    return tiles
