"""Render calibration and test frames of a synthetic head, still or moving. Targets run from 0 to 1."""

from collections.abc import Iterable

import numpy as np

from benchmarks.accuracy.recordings import Frames
from edgegaze.synthetic import Head, Light, Scene, Shot, calibration_shots, grid_targets

OTHER_LIGHTS = (
    Light(direction=(15, 20)),
    Light(0.9, (55, 0), 0.3),
    Light(0.9, (-60, 10), 0.2),
    Light(1.2, (0, -35), 0.3),
    Light(0.35, (10, 60), 0.25),
)
"""Lights to test under that differ from the calibration's."""


def frames_of(shots: Iterable[Shot]) -> Frames:
    """Collect the images and targets of rendered `shots`."""
    images, targets = zip(*((shot.image, shot.target) for shot in shots), strict=True)
    return Frames(list(images), np.array(targets))


def still_calibration(scene: Scene) -> Frames:
    """Render five frames of a still head for each target of a 5×4 grid."""
    return frames_of(calibration_shots(scene, grid_targets(5, 4), 5))


def head_pass(scene: Scene, frames_each: int = 28) -> Frames:
    """Render `frames_each` frames of a moving head for each target of a 3×3 grid."""
    return frames_of(calibration_shots(scene, grid_targets(3, 3, 0.1), frames_each, moving_head=True, seed=1))


def short_head_pass(scene: Scene, count: int = 28) -> Frames:
    """Render the default method's head movement: a turn to each side and a nod, looking at the centre."""
    swings = np.sin(np.linspace(0, 2 * np.pi, count // 2, endpoint=False))
    heads = [Head(yaw=20 * swing) for swing in swings] + [Head(pitch=12 * swing) for swing in swings]
    return Frames(
        [scene.render((0.5, 0.5), head, seed=n) for n, head in enumerate(heads)],
        np.full((len(heads), 2), 0.5),
    )


def fresh_frames(scene: Scene, count: int, *, moving: bool) -> Frames:
    """Render one frame for each of `count` random targets.

    A `moving` head is anywhere within ±8 cm sideways, ±15% in distance and ±15° of yaw.
    """
    random = np.random.default_rng(scene.person.seed)
    targets = random.uniform(0.1, 0.9, (count, 2))
    if not moving:
        return frames_of(calibration_shots(scene, targets, 1, seed=2))
    heads = [
        Head(x=0.08 * x, distance=Head().distance * (1 + 0.15 * depth), yaw=15 * yaw)
        for x, depth, yaw in random.uniform(-1, 1, (count, 3))
    ]
    return Frames([scene.render(targets[n], head, seed=n) for n, head in enumerate(heads)], targets)
