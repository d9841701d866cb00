"""Fitting a personal correction: the least change to the network's rays that explains a person's samples.

This is Nicolls' minimum-norm regression, with each input's norm weighed by how much it can be expected to
matter; or, which is the same, Gaussian process regression (Rasmussen and Williams, "Gaussian Processes for
Machine Learning", chapters 2 and 5). Outliers are weighed down as Student's t distribution would. The fit
works in metres on the camera's plane, so that its priors hold whatever the labels' units are. At arm's length
a centimetre is about a degree.
"""

import numpy as np

from edgegaze.kernels.correction.plan import DIMENSIONS, LOCAL_REACH, estimator_of
from edgegaze.kernels.correction.rays import (
    DISTANCE,
    FEATURES,
    HIT,
    LOG_DISTANCE,
    NOD,
    POSTURE,
    TURN,
    eye_start,
)
from edgegaze.kernels.correction.samples import (
    COUNT,
    IS_STILL,
    OPENNESS,
    POSTURE_SCALES,
    SERIAL,
    SHARE,
    SHIFT_X,
    TARGET_X,
    TARGET_Y,
    WEIGHT,
    SamplePlan,
    has_same_target,
    is_anchor,
    share_out,
)
from edgegaze.kernels.support.cholesky import inverse_entry, invert_factor, log_determinant, solve_packed
from edgegaze.kernels.support.fastmath import dot
from edgegaze.kernels.support.intrinsics import variable
from edgegaze.kernels.support.jit import Array, inline, internal, kernel
from edgegaze.kernels.support.packing import Packed, unpack

HIT_X, HIT_Y, BOTH_DISTANCES, DISTANCE_GAP = range(POSTURE, INPUTS := POSTURE + 4)
"""The linear inputs that follow the posture: where the ray lands, and the sum and the difference of the two
eyes' weighted distances, through which an error of angle acts."""
BASE, GRAM, FACTOR, GROUP = range(4)
"""The plan's matrices: the covariance without the features and the noise, the features' own, the factors of
the whole, and the block of its inverse for one target."""
HEEDED, RESIDUAL, DUAL, VARIANCE, SQUARES, MEMBERS, SPARE = range(SCRATCH_ROWS := 7)

# The priors: standard deviations before any sample, in metres for a unit of the input. Raising one lets fewer
# samples move the answer along that input, and lets their noise move it too.
GAIN = 0.2
"""Of where the ray lands, along the answer's own axis."""
CROSS_GAIN = 0.08
"""The same along the other axis."""
LINEAR_PRIORS = (0.05, 0.05, 0.0, 0.02, 0.02, 0.02, 0.0, 0.0, 0.06, 0.02)
"""Of each input whatever the axis. The head's are small, lest a head that follows the targets stand in for
the eyes."""
OFFSET = 0.3
"""Of a constant."""
SWING = 0.15
"""Times the distance: of the head's turn, once the samples can tell it from the eyes'."""
HEAD_SPREADS = (0.05, 0.12)
"""Radians by which the head turns apart from the targets: by chance, which tells nothing, and in a head
pass."""
LOCAL = 0.01
"""Of what samples share whose postures and rays are alike."""
DRIFT = 0.015
"""Of what samples share that follow each other in use."""
DRIFT_SAMPLES = 16.0
"""Over how many samples they share it. Raising it follows a new posture more slowly."""
NOISE_PRIOR = (0.015, 0.4)
"""A sample's noise: its usual value in metres, and the standard deviation of its logarithm."""
EFFECT_PRIOR = (0.02, 0.7)
"""The same for the effect of all the eye network's features together."""
LEAST_USE_NOISE = 0.02
"""Metres, for a sample in use. People look less exactly at a click than at a dot."""
ASPECT_SPREAD = 0.2
"""The standard deviation of the logarithm of one axis' scale over the other's."""
DEGREES_OF_FREEDOM = 4.0
"""Of Student's t distribution. Raising it weighs outliers down less."""
LEAST_INLIER_WEIGHT = 0.5
"""The robust weight from which a sample counts toward the calibrated range."""


@inline
def robust_weight(squares: float) -> float:
    """From 1 to nearly 0: how much a sample counts whose miss is so many variances, summed over x and y."""
    return min(max((DEGREES_OF_FREEDOM + 2) / (DEGREES_OF_FREEDOM + squares), 0.01), 1.0) ** 2


@kernel
def weighted_mean(values: Array, weights: Array) -> float:
    """The mean of as many `values` as there are `weights`."""
    total, weight = 0.0, 1e-300
    for i in range(len(weights)):
        total, weight = total + weights[i] * values[i], weight + weights[i]
    return total / weight


@kernel
def covariance(first: Array, second: Array, weights: Array) -> float:
    """The weighted covariance of as many pairs of values as there are `weights`."""
    first_mean, second_mean = weighted_mean(first, weights), weighted_mean(second, weights)
    total, weight = 0.0, 1e-300
    for i in range(len(weights)):
        total += weights[i] * (first[i] - first_mean) * (second[i] - second_mean)
        weight += weights[i]
    return total / weight


@kernel
def _centre(packed: Packed[SamplePlan], weights: Array) -> None:
    """Fill the correction's mean, and the plan's basis, inputs and features, for samples with these
    `weights`.

    Each eye's own mean is taken out, so that the answer does not move when the eyes' shares of it do.
    """
    plan = unpack(packed)
    mean, basis, total = unpack(plan.correction).mean, plan.basis, 0.0
    size, left, right = len(mean), eye_start(mean, 0), eye_start(mean, 1)
    for weight in weights:
        total += weight
    for k in range(size):
        mean[k] = 0
        for row in range(INPUTS):
            basis[row, k] = row == k and k < POSTURE
    for i in range(len(weights)):
        share, vector = np.float32(weights[i] / total), plan.vectors[i]
        for k in range(size):
            mean[k] += share * vector[k]
    for start in (left, right):
        basis[BOTH_DISTANCES, start + DISTANCE] = 1
        basis[DISTANCE_GAP, start + DISTANCE] = 1 if start == left else -1
        for axis in range(2):
            usual = (mean[left + HIT + axis] + mean[right + HIT + axis]) / (
                mean[left + DISTANCE] + mean[right + DISTANCE]
            )
            basis[HIT_X + axis, start + HIT + axis] = 1
            basis[HIT_X + axis, start + DISTANCE] = usual - mean[start + HIT + axis] / (
                mean[start + DISTANCE] + 1e-9
            )
    for i in range(len(weights)):
        vector, features = plan.vectors[i], plan.features[i]
        for k in range(size):
            features[k] = vector[k] - mean[k]
        for row in range(INPUTS):
            plan.inputs[row, i] = dot(basis[row], features)
        for k in range(size):
            start = left if k < right else right
            usual = mean[k] * vector[start + DISTANCE] / (mean[start + DISTANCE] + 1e-9)
            features[k] = vector[k] - usual if k >= start + FEATURES else 0.0


@internal
def _fit_line(plan: SamplePlan, axis: int, still: Array, number: float) -> tuple[float, float]:
    """Metres of the ray for a unit of the labels along an axis, and the variance of that slope's
    logarithm."""
    hits, targets = plan.inputs[HIT_X + axis], plan.table[axis]
    spread = covariance(targets, targets, still)
    slope = covariance(hits, targets, still) / spread or 1e-12
    misses = max(covariance(hits, hits, still) - slope**2 * spread, 0.0)
    return slope, float(np.sqrt(misses / (number - 2) / spread) / abs(slope) + 0.03) ** 2


@kernel
def fit_scale(packed: Packed[SamplePlan]) -> None:
    """Set the calibration's `scale` from the still samples. With few, the axes are pulled toward one
    scale."""
    plan = unpack(packed)
    calibration, number = unpack(plan.correction).calibration[0], 0.0
    still = plan.table[IS_STILL][: calibration.count]
    _centre(packed, still)
    for weight in still:
        number += weight
    lines = _fit_line(plan, variable(0), still, number), _fit_line(plan, variable(1), still, number)
    gap, variance = np.log(abs(lines[1][0] / lines[0][0])), ASPECT_SPREAD**2 + lines[0][1] + lines[1][1]
    # Labels that are fractions of a wide screen do have two scales.
    pull = gap / variance if gap**2 < 6 * variance else 0.0
    for axis in range(2):
        hits, targets = plan.inputs[HIT_X + axis], plan.table[axis]
        slope = lines[axis][0] * np.exp((1 - 2 * axis) * lines[axis][1] * pull)
        explained = slope**2 * covariance(targets, targets, still)
        misses = covariance(hits, hits, still) - 2 * slope * covariance(hits, targets, still) + explained
        calibration.scale[axis] = np.sqrt(explained / (explained + max(misses, 0.0))) / slope


@kernel
def _swing(packed: Packed[SamplePlan], angle: int, heeded: Array) -> float:
    """The prior of the head's `TURN` or `NOD`, which grows as the samples show it apart from the targets."""
    plan = unpack(packed)
    turns, x, y = plan.inputs[angle], plan.table[TARGET_X], plan.table[TARGET_Y]
    xx, xy, yy = covariance(x, x, heeded), covariance(x, y, heeded), covariance(y, y, heeded)
    tx, ty = covariance(turns, x, heeded), covariance(turns, y, heeded)
    explained = (tx * tx * yy - 2 * tx * ty * xy + ty * ty * xx) / max(xx * yy - xy * xy, 1e-300)
    apart = np.sqrt(max(covariance(turns, turns, heeded) - explained, 0.0))
    shown = min(max((apart - HEAD_SPREADS[0]) / (HEAD_SPREADS[1] - HEAD_SPREADS[0]), 0.0), 1.0)
    return float(SWING * np.exp(unpack(plan.correction).mean[LOG_DISTANCE]) * shown)


@inline
def _prior_variance(row: int, axis: int, swings: tuple[float, float]) -> float:
    """Of the weight of the input `row` in the answer along `axis`."""
    if HIT_X <= row <= HIT_Y:
        return (GAIN if row - HIT_X == axis else CROSS_GAIN) ** 2
    swing = swings[row - TURN] if TURN <= row <= NOD else 0.0
    return LINEAR_PRIORS[row] ** 2 + (swing if row - TURN == axis else swing * CROSS_GAIN / GAIN) ** 2


@kernel
def _prepare(packed: Packed[SamplePlan]) -> tuple[float, tuple[float, float]]:
    """Fill all that the two axes share, and the estimator's Gaussians.

    Returns the features' mean square, by which `GRAM` has been divided, and the priors of turn and nod.
    """
    plan = unpack(packed)
    correction, table, gram = unpack(plan.correction), plan.table, plan.matrices[GRAM]
    count, estimator = correction.calibration[0].count, estimator_of(correction)
    shares, heeded, squares = table[SHARE][:count], plan.columns[HEEDED][:count], plan.columns[SPARE]
    share_out(table, count)
    _centre(packed, shares)
    for i in range(count):
        heeded[i], squares[i] = shares[i] * table[WEIGHT, i], dot(plan.features[i], plan.features[i])
        estimator.offsets[DIMENSIONS + i] = 0
    mean_square = weighted_mean(squares, shares) + 1e-18
    for i in range(count):
        for j in range(i + 1):
            gram[i * (i + 1) // 2 + j] = dot(plan.features[i], plan.features[j]) / mean_square
    for row in range(DIMENSIONS):
        unit = POSTURE_SCALES[row] if row < POSTURE else LOCAL_REACH
        for k in range(len(correction.mean)):
            estimator.projection[row, k] = plan.basis[row, k] / unit
        estimator.offsets[row] = dot(estimator.projection[row], correction.mean)
        for i in range(count):
            estimator.centres[row, i] = plan.inputs[row, i] / unit
            estimator.offsets[DIMENSIONS + i] += estimator.centres[row, i] ** 2 / 2
    return mean_square, (_swing(packed, variable(TURN), heeded), _swing(packed, variable(NOD), heeded))


@kernel
def _begin_axis(packed: Packed[SamplePlan], axis: int, swings: tuple[float, float]) -> float:
    """Fill `BASE` and the centred `RESIDUAL`s of the rays along an axis. Returns the mean taken from
    those."""
    plan = unpack(packed)
    correction, table, residuals = unpack(plan.correction), plan.table, plan.columns[RESIDUAL]
    calibration, centres = correction.calibration[0], estimator_of(correction).centres
    for i in range(calibration.count):
        row, distances = plan.matrices[BASE][i * (i + 1) // 2 :][: i + 1], plan.columns[SPARE]
        for j in range(len(row)):
            row[j], distances[j] = OFFSET**2, 0.0
        for k in range(INPUTS):
            values, scaled = plan.inputs[k], _prior_variance(k, axis, swings) * plan.inputs[k, i]
            for j in range(len(row)):
                row[j] += scaled * values[j]
        for k in range(DIMENSIONS):
            for j in range(len(row)):
                distances[j] += (np.float64(centres[k, i]) - centres[k, j]) ** 2
        for j in range(len(row)):
            lag = abs(table[SERIAL, i] - table[SERIAL, j]) / DRIFT_SAMPLES
            row[j] += LOCAL**2 * np.exp(-distances[j] / 2) + DRIFT**2 * np.exp(-lag)
        residuals[i] = table[axis, i] / calibration.scale[axis] - plan.inputs[HIT_X + axis, i]
    offset = weighted_mean(residuals, table[SHARE][: calibration.count])
    for i in range(calibration.count):
        residuals[i] -= offset
    return offset


@kernel
def _factorise(packed: Packed[SamplePlan], count: int, noise: float, effect: float) -> float:
    """Fill `FACTOR`, each sample's noise `VARIANCE` and its `DUAL` weight. Returns the residuals' squared
    Mahalanobis length."""
    plan = unpack(packed)
    base, gram, factor = plan.matrices[BASE], plan.matrices[GRAM], plan.matrices[FACTOR]
    table, columns = plan.table, plan.columns
    for entry in range(count * (count + 1) // 2):
        factor[entry] = base[entry] + effect**2 * gram[entry]
    for i in range(count):
        deviation = noise if is_anchor(table, i) else max(noise, LEAST_USE_NOISE)
        columns[VARIANCE, i] = deviation**2 / (table[COUNT, i] * columns[HEEDED, i])
        factor[i * (i + 3) // 2] += columns[VARIANCE, i]
    return solve_packed(factor, columns[RESIDUAL][:count], columns[DUAL][:count])


@kernel
def tune(packed: Packed[SamplePlan]) -> None:
    """Set the calibration's `noise` and `effect` to those of a grid under which the samples are likeliest."""
    plan, (_, swings) = unpack(packed), _prepare(packed)
    calibration = unpack(plan.correction).calibration[0]
    for axis in range(2):
        _begin_axis(packed, axis, swings)
        least = np.inf
        for noise_step in range(-6, 5):
            for effect_step in range(-2, 3):
                log_noise, log_effect = np.log(2.0) * noise_step / 2, np.log(2.0) * effect_step
                noise, effect = NOISE_PRIOR[0] * np.exp(log_noise), EFFECT_PRIOR[0] * np.exp(log_effect)
                cost = _factorise(packed, calibration.count, noise, effect)
                cost += log_determinant(plan.matrices[FACTOR], calibration.count)
                cost += (log_noise / NOISE_PRIOR[1]) ** 2 + (log_effect / EFFECT_PRIOR[1]) ** 2
                if cost < least:
                    least, calibration.noise[axis], calibration.effect[axis] = cost, noise, effect


@kernel
def _write_axis(
    packed: Packed[SamplePlan], axis: int, offset: float, mean_square: float, swings: tuple[float, float]
) -> None:
    """From the `DUAL` weights to the estimator's own, along an axis. The rest is as `_prepare` returns it."""
    plan = unpack(packed)
    correction, table = unpack(plan.correction), plan.table
    calibration, estimator, mean = correction.calibration[0], estimator_of(correction), correction.mean
    duals, weights = plan.columns[DUAL][: calibration.count], estimator.linear_weights[axis]
    scale, newest = calibration.scale[axis], -np.inf
    for k in range(len(weights)):
        weight = 0.0
        for i in range(len(duals)):
            weight += duals[i] * plan.features[i, k]
        weights[k] = scale * weight * calibration.effect[axis] ** 2 / mean_square
    for eye in range(2):
        start = eye_start(mean, eye)
        features = slice(start + FEATURES, start + (len(mean) - POSTURE) // 2)
        weights[start + DISTANCE] = -dot(weights[features], mean[features]) / (mean[start + DISTANCE] + 1e-9)
    for row in range(INPUTS):
        weight = 1.0 * (row == HIT_X + axis)
        for i in range(len(duals)):
            weight += _prior_variance(row, axis, swings) * duals[i] * plan.inputs[row, i]
        for k in range(len(weights)):
            weights[k] += scale * weight * plan.basis[row, k]
    for i in range(len(duals)):
        newest = max(newest, table[SERIAL, i])
    for i in range(len(duals)):
        estimator.weights[axis, i] = scale * LOCAL**2 * duals[i]
        offset += duals[i] * (OFFSET**2 + DRIFT**2 * np.exp((table[SERIAL, i] - newest - 1) / DRIFT_SAMPLES))
    estimator.offsets[DIMENSIONS + len(duals) + axis] = scale * offset - dot(weights, mean)


@kernel
def _hold_out_targets(packed: Packed[SamplePlan], count: int, axis: int, scale: float) -> None:
    """Fill each sample's `SHIFT` along an axis, from the inverted `FACTOR`, without fitting again."""
    plan = unpack(packed)
    table, columns, block = plan.table, plan.columns, plan.matrices[GROUP]
    members, residuals = columns[MEMBERS], columns[SPARE]
    for first in range(count):
        size = 0
        for i in range(count):
            if has_same_target(table, first, i):
                members[size], size = i, size + 1
        if members[0] != first:
            continue
        for row in range(size):
            residuals[row] = columns[DUAL, int(members[row])]
            for column in range(row + 1):
                block[row * (row + 1) // 2 + column] = inverse_entry(
                    plan.matrices[FACTOR], count, int(members[row]), int(members[column])
                )
        solve_packed(block, residuals[:size], residuals[:size])
        shift = 0.0
        for row in range(size):
            shift += residuals[row] - columns[VARIANCE, int(members[row])] * columns[DUAL, int(members[row])]
        for row in range(size):
            table[SHIFT_X + axis, int(members[row])] = scale * shift / size


@kernel
def solve(packed: Packed[SamplePlan], rounds: int, holds_out: bool | np.bool_) -> None:
    """Fit the estimator to the samples, by iteratively reweighted least squares.

    Each of the `rounds` fits the samples by their robust weights, and then weighs each by how well the others
    predict it. If it `holds_out`, the last also fills the samples' `SHIFT`s.
    """
    plan = unpack(packed)
    calibration, columns = unpack(plan.correction).calibration[0], plan.columns
    count, factor = calibration.count, plan.matrices[FACTOR]
    for rounds_left in range(rounds, 0, -1):
        mean_square, swings = _prepare(packed)
        for axis in range(2):
            offset = _begin_axis(packed, axis, swings)
            _factorise(packed, count, calibration.noise[axis], calibration.effect[axis])
            _write_axis(packed, axis, offset, mean_square, swings)
            invert_factor(factor, count)
            for i in range(count):
                precision = inverse_entry(factor, count, i, i)
                expected = 1 / precision - columns[VARIANCE, i] * (1 - columns[HEEDED, i])
                square = (columns[DUAL, i] / precision) ** 2 / expected
                columns[SQUARES, i] = columns[SQUARES, i] + square if axis else square
            if holds_out and rounds_left == 1:
                _hold_out_targets(packed, count, axis, calibration.scale[axis])
        for i in range(count):
            plan.table[WEIGHT, i] = robust_weight(columns[SQUARES, i])
    calibration.is_fitted = 1


@kernel
def summarise(packed: Packed[SamplePlan]) -> None:
    """Fill the correction's `summary` from its samples and its estimator."""
    plan = unpack(packed)
    correction, table = unpack(plan.correction), plan.table
    calibration, summary, centres = (
        correction.calibration[0],
        correction.summary[0],
        estimator_of(correction).centres,
    )
    weights, least = plan.columns[SPARE][: calibration.count], 0.0
    for i in range(len(weights)):
        least = max(least, LEAST_INLIER_WEIGHT * table[WEIGHT, i])
    for axis in range(2):
        low, high, hit_low, hit_high = np.inf, -np.inf, np.inf, -np.inf
        for i in range(len(weights)):
            if table[WEIGHT, i] >= least:
                hit = LOCAL_REACH * centres[HIT_X + axis, i]
                low, high = min(low, table[axis, i]), max(high, table[axis, i])
                hit_low, hit_high = min(hit_low, hit), max(hit_high, hit)
        # A gain is known to within the error over the way from the middle to the outermost targets. Where
        # that is short, the axis' own scale may be far too small, so the larger one is taken.
        units = max(abs(calibration.scale[0]), abs(calibration.scale[1]))
        summary.gain_error[axis] = units * calibration.error / max((high - low) / 2, 0.1 * calibration.error)
        summary.hit_low[axis], summary.hit_high[axis] = hit_low, hit_high
        summary.heights[0], summary.heights[1] = low, high

    heights, openness, scatter = table[TARGET_Y], table[OPENNESS], plan.columns[SQUARES]
    for i in range(len(weights)):
        weights[i] = table[WEIGHT, i] * (openness[i] > 0)
    slope = covariance(heights, openness, weights) / (covariance(heights, heights, weights) + 1e-300)
    intercept = weighted_mean(openness, weights) - slope * weighted_mean(heights, weights)
    for i in range(len(weights)):
        scatter[i] = abs(openness[i] / max(intercept + slope * heights[i], 1e-3) - 1)
    summary.openness_scatter = weighted_mean(scatter, weights)
    for end in range(2):
        # Samples at one height, as an old model's first clicks may be, cannot speak for the others.
        is_known = (
            covariance(heights, heights, weights) > ((summary.heights[1] - summary.heights[0]) / 5) ** 2
        )
        summary.openness[end] = max(intercept + slope * summary.heights[end], 0.0) if is_known else 0.0
