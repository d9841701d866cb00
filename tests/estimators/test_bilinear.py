import numpy as np
import pytest

from benchmarks.reference_als import ReferenceAls
from edgegaze.errors import InputError
from edgegaze.estimators import Bilinear, Pca
from edgegaze.kernels.solvers.als import bilinear_gaze, separate
from edgegaze.kernels.support.cholesky import solve_packed
from tests.estimators.toy import TARGETS, toy_samples


def random_fit(generator):
    gazes, positionings, size = generator.integers((3, 1, 30), (14, 20, 60))
    ranks = {"gaze_rank": generator.integers(2, 9), "positioning_rank": generator.integers(1, 20)}
    samples = generator.normal(size=(gazes, positionings, size))
    return Bilinear(**ranks, threshold=0).fit(samples, generator.normal(size=(gazes, 2)))


def test_at_full_rank_the_b_matrix_redraws_the_samples():
    samples = np.random.default_rng(0).normal(size=(6, 5, 12))
    arrays = Bilinear(gaze_rank=6, positioning_rank=5).fit(samples, TARGETS[:6]).arrays()
    for i, j in np.ndindex(6, 5):
        columns = np.kron(arrays["positioning_vectors"][j], arrays["gaze_vectors"][i])
        assert arrays["b_matrix"] @ columns == pytest.approx(samples[i, j], abs=1e-5)


def test_the_bases_are_those_of_the_unfolded_tensor():
    samples = toy_samples(noise=0.3)
    arrays = Bilinear(gaze_rank=3, positioning_rank=4).fit(samples, TARGETS).arrays()
    for name, unfolded in [("gaze_vectors", samples), ("positioning_vectors", samples.swapaxes(0, 1))]:
        left = np.linalg.svd(unfolded.reshape(len(unfolded), -1))[0][:, : arrays[name].shape[1]]
        np.testing.assert_allclose(np.abs(left.T @ arrays[name]), np.eye(left.shape[1]), atol=1e-3)


@pytest.mark.parametrize("iterations", [0, 1, 4])
def test_the_kernel_matches_numpy(iterations):
    generator = np.random.default_rng(iterations)
    for _ in range(30):
        fitted = random_fit(generator)
        plan = fitted.plan()._replace(max_iterations=iterations)
        fenced = np.full(len(plan.scratch) + 100, np.nan)
        plan = plan._replace(scratch=fenced[:-100])
        crop = generator.normal(size=fitted.size).astype(np.float32)
        a, b, cost = ReferenceAls(fitted.arrays()).separate(crop, iterations)
        assert separate(plan, crop)[1:] == pytest.approx((iterations, cost), abs=1e-3)
        assert plan.gaze_vector == pytest.approx(a, abs=1e-3)
        assert plan.positioning_vector == pytest.approx(b, abs=1e-3)
        assert np.isnan(fenced[-100:]).all()


def test_the_cost_never_rises_and_the_threshold_stops_it():
    generator = np.random.default_rng(5)
    for _ in range(40):
        fitted = random_fit(generator)
        plan, crop = fitted.plan(), generator.normal(size=fitted.size).astype(np.float32)
        costs = [separate(plan._replace(max_iterations=count), crop)[2] for count in range(21)]
        gains = -np.diff(costs) / (crop @ crop)
        assert gains.min() > -1e-9
        _, iterations, _ = separate(plan._replace(threshold=0.01), crop)
        assert iterations == 1 + np.argmax(gains < 0.01)


@pytest.mark.parametrize("size", [1, 2, 5, 16, 25])
def test_dependent_columns_still_give_the_least_squares_fit(size):
    generator = np.random.default_rng(size)
    for rank in {1, max(1, size // 2), size}:
        columns = generator.normal(size=(40, rank)) @ generator.normal(size=(rank, size))
        wanted, out = generator.normal(size=40), np.empty(size)
        explained = solve_packed((columns.T @ columns)[np.tril_indices(size)], columns.T @ wanted, out)
        best = columns @ np.linalg.pinv(columns, 1e-9) @ wanted
        assert columns @ out == pytest.approx(best, abs=1e-5)
        assert explained == pytest.approx(best @ best, abs=1e-5)


def test_sets_gaze_apart_from_positioning_where_pca_cannot():
    targets = np.random.default_rng(0).uniform(0.1, 0.9, (30, 2))
    vectors = toy_samples(targets, seed=1).reshape(-1, 40)
    bilinear, pca = (
        np.linalg.norm(fit.fit(toy_samples(), TARGETS).predict(vectors) - targets.repeat(9, 0), axis=1).mean()
        for fit in (Bilinear(gaze_rank=3, positioning_rank=4), Pca())
    )
    assert bilinear < 0.06 and pca > 0.2


def test_the_gaze_vector_ends_at_unit_length_with_the_sign_that_draws_the_crop():
    generator = np.random.default_rng(3)
    turned = 0
    for _ in range(30):
        fitted = random_fit(generator)
        plan, reference = fitted.plan(), ReferenceAls(fitted.arrays())
        for crop in generator.normal(size=(20, fitted.size)).astype(np.float32):
            likeness = crop @ (reference.positionings[separate(plan, crop)[0]] @ reference.b_tensor)
            turned += plan.gaze_vector @ likeness < 0
            bilinear_gaze(plan, crop, np.empty(2, np.float32))
            assert plan.gaze_vector @ likeness > 0
            assert np.linalg.norm(plan.gaze_vector) == pytest.approx(1)
    assert turned


def test_contrast_does_not_change_the_answer_and_a_blank_crop_has_none():
    fitted = Bilinear(gaze_rank=3, positioning_rank=1).fit(toy_samples(positionings=1), TARGETS)
    vectors = toy_samples(positionings=1, seed=1)[:, 0]
    for gain in (0.1, 7):
        np.testing.assert_allclose(fitted.predict(gain * vectors), fitted.predict(vectors), atol=1e-4)
    assert np.isnan(fitted.predict(0 * vectors)).all()


def test_ranks_may_add_up_to_the_pixel_count_and_no_more():
    samples = toy_samples(size=12)
    assert Bilinear(gaze_rank=4, positioning_rank=8).fit(samples, TARGETS).size == 12
    with pytest.raises(InputError, match=r"ranks 4 and 9 .* 12 pixels"):
        Bilinear(gaze_rank=4, positioning_rank=9).fit(samples, TARGETS)
