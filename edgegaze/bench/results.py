"""This module defines the results of a benchmark run, and reads and writes them as JSON.

A *run* is one execution of `edgegaze bench`. A *row* holds the statistics of one kind of timed call. Rows may
take turns, so that all meet the same changes of load, and each turn is a *round*.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from edgegaze.errors import InputError

FORMAT = 2
"""The version of the JSON format. Format 1 lacks the notes, and each row's `mean` and `longest`."""
LARGEST_FILE = 16 << 20
"""The most bytes that are read from a file of results. Raising it allows more runs in one file."""
STATISTICS = ("p50", "p95", "p99", "max")
"""The fields of `Timing` that are percentiles of the calls' times."""
WHOLE, FACES, LIBRARY, REFERENCE_WORKLOAD = (
    "whole frame",
    "whole frame, MultiTracker",
    "whole frame, C library",
    "yardstick",
)
"""Names of rows. The yardstick is a fixed workload that times the machine, and not edgegaze."""
SOURCE, REMAINDER, TOTAL = "Source", "remainder: Python between the stages", "frame's timestamp to result"
"""The group of a source's stages, and the names of its last two rows."""
LEAST_CALLS = 500
"""Calls that a row needs before one run alone can show that it is slower or faster. Raising it demands longer
runs.
"""
LEAST_TAIL_CALLS = 25
"""Calls that a round needs for its longest call to be recorded. Raising it leaves more rows with an empty
`Timing.longest`.
"""

Key = tuple[str, str]
"""A row's group and name."""


@dataclass(frozen=True)
class Timing:
    """One row of the results: the statistics of one kind of call, with all times in microseconds."""

    group: str
    """The heading under which the row is shown, such as "Tracking"."""
    name: str
    calls: int
    """The number of calls that were timed."""
    p50: float
    """The median time. `p95` and `p99` are the 95th and 99th percentiles, and `max` is the longest time."""
    p95: float
    p99: float
    max: float
    note: str = ""
    rounds: list[float] = field(default_factory=list)
    """Each round's median, if the row took turns with others."""
    longest: list[float] = field(default_factory=list)
    """Each round's longest call, if the rounds were long enough."""
    mean: float = 0.0
    """The mean time. Unlike the percentiles, the means of stages add up."""

    @classmethod
    def of(cls, group: str, name: str, nanoseconds: Sequence[float], note: str = "") -> "Timing":
        """Return the row with this `group`, `name` and `note`, given the `nanoseconds` of each call."""
        # Each figure is a time that was really taken, never a blend of two.
        ranked = np.percentile(nanoseconds, [50, 95, 99, 100], method="inverted_cdf")
        p50, p95, p99, longest = (round(float(value)) / 1000 for value in ranked)
        return cls(
            group,
            name,
            len(nanoseconds),
            p50,
            p95,
            p99,
            longest,
            note,
            mean=round(float(np.mean(nanoseconds))) / 1000,
        )

    @classmethod
    def in_rounds(cls, group: str, name: str, rounds: Sequence[Sequence[float]]) -> "Timing":
        """Return the row with this `group` and `name`, given each call's nanoseconds in each of `rounds`."""
        whole = cls.of(group, name, [taken for turn in rounds for taken in turn])
        longest = [max(turn) / 1000 for turn in rounds if len(turn) >= LEAST_TAIL_CALLS]
        return replace(whole, rounds=[cls.of(group, name, turn).p50 for turn in rounds], longest=longest)

    @property
    def key(self) -> tuple[str, str]:
        """The group and the name, which identify the row across runs."""
        return self.group, self.name


@dataclass(frozen=True)
class Results:
    """All that one benchmark run measured."""

    setting: dict[str, Any]
    """What was measured, on what: names, versions, and the machine's state."""
    timings: list[Timing]
    figures: dict[str, float]
    """Single numbers. Each name ends in its unit."""
    notes: list[str] = field(default_factory=list)
    """Sentences on what was left out, or is too short to judge."""

    def as_json(self) -> str:
        """Return the run as the JSON text that `read_results` reads."""
        return json.dumps({"edgegaze_bench": FORMAT, **asdict(self)}, indent=1)


def rows_by_key(runs: Sequence[Results]) -> dict[Key, list[Timing]]:
    """Return the rows of several `runs`, gathered by their group and name."""
    rows: dict[Key, list[Timing]] = {}
    for row in (row for run in runs for row in run.timings):
        rows.setdefault(row.key, []).append(row)
    return rows


def read_results(path: Path) -> list[Results]:
    """Return the runs that `bench --json` printed into the file at `path`, or into a folder's .json files.

    A file may hold several runs, one after another. Raises an `InputError` if it holds anything else, or was
    saved in a newer format.
    """
    if path.is_dir() and (files := [file for file in sorted(path.glob("[!.]*.json")) if file.is_file()]):
        return [run for file in files for run in read_results(file)]
    with path.open("rb") as file:
        content = file.read(LARGEST_FILE)
    runs: list[Results] = []
    try:
        text = content.decode(json.detect_encoding(content)).replace("\ufeff", "")
        while (text := text.lstrip()) or not runs:
            stored, end = json.JSONDecoder().raw_decode(text)
            if is_newer := stored["edgegaze_bench"] > FORMAT:
                break
            runs, text = [*runs, _checked(stored)], text[end:]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: not a run saved with: edgegaze bench --json > FILE") from error
    if is_newer:
        raise InputError(f"{path}: a newer edgegaze saved this run: upgrade to read it")
    return runs


def _checked(stored: dict[str, Any]) -> Results:
    """Return the results in decoded JSON, and raise `ValueError` for a number or name of the wrong kind."""
    run = Results(dict(stored["setting"]), [Timing(**row) for row in stored["timings"]], stored["figures"])
    run.notes.extend(map(str, stored.get("notes", ())))
    numbers = [*run.figures.values(), *(getattr(row, name) for row in run.timings for name in STATISTICS)]
    numbers += [median for row in run.timings for median in (*row.rounds, *row.longest, row.mean)]
    names = [name for row in run.timings for name in row.key]
    if not (all(0 <= number < inf for number in numbers) and all(isinstance(name, str) for name in names)):
        raise ValueError("a figure or a name of the wrong kind")
    return run
