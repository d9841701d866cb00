"""This module plots the timings of one or several runs, with a stacked bar of a source's stages.

A run is one execution of `edgegaze bench`. A *side* is one of the named runs that are compared.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgegaze.bench.results import REMAINDER, SOURCE, TOTAL, Results
from edgegaze.errors import OutputError
from edgegaze.extras import require
from edgegaze.files import replacing

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
MARKERS = {"p50": "o", "p95": "|", "p99": "d", "max": "x"}
"""Matplotlib's marker for each statistic of a `Timing`."""


def check_plot(path: Path) -> None:
    """Check, before a run, that a plot can be drawn to `path`.

    Plotting needs the `plot` extra. Raises an `OutputError` if the suffix is not one of `SUFFIXES`.
    """
    require("plot", "--plot")
    if path.suffix.lower() not in SUFFIXES:
        raise OutputError(f"{path}: a plot's name must end in .png, .svg, .pdf or .jpg")


def save_plot(path: Path, sides: Mapping[str, Results]) -> None:
    """Plot `sides`, which has one run for each name, to `path`, which ends in one of the `SUFFIXES`."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    runs = list(sides.values())
    staged = {
        name: run for name, run in sides.items() if any(row.key == (SOURCE, REMAINDER) for row in run.timings)
    }
    # A group's heading has a line of its own, under the name "".
    keys = list(
        dict.fromkeys((row.group, name) for run in runs for row in run.timings for name in ("", row.name))
    )
    groups = [group for group, name in keys if not name]
    keys.sort(key=lambda key: groups.index(key[0]))
    heights = [1.6 + 0.22 * len(keys), *([1.5 + 0.3 * len(staged)] if staged else [])]
    figure = Figure(figsize=(9, sum(heights)), layout="constrained")
    upper, *lower = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
    axes = upper.subplots()
    if staged:
        _draw_stages(lower[0], staged)
    for number, run in enumerate(runs):
        for row in run.timings:
            y, colour = keys.index(row.key) + 0.72 / len(runs) * (number - (len(runs) - 1) / 2), f"C{number}"
            axes.plot([row.p50, row.max], [y, y], color=colour, linewidth=0.8, alpha=0.6)
            for name, marker in MARKERS.items():
                axes.plot(getattr(row, name), y, marker, color=colour, markersize=5)
    axes.set(xscale="log", xlabel="microseconds", ylim=(len(keys), -1))
    axes.set_yticks(range(len(keys)), [name or group for group, name in keys], fontsize=8, parse_math=False)
    for label, (_, name) in zip(axes.get_yticklabels(), keys, strict=True):
        label.set_fontweight("normal" if name else "bold")
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="0.88")
    titles = (
        f"{run.setting.get('board') or run.setting.get('cpu')}: {run.setting.get('source')}" for run in runs
    )
    upper.suptitle("\n".join(dict.fromkeys(titles)), parse_math=False)
    key = [Line2D([], [], color="0.3", marker=m, linestyle="", label=name) for name, m in MARKERS.items()]
    if len(runs) > 1:
        key += [Line2D([], [], color=f"C{n}", label=name) for n, name in enumerate(sides)]
    upper.legend(handles=key, loc="outside lower center", ncols=min(len(key), 7), frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=120)


def _draw_stages(figure: Any, sides: Mapping[str, Results]) -> None:
    """Draw a stacked bar for each side, in which the stages' means add up to the mean total."""
    axes, colours, bars = figure.subplots(), {REMAINDER: "0.75"}, {}
    for place, run in enumerate(sides.values()):
        start = 0.0
        for row in run.timings:
            if row.group == SOURCE and row.name != TOTAL:
                colour = colours.setdefault(row.name, f"C{len(colours) - 1}")
                label = row.name if len(sides) > 1 else f"{row.name}: {row.mean / 1000:.2f}"
                bars[label] = axes.barh(place, row.mean / 1000, left=start, color=colour)
                start += row.mean / 1000
    axes.set(xlabel="mean milliseconds, from a frame's timestamp to its result")
    axes.set_yticks(range(len(sides)), list(sides), parse_math=False)
    axes.invert_yaxis()
    figure.legend(bars.values(), bars, loc="outside lower center", ncols=3, frameon=False, fontsize=8)
