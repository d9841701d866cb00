"""Matching a person's templates to a picture, from a start that is too far off to follow from."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.kernels.appearance.follow import (
    COARSELY_SETTLED,
    FINELY_SETTLED,
    POSE_SIZE,
    STRETCH,
    A,
    X,
    Y,
    align,
    scan,
)
from edgegaze.kernels.support.jit import bind
from edgegaze.personal.template import Template, face_canvas
from edgegaze.vision import pose as poses
from edgegaze.vision.images import any_layout


class Match(NamedTuple):
    correlation: float
    pose: Array


class Matcher:
    """Matches a coarse template, whose reach is wide, and then a fine one."""

    def __init__(self, coarse: Template, fine: Template, settled: float = FINELY_SETTLED) -> None:
        self._coarse, self._fine, self._canvas = coarse.plan(), fine.plan(), face_canvas()
        self._settled = settled
        self._align = bind(align, any_layout(), self._fine, np.zeros(POSE_SIZE), 0.0, self._canvas)

    def refine(self, image: Bytes, start: Array) -> Match:
        """The best match within about 0.1 eye distances of `start`."""
        pose = start.copy()
        return Match(self._align(image, self._fine, pose, self._settled, self._canvas), pose)

    def approach(self, image: Bytes, start: Array) -> Match:
        """As `refine`, from twice as far."""
        pose = start.copy()
        self._align(image, self._coarse, pose, COARSELY_SETTLED, self._canvas)
        return self.refine(image, pose)

    def search(self, image: Bytes, start: Array, reach: float, good: float = 1.0) -> Match:
        """The best match within `reach` eye distances and a quarter in size, or the first that is `good`."""
        best = self.approach(image, start)
        upright = np.r_[start[:STRETCH], np.zeros(POSE_SIZE - STRETCH)]
        for growth in (0.0, -0.15, 0.17):
            if best.correlation >= good or not reach:
                break
            for peak in self._peaks(image, poses.moved(upright, growth * np.eye(POSE_SIZE)[A]), reach):
                best = max(best, self.approach(image, peak), key=lambda match: match.correlation)
        return best

    def _peaks(self, image: Bytes, centre: Array, reach: float) -> Iterator[Array]:
        steps = round(reach / self._coarse.cell)
        scores = np.zeros((2 * steps + 1, 2 * steps + 1), np.float32)
        self._scan(image, self._coarse, centre, self._canvas, scores)
        for _ in range(2):
            row, column = np.unravel_index(scores.argmax(), scores.shape)
            scores[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = -1
            peak = centre.copy()
            peak[[X, Y]] += np.array([column - steps, row - steps]) * self._coarse.cell * poses.size(centre)
            yield peak

    @cached_property
    def _scan(self) -> Callable[..., None]:
        return bind(
            scan, any_layout(), self._coarse, np.zeros(POSE_SIZE), self._canvas, np.zeros((2, 2), "f")
        )
