import pytest

import edgegaze
from edgegaze.synthetic import Scene, calibration_shots, grid_targets


@pytest.fixture(scope="session")
def sitter():
    return Scene(size=(320, 240), field_of_view=32)


@pytest.fixture(scope="session")
def calibrated(sitter):
    shots = list(calibration_shots(sitter, grid_targets(), 2))
    return edgegaze.fit([shot.image for shot in shots], [shot.target for shot in shots])


@pytest.fixture
def model_path(calibrated, tmp_path):
    calibrated.save(tmp_path / "me.gaze")
    return tmp_path / "me.gaze"
