"""Footage is watched in shifts that the calendar fixes, so no cut, kill or choice of workers alters a visit.

Each shift has a fresh watcher, which starts early, to know who was there before, and stays until the visits
that began in the shift have ended.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from edgegaze.audience.archive.timeline import Part
from edgegaze.audience.outputs.messages import Message
from edgegaze.audience.visits.coverage import Covered
from edgegaze.audience.visits.measures import VisitRecord
from edgegaze.audience.visits.sketch import Sketch
from edgegaze.audience.visits.spans import Span

SHIFT_SECONDS = 180
LEAD_SECONDS = 20
HANDOVER_SECONDS = 6
"""Two watchers may see a visit begin a moment apart, so they hand over in a lull, within so long."""
OVERTIME_SECONDS = 2 * 3600
"""A visit is cut short so long after its shift."""
SLIVER_SECONDS = 1.0


class Shift(NamedTuple):
    spans: list[Span]
    """It answers for the visits that begin in these. Times are Unix seconds."""
    hands_over: bool
    """Whether the next shift takes over in the last HANDOVER_SECONDS of the last span."""
    read_from: int
    horizon: int


class Hole(NamedTuple):
    """Time that a file was to show, and that could not be decoded."""

    path: Path
    span: Span
    problem: str = ""
    """Empty for a mere gap in its times."""
    may_pass: bool = False
    """The file could not even be opened, and so the next run tries again."""


class ShiftResult(NamedTuple):
    stop: float
    """Where it handed over, or else the end of its last span."""
    read_to: float
    """No later footage could have changed the result."""
    visits: list[VisitRecord]
    events: list[Message]
    """With `time` in Unix seconds."""
    coverage: list[Covered]
    sketches: list[Sketch]
    still_until: float
    """Until when the picture stayed as it was when the shift began."""
    frame_times: list[float]
    posters: int
    lost_frames: int
    holes: list[Hole]


def plan(spans: Iterable[Span]) -> Iterator[Shift]:
    for slot, group in groupby(_pieces(spans), key=lambda piece: piece[0]):
        pieces = list(group)
        begin = slot * SHIFT_SECONDS
        horizon = begin + SHIFT_SECONDS + OVERTIME_SECONDS
        yield Shift([span for _, span, _ in pieces], pieces[-1][2], begin - LEAD_SECONDS, horizon)


def parts_for(shift: Shift, parts: Sequence[Part]) -> Sequence[Part]:
    first = bisect_right(parts, float(shift.read_from), key=lambda part: float(part.stop))
    return parts[first : bisect_left(parts, float(shift.horizon), key=lambda part: float(part.begin))]


def handover(arrivals: Iterable[float], latest: float) -> float:
    """The middle of the longest lull between arrivals, in the HANDOVER_SECONDS up to `latest`."""
    earliest = latest - HANDOVER_SECONDS
    moments = sorted([earliest, latest, *(time for time in arrivals if earliest < time < latest)])
    return sum(max(pairwise(moments), key=lambda lull: lull[1] - lull[0])) / 2


def _pieces(spans: Iterable[Span]) -> Iterator[tuple[int, Span, bool]]:
    for start, stop in spans:
        slot = math.floor(start / SHIFT_SECONDS)
        while (latest := (slot + 1) * SHIFT_SECONDS + HANDOVER_SECONDS) + SLIVER_SECONDS < stop:
            yield slot, (start, latest), True
            slot, start = slot + 1, latest - HANDOVER_SECONDS
        yield slot, (start, stop), False
