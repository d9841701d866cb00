"""This module defines a site, which is a camera and the zones around it, and reads it from site.toml.

Places are in metres from the camera's lens, as someone who faces the wall sees them: x to their right, y up,
z out of the wall toward them.

A *zone* is a named box in the room that people may look at. A *visit* is one face's stay in view, and a
*poster* is a face that does not move, and is not counted.
"""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from edgegaze.errors import InputError
from edgegaze.files import PathLike
from edgegaze.sources.settings import SourceOptions

MAX_BYTES = 100_000
"""The largest site file that is read, in bytes. Raising it admits larger files."""
MAX_ZONES = 32
"""The most zones in a site or a site model. Raising it admits more, each of which is tested for every
face."""
MAX_NAME = 60
"""The most characters in the name of a zone or a camera. Raising it also changes long default camera ids."""
NO_ZONE = "none"
"""In site samples, the label of a face that looks at no zone."""
SOURCE_KEYS = "source", "model", *SourceOptions.__annotations__
"""The keys under [camera] that are no part of a `Site`. `site_file` reads them, and the table [footfall]."""
_LOGIN = re.compile(r"://\S*(@|=)")
"""Matches an address with a user name or a query value, either of which may hold a password."""


def _number(low: float, high: float, unit: str, default: Any = MISSING) -> Any:
    """Return a dataclass field whose value `_Checked` confines to `low` to `high`. `unit` is for messages."""
    return field(default=default, metadata={"range": (low, high, unit)})


@dataclass(frozen=True)
class _Checked:
    """The base of the settings' dataclasses, which checks their fields on construction.

    A field made by `_number` must be a number in its range, and any other must be a valid name. A field whose
    default is None may be None. Raises an `InputError` otherwise.
    """

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is None and each.default is None:
                continue
            if "range" not in each.metadata:
                object.__setattr__(self, each.name, checked_name(each.name, value))
                continue
            low, high, unit = each.metadata["range"]
            if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
                raise InputError(
                    f"{each.name} must be a number from {low:g} to {high:g} ({unit}), not {_shown(value, 40)}"
                )


def _shown(value: object, letters: int) -> str:
    """Return a wrong `value` as an error message quotes it, cut to `letters` characters.

    An address is never quoted, because it may hold a password.
    """
    return "an address" if "://" in repr(value) else repr(value)[:letters]


def checked_name(key: str, value: object) -> str:
    """Return `value` as a name, in Unicode form NFC and with its white space collapsed.

    Raises an `InputError` that names the setting `key` if the value is not text of 1 to `MAX_NAME`
    characters, has a control character, or is an address that may hold a login.
    """
    name = unicodedata.normalize("NFC", " ".join(value.split())) if isinstance(value, str) else ""
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(each) in ("Cc", "Cs") for each in name):
        raise InputError(
            f"{key} must be text in quotes, of 1 to {MAX_NAME} characters, not {_shown(value, 70)}"
        )
    if _LOGIN.search(name):
        raise InputError(f"{key} is a name, which anyone may be shown, and cannot be an address")
    return name


@dataclass(frozen=True)
class Camera(_Checked):
    """The camera's optics and mounting, from the table [camera].

    id:              its name in topics, databases and reports, or None for a default
    field_of_view:   degrees across the picture's width
    tilt:            degrees from level, negative down
    pan:             degrees from straight out of the wall, positive toward +x
    min_eye_spacing: pixels between the eyes of the smallest faces that are sought. Raising it saves time.

    Raises an `InputError` for a value of the wrong type or out of range, as do the other tables.
    """

    id: str | None = None
    field_of_view: float = _number(5, 150, "degrees across the picture's width", 65)
    tilt: float = _number(-80, 80, "degrees, negative down", 0)
    pan: float = _number(-90, 90, "degrees, positive toward +x", 0)
    min_eye_spacing: float = _number(6, 200, "pixels", 12)


@dataclass(frozen=True)
class Zone(_Checked):
    """A box in the room that people may look at, from a table [[zone]].

    name:                 its name in events and reports
    x, y, z:              its centre, in metres from the lens
    width, height, depth: its size along x, y and z, in metres
    """

    name: str
    x: float = _number(-100, 100, "metres")
    y: float = _number(-100, 100, "metres")
    width: float = _number(0, 50, "metres")
    height: float = _number(0, 50, "metres")
    z: float = _number(-100, 100, "metres", 0)
    depth: float = _number(0, 50, "metres", 0)


@dataclass(frozen=True)
class Mask(_Checked):
    """A rectangle of the picture in which faces are ignored. Its edges are fractions from 0 to 1."""

    left: float = _number(0, 1, "fractions of the picture's width")
    top: float = _number(0, 1, "fractions of the picture's height")
    right: float = _number(0, 1, "fractions of the picture's width")
    bottom: float = _number(0, 1, "fractions of the picture's height")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.right <= self.left or self.bottom <= self.top:
            raise InputError("right must be greater than left, and bottom greater than top")


@dataclass(frozen=True)
class Counting(_Checked):
    """The thresholds for counting, from the table [counting].

    min_look:         seconds that a look must last. Raising it drops short glances.
    forget_after:     seconds unseen that end a visit. Raising it bridges longer occlusions.
    poster_after:     seconds without movement that make a face a poster. Raising it keeps motionless people
                      longer.
    viewing_distance: metres from which the zones are checked for being distinguishable
    eyes_from:        pixels between the eyes from which the gaze decides. Raising it leaves more to the head.
    """

    min_look: float = _number(0.1, 60, "seconds", 0.5)
    forget_after: float = _number(0.5, 30, "seconds", 2)
    poster_after: float = _number(5, 3600, "seconds", 120)
    viewing_distance: float = _number(0.3, 50, "metres", 2.5)
    eyes_from: float = _number(10, 10_000, "pixels between the eyes", 10)


@dataclass(frozen=True)
class Storage(_Checked):
    """The table [storage]. Visits older than `keep_days` days are erased, and None keeps them for ever."""

    keep_days: float | None = _number(1, 36500, "days", None)


CAMERA_ZONE = Zone("camera", 0, 0, 0, 0)
"""The only zone of a site that names none: a point at the lens."""


@dataclass(frozen=True)
class Site:
    """A camera, its zones and masks, and the settings for counting and storage.

    Raises an `InputError` for more than `MAX_ZONES` zones, or for a zone whose name is `none` or is repeated,
    ignoring case.
    """

    camera: Camera = field(default_factory=Camera)
    zones: tuple[Zone, ...] = (CAMERA_ZONE,)
    masks: tuple[Mask, ...] = ()
    counting: Counting = field(default_factory=Counting)
    storage: Storage = field(default_factory=Storage)

    def __post_init__(self) -> None:
        if len(self.zones) > MAX_ZONES:
            raise InputError(f"zone: {len(self.zones)} zones, where {MAX_ZONES} are the most")
        names = [zone.name.casefold() for zone in self.zones]
        for number, name in enumerate(names):
            if name == NO_ZONE or name in names[:number]:
                cause = "means no zone" if name == NO_ZONE else "is taken"
                raise InputError(
                    f"zone[{number + 1}].name {self.zones[number].name!r} {cause}: choose another"
                )

    def is_masked(self, pixel: complex, shape: tuple[int, ...]) -> bool:
        """Return whether the `pixel` x + iy of a picture of `shape` (height, width) lies under a mask."""
        across, down = pixel.real / shape[1], pixel.imag / shape[0]
        return any(m.left <= across <= m.right and m.top <= down <= m.bottom for m in self.masks)


def load_site(path: PathLike) -> Site:
    """Return the site that the file at `path` describes.

    A mistake raises an `InputError` that names the key.
    """
    return parse_site(read_site_text(path), path)


def read_site_text(path: PathLike) -> str:
    """Return the text of the site file at `path`.

    Raises an `InputError` if it cannot be read, is larger than `MAX_BYTES` or is not UTF-8.
    """
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path}: larger than the {MAX_BYTES // 1000} KB that a configuration may be")
        return content.decode()
    except OSError as error:
        raise InputError(f"{path}: cannot read the configuration: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text: save it as UTF-8") from error


def parse_site(text: str, path: PathLike) -> Site:
    """Return the site that the TOML `text` describes. A mistake raises an `InputError` that names `path`."""
    with naming_file(path):
        return site_of(document_of(text))


@contextmanager
def naming_file(path: PathLike) -> Iterator[None]:
    """Begin the message of any `InputError` with the site file that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def document_of(text: str) -> dict[str, Any]:
    """Return the tables in a site file's text. Raises `InputError` if it is not TOML."""
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}{_quoted_line(text, str(error))}") from error


def site_of(document: dict[str, Any]) -> Site:
    """Return the site that a parsed TOML `document` describes. A mistake raises an `InputError`."""
    refuse_unknown(document, ["camera", "zone", "mask", "counting", "storage", "footfall"], "")
    return Site(
        _table(Camera, document.get("camera", {}), "camera", SOURCE_KEYS),
        _tables(Zone, document, "zone") or (CAMERA_ZONE,),
        _tables(Mask, document, "mask"),
        _table(Counting, document.get("counting", {}), "counting"),
        _table(Storage, document.get("storage", {}), "storage"),
    )


Table = TypeVar("Table", bound=_Checked)


def _table(kind: type[Table], values: object, where: str, others: Sequence[str] = ()) -> Table:
    """Build a `kind` from one TOML table. `where` names it in messages, and the keys `others` are skipped."""
    if not isinstance(values, dict):
        raise InputError(f"{where} must be a table: write its keys under a heading in brackets")
    refuse_unknown(values, [*(each.name for each in fields(kind)), *others], f"{where}.")
    values = {key: value for key, value in values.items() if key not in others}
    # A zone with a depth may lie flat on a side wall, so its width is optional.
    if kind is Zone and "depth" in values:
        values = {"width": 0} | values
    for each in fields(kind):
        if each.default is MISSING and each.name not in values:
            raise InputError(f"{where}.{each.name} is missing")
    try:
        return kind(**values)
    except InputError as error:
        raise InputError(f"{where}.{error}") from error


def _tables(kind: type[Table], document: dict[str, Any], key: str) -> tuple[Table, ...]:
    """Build a `kind` from each table in the document's list `key`."""
    tables = document.get(key, [])
    if not isinstance(tables, list):
        raise InputError(f"{key} must be a list: start each one with [[{key}]], in double brackets")
    return tuple(_table(kind, values, f"{key}[{number}]") for number, values in enumerate(tables, 1))


def refuse_unknown(values: dict[str, Any], known: Sequence[str], prefix: str) -> None:
    """Raise `InputError` for a key of a table that is not `known`. `prefix` names the table."""
    for key in values:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, 1)
            hint = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"
            if key in SOURCE_KEYS:
                hint = "move it under [camera]"
            elif key.lower().startswith(("pass", "user")):
                hint = 'give the login in camera.source, like "rtsp://user:${DOOR_PASSWORD}@host/path"'
            raise InputError(f"{prefix}{key:.60} is not a setting: {hint}")


def _quoted_line(text: str, message: str) -> str:
    """Return a suffix for the TOML parser's error `message` that quotes the faulty line of `text`.

    The quotation shows the key and any invisible character. In a file that mentions a source or a password, a
    broken line may be part of the secret, so a hint replaces it unless it sets a numeric key. Returns an
    empty string if the message names no line.
    """
    number = message.rpartition("(at line ")[2].partition(",")[0]
    if not number.isdigit():
        return ""
    whole = text.removeprefix("\ufeff").split("\n")[int(number) - 1]
    line = whole.strip()
    key = line.partition("=")[0].strip()
    tables = Camera, Zone, Mask, Counting, Storage
    is_number = any(each.name == key and each.metadata for table in tables for each in fields(table))
    if re.search("source|pass|://", text, re.IGNORECASE) and not (is_number and line.count("=") == 1):
        column = int(re.findall(r"column (\d+)", message)[-1])
        sign = whole[column - 1 : column] or " "
        # The categories are unusual spaces, control and format characters, and curly quotation marks.
        is_odd = sign == "`" or (sign != " " and unicodedata.category(sign) in ("Zs", "Cc", "Cf", "Pi", "Pf"))
        hint = f"remove or retype its {sign!r}" if is_odd else "check its quotes"
        return f": the line is not shown, since it may hold a password: {hint}"
    return f": {line!r:.80}"
