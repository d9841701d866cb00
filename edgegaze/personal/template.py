"""This module builds templates: a person's mean face without the eye openings, for aligning to frames.

`kernels.appearance.follow` does the alignment, and defines a pose. A face's coordinates are in eye distances
from the point between the eyes: u to the picture's right, and v down.

A *cell* is one pixel of a resampled crop or grid, as opposed to a pixel of the frame.

A *plan* is a named tuple of the parameters and scratch space that a compiled kernel takes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.errors import InputError
from edgegaze.estimators.checks import adopt_arrays
from edgegaze.kernels.appearance.follow import BLUR_REACH, POSE_SIZE, STRETCH, TemplatePlan, describe
from edgegaze.kernels.imaging.sampling import Canvas, new_canvas
from edgegaze.kernels.support.jit import bind
from edgegaze.vision import pose as poses
from edgegaze.vision.images import any_layout
from edgegaze.vision.network import SHIPPED

COMMON_FACES: Path = SHIPPED.with_name("common-faces.npz")


class Layout(NamedTuple):
    """A grid of square cells over the face, in eye distances. Its numbers are part of the model format."""

    cell: float
    """A cell's side, in eye distances."""
    columns: int
    rows: int
    top: float
    """The v of the grid's upper edge, in eye distances."""
    stiffness: tuple[float, float, float, float]
    """The weights of the prior that holds stretch, shear, turn and nod near zero."""
    side: int = 0
    """-1 or 1 keeps only the half on the picture's left or right, for when the other eye is covered."""

    def points(self) -> Floats:
        """Return (3, rows, columns): each cell's u, v, and a typical face's depth in front of its eyes."""
        u, v = np.meshgrid(
            (np.arange(self.columns) - (self.columns - 1) / 2) * self.cell,
            self.top + (np.arange(self.rows) + 0.5) * self.cell,
        )
        # The depth is a rough model in eye distances: a ridge for the nose, one for the brows, and cheeks
        # that fall away to the sides.
        nose_height = np.interp(v, [-0.3, 0, 0.62, 0.9], [0.03, 0.08, 0.34, 0.08])
        nose = nose_height * np.exp(-0.5 * (u / np.interp(v, [0, 0.7], [0.12, 0.19])) ** 2)
        brow = 0.14 * np.exp(-0.5 * ((v + 0.35) / 0.16) ** 2)
        roundness = 0.25 * (0.25 - u**2) - 0.5 * np.maximum(abs(u) - 0.55, 0) ** 2 * 4
        return np.stack([u, v, nose + brow + roundness]).astype(np.float32)

    def mask(self) -> Floats:
        """Return (rows, columns): 1 on the face, and 0 on the eye openings and where background may show."""
        u, v, _ = self.points()
        # The eye openings are ellipses around u = ±0.5, and the face's outline narrows toward the chin.
        openings = ((abs(u) - 0.5) / 0.21) ** 2 + ((v + 0.01) / 0.12) ** 2 < 1
        mask: Floats = (~openings & (abs(u) < np.interp(v, [0.3, 0.9], [0.8, 0.55]))).astype(np.float32)
        mask[u * self.side < 0] = 0
        mask[:, :BLUR_REACH] = mask[:, -BLUR_REACH:] = 0
        return mask


FINE = Layout(0.05, 36, 21, -0.17, (300.0, 300.0, 10.0, 10.0))
"""The layout that gives the final pose. It stops short of the brows, which move with gaze and expression."""
COARSE = Layout(0.1, 20, 16, -0.6, (1e4, 1e4, 30.0, 30.0))
"""The layout that is aligned first. Its larger cells and stiffer prior converge from farther off."""
LAYOUTS = {
    "coarse": COARSE,
    "fine": FINE,
    "left_half": FINE._replace(side=-1),
    "right_half": FINE._replace(side=1),
}


@cache
def common_components() -> Floats:
    """Return (16, cells): orthonormal directions, in the `FINE` layout, along which all faces vary."""
    with np.load(COMMON_FACES) as arrays:
        return np.asarray(arrays["components"], np.float32)


def face_canvas() -> Canvas:
    """Return new scratch space for sampling a face in any of the `LAYOUTS`."""
    return new_canvas(FINE.columns, FINE.rows)


@dataclass(frozen=True)
class Template:
    """A person's mean face on a grid, with its gradients.

    Making one raises an `InputError` if the arrays do not have the layout's shape.
    """

    layout: Layout
    mean: Floats
    """(rows, columns): the mean of the faces' `features`, scaled to unit variance under the mask."""
    slopes: Floats
    """(2, rows, columns): each cell's change for an eye distance of sampling farther right, and farther
    down."""

    def __post_init__(self) -> None:
        if adopt_arrays(self, mean="RC", slopes="2RC") != {"R": self.layout.rows, "C": self.layout.columns}:
            raise InputError("a template does not have its layout's shape")

    @classmethod
    def learn(cls, layout: Layout, images: Sequence[Bytes], at: Sequence[Array]) -> "Template":
        """Return the template in `layout` that averages the faces in uint8 `images`, each `at` its pose."""
        shape = (layout.rows, layout.columns)

        def average(step: Array) -> Array:
            """Return the faces' mean features (rows, columns), with each pose moved by `step` (8,)."""
            moved = [poses.moved(pose, step) for pose in at]
            return np.reshape(features(layout, images, moved).mean(axis=0), shape)

        mean = average(np.zeros(POSE_SIZE))
        scale = np.sqrt(layout.mask().sum() / max((mean**2).sum(), 1e-9))
        # Differences between cells would flatten the slopes of fine detail, so the faces are sampled anew.
        nudge = 0.4 * layout.cell
        slopes = [(average(step) - average(-step)) / (2 * nudge) for step in nudge * np.eye(2, POSE_SIZE)]
        return cls(layout, (mean * scale).astype(np.float32), (np.array(slopes) * scale).astype(np.float32))

    def mirrored(self) -> "Template":
        """Return the template of this face's mirror image."""
        flip = np.array([-1, 1], np.float32)[:, None, None]
        return Template(self.layout, self.mean[:, ::-1], self.slopes[:, :, ::-1] * flip)

    def plan(self) -> TemplatePlan:
        """Return the precomputed steps and the scratch space for aligning this template.

        The method is inverse-compositional Lucas-Kanade (Baker and Matthews, "Lucas-Kanade 20 Years On: A
        Unifying Framework"), with a prior on the pose's last four entries.
        """
        blank = blank_plan(self.layout)
        u, v, depth = blank.points.astype(float)
        mean, (right, down) = self.mean.ravel(), self.slopes.reshape(2, -1)
        # Each pair is the cells' motion (du, dv) for one entry of a pose: x, y, size, roll, stretch, shear,
        # turn and nod.
        motions = [(1, 0), (0, 1), (u, v), (-v, u), (0, v), (v, 0), (depth, 0), (0, depth)]
        jacobian = np.array([right * du + down * dv for du, dv in motions], float)
        jacobian -= np.outer(jacobian @ mean, mean) / max(mean @ mean, 1e-9)
        prior = np.diag(np.r_[np.full(STRETCH, 1e-3), self.layout.stiffness])
        inverse = np.linalg.inv(jacobian @ jacobian.T + prior)
        return blank._replace(
            mean=np.ascontiguousarray(mean),
            descent=(inverse @ jacobian).astype(np.float32),
            pull=np.ascontiguousarray((inverse @ prior)[:, STRETCH:], np.float32),
        )


class Templates(NamedTuple):
    """A person's templates, one for each of the `LAYOUTS`. A half serves when the other eye is covered."""

    coarse: Template
    fine: Template
    left_half: Template
    right_half: Template


def features(layout: Layout, images: Sequence[Bytes], at: Sequence[Array]) -> Floats:
    """Return the faces in I `images`, each `at` its pose, as a template compares them.

    The result is (I, N), for the N cells of the `layout`, with the lighting removed.
    """
    plan, canvas = blank_plan(layout), face_canvas()
    sample = bind(describe, any_layout(), plan, np.zeros(POSE_SIZE), canvas)
    rows = np.empty((len(images), len(plan.mean)), np.float32)
    for row, image, pose in zip(rows, images, at, strict=True):
        sample(image, plan, pose, canvas)
        row[:] = plan.features
    return rows


def blank_plan(layout: Layout) -> TemplatePlan:
    """Return a plan with the `layout`'s grid and mask and an all-zero template, which can sample a face."""
    mask, count, window = layout.mask(), layout.rows * layout.columns, 2 * BLUR_REACH + 1
    neighbours = cv2.boxFilter(mask, -1, (window, window), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return TemplatePlan(
        points=layout.points().reshape(3, count),
        mask=np.stack([mask, mask / np.maximum(neighbours, 1)]).reshape(2, count),
        mean=np.zeros(count, np.float32),
        descent=np.zeros((POSE_SIZE, count), np.float32),
        pull=np.zeros((POSE_SIZE, 4), np.float32),
        columns=layout.columns,
        cell=layout.cell,
        features=np.zeros(count, np.float32),
        work=np.zeros((2, count + 2 * BLUR_REACH * layout.columns), np.float32),
        step=np.zeros(POSE_SIZE, np.float32),
    )
