"""This module gives a face its same-person score, from 1 for the calibrated person to 0 for anyone else.

A *top-up* is a short further calibration, usually in other light, that is added to an earlier one.

The *template* is the person's mean face, which only a model with an estimator on pixels has. A *reading* is
one run of the gaze networks on a face.
"""

import numpy as np

from edgegaze.kernels.appearance.follow import describe
from edgegaze.kernels.appearance.pixels import PixelPlan
from edgegaze.kernels.appearance.trust import BOTH
from edgegaze.kernels.correction.plan import CorrectionPlan
from edgegaze.kernels.correction.rays import FEATURES, eye_start
from edgegaze.kernels.networks.network import NetworkPlan, open_eyes
from edgegaze.kernels.support.fastmath import dot
from edgegaze.kernels.support.jit import Bytes, Floats, inline, internal, kernel, merged
from edgegaze.kernels.support.packing import Packed, unpack

SURE_CORRELATION = 0.85
"""The template correlation above which a face scores 1 at once. No other person's face was seen to reach it.
Raising it sends more frames through the slower test by partial correlation."""
TEMPLATE_RANGE = (0.44, 0.50)
"""The partial correlations with the template, after removing what all faces share, between which the score
rises from 0 to 1. Raising them rejects more other faces, and also the calibrated person in other light."""
SLIGHT_TURN = 0.3
"""Radians from the calibration's head pose within which no loss of correlation is allowed for. Raising it is
stricter with turned heads."""
LOSS_PER_TURN = 0.15
"""The correlation that is added back for each radian beyond that. Raising it accepts more turned heads."""
OTHER_LIGHT = 0.8
"""If the calibration's own template correlation is under this, as after a top-up (extra samples in other
light), the shortfall is added back too. Raising it is more lenient with such models."""
FEATURE_RANGE = (0.83, 0.87)
"""The cosine similarities between the eye network's features and their mean in the samples, between which the
score rises from 0 to 1. Raising them rejects more faces, the calibrated person's included."""
SAME_SESSION_RANGE = (0.93, 0.96)
"""The stricter range that applies while the tracker that learnt the calibration is still running, when the
light is likely to be the same. Raising it rejects more faces."""


@inline
def _ramp(value: float, limits: tuple[float, float]) -> float:
    """Return 0 up to the lower limit and 1 from the upper one, and rise linearly between them."""
    return float(min(max((value - limits[0]) / (limits[1] - limits[0]), 0.0), 1.0))


@merged
def score_by_template(image: Bytes, plan: CorrectionPlan, pixels: Packed[PixelPlan]) -> float:
    """Return the same-person score, from 0 to 1, by the face's correlation with the person's template.

    image:  the uint8 grey or BGR frame
    plan:   the person's correction
    pixels: the pixel model's state, whose template must have been aligned to this frame
    """
    own = unpack(pixels)
    evidence, template = own.evidence[0], unpack(own.templates[BOTH])
    score = 1.0 if evidence.correlation > SURE_CORRELATION else 0.0
    if 0 < evidence.correlation <= SURE_CORRELATION:
        describe(image, template, own.pose, own.canvas)
        turn = np.sqrt(evidence.turn[0] ** 2 + evidence.turn[1] ** 2)
        allowance = LOSS_PER_TURN * max(turn - SLIGHT_TURN, 0.0) + max(
            OTHER_LIGHT - 1 + plan.usual_mismatch, 0.0
        )
        score = _ramp(
            _partial_correlation(template.features, template.mean, own.common_components) + allowance,
            TEMPLATE_RANGE,
        )
    return score


@kernel
def _partial_correlation(first: Floats, second: Floats, components: Floats) -> float:
    """Return the cosine between two vectors (K,), after removing the orthonormal `components` (R, K)."""
    product, first_square, second_square = dot(first, second), dot(first, first), dot(second, second)
    for row in range(len(components)):
        a, b = dot(first, components[row]), dot(second, components[row])
        product, first_square, second_square = product - a * b, first_square - a * a, second_square - b * b
    return float(product / np.sqrt(abs(first_square * second_square) + 1e-12))


@internal
def score_by_features(plan: CorrectionPlan, network: NetworkPlan, is_same_session: bool) -> float:
    """Return the same-person score, from 0 to 1, by the eye network's features of the open eyes.

    plan:            a correction that has no template of the face
    network:         holds the last reading
    is_same_session: whether this tracker was itself taught the calibration, which makes the test stricter

    The features change with the light and the posture too, so this is a weak test.
    """
    cosines = eyes = 0.0
    for eye in range(2):
        seen = network.features[eye]
        usual = plan.mean[eye_start(plan.mean, eye) + FEATURES :][: len(seen)]
        if open_eyes(network) >> eye & 1:
            cosines += dot(seen, usual) / np.sqrt(dot(seen, seen) * dot(usual, usual) + 1e-30)
            eyes += 1
    return _ramp(cosines / max(eyes, 1.0), SAME_SESSION_RANGE if is_same_session else FEATURE_RANGE)
