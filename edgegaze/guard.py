"""This module checks output paths: an existing file is replaced only if it is of the kind being written."""

import os
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from pathlib import Path

from edgegaze.errors import InputError, OutputError
from edgegaze.files import PathLike, is_stdout, is_stream

HEADER_BYTES = 8192
"""Bytes read from the start of a file to identify it. Raising it finds marks deeper in a header."""
VIDEO_MARK = "Drawn by edgegaze"
"""The comment in the header of each video that is written."""
LIBRARY_MARK = "A gaze tracker, written by `edgegaze export`"
"""The text by which a file of an exported library is recognised."""
_GZIP, _MODEL = re.compile(rb"\x1f\x8b"), re.compile(rb"PK\x03\x04.{26}header\.npy", re.DOTALL)


class FileKind(Enum):
    """A kind of output file, with its name for messages and a pattern that matches its first bytes.

    The patterns of tables also match after a spreadsheet has saved them again.
    """

    MODEL = "a personal model", rb'\x93NUMPY(?!.*"kind": "site")'
    SITE_MODEL = "a site model", rb'\x93NUMPY.*"kind": "site"'
    ROWS = "a table of gaze rows", rb'\W*frame\W+time\W+x\W+y\W+status\W|\{"frame": \d+, "time": [^,]+, "x": '
    EVENTS = "a table of gaze events", rb'\W*event\W+frame\W+time\W+start\W|\{"event": "\w+", "frame": '
    VIDEO = "a video that edgegaze drew", rb"(....ftyp|\x1aE\xdf\xa3).*" + VIDEO_MARK.encode()
    # A PDF or an SVG may be a document, and counts only if Matplotlib wrote it.
    PICTURE = "a picture or a plot", rb"\x89PNG|\xff\xd8\xff|%PDF-1.4\n%\xac\xdc |<\?xml.*<svg.*Matplotlib"
    ONNX = "an exported graph", rb"\x08.\x12\x08edgegaze"
    HEADER = "an exported header", rb"/\* A gaze model, written by `edgegaze export`"
    # An exported object file begins like any other, so up to 64 MB of it are searched for the mark.
    LIBRARY = "part of an exported library", b".*?" + LIBRARY_MARK.encode(), 64 << 20
    REPORT = "a report", rb'<!doctype html>\s*<html lang="en"><meta charset="utf-8">'
    HOURS = "a report's table of hours", rb"\W*camera\W+zone\W+hour\W"
    VISITS = "a report's table of visits", rb"\W*camera\W+run\W+visit\W"
    ADVERTS = "a report's table of adverts", rb"\W*name\W+camera\W+zone\W+plays\W"
    DATABASE = "a database", rb"SQLite format 3\0"

    def __init__(self, noun: str, pattern: bytes, length: int = HEADER_BYTES) -> None:
        self.noun, self._pattern, self._length = noun, pattern, length

    def fits(self, path: PathLike) -> bool:
        """Return whether the existing file at `path` is of this kind.

        An empty file is of every kind, as there is nothing in it to lose.
        """
        return not (start := opening(path, self._length)) or bool(re.match(self._pattern, start, re.DOTALL))


def guard(*outputs: tuple[PathLike | None, FileKind], inputs: Iterable[PathLike | None] = ()) -> None:
    """Check, before the work starts, that each output can be written and would destroy nothing.

    outputs: (path, kind) pairs; a path that is None or the null device is skipped
    inputs: the files that the work reads, none of which may be an output

    Raises an `InputError` if one file is named for two outputs. Raises an `OutputError` if an output is an
    input, a folder, read-only, in a missing folder, a file of another kind, or a labelled sample.
    """
    read = {_identity(path) for path in inputs if path is not None and os.path.isfile(path)}
    written = set()
    for path, kind in outputs:
        if path is None or (identity := _identity(path)) == _identity(os.devnull):
            continue
        if identity in written:
            raise InputError(f"{path}: named for two outputs: give each its own")
        written.add(identity)
        if identity in read:
            raise OutputError(f"{path}: it is one of the inputs, and writing would destroy it")
        if is_stream(path):
            continue
        target = Path(os.path.realpath(path))
        if not target.parent.is_dir():
            raise OutputError(f"{path}: cannot write: its folder does not exist")
        if target.is_dir():
            raise OutputError(f"{path}: cannot write: it is a folder")
        if not target.exists():
            continue
        if not target.stat().st_mode & 0o222:
            raise OutputError(f"{path}: cannot write: it is read-only")
        if not kind.fits(path):
            raise OutputError(f"{path}: it is not {kind.noun}, and would be destroyed: choose another name")
        if kind is FileKind.PICTURE and _is_sample(target):
            raise OutputError(f"{path}: it is a labelled sample, and would be destroyed: choose another name")


def opening(path: PathLike, length: int = HEADER_BYTES) -> bytes:
    """Return the first `length` bytes of the file at `path`, for identifying its kind.

    For a gzipped file or a model, return instead up to `HEADER_BYTES` of the decompressed contents, which
    for a model are its header.
    """
    with open(path, "rb") as file:
        start = file.read(length)
    with suppress(zlib.error):
        if _GZIP.match(start):
            return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start, HEADER_BYTES)
        if entry := _MODEL.match(start):
            data = start[entry.end() + int.from_bytes(start[28:30], "little") :]  # After the extra field.
            return zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, HEADER_BYTES)
    return start.removeprefix(b"\x93")  # This keeps a plain .npy file from matching as a model.


def _is_sample(picture: Path) -> bool:
    """Return whether a labels table in the picture's folder, or the one above, names the picture."""
    tables = (table for folder in picture.parents[:2] for table in folder.glob("labels*.csv"))
    return any(os.fsencode(picture.name) in table.read_bytes() for table in tables)


def _identity(path: PathLike) -> object:
    """Return a key that is equal for two names of one file, including links and a redirected stdout."""
    try:
        status = os.fstat(1) if is_stdout(path) else os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
