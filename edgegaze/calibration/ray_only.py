"""This module picks out the samples that only the default method's gaze-ray correction is fitted to.

They are those of a short head pass, in which the head turns while the eyes stay on one target, and those of a
top-up, a short recording session in other light. Both have too few targets for the pixel estimator, which
would only lose accuracy on the other samples.

A *view* is the part of one frame around the face (`align.View`). A *target* is the point looked at.
"""

from itertools import groupby

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.align import View
from edgegaze.calibration.screening import FEWEST_TARGETS

MOVED, STILL = np.radians([10, 3])
"""Two angles of the head, in radians.

MOVED: the range of yaw or pitch at one target above which the head is moving. Raising it finds fewer passes.
STILL: the distance from the median still pose within which a view of a pass counts as still. Raising it gives
the pixel estimator more of a pass.
"""
LEAST_TARGETS = 4
"""A head pass is kept from the pixel estimator only if the head moves at fewer targets than this, and is
still at this many or more. Raising it sets longer passes aside, and needs more still targets.
"""


def without_head_pass(views: list[View], labels: Array) -> tuple[list[View], list[View]]:
    """Split the views into those for the pixel estimator and those of a short head pass.

    `views` are in recording order, and `labels` (N, 2) holds each frame's target by frame number. The second
    list is empty unless the head turns at only a few targets and is still at enough others.
    """
    runs = [list(run) for _, run in groupby(views, lambda view: tuple(labels[view.number]))]
    is_moving = [np.ptp([view.head for view in run], axis=0).max() > MOVED for run in runs]
    still, moving = (
        [view for run, moves in zip(runs, is_moving, strict=True) for view in run if moves == wanted]
        for wanted in (False, True)
    )
    few, many = (len({tuple(labels[view.number]) for view in group}) for group in (moving, still))
    if not few < LEAST_TARGETS <= many:
        return views, []
    usual = np.median([view.head for view in still], axis=0)
    turning = {view.number for view in moving if np.linalg.norm(view.head - usual) > STILL}
    return [view for view in views if view.number not in turning], [v for v in views if v.number in turning]


def in_short_sessions(sessions: Array, targets: Array) -> Array:
    """Return a mask (I,) of the views whose recording session has under `FEWEST_TARGETS` distinct targets.

    `sessions` (I,) is each view's session number, and `targets` (I, 2) its target. If every session is short,
    no view is marked.
    """
    counts = {number: len(np.unique(targets[sessions == number], axis=0)) for number in np.unique(sessions)}
    is_short = np.array([counts[number] < FEWEST_TARGETS for number in sessions])
    return np.asarray(is_short & ~is_short.all())
