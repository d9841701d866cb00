"""This module summarises how close a model's gaze points come to known targets.

A frame is *answered* if its status is OK, and otherwise *refused*. The *labels' units* are those of the
calibration's targets, such as screen fractions or pixels.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.calibration.target_groups import guess_error
from edgegaze.records import Gaze, Status


@dataclass(frozen=True)
class Evaluation:
    """Error statistics of a model over a set of frames.

    Errors are distances in the labels' units. The statistics cover the answered frames, and are None if there
    are none.
    """

    frames: int
    answered: int
    """The number of frames with the status OK."""
    refused: dict[str, int]
    """The number of other frames, by status."""
    mean_error: float | None
    median_error: float | None
    p95_error: float | None
    """The 95th percentile."""
    rms_error: float | None
    mean_expected_error: float | None
    """The mean of the tracker's own estimates of its error."""
    mean_confidence: float | None
    """The mean of the tracker's confidence, from 0 to 1."""
    guess_error: float
    """The mean error of always answering the centre of the distinct targets."""

    @classmethod
    def of(cls, gazes: Sequence[Gaze], targets: ArrayLike) -> "Evaluation":
        """Compute the statistics of N `gazes` against their `targets` (N, 2), in the labels' units."""
        points = np.asarray(targets, float)
        answered = [
            (gaze, target) for gaze, target in zip(gazes, points, strict=True) if gaze.status == Status.OK
        ]
        errors = np.array([np.hypot(gaze.x - x, gaze.y - y) for gaze, (x, y) in answered])
        return cls(
            frames=len(gazes),
            answered=len(answered),
            refused=dict(Counter(str(gaze.status) for gaze in gazes if gaze.status != Status.OK)),
            mean_error=float(errors.mean()) if answered else None,
            median_error=float(np.median(errors)) if answered else None,
            p95_error=float(np.percentile(errors, 95)) if answered else None,
            rms_error=float(np.sqrt((errors**2).mean())) if answered else None,
            mean_expected_error=float(np.mean([gaze.expected_error for gaze, _ in answered]))
            if answered
            else None,
            mean_confidence=float(np.mean([gaze.confidence for gaze, _ in answered])) if answered else None,
            guess_error=guess_error(points),
        )

    def lines(self) -> list[str]:
        """Return the statistics as lines of text for a terminal."""
        refusals = "".join(f", {count} {status}" for status, count in self.refused.items())
        lines = [f"answered {self.answered} of {self.frames} frames{refusals}"]
        if self.answered:
            lines += [
                f"error: mean {self.mean_error:.4g}, median {self.median_error:.4g}, "
                f"95th percentile {self.p95_error:.4g} (guessing the centre: {self.guess_error:.4g})",
                f"expected error: {self.mean_expected_error:.4g}; confidence: {self.mean_confidence:.2f}",
            ]
        return lines
