"""Ono, Okabe and Sato's enlarged training set, with light and resolution varied as well as positioning."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.calibration.align import View
from edgegaze.kernels.appearance.follow import NOD, TURN
from edgegaze.kernels.appearance.posture import HEAD_INPUTS, HEAD_SIZE, posture
from edgegaze.personal.match import Matcher
from edgegaze.personal.vector import VectorLayout
from edgegaze.vision import pose as poses
from edgegaze.vision.crops import Crop, Cutter
from edgegaze.vision.images import resized

HEAD_NOISE = 0.008
# Standard deviations. Those of a followed face are in units of its jitter, which is in eye distances.
POSE_ERROR = np.array([1.4, 1.0, 0.7, 0.7, 0.5, 0.5, 0.0, 0.0])
CORNER_ERROR = 0.6
MOTTLE = 0.5
JITTER, LEAST_JITTER, MOST_JITTER = 0.14, 0.008, 0.025
LONE_EYE_CORNER_ERROR = 0.025
GAIN, GAMMA, SIDE_LIGHT = 0.2, 0.2, 0.3
MOST_NOISE = 1.0
SHRUNK_SHARE = 0.35
SHRUNK_SIZES = (22.0, 50.0)  # Pixels between the eyes.
CROPS_A_SHRINK = 2


class Variants(NamedTuple):
    """J variants of each of I frames. The first variant is the frame as it is."""

    eyes: Floats
    """(I, J, E, K), normalised."""
    turns: Array
    """(I, J, 2): the offsets of the head's turn and nod."""

    def vectors(self, name: str) -> Floats:
        """(I, J, ...) for a joint method's estimator of that name."""
        layout = VectorLayout(self.eyes.shape[2], self.eyes.shape[3], is_joint=True)
        return layout.vectors(self.eyes, self.turns)[:, :, layout.spans[name]]

    def halved(self) -> "Variants":
        return Variants(self.eyes[:, ::2], self.turns[:, ::2])


def heads_of(views: Sequence[View]) -> Array:
    """(I, 6)."""
    heads = np.zeros((len(views), HEAD_SIZE))
    for view, head in zip(views, heads, strict=True):
        height, width = view.frame_shape
        posture(view.frame_pose(), width, height, float(width), head)
    return heads


def variants_of(
    views: Sequence[View], each: int, crop: Crop, matcher: Matcher | None, usual_head: Array
) -> Variants:
    random = np.random.default_rng(0)
    crops, directions = varied_crops(views, each, crop, matcher, random)
    # Without this noise, the slight turns of a still head would be trusted more than they deserve.
    directions[:, 1:] += random.normal(0, HEAD_NOISE, directions[:, 1:].shape)
    return Variants(crop.normalised(crops), directions - usual_head[:HEAD_INPUTS])


def varied_crops(
    views: Sequence[View], each: int, crop: Crop, matcher: Matcher | None, random: np.random.Generator
) -> tuple[Floats, Array]:
    """Crops (I, each, E, rows, columns), and the turn and nod (I, each, 2) that the follower finds in them.

    The first of each view is left as it is. Without a matcher the views are pictures of one eye.
    """
    eyes = 2 if matcher else 1
    cutter = Cutter(crop, eyes)
    # The worse a face matches its template, the less exactly the follower places its eyes.
    mismatch = max(1 - float(np.median([view.correlation for view in views])), 0.0)
    jitter = np.clip(JITTER * np.sqrt(mismatch), LEAST_JITTER, MOST_JITTER)
    crops = np.empty((len(views), each, eyes, crop.rows, crop.columns), np.float32)
    directions = np.empty((len(views), each, 2))
    for view, view_crops, view_directions in zip(views, crops, directions, strict=True):
        view_crops[0], view_directions[0] = cutter(view.image, view.pose), view.pose[[TURN, NOD]]
        for serial in range(1, each):
            if (serial - 1) % CROPS_A_SHRINK == 0:
                image, pose = _at_some_resolution(view, matcher, random)
            if matcher:
                errors = random.normal(0, jitter * CORNER_ERROR, (eyes, 2, 2))
                view_crops[serial] = cutter(
                    image, poses.moved(pose, random.normal(0, jitter * POSE_ERROR)), errors
                )
            else:
                errors = random.normal(0, LONE_EYE_CORNER_ERROR * 2 * random.random(), (eyes, 2, 2))
                view_crops[serial] = cutter(image, pose, errors)
            view_directions[serial] = pose[[TURN, NOD]]
        view_crops[1:] = _relit(view_crops[1:], crop, jitter * MOTTLE, random)
    return crops, directions


def positionings(views: Sequence[View], corner_errors: Array, crop: Crop, eyes: int) -> Floats:
    """(J, E, rows, columns): for each of the corner errors (J, 2, 2), the mean crop of the views."""
    cutter = Cutter(crop, eyes)
    crops = [[cutter(view.image, view.pose, errors) for errors in corner_errors] for view in views]
    return np.asarray(np.mean(crops, axis=0), np.float32)


def _at_some_resolution(
    view: View, matcher: Matcher | None, random: np.random.Generator
) -> tuple[Bytes, Array]:
    scale = np.exp(random.uniform(*np.log(SHRUNK_SIZES))) / poses.size(view.pose)
    if random.random() > SHRUNK_SHARE or scale > 0.9:
        return view.image, view.pose
    if matcher is None:
        return resized(view.image, scale), poses.rescaled(view.pose, scale)
    # Where the coarse pixels' edges fall matters as much as their size.
    left, top = random.integers(0, np.ceil(1 / scale), 2)
    shift = np.r_[left, top, np.zeros(len(view.pose) - 2)]
    image = resized(view.image[top:, left:], scale)
    return image, matcher.refine(image, poses.rescaled(view.pose - shift, scale)).pose


def _relit(crops: Floats, crop: Crop, mottle: float, random: np.random.Generator) -> Floats:
    count, eyes = crops.shape[:2]

    def each(deviation: float) -> Array:
        return random.normal(0, deviation, (count, 1, 1, 1))

    across = (
        np.linspace(-0.5, 0.5, crop.columns) * crop.width + np.arange(eyes)[:, None, None] - (eyes - 1) / 2
    )
    down = np.linspace(-0.5, 0.5, crop.rows)[:, None] * crop.height
    light = np.exp(each(GAIN) + each(SIDE_LIGHT) * across + each(SIDE_LIGHT) * down)
    # Blotches about a sixteenth of the crop across stand for the shading that a moving face changes.
    blotches = (
        _spreader(crop.rows, 8)
        @ random.normal(0, mottle, (count, eyes, 8, 16))
        @ _spreader(crop.columns, 16).T
    )
    light = light * np.exp(2 * random.random((count, 1, 1, 1)) * blotches)
    noise = random.normal(0, MOST_NOISE, crops.shape) * random.random((count, 1, 1, 1))
    return np.asarray(np.clip(255 * (crops / 255) ** np.exp(each(GAMMA)) * light + noise, 0, 255), np.float32)


@cache
def _spreader(cells: int, knots: int) -> Array:
    """(cells, knots): turns independent noise at the knots into smooth noise of the same variance."""
    distances = (np.arange(cells)[:, None] + 0.5) * knots / cells - 0.5 - np.arange(knots)
    weights = np.exp(-(distances**2) / 2)
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True))
