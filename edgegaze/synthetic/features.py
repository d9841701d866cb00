"""The measurements and tones that tell one synthetic person from another."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edgegaze.errors import InputError


def generator(seed: int, purpose: int) -> np.random.Generator:
    """Random numbers that are unrelated to those of the same seed for another purpose."""
    if seed < 0:
        raise InputError(f"a seed must be 0 or more, not {seed}")
    return np.random.default_rng([seed, purpose])


@dataclass(frozen=True)
class Features:
    """Lengths are millimetres, heights count from the line of the eyes, and tones run from 0 to 1."""

    seed: int
    half_width: float
    chin: float
    jaw_squareness: float
    nose_length: float
    nose_width: float
    nose_depth: float
    socket_depth: float
    mouth_half_width: float
    lips: float
    brow_height: float
    brow_thickness: float
    brow_arch: float
    hairline: float
    hair_volume: float
    parting: float
    eye_distance: float
    eye_half_width: float
    eye_rise: float
    eye_opening: float
    crease: float
    lashes: float
    iris_radius: float
    pupil_radius: float
    skin: float
    hair: float
    iris: float
    sclera: float
    shirt: float
    lopsidedness: float
    """Positive where the brow, lid and mouth corner on the picture's right are the higher ones."""


# The first person's value, then the least and the most of everyone else's.
RANGES = {
    "half_width": (71, 67, 77),
    "chin": (110, 104, 119),
    "jaw_squareness": (2.4, 2.1, 3.1),
    "nose_length": (41, 38, 47),
    "nose_width": (0.95, 0.88, 1.2),
    "nose_depth": (19, 15, 23),
    "socket_depth": (7, 4.5, 9),
    "mouth_half_width": (26, 22, 28),
    "lips": (1.0, 0.8, 1.3),
    "brow_height": (20, 17, 22),
    "brow_thickness": (3.0, 2.4, 4.4),
    "brow_arch": (3.5, 1.5, 5),
    "hairline": (64, 52, 74),
    "hair_volume": (9, 4, 14),
    "parting": (-24, -35, 35),
    "eye_distance": (63, 60, 66),
    "eye_half_width": (14.5, 13, 15.2),
    "eye_rise": (0.9, 0, 1.8),
    "eye_opening": (1.0, 0.78, 1.12),
    "crease": (8.5, 7, 10),
    "lashes": (1.3, 0.9, 1.7),
    "iris_radius": (6.1, 5.6, 6.3),
    "pupil_radius": (2.2, 1.5, 2.8),
    "skin": (0.76, 0.4, 0.84),
    "hair": (0.17, 0.07, 0.3),
    "iris": (0.27, 0.1, 0.42),
    "sclera": (0.92, 0.8, 0.95),
    "shirt": (0.3, 0.12, 0.7),
    "lopsidedness": (0.8, 0.6, 1.3),
}


@lru_cache(maxsize=256)
def features_of(seed: int) -> Features:
    random = generator(seed, purpose=0)
    first, least, most = np.array(list(RANGES.values())).T
    values = dict(
        zip(RANGES, map(float, np.asarray(random.uniform(least, most)) if seed else first), strict=True)
    )
    if seed:
        values["lopsidedness"] *= float(random.choice([-1, 1]))
        # Darker skin goes with darker hair and eyes.
        for name in ("hair", "iris"):
            values[name] *= min(1.0, values["skin"] / 0.75)
        values["sclera"] *= min(1.0, 0.55 + 0.6 * values["skin"])
    return Features(seed, **values)
