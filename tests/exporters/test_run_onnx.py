import subprocess
import sys

import cv2
import numpy as np
import pytest

from benchmarks.exports import PROGRAMS
from edgegaze.exporters import export_onnx
from edgegaze.exporters.onnx_file import difference, numba_gaze
from edgegaze.vision.crops import Cutter
from edgegaze.vision.pose import from_eyes

pytest.importorskip("onnx")
from export.run_onnx import ExportedModel

WITHOUT_EDGEGAZE = (
    "import runpy, sys; sys.modules.update(edgegaze=None, numba=None, onnx=None); "
    f"runpy.run_path({str(PROGRAMS / 'run_onnx.py')!r}, run_name='__main__')"
)


@pytest.fixture
def exported(trained, tmp_path):
    def export(kind):
        export_onnx(trained(kind)[0], tmp_path / "me.onnx")
        return str(tmp_path / "me.onnx")

    return export


def run(*arguments):
    command = [sys.executable, "-c", WITHOUT_EDGEGAZE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("kind", ["kernel", "eye-min-norm"])
def test_it_runs_without_edgegaze(trained, exported, tmp_path, kind):
    model, images, tracked = trained(kind)
    image, eyes, crops = images[tracked.numbers[0]], (), tracked.crops[0]
    if model.eyes == 2:
        eyes = tracked.eyes[0]
        crops = Cutter(model.crop)(image, from_eyes(eyes.reshape(2, 2)))
    cv2.imwrite(str(tmp_path / "frame.png"), image)
    result = run(exported(kind), tmp_path / "frame.png", *eyes)
    assert (result.returncode, result.stderr) == (0, "")
    assert difference(model, np.array([result.stdout.split()], float), numba_gaze(model, crops[None])) < 0.03


@pytest.mark.parametrize("eyes", [(100, 120, 200, 120), (70.5, 100, 180, 150.25), (150, 110, 180, 100)])
def test_its_crops_lie_where_the_tracker_cuts_them(trained, exported, eyes):
    # On a ramp every kind of averaging gives the value at the cell's centre, so only the geometry shows.
    y, x = np.mgrid[:240, :256]
    program, cut = ExportedModel(exported("min-norm")), Cutter(trained("min-norm")[0].crop)
    for ramp in (x.astype(np.uint8), y.astype(np.uint8)):
        expected = cut(ramp, from_eyes(np.reshape(eyes, (2, 2))))
        np.testing.assert_allclose(program.crops(ramp, eyes), expected, atol=0.1)


@pytest.mark.parametrize(
    ("kind", "eyes", "reason"),
    [
        ("pupil", (100, 120, 160, 120), "centred on the pupil"),
        ("min-norm", (160, 120, 100, 120), "left first"),
        ("min-norm", (0.3, 0.5, 0.6, 0.5), "10 pixels"),
        ("min-norm", (100, 120, 900, 120), "inside the frame"),
        ("min-norm", (100, np.nan, 160, 120), "inside the frame"),
        ("min-norm", (), "needs the eyes"),
        ("eye-min-norm", (100, 120, 160, 120), "one eye"),
    ],
)
def test_it_refuses_what_it_cannot_cut(exported, kind, eyes, reason):
    with pytest.raises(ValueError, match=reason):
        ExportedModel(exported(kind)).gaze(np.zeros((240, 320), np.uint8), eyes)


def test_wrong_files_get_one_line(exported, saved, tmp_path):
    for model, reason in (saved("eye-min-norm"), "not an ONNX file"), (exported("eye-min-norm"), "picture"):
        result = run(model, tmp_path / "absent.png")
        (line,) = result.stderr.splitlines()
        assert result.returncode == 1
        assert reason in line
