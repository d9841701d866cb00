"""This module fits a method's pixel estimators, and the correction for head movement, to aligned frames.

A *variant* is a copy of a frame's eye crops with random positioning, resolution and light. A *positioning* is
one deliberate misplacement of the crop on the eye. A *view* is the part of one frame around the face.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.align import View
from edgegaze.calibration.settings import Settings
from edgegaze.calibration.target_groups import target_numbers
from edgegaze.calibration.variants import Variants, positionings
from edgegaze.estimators import Estimator, Kernel, MinNorm
from edgegaze.estimators.min_norm import RIDGES
from edgegaze.estimators.positionings import TRUE_POSITIONING, paper_positionings
from edgegaze.estimators.ridge import Ridge
from edgegaze.kernels.appearance.posture import HEAD_INPUTS, HEAD_SCALE
from edgegaze.personal.posture import HeadRange

MOST_FOLDS = 40
"""The most cross-validation folds of `fit_paper`. Raising it holds out fewer targets at once, more slowly."""


class Fitted(NamedTuple):
    """The estimators of a fit, the head's range with its correction, and the hold-out predictions."""

    estimators: dict[str, Estimator]
    """The estimators by the eyes that they use: "left", "right", "both" or "eye"."""
    head: HeadRange
    held_out: dict[str, Array]
    """By the eyes used: each frame's point (I, 2) from a fit that had not seen its target."""


def fit_joint(
    settings: Settings, variants: Variants, targets: Array, heads: Array, head: HeadRange
) -> Fitted:
    """Fit the kernel or the minimum-norm estimators to the variants of every frame.

    Both build on Nicolls, "Gaze estimation using appearance models". A face gets an estimator for both eyes
    and a fall-back for each.

    settings: the method and its options
    variants: the augmented crops of I frames
    targets: (I, 2), in the labels' units
    heads: (I, 6), each frame's head posture
    head: the range of those postures. The result has a copy with a fitted correction if the head moved.
    """
    groups, moved = target_numbers(targets), head.moved(heads)
    has_face = variants.eyes.shape[2] == 2
    is_shifted = has_face and bool(moved[HEAD_INPUTS:].any())

    def fitted(name: str, *, trial: bool = False) -> tuple[Estimator, Array]:
        """Fit the estimator `name`, and return it with its hold-out points (I, 2), uncorrected for the head.

        A `trial` is a cheaper fit, which serves only to refine the correction for the head.
        """
        estimator = settings.estimator(single=name in ("left", "right"), head_moved=is_shifted and not trial)
        # Trials and the fall-backs on one eye make do with half of the variants.
        seen = variants.halved() if trial or name in ("left", "right") else variants
        samples, answers = seen.vectors(name), head.uncorrected(heads, targets)
        if isinstance(estimator, MinNorm):
            return _min_norm(samples, answers, groups, settings.dimensions)
        assert isinstance(estimator, Kernel)
        held_out = estimator.fit_and_hold_out(samples, answers, groups)
        return estimator, held_out[:, 0].astype(float)

    # The estimators see the head's turn and nod, but not its place, distance or roll. If those varied, a
    # correction for them is fitted in alternation with trial estimators.
    if is_shifted:
        if moved[HEAD_SCALE]:
            head = head.with_perspective(targets.mean(axis=0))
        for _ in range(2):
            points = fitted("both", trial=True)[1]
            head = head.refined(heads, points, targets - head.corrected(heads, points))
    results = {name: fitted(name) for name in (("left", "right", "both") if has_face else ("eye",))}
    return Fitted(
        {name: estimator for name, (estimator, _) in results.items()},
        head,
        {name: head.corrected(heads, points) for name, (_, points) in results.items()},
    )


def _min_norm(samples: Array, answers: Array, groups: Array, rank: int | None) -> tuple[Estimator, Array]:
    """Fit a ridge regression, choosing its penalty by hold-out. Return it and its hold-out points (I, 2).

    samples: (I, J, K), J variants of each frame's vector, of which the first is the unchanged one
    answers: (I, 2), the points to fit
    groups: (I,), a number for each frame. Frames with equal numbers are held out together.
    rank: the principal directions that the weights are confined to, or None for all
    """
    each = samples.shape[1]
    problem = Ridge(samples.reshape(-1, samples.shape[2]), np.repeat(answers, each, axis=0), rank=rank)
    ridge, held_out = problem.hold_out(np.repeat(groups, each), RIDGES)
    weights, intercept = problem.solve(ridge)
    return MinNorm.from_arrays(
        {"weights": weights, "intercept": intercept, "ridge": np.array(ridge)}
    ), held_out[::each]


def fit_paper(
    settings: Settings, views: Sequence[View], eyes: int, targets: Array, heads: Array, head: HeadRange
) -> Fitted:
    """Fit a bilinear or a PCA estimator for each eye, to a tensor of targets by 25 positionings.

    The methods are those of Ono, Okabe and Sato, "Gaze estimation from low resolution images". `views` are I
    aligned views that show 1 or 2 `eyes`. The other arguments are as in `fit_joint`.
    """
    crop, groups = settings.crop_for(eyes), target_numbers(targets)
    errors = paper_positionings(settings.corner_step(eyes))
    # A row of the tensor is the mean of one target's frames, which different head poses would blur. It takes
    # only the frames whose turn and nod are nearly as close to the usual ones as the closest frame's.
    distances = np.linalg.norm(head.offsets(heads)[:, :HEAD_INPUTS], axis=1)
    rows, row_targets = [], np.unique(targets, axis=0)
    for group in range(len(row_targets)):
        near = (groups == group) & (distances < distances[groups == group].min() + 0.05)
        rows.append(positionings([views[i] for i in np.flatnonzero(near).tolist()], errors, crop, eyes))
    tensor = crop.normalised(np.array(rows))
    frames = crop.normalised(
        np.array([positionings([v], errors[[TRUE_POSITIONING]], crop, eyes) for v in views])
    )

    estimators, held_out = {}, {}
    folds = np.arange(len(row_targets)) % MOST_FOLDS
    for eye, name in enumerate(("left", "right") if eyes == 2 else ("eye",)):
        held_out[name] = np.empty((len(views), 2))
        for fold in np.unique(folds):
            rest = settings.estimator(targets=len(rows))
            rest.fit(tensor[folds != fold, :, eye], row_targets[folds != fold])
            held_out[name][folds[groups] == fold] = rest.predict(frames[folds[groups] == fold, 0, eye])
        estimators[name] = settings.estimator(targets=len(rows)).fit(tensor[:, :, eye], row_targets)
    if eyes == 2:
        held_out["both"] = points = (held_out["left"] + held_out["right"]) / 2
        head = head.refined(heads, points, targets - points)
    return Fitted(
        estimators, head, {name: head.corrected(heads, points) for name, points in held_out.items()}
    )
