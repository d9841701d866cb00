import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import cv2
import pytest

from edgegaze.calibration.samples import write_samples
from tests.synthetic.eye import render_eye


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
def test_bad_samples_leave_the_model_whole(refusal, samples, model_path, scene, tmp_path, fault):
    folder, model = shutil.copytree(samples, tmp_path / "samples"), tmp_path / "me.gaze"
    shutil.copy(model_path, model)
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
    assert model.read_bytes() == model_path.read_bytes()


def test_an_output_never_replaces_an_input(refusal, samples, model_path):
    assert "one of the inputs" in refusal("train", samples, "-o", samples / "labels.csv")
    assert "one of the inputs" in refusal(
        "evaluate", samples, "-m", model_path, "--plot", samples / "00001.png"
    )


@pytest.mark.parametrize("name", ["visits.db", "labels.csv"])
@pytest.mark.parametrize("command", ["train", "track"])
def test_an_output_never_replaces_visits_or_labels(refusal, samples, model_path, tmp_path, name, command):
    with closing(sqlite3.connect(tmp_path / name)) as database:
        database.execute("create table visits (number)")
    if name == "labels.csv":
        shutil.copy(samples / name, tmp_path)
    before = (tmp_path / name).read_bytes()
    options = ["--method", "pca"] if command == "train" else ["-m", model_path]
    assert "would be destroyed" in refusal(command, samples, *options, "-o", tmp_path / name)
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["watch", "clip.mp4", "mqtt://me:s3cret@127.0.0.1"],
        ["watch", "clip.mp4", "--db=rtsp://me:s3cret@127.0.0.1/sub"],
        ["train", "rtsp://me:s3cret@127.0.0.1/sub", "-o", "me.gaze"],
        ["track", "clip.mp4", "--model", "http://127.0.0.1/video?pwd=s3cret"],
        ["watch", "clip.mp4", "--start", "rtsp://me:s3cret'\\@127.0.0.1/"],
    ],
)
def test_an_address_in_the_wrong_place_keeps_its_password(refusal, tmp_path, arguments):
    line = refusal(*arguments, cwd=tmp_path)
    assert "s3cret" not in line and "an address (not shown" in line


def test_eye_crops_given_to_a_model_of_faces_are_named(refusal, model_path, tmp_path):
    write_samples(tmp_path / "eyes", [(render_eye((0, 0)).image, (0.5, 0.5))])
    assert "crops of one eye" in refusal("evaluate", tmp_path / "eyes", "-m", model_path)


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
    inactive = os.environ | {"PATH": os.defpath}
    output = cli("demo", "-o", tmp_path / "demo", "--seconds", 3, env=inactive).stdout
    rows = subprocess.check_output(shlex.split(output.rpartition("next: ")[2]), env=inactive)
    assert len(rows.splitlines()) == 91
    assert "synthetic" in output
    assert int(re.search(r"answered (\d+) of 90", output)[1]) > 80
    assert float(re.search(r"mean error: ([\d.]+) degrees", output)[1]) < 1.5
    for name in ("samples/labels.csv", "video.mp4", "demo.gaze", "result.png"):
        assert (tmp_path / "demo" / name).stat().st_size > 1000
