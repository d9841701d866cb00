"""This module divides the report's period, which all cameras share, into local days and hours.

A *span* is a (start, stop) pair of Unix seconds, which includes its start and excludes its stop.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple

from edgegaze.audience.visits.spans import Span

QUARTER = 900
"""Seconds in a quarter of an hour. Every time zone is a whole number of these from UTC."""
LISTED_DAYS = 62
"""The most consecutive days without data that are listed one by one. Raising it lists more empty rows."""
ONE_DAY = timedelta(days=1)


def local_time(unix: float, time_zone: tzinfo | None) -> datetime:
    """Return the time `unix` in `time_zone`, or in this machine's zone if that is None.

    The result has a fixed offset, so that the hour which autumn repeats is two different hours.
    """
    moment = datetime.fromtimestamp(unix, UTC).astimezone(time_zone)
    return moment.replace(tzinfo=timezone(moment.utcoffset() or timedelta()), fold=0)


@lru_cache(maxsize=4096)
def hour_of_quarter(quarter: int, time_zone: tzinfo | None) -> datetime:
    """Return the start of the hour in `time_zone` that holds a `quarter` hour, counted from 1970."""
    return local_time(QUARTER * quarter, time_zone).replace(minute=0)


class Days(NamedTuple):
    """One day or a long series of empty days, from `first` to `last`, with its `span` in Unix seconds."""

    first: date
    last: date
    span: Span


@dataclass(frozen=True)
class Period:
    """The time that a report covers, from `start` to `stop` in Unix seconds, and its time zone."""

    start: float
    stop: float
    time_zone: tzinfo | None
    eventful: list[Span]
    """The spans in which some camera was running, or had visits or passers-by."""

    @property
    def span(self) -> Span:
        """The period's start and stop, in Unix seconds."""
        return self.start, self.stop

    def local(self, unix: float) -> datetime:
        """Return the time `unix` in the period's zone."""
        return local_time(unix, self.time_zone)

    def days_from(self, first: date, last: date) -> Days:
        """Return the days from `first` to `last` inclusive, with their span cut to the period."""
        start, stop = (
            datetime.combine(day, time(), self.time_zone).timestamp() for day in (first, last + ONE_DAY)
        )
        return Days(first, last, (max(start, self.start), min(stop, self.stop)))

    @cached_property
    def days(self) -> list[Days]:
        """The period's days, in order. More than LISTED_DAYS empty ones in a row are a single entry."""
        if self.stop <= self.start:
            return []
        first, last = self._dates(self.start, self.stop)
        marked = {day for span in self.eventful for day in _between(*self._dates(*span))}
        days = []
        for day in [*sorted(day for day in marked if first <= day <= last), last + ONE_DAY]:
            if (day - first).days > LISTED_DAYS:
                days.append(self.days_from(first, day - ONE_DAY))
                first = day
            days += [self.days_from(each, each) for each in _between(first, min(day, last))]
            first = day + ONE_DAY
        return days

    @cached_property
    def hours(self) -> dict[datetime, Span]:
        """The span of each local hour in the days that are listed one by one, by the hour's start."""
        hours = {}
        for start, stop in (days.span for days in self.days if days.first == days.last):
            quarters = range(math.floor(start / QUARTER), math.ceil(stop / QUARTER))
            for hour, group in groupby(quarters, lambda quarter: hour_of_quarter(quarter, self.time_zone)):
                found = list(group)
                hours[hour] = max(start, QUARTER * found[0]), min(stop, QUARTER * (found[-1] + 1))
        return hours

    def _dates(self, start: float, stop: float) -> tuple[date, date]:
        """Return the first and the last local date of a span."""
        return self.local(start).date(), self.local(max(start, stop - 0.001)).date()


def _between(first: date, last: date) -> Iterator[date]:
    """Return the dates from `first` to `last` inclusive."""
    return (first + number * ONE_DAY for number in range((last - first).days + 1))
