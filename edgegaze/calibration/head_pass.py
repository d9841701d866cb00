"""This module judges a head pass, the calibration step in which the head turns while the eyes stay on a dot.

Someone who is new to the task easily lets their eyes go along with the head, which spoils the pass.
"""

import numpy as np

from edgegaze.arrays import Array

MOST_FOLLOWING = 0.3
"""The share of the head's turn by which the gaze may seem to go along. Eyes that stay on the dot read as up
to 0.25, and eyes that are fixed in the head as 1. Raising it lets a pass through that is partly spoilt."""
SPOILT = "the eyes went with the head, so the head pass is left out"
"""The reason that a model's report gives for dropping the target of a spoilt head pass."""


def is_spoilt(turns: Array, misses: Array) -> bool:
    """Return whether the gaze followed the head by more than `MOST_FOLLOWING`, as a least-squares slope.

    turns: (N, 2), the yaw and pitch by which the head has turned in each picture
    misses: (N, 2), the yaw and pitch by which the gaze misses the dot, in the same unit

    Rows with NaN are left out.
    """
    is_known = np.isfinite(turns + misses).all(axis=1)
    turns, misses = turns[is_known], misses[is_known]
    return bool((turns * misses).sum() > MOST_FOLLOWING * (turns**2).sum())
