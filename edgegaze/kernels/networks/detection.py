"""This module is the built-in face detector: a two-stage cascade of networks on an image pyramid.

The pyramid is never stored. It is cut from the frame one tile at a time, so the memory does not depend on the
frame's size, and a search can be spread over several frames. The first network is fully convolutional, and
proposes faces of about one size in a tile. The second, a larger face network, *checks* each proposal: it
moves it onto the face and scores it.

Positions are complex numbers, x + iy, in frame pixels. A face's size is the distance that its eyes would be
apart in a frontal view. Throughout, `image` is a grey or BGR frame, and `packed` is a `DetectorPlan`.

A *cell* is one position in the first network's output. A *pass* is the part of a search that seeks one kind
of face: `LARGE`, `SMALL` or `ROLLED`. A *reading* is one run of a face network, and its array of results.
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
    face_axis,
    read_head,
    refined_eyes,
)
from edgegaze.kernels.networks.tiles import NARROWEST, run_steps
from edgegaze.kernels.support.fastmath import length
from edgegaze.kernels.support.jit import Array, Bytes, Floats, inline, internal, kernel
from edgegaze.kernels.support.packing import Packed, unpack

ROWS = 96
"""A tile's height in pixels. Raising it makes fewer tiles, each of which takes longer."""
COLUMNS = 128
"""A tile's width in pixels. Raising it also makes fewer, slower tiles."""
STRIDE = 8
"""Pixels of a tile per cell of the first network's output. The network's layers fix it."""
LOGIT, CELL_X, CELL_Y, LOG_SIZE, ROLL = range(CELL_OUTPUTS := 5)
"""A cell's outputs: the face's logit, its centre in strides from the cell, the logarithm of its size over
`USUAL_SIZE`, and its roll in radians."""
USUAL_SIZE = 9.2
"""Tile pixels: the face size in the middle of a pyramid level's range. It must be as in training."""
LEVEL_RATIO = 1.5
"""The ratio of scales between two pyramid levels. Raising it makes fewer levels, each of which has to find a
wider range of sizes."""
MARGIN = 10
"""Pixels at a tile's edge that show too little of a face, so tiles overlap by twice this. Raising it makes
more tiles."""
SMALLEST_SIZE = 11.0
"""Pixels: the smallest face size that is sought by default. Faces of 12 are then well inside the finest
level. Raising it saves time, and misses distant faces."""
LARGEST_SHARE = 0.5
"""The largest face size that is sought, as a share of the frame's shorter side. Raising it finds nearer
faces."""
LARGE_SHARE = 1 / 32
"""The face size that divides the `LARGE` pass from the `SMALL` one, as a share of the frame's longer side.
Raising it moves levels to the `SMALL` pass."""
ROLLED_SHARE = 1 / 16
"""The smallest face size in the `ROLLED` pass, as a share of the frame's longer side. Raising it saves time,
and misses smaller faces."""
SMALL_SHARE = 1 / 160
"""The smallest face size in the `SMALL` pass, as a share of the frame's longer side, where that is above
`SMALLEST_SIZE`. Raising it saves time on large frames, and misses distant faces."""
LARGE, SMALL, ROLLED = range(PASSES := 3)
"""The passes of a search. The last is for someone who lies down, or a camera that is on its side."""
ROLLS = (1.05, -1.05, 2.1, -2.1, 3.14)
"""Radians by which the last pass turns its tiles. The first network tolerates half the step between them."""
LEAST_PROPOSAL = -2.0
"""The logit from which a proposal is checked. Raising it saves time, and loses faint faces."""
LEAST_FIRST_CHECK = -3.0
"""The second network's logit above which a proposal is read again, at the position that the first reading
gave. Raising it saves time, and refines fewer proposals."""
PROPOSAL_WEIGHT = 0.5
"""A face's score is the second network's logit plus this multiple of the proposal's. Raising it relies more
on the first network."""
SURE_SCORE = 6.0
"""The score above which a face is not checked again when another tile proposes it. Raising it repeats more
checks."""
LEAST_SEED_SCORE = 3.5
"""The score above which the tracker of one face takes up a detection. It is higher than a crowd's, because
that tracker searches again and again while nobody is there, and checks a face only once. Raising it loses
dark and partly covered faces."""
SAME_FACE = 1.1
"""Face sizes between the centres of two detections within which they may be one face. Raising it merges more
neighbours."""
SAME_SIZE = 2.0
"""The ratio of their sizes within which they may be one face. Raising it merges more detections."""

DETECTION = np.dtype(
    [
        ("centre", complex),  # The centre of the face network's crop, which is below the eyes.
        ("axis", complex),  # One size, along the line from the eye on the picture's left to the other.
        ("size", float),  # Pixels.
        ("yaw", float),  # Radians, with the roll taken out.
        ("pitch", float),  # Likewise.
        ("score", float),  # In logits.
        ("is_checked", bool),  # Whether the score is the second network's, and not a tracker's.
        ("track", int),  # The slot of the track that the face belongs to, for a tracker's use.
    ]
)
"""One detected face."""
SEARCH = np.dtype(
    [
        ("count", int),  # How many faces have been found.
        ("is_full", bool),  # Whether a face has been left out for want of room.
        ("stage", int),  # The pass that is under way.
        ("tile", int),  # The number of the next tile in that pass.
    ]
)
"""The progress of a search, which may be spread over several frames."""


class DetectorPlan(NamedTuple):
    """The detector's networks, its results and its scratch space."""

    search: Array
    """(1,) of `SEARCH`. Zeros start a new search."""
    found: Array
    """(N,) of `DETECTION`, of which the search's first `count` are valid."""
    least_score: float
    """The score, in logits, above which a face is kept."""
    tile: Floats
    """(ROWS, COLUMNS) scratch space for a tile's grey levels."""
    contrast: Floats
    """Scratch space for `normalise_contrast`."""
    steps: Array
    """The first network's steps, which `run_steps` takes with `weights` and `memory`."""
    weights: Array
    """The first network's weights, as bytes."""
    memory: Floats
    """The first network's input, activations and outputs."""
    layout: tuple[int, int]
    """The indices in `memory` at which the tile and the cells' outputs start."""
    canvas: Canvas
    """Scratch space for resampling."""
    check: Packed[NetworkPlan]
    """The second network. This plan has a face network, and no eye network."""


@kernel
def propose(image: Bytes, centre: complex, step: complex, packed: Packed[DetectorPlan]) -> None:
    """Run the first network on the tile around `centre`, and leave its outputs in the plan's memory.

    `step` is the vector in the frame from one of the tile's pixels to the next in its row, so it gives both
    the scale and the rotation.
    """
    plan, across, down = unpack(packed), step * COLUMNS, 1j * step * ROWS
    sides = (across.real, across.imag), (down.real, down.imag)
    cut(image, (centre.real, centre.imag), sides[0], sides[1], plan.canvas, plan.tile)
    normalise_contrast(plan.tile, plan.contrast, plan.memory[plan.layout[0] :])
    run_steps(plan.steps, plan.weights, plan.memory)


@inline
def _is_peak(cells: Floats, row: int, column: int) -> bool:
    """Return whether no neighbouring cell has a higher logit, and this one reaches `LEAST_PROPOSAL`.

    `cells` is the first network's flat output, row by row, with `NARROWEST` values for each cell.
    """
    wide, highest = COLUMNS // STRIDE, np.float32(LEAST_PROPOSAL)
    for y in range(max(row - 1, 0), min(row + 2, ROWS // STRIDE)):
        for x in range(max(column - 1, 0), min(column + 2, wide)):
            highest = max(highest, cells[NARROWEST * (y * wide + x) + LOGIT])
    return bool(cells[NARROWEST * (row * wide + column) + LOGIT] >= highest)


@internal
def _overlapped(plan: DetectorPlan, centre: complex, size: float, score: float) -> int:
    """Return the index of the first detection that duplicates this face, or else the number of detections.

    A much larger detection that contains the face counts too, if its score is higher.
    """
    for index in range(plan.search[0].count):
        face = plan.found[index]
        is_as_large = size < SAME_SIZE * face.size and (face.size < SAME_SIZE * size or face.score > score)
        if is_as_large and length(face.centre - centre) < SAME_FACE * max(face.size, size):
            return index
    return int(plan.search[0].count)


@inline
def eye_places_of(centre: complex, axis: complex, yaw: float, drop: float) -> Places:
    """Return x and y of both eyes of a face in frame pixels, with the picture's left eye first.

    `centre` and `axis` are as in a `DETECTION`, `yaw` is in radians, and the centre lies `drop` face sizes
    below the eyes.
    """
    middle, half = centre - 1j * drop * axis, axis * (max(np.cos(yaw), LEAST_COSINE) / 2)
    return (middle - half).real, (middle - half).imag, (middle + half).real, (middle + half).imag


@inline
def _fitted(network: NetworkPlan) -> tuple[complex, complex]:
    """Return the `centre` and the `axis` of the face that `network` has just read."""
    places = refined_eyes(network)
    x, y = face_axis(places, network.reading)
    middle = complex(places[0] + places[2], places[1] + places[3]) * 0.5
    return middle + 1j * network.face_drop * complex(x, y), complex(x, y)


@internal
def add_face(plan: DetectorPlan, network: NetworkPlan, score: float, is_checked: bool) -> bool:
    """Add the face that `network` has just read to `plan.found`, with non-maximum suppression.

    `score` and `is_checked` are as in a `DETECTION`. Of two faces that overlap, the one with the higher score
    stays. Returns False if there is no room for the face.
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

    A mirrored face is still a face, whereas a false positive often disappears when it is mirrored.
    """
    (rows, columns), (_, inputs, _, _, outputs) = FACE_SHAPE, network.layout
    for row in range(rows):
        line = network.memory[inputs + (row + 1) * (columns + 2) + 1 :]
        for left in range(columns // 2):
            line[left], line[columns - 1 - left] = line[columns - 1 - left], line[left]
    run_steps(network.face_steps, network.weights, network.memory)
    reading, mirrored = network.reading, network.memory[outputs:]
    # The outputs begin with yaw, pitch and the logit. Mirroring negates the yaw.
    reading[UPRIGHT_YAW] = (reading[UPRIGHT_YAW] - mirrored[0]) / 2
    reading[UPRIGHT_PITCH] = (reading[UPRIGHT_PITCH] + mirrored[1]) / 2
    reading[FACE_LOGIT] = (reading[FACE_LOGIT] + mirrored[2]) / 2


@kernel
def check(
    image: Bytes, centre: complex, axis: complex, prior: float, least: float, packed: Packed[DetectorPlan]
) -> bool:
    """Score a proposal with the second network, and add it to the detections if it is a face.

    centre, axis: the proposal, as in a `DETECTION`
    prior:        what the proposal's own evidence adds to the network's logit
    least:        the score that a face must exceed

    Returns whether it exceeded that score, and there was room for it.
    """
    plan = unpack(packed)
    network = unpack(plan.check)
    reading, places = network.reading, eye_places_of(centre, axis, 0.0, network.face_drop)
    reading[UPRIGHT_YAW] = 0.0
    read_head(image, places, network)
    if reading[FACE_LOGIT] > LEAST_FIRST_CHECK:
        read_head(image, refined_eyes(network), network)
        fitted_centre, fitted_axis = _fitted(network)
        _average_with_mirror(network)
        # The network's fit is unreliable where it sees no face, though the prior may still get it accepted.
        if reading[FACE_LOGIT] > LEAST_FIRST_CHECK:
            centre, axis = fitted_centre, fitted_axis
    places = eye_places_of(centre, axis, reading[UPRIGHT_YAW], network.face_drop)
    for k in range(4):
        reading[PLACES + k] = places[k]
    score = reading[FACE_LOGIT] + prior
    return bool(score > least and add_face(plan, network, score, True))


@kernel
def search_tile(image: Bytes, centre: complex, step: complex, packed: Packed[DetectorPlan]) -> None:
    """Detect the faces in one tile, and add them to the plan's. `centre` and `step` are as in `propose`."""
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
    """Return how many overlapping tiles cover `span` pixels of a frame, along one axis.

    A tile is `side` of its own pixels long, and each of those is `step` frame pixels.
    """
    return max(int(np.ceil((span / step - 2 * MARGIN) / (side - 2 * MARGIN))), 1)


@inline
def _tile_middle(index: int, count: int, span: float, side: int, step: float) -> float:
    """Return the centre, in frame pixels along one axis, of tile `index` of `count` evenly spaced tiles.

    The outer tiles end at the frame's edges. `span`, `side` and `step` are as in `_tiles_over`.
    """
    return (span - 1) / 2 + (span - side * step) * (index / (count - 1) - 0.5 if count > 1 else 0.0)


@inline
def pyramid_tile(
    stage: int, number: int, width: int, height: int, smallest: float
) -> tuple[complex, complex]:
    """Return the `centre` and the `step` of one tile of a search, as `propose` takes them.

    stage:         the pass: `LARGE`, `SMALL` or `ROLLED`
    number:        the tile's number in that pass, which goes from large faces to small ones
    width, height: the frame's size in pixels
    smallest:      the smallest face size that is sought, in pixels

    After the pass's last tile, the step is 0.
    """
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
    """Continue a search for at most `tiles` tiles, or to the end of its pass, and return how many were read.

    The faces are added to the plan's `found`. A result under `tiles` means that the pass has ended, and that
    the search's `stage` has moved on to the next pass, or from the last back to the first.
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
