"""What the network sees in calibration frames, and the personal correction that is fitted to it."""

import logging
from itertools import chain
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.align import View
from edgegaze.calibration.prepare import Examples
from edgegaze.calibration.target_groups import target_numbers
from edgegaze.errors import CalibrationError
from edgegaze.kernels.jit import bind
from edgegaze.kernels.network import (
    FACE_SIZE,
    MOST_ROUNDS,
    OPENNESS,
    PLACES,
    SETTLED,
    SHUT,
    SIGMA,
    UPRIGHT_YAW,
    VISIBLE,
    settle,
)
from edgegaze.kernels.posture import field_width
from edgegaze.kernels.rays import POSTURE, describe_sighting, sighting_size
from edgegaze.personal.correction import LEAST_LESSONS, LONG_AGO, Correction, Usual
from edgegaze.personal.lessons import POSTURE_SCALES, Lessons
from edgegaze.personal.match import Matcher
from edgegaze.personal.view import frames_of
from edgegaze.vision import pose as poses
from edgegaze.vision.images import any_layout
from edgegaze.vision.network import Network

log = logging.getLogger(__name__)

READINGS = 600  # In all: each view is read up to `MOST_EACH` times, with Ono's errors of positioning.
MOST_EACH = 8
JITTER = 0.015  # Face sizes.
SAME_POSTURE = 0.4
LEAST_OPENING = 0.5  # Of the median openness.


class Seen(NamedTuple):
    """I views. A row is NaN where the network sees no eye."""

    sightings: Array
    """(I, S): of each view as the tracker would see it."""
    means: Array
    """(I, S): over several positionings."""
    sigmas: Array
    openness: Array


def fit_correction(examples: Examples, earlier: Correction | None) -> tuple[Correction, Array]:
    """Also returns each view's point (I, 2) had its target been left out, or NaN."""
    # Lessons mean something only to the network that gave them.
    earlier = earlier if earlier and earlier.learnt else None
    network = earlier.network if earlier else Network.shipped()
    every = [*examples.views, *examples.turning, *chain(*examples.short_sittings)]
    _, firsts, repeats = np.unique([view.number for view in every], return_index=True, return_inverse=True)
    views, is_still = [every[index] for index in firsts], firsts < len(examples.views)
    seen, targets = _read(network, views, examples), examples.labels[[view.number for view in views]]
    is_open = seen.openness > max(LEAST_OPENING * np.median(np.nan_to_num(seen.openness)), SHUT)

    def lessons_of(chosen: Array) -> Lessons:
        looks = _looks(seen.means, target_numbers(targets), chosen)
        if len({tuple(targets[look[0]]) for look in looks}) < LEAST_LESSONS:
            raise CalibrationError("the network sees open eyes at too few targets: try --method kernel")
        means = np.array([seen.means[look].mean(axis=0) for look in looks])
        rows = [look[0] for look in looks]
        return Lessons.of(means, targets[rows], LONG_AGO * _rounds(targets[rows], is_still[rows]))

    is_usual = is_open & is_still
    usual = Usual(float(np.median(seen.sigmas[is_usual])), correlation=_least_correlation(examples))
    correction = Correction.fit(network, lessons_of(is_open), lessons_of(is_usual), usual)
    held_out = np.full(targets.shape, np.nan)
    held_out[is_usual] = correction.held_out(seen.sightings[is_usual], targets[is_usual])
    correction = correction.with_error(float(np.nanmean(np.linalg.norm(held_out - targets, axis=1))))
    if (
        earlier
        and not abs(np.log(np.maximum(earlier.tuning.scale / correction.tuning.scale, 1e-9))).max() < 1
    ):
        log.warning("the earlier model's labels have other units, so what it learnt in use is left out")
        earlier = None
    return correction.after(earlier) if earlier else correction, held_out[repeats[: len(examples.views)]]


def _rounds(targets: Array, is_usual: Array) -> Array:
    """(N,): counts from 0 how often the targets have been gone through again, with the face as it usually is.

    If that gives other readings, the screen or the camera has moved, and the last round is the one to go by.
    """
    rounds, seen, last = np.zeros(len(targets)), set[tuple[float, ...]](), None
    for row in np.flatnonzero(is_usual).tolist():
        target = tuple(targets[row])
        if (
            target != last
            and target in seen
            and len(np.unique(targets[row:][is_usual[row:]], axis=0)) >= LEAST_LESSONS
        ):
            rounds[row:] += 1
            seen.clear()
        seen.add(last := target)
    return rounds


def _least_correlation(examples: Examples) -> float:
    """With the template, of the short sitting that is least like it, or 1."""
    assert examples.templates
    matcher = Matcher(examples.templates.coarse, examples.templates.fine)
    sittings = (
        [matcher.approach(v.image, v.pose).correlation for v in views] for views in examples.short_sittings
    )
    return float(max(min(map(np.median, sittings), default=1.0), 0.01))


def _read(network: Network, views: list[View], examples: Examples) -> Seen:
    plan, random, frames = network.plan(), np.random.default_rng(0), frames_of(examples.head, examples.view)
    each, reading = min(READINGS // len(views), MOST_EACH), plan.reading
    rows = np.full((len(views), 1 + each, sighting_size(network.features)), np.nan, np.float32)
    read = bind(settle, any_layout(), (0.0, 0.0, 0.0, 0.0), plan, SETTLED, MOST_ROUNDS)
    describe = bind(describe_sighting, plan, 0.0, 0.0, 0.0, rows[0, 0])
    sigmas, openness = np.full((2, len(views)), np.nan)
    for number, view in enumerate(views):
        assert view.rough is not None
        reading[UPRIGHT_YAW] = view.head[0]
        read(view.image, poses.places(view.rough), plan, SETTLED, MOST_ROUNDS)
        if not reading[VISIBLE]:
            continue
        places, size = reading[PLACES:].copy(), reading[FACE_SIZE]
        sigmas[number], openness[number] = reading[SIGMA], reading[OPENNESS]
        # The view is taken for a frame of its own, which is centred where the real one was.
        width, height = view.scale * (np.array(view.frame_shape[::-1]) - 2 * np.array(view.origin))
        field = view.scale * field_width(
            examples.head.bounds, frames, view.frame_shape[1], view.frame_shape[0], size / view.scale
        )
        for serial, row in enumerate(rows[number]):
            if serial:
                read(view.image, tuple(places + random.normal(0, JITTER * size, 4)), plan, 0.0, 1)
            row[:] = rows[number, 0]
            if reading[VISIBLE]:
                describe(plan, width, height, field, row)
    return Seen(rows[:, 0], rows.mean(axis=1), sigmas, openness)


def _looks(sightings: Array, groups: Array, is_open: Array) -> list[list[int]]:
    """The numbers of the views, gathered while the target and the posture stay the same."""
    postures = sightings[:, :POSTURE] / POSTURE_SCALES
    looks: list[list[int]] = []
    latest: dict[int, list[int]] = {}
    for number in np.flatnonzero(is_open).tolist():
        look = latest.get(groups[number])
        if look is None or np.linalg.norm(postures[number] - postures[look[0]]) > SAME_POSTURE:
            look = latest[groups[number]] = []
            looks.append(look)
        look.append(number)
    return looks
