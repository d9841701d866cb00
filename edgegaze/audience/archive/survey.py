"""Finding the videos in a tree, and what each of them is."""

import hashlib
import json
import math
import os
from collections.abc import Callable, Iterator
from datetime import UTC
from fractions import Fraction
from pathlib import Path

from edgegaze.audience.archive.recording import Known, Recording
from edgegaze.audience.archive.request import Request
from edgegaze.audience.visits import spans
from edgegaze.audience.watching import WatchOutputs
from edgegaze.errors import EdgegazeError, InputError, SourceError
from edgegaze.kernels.sampling import MAX_SIDE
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


def examine(
    file: Recording, known: Callable[[str], list[Known]], options: SourceOptions, *, afresh: bool = False
) -> None:
    """Learn what it is, or its `problem`. One that the database knows is not opened as a video again."""
    try:
        status = file.path.stat()
        with file.path.open("rb") as opened:
            opening = opened.read(SAMPLE_BYTES)
            opened.seek(max(0, status.st_size - SAMPLE_BYTES))
            ends = b"%d" % status.st_size + opening + opened.read(SAMPLE_BYTES)
    except OSError as error:
        file.problem = f"cannot read the video: {error.strerror}"
        return
    file.fingerprint, file.modified = hashlib.sha256(ends).hexdigest()[:32], status.st_mtime
    file.stored = known(file.fingerprint)
    for was in () if afresh or options.get("rate") else file.stored:
        gaps = None if was.gaps is None else [(start, stop) for start, stop in json.loads(was.gaps)]
        # A copy that is under way may have both its ends, and a hole between them.
        if was.pixels and (was.modified == file.modified or spans.seconds(gaps or ()) < 1):
            file.seconds = Fraction(was.seconds).limit_denominator(1_000_000)
            file.created, file.pixels, file.gaps, file.damage = was.created, was.pixels, gaps, was.damage
            return
    measure(file, options)


def measure(file: Recording, options: SourceOptions, *, thoroughly: bool = False) -> None:
    try:
        with Segment(file.path, options, only_to_measure=True) as segment:
            if max(size := segment.size) > MAX_SIDE:
                raise SourceError(f"cannot read the video: its frames have a side of over {MAX_SIDE} pixels")
            seconds, file.gaps = segment.measure(thoroughly=thoroughly)
            file.seconds, file.pixels = seconds.limit_denominator(1_000_000), math.prod(size)
            file.created = segment.began(float(seconds))
    except EdgegazeError as error:
        file.problem = str(error).removeprefix(f"{file.path}: ")


def spare_streams(files: list[Recording]) -> list[Recording]:
    """The sub-streams, by the recorder's names, of which the main stream's file is there."""

    def key(file: Recording) -> tuple[str, int, bool | None]:
        (moment,) = file.reading.moments.values()
        return file.reading.label, int(moment.replace(tzinfo=UTC).timestamp()), file.reading.is_summer

    subs = [file for file in files if file.reading.is_sub]
    layouts = {file.reading.layout for file in subs}
    mains = {key(file) for file in files if file.reading.layout in layouts and not file.reading.is_sub}
    return [
        file
        for file, (label, time, summer) in zip(subs, map(key, subs), strict=True)
        if any((label, time + lag, summer) in mains for lag in range(-3, 4))
    ]
