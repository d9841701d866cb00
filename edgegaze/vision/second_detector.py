"""This module runs YuNet beside the built-in detector, for the small, turned and masked faces that it misses.

YuNet costs several times as much for each pixel. So it sees a whole frame only in a still and at the start of
a video, where the built-in detector then seeks only the large faces. Otherwise it gets a few small windows a
second: on faces that have been lost, and on movement in which the built-in detector has just searched.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
"""

from collections.abc import Callable
from math import ceil, prod
from typing import NamedTuple

import cv2
import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.kernels.networks.detection import COLUMNS, ROWS
from edgegaze.kernels.support.memory import return_freed_memory
from edgegaze.kernels.trackers.crowd import SMALLEST_FOLLOWED, CrowdPlan
from edgegaze.records import PlanarColour
from edgegaze.vision.detectors import Detector, passes_check
from edgegaze.vision.images import noise_of, resized

LEAST_YUNET_SCORE = 0.4
"""The YuNet score, 0 to 1, from which a detection is checked. Raising it saves time, and misses more faces.
"""
WHOLE_SIZE = 9.0
"""Pixels between the eyes at which YuNet sees the smallest face sought in a whole frame. Raising it enlarges
the frame, which takes longer.
"""
CLOSE_SIZE = 18.0
"""Pixels between the eyes at which it sees an unconfirmed or lost face. Raising it narrows the window."""
TILE_SCALE = 1.2
"""The factor by which a tile of the built-in detector is enlarged for it. Raising it covers less of the tile.
"""
MOST_HINTS = 3
"""The unconfirmed faces of a whole frame that get a closer window. Raising it finds more, and takes longer.
"""
MOST_PIXELS = 4e6
"""The most pixels of a whole frame after resizing. Raising it finds smaller faces, and takes longer."""
MOST_SCALE = 1.5
"""The most that a whole frame is enlarged by. Raising it does the same for small frames."""
WINDOW_RATE = 2.0
"""Windows a second. Raising it finds hard faces sooner, at 1.5 ms each."""
SAVED_WINDOWS = 4.0
"""The most windows that may be saved up. Raising it allows longer bursts of work in one frame."""
LEVEL = 100.0
"""The mean grey level at which amplifying a dim picture stops. Raising it brightens more."""
CONTRAST = 45.0
"""The standard deviation, in grey levels, at which it stops too. Raising it brightens more."""
MOST_GAIN = 30.0
"""The largest factor of that amplification. Raising it brightens very dark pictures, and their noise."""
BLUR_PER_NOISE = 0.2
"""The blur's sigma in pixels for each grey level of a window's noise. YuNet loses even large faces in noise
of five grey levels, and finds them again after a slight blur. Raising it loses the smallest faces."""
MOST_BLUR = 1.2
"""The limit on that sigma, in pixels. Raising it does the same in heavy noise."""
PART_SHAPE = (256, 352)
"""The rows and columns, after resizing, of the parts in which a video's frame is searched whole. YuNet needs
100 MB for a whole 1080p frame. Raising them saves time, and takes more memory."""
FEWEST_PARTS = 4
"""A frame is divided only if it has the area of more parts than this, since the overlaps double the work.
Raising it takes more memory."""
PART_OVERLAP = 80
"""The pixels, after resizing, that neighbouring parts share. Raising it keeps larger faces whole in one."""


class Window(NamedTuple):
    """A part of a frame that YuNet is shown."""

    centre: complex
    """As x + iy in the frame's pixels."""
    scale: float
    """The factor by which it is resized."""
    shape: tuple[int, int] = (ROWS, COLUMNS)
    """Its rows and columns after that. While the shape stays the same, YuNet keeps its buffers."""


class SecondDetector:
    """Adds the faces of `detector` to those that `kernels.trackers.crowd.find_faces` has left in `plan`."""

    def __init__(self, detector: Detector, plan: CrowdPlan) -> None:
        self._detector, self._plan, self._schedule = detector, plan, plan.schedule.plan
        self._schedule.schedule["has_second_detector"] = True
        self._budget, self._asked_at = 0.0, np.zeros(len(self._schedule.tiles))

    def add_faces(self, image: Bytes, colour: Callable[[], Bytes | None]) -> None:
        """Search this frame's windows of the grey or BGR `image`, and add the faces found to the plan.

        `colour` returns the BGR version of a grey `image`, or None. Masked faces are found far better in
        colour.
        """
        is_whole = self._schedule.schedule["is_whole"][0]
        if not (windows := self._whole_frame(*image.shape[:2]) if is_whole else self._windows()):
            return
        planes = _planes(image, colour)
        hints = [hint for window in windows for hint in self._search(image, planes, window)]
        # YuNet is much surer of a small or masked face once it is enlarged.
        for centre, size in _distinct(hints)[: MOST_HINTS if is_whole else 1]:
            self._search(image, planes, Window(centre, CLOSE_SIZE / size))
            self._budget -= not is_whole
        if is_whole and len(windows) > 1:
            return_freed_memory()

    def _search(
        self, image: Bytes, planes: list[Bytes], window: Window
    ) -> list[tuple[float, complex, float]]:
        """Add a window's faces to the plan, and return the score, centre and size of small rejected ones."""
        (pixels, corner), hints = _cut(planes, window), []
        for face in self._detector.detect(pixels):
            centre, axis = face.scaled(1 / window.scale).placing()
            is_face = passes_check(image, corner + centre, axis, face.score, self._plan.detector)
            if not is_face and SMALLEST_FOLLOWED < abs(axis) < CLOSE_SIZE / window.scale:
                hints.append((face.score, corner + centre, abs(axis)))
        return hints

    def _whole_frame(self, height: int, width: int) -> list[Window]:
        """Return windows that cover a frame of this size: one, or several for a large video."""
        largest = min(MOST_SCALE, (MOST_PIXELS / height / width) ** 0.5)
        scale, middle = min(WHOLE_SIZE / self._plan.crowd["smallest"][0], largest), complex(width, height) / 2
        whole = max(round(height * scale), 1), max(round(width * scale), 1)
        part = min(whole[0], PART_SHAPE[0]), min(whole[1], PART_SHAPE[1])
        if prod(whole) <= FEWEST_PARTS * prod(PART_SHAPE) or not self._plan.clock["has_time"][0]:
            return [Window(middle, scale, whole)]
        downs, acrosses = (
            np.linspace(side / 2, size - side / 2, 1 + ceil((size - side) / (most - PART_OVERLAP))) / scale
            for size, side, most in zip(whole, part, PART_SHAPE, strict=True)
        )
        parts = [Window(complex(x, y), scale, part) for y in downs for x in acrosses]
        # The frame in one small window shows the largest faces. Coming last, it frees the parts' buffers.
        return [*parts, Window(middle, min(ROWS / height, COLUMNS / width))]

    def _windows(self) -> list[Window]:
        """Return the small windows to search in this frame, and take them from the budget."""
        plan, tiles, (schedule,) = self._plan, self._schedule.tiles, self._schedule.schedule
        now, step, *_ = plan.clock[0].item()
        self._budget = min(self._budget + WINDOW_RATE * step, SAVED_WINDOWS)
        if self._budget < 1:
            return []
        lost = plan.tracks[(plan.tracks["sought_at"] == now) & (plan.tracks["number"] > 0)]
        windows = [
            Window(
                each["centre"] + each["velocity"] * (now - each["seen_at"]),
                CLOSE_SIZE / max(each["size"], SMALLEST_FOLLOWED),
            )
            for each in lost[: int(self._budget)]
        ]
        # A full budget would go to waste, so then any one tile will do that has just been searched.
        is_full, room = self._budget == SAVED_WINDOWS, int(self._budget) - len(windows)
        chosen = np.flatnonzero(
            tiles["searched_at" if is_full else "moved_at"][: schedule["upright"]] == schedule["now"]
        )
        # The finer tiles come last in the pyramid, and have the faces that the built-in detector finds
        # hardest.
        for index in chosen[np.lexsort((-chosen, self._asked_at[chosen]))][
            : min(room, 1) if is_full else room
        ]:
            self._asked_at[index] = schedule["now"]
            windows.append(Window(tiles["centre"][index], TILE_SCALE / tiles["step"][index].real))
        self._budget -= len(windows)
        return windows


def _distinct(hints: list[tuple[float, complex, float]]) -> list[tuple[complex, float]]:
    """Return the centre and size of each hinted face once, the best first, though windows may overlap."""
    faces: list[tuple[complex, float]] = []
    for _, centre, size in sorted(hints, key=lambda hint: -hint[0]):
        if all(abs(centre - other) > size for other, _ in faces):
            faces.append((centre, size))
    return faces


def _planes(image: Bytes, colour: Callable[[], Bytes | None]) -> list[Bytes]:
    """Return a frame as its Y, Cr and Cb planes if it has them, or else as one BGR or grey image."""
    if image.ndim == 3:
        return [image]
    # Converting a whole 1080p frame would take five times as long as searching a window.
    if isinstance(colour, PlanarColour) and (chroma := colour.chroma()):
        return [image, *chroma]
    return [image if (coloured := colour()) is None else coloured]


def _cut(planes: list[Bytes], window: Window) -> tuple[Bytes, complex]:
    """Return a window of a frame's `planes`, resized, amplified and denoised, and its top left corner."""
    (image, *chroma), (rows, columns) = planes, window.shape
    width, height = ceil(columns / window.scale), ceil(rows / window.scale)
    left = max(min(int(window.centre.real - width / 2), image.shape[1] - width), 0)
    top = max(min(int(window.centre.imag - height / 2), image.shape[0] - height), 0)
    part = resized(image[top : top + height, left : left + width], window.scale)[:rows, :columns]
    if chroma:
        down, across = np.divide(chroma[0].shape, image.shape)
        region = np.s_[
            int(top * down) : ceil((top + height) * down), int(left * across) : ceil((left + width) * across)
        ]
        # Limited-range chroma is left as it is, which makes the colours an eighth paler.
        ycrcb = cv2.merge([part, *(cv2.resize(plane[region], part.shape[::-1]) for plane in chroma)])
        part = np.asarray(cv2.cvtColor(ycrcb, cv2.COLOR_YCrCb2BGR), np.uint8)
    pixels = cv2.copyMakeBorder(part, 0, rows - len(part), 0, columns - part.shape[1], cv2.BORDER_REPLICATE)
    mean, deviation = (max(float(each.mean()), 1e-3) for each in cv2.meanStdDev(pixels))
    if (gain := min(LEVEL / mean, CONTRAST / deviation, MOST_GAIN)) > 1:
        pixels = cv2.convertScaleAbs(pixels, alpha=gain)
    # A narrower Gaussian hardly reaches the neighbouring pixels.
    if (blur := min(BLUR_PER_NOISE * max(gain, 1) * noise_of(part), MOST_BLUR)) > 0.4:
        pixels = cv2.GaussianBlur(pixels, (0, 0), blur)
    return np.asarray(pixels, np.uint8), complex(left, top)
