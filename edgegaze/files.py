"""Where edgegaze keeps its own files, and how it replaces a user's."""

import fcntl
import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edgegaze.errors import OutputError

PathLike = str | os.PathLike[str]

LABELS = "labels.csv"
DATABASE_OPENING = b"SQLite format 3\0"


def cache_folder() -> Path:
    """The per-user cache, which may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "edgegaze"


def is_stdout(path: PathLike) -> bool:
    return os.fspath(path) in ("-", "/dev/stdout")


def is_stream(path: PathLike) -> bool:
    """Whether this is stdout, a named pipe or a device, none of which can be replaced."""
    return is_stdout(path) or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded.

    A failure, a kill or a power cut leaves the earlier file whole. The scratch name keeps the suffix,
    from which libraries choose the format. What a kill leaves under it goes when the file is next written.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OutputError(f"{path}: cannot write: it is not a regular file")
    scratch = target.with_name(f".{target.stem[:50]}.{os.urandom(4).hex()}.part{target.suffix}")
    try:
        if target.exists() and _is_database(target):
            raise OutputError(f"{path}: it is a database, and would be destroyed: choose another name")
        _clear_leftovers(target)
        # A private file stays private when it is replaced.
        scratch.touch(target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666, exist_ok=False)
        try:
            with scratch.open("rb") as held:
                with suppress(OSError):  # Some network file systems have no locks.
                    fcntl.flock(held, fcntl.LOCK_SH | fcntl.LOCK_NB)
                yield scratch
                with scratch.open("rb+") as written:
                    os.fsync(written.fileno())
                scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"{path}: cannot write: {error.strerror or error}") from error


def _clear_leftovers(target: Path) -> None:
    """A writer locks its scratch file for as long as it lives. One that it nests within that has two dots."""
    stem, suffix = glob.escape(target.stem[:50]), glob.escape(target.suffix)
    for dots, more in ((".", ""), ("..", ".*.part")):
        for leftover in target.parent.glob(f"{dots}{stem}.{'[0-9a-f]' * 8}.part{more}{suffix}"):
            with suppress(OSError), leftover.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                leftover.unlink()


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(DATABASE_OPENING)) == DATABASE_OPENING
