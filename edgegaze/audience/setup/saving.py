"""Changing the zones and masks of a site.toml, and nothing else in it."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from itertools import count
from pathlib import Path

import tomlkit
from tomlkit.items import Array

from edgegaze.audience.site import Mask, Zone
from edgegaze.errors import OutputError
from edgegaze.files import replacing

Entry = tuple[int | None, Zone | Mask]
"""A table's number in the file, from 0, or None if it is new; and what it should hold."""
_SECTION = re.compile(r"(?m)^((?:[ \t]*(?:#.*)?\n)*)(?=[ \t]*\[|\Z)")
"""Given the whole file, tomlkit would gather scattered zones, and put a new key under the next table's
comments. So each table is edited alone, and so are the comments between them."""


def edited(text: str, zones: Sequence[Entry], masks: Sequence[Entry]) -> str:
    """The file with these tables and no others. New ones go to its end."""
    mark, ending = "\ufeff" * text.startswith("\ufeff"), "\r\n" if "\r\n" in text else "\n"
    sections = _SECTION.split(text.removeprefix(mark).replace(ending, "\n"))
    added = []
    for key, entries in (("zone", zones), ("mask", masks)):
        kept, numbers = dict(entries), count()
        new = [_values(each) for number, each in entries if number is None]
        for index, section in enumerate(sections):
            document = tomlkit.parse(section)
            tables, gone = document.get(key, ()), []
            for place, table in enumerate(tables):
                if (wanted := kept.get(next(numbers))) is None:
                    gone.append(place)
                else:
                    table.update(
                        {name: at for name, at in asdict(wanted).items() if table.get(name, 0) != at}
                    )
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


def save(path: Path, text: str) -> Path | None:
    """Returns where the earlier file is kept, if there was one: site.toml.1, then site.toml.2, and so on."""
    earlier = None
    if path.exists() and not path.stat().st_mode & 0o222:
        raise OutputError(f"{path}: cannot write: it is read-only")
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())
        if path.exists():
            names = (path.with_name(f"{path.name}.{number}") for number in count(1))
            earlier = next(name for name in names if not name.exists())
            shutil.copy2(path, earlier)
    return earlier


def _values(table: Zone | Mask) -> dict[str, object]:
    return {name: value for name, value in asdict(table).items() if value or name not in ("z", "depth")}
