"""This module runs the network on calibration frames, and fits the personal correction to its readings.

A *reading* is one run of the gaze networks on a face, and the array of results that it gives. A *face size*
is the distance that the eyes would be apart in a frontal view. A *head pass* is the step of a calibration in
which the head turns while the eyes stay on one dot. It is *spoilt* if the gaze followed the head instead.

The *correction* turns the networks' readings of one person into points on the screen. A *view* is the part of
one calibration frame around the face. A *sample* is the mean of the views that share a target and a head
posture. A *short session* is a recording session with few targets. A view is *still* if it is one of
`Examples.views`, and so was not set aside as part of a head pass or a short session.
"""

import logging
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration import head_pass
from edgegaze.calibration.align import View
from edgegaze.calibration.prepare import Examples
from edgegaze.calibration.target_groups import target_numbers
from edgegaze.errors import CalibrationError
from edgegaze.kernels.appearance.posture import HEAD_SCALE, field_width
from edgegaze.kernels.correction.rays import (
    LOG_DISTANCE,
    NOD,
    POSTURE,
    TURN,
    describe_face,
    eye_weighting,
    reweigh_eyes,
    vector_size,
)
from edgegaze.kernels.correction.samples import POSTURE_SCALES
from edgegaze.kernels.networks.network import (
    FACE_SIZE,
    FIRST_SETTLED,
    MOST_ROUNDS,
    OPENNESS,
    PLACES,
    SHUT,
    SIGMA,
    UPRIGHT_YAW,
    VISIBLE,
    settle,
)
from edgegaze.kernels.support.jit import bind
from edgegaze.kernels.support.packing import Packed
from edgegaze.kernels.trackers.learning import LEAST_TARGETS, SAME_POSTURE
from edgegaze.personal.correction import Correction
from edgegaze.personal.learner import LONG_AGO, Learner, with_learnt_samples_of
from edgegaze.personal.match import Matcher
from edgegaze.personal.report import DroppedTarget
from edgegaze.personal.samples import CalibrationSamples
from edgegaze.personal.view import frames_of
from edgegaze.vision import pose as poses
from edgegaze.vision.images import any_layout
from edgegaze.vision.network import Network

log = logging.getLogger(__name__)

READINGS = 600
"""The most jittered readings over all views. Raising it steadies the samples, and slows the fit.

The jitter stands for the errors of positioning that Ono, Okabe and Sato train on.
"""
MOST_EACH = 8
"""The most jittered readings of one view. Raising it does the same for small calibrations."""
JITTER = 0.015
"""The standard deviation added to the eyes' places, in face sizes. Raising it averages over larger errors."""
LEAST_OPENING = 0.5
"""The share of the median openness under which a view is a blink. Raising it drops more views."""


class Readings(NamedTuple):
    """The network's readings of I views. A row is NaN where the network sees no eye.

    S is the length of a feature vector, which describes one face to the correction.
    """

    vectors: Array
    """(I, S): the feature vector of each view, as the tracker would see it."""
    means: Array
    """(I, S): each view's feature vector, averaged with its jittered readings."""
    sigmas: Array
    """(I,): the network's uncertainty of the gaze, as a standard deviation in radians."""
    openness: Array
    """(I,): the eyes' openness."""


class FittedCorrection(NamedTuple):
    """A personal correction, with what its fit found out about the calibration."""

    correction: Correction
    held_out: Array
    """(I, 2): the point that a fit without each view's target predicts for that view, or NaN if unknown."""
    spoilt: list[DroppedTarget]
    """The targets of a head pass that has been left out."""


def fit_correction(examples: Examples, earlier: Correction | None) -> FittedCorrection:
    """Fit the default method's correction to the `examples` of a calibration.

    It keeps the samples that the `earlier` correction has learnt since it was calibrated, unless that one's
    targets seem to have other units. A head pass is left out if the gaze followed the head. Raises a
    `CalibrationError` if the eyes are open at too few targets.
    """
    # Feature vectors mean something only to the network that gave them.
    earlier = earlier if earlier and earlier.learnt else None
    network = earlier.network if earlier else Network.shipped()
    every = [*examples.views, *examples.turning, *chain(*examples.short_sessions)]
    numbers, firsts, repeats = np.unique(
        [view.number for view in every], return_index=True, return_inverse=True
    )
    views, is_still = [every[index] for index in firsts], firsts < len(examples.views)
    seen, targets = _read(network, views, examples), examples.labels[numbers]
    is_open = seen.openness > max(LEAST_OPENING * np.median(np.nan_to_num(seen.openness)), SHUT)
    is_turning, spoilt = is_open & np.isin(numbers, [view.number for view in examples.turning]), []
    if is_turning.any():
        without_pass = _calibrated(network, seen, targets, is_open & ~is_turning, is_still).correction()
        if _is_spoilt(without_pass, seen.means[is_turning], targets[is_turning]):
            spoilt = [
                DroppedTarget(x, y, head_pass.SPOILT)
                for x, y in np.unique(targets[is_turning], axis=0).tolist()
            ]
            is_open &= ~is_turning
    learner, is_usual = _calibrated(network, seen, targets, is_open, is_still), is_open & is_still
    held_out = np.full(targets.shape, np.nan)
    held_out[is_usual] = learner.held_out(
        _as_tracked(seen.vectors[is_usual], learner.calibration.eye), targets[is_usual]
    )
    # Single frames err more than the samples, which are means.
    learner.calibration.error = np.nanmean(np.linalg.norm(held_out - targets, axis=1))
    learner.top_up_correlation = _least_correlation(examples)
    correction = learner.correction()
    if (
        earlier
        and not abs(np.log(np.maximum(earlier.tuning.scale / correction.tuning.scale, 1e-9))).max() < 1
    ):
        log.warning("the earlier model's labels have other units, so what it learnt in use is left out")
    elif earlier:
        correction = with_learnt_samples_of(earlier, correction)
    return FittedCorrection(correction, held_out[repeats[: len(examples.views)]], spoilt)


def _calibrated(network: Network, seen: Readings, targets: Array, chosen: Array, is_still: Array) -> Learner:
    """Average the `chosen` views into samples, and return a learner that is fitted to them.

    `chosen` and `is_still` are masks (I,) over the views in `seen`, and `targets` (I, 2) has each view's
    target. Only the still views set the scale between metres and the targets' units.
    """
    groups = _grouped(seen.means, 2 * target_numbers(targets) + is_still, chosen)
    rows, ones, learner = [group[0] for group in groups], np.ones(len(groups)), Learner(network)
    if groups:
        vectors, openness = (
            np.array([each[group].mean(axis=0) for group in groups]) for each in (seen.means, seen.openness)
        )
        serials = LONG_AGO * _rounds(targets[rows], is_still[rows])
        learner.add(
            CalibrationSamples(vectors, targets[rows], ones, ones, serials, 0 * ones, openness),
            is_still[rows],
        )
    if not learner.calibrate():
        raise CalibrationError("the network sees open eyes at too few targets: try --method kernel")
    learner.calibration.sigma = np.median(seen.sigmas[chosen & is_still])
    return learner


def _as_tracked(vectors: Array, eye: int) -> Array:
    """Return feature vectors (N, S) reweighted as the tracker does for a calibration that trusts `eye`.

    `eye` is `rays.LEFT` or `rays.RIGHT`, which gives the other eye less weight, or else `rays.BOTH`.
    """
    vectors = vectors.copy()
    for vector in vectors:
        reweigh_eyes(vector, *eye_weighting.py_func(eye))  # type: ignore[attr-defined]
    return vectors


def _is_spoilt(correction: Correction, vectors: Array, targets: Array) -> bool:
    """Return whether the gaze followed the head during a head pass, instead of staying on the dot.

    `vectors` (N, S) and `targets` (N, 2) belong to the views of the pass. Their gaze is estimated with
    `correction`, which must have been fitted without them.
    """
    metres = (
        correction.estimator.predict(_as_tracked(vectors, correction.eye)) - targets
    ) / correction.tuning.scale
    misses = np.arctan(metres / np.exp(vectors[:, [LOG_DISTANCE]])) * [1, -1]  # A pitch is positive upward.
    return head_pass.is_spoilt(vectors[:, TURN : NOD + 1] - correction.usual_head, misses)


def _rounds(targets: Array, is_usual: Array) -> Array:
    """Return each sample's round (N,): how often the targets had been started again before it.

    A *round* is one pass through the targets. A new one starts when the dot returns to a target of the
    current round, provided that at least `LEAST_TARGETS` different targets are shown from then on. Only the
    samples of still views, which the mask `is_usual` (N,) marks, are considered in this.

    If a new round gives other readings, the screen or the camera has moved, and the last round is the one to
    go by.
    """
    rounds, seen, last = np.zeros(len(targets)), set[tuple[float, ...]](), None
    for row in np.flatnonzero(is_usual).tolist():
        target = tuple(targets[row])
        if (
            target != last
            and target in seen
            and len(np.unique(targets[row:][is_usual[row:]], axis=0)) >= LEAST_TARGETS
        ):
            rounds[row:] += 1
            seen.clear()
        seen.add(last := target)
    return rounds


def _least_correlation(examples: Examples) -> float:
    """Return the lowest median template correlation of any short session, or 1 if there is none.

    The correlation says how well a view matches the calibration's template picture of the face. A session in
    other light matches it less well. The tracker is given this value, so that it does not take a similar
    correlation for a sign of mirrored frames.
    """
    assert examples.templates
    matcher = Matcher(examples.templates.coarse, examples.templates.fine)
    sessions = (
        [matcher.align_from_eyes(v.image, v.pose).correlation for v in views]
        for views in examples.short_sessions
    )
    return float(max(min(map(np.median, sessions), default=1.0), 0.01))


def _read(network: Network, views: list[View], examples: Examples) -> Readings:
    """Run the network on each view, as it is and with the eyes' places jittered."""
    # A packed plan has the type that the tracker uses, so the two share their compiled code.
    plan: Any = Packed(network.plan())
    random, frames = np.random.default_rng(0), frames_of(examples.head, examples.view)
    each, reading = min(READINGS // len(views), MOST_EACH), plan.plan.reading
    rows = np.full((len(views), 1 + each, vector_size(network.features)), np.nan, np.float32)
    read = bind(settle, any_layout(), (0.0, 0.0, 0.0, 0.0), plan, FIRST_SETTLED, MOST_ROUNDS, False)
    describe = bind(describe_face, plan, 0.0, 0.0, 0.0, rows[0, 0])
    sigmas, openness = np.full((2, len(views)), np.nan)
    for number, view in enumerate(views):
        assert view.rough is not None
        reading[UPRIGHT_YAW] = view.head[0]
        read(view.image, poses.places(view.rough), plan, FIRST_SETTLED, MOST_ROUNDS, False)
        if not reading[VISIBLE]:
            continue
        places, size = reading[PLACES:].copy(), reading[FACE_SIZE]
        sigmas[number], openness[number] = reading[SIGMA], reading[OPENNESS]
        # The view is taken for a frame of its own, which is centred where the real one was.
        width, height = view.scale * (np.array(view.frame_shape[::-1]) - 2 * np.array(view.origin))
        field = view.scale * field_width(
            np.exp(examples.head.bounds[0, HEAD_SCALE]),
            frames,
            view.frame_shape[1],
            view.frame_shape[0],
            size / view.scale,
        )
        for serial, row in enumerate(rows[number]):
            if serial:
                read(view.image, tuple(places + random.normal(0, JITTER * size, 4)), plan, 0.0, 1, False)
            row[:] = rows[number, 0]
            if reading[VISIBLE]:
                describe(plan, width, height, field, row)
    return Readings(rows[:, 0], rows.mean(axis=1), sigmas, openness)


def _grouped(vectors: Array, groups: Array, is_open: Array) -> list[list[int]]:
    """Return the indices of the open-eyed views, in groups that share a target and a posture.

    vectors: (I, S), the views' feature vectors, which begin with the posture
    groups:  (I,), a key for each view. Views with different keys are never put together.
    is_open: (I,), a mask of the views to use
    """
    postures = vectors[:, :POSTURE] / POSTURE_SCALES
    looks: list[list[int]] = []
    latest: dict[int, list[int]] = {}
    for number in np.flatnonzero(is_open).tolist():
        look = latest.get(groups[number])
        if look is None or np.linalg.norm(postures[number] - postures[look[0]]) > SAME_POSTURE:
            look = latest[groups[number]] = []
            looks.append(look)
        look.append(number)
    return looks
