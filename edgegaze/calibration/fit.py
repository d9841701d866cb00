"""From labelled frames to a model."""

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
    """Calibrate on uint8 grey or BGR frames, in each of which the person looks at a row of targets (N, 2).

    Frames are read once, in turn, so they may come from a generator. The method is by default `network`, or
    `kernel` for crops of one eye. The new model keeps what an `earlier` one, with labels in the same units,
    has learnt in use. `options` are those of `edgegaze train`, as keywords.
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
