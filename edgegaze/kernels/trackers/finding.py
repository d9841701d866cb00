"""This module finds one face and follows it: it chooses where the network reads, and judges each reading.

A frame goes through the stages below until one of them is enough. `track.track` calls `begin_frame`, then
`next_start` and `judge` for each reading, and then `end_frame`. A seed is a rough pair of eye positions from
the detector. Lengths are in face sizes: the distance between the eyes, corrected for the head's yaw.
Throughout, `clock` is the frame's `clock.CLOCK` record.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays. A *reading* is one run of
the gaze networks on a face, and the array of results that it gives.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.networks.network import (
    EYE_LOGIT,
    FACE_LOGIT,
    FACE_SIZE,
    FIRST_SETTLED,
    MISFIT,
    NO_FACE,
    PLACES,
    SETTLED,
    SHARED_HIDING,
    UNSETTLED_MOVE,
    UPRIGHT_YAW,
    VISIBLE,
    NetworkPlan,
    Places,
    refined_eyes,
    rms_distance,
)
from edgegaze.kernels.support.clock import is_within
from edgegaze.kernels.support.fastmath import dot
from edgegaze.kernels.support.jit import Array, Floats, internal
from edgegaze.kernels.support.state import Record

SEARCHING, FOLLOWING, HIDDEN = range(3)
"""The states: no face is known, a face is followed, and a face is out of sight but remembered."""
AT_HOME, AT_LAST, ASKING, AT_SEEDS, AT_BEST, CHOSEN = range(6)
"""A frame's stages: read where the `HOME` face was last seen; read where the followed face is expected; wait
for the detector; read at its seeds; read the best candidate again; and done."""
OWN, HOME, BEST = range(3)
"""Indices of the plan's `faces`: the followed face; the earlier one that it has replaced, which is preferred
if it comes back; and this frame's best candidate so far."""

MOST_SEEDS = 8
"""The most seeds that are tried after one pass of the detector. Raising it considers more faces, in more
time."""
SMALLEST_FACE = 10.0
"""Pixels between the eyes, from which a face is followed. Raising it shortens the tracker's range."""
TURNS = 8
"""The number of rolls, evenly spaced round the circle, at which a seed may be tried. A detector misreads the
roll of someone who lies down. Raising it tries finer steps, and makes a false seed cost more."""
SURE_FACE = 4.5
"""The face logit above which a reading is certainly a face. Raising it calls the detector more often."""
LOGIT_DROP = 4.0
"""How far a followed face's logit may fall below its recent mean and still count as steady. Raising it keeps
a face through more occlusion before the detector is called."""
FOLLOWING_TOLERANCE = 0.02
"""The error of a followed face's crops, in face sizes, under which no second reading is made. Raising it
saves time, and accepts crops that are farther off."""
HEAD_SECONDS = 0.12
"""Seconds for which the pose of a still head is reused. Raising it saves time, and reports a slow turn
later."""
HEAD_MOVE = 0.04
"""Face sizes that the eyes may move meanwhile, which is a turn of about 1.5°. Raising it reuses more
poses."""
MOST_MISFIT = 0.3
"""The distance between the face network's eyes and the eye network's, in face sizes, from which a reading is
rejected, as when one crop rests on a temple. Raising it accepts worse alignments."""
EDGE = 0.2
"""The least distance from an eye to the picture's sides, in face sizes, and half of it to the top and bottom.
Raising it loses a face sooner at the edge."""
SEARCH_DISTANCE = 0.5
"""The distance from its expected position, in face sizes, within which a face needs no search. Raising it
follows larger jumps without the detector."""
FASTEST = 20.0
"""Face sizes a second by which that distance grows while a face is unseen: a head's quickest jerk. Raising it
takes faces that are farther off for the same one."""
FARTHEST = 1.5
"""The limit on that distance, in face sizes. Two heads cannot be nearer than this, unless one hides the
other. Raising it confuses neighbours."""
GROWTH = 0.3
"""The change in the logarithm of a face's size from which it is another face. Raising it allows larger
jumps."""
ALIKE = 0.7
"""The correlation of face crops above which two are of one person. Other people seldom reach it. Raising it
gives out new face numbers more readily."""
NOT_UNLIKE = 0.5
"""The correlation of face crops that one person nearly always reaches, which is enough to go back to the
`HOME` face. Raising it goes back less readily."""
PLACE_GAIN = 0.8
"""The alpha-beta filter's gain on position, from 0 to 1. Raising it lags less, and passes more noise."""
SPEED_GAIN = 0.3
"""The filter's gain on velocity. Raising it follows acceleration sooner, and passes more noise."""
RECENT = 0.1
"""Seconds over which the followed face's logit is averaged, and half of that for its crop. Raising it adapts
more slowly to a change of appearance."""
HIDDEN_SECONDS = 5.0
"""Seconds for which a face that is out of sight keeps its number. Raising it bridges longer absences."""
HOME_SECONDS = 60.0
"""Seconds for which the `HOME` face is awaited while another is followed. Raising it waits longer."""
NO_BLINK_SECONDS = 20.0
"""Seconds without a blink after which a face may be a photograph. Raising it searches for a live face
later."""
SHORTEST_SEARCH_GAP = 1.0
"""The least time between searches for a better face than an uncertain one, in seconds. Raising it saves time,
and finds the better face later."""
LONGEST_SEARCH_GAP = 30.0
"""The most seconds to which that time grows. Raising it has the same effect, for a face that has long been
followed."""

FACE = np.dtype(
    [
        ("places", float, 4),  # Pixels: x and y of the eye on the picture's left, then of the other.
        ("size", float),  # Pixels, or 0 for no face.
        ("yaw", float),  # Radians, with the roll taken out.
        ("logit", float),
        ("template_correlation", float),  # Its correlation with the person's template.
        ("number", int),
        ("has_company", bool),  # Whether the detector found other faces beside it, when it was last asked.
        ("seen_at", float),  # Seconds.
    ]
)
SEARCH = np.dtype(
    [
        ("state", int),
        ("stage", int),
        ("frame", float, 2),  # The frame's width and height in pixels.
        ("velocity", float, 2),  # Pixels a second.
        ("expected", float, 4),  # The eyes' predicted positions in this frame, in pixels.
        ("head_places", float, 4),  # Where the eyes were expected when the head was last read, and when.
        ("head_read_at", float),
        ("move", float, 2),  # Pixels, since the frame before.
        ("is_fresh", bool),  # Whether this frame's face was not followed here from the frame before.
        ("is_unfamiliar", bool),  # Whether it seems not to be the calibrated person's. The tracker sets it.
        ("blinked_at", float),  # When the eyes were last closed. The tracker sets this too.
        ("first_seen_at", float),  # When the followed face was taken for a new one.
        ("searched_at", float),  # When the detector last ran, or the face was new.
        ("has_asked", bool),  # Whether the detector has run on this frame.
        ("is_own_seen", bool),  # Whether the followed face is still there in this frame, chosen or not.
        ("seeds", int),  # How many the detector has given.
        ("is_last_pass", bool),  # Whether it will find no more in this frame.
        ("trial", int),  # The seed being tried times `TURNS`, plus the index of its roll.
        ("is_best_read", bool),  # Whether the network's reading is still that of the best face.
        ("numbers", int),  # How many face numbers have been given out.
        ("losses", int),  # How often a followed face has been lost.
    ]
)


class FindingPlan(NamedTuple):
    """The state for finding and following one face."""

    network: NetworkPlan
    """The face and eye networks, with their last reading."""
    search: Array
    """(1,) of `SEARCH`."""
    faces: Array
    """(3,) of `FACE`."""
    mean_crops: Floats
    """(2, N): the recent mean crop of the `OWN` face and of the `HOME` one."""
    seeds: Array
    """(MOST_SEEDS, 4): the detector's rough positions of the eyes, in pixels."""


@internal
def places_of(values: Array) -> Places:
    """Return the first four `values`, which are the two eyes' x and y, as a tuple."""
    return values[0], values[1], values[2], values[3]


@internal
def is_other_face(plan: FindingPlan) -> bool:
    """Return whether the followed face has taken the place of an earlier one, which is out of sight."""
    return bool(plan.faces[HOME].size > 0)


@internal
def begin_frame(plan: FindingPlan, clock: Record, width: int, height: int) -> None:
    """Predict the face's position in a frame of `width` by `height` pixels, and choose the first stage."""
    search, own, home = plan.search[0], plan.faces[OWN], plan.faces[HOME]
    if search.frame[0] != width or search.frame[1] != height:
        # A camera that changes its resolution still shows the same people, in the same parts of the picture.
        across, down = width / max(search.frame[0], 1.0), height / max(search.frame[1], 1.0)
        for face in (own, home):
            face.size *= across * clock.is_video
            for k in range(4):
                face.places[k] = (down if k % 2 else across) * (face.places[k] + 0.5) - 0.5
        search.frame[0], search.frame[1] = width, height
        search.state = HIDDEN if own.size > 0 and search.state != SEARCHING else SEARCHING
    if not is_within(clock, home.seen_at, HOME_SECONDS):
        home.size = 0
    lead = clock.step if clock.is_video and search.state == FOLLOWING else 0.0
    for k in range(4):
        search.expected[k] = own.places[k] + lead * search.velocity[k % 2]
    is_home_free = (
        is_other_face(plan) and rms_distance(places_of(own.places), places_of(home.places)) > home.size
    )
    search.stage = AT_HOME if is_home_free else AT_LAST if own.size > 0 else ASKING
    plan.faces[BEST].size, search.has_asked, search.is_own_seen = 0, False, False


@internal
def next_start(plan: FindingPlan) -> tuple[Places, float]:
    """Return the eye positions, in pixels, from which the network starts at this stage, and a tolerance.

    The tolerance is the error, in face sizes, under which one reading is enough. This also sets the yaw that
    sizes the network's first crop.
    """
    search, reading = plan.search[0], plan.network.reading
    if search.stage == AT_LAST:
        reading[UPRIGHT_YAW] = plan.faces[OWN].yaw
        return places_of(search.expected), FOLLOWING_TOLERANCE if search.state == FOLLOWING else SETTLED
    if search.stage != AT_SEEDS:
        face = plan.faces[HOME if search.stage == AT_HOME else BEST]
        reading[UPRIGHT_YAW] = face.yaw
        return places_of(face.places), SETTLED
    # The eyes are turned about the middle of the face, which is all that the detector can be trusted with.
    seed, reading[UPRIGHT_YAW] = plan.seeds[search.trial // TURNS], 0.0
    left, right = complex(seed[0], seed[1]), complex(seed[2], seed[3])
    middle, angle = (left + right) / 2 + 0.5j * (right - left), 2 * np.pi * (search.trial % TURNS) / TURNS
    turn = complex(np.cos(angle), np.sin(angle))
    left, right = middle + turn * (left - middle), middle + turn * (right - middle)
    return (left.real, left.imag, right.real, right.imag), FIRST_SETTLED


@internal
def may_keep_head(plan: FindingPlan, clock: Record) -> bool:
    """Return whether this stage may reuse the last head pose, because the head can hardly have turned.

    A head turns about the neck, so any turn moves the eyes. If the pose may not be reused, this records that
    the head is read in this frame.
    """
    search, own, reading = plan.search[0], plan.faces[OWN], plan.network.reading
    is_calm = (
        search.stage == AT_LAST and search.state == FOLLOWING and clock.is_video and not is_other_face(plan)
    )
    is_calm &= not search.is_fresh and reading[FACE_LOGIT] > SURE_FACE
    is_near = rms_distance(places_of(search.expected), places_of(search.head_places)) < HEAD_MOVE * own.size
    if is_calm and is_near and reading[VISIBLE] == 2 and is_within(clock, search.head_read_at, HEAD_SECONDS):
        return True
    search.head_read_at = clock.now if search.stage == AT_LAST else -np.inf
    for k in range(4):
        search.head_places[k] = search.expected[k]
    return False


@internal
def take_seeds(plan: FindingPlan) -> None:
    """Start trying the seeds that the caller has written to `plan.seeds` and counted in `plan.search`."""
    search = plan.search[0]
    search.has_asked, search.trial, search.stage = True, 0, AT_SEEDS
    if search.seeds == 0:
        _end_seeds(plan)


@internal
def judge(plan: FindingPlan, clock: Record, shift: float, template_correlation: float) -> None:
    """Judge the network's last reading, keep it if it is the frame's best face, and choose the next stage.

    shift:                how far the crops last moved, in face sizes, as `network.settle` returns it
    template_correlation: the face's correlation with the person's template, or 0 if there is none
    """
    search, own, reading = plan.search[0], plan.faces[OWN], plan.network.reading
    logit, stage = reading[FACE_LOGIT], search.stage
    is_face = shift < UNSETTLED_MOVE and reading[MISFIT] < MOST_MISFIT and _is_inside(plan)
    is_steady = search.state == FOLLOWING and logit > min(own.logit, SURE_FACE + LOGIT_DROP) - LOGIT_DROP
    # A partly covered face has a low logit, and is accepted if the detector has found it that way round.
    is_detected = stage >= AT_SEEDS and search.trial % TURNS == 0
    is_face &= logit > (NO_FACE if reading[VISIBLE] == 2 and (is_detected or is_steady) else 0.0)
    is_sure, search.is_best_read = is_face and logit > SURE_FACE, False
    if stage == AT_HOME:
        is_back = is_sure and _is_same(plan, clock, HOME, NOT_UNLIKE)
        search.stage = CHOSEN if is_back else AT_LAST
        is_face = is_back
    elif stage == AT_LAST:
        is_expected = (
            rms_distance(refined_eyes(plan.network), places_of(search.expected)) < SEARCH_DISTANCE * own.size
        )
        is_tracked = is_face and is_expected and (is_sure or is_steady)
        search.stage = CHOSEN if is_tracked and not _is_time_to_search(plan, clock) else ASKING
        # The background that a person leaves behind can look a little like a face, but has no eyes.
        is_face &= search.stage == CHOSEN or is_sure or reading[VISIBLE] > 0
        search.is_own_seen = is_face and is_sure and is_expected
    elif stage == AT_BEST:
        search.stage, plan.faces[BEST].size = CHOSEN, 0
        is_face = _is_inside(plan) and logit > NO_FACE
    else:
        # Part of an upright face can pass for one that is upside down, but has no clear eyes.
        has_eyes = min(plan.network.eyes[0, EYE_LOGIT], plan.network.eyes[1, EYE_LOGIT]) > SHARED_HIDING
        is_sure &= has_eyes or search.trial % TURNS == 0
        is_face &= is_sure or search.trial % TURNS == 0
    if is_face and _is_better(plan, clock, template_correlation):
        _describe(plan, plan.faces[BEST], clock)
        plan.faces[BEST].template_correlation, search.is_best_read = template_correlation, True
    if stage == AT_SEEDS:
        is_upright = is_sure or (is_face and reading[VISIBLE] == 2 and logit > 0)
        search.trial += TURNS - search.trial % TURNS if is_upright else 1
        if search.trial >= TURNS * search.seeds:
            _end_seeds(plan)


@internal
def _end_seeds(plan: FindingPlan) -> None:
    """Ask for another pass of the detector, or settle for the best face so far.

    The detector's first, coarse pass can misplace an eye, or miss a small face.
    """
    search, best = plan.search[0], plan.faces[BEST]
    is_found = best.size > 0 and (best.logit > SURE_FACE or search.seeds == 0)
    if not (is_found or search.is_last_pass):
        search.stage = ASKING
    else:
        search.stage = AT_BEST if best.size > 0 and not search.is_best_read else CHOSEN


@internal
def _is_inside(plan: FindingPlan) -> bool:
    """Return whether the face just read is large enough, and has both eyes clear of the picture's edges."""
    left, left_y, right, right_y = refined_eyes(plan.network)
    frame, size = plan.search[0].frame, plan.network.reading[FACE_SIZE]
    across = min(left, right, frame[0] - left, frame[0] - right)
    down = min(left_y, right_y, frame[1] - left_y, frame[1] - right_y)
    return bool(size >= SMALLEST_FACE and across > EDGE * size and down > EDGE * size / 2)


@internal
def _may_be_wrong(plan: FindingPlan, clock: Record) -> bool:
    """Return whether the followed face may be another person's, or a photograph."""
    search = plan.search[0]
    has_not_blinked = clock.is_video and not is_within(clock, search.blinked_at, NO_BLINK_SECONDS)
    return bool(is_other_face(plan) or search.is_unfamiliar or has_not_blinked)


@internal
def is_uncertain(plan: FindingPlan, clock: Record) -> bool:
    """Return whether the followed face has a low logit or a hidden eye, or may be the wrong one to follow."""
    reading = plan.network.reading
    return bool(reading[FACE_LOGIT] < SURE_FACE or reading[VISIBLE] < 2 or _may_be_wrong(plan, clock))


@internal
def _is_time_to_search(plan: FindingPlan, clock: Record) -> bool:
    """Return whether the detector is due to search for a better face than an uncertain one.

    The longer that face has been followed, the less often the detector runs.
    """
    search = plan.search[0]
    wait = min(max(search.searched_at - search.first_seen_at, SHORTEST_SEARCH_GAP), LONGEST_SEARCH_GAP)
    return is_uncertain(plan, clock) and not is_within(clock, search.searched_at, wait)


@internal
def _is_better(plan: FindingPlan, clock: Record, template_correlation: float) -> bool:
    """Return whether the network's reading beats this frame's best candidate so far.

    Of two readings of one face, the higher logit wins. Of two faces, the order of preference is a positive
    logit, the higher template correlation, the followed face, and the larger one.
    """
    best, reading, places = plan.faces[BEST], plan.network.reading, refined_eyes(plan.network)
    if best.size == 0 or rms_distance(places, places_of(best.places)) < FARTHEST * best.size:
        return bool(best.size == 0 or reading[FACE_LOGIT] > best.logit)
    if (reading[FACE_LOGIT] > 0) != (best.logit > 0):
        return bool(best.logit <= 0)
    if template_correlation != best.template_correlation:
        return bool(template_correlation > best.template_correlation)
    own, last = plan.faces[OWN], places_of(plan.search[0].expected)
    is_own, was_own = (
        rms_distance(places, last) < own.size,
        rms_distance(places_of(best.places), last) < own.size,
    )
    if is_own != was_own and not _may_be_wrong(plan, clock):
        return bool(is_own)
    return bool(reading[FACE_SIZE] > best.size)


@internal
def _describe(plan: FindingPlan, face: Record, clock: Record) -> None:
    """Copy the network's last reading into a `FACE` record."""
    reading = plan.network.reading
    for k in range(4):
        face.places[k] = reading[PLACES + k]
    face.size, face.yaw, face.logit = reading[FACE_SIZE], reading[UPRIGHT_YAW], reading[FACE_LOGIT]
    face.seen_at = clock.now


@internal
def _is_near(plan: FindingPlan, clock: Record, which: int) -> bool:
    """Return whether the face `which` can have moved from where it was last seen to the one just read."""
    face, size = plan.faces[which], plan.network.reading[FACE_SIZE]
    expected = places_of(plan.search[0].expected if which == OWN else face.places)
    reach = (
        min(SEARCH_DISTANCE + FASTEST * abs(clock.now - face.seen_at), FARTHEST)
        if clock.is_video
        else FARTHEST
    )
    is_as_large = face.size > 0 and abs(np.log(size / face.size)) < GROWTH
    return bool(is_as_large and rms_distance(refined_eyes(plan.network), expected) < reach * face.size)


@internal
def _is_same(plan: FindingPlan, clock: Record, which: int, least: float) -> bool:
    """Return whether the face just read is near the face `which`, with a crop correlation over `least`."""
    crop, mean_crop = plan.network.face_input, plan.mean_crops[which]
    is_alike = dot(crop, mean_crop) > least * np.sqrt(dot(crop, crop) * dot(mean_crop, mean_crop))
    # A hand in front of a face changes its appearance, but not whose it is.
    is_covered = which == OWN and plan.search[0].state == FOLLOWING and plan.faces[BEST].logit < SURE_FACE
    return _is_near(plan, clock, which) and bool(is_alike or is_covered)


@internal
def end_frame(plan: FindingPlan, clock: Record) -> bool:
    """Start or go on following the chosen face, which the network has just read.

    Returns whether there is one. A face that is not recognised as a remembered one gets a new number.
    """
    search, own, home, best = plan.search[0], plan.faces[OWN], plan.faces[HOME], plan.faces[BEST]
    is_remembered = search.state != SEARCHING and is_within(clock, own.seen_at, HIDDEN_SECONDS)
    if best.size == 0:
        search.losses += search.state == FOLLOWING
        search.state = HIDDEN if is_remembered else SEARCHING
        return False
    is_near, crop = _is_near(plan, clock, OWN), plan.network.face_input
    # Between two readings of a calm head the expression can change much, but no other face can take its
    # place.
    is_unmoved = rms_distance(places_of(best.places), places_of(search.expected)) < HEAD_MOVE * own.size
    is_unmoved &= clock.is_video and search.state == FOLLOWING
    search.is_fresh = not (is_remembered and _is_same(plan, clock, OWN, NOT_UNLIKE if is_unmoved else ALIKE))
    if search.is_fresh:
        search.first_seen_at = search.blinked_at = search.searched_at = clock.now
        is_home = is_other_face(plan) and _is_same(plan, clock, HOME, NOT_UNLIKE)
        is_known = is_home and _is_same(plan, clock, HOME, ALIKE)
        if own.size > 0 and clock.is_video and not (is_near or is_other_face(plan) or search.is_own_seen):
            plan.faces[HOME] = own
            for i in range(len(crop)):
                plan.mean_crops[HOME, i] = plan.mean_crops[OWN, i]
        search.numbers += not is_known
        own.number, home.size = home.number if is_known else search.numbers, 0.0 if is_home else home.size
    search.is_fresh |= search.state != FOLLOWING
    _filter(plan, clock)
    share = 1.0 if search.is_fresh or search.has_asked else min(abs(clock.step) / RECENT, 1.0)
    own.size, own.yaw, own.seen_at, search.state = best.size, best.yaw, clock.now, FOLLOWING
    own.logit += share * (best.logit - own.logit)
    if search.has_asked:
        search.searched_at, own.has_company = clock.now, search.seeds > 1
    if best.logit > SURE_FACE or search.first_seen_at == clock.now:
        # The crop is averaged twice as fast as the logit, because a grin can go in a tenth of a second.
        mean_crop, weight = plan.mean_crops[OWN], np.float32(min(2 * share, 1.0))
        for i in range(len(crop)):
            mean_crop[i] += weight * (crop[i] - mean_crop[i])
    return True


@internal
def _filter(plan: FindingPlan, clock: Record) -> None:
    """Run an alpha-beta filter on the eyes' positions, with one velocity for both. A jump resets it."""
    search, own, seen = plan.search[0], plan.faces[OWN], plan.faces[BEST].places
    is_smooth = rms_distance(places_of(seen), places_of(search.expected)) < SEARCH_DISTANCE * own.size
    is_smooth &= clock.is_video and clock.step > 0 and not search.is_fresh
    search.move[0] = search.move[1] = 0.0
    for k in range(4):
        innovation = seen[k] - search.expected[k]
        place = search.expected[k] + PLACE_GAIN * innovation if is_smooth else seen[k]
        search.move[k % 2] += (place - own.places[k]) / 2
        own.places[k] = place
        search.velocity[k % 2] += SPEED_GAIN * innovation / 2 / clock.step if is_smooth else 0.0
    if not is_smooth:
        search.velocity[0] = search.velocity[1] = 0.0


@internal
def coast(plan: FindingPlan, clock: Record, across: float, down: float, is_enough: bool) -> None:
    """Move the followed face by the shift that the template has measured, without running the network.

    across, down: the shift in pixels
    is_enough:    whether the network will be skipped in this frame, so that the face counts as seen
    """
    search, own = plan.search[0], plan.faces[OWN]
    for k in range(4):
        own.places[k] = search.expected[k] = own.places[k] + (down if k % 2 else across)
    if is_enough:
        own.seen_at, search.is_fresh, search.velocity[0], search.velocity[1] = clock.now, False, 0.0, 0.0


@internal
def may_coast(plan: FindingPlan, clock: Record) -> bool:
    """Return whether this frame may skip the network: a face is followed, and no search is due."""
    search = plan.search[0]
    return bool(search.state == FOLLOWING and search.stage == AT_LAST and not _is_time_to_search(plan, clock))
