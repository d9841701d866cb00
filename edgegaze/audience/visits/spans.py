"""This module does set operations on time, held as sorted lists of (start, stop) that do not touch."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Any

Span = tuple[float, float]
"""A start and a stop, in seconds. It includes the start and excludes the stop."""


def union(spans: Iterable[Span], bridge: float = 0.0) -> list[Span]:
    """Return the union of `spans`, which may be in any order, closing gaps of up to `bridge` seconds."""
    joined: list[Span] = []
    for start, stop in sorted(spans):
        if joined and start <= joined[-1][1] + bridge:
            joined[-1] = joined[-1][0], max(joined[-1][1], stop)
        elif stop > start:
            joined.append((start, stop))
    return joined


def within(spans: Sequence[Span], first: float, last: float) -> list[Span]:
    """Return the parts of the sorted `spans` that lie between the times `first` and `last`."""
    low, high = max(0, bisect_right(spans, (first, math.inf)) - 1), bisect_right(spans, (last, math.inf))
    clipped = ((max(start, first), min(stop, last)) for start, stop in spans[low:high])
    return [(start, stop) for start, stop in clipped if stop > start]


def without(spans: Iterable[Span], holes: Sequence[Span]) -> list[Span]:
    """Return the parts of `spans` that lie outside the sorted `holes`."""
    left = []
    for start, stop in spans:
        edges = [start, *(edge for hole in within(holes, start, stop) for edge in hole), stop]
        left += [(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if high > low]
    return left


def shared(spans: Iterable[Span], others: Sequence[Span]) -> list[Span]:
    """Return the intersection of `spans` with the sorted `others`."""
    return [part for span in spans for part in within(others, *span)]


def clipped(rows: Iterable[Any], spans: Sequence[Span]) -> list[Any]:
    """Return `rows`, which are named tuples with a `start` and a `stop`, cut to the sorted `spans`."""
    return [row._replace(start=a, stop=b) for row in rows for a, b in within(spans, row.start, row.stop)]


def holds(spans: Sequence[Span], moment: float) -> bool:
    """Return whether the time `moment` lies in one of the sorted `spans`."""
    index = bisect_right(spans, (moment, math.inf))
    return index > 0 and moment < spans[index - 1][1]


def seconds(spans: Iterable[Span]) -> float:
    """Return the total length of `spans`, in seconds."""
    return math.fsum(stop - start for start, stop in spans)
