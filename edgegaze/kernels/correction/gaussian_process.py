"""This module fits the personal correction: the least change to the gaze rays that explains the samples.

This is Nicolls' minimum-norm regression ("Gaze estimation using appearance models"), with each input's norm
weighted by how much it can be expected to matter. That is the same as Gaussian process regression (Rasmussen
and Williams, "Gaussian Processes for Machine Learning", chapters 2 and 5). Outliers are weighted down as
under Student's t distribution. The fit works in metres on the camera's plane, so that its priors hold
whatever the labels' units are. At arm's length a centimetre is about a degree.

Throughout, `packed` is a `samples.SamplePlan` with N samples, and `axis` is 0 for x and 1 for y.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays. A *head pass* is the step
of a calibration in which the head turns while the eyes stay on one dot.

A sample's *posture* is the face's position and the head's angles. Its *dual weight* is its entry of the
inverse covariance times the residuals. `noise` is the standard deviation of a target, and `effect` that of
the combined effect of the eye network's features, both in metres. `head_priors` are the priors of the head's
yaw and pitch, from `_head_rotation_prior`. A fit calls `fit_scale`, `tune`, `solve` and `summarise`, in that
order.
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
    set_shares,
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
"""Indices of the plan's `matrices`: the covariance without the features and the noise, the features' Gram
matrix, the factorisation of the whole covariance, and the block of its inverse for one target."""
FIT_WEIGHT, RESIDUAL, DUAL, VARIANCE, SQUARES, MEMBERS, SPARE = range(SCRATCH_ROWS := 7)
"""Rows of the plan's scratch `columns`, with a value for each sample: its share times its robust weight; the
centred target less the ray, in metres; its dual weight; its noise variance; and its squared leave-one-out
error, in variances. `MEMBERS` holds lists of indices, and `SPARE` is for any use."""

# The priors: standard deviations before any sample, in metres for a unit of the input. Raising one lets fewer
# samples move the answer along that input, and lets their noise move it too.
GAIN = 0.2
"""The prior of where the ray lands, along the output's own axis."""
CROSS_GAIN = 0.08
"""The prior of where the ray lands, along the other axis."""
LINEAR_PRIORS = (0.05, 0.05, 0.0, 0.02, 0.02, 0.02, 0.0, 0.0, 0.06, 0.02)
"""The prior of each linear input, for either axis. Those of the head's angles are small, so that a head which
follows the targets cannot stand in for the eyes."""
OFFSET = 0.3
"""The prior of a constant offset."""
HEAD_ROTATION_PRIOR = 0.15
"""The prior of the head's yaw and pitch, for each metre of distance. It applies once the samples can tell the
head's rotation from the eyes'."""
HEAD_SPREADS = (0.05, 0.12)
"""Standard deviations, in radians, of the head's rotation that the targets do not explain.
`HEAD_ROTATION_PRIOR` is phased in from the first, which happens by chance, to the second, which a head pass
reaches (the part of a calibration in which the person moves their head). Raising them demands more head
movement."""
LOCAL = 0.01
"""The prior of a local offset, shared by samples whose postures and rays are alike."""
DRIFT = 0.015
"""The prior of a drifting offset, shared by samples that follow each other in use."""
DRIFT_SAMPLES = 16.0
"""The number of samples over which that drift stays correlated. Raising it follows a new posture more
slowly."""
NOISE_PRIOR = (0.015, 0.4)
"""The log-normal prior of a sample's noise: its median in metres, and the standard deviation of its
logarithm. Raising the first smooths the fit, and raising the second lets the samples decide more."""
EFFECT_PRIOR = (0.02, 0.7)
"""The log-normal prior, laid out as `NOISE_PRIOR`, of the combined effect of the eye network's features.
Raising its median lets the features move the answer more."""
LEAST_USE_NOISE = 0.02
"""The least noise of a sample learnt in use, in metres. People look less exactly at a click than at a dot.
Raising it learns from clicks more slowly."""
ASPECT_SPREAD = 0.2
"""The prior standard deviation of the logarithm of one axis' scale over the other's. Raising it lets the two
scales differ more freely."""
DEGREES_OF_FREEDOM = 4.0
"""The degrees of freedom of Student's t distribution. Raising it gives outliers more weight."""
LEAST_INLIER_WEIGHT = 0.5
"""The share of the largest robust weight from which a sample counts toward the calibrated range. Raising it
leaves more samples out of that range."""


@inline
def robust_weight(squares: float) -> float:
    """Return a sample's robust weight, from 1 to nearly 0.

    `squares` is its squared error in units of the expected variance, summed over x and y.

    The weight is the square of Student's t weight in two dimensions, clipped to between 0.01 and 1.
    """
    return min(max((DEGREES_OF_FREEDOM + 2) / (DEGREES_OF_FREEDOM + squares), 0.01), 1.0) ** 2


@kernel
def weighted_mean(values: Array, weights: Array) -> float:
    """Return the mean of the first N `values`, weighted by `weights` (N,)."""
    total, weight = 0.0, 1e-300
    for i in range(len(weights)):
        total, weight = total + weights[i] * values[i], weight + weights[i]
    return total / weight


@kernel
def covariance(first: Array, second: Array, weights: Array) -> float:
    """Return the covariance of the first N values of `first` and `second`, weighted by `weights` (N,)."""
    first_mean, second_mean = weighted_mean(first, weights), weighted_mean(second, weights)
    total, weight = 0.0, 1e-300
    for i in range(len(weights)):
        total += weights[i] * (first[i] - first_mean) * (second[i] - second_mean)
        weight += weights[i]
    return total / weight


@kernel
def _centre(packed: Packed[SamplePlan], weights: Array) -> None:
    """Fill the correction's mean, and the plan's basis, inputs and features, given sample `weights` (N,).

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
    """Regress the rays on the targets along an axis, over the `number` samples that `still` (N,) marks.

    Returns the slope, in metres for a unit of the labels, and the variance of the slope's logarithm.
    """
    hits, targets = plan.inputs[HIT_X + axis], plan.table[axis]
    spread = covariance(targets, targets, still)
    slope = covariance(hits, targets, still) / spread or 1e-12
    misses = max(covariance(hits, hits, still) - slope**2 * spread, 0.0)
    return slope, float(np.sqrt(misses / (number - 2) / spread) / abs(slope) + 0.03) ** 2


@kernel
def fit_scale(packed: Packed[SamplePlan]) -> None:
    """Set the calibration's `scale`, in label units a metre, from the samples that have `IS_STILL` set.

    The less certain the two axes' scales are, as with few samples, the more they are pulled toward each
    other.
    """
    plan = unpack(packed)
    calibration, number = unpack(plan.correction).calibration[0], 0.0
    still = plan.table[IS_STILL][: calibration.count]
    _centre(packed, still)
    for weight in still:
        number += weight
    lines = _fit_line(plan, variable(0), still, number), _fit_line(plan, variable(1), still, number)
    gap, variance = np.log(abs(lines[1][0] / lines[0][0])), ASPECT_SPREAD**2 + lines[0][1] + lines[1][1]
    # A large gap is left alone, because labels that are fractions of a wide screen do have two scales.
    pull = gap / variance if gap**2 < 6 * variance else 0.0
    for axis in range(2):
        hits, targets = plan.inputs[HIT_X + axis], plan.table[axis]
        slope = lines[axis][0] * np.exp((1 - 2 * axis) * lines[axis][1] * pull)
        explained = slope**2 * covariance(targets, targets, still)
        misses = covariance(hits, hits, still) - 2 * slope * covariance(hits, targets, still) + explained
        calibration.scale[axis] = np.sqrt(explained / (explained + max(misses, 0.0))) / slope


@kernel
def _head_rotation_prior(packed: Packed[SamplePlan], angle: int, weights: Array) -> float:
    """Return the prior of the head's `angle`, `TURN` or `NOD`, in metres a radian.

    It grows with the spread of that angle that the targets do not explain. `weights` (N,) weights the
    samples.
    """
    plan = unpack(packed)
    turns, x, y = plan.inputs[angle], plan.table[TARGET_X], plan.table[TARGET_Y]
    xx, xy, yy = covariance(x, x, weights), covariance(x, y, weights), covariance(y, y, weights)
    tx, ty = covariance(turns, x, weights), covariance(turns, y, weights)
    explained = (tx * tx * yy - 2 * tx * ty * xy + ty * ty * xx) / max(xx * yy - xy * xy, 1e-300)
    apart = np.sqrt(max(covariance(turns, turns, weights) - explained, 0.0))
    shown = min(max((apart - HEAD_SPREADS[0]) / (HEAD_SPREADS[1] - HEAD_SPREADS[0]), 0.0), 1.0)
    return float(HEAD_ROTATION_PRIOR * np.exp(unpack(plan.correction).mean[LOG_DISTANCE]) * shown)


@inline
def _prior_variance(row: int, axis: int, head_priors: tuple[float, float]) -> float:
    """Return the prior variance of the weight that the input `row` has in the answer along `axis`."""
    if HIT_X <= row <= HIT_Y:
        return (GAIN if row - HIT_X == axis else CROSS_GAIN) ** 2
    swing = head_priors[row - TURN] if TURN <= row <= NOD else 0.0
    return LINEAR_PRIORS[row] ** 2 + (swing if row - TURN == axis else swing * CROSS_GAIN / GAIN) ** 2


@kernel
def _prepare(packed: Packed[SamplePlan]) -> tuple[float, tuple[float, float]]:
    """Fill everything that the two axes' fits share, and the centres of the estimator's Gaussians.

    Returns the features' mean square, by which `GRAM` has been divided, and the priors of the head's yaw and
    pitch.
    """
    plan = unpack(packed)
    correction, table, gram = unpack(plan.correction), plan.table, plan.matrices[GRAM]
    count, estimator = correction.calibration[0].count, estimator_of(correction)
    shares, weights, squares = table[SHARE][:count], plan.columns[FIT_WEIGHT][:count], plan.columns[SPARE]
    set_shares(table, count)
    _centre(packed, shares)
    for i in range(count):
        weights[i], squares[i] = shares[i] * table[WEIGHT, i], dot(plan.features[i], plan.features[i])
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
    return mean_square, (
        _head_rotation_prior(packed, variable(TURN), weights),
        _head_rotation_prior(packed, variable(NOD), weights),
    )


@kernel
def _begin_axis(packed: Packed[SamplePlan], axis: int, head_priors: tuple[float, float]) -> float:
    """Fill `BASE` and the rays' centred `RESIDUAL`s along an axis, and return the mean removed, in metres."""
    plan = unpack(packed)
    correction, table, residuals = unpack(plan.correction), plan.table, plan.columns[RESIDUAL]
    calibration, centres = correction.calibration[0], estimator_of(correction).centres
    for i in range(calibration.count):
        row, distances = plan.matrices[BASE][i * (i + 1) // 2 :][: i + 1], plan.columns[SPARE]
        for j in range(len(row)):
            row[j], distances[j] = OFFSET**2, 0.0
        for k in range(INPUTS):
            values, scaled = plan.inputs[k], _prior_variance(k, axis, head_priors) * plan.inputs[k, i]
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
    """Fill `FACTOR`, and each sample's noise `VARIANCE` and `DUAL` weight, for this `noise` and `effect`.

    Returns the residuals' squared Mahalanobis length.
    """
    plan = unpack(packed)
    base, gram, factor = plan.matrices[BASE], plan.matrices[GRAM], plan.matrices[FACTOR]
    table, columns = plan.table, plan.columns
    for entry in range(count * (count + 1) // 2):
        factor[entry] = base[entry] + effect**2 * gram[entry]
    for i in range(count):
        deviation = noise if is_anchor(table, i) else max(noise, LEAST_USE_NOISE)
        columns[VARIANCE, i] = deviation**2 / (table[COUNT, i] * columns[FIT_WEIGHT, i])
        # This is the index of the diagonal entry (i, i) in a packed lower triangle.
        factor[i * (i + 3) // 2] += columns[VARIANCE, i]
    return solve_packed(factor, columns[RESIDUAL][:count], columns[DUAL][:count])


@kernel
def tune(packed: Packed[SamplePlan]) -> None:
    """Set the calibration's `noise` and `effect` for each axis, by a grid search.

    It maximises the samples' marginal likelihood times the priors `NOISE_PRIOR` and `EFFECT_PRIOR`.
    """
    plan, (_, head_priors) = unpack(packed), _prepare(packed)
    calibration = unpack(plan.correction).calibration[0]
    for axis in range(2):
        _begin_axis(packed, axis, head_priors)
        least = np.inf
        # The grid is around the priors' medians: the noise from 1/8 to 4 times its median in half octaves,
        # and the effect from 1/4 to 4 times in octaves.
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
    packed: Packed[SamplePlan], axis: int, offset: float, mean_square: float, head_priors: tuple[float, float]
) -> None:
    """Convert the `DUAL` weights of an axis into the estimator's own weights.

    `offset` comes from `_begin_axis`, and `mean_square` and `head_priors` from `_prepare`.
    """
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
            weight += _prior_variance(row, axis, head_priors) * duals[i] * plan.inputs[row, i]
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
    """Fill each sample's `SHIFT_X` or `SHIFT_Y` from the inverted `FACTOR`, without fitting again.

    This is leave-one-group-out cross-validation in closed form, where the samples of one target are a group.
    """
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

    rounds:    how often to fit with the current robust weights, and then to set each sample's weight by how
               well the others predict it
    holds_out: whether the last round also fills the samples' `SHIFT_X` and `SHIFT_Y`

    The calibration's `scale`, `noise` and `effect` must have been set.
    """
    plan = unpack(packed)
    calibration, columns = unpack(plan.correction).calibration[0], plan.columns
    count, factor = calibration.count, plan.matrices[FACTOR]
    for rounds_left in range(rounds, 0, -1):
        mean_square, head_priors = _prepare(packed)
        for axis in range(2):
            offset = _begin_axis(packed, axis, head_priors)
            _factorise(packed, count, calibration.noise[axis], calibration.effect[axis])
            _write_axis(packed, axis, offset, mean_square, head_priors)
            invert_factor(factor, count)
            for i in range(count):
                precision = inverse_entry(factor, count, i, i)
                expected = 1 / precision - columns[VARIANCE, i] * (1 - columns[FIT_WEIGHT, i])
                square = (columns[DUAL, i] / precision) ** 2 / expected
                columns[SQUARES, i] = columns[SQUARES, i] + square if axis else square
            if holds_out and rounds_left == 1:
                _hold_out_targets(packed, count, axis, calibration.scale[axis])
        for i in range(count):
            plan.table[WEIGHT, i] = robust_weight(columns[SQUARES, i])
    calibration.is_fitted = 1


@kernel
def summarise(packed: Packed[SamplePlan]) -> None:
    """Fill the correction's `summary` from its samples and its estimator.

    The ranges leave out outliers. The usual openness is a straight line fitted to the targets' y.
    """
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
        # The line is used only if the samples with a known openness are spread over the heights. In a model
        # whose calibration has no openness, the first clicks may all be at one height.
        is_known = (
            covariance(heights, heights, weights) > ((summary.heights[1] - summary.heights[0]) / 5) ** 2
        )
        summary.openness[end] = max(intercept + slope * summary.heights[end], 0.0) if is_known else 0.0
