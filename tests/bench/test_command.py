"""edgegaze bench, as a user runs it."""

import json
import re

import cv2
import numba
import pytest

from edgegaze.bench import report, suite
from edgegaze.bench.methods import title
from edgegaze.bench.results import Results, Timing, read_results
from edgegaze.errors import InputError
from edgegaze.vision.detectors import BuiltIn
from tests.sinks.camera import MjpegCamera

QUICK = ("--detector", "built-in", "--frames", 20)


def saved_run(path, scale=1, extra=(), **setting):
    rows = [Timing.of("Tracking", name, [20_000 * scale, 30_000 * scale]) for name in ("whole frame", *extra)]
    path.write_text(Results({"cpu": "A72", **setting}, rows, {"Model file, KB": 100 * scale}).as_json())
    return path


def cells(text, name):
    [line] = [line for line in text.splitlines() if line.startswith(f"| {name}  ")]
    return [cell.strip() for cell in line.split("|")[2:-1]]


def test_the_synthetic_face_as_json_and_a_plot(cli, tmp_path):
    parts = (
        "--only",
        "tracking",
        "--only",
        "faces",
        "--only",
        "kernels",
        "--only",
        "library",
        "--only",
        "warm-start",
    )
    result = cli("bench", *QUICK, *parts, "--rate", 100, "--json", "--plot", tmp_path / "run.png")
    assert result.returncode == 0, result.stderr
    (tmp_path / "run.json").write_text(result.stdout)
    (run,) = read_results(tmp_path / "run.json")
    whole = "whole frame", "whole frame, MultiTracker", "whole frame, C library"
    stages = "network, both eyes", "network, head", "follow and crop", "estimate"
    assert [row.key for row in run.timings] == [
        *(("Tracking, paced at 100 a second", name) for name in (*whole, "yardstick")),
        *(("Tracking", name) for name in (*whole, *stages, "yardstick")),
    ]
    assert all(0 < row.p50 <= row.p95 <= row.p99 <= row.max and row.calls == 20 for row in run.timings)
    assert run.figures["Warm start: first gaze, s"] > 0
    assert run.figures["Warm start: peak memory, MB"] > 50
    assert cv2.imread(str(tmp_path / "run.png")).std() > 5
    assert re.fullmatch("[0-9a-f]{12}", run.setting["source_hash"])


def test_it_says_that_it_compiles_only_when_it_does(caplog, monkeypatch):
    call = numba.njit(lambda: 1)
    monkeypatch.setattr(suite, "_measure_tracker", lambda *_: call())
    request = suite.Request(model=None, source=None, source_options={}, detector=BuiltIn(), only=["search"])
    with caplog.at_level("INFO", "edgegaze"):
        for _ in range(2):
            suite.measure(request)
            assert caplog.text.count("compiling") == 1


def test_a_folder_with_a_model(cli, subject, model_file, tmp_path):
    for number, image in enumerate(subject.clip[:6]):
        cv2.imwrite(str(tmp_path / f"{number}.png"), image)
    result = cli("bench", tmp_path, "-m", model_file, *QUICK, "--only", "back-ends", "--only", "stages")
    assert result.returncode == 0, result.stderr
    assert cells(result.stdout, "read and decode")[5] == "6"
    assert cells(result.stdout, "Source: answered, frames") == ["6"]
    assert float(cells(result.stdout, f"{title(subject.model)}, ONNX Runtime")[6].split()[2]) < 1e-4


def test_a_live_camera(cli, subject, model_file):
    with MjpegCamera(subject.clip[:10], rate=120) as camera:
        address = camera.address.replace("//", "//me:secret@")
        result = cli(
            "bench",
            address,
            "-m",
            model_file,
            *QUICK,
            *(f"--only={part}" for part in ("tracking", "kernels", "stages")),
            "--paced",
            "--json",
        )
    assert result.returncode == 0, result.stderr
    assert "secret" not in result.stdout + result.stderr
    run = json.loads(result.stdout)
    rows = {row["name"]: row for row in run["timings"] if row["group"] == "Source"}
    assert rows["frame's timestamp to result"]["p50"] > rows["whole frame, any status"]["p50"]
    assert run["figures"]["Source: answered, frames"] == 20
    assert run["figures"]["Source: dropped, frames"] >= 0
    assert "Tracking" not in {row["group"] for row in run["timings"]}
    assert "estimate" in {row["name"] for row in run["timings"]}


def test_two_runs_are_compared(cli, tmp_path):
    before = saved_run(tmp_path / "a.json", governor_before="ondemand", governor_after="ondemand")
    after = saved_run(tmp_path / "b.json", 0.5, ["estimate"], governor_before="performance")
    result = cli("bench", "--compare", before, after, "--plot", tmp_path / "both.svg")
    assert cells(result.stdout, "whole frame")[:6] == ["20.0", "10.0", "0.50×", "30.0", "15.0", "0.50×"]
    assert cells(result.stdout, "estimate")[:6] == ["", "10.0", "", "", "15.0", ""]
    assert "ondemand" in result.stdout and "A72" not in result.stdout
    assert "<svg" in (tmp_path / "both.svg").read_text()


def test_throttling_is_pointed_out(tmp_path):
    (run,) = read_results(
        saved_run(tmp_path / "a.json", throttling_before=[], throttling_after=["under-voltage"])
    )
    assert "none, then under-voltage" in report.described(run)
    assert "was throttled" in report.described(run)
    assert "was throttled" not in report.described(read_results(saved_run(tmp_path / "b.json"))[0])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_run_that_a_windows_shell_saved(tmp_path, encoding):
    path = saved_run(tmp_path / "a.json")
    run = read_results(path)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert read_results(path) == run


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"edgegaze_bench": 2', '"edgegaze_bench": 3', "newer"),
        ('"edgegaze_bench"', '"other"', "not a run"),
        ('"p50": 20.0', '"p50": "20"', "not a run"),
        ('"p50": 20.0', '"p50": NaN', "not a run"),
        ('"Tracking"', "[]", "not a run"),
        ("{", "", "not a run"),
    ],
)
def test_a_file_that_is_no_run(tmp_path, old, new, cause):
    path = saved_run(tmp_path / "a.json")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_results(path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["usb", "picamera"], "takes one source"),
        (["--frames", "0"], "--frames must be"),
        (["--hflip"], "synthetic face"),
        (["--plot", "run.txt"], "must end in"),
        (["--compare", "a.json", "b.json"], "a.json: No such file"),
        (["--compare", "a.json", "b.json", "--paced"], "measures nothing"),
        (["--fail-over", "10"], "goes with --compare"),
    ],
)
def test_refusals_come_before_any_measuring(refusal, tmp_path, arguments, cause):
    assert cause in refusal("bench", *arguments, cwd=tmp_path)
