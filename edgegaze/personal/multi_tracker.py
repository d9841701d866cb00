"""This module provides `MultiTracker`, which turns each frame into a `Gaze` for every face in it."""

import logging
from math import nan

from edgegaze.arrays import Bytes
from edgegaze.errors import InputError
from edgegaze.kernels.support.jit import bind
from edgegaze.kernels.trackers import owner
from edgegaze.kernels.trackers.results import OUTCOME
from edgegaze.personal.model import Model
from edgegaze.personal.results import MEANINGS, gaze_of
from edgegaze.personal.tracker import Tracker
from edgegaze.records import Gaze, Gazes, Status
from edgegaze.vision.crowd import Crowd
from edgegaze.vision.detectors import Detector, open_detector
from edgegaze.vision.second_detector import LEAST_YUNET_SCORE

log = logging.getLogger(__name__)

MOST_FACES = 64
"""The most faces that are followed at once. Raising it takes more memory, and more time in a larger crowd."""
_OUTCOMES = {meaning: outcome for outcome, meaning in MEANINGS.items()}


class MultiTracker:
    """Follows every face in view, up to 64, through frames or unrelated stills. Use one tracker to a thread.

    model:    without one, each `Gaze` has a direction, a head pose, openness and `looking`, and no point.
              With one, the face that matches it best has a point too.
    detector: `built-in`, which is the default, or `yunet`, which is downloaded once and searches beside it

    A face keeps its number through crossings, and while it is hidden for up to two seconds.
    """

    def __init__(self, model: Model | None = None, detector: str | Detector | None = None) -> None:
        self._crowd = Crowd(
            MOST_FACES, open_detector(detector, LEAST_YUNET_SCORE) if isinstance(detector, str) else detector
        )
        self._results, self._count, self._has_warned = self._crowd.plan.results, 0, False
        self._tracker: Tracker | None = None
        self._first: int | None = None
        """The number of the calibrated person's face or, without a model, of the face that events are
        about."""
        if model is not None:
            self._answer_with(Tracker(model, directions=True))

    @classmethod
    def around(cls, tracker: Tracker) -> "MultiTracker":
        """Return a tracker of every face, which takes over `tracker` for the calibrated person's points.

        Raises an `InputError` if that tracker's model takes ready-cut crops of one eye.
        """
        every = cls(None, tracker.follower.detector.detector)
        if tracker.model is not None:
            every._answer_with(tracker)
        return every

    @property
    def is_full(self) -> bool:
        """Whether more faces are in view than can be followed. `update` logs a warning the first time."""
        return self._crowd.is_full

    def update(self, image: Bytes, time: float | None = None) -> tuple[Gaze, ...]:
        """Track one frame, and return a `Gaze` for each face, in the order of their numbers.

        image: a uint8 frame, grey (height, width) or BGR (height, width, 3)
        time:  a video frame's time in seconds, or None for a still

        A face that shows no eye, as in profile, has the status `no_face`, with its number and its head's
        pose. Raises an `InputError` for an image of the wrong type or shape.
        """
        self._count = count = self._crowd.update(image, time)
        if self._tracker:
            gaze, result = self._tracker.update(image, time), self._tracker.follower.result
            row = self._take_result(self._crowd.packed, count, result, _OUTCOMES[gaze.status, gaze.caution])
            self._first = (
                None if row < 0 else int(self._crowd.plan.tracks["number"][self._crowd.plan.order[row]])
            )
        if count == MOST_FACES and self.is_full and not self._has_warned:
            log.warning("more than %d faces are in view: the others are left out", MOST_FACES)
            self._has_warned = True
        return tuple([gaze_of(row[:OUTCOME], int(row[OUTCOME])) for row in self._results[:count].tolist()])

    def update_together(self, image: Bytes, time: float | None = None) -> Gazes:
        """Track one frame as `update` does, and return the main face's gaze with the rest as its `others`.

        It is for outputs that are about one person. With a model, the main face is the calibrated person's.
        Without one it is the largest, and stays the same one for as long as that keeps its number. If it is
        not in view, the status is `no_face`.
        """
        gazes, plan = self.update(image, time), self._crowd.plan
        if not self._tracker and gazes and self._first not in plan.tracks["number"].tolist():
            self._first = gazes[plan.tracks["size"][plan.order[: len(gazes)]].argmax()].face
        nobody = Gaze(nan, nan, Status.NO_FACE, confidence=0.0 if self._tracker else nan)
        together = Gazes(*next((gaze for gaze in gazes if gaze.face == self._first), nobody))
        together.others = tuple(gaze for gaze in gazes if gaze.face != self._first)
        return together

    def _answer_with(self, tracker: Tracker) -> None:
        """Attach the single-face `tracker` that gives the calibrated person's points.

        It runs no detector of its own: it starts from the largest faces that this tracker has found. Raises
        an `InputError` if its model takes crops of one eye.
        """
        follower, crowd = tracker.follower, self._crowd.packed
        if follower.finding is None:
            raise InputError("this model takes ready-cut crops of one eye, and cannot follow several faces")
        offer = bind(owner.offer_faces, crowd, 0, follower.plans[1])
        follower.offer_seeds = lambda: offer(crowd, self._count, follower.plans[1])
        self._tracker, self._take_result = tracker, bind(owner.take_result, crowd, 0, follower.result, 0)
