"""This module crops the eyes of a face whose pose is known, and measures their openness and novelty.

A crop's *novelty* is its mean squared difference from the nearest calibration example. Lengths on the face
are in eye distances (the distance between the two eyes), and poses are those of `follow`.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.appearance.follow import X, Y, direction
from edgegaze.kernels.imaging.normalise import normalise
from edgegaze.kernels.imaging.sampling import Canvas, cut
from edgegaze.kernels.pupil import locate_pupil
from edgegaze.kernels.support.fastmath import add_rows, dot, multiply
from edgegaze.kernels.support.intrinsics import flat
from edgegaze.kernels.support.jit import Array, Bytes, Floats, kernel, merged
from edgegaze.kernels.support.state import Record

COLUMNS = 20
"""Pixels across the default crop, in which openness and novelty are measured. Raising it keeps finer detail
and takes longer."""
ROWS = 12
"""Pixels down the default crop. Raising it also keeps finer detail and takes longer."""
EYE_WIDTH = 0.66
"""Eye distances: the width of the region that is searched for a pupil. Raising it searches more widely, at a
coarser resolution."""
EYE_HEIGHT = 0.33
"""Eye distances: the height of that region. Raising it takes in more of the brow and the cheek."""
IRIS_RADIUS = 0.095
"""Eye distances: the expected radius of an iris. Raising it searches for a larger dark disc."""


class CropPlan(NamedTuple):
    """The size of the eye crops, and the array that receives them.

    E is the number of eyes: 2 for a face, or 1 for an eye that fills the picture.
    """

    crops: Floats
    """(E, h, w) grey levels: the result of `crop_eyes`."""
    width: float
    """A crop's width, in eye distances."""
    height: float
    """A crop's height, in eye distances."""
    corner_errors: Array
    """(E, 2, 2): offsets of each crop's left and right ends, in crop widths. Zero except in training."""


class PupilPlan(NamedTuple):
    """The scratch space for centring a crop on the pupil."""

    search: Floats
    """(24, 48) grey levels: the region that is searched."""
    scratch: Floats
    """Scratch space from `pupil_scratch`."""
    found: Floats
    """(2,): the pupil's x and y, in pixels of `search`."""


class FamiliarityPlan(NamedTuple):
    """Each eye's appearance in calibration, against which `novelty` compares a crop.

    Each of the E eyes has a subspace of R dimensions with M examples in it. A default crop has K pixels.
    """

    crop: CropPlan
    """The default crops, `ROWS` by `COLUMNS`."""
    is_own_crop: bool
    """Whether `crop` must be cut separately. It is False when the estimator reads these very crops."""
    trends: Floats
    """(T, K): the lighting trends that `normalise` removes."""
    mean: Floats
    """(E, K): the mean normalised crop."""
    axes: Floats
    """(E, R, K): the subspace's axes."""
    examples: Floats
    """(E, R, M): the examples' coordinates, one example in each column."""
    half_squares: Floats
    """(E, M): half of each example's squared length."""
    normalised: Floats
    """(E, K): the latest crops, normalised."""
    centred: Floats
    """(K,) scratch space."""
    coordinates: Floats
    """(R,) scratch space."""
    scores: Floats
    """(M,) scratch space."""


@kernel
def crop_eyes(image: Bytes, pose: Array, plan: CropPlan, pupil: PupilPlan | None, canvas: Canvas) -> None:
    """Fill `plan.crops` with the eyes of a face.

    image:  a grey (h, w) or BGR (h, w, 3) frame
    pose:   (POSE_SIZE,) the face's pose in that frame
    plan:   the crops' size, and the array to fill
    pupil:  scratch space for centring each crop on its pupil, or None to centre it where the pose puts the
            eye
    canvas: scratch space for resampling
    """
    eyes = len(plan.crops)
    for eye in range(eyes):
        u, v = eye - (eyes - 1) / 2, 0.0
        if pupil is not None:
            _cut_at(image, pose, u, v, (EYE_WIDTH, 0.0), EYE_HEIGHT / EYE_WIDTH, canvas, pupil.search)
            rows, columns = pupil.search.shape
            locate_pupil(pupil.search, IRIS_RADIUS / EYE_WIDTH * columns, pupil.scratch, pupil.found)
            u += ((pupil.found[0] + 0.5) / columns - 0.5) * EYE_WIDTH
            v += ((pupil.found[1] + 0.5) / rows - 0.5) * EYE_HEIGHT
        errors = plan.corner_errors[eye]
        u += plan.width * (errors[0, 0] + errors[1, 0]) / 2
        v += plan.width * (errors[0, 1] + errors[1, 1]) / 2
        side = plan.width * (1 + errors[1, 0] - errors[0, 0]), plan.width * (errors[1, 1] - errors[0, 1])
        _cut_at(image, pose, u, v, side, plan.height / plan.width, canvas, plan.crops[eye])


@merged
def _cut_at(
    image: Bytes,
    pose: Array,
    u: float,
    v: float,
    side: tuple[float, float],
    aspect: float,
    canvas: Canvas,
    out: Floats,
) -> None:
    """Resample the part of a face around (u, v) into `out` (h, w).

    `side` is the crop's horizontal side as a vector on the face, and `aspect` is its height over its width.
    """
    x, y = direction(pose, u, v)
    across, down = direction(pose, side[0], side[1]), direction(pose, -side[1] * aspect, side[0] * aspect)
    cut(image, (pose[X] + x, pose[Y] + y), across, down, canvas, out)


@kernel
def openness(crop: Floats) -> float:
    """Return how open an eye is, from its normalised default `crop` (ROWS * COLUMNS,).

    The measure is the mean squared horizontal gradient in the middle of the crop. An iris has vertical edges
    wherever it points, and a closed lid has almost none.
    """
    energy = np.float32(0)
    for row in range(3, ROWS - 3):
        line = crop[COLUMNS * row + 1 :]
        for column in range(COLUMNS - 4):
            energy += (line[column + 2] - line[column]) ** 2
    return float(energy) / ((ROWS - 6) * (COLUMNS - 4))


@kernel
def novelty(plan: FamiliarityPlan, eye: int, crop: Floats) -> float:
    """Return the mean squared difference between a normalised `crop` (K,) and the nearest example.

    `eye` is the index of the eye whose examples are searched. Two unrelated crops are about 2 apart.
    """
    vector, coordinates, scores, mean = plan.centred, plan.coordinates, plan.scores, plan.mean[eye]
    for i in range(len(vector)):
        vector[i] = crop[i] - mean[i]
    multiply(plan.axes[eye], vector, coordinates)
    half_squares, half_square = plan.half_squares[eye], np.float32(0.5) * dot(vector, vector)
    for i in range(len(scores)):
        scores[i] = -half_square - half_squares[i]
    add_rows(coordinates, plan.examples[eye], scores)
    # Positive floats sort as their bits do, and a minimum of integers vectorises.
    least = np.int32(2**31 - 1)
    for i in range(len(scores)):
        least = min(least, np.float32(abs(scores[i])).view(np.int32))
    return 2 * float(np.int32(least).view(np.float32)) / len(vector)


@kernel
def judge_eyes(plan: FamiliarityPlan, evidence: Record) -> None:
    """Normalise the plan's crops, and write each eye's openness and novelty to `evidence`.

    `evidence` is a record of `trust.EVIDENCE`. With one eye, the second novelty is that of its mirror image.
    """
    for eye in range(len(plan.normalised)):
        vector = plan.normalised[eye]
        normalise(flat(plan.crop.crops[eye]), plan.trends, vector)
        evidence.openness[eye], evidence.novelty[eye] = openness(vector), novelty(plan, eye, vector)
    if len(plan.normalised) == 1:
        # There is no face from which to detect a mirror, so the flipped eye takes the second eye's place.
        own, flipped = plan.normalised[0], plan.centred
        for i in range(len(own)):
            flipped[i] = own[i + COLUMNS - 1 - 2 * (i % COLUMNS)]
        evidence.novelty[1] = novelty(plan, len(plan.normalised) - 1, flipped)
