"""This module replaces the zones and masks in a site file's text, and changes nothing else in it."""

import re
from itertools import count

import tomlkit
from tomlkit.items import Array

from edgegaze.audience.setup.merging import Table, Tables

_SECTION = re.compile(r"(?m)^((?:[ \t]*(?:#.*)?\n)*)(?=[ \t]*\[|\Z)")
"""Splits a file into sections, which are its tables and the runs of comments and blank lines between them.
Each section is edited alone, because tomlkit, given the whole file, would gather scattered zones and put a
new key under the next table's comments."""
_HEADING_COMMENT = re.compile(r"(?m)(?:^[ \t]*#.*\n)+\Z")
"""The comment lines at a section's end, which stand directly above the next table."""
_TRAILING_COMMENT = re.compile(r"\A(?:[ \t]*#.*\n)+(?=[ \t]*\n)")
"""The comment lines at a section's start, up to a blank line, which belong to the table above."""


def rewritten(text: str, wanted: Tables) -> str:
    """Return a site file's `text` with the `wanted` zones and masks and no others.

    A table's `was` is its index in the file, and new tables go to the end. Removing a table also removes the
    comments that touch it.
    """
    # The file keeps its byte order mark and its line endings.
    mark, ending = "\ufeff" * text.startswith("\ufeff"), "\r\n" if "\r\n" in text else "\n"
    sections = [each for each in _SECTION.split(text.removeprefix(mark).replace(ending, "\n")) if each]
    added = []
    for kind, entries in wanted.items():
        kept, numbers = {each["was"]: each for each in entries if "was" in each}, count()
        new = [_new_table(each) for each in entries if "was" not in each]
        for index, section in enumerate(sections):
            document = tomlkit.parse(section)
            tables, gone = document.get(kind, ()), []
            for place, table in enumerate(tables):
                if each := kept.get(next(numbers)):
                    table.update(
                        {key: at for key, at in each.items() if key != "was" and table.get(key, 0) != at}
                    )
                else:
                    gone.append(place)
            if isinstance(tables, Array):  # They are all on one line, as zone = [{...}, {...}].
                for place in reversed(gone):
                    del tables[place]
                tables.extend(new)
                new, gone = [], []
            sections[index] = document.as_string()
            if gone:
                _remove(sections, index)
        added += [tomlkit.dumps({kind: [values]}) for values in new]
    whole = "".join(sections)
    if added:
        whole = "\n".join([whole.rstrip("\n") + "\n", *added]).lstrip("\n")
    return mark + whole.replace("\n", ending)


def _remove(sections: list[str], index: int) -> None:
    """Empty a table's section, and take its comments out of its neighbours."""
    sections[index] = ""
    if index:
        sections[index - 1] = _HEADING_COMMENT.sub("", sections[index - 1])
    if index + 1 < len(sections):
        after, before = _TRAILING_COMMENT.sub("", sections[index + 1]), "".join(sections[:index])
        sections[index + 1] = after.lstrip("\n") if not before or before.endswith("\n\n") else after


def _new_table(values: Table) -> Table:
    """Return a new table's values without `z` and `depth` where they are 0, their default."""
    return {name: value for name, value in values.items() if value or name not in ("z", "depth")}
