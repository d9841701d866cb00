"""This module renders a person at a screen, as seen by a camera on top of that screen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Bytes
from edgegaze.errors import InputError
from edgegaze.synthetic import backdrop, shape
from edgegaze.synthetic.camera import Pinhole, check_size, record
from edgegaze.synthetic.draw import Pose, draw_head
from edgegaze.synthetic.features import features_of
from edgegaze.synthetic.settings import (
    AT_REST,
    FIRST_PERSON,
    USUAL_LIGHT,
    Head,
    Light,
    Person,
    require_finite,
)
from edgegaze.synthetic.surfaces import whole_head

BEZEL = 0.01
"""Metres from the camera down to the screen's top edge. Raising it makes every gaze point lower."""


@dataclass(frozen=True)
class Bystander:
    """Another person in the picture. `target` and `closed` are as in `Scene.render`."""

    person: Person
    head: Head
    target: tuple[float, float] = (0.5, 0.5)
    closed: float = 0.0


@dataclass(frozen=True)
class Scene:
    """A person, a screen, and a camera above the middle of its top edge that points straight out from it.

    person: the person in front of the screen
    size: the picture's width and height in pixels
    field_of_view: the horizontal angle of view in degrees, from 1 to 150
    screen: the screen's width and height in metres
    noise: the standard deviation of the sensor's noise in grey levels

    The picture is not mirrored: someone who looks at the screen's right looks toward the picture's left.
    Pixel centres lie at whole numbers, as in OpenCV. Raises an `InputError` for a value that is out of range.
    """

    person: Person = FIRST_PERSON
    size: tuple[int, int] = (640, 480)
    field_of_view: float = 48.0
    screen: tuple[float, float] = (0.52, 0.29)
    noise: float = 1.5

    def __post_init__(self) -> None:
        check_size(self.size)
        require_finite("a scene's screen and noise", *self.screen, self.noise)
        if not 1 <= self.field_of_view <= 150:
            raise InputError(f"the field of view must be 1 to 150 degrees, not {self.field_of_view}")
        if min(self.screen) <= 0 or self.noise < 0:
            raise InputError(f"a scene needs a screen of some size and noise of 0 or more, not {self}")

    def render(
        self,
        target: ArrayLike,
        head: Head = AT_REST,
        *,
        closed: float = 0.0,
        light: Light = USUAL_LIGHT,
        seed: int = 0,
        others: Sequence[Bystander] = (),
    ) -> Bytes:
        """Return a grey image (h, w) of the person looking at `target`.

        target: (x, y) in screen fractions from the top left; it may lie outside 0 to 1
        head: the head's pose
        closed: from 0, open, to 1, both eyes shut
        light: the lighting
        seed: chooses the sensor's noise, and nothing else
        others: more people; whoever is nearer hides whoever is behind

        The same arguments always give the same image. Raises an `InputError` if `target` is not two finite
        numbers or `closed` is out of range.
        """
        if np.shape(target) != (2,):
            raise InputError(f"a target is one x and one y, not an array of shape {np.shape(target)}")
        x, y = np.asarray(target, float)
        picture, camera = backdrop.room(*self.size).copy(), self._camera
        everyone = [*others, Bystander(self.person, head, (x, y), closed)]
        for someone in sorted(everyone, key=lambda someone: -someone.head.distance):
            require_finite("a target", *someone.target)
            face = features_of(someone.person.seed)
            pose = Pose(someone.head, self._on_screen(someone.target), someone.closed)
            backdrop.draw_body(picture, camera, face, someone.head)
            draw_head(picture, camera, face, whole_head(face), pose, light)
        return record(picture, light.gain, self.noise, seed)

    def background(self, *, light: Light = USUAL_LIGHT, seed: int = 0) -> Bytes:
        """Return a grey image (h, w) of the empty room. `light` and `seed` are as in `render`."""
        return record(backdrop.room(*self.size).copy(), light.gain, self.noise, seed)

    def eye_corners(self, head: Head = AT_REST) -> Array:
        """Return the true eye corners for the pose `head`, as (2 eyes, 2 corners, xy) in pixels.

        Both the eyes and the corners are ordered from the picture's left.
        """
        corners = shape.eye_corners(features_of(self.person.seed))
        return self._camera.project(corners @ head.rotation.T + head.origin)

    def eye_centres(self, head: Head = AT_REST) -> Array:
        """Return the midpoints of the eye corners for the pose `head`, as (2 eyes, xy) in pixels.

        The eye on the picture's left comes first.
        """
        return np.asarray(self.eye_corners(head).mean(axis=1))

    def degrees(self, points: ArrayLike, targets: ArrayLike, head: Head = AT_REST) -> Array:
        """Return the angles (...), in degrees, between `points` and `targets`, as seen from `head`.

        Both are (..., 2) screen fractions, and the vertex lies between the eyes. NaN stays NaN.
        """
        first, second = self._on_screen(points) - head.origin, self._on_screen(targets) - head.origin
        sine = np.linalg.norm(np.cross(first, second), axis=-1)
        return np.asarray(np.degrees(np.arctan2(sine, (first * second).sum(axis=-1))))

    @property
    def _camera(self) -> Pinhole:
        """The pinhole camera with this scene's size and field of view."""
        width, height = self.size
        focal_length = width / 2 / math.tan(math.radians(self.field_of_view) / 2)
        return Pinhole(focal_length, (width - 1) / 2, (height - 1) / 2)

    def _on_screen(self, fractions: ArrayLike) -> Array:
        """Convert screen fractions (..., 2) to points (..., 3) in millimetres from the camera."""
        x, y = np.moveaxis(np.asarray(fractions, float), -1, 0)
        metres = (0.5 - x) * self.screen[0], BEZEL + y * self.screen[1], np.zeros_like(x)
        return np.stack([1000 * part for part in metres], axis=-1)
