"""This module knows the formats of signage players' logs, and chooses the columns and rows to read.

A *player* is the device or program that shows adverts, and a *play* is one showing of an advert. A column's
*role* is its meaning, which is one of ROLES. A column's *place* is its index.
"""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from edgegaze.calibration.labels import (
    MAX_LINES_ABOVE_HEADER,
    Table,
    cell_text,
    find_header,
    likely_header,
    open_text,
    plain,
)
from edgegaze.errors import InputError

MAX_MEGABYTES = 1000
"""The largest file of a log that is read, in megabytes. Raising it lets a report take more time and
memory."""
ROLES = "start", "end", "duration", "name", "zone", "camera"
"""The meanings that a column can have. A column with one of these names needs no `--plays-columns`."""
NAME_THEM = (
    "name them with --plays-columns, like 'start=Began,end=Ended,name=Title' or with duration= for end="
)
"""The advice in the error for a missing column."""


class NoRowsError(InputError):
    """The conditions leave no row of a file, which does no harm if other files of the log have some."""


class Condition(NamedTuple):
    """Rows are read only if the cell in `column` is `value`, or with `is_negated` only if it is not."""

    column: str
    value: str
    is_negated: bool = False


@dataclass(frozen=True)
class Player:
    """The format of one player's log. Its columns are named in lower case."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """The column of each role."""
    conditions: Sequence[Condition] = ()
    """The conditions that pick the rows which are plays."""
    display: str = ""
    """The column that tells screens apart."""
    region: str = ""
    """The column that tells apart the parts of one screen, which play at the same time."""
    other_name: str = ""
    """The column that names a play whose own name is empty."""
    has_totals: bool = False
    """Whether a row may add up the plays of an hour or a day, in the columns count and duration."""


XIBO = Player(
    {"start": "fromdt", "end": "todt", "name": "media"},
    [Condition("type", "media")],  # The rows of layouts and widgets overlap these.
    display="display",
    other_name="layout",
    has_totals=True,
)
"""The format of Xibo's proof-of-play export."""
_XIBO_MARKS = {"fromdt", "todt"}, {"stat date", "count"}
"""Either pair of columns shows a log to be Xibo's, even if others were renamed or deleted."""
BRIGHTSIGN = Player(
    {"start": "s", "end": "e", "name": "n"},
    [Condition("i", "audio", is_negated=True)],
    display="serialnumber",
    region="z",
    other_name="i",
)
"""The format of a BrightSign player's playback log, as `_brightsign_rows` turns it into a table."""
_BRIGHTSIGN_LINE = re.compile(r'\W*(?:BrightSignLogVersion=|L=[a-z]"?([\t,;| ]))')
_BRIGHTSIGN_SERIAL = re.compile(r"\W*SerialNumber=(\w*)")
_BRIGHTSIGN_FIELDS = "Z", "S", "E", "I", "N"


class Log(NamedTuple):
    """An open log, whose table has only the rows that are to be read."""

    table: Table
    player: Player
    places: dict[str, int]
    """The index of each role's column, for the roles that the log has."""

    def place_of(self, column: str) -> int | None:
        """Return the index of a column, or None if the log lacks it."""
        return self.table.columns.index(column) if column and column in self.table.columns else None

    def heading(self, place: int) -> str:
        """Return a column's name as the log spells it."""
        return cell_text(self.table.head[-1][place])


def name_key(name: str) -> str:
    """Return a key by which to compare a `name`, ignoring case, Unicode variants and final full stops."""
    return plain(unicodedata.normalize("NFKC", cell_text(name))).casefold().rstrip(".")


def parse_columns(text: str) -> dict[str, str]:
    """Return the column of each role, from text such as `start=Began,name=Title`.

    Raises an `InputError` if a role is unknown, repeated or without a column.
    """
    pairs = [pair.partition("=") for pair in re.split(r",(?=[^,=]*=)", text)]
    columns = {role.strip().lower(): plain(column).lower() for role, _, column in pairs}
    if len(columns) < len(pairs) or not all(role in ROLES and column for role, column in columns.items()):
        raise InputError(
            f"--plays-columns must be like 'start=Began,end=Ended,name=Title', with any of "
            f"{', '.join(ROLES)}, once each, not {text!r}"
        )
    return columns


def parse_condition(text: str) -> Condition:
    """Return the condition that is written as `Column=value` or `Column!=value`.

    Raises an `InputError` if `text` has neither form.
    """
    if not (parts := re.fullmatch(r"\s*(\S.*?)\s*(!?)=(.*)", text)):
        raise InputError(f"--plays-where must be like 'Display=Window' or 'Media!=logo.png', not {text!r}")
    return Condition(plain(parts[1]).lower(), parts[3], bool(parts[2]))


@contextmanager
def open_log(path: Path, columns: Mapping[str, str], conditions: Sequence[Condition]) -> Iterator[Log]:
    """Open a log of a known form, or one whose `columns` the user names. Its rows are read on demand.

    The user's `conditions` replace the player's own on the same column. Raises InputError, with the columns
    that were found, if the log lacks one that is needed.
    """
    starts = {"start", XIBO.columns["start"], *columns.get("start", "").split("+"), columns.get("start")}
    with open_text(path, "plays", MAX_MEGABYTES) as file:
        opening = list(islice(file, MAX_LINES_ABOVE_HEADER + 1))
        if any(map(_BRIGHTSIGN_LINE.match, opening)):
            header = ["SerialNumber", *_BRIGHTSIGN_FIELDS]
            table, player = Table(path, "\t", [header], _brightsign_rows(chain(opening, file))), BRIGHTSIGN
        elif found := find_header(path, chain(opening, file), {name.strip() for name in starts if name}):
            table, player = (
                found,
                XIBO if any(set(found.columns) >= mark for mark in _XIBO_MARKS) else Player(),
            )
        elif header := likely_header(opening):
            raise _lacking(path, columns.get("start", "start"), header)
        else:
            raise InputError(f"{path}: no header row such as start,end,name: save it as CSV UTF-8, with one")
        for condition in conditions:
            if condition.column not in table.columns:
                raise _lacking(path, condition.column, table.head[-1], "check --plays-where")
        replaced = {condition.column for condition in conditions if not condition.is_negated}
        usual = [each for each in player.conditions if each.column in set(table.columns) - replaced]
        table = replace(table, body=_chosen(table, [*usual, *conditions]))
        yield _with_roles(table, player, columns)


def _with_roles(table: Table, player: Player, named: Mapping[str, str]) -> Log:
    """Find each role's column: the one that the user names, or that has the role's name, or the player's.

    `named` has the user's columns by role, where `date+time` joins two columns. Returns the `Log`, or raises
    an `InputError` if a column that is needed is missing or occurs twice.
    """
    for column in named.values():
        parts = [part.strip() for part in column.split("+")]
        if column not in table.columns and set(parts) <= set(table.columns):
            table = _with_joined(table, column, [table.columns.index(part) for part in parts])
    has = table.columns
    columns = {role: column for role, column in player.columns.items() if column in has}
    columns |= {role: role for role in ROLES if role in has and role not in named.values()} | dict(named)
    if "duration" in named and "end" not in named:
        columns.pop("end", None)
    needed = {"start": "start", "end" if "end" in columns else "duration": "end or duration", "name": "name"}
    for role, lacked in (dict.fromkeys(named, "") | needed).items():
        if role not in columns or columns[role] not in has:
            raise _lacking(table.path, columns.get(role, lacked), table.head[-1])
        if has.count(columns[role]) > 1:
            raise InputError(f"{table.path}: two columns are called {columns[role]}: rename or delete one")
    return Log(table, player, {role: has.index(column) for role, column in columns.items()})


def _with_joined(table: Table, column: str, places: list[int]) -> Table:
    """Return the table with a new first `column`, which joins the cells at the indices `places`.

    It serves for a date and a time of day that stand in separate columns.
    """

    def joined(record: list[str]) -> list[str]:
        """Return a row with the joined cell in front. A repeated header gets the new column's name."""
        cells = [record[place].strip() for place in places if place < len(record)]
        is_header = [cell.lower() for cell in cells] == [names[place] for place in places]
        return [column if is_header else " ".join(cells) if all(cells) else "", *record]

    names = table.columns
    body = ((line, joined(record)) for line, record in table.body)
    return replace(table, head=[[column, *table.head[-1]]], body=body)


def _lacking(path: Path, column: str, header: Sequence[str], cure: str = NAME_THEM) -> InputError:
    """Return the error for a missing column, which lists the columns that were found."""
    found = ", ".join(repr(plain(cell)[:40]) for cell in header[:30] if cell.strip())
    return InputError(f"{path}: no column is called {column}; the columns are {found}: {cure}")


def _chosen(table: Table, conditions: Sequence[Condition]) -> Iterable[tuple[int, list[str]]]:
    """Return the rows that meet the conditions. Of several values that one column may have, any will do."""
    rows = table.body
    for column, is_negated in dict.fromkeys((each.column, each.is_negated) for each in conditions):
        values = [each.value for each in conditions if (each.column, each.is_negated) == (column, is_negated)]
        rows = _filtered(rows, table, table.columns.index(column), values, is_negated=is_negated)
    return rows


def _filtered(
    rows: Iterable[tuple[int, list[str]]], table: Table, place: int, values: list[str], *, is_negated: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield the `rows` whose cell at the index `place` is among `values`, or with `is_negated` is not.

    Each row is its line number and its cells. Raises a `NoRowsError` if there are rows and none is chosen.
    """
    wanted, passes = set(map(name_key, values)), dict[str, bool]()
    for line, record in rows:
        cell = record[place] if place < len(record) else ""
        if cell not in passes:
            passes[cell] = (name_key(cell) in wanted) != is_negated
        if passes[cell]:
            yield line, record
    if passes and not any(passes.values()):
        heading = cell_text(table.head[-1][place])
        asked = "other than " * is_negated + " or ".join(map(repr, values))
        seen = ", ".join([repr(plain(cell)[:40]) for cell in passes if cell.strip()][:10])
        raise NoRowsError(
            f"{table.path}: no row's {heading} is {asked}, only {seen}: choose the rows with --plays-where"
        )


def _brightsign_rows(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of each line that records a play, and the player's serial number with its fields."""
    serial = ""
    for number, line in enumerate(lines, 1):
        if found := _BRIGHTSIGN_SERIAL.match(line):
            serial = found[1]
        elif (found := _BRIGHTSIGN_LINE.match(line)) and "L=p" in found[0]:
            # The player writes tabs. A spreadsheet or an editor may have put its own separator for them.
            if (delimiter := found[1]) == " ":
                cells = re.split(r"\s+(?=[A-Z]=)", line)
            else:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            fields = {key.strip(): value for key, _, value in (cell.partition("=") for cell in cells)}
            yield number, [serial, *(fields.get(key, "") for key in _BRIGHTSIGN_FIELDS)]
