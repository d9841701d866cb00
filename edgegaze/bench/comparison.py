"""This module tabulates two or more sides, which are sets of runs, comparing each with the first.

A *run* is one execution of `edgegaze bench`. Its *setting* describes the machine, the software and the
source, and its *figures* are its results that are single numbers.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from edgegaze.bench import gate
from edgegaze.bench.report import setting_rows
from edgegaze.bench.results import Results, Timing, rows_by_key
from edgegaze.bench.tables import Row, markdown

Sides = Mapping[str, Sequence[Results]]
"""Each side's runs, by its name."""


def side_names(paths: Sequence[Path]) -> list[str]:
    """Return a distinct heading for each of `paths`: before and after for two, or else their stems."""
    if len(paths) == 2:
        return ["before", "after"]
    counts = Counter(path.stem for path in paths)
    return [path.stem if counts[path.stem] == 1 else f"{path.stem} ({n})" for n, path in enumerate(paths, 1)]


def typical(runs: Sequence[Results]) -> Results:
    """Return the median of each timing and figure over `runs`, with the first run's setting."""
    timings = []
    for key, rows in rows_by_key(runs).items():
        p50, p95, p99, longest, mean = np.median(
            [(r.p50, r.p95, r.p99, r.max, r.mean) for r in rows], axis=0
        ).tolist()
        timings.append(Timing(*key, rows[0].calls, p50, p95, p99, longest, mean=mean))
    names = dict.fromkeys(name for run in runs for name in run.figures)
    figures = {name: [run.figures[name] for run in runs if name in run.figures] for name in names}
    return Results(runs[0].setting, timings, {name: float(np.median(figures[name])) for name in names})


def compared(sides: Sides) -> str:
    """Return Markdown tables of the `sides`' differing settings, their timings and their figures.

    A row that a side lacks is blank in that side's columns.
    """
    usual, titles = (
        [typical(runs) for runs in sides.values()],
        [name.capitalize() if len(sides) == 2 else name for name in sides],
    )
    settings = [setting_rows(runs[0]) | {"Runs": str(len(runs))} for runs in sides.values()]
    differing = [(name, *(each[name] for each in settings)) for name in settings[0]]
    differing = [row for row in differing if len(set(row[1:])) > 1]
    blocks = [markdown([("Setting", *titles), *differing])] if differing else []
    figures = [
        (name, *_changes([run.figures.get(name) for run in usual]))
        for name in dict.fromkeys(name for run in usual for name in run.figures)
    ]
    blocks += [
        markdown(_timings(sides, usual)),
        markdown([("Figure", *_headings(titles, "Change")), *figures]),
    ]
    first, *others = sides.values()
    if not all(gate.differences(first, other) for other in others):
        blocks.append(
            "These runs are too short to judge: time tracking for longer, or repeat each side 3 times."
        )
    return "\n\n".join(blocks)


def _timings(sides: Sides, usual: Sequence[Results]) -> Iterator[Row]:
    """Yield the rows of the table of timings, beginning with its heading.

    `usual` has each side's `typical` run. A row has every side's p50, then every side's p99, each with its
    ratio to the first side's. Three cells follow for each later side: the ratio, the noise and the verdict
    that `gate.differences` finds.
    """
    (first, *others), names = sides.values(), list(sides)
    rows = [{row.key: row for row in run.timings} for run in usual]
    judged = [(gate.differences(first, other), gate.tail_differences(first, other)) for other in others]
    heading = ["Microseconds"]
    for statistic in ("p50", "p99"):
        heading += _headings([f"{statistic} {names[0]}", *names[1:]], "change")
    for name in names[1:]:
        heading += "quiet" if len(others) == 1 else f"quiet {name}", "noise", ""
    yield tuple(heading)
    keys = dict.fromkeys(key for side in rows for key in side)
    groups = list(dict.fromkeys(group for group, _ in keys))
    for group, own in groupby(sorted(keys, key=lambda key: groups.index(key[0])), lambda key: key[0]):
        yield f"**{group}**", *[""] * (len(heading) - 1)
        for key in own:
            cells = [key[1]]
            for statistic in ("p50", "p99"):
                cells += _changes([getattr(side.get(key), statistic, None) for side in rows], ",.1f")
            for quiet, tails in judged:
                found, tail = quiet.get(key), tails.get(key)
                verdicts = [found and found.verdict, tail and tail.verdict == "slower" and "slower tail"]
                cells += (f"{found.ratio:.2f}×", f"{found.noise - 1:.0%}") if found else ("", "")
                cells.append(", ".join(verdict for verdict in verdicts if verdict))
            yield tuple(cells)


def _headings(names: Sequence[str], change: str) -> Row:
    """Return the first name, and then each other name followed by the heading `change`."""
    return names[0], *(heading for name in names[1:] for heading in (name, change))


def _changes(values: Sequence[float | None], style: str = "g") -> Row:
    """Return cells for the first value, and then for each other value and its ratio to the first.

    `style` is the values' format. A value of None gives blank cells.
    """
    first, cells = values[0], []
    for number, value in enumerate(values):
        cells.append("" if value is None else format(value, style))
        if number:
            cells.append(f"{value / first:.2f}×" if first and value is not None else "")
    return tuple(cells)
