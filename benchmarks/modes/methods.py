"""Ways to learn from several conditions. Each maps a case to estimates (conditions, targets, J, 2)."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from benchmarks.modes.cases import Case
from benchmarks.modes.solver import trilinear_gaze
from benchmarks.modes.trilinear import Trilinear
from benchmarks.papers.eyes import angles
from edgegaze.arrays import Array
from edgegaze.estimators import Bilinear, Estimator, Kernel
from edgegaze.kernels.support.jit import bind

Method = Callable[..., Array]
CENTRES = 1024


def mean_error(method: Method, cases: Iterable[Case], **settings: Any) -> float:
    """In degrees. It is NaN if any crop got no answer."""
    return float(np.mean([angles(method(case, **settings), case.test_targets[:, None]) for case in cases]))


def bilinear_as_positionings(case: Case, **settings: Any) -> Array:
    return _eye_by_eye(case, lambda eye: Bilinear(**settings).fit(_joined(eye), case.targets))


def bilinear_as_gazes(case: Case, **settings: Any) -> Array:
    targets = np.tile(case.targets, (len(case.shifted), 1))
    return _eye_by_eye(case, lambda eye: Bilinear(**settings).fit(np.concatenate(eye), targets))


def trilinear(case: Case, **settings: Any) -> Array:
    return _eye_by_eye(case, lambda eye: _fit_trilinear(eye, case.targets, **settings))


def kernel(case: Case, **settings: Any) -> Array:
    training, test = (np.concatenate(crops.swapaxes(0, 1), axis=-1) for crops in (case.scattered, case.test))
    return _predict(Kernel(centres=CENTRES, **settings).fit(_joined(training), case.targets), test)


def kernel_on_modes(case: Case, **settings: Any) -> Array:
    """The kernel estimator on each eye's gaze vector and condition vector, in place of its pixels."""
    models = [_fit_trilinear(case.shifted[:, eye], case.targets) for eye in range(2)]
    scattered, test = (
        np.stack([_mode_vectors(model, crops[:, eye]) for eye, model in enumerate(models)], axis=1)
        for crops in (case.scattered, case.test)
    )
    return kernel(case._replace(scattered=scattered, test=test), **settings)


def told_the_condition(method: Method) -> Method:
    """One model for each condition, and each crop sent to its own."""

    def apart(case: Case, **settings: Any) -> Array:
        return np.concatenate([method(case.select([n], [n]), **settings) for n in range(len(case.test))])

    return apart


def _fit_trilinear(eye: Array, targets: Array, **settings: Any) -> Trilinear:
    return Trilinear(conditions=len(eye), **settings).fit(_joined(eye), targets)


def _mode_vectors(model: Trilinear, crops: Array) -> Array:
    """The unit vectors a and c of crops (..., K), end to end."""
    plan, out = model.plan(), np.empty(2, np.float32)
    rows = np.ascontiguousarray(crops).reshape(-1, model.size)
    solve = bind(trilinear_gaze, plan, rows[0], out)
    vectors = []
    for row in rows:
        solve(plan, row, out)
        c = plan.condition_vector
        # The first component stands for what all conditions share, so it settles the sign.
        vectors.append([*plan.held.gaze_vector, *c / np.copysign(np.linalg.norm(c), c[0])])
    return np.reshape(vectors, (*crops.shape[:-1], -1))


def _eye_by_eye(case: Case, fit: Callable[[Array], Estimator]) -> Array:
    return np.asarray(np.mean([_predict(fit(case.shifted[:, n]), case.test[:, n]) for n in range(2)], axis=0))


def _joined(crops: Array) -> Array:
    """(conditions, I, J, K) as (I, conditions J, K)."""
    return np.concatenate(crops, axis=1)


def _predict(estimator: Estimator, crops: Array) -> Array:
    return estimator.predict(crops.reshape(-1, crops.shape[-1])).reshape(*crops.shape[:-1], 2)
