"""This module reads and extends labels.csv and logs of targets or adverts, as spreadsheets save them.

A *record* is a line's cells as the CSV reader gives them. *Titles* are any lines above the header.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from edgegaze.calibration import numerals
from edgegaze.errors import InputError

MAX_MEGABYTES = 32
"""The largest file that `read_table` takes, in megabytes. Raising it lets a wrong file use more memory."""
MAX_LINES_ABOVE_HEADER = 50
"""The most title lines above a header. Raising it searches further before a file is refused."""
_DELIMITERS = ",;\t|"
# A spreadsheet runs a cell that begins like this as a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+@-]")


class Row(NamedTuple):
    """One row of a table, with its line number in the file, counted from 1."""

    line: int
    cells: dict[str, str]
    """The trimmed cells, by lower-case column name."""


@dataclass
class Table:
    """A file of rows, with everything in it that is needed to write it back."""

    path: Path
    delimiter: str
    head: list[list[str]]
    """The cells of each title line, and last those of the header."""
    body: Iterable[tuple[int, list[str]]]
    """Every record under the header, blank ones too, with its line number."""

    @property
    def columns(self) -> list[str]:
        """The header's column names, in lower case."""
        return _names(self.head[-1])

    def rows(self, required: Sequence[str]) -> Iterator[Row]:
        """Yield the rows under the header. `required` and the errors are as in `records`."""
        columns = self.columns
        for line, cells in self.records(required):
            yield Row(line, dict(zip(columns, map(cell_text, cells), strict=False)))

    def records(self, required: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's line number and stripped cells, which is quicker than `rows` for a long table.

        There is at least one cell for each column. Blank rows and repeated headers are skipped. Raises an
        `InputError` if a `required` column is missing, repeated or empty in a row, or if a row has more cells
        than the header.
        """
        columns = self.columns
        if any(columns.count(name) != 1 for name in required):
            raise InputError(
                f"{self.path}: the header needs one each of the columns {', '.join(required)}, "
                f"but has {', '.join(filter(None, columns))}"
            )
        width, places = len(columns), [columns.index(name) for name in required]
        for line, record in self.body:
            cells = [*map(str.strip, record)]
            # Files that were concatenated repeat their header.
            if not any(cells) or (cells[0].lower().endswith(columns[0]) and _names(record) == columns):
                continue
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            elif len(cells) > width and any(cells[width:]):
                raise InputError(
                    f"{self.path}, line {line}: more cells than the header has: "
                    "if commas mark decimals, separate the cells with semicolons"
                )
            for place in places:
                if not cells[place]:
                    raise InputError(
                        f"{self.path}, line {line}: {columns[place]} is empty: fill it in or delete the row"
                    )
            yield line, cells

    def numbers(self, rows: Sequence[Row], columns: Sequence[str]) -> list[list[float]]:
        """Return the numbers in these `columns`, as a list for each of the `rows`.

        Raises an `InputError` that names the line if a cell is no number, or an ambiguous one.
        """
        mark = self._decimal_mark(rows, columns)

        def value(row: Row, column: str) -> float:
            """Return the number in one cell, or raise an `InputError` that names its line and column."""
            try:
                return numerals.parse(row.cells[column], mark, point_is_decimal=self.delimiter == ",")
            except ValueError as error:
                raise InputError(
                    f"{self.path}, line {row.line}: {column} is {row.cells[column][:40]!r}, {error}"
                ) from None

        return [[value(row, column) for column in columns] for row in rows]

    def _decimal_mark(self, rows: Sequence[Row], columns: Sequence[str]) -> str | None:
        """Return the decimal mark that these cells use, or None if they do not show it."""
        return numerals.decimal_mark(row.cells[column] for row in rows for column in columns)

    def text_with(self, additions: Sequence[Mapping[str, str | float]]) -> str:
        """Return the whole file's text with more rows, in its own delimiter, decimal mark and column order.

        Each of the `additions` maps column names to values. New names become new columns.
        """
        records = [*self.head, *(record for _, record in self.body)]
        known = self.columns
        numeric = [name for name in known if any(isinstance(row.get(name), float) for row in additions)]
        mark = self._decimal_mark(list(self.rows(())), numeric) or ("," if self.delimiter == ";" else ".")
        new = list(dict.fromkeys(name for row in additions for name in row if name not in known))
        records[len(self.head) - 1] = self.head[-1] + new
        records += [[_cell(row.get(name, ""), mark) for name in known + new] for row in additions]
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter, lineterminator="\n").writerows(records)
        return text.getvalue()


def new_table(path: Path) -> Table:
    """Return an empty comma-separated table for `path`, with the one column `file`. Nothing is written."""
    return Table(path, ",", [["file"]], [])


def read_table(path: Path, expected: Sequence[str] = ("file", "x", "y")) -> Table:
    """Read the whole table at `path`, whose header must have the first of the `expected` columns.

    Raises an `InputError` if there is no such header, or the file cannot be read.
    """
    with open_text(path, "labels", MAX_MEGABYTES) as lines:
        if table := find_header(path, lines, expected[:1]):
            return replace(table, body=list(table.body))
    example = ",".join(expected) + " or file,zone" * (expected[0] == "file")
    raise InputError(f"{path}: no header row such as {example}: save it as CSV UTF-8, with one")


@contextmanager
def open_text(path: Path, noun: str, megabytes: int) -> Iterator[Iterator[str]]:
    """Open the UTF-8 file at `path` for a `with` block, which gets its lines.

    Raises an `InputError` if the file is larger than `megabytes`, or if reading it fails within the block.
    `noun` names its content in the message.
    """
    try:
        if path.stat().st_size > megabytes * 1e6:
            raise InputError(f"{path}: the file is over {megabytes} MB, too large for {noun}")
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot read the {noun}: {error.strerror}") from error
    except UnicodeDecodeError:
        raise InputError(f"{path}: the file is not UTF-8 text: save it as CSV UTF-8") from None
    except csv.Error as error:
        raise InputError(f"{path}: the file is not a CSV table: {error}") from None


def find_header(path: Path, lines: Iterator[str], columns: Collection[str]) -> Table | None:
    """Return the table under the first line that names any of the lower-case `columns`, or else None.

    Its body is read from `lines` as it is asked for, and only once.
    """
    titles: list[str] = []
    for line in islice(lines, MAX_LINES_ABOVE_HEADER + 1):
        for delimiter in _DELIMITERS:
            names = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            if len(names) > 1 and any(name in columns for name in names):
                # Titles are split one by one, so that a stray quote in one cannot swallow the header.
                head = [next(csv.reader([title], delimiter=delimiter)) for title in titles]
                reader = csv.reader(chain([line], lines), delimiter=delimiter, skipinitialspace=True)
                body = ((len(titles) + reader.line_num, record) for record in reader)
                return Table(path, delimiter, [*head, next(reader)], body)
        titles.append(line.rstrip("\n"))
    return None


def likely_header(lines: Iterable[str]) -> list[str]:
    """Return the cells of the line that looks most like a header, or an empty list if none does.

    Each line is split at every known delimiter in turn. The first split with the most cells that begin with a
    letter wins, provided that it has two or more.
    """

    def words(cells: list[str]) -> int:
        """Return how many of the `cells` begin with a letter."""
        return sum(cell[:1].isalpha() for cell in cells)

    records = (
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        for line in lines
        for delimiter in _DELIMITERS
    )
    return max((cells for cells in records if words(cells) > 1), key=words, default=[])


def _names(record: list[str]) -> list[str]:
    """Return a header's column names, without the empty cells that may trail it."""
    names = [plain(cell_text(cell)).lstrip("#\ufeff ").lower() for cell in record]
    while names and not names[-1]:
        names.pop()
    return names


def cell_text(cell: str) -> str:
    """Return a `cell` trimmed, and without the apostrophe that keeps a spreadsheet from running it."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def plain(name: str) -> str:
    """Return a zone's or person's `name` with accents and spaces in one form, however they were typed."""
    printable = re.sub(r"[\x00-\x1f\x7f]", " ", name)
    return " ".join(unicodedata.normalize("NFC", printable).split())


def _cell(value: str | float, mark: str) -> str:
    """Return a value as a cell: a number with the decimal `mark`, or text that cannot run as a formula."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return numerals.spell(value, mark)
