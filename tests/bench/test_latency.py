"""Stages, flashes, other trackers, the tail and deadlines."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edgegaze.bench import flash
from edgegaze.bench.deadline import Deadline
from edgegaze.bench.gate import check
from edgegaze.bench.results import REMAINDER, TOTAL, Results, Timing
from edgegaze.errors import EdgegazeError, InputError
from tests.bench.test_command import QUICK, cells, saved_run
from tests.services import HOST, Subscriber, mosquitto
from tests.sinks.camera import MjpegCamera

TRACKERS = """
class Mean:
    def prepare(self, image):
        return image.astype(float)

    def __call__(self, image):
        print("chatter")
        assert image.dtype == float
        return image.mean()

def broken(image):
    raise RuntimeError("no\\nface")

number = 3
"""


def test_a_streams_stages_add_up_through_every_output_with_no_model(cli, subject, tmp_path):
    outputs = [word for kind in ("csv", "websocket", "osc") for word in ("--output", kind)]
    with (
        MjpegCamera(subject.clip[:10], rate=60) as camera,
        mosquitto(tmp_path) as broker,
        Subscriber(broker.port) as heard,
    ):
        options = (
            "--only",
            "stages",
            "--mqtt",
            f"mqtt://{HOST}:{broker.port}/shop",
            "--plot",
            tmp_path / "stages.png",
        )
        result = cli("bench", camera.address, *QUICK, *outputs, *options, "--json")
    assert result.returncode == 0, result.stderr
    means = {row["name"]: row["mean"] for row in json.loads(result.stdout)["timings"]}
    assert [name for name in means if "delivery" not in name] == [
        "waiting for the decoder", "decoding", "waiting for the tracker", "conversion and freeze check",
        "whole frame, any status", REMAINDER, TOTAL,
    ]  # fmt: skip
    assert len(means) == 11 and means.pop(TOTAL) == pytest.approx(sum(means.values()), rel=1e-3)
    assert heard.messages and all(topic.startswith("shop/bench/") for topic, _ in heard.messages)
    assert cv2.imread(str(tmp_path / "stages.png")).std() > 5


def filmed(delay, contrast, random):
    """A screen in a quarter of the picture at 30 frames a second, with someone who moves in another
    quarter."""
    changes, times = 3 + np.cumsum(random.uniform(*flash.GAP_SECONDS, 40)), np.arange(0, 52, 1 / 30)
    cells = random.normal(100, 1, (len(times), 40))
    cells[:, :10] += contrast * (np.searchsorted(changes, times - delay) % 2)[:, None]
    cells[:, 10:20] += 40 * np.sin(2.3 * times)[:, None]
    return changes, times, cells


@pytest.mark.parametrize("delay", [0.03, 0.13, 0.4])
def test_the_delay_of_a_flash_is_recovered(delay):
    delays = flash.delays(*filmed(delay, 12, np.random.default_rng(0)))
    assert len(delays) == 40 and delays.mean() == pytest.approx(delay + 1 / 60, abs=0.005)


def test_a_camera_that_cannot_see_the_flashes_gives_no_delay():
    assert not len(flash.delays(*filmed(0.1, 0, np.random.default_rng(0))))


def test_another_tracker_and_a_graph_take_turns_with_edgegaze(cli, tmp_path):
    (tmp_path / "mine.py").write_text(TRACKERS)
    assert cli("export", "--input", "network", "-o", tmp_path / "networks.onnx").returncode == 0
    rivals = "--tracker", "mine:Mean", "--onnx", "networks.onnx"
    result = cli("bench", *QUICK, "--only", "tracking", "--rate", 200, *rivals, "--json", cwd=tmp_path)
    run = json.loads(result.stdout)
    rows = [row for row in run["timings"] if row["group"] == "Tracking"]
    assert [row["name"] for row in rows] == ["whole frame", "mine:Mean", "networks.onnx", "yardstick"]
    assert "× edgegaze's" in rows[1]["note"] and "too short to judge" in run["notes"][0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--tracker", "mine"], "MODULE:NAME"),
        (["--tracker", "absent:track"], "No module named 'absent'"),
        (["--tracker", "mine:number"], "cannot be called"),
        (["--tracker", "mine:broken"], "failed on a frame: RuntimeError: no face"),
        (["--onnx", "mine.py"], "cannot be loaded as an ONNX graph"),
        (["--flash"], "needs a camera"),
        (["--output", "csv"], "name a video or a camera"),
        (["--deadline", "0"], "above 0"),
    ],
)
def test_a_fault_gets_one_line(cli, tmp_path, arguments, cause):
    (tmp_path / "mine.py").write_text(TRACKERS)
    result = cli("bench", *QUICK, *arguments, cwd=tmp_path)
    assert (
        result.returncode == 1
        and cause in result.stderr.splitlines()[-1]
        and "Traceback" not in result.stderr
    )


def run_with(stalled_share=0.0, disturbed_rounds=0, seed=0):
    random = np.random.default_rng(seed)
    rounds = 80_000 * random.lognormal(0, 0.15, (20, 100))
    rounds.ravel()[:: round(1 / stalled_share) if stalled_share else 10**6] = 30e6
    rounds[:disturbed_rounds, 40:44] = 4e6
    return Results({}, [Timing.in_rounds("Tracking", "whole frame", rounds)], {})


def test_the_gate_sees_a_stall_on_every_50th_frame_and_not_a_busy_machine():
    with pytest.raises(EdgegazeError, match="the tail of whole frame"):
        check({"before": [run_with()], "after": [run_with(0.02, seed=1)]}, 15)
    check({"before": [run_with()], "after": [run_with(disturbed_rounds=15, seed=1)]}, 15)


def test_pauses_in_every_round_are_excused_only_if_the_yardstick_has_them():
    def on_a_busy_machine(stalled_share):
        run = run_with(stalled_share, disturbed_rounds=20, seed=1)
        run.timings.append(replace(run_with(disturbed_rounds=20).timings[0], name="yardstick"))
        return run

    check({"before": [run_with()], "after": [on_a_busy_machine(0)]}, 15)
    for after in (on_a_busy_machine(0.02), run_with(disturbed_rounds=20)):
        with pytest.raises(EdgegazeError, match="the tail of whole frame"):
            check({"before": [run_with()], "after": [after]}, 15)


def test_a_run_of_format_1_is_compared_tail_and_all(cli, tmp_path):
    old = json.loads(run_with().as_json()) | {"edgegaze_bench": 1}
    del old["notes"], old["timings"][0]["longest"], old["timings"][0]["mean"]
    (tmp_path / "old.json").write_text(json.dumps(old))
    for new, status in ((run_with(seed=1), 0), (run_with(0.02), 1)):
        (tmp_path / "new.json").write_text(new.as_json())
        result = cli("bench", "--compare", "old.json", "new.json", "--fail-over", 15, cwd=tmp_path)
        assert (result.returncode, "slower tail" in result.stdout) == (status, bool(status)), result.stderr


def test_three_sides_are_compared_with_the_first(cli, tmp_path):
    sides = [
        saved_run(tmp_path / f"{name}.json", scale) for name, scale in (("pi3", 4), ("pi4", 2), ("pi5", 1))
    ]
    result = cli("bench", "--compare", *sides, "--plot", tmp_path / "boards.png")
    assert cells(result.stdout, "whole frame")[:5] == ["80.0", "40.0", "0.50×", "20.0", "0.25×"]
    assert "p50 pi3" in result.stdout and "too short to judge" in result.stdout


def test_a_deadline_counts_its_misses_and_can_fail(cli):
    deadline = Deadline(5)
    with pytest.raises(InputError, match="no frame was timed"):
        deadline.check(1)
    for number in range(100):
        deadline.note(30e6 if number % 10 == 0 else 1e5)
    deadline.check(10)
    assert (deadline.frames, deadline.missed) == (100, 10)
    arguments = "bench", *QUICK, "--only", "tracking", "--rate", 200, "--deadline", 0.001
    assert cli(*arguments).returncode == 0
    assert "frames" in (result := cli(*arguments, "--fail-over", 1)).stderr and result.returncode == 1
