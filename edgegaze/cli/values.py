"""This module parses screen sizes, dates and time zones as users type them."""

import re
from datetime import datetime, timedelta, tzinfo
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from edgegaze.errors import InputError

if TYPE_CHECKING:
    from edgegaze.screen import Display

_PAIR = r"\s*({0})\s*[xX×]\s*({0})\s*(?:{1})?\s*"
_WIDEST_VIEW = 3
"""The longest side of a screen, in viewing distances. A longer one was probably given in millimetres or
pixels. Raising it catches fewer such mistakes."""


def display_of(screen: str | None, distance: float | None, resolution: str | None) -> "Display | None":
    """Return the display that the options describe, or None if none of them was given.

    screen:     its width and height in centimetres, such as `53x30`
    distance:   centimetres from the eyes to its centre
    resolution: its pixels, such as `1920x1080`. This one may be left out.

    Raises an `InputError` if the size or the distance is missing, or if a value is malformed or implausible.
    """
    if (screen, distance, resolution) == (None, None, None):
        return None
    from edgegaze.screen import Display, Screen

    if screen is None or distance is None:
        raise InputError("give both --screen and --distance, in centimetres")
    if not 15 <= distance <= 200:
        raise InputError(f"--distance must be from 15 to 200 centimetres, not {distance:g}")
    sides = re.fullmatch(_PAIR.format(r"\d{1,5}(?:[.,]\d+)?", "cm"), screen)
    size = [float(side.replace(",", ".")) for side in sides.groups()] if sides else [0]
    if min(size) < 3 or max(size) > _WIDEST_VIEW * distance:
        raise InputError(
            f"--screen must be a width and a height in centimetres, such as 53x30, not {screen!r}"
        )
    return Display(Screen(size[0], size[1], distance), None if resolution is None else pixels_of(resolution))


def pixels_of(resolution: str) -> tuple[int, int]:
    """Return the width and height of a `resolution` such as `1920x1080`, or raise an `InputError`."""
    pixels = re.fullmatch(_PAIR.format(r"[1-9]\d{2,4}", "px"), resolution)
    if not pixels:
        raise InputError(
            f"--resolution must be a width and a height in pixels, such as 1920x1080, not {resolution!r}"
        )
    return int(pixels[1]), int(pixels[2])


def parse_moment(
    option: str, text: str, time_zone: tzinfo | None = None, *, end_of_day: bool = False
) -> float:
    """Return the Unix time of an ISO 8601 date or time.

    option:     the option's name, for the message
    text:       what the user typed
    time_zone:  applies unless the text has an offset. None is this machine's.
    end_of_day: whether a date without a time means the end of that day

    Raises an `InputError` if the text is malformed, or its year is not from 1971 to 9000.
    """
    try:
        moment = datetime.fromisoformat(text.strip())
        if not 1971 <= moment.year <= 9000:
            raise ValueError
    except ValueError:
        raise InputError(f"{option} must be like 2026-03-01 or 2026-03-01T14:30, not {text!r}") from None
    if end_of_day and len(text.strip()) <= len("2026-03-01"):
        moment += timedelta(days=1)
    return (moment if moment.tzinfo else moment.replace(tzinfo=time_zone)).timestamp()


def parse_time_zone(name: str | None, option: str = "--timezone") -> tzinfo | None:
    """Return the time zone of a `name` such as `Europe/Paris` or `+02:00`.

    None gives None, which stands for this machine's. An unknown name raises an `InputError` that names the
    `option`.
    """
    try:
        if name is not None and name.startswith(("+", "-")):
            return datetime.strptime(name, "%z").tzinfo
        return None if name is None else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(f"{option} must be like Europe/Paris, UTC or +02:00, not {name!r}") from None
