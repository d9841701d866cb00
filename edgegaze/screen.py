"""This module describes a screen's physical size, to convert points to degrees of visual angle or pixels."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array
from edgegaze.errors import InputError

CENTIMETRES_PER_INCH = 2.54
_MARGIN = 0.02
"""How far targets may lie off the screen, as a fraction of its size. Raising it accepts targets farther off.
"""


@dataclass(frozen=True)
class Screen:
    """A screen's width and height, and the eyes' distance from it, all in centimetres.

    The eyes are assumed to be in front of the screen's centre.
    """

    width: float
    height: float
    distance: float

    @classmethod
    def from_page(cls, request: Mapping[str, object]) -> Self | None:
        """Return the screen that a web page's request describes, or None if the person typed no size.

        request: holds the typed "diagonal" (inches) and "distance" (centimetres), and the page's own "aspect"
            (width over height)

        Raises an `InputError` if only one of the two was typed, or a value is unreadable or out of range.
        """
        typed = [str(request.get(name) or "").strip() for name in ("diagonal", "distance")]
        if not any(typed):
            return None
        if not all(typed):
            raise InputError("for degrees, give both the screen's diagonal and your distance, or neither")
        diagonal = _number(typed[0], "the screen's diagonal", 3, 200, ("inches", "inch", "in", '"', "″"))
        distance = _number(typed[1], "your distance", 15, 1000, ("cm",))
        aspect = _number(
            str(request.get("aspect")), "the screen's shape", 0.1, 10, ("times as wide as high",)
        )
        height = diagonal * CENTIMETRES_PER_INCH / math.hypot(aspect, 1)
        return cls(aspect * height, height, distance)

    def degrees(self, points: Array, targets: Array) -> Array:
        """Return the visual angles (N,), in degrees, between `points` and `targets`.

        Both are (N, 2), in fractions of the screen.
        """
        first, second = (
            np.column_stack([(at - 0.5) * (self.width, self.height), np.full(len(at), self.distance)])
            for at in (points, targets)
        )
        sine = np.linalg.norm(np.cross(first, second), axis=1)
        return np.asarray(np.degrees(np.arctan2(sine, (first * second).sum(axis=1))))


def _number(text: str, name: str, least: float, most: float, units: tuple[str, ...]) -> float:
    """Parse a typed number from `least` to `most`, which may have a decimal comma and one of `units`."""
    digits = text.lower().replace(",", ".")
    for unit in units:
        digits = digits.removesuffix(unit)
    try:
        if least <= float(digits) <= most:
            return float(digits)
    except ValueError:
        pass
    raise InputError(f"{name} must be {least:g} to {most:g} {units[0]}, not {text[:20]!r}")


class Display(NamedTuple):
    """A screen's physical size and, if known, its `resolution` as a width and a height in pixels."""

    screen: Screen
    resolution: tuple[int, int] | None = None

    def span(self, targets: ArrayLike) -> tuple[int, int]:
        """Return the screen's width and height in the units of `targets` (N, 2).

        That is (1, 1) if the targets are fractions of the screen, and the resolution if they are pixels.
        Raises an `InputError` if they lie off the screen in both readings.
        """
        targets = np.asarray(targets, float)
        for span in ((1, 1), self.resolution):
            if span and (abs(targets / np.array(span) - 0.5) <= 0.5 + _MARGIN).all():
                return span
        (left, top), (right, bottom) = targets.min(axis=0), targets.max(axis=0)
        cure = "check --resolution" if self.resolution else "for pixels, give --resolution"
        raise InputError(
            f"the targets run from ({left:g}, {top:g}) to ({right:g}, {bottom:g}), which is off the screen: "
            f"they must be its fractions or pixels, from the top left corner; {cure}"
        )
