"""This module is the first half of fitting: it turns labelled frames into aligned and screened examples.

A *view* is the part of one frame around the face (`align.View`). A *glance* is a frame in which the eyes were
off the target. A *head pass* is the step of a calibration in which the head turns while the eyes stay on one
dot. The *correction* is the regression from the networks' gaze rays to screen points.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Bytes
from edgegaze.calibration.align import VIEW_AREA, View, align_faces, find_faces, learn_templates
from edgegaze.calibration.ray_only import in_short_sessions, without_head_pass
from edgegaze.calibration.screening import screen
from edgegaze.calibration.sessions import balanced, find_sessions
from edgegaze.calibration.settings import Settings
from edgegaze.calibration.target_groups import guess_error, target_numbers
from edgegaze.calibration.variants import heads_of
from edgegaze.errors import CalibrationError, InputError, NoFaceError
from edgegaze.kernels.appearance.posture import HEAD_SCALE, HEAD_SIZE, HEAD_X, SAME_SHAPE
from edgegaze.kernels.trackers.learning import LARGEST_LABEL, LEAST_TARGETS, MOST_CORRELATION
from edgegaze.personal.posture import HeadRange
from edgegaze.personal.report import DroppedTarget, Report
from edgegaze.personal.template import Templates
from edgegaze.personal.view import CameraView
from edgegaze.vision import pose as poses
from edgegaze.vision.crops import has_eye_shape, whole_picture
from edgegaze.vision.detectors import Detector, open_detector
from edgegaze.vision.images import checked, grey
from edgegaze.vision.search import detections

MOST_FRAMES = 20_000
"""The most frames of a calibration. Raising it allows fits that take more time and memory."""
MOST_BYTES = 32e6
"""The bytes that all views together should take. Raising it keeps faces sharper in large calibrations."""
LEAST_FACE = 42.0
"""Pixels between the eyes that suffice for the network. No face is shrunk further; raising it costs memory.
"""
LARGEST_FACE = 200.0
"""Pixels between the eyes that suffice for any crop. Larger faces are shrunk; raising it costs memory."""


class Examples(NamedTuple):
    """I aligned views of one person, without blinks and glances. Those of a small session are repeated."""

    views: list[View]
    targets: Array
    """(I, 2), in the labels' units."""
    templates: Templates | None
    """None for pictures of one eye."""
    heads: Array
    """(I, 6): each view's head posture, as `kernels.appearance.posture` defines it."""
    head: HeadRange
    """The range of the postures in `heads`."""
    view: CameraView | None
    """What the camera saw around the face, or None for pictures of one eye."""
    report: Report
    """The calibration's report, complete but for the hold-out error, which only a fit can tell."""
    turning: list[View]
    """The views of a short head pass. Only the gaze ray's correction is fitted to them."""
    short_sessions: list[list[View]]
    """The views of each recording session with few targets. Like `turning`, they serve the correction only.
    """
    labels: Array
    """(N, 2): the target of each frame, by its number."""


def prepare(
    frames: Iterable[Bytes], targets: ArrayLike, settings: Settings, detector: str | Detector | None = None
) -> Examples:
    """Find and align the faces, drop blinks and glances, and return the examples to fit to.

    frames: N uint8 grey or BGR frames, which are read once
    targets: (N, 2), the point looked at in each
    settings: the method, the kind of input and the crop
    detector: a face detector or its name, by default the built-in one

    Raises an `InputError` for malformed frames or targets, a `NoFaceError` if the same face is found in under
    half of the frames, and a `CalibrationError` if the usable targets are too few or collinear.
    """
    labels = _checked_targets(targets)
    views, has_face = _views(_grey_frames(frames, len(labels)), len(labels), settings, detector)
    views, turning = without_head_pass(views, labels) if settings.method == "network" else (views, [])
    views = align_faces(views) if has_face else views
    found, count = labels[[view.number for view in views]], len(views) + len(turning)
    if count < len(labels) / 2:
        raise NoFaceError(f"the same face is found in only {count} of the {len(labels)} pictures")
    _check_spread(found, "where a face is found there are ")
    faceless = sorted(set(map(tuple, labels.tolist())) - {tuple(labels[v.number]) for v in views + turning})

    sessions = find_sessions(views, target_numbers(found)) if has_face else np.zeros(len(views), int)
    keep, glances = screen(views, found, sessions, has_face=has_face)
    _check_spread(found[keep], "without the blinks and glances there are ")
    is_aside = keep & in_short_sessions(sessions, found) & (settings.method == "network")
    short = [
        list(compress(views, is_aside & (sessions == number))) for number in np.unique(sessions[is_aside])
    ]
    chosen = np.flatnonzero(keep & ~is_aside)[balanced(sessions[keep & ~is_aside])]
    views, found = [views[index] for index in chosen], found[chosen]

    templates = learn_templates(views) if has_face else None
    heads = heads_of(views) if has_face else np.zeros((len(views), HEAD_SIZE))
    aspects = np.array([view.frame_shape[1] / view.frame_shape[0] for view in views])
    aspect = float(max(np.unique(aspects), key=lambda a: np.sum(abs(aspects - a) < SAME_SHAPE * a)))
    # The head's place and size are relative to the frame, so they cannot be compared between frame shapes.
    # Frames that are not of the commonest shape get the median of those that are.
    is_common, placing = abs(aspects - aspect) < SAME_SHAPE * aspects, slice(HEAD_X, HEAD_SCALE + 1)
    heads[~is_common, placing] = np.median(heads[is_common, placing], axis=0)
    head = HeadRange.learn(heads, aspect)
    rooms = [view.room for view in compress(views, is_common) if view.room is not None]
    camera = CameraView.learn(views[np.flatnonzero(is_common)[-1]].frame_shape[1], rooms) if rooms else None
    report = Report(
        frames=len(labels),
        frames_without_face=len(labels) - count,
        frames_used=int(keep.sum()) + len(turning),
        targets_used=len(np.unique(found, axis=0)),
        sittings=len(np.unique(sessions)),
        dropped_targets=(*(DroppedTarget(x, y, "no face") for x, y in faceless), *glances),
        hold_out_error=np.nan,
        guess_error=guess_error(found),
        head_moved=bool(turning or head.moved(heads).any()),
    )
    return Examples(views, found, templates, heads, head, camera, report, turning, short, labels)


def _checked_targets(targets: ArrayLike) -> Array:
    """Return the targets as floats (N, 2), after checking their shape, range, number and spread."""
    try:
        labels = np.array(targets, float)
    except (TypeError, ValueError) as error:
        raise InputError("targets must be numbers, in the shape (frames, 2)") from error
    if labels.ndim != 2 or labels.shape[1] != 2:
        raise InputError(f"targets must have the shape (frames, 2), not {labels.shape}")
    if not (abs(labels) < LARGEST_LABEL).all():
        raise InputError("targets must be finite, and smaller than 1e9")
    if len(labels) > MOST_FRAMES:
        raise InputError(f"{len(labels)} frames are more than the {MOST_FRAMES} that a calibration may have")
    _check_spread(labels, "there are ")
    return labels


def _check_spread(targets: Array, opening: str) -> None:
    """Raise a `CalibrationError` that begins with `opening` if the targets are too few or collinear."""
    different = np.unique(targets, axis=0)
    if len(different) < LEAST_TARGETS:
        raise CalibrationError(
            f"{opening}too few targets: {len(different)}, where {LEAST_TARGETS} are needed"
        )
    # Each axis in its own units, so that a wide screen is not taken for a line.
    spread = different.std(axis=0)
    if spread.min() <= 1e-6 * spread.max() or abs(np.corrcoef(different.T)[0, 1]) > MOST_CORRELATION:
        raise CalibrationError(f"{opening}only collinear targets: they must spread both across and down")


def _grey_frames(frames: Iterable[Bytes], expected: int) -> Iterator[Bytes]:
    """Yield the frames in grey, and raise an `InputError` unless there are as many as `expected`."""
    count = 0
    for count, frame in enumerate(frames, 1):
        if count > expected:
            raise InputError(f"there are more frames than the {expected} targets")
        yield grey(checked(frame, f"frame {count - 1}"))
    if count != expected:
        raise InputError(f"there are {count} frames for {expected} targets")


def _views(
    frames: Iterator[Bytes], count: int, settings: Settings, detector: str | Detector | None
) -> tuple[list[View], bool]:
    """Return the views of the frames that show someone, and whether they show a face and not one eye.

    The `frames` are `count` grey ones. Unless `settings.input` says which kind they are, the first decides.
    Raises a `NoFaceError` if faces are expected and none is found.
    """
    first = next(frames)
    frames = chain([first], frames)
    if settings.input != "eye":
        finder = open_detector(detector) if detector is None or isinstance(detector, str) else detector
        if settings.input == "face" or not _is_eye_crop(first, finder):
            views = find_faces(frames, finder, _kept_size(count, settings))
            if not views:
                raise NoFaceError("no face is found in any picture (crops of one eye need --input eye)")
            return views, True
    return [
        View(n, frame.copy(), whole_picture(frame.shape), frame.shape) for n, frame in enumerate(frames)
    ], False


def _kept_size(count: int, settings: Settings) -> float:
    """Return the most pixels between the eyes at which `count` faces fit in memory and serve the crop."""
    crop = settings.crop_for(2)
    least = max(LEAST_FACE, crop.columns / crop.width)
    return min(max((MOST_BYTES / (VIEW_AREA * count)) ** 0.5, least), LARGEST_FACE)


def _is_eye_crop(image: Bytes, detector: Detector) -> bool:
    """Return whether `image` has the shape of a ready-cut eye, and shows no whole face."""
    if not has_eye_shape(image.shape):
        return False
    # A detector may take an eye for a face, but not for one small enough to fit the picture whole.
    sizes = (poses.size(pose) for found in detections(detector, image) for pose in found)
    return not any(10 < size < 0.3 * len(image) for size in sizes)
