from functools import cache

import numpy as np
import pytest

import edgegaze
from benchmarks.exports import Tracked
from edgegaze.synthetic import Scene, calibration_shots, grid_targets
from tests.synthetic.eye import render_eye

SCENE = Scene(size=(320, 240), field_of_view=40)
KINDS = {
    "kernel": {"method": "kernel"},
    "min-norm": {"method": "min-norm"},
    "pupil": {"method": "min-norm", "pupil_centred": True, "crop": (32, 16)},
    "eye-kernel": {"input": "eye"},
    "eye-min-norm": {"input": "eye", "method": "min-norm"},
    "eye-bilinear": {"input": "eye", "method": "bilinear"},
    "eye-pca": {"input": "eye", "method": "pca"},
}


@cache
def pictures(is_eye):
    """A calibration. The head moves, so that its inputs and its correction count."""
    if is_eye:
        targets = grid_targets(5, 4) * (40, 20) - (20, 10)
        return [render_eye(tuple(target), seed=seed).image for seed, target in enumerate(targets)], targets
    shots = list(calibration_shots(SCENE, grid_targets(), 3, moving_head=True))
    return [shot.image for shot in shots], np.array([shot.target for shot in shots]) * (1920, 1080)


@pytest.fixture(scope="session")
def trained():
    """From a kind's name to its model, its pictures, and what the tracker made of them."""

    @cache
    def train(kind):
        images, targets = pictures(kind.startswith("eye"))
        model = edgegaze.fit(images, targets, **KINDS[kind])
        tracked = Tracked.of(model, images) if model.method in ("kernel", "min-norm") else None
        assert tracked is None or len(tracked.points) > len(images) / 2
        return model, images, tracked

    return train


@pytest.fixture
def saved(trained, tmp_path):
    def save(kind):
        trained(kind)[0].save(tmp_path / "me.gaze")
        return tmp_path / "me.gaze"

    return save
