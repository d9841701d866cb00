"""This module describes who is in a synthetic picture, how the head is held, and how it is lit."""

import math
from dataclasses import dataclass

import numpy as np

from edgegaze.arrays import Array
from edgegaze.errors import InputError

NECK = np.array([0.0, 70.0, 80.0])
"""The head's pivot, in millimetres right, down and back from the midpoint of the eyes. The farther it is, the
more a turn of the head moves the eyes."""


def require_finite(name: str, *values: float) -> None:
    """Raise an `InputError` about `name` unless all the `values` are finite."""
    if not all(map(math.isfinite, values)):
        raise InputError(f"{name} must be finite, not {', '.join(map(str, values))}")


def direction_vector(right: float, up: float) -> Array:
    """Return the unit vector (3,), in the camera's frame, that is turned `right` and `up` by these degrees.

    At (0, 0) it points back along the camera's axis. `right` is toward the picture's right.
    """
    across, above = math.radians(right), math.radians(up)
    return np.array(
        [math.sin(across) * math.cos(above), -math.sin(above), -math.cos(across) * math.cos(above)]
    )


@dataclass(frozen=True)
class Person:
    """A synthetic person. The seed, 0 or more, decides the face's shape, skin, hair and eyes."""

    seed: int = 0


@dataclass(frozen=True)
class Head:
    """A head's position in metres and rotation in degrees. By default it faces the camera from on its axis.

    `x` (toward the picture's right), `y` (down) and `distance` place the midpoint of the eyes before the
    rotation. The head then turns about the neck, which carries the eyes along. Yaw is positive toward the
    picture's right, pitch up, and roll clockwise in the picture. The rendering is plausible up to 35 degrees
    of yaw.

    Raises an `InputError` if a value is not finite or the distance is under 0.15 m.
    """

    x: float = 0.0
    y: float = 0.0
    distance: float = 0.6
    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0

    def __post_init__(self) -> None:
        require_finite("a head's pose", self.x, self.y, self.distance, self.yaw, self.pitch, self.roll)
        if self.distance < 0.15:
            raise InputError(f"a head must be at least 0.15 m from the camera, not {self.distance}")

    @property
    def rotation(self) -> Array:
        """The rotation matrix (3, 3) from the head's frame to the camera's."""
        angles = np.radians([self.yaw, self.pitch, self.roll])
        (cos_yaw, cos_pitch, cos_roll), (sin_yaw, sin_pitch, sin_roll) = np.cos(angles), np.sin(angles)
        yaw = np.array([[cos_yaw, 0, -sin_yaw], [0, 1, 0], [sin_yaw, 0, cos_yaw]])
        pitch = np.array([[1, 0, 0], [0, cos_pitch, sin_pitch], [0, -sin_pitch, cos_pitch]])
        roll = np.array([[cos_roll, -sin_roll, 0], [sin_roll, cos_roll, 0], [0, 0, 1]])
        return np.asarray(yaw @ pitch @ roll)

    @property
    def neck(self) -> Array:
        """The point (3,) that the head turns about, in millimetres from the camera."""
        return np.asarray(1000 * np.array([self.x, self.y, self.distance]) + NECK)

    @property
    def origin(self) -> Array:
        """The midpoint (3,) of the eyes after the rotation, in millimetres from the camera."""
        return np.asarray(self.neck - self.rotation @ NECK)


@dataclass(frozen=True)
class Light:
    """The lighting of a scene: one distant lamp, and ambient light.

    gain: scales the whole picture; 0 or more
    direction: where the lamp stands, in degrees toward the picture's right and up, with (0, 0) behind the
        camera
    ambient: the share of the light, from 0 to 1, that casts no shade

    Raises an `InputError` for a value that is out of range or not finite.
    """

    gain: float = 1.0
    direction: tuple[float, float] = (-15.0, 20.0)
    ambient: float = 0.42

    def __post_init__(self) -> None:
        require_finite("a light", self.gain, *self.direction, self.ambient)
        if self.gain < 0 or not 0 <= self.ambient <= 1:
            raise InputError(f"a light needs a gain of 0 or more and an ambient share of 0 to 1, not {self}")


FIRST_PERSON = Person()
"""The default person."""
AT_REST = Head()
"""The default pose, facing the camera from 0.6 m."""
USUAL_LIGHT = Light()
"""The default lighting."""
