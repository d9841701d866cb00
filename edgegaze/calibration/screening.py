"""Finding the calibration frames that show a blink, or a glance at something other than the target."""

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.looks import Looks, guess_error, target_numbers
from edgegaze.estimators.ridge import Ridge
from edgegaze.face.familiarity import held_out_novelty
from edgegaze.kernels.trust import STRANGE
from edgegaze.report import DroppedTarget

OUTLIER = 3.0  # Times the median.
LEAST_ERROR = 0.25  # Blind guesses: where all errors are small, three times the median is still no glance.
FEWEST_TARGETS = 8  # With fewer, holding one out says more about the gap it leaves than about the target.
MOST_DROPPED = 0.2
RIDGES = np.logspace(-2, 1, 4)


def screen(looks: Looks, targets: Array, is_moving: Array) -> tuple[Array, list[DroppedTarget]]:
    """Which of the I frames to keep, and the targets that lose all theirs.

    A target at which the head `is_moving` looks unlike the others by design, and is never dropped whole.
    """
    groups = target_numbers(targets)
    novelty = held_out_novelty(looks.eyes, groups).mean(axis=1)
    keep = (novelty < STRANGE) | (novelty < OUTLIER * _medians(novelty, groups))
    dropped: list[DroppedTarget] = []
    vectors = looks.vectors("both" if looks.eyes.shape[2] == 2 else "eye")
    floor = LEAST_ERROR * guess_error(targets)
    allowed = int(MOST_DROPPED * (groups.max() + 1))
    while groups.max() + 1 - len(dropped) >= FEWEST_TARGETS:
        errors = np.zeros(len(targets))
        errors[keep] = _held_out_errors(vectors[keep], targets[keep], groups[keep])
        typical = np.zeros(len(targets))
        typical[keep] = _medians(errors[keep], groups[keep])
        median = float(np.median(errors[keep]))
        limit = max(OUTLIER * median, floor)
        # The worst go first, since one bad target spoils the estimates of its neighbours.
        suspects = np.where(is_moving, 0, typical)
        if suspects.max() <= limit or len(dropped) >= allowed:
            keep &= errors <= np.maximum(limit, OUTLIER * typical)
            break
        worst = np.unique(groups[suspects > max(limit, 0.7 * suspects.max())])
        for group in worst[: allowed - len(dropped)]:
            frame = np.flatnonzero(keep & (groups == group))[0]
            reason = (
                f"a blink or a glance: hold-out error {typical[frame]:.3g}, against a median of {median:.3g}"
            )
            dropped.append(DroppedTarget(*targets[frame].tolist(), reason))
            keep &= groups != group
    return keep, dropped


def _held_out_errors(vectors: Array, targets: Array, groups: Array) -> Array:
    """By a linear fit, whatever the method: it is quick, and reaches the corners from the other targets."""
    each = vectors.shape[1]
    problem = Ridge(vectors.reshape(-1, vectors.shape[2]), np.repeat(targets, each, axis=0))
    estimates = problem.hold_out(np.repeat(groups, each), RIDGES)[1]
    return np.asarray(np.linalg.norm(estimates[::each] - targets, axis=1))


def _medians(values: Array, groups: Array) -> Array:
    """For each value, the median of its group."""
    medians = np.empty(len(values))
    for group in np.unique(groups):
        medians[groups == group] = np.median(values[groups == group])
    return medians
