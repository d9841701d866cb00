"""A new model and the one that it would replace, measured on the same targets, which neither has seen."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.guided.takes import Take, pictures_of
from edgegaze.personal.events.regions import screen_of
from edgegaze.personal.model import Model
from edgegaze.personal.tracker import Tracker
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
    def of(cls, model: Model, detector: str, takes: list[Take], screen: Screen | None) -> Self:
        answers = answers_of(model, detector, takes)
        targets, points = answers[:, 0], answers[:, 1]
        centre, is_answered = np.full_like(targets, targets.mean(axis=0)), ~np.isnan(points[:, 0])

        def mean(errors: Array, blind: Array) -> float:
            return float(np.where(is_answered, errors, blind.mean()).mean())

        errors, blind = (np.linalg.norm(at - targets, axis=1) for at in (points, centre))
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


class Comparison(NamedTuple):
    new: Check
    earlier: Check | None

    @classmethod
    def of(
        cls, new: Model, earlier: Model | None, detector: str, takes: list[Take], screen: Screen | None
    ) -> Self:
        before = Check.of(earlier, detector, takes, screen) if earlier else None
        return cls(Check.of(new, detector, takes, screen), before)

    @property
    def verdict(self) -> Verdict:
        """Which model proved the better. If both fail, the check itself may have gone wrong."""
        new, earlier = self
        if new.fault:
            return Verdict.EARLIER if earlier and not earlier.fault else Verdict.NEITHER
        return Verdict.EARLIER if earlier and new.error >= CLEAR_WIN * earlier.error else Verdict.NEW
