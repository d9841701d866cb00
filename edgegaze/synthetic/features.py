"""This module holds the measurements and tones that distinguish one synthetic person from another."""

from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any

import numpy as np

from edgegaze.errors import InputError


def generator(seed: int, purpose: int) -> np.random.Generator:
    """Return a random generator for `seed` that is independent of those with another `purpose` number.

    Raises an `InputError` if the seed is negative.
    """
    if seed < 0:
        raise InputError(f"a seed must be 0 or more, not {seed}")
    return np.random.default_rng([seed, purpose])


def _trait(first: float, least: float, most: float) -> Any:
    """Return a field whose default is the value for seed 0, with the range from which other seeds draw."""
    return field(default=float(first), metadata={"range": (least, most)})


@dataclass(frozen=True)
class Features:
    """The measurements and tones of one synthetic face.

    Lengths are in millimetres, and heights count from the line of the eyes. The tones (`skin`, `hair`,
    `iris`, `sclera` and `shirt`) run from 0 for black to 1 for white. `nose_width`, `lips` and `eye_opening`
    are scale factors, and `jaw_squareness` is the exponent in the jaw's outline.
    """

    seed: int
    half_width: float = _trait(71, 67, 77)
    chin: float = _trait(110, 104, 119)
    jaw_squareness: float = _trait(2.4, 2.1, 3.1)
    nose_length: float = _trait(41, 38, 47)
    nose_width: float = _trait(0.95, 0.88, 1.2)
    nose_depth: float = _trait(19, 15, 23)
    socket_depth: float = _trait(7, 4.5, 9)
    mouth_half_width: float = _trait(26, 22, 28)
    lips: float = _trait(1.0, 0.8, 1.3)
    brow_height: float = _trait(20, 17, 22)
    brow_thickness: float = _trait(3.0, 2.4, 4.4)
    brow_arch: float = _trait(3.5, 1.5, 5)
    hairline: float = _trait(64, 52, 74)
    hair_volume: float = _trait(9, 4, 14)
    parting: float = _trait(-24, -35, 35)
    eye_distance: float = _trait(63, 60, 66)
    eye_half_width: float = _trait(14.5, 13, 15.2)
    eye_rise: float = _trait(0.9, 0, 1.8)
    eye_opening: float = _trait(1.0, 0.78, 1.12)
    crease: float = _trait(8.5, 7, 10)
    lashes: float = _trait(1.3, 0.9, 1.7)
    iris_radius: float = _trait(6.1, 5.6, 6.3)
    pupil_radius: float = _trait(2.2, 1.5, 2.8)
    skin: float = _trait(0.76, 0.4, 0.84)
    hair: float = _trait(0.17, 0.07, 0.3)
    iris: float = _trait(0.27, 0.1, 0.42)
    sclera: float = _trait(0.92, 0.8, 0.95)
    shirt: float = _trait(0.3, 0.12, 0.7)
    lopsidedness: float = _trait(0.8, 0.6, 1.3)
    """Positive where the brow, lid and mouth corner on the picture's right are the higher ones."""


@lru_cache(maxsize=256)
def features_of(seed: int) -> Features:
    """Return the face of the person with this `seed`. Seed 0 gives the defaults of `Features`."""
    random = generator(seed, purpose=0)
    if not seed:
        return Features(seed)
    values = {trait.name: random.uniform(*trait.metadata["range"]) for trait in fields(Features)[1:]}
    values["lopsidedness"] *= float(random.choice([-1, 1]))
    # Darker skin goes with darker hair and eyes.
    for name in ("hair", "iris"):
        values[name] *= min(1.0, values["skin"] / 0.75)
    values["sclera"] *= min(1.0, 0.55 + 0.6 * values["skin"])
    return Features(seed, **values)
