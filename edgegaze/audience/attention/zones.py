"""Which zone the eyes or the head point at, and which zones they cannot tell apart."""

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
"""Degrees, that the eye network gives a face of 24 pixels between the eyes."""
HEAD, EYES = (
    HEAD_DEVIATION,
    (math.hypot(USUAL_SIGMA, PERSONAL_OFFSET[0]), math.hypot(USUAL_SIGMA, PERSONAL_OFFSET[1])),
)
"""The standard deviations, in degrees of azimuth and elevation, of a head's direction and of such a gaze."""
MAX_YAW, MAX_PITCH = 60.0, 45.0
"""Degrees from the camera. A head that is turned farther says little about what the eyes are on."""
SCORE_LOYALTY = 0.15


class Choice(NamedTuple):
    zone: str | None
    rival: str | None = None
    """A zone that lies too close to this one, from where the person stands, to be told from it."""


class ZoneMap:
    """The zones of a site, for one thread."""

    def __init__(self, zones: Sequence[Zone]) -> None:
        self.names = [zone.name for zone in zones]
        signs = np.array([(0, 0, 0), *product((-0.5, 0.5), repeat=3)])
        # (zones, 9, 3): the centre, then the corners.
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
        """The zone that `direction` from `position` meets. `current` is kept while it fits nearly as well.

        `deviation` is the direction's standard deviation, in degrees of azimuth and elevation.
        """
        held = NO_ZONE if current is None else self._numbers.get(current, NO_ZONE)
        zone, rival = choose_zone(self._points, position, direction, held, deviation, self._spans)
        return Choice(
            None if zone == NO_ZONE else self.names[zone], None if rival == NO_ZONE else self.names[rival]
        )

    def confusable(self, position: Array, deviation: Angles) -> list[tuple[str, str]]:
        """The pairs that cannot be told apart from `position`."""
        pairs = combinations(zip(self.names, self._middles(position), strict=True), 2)
        return [(first, second) for (first, a), (second, b) in pairs if separation(a, b, deviation) < 1]

    def out_of_reach(self, position: Array) -> list[str]:
        """The zones that a head at `position` cannot face without turning too far from the camera."""
        turns = (middle - complex(*bearings(-position)) for middle in self._middles(position))
        return [
            name
            for name, turn in zip(self.names, turns, strict=True)
            if abs(math.remainder(turn.real, 360)) > MAX_YAW or abs(turn.imag) > MAX_PITCH
        ]

    def _middles(self, position: Array) -> list[complex]:
        """Each zone's azimuth + i elevation."""
        spans = np.zeros_like(self._spans)
        measure_zones(self._points, position, spans)
        return list(spans[:, 0].tolist())


def choose_by_scores(scores: dict[str, float], current: str | None) -> str | None:
    """The zone with the best score from the eyes, where no zone scores what is left of 1."""
    options = [(None, 1 - sum(scores.values())), *scores.items()]
    return max(options, key=lambda option: option[1] + SCORE_LOYALTY * (option[0] == current is not None))[0]


def viewpoint(site: Site) -> Array:
    """Where someone stands who is in the picture's middle, at the viewing distance."""
    return np.asarray(site.counting.viewing_distance * camera_axes(site.camera)[2])


def close_pairs(site: Site, deviation: Angles = HEAD) -> list[tuple[str, str]]:
    """The zones that cannot be told apart from the viewpoint."""
    return ZoneMap(site.zones).confusable(viewpoint(site), deviation)


def warnings(site: Site) -> list[str]:
    """Which zones are too close together, and which too far aside."""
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
