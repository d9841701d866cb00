"""From a frame and rough eye places to gaze: the default tracker, without its memory, as one ONNX graph."""

import numpy as np
from onnx import ModelProto

from edgegaze.exporters.contract import frame_metadata
from edgegaze.exporters.graph import Graph, Tensor, Truth
from edgegaze.exporters.onnx_blend import blended, sighting
from edgegaze.exporters.onnx_network import Gazing, Readings, combined, settled
from edgegaze.exporters.onnx_pixels import pixel_answer
from edgegaze.exporters.onnx_sampling import frame_size
from edgegaze.kernels.finding import EDGE
from edgegaze.kernels.follow import SMALLEST_FACE
from edgegaze.kernels.network import NO_FACE, RESTLESS
from edgegaze.personal.model import Model

OPSET = 16  # The first with GridSample.


def build(model: Model) -> ModelProto:
    assert model.correction
    graph, correction = Graph(), model.correction
    frame, rough = graph.input("frame", ["height", "width"], np.uint8), graph.input("eyes", [2, 2])
    found, shift = settled(correction.network, frame, rough)
    gazing, size, plan = combined(found), frame_size(frame), correction.ray_plan(model.trust)
    # A frame of another shape is taken to be cut from the middle of the calibration's.
    field = graph("Max", size[0], size[1] * model.head.aspect)
    pixels = pixel_answer(model, frame, found.places, field)
    point, error = blended(plan, sighting(found, gazing, size, field), gazing, pixels)

    is_face = _is_face(found, gazing, shift, size)
    is_open = is_face & (gazing.open > 0)
    is_answered = is_open & (error < plan.guess)
    outputs = {
        "gaze": (is_answered, point, [2]),
        "direction": (is_open, gazing.direction * np.degrees(1), [2]),
        "openness": (is_face, graph("Relu", gazing.openness), []),
        "better_eyes": (is_face, found.places, [2, 2]),
        "head": (is_face, gazing.head * np.degrees(1), [3]),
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


def _is_face(found: Readings, gazing: Gazing, shift: Tensor, size: Tensor) -> Truth:
    """As `kernels.finding` takes up a face from the detector."""
    places, face, logit = found.places, gazing.size, found.face[2]
    margins = face * [EDGE, EDGE / 2]
    is_inside = ((places > margins) & (places < size - margins)).cast().sum() > 3
    is_likely = (logit > 0) | ((logit > NO_FACE) & (gazing.visible > 1))
    is_upright = (places[1] - places[0])[0] > 0
    is_face: Truth = is_inside & is_likely & is_upright & (face > SMALLEST_FACE) & (shift < RESTLESS)
    return is_face
