"""Gaze rows and events as CSV, TSV or JSON Lines."""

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


def _is_a_cameras(path: PathLike) -> bool:
    """Whether a table is there whose rows have a `clock`. Unlike a video's, they cannot be made again.

    The rows themselves must tell: a table has no place for a mark that every reader would pass over.
    """
    lines = opening(path).decode("utf-8-sig", "replace").splitlines() if os.path.isfile(path) else []
    with suppress(LookupError, ValueError, StopIteration, csv.Error):
        if lines[0].startswith("{"):
            return bool(json.loads(lines[0])["clock"])
        return bool(next(csv.DictReader(lines, delimiter=max(",;\t", key=lines[0].count)))["clock"])
    return False


class _Table(Sink):
    def __init__(self, path: PathLike, form: Format | None = None, *, live: bool = False) -> None:
        self._path = path
        self._format = named_format(path) or form or Format.CSV
        self._live = live
        self._started = False
        self.closing_seconds = 1.0 if is_stream(path) else 20.0

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        with LineFile(self._path, live=self._live, keep_earlier=_is_a_cameras(self._path)) as self._file:
            self.name = self._file.name
            yield

    def _write(self, fields: Iterable[str], row: Row | None) -> None:
        """The header goes with the first row, so that a run that fails at once prints nothing."""
        if self._format == Format.JSONL:
            self._file.write(json.dumps(row, ensure_ascii=False) + "\n" if row else "")
        else:
            delimiter = "\t" if self._format == Format.TSV else ","
            header = "" if self._started else csv_line(fields, delimiter)
            self._file.write(header + (csv_line(row.values(), delimiter) if row else ""))
        self._started = True


class GazeTable(_Table):
    """One row a frame, or a face. `files`, for a folder, are the pictures' names by frame number.

    With `batched`, for a recording, rows wait up to BATCH_SECONDS for others. Decoding a frame empties the
    processor's caches, so a row on its own costs several times as much.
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
        self._due = 0.0

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        with super()._lifetime():
            try:
                yield
            except KeyboardInterrupt:
                if is_stream(self._path):  # After Ctrl-C no reader is waited for.
                    self._waiting.clear()
                raise
            finally:
                self._write_waiting()

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        self._waiting.append((frame.time, frame.number, frame.captured, gaze))
        if not self._batched or time.monotonic() >= self._due:
            self._write_waiting()
            self._due = time.monotonic() + BATCH_SECONDS

    def _write_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        for seconds, number, captured, gaze in waiting:
            file = self._files[number] if self._files else None
            for face in each_face(gaze):
                row = gaze_row(Frame(NO_IMAGE, seconds, number, captured), face, self._regions, file)
                self._write(row, row)


class EventTable(_Table):
    """One row an event. It starts with the first frame, so that a run with no event leaves an empty table."""

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        self.needs_results = False
        if not self._started:
            self._write(EVENT_FIELDS, None)

    def write_event(self, frame: Frame, event: Event) -> None:
        self._write(EVENT_FIELDS, event_row(frame, event))
