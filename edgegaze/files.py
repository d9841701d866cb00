"""This module locates edgegaze's cache, and replaces a user's files atomically."""

import fcntl
import glob
import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from edgegaze.errors import OutputError

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]

LABELS = "labels.csv"
"""The name of the table of targets in a folder of labelled samples."""
SQLITE_MAGIC = b"SQLite format 3\0"
"""The first bytes of every SQLite database."""


def cache_folder() -> Path:
    """Return the per-user cache folder, which may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "edgegaze"


def is_stdout(path: PathLike) -> bool:
    """Return whether `path` stands for standard output."""
    return os.fspath(path) in ("-", "/dev/stdout")


def is_stream(path: PathLike) -> bool:
    """Return whether `path` is stdout, a named pipe or a device, none of which can be replaced."""
    return is_stdout(path) or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


@contextmanager
def writing(name: PathLike) -> Iterator[None]:
    """Turn an `OSError` in the block into an `OutputError` that names the file `name`.

    A `BrokenPipeError` passes unchanged, since a reader that closes its pipe is not a failure to write.
    """
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"{name}: cannot write: {error.strerror or error}") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has succeeded.

    Raises an `OutputError` if the file cannot be written.
    """
    with closing(Replacement(path)) as replacement, writing(path):
        yield replacement.scratch
        replacement.commit()


class Replacement:
    """A temporary file, `scratch`, that replaces `path` at `commit`, or else is deleted at `close`.

    A failure, a kill or a power cut leaves the earlier file intact. The temporary name keeps the suffix, from
    which libraries choose the format. A temporary file left by a killed process is deleted when `path` is
    next written.

    path: the file to write; a symbolic link is followed
    keep_earlier: rename an earlier gaze.csv to gaze.1.csv, or the next free number, instead of overwriting it

    Raises an `OutputError` if `path` cannot be written, is not a regular file, or is a database.
    """

    def __init__(self, path: PathLike, *, keep_earlier: bool = False) -> None:
        self._path, self._keep_earlier = path, keep_earlier
        target = self._target = Path(os.path.realpath(path))
        self.scratch = target.with_name(f".{target.stem[:50]}.{os.urandom(4).hex()}.part{target.suffix}")
        with writing(path):
            if target.exists() and not target.is_file():
                raise OutputError(f"{path}: cannot write: it is not a regular file")
            if target.exists() and _is_database(target):
                raise OutputError(f"{path}: it is a database, and would be destroyed: choose another name")
            _clear_leftovers(target)
            # A private file stays private when it is replaced.
            mode = target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666
            self.scratch.touch(mode, exist_ok=False)
            self._held = self.scratch.open("rb")
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(self._held, fcntl.LOCK_SH | fcntl.LOCK_NB)

    def commit(self) -> None:
        """Flush the temporary file to disk and rename it to `path`. Later calls do nothing.

        A file that is open at `scratch` stays open, and may go on growing. Raises an `OutputError` on
        failure.
        """
        if self._held.closed:
            return
        with self._held, writing(self._path):
            with self.scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if self._keep_earlier and self._target.exists() and self._target.stat().st_size:
                log.info("%s: the earlier recording is kept as %s", self._path, _set_aside(self._target).name)
            self.scratch.replace(self._target)

    def close(self) -> None:
        """Delete the temporary file, unless it has been committed, and release its lock."""
        with closing(self._held), writing(self._path):
            self.scratch.unlink(missing_ok=True)


def _set_aside(earlier: Path) -> Path:
    """Rename the file `earlier` to the first free numbered name, and return that name."""
    ending = "".join(earlier.suffixes[-2:]) if earlier.suffix.lower() == ".gz" else earlier.suffix
    names = (
        earlier.with_name(f"{earlier.name.removesuffix(ending)}.{number}{ending}") for number in count(1)
    )
    return earlier.rename(next(name for name in names if not os.path.lexists(name)))


def _clear_leftovers(target: Path) -> None:
    """Delete the temporary files of `target` that killed processes left behind.

    A running writer holds a lock on its temporary file, so any that can be locked is abandoned. A name with
    two leading dots comes from a replacement nested in another.
    """
    stem, suffix = glob.escape(target.stem[:50]), glob.escape(target.suffix)
    for dots, more in ((".", ""), ("..", ".*.part")):
        for leftover in target.parent.glob(f"{dots}{stem}.{'[0-9a-f]' * 8}.part{more}{suffix}"):
            with suppress(OSError), leftover.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                leftover.unlink()


def _is_database(path: Path) -> bool:
    """Return whether the file is an SQLite database."""
    with path.open("rb") as file:
        return file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
