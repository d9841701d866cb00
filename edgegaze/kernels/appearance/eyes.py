"""Cutting out the eyes of a face whose pose is known, and seeing how unfamiliar they look."""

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

# The default crop, in which an eye is also judged.
COLUMNS, ROWS = 20, 12
# The part of the face, in eye distances, in which a pupil is sought.
EYE_WIDTH, EYE_HEIGHT = 0.66, 0.33
IRIS_RADIUS = 0.095


class CropPlan(NamedTuple):
    """E eyes: two of a face, or one that fills the picture."""

    crops: Floats
    """(E, h, w): the result."""
    width: float
    height: float
    """In eye distances."""
    corner_errors: Array
    """(E, 2, 2): offsets of each crop's left and right ends, in crop widths. Zero except in training."""


class PupilPlan(NamedTuple):
    search: Floats
    """(24, 48): the eye, as the locator sees it."""
    scratch: Floats
    found: Floats
    """(2,)."""


class FamiliarityPlan(NamedTuple):
    """Each eye's calibrated looks: a subspace of R dimensions, and M examples in it."""

    crop: CropPlan
    is_own_crop: bool
    """False when `crop` is the estimator's too, and so is already cut."""
    trends: Floats
    mean: Floats
    """(E, K)."""
    axes: Floats
    """(E, R, K)."""
    examples: Floats
    """(E, R, M)."""
    half_squares: Floats
    """(E, M)."""
    normalised: Floats
    """(E, K): the last crops."""
    centred: Floats
    coordinates: Floats
    scores: Floats


@kernel
def crop_eyes(image: Bytes, pose: Array, plan: CropPlan, pupil: PupilPlan | None, canvas: Canvas) -> None:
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
    x, y = direction(pose, u, v)
    across, down = direction(pose, side[0], side[1]), direction(pose, -side[1] * aspect, side[0] * aspect)
    cut(image, (pose[X] + x, pose[Y] + y), across, down, canvas, out)


@kernel
def openness(crop: Floats) -> float:
    """The mean square of the horizontal slopes in the middle of a normalised default crop.

    An iris has upright edges, wherever it points. A closed lid has next to none.
    """
    energy = np.float32(0)
    for row in range(3, ROWS - 3):
        line = crop[COLUMNS * row + 1 :]
        for column in range(COLUMNS - 4):
            energy += (line[column + 2] - line[column]) ** 2
    return float(energy) / ((ROWS - 6) * (COLUMNS - 4))


@kernel
def novelty(plan: FamiliarityPlan, eye: int, crop: Floats) -> float:
    """The mean square by which a normalised crop differs from that eye's nearest example."""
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
    """Normalise the crops, and fill the evidence's openness and novelty."""
    for eye in range(len(plan.normalised)):
        vector = plan.normalised[eye]
        normalise(flat(plan.crop.crops[eye]), plan.trends, vector)
        evidence.openness[eye], evidence.novelty[eye] = openness(vector), novelty(plan, eye, vector)
    if len(plan.normalised) == 1:
        # With no face to tell a mirror by, the eye's own mirror image takes the second eye's place.
        own, flipped = plan.normalised[0], plan.centred
        for i in range(len(own)):
            flipped[i] = own[i + COLUMNS - 1 - 2 * (i % COLUMNS)]
        evidence.novelty[1] = novelty(plan, len(plan.normalised) - 1, flipped)
