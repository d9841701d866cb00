"""This module decides which zone a gaze or a head points at, and which zones cannot be told apart.

A *zone* is a named box in the room that people may look at, and a *site* is one camera with its zones. A
*site model* is an optional model that scores each zone from anyone's eyes, fitted to labelled pictures taken
at one site. Positions and directions are in the room's axes, which site.py defines.
"""

import math
from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.audience.attention.room import bearings, camera_axes
from edgegaze.audience.site import Site, Zone
from edgegaze.kernels.trackers.looking import HEAD_DEVIATION, PERSONAL_OFFSET, Angles
from edgegaze.kernels.trackers.zones import NO_ZONE, choose_zone, measure_zones, separation

USUAL_SIGMA = 2.5
"""The eye network's sigma, in degrees, for a face with 24 pixels between the eyes. Raising it reports more
zones as too close together."""
HEAD = HEAD_DEVIATION
"""The standard deviations of a head's direction, in degrees of azimuth and elevation."""
EYES = (math.hypot(USUAL_SIGMA, PERSONAL_OFFSET[0]), math.hypot(USUAL_SIGMA, PERSONAL_OFFSET[1]))
"""The standard deviations of a gaze in degrees: `USUAL_SIGMA` combined with each person's own offset."""
MAX_YAW = 60.0
"""Degrees of yaw from the camera, beyond which a head says little about what the eyes are on. Raising it lets
heads nearer to profile choose a zone."""
MAX_PITCH = 45.0
"""Degrees above or below the camera, beyond which a zone is out of reach. Raising it gives fewer warnings."""
SCORE_HYSTERESIS = 0.15
"""The hysteresis that is added to the current zone's site model score. Raising it makes looks flicker less
and switch later."""


class Choice(NamedTuple):
    """The name of the zone that is looked at, or None, and that of any zone that it may be confused with."""

    zone: str | None
    rival: str | None = None
    """A zone that lies too close to `zone`, from where the person stands, to be told from it."""


class ZoneMap:
    """The geometry of a site's `zones`. It holds scratch space, so each thread needs its own."""

    def __init__(self, zones: Sequence[Zone]) -> None:
        self.names = [zone.name for zone in zones]
        signs = np.array([(0, 0, 0), *product((-0.5, 0.5), repeat=3)])
        # `_points` (zones, 9, 3) holds each zone's centre and then its corners, in metres. `_spans` is
        # scratch space, in which the kernels put each zone's angular middle and half-size.
        self._points = np.array(
            [(zone.x, zone.y, zone.z) + signs * (zone.width, zone.height, zone.depth) for zone in zones]
        ).reshape(-1, 9, 3)
        self._spans, self._numbers = (
            np.zeros((len(zones), 2), complex),
            {name: n for n, name in enumerate(self.names)},
        )

    def choose(
        self, position: Array, direction: Array, current: str | None = None, deviation: Angles = HEAD
    ) -> Choice:
        """Return the zone that a ray meets, allowing for the ray's uncertainty.

        position:  the ray's origin (3,), in metres
        direction: its unit vector (3,)
        current:   the zone that was looked at a moment ago, which is kept while it fits nearly as well
        deviation: the direction's standard deviations, in degrees of azimuth and elevation
        """
        held = NO_ZONE if current is None else self._numbers.get(current, NO_ZONE)
        zone, rival = choose_zone(self._points, position, direction, held, deviation, self._spans)
        return Choice(
            None if zone == NO_ZONE else self.names[zone], None if rival == NO_ZONE else self.names[rival]
        )

    def confusable(self, position: Array, deviation: Angles) -> list[tuple[str, str]]:
        """Return the pairs of zones that cannot be told apart from `position` (3,), in metres.

        `deviation` is as in `choose`.
        """
        pairs = combinations(zip(self.names, self._middles(position), strict=True), 2)
        return [(first, second) for (first, a), (second, b) in pairs if separation(a, b, deviation) < 1]

    def out_of_reach(self, position: Array) -> list[str]:
        """Return the zones that a head cannot face without turning too far from the camera.

        `position` (3,) is the head's, in metres.

        The limits are `MAX_YAW` and `MAX_PITCH`, measured from the head's line to the camera.
        """
        turns = (middle - complex(*bearings(-position)) for middle in self._middles(position))
        return [
            name
            for name, turn in zip(self.names, turns, strict=True)
            if abs(math.remainder(turn.real, 360)) > MAX_YAW or abs(turn.imag) > MAX_PITCH
        ]

    def _middles(self, position: Array) -> list[complex]:
        """Return the bearing of each zone's middle from `position`, as azimuth + i elevation in degrees."""
        spans = np.zeros_like(self._spans)
        measure_zones(self._points, position, spans)
        return list(spans[:, 0].tolist())


def choose_by_scores(scores: dict[str, float], current: str | None) -> str | None:
    """Return the zone with the best of a site model's `scores`, or None if looking at no zone is best.

    Looking at no zone scores 1 minus the sum of the others. The zone `current` gets `SCORE_HYSTERESIS` more.
    """
    options = [(None, 1 - sum(scores.values())), *scores.items()]
    return max(options, key=lambda option: option[1] + SCORE_HYSTERESIS * (option[0] == current is not None))[
        0
    ]


def viewpoint(site: Site) -> Array:
    """Return where a face in the picture's middle is at the `site`'s viewing distance: (3,), in metres."""
    return np.asarray(site.counting.viewing_distance * camera_axes(site.camera)[2])


def close_pairs(site: Site, deviation: Angles = HEAD) -> list[tuple[str, str]]:
    """Return the pairs of the `site`'s zones that cannot be told apart from its `viewpoint`.

    `deviation` is a direction's standard deviations, in degrees of azimuth and elevation.
    """
    return ZoneMap(site.zones).confusable(viewpoint(site), deviation)


def warnings(site: Site) -> list[str]:
    """Return a warning for each pair of the `site`'s zones that is too close, and each zone too far aside."""
    distance, hopeless = f"from {site.counting.viewing_distance:g} m", close_pairs(site, EYES)
    return [
        *(
            f"zones {first!r} and {second!r} are too close together to tell apart {distance}, even by "
            "the eyes: add their figures up, or merge them"
            if (first, second) in hopeless
            else f"zones {first!r} and {second!r} are too close together for head direction to tell "
            f"apart {distance}: only eyes that are {site.counting.eyes_from:g} px apart or more can"
            for first, second in close_pairs(site, HEAD)
        ),
        *(
            f"zone {name!r} is out of the camera's reach: {distance} in the picture's middle, whoever "
            "faces it is turned too far away to be read: move the camera nearer to the zone"
            for name in ZoneMap(site.zones).out_of_reach(viewpoint(site))
        ),
    ]
