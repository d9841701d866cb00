"""This module holds the entry points of the exported C library, which drive `track` as a `Tracker` does.

Pointers are plain integers here. Throughout, `block` is the address of the caller's state, and `rom` is the
address of the library's constants, which `exporters.memory` lays out. `packed` is a plan in that state: a
named tuple of parameters, scratch space and results. `reset` sets the block's first word to `block ^ rom`, by
which the other functions detect a block that was never reset, or has been moved.

A *seed* is a rough pair of eye positions from a detector. A *tile* is one window of the detector's image
pyramid, and a *pass* is a search of the tiles for one kind of face. A *still* is a frame whose time is NaN.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.appearance.pixels import PixelPlan
from edgegaze.kernels.correction import saving
from edgegaze.kernels.correction.plan import CorrectionPlan
from edgegaze.kernels.correction.samples import SamplePlan
from edgegaze.kernels.imaging.sampling import MAX_SIDE
from edgegaze.kernels.networks.detection import LEAST_SEED_SCORE, DetectorPlan, eye_places_of, search_frame
from edgegaze.kernels.networks.network import rms_distance
from edgegaze.kernels.support.clock import is_within
from edgegaze.kernels.support.intrinsics import (
    CACHE_LINE,
    address_of,
    call_at,
    floats_at,
    frame_at,
    ints_at,
    words_at,
)
from edgegaze.kernels.support.jit import Array, Bytes, internal, kernel
from edgegaze.kernels.support.packing import Packed, unpack
from edgegaze.kernels.trackers import learning
from edgegaze.kernels.trackers.crowd import CrowdPlan, find_faces, finish_frame
from edgegaze.kernels.trackers.finding import (
    BEST,
    MOST_MISFIT,
    MOST_SEEDS,
    SHORTEST_SEARCH_GAP,
    FindingPlan,
    is_uncertain,
    places_of,
)
from edgegaze.kernels.trackers.owner import offer_faces, take_result
from edgegaze.kernels.trackers.results import ANSWERED, CONFIDENCE, LOOKING, NUMBER, OUTCOME
from edgegaze.kernels.trackers.track import WANTS_FACES, TrackPlan, forget_person

BAD_STATE, BAD_ARGUMENT = -1, -2
"""Error codes. `BAD_STATE` is for a block that was not reset at this address, and `BAD_ARGUMENT` for an
invalid argument."""
STATUS, CAUTION, IS_LOOKING, RESULT_FIELDS = range(NUMBER + 1, NUMBER + 5)
"""Indices of the last fields of the C struct `edgegaze_result`, and its number of 32-bit fields. The fields
before `NUMBER` are floats, laid out as in `results`. From `NUMBER` on, all are integers."""
TILES_A_FRAME = 6
"""The tiles that the detector may read in one frame of a video. Raising it finds a face sooner, in slower
frames."""
ALL_TILES = 1 << 30
"""A tile budget that never runs out, for stills."""
NOWHERE, IN_BLOCK, IN_ROM = range(3)
"""The base that `reset` adds to a word of a fresh block: none, the block's address, or the `rom`'s."""


class LearnerPlan(NamedTuple):
    """The state that `learn`, `save`, `load` and `forget` need.

    Its type is the same for every model, so those functions compile once.
    """

    samples: Packed[SamplePlan]
    common: Packed[TrackPlan]
    faces: Packed[FindingPlan]
    exported: Bytes
    """The calibration of the library's model, or an empty one, as `saving.save` gives it."""


class LibraryPlan(NamedTuple):
    """The whole state of the C library. `common`, `faces`, `pixels` and `ray` are as in `track.track`."""

    learner: Packed[LearnerPlan]
    common: Packed[TrackPlan]
    faces: Packed[FindingPlan]
    pixels: Packed[PixelPlan] | None
    ray: Packed[CorrectionPlan] | None
    waiting_seeds: Array
    """(1,): how many seeds wait for the next frame."""
    detector: Packed[DetectorPlan]
    crowd: Packed[CrowdPlan]


@kernel
def reset(block: int, rom: int) -> None:
    """Initialise the state at `block` from the `rom`. A null or misaligned `block` is left alone.

    The `rom` begins with these 64-bit words: the block's size in words, how many initial values it gives,
    those values, and the base that each is relative to. The rest of the block is zeroed.
    """
    if block == 0 or block % CACHE_LINE:
        return
    size, given = words_at(rom, (2,))
    fresh, words, bases = words_at(rom + 16, (2, given)), words_at(block, (size,)), (0, block, rom)
    for i in range(given):
        words[i] = fresh[0, i] + bases[fresh[1, i]]
    for i in range(given, size):
        if words[i]:  # A page that is only read takes no memory, and much of the block is seldom needed.
            words[i] = 0
    words[0] = block ^ rom


@internal
def _is_reset(block: int, rom: int) -> bool:
    """Return whether `reset` has initialised the block at this address, from this `rom`."""
    return block != 0 and block % CACHE_LINE == 0 and words_at(block, (1,))[0] == block ^ rom


@kernel
def seed(block: int, rom: int, packed: Packed[LibraryPlan], eyes: int) -> None:
    """Queue a face from the caller's own detector for the next `update`.

    `eyes` points to four floats: x and y, in pixels, of the eye on the picture's left and then of the other.
    The seed is ignored if they are not finite, or if `MOST_SEEDS` are waiting.
    """
    if not (_is_reset(block, rom) and eyes):
        return
    plan, places = unpack(packed), floats_at(eyes, (4,))
    waiting = plan.waiting_seeds
    if waiting[0] < MOST_SEEDS and np.isfinite(places[0] + places[1] + places[2] + places[3]):
        for k in range(4):
            unpack(plan.faces).seeds[waiting[0], k] = places[k]
        waiting[0] += 1


@kernel
def learn(block: int, rom: int, packed: Packed[LearnerPlan], x: float, y: float) -> int:
    """Teach the target (x, y) for the last frame, as `Tracker.learn` does. Returns 1 if it was used, else 0.

    A model of a method other than `network` uses no sample.
    """
    if not _is_reset(block, rom):
        return 0
    plan = unpack(packed)
    return int(learning.learn(plan.samples, plan.common, plan.faces, x, y))


@kernel
def save(block: int, rom: int, packed: Packed[LearnerPlan], buffer: int, capacity: int) -> int:
    """Write the calibration to `buffer`, as `saving.save` does.

    `capacity` is the buffer's size in bytes. Returns the calibration's size in bytes, or 0 for a bad state.
    """
    return saving.save(unpack(packed).samples, buffer, capacity) if _is_reset(block, rom) else 0


@kernel
def load(block: int, rom: int, packed: Packed[LearnerPlan], buffer: int, size: int) -> int:
    """Replace the calibration with the `size` bytes at `buffer`, as `saving.load` does.

    Returns that function's status, `BAD_STATE` or `BAD_ARGUMENT`. Once a calibration has been loaded, the
    last frame cannot be learnt from.
    """
    if not _is_reset(block, rom):
        return BAD_STATE
    plan = unpack(packed)
    status = saving.load(plan.samples, buffer, size) if buffer else BAD_ARGUMENT
    if status == saving.LOADED:
        forget_person(unpack(plan.common).progress[0])
    return status


@kernel
def forget(block: int, rom: int, packed: Packed[LearnerPlan]) -> None:
    """Go back to the calibration that the library was exported with. A reset ends with this too."""
    if _is_reset(block, rom):
        exported = unpack(packed).exported
        load(block, rom, packed, address_of(exported), len(exported))


@internal
def _error(block: int, rom: int, luma: int, width: int, height: int, stride: int, time: float) -> int:
    """Return the error code for a bad state or a bad frame, or 0 if the call may go on."""
    is_sized = 0 < width <= min(stride, MAX_SIDE) and 0 < height <= MAX_SIDE
    if not _is_reset(block, rom):
        return BAD_STATE
    return BAD_ARGUMENT if luma == 0 or not is_sized or np.isinf(time) else 0


@kernel
def update_all(
    block: int,
    rom: int,
    packed: Packed[LibraryPlan],
    track: int,
    luma: int,
    width: int,
    height: int,
    stride: int,
    time: float,
    out: int,
    capacity: int,
) -> int:
    """Track every face in a frame, as `MultiTracker.update` does.

    out:      the address of an array of `edgegaze_result`
    capacity: how many results that array holds

    The other arguments are as in `update`, and `track` is called only if there is a calibration. Returns the
    number of faces in view, which may be more than `capacity`, or `BAD_STATE` or `BAD_ARGUMENT`.
    """
    if capacity < 0 or (out == 0 and capacity > 0):
        return BAD_ARGUMENT
    error = _error(block, rom, luma, width, height, stride, time)
    if error:
        return error
    plan, image = unpack(packed), frame_at(luma, (height, width), stride)
    find_faces(image, time, plan.crowd)
    count = finish_frame(image, plan.crowd, np.bool_(True))
    samples = unpack(unpack(plan.learner).samples)
    if samples.model_checksum or unpack(samples.correction).calibration[0].is_fitted:
        arguments = image, time, plan.common, plan.faces, plan.pixels, plan.ray
        outcome = call_at(track, arguments)
        while outcome == WANTS_FACES:
            offer_faces(plan.crowd, count, plan.faces)
            outcome = call_at(track, arguments)
        take_result(plan.crowd, count, unpack(plan.common).result, outcome)
    for row in range(min(count, capacity)):
        result = unpack(plan.crowd).results[row]
        _answer(out + 4 * RESULT_FIELDS * row, result, int(result[OUTCOME]))
    return int(count)


@kernel
def update(
    block: int,
    rom: int,
    packed: Packed[LibraryPlan],
    track: int,
    luma: int,
    width: int,
    height: int,
    stride: int,
    time: float,
    out: int,
) -> int:
    """Track one face in a grey frame, as `Tracker.update` does, and run the detector when that is needed.

    track:         the address of the compiled `track.track`, so that this runs the very code that a `Tracker`
                   does
    luma:          the address of the frame's uint8 pixels
    width, height: the frame's size in pixels
    stride:        the bytes from one row to the next
    time:          the frame's time in seconds, or NaN for a still
    out:           the address of the `edgegaze_result` to fill

    Returns the result's status, or `BAD_STATE` or `BAD_ARGUMENT`.
    """
    if out == 0:
        return BAD_ARGUMENT
    error = _error(block, rom, luma, width, height, stride, time)
    if error:
        return _refuse(out, error)
    plan, image = unpack(packed), frame_at(luma, (height, width), stride)
    arguments = image, time, plan.common, plan.faces, plan.pixels, plan.ray
    finder, waiting, pyramid = unpack(plan.faces), plan.waiting_seeds, unpack(plan.detector).search[0]
    search, outcome = finder.search[0], call_at(track, arguments)
    search.seeds, search.is_last_pass, waiting[0] = waiting[0], False, 0
    if outcome == WANTS_FACES and search.seeds:
        outcome = call_at(track, arguments)
    # A still gives only one chance, and is searched whole. In a video a search takes several frames, and it
    # goes on for a better face while a new or uncertain one is followed.
    clock, is_still = unpack(plan.common).clock[0], np.isnan(time)
    may_have_rival = is_within(clock, search.first_seen_at, SHORTEST_SEARCH_GAP) or is_uncertain(
        finder, clock
    )
    if is_still or not (outcome == WANTS_FACES or may_have_rival):
        pyramid.stage = pyramid.tile = 0
    if outcome != WANTS_FACES:
        _seek_rivals(image, plan)
    tiles = ALL_TILES if is_still else TILES_A_FRAME
    while outcome == WANTS_FACES:
        search.seeds, tiles = _search_on(image, plan, tiles)
        search.is_last_pass = tiles == 0 or pyramid.stage + pyramid.tile == 0
        outcome = call_at(track, arguments)
    return _answer(out, unpack(plan.common).result, outcome)


@internal
def _search_on(image: Bytes, plan: LibraryPlan, tiles: int) -> tuple[int, int]:
    """Continue the detector's pass for at most so many `tiles`, and turn the faces found into seeds.

    Returns the number of seeds, and how many of the `tiles` are left.
    """
    unpack(plan.detector).search[0].count = 0
    tiles -= search_frame(image, plan.detector, tiles)
    return _take_seeds(unpack(plan.detector), unpack(plan.faces)), tiles


@internal
def _seek_rivals(image: Bytes, plan: LibraryPlan) -> None:
    """Search up to `TILES_A_FRAME` more tiles for a face that may be better than the one being followed.

    It does nothing unless a search is under way. Any seeds wait for the next frame, and the tracker is marked
    as due to consider them.
    """
    search, pyramid, tiles = unpack(plan.faces).search[0], unpack(plan.detector).search[0], int(TILES_A_FRAME)
    while tiles > 0 and pyramid.stage + pyramid.tile > 0 and not plan.waiting_seeds[0]:
        plan.waiting_seeds[0], tiles = _search_on(image, plan, tiles)
    if plan.waiting_seeds[0]:
        search.is_unfamiliar, search.searched_at = True, -np.inf


@internal
def _take_seeds(detector: DetectorPlan, finder: FindingPlan) -> int:
    """Turn the sure detections, other than the tracker's best face, into seeds, and return their number."""
    known, seeds = finder.faces[BEST], 0
    for index in range(detector.search[0].count):
        face = detector.found[index]
        places = eye_places_of(face.centre, face.axis, face.yaw, unpack(detector.check).face_drop)
        if (
            seeds < MOST_SEEDS
            and face.score > LEAST_SEED_SCORE
            and not rms_distance(places, places_of(known.places)) < MOST_MISFIT * known.size
        ):
            for k in range(4):
                finder.seeds[seeds, k] = np.float32(places[k])
            seeds += 1
    return seeds


@internal
def _refuse(out: int, error: int) -> int:
    """Write an empty `edgegaze_result` with the status `error` at `out`, and return that status."""
    floats, whole = floats_at(out, (NUMBER,)), ints_at(out, (RESULT_FIELDS,))
    for k in range(NUMBER):
        floats[k] = 0.0 if k == CONFIDENCE else np.nan
    whole[NUMBER], whole[STATUS], whole[CAUTION], whole[IS_LOOKING] = 0, error, 0, 0
    return error


@internal
def _answer(out: int, result: Array, outcome: int) -> int:
    """Write a tracker's `result` and `outcome` as an `edgegaze_result` at `out`, and return its status.

    Statuses and cautions are numbered in the order of `records.Status` and `records.Caution`.
    """
    floats, whole = floats_at(out, (NUMBER,)), ints_at(out, (RESULT_FIELDS,))
    for k in range(NUMBER):
        floats[k] = result[k]
    whole[NUMBER] = 0 if np.isnan(result[NUMBER]) else result[NUMBER]
    whole[IS_LOOKING] = result[LOOKING] > 0
    whole[STATUS], whole[CAUTION] = (0, outcome - ANSWERED) if outcome >= ANSWERED else (outcome + 1, 0)
    return int(whole[STATUS])
