import shutil

import pytest

import edgegaze
from benchmarks.accuracy.recordings import Frames
from benchmarks.exports import MODELS, Tracked, c_gaze, compile_program
from edgegaze.exporters import export_onnx
from edgegaze.exporters.onnx_file import difference
from edgegaze.exporters.runtime import open_session

pytest.importorskip("onnx")


@pytest.mark.parametrize("name", MODELS)
def test_exports_agree_with_the_tracker(data, yunet, tmp_path, name):
    calibration, test = (Frames.read(data / "laptop-a" / part) for part in ("calibration", "test"))
    model = edgegaze.fit(*calibration, detector=yunet, **MODELS[name])
    tracked = Tracked.of(model, test.images[:60])
    assert len(tracked.points) >= 30
    export_onnx(model, tmp_path / "me.onnx")
    session = open_session((tmp_path / "me.onnx").read_bytes())
    (points,) = session.run(None, {"crops": tracked.crops, "head": tracked.heads})
    assert difference(model, points, tracked.points) < 1e-4
    if model.method == "min-norm" and shutil.which("cc"):
        points = c_gaze(compile_program(model, tmp_path), tracked.crops, tracked.heads)
        assert difference(model, points, tracked.points) < 1e-4
