"""This module tells recording sessions apart by the face's appearance.

A *top-up* is a short further calibration, usually in other light, that is added to an earlier one. Knowing
the sessions keeps a top-up from being outweighed by a longer session, or rejected as outliers. A *view* is
the part of one frame around the face (`align.View`).
"""

from collections.abc import Sequence

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.align import View
from edgegaze.personal.template import FINE, features

MOST_COMPARED = 600
"""The most views that are compared pairwise. Raising it costs time and memory quadratically."""
LEAST_GAP = 0.06
"""The distance, as 1 - correlation, under which two faces are always linked. Raising it merges more sessions.
"""
LEAST_TARGETS = 3
"""The targets that a cluster needs to count as a session. Raising it absorbs more small clusters."""
SMALL_SHARE = 0.4
"""The share of the largest session's size up to which smaller ones are repeated. Raising it gives a top-up
more weight.
"""


def find_sessions(views: Sequence[View], groups: Array) -> Array:
    """Return the recording session (I,) of each aligned view, numbered from 0.

    The method is single-linkage clustering on the correlation between faces. A moving head makes a chain of
    similar faces, whereas another day's light or hair does not. `groups` (I,) numbers the views' targets.
    """
    faces = features(FINE, [view.image for view in views], [view.pose for view in views])
    faces /= np.linalg.norm(faces, axis=1, keepdims=True) + 1e-9
    # Only an evenly spaced subset is clustered. Every view then joins the cluster of its nearest member.
    anchors = faces[:: -(-len(views) // MOST_COMPARED)]
    gaps = 1 - anchors @ anchors.T
    is_linked = gaps < max(LEAST_GAP, 3 * float(np.median(np.sort(gaps)[:, 1])))
    labels = np.arange(len(anchors))
    # Each face takes the lowest label that it is linked to, until every connected component has one label.
    while not np.array_equal(labels, lowest := np.where(is_linked, labels, len(labels)).min(axis=1)):
        labels = np.minimum(labels, lowest)
    correlations = faces @ anchors.T
    sessions = labels[correlations.argmax(axis=1)]
    # A few odd frames are a grimace or a hand, and belong with whatever is nearest.
    real = [
        label for label in np.unique(labels) if len(np.unique(groups[sessions == label])) >= LEAST_TARGETS
    ]
    nearest = np.where(np.isin(labels, real), correlations, -2).argmax(axis=1)
    return np.unique(labels[nearest], return_inverse=True)[1].ravel()


def balanced(sessions: Array) -> Array:
    """Return indices of views that give small recording sessions more weight.

    `sessions` (I,) is each view's session number. Every view comes once. Those of small sessions then come
    again, until each session has about `SMALL_SHARE` of the largest one's size.
    """
    counts = np.bincount(sessions)
    repeats = np.maximum(np.round(SMALL_SHARE * counts.max() / np.maximum(counts, 1)), 1).astype(int)
    every = np.arange(len(sessions))
    return np.concatenate([every, np.repeat(every, repeats[sessions] - 1)])
