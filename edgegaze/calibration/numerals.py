"""Numbers with a decimal point or a decimal comma, and perhaps with thousands set apart."""

import math
import re
from collections.abc import Iterable

_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand and more, or little over one
_FORMS = {
    mark: re.compile(
        rf"[+-]?[1-9]\d{{0,2}}([{other} '’]\d{{3}})+([{mark}]\d*)?"  # with thousands set apart
        rf"|[+-]?\d*([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that a table's numbers show it to use; None if they show neither, or both."""
    shown = {marks[0] for cell in cells if len(marks := _possible_marks(_tidy(cell))) == 1}
    return shown.pop() if len(shown) == 1 else None


def parse(cell: str, mark: str | None, *, point_is_decimal: bool) -> float:
    """The cell's value. Where it could mean two things the table's `mark` decides, or ValueError says so."""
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
    """The shortest text that `parse` reads back exactly, whatever else the table holds."""
    text = repr(value).removesuffix(".0")
    return (text + "0" if _EITHER.fullmatch(text) else text).replace(".", mark)


def _tidy(cell: str) -> str:
    return " ".join(cell.replace("\N{MINUS SIGN}", "-").split())


def _possible_marks(text: str) -> list[str]:
    if not re.match(r"[+-]?[.,]?\d", text):
        return []
    return [mark for mark, form in _FORMS.items() if form.fullmatch(text)]
