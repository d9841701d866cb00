"""This module defines regions, the named rectangles on which the gaze can dwell.

The *labels' units* are those of the calibration's targets, such as screen fractions or pixels. A model's
*area* is the bounding box of those targets.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from edgegaze.errors import InputError
from edgegaze.records import Gaze

Area = tuple[float, float, float, float]
"""The least x and y, then the greatest, in the labels' units."""

MARGIN = 0.05
"""The share of the screen assumed to lie between each edge and a calibration's outermost targets. Raising it
makes `screen_of` larger."""
EDGE_REACH = 0.5
"""The number of expected errors by which a point can lie beyond the screen, and still count as a look at its
edge. Raising it pulls in points from farther off."""


class Region(NamedTuple):
    """A named rectangle in the labels' units. It holds its lower edges, so that neighbours do not overlap."""

    name: str
    x_min: float
    y_min: float
    x_max: float
    y_max: float

    def holds(self, x: float, y: float) -> bool:
        """Return whether the point (x, y), in the labels' units, is inside. A NaN never is."""
        return self.x_min <= x < self.x_max and self.y_min <= y < self.y_max


def parse_region(text: str) -> Region:
    """Return the region that `text` gives as NAME=X_MIN,Y_MIN,X_MAX,Y_MAX, such as `left=0,0,0.5,1`.

    Raises an `InputError` for another form, or for corners that are not finite and in that order.
    """
    name, _, corners = (part.strip() for part in text.rpartition("="))
    try:
        x_min, y_min, x_max, y_max = map(float, re.split(r"\s*,\s*|\s+", corners))
        if not name or not name.isprintable():
            raise ValueError
    except ValueError:
        raise InputError(
            f"region {text!r}: write NAME=X_MIN,Y_MIN,X_MAX,Y_MAX with decimal points, as in left=0,0,0.5,1"
        ) from None
    if not (-math.inf < x_min < x_max < math.inf and -math.inf < y_min < y_max < math.inf):
        raise InputError(f"region {text!r}: give two corners, the lesser x and y first, and not a size")
    return Region(name, x_min, y_min, x_max, y_max)


def check_regions(regions: Sequence[Region], area: Area) -> None:
    """Raise an `InputError` unless `regions` suit a model that was calibrated on `area`.

    Each needs a name of its own, its corners in order, and a size that is plausible in the model's units.
    """
    if repeated := [name for name, count in Counter(each.name for each in regions).items() if count > 1]:
        raise InputError(f"two regions are named {repeated[0]!r}: give each a name of its own")
    size = math.dist(area[:2], area[2:])
    for name, x_min, y_min, x_max, y_max in regions:
        if not (x_min < x_max and y_min < y_max):
            raise InputError(f"region {name!r}: give two corners, the lesser x and y first, and not a size")
        # A region of an absurd size is probably in the wrong units: pixels for screen fractions, or the
        # reverse.
        if not size / 400 < math.hypot(x_max - x_min, y_max - y_min) < size * 25:
            raise InputError(
                f"region {name!r} is not in the model's units: it was calibrated on "
                f"x from {area[0]:g} to {area[2]:g} and y from {area[1]:g} to {area[3]:g}"
            )


def is_in_fractions(area: Area) -> bool:
    """Return whether `area` lies between 0 and 1, so that its units seem to be fractions of the screen."""
    return min(area) >= 0 and max(area) <= 1


def screen_of(area: Area) -> Area:
    """Return the screen's edges in the labels' units, for a model that was calibrated on `area`.

    With fractions they are 0 and 1. With other units, they lie the usual `MARGIN` outside the area.
    """
    if is_in_fractions(area):
        return 0.0, 0.0, 1.0, 1.0
    left, top, right, bottom = area
    share = MARGIN / (1 - 2 * MARGIN)
    across, down = share * (right - left), share * (bottom - top)
    return left - across, top - down, right + across, bottom + down


def point_on_screen(gaze: Gaze, screen: Area) -> tuple[float, float]:
    """Return the `steady_point` of a `gaze`, moved just inside the `screen` if it is only a little beyond.

    A little is up to `EDGE_REACH` expected errors.
    """
    (x, y), (left, top, right, bottom) = steady_point(gaze), screen
    inside = min(max(x, left), math.nextafter(right, left)), min(max(y, top), math.nextafter(bottom, top))
    return inside if math.dist(inside, (x, y)) <= EDGE_REACH * gaze.expected_error else (x, y)


def region_at(regions: Sequence[Region], x: float, y: float) -> str:
    """Return the name of the first of `regions` that holds the point (x, y), or "" if none does."""
    return next((region.name for region in regions if region.holds(x, y)), "")


def steady_point(gaze: Gaze) -> tuple[float, float]:
    """Return the smoothed point of a `gaze`, or its raw point if it has no smoothed one.

    This point decides the region, because it does not flicker across an edge.
    """
    return (gaze.x, gaze.y) if math.isnan(gaze.smooth_x) else (gaze.smooth_x, gaze.smooth_y)
