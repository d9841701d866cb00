"""This module shows the progress of long work on stderr."""

import logging
import sys
import time
from collections.abc import Iterable

from edgegaze.progress import Item

log = logging.getLogger(__name__)

LINE_SECONDS = 10.0
"""The least seconds between two lines of progress in the log. Raising it gives fewer lines."""


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items`, with a bar labelled `description` if stderr is a terminal. `total` is their number."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total=total, description=description)


def progress_in_lines(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items`, and log the percentage done and the time left, for long work without a terminal.

    There is at most one line for each percent and each `LINE_SECONDS`, and none without a `total`. Each
    begins with the `description`.
    """
    began = told = time.monotonic()
    percent = 0
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if total and done < total and 100 * done // total > percent and now - told >= LINE_SECONDS:
            percent, told, minutes = 100 * done // total, now, (now - began) * (total / done - 1) / 60
            log.info("%s: %d%%, about %.0f min to go", description.lower(), percent, max(minutes, 1))
