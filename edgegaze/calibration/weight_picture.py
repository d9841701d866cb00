"""This module draws a model's weights as a picture, like figure 3 of Nicolls' paper.

The reference is Nicolls, "Gaze estimation using appearance models".
"""

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.personal.model import PixelModel

TILE_WIDTH = 320
"""The width at which each eye is drawn, in pixels."""
CAPTION = 26
"""The height of the strip for each caption, in pixels."""
MARGIN = 10
"""The gap between tiles, in pixels."""


def weight_images(model: PixelModel) -> list[tuple[str, Array]]:
    """Return pairs of a caption and an image (eyes, rows, columns) of the `model`'s pixel weights.

    `bilinear` and `pca` give up to eight basis images. The other methods give the weights for x and for y,
    which for a kernel estimator are its gradient at the mean crop.
    """
    shape = (model.eyes, model.crop.rows, model.crop.columns)
    if model.method in ("bilinear", "pca"):
        eyes = [estimator.arrays() for estimator in model.estimators.values()]
        if model.method == "pca":
            bases, name = [arrays["axes"] for arrays in eyes], "principal axis"
        else:
            bases, name = [a["b_matrix"].T[: a["gaze_vectors"].shape[1]] for a in eyes], "B, gaze component"
        return [
            (f"{name} {n}", np.reshape(pair, shape)) for n, pair in enumerate(zip(*bases, strict=False), 1)
        ][:8]
    arrays = model.estimators["both" if model.eyes == 2 else "eye"].arrays()
    if "centres" in arrays:
        # The slope at the mean crop, where each bump exp(-|z - c|^2 / 2) slopes toward its centre.
        bumps = np.exp(-(arrays["centres"] ** 2).sum(axis=1) / 2)
        slopes = (arrays["centre_weights"] * bumps) @ arrays["centres"]
        weights = arrays["linear_weights"] + slopes @ arrays["projection"]
    else:
        weights = arrays["weights"]
    pixels = model.layout.split(weights)[0]
    return [(f"weights for {axis}", row.reshape(shape)) for axis, row in zip("xy", pixels, strict=True)]


def draw_weights(model: PixelModel) -> Bytes:
    """Return a BGR picture of the `model`'s weights, in which red is positive and blue negative.

    Each of `weight_images` has a row, with the eyes side by side.
    """
    height = round(TILE_WIDTH * model.crop.rows / model.crop.columns)
    rows = []
    for caption, eyes in weight_images(model):
        row = np.full(
            (CAPTION + height + MARGIN, MARGIN + model.eyes * (TILE_WIDTH + MARGIN), 3), 255, np.uint8
        )
        cv2.putText(
            row, caption, (MARGIN, CAPTION - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA
        )
        for number, eye in enumerate(eyes / max(abs(eyes).max(), 1e-30)):
            # The levels are those of blue, green and red, at the weights -1, 0 and 1.
            colours = [
                np.interp(eye, [-1, 0, 1], levels)
                for levels in ((170, 240, 40), (90, 240, 30), (30, 240, 180))
            ]
            left = MARGIN + number * (TILE_WIDTH + MARGIN)
            tile = cv2.resize(np.dstack(colours), (TILE_WIDTH, height), interpolation=cv2.INTER_NEAREST)
            row[CAPTION : CAPTION + height, left : left + TILE_WIDTH] = tile
        rows.append(row)
    return np.vstack(rows)
