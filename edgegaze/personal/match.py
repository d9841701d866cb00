"""This module aligns a person's templates to a picture, from a start too far off for plain tracking.

A *template* is the person's mean face on a grid (see `template`). A *pose* is the eight numbers that place a
face in a picture.
"""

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
    """The result of aligning a template to a picture."""

    correlation: float
    """The template correlation at that pose, which is 1 for a perfect fit."""
    pose: Array
    """(POSE_SIZE,), as `kernels.appearance.follow` defines it."""


class Matcher:
    """Aligns a face from coarse to fine, by the Lucas-Kanade method of `kernels.appearance.follow`.

    coarse:  the template that is aligned first, because it converges from farther off
    fine:    the template that gives the final pose and correlation
    settled: the step, in eye distances, under which the fine alignment stops

    Its methods take a uint8 `image` and a `start` pose (POSE_SIZE,), which they do not change.
    """

    def __init__(self, coarse: Template, fine: Template, settled: float = FINELY_SETTLED) -> None:
        self._coarse, self._fine, self._canvas = coarse.plan(), fine.plan(), face_canvas()
        self._settled = settled
        self._align = bind(align, any_layout(), self._fine, np.zeros(POSE_SIZE), 0.0, self._canvas)

    def refine(self, image: Bytes, start: Array) -> Match:
        """Return the fine template's best match within about 0.1 eye distances of `start`."""
        pose = start.copy()
        return Match(self._align(image, self._fine, pose, self._settled, self._canvas), pose)

    def align_from_eyes(self, image: Bytes, start: Array) -> Match:
        """Return the best match within twice the range of `refine`, by aligning the coarse template first."""
        pose = start.copy()
        self._align(image, self._coarse, pose, COARSELY_SETTLED, self._canvas)
        return self.refine(image, pose)

    def search(self, image: Bytes, start: Array, reach: float, good: float = 1.0) -> Match:
        """Return the best match in a wider search over position and size.

        reach: how far from `start` to search, in eye distances. The size may differ by about a quarter.
        good:  the correlation at which the search stops early
        """
        best = self.align_from_eyes(image, start)
        upright = np.r_[start[:STRETCH], np.zeros(POSE_SIZE - STRETCH)]
        # The face is sought at the starting size, then 15% smaller, then 17% larger.
        for growth in (0.0, -0.15, 0.17):
            if best.correlation >= good or not reach:
                break
            for peak in self._peaks(image, poses.moved(upright, growth * np.eye(POSE_SIZE)[A]), reach):
                best = max(best, self.align_from_eyes(image, peak), key=lambda match: match.correlation)
        return best

    def _peaks(self, image: Bytes, centre: Array, reach: float) -> Iterator[Array]:
        """Yield the poses of the coarse template's two best peaks, within `reach` of `centre`."""
        steps = round(reach / self._coarse.cell)
        scores = np.zeros((2 * steps + 1, 2 * steps + 1), np.float32)
        self._scan(image, self._coarse, centre, self._canvas, scores)
        for _ in range(2):
            row, column = np.unravel_index(scores.argmax(), scores.shape)
            # The peak's neighbourhood is suppressed, so that the next peak is a different one.
            scores[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = -1
            peak = centre.copy()
            peak[[X, Y]] += np.array([column - steps, row - steps]) * self._coarse.cell * poses.size(centre)
            yield peak

    @cached_property
    def _scan(self) -> Callable[..., None]:
        """The compiled sliding-window correlation, which is bound only when a search first needs it."""
        return bind(
            scan, any_layout(), self._coarse, np.zeros(POSE_SIZE), self._canvas, np.zeros((2, 2), "f")
        )
