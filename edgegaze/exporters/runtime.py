"""This module runs exported graphs in ONNX Runtime, on one thread and with its telemetry off."""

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
    """Return an `onnxruntime.InferenceSession` for a `graph`, given as bytes or as a file's name."""
    # ONNX Runtime sends telemetry on import, so `disable_telemetry_events` alone would come too late.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3  # Errors only: it warns of every input that has a default.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def serialised(model: Model, input: Input = "crops", *, corrected: bool = True) -> bytes:
    """Return a model's ONNX graph as bytes, after it has passed `onnx.checker`.

    model:     the model to export
    input:     what the graph takes, `crops` or `frame`
    corrected: whether a graph of crops includes the correction for the head's pose

    Raises an `InputError` for another `input`, and a `ModelError` if the model has no such graph.
    """
    if input not in get_args(Input):
        raise InputError(f"a graph's input is crops or frame, not {input!r}")
    model = with_pixels(model, "an ONNX graph")
    # The model is checked first, so that nobody is told to install ONNX for one that cannot be exported.
    (check_for_frames if input == "frame" else exported_estimator)(model)
    require("onnx", "ONNX")
    import onnx

    from edgegaze.exporters import onnx_frame, onnx_graph

    graph = onnx_frame.build(model) if input == "frame" else onnx_graph.build(model, corrected=corrected)
    onnx.checker.check_model(graph, full_check=True)
    return bytes(graph.SerializeToString())


def onnx_session(model: Model, input: Input = "crops") -> Any:
    """Return an ONNX Runtime session of the graph that would be exported, without writing a file.

    `model`, `input` and the errors are as in `serialised`. For crops, the gaze is `session.run(None,
    {"crops": crops})[0]`.
    """
    return open_session(serialised(model, input))


def onnx_estimator(model: Model) -> Callable[[Floats, Array], Array]:
    """Return a function that runs the `model`'s graph, for `Tracker(model, estimator=...)`.

    The function takes one frame's float32 crops (eyes, rows, columns) and head offsets (6,), and returns a
    point (2,). It leaves out the correction for the head's pose, which the tracker applies.
    """
    run, has_head = open_session(serialised(model, corrected=False)).run, model.eyes == 2

    def estimate(crops: Floats, head: Array) -> Array:
        inputs = {"crops": crops[None]}
        if has_head:
            inputs["head"] = head[None].astype(np.float32)
        point: Array = run(["gaze"], inputs)[0][0]
        return point

    return estimate
