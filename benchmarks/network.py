"""Time the gaze network's kernels against ONNX Runtime on the same weights, on one thread.

    python -m benchmarks.network

ONNX Runtime has all of its optimisations, and its inputs and outputs bound beforehand.
"""

import platform
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.kernels import microseconds
from benchmarks.reference_network import standardised
from edgegaze.arrays import Floats
from edgegaze.bench.tables import markdown
from edgegaze.exporters import onnx_network
from edgegaze.exporters.graph import Graph
from edgegaze.exporters.runtime import open_session
from edgegaze.kernels.networks import network as kernels
from edgegaze.kernels.networks.tiles import run_steps
from edgegaze.kernels.support.jit import bind
from edgegaze.kernels.support.packing import Packed
from edgegaze.synthetic import Scene
from edgegaze.vision.images import any_layout
from edgegaze.vision.network import Network


def bound(build: Callable[..., Any], expected: Floats, **inputs: Any) -> Callable[[], Any]:
    """Return a function that runs, in ONNX Runtime, the graph that `build` makes from `inputs`.

    The graph is run once here, and an AssertionError is raised unless it gives `expected`.
    """
    graph = Graph()
    output = build(*(graph.input(name, value.shape, value.dtype.type) for name, value in inputs.items()))
    model = graph.model({"out": (output, expected.shape)}, 16, {}, "")
    session = open_session(model.SerializeToString())
    binding, found = session.io_binding(), np.zeros(expected.shape, np.float32)
    for name, value in inputs.items():
        binding.bind_cpu_input(name, value)
    binding.bind_output("out", "cpu", 0, np.float32, found.shape, found.ctypes.data)
    session.run_with_iobinding(binding)
    np.testing.assert_allclose(found, expected, atol=2e-3)
    return lambda: (session.run_with_iobinding(binding), found, inputs)


def main() -> None:
    """Print both times for the eyes' layers, the face's layers, and all the work from a frame."""
    network, scene = Network.shipped(), Scene()
    frame, places, plan = scene.render((0.3, 0.6)), scene.eye_centres().astype("f"), network.plan()
    arguments = tuple(places.ravel().tolist()), Packed(plan)
    read_head, read_eyes = (
        partial(bind(kernel, any_layout(), *arguments), frame, *arguments)
        for kernel in (kernels.read_head, kernels.read_eyes)
    )
    read_head(), read_eyes()
    run = bind(run_steps, plan.eye_steps, plan.weights, plan.memory)
    head = plan.reading[[kernels.UPRIGHT_YAW, kernels.UPRIGHT_PITCH, kernels.FACE_LOGIT]].astype("f")
    eyes, face = (
        np.array([[standardised(c)] for c in crops], "f") for crops in (plan.eye_crops, [plan.face_crop])
    )
    openness = plan.eyes[:, kernels.EYE_OPENNESS]
    pairs = {
        "Both eyes' layers": (
            partial(run, plan.eye_steps, plan.weights, plan.memory),
            bound(
                lambda *given: onnx_network.eye_outputs(network, *given)[1].take(kernels.EYE_OPENNESS, 1),
                openness,
                crops=eyes,
                face=np.pad(head, (0, len(network.face_out.bias) - 3))[None],
            ),
        ),
        "The face's layers": (
            partial(run, plan.face_steps, plan.weights, plan.memory),
            bound(
                lambda crop: onnx_network.face_outputs(network, crop).take([0, 1, 2], 1),
                head[None],
                crop=face,
            ),
        ),
        "From a frame, with the crops": (
            lambda: (read_head(), read_eyes()),
            bound(
                lambda *given: onnx_network.read(network, *given).features,
                plan.features,
                frame=frame,
                places=places,
                yaw=np.zeros(1, "f"),
            ),
        ),
    }
    times = microseconds(
        {f"{name} {at}": call for name, pair in pairs.items() for at, call in enumerate(pair)}
    )
    rows = [("Microseconds", "Numba", "ONNX Runtime", "Ratio")]
    for name in pairs:
        ours, theirs = times[f"{name} 0"], times[f"{name} 1"]
        rows.append((name, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×"))
    print(f"{platform.machine()}\n\n{markdown(rows)}")


if __name__ == "__main__":
    main()
