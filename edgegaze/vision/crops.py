"""How the eyes are cut out, the same in training and in tracking."""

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

WIDTH, HEIGHT = 0.68, 0.42
MAX_COLUMNS, MAX_ROWS = 128, 64
PUPIL_SEARCH = (24, 48)


@dataclass(frozen=True)
class Crop:
    """`columns` by `rows` cells over `width` by `height` eye distances, centred on an eye or its pupil."""

    columns: int = COLUMNS
    rows: int = ROWS
    width: float = WIDTH
    height: float = HEIGHT
    logarithmic: bool = True
    pupil_centred: bool = False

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
        return self.columns * self.rows

    def trends(self) -> Floats:
        return trends_of(self.columns, self.rows, sloped=self.logarithmic)

    def normalised(self, crops: Array) -> Floats:
        """Vectors (..., K) from crops (..., rows, columns)."""
        pixels = np.array(crops, np.float32, order="C").reshape(-1, self.pixels)
        vectors = np.empty_like(pixels)
        normalise_rows(pixels, self.trends(), vectors)
        return vectors.reshape(*crops.shape[:-2], self.pixels)

    def plan(self, eyes: int) -> CropPlan:
        crops = np.zeros((eyes, self.rows, self.columns), np.float32)
        return CropPlan(crops, float(self.width), float(self.height), np.zeros((eyes, 2, 2)))

    def pupil_plan(self) -> PupilPlan | None:
        if not self.pupil_centred:
            return None
        scratch = pupil_scratch(*PUPIL_SEARCH, IRIS_RADIUS / EYE_WIDTH * PUPIL_SEARCH[1])
        return PupilPlan(np.zeros(PUPIL_SEARCH, np.float32), scratch, np.zeros(2, np.float32))

    def canvas(self) -> Canvas:
        """Large enough for this crop and the pupil search, and so for a face's narrower template."""
        side = max(self.columns, 2 * self.rows, PUPIL_SEARCH[1])
        return new_canvas(side, side)


class Sampler:
    """Area-averages any rectangle of a picture into `columns` by `rows` cells."""

    def __init__(self, columns: int, rows: int) -> None:
        self._canvas = new_canvas(columns, rows)
        self._cells = np.zeros((rows, columns), np.float32)

    def __call__(self, image: Bytes, centre: complex, across: complex, down: complex | None = None) -> Floats:
        """The cells around `centre`, valid until the next call. Points and sides are x + iy.

        Without `down`, the cells are square.
        """
        rows, columns = self._cells.shape
        down = 1j * across * (rows / columns) if down is None else down
        sides = (across.real, across.imag), (down.real, down.imag)
        cut(image, (centre.real, centre.imag), *sides, self._canvas, self._cells)
        return self._cells


class Cutter:
    """Cuts crops outside the tracker's per-frame call, with the kernel that it uses."""

    def __init__(self, crop: Crop, eyes: int = 2) -> None:
        self._plan, self._pupil, self._canvas = crop.plan(eyes), crop.pupil_plan(), crop.canvas()
        self._cut = bind(crop_eyes, any_layout(), np.zeros(POSE_SIZE), self._plan, self._pupil, self._canvas)

    def __call__(self, image: Bytes, pose: Array, corner_errors: Array | float = 0.0) -> Floats:
        """(eyes, rows, columns) from a grey image."""
        self._plan.corner_errors[:] = corner_errors
        self._cut(image, pose, self._plan, self._pupil, self._canvas)
        return self._plan.crops.copy()


def has_eye_shape(shape: tuple[int, ...]) -> bool:
    """Whether a picture is small and wide, as a ready-cut eye is."""
    return 1.5 * shape[0] <= shape[1] <= 256 and shape[0] <= 128


def whole_picture(shape: tuple[int, ...]) -> Array:
    """The pose at which the default crop of a single eye is the whole of a ready-cut picture."""
    pose = np.zeros(POSE_SIZE)
    pose[[X, Y, A]] = (shape[1] - 1) / 2, (shape[0] - 1) / 2, shape[1] / WIDTH
    pose[STRETCH] = shape[0] / (pose[A] * HEIGHT) - 1
    return pose
