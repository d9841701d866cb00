"""This module defines the plain records that pass between sources, the tracker and sinks."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from math import nan
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable

    from edgegaze.arrays import Bytes


def no_colour() -> None:
    """Return None. This is the `Frame.colour` of a source that has no colour."""
    return None


@dataclass(slots=True)
class PlanarColour:
    """The `Frame.colour` of a decoded video, which also gives the picture's chroma without converting it
    all."""

    bgr: Callable[[], Bytes | None]
    chroma: Callable[[], list[Bytes]]
    """Returns the upright Cr and Cb planes, at their own resolution. It is empty for other pixel formats."""

    def __call__(self) -> Bytes | None:
        """Return the whole picture in BGR, or None if it is grey."""
        return self.bgr()


class Frame(NamedTuple):
    """One picture from a source."""

    image: Bytes
    """Full-range luma, (height, width). Valid until the next frame is taken: copy it to keep it."""
    time: float
    """Seconds since the source's first frame. It never decreases."""
    number: int
    """Counts from 0. A gap means that frames were dropped."""
    captured: float | None = None
    """For live sources, the `time.monotonic()` at which the picture was taken or received."""
    colour: Callable[[], Bytes | None] = no_colour
    """Call it, before the next frame is taken, for the same picture in BGR. A grey source gives None."""
    is_repeat: bool = False
    """Whether a live picture has stopped changing, as a frozen camera's does. It then holds no new gaze."""


class Status(StrEnum):
    """The outcome of tracking a frame: `ok`, or the reason why it has no gaze estimate."""

    OK = "ok"
    NO_FACE = "no_face"
    EYES_CLOSED = "eyes_closed"
    """Both eyes are closed or hidden, or the lids are moving."""
    STALE = "stale"
    """The calibration no longer fits: other light, another seat or another person."""
    MIRRORED = "mirrored"
    """The frames are mirror images of those that the model was calibrated on."""


class Caution(StrEnum):
    """The reason why a gaze estimate is less certain than usual."""

    NONE = ""
    ONE_EYE = "one_eye"
    HEAD_OUT_OF_RANGE = "head_out_of_range"
    UNFAMILIAR = "unfamiliar"
    """The face is in other light or, if the confidence is under 1/3, may be another person's."""
    EYES_DISAGREE = "eyes_disagree"
    """The two eyes point far apart, as with a squint, so that their mean may be far from either."""


class Gaze(NamedTuple):
    """The tracker's result for one frame.

    Points are in the units of the calibration's labels, and are NaN without a model or an estimate. Angles
    are in degrees.
    """

    x: float
    y: float
    status: Status
    smooth_x: float = nan
    """The point after smoothing over time, with `smooth_y`."""
    smooth_y: float = nan
    expected_error: float = nan
    """The expected distance from the true point, in the labels' units."""
    confidence: float = 0.0
    """From 1 for no expected error to 0 for the error of always answering the targets' centre. NaN without a
    model.
    """
    caution: Caution = Caution.NONE
    eyes: tuple[float, float, float, float] | None = None
    """Pixel x and y of the eye on the picture's left, then of the other. None without a face."""
    yaw: float = nan
    """The gaze's degrees from the line to the camera, positive toward the picture's right."""
    pitch: float = nan
    """The gaze's vertical angle, positive up."""
    head_yaw: float = nan
    head_pitch: float = nan
    head_roll: float = nan
    """Positive clockwise in the picture."""
    openness: float = nan
    """The mean openness of the visible eyes: 0 when shut, and about 1 when open."""
    left_openness: float = nan
    """The openness of the eye on the picture's left. NaN if it is hidden."""
    right_openness: float = nan
    """The same for the eye on the picture's right."""
    face: int | None = None
    """The face's number, from 1. It changes whenever the person may have changed. None without a face."""
    looking: bool | None = False
    """Whether the face looks at the camera. In a video it is smoothed over time, and lasts through a blink.
    None from a tracker that estimates no gaze directions."""


class Gazes(Gaze):
    """The first person's gaze, with the gazes of the other faces in the frame as `others`."""

    others: tuple[Gaze, ...] = ()


def each_face(gaze: Gaze) -> tuple[Gaze, ...]:
    """Return one result for each face in `gaze`, or a single result that says that there is no face."""
    if isinstance(gaze, Gazes) and gaze.others:
        return gaze.others if gaze.face is None else (gaze, *gaze.others)
    return (gaze,)
