"""ONNX Runtime on one thread, with its telemetry off."""

import os
from collections.abc import Callable
from typing import Any, Literal, get_args

import numpy as np

from edgegaze.arrays import Array, Floats
from edgegaze.errors import InputError
from edgegaze.exporters.contract import check_for_frames, exported_estimator
from edgegaze.extras import require
from edgegaze.personal.model import Model, with_pixels

Input = Literal["crops", "frame"]


def open_session(graph: bytes | str) -> Any:
    """An `onnxruntime.InferenceSession` for a serialised graph, or for the file of this name."""
    # Importing ONNX Runtime reports to its maker, so the switch below would come too late on its own.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3  # Errors only: it warns of every input that has a default.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def serialised(model: Model, input: Input = "crops", *, corrected: bool = True) -> bytes:
    """The model's graph, which has passed `onnx.checker`."""
    if input not in get_args(Input):
        raise InputError(f"a graph's input is crops or frame, not {input!r}")
    model = with_pixels(model, "an ONNX graph")
    # Installing the extra would be no cure for a method that has no graph.
    (check_for_frames if input == "frame" else exported_estimator)(model)
    require("onnx", "ONNX")
    import onnx

    from edgegaze.exporters import onnx_frame, onnx_graph

    graph = onnx_frame.build(model) if input == "frame" else onnx_graph.build(model, corrected=corrected)
    onnx.checker.check_model(graph, full_check=True)
    return bytes(graph.SerializeToString())


def onnx_session(model: Model, input: Input = "crops") -> Any:
    """A session of the graph that `export_onnx` writes: `session.run(None, {"crops": crops})[0]`."""
    return open_session(serialised(model, input))


def onnx_estimator(model: Model) -> Callable[[Floats, Array], Array]:
    """For `Tracker(model, estimator=...)`: that graph without the head's correction, the tracker's job."""
    run, has_head = open_session(serialised(model, corrected=False)).run, model.eyes == 2

    def estimate(crops: Floats, head: Array) -> Array:
        inputs = {"crops": crops[None]}
        if has_head:
            inputs["head"] = head[None].astype(np.float32)
        point: Array = run(["gaze"], inputs)[0][0]
        return point

    return estimate
