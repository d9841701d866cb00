"""Each method at each crop size, and Numba beside NumPy and ONNX Runtime."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from edgegaze.bench import frames
from edgegaze.bench.accuracy import errors
from edgegaze.bench.clock import timed, to_and_fro
from edgegaze.bench.reference import numpy_estimator
from edgegaze.bench.results import Timing
from edgegaze.bench.subject import Subject
from edgegaze.calibration.settings import PAPER_CROPS
from edgegaze.errors import SetupError
from edgegaze.exporters.runtime import onnx_estimator
from edgegaze.kernels.track import ANSWERED, WANTS_POINT
from edgegaze.personal.model import JOINT_METHODS, Model

log = logging.getLogger(__name__)

VARIANTS: list[dict[str, Any]] = [
    {"method": "network"},
    *({"method": name, **size} for name in ("kernel", "min-norm") for size in ({"crop": PAPER_CROPS[0]}, {})),
    {"method": "min-norm", "pupil_centred": True},
    *({"method": method, "crop": crop} for method in ("bilinear", "pca") for crop in PAPER_CROPS),
]
TURN = 100  # Calls that a back end makes before the next has its turn.


def title(model: Model) -> str:
    crop = model.crop
    if model.method == "network":
        return model.method
    return f"{model.method} {crop.columns}x{crop.rows}{', pupil-centred' * crop.pupil_centred}"


def kilobytes(model: Model) -> float:
    with TemporaryDirectory() as scratch:
        model.save(path := Path(scratch, "model.gaze"))
        return path.stat().st_size / 1000


def method(subject: Subject, count: int) -> Iterator[Timing]:
    name, tracker = title(subject.model), subject.tracker()
    if answered := frames.whole_frames(tracker, subject.clip, count)[0]:
        note = f"{errors(subject)}; {kilobytes(subject.model):.0f} KB"
        yield Timing.of("Methods, whole frame", name, answered, note)
    if not subject.model.correction and (
        estimating := frames.stages(subject.tracker(), subject.clip, count)[1]
    ):
        yield Timing.of("Methods, estimate", name, estimating)


def back_ends(subject: Subject, count: int) -> Iterator[Timing]:
    """From the same crops to a point. Numba's is the whole estimate stage, which does more."""
    if subject.model.correction:  # The other back ends take the place of its estimator on pixels alone.
        subject = replace(subject, model=replace(subject.model, method="kernel", correction=None))
    model = subject.model
    if model.method not in JOINT_METHODS:
        return
    others = {"NumPy": numpy_estimator(model)}
    try:
        others["ONNX Runtime"] = onnx_estimator(model)
    except SetupError as error:
        log.info("left out: %s", error)

    taken: dict[str, list[int]] = {name: [] for name in ("Numba", *others)}
    lanes = {name: (subject.tracker(), to_and_fro(subject.clip)) for name in taken}
    for tracker, images in lanes.values():
        tracker.update(next(images))
    for start in range(0, count, TURN):
        for name, (tracker, images) in lanes.items():
            for image in islice(images, min(TURN, count - start)):
                # Each back end runs inside a frame, after a follow stage that has used the caches.
                follow, estimate = tracker.stages()
                if follow(image) != WANTS_POINT:
                    continue
                other = timed(others[name], tracker.crops, tracker.head_offsets())[0] if name in others else 0
                spent, outcome = timed(estimate, image)
                if outcome >= ANSWERED:
                    taken[name].append(other or spent)

    ours, span = _points(subject), np.ptp(np.reshape(model.area, (2, 2)), axis=0).max()
    for name, times in taken.items():
        note = ""
        if name in others:
            distance = np.nanmax(abs(_points(subject, estimator=others[name]) - ours))
            note = f"differs by {distance / span:.0e} of the range"
        if times:
            yield Timing.of("Back ends, crops to point", f"{title(model)}, {name}", times, note)


def _points(subject: Subject, **options: Any) -> Any:
    tracker = subject.tracker(**options)
    return np.array([tracker.update(image)[:2] for image in subject.clip])
