"""This module dates one camera's recordings by their names, `--start`, the database or their metadata."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from fractions import Fraction
from itertools import pairwise

from edgegaze.audience.archive.recording import JOIN_SECONDS, Recording
from edgegaze.audience.archive.request import Request
from edgegaze.audience.archive.stamps import unix_times
from edgegaze.audience.visits.clock import EARLIEST

METADATA_TOLERANCE_SECONDS = 600.0
"""An ambiguous name can mean several times. One of them is chosen if it alone lies within so many seconds of
a stored time or of the file's metadata. Raising it tolerates worse clocks, until two times are that near."""
ZONE_STEP = 1800
"""Seconds in half an hour. Time zones are taken to differ by multiples of this."""
ZONE_SLACK = 60
"""Seconds by which a name and its metadata may differ, apart from their zones. Raising it blames more
differences on a wrong zone."""
WIDEST_ZONES = 26 * 3600
"""The largest difference between two time zones, in seconds."""

# Each of these messages is the `problem` of a file that cannot be dated.
NO_DATE = (
    "neither the name nor the metadata says when it began: give the time with --start, "
    "or the layout of the name with --name-format"
)
DAY_OR_MONTH = "the day could be the month: give the layout with --name-format, like %d-%m-%Y_%H%M%S"
TWICE = "its time came twice, as the clocks went back: watch it with --timezone as an offset, like +02:00"
NEVER = "its time never came, as the clocks went forward: give the recorder's --timezone"
WRONG_ZONE = (
    "the name and the metadata are {:g} h apart: give the recorder's --timezone, "
    "as an offset like +02:00 if the metadata is wrong"
)


def date(files: list[Recording], request: Request, *, is_alone: bool) -> None:
    """Date one camera's `files`: leave each with exactly one Unix time in `times`, or with a `problem`.

    `request` gives the time zone and `--start`. If `is_alone`, the archive is a single file, and `--start`
    then takes precedence over its name.
    """
    if _times_are_counters(files) or (is_alone and request.start is not None):
        for file in files:
            file.reading = file.reading._replace(moments={})
    orders = {"day", "month"}
    for file in files:
        if file.reading.moments and "year" not in file.reading.moments:
            orders &= file.reading.moments.keys()
    # Cutting a video up copies its metadata into every piece.
    created = Counter(time for time, _ in {(each.created, each.fingerprint) for each in files})
    cursor = None if request.start is None else Fraction(request.start)
    for file in files:
        file.problem = NO_DATE
        if file.reading.moments:
            _read_name(file, orders, request)
        elif cursor is not None:
            file.times, cursor = [float(cursor)], cursor + file.seconds
        elif stored := [known.start for known in file.stored if known.start >= EARLIEST]:
            file.times = stored[:1]
        elif file.created and created[file.created] == 1:
            file.times = [file.created]
    _follow_neighbours(files)
    for file in files:
        file.problem = "" if len(file.times) == 1 else file.problem
    _check_zone([file for file in files if not file.problem], request)


def _read_name(file: Recording, orders: set[str], request: Request) -> None:
    """Set a file's possible Unix `times` from its name, and a `problem` that explains any ambiguity.

    `date` clears that problem if exactly one time is left in the end. `orders` has whichever of `day` and
    `month` can come first in all the camera's names.
    """
    reading = file.reading
    moments = {reading.moments[order] for order in reading.moments.keys() & orders}
    moments = moments or set(reading.moments.values())
    early = float(file.seconds) * reading.layout.is_end
    times_of = _times_on_utc_date if reading.layout.has_utc_date else unix_times
    file.times = sorted(time - early for moment in moments for time in times_of(moment, request.time_zone))
    file.problem = DAY_OR_MONTH if len(moments) > 1 else TWICE if file.times else NEVER
    if reading.is_summer is not None:
        file.times = file.times[:1] if reading.is_summer else file.times[-1:]
    for evidence in (*(known.start for known in file.stored), file.created, file.modified - file.seconds):
        near = [time for time in file.times if evidence and abs(time - evidence) < METADATA_TOLERANCE_SECONDS]
        if len(near) == 1:
            file.times = near


def _times_on_utc_date(moment: datetime, time_zone: tzinfo | None) -> list[float]:
    """Return the Unix times at which it was the moment's date in UTC, and its time of day in `time_zone`."""
    times = (time for days in (-1, 0, 1) for time in unix_times(moment + timedelta(days), time_zone))
    return [time for time in times if datetime.fromtimestamp(time, UTC).date() == moment.date()]


def _times_are_counters(files: list[Recording]) -> bool:
    """Return whether the names' times are counters, which rise by one whatever the files' lengths.

    20260301_0001 and 20260301_0002 are examples.

    A counter reads as times just after midnight that are 1 or 60 seconds apart. More than half of the
    consecutive pairs must be so, with a step that is over 5 s from the first file's length.
    """
    moments = [
        (next(iter(each.reading.moments.values())), each.seconds)
        for each in files
        if each.reading.moments and not each.reading.layout.recorder
    ]
    counts = [
        (step := after.timestamp() - before.timestamp()) in (1, 60)
        and before.hour == 0
        and abs(seconds - step) > 5
        for (before, seconds), (after, _) in pairwise(moments)
    ]
    return 2 * sum(counts) > len(counts)


def _follow_neighbours(files: list[Recording]) -> None:
    """Date each file in autumn's repeated hour by the time at which it adjoins files with known times."""
    candidates = [
        (time, file) for file in files if file.problem == TWICE and file.times[1:] for time in file.times
    ]
    if not candidates:
        return
    settled = [file for file in files if len(file.times) == 1]
    stops, starts = [file.times[0] + file.seconds for file in settled], [file.times[0] for file in settled]
    reached = defaultdict(set)
    for time, file in sorted(candidates, key=lambda pair: pair[0]):
        if any(abs(time - stop) <= JOIN_SECONDS for stop in stops):
            reached[file].add(time)
            stops.append(time + file.seconds)
    for time, file in sorted(candidates, key=lambda pair: -pair[0]):
        if any(abs(time + file.seconds - start) <= JOIN_SECONDS for start in starts):
            reached[file].add(time)
            starts.append(time)
    for file, times in reached.items():
        file.times = sorted(times)


def _check_zone(files: list[Recording], request: Request) -> None:
    """Give new files a `problem` if most of their names differ from their metadata by a zone's offset.

    Only names in local time are checked. Nothing is checked if the user gave the zone as a fixed offset.
    """
    if isinstance(request.time_zone, timezone):
        return
    local = [
        file
        for file in files
        if any(moment.tzinfo is None for moment in file.reading.moments.values())
        and all(abs(known.start - file.times[0]) > JOIN_SECONDS for known in file.stored)
    ]
    lags = [_lag(file, has_zone=request.time_zone is not None) for file in local if file.created]
    if 2 * sum(map(bool, lags)) > len(lags):
        for file in local:
            file.problem = WRONG_ZONE.format(abs(next(filter(None, lags))) / 3600)


def _lag(file: Recording, *, has_zone: bool) -> int:
    """Return the seconds of zone offset between a file's name and its metadata, or 0 if none fits.

    The metadata may give the file's start or its end.

    `has_zone` says whether the user gave a time zone.
    """
    assert file.created
    on_the_wall = [moment.replace(tzinfo=UTC).timestamp() for moment in file.reading.moments.values()]
    for created in (file.created, file.created - float(file.seconds)):
        # Many cameras write local time in the metadata as if it were UTC, so the user's zone is trusted.
        if has_zone and any(abs(created - time) <= ZONE_SLACK for time in on_the_wall):
            return 0
        lag = round((created - file.times[0]) / ZONE_STEP) * ZONE_STEP
        if abs(created - file.times[0] - lag) <= ZONE_SLACK and abs(lag) <= WIDEST_ZONES:
            # An offset that equals the file's length only means that the metadata gives its end.
            return 0 if abs(lag - file.seconds) <= ZONE_SLACK else lag
    return 0
