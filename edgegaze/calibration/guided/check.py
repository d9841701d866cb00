"""This module compares a new model with the one that it would replace, on targets that neither has seen.

That comparison is the *check*. A *take* is the set of pictures taken of the person looking at one target. A
frame is *answered* if the model gives a point for it, and otherwise *refused*. A *head pass* is the step of a
calibration in which the head turns while the eyes stay on one dot.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.guided.takes import Take, pictures_of
from edgegaze.calibration.head_pass import is_spoilt
from edgegaze.personal.events.regions import screen_of
from edgegaze.personal.model import Model
from edgegaze.personal.tracker import Tracker
from edgegaze.records import Status
from edgegaze.screen import Screen

WORST_ERROR = 0.6
"""The largest acceptable error, as a share of that of guessing the centre. Raising it keeps worse models."""
LEAST_ANSWERED = 0.5
"""The share of a check's frames that must be answered. Raising it fails more checks."""
CLEAR_WIN = 0.85
"""The share of the earlier model's error that a new one must get below. Raising it replaces models sooner.

On a few dots, a model that is no better can come out a little ahead by chance.
"""


class Fault(StrEnum):
    """Why a model is not worth keeping."""

    FEW_ANSWERS = "it answered too few frames of the check"
    LIKE_A_GUESS = "in the check, it was little better than a guess"


class Verdict(StrEnum):
    """Which of the two models to keep."""

    NEW = "new"
    EARLIER = "earlier"
    NEITHER = "neither"


def answers_of(model: Model, detector: str, takes: list[Take]) -> Array:
    """Return (N, 2, 2): for each picture of the `takes`, its target and then the `model`'s gaze point.

    Both are in screen fractions, and the point is NaN if the model gave none. `detector` is a detector's
    name.
    """
    tracker, (least, most) = Tracker(model, detector), np.reshape(screen_of(model.area), (2, 2))
    gazes = ((target, tracker.update(image)) for image, target in pictures_of(takes))
    return np.array([(target, ((gaze.x, gaze.y) - least) / (most - least)) for target, gaze in gazes])


@dataclass(frozen=True)
class Check:
    """One model's accuracy on the dots of a check.

    In `error` and `degrees`, a refused frame counts as a guess of the centre, so that no model wins by
    refusing.
    """

    error: float
    """The mean distance, in screen fractions."""
    degrees: float | None
    """The mean error as a visual angle, in degrees, or None if the screen's geometry is unknown."""
    guess_error: float
    """The mean error of guessing the centre, in screen fractions."""
    answers: Array
    """(N, 2, 2): each answered frame's target, then its point."""
    frames: int
    """The number of pictures, answered or not."""
    targets: int
    """The number of dots that were shown."""
    missed_targets: int
    """The number of targets at which the eyes never came to rest."""

    @classmethod
    def of(
        cls,
        model: Model,
        detector: str,
        takes: list[Take],
        screen: Screen | None,
        guess_error: float | None = None,
    ) -> Self:
        """Measure `model` on the pictures of `takes`.

        detector: the face detector's name
        screen: the geometry that gives degrees, or None
        guess_error: what a refusal counts as, in screen fractions. It is for takes of one dot, where guessing
            the centre would be exact.
        """
        answers = answers_of(model, detector, takes)
        targets, points = answers[:, 0], answers[:, 1]
        centre, is_answered = np.full_like(targets, targets.mean(axis=0)), ~np.isnan(points[:, 0])

        def mean(errors: Array, blind: Array) -> float:
            """Return the mean of `errors` (N,), with each refused frame's replaced by the mean of `blind`."""
            return float(np.where(is_answered, errors, blind.mean()).mean())

        errors, blind = (np.linalg.norm(at - targets, axis=1) for at in (points, centre))
        blind = blind if guess_error is None else np.array(guess_error)
        return cls(
            error=mean(errors, blind),
            degrees=mean(*(screen.degrees(at, targets) for at in (points, centre))) if screen else None,
            guess_error=float(blind.mean()),
            answers=answers[is_answered],
            frames=len(answers),
            targets=len(takes),
            missed_targets=sum(not take.images for take in takes),
        )

    @property
    def fault(self) -> Fault | None:
        """The reason why the model is not worth keeping, or None if it passed."""
        if len(self.answers) / self.frames * (1 - self.missed_targets / self.targets) < LEAST_ANSWERED:
            return Fault.FEW_ANSWERS
        return Fault.LIKE_A_GUESS if self.error > WORST_ERROR * self.guess_error else None


def is_true_pass(detector: str, takes: list[Take]) -> bool:
    """Return whether a head pass at one dot is usable: most pictures show the eyes, and they stay on it.

    `detector` is a detector's name. The `takes` are judged by the network's uncalibrated directions, which
    favour neither model.
    """
    tracker = Tracker(None, detector)
    gazes = [tracker.update(image) for image, _ in pictures_of(takes)]
    seen = np.array(
        [(gaze.head_yaw, gaze.head_pitch, gaze.yaw, gaze.pitch) for gaze in gazes if gaze.status == Status.OK]
    )
    if len(seen) <= LEAST_ANSWERED * len(gazes):
        return False
    turns, misses = np.hsplit(seen - seen.mean(axis=0), 2)
    return not is_spoilt(turns, misses)


class Comparison(NamedTuple):
    """The checks of a new model and of the earlier one, if there is one, on the same pictures."""

    new: Check
    earlier: Check | None
    moving: tuple[Check, Check] | None = None
    """The new model's check and the earlier one's, for a head that turns at one more dot."""

    @classmethod
    def of(
        cls,
        new: Model,
        earlier: Model | None,
        detector: str,
        takes: list[Take],
        turning: list[Take],
        screen: Screen | None,
    ) -> Self:
        """Check the `new` model and any `earlier` one.

        `takes` are of a still head, and `turning` of one that turns, or empty. `detector` and `screen` are as
        in `Check.of`.
        """
        after = Check.of(new, detector, takes, screen)
        if earlier is None:
            return cls(after, None)
        before = Check.of(earlier, detector, takes, screen)
        if not turning:
            return cls(after, before)
        first, second = (
            Check.of(model, detector, turning, screen, after.guess_error) for model in (new, earlier)
        )
        return cls(after, before, (first, second))

    @property
    def verdict(self) -> Verdict:
        """The model to keep.

        The new one must pass its check. If there is an earlier one, the new one's error, summed over a still
        and a turning head, must also be under `CLEAR_WIN` times the earlier one's. The verdict is `NEITHER`
        if the new one fails and no earlier one passes; the check itself may then have gone wrong.
        """
        new, earlier, moving = self
        if new.fault:
            return Verdict.EARLIER if earlier and not earlier.fault else Verdict.NEITHER
        if earlier is None:
            return Verdict.NEW
        new_moving, earlier_moving = (check.error for check in moving) if moving else (0.0, 0.0)
        is_better = new.error + new_moving < CLEAR_WIN * (earlier.error + earlier_moving)
        return Verdict.NEW if is_better else Verdict.EARLIER
