"""What footage shows, in 48 grey levels: enough to tell two cameras apart, and too little to see anyone."""

import math
from statistics import median
from typing import NamedTuple

SIZE = 8, 6
EVERY_SECONDS = 5
"""Footage is sketched at each whole multiple of this on the calendar."""
TOLERANCE, ODD_BLOCKS = 8, 2
"""Grey levels by which coding again moves a block, and the blocks that a burnt-in text may change by more."""
MOST_GAIN = 1.25
SAME_VIEW = 0.8
"""The correlation that remains when people have moved, and the camera has not."""


class Sketch(NamedTuple):
    start: float
    stop: float
    """Each sketch from `start` until this was alike."""
    levels: bytes


def are_alike(first: bytes, second: bytes) -> bool:
    """Whether they are of one picture, whatever its size, codec or range of levels."""
    one, other = _centred(first), _centred(second)
    gain = min(max((math.hypot(*one) + 1) / (math.hypot(*other) + 1), 1 / MOST_GAIN), MOST_GAIN)
    return sum(abs(a - gain * b) > TOLERANCE for a, b in zip(one, other, strict=True)) <= ODD_BLOCKS


def have_one_view(first: bytes, second: bytes) -> bool:
    one, other = _centred(first), _centred(second)
    product = sum(a * b for a, b in zip(one, other, strict=True))
    return product > SAME_VIEW * math.hypot(*one) * math.hypot(*other) or are_alike(first, second)


def is_blank(levels: bytes) -> bool:
    return are_alike(levels, bytes(len(levels)))


def _centred(levels: bytes) -> list[float]:
    middle = median(levels)
    return [level - middle for level in levels]
