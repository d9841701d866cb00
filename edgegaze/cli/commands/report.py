"""This module defines `edgegaze report`, which summarises visit databases as a page and spreadsheets."""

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
        list[Path] | None,
        typer.Option(
            help="A signage player's log, or a folder of them: Xibo's, BrightSign's or start,end,name."
        ),
    ] = None,
    plays_columns: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="The columns of any other log: start=Began,end=Ended,name=Title."),
    ] = None,
    plays_where: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="Read only these rows of the log, or with != all others."),
    ] = None,
    plays_timezone: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the log's times. By default --timezone.")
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
    from edgegaze.audience.report.adverts.players import parse_columns, parse_condition
    from edgegaze.audience.report.adverts.plays import PlayLog
    from edgegaze.audience.report.digest import Selection
    from edgegaze.audience.report.reporting import report

    zone = parse_time_zone(timezone)
    first = parse_moment("--since", since, zone) if since else -math.inf
    last = parse_moment("--until", until, zone, end_of_day=True) if until else math.inf
    if last <= first:
        raise InputError("--until must come after --since")
    log = None
    if plays:
        log = PlayLog(
            plays,
            plays_zone,
            columns=parse_columns(plays_columns) if plays_columns else None,
            conditions=[parse_condition(text) for text in plays_where or ()],
            time_zone=parse_time_zone(plays_timezone, "--plays-timezone"),
        )
    elif plays_csv or plays_zone or plays_columns or plays_where or plays_timezone:
        raise InputError("the options that begin with --plays- need --plays, the player's log")
    print(report(Selection(databases, zone, first, last), output, csv, visits_csv, log, plays_csv))
