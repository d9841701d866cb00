"""This module reads a stimulus program's log of its targets, and checks that the log fits a video.

A *showing* is one row of the log: one target, from when it appeared to when it went. The *offset* is the time
added to the log's clock to give the video's. A *lag* is a trial delay of the eyes behind the targets.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.labels import read_table
from edgegaze.errors import InputError

COLUMNS = ("start", "end", "x", "y")
LONGEST_LAG = 10.0
"""Seconds either way over which a wrong clock offset is sought. Raising it finds larger ones, more slowly."""
_OVERLAP = 0.05
"""Seconds by which targets may overlap, as a log may end one a screen refresh after the next has begun.
Raising it accepts sloppier logs.
"""
_USUAL_LAG = 0.25
"""Seconds by which the eyes normally trail a target. Raising it lowers the suggested offset."""
_TOLERABLE_LAGS = (-0.15, 0.75)
"""The range of lags, in seconds, that counts as a correct offset. Widening it refuses fewer logs."""
_MOST_SAMPLES = 5000
"""The most frames that the search for the lag uses. Raising it makes the search slower and less noisy."""
_LAG_STEP = 0.05
"""Seconds between the lags that are tried. Raising it makes the search faster and coarser."""
_LEAST_EXPLAINED = 0.1
"""The share of variance that a lag must explain to count against the log. Raising it refuses fewer logs."""
_CLEARLY_BETTER = 1.25
"""The ratio of explained variance at which another lag beats the given one. Raising it refuses fewer logs."""


class Showing(NamedTuple):
    """One target, from when it appeared to when it went, in the video's seconds."""

    start: float
    end: float
    target: tuple[float, float]
    """(x, y), in the log's units."""
    line: int
    """The line of the log, for messages."""


class TargetLog(NamedTuple):
    """The targets that were shown during a video, as read from the file at `path`."""

    path: Path
    offset: float
    """The seconds that were added to the log's times, to give the video's."""
    showings: list[Showing]
    """In order of time."""

    def misfit(self, video: str, reason: str) -> InputError:
        """Return an error, for the caller to raise, that says why this log does not fit the named `video`."""
        return InputError(f"{self.path} does not fit {video}: {reason}")

    def check_within(self, video: str, seconds: float) -> None:
        """Raise an `InputError` if a target lies wholly outside the named `video`, which lasts `seconds`."""
        outside = [each for each in self.showings if each.end <= 0 or each.start >= seconds]
        if outside:
            first, last = self.showings[0].start, self.showings[-1].end
            cure = "align the clocks with --offset, or delete those rows"
            # A log that is so much longer than the video is probably in milliseconds or frames.
            if last - first > 20 * seconds:
                cure = "its times must be in seconds"
            raise self.misfit(
                video,
                f"{len(outside)} of its {len(self.showings)} targets, from line {outside[0].line}, lie "
                f"outside the video's {seconds:.1f} s (all run from {first:.1f} to {last:.1f} s): {cure}",
            )

    def check_followed(self, video: str, times: Array, eyes: Array) -> None:
        """Raise an `InputError` if the eyes would follow the log much better at another offset.

        video: the video's name, for the message
        times: (N,), the frames' times in seconds
        eyes: (N, D), any finite values that change with the gaze

        A fit alone would not notice: shifted by one target, a grid that was shown row by row gives a model
        with a good hold-out error and wrong answers.
        """
        step = len(times) // _MOST_SAMPLES + 1
        times, eyes = times[::step], eyes[::step]
        lags = np.arange(-LONGEST_LAG, LONGEST_LAG, _LAG_STEP)
        explained = self._explained(times, eyes, lags)
        is_tolerable = (lags >= _TOLERABLE_LAGS[0]) & (lags <= _TOLERABLE_LAGS[1])
        best, as_given = explained.max(), explained[is_tolerable].max()
        # Another lag wins if it explains clearly more, or leaves less than half as much unexplained.
        if best > _LEAST_EXPLAINED and (
            best > _CLEARLY_BETTER * as_given or 1 - as_given > 2 * (1 - best) + 0.02
        ):
            shift = float(lags[explained.argmax()]) - _USUAL_LAG
            raise self.misfit(
                video,
                f"the eyes move {abs(shift):.1f} s too {'late' if shift > 0 else 'early'}: "
                f"if it is this video's log, give --offset {self.offset + shift:.1f}",
            )

    def _explained(self, times: Array, eyes: Array, lags: Array) -> Array:
        """Return the share of the eyes' variance that the targets explain at each of the `lags`, in seconds.

        The share is the R² of a linear regression of `eyes` (N, D) on the target that was on show one lag
        before each of the `times` (N,). It is 0 if under eight showings, or under three quarters of them,
        have frames.
        """
        starts, ends = np.array([each[:2] for each in self.showings]).T
        targets = np.array([each.target for each in self.showings])
        shares, counts = np.zeros((2, len(lags)))
        for number, lag in enumerate(lags):
            shown = np.searchsorted(starts, times - lag, "right") - 1
            during = (shown >= 0) & (times - lag < ends[shown])
            if len(np.unique(shown[during])) >= max(8, 0.75 * len(starts)):
                seen, labels = eyes[during], targets[shown[during]]
                counts[number] = len(seen)
                seen = seen - seen.mean(axis=0)
                basis = np.linalg.qr(labels - labels.mean(axis=0))[0]
                shares[number] = ((basis.T @ seen) ** 2).sum() / ((seen**2).sum() + 1e-12)
        # The share is scaled down for a lag that puts some of the targets outside the video.
        return np.asarray(shares * counts / max(counts.max(), 1))


def read_target_log(path: Path, offset: float = 0.0) -> TargetLog:
    """Read a log with the columns start, end, x and y, and add `offset` seconds to its times.

    Repeated rows count once. Raises an `InputError` if the file is malformed or empty, if a target does not
    end after it starts, or if two are on show at once.
    """
    if not np.isfinite(offset):
        raise InputError(f"--offset must be a number of seconds, not {offset}")
    table = read_table(path, COLUMNS)
    rows = list(table.rows(COLUMNS))
    if not rows:
        raise InputError(f"{path}: there are no rows under the header")
    lines: dict[tuple[float, ...], int] = {}
    for row, values in zip(rows, table.numbers(rows, COLUMNS), strict=True):
        if values[1] <= values[0]:
            raise InputError(
                f"{path}, line {row.line}: end must be later than start: it is a time, not a duration"
            )
        lines.setdefault(tuple(values), row.line)
    showings = sorted(
        Showing(start + offset, end + offset, (x, y), line) for (start, end, x, y), line in lines.items()
    )
    return TargetLog(path, offset, _without_overlaps(path, showings))


def _without_overlaps(path: Path, showings: Sequence[Showing]) -> list[Showing]:
    """Return the `showings`, which must be sorted by start, each trimmed to end by the next one's start.

    Raises an `InputError` that names the log's `path` for an overlap of more than `_OVERLAP`.
    """
    trimmed = []
    for earlier, later in pairwise(showings):
        if earlier.end > later.start + _OVERLAP:
            raise InputError(
                f"{path}: the targets on lines {earlier.line} and {later.line} are on show at once"
            )
        trimmed.append(earlier._replace(end=min(earlier.end, later.start)))
    return [*trimmed, showings[-1]]
