"""This module turns eye crops into gaze points, with whichever estimator a model was fitted with.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays. A crop's *novelty* is its
mean squared difference, once normalised, from the nearest calibration example.
"""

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
    """A stand-in for the plan of an estimator that runs outside Numba."""

    point: Floats
    """(2,): that estimator's answer, in the targets' units."""


class VectorPlan(NamedTuple):
    """The arrays in which the feature vector is assembled: the left eye, the head, then the right eye."""

    crops: Floats
    """(E, K): the K pixels of each of E eyes."""
    trends: Floats
    """(T, K): the lighting trends that `normalise` removes. It is empty if `crops` have already been
    normalised to measure their novelty."""
    vector: Floats
    """The feature vector."""
    head_start: int
    """The index in `vector` at which the head's inputs start: see `personal.vector`."""
    head_stop: int
    """The index at which they stop, and the right eye starts."""
    answers: Floats
    """(4, 2): gaze points in the targets' units, indexed by `LEFT`, `RIGHT` and `BOTH`."""


@kernel
def _given_gaze(plan: GivenPlan, vector: Floats, out: Floats) -> None:
    """Copy the plan's point to `out` (2,)."""
    out[0], out[1] = plan.point[0], plan.point[1]


KERNELS: dict[type, Any] = {
    BilinearPlan: bilinear_gaze,
    GivenPlan: _given_gaze,
    KernelPlan: kernel_gaze,
    LinearPlan: linear_gaze,
    PcaPlan: pca_gaze,
}
"""The prediction kernel for each type of plan."""


def _gaze(plan: Any, vector: Floats, out: Floats) -> None:
    """Run the prediction kernel that belongs to the type of `plan`."""
    KERNELS[type(plan)](plan, vector, out)


@overload(_gaze, jit_options=OPTIONS | {"no_cpython_wrapper": True}, strict=False)  # type: ignore[untyped-decorator]
def _compiled_gaze(plan: Any, vector: Any, out: Any) -> Any:
    """Pick the kernel from the plan's type at compile time, so that only the one in use is compiled."""
    method = KERNELS[plan.instance_class]
    return lambda plan, vector, out: method(plan, vector, out)


@merged
def _take(plan: VectorPlan, eye: int, out: Floats) -> None:
    """Copy the crop of `eye` (0 or 1) to `out` (K,), and normalise it if the plan has lighting trends."""
    crop = plan.crops[eye]
    if len(plan.trends):
        normalise(crop, plan.trends, out)
    else:
        for i in range(len(out)):
            out[i] = crop[i]


@internal
def answer_eyes(plan: VectorPlan, left: Any, right: Any, both: Any, offsets: Array, used: int) -> float:
    """Estimate the gaze point from the crops, and write it to `plan.answers[used]`.

    left, right: the plan of each eye's own estimator
    both:        the plan of the estimator for both eyes, or None to average the two eyes' answers
    offsets:     (HEAD_SIZE,) the head's offsets from `posture.locate_head`
    used:        `LEFT`, `RIGHT` or `BOTH`

    Returns the distance between the two eyes' own answers, in the targets' units. It has a meaning only if
    both eyes are used.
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
