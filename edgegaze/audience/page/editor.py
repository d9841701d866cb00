"""The page's changes to the zones and masks: checking a draft, and saving it."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from tomlkit.exceptions import TOMLKitError

from edgegaze.audience.attention import zones
from edgegaze.audience.observer import Observer
from edgegaze.audience.setup import saving
from edgegaze.audience.site import CAMERA_ZONE, Mask, Site, Zone, parse_site, read_site_text, site_of
from edgegaze.errors import InputError
from edgegaze.web.channel import Message

log = logging.getLogger(__name__)

DEFAULT_FILE = Path("site.toml")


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
        stored = parse_site(text, path)
        if (stored.zones, stored.masks) != (self.site.zones, self.site.masks):
            raise InputError(f"{path} was changed by hand. Start watch again, so that no change is lost.")
        site = None
        with suppress(TOMLKitError, InputError):
            text = saving.edited(
                text, _entries(draft["zone"], drafted.zones), _entries(draft["mask"], drafted.masks)
            )
            site = parse_site(text, path)
        if not site or (set(site.zones), set(site.masks)) != (set(drafted.zones), set(drafted.masks)):
            raise InputError(f"{path} is laid out in a way that the page cannot change. Edit it by hand.")
        observer = self._observe(site)
        earlier = saving.save(path, text)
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


def _entries(drafted: list[Message], tables: Sequence[Zone | Mask]) -> list[saving.Entry]:
    numbers = (values.get("was") for values in drafted)
    return [(was if isinstance(was, int) else None, each) for was, each in zip(numbers, tables, strict=False)]
