"""This module prepares the subject of a benchmark: a model, a detector, and frames held in memory.

The frames are called a *clip*. A *shot* is a rendered frame with its true gaze. A model of *ready-cut eyes*
takes pictures that are already crops of one eye, and so seeks no face.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import cv2
import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.calibration.fit import fit
from edgegaze.errors import InputError
from edgegaze.kernels.trackers.learning import LARGEST_LABEL
from edgegaze.personal.model import Model, PixelModel
from edgegaze.personal.tracker import Tracker
from edgegaze.records import Status
from edgegaze.sources import Source
from edgegaze.synthetic import Scene, Shot, calibration_shots, grid_targets, performance
from edgegaze.vision.detectors import Detector

USUAL_SIZE = (640, 480)
"""The default width and height of synthetic frames, in pixels. Raising them times larger frames."""
USUAL_RATE = 30.0
"""Frames a second, where a source gives no rate. Raising it leaves less idle time between paced frames."""
CLIP_FRAMES = 90
"""The most frames in a clip. Raising it times more varied frames, and takes more memory."""
CLIP_BYTES = 64 << 20
"""The bytes at which a clip ends. Raising it holds more large frames, but a Pi Zero 2 has only 512 MB."""


@dataclass(frozen=True)
class Subject:
    """What a benchmark runs: a `model` or None, a `clip` of grey frames (H, W), and a face `detector`."""

    model: Model | None
    clip: list[Bytes]
    detector: Detector

    @property
    def has_face(self) -> bool:
        """Whether the frames show whole faces, and not ready-cut eyes."""
        return self.model is None or self.model.eyes == 2

    def tracker(self, **options: Any) -> Tracker:
        """Return a `Tracker` with these `options` that has already been run over the clip backward.

        Its kernels are therefore compiled, and it is locked on to the first frame's face.
        """
        tracker = Tracker(self.model, self.detector, **options)
        for image in reversed(self.clip):
            tracker.update(image)
        return tracker

    def answered(self) -> "Subject":
        """Return the subject without the frames before its first gaze, in which there is nothing to follow.

        Raises an `InputError` if no frame gets a gaze.
        """
        tracker = Tracker(self.model, self.detector)
        for number, image in enumerate(self.clip):
            if (status := tracker.update(image).status) == Status.OK:
                return replace(self, clip=self.clip[number:])
        raise InputError(
            f"none of {len(self.clip)} frames was answered: {tracker.advice(status)}; "
            "--only stages needs no face"
        )


def clip_of(source: Source) -> list[Bytes]:
    """Return copies of the `source`'s next frames, up to a clip's limits, or none at the end of a file."""
    clip = []
    for frame in source:
        clip.append(frame.image.copy())
        if len(clip) >= min(CLIP_FRAMES, CLIP_BYTES / frame.image.size):
            break
    return clip


def synthetic(
    detector: Detector, size: tuple[int, int] = USUAL_SIZE, method: str = "network", **options: Any
) -> Subject:
    """Return a clip of the synthetic person looking about, with a model that is calibrated on them.

    `size` is the frames' width and height in pixels. `detector`, `method` and `options` are passed to `fit`.
    """
    return Subject(_model(detector.name, size, method, **options), _performance(size), detector)


def with_estimator_of(model: Model, subject: Subject) -> Subject:
    """Return the synthetic `subject` with the crops and estimators of a `model` of another face.

    The subject keeps its own face templates, so that its face can be followed, while a frame costs what it
    would with `model`. Raises an `InputError` if the model takes ready-cut eyes.
    """
    if model.eyes != 2:
        raise InputError("a model of ready-cut eyes needs a source of such pictures: name one after bench")
    own = subject.model
    if not (isinstance(model, PixelModel) and isinstance(own, PixelModel)):
        return replace(subject, model=model)
    joined = replace(
        own,
        method=model.method,
        crop=model.crop,
        area=model.area,
        estimators=model.estimators,
        correction=model.correction,
        # The model was fitted to another face, so its answers would be refused as no better than a blind
        # guess. A huge baseline error prevents that.
        trust=own.trust._replace(errors=(LARGEST_LABEL**2, *model.trust.errors[1:])),
    )
    return replace(subject, model=joined)


@cache
def _model(detector: str, size: tuple[int, int], method: str, **options: Any) -> Model:
    """Return a model that is fitted to the synthetic calibration shots."""
    images, targets, _, _ = zip(*_calibration(size), strict=True)
    return fit(images, targets, method, detector=detector, **options)


@cache
def _calibration(size: tuple[int, int]) -> list[Shot]:
    """Return a synthetic shot of each target in the calibration grid."""
    return list(calibration_shots(Scene(size=size), grid_targets(), 1))


@cache
def _performance(size: tuple[int, int]) -> list[Bytes]:
    """Return a clip of the synthetic person looking about."""
    frames = max(2, min(CLIP_FRAMES, CLIP_BYTES // (size[0] * size[1])))
    shots = performance(Scene(size=size), frames / USUAL_RATE, USUAL_RATE)
    return [moving_frame(shot.image, number, size[0] / USUAL_SIZE[0]) for number, shot in enumerate(shots)]


def moving_frame(image: Bytes, number: int, scale: float = 1.0) -> Bytes:
    """Return a grey `image` (H, W) rotated, shifted and with noise added, as frame `number` of a clip.

    The motion is sinusoidal: up to 3 degrees, and 20 pixels across and 8 down times `scale`. The noise has a
    sigma of 6 grey levels. A face that did not move would be followed unrealistically fast.
    """
    height, width = image.shape
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), 3 * np.sin(number / 17), 1)
    warp[:, 2] += 20 * scale * np.sin(number / 14), 8 * scale * np.sin(number / 19)
    moved = cv2.warpAffine(image, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
    noisy = moved + np.random.default_rng(number).normal(0, 6, image.shape)
    return noisy.round().clip(0, 255).astype(np.uint8)
