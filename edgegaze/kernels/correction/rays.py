"""From a direction to the place where its ray meets the camera's plane, in which a screen nearly lies.

Lengths are metres from the camera: x to the picture's right, y down, and z toward the person.
"""

import numpy as np

from edgegaze.kernels.appearance.trust import BOTH, LEFT, RIGHT
from edgegaze.kernels.networks.network import (
    EYE_PITCH,
    EYE_SIGMA,
    EYE_YAW,
    FACE_SIZE,
    HEAD_PITCH,
    HEAD_ROLL,
    HEAD_YAW,
    NetworkPlan,
    better_places,
    combine_eyes,
    eye_weight,
    unrolled,
)
from edgegaze.kernels.support.jit import Floats, inline, kernel

EYE_DISTANCE = 0.063
FOCAL_LENGTH = 0.8  # Frame widths: 64 degrees of view. A personal fit takes up most of any difference.
LEAST_APPROACH = 0.25  # A ray that runs along the plane is taken to meet it at this cosine.

# A feature vector is what the personal correction takes. First comes the posture: the face's place as
# tangents and the logarithm of its distance, and the head's angles. Then for each eye, times its share of the
# answer: where its ray lands, its distance, and that distance times each of the network's features.
ACROSS, DOWN, LOG_DISTANCE, TURN, NOD, TILT = range(POSTURE := 6)
HIT, DISTANCE, FEATURES = 0, 2, 3


UNTRUSTED_WEIGHT = 1e-3
"""What is left of the weight of an eye that does not follow the targets. It is not 0, so that it can be
undone."""


def vector_size(features: int) -> int:
    """The length of a feature vector, for a network that describes an eye by so many `features`."""
    return POSTURE + 2 * (FEATURES + features)


@inline
def eye_start(vector: Floats, eye: int) -> int:
    """Where the part of the left eye (0) or of the right one (1) begins in a feature vector."""
    return POSTURE + eye * ((len(vector) - POSTURE) // 2)


@inline
def eye_weighting(trusted: int) -> tuple[float, float]:
    """The factors on the left and the right eye's weights, if the `LEFT`, the `RIGHT` or `BOTH` are
    `trusted`."""
    return UNTRUSTED_WEIGHT if trusted == RIGHT else 1.0, UNTRUSTED_WEIGHT if trusted == LEFT else 1.0


@kernel
def prefer_eye(network: NetworkPlan, trusted: int) -> None:
    """Give the network's reading to the `LEFT` or the `RIGHT` eye, unless `BOTH` are `trusted`."""
    if trusted != BOTH:
        network.eyes[int(trusted == LEFT), EYE_SIGMA] /= np.sqrt(UNTRUSTED_WEIGHT)
        combine_eyes(network.eyes, network.reading)


@kernel
def reweigh_eyes(vector: Floats, left: float, right: float) -> None:
    """Make a feature vector what it would be had the two eyes' weights been multiplied by these factors."""
    middle = eye_start(vector, 1)
    first, second = vector[POSTURE + DISTANCE], vector[middle + DISTANCE]
    gain = (first + second) / (left * first + right * second)
    for k in range(POSTURE, len(vector)):
        vector[k] *= gain * (left if k < middle else right)


@inline
def hit(across: float, down: float, distance: float, yaw: float, pitch: float) -> tuple[float, float]:
    """For an eye at (across, down, 1) * distance, with angles from its line to the camera."""
    flat, length = np.sqrt(1 + across * across), np.sqrt(1 + across * across + down * down)
    right, up, out = np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)
    # Right is (1, 0, -across) / flat, and up is (across down, -flat^2, down) / (flat length).
    x = right / flat + (up * down / flat - out) * across / length
    y = -(up * flat + out * down) / length
    z = -right * across / flat + (up * down / flat - out) / length
    reach = distance / max(-z, LEAST_APPROACH)
    return across * distance + reach * x, down * distance + reach * y


@kernel
def describe_face(plan: NetworkPlan, width: float, height: float, field: float, out: Floats) -> None:
    """Fill the feature vector `out` from a reading with a visible eye, of a frame whose camera sees `field`
    pixels across."""
    reading, eyes, count = plan.reading, plan.eyes, plan.features.shape[1]
    left, left_y, right, right_y = better_places(plan)
    focal = FOCAL_LENGTH * field
    across, down = (left + right + 1 - width) / (2 * focal), (left_y + right_y + 1 - height) / (2 * focal)
    distance = EYE_DISTANCE * focal / reading[FACE_SIZE]
    out[ACROSS], out[DOWN], out[LOG_DISTANCE] = across, down, np.log(distance)
    out[TURN], out[NOD], out[TILT] = reading[HEAD_YAW], reading[HEAD_PITCH], reading[HEAD_ROLL]
    first, second = eye_weight(eyes[0]), eye_weight(eyes[1])
    for eye in range(2):
        part, features = out[POSTURE + eye * (FEATURES + count) :], plan.features[eye]
        share = (second if eye else first) / (first + second)
        x, y = hit(across, down, distance, *unrolled(eyes[eye, EYE_YAW], eyes[eye, EYE_PITCH], out[TILT]))
        part[HIT], part[HIT + 1], part[DISTANCE] = share * x, share * y, share * distance
        scale = np.float32(share * distance)
        for i in range(count):
            part[FEATURES + i] = scale * features[i]
