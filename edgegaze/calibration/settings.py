"""This module defines the choices that a user can make in training, and each method's defaults.

"The paper" is Ono, Okabe and Sato, "Gaze estimation from low resolution images".
"""

from dataclasses import dataclass

from edgegaze.errors import InputError
from edgegaze.estimators import Bilinear, Estimator, Kernel, MinNorm, Pca
from edgegaze.estimators.checks import checked_amount
from edgegaze.kernels.appearance.eyes import COLUMNS, EYE_HEIGHT, EYE_WIDTH, ROWS
from edgegaze.personal.model import JOINT_METHODS, METHODS
from edgegaze.vision.crops import HEIGHT, WIDTH, Crop

PAPER_CROPS = ((12, 4), (24, 8), (48, 16))
"""The crops (columns, rows) of Ono, Okabe and Sato, which `bilinear` and `pca` take."""
CORNER_TO_CORNER = 0.48
"""The width of the `PAPER_CROPS` on a face, in eye distances. Raising it takes in skin beyond the eye
corners.
"""
PAPER_STEP = 1 / 12
"""The paper's displacement of an eye corner, in crop widths. Raising it trains for larger cropping errors."""
MANY_TARGETS = 25
"""The number of targets from which the bilinear model's default gaze rank is 4 instead of 3. With fewer, a
fourth component is mostly noise. Raising it uses rank 3 for larger calibrations too.
"""
MOST_CENTRES = 4096
"""The most Gaussian centres that a user may ask for. Raising it allows slower and larger fits."""
MOST_KERNEL_PIXELS = 1024
"""The most pixels in a crop for the kernel estimator. Raising it allows slower and larger fits."""
# Each setting, and the methods that have it.
_METHODS_OF_SETTING = {
    "pupil_centred": ("min-norm",),
    "dimensions": ("network", "kernel", "min-norm", "pca"),
    "centres": ("network", "kernel"),
    "gaze_rank": ("bilinear",),
    "positioning_rank": ("bilinear",),
    "step": ("bilinear", "pca"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of a fit, which docs/calibration.md describes. None leaves the choice to the method.

    Raises an `InputError` for a value that is out of range, or a setting that the method does not have.
    """

    method: str = "network"
    """`network`, `kernel`, `bilinear`, `min-norm` or `pca`."""
    input: str | None = None
    """"face" for whole faces, "eye" for crops of one eye, or None to judge by the first picture."""
    crop: tuple[int, int] | None = None
    """The eye crop's columns and rows."""
    pupil_centred: bool = False
    """Whether the crop is centred on the pupil instead of the eye."""
    dimensions: int | None = None
    """The size of the subspace that the crops are projected into."""
    centres: int | None = None
    """The number of the kernel estimator's Gaussians."""
    gaze_rank: int | None = None
    """The number of the bilinear model's gaze components."""
    positioning_rank: int | None = None
    """The number of the bilinear model's components for errors in placing the crop."""
    step: float | None = None
    """The eye corners' displacement in training, in multiples of `PAPER_STEP`: above 0, and up to 3."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"unknown method {self.method!r}: choose {', '.join(METHODS)}")
        if self.input not in (None, "face", "eye"):
            raise InputError(f"unknown input {self.input!r}: choose face or eye")
        for name, methods in _METHODS_OF_SETTING.items():
            if (
                getattr(self, name) is not None
                and getattr(self, name) is not False
                and self.method not in methods
            ):
                raise InputError(f"{name.replace('_', '-')} is a setting of {', '.join(methods)} only")
        if self.step is not None and not 0 < checked_amount("the step", self.step) <= 3:
            raise InputError(f"the step must be above 0 and at most 3 of the paper's, not {self.step}")
        if self.crop is not None and not (isinstance(self.crop, tuple | list) and len(self.crop) == 2):
            raise InputError(f"a crop is a width and a height, such as (24, 8), not {self.crop!r}")
        pixels = self.crop_for(2).pixels
        estimator = self.estimator()
        estimator.check_parameters()
        if isinstance(estimator, Bilinear):
            estimator.check_ranks(pixels, estimator.gaze_rank, estimator.positioning_rank)
        if isinstance(estimator, Kernel) and (
            estimator.centres > MOST_CENTRES or pixels > MOST_KERNEL_PIXELS
        ):
            raise InputError(
                f"kernel takes up to {MOST_CENTRES} centres and {MOST_KERNEL_PIXELS} pixels a crop"
            )

    @property
    def is_joint(self) -> bool:
        """Whether the method regresses on both eyes together, and not on each apart."""
        return self.method in JOINT_METHODS

    def crop_for(self, eyes: int) -> Crop:
        """Return the eye crop for pictures of a face (`eyes` is 2) or of one eye (1).

        Raises an `InputError` for a size that the method does not take.
        """
        if self.is_joint:
            columns, rows = self.crop or ((128, 64) if self.pupil_centred else (COLUMNS, ROWS))
            sides = (EYE_WIDTH, EYE_HEIGHT) if self.pupil_centred and eyes == 2 else (WIDTH, HEIGHT)
            return Crop(columns, rows, *sides, pupil_centred=self.pupil_centred)
        columns, rows = self.crop or PAPER_CROPS[0]
        if (columns, rows) not in PAPER_CROPS:
            raise InputError(f"{self.method} takes the crops 12x4, 24x8 and 48x16, not {columns}x{rows}")
        width, height = (CORNER_TO_CORNER, CORNER_TO_CORNER / 3) if eyes == 2 else (WIDTH, HEIGHT)
        return Crop(columns, rows, width, height, logarithmic=False)

    def corner_step(self, eyes: int) -> float:
        """Return the eye corners' displacement in training, in crop widths, for 1 or 2 `eyes`.

        A tracked face is placed more exactly than the paper's eyes, so by default it takes half the step.
        """
        return PAPER_STEP * (self.step or 1 / eyes)

    def estimator(self, *, single: bool = False, head_moved: bool = False, targets: int = 0) -> Estimator:
        """Return an unfitted estimator for the method.

        single: whether it is the fall-back on one eye of two, for which a kernel estimator is kept small
        head_moved: whether the head moved in calibration, for which a kernel estimator is made larger
        targets: the number of distinct targets, which sets the bilinear model's default gaze rank
        """
        if METHODS[self.method] is Kernel:
            # Each pair is a number of centres and a number of dimensions.
            moving = (1024, 48) if self.method == "kernel" else (512, 48)
            centres, dimensions = (128, 24) if single else moving if head_moved else (384, 32)
            chosen = {} if single else self._given("centres", "dimensions")
            return Kernel(**{"centres": centres, "dimensions": dimensions, **chosen}, width=1.4)
        if self.method == "bilinear":
            return Bilinear(
                **{
                    "gaze_rank": 3 if targets < MANY_TARGETS else 4,
                    **self._given("gaze_rank", "positioning_rank"),
                }
            )
        return (MinNorm if self.method == "min-norm" else Pca)(**self._given("dimensions"))

    def _given(self, *names: str) -> dict[str, int]:
        """Return those of the named settings that are not None, by name."""
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}
