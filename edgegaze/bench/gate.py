"""This module decides whether one set of runs is slower than another by more than their noise.

It judges both the usual frames and the tail of slow ones. A row's quiet time is a low percentile of its
rounds' medians, which estimates its time on an undisturbed machine.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from edgegaze.bench.results import (
    FACES,
    LEAST_CALLS,
    LIBRARY,
    REFERENCE_WORKLOAD,
    WHOLE,
    Key,
    Results,
    Timing,
    rows_by_key,
)
from edgegaze.errors import EdgegazeError, InputError

QUIET = 10
"""The percentile of a row's rounds that is its quiet time. It is low because other work only ever adds
time, so raising it lets more of that work into the comparison."""
LEAST_RUNS = 3
"""Runs that each side needs for the noise to be measured between runs. Raising it demands more repeats."""
STANDARD_ERRORS = 4.0
"""Standard errors that a change must exceed. Raising it misses small changes, and gives fewer false
alarms."""
LEAST_NOISE = 1.03
"""The ratio under which nothing is a change, however alike the runs are. Raising it ignores larger
changes."""
FEW_RUNS_NOISE = 1.1
"""That ratio for fewer than LEAST_RUNS runs, which cannot show how memory layout varies between processes.
Raising it ignores larger changes."""
TAIL_NOISE = 3.0
"""The ratio of the rounds' longest calls under which the tail has not changed. Raising it ignores longer
stalls."""
WHOLE_FRAMES = (WHOLE, FACES, LIBRARY)
"""The rows that time a whole frame. Only their tails are judged."""


class Difference(NamedTuple):
    """How a row has changed, in ratios of after to before."""

    ratio: float
    noise: float
    """The threshold of significance: a ratio between this and its inverse is no change."""

    @property
    def verdict(self) -> str:
        """`slower` or `faster`, or an empty string if the change is within the noise."""
        return "slower" if self.ratio > self.noise else "faster" if self.ratio < 1 / self.noise else ""


def differences(before: Sequence[Results], after: Sequence[Results]) -> dict[Key, Difference]:
    """Return the change in quiet time from `before` to `after`, for each row that was timed enough."""
    old, new = rows_by_key(before), rows_by_key(after)
    found = {key: each for key in old if key in new and (each := _difference(old[key], new[key]))}
    # The yardstick shows how the machine's own speed changed, and that widens the other rows' noise.
    for (group, name), (ratio, noise) in found.items():
        if name != REFERENCE_WORKLOAD and (machine := found.get((group, REFERENCE_WORKLOAD))):
            drift = machine.ratio if ratio > 1 else 1 / machine.ratio
            found[group, name] = Difference(ratio, noise * max(drift, 1))
    return found


def _difference(before: list[Timing], after: list[Timing]) -> Difference | None:
    """Return the change in one row's quiet time, or None if there are too few timings to judge."""
    rows = before + after
    if not all(_quiet(row) > 0 for row in rows):
        return None
    old, new = (np.log([_quiet(row) for row in side]) for side in (before, after))
    if min(len(old), len(new)) >= LEAST_RUNS:
        error = np.sqrt(old.var(ddof=1) / len(old) + new.var(ddof=1) / len(new))
        noise = max(np.exp(STANDARD_ERRORS * error), LEAST_NOISE)
    elif rows[0].name in (*WHOLE_FRAMES, REFERENCE_WORKLOAD) and all(
        r.rounds and r.calls >= LEAST_CALLS for r in rows
    ):
        noise = max(FEW_RUNS_NOISE, *(row.p50 / _quiet(row) for row in rows))
    else:
        return None
    return Difference(float(np.exp(new.mean() - old.mean())), float(noise))


def _quiet(row: Timing) -> float:
    """Return a row's quiet time in microseconds, which is its median if it has no rounds."""
    return float(np.percentile(row.rounds, QUIET)) if row.rounds else row.p50


def tail_differences(before: Sequence[Results], after: Sequence[Results]) -> dict[Key, Difference]:
    """Return the change from `before` to `after` in a quiet round's longest call, for whole-frame rows.

    A stall that comes at least once in 100 frames is in every round. Preemption by another program spares
    some rounds unless the machine is busy, and then the reference workload shows it too, and the allowance
    grows to match. A run of format 1 has only its 99th percentile, which is no lower than that longest call,
    and so it can only be in `before`.
    """
    old, new, found = rows_by_key(before), rows_by_key(after), {}
    for key in old.keys() & new.keys():
        if key[1] in WHOLE_FRAMES and all(row.longest for row in new[key]):
            first, second = (
                np.median([np.percentile(row.longest or [row.p99], QUIET) for row in side[key]])
                for side in (old, new)
            )
            if first > 0 and min(row.calls for row in old[key]) >= LEAST_CALLS:
                pauses = [each for row in new.get((key[0], REFERENCE_WORKLOAD), []) for each in row.longest]
                excused = max(float(np.median(pauses or [0]) / first), 1.0)
                found[key] = Difference(float(second / first), TAIL_NOISE * excused)
    return found


def check(sides: Mapping[str, Sequence[Results]], percent: float) -> None:
    """Check that no later one of the `sides`, which are runs by name, is slower than the first.

    Raises an `EdgegazeError` if a row is slower by more than its noise and than `percent`, and an
    `InputError` if no row of some side can be judged.
    """
    (_, before), *others = sides.items()
    slower = []
    for name, after in others:
        judged = {
            key: found for key, found in differences(before, after).items() if key[1] != REFERENCE_WORKLOAD
        }
        if not judged:
            raise InputError(
                f"no row can be judged: time tracking for {LEAST_CALLS} frames on each side, "
                f"or repeat each {LEAST_RUNS} times"
            )
        whose = f"{name}: " if len(others) > 1 else ""
        for what, changes in (("", judged), ("the tail of ", tail_differences(before, after))):
            slower += [
                f"{whose}{what}{row} ({group}) by {found.ratio - 1:.0%}"
                for (group, row), found in changes.items()
                if found.ratio > max(found.noise, 1 + percent / 100)
            ]
    if slower:
        raise EdgegazeError(f"slower: {'; '.join(slower)}")
