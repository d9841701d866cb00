"""This module runs the compiled tracker of many faces on frames."""

from collections.abc import Callable
from math import nan
from typing import Any

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.kernels.networks.detection import SMALLEST_SIZE
from edgegaze.kernels.support.clock import CLOCK
from edgegaze.kernels.support.jit import bind
from edgegaze.kernels.support.packing import Packed
from edgegaze.kernels.trackers import crowd, search_schedule
from edgegaze.kernels.trackers.crowd import CrowdPlan
from edgegaze.kernels.trackers.lids import LIDS
from edgegaze.kernels.trackers.looking import LOOKING
from edgegaze.kernels.trackers.results import OUTCOME
from edgegaze.kernels.trackers.search_schedule import MOTION_SHAPE, SchedulePlan
from edgegaze.kernels.trackers.tracks import THUMBNAIL_SHAPE, TRACK
from edgegaze.records import no_colour
from edgegaze.vision.detector_network import DetectorNetwork
from edgegaze.vision.detectors import BuiltIn, Detector
from edgegaze.vision.images import any_layout, checked, row_major
from edgegaze.vision.network import Network
from edgegaze.vision.second_detector import SecondDetector

MEMORY_SECONDS = 2.0
"""The default seconds for which a hidden face keeps its number. Raising it bridges longer occlusions."""
MOST_TILES = 4096
"""The most search tiles, enough for faces of 12 pixels in an 8K frame. Larger frames are searched for larger
faces only. Raising it costs memory.
"""


def crowd_plan(most_faces: int, memory_seconds: float = MEMORY_SECONDS) -> Packed[CrowdPlan]:
    """Return the state of a tracker of up to `most_faces` that has seen nothing.

    A hidden face keeps its number for `memory_seconds`.
    """
    most_found = 2 * most_faces
    schedule = SchedulePlan(
        schedule=np.zeros(1, search_schedule.SCHEDULE),
        tiles=np.zeros(MOST_TILES, search_schedule.TILE),
        levels=np.zeros((2, *MOTION_SHAPE), np.float32),
        motion=np.zeros(MOTION_SHAPE, np.uint8),
        is_masked=np.zeros(MOTION_SHAPE, bool),
    )
    plan = CrowdPlan(
        crowd=np.zeros(1, crowd.CROWD),
        clock=np.zeros(1, CLOCK),
        tracks=np.zeros(most_faces, TRACK),
        thumbnails=np.zeros((most_faces, *THUMBNAIL_SHAPE), np.float32),
        eye_clocks=np.zeros(most_faces, CLOCK),
        lids=np.zeros(most_faces, LIDS),
        looking=np.zeros(most_faces, LOOKING),
        results=np.zeros((most_faces, OUTCOME + 1)),
        order=np.zeros(most_faces, np.int64),
        new_thumbnails=np.zeros((most_found, *THUMBNAIL_SHAPE), np.float32),
        memory_seconds=float(memory_seconds),
        network=Packed(Network.shipped().plan()),
        detector=DetectorNetwork.shipped().plan(most_found),
        schedule=Packed(schedule),
    )
    plan.crowd["smallest"] = SMALLEST_SIZE
    return Packed(plan)


class Crowd:
    """Follows up to `most_faces` through frames. After each `update`, `plan` holds their tracks and results.

    The built-in detector always searches. Any other `detector` adds to what it finds. A hidden face keeps its
    number for `memory_seconds`.
    """

    def __init__(
        self,
        most_faces: int,
        detector: Detector | None = None,
        memory_seconds: float = MEMORY_SECONDS,
    ) -> None:
        self.packed = crowd_plan(most_faces, memory_seconds)
        self.plan = self.packed.plan
        self._second = (
            SecondDetector(detector, self.plan) if detector and detector.name != BuiltIn.name else None
        )
        self._kernels: dict[int, Any] = {}

    @property
    def is_full(self) -> bool:
        """Whether the last frame showed more faces than can be followed."""
        return bool(self.plan.crowd["is_full"][0])

    def update(
        self,
        image: Bytes,
        time: float | None = None,
        *,
        reads_eyes: bool = True,
        colour: Callable[[], Bytes | None] = no_colour,
    ) -> int:
        """Track one frame, and return how many faces are in view.

        image: uint8, grey (height, width) or BGR (height, width, 3). Anything else raises an `InputError`.
        time: the frame's time in seconds, or None for a still
        reads_eyes: whether the faces' `results` are written, besides their tracks
        colour: returns the BGR version of a grey `image`, or None, for the second detector
        """
        image, time = row_major(checked(image)), nan if time is None else float(time)
        if image.ndim not in self._kernels:
            frame = any_layout(image.ndim)
            self._kernels[image.ndim] = (
                bind(crowd.find_faces, frame, time, self.packed),
                bind(crowd.finish_frame, frame, self.packed, True),
            )
        find_faces, finish_frame = self._kernels[image.ndim]
        find_faces(image, time, self.packed)
        if self._second:
            self._second.add_faces(image, colour)
        return int(finish_frame(image, self.packed, reads_eyes))
