"""This module does a three-way merge of a page's zones and masks with those saved in the meantime.

A *table* is the dictionary of one zone or one mask, as in the site's TOML file. *Mine* is the page's edited
copy, *theirs* is what the file holds, and the *base* is what the page began with. A *clash* is a merge
conflict.
"""

from typing import Any, Literal, NamedTuple

Table = dict[str, Any]
"""A zone or a mask. Its `was` is its number in the tables that it was drafted from, unless it is new."""
Tables = dict[str, list[Table]]
"""A site's tables, in two lists under the keys `zone` and `mask`."""
Side = Literal["mine", "theirs"]


class Merged(NamedTuple):
    """The merged tables, in which `was` is an index in `theirs`, and a phrase for each conflict."""

    tables: Tables
    clashes: list[str]


def merge(base: Tables, mine: Tables, theirs: Tables, prefer: Side = "mine") -> Merged:
    """Apply the changes from `base` to `mine` to `theirs`, key by key, and return the result.

    base:   the tables that the page began with
    mine:   the page's draft
    theirs: the tables that are saved in the file
    prefer: the side that wins a conflict

    It is a conflict if both have changed the same key differently, or if one has changed a table that the
    other has removed. Every conflict is listed in `clashes`.
    """
    merged = Merged({}, [])
    for kind in ("zone", "mask"):
        merged.tables[kind] = _merge_list(base[kind], mine[kind], theirs[kind], prefer, merged.clashes)
    return merged


def _merge_list(
    base: list[Table], mine: list[Table], theirs: list[Table], prefer: Side, clashes: list[str]
) -> list[Table]:
    """Merge one list of tables, either the zones or the masks, and append its conflicts to `clashes`."""
    edited = {table["was"]: table for table in mine if table.get("was") is not None}
    added = [table for table in mine if table.get("was") is None]
    successors, result = _successors(base, theirs), dict(enumerate(theirs))
    restored = []
    for number, before in enumerate(base):
        own, place = edited.get(number), successors.get(number)
        other = None if place is None else theirs[place]
        if own and other and place is not None:
            result[place] = _merge_table(before, own, other, prefer, clashes)
            continue
        # At least one side has removed this table. The removal stands unless the other side changed it.
        is_clash = _values(own or other or before) != _values(before)
        if is_clash:
            clashes.append(f"{_called(before)} was removed {'there' if own else 'here'}")
        if own and is_clash and prefer == "mine":
            restored.append(_values(own))
        if place is not None and not (is_clash and prefer == "theirs"):
            del result[place]
    # Both may have added the same table, as when a save went through and its answer was lost.
    duplicates = _successors(
        added, [{} if place in successors.values() else t for place, t in enumerate(theirs)]
    )
    for number, place in duplicates.items():
        result[place] = _merge_table({}, added[number], theirs[place], prefer, clashes)
    return [
        *result.values(),
        *restored,
        *(each for number, each in enumerate(added) if number not in duplicates),
    ]


def _merge_table(before: Table, own: Table, other: Table, prefer: Side, clashes: list[str]) -> Table:
    """Return `other` with the changes from `before` to `own`, and append any conflict to `clashes`."""
    changes = {key: value for key, value in _values(own).items() if value != before.get(key)}
    disputed = [key for key, value in changes.items() if other[key] not in (value, before.get(key))]
    if disputed:
        clashes.append(f"{_called(other)} has another {', '.join(disputed)} there")
    return other | {key: value for key, value in changes.items() if prefer == "mine" or key not in disputed}


def _successors(earlier: list[Table], later: list[Table]) -> dict[int, int]:
    """Return a map from the index of each table in `earlier` to that of the same table in `later`.

    A file's tables have no ids. So tables are matched first by name, then by equal geometry, which finds a
    renamed zone, and last by overlap, which finds a moved mask. Tables without a match are left out, and an
    empty table in `later` matches nothing.
    """
    found: dict[int, int] = {}
    for is_same in (_has_same_name, _has_same_place, _is_moved_mask):
        for number, table in enumerate(earlier):
            free = (place for place, other in enumerate(later) if other and place not in found.values())
            place = next((place for place in free if is_same(table, later[place])), None)
            if number not in found and place is not None:
                found[number] = place
    return found


def _has_same_name(first: Table, second: Table) -> bool:
    """Return whether two tables are zones of the same name, ignoring case."""
    return "name" in first and first["name"].casefold() == second["name"].casefold()


def _has_same_place(first: Table, second: Table) -> bool:
    """Return whether two tables are equal but for their names. A newly drafted zone matches none."""
    is_new_zone = "name" in first and "was" not in first
    return not is_new_zone and _values(first) | {"name": ""} == _values(second) | {"name": ""}


def _is_moved_mask(first: Table, second: Table) -> bool:
    """Return whether a saved mask overlaps another, which is then taken for the same one."""
    return (
        "left" in first
        and "was" in first
        and max(first["left"], second["left"]) < min(first["right"], second["right"])
        and max(first["top"], second["top"]) < min(first["bottom"], second["bottom"])
    )


def _values(table: Table) -> Table:
    """Return a table without its `was`."""
    return {key: value for key, value in table.items() if key != "was"}


def _called(table: Table) -> str:
    """Return the words for a table in a message about a conflict."""
    return f"the zone {table['name']!r}" if "name" in table else "a mask"
