"""This module builds the ONNX graph from a batch of N sets of eye crops to N points on the screen.

The *head's offsets* are six numbers, each less its usual value in calibration: the head's turn, nod, x, y,
logarithm of scale, and roll. A *plan* is the named tuple of a fitted estimator's arrays.
"""

from collections.abc import Callable

import numpy as np
from onnx import ModelProto

from edgegaze.arrays import Array
from edgegaze.exporters.contract import exported_estimator, head_limits, metadata
from edgegaze.exporters.graph import Graph, Tensor
from edgegaze.kernels.appearance.posture import HEAD_SIZE
from edgegaze.kernels.imaging.normalise import FLOOR, LEAST_VARIANCE
from edgegaze.kernels.solvers.linear import LinearPlan
from edgegaze.kernels.solvers.rbf import KernelPlan
from edgegaze.personal.model import PixelModel
from edgegaze.vision.crops import Crop

OPSET = 13  # Old enough for the runtimes that distributions ship.


def build(model: PixelModel, *, corrected: bool = True) -> ModelProto:
    """Return a `model`'s graph from `crops` and `head` to `gaze` (N, 2), in the targets' units.

    `crops` is (N, E, rows, columns) for E eyes, in grey levels. `head` is the head's offsets, (N, 6) or (1,
    6), and defaults to zeros; a model of one eye has no such input. If not `corrected`, the output is the
    point before the correction for the head's pose.
    """
    graph, head = Graph(), None
    crops = graph.input("crops", ["batch", model.eyes, model.crop.rows, model.crop.columns])
    if model.eyes == 2:
        graph.constant(np.zeros((1, HEAD_SIZE)), name="head")
        head = graph.input("head", ["heads", HEAD_SIZE])
        low, high = head_limits(model)
        head = graph("Min", graph("Max", head, low), high)
    point = _estimated(model, normalised(model.crop, crops), head)
    if head is not None and corrected:
        point = head_corrected(model, point, head)
    summary = "Eye crops in grey levels from 0 to 255 in; gaze in the calibration labels' units out."
    return graph.model({"gaze": (point, ["batch", 2])}, OPSET, metadata(model), summary)


def normalised(crop: Crop, crops: Tensor) -> Tensor:
    """Return `crops` as rows (N E, K) of K pixels, normalised as in `kernels.imaging.normalise`.

    `crop` gives their size and the lighting trends to remove.
    """
    graph, trends, values = crops.graph, crop.trends(), crops.reshape(-1, crop.pixels)
    mean = values.mean(1)
    if len(trends) > 1:
        floor = mean * FLOOR + 1
        values = graph("Log", (values + floor) / (mean + floor))
    else:
        values = values - mean
    values = values - values @ trends.T @ trends
    return values / graph("Sqrt", (values * values).mean(1) + LEAST_VARIANCE)


def _estimated(model: PixelModel, vectors: Tensor, head: Tensor | None) -> Tensor:
    """Return the estimator's points (N, 2) for normalised crops and the head's offsets."""
    plan, pixels = exported_estimator(model).plan(), vectors.reshape(-1, model.eyes * model.crop.pixels)

    def affine(weights: Array, intercept: Array) -> Tensor:
        """Return weights @ [left eye, head inputs, right eye] + intercept.

        The product is made in parts, so that one head can serve a whole batch.
        """
        of_pixels, of_head = model.layout.split(weights)
        result = pixels.graph("Gemm", pixels, of_pixels.reshape(len(of_pixels), -1).T, intercept)
        return result if head is None else result + head @ of_head.T

    return (
        affine(plan.weights, plan.intercept) if isinstance(plan, LinearPlan) else kernel_gaze(plan, affine)[0]
    )


def kernel_gaze(plan: KernelPlan, affine: Callable[[Array, Array], Tensor]) -> tuple[Tensor, Tensor]:
    """Return a Gaussian radial basis regression's points (N, 2) and its M basis values (N, M).

    plan:   the fitted estimator, as `kernels.solvers.rbf` takes it
    affine: given weights and an intercept, returns weights @ vector + intercept for each of the N vectors
    """
    dimensions, count = plan.centres.shape
    mean, half_squares, intercept = np.split(plan.offsets, [dimensions, dimensions + count])
    z = affine(plan.projection, -mean)
    exponent = z.graph("ReduceSumSquare", z, axes=[1]) * -0.5
    bases = z.graph("Exp", z.graph("Gemm", z, plan.centres, -half_squares) + exponent)
    # The weights are large and nearly cancel, and a runtime that sums them in one float32 loses digits.
    # A basis with centre c is exp(z.c - |c|²/2 - |z|²/2). Its part without z.c is a constant times
    # exp(-|z|²/2), so those constants are weighted and summed here in float64. The graph sums only the rest.
    shared, scale = np.exp(-half_squares)[None], z.graph("Exp", exponent)
    rest = (bases - scale * shared) @ plan.weights.T
    common = scale * (shared.astype(float) @ plan.weights.T.astype(float))
    return rest + common + affine(plan.linear_weights, intercept), bases


def head_corrected(model: PixelModel, point: Tensor, head: Tensor) -> Tensor:
    """Return each `point` (N, 2) corrected for the `head`'s offsets (N, 6) or (1, 6).

    The `model`'s correction is applied as in `kernels.appearance.posture.correct`.
    """
    correction = model.head.correction
    result = point + head @ correction[:, :, 2]
    for axis in range(2):
        result = result + point.take([axis], axis=1) * (head @ correction[:, :, axis])
    return result
