"""BIDS files: their contents, the official validator's verdict, and the guide's way on to pymovements."""

import gzip
import json
import math
import subprocess
import sys
import time
from pathlib import Path

import pytest

from edgegaze.cli.values import display_of
from edgegaze.errors import EdgegazeError, OutputError
from edgegaze.records import Caution, Frame, Gaze, Status
from edgegaze.sinks.bids import BidsSink
from tests.docs.manual import ROOT, blocks
from tests.services import find_program
from tests.sinks.camera import LEFT, RIGHT

SCREEN = ("--screen", "53x30", "--distance", "60", "--resolution", "1920x1080")
DISPLAY = display_of("53x30", 60, "1920x1080")
RUN = "sub-01_task-view"
FILES = f"sub-01/beh/{RUN}_recording-eye1_"


def rows_of(path):
    return [line.split("\t") for line in gzip.decompress(path.read_bytes()).decode().splitlines()]


def record(run, frames=((0, 0.0),), area=(0.1, 0.1, 0.9, 0.9), live=False, point=(0.25, 0.5)):
    with BidsSink(run, DISPLAY, area, live=live, rate=30) as sink:
        for number, seconds in frames:
            sink.write(
                Frame(None, seconds, number, time.monotonic() if live else None), Gaze(*point, Status.OK)
            )


@pytest.fixture(scope="module")
def study(cli, clip, model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bids") / "study"
    result = cli("track", clip, "-m", model, "--bids", folder / RUN, *SCREEN, "--region", "left=0,0,0.5,1")
    assert result.returncode == 0, result.stderr
    return folder


def test_a_row_for_each_frame_in_milliseconds_and_pixels(study):
    rows = rows_of(study / f"{FILES}physio.tsv.gz")
    assert [int(row[0]) for row in rows] == [round(1000 * number / 30) for number in range(105)]
    for number, (x, y) in ((20, LEFT), (80, RIGHT)):
        assert math.dist(map(float, rows[number][1:3]), (1920 * x, 1080 * y)) < 120
    assert (rows[39][1], rows[39][4], rows[100][1], rows[100][4]) == ("n/a", "1", "n/a", "0")
    assert json.loads((study / f"{FILES}physio.json").read_text())["SamplingFrequency"] == pytest.approx(
        30, 1e-3
    )
    (blink,) = (row for row in rows_of(study / f"{FILES}physioevents.tsv.gz") if row[2] == "blink")
    assert (int(blink[0]), float(blink[1])) == (pytest.approx(1200, abs=40), pytest.approx(0.2, abs=0.07))


def test_the_official_validator_accepts_the_dataset(study):
    validator = Path(sys.executable).with_name("bids-validator-deno")
    if not validator.exists():
        pytest.skip("bids-validator-deno is not installed")
    record(study / "sub-02_ses-a_task-rest_run-1", live=True)
    offline = [find_program("unshare"), "--map-root-user", "--net"]
    result = subprocess.run([*offline, validator, study, "--format", "json"], capture_output=True, text=True)
    report = json.loads(result.stdout)
    assert [issue for issue in report["issues"]["issues"] if issue["severity"] == "error"] == []
    assert result.returncode == 0 and sorted(report["summary"]["subjects"]) == ["01", "02"]


def test_the_guides_recipe_finds_fixations_saccades_and_areas(study, monkeypatch):
    pytest.importorskip("pymovements")
    from PIL import Image

    from edgegaze.exporters.movements import load_events

    guide = ROOT / "docs" / "experiments.md"
    monkeypatch.chdir(study.parent)
    monkeypatch.setenv("MPLBACKEND", "agg")
    Image.linear_gradient("L").resize((1920, 1080)).convert("RGB").save("stimulus.png")
    Path("areas.csv").write_text(blocks(guide, "csv")[-1])
    names = {}
    exec(blocks(guide, "python")[0], names)
    events = names["gaze"].events.frame
    fixations = events.filter(name="fixation")
    assert list(dict.fromkeys(fixations["area"])) == ["left", "right"]
    assert fixations["duration"].sum() == pytest.approx(2500, abs=400)
    (saccade,) = events.filter(name="saccade").iter_rows(named=True)
    assert saccade["onset"] <= 1800 <= saccade["offset"] + 34
    assert Path("heatmap.png").stat().st_size > 10_000
    ours = load_events(study / f"{FILES}physio.tsv.gz").frame
    assert {"fixation", "blink", "dwell"} <= set(ours["name"])
    assert not any(ours.select("name", "onset", "offset", "duration").null_count().row(0))


def test_dropped_frames_and_outages_get_empty_rows_and_the_rate_is_measured(tmp_path):
    frames = [(number, number / 20) for number in range(30) if number != 5] + [(30, 2.45)]
    record(tmp_path / RUN, frames, area=(100, 100, 1800, 1000), live=True, point=(640, 360))
    rows = rows_of(tmp_path / f"{FILES}physio.tsv.gz")
    assert [int(row[0]) for row in rows] == list(range(0, 2451, 50))
    assert [n for n, row in enumerate(rows) if row[1] == "n/a"] == [5, *range(30, 49)]
    assert list(map(float, rows[0][1:3])) == [640, 360]
    sidecar = json.loads((tmp_path / f"{FILES}physio.json").read_text())
    assert sidecar["SamplingFrequency"] == 20
    assert sidecar["FirstSampleUnixTime"] == pytest.approx(time.time(), abs=30)


def test_only_a_run_that_can_be_made_again_is_replaced(tmp_path):
    record(tmp_path / RUN)
    record(tmp_path / RUN, point=(0.5, 0.5))
    assert rows_of(tmp_path / f"{FILES}physio.tsv.gz")[0][1] == "960.0"
    with pytest.raises(OutputError, match="already recorded"):
        record(tmp_path / RUN, live=True)
    record(tmp_path / f"{RUN}_run-2", live=True)
    with pytest.raises(OutputError, match="already recorded"):
        record(tmp_path / f"{RUN}_run-2")


def test_the_experimenters_own_files_are_only_added_to(tmp_path):
    folder = tmp_path / "sub-01" / "eeg"
    folder.mkdir(parents=True)
    own = {
        tmp_path / "dataset_description.json": "{}",
        folder / f"{RUN}_events.tsv": "onset\tduration\n1\t2\n",
    }
    for path, text in own.items():
        path.write_text(text)
    sidecar = folder / f"{RUN}_events.json"
    sidecar.write_text('{"StimulusPresentation": {"ScreenDistance": 0.7}}')
    with pytest.raises(OutputError, match=r"ScreenDistance is 0\.7"):
        record(folder / RUN)
    sidecar.write_text('{"StimulusPresentation": {"SoftwareName": "PsychoPy"}, "Instructions": "Look."}')
    record(folder / RUN)
    assert {path: path.read_text() for path in own} == own and (
        folder / f"{RUN}_recording-eye1_physio.json"
    ).exists()
    merged = json.loads(sidecar.read_text())
    assert (merged["Instructions"], merged["StimulusPresentation"]["SoftwareName"]) == ("Look.", "PsychoPy")
    assert merged["StimulusPresentation"]["ScreenSize"] == [0.53, 0.3]


@pytest.mark.parametrize("name", ["study", "sub-01", "sub-01_task-free_view", "sub-é_task-a"])
def test_a_name_that_bids_forbids_is_refused(tmp_path, name):
    with pytest.raises(EdgegazeError, match="such as study/sub-01_task-view"):
        record(tmp_path / name)
    assert not any(tmp_path.iterdir())


def test_the_datasets_own_screen_is_neither_contradicted_nor_hidden(tmp_path):
    shared = tmp_path / "task-view_events.json"
    shared.write_text('{"StimulusPresentation": {"ScreenDistance": 0.7}}')
    with pytest.raises(OutputError, match=r"task-view_events\.json: its ScreenDistance is 0\.7"):
        record(tmp_path / RUN)
    shared.write_text('{"StimulusPresentation": {"ScreenRefreshRate": 60}}')
    record(tmp_path / RUN)
    own = json.loads((tmp_path / "sub-01" / "beh" / f"{RUN}_events.json").read_text())
    assert own["StimulusPresentation"]["ScreenRefreshRate"] == 60


def test_a_caution_has_its_column(tmp_path):
    with BidsSink(tmp_path / RUN, DISPLAY, (0.1, 0.1, 0.9, 0.9), live=False, rate=30) as sink:
        for number, caution in enumerate(Caution):
            sink.write(Frame(None, number / 30, number), Gaze(0.5, 0.5, Status.OK, caution=caution))
    assert [row[5] for row in rows_of(tmp_path / f"{FILES}physio.tsv.gz")] == ["0", "1", "2", "3", "4"]
