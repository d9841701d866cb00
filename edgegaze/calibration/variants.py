"""This module augments the training set with variants of each frame's eye crops.

Ono, Okabe and Sato, "Gaze estimation from low resolution images", vary the crop's positioning. Here the light
and the resolution are varied as well. Raising a constant that sets a spread makes the model tolerate more of
that disturbance, and fit the undisturbed crops less closely.

A *positioning* is one deliberate misplacement of the crop on the eye, used in training. The *jitter* is the
scale of those misplacements, in eye distances, and grows as the face matches its template less well. A *view*
is the part of one frame around the face. *Turn* and *nod* are the entries of a pose that follow the head's
yaw and pitch.
"""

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
"""The standard deviation of the noise on a pose's turn and nod. Raising it makes a fit rely on them less."""
POSE_ERROR = np.array([1.4, 1.0, 0.7, 0.7, 0.5, 0.5, 0.0, 0.0])
"""The standard deviations of the errors in a pose's entries, in multiples of the jitter: x, y, size, roll,
stretch, shear, turn and nod.
"""
CORNER_ERROR = 0.6
"""The standard deviation of each eye corner's error, in crop widths per unit of jitter."""
BLOTCH_DEVIATION = 0.5
"""The standard deviation of the blotches in the light's logarithm, in multiples of the jitter."""
JITTER = 0.14
"""The jitter, in eye distances, per square root of 1 - template correlation. The jitter in turn scales
`POSE_ERROR`, `CORNER_ERROR` and `BLOTCH_DEVIATION`.
"""
LEAST_JITTER = 0.008
"""The lower limit of the jitter, in eye distances. Raising it varies well-matched faces more."""
MOST_JITTER = 0.025
"""The upper limit of the jitter, in eye distances. Raising it varies poorly matched faces more."""
LONE_EYE_CORNER_ERROR = 0.025
"""The average standard deviation of a corner's error in pictures of one eye, in crop widths."""
GAIN = 0.2
"""The standard deviation of the logarithm of the brightness factor."""
GAMMA = 0.2
"""The standard deviation of the logarithm of the gamma exponent."""
SIDE_LIGHT = 0.3
"""The standard deviation of the slope of the light's logarithm, per eye distance."""
MOST_NOISE = 1.0
"""The largest standard deviation of the pixel noise, in grey levels."""
SHRUNK_SHARE = 0.35
"""The share of variants that are drawn at a lower resolution. Raising it favours distant faces."""
SHRUNK_SIZES = (22.0, 50.0)
"""The range of the shrunk variants' sizes, in pixels between the eyes. Raising it shrinks the faces less."""
CROPS_A_SHRINK = 2
"""The variants that share one choice of resolution. Raising it is faster, and gives less variety."""


class Variants(NamedTuple):
    """J variants of each of I frames. The first variant is the frame as it is."""

    eyes: Floats
    """(I, J, E, K): the normalised crops of E eyes, with K pixels each."""
    turns: Array
    """(I, J, 2): the head's turn and nod, as offsets from the usual ones."""

    def vectors(self, name: str) -> Floats:
        """Return the input vectors (I, J, size) of the estimator `name`: "left", "right", "both" or "eye"."""
        layout = VectorLayout(self.eyes.shape[2], self.eyes.shape[3], is_joint=True)
        return layout.vectors(self.eyes, self.turns)[:, :, layout.spans[name]]

    def halved(self) -> "Variants":
        """Return every second variant of each frame, starting with the unchanged one."""
        return Variants(self.eyes[:, ::2], self.turns[:, ::2])


def heads_of(views: Sequence[View]) -> Array:
    """Return each view's head posture (I, 6), as `kernels.appearance.posture` defines it."""
    heads = np.zeros((len(views), HEAD_SIZE))
    for view, head in zip(views, heads, strict=True):
        height, width = view.frame_shape
        posture(view.frame_pose(), width, height, float(width), head)
    return heads


def variants_of(
    views: Sequence[View], each: int, crop: Crop, matcher: Matcher | None, usual_head: Array
) -> Variants:
    """Return `each` normalised variants of every view. The random numbers have a fixed seed.

    `crop` and `matcher` are as in `varied_crops`. `usual_head` (6,) is the posture that turns are measured
    from.
    """
    random = np.random.default_rng(0)
    crops, directions = varied_crops(views, each, crop, matcher, random)
    # Without this noise, the slight turns of a still head would be trusted more than they deserve.
    directions[:, 1:] += random.normal(0, HEAD_NOISE, directions[:, 1:].shape)
    return Variants(crop.normalised(crops), directions - usual_head[:HEAD_INPUTS])


def varied_crops(
    views: Sequence[View], each: int, crop: Crop, matcher: Matcher | None, random: np.random.Generator
) -> tuple[Floats, Array]:
    """Cut eye crops from each view at varied positioning, resolution and light.

    views: I aligned views
    each: the number of variants of a view, of which the first is left as it is
    crop: the crops' geometry
    matcher: realigns a face that has been shrunk; None if the views are pictures of one eye
    random: the source of the variations

    Returns the crops (I, each, E, rows, columns) in grey levels, and the turn and nod (I, each, 2) that the
    template alignment finds in them.
    """
    eyes = 2 if matcher else 1
    cutter = Cutter(crop, eyes)
    # The worse a face matches its template, the less exactly the tracker places its eyes.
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
        view_crops[1:] = _relit(view_crops[1:], crop, jitter * BLOTCH_DEVIATION, random)
    return crops, directions


def positionings(views: Sequence[View], corner_errors: Array, crop: Crop, eyes: int) -> Floats:
    """Return the mean crops (J, E, rows, columns) of the `views`, at each of J positionings.

    `corner_errors` (J, 2, 2) displaces the two ends of the `crop`, in crop widths. `eyes` is E, 1 or 2.
    """
    cutter = Cutter(crop, eyes)
    crops = [[cutter(view.image, view.pose, errors) for errors in corner_errors] for view in views]
    return np.asarray(np.mean(crops, axis=0), np.float32)


def _at_some_resolution(
    view: View, matcher: Matcher | None, random: np.random.Generator
) -> tuple[Bytes, Array]:
    """Return the view's image and pose, either as they are or shrunk to a random size.

    A shrunk face is aligned again by the `matcher`, so that its pose has the errors of that resolution.
    """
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


def _relit(crops: Floats, crop: Crop, blotch_deviation: float, random: np.random.Generator) -> Floats:
    """Return crops (N, E, rows, columns) with random gain, gamma, side light, blotches and noise.

    `crops` are in grey levels, and `crop` gives their geometry. `blotch_deviation` is the standard deviation
    of the blotches in the light's logarithm.
    """
    count, eyes = crops.shape[:2]

    def each(deviation: float) -> Array:
        """Return a normal random number for each variant, (N, 1, 1, 1), with this standard `deviation`."""
        return random.normal(0, deviation, (count, 1, 1, 1))

    across = (
        np.linspace(-0.5, 0.5, crop.columns) * crop.width + np.arange(eyes)[:, None, None] - (eyes - 1) / 2
    )
    down = np.linspace(-0.5, 0.5, crop.rows)[:, None] * crop.height
    light = np.exp(each(GAIN) + each(SIDE_LIGHT) * across + each(SIDE_LIGHT) * down)
    # Blotches about a sixteenth of the crop across stand for the shading that a moving face changes.
    blotches = (
        _spreader(crop.rows, 8)
        @ random.normal(0, blotch_deviation, (count, eyes, 8, 16))
        @ _spreader(crop.columns, 16).T
    )
    light = light * np.exp(2 * random.random((count, 1, 1, 1)) * blotches)
    noise = random.normal(0, MOST_NOISE, crops.shape) * random.random((count, 1, 1, 1))
    return np.asarray(np.clip(255 * (crops / 255) ** np.exp(each(GAMMA)) * light + noise, 0, 255), np.float32)


@cache
def _spreader(cells: int, knots: int) -> Array:
    """Return a matrix (cells, knots) that smooths independent noise at the knots, keeping its variance."""
    distances = (np.arange(cells)[:, None] + 0.5) * knots / cells - 0.5 - np.arange(knots)
    weights = np.exp(-(distances**2) / 2)
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True))
