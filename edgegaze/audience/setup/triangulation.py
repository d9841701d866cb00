"""Where a zone is, from looks at it from a few places.

The answer is in the axes that the camera's configured tilt gives. Counting uses the same, so a wrong tilt
moves the zone and its watchers alike.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.errors import CalibrationError

EYES_ERROR, HEAD_ERROR = 3.0, 6.0
"""Degrees: the deviation of a look, less the person's own bias, when the head has turned a little."""
SHARED_ERROR = 0.12
"""Of a zone's offset from the lens. A person's eye spacing and gain err alike at every place."""
WALL_ERROR, TILT_ERROR = 0.15, math.radians(15)
"""Metres that a sign stands out from the camera's wall, and how far that wall may seem to lean."""
MOST_MISFIT = {2: 9.2, 3: 11.3, 4: 13.3, 5: 15.1, 6: 16.8, 7: 18.5, 8: 20.1, 9: 21.7, 10: 23.2}
"""The 99th percentile of chi-squared, by its degrees of freedom."""
MOST_PLACES = 6
NEAREST, MOST_SIGMA = 0.4, 1.5
"""Metres."""


class Sightline(NamedTuple):
    origin: Array
    bearing: Array
    """Azimuth and elevation in degrees, as `room.bearings` gives them."""
    error: float

    @property
    def axes(self) -> Array:
        """Rows: along the line, to its right, and above it."""
        (cos_across, cos_up), (sin_across, sin_up) = (f(np.radians(self.bearing)) for f in (np.cos, np.sin))
        along, right = [sin_across * cos_up, sin_up, -cos_across * cos_up], [cos_across, 0, sin_across]
        return np.array([along, right, np.cross(right, along)])


class Centre(NamedTuple):
    point: Array
    doubt: float
    """Metres within which the true centre lies, about 19 times in 20."""


def least_places(on_wall: bool) -> int:
    """Any two level looks meet somewhere, so only the wall or a third can show that one was wrong."""
    return 2 if on_wall else 3


def triangulate(lines: Sequence[Sightline], *, on_wall: bool) -> Centre:
    """The point that is nearest to all lines in angle. `on_wall` says that it is near the camera's wall."""
    origins, axes = np.array([line.origin for line in lines]), np.array([line.axes for line in lines])
    errors, point = np.radians([line.error for line in lines]), np.zeros(3)
    for _ in range(4):  # The ranges, which turn angles into metres, depend on the answer.
        ranges = np.maximum(np.linalg.norm(point - origins, axis=1), NEAREST)
        across = axes[:, 1:] / (errors * ranges)[:, None, None]
        wall = np.array([0, 0, on_wall / math.hypot(WALL_ERROR, TILT_ERROR * point[1])])
        rows = np.vstack([across.reshape(-1, 3), wall])
        values = np.append(across @ origins[:, :, None], 0)
        point = np.linalg.lstsq(rows, values, rcond=None)[0]
    misfit, freedom = np.sum((rows @ point - values) ** 2), 2 * len(lines) + on_wall - 3
    if misfit > MOST_MISFIT[freedom] or np.sum((point - origins) * axes[:, 0], axis=1).min() < NEAREST:
        raise CalibrationError(
            "Those looks do not meet" + " on the camera's wall" * on_wall + ". Look at one spot every time."
        )
    variance = max(1, misfit / freedom) / max(np.linalg.eigvalsh(rows.T @ rows)[0], 1e-9)
    doubt = 2 * math.hypot(math.sqrt(variance), SHARED_ERROR * math.hypot(*point))
    if doubt > MOST_SIGMA:
        raise CalibrationError("Those looks are too nearly parallel. Choose places that are farther apart.")
    return Centre(point, doubt)
