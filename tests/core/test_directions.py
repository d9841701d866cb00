"""What needs no calibration, and what the network adds to one."""

import numpy as np
import pytest

import edgegaze
from benchmarks.accuracy import recordings, rendered
from edgegaze.errors import InputError
from edgegaze.kernels.correction.rays import hit
from edgegaze.synthetic import Head, calibration_shots


def seen(image, model=None, **options):
    return edgegaze.Tracker(model, "built-in", **options).update(image)


def test_a_ray_meets_the_cameras_plane_where_it_was_aimed():
    random = np.random.default_rng(0)
    for _ in range(50):
        (across, down), point = random.uniform(-0.5, 0.5, 2), np.r_[random.uniform(-0.3, 0.3, 2), 0]
        eye = 0.6 * np.array([across, down, 1])
        out = -eye / np.linalg.norm(eye)
        right = np.cross(out, [0, 1, 0]) / np.linalg.norm(np.cross(out, [0, 1, 0]))
        ray = np.array([right, np.cross(out, right), out]) @ (point - eye)
        angles = np.arctan2(ray[0], ray[2]), np.arcsin(ray[1] / np.linalg.norm(ray))
        np.testing.assert_allclose(hit(across, down, 0.6, *angles), point[:2], atol=1e-6)


@pytest.mark.parametrize("target", [(0.1, 0.1), (0.9, 0.2), (0.5, 0.9)])
def test_without_a_model_there_is_a_direction_and_no_point(scene, target):
    gaze = seen(scene.render(target))
    right, down = (0.5 - target[0]) * scene.screen[0], target[1] * scene.screen[1]
    assert gaze.status == "ok" and np.isnan([gaze.x, gaze.y, gaze.expected_error]).all()
    np.testing.assert_allclose([gaze.yaw, gaze.pitch], np.degrees(np.arctan2([right, -down], 0.6)), atol=7)
    assert 0.7 < gaze.openness < 1.4


def test_the_heads_angles_have_their_documented_signs(scene):
    tracker = edgegaze.Tracker(detector="built-in")
    for share in np.linspace(0, 1, 12):
        gaze = tracker.update(
            scene.render((0.5, 0.3), Head(yaw=18 * share, pitch=-12 * share, roll=8 * share))
        )
    # The turn carries the eyes aside, which turns their line to the camera by 2.4 degrees the other way.
    np.testing.assert_allclose([gaze.head_yaw, gaze.head_pitch, gaze.head_roll], [20.4, -12, 8], atol=6)


def test_shut_eyes_have_a_head_and_no_direction(scene):
    gaze = seen(scene.render((0.5, 0.5), closed=1.0))
    assert gaze.status == "eyes_closed" and gaze.openness < 0.3
    assert np.isnan(gaze.yaw) and abs(gaze.head_yaw) < 8
    assert seen(scene.background()).status == "no_face"


def test_every_method_can_give_the_directions(model, network_model, scene):
    image = scene.render((0.2, 0.7))
    alone, plain, beside = seen(image), seen(image, model), seen(image, model, directions=True)
    assert beside[:9] == plain[:9] and np.isnan(plain.yaw)
    for gaze in (beside, seen(image, network_model)):
        np.testing.assert_allclose(gaze[9:], alone[9:], atol=1.5)


def test_a_tracker_without_a_model_says_what_it_cannot_do():
    with pytest.raises(InputError, match="needs a model"):
        edgegaze.Tracker(estimator=print)
    with pytest.raises(InputError, match="no model"):
        edgegaze.Tracker().head_offsets()


def test_a_jump_of_one_eye_distance_does_not_leave_the_crops_on_an_ear(scene):
    image, tracker = scene.render((0.5, 0.5)), edgegaze.Tracker(detector="built-in")
    eyes = scene.eye_centres()
    for steps in (0, 1, 0, -1, 0):
        shift = round(steps * (eyes[1, 0] - eyes[0, 0]))
        found = tracker.update(np.roll(image, shift, axis=1)).eyes
        np.testing.assert_allclose(np.reshape(found, (2, 2)), eyes + np.array([shift, 0]), atol=5)


def test_a_still_calibration_holds_for_a_moving_head(scene, model, network_model):
    moving = rendered.fresh_frames(scene, 30, moving=True)
    result = moving.evaluate(network_model, "built-in")
    assert result.answered == 30
    assert result.mean_error < min(0.07, moving.evaluate(model, "built-in").mean_error / 2)


def test_a_calibration_with_one_eye_always_hidden(scene, calibration, fresh, yunet):
    cover = recordings.over_eye([seen(scene.render((0.5, 0.5)))] * 48, 0, 130)
    model = edgegaze.fit(*calibration.of(np.arange(0, 48, 2)).changed(cover), detector="yunet")
    result = fresh.changed(cover).evaluate(model, "yunet")
    assert result.answered >= 18
    assert result.mean_error < 0.1


def test_the_owner_is_known_at_once_after_the_camera_is_knocked(network_model, scene):
    tracker = edgegaze.Tracker(network_model, "built-in")
    before, after = (
        scene.render((0.5, 0.5)),
        scene.render((0.5, 0.5), Head(x=0.14, yaw=-15), light=rendered.OTHER_LIGHTS[0]),
    )
    statuses = [tracker.update(before if n < 10 else after, n / 30).status for n in range(120)]
    assert (statuses[9], statuses[12], statuses[-1]) == ("ok", "ok", "ok")


@pytest.mark.parametrize("light", rendered.OTHER_LIGHTS)
def test_other_light_needs_no_top_up(scene, network_model, fresh, light):
    result = rendered.frames_of(calibration_shots(scene, fresh.targets[:6], 1, light=light)).evaluate(
        network_model, "built-in"
    )
    assert result.answered == 6
    assert result.mean_error < min(0.12, 2 * result.mean_expected_error)


def test_an_infinite_time_counts_as_none_and_spoils_no_later_frame(scene):
    frame, spoilt, plain = scene.render((0.3, 0.3)), edgegaze.Tracker(), edgegaze.Tracker()
    for time, usual in (0.0, 0.0), (float("inf"), None), (0.1, 0.1), (0.2, 0.2):
        assert spoilt.update(frame, time) == plain.update(frame, usual)
    assert np.isfinite(spoilt.follower.plans[0].plan.clock["step"]).all()
