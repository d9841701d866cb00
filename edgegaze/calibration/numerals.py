"""This module reads and writes numbers with a decimal point or comma, and perhaps thousands separators."""

import math
import re
from collections.abc import Iterable

_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
"""Matches ambiguous numbers: 1,234 is either over a thousand or a little over one."""
_FORMS = {
    mark: re.compile(
        rf"[+-]?[1-9]\d{{0,2}}([{other} '’]\d{{3}})+([{mark}]\d*)?"  # with thousands set apart
        rf"|[+-]?\d*([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
"""For each decimal mark, the pattern of a well-formed number. The other mark may separate its thousands."""


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark, "." or ",", that the `cells` use, or None if they show neither or both."""
    shown = {marks[0] for cell in cells if len(marks := _possible_marks(_tidy(cell))) == 1}
    return shown.pop() if len(shown) == 1 else None


def parse(cell: str, mark: str | None, *, point_is_decimal: bool) -> float:
    """Return the number in `cell`, or raise a `ValueError` if it is none, too large or ambiguous.

    mark: the table's decimal mark, which decides a cell such as 1,234; or None if it is unknown
    point_is_decimal: whether 1.234 has decimals even when `mark` is None
    """
    text = _tidy(cell)
    marks = _possible_marks(text)
    if not marks:
        raise ValueError("not a number")
    if _EITHER.fullmatch(text):
        if mark is None and not (point_is_decimal and "." in text):
            raise ValueError("which may be decimals or thousands: write it with no separator, or 4 decimals")
        marks = [mark or "."]
    value = float(re.sub(rf"[^\deE+\-{marks[0]}]", "", text).replace(",", "."))
    if not math.isfinite(value):
        raise ValueError("too large a number")
    return value


def spell(value: float, mark: str) -> str:
    """Return `value` as short text with the decimal `mark`, which `parse` reads back exactly.

    The text is unambiguous whatever else the table holds.
    """
    text = repr(value).removesuffix(".0")
    return (text + "0" if _EITHER.fullmatch(text) else text).replace(".", mark)


def _tidy(cell: str) -> str:
    """Return the cell with an ASCII minus sign and single plain spaces."""
    return " ".join(cell.replace("\N{MINUS SIGN}", "-").split())


def _possible_marks(text: str) -> list[str]:
    """Return the decimal marks with which `text` is a well-formed number."""
    if not re.match(r"[+-]?[.,]?\d", text):
        return []
    return [mark for mark, form in _FORMS.items() if form.fullmatch(text)]
