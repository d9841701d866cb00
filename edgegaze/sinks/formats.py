"""This module names the table formats (CSV, TSV and JSON Lines), and formats delimited lines.

It must stay quick to import, since the command line's help needs it.
"""

import csv
import io
import re
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from edgegaze.errors import InputError
from edgegaze.files import PathLike, is_stream


class Format(StrEnum):
    """The file format of a table."""

    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"


SUFFIXES = {".csv": Format.CSV, ".tsv": Format.TSV, ".tab": Format.TSV}
SUFFIXES |= dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSONL)
ANY_TEXT = (".txt", ".log", ".dat", ".data", ".out", ".tmp", ".part")
"""The suffixes that imply no format, and so may hold any of them."""


def named_format(path: PathLike) -> Format | None:
    """Return the format that the suffix of `path` implies, ignoring .gz, or None if it implies none.

    Raises an `InputError` if the suffix belongs to a format that is not written, such as .xlsx.
    """
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    # The date in `gaze.2026-03-01` is no suffix.
    is_foreign = re.fullmatch(r"\.([a-z][a-z\d]{0,7}|7z)", suffix) and suffix not in (*SUFFIXES, *ANY_TEXT)
    if is_foreign and not is_stream(path):
        raise InputError(
            f"{path}: a table's name must end in .csv, .tsv or .jsonl, with .gz to compress it; "
            "for a video, use --video"
        )
    return SUFFIXES.get(suffix)


def spreadsheet_text(text: str) -> str:
    """Return `text`, with an apostrophe in front if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_line(cells: Iterable[object], delimiter: str = ",") -> str:
    """Return `cells` joined by `delimiter` as one line, with its newline.

    None becomes an empty cell. Text is quoted where needed, and passed through `spreadsheet_text`.
    """
    texts = [
        "" if cell is None else _quoted(cell, delimiter) if isinstance(cell, str) else str(cell)
        for cell in cells
    ]
    return delimiter.join(texts) + "\n"


@lru_cache(256)
def _quoted(text: str, delimiter: str) -> str:
    """Return a text cell as it is written in a line, quoted if need be."""
    line = io.StringIO()
    # The writer quotes only the line breaks that occur in its own line ending, so the default CR LF is kept.
    # It would also quote an empty cell that is alone in its row, so a second cell is added and cut off again.
    csv.writer(line, delimiter=delimiter).writerow([spreadsheet_text(text), None])
    return line.getvalue().removesuffix(f"{delimiter}\r\n")
