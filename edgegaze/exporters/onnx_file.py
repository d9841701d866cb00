"""This module writes ONNX graphs, after checking that ONNX Runtime's answers match the Numba kernels'.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays. A *reading* is one run of
the gaze networks on a face, and the array of results that it gives.
"""

from typing import Any

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.errors import ModelError
from edgegaze.exporters.contract import exported_estimator
from edgegaze.exporters.runtime import open_session, serialised
from edgegaze.extras import require
from edgegaze.files import PathLike, replacing
from edgegaze.kernels.appearance.posture import HEAD_SIZE, correct, locate_head
from edgegaze.kernels.correction.rays import prefer_eye
from edgegaze.kernels.networks import network as kernels
from edgegaze.kernels.networks.network import EYE_SHAPE, FACE_SHAPE, NetworkPlan
from edgegaze.kernels.networks.tiles import NARROWEST
from edgegaze.kernels.solvers.rbf import KernelPlan
from edgegaze.kernels.support.jit import bind
from edgegaze.kernels.support.packing import Packed
from edgegaze.personal import familiarity
from edgegaze.personal.model import Model, PixelModel, with_pixels
from edgegaze.synthetic import Head, Scene
from edgegaze.vision.images import any_layout
from edgegaze.vision.network import Network

TOLERANCE = 1e-4
"""The largest difference that is accepted for the graph of crops, as a share of the targets' range along each
axis. Raising it lets less exact graphs be written."""
MOST_DEGREES = 0.05
"""The largest difference in degrees that is accepted for the angles of the graph that takes a frame. Raising
it lets less exact graphs be written.
"""
NETWORK_TOLERANCE = 1e-3
"""The largest difference that is accepted for the networks alone, in the units of their raw outputs. Raising
it lets less exact graphs be written.
"""


def export_onnx(model: Model, path: PathLike) -> float:
    """Write the `model`'s graph from eye crops to gaze to `path`, if ONNX Runtime agrees with Numba.

    Returns their largest difference, as a share of the targets' range. Raises a `ModelError` if that is over
    `tolerance(model)`, or if the model cannot be exported.
    """
    graph, model = serialised(model), with_pixels(model, "an ONNX graph")
    session, (crops, heads) = open_session(graph), probes(model)
    trials = [{"crops": crops}, {"crops": crops[:1]}]
    trials += [{"crops": crops, "head": heads}] if model.eyes == 2 else []
    answers = np.vstack([session.run(["gaze"], inputs)[0] for inputs in trials])
    expected = np.vstack([numba_gaze(model, inputs["crops"], inputs.get("head")) for inputs in trials])
    worst = difference(model, answers, expected)
    return _write(graph, path, worst, tolerance(model), " of the targets' range")


def export_frame_onnx(model: Model, path: PathLike) -> float:
    """Write the `model`'s graph that takes a whole frame to `path`, if ONNX Runtime agrees with Numba.

    Returns the largest difference between their angles on a rendered face, in degrees. Raises a `ModelError`
    if that is over `MOST_DEGREES`, or if the model fails `contract.check_for_frames`.
    """
    graph = serialised(model, "frame")
    assert model.correction
    plan, frame, rough = _run_on_rendered_face(model.correction.network)
    prefer_eye(plan, model.correction.eye)
    angles = kernels.YAW, kernels.PITCH, kernels.HEAD_YAW, kernels.HEAD_PITCH, kernels.HEAD_ROLL
    answers = open_session(graph).run(["direction", "head"], {"frame": frame, "eyes": np.float32(rough)})
    worst = abs(np.concatenate(answers) - np.degrees(np.take(plan.reading, angles))).max()
    return _write(graph, path, worst, MOST_DEGREES, " degrees")


def export_network_onnx(model: Model | None, path: PathLike) -> float:
    """Write the face and eye networks alone to `path`: the `model`'s, or for None those of edgegaze.

    Returns the largest difference between ONNX Runtime's outputs and the kernels', on a rendered face. Raises
    a `ModelError` if that is over `NETWORK_TOLERANCE`, or if the model holds no network.
    """
    if model and not model.correction:
        raise ModelError(f"a {model.method} model holds no network: leave it out, to export edgegaze's own")
    require("onnx", "ONNX")
    from edgegaze.exporters.onnx_network import bare

    network = model.correction.network if model and model.correction else Network.shipped()
    graph = bare(network).SerializeToString()
    inputs, outputs = network_inputs_and_outputs(_run_on_rendered_face(network)[0])
    answers = open_session(graph).run(list(outputs), inputs)
    worst = np.max([abs(a - b).max() for a, b in zip(answers, outputs.values(), strict=True)])
    return _write(graph, path, worst, NETWORK_TOLERANCE)


def _write(graph: bytes, path: PathLike, worst: float, allowed: float, unit: str = "") -> float:
    """Write `graph` and return the difference `worst`, or raise a `ModelError` if it is over `allowed`."""
    if not worst <= allowed:
        raise ModelError(
            f"{path}: not written: ONNX Runtime differs from edgegaze by {worst:.2g}{unit}, "
            f"where {allowed:.2g} is allowed"
        )
    with replacing(path) as scratch:
        scratch.write_bytes(graph)
    return float(worst)


def tolerance(model: PixelModel) -> float:
    """Return the difference that is accepted for a `model`, as a share of the targets' range.

    It is `TOLERANCE`, or more for a `kernel` estimator whose weights are so large that its own rounding may
    exceed that.
    """
    plan = exported_estimator(model).plan()
    if not isinstance(plan, KernelPlan):
        return TOLERANCE
    rounding = 8 * np.finfo(np.float32).eps * np.linalg.norm(plan.weights, axis=1)
    return max(TOLERANCE, difference(model, rounding, np.zeros(2)))


def probes(model: PixelModel) -> tuple[Floats, Floats]:
    """Return test inputs for a `model`: crops (N, E, rows, columns) of E eyes, and head offsets (N, 6).

    The crops resemble the calibration's, in varied light. A model holds no picture, so they are rebuilt from
    the PCA-compressed calibration crops in `model.familiarity`. Random noise would be a poor test: it lies
    far from the centres of all of a `kernel` estimator's radial basis functions, so their weights would go
    unchecked.
    """
    known, crop, random = model.familiarity, model.crop, np.random.default_rng(0)
    examples = (known.examples @ known.axes).swapaxes(0, 1) + known.mean
    small = examples.reshape(-1, familiarity.CROP.rows, familiarity.CROP.columns)
    logarithms = np.array([cv2.resize(example, (crop.columns, crop.rows)) for example in small])
    each = (len(logarithms), 1, 1)
    levels = random.uniform(20, 140, each) * np.exp(random.uniform(0.1, 0.4, each) * logarithms)
    crops = levels.clip(0, 255).reshape(len(examples), model.eyes, crop.rows, crop.columns)
    heads = random.uniform(model.head.bounds[1], model.head.bounds[2], (len(examples), HEAD_SIZE))
    return crops.astype(np.float32), heads.astype(np.float32)


def numba_gaze(model: PixelModel, crops: Floats, heads: Array | None = None) -> Array:
    """Return the points (N, 2) that the tracker's kernels give, in the labels' units.

    Every crop gets a point: the tracker's tests for closed, hidden or unfamiliar eyes are not applied.

    model: the model to run
    crops: (N, E, rows, columns), in grey levels
    heads: offsets (N, 6) from the calibration's usual head, or None for zeros
    """
    plan, estimator, gazes = model.head.plan(), exported_estimator(model), np.empty((len(crops), 2))
    for row, eyes in enumerate(model.crop.normalised(crops)):
        locate_head(plan, plan.bounds[0] + (0 if heads is None else heads[row]))
        vector = model.layout.vectors(eyes, plan.offsets)
        gazes[row] = correct(plan, estimator.predict(vector[None])[0])
    return gazes


def difference(model: PixelModel, first: Array, second: Array) -> float:
    """Return the largest difference between two sets of points (N, 2), relative to the `model`'s area.

    Each coordinate's difference is a share of the targets' range along its axis.
    """
    left, top, right, bottom = model.area
    return float((abs(first - second) / (right - left, bottom - top)).max())


def network_inputs_and_outputs(plan: NetworkPlan) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Return the bare networks' inputs and their outputs, by name, from a `plan`'s last reading.

    The inputs are `face` (1, 1, *FACE_SHAPE) and `eyes` (2, 1, *EYE_SHAPE). The outputs are `face_outputs`
    (1, FACE_OUTPUTS), `eye_outputs` (2, EYE_OUTPUTS) and `eye_features`. All are copies.
    """
    eyes, face, _, eye_outputs, face_outputs = (plan.memory[start:] for start in plan.layout)

    def crops(memory: Floats, count: int, rows: int, columns: int) -> Floats:
        """Return `count` crops (count, 1, rows, columns) from `memory`, without their one-pixel padding."""
        bordered = memory[: count * (rows + 2) * (columns + 2)].reshape(count, 1, rows + 2, columns + 2)
        return bordered[..., 1:-1, 1:-1].copy()

    return {"face": crops(face, 1, *FACE_SHAPE), "eyes": crops(eyes, 2, *EYE_SHAPE)}, {
        "face_outputs": face_outputs[None, : kernels.FACE_OUTPUTS].copy(),
        "eye_outputs": eye_outputs[: 2 * NARROWEST].reshape(2, -1)[:, : kernels.EYE_OUTPUTS].copy(),
        "eye_features": plan.features.copy(),
    }


def _run_on_rendered_face(network: Network) -> tuple[NetworkPlan, Bytes, Array]:
    """Run the networks on a rendered face until the eye positions converge.

    Returns the plan that holds the results, the frame, and the starting eye positions (2, 2) in pixels.
    """
    scene, head, plan = Scene(), Head(yaw=8, pitch=-5, roll=6), network.plan()
    # The eyes start 3 pixels off in x and y, as a detector's might.
    frame, rough = scene.render((0.3, 0.6), head), scene.eye_centres(head).round() + 3
    packed: Any = Packed(plan)
    start = tuple(rough.ravel().tolist()), packed, kernels.FIRST_SETTLED, kernels.MOST_ROUNDS, False
    bind(kernels.settle, any_layout(), *start)(frame, *start)
    return plan, frame, rough
