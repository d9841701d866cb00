"""This module implements `edgegaze report`, which writes a page and spreadsheets from visit databases.

The *digest* holds the databases' figures, added up by camera, zone and hour. A *screen* is one zone of one
camera, with the figures of the adverts that were shown in it.
"""

import logging
import tempfile
from pathlib import Path

import jinja2

import edgegaze
from edgegaze.audience.report import charts, spreadsheets, tables, wall, wording
from edgegaze.audience.report.adverts import shares
from edgegaze.audience.report.adverts.plays import PlayLog
from edgegaze.audience.report.digest import Digest, Selection, digest
from edgegaze.audience.visits.database import Run
from edgegaze.audience.visits.measures import UNSEEN, Figures, VisitRecord
from edgegaze.errors import InputError
from edgegaze.files import replacing
from edgegaze.guard import FileKind, guard
from edgegaze.sinks.formats import csv_line

log = logging.getLogger(__name__)


def report(
    selection: Selection,
    output: Path | None,
    hours: Path | None,
    visits: Path | None,
    plays: PlayLog | None = None,
    adverts: Path | None = None,
) -> str:
    """Write the report's files, and return a line that says what was written.

    selection: the databases and the period
    output:    the HTML page, or None. If it ends in .csv and `hours` is None, the hourly figures are written
               there and no page is. If all four outputs are None, the page is written to report.html.
    hours:     the CSV file of hourly figures, or None
    visits:    the CSV file of single visits and looks, or None
    plays:     a signage player's log, for figures by advert
    adverts:   the CSV file of those figures, or None

    Raises an `InputError` for a name with the wrong suffix, or for a database or log that cannot be used.
    """
    if output and output.suffix.lower() == ".csv" and not hours:
        output, hours = None, output
    elif not (output or hours or visits or adverts):
        output = Path("report.html")
    for path, suffixes in (
        (output, (".html", ".htm")),
        *((path, (".csv",)) for path in (hours, visits, adverts)),
    ):
        if path and path.suffix.lower() not in suffixes and path not in selection.databases:
            raise InputError(f"{path}: the name must end in {suffixes[0]}")
    guard(
        (output, FileKind.REPORT),
        (hours, FileKind.HOURS),
        (visits, FileKind.VISITS),
        (adverts, FileKind.ADVERTS),
        inputs=[*selection.databases, *(plays.files if plays else ())],
    )
    attendance = shares.Attendance()

    # The visits' rows are set aside while the page is added up, so that all outputs come from one pass.
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as lines:

        def note(run: Run, visit: VisitRecord) -> None:
            """Pass one visit on to the CSV file of visits and to the adverts' figures, if they are wanted."""
            if visits:
                lines.writelines(map(csv_line, spreadsheets.visit_rows(run, visit, selection.time_zone)))
            if plays:
                attendance.add(run, visit)

        lines.write(csv_line(spreadsheets.VISIT_HEADER))
        found = digest(selection, note)
        screens = list(shares.screens(plays, found, attendance)) if plays else []
        notes = [*found.notes, *(plays.notes if plays else ()), *shares.gaps(screens)]
        for text in notes:
            log.warning("%s", text)
        lines.seek(0)
        if output:
            with replacing(output) as scratch:
                scratch.write_text(render(found, screens, notes), encoding="utf-8")
        # Without a byte order mark, Excel takes accented names for another encoding.
        texts = [name for camera, each in found.cameras.items() for name in (camera, *each.zones)]
        texts += plays.names if plays else []
        encoding = "utf-8" if all(text.isascii() for text in texts) else "utf-8-sig"
        for path, table in (
            (hours, map(csv_line, spreadsheets.hourly_rows(found))),
            (visits, lines),
            (adverts, map(csv_line, spreadsheets.advert_rows(screens))),
        ):
            if path:
                with replacing(path) as scratch, scratch.open("w", encoding=encoding) as file:
                    file.writelines(table)
    names = ", ".join(str(path) for path in (output, hours, visits, adverts) if path)
    total = sum((camera.total.overall for camera in found.cameras.values()), Figures())
    return f"{names}: cameras {len(found.cameras)}, faces seen {total.faces}, watchers {total.watchers}"


def render(digest: Digest, screens: list[shares.Screen], notes: list[str]) -> str:
    """Return the HTML page for a `digest` and the adverts' `screens`, with `notes` above the figures.

    The page has no script, and fetches nothing.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__.rpartition(".")[0], "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "pc": "{:.2f}%".format,
        "grouped": "{:,}".format,
        "duration": wording.duration,
        "share_of": wording.share,
    }
    environment.globals |= {"charts": charts, "tables": tables, "wall": wall, "wording": wording}
    return environment.get_template("page.html").render(
        digest=digest, screens=screens, notes=notes, unseen=UNSEEN, version=edgegaze.__version__
    )
