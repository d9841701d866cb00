"""This module provides `Tracker`, which turns each frame into one person's `Gaze`.

A model is either *fitted* to pictures, by `edgegaze.fit`, or *taught* from nothing through `Tracker.learn`.
What `learn` adds to either is learnt *in use*. The *labels' units* are those of the calibration's targets.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from math import nan
from numbers import Real
from typing import Any

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.errors import InputError
from edgegaze.kernels.appearance.methods import GivenPlan
from edgegaze.kernels.appearance.pixels import PixelPlan
from edgegaze.kernels.appearance.posture import locate_head
from edgegaze.kernels.support.jit import bind
from edgegaze.kernels.trackers import learning
from edgegaze.kernels.trackers.track import WANTS_FACES, WANTS_POINT, forget_person
from edgegaze.personal.learner import Learner, without_learnt_samples
from edgegaze.personal.model import Model, PixelModel, TaughtModel, with_pixels
from edgegaze.personal.plans import pixel_plan
from edgegaze.personal.results import gaze_of
from edgegaze.records import Gaze, Status
from edgegaze.vision.crops import has_eye_shape, whole_picture
from edgegaze.vision.detectors import Detector
from edgegaze.vision.following import Follower
from edgegaze.vision.images import checked
from edgegaze.vision.network import Network
from edgegaze.vision.search import PacedDetector

ExternalEstimator = Callable[[Floats, Array], Array]
"""A function from the eye crops (E, rows, columns) and the head's offsets (6,) to the point (2,), in the
labels' units and before the correction for the head."""

_ADVICE = {
    Status.NO_FACE: "no face is in view: face the camera, with both eyes well inside the picture",
    Status.EYES_CLOSED: "the eyes are closed or hidden",
    Status.STALE: "the calibration no longer fits (other light, seat or person): "
    "unless the face is covered, add samples and train again or, if the model is from the browser, "
    "run edgegaze calibrate SOURCE -o MODEL --top-up",
    Status.MIRRORED: "the frames are mirror images of the calibration's: flip them, or calibrate again",
}
_UINT8 = np.dtype(np.uint8)


class Tracker:
    """Follows one person through frames or unrelated stills. Use one tracker to a thread.

    model:      without one, a `Gaze` has anyone's direction, head pose and openness, and no point
                until the tracker has been taught with `learn`
    detector:   `built-in`, which is the default, or `yunet`, which is downloaded once
    throttle:   for a live camera: while nobody is in view, hold the detector to a twentieth of a core
    estimator:  takes the place of the model's own estimator on pixels, for all eyes together
    directions: with a method other than `network`, read the angles and the openness too, which is slower

    Raises an `InputError` if `model` is not a model or `estimator` comes without one, and a `ModelError` if
    `estimator` comes with a model that was taught and so has no pixels.
    """

    def __init__(
        self,
        model: Model | None = None,
        detector: str | Detector | None = None,
        *,
        throttle: bool = False,
        estimator: ExternalEstimator | None = None,
        directions: bool = False,
    ) -> None:
        if not isinstance(model, Model | None):
            raise InputError(f"a tracker needs a model from edgegaze.load or fit, not {type(model).__name__}")
        if model is None and estimator:
            raise InputError("an estimator takes the place of a model's own, and so needs a model")
        self._model, self._was_given_model, self._shape = model, model is not None, tuple[int, ...]()
        self._estimator, self._given = estimator, GivenPlan(np.zeros(2, np.float32))
        if model and estimator:
            with_pixels(model, "another estimator")
        self._pixel_model = model if isinstance(model, PixelModel) else None
        given = self._given if estimator else None
        self._pixels = pixel_plan(self._pixel_model, given) if self._pixel_model else None
        self._has_learnt, has_face = False, not model or model.eyes == 2
        self.can_learn = not model or model.correction is not None
        """Whether `learn` can be called: with no model, and with one of the method `network`."""
        network = self.learner.network if self.can_learn else Network.shipped() if has_face else None
        ray = self.learner.plan.correction if self.can_learn else None
        self.follower = Follower(
            network, PacedDetector(detector if has_face else None, throttle), self._pixels, ray
        )
        self.follower.progress.needs_directions = directions or self.can_learn
        self.follower.progress.pauses = estimator is not None
        self._result: Any = self.follower.result.data

    def update(self, image: Bytes, time: float | None = None) -> Gaze:
        """Track one frame, and return its `Gaze`, whose `status` says whether it has an answer.

        image: a uint8 frame, grey (height, width) or BGR (height, width, 3)
        time:  a video frame's time in seconds, or None for a still

        Raises an `InputError` for an image of the wrong type or shape.
        """
        # The compiled code does not check its arguments, so nothing else may reach it.
        if type(image) is not np.ndarray or image.dtype is not _UINT8 or image.shape != self._shape:
            image = self._admitted(image)
        follower = self.follower
        outcome = follower.call(image, nan if time is None else float(time), *follower.plans)
        if outcome < 0:
            outcome = self._served(image, outcome)
        return gaze_of(self._result.tolist(), outcome)

    def learn(self, x: float, y: float) -> bool:
        """Teach the tracker that the person was looking at (x, y) in the last frame.

        x, y: in the model's units or, with no model, in any units that you then keep to

        A tracker with no model gives points once it has four different targets that are not on one line. Its
        first twenty samples are its calibration, and consecutive frames at one target count as one. A
        later point that is far from the answer counts only if others bear it out, and many in one place count
        as few. `model.save` keeps what has been learnt.

        Returns False if the frame had no answer, may be of someone other than a fitted model's person or has
        been learnt from already, or if the point is far off any screen. Raises an `InputError` unless the
        tracker `can_learn` and the point is two finite numbers.

        >>> for point in [(0, 0), (1, 0), (0.5, 0.5), (0, 1), (1, 1)]:
        ...     tracker.update(photograph_of_a_look_at(point))
        ...     tracker.learn(*point)
        >>> tracker.model.save("me.gaze")
        """
        if not self.can_learn:
            raise InputError("only a model of the method network can learn: calibrate or train one")
        if not all(isinstance(value, Real) and abs(value) < learning.LARGEST_LABEL for value in (x, y)):
            raise InputError(f"a point to learn is two finite numbers, not {x!r} and {y!r}")
        is_used = bool(self._learn(self.learner.packed, *self.follower.plans[:2], float(x), float(y)))
        self._has_learnt |= is_used
        return is_used

    def forget(self) -> None:
        """Undo all that has been learnt in use. A tracker that was made with no model has none again.

        Raises a `ModelError` for a model of format 2 in which use has replaced the calibration.
        """
        if self._was_given_model and (model := self.model) and model.correction:
            self._model = replace(model, correction=without_learnt_samples(model.correction))
            self.learner.load(self._model.learner().saved())
        elif not self._was_given_model:
            self._model = None
            self.learner.load(Learner(self.learner.network).saved())
        self._has_learnt = False
        forget_person.py_func(self.follower.progress)  # type: ignore[attr-defined]

    @property
    def model(self) -> Model | None:
        """The model, with all that `learn` has added, or None if there is no point to give yet.

        The one that the tracker was given never changes.
        """
        if self._has_learnt and self.learner.calibration.is_fitted:
            fitted, self._has_learnt = self._pixel_model, False
            self._model = (
                replace(fitted, correction=self.learner.correction())
                if fitted
                else TaughtModel.of(self.learner)
            )
        return self._model

    @cached_property
    def learner(self) -> Learner:
        """The correction's samples and estimator, in the arrays that the kernels work on."""
        return self._model.learner() if self._model else Learner(Network.shipped())

    @cached_property
    def _learn(self) -> Callable[..., bool]:
        """The compiled learning kernel, which is bound only when it is first needed."""
        return bind(learning.learn, self.learner.packed, *self.follower.plans[:2], 0.0, 0.0)

    @property
    def crops(self) -> Floats:
        """The last frame's eye crops, (eyes, rows, columns) float32, which the next frame overwrites.

        Raises an `InputError` unless the model was fitted to pictures.
        """
        return self._pixel_plan().crop.crops

    @property
    def locks_lost(self) -> int:
        """The number of times that a followed face could not be found again in the same frame."""
        return int(self.follower.search.losses)

    def head_offsets(self) -> Array:
        """Return the last frame's head less the calibration's usual one (6,), as the estimators take it.

        The entries are turn, nod, x and y in frame widths, the logarithm of the size, and roll in radians.
        Raises an `InputError` unless the model was fitted to pictures.
        """
        plan = self._pixel_plan()
        locate_head(plan.head, plan.evidence["head"][0])
        return plan.head.offsets.copy()

    def stages(self) -> tuple[Callable[..., int], Callable[[Bytes], int]]:
        """Return two functions that split `update` at the eye crops, for benchmarks.

        They check nothing, so give them only frames of the last one's shape and type. The second must follow
        the first if, and only if, that returns `WANTS_POINT`.
        """
        follower = self.follower
        follower.progress.pauses = True
        return follower.run, lambda image: follower.call(image, nan, *follower.plans)

    def advice(self, status: Status) -> str:
        """Return one line on what a refusal's `status` means and what to do about it, or "" for `ok`."""
        if self._model and self._model.eyes == 1 and status == Status.EYES_CLOSED:
            return (
                "the eye is closed or hidden, or the picture is not the crop of one eye that this model takes"
            )
        if status == Status.NO_FACE and self._shape and has_eye_shape(self._shape):
            return "no face is in view: this model takes whole faces, and these look like crops of one eye"
        return _ADVICE.get(status, "")

    def _admitted(self, given: Bytes) -> Bytes:
        """Return the `given` frame once it is checked, and prepare the kernels for its shape if that is new.

        Raises an `InputError` for a wrong type or shape, or for a crop of one eye whose aspect ratio is far
        from the calibration's.
        """
        image = checked(given)
        if image.shape == self._shape:
            return image
        if self._pixel_model and self._pixels and self._pixel_model.eyes == 1:
            aspect = self._pixel_model.head.aspect
            if not 0.7 < image.shape[1] / image.shape[0] / aspect < 1.4:
                raise InputError(
                    f"this model takes ready-cut crops of one eye, {aspect:.2g} times "
                    f"as wide as high, not pictures of {image.shape[1]}x{image.shape[0]}"
                )
            self._pixels.pose[:] = whole_picture(image.shape)
        self.follower.admit(image)
        self._shape = image.shape
        return image

    def _served(self, image: Bytes, outcome: int) -> int:
        """Serve the kernel's request for the detector or an outside estimator, and return the final outcome.

        `outcome` is the request, `WANTS_FACES` or `WANTS_POINT`, with which the kernel paused on `image`. If
        the detector or the estimator raises, the next frame starts afresh.
        """
        follower = self.follower
        try:
            outcome = follower.detect(image) if outcome == WANTS_FACES else outcome
            if outcome == WANTS_POINT and self._estimator:
                self._given.point[:] = self._estimator(self.crops, self.head_offsets())
            return follower.call(image, nan, *follower.plans) if outcome == WANTS_POINT else outcome
        finally:
            follower.progress.waits_for = 0

    def _pixel_plan(self) -> PixelPlan:
        """Return the pixel model's plan, or raise an `InputError` if there is none."""
        if self._pixels is None:
            raise InputError("this tracker has no model that was fitted to pictures")
        return self._pixels
