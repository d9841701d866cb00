"""Print the figures of docs/hands-free.md, on how large a button must be. Needs EDGEGAZE_DATA.

Each recording's default model answers its later stills. A square button is centred on each still's target,
and catches the still if the answer lies inside it. A refused still is not caught.
"""

import os
from pathlib import Path

import numpy as np

import edgegaze
from benchmarks.accuracy.recordings import Frames
from edgegaze.arrays import Array
from edgegaze.bench.tables import markdown
from edgegaze.desktop.pointing import Pointing
from edgegaze.desktop.settings import PointerSettings

RECORDINGS = ("grid", "laptop-a", "laptop-b", "desk-a", "desk-b", "desk-c")
MULTIPLES = (2, 3, 4)
"""The buttons' sides, as multiples of the recording's mean error."""
GRIDS = ((2, 1), (2, 2), (3, 2), (4, 3))
"""The columns and rows of buttons that tile the targets' area."""


def sides_needed(answers: Array, targets: Array) -> Array:
    """Return the side (N,) of the smallest square around each target that holds its answer, or NaN."""
    return 2 * np.abs(answers - targets).max(axis=1)


def share_in_cell(answers: Array, targets: Array, grid: tuple[int, int]) -> float:
    """Return the share of answers that hit the intended button, when `grid` (columns, rows) tiles the area.

    The person is taken to look at a button's middle, and each still's error is tried at every button. As with
    the pointer, the outer buttons reach past the edge.
    """
    cell, errors = np.ptp(targets, axis=0) / grid, answers - targets
    buttons = np.array(list(np.ndindex(grid)))[:, None]
    hit = np.clip(np.floor(buttons + 0.5 + errors / cell), 0, np.subtract(grid, 1))
    return float((hit == buttons).all(axis=2).mean())


def row(folder: Path) -> list[str]:
    """Calibrate on the recording in `folder`, and return its row of the table: errors, then hit rates."""
    calibration, test = Frames.read(folder / "calibration"), Frames.read(folder / "test")
    model = edgegaze.fit(*calibration)
    answers = np.array([(gaze.x, gaze.y) for gaze in test.track(model)])
    errors, sides = np.linalg.norm(answers - test.targets, axis=1), sides_needed(answers, test.targets)
    error = np.nanmean(errors)
    return [
        f"`{folder.name}`",
        f"{model.report.hold_out_error:.0f}",
        f"{error:.0f} ({np.isfinite(errors).sum()}/{len(errors)})",
        *(f"{np.mean(sides <= multiple * error):.0%}" for multiple in MULTIPLES),
        *(f"{share_in_cell(answers, test.targets, grid):.0%}" for grid in GRIDS),
    ]


def steadiness(folder: Path) -> str:
    """Return a sentence on the median movement between frames, of the raw gaze and of the pointer.

    Most frames lie within fixations, so the median measures jitter.
    """
    model = edgegaze.fit(*Frames.read(folder / "calibration"))
    screen = (model.area[0] + model.area[2], model.area[1] + model.area[3])
    tracker, pointing = edgegaze.Tracker(model), Pointing(PointerSettings(moves=True, resolution=screen))
    paths = []
    for frame in edgegaze.open_source(folder / "recording.mp4"):
        gaze = tracker.update(frame.image, frame.time)
        paths.append((gaze[:2], np.multiply(pointing.update(frame.time, gaze).point or np.nan, screen)))
    raw, pointer = np.nanmedian(np.linalg.norm(np.diff(paths, axis=0), axis=2), axis=0)
    return (
        f"On `{folder.name}`, the raw point's median step is {raw:.1f} px, and the pointer's {pointer:.1f}."
    )


def main() -> None:
    """Print the table of hit rates and the pointer's steadiness."""
    data = Path(os.environ["EDGEGAZE_DATA"])
    sizes = [f"{multiple} errors" for multiple in MULTIPLES] + [f"{x}×{y}" for x, y in GRIDS]
    rows = [row(data / name) for name in RECORDINGS]
    print(
        markdown([("Recording", "Error in `train`, px", "Later error (answered)", *sizes), *map(tuple, rows)])
    )
    print(f"\n{steadiness(data / 'grid')}")


if __name__ == "__main__":
    main()
