"""This module defines the report on a model's training, which is kept in the model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DroppedTarget:
    """A calibration target that training left out: its x and y in the labels' units, and the reason."""

    x: float
    y: float
    reason: str


@dataclass(frozen=True)
class Report:
    """The counts and errors that training found. Errors are in the labels' units."""

    frames: int
    """How many frames training was given."""
    frames_without_face: int
    """How many of them did not show the face."""
    frames_used: int
    """How many frames were used. `lines` reports the other frames with a face as blinks or looks away."""
    targets_used: int
    """How many different targets the fit used."""
    sittings: int
    """The number of recording sessions, as told apart by the face's appearance. The model file stores this
    name."""
    dropped_targets: tuple[DroppedTarget, ...]
    """The targets that were left out, each with its reason."""
    hold_out_error: float
    """The mean error over the frames used, each estimated by a fit that had not seen its target."""
    guess_error: float
    """The mean error of always answering the targets' centre."""
    head_moved: bool
    """Whether the head moved enough for its movement to be calibrated."""

    def lines(self) -> list[str]:
        """Return the report as lines of text for the user."""
        unfit = self.frames - self.frames_without_face - self.frames_used
        lines = [
            f"used {self.frames_used} of {self.frames} frames, on {self.targets_used} targets "
            f"({self.frames_without_face} without the face, {unfit} left out as blinks or looks away)",
            f"hold-one-target-out error: {self.hold_out_error:.4g} "
            f"(guessing the centre: {self.guess_error:.4g})",
            f"dropped targets: {len(self.dropped_targets) or 'none'}",
        ]
        lines[1:1] = [f"pooled {self.sittings} recording sessions"] if self.sittings > 1 else []
        lines += [f"  ({target.x:g}, {target.y:g}): {target.reason}" for target in self.dropped_targets]
        return [*lines, f"head movement: {'calibrated' if self.head_moved else 'not calibrated'}"]
