"""Finding a face and keeping to it: where the network is to look, and what to make of what it reads there.

A frame goes through the stages below until one of them is enough. Lengths are in face sizes.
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
    apart,
    better_places,
)
from edgegaze.kernels.support.clock import is_within
from edgegaze.kernels.support.fastmath import dot
from edgegaze.kernels.support.jit import Array, Floats, internal
from edgegaze.kernels.support.state import Record

SEARCHING, FOLLOWING, HIDDEN = range(3)
AT_HOME, AT_LAST, ASKING, AT_SEEDS, AT_BEST, CHOSEN = range(6)
"""The stages: where the first person was, where the face is expected, and where the detector points."""
OWN, HOME, BEST = range(3)
"""The faces: the one that is followed, the one that it stands in for, and this frame's best so far."""

MOST_SEEDS = 8
SMALLEST_FACE = 10.0
"""Pixels between the eyes, from which a face is followed."""
TURNS = 8  # A detector misreads the roll of someone who lies down, so its faces are tried all the way round.
SURE_FACE, FALL = 4.5, 4.0  # In the network's logit.
STIRRED = 0.02  # Crops that were no farther off than this need no second reading.
HEAD_SECONDS = 0.12
"""For which a reading of a calm head is kept. Raising it saves time, and makes a slow turn later."""
HEAD_MOVE = 0.04
"""How far the eyes may move meanwhile, which a turn of about 1.5° does."""
MOST_MISFIT = 0.3  # Between the eyes that the two networks see, when one crop rests on a temple.
EDGE = 0.2  # Between an eye and the picture's edge.
LEAP = 0.5
"""From where a face is expected, within which it needs no search."""
FASTEST = 20.0
"""How much farther it may be for each second unseen, and still be the same: a head's quickest jerk."""
FARTHEST = 1.5
"""However long it was unseen. Two heads cannot be nearer than this, unless one hides the other."""
GROWTH = 0.3  # In the logarithm of its size.
# Correlations of crops: that other people seldom reach, and that one person nearly always does.
ALIKE, NOT_UNLIKE = 0.7, 0.5
PLACE_GAIN, SPEED_GAIN = 0.8, 0.3  # Of the filter.
# Seconds: for which a face is remembered as it has been looking; while it is out of sight; while another
# stands in for it; and without a blink, after which it may be a photograph.
RECENT, HIDDEN_SECONDS, HOME_SECONDS, LIFELESS = 0.1, 5.0, 60.0, 20.0
SHORTEST_SEARCH_GAP, LONGEST_SEARCH_GAP = (
    1.0,
    30.0,
)  # Between looks round for a better face than a doubtful one.

FACE = np.dtype(
    [
        ("places", float, 4),
        ("size", float),  # Pixels, or 0 for no face.
        ("yaw", float),
        ("logit", float),
        ("template_correlation", float),  # Its correlation with the person's template.
        ("number", int),
        ("has_company", bool),  # Whether the detector found other faces beside it, when it was last asked.
        ("seen_at", float),
    ]
)
SEARCH = np.dtype(
    [
        ("state", int),
        ("stage", int),
        ("frame", float, 2),  # Its width and height.
        ("velocity", float, 2),  # Pixels a second.
        ("expected", float, 4),
        ("head_places", float, 4),  # Where the eyes were expected when the head was last read, and when.
        ("head_read_at", float),
        ("move", float, 2),  # Pixels, since the frame before.
        ("is_fresh", bool),  # Whether this frame's face was not followed here from the frame before.
        ("is_unfamiliar", bool),  # Whether it seems not to be the calibrated person's. The tracker sets it.
        ("blinked_at", float),  # So does this.
        ("met_at", float),
        ("searched_at", float),
        ("has_asked", bool),
        ("is_own_seen", bool),  # Whether the followed face is still there in this frame, chosen or not.
        ("seeds", int),  # How many the detector has given.
        ("is_last_pass", bool),  # Whether it will find no more in this frame.
        ("trial", int),
        ("is_best_read", bool),  # Whether the network's reading is still that of the best face.
        ("numbers", int),
        ("losses", int),
    ]
)


class FindingPlan(NamedTuple):
    network: NetworkPlan
    search: Array
    """(1,) of `SEARCH`."""
    faces: Array
    """(3,) of `FACE`."""
    mean_crops: Floats
    """(2, N): the recent mean crop of the `OWN` face and of the `HOME` one."""
    seeds: Array
    """(MOST_SEEDS, 4): the detector's rough places of eyes."""


@internal
def places_of(values: Array) -> Places:
    return values[0], values[1], values[2], values[3]


@internal
def is_other_face(plan: FindingPlan) -> bool:
    """Whether the face that is followed only stands in for another, which is out of sight."""
    return bool(plan.faces[HOME].size > 0)


@internal
def begin_frame(plan: FindingPlan, clock: Record, width: int, height: int) -> None:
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
    is_home_free = is_other_face(plan) and apart(places_of(own.places), places_of(home.places)) > home.size
    search.stage = AT_HOME if is_home_free else AT_LAST if own.size > 0 else ASKING
    plan.faces[BEST].size, search.has_asked, search.is_own_seen = 0, False, False


@internal
def next_start(plan: FindingPlan) -> tuple[Places, float]:
    """Where the network is to begin at this stage, and how far off that may be for one reading to do."""
    search, reading = plan.search[0], plan.network.reading
    if search.stage == AT_LAST:
        reading[UPRIGHT_YAW] = plan.faces[OWN].yaw
        return places_of(search.expected), STIRRED if search.state == FOLLOWING else SETTLED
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
    """Whether this stage may do with the face network's last reading, because the head can hardly have
    turned.

    A head turns about the neck, so any turn moves the eyes. If it may not, this notes that the head is read
    now.
    """
    search, own, reading = plan.search[0], plan.faces[OWN], plan.network.reading
    is_calm = (
        search.stage == AT_LAST and search.state == FOLLOWING and clock.is_video and not is_other_face(plan)
    )
    is_calm &= not search.is_fresh and reading[FACE_LOGIT] > SURE_FACE
    is_near = apart(places_of(search.expected), places_of(search.head_places)) < HEAD_MOVE * own.size
    if is_calm and is_near and reading[VISIBLE] == 2 and is_within(clock, search.head_read_at, HEAD_SECONDS):
        return True
    search.head_read_at = clock.now if search.stage == AT_LAST else -np.inf
    for k in range(4):
        search.head_places[k] = search.expected[k]
    return False


@internal
def take_seeds(plan: FindingPlan) -> None:
    """The detector has answered."""
    search = plan.search[0]
    search.has_asked, search.trial, search.stage = True, 0, AT_SEEDS
    if search.seeds == 0:
        _end_seeds(plan)


@internal
def judge(plan: FindingPlan, clock: Record, shift: float, template_correlation: float) -> None:
    """Weigh the network's reading, whose crops last moved by `shift`, and go on to the next stage."""
    search, own, reading = plan.search[0], plan.faces[OWN], plan.network.reading
    logit, stage = reading[FACE_LOGIT], search.stage
    is_face = shift < UNSETTLED_MOVE and reading[MISFIT] < MOST_MISFIT and _is_inside(plan)
    is_steady = search.state == FOLLOWING and logit > min(own.logit, SURE_FACE + FALL) - FALL
    # A face that is partly covered is believed if the detector has seen it so.
    is_vouched = stage >= AT_SEEDS and search.trial % TURNS == 0
    is_face &= logit > (NO_FACE if reading[VISIBLE] == 2 and (is_vouched or is_steady) else 0.0)
    is_sure, search.is_best_read = is_face and logit > SURE_FACE, False
    if stage == AT_HOME:
        is_back = is_sure and _is_same(plan, clock, HOME, NOT_UNLIKE)
        search.stage = CHOSEN if is_back else AT_LAST
        is_face = is_back
    elif stage == AT_LAST:
        is_expected = apart(better_places(plan.network), places_of(search.expected)) < LEAP * own.size
        is_plain = is_face and is_expected and (is_sure or is_steady)
        search.stage = CHOSEN if is_plain and not _is_time_to_search(plan, clock) else ASKING
        # What a person leaves behind can be a little like a face, but has no eyes.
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
    """The detector's first, coarse look can misplace an eye, or miss a small face."""
    search, best = plan.search[0], plan.faces[BEST]
    is_found = best.size > 0 and (best.logit > SURE_FACE or search.seeds == 0)
    if not (is_found or search.is_last_pass):
        search.stage = ASKING
    else:
        search.stage = AT_BEST if best.size > 0 and not search.is_best_read else CHOSEN


@internal
def _is_inside(plan: FindingPlan) -> bool:
    left, left_y, right, right_y = better_places(plan.network)
    frame, size = plan.search[0].frame, plan.network.reading[FACE_SIZE]
    across = min(left, right, frame[0] - left, frame[0] - right)
    down = min(left_y, right_y, frame[1] - left_y, frame[1] - right_y)
    return bool(size >= SMALLEST_FACE and across > EDGE * size and down > EDGE * size / 2)


@internal
def _may_be_wrong(plan: FindingPlan, clock: Record) -> bool:
    """Whether the face that is followed may be someone's who does not matter, or a photograph."""
    search = plan.search[0]
    is_lifeless = clock.is_video and not is_within(clock, search.blinked_at, LIFELESS)
    return bool(is_other_face(plan) or search.is_unfamiliar or is_lifeless)


@internal
def is_uncertain(plan: FindingPlan, clock: Record) -> bool:
    reading = plan.network.reading
    return bool(reading[FACE_LOGIT] < SURE_FACE or reading[VISIBLE] < 2 or _may_be_wrong(plan, clock))


@internal
def _is_time_to_search(plan: FindingPlan, clock: Record) -> bool:
    """The longer a doubtful face has had no rival, the more seldom the detector is asked."""
    search = plan.search[0]
    wait = min(max(search.searched_at - search.met_at, SHORTEST_SEARCH_GAP), LONGEST_SEARCH_GAP)
    return is_uncertain(plan, clock) and not is_within(clock, search.searched_at, wait)


@internal
def _is_better(plan: FindingPlan, clock: Record, template_correlation: float) -> bool:
    """Of two readings of one face, the surer. Of two faces, the calibrated, followed or larger one."""
    best, reading, places = plan.faces[BEST], plan.network.reading, better_places(plan.network)
    if best.size == 0 or apart(places, places_of(best.places)) < FARTHEST * best.size:
        return bool(best.size == 0 or reading[FACE_LOGIT] > best.logit)
    if (reading[FACE_LOGIT] > 0) != (best.logit > 0):
        return bool(best.logit <= 0)
    if template_correlation != best.template_correlation:
        return bool(template_correlation > best.template_correlation)
    own, last = plan.faces[OWN], places_of(plan.search[0].expected)
    is_own, was_own = apart(places, last) < own.size, apart(places_of(best.places), last) < own.size
    if is_own != was_own and not _may_be_wrong(plan, clock):
        return bool(is_own)
    return bool(reading[FACE_SIZE] > best.size)


@internal
def _describe(plan: FindingPlan, face: Record, clock: Record) -> None:
    reading = plan.network.reading
    for k in range(4):
        face.places[k] = reading[PLACES + k]
    face.size, face.yaw, face.logit = reading[FACE_SIZE], reading[UPRIGHT_YAW], reading[FACE_LOGIT]
    face.seen_at = clock.now


@internal
def _is_near(plan: FindingPlan, clock: Record, which: int) -> bool:
    """Whether a face can have got from where it was last seen to where the network now has one."""
    face, size = plan.faces[which], plan.network.reading[FACE_SIZE]
    expected = places_of(plan.search[0].expected if which == OWN else face.places)
    reach = min(LEAP + FASTEST * abs(clock.now - face.seen_at), FARTHEST) if clock.is_video else FARTHEST
    is_as_large = face.size > 0 and abs(np.log(size / face.size)) < GROWTH
    return bool(is_as_large and apart(better_places(plan.network), expected) < reach * face.size)


@internal
def _is_same(plan: FindingPlan, clock: Record, which: int, least: float) -> bool:
    crop, look = plan.network.face_input, plan.mean_crops[which]
    is_alike = dot(crop, look) > least * np.sqrt(dot(crop, crop) * dot(look, look))
    # A hand before a face changes its looks, but not whose it is.
    is_covered = which == OWN and plan.search[0].state == FOLLOWING and plan.faces[BEST].logit < SURE_FACE
    return _is_near(plan, clock, which) and bool(is_alike or is_covered)


@internal
def end_frame(plan: FindingPlan, clock: Record) -> bool:
    """Take up the chosen face, which the network has just read. Returns whether there is one."""
    search, own, home, best = plan.search[0], plan.faces[OWN], plan.faces[HOME], plan.faces[BEST]
    is_remembered = search.state != SEARCHING and is_within(clock, own.seen_at, HIDDEN_SECONDS)
    if best.size == 0:
        search.losses += search.state == FOLLOWING
        search.state = HIDDEN if is_remembered else SEARCHING
        return False
    is_near, crop = _is_near(plan, clock, OWN), plan.network.face_input
    # Between two readings of a calm head the expression can change much, but no other face can take its
    # place.
    is_unmoved = apart(places_of(best.places), places_of(search.expected)) < HEAD_MOVE * own.size
    is_unmoved &= clock.is_video and search.state == FOLLOWING
    search.is_fresh = not (is_remembered and _is_same(plan, clock, OWN, NOT_UNLIKE if is_unmoved else ALIKE))
    if search.is_fresh:
        search.met_at = search.blinked_at = search.searched_at = clock.now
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
    if best.logit > SURE_FACE or search.met_at == clock.now:
        look, weight = (
            plan.mean_crops[OWN],
            np.float32(min(2 * share, 1.0)),
        )  # A grin can go in a tenth of a second.
        for i in range(len(crop)):
            look[i] += weight * (crop[i] - look[i])
    return True


@internal
def _filter(plan: FindingPlan, clock: Record) -> None:
    """An alpha-beta filter on the eyes' places, with one velocity for both. It starts afresh after a leap."""
    search, own, seen = plan.search[0], plan.faces[OWN], plan.faces[BEST].places
    is_smooth = apart(places_of(seen), places_of(search.expected)) < LEAP * own.size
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
    """Something else has seen the face move by so many pixels, which may be enough for this frame."""
    search, own = plan.search[0], plan.faces[OWN]
    for k in range(4):
        own.places[k] = search.expected[k] = own.places[k] + (down if k % 2 else across)
    if is_enough:
        own.seen_at, search.is_fresh, search.velocity[0], search.velocity[1] = clock.now, False, 0.0, 0.0


@internal
def may_coast(plan: FindingPlan, clock: Record) -> bool:
    search = plan.search[0]
    return bool(search.state == FOLLOWING and search.stage == AT_LAST and not _is_time_to_search(plan, clock))
