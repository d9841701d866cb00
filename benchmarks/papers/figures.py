"""Redraw the two papers' figures from the results here."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.papers import ono
from benchmarks.papers.nicolls import HeldOut
from edgegaze.arrays import Array
from edgegaze.calibration.evaluation.plot import draw_arrows
from edgegaze.estimators.positionings import TRUE_POSITIONING
from edgegaze.files import replacing


def ono_errors(errors: Mapping[str, Array], path: Path) -> None:
    """Draw figures 7 and 8, from each method's degrees (sizes, people, eyes, targets, positionings)."""
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    by_size, by_positioning, by_person = figure.subplots(1, 3, sharey=True)
    sizes = [f"{width}×{height}" for width, height in ono.SIZES]
    people = [*"ABCDEF", "mean"]
    for index, (name, degrees) in enumerate(errors.items()):
        means = degrees.mean(axis=(2, 3, 4))
        by_size.errorbar(
            sizes, means.mean(axis=1), means.std(axis=1), marker="os^"[index], capsize=3, label=name
        )
        by_positioning.plot(degrees[0].mean(axis=(0, 1, 2)), marker="os^"[index], markersize=3)
        by_person.bar(np.arange(len(people)) + 0.27 * (index - 1), [*means[0], means[0].mean()], 0.27)
    by_size.set(xlabel="crop, pixels (bars: deviation over people)", ylabel="mean error, degrees", ylim=0)
    by_positioning.axvline(TRUE_POSITIONING, color="0.8", zorder=0)
    by_positioning.set(xlabel=f"positioning at {sizes[0]} ({TRUE_POSITIONING} is the true one)")
    by_person.set_xticks(range(len(people)), people)
    by_person.set(xlabel=f"person at {sizes[0]}")
    figure.legend(loc="outside upper center", ncols=len(errors), frameon=False)
    _save(figure, path)


def nicolls_errors(full: HeldOut, subspaces: Mapping[int, HeldOut], path: Path) -> None:
    """Draw figures 4 to 6. The arrows are those of the person whose error is nearest the mean."""
    person = np.abs(full.rms - full.rms.mean()).argmin()
    figure = Figure(figsize=(10, 3.5), layout="constrained")
    *panels, curve = figure.subplots(1, 3)
    for axes, held_out, name in zip(panels, (full, subspaces[9]), ("full rank", "9 dimensions"), strict=True):
        draw_arrows(axes, held_out.targets, held_out.estimates[person])
        axes.set_title(f"Person {'ABCDEF'[person]}, {name}: RMS {held_out.rms[person]:.3f}", fontsize=10)
    errors = np.array([held_out.rms for held_out in subspaces.values()])
    curve.plot(list(subspaces), errors, color="0.8", linewidth=1)
    curve.plot(list(subspaces), errors.mean(axis=1), marker=".")
    curve.set(xlabel="subspace dimension", ylabel="RMS error", ylim=0)
    curve.set_title("Each person, and the mean", fontsize=10)
    _save(figure, path)


def nicolls_weights(crop: Array, weights: Array, path: Path) -> None:
    """Draw figure 3, beside one of the crops (h, w) that the weights (2, h w) come from."""
    figure = Figure(figsize=(9, 1.9), layout="constrained")
    panels = figure.subplots(1, 3)
    panels[0].imshow(crop, cmap="gray", vmin=0, vmax=255)
    for axes, row in zip(panels[1:], weights, strict=True):
        limit = np.percentile(np.abs(row), 99.8)
        axes.imshow(row.reshape(crop.shape), cmap="RdBu_r", vmin=-limit, vmax=limit)
    titles = "A synthetic eye", "Weights for x (red is positive)", "Weights for y"
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, fontsize=10)
        axes.set(xticks=[], yticks=[])
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    """Write `figure` to `path` atomically, and say so."""
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=85)
    print(f"wrote {path}")
