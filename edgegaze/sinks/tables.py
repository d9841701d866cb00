"""This module writes gaze rows and events as tables in CSV, TSV or JSON Lines.

A *live* source is a camera or a stream, as opposed to a *recording*, which can be read again.
"""

import csv
import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from edgegaze.files import PathLike, is_stream
from edgegaze.guard import opening
from edgegaze.personal.events import Event, Region
from edgegaze.records import Frame, Gaze, each_face
from edgegaze.sinks.background import NO_IMAGE
from edgegaze.sinks.base import Sink
from edgegaze.sinks.formats import Format, csv_line, named_format
from edgegaze.sinks.lines import LineFile
from edgegaze.sinks.rows import EVENT_FIELDS, Row, event_row, gaze_row

BATCH_SECONDS = 0.05
"""The seconds between writes of a batched table. Raising it saves time, and shows rows later."""


def _is_live_recording(path: PathLike) -> bool:
    """Return whether `path` is a table recorded from a live source, which cannot be made again.

    The test is whether the first row has a value for `clock`, which only live frames get. A marker in the
    file is not possible, since these formats have no comment that every reader would ignore.
    """
    lines = opening(path).decode("utf-8-sig", "replace").splitlines() if os.path.isfile(path) else []
    with suppress(LookupError, ValueError, StopIteration, csv.Error):
        if lines[0].startswith("{"):
            return bool(json.loads(lines[0])["clock"])
        return bool(next(csv.DictReader(lines, delimiter=max(",;\t", key=lines[0].count)))["clock"])
    return False


class _Table(Sink):
    """The base of both tables, which chooses the format and owns the file."""

    def __init__(self, path: PathLike, form: Format | None = None, *, live: bool = False) -> None:
        self._path = path
        self._format = named_format(path) or form or Format.CSV
        self._live = live
        self._started = False
        self.closing_seconds = 1.0 if is_stream(path) else 20.0

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Keep the file open during the block. An earlier live table is kept under a numbered name."""
        with LineFile(self._path, live=self._live, keep_earlier=_is_live_recording(self._path)) as self._file:
            self.name = self._file.name
            yield

    def _write(self, fields: Iterable[str], row: Row | None) -> None:
        """Write one row, or with None only the header of `fields`.

        The header goes with the first row, so that a run that fails at once prints nothing.
        """
        if self._format == Format.JSONL:
            self._file.write(json.dumps(row, ensure_ascii=False) + "\n" if row else "")
        else:
            delimiter = "\t" if self._format == Format.TSV else ","
            header = "" if self._started else csv_line(fields, delimiter)
            self._file.write(header + (csv_line(row.values(), delimiter) if row else ""))
        self._started = True


class GazeTable(_Table):
    """A sink that writes one row for each frame, or for each face if a frame has several.

    path: a file, a named pipe, or `-` for stdout
    form: the format, if the name implies none; the default is CSV
    live: whether the source is live, as in `LineFile`
    regions: the named regions from which each row's `region` is found
    files: for a folder, the pictures' names by frame number
    batched: for a recording, collect rows and write them every `BATCH_SECONDS`. Decoding a frame empties the
        processor's caches, so a row on its own costs several times as much.

    Raises an `InputError` if the name implies a format that is not written.
    """

    needs_events = False

    def __init__(
        self,
        path: PathLike,
        form: Format | None = None,
        *,
        live: bool = False,
        regions: Sequence[Region] = (),
        files: Sequence[str] = (),
        batched: bool = False,
    ) -> None:
        super().__init__(path, form, live=live)
        self._regions = regions
        self._files = files
        self._batched = batched
        self._waiting: list[tuple[float, int, float | None, Gaze]] = []
        """The batch: each frame's time, number, moment of capture and gaze."""
        self._due = 0.0

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Keep the file open during the block, and write the last batch after it."""
        with super()._lifetime():
            try:
                yield
            except KeyboardInterrupt:
                if is_stream(self._path):  # A stalled pipe must not delay the exit after Ctrl-C.
                    self._waiting.clear()
                raise
            finally:
                self._write_waiting()

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Write the rows for `frame` and `gaze`, or add them to the batch."""
        self._waiting.append((frame.time, frame.number, frame.captured, gaze))
        if not self._batched or time.monotonic() >= self._due:
            self._write_waiting()
            self._due = time.monotonic() + BATCH_SECONDS

    def _write_waiting(self) -> None:
        """Format and write the batched rows."""
        waiting, self._waiting = self._waiting, []
        for seconds, number, captured, gaze in waiting:
            file = self._files[number] if self._files else None
            for face in each_face(gaze):
                row = gaze_row(Frame(NO_IMAGE, seconds, number, captured), face, self._regions, file)
                self._write(row, row)


class EventTable(_Table):
    """A sink that writes one row for each event. `path`, `form` and `live` are as in `GazeTable`."""

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Start the table at the first frame, so that a run with no event leaves an empty table."""
        self.needs_results = False  # No frame's gaze is needed after the first.
        if not self._started:
            self._write(EVENT_FIELDS, None)

    def write_event(self, frame: Frame, event: Event) -> None:
        """Write the row for `event`, which became known at `frame`."""
        self._write(EVENT_FIELDS, event_row(frame, event))
