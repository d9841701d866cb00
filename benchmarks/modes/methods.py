"""Learn the gaze from several conditions (poses or people) in different ways.

Each method maps a `Case` to estimates (conditions, targets, J, 2). I counts the targets, J the
positionings of a crop, and K its pixels.
"""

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
"""The kernel estimator's `centres` setting."""


def mean_error(method: Method, cases: Iterable[Case], **settings: Any) -> float:
    """Return the mean error of `method` on `cases` in degrees, or NaN if any crop got no answer."""
    return float(np.mean([angles(method(case, **settings), case.test_targets[:, None]) for case in cases]))


def bilinear_as_positionings(case: Case, **settings: Any) -> Array:
    """Estimate with `Bilinear`, treating the conditions as further positionings of each target."""
    return _eye_by_eye(case, lambda eye: Bilinear(**settings).fit(_joined(eye), case.targets))


def bilinear_as_gazes(case: Case, **settings: Any) -> Array:
    """Estimate with `Bilinear`, treating each target in each condition as a gaze of its own."""
    targets = np.tile(case.targets, (len(case.shifted), 1))
    return _eye_by_eye(case, lambda eye: Bilinear(**settings).fit(np.concatenate(eye), targets))


def trilinear(case: Case, **settings: Any) -> Array:
    """Estimate with `Trilinear`, which gives the conditions a mode of their own."""
    return _eye_by_eye(case, lambda eye: _fit_trilinear(eye, case.targets, **settings))


def kernel(case: Case, **settings: Any) -> Array:
    """Estimate with one `Kernel` on both eyes' crops end to end, pooling all conditions."""
    training, test = (np.concatenate(crops.swapaxes(0, 1), axis=-1) for crops in (case.scattered, case.test))
    return _predict(Kernel(centres=CENTRES, **settings).fit(_joined(training), case.targets), test)


def kernel_on_modes(case: Case, **settings: Any) -> Array:
    """Estimate with `Kernel` on each eye's gaze vector and condition vector, in place of its pixels."""
    models = [_fit_trilinear(case.shifted[:, eye], case.targets) for eye in range(2)]
    scattered, test = (
        np.stack([_mode_vectors(model, crops[:, eye]) for eye, model in enumerate(models)], axis=1)
        for crops in (case.scattered, case.test)
    )
    return kernel(case._replace(scattered=scattered, test=test), **settings)


def told_the_condition(method: Method) -> Method:
    """Return a method that fits one model for each condition, and gives each crop to the right one."""

    def apart(case: Case, **settings: Any) -> Array:
        """Apply `method` to each condition separately."""
        return np.concatenate([method(case.select([n], [n]), **settings) for n in range(len(case.test))])

    return apart


def _fit_trilinear(eye: Array, targets: Array, **settings: Any) -> Trilinear:
    """Fit `Trilinear` to one eye's crops (conditions, I, J, K)."""
    return Trilinear(conditions=len(eye), **settings).fit(_joined(eye), targets)


def _mode_vectors(model: Trilinear, crops: Array) -> Array:
    """Return the unit gaze vector a and condition vector c of `crops` (..., K), end to end."""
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
    """Fit an estimator to each eye's training crops, and return the mean of their test estimates."""
    return np.asarray(np.mean([_predict(fit(case.shifted[:, n]), case.test[:, n]) for n in range(2)], axis=0))


def _joined(crops: Array) -> Array:
    """Rearrange crops (conditions, I, J, K) as (I, conditions × J, K)."""
    return np.concatenate(crops, axis=1)


def _predict(estimator: Estimator, crops: Array) -> Array:
    """Return the estimates (..., 2) for `crops` (..., K)."""
    return estimator.predict(crops.reshape(-1, crops.shape[-1])).reshape(*crops.shape[:-1], 2)
