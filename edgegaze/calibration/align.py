"""This module finds the faces in calibration frames, aligns them, and learns the person's templates.

A *view* is the part of one frame around the face. A *template* is the person's mean face, and a view's
*correlation* says how well the two match. A *pose* is the eight numbers that place a face in a picture (see
`vision.pose`). A *run* is a stretch of consecutive views.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.kernels.appearance.eyes import EYE_HEIGHT, EYE_WIDTH, IRIS_RADIUS
from edgegaze.kernels.appearance.follow import POSE_SIZE, STRETCH, A, X, Y
from edgegaze.kernels.networks.network import SHUT
from edgegaze.kernels.pupil import locate_pupil, pupil_scratch
from edgegaze.kernels.support.packing import Packed
from edgegaze.kernels.trackers.results import HEAD, OPENNESSES
from edgegaze.personal.learner import correction_plan
from edgegaze.personal.match import Matcher
from edgegaze.personal.template import COARSE, FINE, LAYOUTS, Template, Templates
from edgegaze.personal.view import background_edges
from edgegaze.vision import pose as poses
from edgegaze.vision.crops import PUPIL_SEARCH, Crop, Cutter
from edgegaze.vision.detectors import Detector
from edgegaze.vision.following import Follower
from edgegaze.vision.images import resized
from edgegaze.vision.network import Network
from edgegaze.vision.search import PacedDetector

CORNER = np.array([1.6, 1.2])
"""Eye distances from between the eyes to a view's left and top edges. Raising them moves the view outward."""
SIDES = np.array([3.2, 2.8])
"""A view's width and height, in eye distances. Raising them keeps more of the frame, and costs memory."""
VIEW_AREA = float(SIDES.prod())
"""A view's area, in square eye distances."""
TEMPLATE_FACES = 96
"""The most views that a template is learnt from. Raising it makes the alignment slower."""
BORDERLINE = 0.1
"""The margin of template correlation above `OTHER_SESSION` within which a frame still joins a run of poor
matches, because a wrong alignment can lift some of another session's frames that far. Raising it joins more
frames into a run that may be aligned on its own.
"""
LEAST_CORRELATION = 0.5
"""The template correlation below which a frame shows no face, or another one. Raising it drops more frames.
"""
OTHER_SESSION = 0.75
"""The median template correlation below which a run of frames is taken for another recording session, and
aligned on its own. Each of its frames is then kept only if it exceeds this value against the run's own
template. Raising it sets more runs apart, and drops more frames.
"""
LEAST_RUN = 5
"""The fewest frames in a run that is aligned on its own. Raising it overlooks shorter sessions."""


@dataclass
class View:
    """The part of a calibration frame around the face, kept so that memory does not grow with frame size."""

    number: int
    """The frame's index among those of the calibration."""
    image: Bytes
    """The grey pixels around the face, shrunk by `scale`."""
    pose: Array
    """(8,): the face's pose, in the pixels of `image`."""
    frame_shape: tuple[int, ...]
    """The whole frame's height and width, in pixels."""
    origin: tuple[int, int] = (0, 0)
    """The x and y of the view's top left corner, in the frame's pixels."""
    scale: float = 1.0
    """Pixels of `image` for each pixel of the frame."""
    correlation: float = 1.0
    """The face's correlation with the template, at most 1."""
    room: Floats | None = None
    """The edge maps of the background, as `personal.view.background_edges` gives them."""
    rough: Array | None = None
    """(8,): the pose that the network found before alignment, in the pixels of `image`."""
    head: tuple[float, float] = (0.0, 0.0)
    """The head's yaw and pitch according to the network, in radians."""
    is_shut: bool = False
    """Whether the network read both eyes as shut."""

    def frame_pose(self) -> Array:
        """Return the face's pose (8,) in the pixels of the whole frame."""
        pose = poses.rescaled(self.pose, 1 / self.scale)
        pose[[X, Y]] += self.origin
        return pose


def find_faces(frames: Iterable[Bytes], detector: Detector, largest: float) -> list[View]:
    """Return a view of the largest face in each grey frame, skipping frames without one.

    Each view is shrunk to at most `largest` pixels between the eyes.
    """
    # An empty correction gives the follower the argument types of a `Tracker` with no model, so that the two
    # share their compiled code.
    network, views = Network.shipped(), []
    follower = Follower(
        network, PacedDetector(detector, throttle=False), None, Packed(correction_plan(network))
    )
    for number, frame in enumerate(frames):
        if (pose := follower.find(frame)) is not None:
            yaw, pitch = np.radians(follower.result[HEAD : HEAD + 2]).tolist()
            view = _around(number, frame, pose, largest)
            # The two entries after the mean openness are the left eye's and the right eye's.
            view.is_shut = bool(follower.result[OPENNESSES + 1 : OPENNESSES + 3].max() < SHUT)
            views.append(replace(view, room=background_edges(frame, pose), head=(yaw, pitch)))
    return views


def _around(number: int, frame: Bytes, pose: Array, largest: float) -> View:
    """Cut the view around `pose` out of `frame`, with at most `largest` pixels between the eyes."""
    size = poses.size(pose)
    corner = np.clip(pose[[X, Y]] - size * CORNER, 0, np.array(frame.shape[::-1]) - 1)
    left, top = corner.astype(int).tolist()
    width, height = (size * SIDES).astype(int) + 1
    scale = min(1.0, largest / max(size, 1))
    inside = pose.copy()
    inside[[X, Y]] -= (left, top)
    image = resized(frame[top : top + height, left : left + width], scale)
    rough = poses.rescaled(inside, scale)
    return View(number, image, rough.copy(), frame.shape, (left, top), scale, rough=rough)


def align_faces(views: Sequence[View]) -> list[View]:
    """Align the views with each other, in place, and return those that match the common face.

    The `views` must be in recording order. Each one's `pose` and `correlation` are overwritten, and those
    under `LEAST_CORRELATION` are left out of the result.
    """
    starts = [view.pose for view in views]
    _congeal(views)
    # Frames in a row that are unlike the rest but like each other are a session in very different light.
    for is_poor, run in groupby(
        zip(views, starts, strict=True), lambda pair: pair[0].correlation < OTHER_SESSION + BORDERLINE
    ):
        pairs = list(run)
        is_poor &= bool(np.median([view.correlation for view, _ in pairs]) < OTHER_SESSION)
        if is_poor and LEAST_RUN <= len(pairs) < len(views):
            for view, start in pairs:
                view.pose = start
            _congeal([view for view, _ in pairs])
            for view, _ in pairs:
                view.correlation *= view.correlation > OTHER_SESSION
    return [view for view in views if view.correlation >= LEAST_CORRELATION]


def _congeal(views: Sequence[View]) -> None:
    """Align the views jointly, in place, by alternately learning a mean template and matching to it.

    Four rounds work on a subset of the views: two from coarse to fine, and then two with the fine template
    alone. From the second round on, views that match much worse than the median leave the subset. Every view
    is finally matched to the template of those that remain.
    """
    subset = _spread(views)
    for round_number in range(4):
        matcher = matcher_of(subset)
        for view in subset:
            match = matcher.align_from_eyes if round_number < 2 else matcher.refine
            view.correlation, view.pose = match(view.image, view.pose)
        typical = float(np.median([view.correlation for view in subset]))
        if round_number == 1:
            for view in subset:
                view.correlation, view.pose = matcher.search(view.image, view.pose, 0.5, 0.9 * typical)
        if round_number >= 1:
            subset = [view for view in subset if view.correlation >= min(0.7 * typical, typical)]
        if round_number in (1, 2):
            _centre_on_eyes(subset)
    matcher = matcher_of(subset)
    for view in views:
        view.correlation, view.pose = matcher.search(view.image, view.pose, 0.4, 0.85 * typical)


def learn_templates(views: Sequence[View]) -> Templates:
    """Return the person's templates, learnt from aligned `views`.

    Each view's pose and correlation are then refined against them, in place, as the tracker would refine
    them.
    """
    subset = _spread(views)
    images, at = [view.image for view in subset], [view.pose for view in subset]
    templates = Templates(**{name: Template.learn(layout, images, at) for name, layout in LAYOUTS.items()})
    matcher = Matcher(templates.coarse, templates.fine, settled=0.002)
    for view in views:
        view.correlation, view.pose = matcher.refine(view.image, view.pose)
    return templates


def _spread(views: Sequence[View]) -> list[View]:
    """Return up to `TEMPLATE_FACES` of the views, evenly spread."""
    return [views[int(i)] for i in np.unique(np.linspace(0, len(views) - 1, TEMPLATE_FACES).round())]


def matcher_of(views: Sequence[View]) -> Matcher:
    """Return a matcher whose coarse and fine templates are learnt from the `views` at their poses."""
    subset = _spread(views)
    images, at = [view.image for view in subset], [view.pose for view in subset]
    return Matcher(Template.learn(COARSE, images, at), Template.learn(FINE, images, at), settled=0.002)


def _centre_on_eyes(views: Sequence[View]) -> None:
    """Move every view's pose by one common step, in place, so that its eyes lie on the median pupils.

    Each detector places the eyes with its own bias, of up to a tenth of the eye distance, and this removes
    that bias. The step also brings the median stretch, shear, turn and nod to 0.
    """
    rows, columns = PUPIL_SEARCH
    cutter, radius = Cutter(Crop(columns, rows, EYE_WIDTH, EYE_HEIGHT)), IRIS_RADIUS / EYE_WIDTH * columns
    scratch, pupils = pupil_scratch(rows, columns, radius), np.zeros((len(views), 2, 2), np.float32)
    for view, found in zip(views, pupils, strict=True):
        for crop, pupil in zip(cutter(view.image, view.pose), found, strict=True):
            locate_pupil(crop, radius, scratch, pupil)
    # These are each eye's median pupil, as an offset from its crop's centre in eye distances.
    left, right = ((np.median(pupils, axis=0) + 0.5) / (columns, rows) - 0.5) * (EYE_WIDTH, EYE_HEIGHT)
    step = np.zeros(POSE_SIZE)
    step[[X, Y]], step[A : A + 2] = (left + right) / 2, right - left
    step[STRETCH:] = -np.median([view.pose[STRETCH:] for view in views], axis=0)
    for view in views:
        view.pose = poses.moved(view.pose, step)
