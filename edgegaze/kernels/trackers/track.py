"""This module tracks one face: a single call turns a frame into a result, with any method or with no model.

    frame -> expected places -> network -> lids -+> ray -> the person's correction -+> blend -> smooth
                                                 +> template -> pixel estimator ----+

The call returns early when it needs the detector or an outside estimator, and goes on when it is made again.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.appearance import mirror
from edgegaze.kernels.appearance.follow import X, Y, eye_places, is_whole
from edgegaze.kernels.appearance.pixels import (
    COARSE,
    CORRELATION_NOISE,
    PixelPlan,
    align_and_crop,
    align_from_eyes,
    can_skip_network,
    check_for_mirror,
    cut_eyes,
    estimate,
    note_turn,
    seen_opening,
)
from edgegaze.kernels.appearance.posture import field_width
from edgegaze.kernels.appearance.trust import BOTH, NEITHER, UNFAMILIAR_DRIFT, is_lone_eye_mirrored
from edgegaze.kernels.correction.blend import blend, squint_of, template_mismatch_of
from edgegaze.kernels.correction.identity import score_by_features, score_by_template
from edgegaze.kernels.correction.plan import CorrectionPlan
from edgegaze.kernels.correction.rays import EYE_DISTANCE, FOCAL_LENGTH, LOG_DISTANCE, prefer_eye
from edgegaze.kernels.networks.network import (
    EYE_OPENNESS,
    FACE_LOGIT,
    FACE_SIZE,
    MOST_ROUNDS,
    OPENNESS,
    Places,
    is_in_profile,
    open_eyes,
    refined_eyes,
    settle,
)
from edgegaze.kernels.support.clock import is_within, tick
from edgegaze.kernels.support.jit import Array, Bytes, inline, internal, kernel, merged
from edgegaze.kernels.support.packing import Packed, unpack
from edgegaze.kernels.support.state import Record
from edgegaze.kernels.trackers import finding
from edgegaze.kernels.trackers.finding import ASKING, AT_SEEDS, CHOSEN, HOME, OWN, FindingPlan, is_other_face
from edgegaze.kernels.trackers.lids import AT_REST, CLOSED, are_half_shut, are_open
from edgegaze.kernels.trackers.results import (
    ANSWERED,
    CONFIDENCE,
    DIRECTION,
    ERROR,
    EYES,
    EYES_CLOSED,
    EYES_DISAGREE,
    HEAD_OUT_OF_RANGE,
    LOOKING,
    MIRRORED,
    NO_FACE,
    NUMBER,
    ONE_EYE,
    POINT,
    RESULT_SIZE,
    SMOOTH,
    STALE,
    UNFAMILIAR,
    direction_outcome,
    forget_face,
    write_eyes,
    write_face,
)
from edgegaze.kernels.trackers.smoothing import smooth, wait

WANTS_FACES, WANTS_POINT = -2, -1
"""The requests that `track` can return: to run the detector, and to supply an outside estimator's point.
Otherwise it returns one of the outcomes in `results`."""
OTHER_FACE_SECONDS = 3.0
"""Seconds after the first face was last seen, during which another face gets no point. The limit exists
because it may have been the camera that jumped. Raising it refuses the other face for longer."""
RECOGNISED_SECONDS = 10.0
"""Seconds for which a followed face keeps its same-person score after a frame last scored 1. Raising it
bridges longer turns of the head, and notices a change of person later."""
UNLIKE_POSTURE = 0.02
"""The similarity to the nearest sample's posture, from 0 to 1, under which the head is out of range. Raising
it gives that caution sooner."""

PROGRESS = np.dtype(
    [
        ("waits_for", int),  # What the last call asked for, or 0.
        ("pauses", bool),  # Whether to ask for the point, once the crops are cut.
        ("needs_directions", bool),  # If not, the network is skipped while the pixel model suffices.
        ("is_coasting", bool),  # Whether this frame is tracked by the template alone, without the network.
        ("are_open", bool),  # Whether this frame's eyes are open, with their lids at rest.
        ("same_person", float),  # The same-person score of `identity`, carried over from earlier frames.
        ("unsure_seconds", float),  # The time since a frame's own score was last 1.
        ("owner", int),  # The number of the face that last taught a calibration with no template, or 0.
        ("may_learn", bool),  # Whether the last answer was surely of the calibrated person.
    ]
)


class TrackPlan(NamedTuple):
    """The state that every tracker of one face has, whatever its model."""

    progress: Array
    """(1,) of `PROGRESS`."""
    clock: Array
    """(1,) of `clock.CLOCK`."""
    lids: Array
    """(1,) of `lids.LIDS`."""
    looking: Array
    """(1,) of `looking.LOOKING`."""
    smoother: Array
    """(5,), from `smoothing.new_smoother`."""
    result: Array
    """(RESULT_SIZE,): the last frame's result, as `results` lays it out."""


@kernel
def track(
    image: Bytes,
    time: float,
    common: Packed[TrackPlan],
    faces: Packed[FindingPlan] | None,
    pixels: Packed[PixelPlan] | None,
    ray: Packed[CorrectionPlan] | None,
) -> int:
    """Track one frame, and write its result to the plan's `result`.

    image:  a uint8 grey or BGR frame
    time:   the frame's time in seconds, or NaN for a still. It is ignored when the call resumes.
    common: the state that every tracker has
    faces:  the state for following a face, or None if the frames show one eye only
    pixels: the pixel model, or None with no model or with a taught one
    ray:    the personal correction, or None for a model of a method other than `network`

    Returns one of the outcomes in `results`, or the request `WANTS_FACES` or `WANTS_POINT`. Serve a request,
    and then call again with the same frame.
    """
    plan = unpack(common)
    progress, clock, result = plan.progress[0], plan.clock[0], plan.result
    asked, progress.waits_for = progress.waits_for, 0
    if not asked:
        tick(clock, time)
        progress.is_coasting = progress.may_learn = False
        for k in range(RESULT_SIZE):
            result[k] = np.nan
        result[LOOKING] = 0.0 if progress.needs_directions else np.nan
        if pixels is not None:
            result[CONFIDENCE] = 0.0
        if ray is not None:  # noqa: SIM102 (Numba drops a branch only if it tests for None alone.)
            if unpack(ray).calibration[0].is_fitted:
                result[CONFIDENCE] = 0.0
    if asked != WANTS_POINT:
        if faces is not None:
            if not asked:
                finding.begin_frame(unpack(faces), clock, image.shape[1], image.shape[0])
                if pixels is not None:
                    progress.is_coasting = _coasts(image, plan, faces, pixels)
            if not progress.is_coasting:
                if asked:
                    finding.take_seeds(unpack(faces))
                search, network = unpack(faces).search[0], unpack(faces).network
                while search.stage != CHOSEN:
                    if search.stage == ASKING:
                        progress.waits_for = WANTS_FACES
                        return WANTS_FACES
                    start, tolerance = finding.next_start(unpack(faces))
                    keeps_head = finding.may_keep_head(unpack(faces), clock)
                    shift, template_correlation = (
                        settle(image, start, network, tolerance, int(MOST_ROUNDS), keeps_head),
                        0.0,
                    )
                    if pixels is not None:
                        template_correlation = _template_correlation(image, faces, pixels)
                    finding.judge(unpack(faces), clock, shift, template_correlation)
                if not finding.end_frame(unpack(faces), clock):
                    return NO_FACE
                if ray is not None:
                    prefer_eye(network, unpack(ray).calibration[0].eye)
                _read_face(plan, unpack(faces))
                if is_in_profile(network.reading):
                    return NO_FACE
                if pixels is not None:
                    _read_pixels(image, clock, faces, pixels)
        elif pixels is not None:
            cut_eyes(image, pixels)
            _read_lone_eye(plan, pixels)
        if progress.pauses:
            progress.waits_for = WANTS_POINT
            return WANTS_POINT

    outcome = ANSWERED if progress.are_open else EYES_CLOSED
    if pixels is None:
        if faces is not None and ray is not None:
            outcome = _answer_without_pixels(plan, faces, ray)
        return outcome
    point = estimate(pixels, progress.are_open)
    if ray is None:
        outcome = _pixels_answer(plan, pixels, point, image.shape[1], image.shape[0])
    elif faces is not None and progress.are_open:
        evidence = unpack(pixels).evidence[0]
        score = score_by_template(image, unpack(ray), pixels)
        outcome = _blended_answer(
            plan, unpack(faces), ray, evidence.field, point, score, evidence.correlation
        )
        outcome = (
            ONE_EYE if outcome == ANSWERED and evidence.used != BOTH and not np.isnan(point[2]) else outcome
        )
    if faces is not None:
        outcome = _checked_for_person(plan, unpack(faces), unpack(pixels).evidence[0], outcome)
    progress.may_learn &= outcome >= ANSWERED
    return _finish(plan, outcome, unpack(pixels).trust.errors[NEITHER])


@merged
def _coasts(image: Bytes, plan: TrackPlan, faces: Packed[FindingPlan], pixels: Packed[PixelPlan]) -> bool:
    """Try to track the frame by the template alone, and return whether that was enough.

    The network adds nothing while the pixels show the calibrated person with both eyes wide open.
    """
    finder, own, clock = unpack(faces), unpack(pixels), plan.clock[0]
    has_coasted = False
    is_calm = plan.lids[0].state == AT_REST and finding.may_coast(finder, clock) and can_skip_network(pixels)
    if is_calm and not plan.progress[0].needs_directions:
        x, y = own.pose[X], own.pose[Y]
        align_and_crop(
            image, pixels, eye_places(own.pose, 2), finder.faces[OWN].size, int(BOTH), not clock.has_time
        )
        has_coasted = can_skip_network(pixels)
        finding.coast(finder, clock, own.pose[X] - x, own.pose[Y] - y, has_coasted)
        plan.progress[0].are_open, plan.result[NUMBER] = True, finder.faces[OWN].number
    return has_coasted


@merged
def _template_correlation(image: Bytes, faces: Packed[FindingPlan], pixels: Packed[PixelPlan]) -> float:
    """Return the template correlation of the face just read, which ranks the detector's candidates.

    It is measured only for a candidate of the detector. Otherwise it is the followed face's last value.
    """
    finder, own = unpack(faces), unpack(pixels)
    template_correlation = finder.faces[OWN].template_correlation
    if finder.search[0].stage == AT_SEEDS and finder.network.reading[FACE_LOGIT] > 0:
        eyes = refined_eyes(finder.network)
        note_turn(own, finder.network.reading)
        template_correlation = align_from_eyes(
            image,
            own.templates[COARSE],
            own.templates[BOTH],
            eyes,
            own.evidence[0].turn,
            own.trial,
            own.canvas,
        )
    return float(template_correlation)


@inline
def forget_person(progress: Record) -> None:
    """Reset the face's identity in a `PROGRESS` record, after the calibration has been replaced."""
    progress.may_learn, progress.owner, progress.same_person = False, 0, 0.0


@internal
def _read_face(plan: TrackPlan, finder: FindingPlan) -> None:
    """Update the lids, and write the part of the result that needs no model."""
    network, result, lids, search = finder.network, plan.result, plan.lids[0], finder.search[0]
    search.is_unfamiliar = False
    if search.first_seen_at == plan.clock[0].now:
        plan.progress[0].same_person = 0.0
        forget_face(lids, plan.looking[0])
    plan.progress[0].are_open = write_face(network, lids, plan.looking[0], plan.clock[0], result)
    search.blinked_at = plan.clock[0].now if lids.state == CLOSED else search.blinked_at
    if not plan.progress[0].needs_directions:
        result[LOOKING] = np.nan
    result[NUMBER] = finder.faces[OWN].number


@merged
def _read_pixels(image: Bytes, clock: Record, faces: Packed[FindingPlan], pixels: Packed[PixelPlan]) -> None:
    """Align the template to the network's face, crop the eyes, and check whether the frame is mirrored."""
    finder, own = unpack(faces), unpack(pixels)
    search, evidence, network = finder.search[0], own.evidence[0], finder.network
    if search.frame[0] != evidence.frame[0] or search.frame[1] != evidence.frame[1]:
        evidence.frame[0], evidence.frame[1], evidence.field = search.frame[0], search.frame[1], 0.0
    own.pose[X] += search.move[0]
    own.pose[Y] += search.move[1]
    if search.is_fresh:
        evidence.is_aligned, evidence.side = False, BOTH
    note_turn(own, network.reading)
    eyes, visible = refined_eyes(network), open_eyes(network)
    align_and_crop(image, pixels, eyes, network.reading[FACE_SIZE], int(visible or BOTH), not clock.has_time)
    check_for_mirror(image, pixels, clock, eyes, search.is_fresh)


@internal
def _read_lone_eye(plan: TrackPlan, pixels: Packed[PixelPlan]) -> None:
    """Update the lids and the mirror verdict for a frame that shows one eye only."""
    own = unpack(pixels)
    evidence = own.evidence[0]
    evidence.is_aligned, evidence.correlation = True, 1.0
    evidence.verdict = mirror.MIRRORED if is_lone_eye_mirrored(evidence) else mirror.NOT_MIRRORED
    is_shut, openings = evidence.used == NEITHER, (seen_opening(own), np.nan)
    plan.progress[0].are_open = are_open(plan.lids[0], plan.clock[0], openings, is_shut, is_shut)


@internal
def _pixels_answer(
    plan: TrackPlan, pixels: Packed[PixelPlan], point: tuple[float, float, float], width: int, height: int
) -> int:
    """Write the pixel estimator's `point` (x, y, expected error) as the result, and return the outcome."""
    own = unpack(pixels)
    evidence, result, eyes = own.evidence[0], plan.result, len(own.crop.crops)
    if evidence.is_aligned:
        write_eyes(result, eye_places(own.pose, eyes))
    if not plan.progress[0].needs_directions:
        for k in range(DIRECTION, NUMBER):
            result[k] = np.nan
    if evidence.verdict == mirror.MIRRORED and eyes == 1:
        return MIRRORED
    if evidence.is_stale and (plan.progress[0].are_open or eyes == 1):
        # With part of a face out of the picture, the template settles on the wrong part of the rest.
        return STALE if eyes == 1 or is_whole(_eyes_of(result), width, height) else NO_FACE
    if np.isnan(point[2]):
        return EYES_CLOSED
    result[POINT], result[POINT + 1], result[ERROR] = point
    if evidence.is_beyond:
        return HEAD_OUT_OF_RANGE
    if evidence.used != BOTH and eyes == 2:
        return ONE_EYE
    return UNFAMILIAR if evidence.drift > UNFAMILIAR_DRIFT else ANSWERED


@internal
def _eyes_of(result: Array) -> Places:
    """Return the eyes' positions in a result, in pixels."""
    return result[EYES], result[EYES + 1], result[EYES + 2], result[EYES + 3]


@internal
def taught_field(correction: CorrectionPlan, finder: FindingPlan) -> float:
    """Return the width of a taught calibration's frames, in pixels of the `finder`'s last frame."""
    frames, frame = correction.calibration[0].frames, finder.search[0].frame
    usual_size = EYE_DISTANCE * FOCAL_LENGTH / np.exp(np.float64(correction.mean[LOG_DISTANCE]))
    return field_width(
        usual_size, (frames[0], frames[1]), int(frame[0]), int(frame[1]), finder.network.reading[FACE_SIZE]
    )


@merged
def _answer_without_pixels(plan: TrackPlan, faces: Packed[FindingPlan], ray: Packed[CorrectionPlan]) -> int:
    """Return the outcome for a tracker with no pixel model, and write a point if it has been taught."""
    finder, correction, progress = unpack(faces), unpack(ray), plan.progress[0]
    calibration = correction.calibration[0]
    outcome = direction_outcome(finder.network) if progress.are_open else EYES_CLOSED
    if calibration.is_fitted:
        if progress.are_open:
            is_owner = finder.faces[OWN].number == progress.owner
            score = 1.0 if is_owner else score_by_features(correction, finder.network, progress.owner > 0)
            field, no_point = taught_field(correction, finder), (np.nan, np.nan, np.nan)
            outcome = _blended_answer(plan, finder, ray, field, no_point, score, 1.0)
        outcome = _finish(plan, outcome, calibration.guess_error)
    # The caller that teaches such a tracker knows who is looking better than the features do, so the
    # same-person score does not block learning.
    progress.may_learn = outcome != EYES_CLOSED
    return outcome


@internal
def _blended_answer(
    plan: TrackPlan,
    finder: FindingPlan,
    ray: Packed[CorrectionPlan],
    field: float,
    point: tuple[float, float, float],
    score: float,
    correlation: float,
) -> int:
    """Write the default method's point, and return the outcome.

    `point` is the pixel estimator's, and `score` is this frame's same-person score. `blend.blend` explains
    the other arguments.
    """
    result, frame, network = plan.result, finder.search[0].frame, finder.network
    clock, progress, correction = plan.clock[0], plan.progress[0], unpack(ray)
    calibration = correction.calibration[0]
    if not open_eyes(network) & calibration.eye:
        return EYES_CLOSED
    # In a video, a face that has been recognised stays the same person's for a while, whatever it does.
    remembered = progress.same_person
    if score < 1 and clock.has_time and 0 <= clock.step < 1:
        progress.unsure_seconds += clock.step
        remembered *= progress.unsure_seconds < RECOGNISED_SECONDS
    else:
        progress.unsure_seconds, remembered = 0.0, 0.0
    progress.same_person = max(score, remembered)
    result[POINT], result[POINT + 1], result[ERROR], similarity = blend(
        ray, network, (frame[0], frame[1], field), point, correlation, progress.same_person
    )
    progress.may_learn, finder.search[0].is_unfamiliar = progress.same_person > 0.5, score < 1
    # In a wink, the open eye is the one that answers.
    openness = (
        network.reading[OPENNESS]
        if open_eyes(network) == BOTH
        else network.eyes[open_eyes(network) - 1, EYE_OPENNESS]
    )
    if are_half_shut(plan.lids[0], clock, correction.summary[0], float(openness), result[POINT + 1]):
        return EYES_CLOSED
    if progress.same_person > 0.5 and squint_of(correction, network):
        return EYES_DISAGREE
    if not result[ERROR] < calibration.guess_error:
        return STALE
    if progress.same_person < 1:
        return UNFAMILIAR
    if open_eyes(network) != BOTH:
        return ONE_EYE
    if similarity < UNLIKE_POSTURE:
        return HEAD_OUT_OF_RANGE
    return UNFAMILIAR if template_mismatch_of(correction, correlation) == 1 else ANSWERED


@internal
def _checked_for_person(plan: TrackPlan, finder: FindingPlan, evidence: Record, outcome: int) -> int:
    """Return `outcome`, or a refusal if the frame is mirrored or the face has taken the first one's place."""
    search, face, home = finder.search[0], finder.faces[OWN], finder.faces[HOME]
    face.template_correlation = evidence.correlation
    search.is_unfamiliar |= outcome == STALE or evidence.verdict >= mirror.MIRRORED
    if evidence.verdict >= mirror.MIRRORED:
        if not is_whole(_eyes_of(plan.result), search.frame[0], search.frame[1]):
            return NO_FACE
        return MIRRORED if evidence.verdict == mirror.MIRRORED else STALE
    # A face that may have been seen beside the first one is someone else's, however alike the two are.
    is_recognised = plan.progress[0].same_person == 1 and not home.has_company
    if is_other_face(finder) and (
        is_recognised
        or 1 - face.template_correlation < 2 * (1 - home.template_correlation) + CORRELATION_NOISE / 2
    ):
        home.size = 0
    # Nobody crosses the picture between two frames: a face that does, and fits worse, is another's.
    return (
        STALE
        if is_other_face(finder) and is_within(plan.clock[0], home.seen_at, OTHER_FACE_SECONDS)
        else outcome
    )


@internal
def _finish(plan: TrackPlan, outcome: int, guess: float) -> int:
    """Smooth the point and set its confidence, or clear the point of a refused frame. Returns `outcome`.

    `guess` is the mean error of always answering the targets' centre, in the labels' units.
    """
    result, now = plan.result, plan.clock[0].now
    if outcome >= ANSWERED:
        result[SMOOTH], result[SMOOTH + 1] = smooth(
            plan.smoother, result[POINT], result[POINT + 1], now, guess
        )
        result[CONFIDENCE] = max(1 - result[ERROR] / guess, 0.0)
        return outcome
    result[POINT] = result[POINT + 1] = result[ERROR] = np.nan
    if outcome != STALE:
        result[DIRECTION] = result[DIRECTION + 1] = np.nan
    if outcome == EYES_CLOSED and plan.lids[0].state != CLOSED:
        wait(plan.smoother, now)
    return outcome
