"""This module lays out an estimator's input: the left eye's pixels, the head's inputs, the right eye's.

The head's inputs are its turn and nod, as offsets from the calibration's usual ones, scaled by `HEAD_WEIGHT`.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array, Floats
from edgegaze.kernels.appearance.methods import VectorPlan
from edgegaze.kernels.appearance.posture import HEAD_INPUTS, HEAD_SIZE, HEAD_WEIGHT


class VectorLayout(NamedTuple):
    """The positions of the eyes' pixels and the head's inputs in a vector.

    An estimator for one eye of two takes the vector without the other eye.
    """

    eyes: int
    """E, the number of eyes: 1 or 2."""
    pixels: int
    """K, the number of pixels in one eye's crop."""
    is_joint: bool
    """Whether the method sees both eyes and the head at once, or one eye at a time."""

    @property
    def head(self) -> slice:
        """The slice that holds the head's inputs. It is empty unless a joint method sees two eyes."""
        return slice(self.pixels, self.pixels + HEAD_INPUTS * (self.is_joint and self.eyes == 2))

    @property
    def size(self) -> int:
        """The length of the whole vector."""
        return int(self.head.stop + self.pixels * (self.eyes - 1))

    @property
    def spans(self) -> dict[str, slice]:
        """The name of each estimator, and the part of the vector that it takes."""
        if self.eyes == 1:
            return {"eye": slice(0, self.size)}
        single = {"left": slice(0, self.head.stop), "right": slice(self.pixels, self.size)}
        return single | ({"both": slice(0, self.size)} if self.is_joint else {})

    def vectors(self, eyes: Array, offsets: Array) -> Floats:
        """Return vectors (..., size) from normalised crops and the head's offsets.

        eyes:    (..., E, K): the crops
        offsets: (..., 2 or more): the head less the calibration's usual one, with turn and nod first
        """
        head = HEAD_WEIGHT * offsets[..., : self.head.stop - self.pixels]
        parts = [eyes[..., 0, :], head, eyes[..., -1, :]]
        return np.concatenate(parts[: self.eyes + 1], axis=-1, dtype=np.float32)

    def split(self, weights: Array) -> tuple[Array, Array]:
        """Split linear `weights` (D, size) into the pixels' (D, E, K) and the head offsets' (D, 6)."""
        head = weights[:, self.head]
        pixels = np.delete(weights, self.head, axis=1).reshape(len(weights), self.eyes, self.pixels)
        return pixels, HEAD_WEIGHT * head @ np.eye(head.shape[1], HEAD_SIZE)

    def plan(self, crops: Floats, trends: Floats) -> VectorPlan:
        """Return the state with which the kernel builds each frame's vector.

        crops:  (E, K): the array in which each frame's crops will appear
        trends: the crop's `trends()`, to normalise them with, or no rows if they are already normalised
        """
        vector, answers = np.zeros(self.size, np.float32), np.zeros((4, 2), np.float32)
        return VectorPlan(crops, trends, vector, self.head.start, self.head.stop, answers)
