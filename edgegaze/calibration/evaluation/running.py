"""What `edgegaze evaluate` does: running a model over labelled pictures, or over a video with a log."""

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
from edgegaze.progress import Progress, quietly
from edgegaze.records import Gaze
from edgegaze.screen import Display
from edgegaze.vision.image_files import read_image


class Answers(NamedTuple):
    """The tracker's results during one look at a target, by frame number. A gap is frames that were lost."""

    target: tuple[float, float]
    gazes: dict[int, Gaze]

    def trial(self) -> Trial:
        first = min(self.gazes, default=0)
        points = np.full((max(self.gazes, default=-1) - first + 1, 2), np.nan)
        for number, gaze in self.gazes.items():
            points[number - first] = gaze.x, gaze.y
        return Trial(self.target, points)


def track_samples(tracker: Tracker, samples: Sequence[Sample], progress: Progress = quietly) -> list[Answers]:
    looks = []
    for target, run in groupby(progress(samples, "Evaluating"), lambda sample: sample.target):
        looks.append(
            Answers(target, {number: _answer(tracker, each.path) for number, each in enumerate(run)})
        )
    return looks


def _answer(tracker: Tracker, path: Path) -> Gaze:
    image = read_image(path)
    try:
        return tracker.update(image)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def track_video(tracker: Tracker, video: LoggedVideo) -> list[Answers]:
    """Every frame counts from when the eyes have settled until the target goes, blinks included."""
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
            "and in the model's units, and that the model is this sitting's",
        )
    return looks


def summarise(looks: Sequence[Answers]) -> Evaluation:
    gazes = [gaze for look in looks for gaze in look.gazes.values()]
    return Evaluation.of(gazes, [look.target for look in looks for _ in look.gazes])


def measure_quality(trials: Sequence[Trial], display: Display | None) -> Quality:
    if display is None:
        return quality_of(trials)
    span = np.array(display.span([trial.target for trial in trials]))

    def degrees(points: Array, others: Array) -> Array:
        return display.screen.degrees(points / span, others / span)

    return quality_of(trials, degrees, "degrees")
