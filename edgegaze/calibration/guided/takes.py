"""Showing targets, and photographing the person who looks at them."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.calibration.guided.targets import Point, shuffled
from edgegaze.calibration.positioning import advise, faces_in
from edgegaze.calibration.settling import Settling
from edgegaze.vision.detectors import Detector

Result = TypeVar("Result")
REST_PATIENCE_SECONDS = 4.0
SEARCH_SECONDS = 0.25
HEAD_LEAD_SECONDS = 0.7
HEAD_SECONDS = {"head": 3.2, "turn": 5.0}
"""At each of nine dots, and at the one of a short pass."""
HEAD_FRAMES = 27


class Stage(Protocol):
    """Any call may raise, to end the calibration."""

    def pictures(self) -> Iterator[tuple[Bytes, float]]:
        """The camera's pictures and their times, without end."""

    def ask(self, view: str, **details: object) -> str:
        """Show a view, and wait for the reply to it."""

    def wait(self, job: Future[Result], text: str) -> Result:
        """Show the text until the job is done."""

    def notify(self, text: str) -> None:
        """Show a notice over the view, or none for an empty text."""


class Take(NamedTuple):
    """The pictures of one target; none if the eyes never came to rest."""

    target: Point
    images: list[Bytes]


def pictures_of(takes: list[Take]) -> list[tuple[Bytes, Point]]:
    return [(image, take.target) for take in takes for image in take.images]


class Photographer:
    def __init__(self, stage: Stage, detector: Detector, random: np.random.Generator) -> None:
        self._stage, self._detector, self._random = stage, detector, random
        self._settling = Settling()

    def still(self, part: str, targets: list[Point], frames: int) -> list[Take]:
        """`frames` pictures of resting eyes for each target."""
        return self._each(part, targets, lambda: self._at_rest(frames))

    def moving(self, part: str, targets: list[Point]) -> list[Take]:
        """Pictures spread over a few seconds for each target, in which the head moves."""
        return self._each(part, targets, lambda: self._in_motion(HEAD_SECONDS[part]))

    def _each(self, part: str, targets: list[Point], collect: Callable[[], list[Bytes]]) -> list[Take]:
        takes = []
        for number, (x, y) in enumerate(shuffled(targets, self._random)):
            # The page replies once it has drawn the dot, so a slow network cannot mislabel a picture.
            self._stage.ask("target", part=part, x=x, y=y, number=number)
            takes.append(Take((x, y), collect()))
        return takes

    def _at_rest(self, frames: int) -> list[Bytes]:
        image, pose, began, has_paused = self._face()
        self._settling.begin(image, pose, began + has_paused)  # Whoever has just come back gets a second.
        for image, time in self._stage.pictures():
            self._settling.add(image, time)
            if len(self._settling.frames) == frames:
                return self._settling.frames
            if time - began > REST_PATIENCE_SECONDS and not self._settling.frames:
                break
        return []

    def _in_motion(self, seconds: float) -> list[Bytes]:
        _, _, began, has_paused = self._face()
        start = began + has_paused + HEAD_LEAD_SECONDS
        images: list[Bytes] = []
        for image, time in self._stage.pictures():
            if time >= start + len(images) * seconds / HEAD_FRAMES:
                images.append(image.copy())
            if len(images) == HEAD_FRAMES or time > start + seconds:
                break
        return images

    def _face(self) -> tuple[Bytes, Array, float, bool]:
        """Wait for a face: its picture, pose and time, and whether it had been missed."""
        due, misses, is_doubtful = 0.0, 0, False
        for image, time in self._stage.pictures():
            if time < due:
                continue
            faces = faces_in(self._detector, image)
            if faces and not is_doubtful:
                break
            # After a miss it takes two sightings: now and then a detector finds a face in an empty room.
            due, misses, is_doubtful = time + SEARCH_SECONDS, misses + (not faces), not faces
            if misses > 2 and not faces:  # Words draw the eyes from the dot, so one miss is not worth any.
                self._stage.notify(advise(image, faces))
        self._stage.notify("")
        return image, faces[0], time, misses > 2
