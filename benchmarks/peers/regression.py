"""A peer's calibration: the regressions that the peers offer, chosen on the calibration frames alone."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from edgegaze.arrays import Array

Regression = Callable[[Array, Array, Array], Array]
"""From training features (N, F), their targets (N, 2) and other features (M, F), to points (M, 2)."""
FOLDS = 16
WRONG_LABEL = 3  # Median hold-out errors.


def ridge(features: Array, targets: Array, queries: Array, *, strength: float, standardised: bool) -> Array:
    """gazefollower's default, and with `standardised` eyetrax's. `strength` is a share of the variance."""
    mean, scale = features.mean(axis=0), features.std(axis=0) + 1e-9 if standardised else 1
    known, asked = (features - mean) / scale, (queries - mean) / scale
    gram = known @ known.T
    penalty = strength * gram.diagonal().mean() * np.eye(len(gram))
    centre = targets.mean(axis=0)
    return np.asarray(asked @ known.T @ np.linalg.solve(gram + penalty, targets - centre) + centre)


def support_vectors(features: Array, targets: Array, queries: Array, *, gamma: float, cost: float) -> Array:
    """gazefollower's other calibration. `gamma` is in units of the features' total variance."""
    columns = []
    for column in targets.T:
        machine = cv2.ml.SVM.create()
        machine.setType(cv2.ml.SVM_EPS_SVR)
        machine.setGamma(gamma / features.var(axis=0).sum())
        machine.setC(cost)
        machine.setP(0.001)
        machine.setTermCriteria((cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS, 10_000, 1e-4))
        fractions = column / np.ptp(column)
        machine.train(features.astype(np.float32), cv2.ml.ROW_SAMPLE, fractions.astype(np.float32))
        columns.append(machine.predict(queries.astype(np.float32))[1] * np.ptp(column))
    return np.hstack(columns)


CANDIDATES: list[Regression] = [
    *(partial(ridge, strength=s, standardised=z) for s in np.logspace(-5, 1, 13) for z in (False, True)),
    *(partial(support_vectors, gamma=gamma, cost=cost) for gamma in (0.01, 0.1) for cost in (1, 10)),
]


def hold_out_errors(regression: Regression, features: Array, targets: Array) -> Array:
    """(N,): each frame's error by a fit that saw no frame of its target."""
    folds = np.unique(targets, axis=0, return_inverse=True)[1].ravel() % FOLDS
    points = np.empty(targets.shape)
    for fold in np.unique(folds):
        held = folds == fold
        points[held] = regression(features[~held], targets[~held], features[held])
    return np.asarray(np.linalg.norm(points - targets, axis=1))


def calibrate(features: Array, targets: Array) -> tuple[Callable[[Array], Array], float]:
    """The best regression, fitted, and its hold-out error on all the frames that it was offered.

    Rows of NaN are refused frames. Blinks and wrong labels are left out, as edgegaze leaves them out.
    """
    answered = np.isfinite(features).all(axis=1)
    features, targets = features[answered], targets[answered]
    trials = [(hold_out_errors(candidate, features, targets), candidate) for candidate in CANDIDATES]
    errors, best = min(trials, key=lambda trial: trial[0].mean())
    sound = errors < WRONG_LABEL * np.median(errors)
    return partial(best, features[sound], targets[sound]), float(errors.mean())
