"""From sightings to points: the least correction to the network's rays that fits a person's lessons.

This is Nicolls' minimum-norm regression, with each input's norm weighed by how much it can be expected to
matter; or, which is the same, a Gaussian process. It works in metres on the camera's plane, so that those
expectations hold whatever the labels' units are. At arm's length a centimetre is about a degree.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.estimators import Kernel
from edgegaze.kernels.rays import ACROSS, DISTANCE, FEATURES, HIT, LOG_DISTANCE, POSTURE, TURN
from edgegaze.personal.lessons import POSTURE_SCALES, Lessons, squared_distances

# Standard deviations before any lesson, in metres for a unit of the input.
GAIN, CROSS_GAIN = 0.2, 0.08  # Where the ray lands, along the same axis and along the other.
BIAS, EYE_BIAS = 0.06, 0.02  # Times the distance: errors of angle, of both eyes and of one against the other.
HEAD, PLACE, OFFSET = 0.02, 0.05, 0.3  # A head that follows the targets must not stand in for the eyes.
SWING = 0.15  # Times the distance: the share of its turn by which a head carries the ray along.
SWAY, PASS = 0.05, 0.12  # Radians that the head turns apart from the targets: by chance, and on purpose.
LOCAL = 0.01  # What postures that are alike share.
LOCAL_REACH = 0.25  # Metres on the screen over which they share it.
DRIFT, DRIFT_LESSONS = 0.015, 16.0  # What lessons that follow each other share, and over how many.
LEAST_USE_NOISE = 0.02  # People look less exactly at a click than at a dot.
# A look's noise, and all the features' effect: usual values, the spread of their logarithms, and trials.
NOISE, NOISE_SPREAD, NOISE_TRIALS = 0.015, 0.4, 2 ** np.arange(-3, 2.1, 0.5)
EFFECT, EFFECT_SPREAD, EFFECT_TRIALS = 0.02, 0.7, 2 ** np.arange(-2.0, 2.1)
ASPECT_SPREAD = 0.2  # Of the logarithm of one axis' scale over the other's.
TAILS = 4.0  # Student's degrees of freedom.


class Tuning(NamedTuple):
    """What a calibration decides once. Each has a value for x and for y."""

    scale: Array
    """The labels' units in a metre, signed."""
    noise: Array
    effect: Array


class RayFit:
    """The Gaussian process of one set of lessons."""

    def __init__(self, lessons: Lessons, tuning: Tuning) -> None:
        self._lessons, self._tuning = lessons, tuning
        sightings, shares = lessons.sightings.astype(float), lessons.shares()
        self._mean = np.average(sightings, axis=0, weights=shares)
        self._centred = sightings - self._mean
        self._hits, self._others, features = _inputs(self._mean)
        values = self._centred @ features
        spread = np.sqrt(np.average((values**2).sum(axis=1), weights=shares)) + 1e-9
        self._features, self._likeness = features / spread, values @ values.T / spread**2
        self._projection = np.hstack(
            [np.eye(len(self._mean), POSTURE) / POSTURE_SCALES, self._hits / LOCAL_REACH]
        )
        self._centres = self._centred @ self._projection
        residuals = lessons.targets / tuning.scale - self._centred @ self._hits
        self._offset = np.average(residuals, axis=0, weights=shares)
        self._residuals = residuals - self._offset
        self._heeded = shares * lessons.beliefs
        self._swings = SWING * np.exp(self._mean[LOG_DISTANCE]) * _shown_swings(lessons, self._heeded)
        others, serials = self._centred @ self._others, lessons.serials
        local = LOCAL**2 * np.exp(-squared_distances(self._centres) / 2)
        drift = DRIFT**2 * np.exp(-abs(np.subtract.outer(serials, serials)) / DRIFT_LESSONS)
        self._shared = others @ others.T + local + drift + OFFSET**2

    def tuned(self) -> Tuning:
        """The noise and the effect under which the lessons are likeliest."""

        def negative_log_posterior(axis: int, noise: float, effect: float) -> float:
            """Twice over, and less a constant."""
            covariance = self._covariance(axis, effect) + np.diag(self._variances(noise))
            residuals = self._residuals[:, axis]
            fit = residuals @ np.linalg.solve(covariance, residuals) + np.linalg.slogdet(covariance)[1]
            return float(
                fit
                + (np.log(noise / NOISE) / NOISE_SPREAD) ** 2
                + (np.log(effect / EFFECT) / EFFECT_SPREAD) ** 2
            )

        trials = [(noise, effect) for noise in NOISE * NOISE_TRIALS for effect in EFFECT * EFFECT_TRIALS]
        noise, effect = np.array(
            [min(trials, key=lambda trial: negative_log_posterior(axis, *trial)) for axis in range(2)]
        ).T
        return Tuning(self._tuning.scale, noise, effect)

    def solve(self) -> tuple[Kernel, Array]:
        """The estimator, and new beliefs (N,) by how well the other lessons bear each one out."""
        inverses = self._inverses()
        duals = np.einsum("anm,ma->an", inverses, self._residuals)
        precisions = np.diagonal(inverses, axis1=1, axis2=2)
        noises = np.array([self._variances(noise) for noise in self._tuning.noise])
        expected = 1 / precisions - noises * (1 - self._heeded)
        return self._estimator(duals), belief(((duals / precisions) ** 2 / expected).sum(axis=0))

    def leave_out_residuals(self, held: Array) -> Array:
        """(len(held), 2): the answer at each set of lessons, a row of `held` (G, N), less that without it."""
        inverses, pulls = self._inverses(), np.zeros((len(held), 2))
        for axis, inverse in enumerate(inverses):
            dual, noises = inverse @ self._residuals[:, axis], self._variances(self._tuning.noise[axis])
            for pull, own in zip(pulls, held, strict=True):
                if own.any():
                    left_out = np.linalg.solve(inverse[np.ix_(own, own)], dual[own])
                    pull[axis] = (left_out - noises[own] * dual[own]).mean()
        return np.asarray(pulls * self._tuning.scale)

    def _inverses(self) -> Array:
        _, noises, effects = self._tuning
        return np.linalg.inv(
            [
                self._covariance(axis, effects[axis]) + np.diag(self._variances(noises[axis]))
                for axis in range(2)
            ]
        )

    def _gains(self, axis: int) -> Array:
        turns = np.eye(len(self._mean), 2, -TURN) * self._swings * np.roll([1, CROSS_GAIN / GAIN], axis)
        return np.hstack([self._hits * np.roll([GAIN, CROSS_GAIN], axis), turns])

    def _covariance(self, axis: int, effect: float) -> Array:
        hits = self._centred @ self._gains(axis)
        return np.asarray(self._shared + hits @ hits.T + effect**2 * self._likeness)

    def _variances(self, noise: float) -> Array:
        deviations = np.where(self._lessons.is_anchor, noise, max(noise, LEAST_USE_NOISE))
        return np.asarray(deviations**2 / (self._lessons.counts * self._heeded))

    def _estimator(self, duals: Array) -> Kernel:
        scale, _, effects = self._tuning
        weights = self._hits.T.copy()
        for axis, pulled in enumerate(duals @ self._centred):
            for inputs in (self._gains(axis), self._others, effects[axis] * self._features):
                weights[axis] += inputs @ (pulled @ inputs)
        serials = self._lessons.serials
        recent = DRIFT**2 * np.exp((serials - serials.max() - 1) / DRIFT_LESSONS)
        intercept = self._offset + duals @ (OFFSET**2 + recent) - weights @ self._mean
        arrays = {"mean": self._mean, "projection": self._projection.T, "centres": self._centres}
        arrays |= {"linear_weights": scale[:, None] * weights, "intercept": scale * intercept}
        return Kernel.from_arrays(
            arrays | {"centre_weights": scale[:, None] * LOCAL**2 * duals, "ridge": np.zeros(())}
        )


def _shown_swings(lessons: Lessons, heeded: Array) -> Array:
    """(2,): from 0 to 1 for yaw and for pitch, how well the lessons tell the head's turns from the eyes'."""
    weights = np.sqrt(heeded / heeded.sum())[:, None]
    targets = (
        np.column_stack([lessons.targets - lessons.targets.mean(axis=0), np.ones(len(lessons))]) * weights
    )
    turns = lessons.sightings[:, TURN : TURN + 2] * weights
    apart = np.linalg.norm(turns - targets @ np.linalg.lstsq(targets, turns, rcond=None)[0], axis=0)
    return np.asarray(np.interp(apart, [SWAY, PASS], [0, 1]))


def belief(squares: Array) -> Array:
    """How much a lesson counts whose miss is so many variances, summed over x and y."""
    return np.asarray(np.clip((TAILS + 2) / (TAILS + squares), 0.01, 1) ** 2)


def scale_of(lessons: Lessons) -> Array:
    """(2,): the labels' units in a metre. With few targets, the axes are pulled toward one scale."""
    sightings = lessons.sightings.astype(float)
    hits = sightings @ _inputs(sightings.mean(axis=0))[0]
    hits, targets = hits - hits.mean(axis=0), lessons.targets - lessons.targets.mean(axis=0)
    spreads = (targets**2).sum(axis=0)
    slopes = (hits * targets).sum(axis=0) / spreads
    slopes[slopes == 0] = 1e-12
    misses = ((hits - slopes * targets) ** 2).sum(axis=0)
    doubts = (np.sqrt(misses / (len(hits) - 2) / spreads) / abs(slopes) + 0.03) ** 2
    gap, variance = np.log(abs(slopes[1] / slopes[0])), ASPECT_SPREAD**2 + doubts.sum()
    # Labels that are fractions of a wide screen do have two scales.
    if gap**2 < 6 * variance:
        slopes *= np.exp(np.array([1, -1]) * doubts * gap / variance)
    explained = slopes**2 * spreads
    return np.asarray(
        np.sqrt(explained / (explained + ((hits - slopes * targets) ** 2).sum(axis=0))) / slopes
    )


def _inputs(mean: Array) -> tuple[Array, Array, Array]:
    """Matrices from a sighting to where its ray lands (S, 2), to other shifts, and to features.

    Each eye's own mean is taken out, so that the answer does not move when the eyes' shares of it do.
    """
    identity = np.eye(len(mean))
    eyes = np.split(identity[:, POSTURE:], 2, axis=1)
    left, right = (
        eye - np.outer(eye[:, DISTANCE], mean @ eye / (mean @ eye[:, DISTANCE] + 1e-9)) for eye in eyes
    )
    distance, landing = eyes[0][:, DISTANCE] + eyes[1][:, DISTANCE], slice(HIT, HIT + 2)
    usual = mean @ (eyes[0] + eyes[1])[:, landing] / (mean @ distance)
    hits = (left + right)[:, landing] + np.outer(distance, usual)
    biases = BIAS * distance, EYE_BIAS * (eyes[0][:, DISTANCE] - eyes[1][:, DISTANCE])
    others = np.column_stack(
        [*biases, HEAD * identity[:, TURN:POSTURE], PLACE * identity[:, ACROSS : ACROSS + 2]]
    )
    return hits, others, np.hstack([left[:, FEATURES:], right[:, FEATURES:]])
