"""This module reads and writes samples folders: pictures, and a labels.csv of where each person looks.

A *personal* folder labels each picture with a point (x, y), in any units. A *site* folder labels it with a
zone: the name of the place that the person is looking at.
"""

import itertools
import logging
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.calibration.labels import Row, Table, new_table, plain, read_table
from edgegaze.errors import InputError, OutputError
from edgegaze.files import LABELS, PathLike, replacing

log = logging.getLogger(__name__)

_PERSONAL = ("file", "x", "y")
_SITE = ("file", "zone")


class Sample(NamedTuple):
    """A picture for a personal calibration, and the target (x, y) looked at, in the labels' units."""

    path: Path
    target: tuple[float, float]


class SiteSample(NamedTuple):
    """A picture for training a site's model, with the zone looked at and the person shown."""

    path: Path
    zone: str
    """A zone's name, or `none`."""
    person: str
    """Empty where the labels name nobody."""


def read_samples(folder: PathLike) -> list[Sample]:
    """Return the samples that a folder's `file,x,y` labels list, in order.

    `folder` may also be the labels file itself. Raises an `InputError` if the labels are missing or
    malformed, name a picture that does not exist, or give one picture two different labels.
    """
    table = _table(folder)
    rows = _rows(table, _PERSONAL)
    targets = [(x, y) for x, y in table.numbers(rows, ("x", "y"))]
    return list(map(Sample, _pictures(table, rows, targets), targets))


def read_site_samples(folder: PathLike) -> list[SiteSample]:
    """Return the samples that a folder's `file,zone` or `file,zone,person` labels list, in order.

    `folder` and the errors are as in `read_samples`.
    """
    table = _table(folder)
    rows = _rows(table, _SITE)
    zones = _one_spelling(["none", *(row.cells["zone"] for row in rows)])[1:]
    people = _one_spelling([row.cells.get("person", "") for row in rows])
    return list(map(SiteSample, _pictures(table, rows, zones), zones, people))


def is_site_folder(folder: PathLike) -> bool:
    """Return whether a folder's labels name zones instead of points. Unreadable ones raise `InputError`."""
    columns = _table(folder).columns
    return "zone" in columns and not {"x", "y"} <= set(columns)


def write_samples(
    folder: PathLike, pictures: Iterable[tuple[Bytes, Sequence[float]]], *, add: bool = False
) -> list[Sample]:
    """Save pictures and their labels, readable by their owner only, and return the new samples.

    folder: the samples folder, which is created if need be
    pictures: pairs of a uint8 grey or BGR picture and its target (x, y)
    add: whether the new rows join the folder's labels. Otherwise they replace them, and the earlier labels
        are kept as labels.1.csv, labels.2.csv, ... beside their pictures.

    Raises an `InputError` for a bad picture or target, or if there are none, and an `OutputError` if writing
    fails. A failure leaves the folder's files as they were.
    """
    saved = _write(Path(folder), ((image, _point(target)) for image, target in pictures), _PERSONAL, add)
    return [Sample(path, (float(cells["x"]), float(cells["y"]))) for path, cells in saved]


def write_site_samples(
    folder: PathLike, pictures: Iterable[tuple[Bytes, str, str]], *, add: bool = False
) -> list[SiteSample]:
    """Save site samples as `write_samples` does, from triples of a picture, a zone and a person.

    The person may be empty. An empty zone raises an `InputError`.
    """
    saved = _write(Path(folder), ((image, _names(*names)) for image, *names in pictures), _SITE, add)
    return [SiteSample(path, str(cells["zone"]), str(cells["person"])) for path, cells in saved]


def _table(folder: PathLike) -> Table:
    """Read the labels of a samples folder, or a labels file that is named directly."""
    path = Path(folder)
    if not path.exists():
        raise InputError(f"{folder}: no such folder")
    if path.is_dir():
        if not (path / LABELS).exists():
            raise InputError(f"{folder}: the folder has no {LABELS}, which lists each picture as file,x,y")
        return read_table(path / LABELS)
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise InputError(
            f"{folder}: samples are a folder of pictures with a {LABELS}, or a video with --targets"
        )
    return read_table(path)


def _rows(table: Table, columns: Sequence[str]) -> list[Row]:
    """Return the table's rows. Raises an `InputError` if there are none, or a column is missing."""
    rows = list(table.rows(columns))
    if not rows:
        raise InputError(f"{table.path}: there are no rows under the header")
    return rows


def _pictures(table: Table, rows: Sequence[Row], labels: Sequence[object]) -> list[Path]:
    """Return each row's picture path, after checking that it exists and has only one label."""
    paths = [table.path.parent / row.cells["file"].replace("\\", "/") for row in rows]
    first: dict[Path, tuple[Row, object]] = {}
    for row, path, label in zip(rows, paths, labels, strict=True):
        where = f"{table.path}, line {row.line}: {row.cells['file'][:200]!r}"
        if not os.path.isfile(path):
            raise InputError(f"{where}: no such image")
        earlier, earlier_label = first.setdefault(path, (row, label))
        if earlier_label != label:
            raise InputError(f"{where} has another label on line {earlier.line}: delete one of the two")
    return paths


def _one_spelling(names: Sequence[str]) -> list[str]:
    """Return the `names` normalised, with those that differ only in case all spelt like the first of them.

    Spreadsheets autocorrect the case of what is typed.
    """
    first: dict[str, str] = {}
    return [first.setdefault(name.casefold(), name) for name in map(plain, names)]


_Cells = dict[str, str | float]


def _point(target: Sequence[float]) -> _Cells:
    """Return a target as the cells x and y, after checking that it is two finite numbers."""
    if len(target) != 2 or not all(map(math.isfinite, target)):
        raise InputError(f"a sample's target must be two finite numbers, not {target}")
    return {"x": float(target[0]), "y": float(target[1])}


def _names(zone: str, person: str) -> _Cells:
    """Return a zone and a person as normalised cells, after checking that the zone is not empty."""
    if not plain(zone):
        raise InputError("a site sample needs the name of a zone, or none")
    return {"zone": plain(zone), "person": plain(person or "")}


def _write(
    folder: Path, pictures: Iterable[tuple[Bytes, _Cells]], columns: Sequence[str], add: bool
) -> list[tuple[Path, _Cells]]:
    """Save the pictures and then the labels, and return each picture's path with the cells of its row.

    pictures: pairs of an image and its label, as values by column name
    columns: the columns that existing labels must have if the new rows are to join them

    `folder` and `add` are as in `write_samples`. On any failure, the files created so far are deleted.
    """
    labels = folder / LABELS

    def current() -> Table:
        """Return the table that the new rows join: the folder's labels with `add`, or else an empty one."""
        if not (add and labels.exists()):
            return new_table(labels)
        table = read_table(labels)
        list(table.rows(columns))  # This refuses labels of the other kind.
        return table

    current()  # Check the labels before the pictures, which may take a while to come.
    saved: list[tuple[Path, _Cells]] = []
    created: list[Path] = []
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            folder.chmod(0o700)
        names = _free_paths(folder, "{:05}.png")
        for image, cells in pictures:
            saved.append((_create(next(names), _png(image), created), cells))
        if not saved:
            raise InputError(f"{folder}: there are no samples to save")
        text = current().text_with([{"file": path.name, **cells} for path, cells in saved])
        kept = None
        if labels.exists() and not add:
            kept = _create(next(_free_paths(folder, "labels.{}.csv")), labels.read_bytes(), created)
        with replacing(labels) as scratch:
            scratch.chmod(0o600)
            # Without the byte order mark, Excel takes accented names for another encoding.
            scratch.write_text(text, encoding="utf-8" if text.isascii() else "utf-8-sig")
        created.clear()
    except OSError as error:
        raise OutputError(f"{folder}: cannot save the samples: {error.strerror or error}") from error
    finally:
        for path in created:
            path.unlink(missing_ok=True)
    if kept:
        log.info("the earlier photographs are still in %s, listed in %s", folder, kept.name)
    return saved


def _free_paths(folder: Path, pattern: str) -> Iterator[Path]:
    """Yield the paths in `folder` that `pattern` gives for 1, 2, ... and that are not yet taken."""
    paths = (folder / pattern.format(number) for number in itertools.count(1))
    return (path for path in paths if not os.path.lexists(path))


def _create(path: Path, content: bytes, created: list[Path]) -> Path:
    """Write a new private file, note it in `created`, and return its path.

    It is synced to the disk, so that a power cut cannot leave labels that name a lost file.
    """
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        created.append(path)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return path


def _png(image: Bytes) -> bytes:
    """Encode a uint8 grey or BGR picture as PNG, or raise an `InputError`."""
    import cv2

    if image.dtype != np.uint8 or not image.size or not (image.ndim == 2 or image.shape[2:] == (3,)):
        raise InputError(f"a sample must be a grey or BGR uint8 picture, not {image.dtype} {image.shape}")
    return cv2.imencode(".png", image)[1].tobytes()
