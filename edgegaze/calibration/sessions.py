"""Telling sittings apart by their looks, so that a short top-up is neither outvoted nor thrown out."""

from collections.abc import Sequence

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.align import View
from edgegaze.personal.template import FINE, features

MOST_COMPARED = 600
LEAST_GAP = 0.06  # In correlation.
LEAST_TARGETS = 3
SMALL_SHARE = 0.4


def find_sessions(views: Sequence[View], groups: Array) -> Array:
    """(I,): numbers the sets of views that are joined by chains of similar faces.

    A moving head makes such a chain; another day's light or hair does not.
    """
    faces = features(FINE, [view.image for view in views], [view.pose for view in views])
    faces /= np.linalg.norm(faces, axis=1, keepdims=True) + 1e-9
    anchors = faces[:: -(-len(views) // MOST_COMPARED)]
    gaps = 1 - anchors @ anchors.T
    is_linked = gaps < max(LEAST_GAP, 3 * float(np.median(np.sort(gaps)[:, 1])))
    labels = np.arange(len(anchors))
    while not np.array_equal(labels, lowest := np.where(is_linked, labels, len(labels)).min(axis=1)):
        labels = np.minimum(labels, lowest)
    likeness = faces @ anchors.T
    sittings = labels[likeness.argmax(axis=1)]
    # A few odd frames are a grimace or a hand, and belong with whatever is nearest.
    real = [
        label for label in np.unique(labels) if len(np.unique(groups[sittings == label])) >= LEAST_TARGETS
    ]
    nearest = np.where(np.isin(labels, real), likeness, -2).argmax(axis=1)
    return np.unique(labels[nearest], return_inverse=True)[1].ravel()


def balanced(sittings: Array) -> Array:
    """Indices of every view, and then again of small sittings, until each has a share of the largest."""
    counts = np.bincount(sittings)
    repeats = np.maximum(np.round(SMALL_SHARE * counts.max() / np.maximum(counts, 1)), 1).astype(int)
    every = np.arange(len(sittings))
    return np.concatenate([every, np.repeat(every, repeats[sittings] - 1)])
