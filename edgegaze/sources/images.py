"""This module reads a still picture, or a folder of them, as a source."""

import re
from functools import partial
from pathlib import Path

from edgegaze.arrays import Bytes
from edgegaze.errors import SourceError
from edgegaze.records import Frame
from edgegaze.sources.orientation import Orientation
from edgegaze.sources.source import Source
from edgegaze.vision.image_files import read_image

NOMINAL_RATE = 30
"""The frames a second from which the pictures' times are made up. Raising it brings them closer together."""
__all__ = ["SUFFIXES", "Stills", "list_images", "read_image"]

# HEIC and AVIF cannot be read. They are listed so that they are refused by name, not passed over.
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".webp", ".heic", ".avif"}
)


class Stills(Source):
    """A source of the picture at `path`, or of the pictures in that folder, with `orientation` applied.

    Raises a `SourceError` if the folder cannot be listed or holds no pictures.
    """

    stills = True

    def __init__(self, path: Path, orientation: Orientation) -> None:
        super().__init__(str(path))
        self.paths = list_images(path) if path.is_dir() else [path]
        """The file of each frame, by its number."""
        if not self.paths:
            raise SourceError(f"{path}: the folder holds no images (folders inside it are not searched)")
        self.length = len(self.paths)
        self._orientation = orientation
        self._remaining = enumerate(self.paths)

    def _read(self) -> Frame:
        """Read the next picture."""
        number, path = next(self._remaining)
        image = self._orientation.apply(read_image(path))
        return Frame(image, number / NOMINAL_RATE, number, colour=partial(self._colour, path))

    def _colour(self, path: Path) -> Bytes | None:
        """Read the picture at `path` again in BGR. Return None if it is grey."""
        image = read_image(path, colour=True)
        return self._orientation.apply(image) if image.ndim == 3 else None


def list_images(folder: Path) -> list[Path]:
    """Return the pictures in `folder` in natural order (2.jpg before 10.jpg), without hidden files.

    Raises a `SourceError` if the folder cannot be listed.
    """
    try:
        paths = [path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES]
    except OSError as error:
        raise SourceError(f"{folder}: cannot list the folder: {error.strerror}") from error
    return sorted((path for path in paths if not path.name.startswith(".") and not path.is_dir()), key=_order)


def _order(path: Path) -> tuple[list[str | int], str]:
    """Return the sort key that compares runs of digits as numbers, and ignores case."""
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
