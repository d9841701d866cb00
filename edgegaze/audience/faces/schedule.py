"""Where and when to look for faces that nobody is following yet.

The detector costs a hundred times more on a whole frame than on a window, so it gets a few windows a second:
first where something unexplained moves, above all at the top of it, and otherwise where it has not looked
for longest. The budget is counted in the frames' own time, so a file gives the same result on any machine.
"""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.audience.faces.windows import WIDE, WindowPlace
from edgegaze.audience.site import Site
from edgegaze.kernels.motion import BLOCKS, mark_motion
from edgegaze.vision.detectors import Box

INTERIOR = WIDE - 32
"""The part of a window in which a face's centre must lie to be found."""
FINEST_SPACING = 8.0
"""Pixels between the eyes from which the detector gives a hint."""
SMALL_FRAME = 300_000
"""Frames of fewer pixels are cheap enough to enlarge."""
LEVEL_RATIO = 3
THRESHOLD, FULL_LIGHT = 7.0, 80.0
"""Grey levels of change that are motion, in a picture of this mean level or more."""
LEAST_THRESHOLD, MOST_THRESHOLD = 0.9, 28.0
NOISE_MARGIN = 4.5
"""Deviations of a block's change under noise alone."""
NOISE_ROWS = 12
NEW_MOTION, KNOWN_MOTION, SWEEP = range(3)
WINDOWS_PER_SECOND = np.array([10.0, 1.5, 1.5])
SAVINGS = np.array([3.0, 1.0, 1.0])
"""Windows that each purpose may keep for later."""
WINDOWS_PER_PERSON = 0.3
SWEEP_AGE = 4.0
TRAIL_SECONDS = 0.7
"""While something moves elsewhere, older motion is most likely the trail that it left."""
# Seconds between searches of a moving cell.
TOP_PERIOD, BODY_PERIOD, EXPLAINED_PERIOD = 0.25, 0.8, 2.0


def scales(shape: tuple[int, ...], min_eye_spacing: float) -> list[float]:
    """The magnifications that between them find faces of every size, finest first."""
    finest = min(
        1.5, max(FINEST_SPACING, 12 * math.sqrt(SMALL_FRAME / (shape[0] * shape[1]))) / min_eye_spacing
    )
    found = [finest]
    while INTERIOR / found[-1] < min(shape[:2]):
        found.append(found[-1] / LEVEL_RATIO)
    return found


def everywhere(shape: tuple[int, ...], magnifications: Sequence[float]) -> Iterator[WindowPlace]:
    """Windows that cover a frame at each magnification."""
    for scale in magnifications:
        rows, columns = (math.ceil(side * scale / INTERIOR) for side in shape[:2])
        for row, column in np.ndindex(rows, columns):
            yield complex((column + 0.5) * shape[1] / columns, (row + 0.5) * shape[0] / rows), scale


class SearchSchedule:
    """For frames of one size. Its maps have a layer for each magnification."""

    def __init__(self, shape: tuple[int, ...], site: Site) -> None:
        self.shape = shape
        self._scales = scales(shape, site.camera.min_eye_spacing)
        self._block = max(1, min(round(16 / BLOCKS / self._scales[0]), *shape))
        self._cell = BLOCKS * self._block
        self._reference = np.zeros((shape[0] // self._block, shape[1] // self._block), np.int32)
        grid = tuple(math.ceil(side / BLOCKS) for side in self._reference.shape)
        self._moved = np.zeros(grid, bool)
        self._last_moved = np.zeros(grid)
        self._open = np.ones(grid, bool)
        for mask in site.masks:
            # Only cells that lie wholly under a mask are closed.
            top, left = (math.ceil(edge / self._cell) for edge in (mask.top * shape[0], mask.left * shape[1]))
            bottom, right = int(mask.bottom * grid[0]), int(mask.right * grid[1])
            self._open[top:bottom, left:right] = False
        layers = (len(self._scales), *grid)
        self._searched = np.zeros(layers)
        self._waiting_since = np.zeros(layers)
        self._period = np.full(layers, np.inf)
        self._patience = 2.0 ** np.arange(len(self._scales))[:, None, None]
        # A larger frame has more to search, but its people fill no more of it.
        self._effort = max(1.0, math.sqrt(shape[0] * shape[1] / (1920 * 1080)) * self._scales[0] * 1.5)
        self._allowances = np.zeros(3)
        self._known: Sequence[Box] = []
        self._time: float | None = None
        self._runs: Array | None = None
        self.noise = 0.0
        """A pixel's standard deviation from frame to frame, in grey levels."""

    def restart(self) -> None:
        """Have the next frame searched whole."""
        self._time = None

    def notice(self, image: Bytes, level: float) -> None:
        """Compare a new frame, of a mean grey level, with the earlier ones."""
        self._measure_noise(image)
        visible = max(THRESHOLD * min(1, level / FULL_LIGHT), LEAST_THRESHOLD)
        threshold = min(max(visible, NOISE_MARGIN * self.noise / math.sqrt(self._block)), MOST_THRESHOLD)
        mark_motion(image, self._block, threshold, self._reference, self._moved)
        self._moved &= self._open

    def has_moved(self, box: Box) -> bool:
        return bool(self._moved[self._cells(*box)].any())

    def places(self, time: float, known: Sequence[Box]) -> Iterator[WindowPlace]:
        """The windows to search in the frame last noticed, given the faces already found in it."""
        elapsed, self._time = None if self._time is None else time - self._time, time
        if elapsed is None:
            self._searched[:] = time
            yield from everywhere(self.shape, self._scales)
            return
        earned = self._effort * min(elapsed, 1.0)
        self._allowances = np.minimum(self._allowances, SAVINGS) + WINDOWS_PER_SECOND * earned
        # In a crowd most newcomers appear in front of somebody known.
        self._allowances[KNOWN_MOTION] += WINDOWS_PER_PERSON * max(0, len(known) - 5) * min(elapsed, 1.0)
        if self._moved.any():
            self._last_moved[self._moved] = time
            # Where a known person has just been is explained as well.
            self._queue_motion(time, [*known, *self._known])
        self._known = known
        for purpose in (NEW_MOTION, KNOWN_MOTION, SWEEP):
            while self._allowances[purpose] >= 1 and (need := self._need(purpose, time)) is not None:
                self._allowances[purpose] -= 1
                yield self._take(need, time)

    def _measure_noise(self, image: Bytes) -> None:
        """From the median change of runs of a block's width: most of a picture holds still."""
        rows = image[:: max(1, len(image) // NOISE_ROWS), : self._reference.shape[1] * self._block]
        runs = cv2.resize(
            rows.astype(np.float32), (self._reference.shape[1], len(rows)), interpolation=cv2.INTER_AREA
        )
        if self._runs is not None:
            changes = runs - self._runs
            # The median absolute difference of two normal samples is 0.954 of their deviation.
            self.noise = float(np.median(np.abs(changes - changes.mean()))) / 0.954 * math.sqrt(self._block)
        self._runs = runs

    def _need(self, purpose: int, time: float) -> Array | None:
        """How much each cell needs a search, or None if none does."""
        if purpose == SWEEP:
            age = (time - self._searched) * self._open
            return age if age.max() > SWEEP_AGE else None
        if np.isinf(self._period.min()):
            return None
        period = self._period * self._patience
        due = (time - self._searched >= period) & (
            (self._period < EXPLAINED_PERIOD) | (purpose == KNOWN_MOTION)
        )
        urgency = (time - self._waiting_since + TOP_PERIOD) / period * due
        return urgency if urgency.any() else None

    def _queue_motion(self, time: float, known: Sequence[Box]) -> None:
        period = np.where(self._moved, TOP_PERIOD, np.inf)
        period[3:][self._moved[3:] & self._moved[:-3] & self._moved[1:-2]] = BODY_PERIOD
        explained = time - self._last_moved > TRAIL_SECONDS
        for x, y, width, height in known:
            explained[self._cells(x - 0.9 * height, y - 0.6 * height, width + 1.8 * height, 2 * height)] = (
                True
            )
            explained[self._cells(x - 1.4 * height, y + height, width + 2.8 * height, 8 * height)] = True
        self._waiting_since[np.isinf(self._period)] = time
        np.minimum(self._period, period, out=self._period)
        np.maximum(self._period, EXPLAINED_PERIOD * explained, out=self._period)

    def _take(self, need: Array, time: float) -> WindowPlace:
        """Of the windows that hold the neediest cell, the one that meets most need. Its need is cleared."""
        level, row, column = map(int, np.unravel_index(need.argmax(), need.shape))
        span = max(1, int(INTERIOR / self._scales[level] / self._cell + 0.01))
        rows, columns = min(span, need.shape[1]), min(span, need.shape[2])
        top, left = max(0, row - rows + 1), max(0, column - columns + 1)
        sums = cv2.integral(np.square(need[level, top : row + rows, left : column + columns]))
        met = (
            sums[rows:, columns:] - sums[:-rows, columns:] - sums[rows:, :-columns] + sums[:-rows, :-columns]
        )
        # Among equally good windows, the middle one leaves most room around a face.
        best = np.argwhere(met >= met.max() * (1 - 1e-9))
        down, across = best[np.abs(best - best.mean(axis=0)).sum(axis=1).argmin()].tolist()
        top, left = top + down, left + across
        covered = level, slice(top, top + rows), slice(left, left + columns)
        need[covered], self._searched[covered], self._period[covered] = 0, time, np.inf
        return complex(left + columns / 2, top + rows / 2) * self._cell, self._scales[level]

    def _cells(self, x: float, y: float, width: float, height: float) -> tuple[slice, slice]:
        left, top = (max(0, int(edge // self._cell)) for edge in (x, y))
        right, bottom = (max(0, int(edge // self._cell) + 1) for edge in (x + width, y + height))
        return slice(top, bottom), slice(left, right)
