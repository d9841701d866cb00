"""This module reads a whole site file, with its source, source options, site model and footfall.

Those four settings are kept out of `Site`, because a source's address may hold a password, and a `Site` is
shown on pages and sent to worker processes.

A *site model* is an optional model that scores each zone from anyone's eyes, fitted to labelled pictures
taken at one site. *Footfall* is the count of passers-by from the Frigate video recorder.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

from edgegaze.audience.footfall import FrigateView
from edgegaze.audience.site import Site, document_of, naming_file, read_site_text, refuse_unknown, site_of
from edgegaze.errors import InputError
from edgegaze.sources import settings
from edgegaze.sources.settings import ANY_SOURCE, SourceOptions

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SWITCHES = "crop_view", "hflip", "vflip"


@dataclass(frozen=True)
class SiteFile:
    """The whole content of a site file.

    path:     where it was read from
    site:     the camera's geometry, the zones, the masks and the thresholds
    source:   `camera.source` as it was written, with any `${NAME}` not yet filled in
    options:  the source's settings
    model:    the path of a site model, if any
    footfall: the Frigate camera that counts passers-by, if any
    """

    path: Path
    site: Site
    source: str | None = field(repr=False)
    options: SourceOptions
    model: Path | None
    footfall: FrigateView | None

    def address(self) -> str:
        """Return `camera.source` ready to be opened, with each `${NAME}` filled in from the environment.

        A path is taken from the site file's folder. Raises `InputError` if the key or a variable is missing.
        """
        with naming_file(self.path):
            if not self.source:
                raise InputError('camera.source is missing: under [camera], add a line like source = "usb"')
            if whole := _VARIABLE.fullmatch(self.source):
                return _variable(whole[1])
            # Encoded, so that a password may hold signs that mean something in an address.
            source = _VARIABLE.sub(lambda name: quote(os.fsencode(_variable(name[1])), ""), self.source)
        beside = self.path.parent / os.path.expanduser(source)
        return str(beside) if os.path.exists(beside) and source not in ("picamera", "usb") else source

    def options_for(self, source: str | None, given: SourceOptions) -> SourceOptions:
        """Return the file's source settings, overruled by those that are `given` on the command line.

        A `source` that replaces the file's own, such as a recording of the camera, takes only the settings
        that turn and shape the picture.
        """
        is_replaced = source is not None and self.source not in (None, source)
        own = {key: value for key, value in self.options.items() if key in ANY_SOURCE or not is_replaced}
        asked = {key: value for key, value in given.items() if value is not None and value is not False}
        return cast(SourceOptions, own | asked)


def is_site_file(argument: str) -> bool:
    """Return whether an argument of `watch` names a site file, and not a source."""
    return argument.lower().endswith(".toml") and "://" not in argument


def read_site_file(path: Path) -> SiteFile:
    """Read a site file. A mistake in it raises `InputError`, which names the key."""
    return parse_site_file(read_site_text(path), path)


def parse_site_file(text: str, path: Path) -> SiteFile:
    """Return the `SiteFile` that the TOML `text` describes. A mistake raises an `InputError`.

    `path` names the file in messages, and a relative `camera.model` is taken from its folder.
    """
    with naming_file(path):
        document = document_of(text)
        site, camera = site_of(document), document.get("camera", {})
        model = _text(camera, "model", "camera")
        return SiteFile(
            path,
            site,
            _text(camera, "source", "camera"),
            _options(camera),
            path.parent / os.path.expanduser(model) if model else None,
            _footfall(document["footfall"]) if "footfall" in document else None,
        )


def _variable(name: str) -> str:
    """Return the value of an environment variable. Raises an `InputError` if it is empty or not set."""
    if not (value := os.environ.get(name)):
        raise InputError(f"camera.source needs the environment variable {name}, which is empty or not set")
    return value


def _text(table: dict[str, Any], key: str, where: str) -> str | None:
    """Return the text under `key`, or None if it is absent. `where` names the `table` in messages.

    Raises an `InputError` unless it is one line of text or an integer. The error never quotes the value,
    which may be a password.
    """
    if key not in table:
        return None
    value = str(table[key]) if type(table[key]) is int else table[key]
    if not isinstance(value, str) or not value.strip() or not value.strip().isprintable():
        raise InputError(f"{where}.{key} must be one line of text in quotes")
    return value.strip()


def _options(camera: dict[str, Any]) -> SourceOptions:
    """Return the checked source settings among the keys of the table [camera]."""
    given = {key: value for key, value in camera.items() if key in SourceOptions.__annotations__}
    for key, value in given.items():
        if "://" in str(value):  # Later messages would quote it, password and all.
            raise InputError(f"camera.{key} cannot be an address")
        # Unchecked, the text "false" would turn a switch on, and the boolean true would pass for the number
        # 1.
        if isinstance(value, bool) != (key in _SWITCHES):
            kind = "must be true or false, without quotes" if key in _SWITCHES else "cannot be true or false"
            raise InputError(f"camera.{key} {kind}")
        if isinstance(value, str) and key not in settings.TEXT_PARSERS:
            raise InputError(f"camera.{key} must be a number, without quotes")
    try:
        options = settings.parsed(given, prefix="")
        settings.check(options)
    except InputError as error:
        raise InputError(f"camera.{error}") from error
    return options


def _footfall(table: object) -> FrigateView:
    """Return the Frigate view that the table [footfall] names."""
    if not isinstance(table, dict):
        raise InputError("footfall must be a table: write its keys under the heading [footfall]")
    refuse_unknown(table, FrigateView._fields, "footfall.")
    if "camera" not in table:
        raise InputError("footfall.camera is missing")
    names: dict[str, Any] = {key: _text(table, key, "footfall") for key in table}
    return FrigateView(**names)
