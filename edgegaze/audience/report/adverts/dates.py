"""This module parses dates and durations as spreadsheets and players write them, fast enough for millions."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

import numpy as np

from edgegaze.arrays import Array
from edgegaze.audience.report.period import QUARTER
from edgegaze.audience.visits.clock import DAY, EARLIEST
from edgegaze.calibration import numerals
from edgegaze.calibration.labels import plain

STRIDE = 2 * DAY
"""Seconds between the codes of two days. It is more than a day, to leave room for 24:00:00."""
SERIAL_OF_1970 = 25569
"""The number that spreadsheets give to 1 January 1970, as they count days from the end of 1899."""
LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()
"""The Unix time from which a number is not taken for a date."""
_CLOCK = re.compile(
    r"[\sT]?(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s*(?:([AP])\.?\s?M\.?)?"
    r"\s*(Z|UTC|GMT)?\s*(?:([+-])([01]?\d)(?::?([0-5]\d))?)?"
)
_LENGTH = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
_WORDED_LENGTH = re.compile(
    r"(?:PT)?(?:(\d+) ?H(?:(?:OU)?RS?)? ?)?(?:(\d+) ?M(?:IN(?:UTE)?S?)? ?)?(?:([\d.,]+) ?S(?:EC(?:OND)?S?)?)?"
)
_WORDS = re.compile(r"\d+|(?<![A-Z])(?!MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]{3,}")
_NOT_A_DATE = "not a date and time: write it like 2026-03-01 14:30:00"


class Dates:
    """Parses a log's dates in two passes, since the order of day and month may show only in its last line.

    `code` gives each moment a provisional number, which is its day's index times STRIDE plus its seconds.
    Afterwards, `readings` gives the tables with which `unix` converts these codes to Unix times.
    """

    def __init__(self) -> None:
        self._codes: dict[tuple[str | float, tzinfo | None], float] = {}
        """The code of each day's midnight, by the day's text or number and its stated zone."""
        self._days: list[dict[bool, datetime]] = []
        """Each day's midnight, by whether the day is taken to stand before the month."""
        self._orders = {True, False}
        """The orders that fit every date so far. True is day first, and False is month first."""
        self.doubtful = ""
        """The text of the first date whose day and month can be read both ways, if there is one."""

    def code(self, text: str) -> float:
        """Return the code of the date and time in `text`, or raise `ValueError` with the reason."""
        hour = text.find(":") - 2
        day: str | float
        if hour > 0:
            day, (seconds, zone) = text[:hour], _clock(text[hour:])
        else:
            day, seconds, zone = _counted(text) or (text, 0.0, None)
        if (code := self._codes.get((day, zone))) is None:
            code = self._codes[day, zone] = STRIDE * len(self._days)
            self._add(day, zone)
        return code + seconds

    def readings(self, time_zone: tzinfo | None) -> Iterator[Array]:
        """Yield a table for `unix` for each possible order of day and month: day first, then month first.

        Each is (Q, 2), with a row for each quarter of an hour of the codes. Times without an offset are in
        `time_zone`, or in this machine's if that is None.
        """
        for order in sorted(self._orders, reverse=True)[: 2 if self.doubtful else 1]:
            midnights = (day[order].replace(tzinfo=day[order].tzinfo or time_zone) for day in self._days)
            yield np.concatenate([_quarters(midnight) for midnight in midnights])

    def _add(self, day: str | float, zone: tzinfo | None) -> None:
        """Record a new day's possible midnights, or raise `ValueError` if it contradicts earlier lines."""
        found = _midnights(day)
        if not found:
            raise ValueError(_NOT_A_DATE)
        self._orders &= found.keys()
        if not self._orders:
            raise ValueError("but earlier lines have the day and the month the other way round")
        if len(set(found.values())) > 1 and not self.doubtful:
            self.doubtful = str(day).strip()
        self._days.append({order: midnight.replace(tzinfo=zone) for order, midnight in found.items()})


def unix(codes: Array, reading: Array, fold: int = 0) -> Array:
    """Return the Unix times (N,) of `codes` (N,), by a `reading` from `Dates.readings`.

    With a `fold` of 1, a time in the hour that autumn repeats is its second occurrence.
    """
    return np.asarray(reading[(codes // QUARTER).astype(np.int32), fold] + codes % QUARTER)


@lru_cache(maxsize=4096)
def length(text: str, *, comma_is_decimal: bool) -> float:
    """Return the seconds in a `text` such as 12.5, 0:12.5, 0:00:12.5, 1m 12.5s or PT1M12.5S.

    With `comma_is_decimal`, a comma in a bare number is its decimal mark. Raises `ValueError` for other text.
    """
    parts = _LENGTH.fullmatch(text) or _WORDED_LENGTH.fullmatch(plain(text).upper())
    hours, minutes, rest = parts.groups("0") if parts and parts.lastindex else ("0", "0", text)
    mark = "," if "," in rest and (comma_is_decimal or parts) else None
    seconds = 3600 * int(hours) + 60 * int(minutes) + numerals.parse(rest, mark, point_is_decimal=True)
    if seconds < 0 or 0 < seconds < 0.01:
        raise ValueError("not a number of seconds")
    return seconds


def _quarters(midnight: datetime) -> Array:
    """Return the Unix times (Q, 2) of each quarter hour after a midnight, for both values of `fold`."""
    clocks = (midnight + timedelta(seconds=second) for second in range(0, int(STRIDE), QUARTER))
    times = np.array([[clock.timestamp(), clock.replace(fold=1).timestamp()] for clock in clocks])
    # The hour that is skipped when daylight saving begins has no second occurrence.
    return np.maximum.accumulate(times, axis=1)


@lru_cache(maxsize=100_000)
def _clock(text: str) -> tuple[float, tzinfo | None]:
    """Return the seconds since midnight in a time of day, and its zone if it states one."""
    if not (parts := _CLOCK.fullmatch(text.upper())) or int(parts[1]) > (12 if parts[4] else 24):
        raise ValueError(_NOT_A_DATE)
    hour, minute, second, half, universal, sign, ahead, and_minutes = parts.groups()
    hours = int(hour) % 12 + 12 * (half == "P") if half else int(hour)
    seconds = 3600 * hours + 60 * int(minute) + float((second or "0").replace(",", "."))
    if not sign:
        return seconds, UTC if universal else None
    return seconds, timezone(int(f"{sign}1") * timedelta(hours=int(ahead), minutes=int(and_minutes or 0)))


def _counted(text: str) -> tuple[float, float, tzinfo | None] | None:
    """Return the day since 1970, its seconds and its zone, if `text` is a date as a single number.

    The number may be Unix seconds, Unix milliseconds, or a spreadsheet's days.
    """
    with suppress(ValueError):
        number = float(text.replace(",", "."))
        for seconds, zone in ((number, UTC), (number / 1000, UTC), ((number - SERIAL_OF_1970) * DAY, None)):
            if EARLIEST <= seconds < LATEST:
                return *divmod(round(seconds, 3), DAY), zone
    return None


def _midnights(day: str | float) -> dict[bool, datetime]:
    """Return the midnights that a date can mean, by whether its day stands before its month.

    `day` is the date's text, or a number of days since 1970. The result is empty if the text is no date.
    """
    if not isinstance(day, str):
        return dict.fromkeys((True, False), datetime(1970, 1, 1) + timedelta(days=day))
    words = " ".join(word[:3] if word.isalpha() else word for word in _WORDS.findall(day.upper()))
    found = {}
    # Whoever writes 1.3.2026 puts the day first.
    for order, numbered in ((True, "%d %m"), (False, "%d %m" if "." in day else "%m %d")):
        forms = [f"{form} {year}" for form in (numbered, "%d %b", "%b %d") for year in ("%Y", "%y")]
        for form in ("%Y %m %d", *forms, *["%Y%m%d"] * (len(words) == 8)):
            with suppress(ValueError):
                if 1970 <= (midnight := datetime.strptime(words, form)).year < 2200:
                    found[order] = midnight
                    break
    return found
