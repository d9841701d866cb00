"""A run as text, and one or two as a plot."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from edgegaze.bench.results import STATISTICS, Results
from edgegaze.bench.tables import Row, markdown
from edgegaze.errors import OutputError
from edgegaze.extras import require
from edgegaze.files import replacing

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
MARKERS = {"p50": "o", "p95": "|", "p99": "d", "max": "x"}
_CONDITIONS = {
    "load": "Load average",
    "governor": "Governor",
    "megahertz": "Clock, MHz",
    "celsius": "Temperature, °C",
    "throttling": "Throttling",
    "throttling_since_boot": "Throttling since boot",
}


def described(run: Results) -> str:
    blocks = [markdown([("Setting", ""), *setting_rows(run).items()])]
    if run.timings:
        blocks.append(markdown(_timings(run)))
    blocks.append(markdown([("Figure", ""), *((name, f"{value:g}") for name, value in run.figures.items())]))
    if run.setting.get("throttling_before") or run.setting.get("throttling_after"):
        blocks.append("The board was throttled, so it can be faster than this: run edgegaze doctor.")
    return "\n\n".join(blocks)


def _timings(run: Results) -> Iterator[Row]:
    yield "Microseconds", *STATISTICS, "calls", ""
    for group, rows in groupby(run.timings, lambda row: row.group):
        yield f"**{group}**", *[""] * 6
        for row in rows:
            yield row.name, *(f"{getattr(row, name):,.1f}" for name in STATISTICS), str(row.calls), row.note


def setting_rows(run: Results) -> dict[str, str]:
    def shown(key: str) -> str:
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


def check_plot(path: Path) -> None:
    """Refuse now what could not be drawn after the run."""
    require("plot", "--plot")
    if path.suffix.lower() not in SUFFIXES:
        raise OutputError(f"{path}: a plot's name must end in .png, .svg, .pdf or .jpg")


def save_plot(path: Path, runs: Sequence[Results]) -> None:
    """Every timing on one logarithmic axis."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    # A group's heading has a line of its own, under the name "".
    keys = list(
        dict.fromkeys((row.group, name) for run in runs for row in run.timings for name in ("", row.name))
    )
    groups = [group for group, name in keys if not name]
    keys.sort(key=lambda key: groups.index(key[0]))
    figure = Figure(figsize=(9, 1.6 + 0.22 * len(keys)), layout="constrained")
    axes = figure.subplots()
    for number, run in enumerate(runs):
        for row in run.timings:
            y, colour = keys.index(row.key) + 0.36 * (number - (len(runs) - 1) / 2), f"C{number}"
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
    figure.suptitle("\n".join(dict.fromkeys(titles)), parse_math=False)
    key = [Line2D([], [], color="0.3", marker=m, linestyle="", label=name) for name, m in MARKERS.items()]
    if len(runs) == 2:
        key += [Line2D([], [], color=f"C{n}", label=name) for n, name in enumerate(("before", "after"))]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=120)
