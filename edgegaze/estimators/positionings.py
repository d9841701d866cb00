"""Errors in an eye's position, as offsets (positionings, 2 corners, x and y) of its two corners."""

from itertools import product

import numpy as np

from edgegaze.arrays import Array

TRUE_POSITIONING = 12
_DIAGONAL_STEPS = [(-1, -1), (1, -1), (0, 0), (-1, 1), (1, 1)]


def paper_positionings(step: float) -> Array:
    """Ono, Okabe and Sato's 25 (25, 2, 2): each corner in place, or `step` away along both x and y.

    The paper's step is a twelfth of the distance between the corners.
    """
    return step * np.array(list(product(_DIAGONAL_STEPS, repeat=2)), np.float64)


def random_positionings(count: int, reach: float, generator: np.random.Generator) -> Array:
    """(count, 2, 2), each coordinate uniform within +-`reach`."""
    return generator.uniform(-reach, reach, (count, 2, 2))
