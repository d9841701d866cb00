"""What an estimator is given: the left eye's pixels, the head's inputs, then the right eye's pixels."""

from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array, Floats
from edgegaze.kernels.appearance.methods import VectorPlan
from edgegaze.kernels.appearance.posture import HEAD_INPUTS, HEAD_SIZE, HEAD_WEIGHT


class VectorLayout(NamedTuple):
    """An estimator for one eye of two takes the vector without the other eye."""

    eyes: int
    pixels: int
    """K, of one eye."""
    is_joint: bool
    """Whether the method sees both eyes and the head at once, or one eye at a time."""

    @property
    def head(self) -> slice:
        return slice(self.pixels, self.pixels + HEAD_INPUTS * (self.is_joint and self.eyes == 2))

    @property
    def size(self) -> int:
        return int(self.head.stop + self.pixels * (self.eyes - 1))

    @property
    def spans(self) -> dict[str, slice]:
        """The name of each estimator, and the part of the vector that it takes."""
        if self.eyes == 1:
            return {"eye": slice(0, self.size)}
        single = {"left": slice(0, self.head.stop), "right": slice(self.pixels, self.size)}
        return single | ({"both": slice(0, self.size)} if self.is_joint else {})

    def vectors(self, eyes: Array, offsets: Array) -> Floats:
        """(..., size) from normalised crops (..., E, K) and the head's offsets (..., 2 or more)."""
        head = HEAD_WEIGHT * offsets[..., : self.head.stop - self.pixels]
        parts = [eyes[..., 0, :], head, eyes[..., -1, :]]
        return np.concatenate(parts[: self.eyes + 1], axis=-1, dtype=np.float32)

    def split(self, weights: Array) -> tuple[Array, Array]:
        """Weights (D, size) as those of the pixels (D, E, K), and of the head's offsets (D, 6)."""
        head = weights[:, self.head]
        pixels = np.delete(weights, self.head, axis=1).reshape(len(weights), self.eyes, self.pixels)
        return pixels, HEAD_WEIGHT * head @ np.eye(head.shape[1], HEAD_SIZE)

    def plan(self, crops: Floats, trends: Floats) -> VectorPlan:
        vector, answers = np.zeros(self.size, np.float32), np.zeros((4, 2), np.float32)
        return VectorPlan(crops, trends, vector, self.head.start, self.head.stop, answers)
