"""Pools of labelled patches, from which training cuts its crops.

A patch is upright, centred where its crop belongs, and wider than the crop. Lengths are in face sizes
(the eye distance over the cosine of the head's yaw), with y down. Angles are radians, right and up. NaN is
unknown. An eye on the picture's right is stored mirrored, with its labels.
"""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numba import vectorize

from edgegaze.arrays import Array, Bytes
from edgegaze.files import replacing

EYE_PATCH, EYE_DENSITY = (64, 84), 72
FACE_PATCH, FACE_DENSITY = (96, 96), 30
"""Rows and columns, and pixels to a face size."""
FACE_DROP = 0.3
HELD_OUT = 0.1
"""The share of each pool that training never sees."""

MIRROR = np.array([[1, 1], [-1, 1]])
"""From a face's pair of angles to its two eyes', and back."""

EYE_LABELS = np.dtype(
    [
        ("gaze", "f4", 2),
        ("noise", "f4"),  # The standard deviation of the gaze label's own error.
        ("head", "f4", 2),
        ("openness", "f4"),
        ("marks", "f4", 4),  # The iris's x and y, and the y of the upper and the lower lid.
        ("visible", "f4"),  # 0 behind dark glasses or a hand, and otherwise 1.
        ("spectacles", "f4"),  # The chance that the patch shows any.
    ]
)


class Pool(NamedTuple):
    patches: Bytes
    """(N, V, h, w): two eyes of one person, or two or more views of one face."""
    labels: Array
    """`EYE_LABELS` (N, 2), or the heads' yaw and pitch (N, V, 2)."""

    def save(self, work: Path, name: str) -> None:
        for part, array in self._asdict().items():
            with replacing(work / f"{name}-{part}.npy") as scratch:
                np.save(scratch, array)

    @staticmethod
    def exists(work: Path, *names: str) -> bool:
        return all((work / f"{name}-labels.npy").exists() for name in names)

    @classmethod
    def load(cls, work: Path, name: str) -> "Pool":
        patches, labels = (np.load(work / f"{name}-{part}.npy", mmap_mode="c") for part in cls._fields)
        return cls(np.asarray(patches), np.array(labels))

    def part(self, *, held_out: bool) -> "Pool":
        """The held-out part is the pool's start."""
        edge = int(HELD_OUT * len(self.labels))
        rows = slice(edge) if held_out else slice(edge, None)
        return Pool(self.patches[rows], self.labels[rows])

    def sharpness(self) -> Array:
        """(N,): each pair of eyes' rank, from 0 for the most blurred to 1."""
        rows = self.patches[:, :, 26:38:2, 26:58].astype(np.int16)
        bends = np.abs(rows[..., 4:] - 2 * rows[..., 2:-2] + rows[..., :-4]).mean(axis=(1, 2, 3))
        return np.asarray(bends.argsort().argsort() / len(bends))


def patch(image: Array, centre: Array, across: Array, shape: tuple[int, int], density: int) -> Bytes:
    """`across` is one face size long, in pixels, and points along the eyes."""
    axes = np.array([[across[0], -across[1]], [across[1], across[0]]]) / density
    step = float(np.hypot(*axes[0]))
    if step > 1.4:
        image = cv2.GaussianBlur(image, (0, 0), 0.29 * np.sqrt(step**2 - 1))
    matrix = np.column_stack([axes, centre - axes @ (np.array(shape[::-1]) - 1) / 2])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(image, matrix, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
    )


def eye_patches(image: Array, eyes: Array, across: Array) -> Bytes:
    """(2, h, w) from the eyes' centres (2, xy), the picture's left first."""
    left, right = (patch(image, eye, across, EYE_PATCH, EYE_DENSITY) for eye in eyes)
    return np.stack([left, right[:, ::-1]])


def face_patch(image: Array, eyes: Array, across: Array) -> Bytes:
    centre = eyes.mean(axis=0) + FACE_DROP * np.array([-across[1], across[0]])
    return patch(image, centre, across, FACE_PATCH, FACE_DENSITY)


@vectorize(cache=True)
def openness_of(gap: float, pitch_in_head: float) -> float:
    """From the gap between the lids, allowing for how they narrow when an open eye looks down."""
    return min(max(gap / 0.13 / min(max(1 + 0.7 * pitch_in_head, 0.6), 1), 0), 1.5)


def direction(yaw: float, pitch: float) -> Array:
    """The unit vector, with x right, y up and z toward the camera."""
    return np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])


def rotation(yaw: float, pitch: float) -> Array:
    """(3, 3): turns z to `direction`, and keeps x level."""
    forward, right = direction(yaw, pitch), direction(yaw + np.pi / 2, 0)
    return np.column_stack([right, direction(yaw, pitch + np.pi / 2), forward])


def angles(vectors: Array) -> Array:
    """(..., 2): the inverse of `direction`."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], axis=-1)


def random_pose(rng: np.random.Generator) -> tuple[Array, Array]:
    """A head's yaw and pitch, and the eyes' within the head. Most are of someone who sits at a screen."""
    while True:
        if rng.random() < 0.6:
            head = rng.normal([0, -2], [19, 12])
            within = rng.uniform([-28, -30], [28, 14]) - head
        else:
            head, within = rng.normal([0, -4], [27, 19]), rng.normal([0, -3], [19, 15])
        if np.all(np.abs(head) < [62, 42]) and np.hypot(*((within - [0, -6]) / [48, 35])) < 1:
            return np.radians(head), np.radians(within)
