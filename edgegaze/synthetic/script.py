"""This module scripts what a synthetic person does: follow a calibration, or look about the screen."""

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

SWAY = np.array([0.003, 0.002, 0.005, 0.8, 0.6, 0.8])
"""The amplitudes of a still head, in the order of `Head`'s fields: x, y and distance in metres, then yaw,
pitch and roll in degrees. Raising them makes it less steady."""
MOVEMENT = np.array([0.08, 0.03, 0.09, 15.0, 8.0, 5.0])
"""The amplitudes of a moving head, in the order and units of `SWAY`. Raising them widens its range of poses.
"""
FREQUENCIES = np.array([0.23, 0.31, 0.13, 0.37, 0.29, 0.19])
"""The frequency of each of `Head`'s six fields, in hertz. They are unrelated, so that the fields do not move
in step. Raising them makes the head move faster.
"""
BLINK_SECONDS = 0.24
"""The duration of a blink in seconds. Raising it makes blinks slower."""


class Shot(NamedTuple):
    """A rendered frame with its ground truth."""

    image: Bytes
    """(h, w): the grey picture."""
    target: tuple[float, float]
    """Where the eyes point, in screen fractions; during a saccade, where they have got to."""
    time: float
    """Seconds from the first frame."""
    closed: float
    """The eyelids' closure, from 0 (open) to 1 (shut)."""


def grid_targets(columns: int = 4, rows: int = 4, margin: float = 0.05) -> Array:
    """Return a grid of targets (columns * rows, 2) in screen fractions, row by row.

    The outer targets lie `margin`, a fraction of the screen, in from the edges.
    """
    x, y = np.meshgrid(np.linspace(margin, 1 - margin, columns), np.linspace(margin, 1 - margin, rows))
    return np.column_stack([x.ravel(), y.ravel()])


def head_at(time: float, moving_head: bool = False, *, seed: int = 0) -> Head:
    """Return the head's pose at `time` seconds.

    It is the pose that `calibration_shots` and `performance` render with the same `moving_head` and `seed`.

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
    """Yield the frames of a calibration, in which open eyes look at each target in turn.

    scene: the person, screen and camera
    targets: (N, 2), in screen fractions
    frames_each: the number of frames for each target
    moving_head: whether the head moves, as in `head_at`. A still head is filmed at 30 frames a second. A
        moving one is filmed at 4, so that even a few frames of a target differ in pose.
    light: the lighting
    seed: chooses the head's motion and the sensor's noise

    Raises an `InputError` if `targets` has another shape or `frames_each` is under 1.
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
    """Yield the frames of a video of someone who looks about the screen.

    Fixations of 0.4 to 1 s, within the middle 80% of the screen, are joined by saccades. The first blink
    comes after 1 to 2 s, and the others every 2.5 to 5 s.

    scene: the person, screen and camera
    seconds: the video's length, which may be `math.inf`
    fps: frames a second; it does not change what happens when
    moving_head: whether the head moves, as in `head_at`
    blinks: whether the person blinks
    light: the lighting
    seed: chooses the fixations, the blinks, the head's motion and the sensor's noise

    Raises an `InputError` if `seconds` is negative or `fps` is not positive and finite.
    """
    if not (seconds >= 0 and 0 < fps < math.inf):
        raise InputError(f"need 0 or more seconds and a frame rate above 0, not {seconds} and {fps}")
    noise_seeds, fixation_random, blink_random = (generator(seed, purpose) for purpose in (7, 8, 9))
    start = end = fixation_random.uniform(0.1, 0.9, 2)
    saccade_start, saccade_seconds, fixation_end = 0.0, 1e-3, fixation_random.uniform(0.4, 1.0)
    blink = blink_random.uniform(1, 2) if blinks else math.inf
    for frame in count():
        time = frame / fps
        if time >= seconds:
            return
        while time >= fixation_end:
            start, end, saccade_start = end, fixation_random.uniform(0.1, 0.9, 2), fixation_end
            # A saccade's duration grows linearly with its amplitude: 21 ms, and 2.2 ms for each degree.
            saccade_seconds = 0.021 + 0.0022 * float(scene.degrees(start, end))
            fixation_end = saccade_start + saccade_seconds + fixation_random.uniform(0.4, 1.0)
        while time >= blink + BLINK_SECONDS:
            blink += blink_random.uniform(2.5, 5)
        progress = min((time - saccade_start) / saccade_seconds, 1.0)
        x, y = (start + (end - start) * progress**2 * (3 - 2 * progress)).tolist()
        # Lids fall quickly, rest, and rise slowly.
        closed = float(np.interp(max(0, time - blink) / BLINK_SECONDS, [0, 0.25, 0.5, 1], [0, 1, 1, 0]))
        head, noise_seed = head_at(time, moving_head, seed=seed), int(noise_seeds.integers(1 << 62))
        yield Shot(
            scene.render((x, y), head, closed=closed, light=light, seed=noise_seed), (x, y), time, closed
        )
