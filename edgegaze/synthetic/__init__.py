"""This package renders a person at a screen, for demonstrations, tests and benchmarks without a camera.

    scene = Scene(Person(seed=3))
    image = scene.render((0.25, 0.8), Head(yaw=10))

The face is procedural, and cleaner than a real one: figures measured on it are synthetic figures.
"""

from edgegaze.synthetic.scene import Bystander, Scene
from edgegaze.synthetic.script import Shot, calibration_shots, grid_targets, head_at, performance
from edgegaze.synthetic.settings import Head, Light, Person

__all__ = [
    "Bystander",
    "Head",
    "Light",
    "Person",
    "Scene",
    "Shot",
    "calibration_shots",
    "grid_targets",
    "head_at",
    "performance",
]
