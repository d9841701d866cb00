"""From labelled frames to a model."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Bytes
from edgegaze.calibration.align import LEAST_CORRELATION, View, align_faces, find_faces
from edgegaze.calibration.looks import Looks, guess_error, heads_of, looks_of, target_numbers
from edgegaze.calibration.regress import Fitted, fit_joint, fit_paper
from edgegaze.calibration.screening import FEWEST_TARGETS, screen
from edgegaze.calibration.settings import Settings
from edgegaze.errors import CalibrationError, InputError
from edgegaze.face import familiarity
from edgegaze.face.crops import whole_picture
from edgegaze.face.detect import Detector, open_detector
from edgegaze.face.familiarity import Familiarity, held_out_novelty
from edgegaze.face.frames import checked, grey
from edgegaze.face.head import HeadRange
from edgegaze.face.match import Matcher, detections
from edgegaze.face.template import Template
from edgegaze.kernels.eyes import openness
from edgegaze.kernels.trust import TrustPlan
from edgegaze.model import Model
from edgegaze.report import DroppedTarget, Report

MOST_FRAMES = 20_000
LEAST_TARGETS = 4
# The training set has about this many vectors, however many frames there are, and fewer if they are long.
VECTORS = 4000
MOST_VALUES = 8_000_000
LEAST_VARIANTS = 4
SCREENING_VECTORS = 1200


def fit(
    frames: Iterable[Bytes],
    targets: ArrayLike,
    method: str = "kernel",
    *,
    detector: str | Detector | None = None,
    **options: Any,
) -> Model:
    """Calibrate on uint8 grey or BGR frames, in each of which the person looks at a row of targets (N, 2).

    Frames are read once, in turn, so they may come from a generator. `options` are those of `Settings`.
    """
    settings = Settings(method=method, **options)
    labels = _checked_targets(targets)
    views, templates = _views(_grey_frames(frames, len(labels)), settings, detector)
    found = labels[[view.number for view in views]]
    if len(views) < len(labels) / 2:
        raise CalibrationError(f"the same face is found in only {len(views)} of the {len(labels)} pictures")
    _check_spread(found, "a face is found at ")
    dropped = [
        DroppedTarget(x, y, "no face")
        for x, y in np.unique(labels, axis=0).tolist()
        if not (found == (x, y)).all(axis=1).any()
    ]

    matcher, eyes = (Matcher(*templates), 2) if templates else (None, 1)
    heads = heads_of(views) if templates else np.zeros((len(views), 6))
    aspect = float(np.median([view.frame_shape[1] / view.frame_shape[0] for view in views]))
    head, groups = HeadRange.learn(heads, aspect), target_numbers(found)
    each = max(LEAST_VARIANTS, VECTORS // len(views))
    looks = looks_of(views, each, familiarity.CROP, matcher, head.bounds[0])
    is_moving = np.array([head.moved(heads[groups == group]).any() for group in range(groups.max() + 1)])
    few = slice(max(2, SCREENING_VECTORS // len(views)))
    keep, glances = screen(Looks(looks.eyes[:, few], looks.head_inputs[:, few]), found, is_moving[groups])
    frames_with_face = len(views)
    views, looks, heads, found = (
        [views[i] for i in np.flatnonzero(keep)],
        looks.of(keep),
        heads[keep],
        found[keep],
    )
    _check_spread(found, "without the blinks and glances there are ")

    crop = settings.crop_for(eyes)
    if not settings.is_joint:
        fitted = fit_paper(settings, views, eyes, found, heads, head)
    elif crop == familiarity.CROP:
        fitted = fit_joint(settings, looks, found, heads, head)
    else:
        each = max(2, min(VECTORS, MOST_VALUES // crop.pixels) // len(views))
        fitted = fit_joint(settings, looks_of(views, each, crop, matcher, head.bounds[0]), found, heads, head)

    trust = _usual(views, looks, found, fitted)
    report = Report(
        frames=len(labels),
        frames_without_face=len(labels) - frames_with_face,
        frames_used=len(views),
        targets_used=len(np.unique(found, axis=0)),
        dropped_targets=(*dropped, *glances),
        hold_out_error=trust.errors[-1],
        guess_error=trust.errors[0],
        head_moved=bool(head.moved(heads).any()),
    )
    if (
        settings.is_joint
        and report.targets_used >= FEWEST_TARGETS
        and trust.errors[-1] > 0.9 * trust.errors[0]
    ):
        raise CalibrationError(
            f"the eyes do not follow the targets (hold-out error {trust.errors[-1]:.3g}, against "
            f"{trust.errors[0]:.3g} for a guess): check that each label belongs to its picture"
        )
    known = Familiarity.learn(looks.eyes.reshape(-1, *looks.eyes.shape[2:]))
    left, top, right, bottom = np.r_[labels.min(axis=0), labels.max(axis=0)].tolist()
    area = left, top, right, bottom
    return Model(method, crop, fitted.estimators, templates, known, fitted.head, trust, area, report)


def _checked_targets(targets: ArrayLike) -> Array:
    try:
        labels = np.array(targets, float)
    except (TypeError, ValueError) as error:
        raise InputError("targets must be numbers, in the shape (frames, 2)") from error
    if labels.ndim != 2 or labels.shape[1] != 2:
        raise InputError(f"targets must have the shape (frames, 2), not {labels.shape}")
    if not (abs(labels) < 1e9).all():
        raise InputError("targets must be finite, and smaller than 1e9")
    if len(labels) > MOST_FRAMES:
        raise InputError(f"{len(labels)} frames are more than the {MOST_FRAMES} that a calibration may have")
    _check_spread(labels, "there are ")
    return labels


def _check_spread(targets: Array, opening: str) -> None:
    different = np.unique(targets, axis=0)
    if len(different) < LEAST_TARGETS:
        raise CalibrationError(
            f"{opening}too few targets: {len(different)}, where {LEAST_TARGETS} are needed"
        )
    # Each axis in its own units, so that a wide screen is not taken for a line.
    spread = different.std(axis=0)
    if spread.min() <= 1e-6 * spread.max() or abs(np.corrcoef(different.T)[0, 1]) > 0.995:
        raise CalibrationError(f"{opening}only collinear targets: they must spread both across and down")


def _grey_frames(frames: Iterable[Bytes], expected: int) -> Iterator[Bytes]:
    count = 0
    for count, frame in enumerate(frames, 1):
        if count > expected:
            raise InputError(f"there are more frames than the {expected} targets")
        yield grey(checked(frame, f"frame {count - 1}"))
    if count != expected:
        raise InputError(f"there are {count} frames for {expected} targets")


def _views(
    frames: Iterator[Bytes], settings: Settings, detector: str | Detector | None
) -> tuple[list[View], tuple[Template, Template] | None]:
    """The frames that show the person, aligned; and the templates, unless the pictures are of one eye."""
    first = next(frames)
    frames = chain([first], frames)
    height, width = first.shape
    is_eye = settings.input == "eye"
    if not is_eye:
        finder = open_detector(detector) if detector is None or isinstance(detector, str) else detector
        is_crop_shaped = settings.input is None and 1.5 * height <= width <= 256 and height <= 128
        # The cascade sees a face in many a close-up of an eye, but not a whole one with room for its mouth.
        is_eye = is_crop_shaped and not any(
            0.3 * height > np.hypot(*pose[2:4]) > 10 for found in detections(finder, first) for pose in found
        )
    if is_eye:
        return [
            View(n, frame.copy(), whole_picture(frame.shape), frame.shape) for n, frame in enumerate(frames)
        ], None
    views = find_faces(frames, finder)
    if not views:
        raise CalibrationError(
            "no face is found in any picture (ready-cut crops of one eye need --input eye)"
        )
    templates = align_faces(views)
    return [view for view in views if view.correlation >= LEAST_CORRELATION], templates


def _usual(views: Sequence[View], looks: Looks, targets: Array, fitted: Fitted) -> TrustPlan:
    guess = guess_error(targets)

    def distance(first: Array, second: Array) -> float:
        return max(float(np.linalg.norm(first - second, axis=1).mean()), 1e-4 * guess)

    left, right, both = (
        fitted.held_out.get(name, fitted.held_out.get("eye")) for name in ("left", "right", "both")
    )
    assert left is not None and right is not None and both is not None
    novelty = np.median(held_out_novelty(looks.eyes, target_numbers(targets)), axis=0) + 1e-4
    opening = np.median([[openness(eye) for eye in frame] for frame in looks.eyes[:, 0]], axis=0) + 1e-4
    return TrustPlan(
        correlation=float(np.median([view.correlation for view in views])),
        novelty=(float(novelty[0]), float(novelty[-1])),
        openness=(float(opening[0]), float(opening[-1])),
        errors=(guess, distance(left, targets), distance(right, targets), distance(both, targets)),
        disagreement=distance(left, right),
    )
