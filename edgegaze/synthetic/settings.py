"""Who is in the picture, how the head is held, and how it is lit."""

import math
from dataclasses import dataclass

import numpy as np

from edgegaze.arrays import Array
from edgegaze.errors import InputError

# Where the head turns, from the midpoint of the eyes: millimetres right, down and back.
NECK = np.array([0.0, 70.0, 80.0])


def require_finite(name: str, *values: float) -> None:
    if not all(map(math.isfinite, values)):
        raise InputError(f"{name} must be finite, not {', '.join(map(str, values))}")


def direction_vector(right: float, up: float) -> Array:
    """The unit vector that is turned by these degrees from pointing back along the camera's axis."""
    across, above = math.radians(right), math.radians(up)
    return np.array(
        [math.sin(across) * math.cos(above), -math.sin(above), -math.cos(across) * math.cos(above)]
    )


@dataclass(frozen=True)
class Person:
    """A face. The seed, 0 or more, decides its shape, skin, hair and eyes."""

    seed: int = 0


@dataclass(frozen=True)
class Head:
    """A head's place in metres and its turn in degrees. At rest it faces the camera from on its axis.

    `x` (toward the picture's right), `y` (down) and `distance` place the midpoint of the eyes before the
    turn. The head then turns about the neck, which carries the eyes along. Yaw is positive toward the
    picture's right, pitch up, and roll clockwise in the picture. Faces look right to 35 degrees of yaw.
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
        """(3, 3): turns directions of the head's frame into the camera's."""
        angles = np.radians([self.yaw, self.pitch, self.roll])
        (cos_yaw, cos_pitch, cos_roll), (sin_yaw, sin_pitch, sin_roll) = np.cos(angles), np.sin(angles)
        yaw = np.array([[cos_yaw, 0, -sin_yaw], [0, 1, 0], [sin_yaw, 0, cos_yaw]])
        pitch = np.array([[1, 0, 0], [0, cos_pitch, sin_pitch], [0, -sin_pitch, cos_pitch]])
        roll = np.array([[cos_roll, -sin_roll, 0], [sin_roll, cos_roll, 0], [0, 0, 1]])
        return np.asarray(yaw @ pitch @ roll)

    @property
    def neck(self) -> Array:
        """(3,): the point that the head turns about, in millimetres from the camera."""
        return np.asarray(1000 * np.array([self.x, self.y, self.distance]) + NECK)

    @property
    def origin(self) -> Array:
        """(3,): the midpoint of the eyes after the turn, in millimetres from the camera."""
        return np.asarray(self.neck - self.rotation @ NECK)


@dataclass(frozen=True)
class Light:
    """One distant lamp, and light from all around.

    `gain` scales the whole picture. `direction` is where the lamp stands, in degrees toward the picture's
    right and up, with (0, 0) behind the camera. `ambient`, from 0 to 1, is the share that casts no shade.
    """

    gain: float = 1.0
    direction: tuple[float, float] = (-15.0, 20.0)
    ambient: float = 0.42

    def __post_init__(self) -> None:
        require_finite("a light", self.gain, *self.direction, self.ambient)
        if self.gain < 0 or not 0 <= self.ambient <= 1:
            raise InputError(f"a light needs a gain of 0 or more and an ambient share of 0 to 1, not {self}")


FIRST_PERSON, AT_REST, USUAL_LIGHT = Person(), Head(), Light()
