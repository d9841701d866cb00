"""This module makes a site model's feature vector, version 2, from the gaze network's outputs.

A *site model* is an optional model that scores each zone from anyone's eyes, fitted to labelled pictures
taken at one site. A *reading* is the network's output for one face: its gaze, head angles, eye openness and
eye features.
"""

import math
from collections.abc import Mapping

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.audience.attention.room import HeadPose
from edgegaze.kernels.networks.network import SHUT
from edgegaze.kernels.trackers.looking import prefers_eyes
from edgegaze.vision.network import FaceReader, Network, Reading

PREFIX = "network_"
"""What the names of the network's arrays begin with in a site model's file."""
EYE_SPACING = 16.0
"""The least pixels between the eyes at which a site model learns and decides. Raising it leaves more faces to
the default method."""
HEAD_WEIGHT = 0.2
"""The weight of a degree of head angle against a degree of gaze. The gaze dominates, so that a model from few
people stays close to the default. Raising it relies more on the head."""
FEATURE_LENGTH = 10.0
"""The norm to which the network's eye features are scaled, comparable to degrees of gaze. Raising it relies
more on the eyes' appearance."""
SOFTENING = 5.0
"""Degrees added to the gaze's angle from the camera before its logarithm is taken. Raising it makes that
feature more nearly linear."""


class NetworkFeatures:
    """Computes feature vectors of length `size` with a gaze `network`.

    A site model stores the network that it was fitted with, since another network's features mean other
    things.
    """

    def __init__(self, network: Network) -> None:
        self.network, self.reader = network, FaceReader(network)
        self.size = 5 + 2 * network.features
        self.arrays = {PREFIX + name: array for name, array in network.arrays().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "NetworkFeatures":
        """Return the extractor whose network is stored under `PREFIX` in a site model's `arrays`."""
        own = {name.removeprefix(PREFIX): array for name, array in arrays.items() if name.startswith(PREFIX)}
        return cls(Network.from_arrays(own))

    def read(self, image: Bytes, places: Array, head: HeadPose) -> Reading | None:
        """Return the network's reading of a face, or None if its eyes cannot be read.

        image:  a uint8 picture, grey or BGR
        places: the eyes' x and y (2, 2) in pixels, the picture's left first
        head:   the head's pose

        The eyes cannot be read if they are too small, turned too far, shut or hidden.
        """
        if not head.shows_eyes(EYE_SPACING):
            return None
        reading = self.reader.read(image, places, head_yaw=math.radians(head.yaw))
        return reading if is_gaze(reading) else None

    def vector(self, image: Bytes, places: Array, head: HeadPose) -> Floats | None:
        """Return a face's feature vector (size,), or None if its eyes cannot be read.

        The parameters are those of `read`, and `vector_of` gives the layout.
        """
        reading = self.read(image, places, head)
        return None if reading is None else vector_of(reading)


def is_gaze(reading: Reading) -> bool:
    """Return whether a `reading`'s eyes are open, and clear enough to say more than the head does."""
    return reading.openness >= SHUT and prefers_eyes(math.degrees(reading.sigma))


def vector_of(reading: Reading) -> Floats:
    """Return the float32 feature vector of a `reading`.

    It holds the gaze's yaw and pitch in degrees, the head's times `HEAD_WEIGHT`, the softened logarithm of
    the gaze's angle from the camera, and the eye features scaled to `FEATURE_LENGTH`.
    """
    angles = np.degrees([reading.yaw, reading.pitch, reading.head_yaw, reading.head_pitch])
    angles[2:] *= HEAD_WEIGHT
    # A linear function of yaw and pitch cannot single out gazes near the camera, so the gaze's angle from the
    # camera is a feature too.
    angles = np.append(angles, np.log(np.hypot(*angles[:2]) + SOFTENING) * SOFTENING)
    features = reading.features.ravel()
    return np.concatenate(
        [angles, features * FEATURE_LENGTH / (np.linalg.norm(features) + 1e-6)], dtype=np.float32
    )
