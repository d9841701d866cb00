"""This module computes data quality as eye-tracking studies report it: accuracy, precision and data loss.

A *trial* is one unbroken look at a target. An *answer* is the gaze point of a frame for which the tracker
gave one.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array

MOST_LISTED_TARGETS = 40
"""The most targets that are listed in a table or numbered in a plot. Raising it allows longer tables."""

Distance = Callable[[Array, Array], Array]
"""A function from two arrays of points (N, 2) to their distances (N,)."""


class Trial(NamedTuple):
    """One unbroken look at a target."""

    target: tuple[float, float]
    """(x, y), in the labels' units."""
    points: Array
    """(N, 2): the gaze points of consecutive frames, in the same units, and NaN where there was no answer."""


class Measures(NamedTuple):
    """The data quality of some trials. Distances are in `Quality.unit`, or None with too few answers."""

    frames: int
    accuracy: float | None
    """The distance from a trial's mean gaze to its target, averaged over the trials."""
    precision_rms: float | None
    """The root mean square distance between the answers of consecutive frames."""
    precision_sd: float | None
    """The root mean square distance of the answers from their own trial's mean."""
    data_loss: float
    """The share of frames without an answer."""


class Quality(NamedTuple):
    """Data quality over all trials, and for each target."""

    unit: str
    """The name of the distances' unit, such as "degrees"."""
    overall: Measures
    targets: dict[tuple[float, float], Measures]
    """The measures by target (x, y), ordered by y and then by x."""

    def as_json(self) -> dict[str, object]:
        """Return the unit, the overall measures and a list of each target's, ready for `json.dumps`."""
        targets = [{"x": x, "y": y, **measures._asdict()} for (x, y), measures in self.targets.items()]
        return {"unit": self.unit, **self.overall._asdict(), "targets": targets}

    def lines(self) -> list[str]:
        """Return a text table of the measures, with a row for each target unless they are too many."""
        rows = {"overall": self.overall}
        if len(self.targets) <= MOST_LISTED_TARGETS:
            rows = {
                f"{n}: {x:.4g}, {y:.4g}": each for n, ((x, y), each) in enumerate(self.targets.items(), 1)
            } | rows
        table = [("target", "frames", "accuracy", "RMS", "SD", "loss")]
        for name, (frames, *distances, loss) in rows.items():
            figures = ("-" if value is None else f"{value:#.3g}".rstrip(".") for value in distances)
            table.append((name, str(frames), *figures, f"{loss:.1%}"))  # type: ignore[arg-type]
        lines = [f"{name:24}" + "".join(f"{cell:>10}" for cell in cells) for name, *cells in table]
        omitted = [] if len(rows) > 1 else [f"--json lists each of the {len(self.targets)} targets"]
        return [
            f"data quality, in {self.unit}; RMS (sample to sample) and SD are the precision:",
            *lines,
            *omitted,
        ]


def straight(points: Array, others: Array) -> Array:
    """Return the Euclidean distances (N,) between `points` and `others`, both (N, 2)."""
    return np.asarray(np.linalg.norm(points - others, axis=1))


def quality_of(
    trials: Sequence[Trial], distance: Distance = straight, unit: str = "the labels' units"
) -> Quality:
    """Return the data quality of the `trials`, measured by `distance`, whose unit is named `unit`."""
    by_target: dict[tuple[float, float], list[Trial]] = {}
    for trial in sorted(trials, key=lambda trial: trial.target[::-1]):
        by_target.setdefault(trial.target, []).append(trial)
    targets = {target: _measures(own, distance) for target, own in by_target.items()}
    return Quality(unit, _measures(trials, distance), targets)


def _measures(trials: Sequence[Trial], distance: Distance) -> Measures:
    """Pool accuracy, precision and data loss over the `trials`."""
    offsets: list[float] = []
    steps: list[float] = []
    spreads: list[float] = []
    frames = answered = 0
    for target, points in trials:
        is_answered: Array = np.asarray(np.isfinite(points).all(axis=1))
        answers = points[is_answered]
        frames, answered = frames + len(points), answered + len(answers)
        if len(answers):
            mean = answers.mean(axis=0, keepdims=True)
            offsets += distance(mean, np.array([target])).tolist()
        if len(answers) > 1:
            pairs = is_answered[1:] & is_answered[:-1]
            steps += distance(points[1:][pairs], points[:-1][pairs]).tolist()
            spreads += distance(answers, np.broadcast_to(mean, answers.shape)).tolist()
    accuracy = float(np.mean(offsets)) if offsets else None
    return Measures(
        frames, accuracy, _rms(steps), _rms(spreads), (frames - answered) / frames if frames else 1.0
    )


def _rms(distances: list[float]) -> float | None:
    """Return the root mean square of the `distances`, or None if there are none."""
    return float(np.sqrt(np.mean(np.square(distances)))) if distances else None
