"""This module places the calibration dots, in screen fractions from the top left.

A *top-up* is a short further calibration, usually in other light, that is added to an earlier one.
"""

from itertools import product

import numpy as np

from edgegaze.personal.events.regions import MARGIN

Point = tuple[float, float]

GRIDS = {9: (3, 3), 20: (5, 4), 36: (6, 6)}
"""The columns and rows for each number of targets. Ono, Okabe and Sato used 20, and Nicolls 36."""
SHORTEST = min(GRIDS)
"""The number of targets in the smallest grid."""
CENTRE = 0.5, 0.5
FRESH_DISTANCE = 0.04
"""The distance, in screen fractions, that a dot for checking a model keeps from the dots that it was fitted
to. Raising it makes the check stricter.
"""


def grid(count: int) -> list[Point]:
    """Return the regular grid of `count` targets, column by column. `count` is a key of `GRIDS`."""
    across, down = (np.linspace(MARGIN, 1 - MARGIN, steps).round(4).tolist() for steps in GRIDS[count])
    return list(product(across, down))


def corners_and_centre() -> list[Point]:
    """Return the five targets of a top-up: the grid's four corners and its centre."""
    return grid(9)[::2]


def fresh(columns: int, rows: int, used: list[Point], random: np.random.Generator) -> list[Point]:
    """Return a random point in each of `columns` by `rows` cells of the calibrated area.

    If there is room, each is at least `FRESH_DISTANCE` from the `used` points, of which there must be some.
    """
    points = []
    for cell in product(range(columns), range(rows)):
        tries = MARGIN + (1 - 2 * MARGIN) * (cell + random.random((50, 2))) / (columns, rows)
        gaps = np.linalg.norm(tries[:, None] - np.array(used), axis=2).min(axis=1)
        # This picks the first try that is far enough, or else the farthest.
        x, y = tries[np.minimum(gaps, FRESH_DISTANCE).argmax()].round(4).tolist()
        points.append((x, y))
    return points


def shuffled(points: list[Point], random: np.random.Generator) -> list[Point]:
    """Return the `points` in random order, so that neither the eyes nor a drifting head follow a pattern."""
    return [points[index] for index in random.permutation(len(points))]
