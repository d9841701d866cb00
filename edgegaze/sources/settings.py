"""This module defines, parses and checks the settings of a source.

It must stay quick to import, since the command line's help needs it.
"""

import math
import re
from collections.abc import Callable, Mapping
from typing import Literal, TypedDict, cast

from edgegaze.errors import InputError

DEFAULT_SIZE = (640, 480)
"""A camera's width and height in pixels, unless the user sets them. Raising it costs more per frame."""
DEFAULT_RATE = 30.0
"""The frames a second that a camera is asked for by default, and that are assumed of a source that states
none. Raising it gives more frames to process."""
LARGEST_SIDE = 10_000
"""The largest width or height that a user may ask for, in pixels. Raising it accepts larger sizes."""


class SourceOptions(TypedDict, total=False):
    """The keyword arguments of `open_source`. One that is absent or None keeps its default."""

    size: tuple[int, int] | None
    """Cameras: width and height in pixels, before any rotation."""
    rate: float | None
    """Cameras, and raw videos such as .h264: frames a second."""
    exposure: float | Literal["lock"] | None
    """Cameras: milliseconds, or "lock" to hold what a Pi camera settles on."""
    gain: float | None
    """Pi cameras: analogue gain, from 1."""
    focus: float | None
    """Pi cameras with a focus motor: the distance to hold, in metres."""
    crop_view: bool | None
    """Pi cameras: allow the fast sensor modes that see only the middle of the view."""
    aspect: float | None
    """The picture's true width over its height, before any rotation, if its pixels are not square."""
    rotate: int | None
    """Degrees clockwise: 0, 90, 180 or 270."""
    hflip: bool | None
    """Swap left and right, after rotating."""
    vflip: bool | None
    """Swap top and bottom, after rotating."""


ANY_SOURCE = frozenset({"aspect", "rotate", "hflip", "vflip"})
"""The settings that every kind of source accepts."""


def _size(text: str) -> tuple[int, int]:
    """Parse a width and a height such as "640x480"."""
    width, height = map(int, re.split("[xX×*,]", text))
    return width, height


def _aspect(text: str) -> float:
    """Parse an aspect ratio such as "16:9" or "1.78"."""
    width, *height = re.split("[:/xX×]", text, maxsplit=1)
    return float(width) / float(height[0] if height else 1)


def _exposure(text: str) -> float | Literal["lock"]:
    """Parse an exposure: "lock", or milliseconds such as "8" or "8ms"."""
    return "lock" if text.lower() == "lock" else float(text.removesuffix("ms"))


TEXT_PARSERS: dict[str, tuple[Callable[[str], object], str]] = {
    "size": (_size, "a width and a height such as 640x480"),
    "aspect": (_aspect, "a width and a height such as 16:9"),
    "exposure": (_exposure, "a number of milliseconds or lock"),
}
"""The settings that users write as text, each with its parser and the form that it takes."""


def parsed(settings: Mapping[str, object], *, prefix: str) -> SourceOptions:
    """Return `settings` with the values that were given as text parsed.

    Raises an `InputError` for text that cannot be parsed. The message puts `prefix`, such as `--`, before the
    setting's name.
    """
    values = dict(settings)
    if isinstance(size := values.get("size"), list):
        values["size"] = tuple(size)
    for name, (parse, form) in TEXT_PARSERS.items():
        if isinstance(text := settings.get(name), str):
            try:
                values[name] = parse(text)
            except (ValueError, ZeroDivisionError):
                raise InputError(f"{prefix}{name} must be {form}, not {text!r}") from None
    return cast(SourceOptions, values)


def check(settings: SourceOptions) -> None:
    """Raise an `InputError` if `settings` has an unknown key, or a value that no source could take."""
    if unknown := settings.keys() - SourceOptions.__annotations__.keys():
        raise InputError(
            f"{min(unknown)} is not one of the settings {', '.join(SourceOptions.__annotations__)}"
        )
    size = settings.get("size")
    if size is not None and not (
        isinstance(size, tuple | list)
        and len(size) == 2
        and all(isinstance(side, int) and 16 <= side <= LARGEST_SIDE for side in size)
    ):
        raise InputError(f"size must be a width and a height from 16 to {LARGEST_SIDE} pixels, not {size}")
    exposure = settings.get("exposure")
    _check_range("rate", settings.get("rate"), 1, 1000, "frames a second")
    _check_range("exposure", None if exposure == "lock" else exposure, 0.01, 1000, "milliseconds, or lock")
    _check_range("gain", settings.get("gain"), 1, 1000, "times")
    _check_range("focus", settings.get("focus"), 0.01, math.inf, "metres")
    _check_range("aspect", settings.get("aspect"), 0.25, 4, "times as wide as high")
    if settings.get("rotate") not in (None, 0, 90, 180, 270, -90):
        raise InputError(f"rotate must be 0, 90, 180 or 270 degrees, not {settings['rotate']}")


def _check_range(name: str, value: object, least: float, most: float, unit: str) -> None:
    """Raise an `InputError` unless `value` is None or a number from `least` to `most`."""
    if value is not None and not (isinstance(value, int | float) and least <= value <= most):
        raise InputError(f"{name} must be from {least:g} to {most:g} {unit}, not {value}")


def refuse_others(settings: SourceOptions, allowed: frozenset[str], name: str, kind: str) -> None:
    """Raise an `InputError` if a setting is given that is not in `allowed`, rather than ignore it.

    The message calls the source `name`, and describes it as `kind`, such as "a file or folder".
    """
    for key, value in settings.items():
        if value and key not in allowed:
            raise InputError(f"{name}: {key.replace('_', '-')} cannot be set for {kind}")
