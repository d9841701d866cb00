"""Measure how well rendered visitors set up two zones by looking at them.

python -m benchmarks.audience.setup [VISITORS]

The camera looks down by 10°, which the configuration does not know, and each visitor's eyes are off by 4°.
"""

import math
import sys
from collections.abc import Sequence
from itertools import product

import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.audience import Camera, Observer, Site, Watcher, Zone
from edgegaze.audience.attention.room import bearings, camera_axes
from edgegaze.audience.setup.survey import Survey
from edgegaze.audience.setup.triangulation import Sightline
from edgegaze.errors import CalibrationError
from edgegaze.synthetic import Head, Person, Scene
from edgegaze.synthetic.scene import BEZEL

LENS = 0.0, 0.0, 0.0
"""The camera's position. All positions are x, y and z in the room, in metres."""
ZONES = {"Poster": (-1.0, -0.5, 0.0), "Screen": (0.8, -0.4, 0.0)}
"""Each zone's true centre."""
PLACES = (-0.8, -0.35, 2.4), (0.0, -0.35, 2.6), (0.8, -0.35, 2.4)
"""Where the visitor's head is during the setup."""
LATER_PLACES = (-0.4, -0.3, 2.0), (0.4, -0.4, 2.8)
"""Where another visitor's head is when the zones are tested."""
BIAS = 4.0
"""Degrees by which each visitor's gaze is off, in a direction that depends on the seed."""
TILT = -10.0
"""The camera's tilt in degrees. Negative is down."""
RATE = 8
"""Frames a second."""
TOLD_SHARE = 0.2
"""The share of the way to a zone that the head turns, when the visitor is told to keep it still."""
NATURAL_SHARE = 0.6
"""The share of the way to a zone that the head turns otherwise."""


class Visitor:
    """A rendered person at `place` who looks at `target`, turning the head by `head_share` of the way."""

    def __init__(self, seed: int = 0, tilt: float = TILT, size: tuple[int, int] = (1280, 720)) -> None:
        self.scene = Scene(Person(seed), size, Camera().field_of_view, screen=(1, 1))
        self.place, self.target, self.head_share = PLACES[1], LENS, TOLD_SHARE
        self._axes = camera_axes(Camera(tilt=tilt)) * [[1], [-1], [1]]
        self._bias = BIAS * np.array([math.cos(2.4 * seed), math.sin(2.4 * seed)])

    def picture(self, time: float) -> Bytes:
        """Render the visitor, who sways by a centimetre, at `time` seconds."""
        place = self.place + 0.01 * np.sin(np.array([1.9, 2.7, 1.1]) * time)
        look = bearings(self.target - place)
        x, y, z = self._seen(place, self.head_share * look + (1 - self.head_share) * bearings(-place))
        head = Head(*self._axes @ place, math.degrees(math.atan2(x, -z)), -math.degrees(math.asin(y)))
        eyes = head.origin / 1000
        gaze = self._seen(place, bearings(self.target - eyes @ self._axes) + self._bias)
        across, down, _ = eyes - gaze * eyes[2] / gaze[2]
        return self.scene.render((0.5 - across, down - BEZEL), head, seed=round(1000 * abs(time)))

    def _seen(self, place: Array, bearing: Array) -> Array:
        """Return the direction of `bearing` (azimuth and elevation in degrees) in the camera's axes."""
        return np.asarray(self._axes @ Sightline(place, bearing, 0).axes[0])


class Session:
    """A `Watcher` that films one rendered visitor on a simulated clock."""

    def __init__(self, visitor: Visitor, site: Site | None = None) -> None:
        self.visitor, self.watcher, self.time = visitor, Watcher(Observer(site)), 0.0

    def step(self) -> dict:
        """Advance by one frame, and return the observation of each person who is seen in it, by person."""
        self.time += 1 / RATE
        self.watcher.update(self.visitor.picture(self.time), self.time)
        return {each: each.seen for each in self.watcher.people if each.seen and not each.track.misses}

    def survey(self, targets: Sequence[tuple[float, ...]], *, on_wall: bool = True) -> Survey:
        """Return the survey of a zone by a visitor who follows its prompts at each of `PLACES`.

        `targets` holds the point that the visitor takes for the zone at each place.
        """
        survey = Survey(on_wall=on_wall)
        for self.visitor.place, target in zip(PLACES, targets, strict=False):
            survey.begin()
            while survey.target:
                self.visitor.target = LENS if survey.target == "camera" else target
                faces = self.step()
                survey.see(self.time, faces)
        return survey

    def zones_seen(self, place: tuple[float, ...], target: tuple[float, ...]) -> list[str | None]:
        """Look at `target` from `place` for two seconds, and return the zones read in the last second."""
        self.visitor.place, self.visitor.target = place, target
        return [
            seen.zone for faces in [self.step() for _ in range(2 * RATE)][RATE:] for seen in faces.values()
        ]


def trial(head_share: float, count: int) -> str:
    """Have `count` visitors set up the zones and others test them, and return a line of results."""
    errors, margins, right, wrong, looks, refused = [], [], 0, 0, 0, 0
    for seed in range(count):
        session, zones = Session(Visitor(seed)), []
        session.visitor.head_share = head_share
        for name, truth in ZONES.items():
            point, margin = session.survey([truth] * 3).centre
            errors.append(math.dist(point, truth))
            margins.append(margin)
            zones.append(Zone(name, *point[:2], 0.6, 0.6, point[2]))
        try:
            session.survey([ZONES["Poster"], ZONES["Poster"], ZONES["Screen"]])
        except CalibrationError as refusal:
            refused += "do not meet" in str(refusal)
        other = Session(Visitor(seed + count), Site(zones=tuple(zones)))
        other.visitor.head_share = NATURAL_SHARE
        for (name, truth), place in product(ZONES.items(), LATER_PLACES):
            seen = other.zones_seen(place, truth)
            right, looks = right + seen.count(name), looks + RATE
            wrong += sum(zone not in (name, None) for zone in seen)
    return (
        f"head turns {head_share:.0%} of the way: centres off by {np.mean(errors):.2f} m, at most "
        f"{max(errors):.2f} m, and {np.sum(np.less(errors, margins))} of {len(errors)} within the stated "
        f"{np.mean(margins):.2f} m; {right} of {looks} frames of other visitors in the right zone "
        f"and {wrong} in the wrong one; {refused} of {count} mixed-up surveys refused"
    )


def main() -> None:
    """Print the results for a head that is kept nearly still, and for one that turns naturally."""
    for head_share in (TOLD_SHARE, NATURAL_SHARE):
        print(trial(head_share, int(sys.argv[1]) if sys.argv[1:] else 8), flush=True)


if __name__ == "__main__":
    main()
