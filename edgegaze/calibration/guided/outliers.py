"""Dots that were not looked at, in runs too short for a fit to tell them by the other dots' pictures."""

from itertools import combinations

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.guided.check import answers_of
from edgegaze.calibration.guided.takes import Take, pictures_of
from edgegaze.calibration.guided.targets import Point
from edgegaze.personal.model import Model
from edgegaze.personal.tracker import Tracker

OUTLIER_MISSES = 4.0  # Times the median miss.
LEAST_MISS = 0.35  # Screen fractions. Neighbouring dots are 0.45 apart.
MOST_OUTLIERS, LEAST_TRUSTED = 2, 6


def unanswered(model: Model, detector: str, takes: list[Take]) -> list[Point]:
    """Closed or hidden eyes, unless it is most dots: then the model is at fault, as its check will show."""
    answered = _by_target(answers_of(model, detector, takes))[0].tolist()
    silent = [take.target for take in takes if take.images and list(take.target) not in answered]
    return silent if len(silent) < len(takes) / 2 else []


def by_model(earlier: Model, detector: str, takes: list[Take]) -> list[Point]:
    """An offset that all dots share is what a top-up is for, and counts against none."""
    targets, points = _by_target(answers_of(earlier, detector, takes))
    if len(targets) < len(takes) - 1:
        return []
    offsets = points - targets
    return _far(targets, offsets - np.median(offsets, axis=0))


def by_direction(detector: str, takes: list[Take]) -> list[Point]:
    """The network's directions need no calibration."""
    tracker = Tracker(None, detector)
    gazes = ((target, tracker.update(image)) for image, target in pictures_of(takes))
    return off_the_map(*_by_target(np.array([(target, (gaze.yaw, gaze.pitch)) for target, gaze in gazes])))


def off_the_map(targets: Array, directions: Array) -> list[Point]:
    """Both (T, 2). The map is the affine one that best fits all but `MOST_OUTLIERS` of the targets."""
    trusted = len(targets) - MOST_OUTLIERS
    if trusted < LEAST_TRUSTED:
        return []
    inputs = np.column_stack([directions, np.ones(len(targets))])

    def misses(rows: list[int]) -> Array:
        return np.asarray(inputs @ np.linalg.lstsq(inputs[rows], targets[rows], rcond=None)[0] - targets)

    choices = map(list, combinations(range(len(targets)), trusted))
    return _far(targets, misses(min(choices, key=lambda rows: float((misses(rows)[rows] ** 2).sum()))))


def _by_target(answers: Array) -> tuple[Array, Array]:
    """From each picture's target and answer (N, 2, 2) to the answered targets and their median answers."""
    answers = answers[~np.isnan(answers[:, 1, 0])]
    targets = np.unique(answers[:, 0], axis=0)
    medians = [np.median(answers[(answers[:, 0] == at).all(axis=1), 1], axis=0) for at in targets]
    return targets, np.array(medians)


def _far(targets: Array, misses: Array) -> list[Point]:
    lengths = np.linalg.norm(misses, axis=1)
    return [
        (x, y) for x, y in targets[lengths > max(OUTLIER_MISSES * np.median(lengths), LEAST_MISS)].tolist()
    ]
