"""This module defines the pointer's settings. It is light to import, as the command line's help needs it."""

from dataclasses import dataclass, replace
from enum import StrEnum

from edgegaze.errors import InputError
from edgegaze.personal.events import DWELL_SECONDS, Area

SMOOTHING_SECONDS = 0.4
"""The default time constant of smoothing, in seconds. Raising it steadies the pointer, and adds lag."""
MOST_SMOOTHING = 5.0
"""The longest time constant that a user may ask for, in seconds."""


class Click(StrEnum):
    """The gesture that clicks: a dwell of the gaze, or a long blink."""

    DWELL = "dwell"
    BLINK = "blink"


class Corner(StrEnum):
    """A corner of the screen."""

    TOP_LEFT = "top-left"
    TOP_RIGHT = "top-right"
    BOTTOM_LEFT = "bottom-left"
    BOTTOM_RIGHT = "bottom-right"


@dataclass(frozen=True)
class PointerSettings:
    """What a user asks of the pointer.

    Raises an `InputError` if `smoothing` is out of range, or if a setting that needs `moves` comes without
    it.
    """

    moves: bool = False
    """Whether the gaze moves the pointer."""
    click: Click | None = None
    dwell_seconds: float = DWELL_SECONDS
    smoothing: float = SMOOTHING_SECONDS
    """The time constant of the mean during a fixation, in seconds."""
    pause_corner: Corner = Corner.BOTTOM_RIGHT
    """The corner that pauses and resumes. In the default one, neither a Pi nor a Mac has a button."""
    learns: bool = False
    """Whether the real mouse's clicks become calibration samples."""
    resolution: tuple[float, float] | None = None
    """The screen's width and height, for a model that answers in pixels."""

    def __post_init__(self) -> None:
        if not self.moves and (
            self.click or (self.smoothing, self.pause_corner) != (SMOOTHING_SECONDS, Corner.BOTTOM_RIGHT)
        ):
            raise InputError("--click, --smoothing and --pause-corner need --pointer")
        if not 0 <= self.smoothing <= MOST_SMOOTHING:
            raise InputError(
                f"--smoothing must be from 0 to {MOST_SMOOTHING:g} seconds, not {self.smoothing:g}"
            )

    @property
    def is_wanted(self) -> bool:
        """Whether the desktop must be opened, to move the pointer or to read its clicks."""
        return self.moves or self.learns

    def suited_to(self, area: Area | None) -> "PointerSettings":
        """Return the settings for a model that was calibrated on `area` (left, top, right, bottom).

        `resolution` is dropped for a model in screen fractions. Raises an `InputError` if `area` is None, or
        is neither fractions nor pixels of that resolution, since the pointer would be in the wrong place.
        """
        if area is None:
            raise InputError("--pointer and --learn-clicks need --model: make one with edgegaze calibrate")
        if min(area) >= 0 and max(area) <= 1:
            return replace(self, resolution=None)
        width, height = self.resolution or (0, 0)
        if min(area) < 0 or not (width / 10 < area[2] <= width and height / 10 < area[3] <= height):
            raise InputError(
                f"the model was calibrated on x from {area[0]:g} to {area[2]:g} and y from {area[1]:g} to "
                f"{area[3]:g}, which are not screen fractions: if they are pixels from the top left, "
                "give the screen's, as in --resolution 1920x1080"
            )
        return self
