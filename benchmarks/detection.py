"""Measure which faces the detectors find, and what else they take for a face.

python -m benchmarks.detection [crowds] [profiles] [ANIMALS]

`ANIMALS` is a folder of photographs of dogs and cats that the networks have not learnt from.
"""

import csv
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

import edgegaze
from edgegaze.arrays import Array, Bytes
from edgegaze.audience import Observer
from edgegaze.sources.images import read_image
from edgegaze.vision.detector_network import LEAST_SCORE
from edgegaze.vision.detectors import Box, BuiltIn, YuNet
from training import pointing

LEAST_HEIGHT = 32
"""The height in pixels from which a labelled face counts towards the recall."""
FALSE_RATES = (0.1, 0.3, 1.0)
"""The false detections per picture at which the recall is reported."""
Finder = Callable[[Bytes], list[tuple[Box, float]]]
"""From a picture to the box and the score of each face."""


def crowds(folder: Path) -> Iterator[tuple[Bytes, Array]]:
    """Yield each photograph in grey, and its faces (N, 5): x, y, width, height and 1 if valid."""
    boxes = defaultdict(list)
    with (folder / "faces.csv").open(newline="") as table:
        for file, *numbers in list(csv.reader(table))[1:]:
            boxes[file].append(numbers)
    for file, rows in boxes.items():
        yield read_image(folder / file), np.array(rows, float)


def scored(find: Finder, folder: Path) -> tuple[Array, Array, int, float]:
    """Match the detections of `find` to the labelled faces in `folder`.

    Returns the best score of each valid face of at least `LEAST_HEIGHT` (-inf if it is missed), the score of
    each false detection, the number of pictures, and the median CPU seconds a picture. Two boxes match if
    their centres are within half the larger height, and their heights within a factor of 2.2.
    """
    true, false, seconds = [], [], []
    for image, faces in crowds(folder):
        start = time.process_time()
        found = np.reshape([(*box, score) for box, score in find(image)], (-1, 1, 5))
        seconds.append(time.process_time() - start)
        apart = np.linalg.norm(
            found[..., :2] + found[..., 2:4] / 2 - faces[:, :2] - faces[:, 2:4] / 2, axis=2
        )
        larger, smaller = np.maximum(found[..., 3], faces[:, 3]), np.minimum(found[..., 3], faces[:, 3])
        matches = (apart < larger / 2) & (larger < 2.2 * smaller)
        best = np.where(matches, found[..., 4], -np.inf).max(axis=0, initial=-np.inf)
        true += list(best[(faces[:, 3] >= LEAST_HEIGHT) & (faces[:, 4] == 1)])
        false += list(found[~matches.any(axis=1), 0, 4])
    return np.array(true), np.array(false), len(seconds), float(np.median(seconds))


def found_at(true: Array, false: Array, pictures: int, rate: float) -> float:
    """Return the recall at the threshold that gives `rate` false detections a picture, from `scored`'s
    results.
    """
    return float(np.mean(true > np.r_[np.sort(false)[::-1], -np.inf][min(int(rate * pictures), len(false))]))


def report_crowds() -> None:
    """Print each detector's recall on `crowds`, at each of `FALSE_RATES` and at its threshold for a crowd."""
    folder, observer = pointing.data_folder() / "crowds", Observer()
    detectors = ("built-in", BuiltIn(-4), BuiltIn(LEAST_SCORE)), ("YuNet", YuNet(0.3), YuNet())
    for name, lenient, usual in detectors:
        scores = scored(lambda image, d=lenient: [(face.box, face.score) for face in d.detect(image)], folder)
        print(name, *(f"{found_at(*scores[:3], rate):.1%} at {rate:g} false;" for rate in FALSE_RATES))
        _report_default(name, lambda image, d=usual: [(face.box, 1) for face in d.detect(image)], folder)
    _report_default("Observer", lambda image: [(face.box, 1) for face in observer.observe(image)], folder)


def _report_default(name: str, find: Finder, folder: Path) -> None:
    """Print the recall, the false detections a picture and the time of `find`, at its own threshold."""
    true, false, pictures, seconds = scored(find, folder)
    found, rate = np.isfinite(true).mean(), len(false) / pictures
    print(f"{name}, as it comes: {found:.1%} at {rate:.2f} false, in {1000 * seconds:.0f} ms", flush=True)


def report_profiles() -> None:
    """Print how many level heads at each yaw are answered, each picture being given to a new tracker."""
    for yaw in (45, 60, 75, 90):
        chosen = [each for each in pointing.portraits() if (abs(each.yaw), each.pitch) == (yaw, 0)]
        is_held_out = np.isin([each.person for each in chosen], pointing.held_out_people())
        answered = np.array(
            [edgegaze.Tracker().update(read_image(each.path)).status == "ok" for each in chosen]
        )
        print(
            f"turned {yaw}°: {answered.sum()} of {len(chosen)} answered,"
            f" and {answered[is_held_out].sum()} of the {is_held_out.sum()} of held-out people"
        )


def report_animals(folder: Path) -> None:
    """Print the photographs in `folder` that the tracker answers. Some may show a person too."""
    paths = sorted(folder.glob("*.jpg"))
    for detector in ("built-in", "yunet"):
        answered = [
            each.name
            for each in paths
            if edgegaze.Tracker(None, detector).update(read_image(each)).status == "ok"
        ]
        print(f"{detector}: {len(answered)} of {len(paths)} answered:", *answered)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for part in sys.argv[1:] or ["crowds", "profiles"]:
        parts = {"crowds": report_crowds, "profiles": report_profiles}
        parts[part]() if part in parts else report_animals(Path(part))
