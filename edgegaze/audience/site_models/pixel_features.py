"""A site model's vector, version 1: well-placed crops of the eyes. Only stored models still use it."""

from collections.abc import Mapping

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.audience.attention.room import HeadPose
from edgegaze.errors import InputError
from edgegaze.estimators.checks import checked_arrays
from edgegaze.kernels.appearance import recentre
from edgegaze.kernels.imaging.normalise import normalise, trends_of
from edgegaze.kernels.imaging.sampling import new_canvas
from edgegaze.vision.crops import Sampler

Eyes = tuple[complex, complex]
"""The middles of the eye on the picture's left and of the other, as x + iy."""

COLUMNS, ROWS = 14, 7
WIDTH = 0.5
"""Of a crop, in distances between the eyes. Its cells are square."""
MIN_EYE_SPACING, MAX_YAW, MAX_ROLL = 20.0, 40.0, 30.0
HEAD_WEIGHTS = np.array([0.3, 0.1])
"""What a degree of yaw and of pitch counts for beside pixels of unit variance."""
MAX_CHANGE = 0.45
PLANE = 3
"""Only a constant and two ramps are taken out: stored site models depend on it."""


def new_scratch(hidden: int) -> recentre.Scratch:
    columns, rows = recentre.COLUMNS, recentre.ROWS
    crop = np.zeros((rows, columns), np.float32)
    return recentre.Scratch(
        new_canvas(columns, rows),
        crop,
        crop.reshape(-1),
        trends_of(columns, rows, sloped=True)[:PLANE],
        *(np.zeros(size, np.float32) for size in (crop.size, hidden, 2)),
    )


class PixelFeatures:
    """The crops must be placed as they were in training, so a model carries its own re-centring network."""

    size = 2 * COLUMNS * ROWS + 2

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        layers, sizes = checked_arrays(
            arrays,
            recentre_first="KH",
            recentre_first_bias="H",
            recentre_second="H2",
            recentre_second_bias="2",
        )
        if sizes["K"] != recentre.COLUMNS * recentre.ROWS:
            raise InputError("the re-centring network does not fit its crops")
        self.network = recentre.TwoLayers(*layers.values())
        self._scratch = new_scratch(len(self.network.first_bias))
        self._sample = Sampler(COLUMNS, ROWS)
        self._trends = trends_of(COLUMNS, ROWS, sloped=True)[:PLANE]

    def vector(self, image: Bytes, places: Array, head: HeadPose) -> Floats | None:
        """Both eyes, then the head's yaw and pitch. None where the eyes cannot be read."""
        if head.eye_spacing < MIN_EYE_SPACING or abs(head.yaw) > MAX_YAW or abs(head.roll) > MAX_ROLL:
            return None
        if (eyes := self.place(image, places)) is None:
            return None
        return np.concatenate([self.crops(image, eyes), HEAD_WEIGHTS * head[:2]], dtype=np.float32)

    def place(self, image: Bytes, places: Array) -> Eyes | None:
        """None if the crops have run off, as they do where an eye is hidden."""
        left, right = (complex(*point) for point in places)
        detected = right - left
        # The second round has the first one's better scale and roll.
        for _ in range(2):
            across = right - left
            left, right = (
                recentre.recentre(image, eye, outward, 1j * across, self.network, self._scratch)
                for eye, outward in ((left, -across), (right, across))
            )
        return (left, right) if abs(right - left - detected) < MAX_CHANGE * abs(detected) else None

    def crops(self, image: Bytes, eyes: Eyes) -> Floats:
        """Both crops in one row, each normalised by itself."""
        across = (eyes[1] - eyes[0]) * WIDTH
        vector = np.empty((2, COLUMNS * ROWS), np.float32)
        for eye, out in zip(eyes, vector, strict=True):
            normalise(self._sample(image, eye, across).reshape(-1), self._trends, out)
        return vector.reshape(-1)
