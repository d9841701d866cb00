"""Changing the zones and masks of a site.toml from a draft, and nothing else in it."""

import logging
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from edgegaze.audience.attention import zones
from edgegaze.audience.observer import Observer
from edgegaze.audience.site import CAMERA_ZONE, Site, parse_site, read_site_text, site_of
from edgegaze.errors import InputError, OutputError
from edgegaze.files import replacing
from edgegaze.web.channel import Message

log = logging.getLogger(__name__)

DEFAULT_FILE = Path("site.toml")
_SECTION = re.compile(r"(?m)^((?:[ \t]*(?:#.*)?\n)*)(?=[ \t]*\[|\Z)")
"""Given the whole file, tomlkit would gather scattered zones, and put a new key under the next table's
comments. So each table is edited alone, and so are the comments between them."""


class Editor:
    """A draft is `zone` and `mask` as in the file. A table's `was` is its number there, if it has one."""

    def __init__(self, config: Path | None, site: Site, observe: Callable[[Site], Observer]) -> None:
        self.site, self._observe = site, observe
        self._path, self._has_file = config or DEFAULT_FILE, config is not None
        self._reminder = "" if config else f" From now on, start watch with --config {DEFAULT_FILE}."
        for warning in self._unused():
            log.warning("%s", warning)

    def message(self) -> Message:
        tables = {"zone": self.site.zones, "mask": self.site.masks}
        return {
            "type": "site",
            "tables": {
                key: [
                    asdict(each) | {"was": was} for was, each in enumerate(found) if each is not CAMERA_ZONE
                ]
                for key, found in tables.items()
            },
            "warnings": [*self._unused(), *zones.warnings(self.site)],
        }

    def check(self, draft: Any) -> list[str]:
        """The warnings that it would earn."""
        return [*self._unused(), *zones.warnings(self._drafted(draft))]

    def save(self, draft: Any, base: Any) -> tuple[Observer, str]:
        """`base` is what the draft began as. Returns the new site's observer, and what to tell the user."""
        path, drafted = self._path, self._drafted(draft)
        if base != self.message()["tables"]:
            raise InputError("Another page has saved since. Discard your changes to see what it saved.")
        if unused := self._unused():
            raise InputError(unused[0])
        text = read_site_text(path) if path.exists() else ""
        if parse_site(text, path) != self.site:
            raise InputError(f"{path} was changed by hand. Start watch again, so that no change is lost.")
        site = None
        with suppress(TOMLKitError, InputError):
            text = _edited(text, draft, drafted)
            site = parse_site(text, path)
        if not site or (set(site.zones), set(site.masks)) != (set(drafted.zones), set(drafted.masks)):
            raise InputError(f"{path} is laid out in a way that the page cannot change. Edit it by hand.")
        observer = self._observe(site)
        earlier = _replace(path, text)
        self.site, self._has_file = site, True
        told = f"Saved {path}, which is now in use." + f" The earlier file is {earlier}." * bool(earlier)
        log.info("%s", told + self._reminder)
        return observer, told + self._reminder

    def _unused(self) -> list[str]:
        """A warning, if there is a file that watch was not given."""
        if self._has_file or not self._path.exists():
            return []
        return [f"{self._path} is not in use, and cannot be saved: start watch with --config {self._path}"]

    def _drafted(self, draft: Any) -> Site:
        try:
            tables = {
                key: [{name: value for name, value in each.items() if name != "was"} for each in draft[key]]
                for key in ("zone", "mask")
            }
        except (AttributeError, KeyError, TypeError):
            raise InputError("a draft has the lists zone and mask") from None
        site = site_of(tables)
        return replace(self.site, zones=site.zones, masks=site.masks)


def _edited(text: str, draft: Message, drafted: Site) -> str:
    """The file with the draft's tables and no others. New ones go to its end."""
    mark, ending = "\ufeff" * text.startswith("\ufeff"), "\r\n" if "\r\n" in text else "\n"
    sections, added = _SECTION.split(text.removeprefix(mark).replace(ending, "\n")), []
    for key, wanted in (("zone", drafted.zones), ("mask", drafted.masks)):
        entries = [(values.get("was"), each) for values, each in zip(draft[key], wanted, strict=False)]
        kept, numbers = {was: each for was, each in entries if isinstance(was, int)}, count()
        new = [_new_table(asdict(each)) for was, each in entries if not isinstance(was, int)]
        for index, section in enumerate(sections):
            document = tomlkit.parse(section)
            tables, gone = document.get(key, ()), []
            for place, table in enumerate(tables):
                if each := kept.get(next(numbers)):
                    table.update({name: at for name, at in asdict(each).items() if table.get(name, 0) != at})
                else:
                    gone.append(place)
            if isinstance(tables, Array):  # They are all on one line, as zone = [{...}, {...}].
                for place in reversed(gone):
                    del tables[place]
                tables.extend(new)
                new, gone = [], []
            sections[index] = "" if gone else document.as_string()
        added += [tomlkit.dumps({key: [values]}) for values in new]
    whole = "".join(sections)
    if added:
        whole = "\n".join([whole.rstrip("\n") + "\n", *added]).lstrip("\n")
    return mark + whole.replace("\n", ending)


def _replace(path: Path, text: str) -> Path | None:
    """Returns where the earlier file is kept, if there was one: site.toml.1, then site.toml.2, and so on."""
    earlier = None
    if path.exists() and not path.stat().st_mode & 0o222:
        raise OutputError(f"{path}: cannot write: it is read-only")
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())
        if path.exists() and path.stat().st_size:
            names = (path.with_name(f"{path.name}.{number}") for number in count(1))
            earlier = next(name for name in names if not name.exists())
            shutil.copy2(path, earlier)
    return earlier


def _new_table(values: Message) -> Message:
    return {name: value for name, value in values.items() if value or name not in ("z", "depth")}
