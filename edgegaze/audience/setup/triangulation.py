"""This module triangulates a zone's centre from a person's looks at it from a few standing places.

A *zone* is a named box in the room that people may look at. The *room's axes* are in metres from the lens,
as someone who faces the camera's wall sees them: x is to their right, y is up, and z is out of the wall.

The answer is in the room's axes, which depend on the camera's configured tilt. Counting uses those axes too,
so a wrong tilt moves the zone and the people who look at it alike.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.errors import CalibrationError

EYES_ERROR = 3.0
"""The standard deviation in degrees of a look read from the eyes, less the person's bias, when the head has
turned a little. Raising it accepts looks that agree less, and reports more uncertainty."""
HEAD_ERROR = 6.0
"""The standard deviation in degrees of a look that is read from the head's direction. Raising it accepts such
looks when they agree less, and gives them less weight."""
SHARED_ERROR = 0.12
"""The error that more places cannot reduce, as a share of the zone's distance from the lens. It arises
because a person's true eye spacing, and the ratio of their measured to their true turn, are off by the same
amount at every place. Raising it reports more uncertainty."""
WALL_ERROR = 0.15
"""The standard deviation, in metres, of how far a sign stands out from the camera's wall. Raising it ties the
answer less to the wall."""
TILT_ERROR = math.radians(15)
"""The standard deviation, in radians, of how far that wall seems to lean through a wrong tilt. Raising it
ties zones far above or below the camera less to the wall."""
MOST_MISFIT = {2: 9.2, 3: 11.3, 4: 13.3, 5: 15.1, 6: 16.8, 7: 18.5, 8: 20.1, 9: 21.7, 10: 23.2}
"""The 99th percentile of chi-squared, by its degrees of freedom."""
MOST_PLACES = 6
"""The most standing places in a survey. Raising it needs more entries in `MOST_MISFIT`."""
NEAREST = 0.4
"""The least metres from a standing place to the zone, along the look. Raising it rejects more answers."""
MOST_SIGMA = 1.5
"""The largest `Centre.uncertainty` that is accepted, in metres. Raising it accepts more nearly parallel
looks."""


class Sightline(NamedTuple):
    """One look at the zone, as a ray in the room."""

    origin: Array
    """The face's position (3,), in metres."""
    bearing: Array
    """Azimuth and elevation in degrees, as `room.bearings` gives them."""
    error: float
    """The bearing's standard deviation, in degrees."""

    @property
    def axes(self) -> Array:
        """The line's unit vectors as rows (3, 3): along it, to its right, and above it."""
        (cos_across, cos_up), (sin_across, sin_up) = (f(np.radians(self.bearing)) for f in (np.cos, np.sin))
        along, right = [sin_across * cos_up, sin_up, -cos_across * cos_up], [cos_across, 0, sin_across]
        return np.array([along, right, np.cross(right, along)])


class Centre(NamedTuple):
    """A zone's estimated centre (3,), in metres, and its uncertainty."""

    point: Array
    uncertainty: float
    """The uncertainty, as two sigmas: metres within which the true centre lies about 19 times in 20."""


def least_places(on_wall: bool) -> int:
    """Return how many standing places a zone needs, depending on whether it is `on_wall`.

    Any two level looks meet somewhere, so only the wall or a third look can show that one was wrong.
    """
    return 2 if on_wall else 3


def triangulate(lines: Sequence[Sightline], *, on_wall: bool) -> Centre:
    """Return the point that is nearest in angle to all lines, by iteratively reweighted least squares.

    lines:   from `least_places(on_wall)` to `MOST_PLACES` sightlines
    on_wall: whether to add a prior that the point is near the camera's wall, z = 0

    Raises a `CalibrationError` if the lines fail a chi-squared test, do not meet in front of the person, or
    are too nearly parallel.
    """
    origins, axes = np.array([line.origin for line in lines]), np.array([line.axes for line in lines])
    errors, point = np.radians([line.error for line in lines]), np.zeros(3)
    for _ in range(4):  # The ranges, which turn angles into metres, depend on the answer.
        ranges = np.maximum(np.linalg.norm(point - origins, axis=1), NEAREST)
        # Each line gives two equations: the point's offsets to its right and above it are zero. The last
        # equation is z = 0, with no weight unless `on_wall`. Each is divided by its standard deviation.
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
    # This is the variance along the least certain direction, inflated if the lines fit poorly.
    variance = max(1, misfit / freedom) / max(np.linalg.eigvalsh(rows.T @ rows)[0], 1e-9)
    uncertainty = 2 * math.hypot(math.sqrt(variance), SHARED_ERROR * math.hypot(*point))
    if uncertainty > MOST_SIGMA:
        raise CalibrationError("Those looks are too nearly parallel. Choose places that are farther apart.")
    return Centre(point, uncertainty)
