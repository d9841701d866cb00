"""This module tracks many faces: it turns a frame into a result for each, with no Python in between.

    frame -> the face network at each track -+-> detections -> tracks -> eyes, lids and looking
          -> the detector, for lost and new -+

Following a face takes one reading of the face network, and so costs the same however large the frame is. The
detector is sent after faces that have been lost, and to the tiles that `search_schedule` chooses.

A *reading* is one run of the gaze networks on a face, and the array of results that it gives. A *face size*
is the distance that the eyes would be apart in a frontal view.

A *track* is one face's state between frames, and a *slot* is its index in the array of tracks. A *tile* is
one window of the image pyramid. A *check* scores a face with the detector's second network. A *still* is a
picture with no time, which is unrelated to the one before. For each frame, call `find_faces` and then
`finish_frame`.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.networks.detection import (
    USUAL_SIZE,
    DetectorPlan,
    add_face,
    check,
    eye_places_of,
    search_tile,
)
from edgegaze.kernels.networks.network import (
    FACE_LOGIT,
    FACE_SIZE,
    MISFIT,
    PLACES,
    SETTLED,
    UPRIGHT_PITCH,
    UPRIGHT_YAW,
    NetworkPlan,
    hide_eyes,
    is_in_profile,
    place_head,
    read_eyes,
    read_head,
    refined_eyes,
    rms_distance,
)
from edgegaze.kernels.networks.network import NO_FACE as NOTHING
from edgegaze.kernels.support.clock import is_within, tick
from edgegaze.kernels.support.fastmath import length
from edgegaze.kernels.support.jit import Array, Bytes, Floats, internal, kernel
from edgegaze.kernels.support.packing import Packed, unpack
from edgegaze.kernels.support.state import Record
from edgegaze.kernels.trackers.results import (
    EYES_CLOSED,
    NO_FACE,
    NUMBER,
    OUTCOME,
    direction_outcome,
    forget_face,
    write_face,
)
from edgegaze.kernels.trackers.search_schedule import (
    NO_TILE,
    SchedulePlan,
    begin_search,
    lay_tiles,
    next_tile,
)
from edgegaze.kernels.trackers.tracks import (
    NO_TRACK,
    begin_track,
    cut_thumbnail,
    expected_centre,
    match,
    update_track,
)

KEEP_LOGIT = -1.0
"""The face logit above which a face that was seen in the frame before is kept. Raising it loses faces
sooner."""
REGAIN_LOGIT = 3.0
"""The face logit above which a lost face is taken up again where it is expected. Raising it leaves more of
them to the detector."""
KEEP_CHECK = -1.5
"""The logit of the detector's second network from which a known face passes its check. A new face needs more.
Raising it drops false faces sooner, and true ones too."""
SURE_LOGIT = 5.0
"""The logit under which a face may be background that a person has left behind, and so is checked every
`CHECK_SECONDS`. Raising it checks more faces."""
CHECK_SECONDS = 0.3
"""Seconds between those checks. Raising it saves time, and keeps a false face for longer."""
FAINT_LOGIT = 2.0
"""The logit under which a face is checked in every frame. Raising it checks more faces that often."""
PLACED = 0.1
"""The error of a face's crop, in face sizes, from which it is read again. Raising it saves time, and accepts
crops that are farther off."""
EYES_PLACED = 0.035
"""The error of the eyes' crops, in face sizes, from which they are read again. Raising it saves time, and
accepts crops that are farther off."""
SEARCH_SECONDS = 0.25
"""Seconds between two searches for one lost face. Raising it saves time, and finds the face later."""
SMALLEST_FOLLOWED = 5.0
"""Pixels between the eyes, from which a face is followed. Raising it shortens the tracker's range."""
SMALLEST_READ = 8.0
"""Pixels between the eyes, from which a face's eyes are read. Raising it leaves more faces with a head pose
only."""

CROWD = np.dtype(
    [
        ("numbers", int),  # How many face numbers have been given out.
        ("is_full", bool),  # Whether a face has been left out, because every track was in use.
        ("smallest", float),  # Pixels between the eyes, from which faces are sought in frames of a new size.
        ("slots", int),  # The index from which all the tracks are free.
    ]
)


class CrowdPlan(NamedTuple):
    """The state of a tracker of up to N faces."""

    crowd: Array
    """(1,) of `CROWD`."""
    clock: Array
    """(1,) of `clock.CLOCK`."""
    tracks: Array
    """(N,) of `tracks.TRACK`. The next four have a row for each."""
    thumbnails: Floats
    """(N, *THUMBNAIL_SHAPE): each track's averaged thumbnail."""
    eye_clocks: Array
    """(N,) of `clock.CLOCK`. Each ticks only in the frames in which its face's eyes are read."""
    lids: Array
    """(N,) of `lids.LIDS`."""
    looking: Array
    """(N,) of `looking.LOOKING`."""
    results: Array
    """(N, OUTCOME + 1): the results of the faces in view, in the order of their numbers."""
    order: Array
    """(N,): the track of each result."""
    new_thumbnails: Floats
    """A thumbnail for each detection in the detector's `found`."""
    memory_seconds: float
    """Seconds for which a hidden face keeps its number."""
    network: Packed[NetworkPlan]
    """The face network and the eye network, which all the faces share."""
    detector: Packed[DetectorPlan]
    """The face detector, whose `found` holds this frame's detections."""
    schedule: Packed[SchedulePlan]
    """The state that chooses the tiles to search for new faces."""


@kernel
def find_faces(image: Bytes, time: float, packed: Packed[CrowdPlan]) -> None:
    """Begin a frame: follow the known faces, and search for lost and new ones.

    image:  a uint8 grey or BGR frame
    time:   its time in seconds, or NaN for a still
    packed: the tracker's state. The faces are left in its detector's `found`.

    Another detector may add to the faces found before `finish_frame` is called.
    """
    plan = unpack(packed)
    clock, detector, schedule = plan.clock[0], unpack(plan.detector), unpack(plan.schedule)
    _begin_frame(plan, time, image.shape[1], image.shape[0])
    tracks = plan.tracks[: plan.crowd[0].slots]
    detector.search[0].count, detector.search[0].is_full = 0, False
    for track in tracks:
        track.is_seen = track.number > 0 and _follow(image, track, clock, plan.network, plan.detector)
    for track in tracks:
        is_due = track.was_seen or not is_within(clock, track.sought_at, SEARCH_SECONDS)
        # A face found where a lost one was expected may be another person in front of it, so the detector
        # still searches there.
        if track.number and not (track.is_seen and track.was_seen) and is_due:
            track.sought_at = clock.now
            search_tile(image, expected_centre(track, clock.now), track.axis / USUAL_SIZE, plan.detector)
    begin_search(image, schedule, tracks, clock.step, detector.canvas)
    index = next_tile(schedule, detector.search[0].count > 0)
    while index != NO_TILE:
        search_tile(image, schedule.tiles[index].centre, schedule.tiles[index].step, plan.detector)
        index = next_tile(schedule, detector.search[0].count > 0)


@kernel
def finish_frame(image: Bytes, packed: Packed[CrowdPlan], reads_eyes: bool | np.bool_) -> int:
    """Assign the faces that `find_faces` found in `image` to tracks, and return how many are in view.

    Those tracks are then in the plan's `order`. Their `results` are written only if `reads_eyes` is true.
    """
    plan = unpack(packed)
    detector = unpack(plan.detector)
    for index in range(detector.search[0].count):
        face = detector.found[index]
        cut_thumbnail(image, face.centre, face.size, detector.canvas, plan.new_thumbnails[index])
    count = _update_tracks(plan, detector)
    for row in range(count if reads_eyes else 0):
        _read_face(image, packed, row)
    return count


@internal
def _begin_frame(plan: CrowdPlan, time: float, width: int, height: int) -> None:
    """Advance the clock to `time`, in seconds, and prepare the tracks for a frame of this size in pixels.

    A track is freed if it has been hidden for over `memory_seconds`, or is hidden and predicted to be well
    outside the frame. All are freed after a jump in time, or for a still. If the frame's size has changed,
    the tracks are rescaled. After a jump, for a still, and after a change of size, the frame is searched
    whole.
    """
    clock, crowd, schedule = plan.clock[0], plan.crowd[0], unpack(plan.schedule)
    tick(clock, time)
    is_related, known = clock.has_time and 0 <= clock.step <= plan.memory_seconds, schedule.schedule[0]
    across, down, slots = width / max(known.width, 1), height / max(known.height, 1), 0
    known.is_whole = False
    if not is_related or across != 1 or down != 1:
        lay_tiles(schedule, width, height, crowd.smallest)
    for slot in range(crowd.slots):
        track = plan.tracks[slot]
        track.centre = complex(
            across * (track.centre.real + 0.5) - 0.5, down * (track.centre.imag + 0.5) - 0.5
        )
        track.velocity = complex(across * track.velocity.real, down * track.velocity.imag)
        track.axis, track.size = across * track.axis, across * track.size
        place, reach = expected_centre(track, clock.now), 3 * track.size
        has_left = not (-reach < place.real < width + reach and -reach < place.imag < height + reach)
        if (
            not is_related
            or clock.now - track.seen_at > plan.memory_seconds
            or (has_left and not track.is_seen)
        ):
            track.number = 0
        track.was_seen, slots = track.is_seen and track.number > 0, slot + 1 if track.number else slots
    crowd.slots = slots


@kernel
def _follow(
    image: Bytes, track: Record, clock: Record, faces: Packed[NetworkPlan], detector: Packed[DetectorPlan]
) -> bool:
    """Run the face network where a track's face is expected, and return whether a face is there.

    The crop is moved onto the face in up to three readings. A face that is uncertain, or was not seen in the
    frame before, must also pass the detector's `check`. An accepted face is added to the detector's `found`,
    and the result is False if that has no room. The track itself is not changed.
    """
    network, centre = unpack(faces), expected_centre(track, clock.now)
    reading, places = network.reading, eye_places_of(centre, track.axis, track.yaw, network.face_drop)
    reading[UPRIGHT_YAW] = track.yaw
    for _ in range(3):
        read_head(image, places, network)
        places = refined_eyes(network)
        if reading[MISFIT] < PLACED or not reading[FACE_LOGIT] > NOTHING:
            break
    x, y, logit = (places[0] + places[2]) / 2, (places[1] + places[3]) / 2, reading[FACE_LOGIT]
    is_inside = (
        0 <= x < image.shape[1] and 0 <= y < image.shape[0] and reading[FACE_SIZE] >= SMALLEST_FOLLOWED
    )
    if not (is_inside and logit > (KEEP_LOGIT if track.was_seen else REGAIN_LOGIT)):
        return False
    is_recent = logit > FAINT_LOGIT and is_within(clock, track.checked_at, CHECK_SECONDS)
    is_sure = min(logit, track.evidence) > SURE_LOGIT
    if not (track.was_seen and (is_sure or is_recent)):
        return check(image, centre, track.axis, 0.0, KEEP_CHECK, detector)
    return add_face(unpack(detector), network, logit, False)


@internal
def _update_tracks(plan: CrowdPlan, detector: DetectorPlan) -> int:
    """Give each detection to its track, or to a new one. Fills the plan's `order`, and returns its length.

    Only a detection that has passed the detector's check starts a track. `order` lists the slots of the faces
    in view, sorted by face number.
    """
    crowd, now, found = plan.crowd[0], plan.clock[0].now, detector.found[: detector.search[0].count]
    match(plan.tracks[: crowd.slots], plan.thumbnails, found, plan.new_thumbnails, now)
    for track in plan.tracks[: crowd.slots]:
        track.is_seen = False
    # The detector finds the untracked faces only now and then, so `is_full` stays set for as long as every
    # track is in use.
    crowd.is_full, count = detector.search[0].is_full or (crowd.is_full and len(found) >= len(plan.tracks)), 0
    for index in range(len(found)):
        slot = found[index].track
        if slot == NO_TRACK and found[index].is_checked and found[index].score > detector.least_score:
            slot = _free_slot(plan)
            crowd.is_full |= slot == NO_TRACK
            if slot != NO_TRACK:
                crowd.numbers, crowd.slots = crowd.numbers + 1, max(crowd.slots, slot + 1)
                begin_track(plan.tracks[slot], crowd.numbers, now)
                forget_face(plan.lids[slot], plan.looking[slot])
                plan.tracks[slot].match = index
        if slot != NO_TRACK:
            update_track(
                plan.tracks[slot], plan.thumbnails[slot], found[index], plan.new_thumbnails[index], now
            )
            row, count = count, count + 1
            while row > 0 and plan.tracks[plan.order[row - 1]].number > plan.tracks[slot].number:
                plan.order[row], row = plan.order[row - 1], row - 1
            plan.order[row] = slot
    return count


@internal
def _free_slot(plan: CrowdPlan) -> int:
    """Return a free track's index, or else the longest hidden one's, or `NO_TRACK` if all are in view."""
    best, oldest = NO_TRACK, np.inf
    for slot in range(len(plan.tracks)):
        track = plan.tracks[slot]
        if track.number == 0:
            return slot
        if track.match == NO_TRACK and track.seen_at < oldest:
            best, oldest = slot, track.seen_at
    return best


@kernel
def _read_face(image: Bytes, packed: Packed[CrowdPlan], row: int) -> None:
    """Run the eye network on the face at `row` of the plan's `order`, and write that row of `results`.

    This updates the face's lids, its looking state and its track's `eye_shifts`. A face that is too small or
    in profile gets a head pose only, and the outcome `NO_FACE`.
    """
    plan = unpack(packed)
    network, slot, result = unpack(plan.network), plan.order[row], plan.results[row]
    track, reading, clock = plan.tracks[slot], network.reading, plan.eye_clocks[slot]
    rough = eye_places_of(track.centre, track.axis, track.yaw, network.face_drop)
    left = complex(rough[0], rough[1]) + track.axis * track.eye_shifts[0]
    right = complex(rough[2], rough[3]) + track.axis * track.eye_shifts[1]
    places = left.real, left.imag, right.real, right.imag
    reading[UPRIGHT_YAW], reading[UPRIGHT_PITCH] = track.yaw, track.pitch
    for k in range(4):
        reading[PLACES + k] = rough[k]
    is_readable = track.size >= SMALLEST_READ and not is_in_profile(reading)
    if is_readable:
        if track.checked_at == plan.clock[0].now:
            # The check gives a slightly different head pose, which would make the gaze jump at each check. So
            # the head is read again in the usual way.
            read_head(image, places, network)
        for _ in range(2 if track.detections > 1 else 4):
            read_eyes(image, places, network)
            shift, places = rms_distance(places, refined_eyes(network)), refined_eyes(network)
            if shift < (EYES_PLACED if track.detections > 1 else SETTLED) * track.size:
                break
    else:
        place_head(track.axis.real, track.axis.imag, reading)
        hide_eyes(network)
    for eye in range(2):
        seen = complex(
            reading[PLACES + 2 * eye] - rough[2 * eye], reading[PLACES + 2 * eye + 1] - rough[2 * eye + 1]
        )
        offset = seen * track.axis.conjugate() * (1 / length(track.axis) ** 2)
        # A shift of a quarter of a face size or more is not carried into the next frame.
        track.eye_shifts[eye] = offset if length(offset) < 0.25 else 0j

    tick(clock, plan.clock[0].now)
    clock.has_time = plan.clock[0].has_time
    clock.is_video &= clock.has_time
    for k in range(NUMBER):
        result[k] = np.nan
    are_open = write_face(network, plan.lids[slot], plan.looking[slot], clock, result)
    result[NUMBER], result[OUTCOME] = (
        track.number,
        direction_outcome(network) if are_open else EYES_CLOSED if is_readable else NO_FACE,
    )
