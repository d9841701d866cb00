"""Finding the videos in a tree, and what each of them is."""

import hashlib
import os
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path, PurePosixPath

from edgegaze.audience.archive.ledger import Known
from edgegaze.audience.archive.timeline import Recording
from edgegaze.errors import SourceError
from edgegaze.sources import SourceOptions, images
from edgegaze.sources.segment import Segment

SUFFIXES = frozenset({
    ".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v",
    ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ps", ".ts", ".webm", ".wmv",
})  # fmt: skip
SAMPLE_BYTES = 65536
_HIDDEN = (".", "@eaDir", "@Recycle", "#recycle", "#snapshot", "$RECYCLE", "lost+found", "System Volume")


def is_archive(source: str, *, for_storing: bool) -> bool:
    """A folder with any video in it is one. So is a lone video, if it is `for_storing`."""
    if os.path.isdir(source) and source not in ("picamera", "usb"):
        return any(videos_in(Path(source)))
    return for_storing and os.path.isfile(source) and Path(source).suffix.lower() not in images.SUFFIXES


def videos_in(root: Path, on_error: Callable[[OSError], object] | None = None) -> Iterator[Path]:
    seen = set()
    for folder, folders, names in os.walk(root, onerror=on_error, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
        paths = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() in SUFFIXES and path.is_file())


def examine(path: Path, known: Callable[[str], list[Known]], options: SourceOptions) -> Recording:
    """A file that the database knows is not opened as a video again."""
    try:
        status = path.stat()
        with path.open("rb") as file:
            opening = file.read(SAMPLE_BYTES)
            file.seek(max(0, status.st_size - SAMPLE_BYTES))
            fingerprint = hashlib.sha256(
                b"%d" % status.st_size + opening + file.read(SAMPLE_BYTES)
            ).hexdigest()[:32]
    except OSError as error:
        raise SourceError(f"{path}: cannot read the video: {error.strerror}") from error
    if (stored := known(fingerprint)) and not options.get("rate"):
        seconds, created = stored[0].seconds, stored[0].created
    else:
        with Segment(path, options) as segment:
            seconds, created = float(segment.measure()), segment.created
    exact = Fraction(seconds).limit_denominator(1_000_000)
    starts = tuple(each.start for each in stored)
    return Recording(
        PurePosixPath(os.path.abspath(path)), fingerprint, exact, created, status.st_mtime, starts
    )
