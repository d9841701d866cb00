"""This module decides which photographed eyes are shut, open or hidden.

It combines MediaPipe's face mesh with a *teacher*, an eye network that is already trained. The mesh leaves a
shut eye a third open, and a teacher that has seen only rendered eyes takes thick lashes for an iris. With the
height of the upper lid, the two together are sure of most eyes, and the rest stay unknown. Openness is 0 for
a shut eye and about 1 for an open one.
"""

import numpy as np

from edgegaze.arrays import Array
from edgegaze.kernels.networks.network import EYE_LOGIT, EYE_OPENNESS

UPPER_LID = 2
"""The index of the upper lid's y in the labels' `marks`."""
PER_LID_HEIGHT = 8.0
"""Openness added per face size of the upper lid's height. Raising it trusts that height more."""
SURELY_SHUT = 0.33
"""The openness, with the lid's height added, below which an eye is shut. Raising it labels more eyes shut."""
SURELY_OPEN = 0.75
"""The openness, with the lid's height added, above which an eye is open. Raising it labels fewer eyes
open."""
SHUT = 0.22
"""The teacher's openness below which an eye is shut whatever the mesh says. Raising it labels more eyes
shut."""
LEAST_OPEN = 0.45
"""The teacher's openness that an eye usually needs to count as open, and the least label of an open eye.
Raising it labels fewer eyes open."""
WINKING = 0.9
"""The teacher's openness above which an eye beside a shut one may be open. Raising it accepts fewer winks."""
HIDDEN = -2.0
"""The teacher's visibility logit below which an eye is hidden. Raising it labels more eyes hidden."""
SEEN = 1.5
"""The teacher's visibility logit above which an eye is visible. Raising it leaves more labels unknown."""


def judged(labels: Array, outputs: Array) -> Array:
    """Return a copy of the mesh's `labels` (N, 2), corrected by a teacher's `outputs` (N, 2, EYE_OUTPUTS).

    The openness and the visibility are set where the evidence is clear, and are otherwise NaN. The marks and
    the gaze become NaN where the eyes do not show them.
    """
    labels, taught, logits = labels.copy(), outputs[..., EYE_OPENNESS], outputs[..., EYE_LOGIT]
    openness = (labels["openness"] + taught) / 2
    own = openness - PER_LID_HEIGHT * labels["marks"][..., UPPER_LID]
    evidence = (own + own.mean(axis=1, keepdims=True)) / 2  # Lids mostly move together.
    is_shut, is_open = evidence < SURELY_SHUT, evidence > SURELY_OPEN
    both = (taught + taught.mean(axis=1, keepdims=True)) / 2
    is_shut |= (both < SHUT) | (taught < SHUT / 2)
    is_open = (is_open & (taught > LEAST_OPEN)) | (both > SURELY_OPEN - SHUT)
    # Beside a shut eye, one that seems half open is far more often misread than part of a wink.
    beside_shut = is_shut[:, ::-1].copy()
    is_shut |= beside_shut & (taught < LEAST_OPEN)
    is_open &= ~beside_shut | (taught > WINKING)
    labels["openness"] = np.select([is_shut, is_open], [0, np.maximum(openness, LEAST_OPEN)], np.nan)

    # The mesh's labels leave it unknown whether dark eyes are visible. Behind spectacles they seldom are.
    is_shaded = np.isnan(labels["visible"]).all(axis=1) & (labels["spectacles"][:, 0] == 1)
    is_hidden = (logits < HIDDEN) | (is_shaded & (logits.mean(axis=1) < 2 * SEEN))[:, None]
    is_seen, is_shut = (logits > SEEN) & ~is_hidden, is_shut & ~is_hidden
    labels["visible"] = np.select([is_hidden, is_seen | is_shut], [0, labels["visible"]], np.nan)
    labels["openness"][~is_seen & ~is_shut] = np.nan
    labels["marks"][~is_seen | is_shut] = np.nan
    labels["gaze"][~(is_seen & ~is_shut & (is_open | (taught > LEAST_OPEN))).any(axis=1)] = np.nan
    labels["gaze"][is_shut] = np.nan
    return labels
