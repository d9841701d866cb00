"""This module plots data quality: where the gaze points fell, and each target's accuracy and precision."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.calibration.evaluation.quality import MOST_LISTED_TARGETS, Quality, Trial
from edgegaze.errors import InputError, OutputError
from edgegaze.files import PathLike, replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DOTS = 20_000
"""The most frames that are drawn as dots. Raising it makes the plot denser and slower to draw."""


def save_quality(path: PathLike, trials: list[Trial], quality: Quality, title: str = "") -> None:
    """Save a figure of the gaze points, with bar charts of accuracy, precision and data loss.

    path: the file, whose ending chooses the format: .png, .svg, .pdf, .jpg or .jpeg
    trials: the looks at the targets
    quality: the measures of those trials
    title: the text above the figure

    Raises an `OutputError` for another ending, or if the file cannot be written.
    """
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure = Figure(figsize=(9, 9.5), layout="constrained")
    screen, accuracy, precision, loss = figure.subplots(4, height_ratios=[4.5, 1, 1, 1])
    points = np.concatenate([trial.points for trial in trials])
    screen.plot(
        *points[:: len(points) // _MOST_DOTS + 1].T, ".", color="0.7", markersize=2.5, zorder=0, label="frame"
    )
    answers = [trial.points[np.isfinite(trial.points).all(axis=1)] for trial in trials]
    means = [each.mean(axis=0) if len(each) else (np.nan, np.nan) for each in answers]
    draw_arrows(screen, [trial.target for trial in trials], means)
    screen.margins(0.08)
    screen.legend(loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=4, frameon=False)
    screen.set_title(title, parse_math=False)

    numbers = np.arange(len(quality.targets)) + 1
    _, offset, rms, spread, lost = np.array(list(quality.targets.values()), float).T
    accuracy.bar(numbers, offset, color="C0")
    precision.bar(numbers - 0.2, rms, 0.4, color="C1", label="RMS, sample to sample")
    precision.bar(numbers + 0.2, spread, 0.4, color="C2", label="standard deviation")
    precision.legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2, frameon=False)
    loss.bar(numbers, lost, color="C3")
    loss.set(xlabel="target", ylim=(0, max(1.1 * lost.max(), 0.1)))
    loss.yaxis.set_major_formatter(PercentFormatter(1, 0))
    names = (f"Accuracy, in {quality.unit}", f"Precision, in {quality.unit}", "Data loss")
    for axes, name in zip((accuracy, precision, loss), names, strict=True):
        axes.set_title(name, loc="left", fontsize=10)
        axes.set(xlim=(0.4, len(numbers) + 0.6), ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(20, integer=True))
    if len(numbers) <= MOST_LISTED_TARGETS:
        for number, target in zip(numbers, quality.targets, strict=True):
            screen.annotate(str(number), target, (-5, 5), textcoords="offset points", ha="right", fontsize=8)
    with replacing(path) as scratch:
        if scratch.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
            raise OutputError(f"{path}: a plot's name must end in .png, .svg, .pdf or .jpg")
        figure.savefig(scratch, dpi=120)


def draw_arrows(axes: "Axes", targets: ArrayLike, estimates: ArrayLike) -> None:
    """Draw an arrow on `axes` from each target to its estimate, with y running down as on a screen.

    `targets` and `estimates` are (N, 2), in the same units. An estimate of NaN is marked as refused. Raises
    an `InputError` for other shapes, or if a target is not finite.
    """
    targets, estimates = np.asarray(targets, float), np.asarray(estimates, float)
    if targets.shape != estimates.shape or targets.shape[1:] != (2,) or not np.isfinite(targets).all():
        raise InputError("arrows need finite targets (N, 2) and as many estimates")
    answered = np.isfinite(estimates).all(axis=1)
    axes.plot(*np.unique(targets, axis=0).T, "o", color="0.2", fillstyle="none", label="target")
    if answered.any():
        starts, ends = targets[answered], estimates[answered]
        in_data_units: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1}
        pen: dict[str, Any] = {"color": "C0", "units": "inches", "width": 0.012, "headwidth": 5}
        axes.quiver(*starts.T, *(ends - starts).T, **in_data_units, **pen)
        axes.plot(*ends.T, ".", color="C0", markersize=2, label="estimate")
    if not answered.all():
        label = f"refused ({np.count_nonzero(~answered)} of {len(answered)})"
        axes.plot(*targets[~answered].T, "x", color="C3", markersize=9, label=label)
    axes.set_aspect("equal", adjustable="datalim")
    axes.yaxis.set_inverted(True)
    axes.set(xlabel="x", ylabel="y")
