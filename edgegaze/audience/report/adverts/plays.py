"""A signage player's log of what it showed when, and which camera and zone each line belongs to."""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.audience.report import wording
from edgegaze.audience.report.adverts.dates import STRIDE, Dates, length, unix
from edgegaze.audience.report.digest import Digest
from edgegaze.audience.report.period import Period
from edgegaze.audience.visits.clock import DAY
from edgegaze.calibration.labels import Table, cell_text, open_table, plain
from edgegaze.errors import InputError

MAX_MEGABYTES = 1000
OVERLAP_SECONDS = 1.0
"""Times in whole seconds, or a fade, may end one advert so long after the next has begun."""
AS_DURATION = "for a length of time, call the column duration"
LOST_SECONDS = "a spreadsheet may have dropped the seconds: show them in its format, and save again"


class Plays(NamedTuple):
    start: Array
    end: Array
    advert: Array
    """Indices into the log's names."""
    line: Array

    def take(self, which: Array) -> "Plays":
        return Plays(*(column[which] for column in self))


class _Reading(NamedTuple):
    """A way of reading the log's dates."""

    table: Array
    inside: Array
    """When each play that is in the period began."""
    first: float
    last: float


class PlayLog:
    """Rows of start,end,name, or with a duration for the end. `zone` is for the rows that name none."""

    def __init__(self, path: Path, zone: str | None = None) -> None:
        self.path, self._zone = path, plain(zone or "")
        self.names: list[str] = []
        self.notes: list[str] = []
        """What the reader of the figures should know."""
        self._dates = Dates()
        self._screens: dict[tuple[str, str], Plays] = {}
        """By the camera and the zone that the rows name. Times are codes, and an end may be a duration."""
        with open_table(path, ("start", "end", "name"), "plays", MAX_MEGABYTES) as table:
            self._has_ends = "end" in table.columns
            if not self._has_ends and "duration" not in table.columns:
                raise InputError(f"{path}: the header needs a column that is called end or duration")
            self._read(table)
        if not self._screens:
            raise InputError(f"{path}: there are no rows under the header")

    def screens(self, digest: Digest) -> Iterator[tuple[str, str, Plays]]:
        """Each camera and zone with its plays, in Unix time, in order and one at a time. Call it once."""
        reading = self._reading(digest.period)
        found: defaultdict[tuple[str, str], list[Plays]] = defaultdict(list)
        unknown = []
        for camera, zone in list(self._screens):
            plays = self._dated(self._screens.pop((camera, zone)), reading, digest.period)
            places = self._places(digest, camera, zone)
            for place in places:
                found[place].append(plays)
            if not places:
                named = (("zone", zone or self._zone), ("camera", camera))
                unknown.append(" of ".join(f"{kind} {name!r}" for kind, name in named if name))
        plays = plays.take(np.arange(0))  # Only `found` keeps a year's plays in memory.
        if not found:
            known = ", ".join(f"{name!r} ({', '.join(each.zones)})" for name, each in digest.cameras.items())
            raise InputError(f"{self.path}: no visits are stored for {unknown[0] or 'it'}, only for {known}")
        if unknown:
            self.notes.append(
                f"No visits are stored for {', or '.join(unknown[:5])}, so its plays are left out."
            )
        for place in sorted(found):
            yield *place, self._in_turn(Plays(*map(np.concatenate, zip(*found.pop(place), strict=True))))

    def _read(self, table: Table) -> None:
        required = ("start", "end" if self._has_ends else "duration", "name")
        start, end, name, camera, zone = (
            table.columns.index(column) if column in table.columns else None
            for column in (*required, "camera", "zone")
        )
        code = self._dates.code
        ending = code if self._has_ends else partial(length, comma_is_decimal=table.delimiter != ",")
        times: defaultdict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))
        marks: defaultdict[tuple[str, str], array[int]] = defaultdict(lambda: array("i"))
        spellings: dict[str, int] = {}
        numbers: dict[str, int] = {}
        for line, cells in table.records(required):
            assert start is not None and end is not None and name is not None
            screen = "" if camera is None else cells[camera], "" if zone is None else cells[zone]
            try:
                times[screen].append(code(cells[at := start]))
                times[screen].append(ending(cells[at := end]))
            except ValueError as error:
                raise InputError(
                    f"{self.path}, line {line}: {table.columns[at]} is {cells[at][:40]!r}, {error}"
                    + f", or, {AS_DURATION}" * (table.columns[at] == "end")
                ) from None
            if (number := spellings.get(cells[name])) is None:
                number = spellings[cells[name]] = numbers.setdefault(_key(cells[name]), len(numbers))
                if number == len(self.names):
                    self.names.append(plain(cell_text(cells[name])))
            marks[screen].extend((number, line))
        for screen in times:
            columns = (np.asarray(kind[screen]).reshape(-1, 2).T for kind in (times, marks))
            self._screens[screen] = Plays(*(column for pair in columns for column in pair))

    def _reading(self, period: Period) -> Array:
        """The way of reading the dates that puts more plays in the period."""

        def read(table: Array) -> _Reading:
            inside, edges = [], []
            for plays in self._screens.values():
                start = unix(plays.start, table)
                end = unix(plays.end, table, 1) if self._has_ends else start + plays.end
                inside.append(start[(start < period.stop) & (end > period.start)])
                edges += [start.min(), end.max()]
            return _Reading(table, np.concatenate(inside), min(edges), max(edges))

        def stretch(first: float, last: float) -> str:
            return wording.stretch(period.local(first), period.local(last), year=True)

        readings = [read(table) for table in self._dates.readings(period.time_zone)]
        readings.sort(key=lambda each: (-len(each.inside), each.last - each.first))
        best, other = readings[0], readings[-1]
        runs = " or from ".join(stretch(each.first, each.last) for each in readings)
        if not len(best.inside):
            visits = f"from {stretch(period.start, period.stop)}: check the log, and --timezone"
            raise InputError(
                f"{self.path} misses the period: it runs from {runs}, and the report "
                + (visits if period.days else "has no dated visits")
            )
        if np.array_equal(best.inside, other.inside):
            return best.table
        # Read the wrong way round, a run of days is scattered over months, and some may fall in any period.
        is_whole = len(best.inside) == sum(len(plays.start) for plays in self._screens.values())
        is_scattered = best.last - best.first > other.last - other.first + DAY
        if len(best.inside) == len(other.inside) or (is_scattered and not is_whole):
            raise InputError(
                f"{self.path}: {self._dates.doubtful!r} may have the day or the month first, so the log runs "
                f"from {runs}: write dates like 2026-03-01, or give its days with --since and --until"
            )
        self.notes.append(
            f"Dates such as {self._dates.doubtful} were read in the way that fits the period, "
            f"so that the log runs from {stretch(best.first, best.last)}."
        )
        return best.table

    def _dated(self, coded: Plays, reading: Array, period: Period) -> Plays:
        start, late = unix(coded.start, reading), unix(coded.start, reading, 1)
        is_known = start == late
        # In the hour that autumn repeats, the log's clock steps back once.
        repeated, direction = np.flatnonzero(~is_known), 1 if start[0] <= start[-1] else -1
        for day in np.unique(days := coded.start[repeated] // STRIDE):
            rows = repeated[days == day][::direction]
            if len(steps := np.flatnonzero(np.diff(start[rows]) < 0)) == 1:
                second = rows[steps[0] + 1 :]
                start[second], is_known[rows] = late[second], True
        if self._has_ends:
            end = unix(coded.end, reading)
            end[end < start] = unix(coded.end[end < start], reading, 1)
        else:
            end = start + coded.end
        plays = coded._replace(start=start, end=end)
        if (end < start).any():
            raise InputError(
                f"{self.path}, line {plays.line[end < start][0]}: end is before start: {AS_DURATION}"
            )
        if self._has_ends and (end == start).any() and not (start % 60).any():
            raise InputError(
                f"{self.path}, line {plays.line[end == start][0]}: it lasts no time: {LOST_SECONDS}"
            )
        # A fault far from the period does no harm. A visit may go on after the period's end.
        matters = (end > start) & (end > period.start - DAY) & (start < period.stop + DAY)
        if (doubtful := matters & ~is_known).any():
            self.notes.append(
                f"Plays that are left out, from line {plays.line[doubtful][0]}, since they may be in either "
                f"of the hours that autumn repeats: {doubtful.sum():,}."
            )
        return plays.take(matters & is_known)

    def _places(self, digest: Digest, camera: str, zone: str) -> list[tuple[str, str]]:
        camera, zone = _key(camera), _key(zone or self._zone)
        places = [
            (name, known)
            for name, each in digest.cameras.items()
            for known in each.zones
            if camera in ("", _key(name)) and zone in ("", _key(known))
        ]
        if not zone and len(places) > 1:
            choices = ", ".join(f"{known!r} at {name!r}" for name, known in places)
            raise InputError(
                f"{self.path} does not say which of {choices} is the screen: "
                "give --plays-zone, or a column zone or camera"
            )
        return places

    def _in_turn(self, plays: Plays) -> Plays:
        """In order of time, with a row that stands twice taken once."""
        if (np.diff(plays.start) <= 0).any():
            plays = plays.take(np.lexsort((plays.advert, plays.end, plays.start)))
            is_new = np.any([np.diff(column, prepend=-1) != 0 for column in plays[:3]], axis=0)
            plays = plays.take(is_new)
        earlier, later = plays.end[:-1], plays.start[1:]
        if len(clashes := np.flatnonzero((earlier - later > OVERLAP_SECONDS) | (later == plays.start[:-1]))):
            first, second = sorted(plays.line[clashes[0] :][:2])
            cure = "mend those rows, or tell screens apart in a column zone or camera"
            raise InputError(
                f"{self.path} overlaps itself: the adverts on lines {first} and {second} are on show at once"
                + f", as are {len(clashes) - 1:,} more pairs" * (len(clashes) > 1)
                + f": {cure if (plays.start % 60).any() or len(clashes) == 1 else LOST_SECONDS}"
            )
        np.minimum(earlier, later, out=earlier)
        return plays


def _key(name: str) -> str:
    """Equal for names that differ only in how they were typed."""
    return plain(unicodedata.normalize("NFKC", cell_text(name))).casefold().rstrip(".")
