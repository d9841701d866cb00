"""This module formats figures and dates for the report's page."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, tzinfo
from time import tzname

import tzlocal

from edgegaze.audience.report.period import ONE_DAY, Period

NOTHING = "–"
"""The text of a figure that does not exist."""
_UNITS = ((1, "s"), (60, "min"), (3600, "h"))
"""The units of time, each as its seconds and its symbol."""


def durations(column: Iterable[float | None]) -> list[str]:
    """Return a `column` of seconds as text in one unit, with a dash for None.

    The unit is the smallest of seconds and minutes in which the longest is under 100, or else hours.
    """
    column = list(column)
    longest = max((seconds or 0 for seconds in column), default=0)
    size, unit = next((each for each in _UNITS if longest < 100 * each[0]), _UNITS[-1])
    digits = 2 if unit == "h" and any(0 < (seconds or 0) < size for seconds in column) else 1
    least = 10.0**-digits

    def spelt(value: float) -> str:
        """Return a number as text, or an upper bound such as `<0.1` if it would be rounded to 0."""
        return f"<{least:g}" if 0 < value < least / 2 else f"{value:,.{digits}f}"

    return [NOTHING if seconds is None else f"{spelt(seconds / size)} {unit}" for seconds in column]


def duration(seconds: float | None) -> str:
    """Return so many `seconds` as text in a suitable unit, or a dash for None."""
    return durations([seconds])[0]


def share(part: float, whole: float) -> str:
    """Return `part` as a percentage of `whole`, or a dash if that is 0. Rounding never gives 0% or 100%."""
    if not whole:
        return NOTHING
    ratio = part / whole
    return "<1%" if 0 < ratio < 0.005 else ">99%" if 0.995 <= ratio < 1 - 1e-6 else f"{ratio:.0%}"


def day(when: date, *, year: bool = False) -> str:
    """Return the date `when` like `Sun 1 Mar`, followed by its year if `year` is set."""
    return f"{when:%a} {when.day} {when:%b}" + f" {when.year}" * year


def stretch(start: datetime, stop: datetime, *, year: bool = False) -> str:
    """Return the time from `start` to `stop` like `Sun 1 Mar, 09:00 to 17:30`, with the `year` if set."""
    clock = "%H:%M:%S" if (stop - start).total_seconds() < 600 else "%H:%M"
    if stop.date() == start.date() and stop.utcoffset() != start.utcoffset():
        clock += " %Z"
    until = "" if stop.date() == start.date() else f"{day(stop, year=year)}, "
    return f"{day(start, year=year)}, {start:{clock}} to {until}{stop:{clock}}"


def title(period: Period) -> str:
    """Return the `period` as the page's title, without times of day if it consists of whole days."""
    start, stop = map(period.local, period.span)
    if start.time() == stop.time() == time():
        return " to ".join(day(each, year=True) for each in sorted({start.date(), stop.date() - ONE_DAY}))
    return stretch(start, stop, year=True)


def zone_name(time_zone: tzinfo | None) -> str:
    """Return the name of `time_zone`, or of this machine's zone if that is None."""
    if time_zone is not None:
        return str(time_zone)
    with suppress(LookupError, ValueError):  # TZ may hold a rule, and no name.
        return tzlocal.get_localzone_name() or tzname[0]
    return "/".join(dict.fromkeys(tzname))
