"""This module shows targets, and photographs the person who looks at them.

A *head pass* is the step of a calibration in which the head turns while the eyes stay on one dot.

A *take* is the set of pictures taken of the person looking at one target. A *rest* is a stretch of frames in
which the eyes do not move.
"""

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
REST_TIMEOUT_SECONDS = 4.0
"""Seconds after which a target without a rest of the eyes is given up. Raising it waits longer."""
SEARCH_SECONDS = 0.25
"""Seconds between searches for a missing face. Raising it saves work, and notices a return later."""
HEAD_LEAD_SECONDS = 0.7
"""Seconds from a head pass's dot to its first picture. Raising it gives the eyes longer to arrive."""
HEAD_SECONDS = {"head": 3.2, "turn": 5.0}
"""Seconds of head movement at each of nine dots ("head"), and at the one dot of a short pass ("turn").
Raising them spreads the same number of pictures over a longer movement.
"""
HEAD_FRAMES = 27
"""The most pictures at each dot of a head pass. Raising it costs memory and fitting time."""


class Stage(Protocol):
    """The screen and the camera of a calibration. Any call may raise, to end the calibration."""

    def pictures(self) -> Iterator[tuple[Bytes, float]]:
        """Yield the camera's grey pictures and their times in seconds, without end."""

    def ask(self, view: str, **details: object) -> str:
        """Show the named `view` with its `details`, wait for the screen's reply, and return it.

        The view "target" draws a dot, and replies once it is drawn. The view "ready" announces a step, and
        the reply "skip" declines a head pass.
        """

    def wait(self, job: Future[Result], text: str) -> Result:
        """Show the `text` until the `job` is done, and return its result."""

    def notify(self, text: str) -> None:
        """Show a notice over the view, or none for an empty text."""


class Take(NamedTuple):
    """The pictures of one target, in screen fractions. There are none if the eyes never came to rest."""

    target: Point
    images: list[Bytes]


def pictures_of(takes: list[Take]) -> list[tuple[Bytes, Point]]:
    """Return every picture of the `takes`, each paired with its target."""
    return [(image, take.target) for take in takes for image in take.images]


class Photographer:
    """Shows targets on `stage` in an order drawn from `random`, and takes pictures of each.

    It waits at each target until `detector` finds a face.
    """

    def __init__(self, stage: Stage, detector: Detector, random: np.random.Generator) -> None:
        self._stage, self._detector, self._random = stage, detector, random
        self._settling = Settling()

    def still(self, part: str, targets: list[Point], frames: int) -> list[Take]:
        """Return a take for each of the `targets`, with `frames` pictures of resting eyes or with none.

        `part` tells the page which step of the calibration this is.
        """
        return self._each(part, targets, lambda: self._at_rest(frames))

    def moving(self, part: str, targets: list[Point]) -> list[Take]:
        """Return a take for each of the `targets`, spread over a few seconds in which the head moves.

        `part` is a key of `HEAD_SECONDS`.
        """
        return self._each(part, targets, lambda: self._in_motion(HEAD_SECONDS[part]))

    def _each(self, part: str, targets: list[Point], collect: Callable[[], list[Bytes]]) -> list[Take]:
        """Show the targets in random order, and return a take of what `collect` gives at each."""
        takes = []
        for number, (x, y) in enumerate(shuffled(targets, self._random)):
            # The page replies once it has drawn the dot, so a slow network cannot mislabel a picture.
            self._stage.ask("target", part=part, x=x, y=y, number=number)
            takes.append(Take((x, y), collect()))
        return takes

    def _at_rest(self, frames: int) -> list[Bytes]:
        """Return so many `frames` from one rest of the eyes, or none if they do not settle in time."""
        image, pose, began, has_paused = self._face()
        # If the face was missing, the person gets one more second to find the dot.
        self._settling.begin(image, pose, began + has_paused)
        for image, time in self._stage.pictures():
            self._settling.add(image, time)
            if len(self._settling.frames) == frames:
                return self._settling.frames
            if time - began > REST_TIMEOUT_SECONDS and not self._settling.frames:
                break
        return []

    def _in_motion(self, seconds: float) -> list[Bytes]:
        """Return up to `HEAD_FRAMES` pictures, evenly spread over `seconds`."""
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
        """Wait for a face, showing advice if it stays away.

        Returns the picture, the face's pose (8,), the time in seconds, and whether more than two searches had
        failed first.
        """
        due, misses, was_missed = 0.0, 0, False
        for image, time in self._stage.pictures():
            if time < due:
                continue
            faces = faces_in(self._detector, image)
            if faces and not was_missed:
                break
            # After a miss it takes two detections: now and then a detector finds a face in an empty room.
            due, misses, was_missed = time + SEARCH_SECONDS, misses + (not faces), not faces
            if misses > 2 and not faces:  # A notice draws the eyes from the dot, so a brief miss gets none.
                self._stage.notify(advise(image, faces))
        self._stage.notify("")
        return image, faces[0], time, misses > 2
