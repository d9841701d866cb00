"""What a synthetic person does: sit through a calibration, or look about the screen."""

import math
from collections.abc import Iterator
from dataclasses import astuple
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Bytes
from edgegaze.errors import InputError
from edgegaze.synthetic.features import generator
from edgegaze.synthetic.scene import Scene
from edgegaze.synthetic.settings import USUAL_LIGHT, Head, Light

# Amplitudes in the order of Head's fields: x, y and distance in metres; yaw, pitch and roll in degrees.
SWAY = np.array([0.003, 0.002, 0.005, 0.8, 0.6, 0.8])
MOVEMENT = np.array([0.08, 0.03, 0.09, 15.0, 8.0, 5.0])
# In hertz, and unrelated, so that the six do not move in step.
FREQUENCIES = np.array([0.23, 0.31, 0.13, 0.37, 0.29, 0.19])
BLINK_SECONDS = 0.24


class Shot(NamedTuple):
    """A frame and the truth about it."""

    image: Bytes
    target: tuple[float, float]
    """Where the eyes point, in screen fractions; during a saccade, where they have got to."""
    time: float
    """Seconds from the first frame."""
    closed: float
    """From 0, open, to 1, shut."""


def grid_targets(columns: int = 4, rows: int = 4, margin: float = 0.05) -> Array:
    """(columns * rows, 2) screen fractions, row by row, `margin` in from the edges."""
    x, y = np.meshgrid(np.linspace(margin, 1 - margin, columns), np.linspace(margin, 1 - margin, rows))
    return np.column_stack([x.ravel(), y.ravel()])


def head_at(time: float, moving_head: bool = False, *, seed: int = 0) -> Head:
    """The head of the shot at `time`, in either script with the same `moving_head` and `seed`.

    A still head sways by millimetres and under a degree. A moving one covers ±8 cm sideways,
    ±3 cm in height, ±15% in distance, ±15° of yaw, ±8° of pitch and ±5° of roll.
    """
    phases = generator(seed, purpose=5).random(6)
    swing = (MOVEMENT if moving_head else SWAY) * np.sin(2 * np.pi * (FREQUENCIES * time + phases))
    return Head(*(swing + astuple(Head())).tolist())


def calibration_shots(
    scene: Scene,
    targets: ArrayLike,
    frames_each: int,
    moving_head: bool = False,
    *,
    light: Light = USUAL_LIGHT,
    seed: int = 0,
) -> Iterator[Shot]:
    """`frames_each` frames of open eyes on each of `targets` (N, 2), in turn.

    A still head is filmed at 30 frames a second. A moving one is filmed at 4, so that even a few
    frames of a target differ in pose.
    """
    points = np.asarray(targets, float)
    if points.ndim != 2 or points.shape[1] != 2 or frames_each < 1:
        raise InputError(
            f"need (N, 2) targets and 1 or more frames each, not {points.shape} and {frames_each}"
        )
    noise_seeds = generator(seed, purpose=6)
    for frame, (x, y) in enumerate(np.repeat(points, frames_each, axis=0).tolist()):
        time = frame / (4 if moving_head else 30)
        head = head_at(time, moving_head, seed=seed)
        image = scene.render((x, y), head, light=light, seed=int(noise_seeds.integers(1 << 62)))
        yield Shot(image, (x, y), time, 0.0)


def performance(
    scene: Scene,
    seconds: float,
    fps: float = 30.0,
    *,
    moving_head: bool = False,
    blinks: bool = True,
    light: Light = USUAL_LIGHT,
    seed: int = 0,
) -> Iterator[Shot]:
    """A video of someone who looks about the screen. `seconds` may be `math.inf`.

    Fixations of 0.4 to 1 s, within the middle 80% of the screen, are joined by saccades. The first blink
    comes after 1 to 2 s, and the others every 2.5 to 5 s. The frame rate does not change what happens when.
    """
    if not (seconds >= 0 and 0 < fps < math.inf):
        raise InputError(f"need 0 or more seconds and a frame rate above 0, not {seconds} and {fps}")
    noise_seeds, glances, pauses = (generator(seed, purpose) for purpose in (7, 8, 9))
    start = end = glances.uniform(0.1, 0.9, 2)
    leaves, flight, rests_until = 0.0, 1e-3, glances.uniform(0.4, 1.0)
    blink = pauses.uniform(1, 2) if blinks else math.inf
    for frame in count():
        time = frame / fps
        if time >= seconds:
            return
        while time >= rests_until:
            start, end, leaves = end, glances.uniform(0.1, 0.9, 2), rests_until
            flight = 0.021 + 0.0022 * float(scene.degrees(start, end))  # Longer saccades take longer.
            rests_until = leaves + flight + glances.uniform(0.4, 1.0)
        while time >= blink + BLINK_SECONDS:
            blink += pauses.uniform(2.5, 5)
        progress = min((time - leaves) / flight, 1.0)
        x, y = (start + (end - start) * progress**2 * (3 - 2 * progress)).tolist()
        # Lids fall quickly, rest, and rise slowly.
        closed = float(np.interp(max(0, time - blink) / BLINK_SECONDS, [0, 0.25, 0.5, 1], [0, 1, 1, 0]))
        head, noise_seed = head_at(time, moving_head, seed=seed), int(noise_seeds.integers(1 << 62))
        yield Shot(
            scene.render((x, y), head, closed=closed, light=light, seed=noise_seed), (x, y), time, closed
        )
