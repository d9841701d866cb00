"""That each row times what its name says. No test here depends on how fast the machine is."""

import re
from dataclasses import replace
from functools import partial
from itertools import count, islice

import numpy as np
import pytest

import edgegaze
from edgegaze.bench import cameras, frames, methods, startup
from edgegaze.bench.methods import errors, numpy_estimator
from edgegaze.bench.results import Timing
from edgegaze.bench.subject import synthetic, with_estimator_of
from edgegaze.calibration.settings import Settings
from edgegaze.errors import EdgegazeError, InputError
from edgegaze.synthetic import Person, Scene, calibration_shots, grid_targets


class CountingDetector:
    def __init__(self, detector):
        self.name, self.calls, self._passes = detector.name, 0, detector.passes

    def passes(self, image):
        self.calls += 1
        return self._passes(image)


@pytest.fixture(scope="module")
def linear(subject):
    return synthetic(subject.detector, method="min-norm", crop=(12, 4))


def test_percentiles_are_times_that_were_taken():
    timing = Timing.of("group", "name", np.random.default_rng(0).permutation(200) * 1000 + 1000)
    assert (timing.calls, timing.p50, timing.p95, timing.p99, timing.max) == (200, 100, 190, 198, 200)


def test_a_clip_is_played_without_a_cut():
    assert [item for item, _ in islice(frames.looped("abcd"), 9)] == list("abcdcbabc")
    assert list(islice(frames.looped("a"), 2)) == [("a", 0), ("a", 1 / 30)]


def test_the_face_is_restless(subject):
    tracker = subject.tracker()
    places = [gaze.eyes[0] for image in subject.clip if (gaze := tracker.update(image)).eyes]
    assert np.ptp(places) > 30 and np.diff(np.float32(subject.clip[:2]), axis=0).std() > 8


def test_pacing_keeps_the_rate_and_never_catches_up(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(frames.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(frames.time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))
    moments = []
    for number in frames.ticks(5, 10):
        moments.append(now[0])
        now[0] += 0.35 if number == 1 else 0.02
    assert moments == pytest.approx([0.1, 0.2, 0.55, 0.65, 0.75])


def test_refused_frames_are_counted_apart(subject):
    shut = Scene().render((0.5, 0.5), closed=1)
    clip = [subject.clip[0], shut, shut]
    whole, staged = (
        frames.collect_times(lane(subject.tracker(), clip), 3)
        for lane in (frames.whole_frames, frames.stages)
    )
    calls = {name: len(taken) for name, taken in (whole | staged).items()}
    assert calls == {"whole frame": 1, "follow and crop": 1, "estimate": 1, "whole frame, refused": 2}


def test_rows_take_turns_and_keep_each_rounds_median():
    def lanes(_):
        return [({frames.WHOLE: 1000 * number} for number in count())]

    paced, _, tight, yardstick = frames.tracking(lanes, {1e6: 3, None: 3 * frames.ROUNDS})
    assert (paced.group, paced.rounds) == ("Tracking, paced at 1e+06 a second", [1, 3, 5])
    assert (tight.calls, tight.rounds[:3]) == (3 * frames.ROUNDS, [2, 6, 10])
    assert (yardstick.name, len(yardstick.rounds)) == ("yardstick", frames.ROUNDS)


def test_cameras_are_counted_from_the_processors_time_and_the_memory(monkeypatch):
    clock, machine = count(0, 0.01), cameras.read_machine()._replace(cores=4)
    monkeypatch.setattr(cameras.time, "process_time", lambda: next(clock))
    monkeypatch.setattr(cameras, "launch", lambda *_: startup.Launch(0, 0, None, 200))
    monkeypatch.setattr(cameras, "time_program", lambda line: startup.Launch(0, 0, None, 50 * int(line[-1])))
    with cameras.rendered_video((480, 360), 7) as video:
        for megabytes, expected in (1e5, 45), (1049, 14):
            monkeypatch.setattr(cameras, "read_machine", partial(machine._replace, memory_mb=megabytes))
            (row,), figures = cameras.watching(str(video), {}, "built-in")
            assert (row.calls, *figures.values()) == (20, 7.0, 200, 50, expected)


def test_only_a_return_from_nothing_runs_the_detector(subject, monkeypatch):
    monkeypatch.setattr(frames, "RETURNS", 3)
    detector = CountingDetector(subject.detector)
    counted = replace(subject, clip=subject.clip[:2], detector=detector)
    counted.tracker()
    calls_to_find, detector.calls = detector.calls, 0
    jump, back = frames.reacquisition(counted)
    assert (jump.calls, jump.note, back.calls, back.note) == (frames.JUMPS, "", 3, "")
    assert detector.calls == (1 + 3) * calls_to_find > 0


def test_the_empty_scene_has_nobody_in_it(subject, monkeypatch):
    monkeypatch.setattr(frames, "RETURNS", 2)
    monkeypatch.setattr(frames, "EMPTY_FRAMES", 10)
    assert [row.calls for row in frames.empty_scene(subject)] == [10, 2]


def test_frames_before_the_face_are_left_out(subject):
    room = Scene().background()
    assert len(replace(subject, clip=[room, room, *subject.clip[:3]]).answered().clip) == 3
    with pytest.raises(InputError, match="none of 2 frames was answered: no face"):
        replace(subject, clip=[room, room]).answered()


def test_numpy_gives_the_kernels_answers(subject, linear):
    for each in (subject, linear):
        ours, theirs = each.tracker(), each.tracker(estimator=numpy_estimator(each.model))
        points = np.array([[t.update(image)[:2] for image in each.clip] for t in (ours, theirs)])
        assert np.nanstd(points[0]) > 0.1
        np.testing.assert_allclose(points[1], points[0], atol=1e-4)


def test_back_ends_go_on_without_onnx(linear, monkeypatch):
    monkeypatch.setattr("edgegaze.extras.find_spec", lambda name: None)
    notes = []
    names = [row.name for row in methods.back_ends(linear, 5, notes)]
    assert "onnx" in " ".join(notes).lower()
    assert names == ["min-norm 12x4, Numba", "min-norm 12x4, NumPy"]


def test_another_persons_model_is_timed_with_its_own_crops(subject, linear):
    tracker = with_estimator_of(linear.model, subject).tracker()
    assert tracker.crops.shape == (2, 4, 12)
    assert tracker.update(subject.clip[0]).status == "ok"


def test_a_model_in_other_units_is_answered_on_the_rendered_face(subject):
    shots = list(calibration_shots(Scene(Person(seed=5)), grid_targets(3, 3), 1))
    model = edgegaze.fit([shot.image for shot in shots], np.array([shot.target for shot in shots]) * 1920)
    joined = replace(with_estimator_of(model, synthetic(subject.detector)), clip=subject.clip[:20])
    assert (
        len(frames.collect_times(frames.whole_frames(joined.tracker(), joined.clip), 20)["whole frame"]) == 20
    )
    _, numpy, *_ = methods.back_ends(joined, 5, [])
    assert float(numpy.note.split()[2]) < 1e-4


def test_each_method_has_its_error_beside_its_time(subject):
    def note_of(each):
        return next(methods.method(replace(each, clip=subject.clip[:2]), 2)).note

    still, moving = map(float, re.findall(r"([\d.]+)°", note := note_of(subject)))
    assert re.fullmatch(r"error \S+ still, \S+ moving( \(\d+% refused\))?; \d+ KB", note)
    assert 0 < still < 1.5 and still < moving
    blind = CountingDetector(subject.detector)
    blind.passes = lambda image: iter([[]])
    assert errors(replace(subject, detector=blind)) == "error no answer still, no answer moving"


def test_the_default_method_is_timed_with_its_network(subject, linear):
    default = replace(synthetic(subject.detector), clip=subject.clip[:4])
    taken = frames.collect_times(frames.network_stages(default), 6)
    assert len(taken["network, both eyes"]) == len(taken["network, head"]) == 6
    (row,) = methods.method(default, 2)
    assert (row.name, row.note[:6]) == ("network", "error ")
    assert next(methods.back_ends(default, 2, [])).name == "kernel 20x12, Numba"
    for model, host in (linear.model, default), (default.model, default):
        assert with_estimator_of(model, host).tracker().update(subject.clip[0]).status == "ok"


def test_every_method_has_valid_variants():
    assert {Settings(**variant).method for variant in methods.VARIANTS} == {
        "network",
        "kernel",
        "min-norm",
        "bilinear",
        "pca",
    }


def test_a_launch_does_not_count_its_parents_memory():
    ballast = np.ones(200_000_000, np.uint8)
    run = startup.launch("--version")
    assert 5 < run.megabytes < ballast.nbytes / 2e6
    assert run.first_gaze is None


def test_a_failed_launch_gives_no_time():
    with pytest.raises(EdgegazeError, match=r"missing\.gaze"):
        startup.launch("track", "nothing.png", "--model", "missing.gaze")
