"""A screen's real size, which turns errors into degrees, and how a model's units lie on it."""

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


@dataclass(frozen=True)
class Screen:
    """Centimetres. The eyes are taken to be in front of the centre."""

    width: float
    height: float
    distance: float

    @classmethod
    def from_page(cls, request: Mapping[str, object]) -> Self | None:
        """From the two texts that the person may type, and the page's own shape."""
        typed = [str(request.get(name) or "").strip() for name in ("diagonal", "distance")]
        if not any(typed):
            return None
        if not all(typed):
            raise InputError("for degrees, give both the screen's diagonal and your distance, or neither")
        diagonal = _number(typed[0], "the screen's diagonal", 3, 200, ("inches", "inch", "in", '"', "″"))
        distance = _number(typed[1], "your distance", 15, 1000, ("cm",))
        aspect = _number(str(request.get("aspect")), "the screen's shape", 0.1, 10, ("widths a height",))
        height = diagonal * CENTIMETRES_PER_INCH / math.hypot(aspect, 1)
        return cls(aspect * height, height, distance)

    def degrees(self, points: Array, targets: Array) -> Array:
        """(N,): the angles between screen fractions (N, 2)."""
        first, second = (
            np.column_stack([(at - 0.5) * (self.width, self.height), np.full(len(at), self.distance)])
            for at in (points, targets)
        )
        sine = np.linalg.norm(np.cross(first, second), axis=1)
        return np.asarray(np.degrees(np.arctan2(sine, (first * second).sum(axis=1))))


def _number(text: str, name: str, least: float, most: float, units: tuple[str, ...]) -> float:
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
    screen: Screen
    resolution: tuple[int, int] | None = None

    def span(self, targets: ArrayLike) -> tuple[int, int]:
        """The screen's width and height in the units of targets (N, 2): fractions of it, or its pixels."""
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
