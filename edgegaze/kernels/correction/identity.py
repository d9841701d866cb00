"""Whether a face is the calibrated person's. Each test gives a score from 1 for theirs to 0 for another's."""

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
"""With the person's template, from which a face is theirs. No stranger's was seen to reach it."""
TEMPLATE_RANGE = (0.44, 0.50)
"""Partial correlations with the template, without what all faces share, between which the score rises.
Raising them turns away more strangers, and the owner too in other light."""
SLIGHT_TURN = 0.3
"""Radians from the calibration's head, within which the template fits as well as ever."""
LOSS_PER_TURN = 0.15
"""The correlation that is excused for each radian beyond that."""
OTHER_LIGHT = 0.8
"""What a top-up's correlation with the template falls short of this is excused too."""
FEATURE_RANGE = (0.83, 0.87)
"""Cosines between the eye network's features and their mean in the samples, between which the score rises."""
SAME_SESSION_RANGE = (0.93, 0.96)
"""The same, while the light is likely to be that in which the calibration was taught."""


@inline
def _ramp(value: float, limits: tuple[float, float]) -> float:
    return float(min(max((value - limits[0]) / (limits[1] - limits[0]), 0.0), 1.0))


@merged
def score_by_template(image: Bytes, plan: CorrectionPlan, pixels: Packed[PixelPlan]) -> float:
    """For a model with a template, once that has been matched to the face in `image`."""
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
    """The cosine between two vectors, once their parts along the orthonormal `components` have been
    removed."""
    product, first_square, second_square = dot(first, second), dot(first, first), dot(second, second)
    for row in range(len(components)):
        a, b = dot(first, components[row]), dot(second, components[row])
        product, first_square, second_square = product - a * b, first_square - a * a, second_square - b * b
    return float(product / np.sqrt(abs(first_square * second_square) + 1e-12))


@internal
def score_by_features(plan: CorrectionPlan, network: NetworkPlan, is_same_session: bool) -> float:
    """For a calibration that keeps no picture of the face, from the open eyes of the network's last reading.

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
