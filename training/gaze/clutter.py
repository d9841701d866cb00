"""The pool of things that are not faces."""

from pathlib import Path

import cv2
import numpy as np

from edgegaze.arrays import Array
from training import pointing
from training.gaze import pool


def hair(rng: np.random.Generator) -> Array:
    """A head of straight or curly hair, or a hand's worth of skin, on a neck."""
    noise = rng.normal(0, 1, pool.FACE_PATCH).astype(np.float32)
    across = rng.uniform(0.5, 3)
    strands = cv2.GaussianBlur(noise, (0, 0), across, sigmaY=across * rng.choice([1, 5]))
    texture = 200 * rng.uniform(0.25, 1) ** 2 * np.exp(rng.uniform(0.05, 0.5) * strands / strands.std())
    picture = pointing.clutter(pool.FACE_PATCH, 50, rng, 15).astype(np.float32)
    cv2.rectangle(picture, (30, 60), (66, 96), rng.uniform(40, 200), -1)
    outline = (rng.normal([48, 36], 7).tolist(), rng.uniform([50, 60], [90, 110]).tolist(), rng.normal(0, 15))
    return pointing.blend(
        texture, cv2.ellipse(np.zeros(pool.FACE_PATCH, np.uint8), outline, 255, -1), picture
    )


def photograph_part(path: Path, rng: np.random.Generator) -> Array:
    """A piece of a portrait that is too small or too far to the side to hold the face, at any angle."""
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    bearing, turn = rng.uniform(0, 2 * np.pi, 2)
    centre = np.array([112, 105]) + rng.uniform(60, 100) * np.array([np.cos(bearing), np.sin(bearing)])
    across = rng.uniform(18, 42) * np.array([np.cos(turn), np.sin(turn)])
    padded = cv2.copyMakeBorder(image, *[40] * 4, cv2.BORDER_REFLECT)
    return pool.patch(padded, centre + 40, across, pool.FACE_PATCH, pool.FACE_DENSITY)


def make(fairface: Path, pairs: int, seed: int) -> pool.Pool:
    rng, paths = np.random.default_rng(seed), sorted(fairface.rglob("*.jpg"))
    patches = np.empty((2 * pairs, *pool.FACE_PATCH), np.uint8)
    for row in range(len(patches)):
        if row % 4 == 0:
            picture = pointing.clutter(pool.FACE_PATCH, rng.uniform(10, 70), rng, int(rng.integers(1, 50)))
        elif row % 4 == 1:
            picture = hair(rng)
        else:
            picture = photograph_part(paths[row * len(paths) // len(patches)], rng)
        patches[row] = pointing.to_bytes(picture)
    return pool.Pool(patches.reshape(pairs, 2, *pool.FACE_PATCH), np.full((pairs, 2, 2), np.nan, np.float32))
