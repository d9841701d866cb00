import numpy as np
import pytest

from edgegaze.estimators import Pca
from edgegaze.kernels.solvers.simplex import interpolate
from tests.estimators.toy import TARGETS, toy_samples

STEPS = np.linspace(0, 1, 201)
SIMPLEX = np.array([(1 - s - t, s, t) for s in STEPS for t in STEPS if s + t <= 1 + 1e-9])


def blend(gaze_vectors, targets, query):
    out = np.empty(2, np.float32)
    interpolate(gaze_vectors, targets.astype(np.float32), query, out)
    return out


@pytest.mark.parametrize("shape", ["any", "flat", "doubled", "point"])
def test_the_weights_are_the_best_on_the_simplex(shape):
    generator = np.random.default_rng(0)
    for _ in range(150):
        corners = generator.normal(size=(3, generator.integers(1, 6)))
        if shape == "flat":
            corners[2] = 0.3 * corners[0] + 0.7 * corners[1]
        elif shape != "any":
            corners[1 : 2 if shape == "doubled" else 3] = corners[0]
        query = generator.normal(0, 0.7, corners.shape[1])
        # With these targets, the answer is the weights themselves.
        s, t = blend(corners, np.array([[0, 0], [1, 0], [0, 1]]), query)
        assert min(s, t, 1 - s - t) > -1e-6
        best = np.linalg.norm(SIMPLEX @ corners - query, axis=1).min()
        assert np.linalg.norm((1 - s - t, s, t) @ corners - query) < best + 1e-5


def test_pca_matches_numpy():
    samples = toy_samples(noise=0.2) + np.float32(3)
    mean = samples.mean(axis=(0, 1))
    axes = np.linalg.svd(samples.reshape(-1, 40) - mean)[2][:3]
    gaze_vectors = (samples.mean(axis=1) - mean) @ axes.T
    vectors = samples[:, 2]
    for vector, gaze in zip(vectors, Pca().fit(samples, TARGETS).predict(vectors), strict=True):
        query = axes @ (vector - mean)
        nearest = np.linalg.norm(gaze_vectors - query, axis=1).argsort()[:3]
        weights = SIMPLEX[np.linalg.norm(SIMPLEX @ gaze_vectors[nearest] - query, axis=1).argmin()]
        assert gaze == pytest.approx(weights @ TARGETS[nearest], abs=0.02)
