"""CSV and JSON Lines. Light to import: the command line's help needs it."""

import csv
import io
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

from edgegaze.files import PathLike


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


def format_for(path: PathLike, asked: Format | None = None) -> Format:
    """The format asked for, else the one that the suffix names, else CSV."""
    named = {".csv": Format.CSV, ".json": Format.JSONL, ".jsonl": Format.JSONL, ".ndjson": Format.JSONL}
    return asked or named.get(Path(path).suffix.lower(), Format.CSV)


def spreadsheet_text(text: str) -> str:
    """Keep a spreadsheet from running users' text as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    # The writer quotes a cell for the characters of its own line ending alone.
    csv.writer(line).writerow(spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue().removesuffix("\r\n") + "\n"
