"""This module reads a signage player's log of plays, and assigns each play to a camera and a zone.

A *play* is one showing of an advert. A *zone* is a place that people may look at, and a *screen* is one
camera's zone in which adverts are shown. The *digest* holds the report's period and its cameras' figures.

Times are first parsed to *codes*, since the order of day and month may still be unknown. A *reading* is the
table that converts codes to Unix times for one such order: see `dates.Dates`.
"""

import shlex
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.audience.report import wording
from edgegaze.audience.report.adverts.dates import STRIDE, Dates, length, unix
from edgegaze.audience.report.adverts.players import Condition, Log, NoRowsError, name_key, open_log
from edgegaze.audience.report.digest import Digest
from edgegaze.audience.report.period import QUARTER, Period
from edgegaze.audience.visits.clock import DAY
from edgegaze.calibration.labels import cell_text, plain
from edgegaze.errors import InputError

HOUR = 3600
"""Seconds in an hour."""
OVERLAP_SECONDS = 1.0
"""Seconds by which one advert may end after the next has begun, as with a fade or times in whole seconds.
Raising it trims longer overlaps, instead of refusing the log."""
# These three texts are the advice in errors about a log's rows.
AS_DURATION = "for a length of time, call the column duration, or name it so with --plays-columns"
LOST_SECONDS = "a spreadsheet may have dropped the seconds: show them in its format, and save again"
ONLY_TOTALS = (
    "the row is an hour's or a day's total, which does not say when each advert played: "
    "set the display's aggregation level in Xibo to Individual, and report on the time after that"
)
TOTAL = -1
"""The advert index that marks a row which is a total, and not a single play."""
Place = tuple[str, str]
"""The camera and the zone that a row names, either of which may be empty."""


class Plays(NamedTuple):
    """Plays of adverts, as parallel arrays (N,)."""

    start: Array
    """When each began, in Unix seconds. Until a `PlayLog` has dated them, these are codes from `Dates`."""
    end: Array
    """When each ended, in Unix seconds. Until then, these are codes or durations in seconds."""
    advert: Array
    """Indices into the log's names."""
    line: Array
    """Each one's line, numbered on through all the log's files."""

    def take(self, which: Array) -> "Plays":
        """Return the plays that `which` selects, as indices or as a mask."""
        return Plays(*(column[which] for column in self))


class _Reading(NamedTuple):
    """A way of reading the log's dates."""

    table: Array
    """The table (Q, 2) from `Dates.readings`."""
    inside: Array
    """When each play that is in the period began."""
    first: float
    """The start of the log's earliest play, in Unix seconds."""
    last: float
    """The end of its latest play, in Unix seconds."""


class PlayLog:
    """The plays in a player's log, which may be several files or a folder of them.

    `zone` is for the rows that name none. `columns` gives the column of each of `players.ROLES` that has
    another name, and `conditions` choose the rows. Times without an offset are in `time_zone`, or if that is
    None in the report's. Raises InputError, with the file and the line, for a log that cannot be read.
    """

    def __init__(
        self,
        paths: Path | Sequence[Path],
        zone: str | None = None,
        *,
        columns: Mapping[str, str] | None = None,
        conditions: Sequence[Condition] = (),
        time_zone: tzinfo | None = None,
    ) -> None:
        given = [paths] if isinstance(paths, Path) else paths
        self.files = [file for path in given for file in _files_in(path)]
        self._title, self._zone, self._time_zone = ", ".join(map(str, given)), plain(zone or ""), time_zone
        self.names: list[str] = []
        """The adverts' names, which `Plays.advert` indexes."""
        self.notes: list[str] = []
        """Caveats about the log, for the report's reader."""
        self._dates = Dates()
        self._has_ends: bool | None = None
        self._lines_before: list[int] = []
        """Lines are numbered on through the files, and this many stand before each."""
        self._regions: set[str] = set()
        """The parts of the screen that the log tells apart, each as a condition that would choose it."""
        self._screens = self._read(columns or {}, conditions)
        """The plays, by the camera and zone that the rows name. Times are codes, or an end may be a
        duration."""

    def screens(self, digest: Digest) -> Iterator[tuple[str, str, Plays]]:
        """Yield each of the `digest`'s cameras and zones that the log has plays for, with those plays.

        The plays are in Unix time, sorted and without overlaps. Call it only once, since it frees the rows as
        it goes. Raises an `InputError` if the log is ambiguous, overlaps itself, or misses the period or the
        zones.
        """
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
            raise InputError(
                f"{self._title}: no visits are stored for {unknown[0] or 'it'}, only for {known}"
            )
        if unknown:
            self.notes.append(
                f"No visits are stored for {', or '.join(unknown[:5])}, so its plays are left out."
            )
        for place in sorted(found):
            yield (
                *place,
                self._sorted_without_overlaps(
                    Plays(*map(np.concatenate, zip(*found.pop(place), strict=True)))
                ),
            )

    def _read(self, columns: Mapping[str, str], conditions: Sequence[Condition]) -> dict[Place, Plays]:
        """Read all the files, and return their undated plays by the camera and zone that the rows name."""
        times: defaultdict[Place, array[float]] = defaultdict(lambda: array("d"))
        marks: defaultdict[Place, array[int]] = defaultdict(lambda: array("i"))
        displays: defaultdict[Place, dict[str, str]] = defaultdict(dict)
        spellings: dict[str | None, int] = {None: TOTAL}
        numbers: dict[str, int] = {}
        empty, last = InputError(f"{self._title}: there are no rows of plays under the header"), 0
        for path in self.files:
            self._lines_before.append(before := last)
            try:
                with open_log(path, columns, conditions) as log:
                    for line, screen, start, end, name in self._rows(log, displays):
                        if (number := spellings.get(name)) is None:
                            assert name is not None
                            number = spellings[name] = numbers.setdefault(name_key(name), len(numbers))
                            if number == len(self.names):
                                self.names.append(plain(cell_text(name)))
                        times[screen].extend((start, end))
                        marks[screen].extend((number, last := before + line))
            except NoRowsError as error:
                empty = error
        if not times:
            raise empty
        for found in displays.values():
            if len(choices := list({name_key(name): choice for name, choice in found.items()}.values())) > 1:
                raise InputError(
                    f"{self._title} holds several screens: give the camera's, as {_either(choices)}"
                )
        screens = {}
        for screen in times:
            pairs = (np.asarray(kind[screen]).reshape(-1, 2).T for kind in (times, marks))
            screens[screen] = Plays(*(column for pair in pairs for column in pair))
        return screens

    def _rows(
        self, log: Log, displays: defaultdict[Place, dict[str, str]]
    ) -> Iterator[tuple[int, Place, float, float, str | None]]:
        """Yield each row's line, screen, coded start, coded end or duration, and name, which a total lacks.

        The player's own names for each screen are added to `displays`, each with a condition that chooses it.
        """
        table, player, places = log
        has_ends = "end" in places
        if self._has_ends not in (None, has_ends):
            raise InputError(f"{table.path}: one file has ends and another durations: give them one form")
        self._has_ends = has_ends
        start, end, name = places["start"], places["end" if has_ends else "duration"], places["name"]
        camera, zone = places.get("camera"), places.get("zone")
        display, region, other_name = map(log.place_of, (player.display, player.region, player.other_name))
        count, played = (log.place_of(column * player.has_totals) for column in ("count", "duration"))
        code, seconds = self._dates.code, partial(length, comma_is_decimal=table.delimiter != ",")
        ending, regions = code if has_ends else seconds, set()
        required = [table.columns[place] for place in (start, end, name)[: 3 if other_name is None else 2]]
        for line, cells in table.records(required):
            screen = "" if camera is None else cells[camera], "" if zone is None else cells[zone]
            try:
                began, ended = code(cells[at := start]), ending(cells[at := end])
                is_total = count is not None and seconds(cells[at := count] or "1") > 1
                # A summary row with a count of 1 is recognised by its times: they span whole hours, while its
                # duration is under an hour.
                if played is not None and has_ends and _are_whole_hours_apart(began, ended):
                    is_total |= seconds(cells[at := played] or str(HOUR)) < HOUR - OVERLAP_SECONDS
            except ValueError as error:
                raise InputError(
                    f"{table.path}, line {line}: {table.columns[at]} is {cells[at][:40]!r}, {error}"
                    + f", or, {AS_DURATION}" * (has_ends and at == end)
                ) from None
            if display is not None and cells[display] not in displays[screen]:
                displays[screen][cells[display]] = f"{log.heading(display)}={cells[display]}"
            if region is not None:
                regions.add(cells[region])
            title = cells[name] if cells[name] or other_name is None else f"({cells[other_name]})"
            yield line, screen, began, ended, None if is_total else title
        if region is not None:
            self._regions |= {f"{log.heading(region)}={each}" for each in regions}

    def _place_of(self, line: int) -> tuple[Path, int]:
        """Return the file of a line that is numbered on through all files, and its number there."""
        index = bisect_left(self._lines_before, line) - 1
        return self.files[index], line - self._lines_before[index]

    def _fault(self, line: int, problem: str) -> InputError:
        """Return an error that names the file and the line with a `problem`."""
        path, number = self._place_of(line)
        return InputError(f"{path}, line {number}: {problem}")

    def _line_name(self, line: int) -> str:
        """Return a line's number for a message, with its file's name if there are several files."""
        path, number = self._place_of(line)
        return f"{number} of {path.name}" if self.files[1:] else str(number)

    def _reading(self, period: Period) -> Array:
        """Return the reading for the order of day and month that puts more plays in the `period`.

        If the order matters, a note on the choice is added to `notes`. Raises an `InputError` if no play is
        in the period, or if the order cannot be decided.
        """

        def read(table: Array) -> _Reading:
            """Date every play by one `table`, and return how the plays then lie against the period."""
            inside, edges = [], []
            for plays in self._screens.values():
                start = unix(plays.start, table)
                end = unix(plays.end, table, 1) if self._has_ends else start + plays.end
                inside.append(start[(start < period.stop) & (end > period.start)])
                edges += [start.min(), end.max()]
            return _Reading(table, np.concatenate(inside), min(edges), max(edges))

        def stretch(first: float, last: float) -> str:
            """Return the time between two Unix times as text for a message."""
            return wording.stretch(period.local(first), period.local(last), year=True)

        readings = [read(table) for table in self._dates.readings(self._time_zone or period.time_zone)]
        readings.sort(key=lambda each: (-len(each.inside), each.last - each.first))
        best, other = readings[0], readings[-1]
        runs = " or from ".join(stretch(each.first, each.last) for each in readings)
        if not len(best.inside):
            visits = f"from {stretch(period.start, period.stop)}: check the log, and --plays-timezone"
            raise InputError(
                f"{self._title} misses the period: it runs from {runs}, and the report "
                + (visits if period.days else "has no dated visits")
            )
        if np.array_equal(best.inside, other.inside):
            return best.table
        # Read the wrong way round, consecutive days scatter over months, and some may fall in any period.
        is_whole = len(best.inside) == sum(len(plays.start) for plays in self._screens.values())
        is_scattered = best.last - best.first > other.last - other.first + DAY
        if len(best.inside) == len(other.inside) or (is_scattered and not is_whole):
            raise InputError(
                f"{self._title}: {self._dates.doubtful!r} may have the day or the month first, so the log "
                f"runs from {runs}: write dates like 2026-03-01, or give its days with --since and --until"
            )
        self.notes.append(
            f"Dates such as {self._dates.doubtful} were read in the way that fits the period, "
            f"so that the log runs from {stretch(best.first, best.last)}."
        )
        return best.table

    def _dated(self, coded: Plays, reading: Array, period: Period) -> Plays:
        """Convert plays to Unix time, check them, and return those within a day of the period.

        Plays that last no time are dropped. So are those whose side of autumn's repeated hour is unknown,
        with a note. Raises an `InputError` for a play that ends before it starts, for times that seem to have
        lost their seconds, and for a total of several plays inside the period.
        """
        start, late = unix(coded.start, reading), unix(coded.start, reading, 1)
        is_known = start == late
        # In the hour that is repeated when daylight saving ends, the log's clock steps back once.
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
            raise self._fault(plays.line[end < start][0], f"end is before start: {AS_DURATION}")
        if self._has_ends and (end == start).any() and not (start % 60).any():
            raise self._fault(plays.line[end == start][0], f"it lasts no time: {LOST_SECONDS}")
        is_total = plays.advert == TOTAL
        if (totals := is_total & (end > period.start) & (start < period.stop)).any():
            raise self._fault(plays.line[totals][0], ONLY_TOTALS)
        # A fault far from the period does no harm. A visit may go on after the period's end.
        matters = ~is_total & (end > start) & (end > period.start - DAY) & (start < period.stop + DAY)
        if (ambiguous := matters & ~is_known).any():
            self.notes.append(
                f"Plays that are left out, from line {self._line_name(plays.line[ambiguous][0])}, since they "
                f"may be in either of the hours that autumn repeats: {ambiguous.sum():,}."
            )
        return plays.take(matters & is_known)

    def _places(self, digest: Digest, camera: str, zone: str) -> list[tuple[str, str]]:
        """Return the stored (camera, zone) pairs that match a row's names. An empty name matches any.

        Raises an `InputError` if no zone is named and several match.
        """
        camera, zone = name_key(camera), name_key(zone or self._zone)
        places = [
            (name, known)
            for name, each in digest.cameras.items()
            for known in each.zones
            if camera in ("", name_key(name)) and zone in ("", name_key(known))
        ]
        if not zone and len(places) > 1:
            choices = ", ".join(f"{known!r} at {name!r}" for name, known in places)
            raise InputError(
                f"{self._title} does not say which of {choices} is the screen: "
                "give --plays-zone, or a column zone or camera"
            )
        return places

    def _sorted_without_overlaps(self, plays: Plays) -> Plays:
        """Return the plays sorted, without repeats and with small overlaps trimmed.

        A larger overlap is an `InputError`.
        """
        if (np.diff(plays.start) <= 0).any():
            plays = plays.take(np.lexsort((plays.advert, plays.end, plays.start)))
            is_new = np.any([np.diff(column, prepend=-1) != 0 for column in plays[:3]], axis=0)
            plays = plays.take(is_new)
        earlier, later = plays.end[:-1], plays.start[1:]
        if len(clashes := np.flatnonzero((earlier - later > OVERLAP_SECONDS) | (later == plays.start[:-1]))):
            pair = plays.take(clashes[0] + np.arange(2))
            first, second = map(self._line_name, sorted(pair.line))
            names = " and ".join(repr(self.names[advert][:40]) for advert in pair.advert)
            cure = "fix those rows, leave some out with --plays-where, or tell screens apart in a column zone"
            if len(self._regions) > 1:
                cure = f"give the part of the screen that shows adverts, as {_either(sorted(self._regions))}"
            raise InputError(
                f"{self._title} overlaps itself: the adverts on lines {first} and {second}, {names}, "
                "are on show at once"
                + f", as are {len(clashes) - 1:,} more pairs" * (len(clashes) > 1)
                + f": {cure if (plays.start % 60).any() or len(clashes) == 1 else LOST_SECONDS}"
            )
        np.minimum(earlier, later, out=earlier)
        return plays


def _files_in(path: Path) -> list[Path]:
    """Return the visible files in the folder `path`, sorted, or else `path` alone if it is no folder.

    A log may be a folder because a BrightSign player begins a new file every day. Raises an `InputError` if
    the folder has no files.
    """
    try:
        files = sorted(each for each in path.iterdir() if each.is_file() and not each.name.startswith("."))
    except OSError:  # It is no folder, or else opening it will name the cause.
        return [path]
    if not files:
        raise InputError(f"{path}: the folder holds no log")
    return files


def _are_whole_hours_apart(start: float, end: float) -> bool:
    """Return whether two coded times could bound whole hours of the clock, in any time zone."""
    return start != end and start % QUARTER == 0 and (end - start) % HOUR == 0


def _either(conditions: Sequence[str]) -> str:
    """Return the `--plays-where` option with up to ten alternative conditions, for a message."""
    return "--plays-where " + " or ".join(shlex.quote(plain(each)) for each in conditions[:10])
