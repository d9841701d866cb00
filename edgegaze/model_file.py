"""This module reads and writes model files, which are NumPy archives of named arrays and one JSON header.

docs/data.md specifies the format.
"""

import io
import json
import zipfile
import zlib
from typing import Any, NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.errors import ModelError
from edgegaze.files import PathLike, replacing

FORMAT_VERSION = 4
"""The newest format that can be read. A file is written in the oldest one that can hold its contents."""
MAX_BYTES = 256 * 2**20
"""The limit on a model's uncompressed size, in bytes. Raising it lets a file take more memory."""


class Contents(NamedTuple):
    """The contents of a model file: its kind, JSON settings, named arrays and format version."""

    kind: str
    """`personal` or `site`."""
    settings: dict[str, Any]
    arrays: dict[str, Array]
    version: int = 1


def write(path: PathLike, contents: Contents) -> None:
    """Write `contents` to `path` atomically. The same contents always give the same bytes.

    Raises an `OutputError` if the file cannot be written.
    """
    header = {"format": "edgegaze", "version": contents.version, "kind": contents.kind}
    text = json.dumps(header | {"settings": contents.settings}, allow_nan=False)
    members = {"header": np.frombuffer(text.encode(), np.uint8), **contents.arrays}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, array in members.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w") as member:
                np.save(member, array, allow_pickle=False)


def read(path: PathLike) -> Contents:
    """Return the contents of the model file at `path`.

    It does not check that the arrays' names and shapes make a model. That is left to the caller.

    Raises a `ModelError` if the file is unreadable, damaged, too large or of a newer format, or if an array
    holds a value that is not finite.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ModelError(f"{path}: larger than the {MAX_BYTES >> 20} MB that a model may be")
            # Each member is read whole first, so that its checksum is tested before NumPy parses it.
            arrays = {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
            }
        header = json.loads(arrays.pop("header").tobytes())
        if header["format"] != "edgegaze" or header["version"] < 1:
            raise ValueError("foreign header")
        if header["version"] > FORMAT_VERSION:
            raise ModelError(
                f"{path}: written in format {header['version']} by a newer edgegaze, "
                f"and this one reads up to {FORMAT_VERSION}: upgrade edgegaze"
            )
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("values that are not finite")
        return Contents(str(header["kind"]), dict(header["settings"]), arrays, header["version"])
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror or error}") from error
    except (
        zipfile.BadZipFile, zlib.error, EOFError, KeyError, MemoryError, RuntimeError, TypeError, ValueError,
    ) as error:  # fmt: skip
        raise damaged(path) from error


def damaged(path: PathLike) -> ModelError:
    """Return the error to raise when the file at `path` is damaged or is not a model."""
    return ModelError(f"{path}: damaged, or not an edgegaze model: train it again from its samples")
