"""The estimators under scikit-learn's own checks and tools, and Ono's training tensor."""

import subprocess
import sys

import numpy as np
import pytest

from edgegaze.errors import InputError
from edgegaze.estimators import Bilinear, Kernel, MinNorm, Pca, training_tensor
from edgegaze.estimators.positionings import TRUE_POSITIONING
from tests.synthetic.eye import render_eye

CORNERS = [[9, 18], [51, 18]]
NAN_ROWS = {
    "check_estimators_nan_inf": "predict gives NaN for a vector that is not finite, as a tracker needs"
}
TWO_COLUMNS = {"check_regressor_multioutput": "it has five columns of targets, and a gaze has two"}
FLOAT32 = {"check_regressor_multioutput": "it wants float64, and the kernels give float32"}
TWO_TARGETS = dict.fromkeys(
    (
        "check_estimators_dtypes",
        "check_pipeline_consistency",
        "check_estimators_pickle",
        "check_fit2d_1feature",
    ),
    "it has two different targets, and interpolation needs a triangle",
)
TWO_PIXELS = dict.fromkeys(
    (
        "check_estimators_overwrite_params", "check_estimators_fit_returns_self",
        "check_readonly_memmap_input", "check_fit_idempotent", "check_fit_check_is_fitted",
        "check_n_features_in",
    ),
    "it has two features, and the lowest ranks need three",
)  # fmt: skip
CANNOT_APPLY = {
    Kernel: NAN_ROWS | FLOAT32,
    MinNorm: NAN_ROWS | TWO_COLUMNS,
    Pca: NAN_ROWS | TWO_COLUMNS | TWO_TARGETS,
    Bilinear: NAN_ROWS | TWO_COLUMNS | TWO_TARGETS | TWO_PIXELS,
}


@pytest.fixture(scope="module")
def eyes():
    targets = np.array([(x, y) for x in np.linspace(-20, 20, 5) for y in np.linspace(-10, 10, 4)])
    return [render_eye(tuple(target), seed=seed).image for seed, target in enumerate(targets)], targets


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", CANNOT_APPLY)
def test_scikit_learns_own_checks(kind):
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    estimator = Bilinear(gaze_rank=2, positioning_rank=1) if kind is Bilinear else kind()
    results = checks.check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {
        each["check_name"]: str(each["exception"])[:200] for each in results if each["status"] == "failed"
    }
    assert len(results) > 40 and failed.keys() == CANNOT_APPLY[kind].keys(), failed


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (MinNorm(), {"ridge": [1e3, 0.1]}),
        (Kernel(centres=64), {"ridge": [1e3, 0.01]}),
        (Pca(), {"dimensions": [1, 4]}),
        (Bilinear(), {"gaze_rank": [2, 4]}),
    ],
)
def test_a_grid_search_over_a_pipeline(eyes, estimator, grid):
    selection, pipeline, scaling = (
        pytest.importorskip(f"sklearn.{name}") for name in ("model_selection", "pipeline", "preprocessing")
    )
    tensor = training_tensor(eyes[0], CORNERS)
    rows, groups = tensor.reshape(-1, tensor.shape[2]), np.repeat(range(len(tensor)), tensor.shape[1])
    ((name, values),) = grid.items()
    steps = pipeline.Pipeline([("scale", scaling.StandardScaler(with_mean=False)), ("gaze", estimator)])
    search = selection.GridSearchCV(
        steps, {f"gaze__{name}": values}, cv=selection.GroupKFold(3), error_score="raise"
    )
    search.fit(rows, eyes[1][groups], groups=groups)
    assert search.best_params_ == {f"gaze__{name}": values[1]}


@pytest.mark.parametrize("kind", [Bilinear, Pca])
def test_rows_that_share_a_target_are_its_positionings(eyes, kind):
    tensor, targets = training_tensor(eyes[0], CORNERS), eyes[1]
    rows, labels = tensor.reshape(-1, tensor.shape[2]), np.repeat(targets, tensor.shape[1], axis=0)
    flat, whole = kind().fit(rows, labels), kind().fit(tensor, targets)
    np.testing.assert_allclose(flat.predict(rows), whole.predict(rows), atol=1e-3)
    assert flat.score(rows, labels) == pytest.approx(whole.score(tensor, targets), abs=1e-4)


def test_the_tensor_has_the_papers_positionings_at_any_scale(eyes):
    tensor = training_tensor(eyes[0], CORNERS)
    assert tensor.shape == (20, 25, 48) and tensor.std(axis=2) == pytest.approx(1)
    np.testing.assert_allclose(
        training_tensor(eyes[0], CORNERS, offsets=np.zeros((1, 2, 2)))[:, 0], tensor[:, TRUE_POSITIONING]
    )
    larger = [np.kron(image, np.ones((4, 4))) for image in eyes[0]]
    assert abs(training_tensor(larger, 4 * np.array(CORNERS) + 1.5) - tensor).mean() < 0.03
    for pictures, corners in (
        ([], CORNERS),
        (eyes[0], [1, 2, 3]),
        (eyes[0], [[9, 18], [9, 18]]),
        (eyes[0][0], CORNERS),
    ):
        with pytest.raises(InputError):
            training_tensor(pictures, corners)


def test_scikit_learn_is_not_imported():
    code = "import sys, edgegaze; edgegaze.estimators.Pca().get_params(); assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
