"""This module runs the steps of a guided calibration, of a top-up and of their check.

A *top-up* is a short further calibration, usually in other light, that is added to an earlier one. A *head
pass* is the step of a calibration in which the head turns while the eyes stay on one dot. A *take* is the set
of pictures taken of the person looking at one target.

The *check* compares the new model with the earlier one, on dots that neither was fitted to. A *part* is the
name by which the screen knows a step: "still", "top_up", "check", "repeat", or for a head pass "head" (nine
dots) or "turn" (one).
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np

from edgegaze.calibration.guided import targets
from edgegaze.calibration.guided.check import Comparison, is_true_pass
from edgegaze.calibration.guided.recipe import Fit, Recipe
from edgegaze.calibration.guided.takes import Photographer, Stage, Take, pictures_of
from edgegaze.calibration.guided.targets import Point
from edgegaze.calibration.head_pass import SPOILT
from edgegaze.errors import CalibrationError
from edgegaze.personal.model import Model
from edgegaze.screen import Screen
from edgegaze.vision.detectors import Detector

CHECK_FRAMES = 3
"""Pictures of each dot of a check. Raising it steadies the measured error, and takes longer."""
SHORT_CHECK = (3, 2)
"""Columns and rows of check dots after the shortest grid or a top-up. Raising them measures the error more
exactly, and takes longer.
"""
LONG_CHECK = (4, 2)
"""Columns and rows of check dots after the larger grids, where the check is a step of its own. Raising them
measures the error more exactly, and takes longer.
"""
MOST_REFITS = 3
"""The most fits that are repeated after targets were rejected. Raising it can lengthen the wait."""
PASS_TURNS = 2
"""How often a head pass is asked for before a spoilt one is left out. Raising it allows more tries."""
FITTING = "Working. You may blink and rest your eyes."


class EyesNotAtRestError(CalibrationError):
    """The eyes did not come to rest on most targets."""


class Candidate(NamedTuple):
    """A model that has been neither checked nor saved."""

    model: Model
    takes: list[Take]
    """The takes that it was fitted to, besides any earlier samples."""
    is_top_up: bool
    left_out: int
    """The number of targets that gave no usable picture, even when they were shown again."""
    fresh: Sequence[Take] = ()
    """The check's pictures, if they have been taken already."""
    is_pass_left_out: bool = False
    """Whether the head pass was spoilt or showed no face, and its repeat was no better or was skipped."""


class Procedure:
    """Leads a person through the dots, and fits and checks models on the pictures.

    stage: the screen and the camera. Whatever it raises to end the calibration passes through the methods.
    detector: finds the face
    submit: runs a function with its arguments in the background, as `Executor.submit` does
    """

    def __init__(self, stage: Stage, detector: Detector, submit: Callable[..., Future[Any]]) -> None:
        self._stage, self._detector, self._submit = stage, detector.name, submit
        self._random = np.random.default_rng()
        self._photographer = Photographer(stage, detector, self._random)

    def calibrate(self, recipe: Recipe, count: int, *, move_head: bool) -> Candidate:
        """Show a grid of `count` dots, a key of `targets.GRIDS`, and return the model fitted by `recipe`.

        With `move_head`, a head pass follows the grid. Raises an `EyesNotAtRestError` if the eyes do not
        settle on most dots, and any error of the fit.
        """
        points = targets.grid(count)
        if count == targets.SHORTEST:
            takes, first_fit, fresh = self._dots_then_check(recipe, "still", points)
        else:
            self._stage.ask("ready", part="still", dots=count)
            takes, fresh = self._settled("still", points, recipe.frames), []
            first_fit = self._fit(recipe, takes)
        # The still targets are judged by a fit of their own, which runs during the head pass. Among
        # pictures of a moving head, a fit cannot detect a glance.
        moving = self._head_pass(recipe) if move_head else []
        candidate = self._retake_rejected(recipe, first_fit, takes)._replace(fresh=fresh)
        for turns_left in range(PASS_TURNS if moving else 0, 0, -1):
            if model := self._stage.wait(
                self._submit(self._fit_with_pass, recipe, candidate, moving), FITTING
            ):
                return candidate._replace(model=model, takes=candidate.takes + moving)
            if turns_left == 1 or not (moving := self._head_pass(recipe, is_repeat=True)):
                return candidate._replace(is_pass_left_out=True)
        return candidate

    def top_up(self, recipe: Recipe) -> Candidate:
        """Show five dots, and return the `recipe`'s earlier model refitted with them.

        The errors are those of `calibrate`.
        """
        takes, first_fit, fresh = self._dots_then_check(recipe, "top_up", targets.corners_and_centre())
        return self._retake_rejected(recipe, first_fit, takes)._replace(fresh=fresh)

    def check(self, candidate: Candidate, earlier: Model | None, screen: Screen | None) -> Comparison:
        """Measure the `candidate` and any `earlier` model on new dots, and return their comparison.

        The dots are shown unless the candidate brings their pictures along. `screen` gives errors in degrees
        too. Raises an `EyesNotAtRestError` if the eyes do not settle on most dots.
        """
        if not (takes := list(candidate.fresh)):
            points = targets.fresh(*LONG_CHECK, [take.target for take in candidate.takes], self._random)
            self._stage.ask("ready", part="check", dots=len(points))
            takes = self._settled("check", points, CHECK_FRAMES)
        # A model that is good for a still head may be far worse than the other once the head moves.
        turning = self._turning_check(candidate) if earlier and not candidate.is_top_up else []
        job: Future[Comparison] = self._submit(
            Comparison.of, candidate.model, earlier, self._detector, takes, turning, screen
        )
        return self._stage.wait(job, FITTING)

    def _turning_check(self, candidate: Candidate) -> list[Take]:
        """Return the take of a head that turns at one new dot, or none if it is skipped or always spoilt."""
        points = targets.fresh(1, 1, [take.target for take in candidate.takes], self._random)
        for turn in range(PASS_TURNS):
            if self._stage.ask("ready", part="turn", dots=1, is_check=True, is_repeat=turn > 0) == "skip":
                break
            takes = self._photographer.moving("turn", points)
            if self._stage.wait(self._submit(is_true_pass, self._detector, takes), FITTING):
                return takes
        return []

    def _fit_with_pass(self, recipe: Recipe, candidate: Candidate, moving: list[Take]) -> Model | None:
        """Return the model refitted with a head pass, or None if the pass is spoilt or mostly faceless."""
        try:
            model = recipe.fit(candidate.takes + moving, self._detector)
        except CalibrationError:
            return None  # The same takes without the pass have been fitted.
        faceless = model.report.frames_without_face - candidate.model.report.frames_without_face
        is_spoilt = any(target.reason == SPOILT for target in model.report.dropped_targets)
        return None if is_spoilt or faceless > len(pictures_of(moving)) / 2 else model

    def _dots_then_check(
        self, recipe: Recipe, part: str, points: list[Point]
    ) -> tuple[list[Take], Future[Fit], list[Take]]:
        """Show the `points` and then the check's dots without a break, fitting in the background meanwhile.

        Returns the takes of the `points`, the future of their fit, and the check's takes.
        """
        fresh = targets.fresh(*SHORT_CHECK, points, self._random)
        self._stage.ask("ready", part=part, dots=len(points) + len(fresh))
        takes = self._settled(part, points, recipe.frames)
        first_fit = self._fit(recipe, takes)
        return takes, first_fit, self._settled("check", fresh, CHECK_FRAMES)

    def _head_pass(self, recipe: Recipe, *, is_repeat: bool = False) -> list[Take]:
        """Return the takes of a head pass, or none if it is skipped.

        The pixel methods must see the head move at dots all over the screen. The network needs only one.
        """
        part, points = ("head", targets.grid(9)) if recipe.needs_head_pass else ("turn", [targets.CENTRE])
        if self._stage.ask("ready", part=part, dots=len(points), is_repeat=is_repeat) == "skip":
            return []
        return self._photographer.moving(part, points)

    def _settled(self, part: str, points: list[Point], frames: int) -> list[Take]:
        """Return a take of `frames` pictures for each of the `points`, with the head still.

        Targets at which the eyes did not rest are shown once more, and their takes may still be empty. Raises
        an `EyesNotAtRestError` instead if they are more than half.
        """
        takes = self._photographer.still(part, points, frames)
        missed = [take.target for take in takes if not take.images]
        if len(missed) > len(points) / 2:
            raise EyesNotAtRestError("the eyes did not come to rest on most targets")
        return [take for take in takes if take.images] + self._photographer.still(part, missed, frames)

    def _retake_rejected(self, recipe: Recipe, first_fit: Future[Fit], takes: list[Take]) -> Candidate:
        """Take each rejected target once more, refit, and return the candidate.

        Rejected pictures are discarded, so that no later fit meets them.
        """
        model, rejected = self._stage.wait(first_fit, FITTING)
        count, repeated = len(takes), set[Point]()
        for _ in range(MOST_REFITS):
            if not rejected:
                break
            takes = [take for take in takes if take.target not in rejected]
            if again := sorted(rejected - repeated):
                self._stage.ask("ready", part="repeat", dots=len(again))
                takes += self._photographer.still("repeat", again, recipe.frames)
            repeated |= rejected
            model, rejected = self._stage.wait(self._fit(recipe, takes), FITTING)
        left_out = count - sum(bool(take.images) for take in takes)
        return Candidate(model, takes, is_top_up=recipe.earlier is not None, left_out=left_out)

    def _fit(self, recipe: Recipe, takes: list[Take]) -> Future[Fit]:
        """Start fitting and judging the takes in the background."""
        return self._submit(recipe.fit_and_judge, takes, self._detector)
