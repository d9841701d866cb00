"""The samples that only the default method's ray learns from: a short head pass, and a top-up in other light.

They have too few targets for the pixels, which would only lose their exactness in the rest.
"""

from itertools import groupby

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.align import View
from edgegaze.calibration.screening import FEWEST_TARGETS

MOVED, STILL = np.radians([10, 3])
"""How far the head turns at one target in a pass, and how far from its usual pose it counts as still."""
LEAST_TARGETS = 4


def without_head_pass(views: list[View], labels: Array) -> tuple[list[View], list[View]]:
    """The views for the pixels, and those of a head that turns at one target or a few."""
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


def in_short_sessions(sittings: Array, targets: Array) -> Array:
    """(I,): which views are of a sitting with few targets, if any other has enough."""
    counts = {number: len(np.unique(targets[sittings == number], axis=0)) for number in np.unique(sittings)}
    is_short = np.array([counts[number] < FEWEST_TARGETS for number in sittings])
    return np.asarray(is_short & ~is_short.all())
