"""The bare networks in ONNX."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import edgegaze
from edgegaze.errors import ModelError
from edgegaze.exporters import export_network_onnx
from edgegaze.exporters.onnx_file import network_inputs_and_outputs
from edgegaze.exporters.runtime import open_session
from edgegaze.synthetic import Head, Scene
from edgegaze.vision.network import FaceReader

onnx = pytest.importorskip("onnx")


@pytest.fixture(scope="module")
def path(cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("networks") / "networks.onnx"
    result = cli("export", "-o", path, "--input", "network")
    assert (result.returncode, result.stderr) == (0, "")
    return path


def test_shapes_are_fixed_and_operators_plain(path):
    onnx.checker.check_model(model := onnx.load(path), full_check=True)
    assert {node.op_type for node in model.graph.node} == {
        "Conv", "Relu", "Flatten", "Gemm", "Reshape", "Concat", "Identity",
    }  # fmt: skip
    ends = *model.graph.input, *model.graph.output
    assert all(side.dim_value for end in ends for side in end.type.tensor_type.shape.dim)


@pytest.mark.parametrize("head", [Head(), Head(yaw=-25, pitch=10, roll=12)])
def test_both_runtimes_answer_as_the_kernels_do(path, head):
    scene, reader, network = Scene(), FaceReader(), cv2.dnn.readNetFromONNX(str(path))
    reader.read(scene.render((0.8, 0.2), head), scene.eye_centres(head))
    inputs, outputs = network_inputs_and_outputs(reader.plan)
    for name, crops in inputs.items():
        network.setInput(crops, name)
    for answers in open_session(path.read_bytes()).run(list(outputs), inputs), network.forward(list(outputs)):
        for answer, expected in zip(answers, outputs.values(), strict=True):
            np.testing.assert_allclose(answer, expected, atol=1e-3)


def test_the_manuals_crops_give_the_trackers_direction(path, monkeypatch):
    manual = (Path(__file__).parents[2] / "export" / "README.md").read_text()
    program = next(block for block in manual.split("```") if "readNetFromONNX" in block)
    scene, head = Scene(), Head(yaw=10, pitch=-5)
    frame = scene.render((0.8, 0.2), head)
    reading = FaceReader().read(frame, scene.eye_centres(head))
    monkeypatch.chdir(path.parent)
    exec(program.removeprefix("python"), names := {})
    face, eyes = names["read"](frame, *(complex(*eye) for eye in reading.eyes), reading.head_yaw)
    assert abs(face[0, :2] - (reading.head_yaw, reading.head_pitch)).max() < np.radians(1.5)
    assert abs(eyes[:, :2] * [[1, 1], [-1, 1]] - reading.each_eye[:, :2]).max() < np.radians(1.5)


def test_a_model_gives_its_own_networks_or_says_why_not(trained, tmp_path):
    released = edgegaze.load(Path(__file__).parents[1] / "core" / "released" / "format-2-network.gaze")
    export_network_onnx(released, tmp_path / "old.onnx")
    assert open_session((tmp_path / "old.onnx").read_bytes()).get_outputs()[0].shape == [1, 7]
    with pytest.raises(ModelError, match="holds no network"):
        export_network_onnx(trained("min-norm")[0], tmp_path / "none.onnx")
