"""Writing a model as ONNX, once it has been seen to work."""

import numpy as np

from edgegaze.errors import ModelError
from edgegaze.exporters.agreement import difference, numba_gaze, probes, tolerance
from edgegaze.exporters.runtime import open_session, serialised
from edgegaze.files import PathLike, replacing
from edgegaze.kernels import network as kernels
from edgegaze.kernels.jit import bind
from edgegaze.personal.model import Model
from edgegaze.synthetic import Head, Scene
from edgegaze.vision.images import any_layout

MOST_DEGREES = 0.05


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
    scene, head, plan = Scene(), Head(yaw=8, pitch=-5, roll=6), model.correction.network.plan()
    frame, rough = scene.render((0.3, 0.6), head), scene.eye_centres(head).round() + 3
    start = tuple(rough.ravel().tolist()), plan, kernels.SETTLED, kernels.MOST_ROUNDS
    bind(kernels.settle, any_layout(), *start)(frame, *start)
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
