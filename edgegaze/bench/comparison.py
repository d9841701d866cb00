"""Whether two sets of runs differ by more than their noise."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from edgegaze.bench.report import setting_rows
from edgegaze.bench.results import LIBRARY, WHOLE, YARDSTICK, Results, Timing
from edgegaze.bench.tables import Row, markdown
from edgegaze.errors import EdgegazeError, InputError

QUIET = 10  # A percentile of the rounds. Whatever else the machine does only ever adds time.
LEAST_RUNS, STANDARD_ERRORS, LEAST_NOISE = 3, 4.0, 1.03
# Fewer runs cannot show how processes differ, through where their memory lies. Whole frames do by this.
LONE_NOISE, LEAST_CALLS = 1.1, 500

Key = tuple[str, str]


class Difference(NamedTuple):
    """Ratios, of after to before."""

    ratio: float
    noise: float
    """A ratio between this and its inverse says nothing."""

    @property
    def verdict(self) -> str:
        return "slower" if self.ratio > self.noise else "faster" if self.ratio < 1 / self.noise else ""


def differences(before: Sequence[Results], after: Sequence[Results]) -> dict[Key, Difference]:
    """For each row that both sides have timed often enough."""
    old, new = _rows(before), _rows(after)
    found = {key: each for key in old if key in new and (each := _difference(old[key], new[key]))}
    # What the machine itself has gained or lost is no change of edgegaze's.
    for (group, name), (ratio, noise) in found.items():
        if name != YARDSTICK and (machine := found.get((group, YARDSTICK))):
            drift = machine.ratio if ratio > 1 else 1 / machine.ratio
            found[group, name] = Difference(ratio, noise * max(drift, 1))
    return found


def _difference(before: list[Timing], after: list[Timing]) -> Difference | None:
    rows = before + after
    if not all(_quiet(row) > 0 for row in rows):
        return None
    old, new = (np.log([_quiet(row) for row in side]) for side in (before, after))
    if min(len(old), len(new)) >= LEAST_RUNS:
        error = np.sqrt(old.var(ddof=1) / len(old) + new.var(ddof=1) / len(new))
        noise = max(np.exp(STANDARD_ERRORS * error), LEAST_NOISE)
    elif rows[0].name in (WHOLE, LIBRARY, YARDSTICK) and all(
        r.rounds and r.calls >= LEAST_CALLS for r in rows
    ):
        noise = max(LONE_NOISE, *(row.p50 / _quiet(row) for row in rows))
    else:
        return None
    return Difference(float(np.exp(new.mean() - old.mean())), float(noise))


def _quiet(row: Timing) -> float:
    return float(np.percentile(row.rounds, QUIET)) if row.rounds else row.p50


def _rows(runs: Sequence[Results]) -> dict[Key, list[Timing]]:
    rows: dict[Key, list[Timing]] = {}
    for row in (row for run in runs for row in run.timings):
        rows.setdefault(row.key, []).append(row)
    return rows


def typical(runs: Sequence[Results]) -> Results:
    """The first run's setting, with the median of each number."""
    timings = [
        Timing(*key, rows[0].calls, *np.median([(r.p50, r.p95, r.p99, r.max) for r in rows], axis=0).tolist())
        for key, rows in _rows(runs).items()
    ]
    names = dict.fromkeys(name for run in runs for name in run.figures)
    figures = {name: [run.figures[name] for run in runs if name in run.figures] for name in names}
    return Results(runs[0].setting, timings, {name: float(np.median(figures[name])) for name in names})


def compared(before: Sequence[Results], after: Sequence[Results]) -> str:
    """Rows that only one side has are shown, with no change."""
    first, second = typical(before), typical(after)
    old, new = (setting_rows(runs[0]) | {"Runs": str(len(runs))} for runs in (before, after))
    settings = [(name, old[name], new[name]) for name in old if old[name] != new[name]]
    blocks = [markdown([("Setting", "Before", "After"), *settings])] if settings else []
    figures = [
        (name, *_change(first.figures.get(name), second.figures.get(name)))
        for name in first.figures | second.figures
    ]
    timings = markdown(_timings(first, second, differences(before, after)))
    return "\n\n".join([*blocks, timings, markdown([("Figure", "Before", "After", "Change"), *figures])])


def _timings(before: Results, after: Results, judged: dict[Key, Difference]) -> Iterator[Row]:
    earlier, later = ({row.key: row for row in run.timings} for run in (before, after))
    yield (
        "Microseconds",
        "p50 before",
        "after",
        "change",
        "p99 before",
        "after",
        "change",
        "quiet",
        "noise",
        "",
    )
    for group, keys in groupby(earlier | later, lambda key: key[0]):
        yield f"**{group}**", *[""] * 9
        for key in keys:
            pairs = [
                [getattr(run.get(key), name, None) for run in (earlier, later)] for name in ("p50", "p99")
            ]
            cells, found = [cell for was, now in pairs for cell in _change(was, now, ",.1f")], judged.get(key)
            verdict = (f"{found.ratio:.2f}×", f"{found.noise - 1:.0%}", found.verdict) if found else ("",) * 3
            yield key[1], *cells, *verdict


def _change(before: float | None, after: float | None, style: str = "g") -> Row:
    ratio = f"{after / before:.2f}×" if before and after is not None else ""
    return *("" if value is None else format(value, style) for value in (before, after)), ratio


def check(before: Sequence[Results], after: Sequence[Results], percent: float) -> None:
    """Raise if a row is slower by more than its noise and than `percent`, or if none can be judged."""
    judged = {key: found for key, found in differences(before, after).items() if key[1] != YARDSTICK}
    if not judged:
        raise InputError(
            f"no row can be judged: time tracking on both sides, or repeat each {LEAST_RUNS} times"
        )
    slower = [
        f"{name} ({group}) by {found.ratio - 1:.0%}"
        for (group, name), found in judged.items()
        if found.ratio > max(found.noise, 1 + percent / 100)
    ]
    if slower:
        raise EdgegazeError(f"slower: {'; '.join(slower)}")
