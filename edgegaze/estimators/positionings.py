"""This module makes training crops with deliberate errors in the eye's position.

Such an error, given as the offsets of the eye's two corners, is a *positioning*. Ono, Okabe and Sato, "Gaze
estimation from low resolution images", train on such crops, so that their model can tell a change of gaze
from an error in where the eye was found.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Floats
from edgegaze.errors import InputError
from edgegaze.estimators.checks import real_numbers

TRUE_POSITIONING = 12
"""The index, among the paper's 25 positionings, of the one that has both corners in place."""
FINE_COLUMNS = 96
"""An eye is first sampled at no fewer than this many columns, and then averaged down to its crop. Raising it
averages more exactly, and takes longer."""
_DIAGONAL_STEPS = [(-1, -1), (1, -1), (0, 0), (-1, 1), (1, 1)]


def paper_positionings(step: float) -> Array:
    """Return Ono, Okabe and Sato's 25 positionings (25, 2, 2), as x and y offsets of both corners.

    Each corner is in place, or `step` away along both x and y. The result has the unit of `step`. The paper's
    step is a twelfth of the distance between the corners.
    """
    return step * np.array(list(product(_DIAGONAL_STEPS, repeat=2)), np.float64)


def random_positionings(count: int, reach: float, generator: np.random.Generator) -> Array:
    """Return random positionings (count, 2, 2) from a `generator`, uniform within ±`reach` in its unit."""
    return generator.uniform(-reach, reach, (count, 2, 2))


def training_tensor(
    pictures: Sequence[ArrayLike] | Array,
    corners: ArrayLike,
    *,
    size: tuple[int, int] = (12, 4),
    offsets: ArrayLike | None = None,
) -> Floats:
    """Cut an eye from each picture at each positioning, as Ono, Okabe and Sato do.

    pictures: I grey pictures, each (rows, columns), of any real type
    corners:  x and y of the eye's left corner and of its right, in pixels: (2, 2) for all, or (I, 2, 2)
    size:     the crop's columns and rows. It reaches from corner to corner, and its cells are square.
    offsets:  pixels by which the corners are moved: (J, 2, 2), or (I, J, 2, 2). By default they are the
              paper's 25, with a step of a twelfth of the eye's width.
              Zeros (1, 2, 2) give the crops as they are.

    Returns float32 (I, J, K), in which each crop is a vector of zero mean and unit variance, row by row.
    Raises an `InputError` if the shapes do not fit.

    >>> tensor = training_tensor(pictures, [[9, 18], [51, 18]])
    >>> estimator = Bilinear().fit(tensor, targets)
    """
    images = [real_numbers(picture, "a picture").astype(np.float32) for picture in pictures]
    if not images or any(image.ndim != 2 or not image.size for image in images) or min(size) < 1:
        raise InputError("the pictures must be one or more, each grey and of the shape (rows, columns)")
    try:
        ends = np.broadcast_to(real_numbers(corners, "corners"), (len(images), 2, 2)).astype(float)[:, None]
        widths = np.linalg.norm(ends[..., 1:, :] - ends[..., :1, :], axis=-1, keepdims=True)
        moved = ends + (
            widths * paper_positionings(1 / 12) if offsets is None else real_numbers(offsets, "offsets")
        )
    except ValueError as error:
        raise InputError("corners must have the shape (2, 2) or (I, 2, 2), and offsets (J, 2, 2)") from error
    if not (
        np.isfinite(moved).all() and widths.min() > 0 and moved.shape[0] == len(images) and moved.ndim == 4
    ):
        raise InputError(
            "the corners must be finite and apart, and offsets of the shape (J, 2, 2) or (I, J, 2, 2)"
        )
    vectors = np.array(
        [
            [_crop(image, pair, size).ravel() for pair in pairs]
            for image, pairs in zip(images, moved, strict=True)
        ]
    )
    vectors -= vectors.mean(axis=2, keepdims=True)
    return np.asarray(vectors / np.maximum(vectors.std(axis=2, keepdims=True), 1e-12), np.float32)


def _crop(image: Floats, corners: Array, size: tuple[int, int]) -> Array:
    """Return the area-averaged crop of `size` (columns, rows) that reaches between an eye's two `corners`."""
    import cv2  # It takes long to import, and the estimators do without it.

    (left_x, left_y), (right_x, right_y) = corners.tolist()
    factor = int(np.ceil(max(FINE_COLUMNS, np.hypot(right_x - left_x, right_y - left_y)) / size[0]))
    width, height = factor * size[0], factor * size[1]
    cos, sin = (right_x - left_x) / width, (right_y - left_y) / width
    across, down = 0.5, (1 - height) / 2  # The first sample, from the left corner.
    x, y = left_x + cos * across - sin * down, left_y + sin * across + cos * down
    to_image, flags = np.array([[cos, -sin, x], [sin, cos, y]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(image, to_image, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(fine, size, interpolation=cv2.INTER_AREA)
