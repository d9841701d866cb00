"""edgegaze report"""

import math
from datetime import tzinfo
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from edgegaze.errors import InputError


def command(
    databases: Annotated[list[Path], typer.Argument(help="From watch --db. Several are merged.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The page. By default report.html, unless a CSV is asked for."),
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each camera, zone and hour.")] = None,
    visits_csv: Annotated[Path | None, typer.Option(help="Write a row for each visit and look.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="From this day or time: 2026-03-01.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="To the end of this day, or this time.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as Europe/Paris. By default this machine's.")
    ] = None,
) -> None:
    """Make a page and spreadsheets of who looked at what, from visit databases."""
    from edgegaze.audience.arguments import parse_moment, refuse_clashes
    from edgegaze.audience.report import page, spreadsheets
    from edgegaze.audience.report.digest import Selection, digest
    from edgegaze.files import replacing

    if output and output.suffix.lower() == ".csv" and not csv:
        output, csv = None, output
    elif not (output or csv or visits_csv):
        output = Path("report.html")
    outputs = [path for path in (output, csv, visits_csv) if path]
    refuse_clashes(outputs, databases)
    for path in outputs:
        if path.suffix.lower() not in ((".html", ".htm") if path is output else (".csv",)):
            raise InputError(f"{path}: the name must end in {'.html' if path is output else '.csv'}")

    zone = _time_zone(timezone)
    first = parse_moment("--since", since, zone) if since else -math.inf
    last = parse_moment("--until", until, zone, end_of_day=True) if until else math.inf
    if last <= first:
        raise InputError("--until must come after --since")
    selection = Selection(databases, zone, first, last)
    cameras = digest(selection)
    is_ascii = all(name.isascii() for camera, each in cameras.items() for name in (camera, *each.zones))
    if output:
        with replacing(output) as scratch:
            scratch.write_text(page.render(cameras), encoding="utf-8")
    if csv:
        spreadsheets.write_csv(csv, spreadsheets.hourly_rows(cameras), is_ascii=is_ascii)
    if visits_csv:
        spreadsheets.write_csv(visits_csv, spreadsheets.visit_rows(selection), is_ascii=is_ascii)
    totals = [camera.total.overall for camera in cameras.values()]
    print(
        f"{', '.join(map(str, outputs))}: cameras {len(cameras)}, faces seen {sum(t.faces for t in totals)}, "
        f"watchers {sum(t.watchers for t in totals)}"
    )


def _time_zone(name: str | None) -> tzinfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(f"--timezone must be a name such as Europe/Paris or UTC, not {name!r}") from None
