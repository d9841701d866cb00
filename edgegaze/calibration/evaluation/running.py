"""This module runs a model over labelled pictures or a logged video, for `edgegaze evaluate`."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.evaluation.errors import Evaluation
from edgegaze.calibration.evaluation.quality import Quality, Trial, quality_of
from edgegaze.calibration.logged_video import LoggedVideo
from edgegaze.calibration.samples import Sample
from edgegaze.errors import InputError
from edgegaze.personal.tracker import Tracker
from edgegaze.progress import Progress, no_progress
from edgegaze.records import Gaze
from edgegaze.screen import Display
from edgegaze.vision.image_files import read_image


class Answers(NamedTuple):
    """The tracker's results during one look at a target."""

    target: tuple[float, float]
    """(x, y), in the labels' units."""
    gazes: dict[int, Gaze]
    """The results by frame number. A gap in the numbers stands for frames that were lost."""

    def trial(self) -> Trial:
        """Return this look as a `Trial`, in which lost and refused frames are NaN."""
        first = min(self.gazes, default=0)
        points = np.full((max(self.gazes, default=-1) - first + 1, 2), np.nan)
        for number, gaze in self.gazes.items():
            points[number - first] = gaze.x, gaze.y
        return Trial(self.target, points)


def track_samples(
    tracker: Tracker, samples: Sequence[Sample], progress: Progress = no_progress
) -> list[Answers]:
    """Track each sample's picture as a still, and return an `Answers` for each look.

    A look is a series of consecutive `samples` with one target. Raises a `SourceError` for a picture that
    cannot be read, and an `InputError` that names the file for one that the tracker rejects.
    """
    looks = []
    for target, run in groupby(progress(samples, "Evaluating"), lambda sample: sample.target):
        looks.append(
            Answers(target, {number: _answer(tracker, each.path) for number, each in enumerate(run)})
        )
    return looks


def _answer(tracker: Tracker, path: Path) -> Gaze:
    """Track the picture at `path`, and add the path to the message of any `InputError`."""
    image = read_image(path)
    try:
        return tracker.update(image)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def track_video(tracker: Tracker, video: LoggedVideo) -> list[Answers]:
    """Track a logged video, and return one `Answers` for each target on which the eyes settled.

    Every frame counts from when the eyes have settled until the target goes, blinks included. Raises an
    `InputError` if the log does not fit the video, or if the error over three or more looks is worse than
    that of guessing the centre.
    """
    tracked: list[tuple[float, int, Gaze]] = []
    found = video.survey(tracker, lambda frame, gaze: tracked.append((frame.time, frame.number, gaze)))
    times = np.array([time for time, _, _ in tracked])
    looks = []
    for rests in found:
        first, last = np.searchsorted(times, [rests.settled, rests.showing.end])
        if last > first:
            looks.append(
                Answers(rests.showing.target, {number: gaze for _, number, gaze in tracked[first:last]})
            )
    result = summarise(looks)
    if len(looks) > 2 and (result.mean_error or 0) > result.guess_error:
        raise video.targets.misfit(
            video.name,
            f"the error of {result.mean_error:.3g} is worse than a guess: check that the log is this video's "
            "and in the model's units, and that the model is from this recording session",
        )
    return looks


def summarise(looks: Sequence[Answers]) -> Evaluation:
    """Return the error statistics over all frames of the `looks`."""
    gazes = [gaze for look in looks for gaze in look.gazes.values()]
    return Evaluation.of(gazes, [look.target for look in looks for _ in look.gazes])


def measure_quality(trials: Sequence[Trial], display: Display | None) -> Quality:
    """Return the trials' data quality: in degrees with a `display`, and otherwise in the labels' units.

    Raises an `InputError` if the targets are neither fractions nor pixels of that display.
    """
    if display is None:
        return quality_of(trials)
    span = np.array(display.span([trial.target for trial in trials]))

    def degrees(points: Array, others: Array) -> Array:
        """Return the angles (N,), in degrees, between two sets of points (N, 2) in the labels' units."""
        return display.screen.degrees(points / span, others / span)

    return quality_of(trials, degrees, "degrees")
