"""Finding the videos in a tree, and what each of them is."""

import hashlib
import os
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path, PurePosixPath

from edgegaze.audience.archive.ledger import Known
from edgegaze.audience.archive.request import Request
from edgegaze.audience.archive.timeline import Recording
from edgegaze.audience.watching import WatchOutputs
from edgegaze.errors import InputError, SourceError
from edgegaze.sources import SourceOptions, images
from edgegaze.sources.segment import Segment

SUFFIXES = frozenset({
    ".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v",
    ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ps", ".ts", ".webm", ".wmv",
})  # fmt: skip
SAMPLE_BYTES = 65536
_HIDDEN = (".", "@eaDir", "@Recycle", "#recycle", "#snapshot", "$RECYCLE", "lost+found", "System Volume")


def is_archive(source: str, request: Request, outputs: WatchOutputs) -> bool:
    """A folder is one, unless it holds only pictures. So is one video, for a database or by request."""
    is_asked = any((request.name_format, request.recount, request.dry_run, request.jobs, request.scheduler))
    if request.jobs and request.scheduler:
        raise InputError("--jobs is for this machine, and --scheduler for a cluster: give one of them")
    if _is_folder(source):
        if not (has_videos := bool(first_video(source))) and not images.list_images(Path(source)):
            raise SourceError(f"{source}: the folder holds no videos, such as .mp4, .mkv or .ts files")
    else:
        is_video = os.path.isfile(source) and Path(source).suffix.lower() not in images.SUFFIXES
        has_videos = is_video and (is_asked or outputs.db is not None)
    if is_asked and (outputs.snapshot or not has_videos):
        raise InputError(
            "--name-format, --dry-run, --recount, --jobs and --scheduler are for counting a video, "
            "or a folder of them"
        )
    return has_videos and not outputs.snapshot


def first_video(source: str) -> str | None:
    return next(map(str, videos_in(Path(source))), None) if _is_folder(source) else None


def _is_folder(source: str) -> bool:
    return os.path.isdir(source) and source not in ("picamera", "usb")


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
