"""This module finds the videos in a tree of folders, and decides which of them are footage to count."""

import errno
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

from edgegaze.audience.archive import layouts, stamps
from edgegaze.audience.archive.camera import how_many
from edgegaze.audience.archive.recording import Recording
from edgegaze.audience.archive.request import Request
from edgegaze.audience.watching import WatchOutputs
from edgegaze.errors import InputError, SourceError
from edgegaze.sources import SourceOptions, images
from edgegaze.sources.containers import FRAGMENT, INITIALIZATION, VIDEO_SUFFIXES

UNREADABLE = {".bvr": "Blue Iris's own format cannot be decoded: export it from Blue Iris as MP4"}
"""By suffix, why some recorders' videos are left out, and what to do."""
SUFFIXES = VIDEO_SUFFIXES | {FRAGMENT, *UNREADABLE}
"""The suffixes of the files that are taken for video."""
_SIDECARS = frozenset({".csv", ".db", ".idx", ".ini", ".json", ".log", ".m3u8", ".toml", ".txt", ".xml"})
"""Suffixes of files that recorders and users keep beside videos, and that surely hold none."""
_HIDDEN = (".", "@eaDir", "@Recycle", "#recycle", "#snapshot", "$RECYCLE", "lost+found", "System Volume")
"""How the names of hidden folders, recycle bins and a file server's snapshots begin. They hold no footage."""
Spare = dict[Recording, str]
"""Videos that are not footage of their own, such as previews and sub-streams, each with a description."""


class Survey(NamedTuple):
    """Everything in a tree of folders that is or may be video."""

    footage: list[Recording]
    """The files to count, and the files and folders that cannot be read, which have a `problem`."""
    spare: Spare
    passed_over: dict[Path, str]
    """The files and folders that were not taken for the archive's videos, and why not."""


def is_archive(source: str, request: Request, outputs: WatchOutputs) -> bool:
    """Return whether `source` is to be counted as an archive.

    A folder is one, unless it holds only pictures. So is a single video, if `outputs` has a database or
    `request` has an option for archives. Neither is one for a snapshot.

    Raises an `InputError` if the options conflict or do not suit the source, and a `SourceError` for a folder
    with neither videos nor pictures.
    """
    is_asked = any((request.name_format, request.recount, request.dry_run, request.jobs, request.scheduler))
    if request.jobs and request.scheduler:
        raise InputError("--jobs is for this machine, and --scheduler for a cluster: give one of them")
    if _is_folder(source):
        if not (has_videos := bool(first_video(source))) and not images.list_images(Path(source)):
            others = find(Path(os.path.abspath(source)), None, {}).passed_over
            raise SourceError(
                f"{source}: the folder holds no videos, such as .mp4, .mkv or .ts files"
                + "".join(f"; {line}" for line in skipped_lines(others)[:3])
            )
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
    """Return a folder's first video, or None if it has none or is no folder."""
    return next(map(str, videos_in(Path(source))), None) if _is_folder(source) else None


def _is_folder(source: str) -> bool:
    """Return whether `source` is a folder, and not the name of a camera."""
    return os.path.isdir(source) and source not in ("picamera", "usb")


def videos_in(
    root: Path,
    on_error: Callable[[OSError], object] | None = None,
    on_passed: Callable[[Path, str], object] | None = None,
) -> Iterator[Path]:
    """Yield the videos under the folder `root`, recognised by their suffixes.

    `on_error` is called for each folder or video that cannot be opened. `on_passed` is called with the path
    and a description of everything else that is or may hold video.
    """
    seen = set()
    for folder, folders, names in os.walk(root, onerror=on_error, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        hidden = [Path(folder, name) for name in sorted(folders) if name.startswith(_HIDDEN)]
        folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
        # A NAS's snapshots may hold the archive a hundred times, so only their first video is looked for.
        for path in hidden:
            if on_passed and next(videos_in(path), None):
                on_passed(path, "hidden or recycled, with videos")
        for path in (Path(folder, name) for name in sorted(names)):
            suffix, kind = path.suffix.lower(), ""
            if suffix not in SUFFIXES:
                is_known = suffix in _SIDECARS or suffix in images.SUFFIXES or path.name.startswith(".")
                kind = "" if is_known else f"not taken for video by the suffix {suffix!r}"
            elif path.name.startswith("."):  # macOS keeps a file's attributes under ._ and its name.
                kind = "" if path.name.startswith("._") else "hidden videos"
            elif path.name == INITIALIZATION:
                kind = "" if any(name.endswith(FRAGMENT) for name in names) else "headers without fragments"
            elif path.is_file():
                yield path
            elif on_error:
                on_error(OSError(errno.ENOENT, "it is a broken link, or no plain file", str(path)))
            if kind and on_passed:
                on_passed(path, kind)


def find(root: Path, name_format: str | None, options: SourceOptions) -> Survey:
    """Sort what lies under the absolute path `root` into footage and the rest, by the names alone.

    `name_format` is the user's layout of the names, if any, and `options` say how the videos will be opened.
    Raises an `InputError` if the layout is invalid or `root` cannot be listed.
    """
    own, is_alone, closed = name_format and stamps.name_format(name_format), not root.is_dir(), []
    passed_over: dict[Path, str] = {}

    def found(path: Path, problem: str = "") -> Recording:
        """Return the `Recording` for a path, with what its name says. The file is not opened."""
        name = os.fsencode(path.name if is_alone else path.relative_to(root)).decode(
            errors="backslashreplace"
        )
        problem = problem or UNREADABLE.get(path.suffix.lower(), "")
        return Recording(path, name, layouts.read_path(path, root, own), options, problem=problem)

    def note(error: OSError) -> None:
        """Record a folder or video that cannot be opened, or raise an `InputError` if it is the root."""
        if (folder := Path(error.filename)) == root:
            raise InputError(f"{folder}: {error.strerror}")
        closed.append(found(folder, str(error.strerror)))

    paths = [root] if is_alone else videos_in(root, note, passed_over.__setitem__)
    files = [found(path) for path in sorted(paths, key=_natural)]
    spare = {file: file.reading.layout.skipped for file in files if file.reading.layout.skipped}
    spare |= dict.fromkeys(_spare_streams(files), "sub-streams beside their main ones")
    readable = {file.path.stem for file in files if not file.problem}
    spare |= {
        file: "exported to another format" for file in files if file.problem and file.path.stem in readable
    }
    return Survey(closed + [file for file in files if file not in spare], spare, passed_over)


def skipped_lines(skipped: Mapping[Path, str]) -> list[str]:
    """Return a line for each kind of skipped file or folder, with their number and the first one's path."""
    kinds = defaultdict(list)
    for path, kind in skipped.items():
        kinds[kind].append(path)
    return [
        f"skipped: {how_many(len(paths), 'folder' if os.path.isdir(paths[0]) else 'file')}, {kind}: "
        f"{paths[0]}{' and so on' * (len(paths) > 1)}"
        for kind, paths in kinds.items()
    ]


def _natural(path: Path) -> list[str]:
    """Return a sort key that orders the numbers in a path by their values."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def _spare_streams(files: list[Recording]) -> list[Recording]:
    """Return the sub-stream files whose main stream has a file that begins within 3 s of them.

    A sub-stream is a recorder's smaller copy of a camera's main stream.
    """

    def key(file: Recording) -> tuple[str, int, bool | None]:
        """Return a file's label, the time in its name in whole seconds, and its mark of summer time."""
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
