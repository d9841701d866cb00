import numpy as np
import pytest

from edgegaze.estimators import Estimator, MinNorm
from edgegaze.estimators.min_norm import RIDGES
from edgegaze.kernels.solvers.linear import LinearPlan, linear_gaze
from tests.estimators.toy import TARGETS, toy_samples


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_the_kernel_is_a_matrix_product(dtype):
    generator = np.random.default_rng(0)
    out = np.empty(2, np.float32)
    for size in [*range(1, 140), 8192, 16384]:
        weights = generator.normal(0, 0.01, (2, size)).astype(np.float32)
        vector = generator.integers(0, 256, size).astype(dtype)
        linear_gaze(LinearPlan(weights, np.float32([3, -4])), vector, out)
        assert out == pytest.approx(weights.astype(float) @ vector + (3, -4), abs=1e-3)


@pytest.mark.parametrize("size", [8, 20, 500])
@pytest.mark.parametrize("repeated", [False, True])
def test_one_positioning_gives_the_pseudo_inverse(size, repeated):
    images = np.random.default_rng(size).integers(0, 256, (20, size), np.uint8)
    if repeated:
        images[1] = images[0]
    arrays = MinNorm().fit(images[:, None], TARGETS).arrays()
    expected = (np.linalg.pinv(images.astype(float), 1e-10) @ TARGETS).T
    np.testing.assert_allclose(arrays["weights"], expected, atol=1e-6 * np.abs(expected).max())
    assert not arrays["intercept"].any() and arrays["ridge"] == 0


def test_the_subspace_variant_truncates_the_svd():
    images = np.random.default_rng(0).integers(0, 256, (20, 100)).astype(float)
    left, values, right = np.linalg.svd(images, full_matrices=False)
    for dimensions in (1, 9, 20, 50):
        expected = (TARGETS.T @ left / values)[:, :dimensions] @ right[:dimensions]
        weights = MinNorm(dimensions=dimensions).fit(images[:, None], TARGETS).arrays()["weights"]
        np.testing.assert_allclose(weights, expected, atol=1e-8)


@pytest.mark.parametrize("size", [6, 40, 400])
def test_the_ridge_fit_and_its_closed_form_hold_out(size):
    samples = toy_samples(size=size, noise=0.3) + np.float32(5)
    rows = samples.reshape(-1, size).astype(float)
    centred = rows - rows.mean(axis=0)
    normal = centred.T @ centred
    normal += 0.1 * np.trace(normal) / size * np.eye(size)
    expected = centred @ np.linalg.solve(normal, centred.T @ np.repeat(TARGETS, 9, axis=0)) + 0.5
    estimator = MinNorm(ridge=0.1).fit(samples, TARGETS)
    np.testing.assert_allclose(estimator.predict(rows), expected, atol=1e-4)
    refitted = Estimator.hold_one_out(estimator, samples, TARGETS)
    # A refit measures its ridge on one target fewer.
    np.testing.assert_allclose(estimator.hold_one_out(samples, TARGETS), refitted, atol=0.01)


def test_the_ridge_chosen_is_the_best_on_held_out_targets():
    samples = toy_samples(size=150, noise=1)
    held_out = [MinNorm(ridge=ridge).hold_one_out(samples, TARGETS) for ridge in RIDGES]
    best = np.linalg.norm(np.array(held_out) - TARGETS[:, None], axis=-1).mean(axis=(1, 2)).argmin()
    assert 0 < best < len(RIDGES) - 1
    for gain in (1, 255):
        assert MinNorm().fit(gain * samples, TARGETS).arrays()["ridge"] == pytest.approx(RIDGES[best])
