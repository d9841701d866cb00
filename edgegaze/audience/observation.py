"""What is known of one face in one picture."""

import math
from typing import NamedTuple

from edgegaze.arrays import Array
from edgegaze.audience.attention.room import HeadPose
from edgegaze.vision.detectors import Box


class Observation(NamedTuple):
    """One face in one picture. Angles are degrees."""

    box: Box
    """x, y, width and height in pixels."""
    yaw: float
    """Of the head, not the eyes: 0 when it faces the camera, positive toward the picture's right."""
    pitch: float
    """0 when the head faces the camera, positive up."""
    roll: float
    """Clockwise in the picture."""
    eye_spacing: float
    """Pixels between the eyes, were the head to face the camera."""
    position: Array
    """x, y and z in the room, in metres from the camera, corrected for its tilt and pan."""
    direction: Array
    """The unit vector in the room that the head points along."""
    zone_scores: dict[str, float] | None
    """From the eyes, for each zone of the site model. None without one, or if they cannot be resolved."""
    zone: str | None = None
    rival: str | None = None
    """A zone too close to `zone` to be told from it."""
    decided_by: str = "head"
    """`head`, `eyes`, or `none` if the face is too small to judge."""
    gaze_yaw: float | None = None
    """Of the eyes: 0 when they look at the camera, positive toward the picture's right. None if they are
    shut, hidden or under about 10 pixels apart."""
    gaze_pitch: float | None = None
    """0 when the eyes look at the camera, positive up."""
    gaze_direction: Array | None = None
    """The unit vector in the room that the eyes look along."""
    gaze_sigma: float = 0.0
    """The standard deviation of each of the gaze's angles, with the offset that each person has: the root
    mean square of `gaze_deviations`."""
    eyes_shut: bool = False
    evidence: float = 1.0
    """How sure the detector has been that this is a face, as a logit."""
    gaze_deviations: tuple[float, float] = (0.0, 0.0)
    """The standard deviations of the gaze's yaw and of its pitch, which is known less well."""
    eyes: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    """Pixel x and y of the eye on the picture's left, then of the other."""

    @property
    def distance(self) -> float:
        """Metres from the camera."""
        return math.hypot(*self.position.tolist())

    @property
    def head(self) -> HeadPose:
        return HeadPose(self.yaw, self.pitch, self.roll, self.eye_spacing)
