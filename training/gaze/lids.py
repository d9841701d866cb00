"""Which photographed eyes are shut, open or hidden.

The mesh leaves a shut eye a third open, and a teacher that has seen only rendered eyes takes thick lashes for
an iris. With the height of the upper lid, the two together are sure of most eyes, and the rest stay unknown.
"""

import numpy as np

from edgegaze.arrays import Array
from edgegaze.kernels.networks.network import EYE_LOGIT, EYE_OPENNESS

UPPER_LID = 2
"""Among an eye's marks."""
PER_LID_HEIGHT = 8.0
SURELY_SHUT, SURELY_OPEN = 0.33, 0.75
"""Of the openness with the lid's height added."""
SHUT, LEAST_OPEN = 0.22, 0.45
WINKING = 0.9
HIDDEN, SEEN = -2.0, 1.5
"""In the teacher's logit."""


def judged(labels: Array, outputs: Array) -> Array:
    """The mesh's `labels` (N, 2), with the lids that a teacher's `outputs` (N, 2, EYE_OUTPUTS) bear out."""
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
