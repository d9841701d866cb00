"""This module times each method at each crop size, and Numba beside NumPy and ONNX Runtime.

The *subject* is what is timed: a model, a detector and a *clip*, which is a list of grey frames in memory. A
*method* is the kind of estimator that a model is fitted with, and a *back end* is the library that runs it.
The tracker's *follow* stage runs up to the eye crops, and its *estimate* stage turns them into a point. A
model's *correction* is the regression, fitted to one person, from the networks' gaze rays to screen points.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from edgegaze.arrays import Array, Floats
from edgegaze.bench.frames import ESTIMATE, collect_times, looped, stages, timed, whole_frames
from edgegaze.bench.results import WHOLE, Timing
from edgegaze.bench.subject import Subject
from edgegaze.calibration.settings import PAPER_CROPS
from edgegaze.errors import InputError, SetupError
from edgegaze.exporters.contract import exported_estimator
from edgegaze.exporters.runtime import onnx_estimator
from edgegaze.kernels.imaging.normalise import FLOOR, LEAST_VARIANCE
from edgegaze.kernels.trackers.results import ANSWERED
from edgegaze.kernels.trackers.track import WANTS_POINT
from edgegaze.personal.model import JOINT_METHODS, Model, PixelModel
from edgegaze.personal.tracker import ExternalEstimator, Tracker
from edgegaze.synthetic import Scene, Shot, calibration_shots

VARIANTS: list[dict[str, Any]] = [
    {"method": "network"},
    *({"method": name, **size} for name in ("kernel", "min-norm") for size in ({"crop": PAPER_CROPS[0]}, {})),
    {"method": "min-norm", "pupil_centred": True},
    *({"method": method, "crop": crop} for method in ("bilinear", "pca") for crop in PAPER_CROPS),
]
"""The options with which each compared model is fitted."""
TARGETS = 40
"""Random targets on which a method's error is measured. Raising it steadies the error, and takes longer."""
TURN = 100
"""Calls that a back end makes before the next has its turn. Raising it interleaves them less finely."""


def title(model: Model | None) -> str:
    """Return a few words that name a `model`'s method and crop."""
    if not isinstance(model, PixelModel) or model.method == "network":
        return model.method if model else "none"
    crop = model.crop
    return f"{model.method} {crop.columns}x{crop.rows}{', pupil-centred' * crop.pupil_centred}"


def kilobytes(model: Model) -> float:
    """Return the size of a `model`'s saved file, in kilobytes."""
    with TemporaryDirectory() as scratch:
        model.save(path := Path(scratch, "model.gaze"))
        return path.stat().st_size / 1000


def method(subject: Subject, count: int) -> Iterator[Timing]:
    """Yield the timings of the `subject`'s model over `count` frames.

    One row is for whole frames, and a model without a correction has another for its estimate stage.
    """
    assert subject.model
    name, tracker = title(subject.model), subject.tracker()
    if answered := collect_times(whole_frames(tracker, subject.clip), count)[WHOLE]:
        note = f"{errors(subject)}; {kilobytes(subject.model):.0f} KB"
        yield Timing.of("Methods, whole frame", name, answered, note)
    if not subject.model.correction and (
        estimating := collect_times(stages(subject.tracker(), subject.clip), count)[ESTIMATE]
    ):
        yield Timing.of("Methods, estimate", name, estimating)


def errors(subject: Subject) -> str:
    """Return text with the `subject`'s mean error in degrees, for a still and a moving synthetic head.

    It also gives the share of frames that were refused.
    """
    parts = []
    for name, is_moving in (("still", False), ("moving", True)):
        tracker, shots = Tracker(subject.model, subject.detector), _trial(is_moving)
        points = np.array([tracker.update(shot.image)[:2] for shot in shots])
        degrees = Scene().degrees(points, [shot.target for shot in shots])
        refused = int(np.isnan(degrees).sum())
        mean = f"{np.nanmean(degrees):.1f}°" if refused < TARGETS else "no answer"
        parts.append(f"{mean} {name}" + f" ({refused / TARGETS:.0%} refused)" * (0 < refused < TARGETS))
    return f"error {', '.join(parts)}"


@cache
def _trial(is_moving: bool) -> list[Shot]:
    """Return synthetic shots of TARGETS random targets, with a still or a moving head."""
    targets = np.random.default_rng(0).uniform(0.1, 0.9, (TARGETS, 2))
    return list(calibration_shots(Scene(), targets, 1, is_moving, seed=2))


def back_ends(subject: Subject, count: int, notes: list[str]) -> Iterator[Timing]:
    """Yield the time from eye crops to a point in Numba, NumPy and ONNX Runtime, over `count` frames.

    Numba's row is the whole estimate stage, which does more than the others. If ONNX Runtime is missing, a
    sentence is added to `notes`. Raises an `InputError` if the `subject`'s model has an unsuitable method, or
    answers none of the frames.
    """
    model = subject.model
    if not isinstance(model, PixelModel) or model.method not in JOINT_METHODS:
        raise InputError(
            "it needs a model that was fitted to pictures, by the method network, kernel or min-norm"
        )
    if model.correction:  # The other back ends take the place of its estimator on pixels alone.
        subject = replace(subject, model=(model := replace(model, method="kernel", correction=None)))
    others = {"NumPy": numpy_estimator(model)}
    try:
        others["ONNX Runtime"] = onnx_estimator(model)
    except SetupError as error:
        notes.append(f"ONNX Runtime was left out: {error}.")

    taken: dict[str, list[int]] = {name: [] for name in ("Numba", *others)}
    lanes = {name: (subject.tracker(), looped(subject.clip)) for name in taken}
    for tracker, images in lanes.values():
        tracker.update(*next(images))
    for start in range(0, count, TURN):
        for name, (tracker, images) in lanes.items():
            for image, moment in islice(images, min(TURN, count - start)):
                # Each back end runs inside a frame, after a follow stage that has used the caches.
                follow, estimate = tracker.stages()
                if follow(image, moment) != WANTS_POINT:
                    continue
                other = timed(others[name], tracker.crops, tracker.head_offsets())[0] if name in others else 0
                spent, outcome = timed(estimate, image)
                if outcome >= ANSWERED:
                    taken[name].append(other or spent)

    if not taken["Numba"]:
        raise InputError(
            "the pixels of this model answered none of the frames: give it a source that shows its person"
        )
    ours, target_range = _points(subject), np.ptp(np.reshape(model.area, (2, 2)), axis=0).max()
    for name, times in taken.items():
        note = ""
        if name in others:
            distance = np.nanmax(abs(_points(subject, estimator=others[name]) - ours))
            note = f"differs by {distance / target_range:.0e} of the range"
        if times:
            yield Timing.of("Back ends, crops to point", f"{title(model)}, {name}", times, note)


def _points(subject: Subject, **options: Any) -> Any:
    """Return the gaze (N, 2) in each of the clip's frames, from a tracker with these `options`."""
    tracker = subject.tracker(**options)
    return np.array([tracker.update(image)[:2] for image in subject.clip])


def numpy_estimator(model: PixelModel) -> ExternalEstimator:
    """Return the `model`'s linear or kernel estimator in plain NumPy, for `Tracker(estimator=...)`.

    The function takes one frame's crops (eyes, rows, columns) in grey levels and the head's offsets (6,), and
    returns a point (2,) in the targets' units.
    """
    arrays, trends = exported_estimator(model).arrays(), model.crop.trends()
    eyes, layout, logarithmic = model.eyes, model.layout, model.crop.logarithmic

    def vector_of(crops: Floats, head: Array) -> Array:
        """Return the feature vector: the crops, detrended and scaled to unit variance, and the head."""
        rows: Array = crops.reshape(eyes, -1)
        if logarithmic:
            mean = rows.mean(axis=1, keepdims=True)
            rows = np.log((rows + FLOOR * mean + 1) / (mean + 1))
        rows = rows - rows @ trends.T @ trends
        rows /= np.sqrt((rows * rows).mean(axis=1, keepdims=True) + LEAST_VARIANCE)
        return layout.vectors(rows, head)

    def linear(crops: Floats, head: Array) -> Array:
        """Return the point (2,) of the `min-norm` estimator, which is affine in the feature vector."""
        point: Array = arrays["weights"] @ vector_of(crops, head) + arrays["intercept"]
        return point

    def kernel(crops: Floats, head: Array) -> Array:
        """Return the point (2,) of the `kernel` estimator: Gaussian radial bases plus an affine term."""
        vector = vector_of(crops, head)
        offsets = arrays["centres"] - arrays["projection"] @ (vector - arrays["mean"])
        bumps = np.exp(-0.5 * np.einsum("mr,mr->m", offsets, offsets))
        point: Array = arrays["centre_weights"] @ bumps + arrays["linear_weights"] @ vector
        return np.add(point, arrays["intercept"], out=point)

    return linear if model.method == "min-norm" else kernel
