"""This module cuts out the eyes, in the same way for training and for tracking.

A *cell* is one pixel of a resampled crop or grid, as opposed to a pixel of the frame.
"""

from dataclasses import dataclass

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.errors import InputError
from edgegaze.kernels.appearance.eyes import (
    COLUMNS,
    EYE_WIDTH,
    IRIS_RADIUS,
    ROWS,
    CropPlan,
    PupilPlan,
    crop_eyes,
)
from edgegaze.kernels.appearance.follow import POSE_SIZE, STRETCH, A, X, Y
from edgegaze.kernels.imaging.normalise import normalise_rows, trends_of
from edgegaze.kernels.imaging.sampling import Canvas, cut, new_canvas
from edgegaze.kernels.pupil import pupil_scratch
from edgegaze.kernels.support.jit import bind
from edgegaze.vision.images import any_layout

WIDTH = 0.68
"""The default crop's width, in eye distances. Raising it takes in more skin, at a lower resolution."""
HEIGHT = 0.42
"""The default crop's height, in eye distances. Raising it takes in more of the brow and the cheek."""
MAX_COLUMNS = 128
"""The most columns of a crop. Raising it allows larger and slower models."""
MAX_ROWS = 64
"""The most rows of a crop. Raising it does the same."""
PUPIL_SEARCH = (24, 48)
"""The rows and columns of the crop in which the pupil is located. Raising them is finer, and slower."""


@dataclass(frozen=True)
class Crop:
    """The geometry of an eye crop: `columns` by `rows` cells over `width` by `height` eye distances.

    Raises an `InputError` for a size that is out of range.
    """

    columns: int = COLUMNS
    rows: int = ROWS
    width: float = WIDTH
    height: float = HEIGHT
    logarithmic: bool = True
    """Whether normalising takes the logarithm and removes a quadratic surface, and not only the mean."""
    pupil_centred: bool = False
    """Whether the crop is centred on the pupil instead of the eye."""

    def __post_init__(self) -> None:
        sides = (self.columns, MAX_COLUMNS), (self.rows, MAX_ROWS)
        if not all(isinstance(side, int) and 4 <= side <= most for side, most in sides):
            raise InputError(
                f"a crop must be 4x4 to {MAX_COLUMNS}x{MAX_ROWS}, not {self.columns}x{self.rows}"
            )
        if not (0 < self.width <= 2 and 0 < self.height <= 2):
            raise InputError("a crop must cover between 0 and 2 eye distances")

    @property
    def pixels(self) -> int:
        """K, the number of cells in the crop."""
        return self.columns * self.rows

    def trends(self) -> Floats:
        """Return the orthonormal rows (T, K) of the lighting trends that normalising removes."""
        return trends_of(self.columns, self.rows, sloped=self.logarithmic)

    def normalised(self, crops: Array) -> Floats:
        """Return vectors (..., K) from `crops` (..., rows, columns), without trends and of unit variance."""
        pixels = np.array(crops, np.float32, order="C").reshape(-1, self.pixels)
        vectors = np.empty_like(pixels)
        normalise_rows(pixels, self.trends(), vectors)
        return vectors.reshape(*crops.shape[:-2], self.pixels)

    def plan(self, eyes: int) -> CropPlan:
        """Return the buffers with which the kernel `crop_eyes` cuts 1 or 2 `eyes`."""
        crops = np.zeros((eyes, self.rows, self.columns), np.float32)
        return CropPlan(crops, float(self.width), float(self.height), np.zeros((eyes, 2, 2)))

    def pupil_plan(self) -> PupilPlan | None:
        """Return the buffers for locating the pupil, or None if the crop is not centred on it."""
        if not self.pupil_centred:
            return None
        scratch = pupil_scratch(*PUPIL_SEARCH, IRIS_RADIUS / EYE_WIDTH * PUPIL_SEARCH[1])
        return PupilPlan(np.zeros(PUPIL_SEARCH, np.float32), scratch, np.zeros(2, np.float32))

    def canvas(self) -> Canvas:
        """Return scratch space for sampling this crop, the pupil search, and a face's narrower template."""
        side = max(self.columns, 2 * self.rows, PUPIL_SEARCH[1])
        return new_canvas(side, side)


class Sampler:
    """Area-averages any rectangle of a picture into `columns` by `rows` cells."""

    def __init__(self, columns: int, rows: int) -> None:
        self._canvas = new_canvas(columns, rows)
        self._cells = np.zeros((rows, columns), np.float32)

    def __call__(self, image: Bytes, centre: complex, across: complex, down: complex | None = None) -> Floats:
        """Return the cells (rows, columns) of a rectangle in `image`, valid until the next call.

        `centre` is its middle, and `across` and `down` are its sides, all as x + iy in pixels. Without
        `down`, the cells are square.
        """
        rows, columns = self._cells.shape
        down = 1j * across * (rows / columns) if down is None else down
        sides = (across.real, across.imag), (down.real, down.imag)
        cut(image, (centre.real, centre.imag), *sides, self._canvas, self._cells)
        return self._cells


class Cutter:
    """Cuts the `crop` of 1 or 2 `eyes` outside the tracker's per-frame call, with the same kernel."""

    def __init__(self, crop: Crop, eyes: int = 2) -> None:
        self._plan, self._pupil, self._canvas = crop.plan(eyes), crop.pupil_plan(), crop.canvas()
        self._cut = bind(crop_eyes, any_layout(), np.zeros(POSE_SIZE), self._plan, self._pupil, self._canvas)

    def __call__(self, image: Bytes, pose: Array, corner_errors: Array | float = 0.0) -> Floats:
        """Return new crops (eyes, rows, columns) of the face at `pose` (8,) in a grey `image`.

        `corner_errors` displaces each crop's two ends, in crop widths, and is broadcast to (eyes, 2, 2).
        """
        self._plan.corner_errors[:] = corner_errors
        self._cut(image, pose, self._plan, self._pupil, self._canvas)
        return self._plan.crops.copy()


def has_eye_shape(shape: tuple[int, ...]) -> bool:
    """Return whether a picture of this `shape` (height, width) is small and wide, as a ready-cut eye is."""
    return 1.5 * shape[0] <= shape[1] <= 256 and shape[0] <= 128


def whole_picture(shape: tuple[int, ...]) -> Array:
    """Return the pose (8,) at which the default crop of one eye covers a whole picture of this `shape`."""
    pose = np.zeros(POSE_SIZE)
    pose[[X, Y, A]] = (shape[1] - 1) / 2, (shape[0] - 1) / 2, shape[1] / WIDTH
    pose[STRETCH] = shape[0] / (pose[A] * HEIGHT) - 1
    return pose
