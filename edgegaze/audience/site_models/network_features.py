"""A site model's vector, version 2: the shared network's gaze, and what else it sees in the eyes."""

import math
from collections.abc import Mapping

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.audience.attention.room import HeadPose
from edgegaze.kernels.networks.network import SHUT
from edgegaze.kernels.trackers.looking import eyes_say_more
from edgegaze.vision.network import FaceReader, Network, Reading

PREFIX = "network_"
EYE_SPACING = 16.0
"""Pixels between the eyes, from which a model learns and decides."""
HEAD_WEIGHT, FEATURE_LENGTH = 0.2, 10.0
"""Beside degrees of gaze. The gaze dominates, so that a model from few people stays close to the default."""
SOFTENING = 5.0
"""Degrees."""


class NetworkFeatures:
    """A model carries the network that it was fitted with, since a later one's features mean other things."""

    def __init__(self, network: Network) -> None:
        self.network, self.reader = network, FaceReader(network)
        self.size = 5 + 2 * network.features
        self.arrays = {PREFIX + name: array for name, array in network.arrays().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "NetworkFeatures":
        own = {name.removeprefix(PREFIX): array for name, array in arrays.items() if name.startswith(PREFIX)}
        return cls(Network.from_arrays(own))

    def read(self, image: Bytes, places: Array, head: HeadPose) -> Reading | None:
        """None where the eyes are too small, turned too far, shut or hidden."""
        if not head.shows_eyes(EYE_SPACING):
            return None
        reading = self.reader.read(image, places, head_yaw=math.radians(head.yaw))
        return reading if is_gaze(reading) else None

    def vector(self, image: Bytes, places: Array, head: HeadPose) -> Floats | None:
        reading = self.read(image, places, head)
        return None if reading is None else vector_of(reading)


def is_gaze(reading: Reading) -> bool:
    """Whether the eyes are visible, open, and clear enough to say more than the head does."""
    return reading.openness >= SHUT and eyes_say_more(math.degrees(reading.sigma))


def vector_of(reading: Reading) -> Floats:
    angles = np.degrees([reading.yaw, reading.pitch, reading.head_yaw, reading.head_pitch])
    angles[2:] *= HEAD_WEIGHT
    # Without its distance from the camera, a linear model could not single out a gaze near it.
    angles = np.append(angles, np.log(np.hypot(*angles[:2]) + SOFTENING) * SOFTENING)
    features = reading.features.ravel()
    return np.concatenate(
        [angles, features * FEATURE_LENGTH / (np.linalg.norm(features) + 1e-6)], dtype=np.float32
    )
