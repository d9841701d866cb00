"""This module checks a page's draft of the zones and masks, and saves it in the site file.

A *zone* is a named box in the room that people may look at, and a *mask* is a rectangle of the picture in
which faces are ignored. A *table* is the dictionary of one zone or mask, as in the TOML file. A *draft* is a
page's unsaved tables, and its *base* is the saved tables that it began as.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

from tomlkit.exceptions import TOMLKitError

from edgegaze.audience.attention import zones
from edgegaze.audience.observer import Observer
from edgegaze.audience.setup.merging import Merged, Side, Tables, merge
from edgegaze.audience.setup.rewriting import rewritten
from edgegaze.audience.site import CAMERA_ZONE, Site, checked_name, parse_site, read_site_text, site_of
from edgegaze.audience.site_file import SiteFile, parse_site_file
from edgegaze.errors import InputError, OutputError
from edgegaze.files import replacing
from edgegaze.web.channel import Message

log = logging.getLogger(__name__)

DEFAULT_FILE = Path("site.toml")


class ConflictError(InputError):
    """A merge conflict: the draft changes something that has since been changed in the file too."""


class Editor:
    """Checks drafts of a site's zones and masks, and merges them into its file.

    A draft has the lists `zone` and `mask`, as the file does, and its base is the tables that it began as. A
    drafted table's `was` is its index in the base, unless it is new.

    config:  the site file, or None if `watch` has none, in which case saving creates `DEFAULT_FILE`
    site:    the site in use
    observe: makes the observer of a site
    """

    def __init__(self, config: Path | None, site: Site, observe: Callable[[Site], Observer]) -> None:
        self.site, self._observe = site, observe
        self._path, self._has_file = config or DEFAULT_FILE, config is not None
        self._reminder = "" if config else f" From now on, start watch with --config {DEFAULT_FILE}."
        self._at_start = _fixed_settings(self._read()[1])
        for warning in self._unused():
            log.warning("%s", warning)

    def message(self) -> Message:
        """Return the zones and masks that are in use, and their warnings, for the pages."""
        warnings = [*self._unused(), *zones.warnings(self.site)]
        return {"type": "site", "tables": _tables_of(self.site), "warnings": warnings}

    def check(self, draft: Any, base: Any) -> Message:
        """Return a message with the `warnings` about a `draft`. Raises an `InputError` if it is invalid.

        If the file's tables are no longer the `base` and nothing clashes, the answer also holds a new `base`,
        and the `draft` merged with it.
        """
        site = self._read()[1].site
        merged, saved = _merged(draft, base, site), _tables_of(site)
        answer: Message = {"warnings": [*self._unused(), *zones.warnings(_with_tables(site, merged.tables))]}
        if saved != base and not merged.clashes:
            answer |= {"draft": merged.tables, "base": saved}
        return answer

    def check_name(self, typed: Any, draft: Any) -> str:
        """Return the zone name `typed` as it would be saved.

        Raises an `InputError` if a zone of that name could not join the `draft`.
        """
        tables = _checked(draft)
        try:
            name = checked_name("The name", typed)
        # The advice to use quotes applies to the site file, not to a name typed on the page.
        except InputError as error:
            raise InputError(str(error).replace(" in quotes,", "")) from None
        if all(zone["name"].casefold() != name.casefold() for zone in tables["zone"]):
            tables["zone"].append(asdict(CAMERA_ZONE) | {"name": name})
        try:
            _with_tables(self.site, tables)
        except InputError as error:
            raise InputError(str(error).replace(f"zone[{len(tables['zone'])}].name", "The name")) from None
        return name

    def save(self, draft: Any, base: Any, prefer: Side | None = None) -> tuple[Observer, str]:
        """Merge a draft into the current file, and return the new observer and a message for the user.

        draft:  the page's tables
        base:   the tables that the draft began as
        prefer: the side that wins a conflict: `mine` is the draft, and `theirs` the file

        The earlier file is kept under a numbered name. Raises a `ConflictError` for a conflict without
        `prefer`, an `InputError` if the draft is invalid or the file cannot be edited, and an `OutputError`
        if it cannot be written.
        """
        if unused := self._unused():
            raise InputError(unused[0])
        path, (text, file) = self._path, self._read()
        merged = _merged(draft, base, file.site, prefer or "mine")
        if merged.clashes and not prefer:
            raise ConflictError(f"{path} has been changed meanwhile: {'; '.join(merged.clashes)}.")
        wanted, site = _with_tables(file.site, merged.tables), None
        with suppress(TOMLKitError, InputError):
            text = rewritten(text, merged.tables)
            site = parse_site(text, path)
        if not site or (set(site.zones), set(site.masks)) != (set(wanted.zones), set(wanted.masks)):
            raise InputError(f"{path} is laid out in a way that the page cannot change. Edit it by hand.")
        observer = self._observe(site)
        earlier = _replace(path, text)
        told = f"Saved {path}, which is now in use." + f" The earlier file is {earlier}." * bool(earlier)
        told += self._about_hand_edits(file) + self._reminder
        self.site, self._has_file = site, True
        log.info("%s", told)
        return observer, told

    def _read(self) -> tuple[str, SiteFile]:
        """Return the file's current text and its parsed content.

        A file that is not in use counts as empty.
        """
        text = read_site_text(self._path) if self._has_file else ""
        return text, parse_site_file(text, self._path)

    def _about_hand_edits(self, file: SiteFile) -> str:
        """Return sentences about the hand edits in `file` that a save alone does not deal with, or "".

        A changed camera angle means that zones must be surveyed again, and some settings need a restart.
        """
        told = ""
        moved = [
            f"camera.{key}"
            for key in ("tilt", "pan", "field_of_view")
            if getattr(file.site.camera, key) != getattr(self.site.camera, key)
        ]
        if moved:
            told += f" The edit of {' and '.join(moved)} moves every look: find surveyed zones again."
        if waiting := [key for key, value in _fixed_settings(file).items() if value != self._at_start[key]]:
            told += f" The edit of {' and '.join(waiting)} takes effect when watch next starts."
        return told

    def _unused(self) -> list[str]:
        """Return a list of one warning if site.toml exists but `watch` was not given it, or else of none."""
        if self._has_file or not self._path.exists():
            return []
        return [f"{self._path} is not in use, and cannot be saved: start watch with --config {self._path}"]


def _fixed_settings(file: SiteFile) -> dict[str, object]:
    """Return the settings that are read only when watch starts, by the names that users know."""
    return {
        "camera.id": file.site.camera.id,
        "the source": (file.source, file.options),
        "camera.model": file.model,
        "[footfall]": file.footfall,
        "[storage]": file.site.storage,
    }


def _tables_of(site: Site) -> Tables:
    """Return a site's zones and masks as tables, each with its index as `was`, without the default zone."""
    return {
        kind: [asdict(each) | {"was": was} for was, each in enumerate(found) if each is not CAMERA_ZONE]
        for kind, found in (("zone", site.zones), ("mask", site.masks))
    }


def _with_tables(site: Site, tables: Tables) -> Site:
    """Return `site` with the zones and masks of `tables`. Raises an `InputError` if they are invalid."""
    plain = {
        kind: [{key: value for key, value in each.items() if key != "was"} for each in tables[kind]]
        for kind in ("zone", "mask")
    }
    drafted = site_of(plain)
    return replace(site, zones=drafted.zones, masks=drafted.masks)


def _checked(given: Any) -> Tables:
    """Return a page's tables with every key filled in. Raises an `InputError` if they are invalid."""
    try:
        tables = _tables_of(_with_tables(Site(), given))
    except (AttributeError, KeyError, TypeError):
        raise InputError("a draft has the lists zone and mask") from None
    for kind, found in tables.items():
        for table, original in zip(found, given[kind], strict=True):
            table["was"] = original.get("was")
            if not isinstance(table["was"], int):
                del table["was"]
    return tables


def _merged(draft: Any, base: Any, site: Site, prefer: Side = "mine") -> Merged:
    """Check a page's `draft` and `base`, and merge them with the tables of the saved `site`."""
    return merge(_checked(base), _checked(draft), _tables_of(site), prefer)


def _replace(path: Path, text: str) -> Path | None:
    """Write the file, and return where the earlier one is kept, if any: site.toml.1, then .2 and so on.

    Raises an `OutputError` if the file is read-only.
    """
    earlier = None
    if path.exists() and not path.stat().st_mode & 0o222:
        raise OutputError(f"{path}: cannot write: it is read-only")
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())
        if path.exists() and path.stat().st_size:
            names = (path.with_name(f"{path.name}.{number}") for number in count(1))
            earlier = next(name for name in names if not name.exists())
            # The backup is private, as it may hold a password and a user who protects the file may overlook
            # it.
            earlier.touch(0o600, exist_ok=False)
            earlier.write_bytes(path.read_bytes())
    return earlier
