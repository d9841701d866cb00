"""This module draws what the watcher sees on a frame, for aiming the camera and checking its counts.

The *watcher* is the `Watcher` object, which turns one camera's frames into visits.

A *poster* is any face that does not move, and a *mask* is a rectangle in which faces are ignored.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.audience.attention import room
from edgegaze.audience.decisions import TOO_SMALL
from edgegaze.audience.observation import Observation
from edgegaze.audience.observer import Observer
from edgegaze.audience.people import TrackedFace
from edgegaze.vision.detectors import Box

MIN_WIDTH = 960
"""Pixels of width to which a smaller frame is enlarged. Raising it leaves more room for the labels."""
MAX_WIDTH = 1920
"""The most pixels along either side of an annotated picture. Raising it shrinks large frames less."""
CELLS = 12
"""Blur cells across a picture's shorter side. Even a face that fills the picture gets too few to be
recognised by. Raising it keeps more detail and weakens the anonymisation."""
OUTLINE_SIDE = 320
"""Pixels along the longer side of the copy in which straight edges are sought. Raising it finds finer edges
and takes longer."""
SHORTEST_EDGE = 1 / 5
"""The shortest straight edge that is drawn, as a share of the shorter side. Raising it draws fewer."""
# The colours are BGR.
GREEN, AMBER, GREY, WHITE = (90, 220, 90), (40, 180, 255), (170, 170, 170), (255, 255, 255)
Colour = tuple[int, int, int]


class Mark(NamedTuple):
    """A face to blur or to label: its box in the frame's pixels, its label, and its observation."""

    box: Box
    title: str
    seen: Observation | None
    """None for a face that is only to be blurred."""


def marks_of(people: Sequence[TrackedFace], time: float) -> list[Mark]:
    """Return a mark for each of `people`, where the face is expected at `time` seconds.

    Only counted faces and posters that were seen in the last frame examined are labelled. The others are
    only blurred.
    """
    marks = []
    for person in people:
        number = person.visit.number if person.visit else 0
        shown = person.seen if (number or person.is_poster) and not person.track.misses else None
        marks.append(
            Mark(person.track.expected_box(time), "poster" if person.is_poster else f"#{number}", shown)
        )
    return marks


def anonymised(image: Bytes, marks: Sequence[Mark], scale: float) -> Bytes:
    """Return a grey picture at `scale` times its size, in which nobody can be recognised.

    All of it is blurred, because no detector finds every face. Its long straight edges are drawn back in, so
    that doors, screens and mirrors can still be made out, and the faces in `marks` are then blurred further.

    `image` is grey uint8 (H, W), and the marks' boxes are in its pixels.
    """
    grey = _blurred(image, min(image.shape) / CELLS, _scaled(image, scale))
    small = cv2.resize(image, _scaled(image, OUTLINE_SIDE / max(image.shape)), interpolation=cv2.INTER_AREA)
    edges = cv2.createLineSegmentDetector().detect(small)[0]
    for ends in () if edges is None else edges.reshape(-1, 2, 2):
        if math.dist(*ends) >= SHORTEST_EDGE * min(small.shape):
            start, end = np.rint((ends + 0.5) * grey.shape[0] / small.shape[0]).astype(int).tolist()
            # A light line on a wider dark one shows on any background.
            cv2.line(grey, start, end, 40, 3, cv2.LINE_AA)
            cv2.line(grey, start, end, 220, 1, cv2.LINE_AA)
    for x, y, width, height in (np.array(mark.box) * scale for mark in marks):
        # The box is enlarged on every side, to cover the whole head.
        part = grey[_slices(x - 0.35 * height, y - 0.3 * height, width + 0.7 * height, 1.5 * height)]
        if part.size:
            part[:] = _blurred(part, height / 2, part.shape[::-1])
    return np.asarray(grey, np.uint8)


class Overlay:
    """Draws an observer's faces, masks and horizon on frames, which with `blur` are anonymised first."""

    def __init__(self, observer: Observer, *, blur: bool = True) -> None:
        self.observer, self._blur = observer, blur

    def draw(self, image: Bytes, marks: Sequence[Mark], caption: str) -> Bytes:
        """Return a frame as an annotated BGR picture, at a size at which its labels can be read.

        image:   a grey uint8 frame (H, W)
        marks:   the faces to blur and to label
        caption: a line for the top left corner
        """
        height, width = image.shape
        scale = min(max(width, MIN_WIDTH), MAX_WIDTH, MAX_WIDTH * width / height) / width
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        if self._blur:
            grey: Array = anonymised(image, marks, scale)
        else:
            grey = cv2.resize(image, _scaled(image, scale), interpolation=method)
        picture, size = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), grey.shape[::-1]
        camera = self.observer.site.camera
        horizon = size[1] / 2 + room.focal_length(camera, grey.shape) * math.tan(math.radians(camera.tilt))
        cv2.line(picture, (0, round(horizon)), (size[0], round(horizon)), GREY)
        _write(picture, ["level with the camera"], 4, horizon - 22, GREY)
        for box in self._masks(*size):
            _outline(picture, box, GREY)
            _write(picture, ["mask"], box[0], box[1], GREY)
        for mark in marks:
            if mark.seen is not None:
                self._draw_face(picture, mark.title, mark.seen, np.array(mark.box) * scale)
        _write(picture, [caption], 0, 0, WHITE)
        return np.asarray(picture, np.uint8)

    def _masks(self, width: int, height: int) -> list[Box]:
        """Return the site's masks as boxes in a picture of this size in pixels."""
        return [
            (m.left * width, m.top * height, (m.right - m.left) * width, (m.bottom - m.top) * height)
            for m in self.observer.site.masks
        ]

    def _draw_face(self, picture: Array, title: str, seen: Observation, box: Array) -> None:
        """Draw a face's box, an arrow along its gaze or else its head, and its zone, size and distance."""
        size, below = f"{seen.eye_spacing:.0f} px, {seen.distance:.1f} m", (box[0], box[1] + box[3] + 3)
        if seen.decided_by == TOO_SMALL:
            _outline(picture, box, GREY)
            _write(picture, [f"{title} too small to judge".strip(), size], *below, GREY)
            return
        colour = AMBER if seen.zone is None else GREEN
        _outline(picture, box, colour)
        angles = seen.yaw, seen.pitch, seen.roll
        if seen.gaze_yaw is not None and seen.gaze_pitch is not None:
            angles = seen.gaze_yaw, seen.gaze_pitch, 0
        yaw, pitch, roll = map(math.radians, angles)
        reach = complex(math.sin(yaw) * math.cos(pitch), -math.sin(pitch)) * np.exp(1j * roll) * box[3]
        start = np.rint(box[:2] + box[2:] / 2).astype(int)
        end = np.rint(start + np.array([reach.real, reach.imag])).astype(int)
        cv2.arrowedLine(picture, start.tolist(), end.tolist(), colour, 2, cv2.LINE_AA, tipLength=0.2)
        zone = seen.zone or "away"
        if not zone.isascii():  # OpenCV's font has no other letters.
            zone = f"zone {self.observer.zone_names.index(zone) + 1}"
        _write(picture, [f"{title} {seen.decided_by}: {zone}".strip(), size], *below, colour)


def _scaled(image: Array, scale: float) -> list[int]:
    """Return the width and height of a picture at `scale` times its size."""
    return [max(1, round(side * scale)) for side in image.shape[::-1]]


def _blurred(grey: Array, cell: float, size: Sequence[int]) -> Array:
    """Return `grey` averaged over squares of `cell` pixels, and resized to `size` (width, height).

    Averaging discards the detail, so it cannot be sharpened back.
    """
    means = cv2.resize(grey, _scaled(grey, 1 / cell), interpolation=cv2.INTER_AREA)
    return cv2.resize(means, size, interpolation=cv2.INTER_CUBIC)


def _slices(x: float, y: float, width: float, height: float) -> tuple[slice, slice]:
    """Return the rows and columns of a box in pixels, clipped at the picture's top and left."""
    top, bottom, left, right = (max(0, round(edge)) for edge in (y, y + height, x, x + width))
    return slice(top, bottom), slice(left, right)


def _outline(picture: Array, box: Box | Array, colour: Colour) -> None:
    """Draw a box's outline on `picture`."""
    cv2.rectangle(picture, [round(value) for value in box], colour, 2)


def _write(picture: Array, lines: Sequence[str], x: float, y: float, colour: Colour) -> None:
    """Draw `lines` on a darkened background at pixel (x, y), moved sideways to fit in the picture."""
    for row, text in enumerate(lines):
        (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
        left, top = round(max(0, min(x, picture.shape[1] - width - 6))), round(y) + 20 * row
        picture[_slices(left, top, width + 6, 20)] //= 4
        cv2.putText(
            picture, text, (left + 3, top + 14), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA
        )
