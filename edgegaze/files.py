"""Where edgegaze keeps its own files, and how it replaces a user's."""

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
def writing(name: PathLike) -> Iterator[None]:
    """Name the file in what goes wrong. A reader that has left its pipe is no fault of ours."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"{name}: cannot write: {error.strerror or error}") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    with closing(Replacement(path)) as replacement, writing(path):
        yield replacement.scratch
        replacement.commit()


class Replacement:
    """A `scratch` file that takes the place of `path` at `commit`, or else is deleted at `close`.

    A failure, a kill or a power cut leaves the earlier file whole. The scratch name keeps the suffix,
    from which libraries choose the format. What a kill leaves under it goes when the file is next written.
    With `keep_earlier`, an earlier gaze.csv becomes gaze.1.csv, or the next number that is free.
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
        """Only the first call counts. A file that is open at `scratch` stays open, and may go on growing."""
        if self._held.closed:
            return
        with self._held, writing(self._path):
            with self.scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if self._keep_earlier and self._target.exists() and self._target.stat().st_size:
                log.info("%s: the earlier recording is kept as %s", self._path, _set_aside(self._target).name)
            self.scratch.replace(self._target)

    def close(self) -> None:
        with closing(self._held), writing(self._path):
            self.scratch.unlink(missing_ok=True)


def _set_aside(earlier: Path) -> Path:
    ending = "".join(earlier.suffixes[-2:]) if earlier.suffix.lower() == ".gz" else earlier.suffix
    names = (
        earlier.with_name(f"{earlier.name.removesuffix(ending)}.{number}{ending}") for number in count(1)
    )
    return earlier.rename(next(name for name in names if not os.path.lexists(name)))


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
