"""This module expresses a person's template alignment and `kernel` estimators as ONNX operators.

A *template* is a person's mean face, which is aligned to each frame to find their eyes. A *pose* is the
result, as `kernels.appearance.follow` defines it: the midpoint of the eyes (X, Y) and the vector from one to
the other (A, B), in pixels, and then the face's stretch, shear, turn and nod.

A *blind guess* always answers the centre of the targets. Its mean error is the baseline for other errors. A
crop's *novelty* is its mean squared difference, once normalised, from the nearest calibration example.
"""

from typing import Any, NamedTuple

import numpy as np

from edgegaze.exporters.contract import head_limits
from edgegaze.exporters.graph import Tensor
from edgegaze.exporters.onnx_graph import head_corrected, kernel_gaze, normalised
from edgegaze.exporters.onnx_sampling import cell_centres, frame_size, sampled, with_normal
from edgegaze.kernels.appearance import follow, trust
from edgegaze.kernels.appearance.follow import NOD, POSE_SIZE, SHEAR, STRETCH, TURN, A, B, X, Y
from edgegaze.kernels.appearance.pixels import LEAST_CORRELATION, MOST_EYE_OFFSET, NOD_PER_PITCH
from edgegaze.kernels.appearance.posture import HEAD_INPUTS, HEAD_SIZE, HEAD_WEIGHT
from edgegaze.kernels.solvers.rbf import KernelPlan
from edgegaze.personal import familiarity
from edgegaze.personal.model import PixelModel
from edgegaze.personal.template import Template, common_components
from edgegaze.vision.crops import Crop

SHAPE = range(STRETCH, POSE_SIZE)
"""The indices of a pose's shape parameters: stretch, shear, turn and nod."""
STEP_WEIGHTS = np.sqrt([1, 1, 0.2, 0.2, 0.2, 0.2, 0.03, 0.03])
"""The weight of each pose parameter in the length of an alignment step. Raising one makes the alignment go on
until that parameter is steadier."""
UNUSABLE_ERROR = 1e6
"""An expected error, in multiples of a blind guess's, so large that the answer gets no weight in the
blend."""


class PixelAnswer(NamedTuple):
    """The answer of the estimators on pixels. Both correlations are 0 if the template is off the face."""

    point: Tensor
    """The gaze (2,), in the targets' units."""
    error: Tensor
    """Its expected error, in the same units."""
    correlation: Tensor
    """The face's correlation with the person's template."""
    partial_correlation: Tensor
    """The correlation without the components that all faces share, as `kernels.correction.identity` takes
    it."""


def pixel_answer(
    model: PixelModel, frame: Tensor, places: Tensor, turn: Tensor, field: Tensor
) -> PixelAnswer:
    """Align the person's templates to a frame, and return the answer of the estimators on pixels.

    model:  a model with templates and `kernel` estimators
    frame:  grey uint8 (H, W)
    places: the eyes (2, 2) in pixels, as the network found them
    turn:   the head's yaw and pitch less the calibration's, in radians
    field:  the calibration's frame width, in this frame's pixels

    It uses both eyes or neither. An answer that cannot be used has the error `UNUSABLE_ERROR`.
    """
    assert model.templates
    graph, usual, start = frame.graph, model.trust, pose_of(places, turn)
    pose, _, _ = aligned(model.templates.coarse, frame, start, follow.COARSELY_SETTLED)
    pose, correlation, features = aligned(model.templates.fine, frame, pose, follow.FINELY_SETTLED)
    vectors = _vectors(model.crop, frame, pose)
    novelty_vectors = vectors if model.crop == familiarity.CROP else _vectors(familiarity.CROP, frame, pose)
    novelties = _novelties(model.familiarity, novelty_vectors)

    offsets, head_error, rarity = _located(model, pose, frame_size(frame), field)
    # As `trust.unfamiliarity`.
    seen, known = novelties.sum() / 2, sum(usual.novelty) / 2
    face = graph("Relu", 1 - trust.MISMATCHES * (1 - usual.correlation) - trust.MISMATCH - correlation)
    excess_novelty = graph("Relu", seen - min(known, trust.NOVELTY_LIMIT / 2))
    novelty, drift = seen / known, trust.DRIFT * (excess_novelty * face**0.5) ** 0.5

    vector = graph.join(vectors[0], HEAD_WEIGHT * offsets[range(HEAD_INPUTS)], vectors[1])
    points = {
        name: kernel_point(model.estimators[name].plan(), vector[range(span.start, span.stop)])[0]
        for name, span in model.layout.spans.items()
    }
    point = head_corrected(model, points["both"].reshape(1, 2), offsets.reshape(1, HEAD_SIZE)).reshape(2)
    disagreement = (points["left"] - points["right"]).length() / usual.disagreement
    # As `trust.expected_error`.
    ratio = (graph.join(novelty**0.5, disagreement, rarity) * trust.ERROR_SHARES).sum()
    guess = usual.errors[trust.NEITHER]
    error = graph.join(usual.errors[trust.BOTH] * ratio, guess * drift, guess * head_error).length()

    reach = MOST_EYE_OFFSET * start[[A, B]].length()
    is_aligned = (correlation > LEAST_CORRELATION) & ((pose - start)[[X, Y]].length() < reach)
    limit = max(
        trust.NOVELTY_LIMIT, trust.NOVELTY_LIMIT_RATIO * float(trust.new_evidence(usual).recent_novelty)
    )
    are_seen = graph("ReduceMax", novelties, keepdims=0) < trust.HIDDEN_RATIO * limit
    is_usable = is_aligned & are_seen & (drift < trust.STALE_DRIFT + graph("Min", head_error, 0.3))
    point, error = (
        graph("Where", is_usable, point, 0),
        graph("Where", is_usable, error, UNUSABLE_ERROR * guess),
    )
    common, template = common_components(), model.templates.fine.mean.ravel()
    face, template = features - features @ common.T @ common, template - template @ common.T @ common
    partial = (face * (template / np.linalg.norm(template))).sum() / face.length()
    return PixelAnswer(
        point, error, *(graph("Where", is_aligned, each, 0) for each in (correlation, partial))
    )


def pose_of(places: Tensor, turn: Tensor) -> Tensor:
    """Return the pose from which `kernels.appearance.pixels.align_from_eyes` starts.

    `places` and `turn` are as in `pixel_answer`.
    """
    graph, cosines = places.graph, places.graph("Cos", turn)
    stretch = graph("Min", cosines[1] / cosines[0], 1 + follow.SHAPE_LIMITS[0]) - 1
    return graph.join(places.mean(0), places[1] - places[0], stretch, 0, turn * [1, NOD_PER_PITCH])


def _face_axes(pose: Tensor) -> Tensor:
    """Return the vectors (3, 2), in the frame's pixels, of a unit of the face's u, v and depth."""
    shape = pose.graph.join([1, 0], pose[SHEAR], 1 + pose[STRETCH], pose[[TURN, NOD]])
    return shape.reshape(3, 2) @ with_normal(pose[[A, B]])


def aligned(template: Template, frame: Tensor, start: Tensor, settled: float) -> list[Tensor]:
    """Align a template to a frame iteratively, as `kernels.appearance.follow` does.

    template: the person's coarse or fine template
    frame:    grey uint8 (H, W)
    start:    the first pose
    settled:  the step, in eye distances, under which the alignment stops

    Returns the pose, the template correlation, and the face's features on the template's grid.
    """
    graph, plan, layout = frame.graph, template.plan(), template.layout
    grid, reach = (1, 1, layout.rows, layout.columns), follow.BLUR_REACH
    window = np.ones((1, 1, 2 * reach + 1, 2 * reach + 1))
    (mask, share), cells = plan.mask.reshape(2, *grid), plan.mask[0].sum()

    def one_step(pose: Tensor, *_: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Improve the pose once, and return whether to go on and the loop's next state."""
        points = plan.points.T.reshape(*grid[1:], 3) @ _face_axes(pose) + pose[[X, Y]]
        # The features are the logarithms of the grey levels, high-pass filtered, softly clipped, and scaled
        # to a mean square of 1.
        levels = sampled(frame, points, pose[[A, B]].length() * layout.cell, is_rough=True)
        logs = graph("Log", levels + ((levels * mask).sum() * (0.2 / cells) + 1)) * mask
        detail = logs - share * graph("Conv", logs, window, pads=[reach] * 4)
        clipped = (detail / (abs(detail).sum() * (1.5 / cells) + 1e-4 + abs(detail))).reshape(-1)
        features = clipped * graph("Sqrt", cells / ((clipped * clipped).sum() + 1e-6))
        correlation = (features * plan.mean).sum() / cells

        # The residual is clipped so that outliers count less. `pull` is the prior on the shape.
        residual = (features - correlation * plan.mean).clamp(-1, 1)
        step = residual @ plan.descent.T / graph("Max", correlation, 0.5) + pose[SHAPE] @ plan.pull.T
        moves = step[[[X, Y], [A, B]]] @ with_normal(pose[[A, B]])
        shape = (pose[SHAPE] - step[SHAPE]).clamp(np.negative(follow.SHAPE_LIMITS), follow.SHAPE_LIMITS)
        pose = graph.join(pose[[[X, Y], [A, B]]] - moves, shape)
        return (step * STEP_WEIGHTS).length() > settled, [pose, correlation, features]

    return graph.repeat(
        follow.MAX_STEPS, one_step, (start, (POSE_SIZE,)), (0, ()), (0 * plan.mean, plan.mean.shape)
    )


def _located(model: PixelModel, pose: Tensor, size: Tensor, field: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the head's offsets (6,), the error that they add, and how rare they were in calibration.

    `size` is the frame's width and height, and `field` is as in `pixel_answer`. The offsets are the head's
    turn, nod, x, y, logarithm of scale and roll, less their usual values. The error is in multiples of a
    blind guess's. It follows `kernels.appearance.posture.locate_head`.
    """
    graph, plan, across = pose.graph, model.head.plan(), pose[[A, B]]
    scale = graph("Log", across.length() * (1 + pose[STRETCH]) / field)
    head = graph.join(pose[[TURN, NOD]], (pose[[X, Y]] + 0.5 - size / 2) / field, scale, across.angle())
    usual, low, high = plan.bounds
    excess = graph("Max", usual + low - head, head - (usual + high)) - plan.costs[0] / 2
    offsets = (head - usual).clamp(*head_limits(model))
    rarity = (offsets @ plan.rarity[:-1, :-1] * offsets).sum() + plan.rarity[-1, -1]
    return offsets, (plan.costs[1] * graph("Relu", excess)).length(), rarity**0.5


def kernel_point(plan: KernelPlan, vector: Tensor) -> tuple[Tensor, Tensor]:
    """Return a `kernel` estimator's point (2,) for one `vector`, and its largest basis value.

    `plan` is as in `onnx_graph.kernel_gaze`.
    """

    def affine(weights: Any, intercept: Any) -> Tensor:
        """Return weights @ vector + intercept, as one row."""
        return vector.graph("Gemm", vector.reshape(1, -1), weights, intercept, transB=1)

    point, bases = kernel_gaze(plan, affine)
    return point.reshape(2), vector.graph("ReduceMax", bases, keepdims=0)


def _vectors(crop: Crop, frame: Tensor, pose: Tensor) -> Tensor:
    """Return both eyes' normalised crops (2, K), cut as in `kernels.appearance.eyes.crop_eyes`."""
    cells = cell_centres(crop.rows, crop.columns, crop.width, crop.height)
    both = np.vstack([np.add(cells, (side, 0)) for side in (-0.5, 0.5)])[None]
    area = (1 + pose[STRETCH]) * (crop.width * crop.height / crop.pixels)
    cell = pose[[A, B]].length() * frame.graph("Sqrt", area)
    return normalised(crop, sampled(frame, both @ _face_axes(pose)[[0, 1]] + pose[[X, Y]], cell))


def _novelties(known: familiarity.Familiarity, vectors: Tensor) -> Tensor:
    """Return each eye's novelty (2,), as in `Familiarity.novelty`.

    Novelty is the mean squared distance from the nearest example that was kept from calibration.
    """
    graph, centred = vectors.graph, (vectors - known.mean).reshape(2, 1, -1)
    products = centred @ known.axes.swapaxes(1, 2) @ known.examples.swapaxes(1, 2)
    nearest = graph("ReduceMax", 2 * products - (known.examples**2).sum(axis=2)[:, None], axes=[2])
    novelties: Tensor = (centred * centred).mean(2) - nearest / known.mean.shape[1]
    return abs(novelties).reshape(2)
