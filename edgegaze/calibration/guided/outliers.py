"""This module finds dots that were not looked at, where they are too few for a hold-out fit to reveal them.

A *take* is the set of pictures taken of the person looking at one dot. A *top-up* is a short further
calibration, usually in other light, that is added to an earlier one.
"""

from itertools import combinations

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.guided.check import answers_of
from edgegaze.calibration.guided.takes import Take, pictures_of
from edgegaze.calibration.guided.targets import Point
from edgegaze.personal.model import Model
from edgegaze.personal.tracker import Tracker

OUTLIER_MISSES = 4.0
"""The multiple of the median error beyond which a dot is an outlier. Raising it rejects fewer dots."""
LEAST_MISS = 0.35
"""The least error of an outlier, in screen fractions. Dots are 0.45 apart. Raising it rejects fewer."""
MOST_OUTLIERS = 2
"""The dots that the robust fit leaves out. Raising it tolerates more bad dots, and needs more dots."""
LEAST_TRUSTED = 6
"""The fewest dots that the robust fit must keep. Raising it leaves more short runs unjudged."""


def unanswered(model: Model, detector: str, takes: list[Take]) -> list[Point]:
    """Return the targets at which `model` answers no picture, as when the eyes are closed or hidden.

    If they make up half of the `takes` or more, the list is empty: the model is then at fault, as its check
    will show. `detector` is a detector's name.
    """
    answered = _by_target(answers_of(model, detector, takes))[0].tolist()
    silent = [take.target for take in takes if take.images and list(take.target) not in answered]
    return silent if len(silent) < len(takes) / 2 else []


def by_model(earlier: Model, detector: str, takes: list[Take]) -> list[Point]:
    """Return the targets of a top-up's `takes` that the `earlier` model misses by far more than the rest.

    The median offset is subtracted first, since correcting it is what a top-up is for. The list is empty if
    more than one target has no answer. `detector` is a detector's name.
    """
    targets, points = _by_target(answers_of(earlier, detector, takes))
    if len(targets) < len(takes) - 1:
        return []
    offsets = points - targets
    return _far(targets, offsets - np.median(offsets, axis=0))


def by_direction(detector: str, takes: list[Take]) -> list[Point]:
    """Return the outlying targets of `takes`, judged by the network's uncalibrated gaze directions.

    `detector` is a detector's name.
    """
    tracker = Tracker(None, detector)
    gazes = ((target, tracker.update(image)) for image, target in pictures_of(takes))
    return affine_outliers(
        *_by_target(np.array([(target, (gaze.yaw, gaze.pitch)) for target, gaze in gazes]))
    )


def affine_outliers(targets: Array, directions: Array) -> list[Point]:
    """Return the targets that lie far from a robust affine map from gaze directions to targets.

    targets: (T, 2), in screen fractions
    directions: (T, 2), the yaw and pitch at each

    The method is least trimmed squares: the map best fits all but `MOST_OUTLIERS` of the targets. With too
    few targets, the list is empty.
    """
    trusted = len(targets) - MOST_OUTLIERS
    if trusted < LEAST_TRUSTED:
        return []
    inputs = np.column_stack([directions, np.ones(len(targets))])

    def misses(rows: list[int]) -> Array:
        """Return every target's error vector (T, 2) under the affine map that is fitted to these `rows`."""
        return np.asarray(inputs @ np.linalg.lstsq(inputs[rows], targets[rows], rcond=None)[0] - targets)

    choices = map(list, combinations(range(len(targets)), trusted))
    return _far(targets, misses(min(choices, key=lambda rows: float((misses(rows)[rows] ** 2).sum()))))


def _by_target(answers: Array) -> tuple[Array, Array]:
    """Return the distinct targets (T, 2) that have an answer, and the median answer (T, 2) at each.

    `answers` (N, 2, 2) holds each picture's target and then its answer, which is NaN if there is none.
    """
    answers = answers[~np.isnan(answers[:, 1, 0])]
    targets = np.unique(answers[:, 0], axis=0)
    medians = [np.median(answers[(answers[:, 0] == at).all(axis=1), 1], axis=0) for at in targets]
    return targets, np.array(medians)


def _far(targets: Array, misses: Array) -> list[Point]:
    """Return the `targets` (T, 2) whose error vectors `misses` (T, 2), in screen fractions, are outliers."""
    lengths = np.linalg.norm(misses, axis=1)
    return [
        (x, y) for x, y in targets[lengths > max(OUTLIER_MISSES * np.median(lengths), LEAST_MISS)].tolist()
    ]
