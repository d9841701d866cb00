"""From eye crops to points, by whichever method a model was fitted with."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from edgegaze.kernels.appearance.posture import HEAD_WEIGHT
from edgegaze.kernels.appearance.trust import BOTH, LEFT, RIGHT
from edgegaze.kernels.imaging.normalise import normalise
from edgegaze.kernels.solvers.als import BilinearPlan, bilinear_gaze
from edgegaze.kernels.solvers.linear import LinearPlan, linear_gaze
from edgegaze.kernels.solvers.rbf import KernelPlan, kernel_gaze
from edgegaze.kernels.solvers.simplex import PcaPlan, pca_gaze
from edgegaze.kernels.support.jit import OPTIONS, Array, Floats, internal, kernel, merged


class GivenPlan(NamedTuple):
    """Stands in for an estimator that runs outside Numba."""

    point: Floats


class VectorPlan(NamedTuple):
    crops: Floats
    """(E, K)."""
    trends: Floats
    """None of them, if `crops` have already been normalised to judge their novelty."""
    vector: Floats
    head_start: int
    head_stop: int
    """Where the head's inputs lie in the vector, between the eyes: see `personal.vector`."""
    answers: Floats
    """(4, 2), by the eyes used."""


@kernel
def _given_gaze(plan: GivenPlan, vector: Floats, out: Floats) -> None:
    out[0], out[1] = plan.point[0], plan.point[1]


KERNELS: dict[type, Any] = {
    BilinearPlan: bilinear_gaze,
    GivenPlan: _given_gaze,
    KernelPlan: kernel_gaze,
    LinearPlan: linear_gaze,
    PcaPlan: pca_gaze,
}


def _gaze(plan: Any, vector: Floats, out: Floats) -> None:
    KERNELS[type(plan)](plan, vector, out)


@overload(_gaze, jit_options=OPTIONS | {"no_cpython_wrapper": True}, strict=False)  # type: ignore[untyped-decorator]
def _compiled_gaze(plan: Any, vector: Any, out: Any) -> Any:
    """The plan's type picks the method at compile time, so that only the one in use is compiled."""
    method = KERNELS[plan.instance_class]
    return lambda plan, vector, out: method(plan, vector, out)


@merged
def _take(plan: VectorPlan, eye: int, out: Floats) -> None:
    crop = plan.crops[eye]
    if len(plan.trends):
        normalise(crop, plan.trends, out)
    else:
        for i in range(len(out)):
            out[i] = crop[i]


@internal
def answer_eyes(plan: VectorPlan, left: Any, right: Any, both: Any, offsets: Array, used: int) -> float:
    """Fill `plan.answers[used]`, and return how far apart the two eyes' own answers are, if both are used.

    Without an estimator for `both` eyes, the two eyes' answers are averaged.
    """
    vector, answers, start, stop = plan.vector, plan.answers, plan.head_start, plan.head_stop
    for k in range(stop - start):
        vector[start + k] = HEAD_WEIGHT * offsets[k]
    if used != RIGHT:
        _take(plan, 0, vector[:start])
        _gaze(left, vector[:stop], answers[LEFT])
    if used != LEFT:
        _take(plan, 1, vector[stop:])
        _gaze(right, vector[start:], answers[RIGHT])
    dx, dy = answers[LEFT, 0] - answers[RIGHT, 0], answers[LEFT, 1] - answers[RIGHT, 1]
    if used == BOTH:
        if both is None:
            answers[BOTH, 0], answers[BOTH, 1] = answers[LEFT, 0] - dx / 2, answers[LEFT, 1] - dy / 2
        else:
            _gaze(both, vector, answers[BOTH])
    return float(np.sqrt(dx * dx + dy * dy))
