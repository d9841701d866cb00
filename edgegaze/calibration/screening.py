"""This module finds the calibration frames that show a blink, or a glance away from the target.

A crop's *novelty* is its mean squared difference, once normalised, from the nearest calibration example.

A *view* is the part of one frame around the face, and its *variants* are augmented copies of its eye crops. A
glance shows as a large error in a fit from which the frame's target was held out.
"""

from collections.abc import Sequence

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.align import View, matcher_of
from edgegaze.calibration.target_groups import guess_error, target_numbers
from edgegaze.calibration.variants import Variants, heads_of, variants_of
from edgegaze.estimators.ridge import Ridge
from edgegaze.kernels.appearance.posture import HEAD_SIZE
from edgegaze.kernels.appearance.trust import NOVELTY_LIMIT
from edgegaze.personal.familiarity import CROP, held_out_novelty
from edgegaze.personal.posture import HeadRange
from edgegaze.personal.report import DroppedTarget

OUTLIER = 3.0
"""The multiple of the median error or novelty that makes an outlier. Raising it drops fewer frames."""
LEAST_ERROR = 0.4
"""The least error of a glance, as a share of that of guessing the centre. Raising it drops fewer targets."""
FEWEST_TARGETS = 8
"""The fewest targets among which glances are sought. Raising it treats more sessions as short.

With fewer, holding one out says more about the gap that it leaves than about the target.
"""
MOST_DROPPED = 0.2
"""The share of dropped targets at which the search for glances stops. Raising it lets more go."""
VECTORS = 1200
"""About how many augmented vectors a session is screened with. Raising it makes screening slower."""
RIDGES = np.logspace(-2, 1, 4)
"""The ridge penalties that the hold-out fit chooses among. Raising them smooths that fit more."""


def screen(
    views: Sequence[View], targets: Array, sessions: Array, *, has_face: bool
) -> tuple[Array, list[DroppedTarget]]:
    """Find the views that show a blink or a glance, one recording session at a time.

    views: I aligned views
    targets: (I, 2), in the labels' units
    sessions: (I,), the number of each view's recording session
    has_face: whether the views show a face and not one eye

    Returns a mask (I,) of the views to keep, and the targets that were dropped whole, with the reasons.
    """
    keep = np.ones(len(views), bool)
    dropped: list[DroppedTarget] = []
    for session in np.unique(sessions):
        members = np.flatnonzero(sessions == session)
        own = [views[index] for index in members.tolist()]
        heads = heads_of(own) if has_face else np.zeros((len(own), HEAD_SIZE))
        head, groups = HeadRange.learn(heads, 1.0), target_numbers(targets[members])
        if groups.max() > 0:
            matcher = matcher_of(own) if has_face else None
            variants = variants_of(own, max(2, VECTORS // len(own)), CROP, matcher, head.bounds[0])
            is_moving = np.array(
                [head.moved(heads[groups == group]).any() for group in range(groups.max() + 1)]
            )
            is_shut = np.array([view.is_shut for view in own])
            keep[members], glances = _screen_session(variants, targets[members], is_moving[groups], is_shut)
            dropped += glances
    return keep, dropped


def _screen_session(
    variants: Variants, targets: Array, is_moving: Array, is_shut: Array
) -> tuple[Array, list[DroppedTarget]]:
    """Return the mask (I,) of the frames to keep in one session, and the targets that were dropped.

    variants: the augmented eye crops of the session's I frames
    targets: (I, 2), in the labels' units
    is_moving: (I,), whether the head moved among the frames of this frame's target
    is_shut: (I,), whether the network read both eyes as shut

    Blinks are found first, by `is_shut` and by novelty. Glances are then found by hold-out error, with a new
    fit after each batch of dropped targets. A target at which the head moves is unlike the others by design,
    so it is dropped whole only if the eyes are shut.
    """
    groups = target_numbers(targets)
    count = groups.max() + 1
    novelty = held_out_novelty(variants.eyes, groups).mean(axis=1)
    own_novelty = _medians(novelty, groups)
    is_closed = ~is_moving & (own_novelty > max(NOVELTY_LIMIT, 2 * OUTLIER * float(np.median(novelty))))
    is_closed |= _medians(1.0 * is_shut, groups) > 0.5
    keep = ~is_closed & ~is_shut & (novelty < np.maximum(NOVELTY_LIMIT, OUTLIER * own_novelty))
    # With a still head, a frame that is far from its own target's median crop is dropped too.
    for group in np.unique(groups[~is_moving]):
        crops = variants.eyes[groups == group, 0]
        if len(crops) >= 3:
            keep[groups == group] &= ((crops - np.median(crops, axis=0)) ** 2).mean(
                axis=(1, 2)
            ) < NOVELTY_LIMIT
    closed = np.unique(targets[is_closed], axis=0).tolist()
    dropped = [DroppedTarget(x, y, "the eyes are closed or hidden") for x, y in closed]
    vectors = variants.vectors("both" if variants.eyes.shape[2] == 2 else "eye")
    median = None
    while count - len(dropped) >= FEWEST_TARGETS:
        errors, typical = np.zeros((2, len(targets)))
        errors[keep] = _held_out_errors(vectors[keep], targets[keep], groups[keep])
        typical[keep] = _medians(errors[keep], groups[keep])
        # The first median stays: each drop would lower it, and so condemn more targets.
        median = median or float(np.median(errors[keep]))
        limit = max(OUTLIER * median, LEAST_ERROR * guess_error(targets))
        suspects, room = np.where(is_moving, 0, typical), int(MOST_DROPPED * count) - len(dropped)
        if suspects.max() <= limit or room <= 0:
            keep &= errors <= np.maximum(limit, OUTLIER * typical)
            break
        # The worst go first, since one bad target spoils the estimates of its neighbours.
        for group in np.unique(groups[suspects > max(limit, 0.8 * suspects.max())])[:room]:
            frame = np.flatnonzero(keep & (groups == group))[0]
            x, y = targets[frame].tolist()
            figures = f"hold-out error {typical[frame]:.4g}, against a median of {median:.4g}"
            dropped.append(DroppedTarget(x, y, f"a blink or a glance: {figures}"))
            keep &= groups != group
    return keep, dropped


def _held_out_errors(vectors: Array, targets: Array, groups: Array) -> Array:
    """Return each frame's error (I,) by a fit that has not seen its target.

    The fit is linear whatever the method, as that is quick and extrapolates to the corners.

    `vectors` (I, J, K) holds J variants of each frame, and the error is that of the first, unchanged one.
    `groups` (I,) numbers the `targets` (I, 2).
    """
    each = vectors.shape[1]
    problem = Ridge(vectors.reshape(-1, vectors.shape[2]), np.repeat(targets, each, axis=0))
    estimates = problem.hold_out(np.repeat(groups, each), RIDGES)[1]
    return np.asarray(np.linalg.norm(estimates[::each] - targets, axis=1))


def _medians(values: Array, groups: Array) -> Array:
    """Return, for each value, the median of its group."""
    medians = np.empty(len(values))
    for group in np.unique(groups):
        medians[groups == group] = np.median(values[groups == group])
    return medians
