"""Writing a model as ONNX, once it has been seen to work."""

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.errors import ModelError
from edgegaze.exporters.agreement import difference, numba_gaze, probes, tolerance
from edgegaze.exporters.runtime import open_session, serialised
from edgegaze.extras import require
from edgegaze.files import PathLike, replacing
from edgegaze.kernels import network as kernels
from edgegaze.kernels.jit import bind
from edgegaze.kernels.network import EYE_SHAPE, FACE_SHAPE, NetworkPlan
from edgegaze.kernels.tiles import NARROWEST
from edgegaze.personal.model import Model
from edgegaze.synthetic import Head, Scene
from edgegaze.vision.images import any_layout
from edgegaze.vision.network import Network

MOST_DEGREES = 0.05
NETWORK_TOLERANCE = 1e-3


def export_onnx(model: Model, path: PathLike) -> float:
    """Write the graph if ONNX Runtime agrees with Numba. Returns their difference, in target ranges."""
    graph = serialised(model)
    session, (crops, heads) = open_session(graph), probes(model)
    trials = [{"crops": crops}, {"crops": crops[:1]}]
    trials += [{"crops": crops, "head": heads}] if model.eyes == 2 else []
    answers = np.vstack([session.run(["gaze"], inputs)[0] for inputs in trials])
    expected = np.vstack([numba_gaze(model, inputs["crops"], inputs.get("head")) for inputs in trials])
    worst, allowed = difference(model, answers, expected), tolerance(model)
    if not worst <= allowed:
        raise ModelError(
            f"{path}: not written: ONNX Runtime differs from edgegaze by {worst:.2g} of the targets' range, "
            f"where {allowed:.2g} is allowed"
        )
    with replacing(path) as scratch:
        scratch.write_bytes(graph)
    return worst


def export_frame_onnx(model: Model, path: PathLike) -> float:
    """Write the graph that takes a whole frame, if ONNX Runtime reads a rendered face as Numba does.

    Returns the largest difference between their angles, in degrees.
    """
    graph = serialised(model, "frame")
    assert model.correction
    plan, frame, rough = _read_rendered_face(model.correction.network)
    angles = kernels.YAW, kernels.PITCH, kernels.HEAD_YAW, kernels.HEAD_PITCH, kernels.HEAD_ROLL
    answers = open_session(graph).run(
        ["direction", "head"], {"frame": frame, "eyes": rough.astype(np.float32)}
    )
    worst = float(abs(np.concatenate(answers) - np.degrees(np.take(plan.reading, angles))).max())
    if not worst <= MOST_DEGREES:
        raise ModelError(f"{path}: not written: ONNX Runtime differs from edgegaze by {worst:.2g} degrees")
    with replacing(path) as scratch:
        scratch.write_bytes(graph)
    return worst


def export_network_onnx(model: Model | None, path: PathLike) -> float:
    """Write the two bare networks: the model's, or else those that come with edgegaze.

    Returns the largest difference between ONNX Runtime's outputs and the kernels', on a rendered face.
    """
    if model and not model.correction:
        raise ModelError(f"a {model.method} model holds no network: leave it out, to export edgegaze's own")
    require("onnx", "ONNX")
    from edgegaze.exporters.onnx_network import bare

    network = model.correction.network if model and model.correction else Network.shipped()
    graph, (inputs, outputs) = (
        bare(network).SerializeToString(),
        network_ends(_read_rendered_face(network)[0]),
    )
    answers = open_session(graph).run(list(outputs), inputs)
    worst = float(np.max([abs(a - b).max() for a, b in zip(answers, outputs.values(), strict=True)]))
    if not worst <= NETWORK_TOLERANCE:
        raise ModelError(f"{path}: not written: ONNX Runtime differs from edgegaze by {worst:.2g}")
    with replacing(path) as scratch:
        scratch.write_bytes(graph)
    return worst


def network_ends(plan: NetworkPlan) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The bare networks' inputs and outputs by their names, as the kernels had them in the last reading."""
    eyes, face, _, eye_outputs, face_outputs = (plan.memory[start:] for start in plan.layout)

    def crops(memory: Floats, count: int, rows: int, columns: int) -> Floats:
        bordered = memory[: count * (rows + 2) * (columns + 2)].reshape(count, 1, rows + 2, columns + 2)
        return bordered[..., 1:-1, 1:-1].copy()

    return {"face": crops(face, 1, *FACE_SHAPE), "eyes": crops(eyes, 2, *EYE_SHAPE)}, {
        "face_outputs": face_outputs[
            None, : kernels.FACE_OUTPUTS if plan.has_fit else kernels.FACE_FIT
        ].copy(),
        "eye_outputs": eye_outputs[: 2 * NARROWEST].reshape(2, -1)[:, : kernels.EYE_OUTPUTS].copy(),
        "eye_features": plan.features.copy(),
    }


def _read_rendered_face(network: Network) -> tuple[NetworkPlan, Bytes, Array]:
    """The plan that has read it, the frame, and the rough places of the eyes from which it began."""
    scene, head, plan = Scene(), Head(yaw=8, pitch=-5, roll=6), network.plan()
    frame, rough = scene.render((0.3, 0.6), head), scene.eye_centres(head).round() + 3
    start = tuple(rough.ravel().tolist()), plan, kernels.SETTLED, kernels.MOST_ROUNDS
    bind(kernels.settle, any_layout(), *start)(frame, *start)
    return plan, frame, rough
