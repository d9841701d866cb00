"""This module formats tables that read well in a terminal, and can be pasted into Markdown."""

from collections.abc import Iterable

Row = tuple[str, ...]


def markdown(rows: Iterable[Row]) -> str:
    """Return `rows` as a Markdown table. The first is the heading, and numbers are aligned to the right."""
    columns = []
    for heading, *cells in zip(*rows, strict=True):
        width = max(3, *map(len, [heading, *cells]))
        is_figures = all(not cell or cell[0].isdigit() for cell in cells)
        aligned = [cell.rjust(width) if is_figures else cell.ljust(width) for cell in [heading, *cells]]
        columns.append([aligned[0], "-" * (width - 1) + (":" if is_figures else "-"), *aligned[1:]])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))
