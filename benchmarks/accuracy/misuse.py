"""Imitate ways in which real use departs from a calibration: poor clicks, and looks beside the screen."""

from collections.abc import Callable
from itertools import cycle, islice

import numpy as np

import edgegaze
from benchmarks.accuracy.recordings import Frames
from edgegaze.arrays import Array

HALF = 960
"""The x of the middle of the laptop's screen, in pixels."""


def _taught(model: edgegaze.Model, frames: Frames, count: int, label: Array | None = None) -> edgegaze.Model:
    """Return `model` after `count` clicks that cycle through `frames`, at `label` or else at the true
    targets.
    """
    tracker = edgegaze.Tracker(model)
    for image, target in islice(cycle(zip(*frames, strict=True)), count):
        tracker.update(image)
        tracker.learn(*(target if label is None else label))
    assert tracker.model
    return tracker.model


def careless(model: edgegaze.Model, own: Frames, _: Frames) -> edgegaze.Model:
    """Return the model after 100 clicks on the first target, made while its owner looks at each target in
    turn.
    """
    return _taught(model, own, 100, own.targets[0])


def one_button(model: edgegaze.Model, own: Frames, _: Frames) -> edgegaze.Model:
    """Return the model after 300 true clicks, all on the first target."""
    return _taught(model, own.of(np.flatnonzero((own.targets == own.targets[0]).all(axis=1))), 300)


def by_a_stranger(model: edgegaze.Model, _: Frames, stranger: Frames) -> edgegaze.Model:
    """Return the model after 30 true clicks by another person."""
    return _taught(model, stranger, 30)


CLICK_PATTERNS: dict[str, Callable[[edgegaze.Model, Frames, Frames], edgegaze.Model]] = {
    "100 clicks on one button while reading elsewhere": careless,
    "300 true clicks on one button": one_button,
    "30 true clicks of a stranger's": by_a_stranger,
}
"""Each takes a model, its owner's frames and another person's."""


def beyond_the_left_half(calibration: Frames, test: Frames) -> Array:
    """Calibrate on the screen's left half, and return the x read for each look 200 to 480 px right of it."""
    model = edgegaze.fit(*calibration.of(np.flatnonzero(calibration.targets[:, 0] <= HALF)))
    beyond = test.targets[:, 0] - HALF
    return np.array([gaze.x for gaze in test.track(model)])[(beyond >= 200) & (beyond <= 480)]
