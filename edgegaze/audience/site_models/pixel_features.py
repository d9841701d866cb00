"""This module makes a site model's feature vector, version 1, from re-centred crops of the eyes.

Only stored models use it, and they depend on the constants that shape the vector.

A *cell* is one pixel of a resampled crop or grid, as opposed to a pixel of the frame.

A *site model* scores each zone of one site from anyone's eyes. *Re-centring* moves a crop onto the eye's
middle, by the offset that a small two-layer network predicts from the crop.
"""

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

COLUMNS = 14
"""Cells across an eye's crop. Raising it gives finer crops and a longer vector."""
ROWS = 7
"""Cells down an eye's crop. Raising it gives taller crops and a longer vector."""
WIDTH = 0.5
"""A crop's width in eye spacings. Its cells are square. Raising it takes in more of the face."""
MIN_EYE_SPACING = 20.0
"""The least pixels between the eyes at which they are read. Raising it rejects more distant faces."""
MAX_YAW = 40.0
"""Degrees of head yaw up to which the eyes are read. Raising it admits heads nearer to profile."""
MAX_ROLL = 30.0
"""Degrees of head roll up to which the eyes are read. Raising it admits more tilted heads."""
HEAD_WEIGHTS = np.array([0.3, 0.1])
"""The weights of a degree of yaw and of pitch against pixels of unit variance. Raising them relies more on
the head."""
MAX_CHANGE = 0.45
"""The most that re-centring may change the vector between the eyes, as a share of its length. Raising it
accepts more crops that have drifted off an eye."""
PLANE = 3
"""The number of lighting trends removed from a crop: a constant and two ramps. Stored models depend on it."""


def new_scratch(hidden: int) -> recentre.Scratch:
    """Return scratch space for a re-centring network with `hidden` hidden units."""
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
    """Computes feature vectors of length `size` from eye crops.

    The crops must be placed as they were in training, so a site model's `arrays` hold its own re-centring
    network. Raises an `InputError` if that network does not fit its crops.
    """

    size = 2 * COLUMNS * ROWS + 2

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        # Each letter names an axis: K is the number of cells in a crop, and H that of hidden units.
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
        """Return both eyes' crops and the head's weighted yaw and pitch (size,), or None if unreadable.

        image:  a grey uint8 picture
        places: the eyes' x and y (2, 2) in pixels, the picture's left first
        head:   the head's pose
        """
        if head.eye_spacing < MIN_EYE_SPACING or abs(head.yaw) > MAX_YAW or abs(head.roll) > MAX_ROLL:
            return None
        if (eyes := self.place(image, places)) is None:
            return None
        return np.concatenate([self.crops(image, eyes), HEAD_WEIGHTS * head[:2]], dtype=np.float32)

    def place(self, image: Bytes, places: Array) -> Eyes | None:
        """Return the eyes' centres in a grey `image`, refined from the rough `places` (2, 2), in pixels.

        Returns None if the crops have drifted off, as they do where an eye is hidden.
        """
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
        """Return the normalised crops of both `eyes` in a grey `image`, as one vector.

        It has shape (2 * ROWS * COLUMNS,), with the eye on the picture's left first.
        """
        across = (eyes[1] - eyes[0]) * WIDTH
        vector = np.empty((2, COLUMNS * ROWS), np.float32)
        for eye, out in zip(eyes, vector, strict=True):
            normalise(self._sample(image, eye, across).reshape(-1), self._trends, out)
        return vector.reshape(-1)
