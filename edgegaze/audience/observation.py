"""This module defines the record of what was measured of one face in one picture."""

import math
from typing import NamedTuple

from edgegaze.arrays import Array
from edgegaze.audience.attention.room import HeadPose
from edgegaze.vision.detectors import Box


class Observation(NamedTuple):
    """The measurements of one face in one picture.

    Angles are in degrees, and site.py defines the room's axes. A *zone* is a named box in the room that
    people may look at. A *site model* is an optional model that scores each zone from the eyes.
    """

    box: Box
    """x, y, width and height in pixels."""
    yaw: float
    """The head's yaw: 0 when it faces the camera, positive toward the picture's right."""
    pitch: float
    """The head's pitch: 0 when it faces the camera, positive up."""
    roll: float
    """The head's roll, positive clockwise in the picture."""
    eye_spacing: float
    """Pixels between the eyes, were the head to face the camera."""
    position: Array
    """x, y and z in the room, in metres from the camera, corrected for its tilt and pan."""
    direction: Array
    """The unit vector in the room that the head points along."""
    zone_scores: dict[str, float] | None
    """The site model's score for each of its zones. None without a model, or if the eyes cannot be read."""
    zone: str | None = None
    """The name of the zone that is looked at, or None."""
    rival: str | None = None
    """Another zone that is too close to `zone` to be told from it, or None."""
    decided_by: str = "head"
    """What chose the zone: `head`, `eyes`, or `none` if the face is too small to judge."""
    gaze_yaw: float | None = None
    """The gaze's yaw: 0 toward the camera, positive toward the picture's right. None if the eyes are shut,
    hidden or under about 10 pixels apart."""
    gaze_pitch: float | None = None
    """The gaze's pitch: 0 toward the camera, positive up."""
    gaze_direction: Array | None = None
    """The unit vector in the room that the eyes look along."""
    gaze_sigma: float = 0.0
    """The root mean square of `gaze_deviations`. Like them, it includes each person's unknown offset."""
    eyes_shut: bool = False
    """Whether the eyes are shut. It is False for a face too small or too far turned for them to be read."""
    evidence: float = 1.0
    """The detector's confidence that this is a face, as a logit."""
    gaze_deviations: tuple[float, float] = (0.0, 0.0)
    """The standard deviations of the gaze's yaw and of its pitch, which is the less certain."""
    eyes: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    """Pixel x and y of the eye on the picture's left, then of the other."""

    @property
    def distance(self) -> float:
        """The face's distance from the camera, in metres."""
        return math.hypot(*self.position.tolist())

    @property
    def head(self) -> HeadPose:
        """The head's angles and eye spacing as a `HeadPose`."""
        return HeadPose(self.yaw, self.pitch, self.roll, self.eye_spacing)
