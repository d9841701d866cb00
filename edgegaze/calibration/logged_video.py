"""This module finds the frames of a video in which the eyes rest on each logged target, in bounded memory.

A *showing* is one target of the log, from when it appeared to when it went. A *rest* is a stretch of frames
in which the eyes do not move, and a frame is *taken* when `Settling` chooses it from a rest. The *late*
frames of a showing are all those after the wait for a saccade has run out, and serve if no rest is long
enough.
"""

import logging
from array import array
from bisect import bisect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.calibration.positioning import faces_in
from edgegaze.calibration.settling import REACTION_SECONDS, TIMEOUT_SECONDS, Settling
from edgegaze.calibration.target_log import LONGEST_LAG, Showing, TargetLog, read_target_log
from edgegaze.errors import InputError
from edgegaze.personal.tracker import Tracker
from edgegaze.progress import Progress, no_progress
from edgegaze.records import Frame, Gaze
from edgegaze.sources import Source, SourceOptions, open_source
from edgegaze.vision.crops import whole_picture
from edgegaze.vision.detectors import Detector, open_detector

log = logging.getLogger(__name__)

FRAMES_A_TARGET = 5
"""The most frames that are taken from each target. Raising it gives more samples and a slower fit."""
MOST_FRAMES = 2000
"""The frames in all beyond which each target gets fewer, down to one. Raising it slows long logs' fits."""
_LEAST_REST = 4
"""The frames that a rest needs in order to count. Raising it falls back on the late frames more often."""
_COLLECTING_SECONDS = 0.35
"""Seconds at a showing's end that are reserved for taking frames. Raising it waits less for a saccade."""


class Rests(NamedTuple):
    """What the eyes did while one target was on show."""

    showing: Showing
    times: list[list[float]]
    """The times, in seconds, of the frames that were taken in each unbroken rest."""
    late: list[float]
    """The times of all frames after the wait for a saccade had run out."""

    @property
    def steadiest(self) -> list[float]:
        """The frame times of the longest rest, or those of the late frames if no rest is long enough.

        Of equally long rests, the last is chosen. The late frames are a fall-back because a recorded target
        cannot be shown again. The fit drops them if they show a blink or a look away from the target.
        """
        return max(reversed(self._long), key=len, default=self.late)

    @property
    def settled(self) -> float:
        """The time, in seconds, from which the eyes count as being on the target.

        It is the start of the first long rest or the first late frame, whichever is earlier, and the
        showing's end if there is neither. Waiting for a rest alone would leave a long blink out of the data
        loss.
        """
        return min((rest[0] for rest in [*self._long, self.late] if rest), default=self.showing.end)

    @property
    def _long(self) -> list[list[float]]:
        """The rests that have at least `_LEAST_REST` frames."""
        return [rest for rest in self.times if len(rest) >= _LEAST_REST]


class LoggedVideo:
    """A video of a person, with the log of the targets that they were shown.

    path: the video file. Anything but a file raises an `InputError`.
    targets: the log
    options: the keywords for `open_source`
    detector: the face detector's name, or None for the built-in one
    progress: reports each pass through the video
    """

    def __init__(
        self,
        path: Path,
        targets: TargetLog,
        options: SourceOptions,
        detector: str | None = None,
        progress: Progress = no_progress,
    ) -> None:
        if not path.is_file():
            raise InputError(f"{path}: --targets goes with a video, which comes first, and this is no file")
        self.name, self.targets = str(path), targets
        self._options, self._detector, self._progress = options, detector, progress

    def survey(
        self, tracker: Tracker, note: Callable[[Frame, Gaze], object] = lambda *_: None
    ) -> list[Rests]:
        """Track the video once with `tracker`, and return the eyes' rests on each showing of a target.

        `note` is called with the frame and its gaze whenever a target is on show. Raises an `InputError` if
        the log does not fit the video, or if most targets go before the eyes can settle. A tracker without a
        model checks the log by the gaze's direction.
        """
        showings = self.targets.showings
        finder, seen, seconds = _RestFinder(showings, open_detector(self._detector)), array("d"), 0.0
        with self._open() as source:
            for frame in self._progress(source, "Reading the video", source.length):
                seconds = frame.time
                if seconds > showings[-1].end + LONGEST_LAG:
                    seconds = max(seconds, (source.length or 0) / (source.rate or 1))
                    break
                if seconds > showings[0].start - LONGEST_LAG:
                    gaze = tracker.update(frame.image, frame.time)
                    # Each frame adds three numbers to the flat array: its time, and the gaze's two values.
                    seen.extend(
                        (seconds, gaze.x, gaze.y) if tracker.model else (seconds, gaze.yaw, gaze.pitch)
                    )
                    if finder.add(frame):
                        note(frame, gaze)
        self.targets.check_within(self.name, seconds)
        eyes = np.reshape(seen, (-1, 3))
        eyes = eyes[np.isfinite(eyes).all(axis=1)]
        self.targets.check_followed(self.name, eyes[:, 0], eyes[:, 1:])
        brief = [rests.showing.line for rests in finder.found if not rests.steadiest]
        reason = f"{len(brief)} of its {len(showings)} targets go before the eyes can settle"
        if len(brief) > len(showings) / 2:
            raise self.targets.misfit(self.name, f"{reason}: show each for a second or more")
        if brief:
            log.warning(
                "%s: %s, and are left out; the first is on line %d", self.targets.path, reason, brief[0]
            )
        return finder.found

    def samples(self) -> tuple[Iterator[Bytes], list[tuple[float, float]]]:
        """Return a few frames from the longest rest on each target, and each frame's target.

        The frames are read on demand, in a second pass. The errors are those of `survey`.
        """
        found = self.survey(Tracker(None, self._detector))
        each = int(np.clip(MOST_FRAMES // len(found), 1, FRAMES_A_TARGET))
        chosen = {time: rests.showing.target for rests in found for time in _spread(rests.steadiest, each)}
        return self._images_at(set(chosen)), list(chosen.values())

    def _images_at(self, times: set[float]) -> Iterator[Bytes]:
        """Yield the images of the frames at these `times`, in seconds, emptying the set as it goes."""
        with self._open() as source:
            for frame in self._progress(source, "Reading the samples", source.length):
                if frame.time in times:
                    times.remove(frame.time)
                    yield frame.image
                if not times:
                    return

    def _open(self) -> Source:
        """Open the video, and raise an `InputError` if it is a still picture."""
        source = open_source(self.name, **self._options)
        if source.stills:
            raise InputError(f"{self.name}: --targets goes with a video, and a picture has no times")
        return source


class _RestFinder:
    """Collects the `Rests` of each showing from a video's frames, given in order."""

    def __init__(self, showings: list[Showing], detector: Detector) -> None:
        self.found = [Rests(showing, [], []) for showing in showings]
        self._starts = [showing.start for showing in showings]
        self._detector, self._settling = detector, Settling(keep_frames=False)
        self._current: Rests | None = None
        self._pose: Array | None = None

    def add(self, frame: Frame) -> bool:
        """Take in the next `frame`, and return whether a target is on show in it."""
        rests = self.found[bisect(self._starts, frame.time) - 1]
        if not rests.showing.start <= frame.time < rests.showing.end:
            return False
        if frame.time >= rests.showing.start + _timeout(rests.showing):
            rests.late.append(frame.time)
        if rests is self._current:
            self._settling.add(frame.image, frame.time)
            # A rest has just begun. Its list is shared, so it grows as `Settling` takes more frames.
            if self._settling.times == [frame.time]:
                rests.times.append(self._settling.times)
            return True
        self._current = rests
        self._pose = next(iter(faces_in(self._detector, frame.image)), self._pose)
        pose = whole_picture(frame.image.shape) if self._pose is None else self._pose
        self._settling.begin(frame.image, pose, rests.showing.start, _timeout(rests.showing))
        return True


def _timeout(showing: Showing) -> float:
    """Return the seconds to wait for a saccade, which are fewer for a target that goes soon."""
    return float(
        np.clip(showing.end - showing.start - _COLLECTING_SECONDS, REACTION_SECONDS, TIMEOUT_SECONDS)
    )


def _spread(times: list[float], count: int) -> list[float]:
    """Return up to `count` of the `times`, evenly spread."""
    return [float(part[len(part) // 2]) for part in np.array_split(times, count) if len(part)]


def logged_video(
    path: Path,
    targets: Path | None,
    offset: float,
    options: SourceOptions,
    detector: str | None,
    progress: Progress,
) -> LoggedVideo | None:
    """Return the video at `path` with its log `targets`, or None if no log is given.

    `offset` is in seconds, as for `read_target_log`, and the other arguments are as for `LoggedVideo`.
    Without a log, an offset or a source option raises an `InputError`.
    """
    if targets is not None:
        return LoggedVideo(path, read_target_log(targets, offset), options, detector, progress)
    for name, value in {"offset": offset, **options}.items():
        if value:
            raise InputError(f"--{name} is for a video, with --targets")
    return None
