"""The papers' experiments on real eyes, with default settings. An unanswered crop makes a mean NaN."""

import numpy as np
import pytest

from benchmarks.modes import cases, methods
from benchmarks.papers import eyes, nicolls, ono
from edgegaze.estimators import Bilinear, Kernel, MinNorm, Pca


@pytest.fixture(scope="module")
def recorded(data):
    return eyes.load()


@pytest.fixture(scope="module")
def cuts(recorded):
    return list(ono.cut(recorded, (12, 4)))


def test_a_crop_runs_from_corner_to_corner():
    down, across = np.mgrid[:36, :60]
    turned = np.array([[[0, -3.5], [0, 3.5]]])
    for image in (across, down, across + 3 * down):
        along, aside = np.meshgrid((np.arange(12) + 0.5) / 12, (np.arange(4) - 1.5) / 12)
        x, y = 9 + 42 * along - 7 * aside, 14.5 + 7 * along + 42 * aside
        expected = (image[0, 1] * x + image[1, 0] * y).ravel()
        vector = eyes.crops(image[None].astype(np.uint8), turned, (12, 4))[0, 0]
        assert vector == pytest.approx((expected - expected.mean()) / expected.std(), abs=0.01)


def test_angles_are_seen_from_the_eye():
    assert eyes.angles(np.array([837, 148]), np.array([237, 148])) == pytest.approx(45)


def test_no_test_target_is_trained_on_or_used_to_choose_settings():
    assert (len(ono.TRAINING), len(ono.TEST)) == (20, 43)
    assert not set(ono.TEST) & {*ono.TRAINING, *np.concatenate(cases.DEVELOPMENT)}


def test_nicolls_on_the_synthetic_face():
    crops, targets = nicolls.synthetic_samples()
    assert crops.shape == (1, 36, 64, 128)
    assert nicolls.hold_one_out(crops, targets).rms[0] < 0.095


def test_nicolls(recorded):
    images, targets = nicolls.samples(recorded)
    held_out = nicolls.hold_one_out(images, targets)
    assert held_out.rms.mean() <= 0.095
    for person, estimates in zip(images.reshape(6, 36, -1).astype(float), held_out.estimates, strict=True):
        expected = np.linalg.pinv(person) @ targets
        weights = MinNorm().fit(person[:, None], targets).arrays()["weights"]
        np.testing.assert_allclose(weights.T, expected, atol=1e-6 * np.abs(expected).max())
        assert estimates[0] == pytest.approx(person[0] @ np.linalg.pinv(person[1:]) @ targets[1:], abs=1e-4)


def test_ono_bilinear(recorded, cuts):
    bilinear, pca = (
        ono.errors(estimator, cuts, recorded.targets).mean() for estimator in (Bilinear(), Pca())
    )
    assert bilinear <= 3.0
    assert bilinear < pca / 2


def test_ono_kernel(recorded, cuts):
    assert ono.errors(Kernel(), cuts, recorded.targets, ono.SHIFTED_AND_RANDOM).mean() <= 1.5


def test_all_eight_cameras_at_once(recorded):
    poses = list(cases.known_poses(cases.cut(recorded, *cases.PROTOCOL)))
    assert methods.mean_error(methods.kernel, poses) <= 1.4
    pooled = methods.mean_error(methods.bilinear_as_positionings, poses)
    assert methods.mean_error(methods.trilinear, poses) < pooled
