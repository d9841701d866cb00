"""Text that is written a whole line at a time, so that a kill leaves no half row."""

import os
import select
import sys
import time
from contextlib import suppress
from pathlib import Path

from edgegaze.errors import OutputError
from edgegaze.files import PathLike
from edgegaze.sinks.replacement import Replacement

SYNC_SECONDS = 5.0


def is_stdout(path: PathLike) -> bool:
    return os.fspath(path) in ("-", "/dev/stdout")


def is_stream(path: PathLike) -> bool:
    """Whether this is stdout, a named pipe or a device, none of which can be replaced."""
    return is_stdout(path) or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:  # The parent process may have left a pipe non-blocking.
            select.select([], [descriptor], [])


class LineFile:
    """Unbuffered UTF-8 lines to a file, a named pipe, or stdout for `-`.

    A new file, or one from a `live` source, appears with its first line. Otherwise the run can be repeated,
    and so an earlier file stays whole until `close(keep=True)`.
    """

    def __init__(self, path: PathLike, *, live: bool) -> None:
        self.name = "stdout" if is_stdout(path) else os.fspath(path)
        self._path = path
        self._live = live
        self._at_once = live or not os.path.exists(path)
        self._replacement = None if is_stream(path) else Replacement(path)
        self._descriptor: int | None = None
        self._size = 0
        self._synced = time.monotonic()

    def write(self, lines: str) -> None:
        data = lines.encode(errors="backslashreplace")
        try:
            if self._descriptor is None:
                self._descriptor = self._open()  # Not earlier: a named pipe waits for its reader.
            write_all(self._descriptor, data)
            self._size += len(data)
            if self._replacement and self._live and time.monotonic() - self._synced > SYNC_SECONDS:
                os.fsync(self._descriptor)
                self._synced = time.monotonic()
        except BrokenPipeError:
            raise
        except OSError as error:
            if self._replacement and self._descriptor is not None:
                with suppress(OSError):
                    os.ftruncate(self._descriptor, self._size)
            raise OutputError(f"{self.name}: cannot write: {error.strerror}") from error
        if self._replacement and self._at_once:
            self._at_once = False
            self._replacement.commit()

    def close(self, *, keep: bool) -> None:
        if self._descriptor is not None:
            if self._replacement:
                with suppress(OSError):
                    os.fsync(self._descriptor)
            os.close(self._descriptor)
        if self._replacement and keep and self._descriptor is not None:
            self._replacement.commit()
        elif self._replacement:
            self._replacement.discard()

    def _open(self) -> int:
        if is_stdout(self._path):
            return os.dup(sys.stdout.fileno())
        return os.open(self._replacement.scratch if self._replacement else Path(self._path), os.O_WRONLY)
