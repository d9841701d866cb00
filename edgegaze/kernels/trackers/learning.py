"""This module calibrates a personal correction from its samples, and teaches it one sample at a time.

The Python tracker and the C library share it. The terms are these:

- The *correction* is the regression from the networks' gaze rays to one person's screen points.
- An *anchor* is a sample of the calibration, as opposed to one *learnt in use*, such as from a click.
- A *taught* calibration is one that `learn` has built up from nothing, a sample at a time.
- A *still* sample has `IS_STILL` set, which `samples` defines. Its head was not moved on purpose.
- The *labels' units* are those of the targets, such as screen fractions or pixels.
- An *error ratio* is the real error over the expected one, for the ray or for the estimate from pixels.

The *newest* sample is the one at index `count` of the store, which has been written but not yet counted.
"""

import numpy as np

from edgegaze.kernels.appearance.trust import BOTH, LEFT, RIGHT
from edgegaze.kernels.correction.gaussian_process import (
    LEAST_USE_NOISE,
    MEMBERS,
    SPARE,
    covariance,
    fit_scale,
    robust_weight,
    solve,
    summarise,
    tune,
    weighted_mean,
)
from edgegaze.kernels.correction.plan import estimator_of, units_per_metre
from edgegaze.kernels.correction.rays import (
    DISTANCE,
    HIT,
    POSTURE,
    describe_face,
    eye_start,
    eye_weighting,
    reweigh_eyes,
)
from edgegaze.kernels.correction.samples import (
    COUNT,
    IN_USE,
    IS_STILL,
    OPENNESS,
    POSTURE_SCALES,
    SERIAL,
    SHARE,
    SHIFT_X,
    SHIFT_Y,
    TARGET_X,
    TARGET_Y,
    WEIGHT,
    SamplePlan,
    has_same_target,
    mix_into,
    set_shares,
    store_newest,
)
from edgegaze.kernels.networks.network import OPENNESS as SEEN_OPENNESS
from edgegaze.kernels.networks.network import SIGMA
from edgegaze.kernels.solvers.rbf import kernel_gaze
from edgegaze.kernels.support.fastmath import length
from edgegaze.kernels.support.intrinsics import variable
from edgegaze.kernels.support.jit import Array, internal, kernel, merged
from edgegaze.kernels.support.packing import Packed, unpack
from edgegaze.kernels.trackers.finding import OWN, FindingPlan
from edgegaze.kernels.trackers.track import TrackPlan, taught_field

LEAST_TARGETS = 4
"""The number of different targets from which a correction is fitted. Raising it delays the first point."""
MOST_CORRELATION = 0.995
"""The correlation between the targets' x and y above which they lie on a line. Raising it accepts narrower
layouts."""
LARGEST_LABEL = 1e9
"""The bound on the magnitude of a target's x and y, in the labels' units. Larger ones are refused."""
TAUGHT_ANCHORS = 20
"""How many of its first samples a tracker with no model takes as its calibration. Later ones are learnt in
use. Raising it recalibrates from scratch for longer."""
ROUNDS = 3
"""The rounds of robust reweighting in a calibration. A sample in use gets one. Raising it lets the weights
converge further, in more time."""
SAME_POSTURE = 0.4
"""The distance, in units of `POSTURE_SCALES`, within which consecutive frames at one target are averaged into
one sample. Raising it averages over more head movement."""
FARTHEST = 1.5
"""Metres from the answer, beyond which a target cannot be on the same screen. Raising it accepts wilder
targets."""
RATIO_STEP = 0.08
"""The share of the way by which a sample in use moves the ratio of the real error to the expected one.
Raising it adapts the expected error faster, and more noisily."""
MOST_RATIO_GROWTH = 3.0
"""The multiple of the current ratio at which one sample's own is clipped. Raising it gives outliers more
influence."""
MOST_RAY_RATIO = 1.5
"""The limit on the ray's error ratio, so that no series of careless clicks can make a model refuse every
frame. Raising it lets use lower the confidence further."""
LEAST_UNEXPLAINED = 0.3
"""The share of an eye's variance that the targets must leave unexplained, for that eye to be left out.
Raising it keeps both eyes more often."""
CLEAR_GAIN = 0.4
"""The better eye's unexplained share must also be under this multiple of the share for both eyes together.
Raising it leaves an eye out more readily."""


@internal
def _unexplained(plan: SamplePlan, still: Array, eyes: int) -> float:
    """Return the share of the rays' variance that the targets leave unexplained, for the given `eyes`.

    `eyes` is `LEFT`, `RIGHT` or `BOTH`, and `still` (N,) weights the samples.
    """
    hits, residual, whole = plan.columns[SPARE], 0.0, 1e-300
    for axis in range(2):
        for i in range(len(still)):
            vector, hit, distance, weight = plan.vectors[i], 0.0, 0.0, 1e-30
            for eye in range(2):
                start, is_taken = eye_start(vector, eye), eyes >> eye & 1
                hit, distance = (
                    hit + is_taken * vector[start + HIT + axis],
                    distance + vector[start + DISTANCE],
                )
                weight += is_taken * vector[start + DISTANCE]
            hits[i] = hit * distance / weight
        targets, variance = plan.table[axis], covariance(hits, hits, still)
        residual += variance - covariance(hits, targets, still) ** 2 / covariance(targets, targets, still)
        whole += variance
    return residual / whole


@kernel
def _choose_eye(packed: Packed[SamplePlan]) -> None:
    """Set the calibration's `eye`, and reweight the samples to match.

    If only one eye follows the targets, as with a squint, it gets nearly all of each sample's weight.
    """
    plan = unpack(packed)
    calibration = unpack(plan.correction).calibration[0]
    still, (left, right) = plan.columns[MEMBERS][: calibration.count], eye_weighting(calibration.eye)
    for i in range(len(still)):
        vector = plan.vectors[i]
        reweigh_eyes(vector, 1 / left, 1 / right)
        are_seen = min(vector[eye_start(vector, 0) + DISTANCE], vector[eye_start(vector, 1) + DISTANCE]) > 0
        still[i] = plan.table[IS_STILL, i] * are_seen
    calibration.eye = BOTH
    if _has_spread(plan.table, still):
        first, second, both = (
            _unexplained(plan, still, variable(LEFT)),
            _unexplained(plan, still, variable(RIGHT)),
            _unexplained(plan, still, variable(BOTH)),
        )
        if max(first, second) > LEAST_UNEXPLAINED and min(first, second) < CLEAR_GAIN * both:
            calibration.eye = LEFT if first < second else RIGHT
    left, right = eye_weighting(calibration.eye)
    for i in range(len(still)):
        reweigh_eyes(plan.vectors[i], left, right)


@kernel
def _has_spread(table: Array, chosen: Array) -> bool:
    """Return whether the `chosen` samples have `LEAST_TARGETS` different targets, not on one line.

    `table` is a `SamplePlan`'s, and `chosen` (N,) has a weight for each sample, which is 0 to leave it out.
    """
    different, x, y = 0, table[TARGET_X], table[TARGET_Y]
    for i in range(len(chosen)):
        is_new = chosen[i] > 0
        for j in range(i):
            is_new &= not (chosen[j] > 0 and has_same_target(table, i, j))
        different += is_new
    xx, xy, yy = covariance(x, x, chosen), covariance(x, y, chosen), covariance(y, y, chosen)
    is_a_line = min(xx, yy) <= 1e-12 * max(xx, yy) or xy * xy > MOST_CORRELATION**2 * xx * yy
    return different >= LEAST_TARGETS and not is_a_line


@kernel
def calibrate(packed: Packed[SamplePlan]) -> bool:
    """Fit a correction afresh to samples that are all anchors, and measure its error by holding out targets.

    Returns False, and changes nothing, if the still samples have too few targets or have them on one line.

    Otherwise it returns True. The correction is then fitted, and its calibration record has the mean held-out
    `error`, and the `guess_error` of always answering the targets' centre, both in the labels' units.
    """
    plan = unpack(packed)
    correction, table = unpack(plan.correction), plan.table
    calibration = correction.calibration[0]
    still, errors = table[IS_STILL][: calibration.count], plan.columns[SPARE]
    if not _has_spread(table, still):
        return False
    for i in range(len(still)):
        table[WEIGHT, i] = 1.0
    _choose_eye(packed)
    fit_scale(packed)
    tune(packed)
    solve(packed, variable(ROUNDS), np.bool_(True))
    point = correction.answers
    for i in range(len(still)):
        kernel_gaze(estimator_of(correction), plan.vectors[i], point)
        x, y = point[0] - table[SHIFT_X, i], point[1] - table[SHIFT_Y, i]
        errors[i] = length(complex(x - table[TARGET_X, i], y - table[TARGET_Y, i]))
    calibration.error = weighted_mean(errors, still)
    middle = complex(weighted_mean(table[TARGET_X], still), weighted_mean(table[TARGET_Y], still))
    for i in range(len(still)):
        errors[i] = length(complex(table[TARGET_X, i], table[TARGET_Y, i]) - middle)
    calibration.guess_error = weighted_mean(errors, still)
    return True


@merged
def _add_anchor(packed: Packed[SamplePlan], sigma: float) -> None:
    """Add the newest sample to a taught calibration, and refit.

    If it has the previous sample's target and nearly its posture, it is averaged into that sample. Otherwise
    `sigma`, the eye network's uncertainty in radians, enters the calibration's mean sigma.
    """
    plan = unpack(packed)
    calibration, distance = unpack(plan.correction).calibration[0], 0.0
    newest, last = calibration.count, max(calibration.count - 1, 0)
    for k in range(POSTURE):
        distance += ((plan.vectors[newest, k] - plan.vectors[last, k]) / POSTURE_SCALES[k]) ** 2
    if newest > 0 and has_same_target(plan.table, newest, last) and distance < SAME_POSTURE**2:
        calibration.repeats += 1
        mix_into(plan, last, newest, 1 / calibration.repeats)
    else:
        calibration.count, calibration.repeats = newest + 1, 1
        calibration.sigma += (sigma - calibration.sigma) / calibration.count
    calibrate(packed)


@internal
def _updated_ratio(ratio: float, seen: float, information: float) -> float:
    """Return a `ratio` of real to expected errors, moved toward the one `seen`, unless that is NaN.

    `information`, from 0 to 1, scales the step by how much the sample tells.
    """
    return (
        ratio
        if np.isnan(seen)
        else ratio + RATIO_STEP * information * (min(seen, MOST_RATIO_GROWTH * ratio) - ratio)
    )


@merged
def _add_in_use(packed: Packed[SamplePlan]) -> None:
    """Add the newest sample as learnt in use, with a robust weight by its error, and refit.

    The error is that of the last frame's answers. It also adjusts both error ratios.
    """
    plan = unpack(packed)
    correction, table = unpack(plan.correction), plan.table
    calibration, answers = correction.calibration[0], correction.answers
    # `answers` holds x, y and the expected error from the ray, and then those three from the pixels.
    newest, ratio, serial = calibration.count, calibration.ray_error_ratio, -np.inf
    target = complex(table[TARGET_X, newest], table[TARGET_Y, newest])
    miss, pixel_miss = (
        length(complex(answers[0], answers[1]) - target),
        length(complex(answers[3], answers[4]) - target),
    )
    variance = (answers[2] / max(ratio, 1.0)) ** 2 + (LEAST_USE_NOISE * units_per_metre(correction)) ** 2
    for i in range(newest):
        serial = max(serial, table[SERIAL, i])
    table[IN_USE, newest], table[WEIGHT, newest] = 1.0, robust_weight(2 * miss**2 / variance)
    store_newest(packed)
    newest = calibration.count - 1
    set_shares(table, calibration.count)
    # One of many clicks in one place tells little that is new, so it hardly changes the error ratios or
    # advances the serial number by which drift is timed.
    information = np.sqrt(table[WEIGHT, newest]) * table[SHARE, newest] ** 2
    table[SERIAL, newest] = serial + information
    calibration.ray_error_ratio = min(
        _updated_ratio(ratio, ratio * miss / answers[2], information), MOST_RAY_RATIO
    )
    calibration.pixel_error_ratio = _updated_ratio(
        calibration.pixel_error_ratio, pixel_miss / answers[5], information
    )
    solve(packed, variable(1), np.bool_(False))


@kernel
def learn(
    packed: Packed[SamplePlan], common: Packed[TrackPlan], faces: Packed[FindingPlan], x: float, y: float
) -> bool:
    """Teach a tracker that the person was looking at (x, y) in its last frame.

    packed:        the samples and their correction, which is refitted
    common, faces: the tracker's state, as `track.track` left it
    x, y:          the target, in the labels' units

    Returns whether the sample was used. It is not if the frame had no open eyes, may be of someone else or
    has been learnt from already, or if the point is not finite or is far off any screen.
    """
    plan, finder, progress = unpack(packed), unpack(faces), unpack(common).progress[0]
    correction, table, reading = unpack(plan.correction), plan.table, finder.network.reading
    calibration, answers, frame = correction.calibration[0], correction.answers, finder.search[0].frame
    if not (progress.may_learn and abs(x) < LARGEST_LABEL and abs(y) < LARGEST_LABEL):
        return False
    progress.may_learn, newest = False, calibration.count
    if calibration.is_fitted:
        across, down = (x - answers[0]) / calibration.scale[0], (y - answers[1]) / calibration.scale[1]
        if not length(complex(across, down)) < FARTHEST:
            return False
    else:
        if newest == 0:
            calibration.frames[0], calibration.frames[1] = frame[0] / frame[1], frame[0]
        describe_face(finder.network, frame[0], frame[1], taught_field(correction, finder), correction.vector)
    for k in range(len(correction.vector)):
        plan.vectors[newest, k] = correction.vector[k]
    table[TARGET_X, newest], table[TARGET_Y, newest], table[OPENNESS, newest] = x, y, reading[SEEN_OPENNESS]
    table[COUNT, newest] = table[WEIGHT, newest] = table[IS_STILL, newest] = 1.0
    table[SERIAL, newest] = table[IN_USE, newest] = 0.0
    has_only_anchors = newest == 0 or table[IN_USE, newest - 1] == 0
    if calibration.is_taught and has_only_anchors and newest < TAUGHT_ANCHORS:
        _add_anchor(packed, reading[SIGMA])
    elif calibration.is_fitted:
        _add_in_use(packed)
    else:
        # Every anchor so far lies on one line, so the last gives way to this one.
        mix_into(plan, newest - 1, newest, 1.0)
        calibrate(packed)
    if calibration.is_taught:
        progress.owner = finder.faces[OWN].number
    if calibration.is_fitted:
        summarise(packed)
    return True
