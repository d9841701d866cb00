"""This module intersects gaze rays with the camera's plane, and builds the correction's feature vector.

A screen lies nearly in that plane. Lengths are metres from the camera: x to the picture's right, y down, and
z toward the person.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays. A *reading* is one run of
the gaze networks on a face, and the array of results that it gives. The *correction* is the regression,
fitted to one person, from the networks' gaze rays to screen points.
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
    combine_eyes,
    eye_weight,
    refined_eyes,
    unrolled,
)
from edgegaze.kernels.support.jit import Floats, inline, kernel

EYE_DISTANCE = 0.063
"""The assumed distance between a person's eyes, in metres. Raising it places every face farther away."""
FOCAL_LENGTH = 0.8
"""The assumed focal length, in widths of the camera's whole view (`field` in `describe_face`), which makes
that view 64 degrees wide. Raising it places every face farther away. A personal fit absorbs most of any
difference from the real camera.
"""
LEAST_APPROACH = 0.25
"""The least cosine between a ray and the plane's normal, so that a ray along the plane still meets it.
Raising it keeps the points of such rays nearer to the face."""

# A feature vector is what the personal correction takes. First comes the posture: the face's place as
# tangents and the logarithm of its distance, and the head's angles. Then for each eye, times its share of the
# answer: where its ray lands and the face's distance, both in metres, and that distance times each of the
# network's features.
ACROSS, DOWN, LOG_DISTANCE, TURN, NOD, TILT = range(POSTURE := 6)
HIT, DISTANCE, FEATURES = 0, 2, 3
"""Offsets within one eye's part of a feature vector. `HIT` has x and then y."""


UNTRUSTED_WEIGHT = 1e-3
"""The factor on the weight of an eye whose gaze did not follow the calibration's targets, as with a squint.
It is not 0, so that it can be undone. Raising it lets that eye pull the answer more.
"""


def vector_size(features: int) -> int:
    """Return the length of a feature vector, for a network that gives so many `features` for each eye."""
    return POSTURE + 2 * (FEATURES + features)


@inline
def eye_start(vector: Floats, eye: int) -> int:
    """Return the index at which the part of the left `eye` (0) or the right one (1) begins in `vector`."""
    return POSTURE + eye * ((len(vector) - POSTURE) // 2)


@inline
def eye_weighting(trusted: int) -> tuple[float, float]:
    """Return the factors on the left and right eyes' weights. `trusted` is `LEFT`, `RIGHT` or `BOTH`."""
    return UNTRUSTED_WEIGHT if trusted == RIGHT else 1.0, UNTRUSTED_WEIGHT if trusted == LEFT else 1.0


@kernel
def prefer_eye(network: NetworkPlan, trusted: int) -> None:
    """Recombine the `network`'s reading so that the `trusted` eye, `LEFT` or `RIGHT`, dominates it.

    The other eye's sigma is inflated in place, so call this only once for each reading. With `BOTH`, nothing
    changes.
    """
    if trusted != BOTH:
        network.eyes[int(trusted == LEFT), EYE_SIGMA] /= np.sqrt(UNTRUSTED_WEIGHT)
        combine_eyes(network.eyes, network.reading)


@kernel
def reweigh_eyes(vector: Floats, left: float, right: float) -> None:
    """Rescale a feature `vector` in place, as if the eyes' weights were multiplied by `left` and `right`."""
    middle = eye_start(vector, 1)
    first, second = vector[POSTURE + DISTANCE], vector[middle + DISTANCE]
    gain = (first + second) / (left * first + right * second)
    for k in range(POSTURE, len(vector)):
        vector[k] *= gain * (left if k < middle else right)


@inline
def hit(across: float, down: float, distance: float, yaw: float, pitch: float) -> tuple[float, float]:
    """Return the x and y, in metres, at which a gaze ray meets the camera's plane.

    across, down: the tangents of the eye's direction, which put it at (across, down, 1) * distance
    distance:     the eye's distance from the plane, in metres
    yaw, pitch:   the gaze in radians from the eye's line to the camera, positive to the right and up
    """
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
    """Build the feature vector of the network's last reading, which must have a visible eye.

    Both eyes' rays start at the point midway between the eyes.

    plan:          holds the reading
    width, height: the frame's size in pixels
    field:         the width of the camera's whole view in this frame's pixels, which is `width` unless the
                   frame is cropped
    out:           (`vector_size(F)`,) for F features an eye, which receives the vector
    """
    reading, eyes, count = plan.reading, plan.eyes, plan.features.shape[1]
    left, left_y, right, right_y = refined_eyes(plan)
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
