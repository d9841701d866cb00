"""This module decides which of a site's zones a direction in the room points at.

A zone is given by nine points: its centre, and the corners of its box. From where a person stands it spans a
rectangle of azimuth and elevation. Angles are degrees, with (0, 0) square on to the wall.

A *zone* is something that people may look at, such as a sign or a shelf. A *bearing* is a direction as the
complex number azimuth + i elevation. Azimuth grows toward the room's +x from its -z, and elevation toward its
+y.
"""

import numpy as np

from edgegaze.kernels.support.fastmath import length
from edgegaze.kernels.support.jit import Array, inline, kernel
from edgegaze.kernels.trackers.looking import REACH, Angles, is_look

NO_ZONE = -1
"""The index that stands for no zone."""
HYSTERESIS = 0.5
"""The hysteresis between zones: by how many standard deviations another must fit better to take a look over.
Raising it switches zones less readily."""
DEGREES = 180 / np.pi


@inline
def _bearing(x: float, y: float, z: float) -> complex:
    """Return the direction of a vector in the room, as azimuth + i elevation."""
    return complex(DEGREES * np.arctan2(x, -z), DEGREES * np.arctan2(y, np.sqrt(x * x + z * z)))


@inline
def _wrapped(angles: complex) -> complex:
    """Return azimuth + i elevation with the azimuth wrapped to between -180 and 180."""
    return complex((angles.real + 180) % 360 - 180, angles.imag)


@kernel
def measure_zones(points: Array, position: Array, spans: Array) -> None:
    """Measure the rectangle of angles that each of Z zones spans, as seen from a position.

    points:   (Z, 9, 3): each zone's centre and then its corners, in the room's coordinates
    position: (3,): the viewer, in the same coordinates
    spans:    (Z, 2), complex: receives each zone's middle and half-size, as azimuth + i elevation
    """
    for zone in range(len(points)):
        centre, left, right, low, high = 0j, 0.0, 0.0, 0.0, 0.0
        for number in range(points.shape[1]):
            point = points[zone, number]
            angles = _bearing(point[0] - position[0], point[1] - position[1], point[2] - position[2])
            centre = centre if number else angles
            corner = _wrapped(angles - centre)
            left, right = min(left, corner.real), max(right, corner.real)
            low, high = min(low, corner.imag), max(high, corner.imag)
        spans[zone, 0] = centre + complex(left + right, low + high) * 0.5
        spans[zone, 1] = complex(right - left, high - low) * 0.5


@kernel
def separation(first: complex, second: complex, deviation: Angles) -> float:
    """Return the distance between two bearings, in units of `REACH` standard deviations.

    `first` and `second` are azimuth + i elevation, and `deviation` is a direction's standard deviation along
    those axes. Under 1, a look at one bearing would also count as a look at the other.
    """
    apart = _wrapped(first - second)
    return length(complex(apart.real / deviation[0], apart.imag / deviation[1])) / REACH


@kernel
def choose_zone(
    points: Array, position: Array, direction: Array, current: int, deviation: Angles, spans: Array
) -> tuple[int, int]:
    """Return the zone that a direction points at, and a rival zone that could be mistaken for it.

    points:    (Z, 9, 3): the zones, as in `measure_zones`
    position:  (3,): the viewer, in the room's coordinates
    direction: (3,): a vector along the gaze
    current:   the zone of a moment ago, which is kept while it fits nearly as well
    deviation: the direction's standard deviations of azimuth and elevation, in degrees
    spans:     (Z, 2), complex: scratch space

    Both results are indices into `points`, or `NO_ZONE`. Of the zones that pass `looking.is_look`, the one
    whose edge is nearest is chosen. The rival is the zone whose middle is nearest to the chosen zone's, if
    their `separation` is under 1.
    """
    measure_zones(points, position, spans)
    aim, best, least = _bearing(direction[0], direction[1], direction[2]), NO_ZONE, np.inf
    for zone in range(len(points)):
        offset, half = _wrapped(aim - spans[zone, 0]), spans[zone, 1]
        if is_look((offset.real, offset.imag), (half.real, half.imag), deviation, zone == current):
            # The distance to the zone's edge, which is negative inside it. The middle settles a tie.
            across, up = (
                (abs(offset.real) - half.real) / deviation[0],
                (abs(offset.imag) - half.imag) / deviation[1],
            )
            miss = length(complex(max(across, 0.0), max(up, 0.0))) + min(max(across, up, -0.25), 0.0)
            miss += 0.01 * REACH * separation(offset, 0j, deviation) - HYSTERESIS * (zone == current)
            if miss < least:
                best, least = zone, miss
    rival, nearest = NO_ZONE, 1.0
    for zone in range(len(points) if best != NO_ZONE else 0):
        apart = separation(spans[zone, 0], spans[best, 0], deviation)
        if zone != best and apart < nearest:
            rival, nearest = zone, apart
    return best, rival
