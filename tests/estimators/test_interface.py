"""What the papers' estimators, and the one with a further mode, all promise."""

from functools import partial

import numpy as np
import pytest

from benchmarks.modes.trilinear import Trilinear
from edgegaze.errors import CalibrationError, InputError
from edgegaze.estimators import Bilinear, MinNorm, Pca
from edgegaze.estimators.positionings import TRUE_POSITIONING, paper_positionings, random_positionings
from tests.estimators.toy import TARGETS, toy_samples

SAMPLES = toy_samples()
VECTORS = toy_samples(seed=1).reshape(-1, 40)


@pytest.fixture(params=[MinNorm, Pca, Bilinear, partial(Trilinear, conditions=3)])
def make(request):
    return request.param


@pytest.fixture
def fitted(make):
    return make().fit(SAMPLES, TARGETS)


def test_arrays_restore_the_same_answers(fitted):
    arrays = fitted.arrays()
    assert all(array.dtype == np.float32 for array in arrays.values())
    restored = type(fitted).from_arrays({name: np.array(array, order="F") for name, array in arrays.items()})
    assert restored.size == 40
    np.testing.assert_array_equal(restored.predict(VECTORS), fitted.predict(VECTORS))


def test_arrays_that_do_not_fit_together_are_refused(fitted):
    arrays = fitted.arrays()
    for name, array in arrays.items():
        damages = [array[None], array * np.nan, array.astype(str)]
        if array.ndim:
            damages += [array[:0], array[..., :-1] if name != "weights" else array[:-1]]
        for damaged in damages:
            with pytest.raises(ValueError):
                type(fitted).from_arrays(arrays | {name: damaged})
        with pytest.raises(ValueError, match=name):
            type(fitted).from_arrays({other: arrays[other] for other in arrays if other != name})


def test_plans_share_nothing_and_remember_no_frame(fitted):
    first, second = fitted.plan(), fitted.plan()
    for one, other in zip(first, second, strict=True):
        if isinstance(one, np.ndarray):
            assert one.flags.c_contiguous and not np.shares_memory(one, other)
    out = np.empty(2, np.float32)
    for vector in (VECTORS[0] * np.nan, VECTORS[90]):
        fitted.gaze_kernel(first, vector, out)
    np.testing.assert_array_equal(out, fitted.predict(VECTORS[90:91])[0])


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_vector_that_is_not_finite_gets_no_answer(fitted, value):
    vectors = VECTORS[:2].copy()
    vectors[0, 5] = value
    assert np.isnan(fitted.predict(vectors)).tolist() == [[True, True], [False, False]]


def test_takes_any_real_array(fitted):
    whole = np.abs(VECTORS[:4] * 20).astype(np.uint8)
    expected = fitted.predict(whole.astype(np.float32))
    frozen = whole.astype(np.float32)
    frozen.flags.writeable = False
    for same in (whole, whole.tolist(), np.asfortranarray(whole, np.float64), frozen):
        np.testing.assert_array_equal(fitted.predict(same), expected)
    assert fitted.predict(VECTORS[:0]).shape == (0, 2)


def test_bad_input_is_named(make, fitted):
    for vectors in (VECTORS[0], VECTORS[:, :-1], [["a"] * 40], [[1], [1, 2]]):
        with pytest.raises(InputError, match=r"vectors must|expecting 40 features"):
            fitted.predict(vectors)
    for samples, targets, cause in [
        (SAMPLES[:, 0, 0], TARGETS, "samples must have the shape"),
        (SAMPLES, TARGETS[1:], "targets must have the shape"),
        (SAMPLES * np.nan, TARGETS, "finite"),
    ]:
        with pytest.raises(InputError, match=cause):
            fitted.fit(samples, targets)
    with pytest.raises(CalibrationError, match="too few targets"):
        fitted.fit(SAMPLES, TARGETS * 0)
    with pytest.raises(CalibrationError, match="the same for every target"):
        fitted.fit(SAMPLES * 0, TARGETS)
    with pytest.raises(InputError, match="not fitted"):
        make().predict(VECTORS)


def test_holding_out_hides_every_row_of_a_target(fitted):
    before = fitted.predict(VECTORS)
    targets = TARGETS.copy()
    targets[7] = (9, 9)
    estimates = fitted.hold_one_out(np.concatenate([SAMPLES, SAMPLES]), np.concatenate([targets, targets]))
    assert estimates.shape == (40, 9, 2)
    assert np.abs(estimates[[7, 27]]).max() < 1.5
    np.testing.assert_array_equal(fitted.predict(VECTORS), before)


@pytest.mark.parametrize(
    ("estimator", "settings"),
    [
        (MinNorm, {"ridge": -1}),
        (MinNorm, {"dimensions": 2.5}),
        (Trilinear, {"conditions": 0}),
        (Trilinear, {"conditions": 99, "condition_rank": 99}),
        (Pca, {"dimensions": 0}),
        (Bilinear, {"gaze_rank": 1}),
        (Bilinear, {"threshold": np.nan}),
        (Bilinear, {"max_iterations": 10**9}),
        (Bilinear, {"gaze_rank": 100, "positioning_rank": 100}),
    ],
)
def test_impossible_settings_are_refused(estimator, settings):
    with pytest.raises(InputError, match="must"):
        estimator(**settings).fit(SAMPLES, TARGETS)


def test_positionings():
    offsets = paper_positionings(3.5)
    assert len(np.unique(offsets, axis=0)) == len(offsets) == 25
    assert not offsets[TRUE_POSITIONING].any()
    assert {tuple(corner) for corner in np.abs(offsets).reshape(-1, 2)} == {(0, 0), (3.5, 3.5)}
    drawn = random_positionings(200, 4, np.random.default_rng(0))
    assert drawn.shape == (200, 2, 2)
    assert -4 <= drawn.min() < -3.9 and 3.9 < drawn.max() <= 4
