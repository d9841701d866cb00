"""A calibrated person's own pixels: the template refines the crops, and an estimator reads them."""

from typing import Any, NamedTuple

import numpy as np

from edgegaze.kernels.appearance.eyes import CropPlan, FamiliarityPlan, PupilPlan, crop_eyes, judge_eyes
from edgegaze.kernels.appearance.follow import (
    COARSELY_SETTLED,
    FINELY_SETTLED,
    NOD,
    POSE_SIZE,
    SETTLED,
    SHAPE_LIMITS,
    STRETCH,
    TURN,
    A,
    B,
    TemplatePlan,
    X,
    Y,
    align,
    eye_distance,
    eye_places,
    shows_eyes,
)
from edgegaze.kernels.appearance.methods import VectorPlan, answer_eyes
from edgegaze.kernels.appearance.mirror import (
    CLEAR_ROOM,
    MIRRORED,
    STRAIGHT,
    SUSPECT,
    RoomPlan,
    describe_room,
    mirror_verdict,
    sameness,
)
from edgegaze.kernels.appearance.posture import (
    HEAD_SCALE,
    HeadPlan,
    correct,
    field_width,
    locate_head,
    posture,
)
from edgegaze.kernels.appearance.trust import (
    BOTH,
    LEFT,
    NEITHER,
    RIGHT,
    UNKNOWN_DRIFT,
    TrustPlan,
    expected_error,
    get_used_to,
    is_stale,
    opening,
    unfamiliarity,
    usable_eyes,
)
from edgegaze.kernels.imaging.sampling import Canvas
from edgegaze.kernels.networks.network import HEAD_YAW, Places, apart
from edgegaze.kernels.support.clock import is_within
from edgegaze.kernels.support.jit import Array, Bytes, Floats, internal, kernel, merged
from edgegaze.kernels.support.packing import Packed, unpack
from edgegaze.kernels.support.state import Record

COARSE, MIRROR_COARSE, MIRROR_FINE = NEITHER, 4, 5
"""Among a plan's templates. The fine ones are at `LEFT`, `RIGHT` and `BOTH`."""
LEAST_CORRELATION = 0.45
FLICKER = 0.03  # What the correlation changes by from one frame to the next.
APART = (
    0.4  # Face sizes between the network's eyes and the template's, at which they are on different things.
)
RECHECK_SECONDS = 0.5, 2.0  # Between looks for a mirror: while unsettled, and while the face fits poorly.
NOD_PER_PITCH = -1.3
"""The template's `NOD` for a radian of the head's pitch."""
MOST_TURN = 0.7
"""Radians from the calibration's head, up to which the template can follow."""
WIDE_OPEN = 0.85  # Of the recent opening.


class PixelPlan(NamedTuple):
    templates: tuple[Packed[TemplatePlan], ...]
    pose: Array
    trial: Array
    """Another pose, for scratch."""
    crop: CropPlan
    pupil: PupilPlan | None
    familiarity: FamiliarityPlan
    canvas: Canvas
    trust: TrustPlan
    evidence: Array
    """(1,) of `trust.EVIDENCE`."""
    head: HeadPlan
    frames: tuple[float, float]
    """The calibration's: their aspect, and their width or 0."""
    common_components: Floats
    """(C, N): orthonormal directions, in the fine template's cells, along which all faces vary."""
    usual_head: tuple[float, float]
    """The calibration's yaw and pitch in radians, as the network read them, or NaNs if it did not."""
    top_up_correlation: float
    """Of a calibrated sitting in other light, which is no sign of a mirror; or 1."""
    known_room: Floats
    room: RoomPlan
    vectors: VectorPlan
    estimators: tuple[Any, Any, Any]
    """For the left eye, the right and both, which may be None."""


@kernel
def approach(
    image: Bytes,
    coarse: Packed[TemplatePlan],
    fine: Packed[TemplatePlan],
    eyes: Places,
    turn: Array,
    pose: Array,
    canvas: Canvas,
) -> float:
    """Match a face from its eyes' places and its head's `turn`, as in `trust.EVIDENCE`. Returns the
    correlation.

    From a frontal start, a head that is raised by 25° settles with its nostrils on the template's nose.
    """
    for k in range(POSE_SIZE):
        pose[k] = 0
    pose[X], pose[Y] = (eyes[0] + eyes[2]) / 2, (eyes[1] + eyes[3]) / 2
    pose[A], pose[B] = eyes[2] - eyes[0], eyes[3] - eyes[1]
    pose[TURN], pose[NOD] = turn[0], NOD_PER_PITCH * turn[1]
    pose[STRETCH] = min(np.cos(turn[1]) / np.cos(turn[0]), 1 + SHAPE_LIMITS[0]) - 1
    correlation = 0.0
    for template, settled in ((coarse, COARSELY_SETTLED), (fine, FINELY_SETTLED)):
        correlation = align(image, unpack(template), pose, settled, canvas)
    return correlation


@internal
def note_turn(plan: PixelPlan, reading: Array) -> None:
    """Set the evidence's `turn` from the network's `reading` of the head."""
    for axis in range(2):
        turn = reading[HEAD_YAW + axis] - plan.usual_head[axis]
        plan.evidence[0].turn[axis] = 0.0 if np.isnan(turn) else min(max(turn, -MOST_TURN), MOST_TURN)


@internal
def has_slipped(before: float, now: float) -> bool:
    return now < before - FLICKER - (1 - before) / 2


@kernel
def align_and_crop(
    image: Bytes, packed: Packed[PixelPlan], eyes: Places, size: float, visible: int, is_still: bool
) -> None:
    """Move the template onto the face whose `visible` eyes are near `eyes`; fill the crops and evidence.

    A frame that `is_still` may be unrelated to the last, and is always matched afresh too.
    """
    plan = unpack(packed)
    evidence, pose = plan.evidence[0], plan.pose
    # Whatever hides an eye drags the template, so then only the other half of it is matched.
    side = visible if visible != BOTH else evidence.side
    for _ in range(2):
        correlation = 0.0
        if evidence.is_held:
            correlation = align(image, unpack(plan.templates[side]), pose, SETTLED, plan.canvas)
        is_misplaced = not apart(eye_places(pose, 2), eyes) < APART * size
        if is_still or is_misplaced or not evidence.is_held or has_slipped(evidence.correlation, correlation):
            coarse = plan.templates[COARSE if side == BOTH else side]
            afresh = approach(
                image, coarse, plan.templates[side], eyes, evidence.turn, plan.trial, plan.canvas
            )
            if is_misplaced or afresh > correlation:
                evidence.recent_drift = (
                    UNKNOWN_DRIFT if afresh > correlation + FLICKER or is_misplaced else evidence.recent_drift
                )
                correlation = afresh
                for k in range(POSE_SIZE):
                    pose[k] = plan.trial[k]
        is_placed = apart(eye_places(pose, 2), eyes) < APART * size
        is_placed &= shows_eyes(pose, image.shape[1], image.shape[0])
        evidence.is_held = is_placed and correlation > LEAST_CORRELATION
        evidence.correlation, evidence.side = correlation if is_placed else 0.0, side
        cut_eyes(image, packed)
        if evidence.used == side or evidence.used == NEITHER or visible != BOTH:
            break
        side = evidence.used
    evidence.used &= visible if evidence.is_held else NEITHER
    if evidence.field == 0:
        height = eye_distance(pose) * (1 + pose[STRETCH]) if evidence.is_held else size
        evidence.field = field_width(
            np.exp(plan.head.bounds[0, HEAD_SCALE]), plan.frames, image.shape[1], image.shape[0], height
        )
    posture(pose, image.shape[1], image.shape[0], evidence.field, evidence.head)


@merged
def cut_eyes(image: Bytes, packed: Packed[PixelPlan]) -> None:
    """Fill the crops at the plan's pose, and see how unfamiliar they look."""
    plan = unpack(packed)
    crop_eyes(image, plan.pose, plan.crop, plan.pupil, plan.canvas)
    if plan.familiarity.is_own_crop:
        crop_eyes(image, plan.pose, plan.familiarity.crop, None, plan.canvas)
    judge_eyes(plan.familiarity, plan.evidence[0])
    plan.evidence[0].used = usable_eyes(plan.trust, plan.evidence[0], len(plan.crop.crops))


@merged
def check_for_mirror(
    image: Bytes, packed: Packed[PixelPlan], clock: Record, eyes: Places, is_fresh: bool
) -> None:
    """The verdict stands while the face matches as it did when it was given."""
    plan = unpack(packed)
    evidence, usual = plan.evidence[0], plan.trust.correlation
    then, now = evidence.checked_correlation, evidence.correlation
    is_straight = evidence.verdict == STRAIGHT
    is_recent = is_within(clock, evidence.checked_at, RECHECK_SECONDS[int(is_straight)])
    is_due = not is_recent and (not is_straight or has_slipped(usual, now))
    if is_fresh or is_due or has_slipped(then, now) or has_slipped(now, then):
        evidence.checked_correlation, evidence.checked_at = now, clock.now
        describe_room(image, plan.pose, plan.room)
        room, rival = sameness(plan.known_room, plan.room.edges), 0.0
        if room <= CLEAR_ROOM:
            mirrored = plan.templates[MIRROR_COARSE], plan.templates[MIRROR_FINE]
            rival = approach(image, mirrored[0], mirrored[1], eyes, evidence.turn, plan.trial, plan.canvas)
        verdict = mirror_verdict(evidence, plan.pose, usual, room, rival)
        is_excused = verdict == SUSPECT and abs(now - plan.top_up_correlation) < 2 * FLICKER
        evidence.verdict = evidence.handedness if is_excused and plan.top_up_correlation < usual else verdict


@internal
def seen_opening(plan: PixelPlan) -> float:
    """Of the eyes in use, where 1 is as in calibration."""
    used = plan.evidence[0].used
    return opening(
        plan.trust, plan.evidence[0], int(used == RIGHT), int(used != LEFT and len(plan.crop.crops) == 2)
    )


@internal
def is_plain(packed: Packed[PixelPlan]) -> bool:
    """Whether the pixels show the person with both eyes wide open, so that the network could add nothing."""
    plan = unpack(packed)
    evidence = plan.evidence[0]
    is_same = evidence.is_held and not has_slipped(evidence.checked_correlation, evidence.correlation)
    is_open = evidence.used == BOTH and seen_opening(plan) > WIDE_OPEN * evidence.recent_openness
    return bool(is_same and is_open and evidence.verdict < MIRRORED)


@kernel
def estimate(packed: Packed[PixelPlan], are_open: bool) -> tuple[float, float, float]:
    """x, y and the expected error, or NaNs. The evidence gets the drift, and the head's range."""
    plan = unpack(packed)
    evidence, trust, eyes = plan.evidence[0], plan.trust, len(plan.crop.crops)
    used = evidence.used
    head_error, evidence.is_beyond, rarity = locate_head(plan.head, evidence.head)
    novelty, evidence.drift = unfamiliarity(trust, evidence, used, eyes)
    evidence.is_stale = is_stale(trust, evidence, evidence.drift, head_error) or not evidence.is_held
    if evidence.is_stale or used == NEITHER or not are_open:
        return np.nan, np.nan, np.nan
    left, right, both = plan.estimators
    disagreement = answer_eyes(plan.vectors, left, right, both, plan.head.offsets, used) / trust.disagreement
    x, y = correct(plan.head, plan.vectors.answers[used])
    added = np.sqrt(evidence.drift**2 + head_error**2)
    error = expected_error(trust, used, novelty, disagreement if used == BOTH else 1.0, rarity, added)
    if not np.isfinite(x + y + error):
        return np.nan, np.nan, np.nan
    if used == BOTH or eyes == 1:
        get_used_to(trust, evidence, eyes)
    return x, y, error
