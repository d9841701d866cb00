import csv

import cv2
import numpy as np
import pytest

from edgegaze import extras, model_file
from edgegaze.cli.commands.export import command
from edgegaze.errors import EdgegazeError
from edgegaze.exporters.onnx_file import difference, tolerance
from edgegaze.exporters.runtime import open_session

pytest.importorskip("onnx")


def test_export(cli, trained, saved, tmp_path):
    model, _, tracked = trained("min-norm")
    result = cli("export", saved("min-norm"), "-o", tmp_path / "Me.ONNX")
    assert (result.returncode, result.stderr) == (0, "")
    session = open_session((tmp_path / "Me.ONNX").read_bytes())
    (points,) = session.run(None, {"crops": tracked.crops, "head": tracked.heads})
    assert difference(model, points, tracked.points) < 1e-4

    result = cli("export", saved("min-norm"), "-o", tmp_path / "me.h", "--name", "desk")
    assert "desk_gaze(" in result.stdout
    assert "int desk_gaze(" in (tmp_path / "me.h").read_text()


@pytest.mark.parametrize(
    ("kind", "output", "name", "reason"),
    [
        ("eye-bilinear", "me.onnx", None, "until they converge"),
        ("eye-bilinear", "me.h", None, "linear path only.*min-norm$"),
        ("eye-pca", "me.onnx", None, "simplex"),
        ("eye-kernel", "me.h", None, "--method min-norm"),
        ("eye-kernel", "me.gaze", None, "must end in .onnx"),
        ("eye-kernel", "absent/me.onnx", None, "folder does not exist"),
        ("eye-kernel", "me.onnx", "desk", "C header only"),
    ],
)
def test_refusals_say_why_and_write_nothing(saved, tmp_path, kind, output, name, reason):
    with pytest.raises(EdgegazeError, match=reason):
        command(saved(kind), output=tmp_path / output, name=name)
    assert [path.name for path in tmp_path.iterdir()] == ["me.gaze"]


def test_a_site_model_says_why(refusal, tmp_path):
    model_file.write(tmp_path / "site.gaze", model_file.Contents("site", {}, {}))
    line = refusal("export", tmp_path / "site.gaze", "-o", tmp_path / "site.onnx")
    assert "a site model cannot be exported" in line


def test_only_onnx_needs_the_extra(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    command(saved("eye-min-norm"), output=tmp_path / "me.h")
    assert (tmp_path / "me.h").exists()
    with pytest.raises(EdgegazeError, match="pip install"):
        command(saved("eye-min-norm"), output=tmp_path / "me.onnx")


def test_track_with_either_backend(cli, trained, saved, tmp_path):
    model, images, _ = trained("kernel")
    (folder := tmp_path / "frames").mkdir()
    for number, image in enumerate([*images[:8], np.zeros_like(images[0])]):
        cv2.imwrite(str(folder / f"{number}.png"), image)
    points = []
    for backend in ("numba", "onnx"):
        result = cli("track", folder, "--model", saved("kernel"), "--backend", backend)
        rows = list(csv.DictReader(result.stdout.splitlines()))
        assert [row["status"] for row in rows] == ["ok"] * 8 + ["no_face"], result.stderr
        points.append(np.array([(row["x"], row["y"]) for row in rows[:8]], float))
    assert difference(model, *points) < tolerance(model)


def test_track_refuses_what_onnx_cannot_run(refusal, saved, tmp_path):
    assert "simplex" in refusal("track", tmp_path, "--model", saved("eye-pca"), "--backend", "onnx")
    assert "give the .gaze file" in refusal("track", tmp_path, "--model", "me.onnx", "--backend", "onnx")
