"""Compose scripted scenes from the `head-pose` pictures, in which people enter, cross, turn and leave.

Each picture is pasted as the camera saw it, so a frontal one faces the camera wherever it stands.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from training import pointing

FULL_HD = (1080, 1920)


@dataclass(frozen=True)
class Actor:
    """One scripted person, drawn from the pictures of `person` and `series` at `eye_spacing` pixels."""

    person: int
    series: int
    eye_spacing: float
    path: tuple[tuple[float, float, float], ...]
    """The face's waypoints as (seconds, x, y), in pixels, joined by straight lines."""
    turns: tuple[tuple[float, float], ...]
    """The head's waypoints as (seconds, yaw in degrees), joined by straight lines."""
    pitch: float = 0
    """The head's pitch in degrees."""
    sway: float = 0.08
    """How far the face sways, in eye spacings. 0 keeps it as still as a poster."""

    def place(self, time: float) -> tuple[float, float] | None:
        """Return the face's x and y in pixels at `time`, or None before or after its path."""
        times, xs, ys = zip(*self.path, strict=True)
        if not times[0] <= time <= times[-1]:
            return None
        sway = self.sway * self.eye_spacing * np.sin(np.array([1.9, 2.7]) * time + self.person)
        return float(np.interp(time, times, xs) + sway[0]), float(np.interp(time, times, ys) + sway[1])

    def yaw(self, time: float) -> float:
        """Return the yaw at `time`, rounded to the pictures' step of 15°."""
        times, yaws = zip(*self.turns, strict=True)
        return 15.0 * round(float(np.interp(time, times, yaws)) / 15)


class Totals(NamedTuple):
    """A scene's visits, visits with a look (watchers), looks (glances), and seconds looking and present."""

    visits: int
    watchers: int
    glances: int
    attention: float
    dwell: float


@dataclass(frozen=True)
class Scene:
    """A script of `seconds` for `actors`, in frames of `shape` (height, width)."""

    actors: Sequence[Actor]
    seconds: float
    shape: tuple[int, int] = FULL_HD
    pillars: Sequence[tuple[int, int]] = ()
    """The left and right x, in pixels, of each pillar that hides the actors."""

    def frames(self, rate: float) -> Iterator[tuple[Bytes, float]]:
        """Yield each grey frame and its time, at `rate` a second. The next frame overwrites the image."""
        rng = np.random.default_rng(0)
        behind = cv2.GaussianBlur(pointing.clutter(self.shape, 120, rng, 250), (0, 0), 1.2) // 4 * 3 + 20
        noises = [rng.integers(0, 7, self.shape, np.uint8) for _ in range(5)]
        frame = np.empty(self.shape, np.uint8)
        for number in range(round(self.seconds * rate)):
            time = number / rate
            frame[:] = behind
            for actor in sorted(self.actors, key=lambda actor: actor.eye_spacing):
                if place := actor.place(time):
                    _paste(frame, *_sprite(actor, actor.yaw(time)), place)
            for left, right in self.pillars:
                frame[:, left:right] = 90
            cv2.add(frame, noises[number % 5], frame)
            yield frame, time

    def levelled(self) -> "Scene":
        """Return the scene with no head raised or bowed, so that whoever faces the camera looks at it."""
        return replace(self, actors=[replace(actor, pitch=0) for actor in self.actors])

    def truth(self) -> Totals:
        """Return the totals that the script implies.

        A head within 15° of the camera looks at it, even behind someone else. Looks under 0.5 s do not count.
        """
        times = np.arange(0, self.seconds, 0.02)
        visits = watchers = glances = 0
        attention = dwell = 0.0
        for actor in self.actors:
            present = np.array([self._holds(actor.place(time)) for time in times])
            looking = present & np.array([abs(actor.yaw(time)) <= 15 for time in times])
            looks = np.diff(np.flatnonzero(np.diff(looking, prepend=False, append=False)))[::2] * 0.02
            looks = looks[looks >= 0.5]
            visits, watchers, glances = visits + any(present), watchers + any(looks), glances + len(looks)
            attention, dwell = attention + looks.sum(), dwell + present.sum() * 0.02
        return Totals(int(visits), int(watchers), glances, float(attention), float(dwell))

    def _holds(self, place: tuple[float, float] | None) -> bool:
        """Return whether `place` is between the frame's left and right edges."""
        return place is not None and 0 <= place[0] < self.shape[1]


def passers_by(count: int, people: Sequence[int], seed: int) -> Scene:
    """Return a scene in which `count` actors, drawn from `people`, cross at 0.5 to 1.4 m/s.

    They come from either side. Most stop, and some look once or twice. Speeds assume 63 mm between the eyes.
    """
    rng, actors = np.random.default_rng(seed), []
    for index in range(count):
        spacing, heading = float(np.exp(rng.uniform(np.log(12), np.log(36)))), int(rng.choice([-1, 1]))
        # Heads are at much the same height, so they hide each other as they cross.
        y = 420 + spacing * rng.normal(0, 1.5)
        speed, edge = rng.uniform(0.5, 1.4) / 0.063 * spacing, 960 - heading * (960 + 3 * spacing)
        # Each has a place of their own to stop at, so that nobody is hidden for long.
        stop = 200 + 1520 * ((3 * index) % 8 + rng.uniform(0.4, 0.6)) / 8
        start = rng.uniform(0.5, 1 + 0.6 * count)
        arrival = start + abs(stop - edge) / speed
        departure = arrival + (rng.uniform(2, 6) if rng.random() < 0.75 else 0.01)
        end = departure + abs(1920 - edge - stop) / speed
        away = heading * float(rng.choice([45, 60]))
        turns = [(start, away)]
        for _ in range(rng.choice([0, 1, 1, 2])):
            began = max(turns[-1][0] + 0.8, arrival + rng.uniform(-1, 0.5))
            ended = began + rng.uniform(1, 3)
            turns += [(began, away), (began + 0.3, 0), (ended, 0), (ended + 0.3, away)]
        path = (start, edge, y), (arrival, stop, y), (departure, stop, y), (end, 1920 - edge, y)
        who = people[index % len(people)], 1 + index // len(people) % 2
        actors.append(Actor(*who, spacing, path, tuple(turns), float(rng.choice([-15, 0, 0, 15]))))
    return Scene(actors, max(actor.path[-1][0] for actor in actors) + 1)


def crowd(count: int, seconds: float) -> Scene:
    """Return a scene of up to 40 people in rows, who shuffle and look at the camera for 2 s in every 4."""
    actors = []
    for index in range(count):
        x, y = 110 + 188 * (index % 10), 90 + 260 * (index // 10)
        path = tuple((float(t), x + 20 * (t // 2 % 2), y) for t in range(0, int(seconds) + 3, 2))
        cycle = ((0, 0), (1.9, 0), (2.1, 45), (3.8, 45))
        turns = tuple(
            (start + t + index / 10, yaw) for start in range(-4, int(seconds), 4) for t, yaw in cycle
        )
        actors.append(Actor(1 + index % 10, 1 + index // 10 % 2, 16, path, turns))
    return Scene(actors, seconds)


def _sprite(actor: Actor, yaw: float) -> tuple[Array, Array, Array]:
    """Return `_cut_out`'s picture, mask and face position for `actor` at `yaw`."""
    return _cut_out(actor.person, actor.series, yaw, actor.pitch, actor.eye_spacing)


@lru_cache(maxsize=256)
def _cut_out(
    person: int, series: int, yaw: float, pitch: float, spacing: float
) -> tuple[Array, Array, Array]:
    """Return a person's scaled picture and mask, with a body added below, and the face's x and y in them."""
    portrait = next(each for each in pointing.portraits() if each[1:5] == (person, series, yaw, pitch))
    body = np.r_[np.arange(288), 287 - np.abs(np.arange(700) % 24 - 12)]
    scale = spacing / pointing.eye_spacing(person, series)
    grey, mask = (
        cv2.resize(layer[body], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for layer in pointing.layers(portrait)
    )
    return grey, mask, np.array(portrait.box[:2]) * scale


def _paste(frame: Bytes, grey: Array, mask: Array, face: Array, place: tuple[float, float]) -> None:
    """Blend `grey` into `frame` through `mask`, so that its point `face` lands on `place`."""
    left, top = np.rint(place - face).astype(int)
    rows = slice(max(top, 0), max(0, min(top + grey.shape[0], frame.shape[0])))
    columns = slice(max(left, 0), max(0, min(left + grey.shape[1], frame.shape[1])))
    if frame[rows, columns].size:
        part = slice(rows.start - top, rows.stop - top), slice(columns.start - left, columns.stop - left)
        frame[rows, columns] = pointing.blend(grey[part], mask[part], frame[rows, columns])
