"""This module runs the tracker's compiled call on frames, and the detector when that call asks for it.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
"""

from collections.abc import Callable, Iterable
from math import inf, nan
from typing import Any

import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.kernels.appearance.pixels import PixelPlan
from edgegaze.kernels.correction.plan import CorrectionPlan
from edgegaze.kernels.support.clock import new_clock
from edgegaze.kernels.support.jit import bind
from edgegaze.kernels.support.packing import Packed
from edgegaze.kernels.support.state import new_record
from edgegaze.kernels.trackers import finding
from edgegaze.kernels.trackers.finding import FOLLOWING, MOST_SEEDS, FindingPlan
from edgegaze.kernels.trackers.lids import new_lids
from edgegaze.kernels.trackers.looking import LOOKING
from edgegaze.kernels.trackers.results import EYES, RESULT_SIZE
from edgegaze.kernels.trackers.smoothing import new_smoother
from edgegaze.kernels.trackers.track import PROGRESS, WANTS_FACES, TrackPlan, track
from edgegaze.vision import pose as poses
from edgegaze.vision.images import any_layout, grey
from edgegaze.vision.network import Network
from edgegaze.vision.search import PacedDetector


def finding_plan(network: Network, pixels: PixelPlan | None) -> FindingPlan:
    """Return the state with which the kernels find and follow a face, using `network`.

    It shares the sampling canvas of `pixels`, if that is given.
    """
    # One canvas for both leaves less to fetch after the caches have cooled between two frames.
    plan = network.plan()._replace(canvas=pixels.canvas) if pixels else network.plan()
    face_crops = np.zeros((2, len(plan.face_input)), np.float32)
    faces, seeds = np.zeros(3, finding.FACE), np.zeros((MOST_SEEDS, 4))
    return FindingPlan(plan, np.zeros(1, finding.SEARCH), faces, face_crops, seeds)


class Follower:
    """Follows one face with the kernel `track`, which leaves each frame's numbers in `result`.

    The kernel checks nothing, so `admit` must see each new shape of image first.

    network: the gaze network, or None for frames that show one eye and no face
    detector: finds faces when the kernel asks for them
    pixels: the plan of the model's pixel estimator, if it has one
    ray: the plan of the gaze ray's correction, if there is one
    """

    def __init__(
        self,
        network: Network | None,
        detector: PacedDetector,
        pixels: PixelPlan | None = None,
        ray: Packed[CorrectionPlan] | None = None,
    ) -> None:
        self.progress, self.result = new_record(PROGRESS), np.zeros(RESULT_SIZE)
        self.finding = finding_plan(network, pixels) if network else None
        self.search = self.finding.search.view(np.recarray)[0] if self.finding else new_record(finding.SEARCH)
        states = new_clock().base, new_lids().base, np.zeros(1, LOOKING)
        common = TrackPlan(self.progress.base, *states, new_smoother(), self.result)
        self.plans: list[Any] = [plan and Packed(plan) for plan in (common, self.finding, pixels)] + [ray]
        self.detector = detector
        self.call: Callable[..., int] = track
        self.offer_seeds: Callable[[], None] | None = None
        """If set, it is called in place of the detector, where the frame's faces are known already."""

    @property
    def seeds(self) -> Array:
        """The detector's rough x and y of both eyes (N, 4), in pixels, if the last frame asked for any."""
        return (
            self.finding.seeds[: self.search.seeds] if self.finding and self.search.has_asked else np.empty(0)
        )

    def admit(self, image: Bytes) -> None:
        """Bind the kernel for frames like `image`, grey or BGR, and make the next search due at once."""
        self.call = bind(track, any_layout(image.ndim), 0.0, *self.plans)
        self.detector.succeeded()

    def run(self, image: Bytes, time: float = nan) -> int:
        """Track `image` at `time` seconds, NaN for a still, and run the detector if the kernel asks.

        Returns the kernel's outcome, or its request for a point from an outside estimator.
        """
        outcome = self.call(image, time, *self.plans)
        return self.detect(image) if outcome == WANTS_FACES else outcome

    def find(self, image: Bytes) -> Array | None:
        """Return the pose (8,) of the largest face in the still `image`, or None if there is none.

        The previous face's place is tried as well as the detector's.
        """
        self.admit(image)
        self.search.is_unfamiliar, self.search.searched_at = True, -inf
        self.run(image)
        eyes = self.result[EYES : EYES + 4].reshape(2, 2)
        return poses.from_eyes(eyes) if self.search.state == FOLLOWING else None

    def detect(self, image: Bytes) -> int:
        """Answer the kernel's request for the faces in `image`, and return its next outcome.

        While no face is followed, the paced detector may skip the search.
        """
        if self.offer_seeds:
            self.offer_seeds()
            return self.call(image, nan, *self.plans)
        is_due = self.search.state == FOLLOWING or self.detector.is_due(image)
        outcome = self._offer(image, self.detector.faces(grey(image)) if is_due else ())
        if self.search.state == FOLLOWING:
            self.detector.succeeded()
        elif is_due:
            self.detector.failed(image)
        return outcome

    def _offer(self, image: Bytes, passes: Iterable[list[Array]]) -> int:
        """Give the kernel each pass's rough poses in turn until it wants no more, and return its outcome."""
        assert self.finding
        outcome, passes = WANTS_FACES, iter(passes)
        while outcome == WANTS_FACES:
            found = next(passes, None)
            seeds = [poses.places(pose) for pose in found or ()][:MOST_SEEDS]
            # They are as precise as the C library's, so that the two can be compared bit for bit.
            self.finding.seeds[: len(seeds)] = np.array(seeds, np.float32).reshape(-1, 4)
            self.search.seeds, self.search.is_last_pass = len(seeds), found is None
            outcome = self.call(image, nan, *self.plans)
        return outcome
