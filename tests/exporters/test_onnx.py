import os
import subprocess
import sys

import numpy as np
import pytest

import edgegaze
from edgegaze.errors import ModelError
from edgegaze.exporters import export_onnx, onnx_estimator, onnx_session
from edgegaze.exporters.onnx_file import difference, numba_gaze, tolerance
from edgegaze.personal.vector import VectorLayout

onnx = pytest.importorskip("onnx")
EXPORTABLE = ["kernel", "min-norm", "pupil", "eye-kernel", "eye-min-norm"]


@pytest.mark.parametrize("kind", EXPORTABLE)
def test_the_graph_answers_as_the_tracker(trained, kind):
    model, _, tracked = trained(kind)
    inputs = {"crops": tracked.crops} | ({"head": tracked.heads} if model.eyes == 2 else {})
    (points,) = onnx_session(model).run(None, inputs)
    assert points.dtype == np.float32
    assert tolerance(model) < 1e-3 if model.method == "kernel" else tolerance(model) == 1e-4
    assert difference(model, points, tracked.points) < tolerance(model)


@pytest.mark.parametrize("kind", ["kernel", "min-norm"])
def test_the_head_is_optional_shared_and_limited(trained, kind):
    model, _, tracked = trained(kind)
    session, crops = onnx_session(model), tracked.crops
    assert model.head.correction.any()
    assert [entry.name for entry in session.get_inputs()] == ["crops"]
    (plain,) = session.run(None, {"crops": crops})
    assert difference(model, plain, numba_gaze(model, crops)) < tolerance(model)
    assert difference(model, plain, tracked.points) > 0.01
    for head in (tracked.heads[:1], np.float32([[9, -9, 9, -9, 9, -9]])):
        (points,) = session.run(None, {"crops": crops, "head": head})
        assert difference(
            model, points, numba_gaze(model, crops, head.repeat(len(crops), axis=0))
        ) < tolerance(model)


@pytest.mark.parametrize("size", [0, 1, 2, 1000])
def test_any_batch_size(trained, size):
    model, _, tracked = trained("kernel")
    session, rows = onnx_session(model), np.arange(size) % len(tracked.crops)
    (points,), (each,) = (session.run(None, {"crops": c}) for c in (tracked.crops[rows], tracked.crops))
    assert points.shape == (size, 2)
    np.testing.assert_allclose(points, each[rows], atol=tolerance(model) * 1000)


def test_a_bad_crop_spoils_only_its_own_row(trained):
    model, _, tracked = trained("kernel")
    crops = tracked.crops[:3].copy()
    crops[1, 0, 0, 0] = np.nan
    (points,) = onnx_session(model).run(None, {"crops": crops})
    assert np.isnan(points).tolist() == [[False, False], [True, True], [False, False]]


@pytest.mark.parametrize("kind", ["kernel", "pupil", "eye-min-norm"])
def test_the_file_is_standard_and_describes_its_crops(trained, kind, tmp_path):
    model = trained(kind)[0]
    assert export_onnx(model, tmp_path / "me.onnx") < tolerance(model)
    graph = onnx.load(tmp_path / "me.onnx")
    assert [(opset.domain, opset.version) for opset in graph.opset_import] == [("", 13)]
    about = {entry.key: entry.value for entry in graph.metadata_props}
    shape = tuple(int(about[key]) for key in ("eyes", "crop_rows", "crop_columns"))
    assert shape == trained(kind)[2].crops.shape[1:]
    assert about["crop_centre"] == ("pupil" if kind == "pupil" else "eye")
    sides = (model.crop.width, model.crop.height) if model.eyes == 2 else (1, 1)
    assert (float(about["crop_width"]), float(about["crop_height"])) == sides
    assert tuple(map(float, about["area"].split())) == model.area


@pytest.mark.parametrize("fault", ["FLOOR", "HEAD_WEIGHT", "centres"])
def test_a_wrong_graph_is_not_written(trained, tmp_path, monkeypatch, fault):
    from edgegaze.exporters import onnx_graph

    if fault == "centres":
        add = onnx_graph.Graph.__call__

        def wider(graph, operator, *operands, **options):
            operands = [add(graph, "Mul", *operands, 0.99)] if operator == "Exp" else operands
            return add(graph, operator, *operands, **options)

        monkeypatch.setattr(onnx_graph.Graph, "__call__", wider)
    elif fault == "HEAD_WEIGHT":
        split = VectorLayout.split
        monkeypatch.setattr(VectorLayout, "split", lambda *given: (split(*given)[0], 1.1 * split(*given)[1]))
    else:
        monkeypatch.setattr(onnx_graph, fault, 1.1 * getattr(onnx_graph, fault))
    (tmp_path / "me.onnx").write_text("earlier")
    with pytest.raises(ModelError, match="not written"):
        export_onnx(trained("kernel")[0], tmp_path / "me.onnx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("kind", ["kernel", "eye-min-norm"])
def test_the_tracker_runs_the_graph(trained, kind):
    model, images, tracked = trained(kind)
    estimator, calls = onnx_estimator(model), []
    tracker = edgegaze.Tracker(model, estimator=lambda *inputs: calls.append(1) or estimator(*inputs))
    points = np.array([tracker.update(image)[:2] for image in images])
    assert len(calls) >= len(tracked.points)
    assert difference(model, points[tracked.numbers], tracked.points) < tolerance(model)


def test_one_thread_and_no_telemetry(saved, tmp_path):
    # Telemetry starts by storing a device's identifier under the cache or the home folder.
    home = tmp_path / "home"
    home.mkdir()
    script = (
        "import os, sys, edgegaze, edgegaze.exporters as exporters\n"
        "model = edgegaze.load(sys.argv[1])\n"
        "assert 'onnxruntime' not in sys.modules\n"
        "options = exporters.onnx_session(model).get_session_options()\n"
        "print(os.environ['ORT_DISABLE_TELEMETRY'])\n"
        "print(options.intra_op_num_threads, options.inter_op_num_threads)"
    )
    variables = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    variables |= {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", script, saved("eye-min-norm")]
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("1\n1 1\n", "")
    assert list(home.iterdir()) == []
