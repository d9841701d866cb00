"""This module saves what the watcher sees, as a video or as one picture for aiming the camera.

The *watcher* is the `Watcher` object, which turns one camera's frames into visits.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from edgegaze.audience.attention import room
from edgegaze.audience.observation import Observation
from edgegaze.audience.observer import Observer
from edgegaze.audience.outputs.messages import Message
from edgegaze.audience.outputs.overlay import Mark, Overlay, marks_of
from edgegaze.audience.people import STRONG_EVIDENCE
from edgegaze.audience.processor import VisitUpdate
from edgegaze.audience.watcher import Watcher
from edgegaze.errors import InputError, SourceError
from edgegaze.files import replacing
from edgegaze.pipeline import Output
from edgegaze.records import Frame
from edgegaze.sinks.video import VideoWriter
from edgegaze.vision.detectors import box_centre

WAIT_SECONDS = 10.0
"""Seconds of frames for which a snapshot waits for a face. Raising it gives more time to walk into view."""


class VisitVideo(Output[VisitUpdate, Message]):
    """The output that writes annotated frames to `video`, anonymised if `blur` is set.

    It must not run in the background: it reads the `watcher`'s current faces, and with a stale frame they
    would be blurred in the wrong place.
    """

    needs_image = True

    def __init__(self, video: VideoWriter, watcher: Watcher, *, blur: bool) -> None:
        self._video, self._watcher, self._overlay = video, watcher, Overlay(watcher.observer, blur=blur)

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Keep the video open."""
        with self._video:
            yield

    def write(self, frame: Frame, result: VisitUpdate) -> None:
        """Annotate `frame` with the watcher's faces and the counts in `result`, and add it to the video."""
        marks, self._overlay.observer = marks_of(self._watcher.people, frame.time), self._watcher.observer
        overall, in_view = result.tally.overall, len(result.still_open)
        caption = f"{frame.time:.1f} s, in view {in_view}, gone {overall.faces} ({overall.watchers} watchers)"
        self._video.write(self._overlay.draw(frame.image, marks, caption), frame.time)


def save_snapshot(frames: Iterable[Frame], observer: Observer, path: Path, *, blur: bool = True) -> str:
    """Save one annotated frame that has a face, and return a line that describes it.

    frames:   examined once a second. Without a face, the one after `WAIT_SECONDS` is saved, or the last one
              examined.
    observer: finds the faces
    path:     a .jpg, .jpeg or .png file
    blur:     whether to anonymise the picture

    Raises an `InputError` for another suffix, and a `SourceError` if there is no frame.
    """
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise InputError(f"{path}: a snapshot's name must end in .jpg or .png")
    overlay, due, picture = Overlay(observer, blur=blur), 0.0, None
    watcher = Watcher(observer)
    with replacing(path) as scratch:
        for frame in frames:
            watcher.update(frame.image, frame.time, frame.colour)
            if frame.time < due:
                continue
            colour = frame.colour()
            found = observer.observe(frame.image if colour is None else colour)
            faces = [face for face in found if _would_count(face, watcher)]
            due, camera = frame.time + 1, observer.site.camera
            height, width = frame.image.shape
            heads, eyes = (
                math.floor(10 * room.eye_reach(camera, width, spacing)) / 10
                for spacing in (camera.min_eye_spacing, observer.site.counting.eyes_from)
            )
            caption = (
                f"{width}x{height}, faces found: {len(faces)}; at {camera.field_of_view:g} degrees wide, "
                f"faces are large enough up to {heads} m"
            ) + f", and eyes up to {eyes} m" * (eyes < heads)
            marks = [Mark(face.box, "", None) for face in found] + [
                Mark(face.box, "", face) for face in faces
            ]
            picture = overlay.draw(frame.image, marks, caption)
            if faces or frame.time >= WAIT_SECONDS:
                break
        if picture is None:
            raise SourceError("the source gave no frame")
        scratch.write_bytes(cv2.imencode(path.suffix, picture)[1].tobytes())
    return f"{path}: {caption}"


def _would_count(face: Observation, watcher: Watcher) -> bool:
    """Return whether the `watcher` also tracks this face, or the detector is very confident of it.

    The fine search of a still also finds things that look like a face only for a moment, such as a hat.
    """
    places = (person.track.place for person in watcher.people if person.is_a_face)
    is_followed = any(abs(place - box_centre(face.box)) < face.box[3] / 2 for place in places)
    return is_followed or face.evidence >= STRONG_EVIDENCE
