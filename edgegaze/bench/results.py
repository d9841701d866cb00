"""What a run found, and its JSON form."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from edgegaze.errors import InputError

FORMAT = 1
LARGEST_FILE = 16 << 20
STATISTICS = ("p50", "p95", "p99", "max")
WHOLE, LIBRARY, YARDSTICK = "whole frame", "whole frame, C library", "yardstick"
"""Names of rows. The last times the machine, not edgegaze."""


@dataclass(frozen=True)
class Timing:
    """One kind of call, in microseconds."""

    group: str
    name: str
    calls: int
    p50: float
    p95: float
    p99: float
    max: float
    note: str = ""
    rounds: list[float] = field(default_factory=list)
    """Each round's median, if the row took turns with others."""

    @classmethod
    def of(cls, group: str, name: str, nanoseconds: Sequence[float], note: str = "") -> "Timing":
        # Each figure is a time that was really taken, never a blend of two.
        ranked = np.percentile(nanoseconds, [50, 95, 99, 100], method="inverted_cdf")
        p50, p95, p99, longest = (round(float(value)) / 1000 for value in ranked)
        return cls(group, name, len(nanoseconds), p50, p95, p99, longest, note)

    @classmethod
    def in_rounds(cls, group: str, name: str, rounds: Sequence[Sequence[float]]) -> "Timing":
        whole = cls.of(group, name, [taken for turn in rounds for taken in turn])
        return replace(whole, rounds=[cls.of(group, name, turn).p50 for turn in rounds])

    @property
    def key(self) -> tuple[str, str]:
        return self.group, self.name


@dataclass(frozen=True)
class Results:
    setting: dict[str, Any]
    """What was measured, on what: names, versions, and the machine's state."""
    timings: list[Timing]
    figures: dict[str, float]
    """Single numbers. Each name ends in its unit."""

    def as_json(self) -> str:
        return json.dumps({"edgegaze_bench": FORMAT, **asdict(self)}, indent=1)


def read_results(path: Path) -> list[Results]:
    """The runs that `bench --json` printed into a file, one after another, or into a folder's .json files."""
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
    run = Results(dict(stored["setting"]), [Timing(**row) for row in stored["timings"]], stored["figures"])
    numbers = [*run.figures.values(), *(getattr(row, name) for row in run.timings for name in STATISTICS)]
    numbers += [median for row in run.timings for median in row.rounds]
    names = [name for row in run.timings for name in row.key]
    if not (all(0 <= number < inf for number in numbers) and all(isinstance(name, str) for name in names)):
        raise ValueError("a figure or a name of the wrong kind")
    return run
