"""This module lays out a scale map of the wall, as visitors face it.

Zones are marked with numbers, since their names would collide.

A *zone* is a place that people may look at, such as a sign. Its position is in metres from the camera.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from edgegaze.audience.report.charts import round_step
from edgegaze.audience.site import Zone

WIDTH = 280
"""The map's width on a small phone, in pixels. On a wider page all but the markers grows, so markers that
are apart at this width stay apart. Raising it lets them collide on a phone."""
TALLEST = 200
"""The height in pixels into which the zones are scaled, with margins. Raising it draws a tall wall larger."""
MARGIN = 18
"""Pixels that are left free around the zones. Raising it draws them smaller."""
MARKER = 23
"""The least distance between the centres of two markers, in pixels. Raising it spreads them out."""


class Place(NamedTuple):
    """One zone on the map. Points and sizes are x + iy, in percentages of the map from its top left."""

    name: str
    centre: complex
    size: complex
    marker: complex
    """Where its number is drawn."""


class Wall(NamedTuple):
    """The map of the wall."""

    aspect: float
    """The map's width divided by its height."""
    places: list[Place]
    lens: complex
    """The camera's position, as in `Place`."""
    ruler: tuple[float, int]
    """The scale bar's length as a percentage of the width, and the metres that it stands for."""


def wall(zones: Sequence[Zone]) -> Wall:
    """Return the map of these `zones` and the camera."""
    xs = [0, *(zone.x + side * zone.width for zone in zones for side in (-0.5, 0.5))]
    ys = [0, *(zone.y + side * zone.height for zone in zones for side in (-0.5, 0.5))]
    # The map shows at least 1.5 m by 0.3 m of the wall, and `scale` is in pixels per metre.
    wide, tall = max(max(xs) - min(xs), 1.5), max(max(ys) - min(ys), 0.3)
    scale = min((WIDTH - 2 * MARGIN) / wide, (TALLEST - 2 * MARGIN) / tall)
    rows_needed = math.ceil(4 * (len(zones) + 1) / (WIDTH // MARKER))
    height = max(tall * scale, MARKER * rows_needed) + 2 * MARGIN
    lens = complex(WIDTH / 2 - scale * (min(xs) + max(xs)) / 2, height / 2 + scale * (min(ys) + max(ys)) / 2)

    def relative(pixels: complex) -> complex:
        """Convert a point or a size from pixels to percentages of the map's width and height."""
        return 100 * complex(pixels.real / WIDTH, pixels.imag / height)

    taken, places = [lens], []
    for zone in zones:
        centre = lens + scale * complex(zone.x, -zone.y)
        size = complex(max(scale * zone.width, 12.0), max(scale * zone.height, 12.0))
        taken.append(marker := _free_spot(centre, taken, height))
        places.append(Place(zone.name, *map(relative, (centre, size, marker))))
    # The scale bar is at least 24 pixels long.
    metres = round_step(24 / scale)
    return Wall(WIDTH / height, places, relative(lens), (100 * metres * scale / WIDTH, metres))


def _free_spot(wanted: complex, taken: Sequence[complex], height: float) -> complex:
    """Return the spot nearest to `wanted` that is clear of `taken`, or else `wanted`. All are in pixels."""
    edge = MARKER // 2
    grid = (complex(*at) for at in product(range(edge, WIDTH - edge, 4), range(edge, int(height) - edge, 4)))
    spots = sorted([wanted, *grid], key=lambda spot: abs(spot - wanted))
    return next((spot for spot in spots if all(abs(spot - other) >= MARKER for other in taken)), wanted)
