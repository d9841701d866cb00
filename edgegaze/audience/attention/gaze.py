"""What the shared network adds to a detection: the gaze, and a second opinion on the face and the head."""

import math
from typing import NamedTuple

import numpy as np

from edgegaze.audience.attention.head import HeadPose
from edgegaze.audience.faces.picture import Picture
from edgegaze.audience.site import Counting
from edgegaze.kernels.network import SHUT, UPRIGHT_PITCH
from edgegaze.vision.detectors import Cascade, Face
from edgegaze.vision.network import FaceReader, Reading

EYE_SPACING = Counting().eyes_from
"""Pixels between the eyes from which they are read by default."""
SPACING_SLACK = 0.85
"""A face's spacing is an estimate, so this takes in nearly every face of the stated size."""
MAX_SIGMA = 12.0
"""Degrees. A gaze that the network doubts more says no more than the head does."""
MAX_HEAD_YAW = 50.0
POSITIONINGS = (1, 0.02, 0), (1, -0.02, 0), (1, 0, 0.02), (1, 0, -0.02), (0.94, 0, 0), (1.06, 0, 0)
"""Scales and shifts of the crops. A still is read at each, where a video is smoothed over time."""
DISAGREEMENT, SURE_LOGIT = 18.0, 4.0
"""A child's face or a mask misleads the head network's pitch, which then gives way to the shared one's."""
CERTAIN_SCORE, EVEN_SCORE, LOGIT_PER_SCORE = 0.9, 0.85, 40.0
CASCADE_SCORE = 0.8
"""What a detection by the cascade, which gives no score, is worth."""
LOGIT_PER_GRAIN, MAX_GRAIN = 60.0, 0.17
"""Noise makes both doubt a real face. Grain is its deviation over the face's grey level."""


class Cues(NamedTuple):
    head: HeadPose
    gaze: tuple[float, float, float] | None
    """Yaw, pitch and their deviation, in degrees. None if the eyes are shut or cannot be read."""
    eyes_shut: bool
    evidence: float
    """Above 0 for a face, and below it for hair, a pattern or the back of a head."""


class GazeReader:
    def __init__(self, eyes_from: float) -> None:
        self._reader, self._eyes_from = FaceReader(), eyes_from

    def read(self, picture: Picture, face: Face, head: HeadPose, *, thorough: bool = False) -> Cues:
        reading = self._reader.read(picture.grey, face.points[:2], head_yaw=math.radians(head.yaw))
        pitch = math.degrees(self._reader.plan.reading[UPRIGHT_PITCH])
        if reading.face_logit > SURE_LOGIT and abs(pitch - head.pitch) > DISAGREEMENT:
            head = head._replace(pitch=pitch)

        # Detector and network are fooled by different things, so each may outvote the other.
        score = CASCADE_SCORE if face.score == Cascade.SCORE else face.score
        evidence = reading.face_logit + LOGIT_PER_SCORE * (score - EVEN_SCORE)
        evidence += LOGIT_PER_GRAIN * min(picture.noise / (self._reader.plan.face_crop.mean() + 1), MAX_GRAIN)
        if score >= CERTAIN_SCORE:
            evidence = max(evidence, 1.0)

        if not can_see_eyes(head, self._eyes_from):
            return Cues(head, None, False, float(evidence))
        if not is_gaze(reading):
            return Cues(head, None, reading.openness < SHUT, float(evidence))
        readings = [reading]
        if thorough:
            middle = reading.eyes.mean(axis=0)
            for growth, *shift in POSITIONINGS:
                places = middle + growth * (reading.eyes - middle) + reading.size * np.array(shift)
                readings.append(self._reader.read(picture.grey, places, 1, reading.head_yaw))
        yaw, pitch, sigma = np.degrees(np.nanmean([each[:3] for each in readings], axis=0)).tolist()
        return Cues(head, (yaw, pitch, sigma), False, float(evidence))


def can_see_eyes(head: HeadPose, eyes_from: float = EYE_SPACING) -> bool:
    return head.eye_spacing >= SPACING_SLACK * eyes_from and abs(head.yaw) <= MAX_HEAD_YAW


def is_gaze(reading: Reading) -> bool:
    """Whether the eyes are visible, open and clear enough."""
    return reading.openness >= SHUT and math.degrees(reading.sigma) <= MAX_SIGMA
