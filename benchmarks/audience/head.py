"""Measure head direction on the `head-pose` pictures: python -m benchmarks.audience.head [--all]

Only the people whom training never saw are measured, unless `--all` is given.
"""

import sys
from collections.abc import Callable

import cv2
import numpy as np

from edgegaze.arrays import Array
from edgegaze.audience.observer import Observer
from edgegaze.vision.detectors import box_centre
from training import pointing
from training.pointing import Portrait

Change = Callable[[Portrait, np.random.Generator], Array]


def plain(portrait: Portrait, rng: np.random.Generator) -> Array:
    """Return the portrait in grey, unchanged."""
    return pointing.layers(portrait)[0]


def dark(portrait: Portrait, rng: np.random.Generator) -> Array:
    """Return the portrait on a nearly black background."""
    return pointing.blend(*pointing.layers(portrait), 15)


def cluttered(portrait: Portrait, rng: np.random.Generator) -> Array:
    """Return the portrait on a random background."""
    # Blotches of noise, which is not the kind of clutter that training draws.
    behind = cv2.resize(rng.uniform(0, 255, (18, 24)), (384, 288), interpolation=cv2.INTER_CUBIC)
    return pointing.blend(*pointing.layers(portrait), behind)


def side_lit(portrait: Portrait, rng: np.random.Generator) -> Array:
    """Return the portrait lit from one side, chosen at random."""
    grey = pointing.layers(portrait)[0]
    gain = pointing.side_light(grey.shape, np.array(portrait.box[:2]), 60, 0.65, np.pi * rng.integers(2))
    return 255 * (grey / 255) ** 1.3 * gain


def rolled(portrait: Portrait, rng: np.random.Generator) -> Array:
    """Return the portrait rotated by 20° about the face, in a random direction."""
    turn = cv2.getRotationMatrix2D(portrait.box[:2], float(rng.choice([-20, 20])), 1)
    return cv2.warpAffine(pointing.layers(portrait)[0], turn, (384, 288), borderMode=cv2.BORDER_REPLICATE)


CONDITIONS: list[tuple[Change, int]] = [
    *((change, 12) for change in (plain, dark, cluttered, side_lit, rolled)),
    (plain, 8),
    (plain, 24),
]
"""Each row's change to the pictures, and its pixels between the eyes."""


def errors(observer: Observer, portraits: list[Portrait], change: Change, spacing: int) -> Array:
    """Return the signed errors (N, 3) of the faces that are found at `spacing` pixels between the eyes.

    The columns are yaw and pitch in degrees, and the eye spacing as a share of the true one.
    """
    rng, rows = np.random.default_rng(0), []
    for portrait in portraits:
        scale = spacing / pointing.eye_spacing(portrait.person, portrait.series)
        picture = pointing.to_bytes(change(portrait, rng))
        for seen in observer.observe(
            cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        ):
            if abs(box_centre(seen.box) - complex(*portrait.box[:2]) * scale) < 1.5 * spacing:
                rows.append(
                    (seen.yaw - portrait.yaw, seen.pitch - portrait.pitch, seen.eye_spacing / spacing - 1)
                )
                break
    return np.array(rows)


def main() -> None:
    """Print the share of faces found and the mean errors in each of `CONDITIONS`."""
    cv2.setNumThreads(1)
    observer, portraits = (
        Observer(),
        [each for each in pointing.portraits() if abs(each.yaw) <= 60 and abs(each.pitch) <= 30],
    )
    portraits = [
        each for each in portraits if "--all" in sys.argv or each.person in pointing.held_out_people()
    ]
    print(f"{len(portraits)} pictures, mean errors\n{'':20} found    yaw  pitch  eye spacing")
    for change, spacing in CONDITIONS:
        found = errors(observer, portraits, change, spacing)
        (yaw, pitch, size), share = np.abs(found).mean(axis=0), len(found) / len(portraits)
        print(
            f"{change.__name__:13} {spacing:2} px {share:6.1%} {yaw:5.2f}° {pitch:5.2f}° {size:7.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
