import json
import re
import shutil
import subprocess
import sys

import cv2
import pytest

from edgegaze.calibration.samples import write_samples


def test_train_evaluate_inspect(cli, samples, fresh, tmp_path):
    model = tmp_path / "me.gaze"
    trained = cli("train", samples, "-o", model, "--method", "bilinear", "--crop", "24x8")
    assert "hold-one-target-out error: 0." in trained.stdout
    assert "dropped targets: none" in trained.stdout

    write_samples(tmp_path / "test", zip(*fresh, strict=True))
    evaluated = cli(
        "evaluate", tmp_path / "test", "--model", model, "--json", "--plot", tmp_path / "arrows.png"
    )
    result = json.loads(evaluated.stdout)
    assert (result["frames"], result["answered"], result["refused"]) == (20, 20, {})
    assert 0 < result["median_error"] < result["p95_error"] < result["guess_error"]

    listing = cli("inspect", model, "--plot", tmp_path / "weights.png").stdout
    assert re.search(r"left_b_matrix +float32 +\(192, 48\)", listing)
    assert "right_gaze_vectors" in listing
    for picture in ("arrows.png", "weights.png"):
        assert cv2.imread(str(tmp_path / picture)).std() > 10


@pytest.mark.parametrize("fault", ["missing", "unreadable", "no face", "collinear"])
def test_bad_samples_leave_the_model_whole(refusal, samples, scene, tmp_path, fault):
    folder, model = shutil.copytree(samples, tmp_path / "samples"), tmp_path / "me.gaze"
    model.write_bytes(b"earlier")
    cause = "00007.png"
    if fault == "missing":
        (folder / cause).unlink()
    elif fault == "unreadable":
        (folder / cause).write_text("not a picture")
    elif fault == "no face":
        cause = fault
        for picture in folder.glob("*.png"):
            cv2.imwrite(str(picture), scene.background()[::4, ::4])
    else:
        cause, labels = fault, folder / "labels.csv"
        labels.write_text("\n".join(labels.read_text().splitlines()[:13]))
    line = refusal("train", folder, "-o", model)
    assert str(folder) in line
    assert cause in line
    assert model.read_bytes() == b"earlier"


def test_an_output_never_replaces_an_input(refusal, samples, model_path):
    assert "one of the inputs" in refusal("train", samples, "-o", samples / "labels.csv")
    assert "one of the inputs" in refusal(
        "evaluate", samples, "-m", model_path, "--plot", samples / "00001.png"
    )


def test_evaluate_fails_if_nothing_is_answered(refusal, model_path, scene, tmp_path):
    write_samples(tmp_path / "empty", [(scene.background(), (0.5, 0.5))])
    assert "no face" in refusal("evaluate", tmp_path / "empty", "-m", model_path)


def test_a_mistyped_command_gets_one_line(refusal):
    assert "--output" in refusal("train", "samples")
    assert "trian" in refusal("trian")


def test_help_imports_nothing_heavy():
    program = "import sys, edgegaze.cli.app as app; app.build_app(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "typer" in modules
    assert not {"numpy", "numba", "cv2", "av"} & set(modules)


def test_demo(cli, refusal, tmp_path):
    (tmp_path / "mine.txt").touch()
    assert "other files" in refusal("demo", "-o", tmp_path)
    output = cli("demo", "-o", tmp_path / "demo", "--seconds", 3).stdout
    assert "synthetic" in output
    assert int(re.search(r"answered (\d+) of 90", output)[1]) > 80
    assert float(re.search(r"mean error: ([\d.]+) degrees", output)[1]) < 1.5
    for name in ("samples/labels.csv", "video.mp4", "demo.gaze", "result.png"):
        assert (tmp_path / "demo" / name).stat().st_size > 1000
