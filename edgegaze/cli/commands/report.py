"""edgegaze report"""

import math
from pathlib import Path
from typing import Annotated

import typer

from edgegaze.cli.values import parse_moment, parse_time_zone
from edgegaze.errors import InputError


def command(
    databases: Annotated[list[Path], typer.Argument(help="From watch --db. Several are merged.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The page. By default report.html, unless a CSV is asked for."),
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(help="Write rows for each camera and hour: all zones, and each.")
    ] = None,
    visits_csv: Annotated[Path | None, typer.Option(help="Write a row for each visit and look.")] = None,
    plays: Annotated[
        Path | None, typer.Option(help="A signage player's log, as start,end,name: reports each advert.")
    ] = None,
    plays_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Which zone is the screen, if the log does not say.")
    ] = None,
    plays_csv: Annotated[Path | None, typer.Option(help="Write a row for each advert.")] = None,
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
    from edgegaze.audience.report.adverts.plays import PlayLog
    from edgegaze.audience.report.digest import Selection
    from edgegaze.audience.report.reporting import report

    zone = parse_time_zone(timezone)
    first = parse_moment("--since", since, zone) if since else -math.inf
    last = parse_moment("--until", until, zone, end_of_day=True) if until else math.inf
    if last <= first:
        raise InputError("--until must come after --since")
    if (plays_csv or plays_zone) and not plays:
        raise InputError("--plays-csv and --plays-zone need --plays, the player's log")
    log = PlayLog(plays, plays_zone) if plays else None
    print(report(Selection(databases, zone, first, last), output, csv, visits_csv, log, plays_csv))
