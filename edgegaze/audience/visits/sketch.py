"""This module compares sketches, which are thumbnails of footage with 8×6 grey levels.

A sketch is enough to tell two cameras apart, and too coarse to recognise anyone.
"""

import math
from statistics import median
from typing import NamedTuple

SIZE = 8, 6
"""The columns and rows of blocks in a sketch. Stored sketches cannot be compared with those of another
size."""
EVERY_SECONDS = 5
"""Footage is sketched at each Unix time that is a multiple of these seconds. Raising it stores fewer
sketches."""
TOLERANCE = 8
"""Grey levels by which encoding again may change a block. Raising it takes more pictures for the same."""
ODD_BLOCKS = 2
"""Blocks that may differ by more than TOLERANCE, as under burnt-in text. Raising it allows larger
overlays."""
MOST_GAIN = 1.25
"""The largest ratio of contrast that is compensated. Raising it matches more different ranges of levels."""
SAME_VIEW = 0.8
"""The correlation above which two sketches show the same view, in which only people have moved. Raising it
takes more views for different cameras'."""


class Sketch(NamedTuple):
    """A sketch, and the stretch of Unix seconds from `start` to `stop` in which the footage resembled it."""

    start: float
    stop: float
    levels: bytes
    """The mean grey level of each block, row by row."""


def are_alike(first: bytes, second: bytes) -> bool:
    """Return whether two sketches' levels show the same picture, in any size, codec or range of levels."""
    one, other = _centred(first), _centred(second)
    gain = min(max((math.hypot(*one) + 1) / (math.hypot(*other) + 1), 1 / MOST_GAIN), MOST_GAIN)
    return sum(abs(a - gain * b) > TOLERANCE for a, b in zip(one, other, strict=True)) <= ODD_BLOCKS


def have_one_view(first: bytes, second: bytes) -> bool:
    """Return whether two sketches' levels show the same camera view, though people may have moved."""
    one, other = _centred(first), _centred(second)
    product = sum(a * b for a, b in zip(one, other, strict=True))
    return product > SAME_VIEW * math.hypot(*one) * math.hypot(*other) or are_alike(first, second)


def is_blank(levels: bytes) -> bool:
    """Return whether a sketch's `levels` show a uniform picture."""
    return are_alike(levels, bytes(len(levels)))


def _centred(levels: bytes) -> list[float]:
    """Return the levels less their median."""
    middle = median(levels)
    return [level - middle for level in levels]
