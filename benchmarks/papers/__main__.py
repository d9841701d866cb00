"""Run the two papers' experiments on eyes.npz, print the figures of docs/papers.md and draw its pictures."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.papers import eyes, figures, nicolls, ono, pupil
from edgegaze.cli.progress import progress
from edgegaze.estimators import Bilinear, Kernel, MinNorm, Pca

DEVELOPMENT_CAMERAS = (1, 6)
"""The cameras on which settings are compared. The reported errors come from the frontal one."""


def run_nicolls(data: eyes.Eyes, folder: Path) -> None:
    """Print the hold-one-out errors of Nicolls' method, and draw its two charts into `folder`."""
    images, targets = nicolls.samples(data)
    full = nicolls.hold_one_out(images, targets)
    subspaces = {count: nicolls.hold_one_out(images, targets, count) for count in range(1, len(targets))}
    centred = nicolls.hold_one_out(nicolls.pupil_centred(images, nicolls.IRIS_RADIUS, (60, 36)), targets)
    print("\nNicolls: RMS hold-one-out error, the mean and then each person's")
    results = {"full rank": full, "9 dimensions": subspaces[9], "20 dimensions": subspaces[20]}
    for name, held_out in (results | {"pupil-centred": centred}).items():
        print(f"  {name:<16}{held_out.rms.mean():.4f}  {held_out.rms.round(3)}")
    figures.nicolls_errors(full, subspaces, folder / "nicolls-errors.png")

    vectors = images.reshape(*images.shape[:2], -1).astype(float)
    fitted = np.array([MinNorm().fit(person[:, None], targets).arrays()["weights"].T for person in vectors])
    difference = np.abs(fitted - np.linalg.pinv(vectors) @ targets).max() / np.abs(fitted).max()
    print(f"  the weights differ from the pseudo-inverse's by at most {difference:.0e} of the largest")

    crops, targets = nicolls.synthetic_samples()
    print(f"  synthetic face, pupil-centred 128x64: {nicolls.hold_one_out(crops, targets).rms[0]:.4f}")
    weights = MinNorm().fit(crops.reshape(len(targets), 1, -1), targets).arrays()["weights"]
    figures.nicolls_weights(crops[0, 14], weights, folder / "nicolls-weights.png")


def run_ono(data: eyes.Eyes, folder: Path) -> None:
    """Print each method's error in Ono, Okabe and Sato's experiment, and draw the chart into `folder`."""
    methods = {
        "MinNorm, true positioning alone": (MinNorm(), ono.TRUE),
        "MinNorm": (MinNorm(), ono.SHIFTED),
        "Pca": (Pca(), ono.SHIFTED),
        "Bilinear, ranks 3 and 3": (Bilinear(gaze_rank=3, positioning_rank=3), ono.SHIFTED),
        "Bilinear": (Bilinear(), ono.SHIFTED),
        "Kernel": (Kernel(), ono.SHIFTED_AND_RANDOM),
    }
    errors: dict[str, list[np.ndarray]] = {name: [] for name in methods}
    for size in progress(ono.SIZES, "Ono, Okabe and Sato"):
        cuts = list(ono.cut(data, size))
        for name, (estimator, positionings) in methods.items():
            degrees = ono.errors(estimator, cuts, data.targets, positionings)
            errors[name].append(degrees.reshape(len(data.images), 2, *degrees.shape[1:]))
    print(f"\nOno, Okabe and Sato: mean error in degrees at {ono.SIZES}")
    for name, by_size in errors.items():
        means = "".join(f"{np.nanmean(degrees):7.2f}" for degrees in by_size)
        print(f"  {name:<32}{means}   {np.isnan(by_size).sum()} of {np.size(by_size)} unanswered")
    drawn = {name: np.array(errors[name]) for name in ("Pca", "Bilinear", "Kernel")}
    figures.ono_errors(drawn, folder / "ono-errors.png")


def run_pupil() -> None:
    """Print the pupil locator's error, beside that of taking the crop's middle for the pupil."""
    print("\nPupil on `looking`: median error in distances between the eyes, and the share within 0.05")
    for name, errors in zip(
        ("located", "crop's middle"), pupil.errors(eyes.data_folder() / "looking"), strict=True
    ):
        print(f"  {name:<16}{np.median(errors):.3f}  {np.mean(errors < 0.05):.1%} of {len(errors)}")


def sweep_settings(data: eyes.Eyes) -> None:
    """Print `Bilinear`'s error on the development cameras for several ranks and thresholds."""
    cuts = list(ono.cut(data, ono.SIZES[0], DEVELOPMENT_CAMERAS))
    thresholds = (1, 1e-2, 1e-3, 1e-4, 0)
    print(f"Bilinear on cameras {DEVELOPMENT_CAMERAS}: mean error in degrees at thresholds {thresholds}")
    for gaze, positioning in ((3, 16), (4, 8), (4, 16), (4, 25), (5, 16), (20, 25)):
        models = [Bilinear(gaze_rank=gaze, positioning_rank=positioning, threshold=t) for t in thresholds]
        means = "".join(f"{ono.errors(model, cuts, data.targets).mean():7.2f}" for model in models)
        print(f"  ranks {gaze:2} and {positioning:2}{means}", flush=True)


def main() -> None:
    """Run the experiments or, with `--settings`, the comparison of settings."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument(
        "--output",
        type=Path,
        default=Path(".cache/papers"),
        help="for the charts; the manual's are in docs/images",
    )
    parser.add_argument("--settings", action="store_true", help="instead, compare ranks and thresholds")
    options = parser.parse_args()
    data = eyes.load()
    if options.settings:
        sweep_settings(data)
        return
    options.output.mkdir(parents=True, exist_ok=True)
    run_nicolls(data, options.output)
    run_ono(data, options.output)
    run_pupil()


if __name__ == "__main__":
    main()
