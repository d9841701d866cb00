"""This module writes text a whole line at a time, so that a killed process leaves no half row."""

import os
import select
import sys
import time
import zlib
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from edgegaze.files import PathLike, Replacement, is_stdout, is_stream, writing

SYNC_SECONDS = 5.0
"""The seconds between flushes of a live file to disk. Raising it means fewer flushes, and more rows lost in a
power cut."""


def write_all(descriptor: int, data: bytes) -> None:
    """Write all of `data` to the file `descriptor`, waiting whenever a non-blocking pipe is full."""
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:  # The parent process may have left a pipe non-blocking.
            select.select([], [descriptor], [])


class LineFile:
    """An unbuffered writer of UTF-8 lines, and a context manager that closes it.

    path: a file, a named pipe, or `-` for stdout. A name that ends in .gz compresses the lines.
    live: whether the lines come from a live source, and so cannot be made again
    keep_earlier: keep an earlier file under a numbered name, as is always done with `live`

    A new file, or a live one, appears with its first line. Otherwise the run can be repeated, and so an
    earlier file stays intact until `close(keep=True)`. Raises an `OutputError` if the file cannot be written.
    """

    def __init__(self, path: PathLike, *, live: bool, keep_earlier: bool = False) -> None:
        self.name = "stdout" if is_stdout(path) else os.fspath(path)
        self._path = path
        self._live = live
        self._at_once = live or not os.path.exists(path)
        self._replacement = None if is_stream(path) else Replacement(path, keep_earlier=live or keep_earlier)
        is_packed = self.name.lower().endswith(".gz")
        self._packer = zlib.compressobj(wbits=zlib.MAX_WBITS | 16) if is_packed else None
        self._descriptor: int | None = None
        self._size = 0
        self._synced = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(keep=kind is None)

    def write(self, lines: str) -> None:
        """Write `lines`, which must be whole lines, at once. Raises an `OutputError` on failure."""
        data = lines.encode(errors="backslashreplace")
        if self._packer:
            data = self._packer.compress(data) + self._packer.flush(zlib.Z_SYNC_FLUSH)
        self._put(data)

    def _put(self, data: bytes) -> None:
        """Write bytes, opening the file at the first call. A failed write to a file is truncated away."""
        try:
            if self._descriptor is None:
                self._descriptor = self._open()  # Not earlier: a named pipe waits for its reader.
            write_all(self._descriptor, data)
            self._size += len(data)
            if self._replacement and self._live and time.monotonic() - self._synced > SYNC_SECONDS:
                os.fsync(self._descriptor)
                self._synced = time.monotonic()
        except OSError:
            self._packer = None
            if self._replacement and self._descriptor is not None:
                with suppress(OSError):
                    os.ftruncate(self._descriptor, self._size)
            with writing(self.name):
                raise
        if self._replacement and self._at_once:
            self._replacement.commit()

    def close(self, *, keep: bool) -> None:
        """Finish and close the file.

        If the new file has not yet replaced an earlier one, it does so with `keep`, and is otherwise
        discarded.
        """
        with ExitStack() as closing:
            if self._replacement:
                closing.callback(self._replacement.close)
            if self._descriptor is None:
                return
            closing.callback(os.close, self._descriptor)
            if self._packer and (keep or self._replacement):
                self._put(self._packer.flush())
            if self._replacement:
                with suppress(OSError):
                    os.fsync(self._descriptor)
                if keep:
                    self._replacement.commit()

    def _open(self) -> int:
        """Open the destination, and return a descriptor that this object must close."""
        if is_stdout(self._path):
            return os.dup(sys.stdout.fileno())
        return os.open(self._replacement.scratch if self._replacement else Path(self._path), os.O_WRONLY)
