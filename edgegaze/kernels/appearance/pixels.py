"""This module runs one frame through a calibrated person's appearance model.

The face template refines the eyes' positions, the eyes are cropped, and an estimator reads the crops.
Throughout, `image` is a grey or BGR frame, `eyes` holds the eyes' rough positions in its pixels, and `packed`
is the person's `PixelPlan`.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays. A *face size* is the
distance that the eyes would be apart in a frontal view. A crop's *novelty* is its mean squared difference,
once normalised, from the nearest calibration example.

The *template* is the person's mean face, and a *pose* is its alignment, as `follow` defines it. The
*evidence* is the plan's record of this frame's measurements, which `trust` judges. For each frame, call
`align_and_crop`, `check_for_mirror` and then `estimate`.
"""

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
    CLEAR_BACKGROUND,
    MIRRORED,
    NOT_MIRRORED,
    SUSPECT,
    BackgroundPlan,
    background_orientation_score,
    describe_background,
    mirror_verdict,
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
    is_stale,
    opening,
    unfamiliarity,
    update_running_medians,
    usable_eyes,
)
from edgegaze.kernels.imaging.sampling import Canvas
from edgegaze.kernels.networks.network import HEAD_YAW, Places, rms_distance
from edgegaze.kernels.support.clock import is_within
from edgegaze.kernels.support.jit import Array, Bytes, Floats, internal, kernel, merged
from edgegaze.kernels.support.packing import Packed, unpack
from edgegaze.kernels.support.state import Record

COARSE, MIRROR_COARSE, MIRROR_FINE = NEITHER, 4, 5
"""Indices into a plan's templates. The fine templates of the face's left half, its right half and the whole
face are at `LEFT`, `RIGHT` and `BOTH`. The two mirrored ones serve `check_for_mirror`."""
LEAST_CORRELATION = 0.45
"""The template correlation above which the template is on the face. Raising it loses the face sooner."""
CORRELATION_NOISE = 0.03
"""The usual change in template correlation between two frames. Raising it realigns less often."""
MOST_EYE_OFFSET = 0.4
"""Face sizes between the network's eyes and the template's, beyond which the template has slid off the face.
Raising it lets the template slide further before it is realigned."""
RECHECK_SECONDS = 0.5, 2.0
"""Seconds between checks for a mirror: while the verdict is not `NOT_MIRRORED`, and while it is but the face
fits poorly. Raising them saves time, and notices a change later."""
NOD_PER_PITCH = -1.3
"""The template's `NOD` for one radian of the head's pitch. A larger magnitude starts an alignment with more
parallax."""
MOST_TURN = 0.7
"""Radians from the calibration's head up to which the template can follow. Raising it starts an alignment
from more extreme poses."""
WIDE_OPEN = 0.85
"""The share of their recent openness above which eyes are wide open. Raising it skips the network less
often."""


class PixelPlan(NamedTuple):
    """A calibrated person's appearance model, with its state and scratch space."""

    templates: tuple[Packed[TemplatePlan], ...]
    """The face templates, indexed by `COARSE`, `LEFT`, `RIGHT`, `BOTH`, `MIRROR_COARSE` and `MIRROR_FINE`."""
    pose: Array
    """(POSE_SIZE,): the face's current pose."""
    trial: Array
    """(POSE_SIZE,) scratch space for another pose."""
    crop: CropPlan
    """The crops that the estimators read."""
    pupil: PupilPlan | None
    """None unless the crops are centred on the pupils."""
    familiarity: FamiliarityPlan
    """The calibration's examples, against which novelty is measured."""
    canvas: Canvas
    trust: TrustPlan
    """The correlation, novelty, openness and errors that were usual in calibration."""
    evidence: Array
    """(1,) of `trust.EVIDENCE`."""
    head: HeadPlan
    """The calibrated range of head poses, and the correction for them."""
    frames: tuple[float, float]
    """The aspect ratio of the calibration's frames, and their width in pixels or 0 if unknown."""
    common_components: Floats
    """(C, N): orthonormal directions, in the fine template's cells, along which all faces vary."""
    usual_head: tuple[float, float]
    """The calibration's yaw and pitch in radians, as the network read them, or NaNs if it did not."""
    top_up_correlation: float
    """The template correlation of a short calibration session in other light, or 1 if there is none. A
    correlation near it is no sign of a mirror."""
    known_background: Floats
    """The calibration's result of `describe_background`."""
    background: BackgroundPlan
    """The description of this frame's background, for the check for a mirror."""
    vectors: VectorPlan
    """The arrays for the estimators' feature vector and their answers."""
    estimators: tuple[Any, Any, Any]
    """The estimators' plans for the left eye, the right eye and both. The last may be None."""


@kernel
def align_from_eyes(
    image: Bytes,
    coarse: Packed[TemplatePlan],
    fine: Packed[TemplatePlan],
    eyes: Places,
    turn: Array,
    pose: Array,
    canvas: Canvas,
) -> float:
    """Align the `coarse` and then the `fine` template from a rough start, and return the correlation.

    eyes:   x and y of both eyes, in frame pixels
    turn:   (2,) the head's yaw and pitch minus the calibration's, in radians
    pose:   (POSE_SIZE,) receives the result
    canvas: scratch space for resampling

    The start uses `turn` because, from a frontal start, a head that is raised by 25° converges with its
    nostrils on the template's nose.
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
    """Set the evidence's `turn` from the head's yaw and pitch in the network's `reading`.

    `reading` is the network's array of results. The turn is in radians from the calibration's usual head, and
    is clamped to `MOST_TURN`. It is 0 if either is unknown.
    """
    for axis in range(2):
        turn = reading[HEAD_YAW + axis] - plan.usual_head[axis]
        plan.evidence[0].turn[axis] = 0.0 if np.isnan(turn) else min(max(turn, -MOST_TURN), MOST_TURN)


@internal
def has_slipped(before: float, now: float) -> bool:
    """Return whether the template correlation has fallen from `before` to `now` by more than its noise.

    The noise is taken as `CORRELATION_NOISE` plus half of 1 - `before`, since a poor match varies more.
    """
    return now < before - CORRELATION_NOISE - (1 - before) / 2


@kernel
def align_and_crop(
    image: Bytes, packed: Packed[PixelPlan], eyes: Places, size: float, visible: int, is_still: bool
) -> None:
    """Align the template with the face, and fill the plan's crops and evidence.

    eyes:     x and y of both eyes, in frame pixels, near which the template must lie
    size:     the face's size in pixels
    visible:  the eyes that are visible: `LEFT`, `RIGHT` or `BOTH`
    is_still: whether the frame may be unrelated to the last. It is then always aligned from `eyes` too.

    The template is tracked from its last pose, and is aligned afresh from `eyes` if that fits worse or lies
    elsewhere. The evidence's `is_aligned` says whether it succeeded, and `used` which eyes may be used.
    """
    plan = unpack(packed)
    evidence, pose = plan.evidence[0], plan.pose
    # Whatever hides an eye drags the template, so then only the other half of it is matched.
    side = visible if visible != BOTH else evidence.side
    for _ in range(2):
        correlation = 0.0
        if evidence.is_aligned:
            correlation = align(image, unpack(plan.templates[side]), pose, SETTLED, plan.canvas)
        is_misplaced = not rms_distance(eye_places(pose, 2), eyes) < MOST_EYE_OFFSET * size
        if (
            is_still
            or is_misplaced
            or not evidence.is_aligned
            or has_slipped(evidence.correlation, correlation)
        ):
            coarse = plan.templates[COARSE if side == BOTH else side]
            fresh_correlation = align_from_eyes(
                image, coarse, plan.templates[side], eyes, evidence.turn, plan.trial, plan.canvas
            )
            if is_misplaced or fresh_correlation > correlation:
                evidence.recent_drift = (
                    UNKNOWN_DRIFT
                    if fresh_correlation > correlation + CORRELATION_NOISE or is_misplaced
                    else evidence.recent_drift
                )
                correlation = fresh_correlation
                for k in range(POSE_SIZE):
                    pose[k] = plan.trial[k]
        is_placed = rms_distance(eye_places(pose, 2), eyes) < MOST_EYE_OFFSET * size
        is_placed &= shows_eyes(pose, image.shape[1], image.shape[0])
        evidence.is_aligned = is_placed and correlation > LEAST_CORRELATION
        evidence.correlation, evidence.side = correlation if is_placed else 0.0, side
        cut_eyes(image, packed)
        if evidence.used == side or evidence.used == NEITHER or visible != BOTH:
            break
        side = evidence.used
    evidence.used &= visible if evidence.is_aligned else NEITHER
    if evidence.field == 0:
        height = eye_distance(pose) * (1 + pose[STRETCH]) if evidence.is_aligned else size
        evidence.field = field_width(
            np.exp(plan.head.bounds[0, HEAD_SCALE]), plan.frames, image.shape[1], image.shape[0], height
        )
    posture(pose, image.shape[1], image.shape[0], evidence.field, evidence.head)


@merged
def cut_eyes(image: Bytes, packed: Packed[PixelPlan]) -> None:
    """Crop the eyes at the plan's pose, and write their openness, novelty and usability to the evidence."""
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
    """Update the evidence's `verdict` on whether the frames are mirrored, if a check is due.

    A verdict stands while the template correlation stays as it was when the verdict was given, subject to
    `RECHECK_SECONDS` on the `clock`. `is_fresh` forces a check.
    """
    plan = unpack(packed)
    evidence, usual = plan.evidence[0], plan.trust.correlation
    then, now = evidence.checked_correlation, evidence.correlation
    is_straight = evidence.verdict == NOT_MIRRORED
    is_recent = is_within(clock, evidence.checked_at, RECHECK_SECONDS[int(is_straight)])
    is_due = not is_recent and (not is_straight or has_slipped(usual, now))
    if is_fresh or is_due or has_slipped(then, now) or has_slipped(now, then):
        evidence.checked_correlation, evidence.checked_at = now, clock.now
        describe_background(image, plan.pose, plan.background)
        background, mirror_correlation = (
            background_orientation_score(plan.known_background, plan.background.edges),
            0.0,
        )
        if background <= CLEAR_BACKGROUND:
            mirrored = plan.templates[MIRROR_COARSE], plan.templates[MIRROR_FINE]
            mirror_correlation = align_from_eyes(
                image, mirrored[0], mirrored[1], eyes, evidence.turn, plan.trial, plan.canvas
            )
        verdict = mirror_verdict(evidence, plan.pose, usual, background, mirror_correlation)
        is_known_light = verdict == SUSPECT and abs(now - plan.top_up_correlation) < 2 * CORRELATION_NOISE
        evidence.verdict = (
            evidence.handedness if is_known_light and plan.top_up_correlation < usual else verdict
        )


@internal
def seen_opening(plan: PixelPlan) -> float:
    """Return the openness of the eyes in use, where 1 is as in calibration."""
    used = plan.evidence[0].used
    return opening(
        plan.trust, plan.evidence[0], int(used == RIGHT), int(used != LEFT and len(plan.crop.crops) == 2)
    )


@internal
def can_skip_network(packed: Packed[PixelPlan]) -> bool:
    """Return whether the template is on the face with both eyes wide open, so the network can be skipped."""
    plan = unpack(packed)
    evidence = plan.evidence[0]
    is_same = evidence.is_aligned and not has_slipped(evidence.checked_correlation, evidence.correlation)
    is_open = evidence.used == BOTH and seen_opening(plan) > WIDE_OPEN * evidence.recent_openness
    return bool(is_same and is_open and evidence.verdict < MIRRORED)


@kernel
def estimate(packed: Packed[PixelPlan], are_open: bool) -> tuple[float, float, float]:
    """Return the gaze point's x and y and its expected error in the targets' units, or three NaNs.

    The result is NaN if the calibration does not fit, no eye is usable, or `are_open` is False. The
    evidence's `drift`, `is_stale` and `is_beyond` are updated in every case.
    """
    plan = unpack(packed)
    evidence, trust, eyes = plan.evidence[0], plan.trust, len(plan.crop.crops)
    used = evidence.used
    head_error, evidence.is_beyond, rarity = locate_head(plan.head, evidence.head)
    novelty, evidence.drift = unfamiliarity(trust, evidence, used, eyes)
    evidence.is_stale = is_stale(trust, evidence, evidence.drift, head_error) or not evidence.is_aligned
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
        update_running_medians(trust, evidence, eyes)
    return x, y, error
