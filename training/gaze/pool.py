"""This module stores and cuts the labelled patches from which training takes its crops.

A *patch* is an upright grey picture of an eye or a face, centred where its crop belongs and wider than the
crop. A *pool* is a named set of patches with their labels, kept in the working folder `work`.

Lengths are in *face sizes* (the eye distance over the cosine of the head's yaw), with y down. Angles are
radians, positive to the right and up. NaN is unknown. An eye on the picture's right is stored mirrored, and
so are its labels.
"""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numba import vectorize

from edgegaze.arrays import Array, Bytes
from edgegaze.files import replacing

EYE_PATCH = (64, 84)
"""Rows and columns of an eye patch. Raising them leaves more room for a misplaced crop."""
EYE_DENSITY = 72
"""Pixels per face size in an eye patch. Raising it keeps more detail and less of the surroundings."""
FACE_PATCH = (96, 96)
"""Rows and columns of a face patch. Raising them leaves more room for a misplaced crop."""
FACE_DENSITY = 30
"""Pixels per face size in a face patch. Raising it keeps more detail and less of the surroundings."""
FACE_DROP = 0.3
"""Face sizes from the point between the eyes down to a face patch's centre. Raising it shows more chin."""
HELD_OUT = 0.1
"""The share of each pool that training never sees. Raising it leaves less to train on."""

MIRROR = np.array([[1, 1], [-1, 1]])
"""(2 eyes, 2): multiplying by it turns a face's yaw and pitch into those of its two stored eyes, and back."""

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
"""One eye's labels. `gaze` and `head` are yaw and pitch. `openness` is 0 when shut and about 1 when open.
`marks` are in face sizes from the patch's centre."""


class Pool(NamedTuple):
    """A set of patches and their labels, with one row for each person or face."""

    patches: Bytes
    """(N, V, h, w) grey levels: a row has a face's two eyes, two views of one eye, or V views of one face."""
    labels: Array
    """`EYE_LABELS` (N, 2), or the heads' yaw and pitch (N, V, 2)."""

    def save(self, work: Path, name: str) -> None:
        """Write the pool to the folder `work`, as NAME-patches.npy and then NAME-labels.npy."""
        for part, array in self._asdict().items():
            with replacing(work / f"{name}-{part}.npy") as scratch:
                np.save(scratch, array)

    @staticmethod
    def exists(work: Path, *names: str) -> bool:
        """Return whether every pool in `names` has been saved in the folder `work`."""
        return all((work / f"{name}-labels.npy").exists() for name in names)

    @classmethod
    def load(cls, work: Path, name: str) -> "Pool":
        """Return the pool saved as `name` in `work`. Its patches are memory-mapped, copy-on-write."""
        patches, labels = (np.load(work / f"{name}-{part}.npy", mmap_mode="c") for part in cls._fields)
        return cls(np.asarray(patches), np.array(labels))

    def part(self, *, held_out: bool) -> "Pool":
        """Return the held-out rows, which are the first `HELD_OUT` of the pool, or else the others."""
        edge = int(HELD_OUT * len(self.labels))
        rows = slice(edge) if held_out else slice(edge, None)
        return Pool(self.patches[rows], self.labels[rows])

    def sharpness(self) -> Array:
        """Return each eye pair's rank in sharpness, (N,), from 0 for the most blurred to nearly 1.

        Sharpness is the mean absolute second difference along rows through the middle of the eyes.
        """
        rows = self.patches[:, :, 26:38:2, 26:58].astype(np.int16)
        bends = np.abs(rows[..., 4:] - 2 * rows[..., 2:-2] + rows[..., :-4]).mean(axis=(1, 2, 3))
        return np.asarray(bends.argsort().argsort() / len(bends))


def patch(image: Array, centre: Array, across: Array, shape: tuple[int, int], density: int) -> Bytes:
    """Return an upright patch of `image`, which is blurred first if it must shrink much.

    centre: x and y of the patch's centre, in the image's pixels
    across: the vector in pixels that points along the line of the eyes and is one face size long
    shape: the patch's rows and columns
    density: the patch's pixels per face size
    """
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
    """Return both eyes' patches, (2, h, w), with the second mirrored.

    `eyes` (2, 2) holds the eyes' x and y in pixels, the picture's left eye first. `across` is as in `patch`.
    """
    left, right = (patch(image, eye, across, EYE_PATCH, EYE_DENSITY) for eye in eyes)
    return np.stack([left, right[:, ::-1]])


def face_patch(image: Array, eyes: Array, across: Array) -> Bytes:
    """Return the face's patch, (h, w). The parameters are as in `eye_patches`."""
    centre = eyes.mean(axis=0) + FACE_DROP * np.array([-across[1], across[0]])
    return patch(image, centre, across, FACE_PATCH, FACE_DENSITY)


@vectorize(cache=True)
def openness_of(gap: float, pitch_in_head: float) -> float:
    """Return an eye's openness, from 0 (shut) to 1.5, given the `gap` between its lids in face sizes.

    A usual gap of 0.13 gives 1. The lids narrow when an open eye looks down, so a smaller gap is expected
    where `pitch_in_head`, the eye's pitch relative to the head in radians, is negative.
    """
    return min(max(gap / 0.13 / min(max(1 + 0.7 * pitch_in_head, 0.6), 1), 0), 1.5)


def direction(yaw: float, pitch: float) -> Array:
    """Return the unit vector (3,) of a yaw and pitch, with x right, y up and z toward the camera."""
    return np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])


def rotation(yaw: float, pitch: float) -> Array:
    """Return the rotation (3, 3) that turns z to `direction(yaw, pitch)` and keeps x level."""
    forward, right = direction(yaw, pitch), direction(yaw + np.pi / 2, 0)
    return np.column_stack([right, direction(yaw, pitch + np.pi / 2), forward])


def angles(vectors: Array) -> Array:
    """Return the yaw and pitch (..., 2) of `vectors` (..., 3). This is the inverse of `direction`."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], axis=-1)


def random_pose(rng: np.random.Generator) -> tuple[Array, Array]:
    """Return a random head's yaw and pitch, and those of its eyes relative to it, in radians.

    Most are of someone who sits at a screen.
    """
    while True:
        if rng.random() < 0.6:
            head = rng.normal([0, -2], [19, 12])
            within = rng.uniform([-28, -30], [28, 14]) - head
        else:
            head, within = rng.normal([0, -4], [27, 19]), rng.normal([0, -3], [19, 15])
        if np.all(np.abs(head) < [62, 42]) and np.hypot(*((within - [0, -6]) / [48, 35])) < 1:
            return np.radians(head), np.radians(within)
