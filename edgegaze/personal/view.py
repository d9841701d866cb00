"""What the camera saw in calibration, to compare later frames with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.errors import InputError
from edgegaze.estimators.checks import adopt_arrays
from edgegaze.kernels.appearance.mirror import COLUMNS, ROWS, describe_room, new_room, sameness
from edgegaze.kernels.support.jit import bind
from edgegaze.personal.posture import HeadRange
from edgegaze.vision.images import any_layout

STEADY = 0.6


@dataclass(frozen=True)
class CameraView:
    width: int
    """Of the frames, in pixels."""
    room: Floats
    """As `room_edges` gives them. All 0 if the room did not keep still."""

    def __post_init__(self) -> None:
        if adopt_arrays(self, room="3RC") != {"R": ROWS, "C": COLUMNS} or not 0 < self.width < 2**31:
            raise InputError("the camera's view has the wrong shape")

    @classmethod
    def learn(cls, width: int, rooms: Sequence[Floats]) -> "CameraView":
        room = np.median(rooms, axis=0)
        return cls(width, room * (np.percentile([sameness(room, seen) for seen in rooms], 10) > STEADY))


def frames_of(head: HeadRange, view: CameraView | None) -> tuple[float, float]:
    """The calibration's, as `kernels.appearance.posture.field_width` takes them."""
    return float(head.aspect), float(view.width if view else 0)


def room_edges(image: Bytes, pose: Array) -> Floats:
    """(3, ROWS, COLUMNS), as the tracker describes the room in a grey frame."""
    plan = new_room()
    bind(describe_room, any_layout(), pose, plan)(image, pose, plan)
    return plan.edges
