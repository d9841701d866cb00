"""This module provides the counts on the live web page of `edgegaze watch --serve`.

They are today's if there is a database, and otherwise those since the command started.
"""

import sqlite3
import time
from collections.abc import Sequence
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from edgegaze.audience.processor import VisitUpdate
from edgegaze.audience.visits.database import Counts, counts_since
from edgegaze.audience.visits.store import LOCK_TIMEOUT, VisitStore
from edgegaze.web.channel import Message

BRIEF_SECONDS = 2.0
"""Seconds for which reading the database must fail before the page says so, since every write locks it for a
moment. Raising it hides longer failures."""


class Stored(NamedTuple):
    """A camera's database, the time zone in which its day begins, and the store that writes to it."""

    path: Path
    time_zone: tzinfo | None
    store: VisitStore


class PageCounts:
    """Builds one `camera`'s figures for the page, from the database `stored` if there is one.

    It keeps the last figures while the database cannot be read.
    """

    def __init__(self, camera: str, stored: Stored | None) -> None:
        self._camera, self._stored = camera, stored
        self._counts: Counts | None = None
        self._failing_since: float | None = None

    def message(self, result: VisitUpdate, zone_names: Sequence[str]) -> Message:
        """Return the `counts` message for the browser, with a row for each of `zone_names`.

        `result` is the state of the visits after the latest frame. The message's `is_today` says whether the
        figures come from the database, and `problem` why that cannot be read or written, or None. The figures
        are under `overall`, `zones` and `footfall` (passers-by), which are absent if none could be read yet.

        `zones` is a list of pairs of a name and that zone's figures, or None if it has none.
        """
        tally, footfall, problem = result.tally, result.footfall, None
        if self._stored:
            problem = self._read(self._stored) or self._stored.store.problem
        else:
            self._counts = Counts(tally.overall, dict(tally.zones), footfall.total if footfall else 0)
        message: Message = {"type": "counts", "is_today": bool(self._stored), "problem": problem}
        if counts := self._counts:
            zones = dict.fromkeys(zone_names) | counts.zones
            message["overall"] = counts.overall.row()
            message["zones"] = [(name, figures and figures.row()) for name, figures in zones.items()]
            message["footfall"] = footfall and {"passers_by": counts.passers_by, "problem": footfall.problem}
        return message

    def _read(self, stored: Stored) -> str | None:
        """Replace the kept figures with today's from the database, if it can be read.

        Returns the error's text once reading has failed for `BRIEF_SECONDS`, and otherwise None.
        """
        today = datetime.now(stored.time_zone).replace(hour=0, minute=0, second=0, microsecond=0)
        try:
            # A long wait would silence the page, which then takes the connection for lost.
            self._counts = counts_since(stored.path, self._camera, today.timestamp(), LOCK_TIMEOUT)
        except sqlite3.Error as error:
            self._failing_since = self._failing_since or time.monotonic()
            return str(error) if time.monotonic() - self._failing_since >= BRIEF_SECONDS else None
        self._failing_since = None
        return None
