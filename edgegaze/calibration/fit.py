"""This module provides `fit`, which calibrates a personal model on labelled frames."""

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

import cv2
from numpy.typing import ArrayLike

from edgegaze.arrays import Bytes
from edgegaze.calibration.prepare import prepare
from edgegaze.calibration.settings import Settings
from edgegaze.calibration.solve import solve
from edgegaze.errors import InputError, OutOfMemoryError
from edgegaze.personal.model import Model, PixelModel
from edgegaze.vision.detectors import Detector


def fit(
    frames: Iterable[Bytes],
    targets: ArrayLike,
    method: str | None = None,
    *,
    detector: str | Detector | None = None,
    earlier: Model | None = None,
    **options: Any,
) -> PixelModel:
    """Calibrate on frames in which one person looks at known targets, and return the model.

    frames: N uint8 grey or BGR frames. They are read once, in turn, so they may come from a generator.
    targets: (N, 2), the point looked at in each frame, in any units. The model answers in the same ones.
    method: by default `network`, or `kernel` for crops of one eye
    detector: a face detector or its name, by default the built-in one
    earlier: a model whose labels are in the units of `targets`. With the method `network`, the samples that
        `Tracker.learn` has added to it are carried over into the new model.
    options: those of `edgegaze train`, as keywords; see `Settings`

    Raises an `InputError` for a bad argument, a `NoFaceError` if the same face is found in under half of the
    frames, a `CalibrationError` if the targets are too few or the eyes do not follow them, and an
    `OutOfMemoryError` if memory runs out.
    """
    if unknown := options.keys() - {field.name for field in fields(Settings)}:
        raise InputError(f"fit has no option {min(unknown)!r}")
    if not isinstance(earlier, Model | None):
        raise InputError(f"earlier must be a model, not {type(earlier).__name__}")
    settings = Settings(method="network" if method is None else method, **options)
    try:
        examples = prepare(frames, targets, settings, detector)
        if settings.method == "network" and not examples.templates:
            if method:
                raise InputError("the method network takes whole faces: for crops of one eye, choose kernel")
            settings = replace(settings, method="kernel")
        return solve(examples, settings, earlier)
    except (MemoryError, cv2.error) as error:
        if isinstance(error, cv2.error) and error.code != cv2.Error.StsNoMem:
            raise
        raise OutOfMemoryError("out of memory: close other programs, or train on fewer pictures") from error
