"""A tracker with no model that is taught, and the Gaussian process behind it."""

import numpy as np
import pytest

import edgegaze
from benchmarks.accuracy import acting
from edgegaze.calibration.guided.targets import corners_and_centre
from edgegaze.errors import ModelError
from edgegaze.kernels.correction import gaussian_process
from edgegaze.kernels.correction.samples import SHIFT_X, WEIGHT
from edgegaze.kernels.support.cholesky import inverse_entry, invert_factor, log_determinant, solve_packed
from edgegaze.personal.learner import Learner
from edgegaze.synthetic import Head, Person, Scene

DOTS = corners_and_centre()


def teach(tracker, scene, dots=DOTS):
    for dot in dots:
        tracker.update(scene.render(dot))
        assert tracker.learn(*dot)
    return tracker


def error(tracker, frames):
    return np.linalg.norm(
        [tracker.update(image)[:2] for image in frames.images] - frames.targets, axis=1
    ).mean()


def test_points_come_after_four_targets_that_are_not_on_a_line(scene, fresh):
    tracker = teach(edgegaze.Tracker(), scene, [(0.1, 0.1), (0.4, 0.1), (0.6, 0.1), (0.9, 0.1)])
    gaze = tracker.update(scene.render((0.5, 0.5)))
    assert tracker.model is None and gaze.status == "ok" and np.isnan([gaze.x, gaze.confidence]).all()
    assert np.isfinite(teach(edgegaze.Tracker(), scene, [*DOTS[:2], *DOTS[3:]]).update(fresh.images[0]).x)
    assert error(teach(edgegaze.Tracker(), scene), fresh) < 0.08


def test_it_is_about_as_good_as_a_fit_for_a_head_that_moves(scene, calibration, network_model):
    from benchmarks.accuracy import rendered

    moving = rendered.fresh_frames(scene, 30, moving=True)
    errors = [moving.evaluate(model).mean_error for model in (acting.taught(calibration), network_model)]
    assert errors[0] < 1.25 * errors[1]


def test_frames_at_one_dot_are_one_sample(calibration):
    model = acting.taught(calibration)
    assert (len(calibration.images), len(model.correction.samples), model.correction.learnt) == (48, 16, 0)


def test_its_model_is_saved_without_a_picture_and_goes_on_learning(scene, fresh, cli, refusal, tmp_path):
    tracker, path = teach(edgegaze.Tracker(), scene), tmp_path / "me.gaze"
    tracker.model.save(path)
    assert {name.partition("_")[0] for name in np.load(path)} == {"header", "network", "lessons", "ray"}
    loaded = edgegaze.Tracker(edgegaze.load(path))
    assert error(loaded, fresh) == pytest.approx(error(tracker, fresh), abs=0.003)
    assert len(teach(loaded, scene, [(0.3, 0.7)]).model.correction.samples) == 6
    assert "keeps no pixels" in cli("inspect", path).stdout
    assert "keeps no pixels" in refusal("export", path, "-o", tmp_path / "gaze.h")


def test_forgetting_gives_a_fresh_start_or_the_calibration(scene, network_model, fresh):
    tracker = teach(edgegaze.Tracker(), scene)
    tracker.forget()
    assert tracker.model is None and np.isnan(tracker.update(fresh.images[0]).x)
    tracker = teach(edgegaze.Tracker(network_model), scene)
    assert tracker.model.correction.learnt == 5
    tracker.forget()
    assert tracker.model.correction.learnt == 0
    assert error(tracker, fresh) == pytest.approx(error(edgegaze.Tracker(network_model), fresh), rel=0.02)


def test_the_next_visitor_cannot_act_on_the_last_ones_calibration(scene):
    tracker = teach(edgegaze.Tracker(), scene)
    assert tracker.update(scene.render((0.4, 0.4))).confidence > 0.6
    tracker.update(scene.background())
    assert tracker.update(Scene(Person(3)).render((0.4, 0.4), Head(x=0.15))).confidence < 1 / 3


def test_a_saved_calibration_is_whole_or_refused(scene, fresh, tmp_path):
    tracker, path = teach(edgegaze.Tracker(), scene), tmp_path / "me.calibration"
    path.write_bytes(saved := tracker.learner.saved())
    assert error(edgegaze.Tracker(edgegaze.load(path)), fresh) == pytest.approx(
        error(tracker, fresh), abs=0.003
    )
    random = np.random.default_rng(0)
    for place in random.integers(8, len(saved), 40):
        flipped = saved[:place] + bytes([saved[place] ^ 1 << random.integers(8)]) + saved[place + 1 :]
        for damaged in (flipped, saved[:place], saved + b"\0"):
            with pytest.raises(ModelError, match="damaged"):
                tracker.learner.load(damaged)
            assert tracker.learner.saved() == saved
    path.write_bytes(Learner(tracker.learner.network).saved())
    with pytest.raises(ModelError, match="before it had targets enough"):
        edgegaze.load(path)


def test_the_packed_inverse_is_numpys():
    random, size = np.random.default_rng(0), 9
    matrix, right = np.cov(random.normal(size=(size, 30))), random.normal(size=size)
    packed = matrix[np.tril_indices(size)]
    solve_packed(packed, right, np.zeros(size))
    assert log_determinant(packed, size) == pytest.approx(np.linalg.slogdet(matrix)[1])
    invert_factor(packed, size)
    entries = [
        inverse_entry(packed, size, row, column) for row, column in zip(*np.tril_indices(size), strict=True)
    ]
    np.testing.assert_allclose(entries, np.linalg.inv(matrix)[np.tril_indices(size)], rtol=1e-9)


def test_holding_a_target_out_is_close_to_fitting_without_it(network_model):
    correction = network_model.correction

    def fitted(chosen):
        learner = Learner(correction.network).take(correction)
        learner.calibration.count = 0
        learner.add(correction.samples.subset(chosen))
        learner.plan.table[WEIGHT] = 1.0
        gaussian_process.solve(learner.packed, 1, True)
        return learner

    every, vectors = fitted(slice(None)), correction.samples.vectors
    shifts = every.plan.table[SHIFT_X:, : len(vectors)].T
    for held in (0, 5, 15):
        rest = fitted(np.arange(len(vectors)) != held).correction().estimator.predict(vectors[[held]])[0]
        shortcut = every.correction().estimator.predict(vectors[[held]])[0] - shifts[held]
        assert np.linalg.norm(shortcut - rest) < 0.25 * np.linalg.norm(shifts[held])
