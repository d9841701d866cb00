"""Measure how well a look at the camera is recognised: python -m benchmarks.audience.eyes

The default `Observer` has never seen the `looking` pictures. For a site model they go through the same code
as `edgegaze train`, and are held out in five blocks of neighbours.
"""

import csv
import tempfile
from collections.abc import Iterator

import cv2
import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.audience import Observer
from edgegaze.audience.site_training import training as site_training
from edgegaze.audience.site_training.training import auc
from edgegaze.calibration.samples import write_site_samples
from edgegaze.sources.images import read_image
from training.pointing import data_folder

EYE_SPACING = 24
"""Pixels between the eyes in the site models' pictures."""


def pictures(eye_spacing: float | None) -> Iterator[tuple[Bytes, str, str]]:
    """Yield each picture, its zone ("camera" or "none") and an empty name for its person.

    It is scaled to `eye_spacing` pixels between the eyes, or left at full size if that is None.
    """
    folder = data_folder() / "looking"
    with (folder / "labels.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            across, down = (float(row[f"left_{axis}"]) - float(row[f"right_{axis}"]) for axis in "xy")
            scale = eye_spacing / np.hypot(across, down) if eye_spacing else 1
            image = read_image(folder / row["file"])
            small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            yield np.asarray(small, np.uint8), "camera" if row["looking"] == "1" else "none", ""


def report(name: str, examples: site_training.SiteExamples, method: str) -> None:
    """Print the held-out AUC and accuracy of a site model that `method` fits to `examples`."""
    folds, _ = site_training.choose_folds(examples)
    scores = site_training.hold_out(examples, ["camera"], method, folds)[:, 0]
    looking = np.array(examples.zones) == "camera"
    print(
        f"{name:32} AUC {auc(scores, looking):.3f}, {np.mean((scores > 0.5) == looking):.0%} right",
        flush=True,
    )


def report_default(eye_spacing: float | None) -> None:
    """Print the default `Observer`'s AUC and accuracy at `eye_spacing` pixels, or at full size.

    A face that is not found, or whose eyes are not read, ranks as the least likely to be looking.
    """
    observer, rows = Observer(), []
    for image, label, _ in pictures(eye_spacing):
        face = max(observer.observe(image), key=lambda face: face.box[3], default=None)
        angle = head = 180.0
        if face is not None:
            head = np.hypot(face.yaw, face.pitch / 2)
            if face.gaze_yaw is not None and face.gaze_pitch is not None:
                angle = np.hypot(face.gaze_yaw, face.gaze_pitch)
        rows.append((label == "camera", angle, head, face is not None and face.zone == "camera"))
    looking, angles, heads, counted = map(np.array, zip(*rows, strict=True))
    hits, rejections = counted[looking].mean(), 1 - counted[~looking].mean()
    print(
        f"{eye_spacing or 'full'} px: AUC {auc(-angles, looking):.3f} "
        f"(head direction {auc(-heads, looking):.3f}); "
        f"right for {hits:.1%} of those looking and {rejections:.1%} of the others, "
        f"mean {(hits + rejections) / 2:.1%}; "
        f"of {len(rows)}, no face in {np.sum(heads == 180)} and no gaze in {np.sum(angles == 180)}",
        flush=True,
    )


def main() -> None:
    """Print the default's results at four sizes, and then those of three site models."""
    cv2.setNumThreads(1)
    for eye_spacing in (None, 24, 16, 12):
        report_default(eye_spacing)
    with tempfile.TemporaryDirectory() as folder:
        samples = write_site_samples(folder, pictures(EYE_SPACING))
        examples, refused = site_training.gather(samples)
        print(f"{len(samples)} pictures at {EYE_SPACING} px between the eyes; refused: {dict(refused)}")
        report("site model, kernel", examples, "kernel")
        report("site model, min-norm", examples, "min-norm")
        report("kernel, no positioning error", examples._replace(vectors=examples.vectors[:, :1]), "kernel")


if __name__ == "__main__":
    main()
