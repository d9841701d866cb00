"""Telling whether the eyes stayed on the dot while the head turned. A newcomer's easily go with the head."""

import numpy as np

from edgegaze.arrays import Array

MOST_FOLLOWING = 0.3
"""The share of the head's turn by which the gaze may seem to go along. Eyes that stay on the dot read as up
to 0.25, and eyes that are fixed in the head as 1. Raising it lets a pass through that is partly spoilt."""
SPOILT = "the eyes went with the head, so the head pass is left out"
"""The reason in a model's report."""


def is_spoilt(turns: Array, misses: Array) -> bool:
    """Whether a head pass is spoilt, from each picture's yaw and pitch (N, 2): by how much the head has
    turned, and by how much the gaze misses the dot, in the same unit. Rows with NaN are left out."""
    is_known = np.isfinite(turns + misses).all(axis=1)
    turns, misses = turns[is_known], misses[is_known]
    return bool((turns * misses).sum() > MOST_FOLLOWING * (turns**2).sum())
