"""This module has the patterns for a date and time in a path, and converts their matches to times.

The patterns share these named groups:

- `Y` or `y`, `m` and `d` are the year in four or two digits, the month and the day.
- `a` and `b` are the day and the month, in an unknown order.
- `H`, `M` and `S` are the hour, minute and second, `f` is the second's decimals, and `p` is AM or PM.
- `s` is a Unix time in seconds, `z` is the offset from UTC, and `camera` is the camera's name.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from edgegaze.errors import InputError

DATE = r"(?P<Y>20\d\d)[-_./ ]?(?P<m>[01]\d)[-_./ ]?(?P<d>[0-3]\d)"
CLOCK = r"(?P<H>[0-2]\d)[-_./]?(?P<M>[0-5]\d)[-_./]?(?P<S>[0-5]\d)"
UNIX = r"(?P<s>1[2-9]\d{8})(?P<f>\d{3})?(?!\d)"
_OFFSET = r"(?P<z>Z(?![a-z])|[ _]?(?:UTC|GMT)(?:[+-]\d\d?(?::?\d\d)?)?|\+\d\d:?\d\d(?!\d)|-\d\d:\d\d(?!\d))?"
_AFTER = rf"(?:(?:[.,]|(?=\d))(?P<f>\d{{1,6}}))?(?!\d)(?:[ _-]?(?P<p>[AP]M)(?![a-z]))?{_OFFSET}"
_BETWEEN = r"(?:T|[-_. ,]{0,3}|[ _]at[ _])"
_TIMES = (
    rf"(?P<H>[0-2]\d)(?P<M>[0-5]\d)(?P<S>[0-5]\d){_AFTER}",
    rf"(?P<H>[0-2]?\d)[-_.:h](?P<M>[0-5]\d)[-_.:m](?P<S>[0-5]\d)s?(?:-(?=\d{{6}}(?!\d)))?{_AFTER}",
)
_MINUTE = rf"(?P<H>[0-2]\d)[-_.:h]?(?P<M>[0-5]\d)(?![-_.:m]?\d){_AFTER}"
_LOOSE_DATE = r"(?P<a>[0-3]?\d)[-_.](?P<b>[0-3]?\d)[-_.](?P<Y>20\d\d)"
PLAIN = (
    *(rf"{DATE}{_BETWEEN}{time}" for time in _TIMES),
    UNIX,
    *(rf"{_LOOSE_DATE}{_BETWEEN}{time}" for time in _TIMES),
    rf"{DATE}{_BETWEEN}{_MINUTE}",
    *(rf"{DATE}/(?P<camera>(?:[^/]+/)*?){time}" for time in _TIMES),
)
"""The usual ways to write a time in a file's name, after its date or inside a folder that is named by
date."""
_FIELDS = {
    "%Y": r"(?P<Y>\d{4})", "%y": r"(?P<y>\d\d)", "%m": r"(?P<m>\d\d?)", "%d": r"(?P<d>\d\d?)",
    "%H": r"(?P<H>\d\d?)", "%I": r"(?P<H>\d\d?)", "%M": r"(?P<M>\d\d)", "%S": r"(?P<S>\d\d)",
    "%p": r"(?P<p>[AP]M)", "%f": r"(?P<f>\d{1,6})", "%z": r"(?P<z>Z|[+-]\d\d:?(?:\d\d)?)",
    "{camera}": r"(?P<camera>[^/]+)", "*": r"[^/]*",
}  # fmt: skip
"""The pattern for each field that `--name-format` may have."""


def name_format(text: str) -> str:
    """Return the regular expression for the `text` of `--name-format`.

    The text is in strftime's notation, with {camera} for the camera and * for text to ignore. Raises an
    `InputError` if a field is missing, repeated or unknown.
    """
    parts = re.findall(r"%.|{camera}|.", text)
    used = [part for part in parts if part.startswith("%") or part == "{camera}"]
    needed = ({"%Y", "%y"}, {"%m"}, {"%d"}, {"%H", "%I"}, {"%M"})
    is_whole = all(len(either & set(used)) == 1 for either in needed) and ("%I" in used) == ("%p" in used)
    if not is_whole or len(used) > len(set(used) & _FIELDS.keys()):
        raise InputError(
            "--name-format needs %Y or %y, %m, %d, %H (or %I and %p) and %M, once each, and may have "
            f"%S, %f, %z, {{camera}} and *: like %d-%m-%Y_%H%M%S, not {text!r}"
        )
    return "".join(_FIELDS.get(part, re.escape(part)) for part in parts) + r"(?!\d)"


def moments_of(match: re.Match[str], zone: tzinfo | None = None) -> dict[str, datetime]:
    """Return the valid times that a `match` can mean, by the field that comes first in the date.

    The key is `year`, or whichever of `day` and `month` can be first. The times are naive unless `zone` is
    given, or the name has an offset or a Unix time.
    """
    fields = match.groupdict()

    def number(key: str) -> int:
        """Return the number in the group `key`, or 0 if that group did not match."""
        return int(fields.get(key) or 0)

    fraction = timedelta(seconds=float(f"0.{fields.get('f') or 0}"))
    if fields.get("s"):
        return {"year": datetime.fromtimestamp(number("s"), UTC) + fraction}
    hour = number("H")
    if half := fields.get("p"):
        hour = hour % 12 + 12 * (half.upper() == "PM")
    year, moments = number("Y") or 2000 + number("y"), {}
    for first, month, day in (("year", "m", "d"), ("day", "b", "a"), ("month", "a", "b")):
        with suppress(ValueError):
            clock, stated = (hour, number("M"), number("S")), zone or _offset(fields.get("z"))
            moments[first] = datetime(year, number(month), number(day), *clock, tzinfo=stated) + fraction
    return moments if 1971 <= year <= 9000 else {}


def unix_times(moment: datetime, time_zone: tzinfo | None) -> list[float]:
    """Return the Unix times that a `moment` can mean. A naive one is in `time_zone`, or this machine's.

    There are two in the hour that autumn repeats, and none in the hour that spring skips.
    """
    if moment.tzinfo:
        return [moment.timestamp()]
    times = {moment.replace(tzinfo=time_zone, fold=fold).timestamp() for fold in (0, 1)}
    return sorted(
        time for time in times if datetime.fromtimestamp(time, time_zone).replace(tzinfo=None) == moment
    )


def _offset(text: str | None) -> tzinfo | None:
    """Return the zone for text such as `Z` or `+02:00`, or None if there is no text."""
    if not text or not (parts := re.search(r"([+-])(\d\d?):?(\d\d)?$", text)):
        return UTC if text else None
    return timezone(int(f"{parts[1]}1") * timedelta(hours=int(parts[2]), minutes=int(parts[3] or 0)))
