import numpy as np
import pytest

import edgegaze
from benchmarks.accuracy import misuse, rendered
from edgegaze.calibration.guided.targets import corners_and_centre
from edgegaze.errors import InputError
from edgegaze.kernels.correction.samples import CAPACITY
from edgegaze.personal.learner import Learner
from edgegaze.personal.samples import CalibrationSamples
from edgegaze.synthetic import calibration_shots
from edgegaze.vision.network import Network

SHIFT = np.array([0.12, -0.1])
"""As if the screen had been moved since the calibration."""


def taught(model, frames, labels, rounds=1):
    tracker = edgegaze.Tracker(model, "built-in")
    for image, label in list(zip(frames.images, labels, strict=True)) * rounds:
        tracker.update(image)
        assert tracker.learn(*label)
    return tracker.model


def error(model, frames, shift=0):
    return frames._replace(targets=frames.targets + shift).evaluate(model, "built-in").mean_error


@pytest.fixture(scope="module")
def halves(fresh):
    return fresh.of(np.arange(14)), fresh.of(np.arange(14, 20))


@pytest.fixture(scope="module")
def learnt(network_model, halves):
    return taught(network_model, halves[0], halves[0].targets + SHIFT, rounds=2)


def test_learning_follows_a_change_and_leaves_the_given_model_alone(network_model, learnt, halves):
    assert error(learnt, halves[1], SHIFT) < 0.5 * error(network_model, halves[1], SHIFT)
    assert (network_model.correction.learnt, learnt.correction.learnt) == (0, 28)


def test_clicks_that_were_not_looked_at_do_no_harm(network_model, halves):
    labels = halves[0].targets.copy()
    labels[[3, 9, 13]] = (labels[[3, 9, 13]] + 0.5) % 1
    assert error(taught(network_model, halves[0], labels), halves[1]) < 1.2 * error(network_model, halves[1])


def test_nothing_but_careless_clicks_still_leaves_a_model_that_answers(network_model, halves):
    random, tracker = np.random.default_rng(0), edgegaze.Tracker(network_model, "built-in")
    for image in halves[0].images * 7:
        tracker.update(image)
        tracker.learn(*random.random(2))
    result = halves[1].evaluate(tracker.model, "built-in")
    assert result.answered == result.frames
    assert result.mean_error < 0.1


@pytest.mark.parametrize("teach", [misuse.careless, misuse.one_button])
def test_many_clicks_in_one_place_count_as_few(network_model, fresh, teach):
    before, after = (
        fresh.evaluate(each, "built-in") for each in (network_model, teach(network_model, fresh, None))
    )
    assert after.mean_error <= 1.15 * before.mean_error
    assert after.mean_expected_error >= 0.7 * after.mean_error


def test_one_command_undoes_all_that_was_learnt(cli, network_model, halves, tmp_path):
    path = tmp_path / "me.gaze"
    taught(network_model, halves[0], halves[0].targets + SHIFT, rounds=14).save(path)
    assert "as it was calibrated" in cli("forget", path).stdout
    before, after = (
        [gaze[:2] for gaze in halves[1].track(m, "built-in")] for m in (network_model, edgegaze.load(path))
    )
    np.testing.assert_allclose(after, before, atol=1e-5)
    assert "nothing in use" in cli("forget", path).stdout


def test_a_top_up_in_new_light_leaves_the_old_light_as_good(scene, calibration, network_model, fresh):
    light = rendered.OTHER_LIGHTS[2]
    top_up, test = (
        rendered.frames_of(calibration_shots(scene, points, 3, light=light))
        for points in (np.array(corners_and_centre()), fresh.targets[:8])
    )
    model = edgegaze.fit(*calibration.joined(top_up), detector="built-in")
    assert error(model, fresh) < 1.15 * error(network_model, fresh)
    assert error(model, test) < min(0.07, 1.15 * error(network_model, test))
    assert {gaze.caution for gaze in test.track(model, "built-in")} == {""}


def test_lessons_in_other_units_are_not_carried_over(learnt, calibration, caplog):
    few = calibration.of(np.arange(0, 48, 3))
    assert (
        edgegaze.fit(few.images, few.targets * 1920, detector="built-in", earlier=learnt).correction.learnt
        == 0
    )
    assert "other units" in caplog.text


def test_what_was_learnt_is_saved_and_later_sittings_add_to_it(learnt, halves, tmp_path):
    learnt.save(tmp_path / "me.gaze")
    loaded = edgegaze.load(tmp_path / "me.gaze")
    assert halves[1].track(loaded, "built-in") == halves[1].track(learnt, "built-in")
    assert taught(loaded, halves[1], halves[1].targets + SHIFT).correction.learnt == 34


def test_a_new_fit_keeps_what_an_earlier_model_learnt(learnt, calibration, fresh):
    few = calibration.of(np.arange(0, 48, 3))
    model = edgegaze.fit(few.images, few.targets + SHIFT, detector="built-in", earlier=learnt)
    assert model.correction.learnt == 28
    assert error(model, fresh, SHIFT) < 0.06


def test_memory_and_the_file_stay_bounded(network_model, halves, tmp_path):
    model = taught(network_model, halves[0], halves[0].targets, rounds=14)
    model.save(tmp_path / "me.gaze")
    assert len(model.correction.samples) == len(network_model.correction.samples) + CAPACITY
    assert (tmp_path / "me.gaze").stat().st_size <= 700_000
    assert error(model, halves[1]) < 0.05


def test_merged_samples_keep_a_linear_law():
    random, learner, ones = np.random.default_rng(0), Learner(Network.shipped()), np.ones(CAPACITY)
    law = random.normal(size=(learner.plan.vectors.shape[1], 2)) / 3
    for _ in range(3):
        vectors = random.normal(size=(CAPACITY, len(law)))
        learner.add(CalibrationSamples(vectors, vectors @ law, ones, ones, 0 * ones, 0 * ones, ones))
    kept = CalibrationSamples.of_table(learner.plan.vectors[:CAPACITY], learner.plan.table[:7, :CAPACITY])
    assert (learner.calibration.count, kept.counts.sum()) == (CAPACITY, 3 * CAPACITY)
    np.testing.assert_allclose(kept.vectors @ law, kept.targets, atol=0.02)


def test_only_an_answered_frame_is_learnt_from_and_only_once(network_model, scene):
    tracker = edgegaze.Tracker(network_model, "built-in")
    assert not tracker.learn(0.5, 0.5)
    tracker.update(scene.render((0.5, 0.5)))
    assert [tracker.learn(0.5, 0.5), tracker.learn(0.5, 0.5)] == [True, False]
    tracker.update(scene.render((0.5, 0.5)))
    assert not tracker.learn(960, 540)
    for refused in (scene.render((0.5, 0.5), closed=1.0), scene.background()):
        tracker.update(refused)
        assert not tracker.learn(0.5, 0.5)


@pytest.mark.parametrize("point", [(np.nan, 0), (0, np.inf), ("1", 2), (None, 1), (1e12, 0)])
def test_a_wrong_point_is_named(network_model, point):
    with pytest.raises(InputError, match="two finite numbers"):
        edgegaze.Tracker(network_model, "built-in").learn(*point)


def test_other_methods_cannot_learn(tracker):
    assert not tracker.can_learn
    with pytest.raises(InputError, match="method network"):
        tracker.learn(0.5, 0.5)
