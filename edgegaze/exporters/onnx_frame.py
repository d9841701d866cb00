"""From a frame and rough eye places to gaze: the default tracker, without its memory, as one ONNX graph."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from onnx import ModelProto

from edgegaze.arrays import Array
from edgegaze.exporters.contract import frame_metadata
from edgegaze.exporters.graph import Graph, Tensor, Truth
from edgegaze.exporters.onnx_network import as_plan, settled
from edgegaze.exporters.onnx_pixels import kernel_point, pixel_answer
from edgegaze.exporters.onnx_sampling import frame_size
from edgegaze.exporters.tracing import traced
from edgegaze.kernels import network as kernels
from edgegaze.kernels.blend import blend, kinship
from edgegaze.kernels.finding import EDGE
from edgegaze.kernels.follow import SMALLEST_FACE
from edgegaze.kernels.network import NO_FACE, RESTLESS, SHUT
from edgegaze.personal.model import Model

OPSET = 16  # The first with GridSample.


def build(model: Model) -> ModelProto:
    assert model.correction
    graph, correction = Graph(), model.correction
    frame, rough = graph.input("frame", ["height", "width"], np.uint8), graph.input("eyes", [2, 2])
    found, shift = settled(correction.network, frame, rough)
    network, size = as_plan(found, correction.network.features), frame_size(frame)
    reading = network.reading
    # A frame of another shape is taken to be cut from the middle of the calibration's.
    sizes = size[0], size[1], graph("Max", size[0], size[1] * model.head.aspect)
    *pixels, correlation = pixel_answer(model, frame, found.places, sizes)

    def corrected(bumps: Any, sighting: Array, point: Array) -> None:
        answer, highest = kernel_point(correction.estimator.plan(), graph.join(*sighting))
        point[:2], bumps.features = answer.scalars(2), [highest]

    plan: Any = correction.ray_plan(model.trust)
    plan = plan._replace(correction=SimpleNamespace(centres=()))
    plan = plan._make(value.astype(object) if isinstance(value, np.ndarray) else value for value in plan)
    x, y, error, *_ = traced(blend, kernel_gaze=corrected)(
        plan, network, sizes, pixels, correlation, traced(kinship)(plan, network, correlation)
    )

    is_face = _is_face(reading, found.places, shift, size)
    left, right = ((eye[kernels.EYE_LOGIT] > 0) & (eye[kernels.EYE_OPENNESS] > SHUT) for eye in network.eyes)
    is_open = is_face & (left | right)
    is_answered = is_open & (error < plan.guess)

    def degrees(*indices: int) -> Tensor:
        return graph("Mul", graph.join(*reading[list(indices)]), np.degrees(1))

    outputs = {
        "gaze": (is_answered, graph.join(x, y), [2]),
        "direction": (is_open, degrees(kernels.YAW, kernels.PITCH), [2]),
        "openness": (is_face, graph("Relu", reading[kernels.OPENNESS]), []),
        "better_eyes": (is_face, found.places, [2, 2]),
        "head": (is_face, degrees(kernels.HEAD_YAW, kernels.HEAD_PITCH, kernels.HEAD_ROLL), [3]),
        "expected_error": (is_answered, error, []),
    }
    return graph.model(
        {
            name: (graph("Where", is_known, value, np.nan), shape)
            for name, (is_known, value, shape) in outputs.items()
        },
        OPSET,
        frame_metadata(model),
        "A grey frame and rough places of the eyes in; gaze in the calibration labels' units out.",
    )


def _is_face(reading: Array, places: Tensor, shift: Tensor, size: Tensor) -> Truth:
    """As `kernels.finding` takes up a face from the detector."""
    face, logit = reading[kernels.FACE_SIZE], reading[kernels.FACE_LOGIT]
    margins = face * [EDGE, EDGE / 2]
    is_inside = ((places > margins) & (places < size - margins)).cast().sum() > 3
    is_likely = (logit > 0) | ((logit > NO_FACE) & (reading[kernels.VISIBLE] > 1))
    is_upright = (places[1] - places[0])[0] > 0
    is_face: Truth = is_inside & is_likely & is_upright & (face > SMALLEST_FACE) & (shift < RESTLESS)
    return is_face
