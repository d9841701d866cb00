"""Count the faces found with and without a mask drawn on: python -m benchmarks.audience.masks"""

from collections.abc import Sequence

import cv2
import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.audience import Observer
from edgegaze.vision.detectors import Face, YuNet
from edgegaze.vision.images import grey, resized
from training import pointing
from training.pointing import Portrait

COLOURS = (230, 200, 150), (240, 240, 240), (25, 25, 25)
"""Surgical blue, white and black, in BGR."""


def masked(image: Bytes, face: Face, colour: tuple[int, int, int]) -> Bytes:
    """Return a copy of `image` with a mask on `face`, from the nose's bridge to under the chin."""
    x, y, width, height = face.box
    eyes, nose = (face.points[:2, 1].mean() - y) / height, (face.points[2, 0] - x) / width
    top = [(0, eyes + 0.14), (nose, eyes + 0.08), (1, eyes + 0.14)]
    outline = np.array([*top, (0.93, 0.85), (0.65, 1.03), (0.35, 1.03), (0.07, 0.85)])
    corners = (outline * (width, height) + (x, y)).astype(np.int32)
    return np.asarray(cv2.fillPoly(image.copy(), [corners], colour, cv2.LINE_AA), np.uint8)


def found(observer: Observer, portraits: Sequence[Portrait], eye_spacing: float) -> list[int]:
    """Return how many faces are found bare, masked, and masked in grey, at `eye_spacing` pixels."""
    rows = []
    for number, portrait in enumerate(portraits):
        image = np.asarray(cv2.imread(str(portrait.path)), np.uint8)
        if face := max(YuNet().detect(image), key=lambda face: face.height, default=None):
            covered = masked(image, face, COLOURS[number % len(COLOURS)])
            scale = eye_spacing / pointing.eye_spacing(portrait.person, portrait.series)
            rows.append(
                [bool(observer.observe(resized(each, scale))) for each in (image, covered, grey(covered))]
            )
    return list(map(int, np.sum(rows, axis=0)))


def main() -> None:
    """Print the counts for level heads within 45° of frontal, at two sizes."""
    cv2.setNumThreads(1)
    portraits = [each for each in pointing.portraits() if abs(each.yaw) <= 45 and each.pitch == 0]
    for eye_spacing in (24, 12):
        bare, covered, in_grey = found(Observer(), portraits, eye_spacing)
        print(
            f"{eye_spacing} px, {len(portraits)} pictures: {bare} found bare, "
            f"{covered} masked ({covered / bare:.0%}), {in_grey} masked and grey ({in_grey / bare:.0%})"
        )


if __name__ == "__main__":
    main()
