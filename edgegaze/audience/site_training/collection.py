"""This module takes site samples from a camera while one person looks at each zone in turn.

A *site sample* is a crop of a face, labelled with the zone that it looks at, or with `NO_ZONE`. Such samples
train a site model, which scores each zone from anyone's eyes.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.audience.observer import Observer
from edgegaze.audience.site import NO_ZONE
from edgegaze.audience.site_models.network_features import EYE_SPACING
from edgegaze.errors import CalibrationError, SourceError
from edgegaze.records import Frame
from edgegaze.vision.detectors import box_centre

INTERVAL_SECONDS = 0.3
"""Seconds between samples. Raising it makes them more varied and the recording session longer."""
TIMEOUT_SECONDS = 20.0
"""Seconds without a usable face after which collection fails. Raising it waits longer."""
MARGIN = 1.0
"""Face heights that are kept either side of the face's middle. The rest of the frame is not saved. Raising it
saves more of the background."""


class Prompt(NamedTuple):
    """One step of a collection: the zone that labels its samples, and the instruction to the person."""

    zone: str
    instruction: str


def steps(zones: Sequence[str]) -> list[Prompt]:
    """Return the prompts for the named `zones`, in order.

    Looking at no zone comes both first and last, because it is the most varied class.
    """
    wander = "Let your eyes wander around and beside the zones, never on one"
    return [
        Prompt(NO_ZONE, f"{wander}, with your face toward the wall"),
        *(
            Prompt(zone, f"Look at {zone!r}, and keep your eyes on it while you sway and turn a little")
            for zone in zones
        ),
        Prompt(NO_ZONE, f"{wander}, and turn your head as well"),
    ]


class Collector:
    """Takes pictures of one person's face from a stream.

    frames:   the stream, which each call of `take` continues
    observer: finds the faces
    say:      shows or speaks a line to the person
    """

    def __init__(self, frames: Iterator[Frame], observer: Observer, say: Callable[[str], None]) -> None:
        self._frames, self._observer, self._say = frames, observer, say

    def take(self, step: Prompt, count: int, pause: float) -> list[Bytes]:
        """Announce a `step`, wait `pause` seconds for the person to follow it, and return `count` face crops.

        Raises a `CalibrationError` after `TIMEOUT_SECONDS` without a usable face, and a `SourceError` if the
        frames end.
        """
        self._say(step.instruction)
        faces: list[Bytes] = []
        troubles = Counter[str]()
        due = deadline = None
        for frame in self._frames:
            if due is None or deadline is None:
                due, deadline = frame.time + pause, frame.time + pause + TIMEOUT_SECONDS
            if frame.time < due:
                continue
            due, found = frame.time + INTERVAL_SECONDS, self._cut(frame.image)
            if isinstance(found, str):
                troubles[found] += 1
                # A problem is announced once, at its third occurrence, so that a passing one goes
                # unmentioned.
                if troubles[found] == 3:
                    self._say(f"  {found}")
                if frame.time > deadline:
                    cause = troubles.most_common(1)[0][0]
                    raise CalibrationError(
                        f"nothing was saved: no usable face for {TIMEOUT_SECONDS:g} s: {cause}"
                    )
                continue
            faces.append(found)
            deadline = frame.time + TIMEOUT_SECONDS
            if len(faces) == count:
                return faces
        raise SourceError(f"nothing was saved: the frames ended while {step.zone!r} was being collected")

    def _cut(self, image: Bytes) -> Bytes | str:
        """Return a crop around the nearest face, or a message that says why there is none."""
        found = sorted(self._observer.observe(image), key=lambda face: -face.eye_spacing)
        # A second face of more than three quarters the size leaves it unclear who is meant.
        if len(found) > 1 and found[1].eye_spacing > 0.75 * found[0].eye_spacing:
            return "two faces are equally near: one person at a time, and mask any poster"
        if not found:
            return "no face is in view"
        head, centre = found[0].head, box_centre(found[0].box)
        if head.eye_spacing < EYE_SPACING:
            return f"the eyes are under {EYE_SPACING:g} px apart: come closer, or use a larger picture"
        if not head.shows_eyes(EYE_SPACING):
            return "the head is turned too far from the camera to show both eyes"
        middle, reach = np.array([centre.real, centre.imag]), MARGIN * found[0].box[3]
        (left, top), (right, bottom) = np.maximum(0, [middle - reach, middle + reach]).astype(int)
        return image[top:bottom, left:right].copy()
