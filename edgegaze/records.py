"""The plain records that pass between sources, the tracker and sinks."""

from __future__ import annotations

from enum import StrEnum
from math import nan
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable

    from edgegaze.arrays import Bytes


def no_colour() -> None:
    return None


class Frame(NamedTuple):
    """One picture from a source."""

    image: Bytes
    """Full-range luma, (height, width). Valid until the next frame is taken: copy it to keep it."""
    time: float
    """Seconds since the source's first frame. Never falls."""
    number: int
    """Counts from 0. A gap means that frames were dropped."""
    captured: float | None = None
    """For live sources, the `time.monotonic()` at which the picture was taken or received."""
    colour: Callable[[], Bytes | None] = no_colour
    """Call it, before the next frame is taken, for the same picture in BGR. A grey source gives None."""
    is_repeat: bool = False
    """Whether a live picture has stopped changing, as a frozen camera's does. It then shows no new look."""


class Status(StrEnum):
    """`ok`, or why a frame has no answer."""

    OK = "ok"
    NO_FACE = "no_face"
    EYES_CLOSED = "eyes_closed"
    """Both eyes are closed or hidden, or the lids are moving."""
    STALE = "stale"
    """The calibration no longer fits: other light, another seat or another person."""
    MIRRORED = "mirrored"
    """The frames are mirror images of those that the model was calibrated on."""


class Caution(StrEnum):
    """Why an answer is less certain than usual."""

    NONE = ""
    ONE_EYE = "one_eye"
    HEAD_OUT_OF_RANGE = "head_out_of_range"
    UNFAMILIAR = "unfamiliar"
    """The face is in other light or, if the confidence is under 1/3, may be another person's."""
    EYES_DISAGREE = "eyes_disagree"
    """The two eyes point far apart, as with a squint, so that their mean may be far from either."""


class Gaze(NamedTuple):
    """The result for one frame. Points are in the labels' units, and NaN without a model or an answer."""

    x: float
    y: float
    status: Status
    smooth_x: float = nan
    smooth_y: float = nan
    expected_error: float = nan
    confidence: float = 0.0
    """From 1 for no expected error to 0 for that of a blind guess. NaN without a model."""
    caution: Caution = Caution.NONE
    eyes: tuple[float, float, float, float] | None = None
    """Pixel x and y of the eye on the picture's left, then of the other. None without a face."""
    yaw: float = nan
    """The gaze's degrees from the line to the camera, positive toward the picture's right."""
    pitch: float = nan
    """Positive up."""
    head_yaw: float = nan
    head_pitch: float = nan
    head_roll: float = nan
    """Positive clockwise in the picture."""
    openness: float = nan
    """The mean of the visible eyes: 0 when shut, and about 1 when open."""
    left_openness: float = nan
    """Of the eye on the picture's left. NaN if it is hidden."""
    right_openness: float = nan
    face: int | None = None
    """Counts from 1, and changes whenever the person may have. None without a face."""
    looking: bool | None = False
    """Whether the face looks at the camera. In a video it is steadied, and lasts through a blink. None from a
    tracker that reads no directions."""


class Gazes(Gaze):
    """The first person's gaze, which brings along those of the `others`."""

    others: tuple[Gaze, ...] = ()


def each_face(gaze: Gaze) -> tuple[Gaze, ...]:
    """A result for every face, or one that says there is none."""
    if isinstance(gaze, Gazes) and gaze.others:
        return gaze.others if gaze.face is None else (gaze, *gaze.others)
    return (gaze,)
