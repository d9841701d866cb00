"""Finding the videos in a tree, and which of them are footage."""

import os
import re
from collections.abc import Callable, Iterator
from datetime import UTC
from pathlib import Path

from edgegaze.audience.archive import layouts, stamps
from edgegaze.audience.archive.recording import Recording
from edgegaze.audience.archive.request import Request
from edgegaze.audience.watching import WatchOutputs
from edgegaze.errors import InputError, SourceError
from edgegaze.sources import SourceOptions, images

SUFFIXES = frozenset({
    ".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v",
    ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ps", ".ts", ".webm", ".wmv",
})  # fmt: skip
_HIDDEN = (".", "@eaDir", "@Recycle", "#recycle", "#snapshot", "$RECYCLE", "lost+found", "System Volume")
Spare = dict[Recording, str]
"""Files that are no footage of their own, and what they are."""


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


def find(root: Path, name_format: str | None, options: SourceOptions) -> tuple[list[Recording], Spare]:
    """The footage under an absolute path, by its names alone. A folder that is closed has a `problem`."""
    own, is_alone, closed = name_format and stamps.name_format(name_format), not root.is_dir(), []

    def found(path: Path, problem: str = "") -> Recording:
        name = os.fsencode(path.name if is_alone else path.relative_to(root)).decode(
            errors="backslashreplace"
        )
        return Recording(path, name, layouts.read_path(path, root, own), options, problem=problem)

    def note(error: OSError) -> None:
        if (folder := Path(error.filename)) == root:
            raise InputError(f"{folder}: {error.strerror}")
        closed.append(found(folder, str(error.strerror)))

    files = [found(path) for path in sorted([root] if is_alone else videos_in(root, note), key=_natural)]
    spare = {file: file.reading.layout.skipped for file in files if file.reading.layout.skipped}
    spare |= dict.fromkeys(_spare_streams(files), "sub-streams beside their main ones")
    return closed + [file for file in files if file not in spare], spare


def _natural(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def _spare_streams(files: list[Recording]) -> list[Recording]:
    """The sub-streams, by the recorder's names, of which the main stream's file is there."""

    def key(file: Recording) -> tuple[str, int, bool | None]:
        (moment,) = file.reading.moments.values()
        return file.reading.label, int(moment.replace(tzinfo=UTC).timestamp()), file.reading.is_summer

    subs = [file for file in files if file.reading.is_sub]
    kinds = {file.reading.layout for file in subs}
    mains = {key(file) for file in files if file.reading.layout in kinds and not file.reading.is_sub}
    return [
        file
        for file, (label, time, summer) in zip(subs, map(key, subs), strict=True)
        if any((label, time + lag, summer) in mains for lag in range(-3, 4))
    ]
