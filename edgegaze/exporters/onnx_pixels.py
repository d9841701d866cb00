"""What a person's templates and `kernel` estimators make of one frame, as ONNX operators."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from edgegaze.exporters.graph import Tensor
from edgegaze.exporters.onnx_follow import aligned, face_axes, pose_of
from edgegaze.exporters.onnx_graph import kernel_gaze, normalised
from edgegaze.exporters.onnx_sampling import cell_centres, sampled
from edgegaze.exporters.tracing import traced
from edgegaze.kernels import posture, trust
from edgegaze.kernels.follow import COARSELY_SETTLED, FINELY_SETTLED, POSE_SIZE, STRETCH, A, B, X, Y
from edgegaze.kernels.pixels import APART, LEAST_CORRELATION
from edgegaze.kernels.posture import HEAD_INPUTS, HEAD_SIZE, HEAD_WEIGHT
from edgegaze.kernels.rbf import KernelPlan
from edgegaze.personal import familiarity
from edgegaze.personal.model import Model
from edgegaze.vision.crops import Crop

USELESS = 1e6  # An expected error, in blind guesses, that leaves an answer no say.


class PixelAnswer(NamedTuple):
    x: Tensor
    y: Tensor
    error: Tensor
    correlation: Tensor


def pixel_answer(model: Model, frame: Tensor, places: Tensor, sizes: tuple[Tensor, ...]) -> PixelAnswer:
    """From the network's places, and the frame's width, height and field. It takes both eyes, or none."""
    assert model.templates
    graph, usual, start = frame.graph, model.trust, pose_of(places)
    pose, _ = aligned(model.templates.coarse, frame, start, COARSELY_SETTLED)
    pose, correlation = aligned(model.templates.fine, frame, pose, FINELY_SETTLED)
    vectors = _vectors(model.crop, frame, pose)
    looks = vectors if model.crop == familiarity.CROP else _vectors(familiarity.CROP, frame, pose)
    novelties = _novelties(model.familiarity, looks)

    head, offsets = np.empty((2, HEAD_SIZE), object)
    heads = model.head.plan()._replace(offsets=offsets)
    traced(posture.posture)(pose.scalars(POSE_SIZE), *sizes, head)
    head_error, _, rarity = traced(posture.locate_head)(heads, head)
    evidence = SimpleNamespace(novelty=novelties.scalars(2), correlation=correlation)
    novelty, drift = traced(trust.unfamiliarity)(usual, evidence, trust.BOTH, 2)

    vector = graph.join(vectors[0], HEAD_WEIGHT * graph.join(*offsets[:HEAD_INPUTS]), vectors[1])
    points = {
        name: kernel_point(model.estimators[name].plan(), vector[range(span.start, span.stop)])[0]
        for name, span in model.layout.spans.items()
    }
    x, y = traced(posture.correct)(heads, points["both"].scalars(2))
    disagreement = (points["left"] - points["right"]).length() / usual.disagreement
    added = graph.join(drift, head_error).length()
    error = traced(trust.expected_error)(usual, trust.BOTH, novelty, disagreement, rarity, added)

    reach = APART * start[[A, B]].length()
    is_held = (correlation > LEAST_CORRELATION) & ((pose - start)[[X, Y]].length() < reach)
    limit = max(trust.STRANGE, trust.STRANGE_RATIO * float(trust.new_evidence(usual).recent_novelty))
    are_seen = graph("ReduceMax", novelties, keepdims=0) < trust.HIDDEN_RATIO * limit
    is_usable = is_held & are_seen & (drift < trust.STALE_DRIFT + graph("Min", head_error, 0.3))
    otherwise = 0, 0, USELESS * usual.errors[trust.NEITHER]
    x, y, error = (graph("Where", is_usable, *pair) for pair in zip((x, y, error), otherwise, strict=True))
    return PixelAnswer(x, y, error, graph("Where", is_held, correlation, 0))


def kernel_point(plan: KernelPlan, vector: Tensor) -> tuple[Tensor, Tensor]:
    """The point (2,) for one vector, and the highest bump."""

    def affine(weights: Any, intercept: Any) -> Tensor:
        return vector.graph("Gemm", vector.reshape(1, -1), weights, intercept, transB=1)

    point, bumps = kernel_gaze(plan, affine)
    return point.reshape(2), vector.graph("ReduceMax", bumps, keepdims=0)


def _vectors(crop: Crop, frame: Tensor, pose: Tensor) -> Tensor:
    """(2, K): both eyes, as `kernels.eyes.crop_eyes` cuts them, normalised."""
    cells = cell_centres(crop.rows, crop.columns, crop.width, crop.height)
    both = np.vstack([np.add(cells, (side, 0)) for side in (-0.5, 0.5)])[None]
    area = (1 + pose[STRETCH]) * (crop.width * crop.height / crop.pixels)
    cell = pose[[A, B]].length() * frame.graph("Sqrt", area)
    return normalised(crop, sampled(frame, both @ face_axes(pose)[[0, 1]] + pose[[X, Y]], cell))


def _novelties(known: familiarity.Familiarity, vectors: Tensor) -> Tensor:
    """(2,), as `Familiarity.novelty` gives them."""
    graph, centred = vectors.graph, (vectors - known.mean).reshape(2, 1, -1)
    products = centred @ known.axes.swapaxes(1, 2) @ known.examples.swapaxes(1, 2)
    nearest = graph("ReduceMax", 2 * products - (known.examples**2).sum(axis=2)[:, None], axes=[2])
    novelties: Tensor = (centred * centred).mean(2) - nearest / known.mean.shape[1]
    return abs(novelties).reshape(2)
