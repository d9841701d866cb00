import numpy as np
import pytest

from benchmarks.modes.solver import separate_modes
from benchmarks.modes.trilinear import Trilinear
from edgegaze.errors import InputError
from edgegaze.estimators import Bilinear
from tests.estimators.toy import TARGETS, toy_samples


def numpy_costs(arrays, crop, iterations):
    """The cost at the best training triple, and after each iteration."""
    bases = [arrays[f"{mode}_vectors"].astype(float) for mode in ("gaze", "positioning", "condition")]
    tensor = arrays["b_tensor"].reshape(len(crop), *(basis.shape[1] for basis in bases[::-1])).astype(float)
    costs = ((np.einsum("ktsr,ir,js,lt->ijlk", tensor, *bases, optimize=True) - crop) ** 2).sum(axis=3)
    start = np.unravel_index(costs.argmin(), costs.shape)
    a, b, c = (basis[index] for basis, index in zip(bases, start, strict=True))
    history = [costs.min()]
    for _ in range(iterations):
        a = np.linalg.pinv(np.einsum("ktsr,s,t->kr", tensor, b, c)) @ crop
        b = np.linalg.pinv(c @ (tensor @ a)) @ crop
        c = np.linalg.pinv(tensor @ a @ b) @ crop
        history.append(((tensor @ a @ b @ c - crop) ** 2).sum())
    return history


def test_the_kernel_matches_numpy_and_the_cost_never_rises():
    generator = np.random.default_rng(0)
    for _ in range(40):
        gazes, conditions, positionings, *ranks = generator.integers((3, 1, 1, 2, 1, 1), 9)
        settings = dict(zip(("gaze_rank", "positioning_rank", "condition_rank"), ranks, strict=True))
        samples = generator.normal(size=(gazes, conditions * positionings, 40))
        fitted = Trilinear(conditions=conditions, threshold=0, **settings).fit(samples, TARGETS[:gazes])
        plan, crop = fitted.plan(), generator.normal(size=40).astype(np.float32)
        plans = [plan._replace(held=plan.held._replace(max_iterations=count)) for count in range(5)]
        costs = [separate_modes(each, crop)[2] for each in plans]
        assert costs == pytest.approx(numpy_costs(fitted.arrays(), crop, 4), abs=1e-3)
        assert np.diff(costs).max() < 1e-9


def test_at_full_rank_a_training_crop_is_redrawn_and_placed():
    samples = np.random.default_rng(0).normal(size=(5, 3 * 4, 30)).astype(np.float32)
    fitted = Trilinear(conditions=3).fit(samples, TARGETS[3:8])
    for condition, positioning in np.ndindex(3, 4):
        crops = samples[:, 4 * condition + positioning]
        assert separate_modes(fitted.plan(), crops[2]) == pytest.approx((condition, positioning, 0), abs=1e-3)
        np.testing.assert_allclose(fitted.predict(crops), TARGETS[3:8], atol=1e-4)


def test_one_condition_is_the_bilinear_model():
    settings = {"gaze_rank": 3, "positioning_rank": 4, "threshold": 0.01}
    vectors = toy_samples(seed=1, noise=0.2).reshape(-1, 40)
    expected = Bilinear(**settings).fit(toy_samples(), TARGETS).predict(vectors)
    estimates = Trilinear(conditions=1, **settings).fit(toy_samples(), TARGETS).predict(vectors)
    np.testing.assert_allclose(estimates, expected, atol=1e-4)


def test_refuses_unequal_conditions_and_too_many_unknowns():
    with pytest.raises(InputError, match="cannot be 2 conditions"):
        Trilinear(conditions=2).fit(toy_samples(), TARGETS)
    with pytest.raises(InputError, match="add up to 18"):
        Trilinear(conditions=3).fit(toy_samples(size=17), TARGETS)
