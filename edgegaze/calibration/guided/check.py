"""A new model and the one that it would replace, measured on the same targets, which neither has seen."""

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

WORST_ERROR = 0.6  # Of a blind guess's.
LEAST_ANSWERED = 0.5
CLEAR_WIN = 0.85  # On a few dots, a model that is no better can come out a little ahead by chance.


class Fault(StrEnum):
    """Why a model is not worth keeping."""

    FEW_ANSWERS = "it answered too few frames of the check"
    LIKE_A_GUESS = "in the check, it was little better than a guess"


class Verdict(StrEnum):
    NEW = "new"
    EARLIER = "earlier"
    NEITHER = "neither"


def answers_of(model: Model, detector: str, takes: list[Take]) -> Array:
    """(N, 2, 2): each picture's target, then the model's point, in screen fractions. NaN if it gave none."""
    tracker, (least, most) = Tracker(model, detector), np.reshape(screen_of(model.area), (2, 2))
    gazes = ((target, tracker.update(image)) for image, target in pictures_of(takes))
    return np.array([(target, ((gaze.x, gaze.y) - least) / (most - least)) for target, gaze in gazes])


@dataclass(frozen=True)
class Check:
    """In `error` and `degrees` a refused frame counts as a blind guess, so that no model wins by silence."""

    error: float
    """The mean distance, in screen fractions."""
    degrees: float | None
    guess_error: float
    answers: Array
    """(N, 2, 2): each answered frame's target, then its point."""
    frames: int
    targets: int
    missed_targets: int
    """Those at which the eyes never came to rest."""

    @classmethod
    def of(
        cls,
        model: Model,
        detector: str,
        takes: list[Take],
        screen: Screen | None,
        guess_error: float | None = None,
    ) -> Self:
        """`guess_error` is what a refusal counts as, for takes of one dot, where a guess would be exact."""
        answers = answers_of(model, detector, takes)
        targets, points = answers[:, 0], answers[:, 1]
        centre, is_answered = np.full_like(targets, targets.mean(axis=0)), ~np.isnan(points[:, 0])

        def mean(errors: Array, blind: Array) -> float:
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
        if len(self.answers) / self.frames * (1 - self.missed_targets / self.targets) < LEAST_ANSWERED:
            return Fault.FEW_ANSWERS
        return Fault.LIKE_A_GUESS if self.error > WORST_ERROR * self.guess_error else None


def is_true_pass(detector: str, takes: list[Take]) -> bool:
    """Whether most pictures of a head that turns at one dot show the eyes, and those stay on the dot.

    It goes by the network's own directions, so that it favours no model.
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
    new: Check
    earlier: Check | None
    moving: tuple[Check, Check] | None = None
    """The new model's and the earlier one's, for a head that turns at one more dot."""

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
        """`takes` are of a still head, and `turning` of one that turns, or empty."""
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
        """Which model proved the better. If both fail, the check itself may have gone wrong."""
        new, earlier, moving = self
        if new.fault:
            return Verdict.EARLIER if earlier and not earlier.fault else Verdict.NEITHER
        if earlier is None:
            return Verdict.NEW
        new_moving, earlier_moving = (check.error for check in moving) if moving else (0.0, 0.0)
        is_better = new.error + new_moving < CLEAR_WIN * (earlier.error + earlier_moving)
        return Verdict.NEW if is_better else Verdict.EARLIER
