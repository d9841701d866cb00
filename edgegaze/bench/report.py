"""This module formats one benchmark run as Markdown tables.

A run's *setting* describes the machine, the software and the source. Its *figures* are its results that are
single numbers.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from edgegaze.bench.results import STATISTICS, Results
from edgegaze.bench.tables import Row, markdown

_CONDITIONS = {
    "load": "Load average",
    "governor": "Governor",
    "megahertz": "Clock, MHz",
    "celsius": "Temperature, °C",
    "throttling": "Throttling",
    "throttling_since_boot": "Throttling since boot",
}
"""The table's name for each fact that the setting holds twice, as KEY_before and KEY_after the run."""


def described(run: Results) -> str:
    """Return a `run`'s setting, timings, figures and notes as Markdown."""
    blocks = [markdown([("Setting", ""), *setting_rows(run).items()])]
    if run.timings:
        blocks.append(markdown(_timings(run)))
    blocks.append(markdown([("Figure", ""), *((name, f"{value:g}") for name, value in run.figures.items())]))
    if run.setting.get("throttling_before") or run.setting.get("throttling_after"):
        blocks.append("The board was throttled, so it can be faster than this: run edgegaze doctor.")
    return "\n\n".join([*blocks, *run.notes])


def _timings(run: Results) -> Iterator[Row]:
    """Yield the rows of a run's table of timings, beginning with its heading."""
    yield "Microseconds", "mean", *STATISTICS, "calls", ""
    for group, rows in groupby(run.timings, lambda row: row.group):
        yield f"**{group}**", *[""] * 7
        for row in rows:
            yield (
                row.name,
                *(f"{getattr(row, name):,.1f}" for name in ("mean", *STATISTICS)),
                str(row.calls),
                row.note,
            )


def setting_rows(run: Results) -> dict[str, str]:
    """Return the machine, software and source of a `run` in words, by the names of the table's rows."""

    def shown(key: str) -> str:
        """Return the setting's entry `key` as text: "unknown" if it is missing, "none" for an empty list."""
        value: Any = run.setting.get(key)
        if isinstance(value, list | tuple):
            return ", ".join(map(str, value)) or "none"
        return "unknown" if value is None else str(value)

    packages = [
        name for name in ("edgegaze", "python", "numba", "numpy", "onnxruntime") if run.setting.get(name)
    ]
    rows = {
        "Source": shown("source"),
        "Model": f"{shown('model')}, found by {shown('detector')}",
        "Board": shown("board"),
        "CPU": f"{shown('cpu')}, {shown('cores')} cores, {shown('architecture')} ({shown('features')})",
        "System": f"{shown('system')}, {shown('memory_mb')} MB",
        "Software": ", ".join(f"{name} {shown(name)}" for name in packages),
        "Code": f"commit {shown('commit')}, hash {shown('source_hash')}",
    }
    for key, name in _CONDITIONS.items():
        rows[name] = ", then ".join(dict.fromkeys([shown(f"{key}_before"), shown(f"{key}_after")]))
    return rows
