"""This module records the calibration's frame size and background, to detect mirrored or cropped frames.

The *room* is the background: maps of its edges, on a coarse grid of cells over the frame.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.errors import InputError
from edgegaze.estimators.checks import adopt_arrays
from edgegaze.kernels.appearance.mirror import (
    COLUMNS,
    ROWS,
    background_orientation_score,
    describe_background,
    new_background,
)
from edgegaze.kernels.support.jit import bind
from edgegaze.personal.posture import HeadRange
from edgegaze.vision.images import any_layout

STEADY = 0.6
"""The agreement with the median background that nine frames in ten must exceed for the background to be kept.
It is a `background_orientation_score`, from -1 to 1. Raising it discards more backgrounds.
"""


@dataclass(frozen=True)
class CameraView:
    """The camera's view in calibration. Making one raises an `InputError` for a wrong shape or width."""

    width: int
    """The frames' width in pixels."""
    room: Floats
    """(3, ROWS, COLUMNS): the background's edges, from `background_edges`. All 0 if it did not keep still."""

    def __post_init__(self) -> None:
        if adopt_arrays(self, room="3RC") != {"R": ROWS, "C": COLUMNS} or not 0 < self.width < 2**31:
            raise InputError("the camera's view has the wrong shape")

    @classmethod
    def learn(cls, width: int, rooms: Sequence[Floats]) -> "CameraView":
        """Return the view of frames `width` pixels wide, from the median of their `background_edges` in
        `rooms`."""
        room = np.median(rooms, axis=0)
        return cls(
            width,
            room * (np.percentile([background_orientation_score(room, seen) for seen in rooms], 10) > STEADY),
        )


def frames_of(head: HeadRange, view: CameraView | None) -> tuple[float, float]:
    """Return the calibration frames' aspect ratio, and their width in pixels or 0 if there is no `view`.

    `kernels.appearance.posture.field_width` takes this pair.
    """
    return float(head.aspect), float(view.width if view else 0)


def background_edges(image: Bytes, pose: Array) -> Floats:
    """Return the background's edges (3, ROWS, COLUMNS) in a grey `image`, as the tracker describes them.

    The cells that the person may cover, given the face's `pose`, are 0.
    """
    plan = new_background()
    bind(describe_background, any_layout(), pose, plan)(image, pose, plan)
    return plan.edges
