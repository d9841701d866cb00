"""Calibrations and frames that would give a confident wrong answer, and must not."""

import numpy as np
import pytest

import edgegaze
from benchmarks.accuracy import acting, rendered
from benchmarks.accuracy.recordings import Frames
from edgegaze.calibration.head_pass import SPOILT
from edgegaze.calibration.samples import write_samples
from edgegaze.errors import CalibrationError
from edgegaze.synthetic import Head, Person, Scene, calibration_shots, grid_targets

YAWS = (-25, -18, -12, 12, 18, 25)


def squinting(scene, target, wandering, **options):
    """The eye on the picture's right looks at `wandering`."""
    image, middle = scene.render(target, **options), round(scene.eye_centres()[:, 0].mean())
    image[:, middle:] = scene.render(wandering, **options)[:, middle:]
    return image


def head_pass(scene, *, is_spoilt):
    """At the screen's middle. Half a screen is about 20°."""
    images = [scene.render((0.5 - is_spoilt * yaw / 45, 0.5), Head(yaw=yaw)) for yaw in YAWS]
    return Frames(images, np.full((len(YAWS), 2), 0.5))


@pytest.mark.parametrize("seed", [2, 3, 6])
def test_a_squint_gets_a_caution(seed):
    scene = Scene(Person(seed))
    assert edgegaze.Tracker().update(scene.render((0.5, 0.3))).caution == ""
    image = squinting(scene, (0.9, 0.3), (0.0, 0.3))
    assert edgegaze.Tracker().update(image).caution == "eyes_disagree"
    assert edgegaze.MultiTracker().update(image)[0].caution == "eyes_disagree"


def test_a_sudden_squint_cannot_act(scene, network_model):
    gaze = edgegaze.Tracker(network_model).update(squinting(scene, (0.9, 0.3), (0.0, 0.3)))
    assert gaze.caution == "eyes_disagree" and gaze.confidence < 1 / 3


@pytest.mark.parametrize("calibrate", [lambda frames: edgegaze.fit(*frames), acting.taught])
def test_a_calibration_uses_the_eye_that_follows_the_targets(scene, calibrate, tmp_path):
    random = np.random.default_rng(0)

    def frames(targets):
        return Frames([squinting(scene, target, random.random(2)) for target in targets], targets)

    calibrate(frames(grid_targets(4, 4))).save(tmp_path / "me.gaze")
    model, test = edgegaze.load(tmp_path / "me.gaze"), frames(random.uniform(0.1, 0.9, (15, 2)))
    result = test.evaluate(model)
    assert model.contents().settings["correction"]["eye"] == "left"
    assert result.answered == 15 and result.mean_error < 0.08


def test_sound_eyes_are_both_used(network_model):
    assert network_model.contents().settings["correction"]["eye"] == "both"


def test_a_spoilt_head_pass_is_left_out_and_named(scene, calibration, network_model, cli, tmp_path):
    true, spoilt = (calibration.joined(head_pass(scene, is_spoilt=each)) for each in (False, True))
    assert edgegaze.fit(*true).report.head_moved
    write_samples(tmp_path / "samples", zip(*spoilt, strict=True))
    assert SPOILT in cli("train", tmp_path / "samples", "-o", tmp_path / "me.gaze").stdout
    model, moving = edgegaze.load(tmp_path / "me.gaze"), rendered.fresh_frames(scene, 30, moving=True)
    assert not model.report.head_moved
    assert moving.evaluate(model).mean_error < 1.15 * moving.evaluate(network_model).mean_error


def test_the_expected_error_grows_outside_a_band_of_targets(scene):
    def band(height):
        targets = grid_targets(6, 2) * (1, height) + (0, 0.1)
        return edgegaze.fit(*rendered.frames_of(calibration_shots(scene, targets, 1)))

    tracker = edgegaze.Tracker(band(0.15))
    inside, outside = (tracker.update(scene.render((0.5, y))) for y in (0.18, 0.95))
    assert outside.status == "stale" or outside.expected_error > 2 * inside.expected_error
    assert inside.status == "ok" and not abs(outside.y - 0.95) > 1.5 * outside.expected_error
    with pytest.raises(CalibrationError, match="band"):
        band(0.01)


def test_half_shut_eyes_are_refused_in_slow_video_and_a_lasting_change_is_not(scene, network_model):
    tracker, lids = edgegaze.Tracker(network_model), [0, 0, 0.45, 0, 0, *[0.2] * 12]
    statuses = [
        tracker.update(scene.render((0.5, 0.2), closed=lid), n / 3).status for n, lid in enumerate(lids)
    ]
    assert statuses[:5] == ["ok", "ok", "eyes_closed", "ok", "ok"] and statuses[-3:] == ["ok"] * 3


def test_only_the_owner_completes_a_dwell(data):
    """Rendered faces are too alike for this test."""
    model = edgegaze.fit(*Frames.read(data / "desk-a" / "calibration"))
    owner, stranger = (
        acting.completed_dwells(model, Frames.read(data / name / "test").of(np.arange(80)))
        for name in ("desk-a", "desk-c")
    )
    assert owner >= 0.75 and stranger == 0


def test_the_owner_who_returns_in_another_place_and_posture_is_answered_at_once(scene, network_model):
    tracker, head = edgegaze.Tracker(network_model), Head(x=0.14, distance=0.7, pitch=22)
    images = [scene.render((0.5, 0.5))] * 5 + [scene.background()] * 5 + [scene.render((0.5, 0.5), head)] * 3
    gaze = [tracker.update(image, n / 30) for n, image in enumerate(images)][-1]
    assert gaze.status == "ok" and gaze.confidence > 1 / 3 and tracker.learn(0.5, 0.5)


def test_real_blinks_at_three_frames_a_second(data):
    tracker = edgegaze.Tracker(edgegaze.fit(*Frames.read(data / "grid" / "calibration")))
    frames = edgegaze.open_source(data / "faults" / "blinks-3fps.mp4")
    assert [frame.number for frame in frames if tracker.update(frame.image, frame.time).status != "ok"] == [
        4,
        15,
    ]


def test_the_real_owner_is_learnt_from_in_every_posture_and_a_stranger_is_not(data):
    model = edgegaze.fit(*Frames.read(data / "desk-c" / "calibration"))
    own, other = (
        acting.learnt_share(model, Frames.read(data / name / "test")) for name in ("desk-c", "desk-a")
    )
    assert own >= 0.9 and other <= 0.03
