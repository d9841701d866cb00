"""This module lays one camera's recordings along a timeline, so that each moment comes from one file.

A *stored* file is one that the database knows from an earlier count. A *span* is a (start, stop) pair of Unix
seconds.
"""

import math
from bisect import bisect_right, insort
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from edgegaze.audience.archive.recording import JOIN_SECONDS, Recording
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.spans import Span

REJOIN_SECONDS = 3600
"""Seconds after a newly added file in which the stored files that continue it may be moved, by a second or
so, to join it. Raising it moves more files, which are then counted again."""


class Part(NamedTuple):
    """The part of one file that is watched, from `begin` to `stop`. Times are exact Unix seconds."""

    path: Path
    start: Fraction
    """When the file itself begins."""
    begin: Fraction
    stop: Fraction


def join(files: list[Recording], fixed: Sequence[Span] = ()) -> None:
    """Sort one camera's dated `files` in place, and set each one's `start`.

    A file that begins within JOIN_SECONDS of another's end is moved to continue it exactly. Stored files in
    the `fixed` spans of Unix seconds keep their stored starts.
    """
    files.sort(key=lambda file: (file.times[0], not file.known))
    named = [file.times[0] for file in files]
    open_ended: list[Recording] = []
    latest_new = -math.inf
    for index, file in enumerate(files):
        time, known = named[index], file.known
        open_ended = [each for each in open_ended if each.stop >= time - JOIN_SECONDS]
        if index and named[index - 1] == time:
            file.start = files[index - 1].start
        else:
            # A copy that was cut elsewhere may begin a moment later, and be the one that continues a file.
            following = named[bisect_right(named, time) % len(named)]
            rival = following if time < following < time + file.seconds - JOIN_SECONDS else math.inf
            ends = [
                each.stop
                for each in open_ended
                if abs(each.stop - time) <= min(JOIN_SECONDS, abs(each.stop - rival))
            ]
            file.start = min(ends, key=lambda end: abs(end - time), default=Fraction(time))
            is_mended = ends and time - latest_new < REJOIN_SECONDS and not spans.holds(fixed, time + 1)
            if known and abs(known.start - file.start) > 0.001 and not is_mended:
                file.start = Fraction(known.start)
            open_ended = [each for each in open_ended if each.stop != file.start]
        latest_new = latest_new if known else time + float(file.seconds)
        open_ended.append(file)


def overlapping(files: Sequence[Recording]) -> Iterator[tuple[Recording, Recording]]:
    """Yield the pairs of `files` that overlap by more than rounded names explain.

    The files must be sorted by `start`, as `join` leaves them.

    In each pair, the file that begins earlier is first.
    """
    running: list[Recording] = []
    for file in files:
        running = [each for each in running if each.stop > file.start]
        for other in running:
            if min(file.stop, other.stop) - file.start > min(2 * JOIN_SECONDS, shorter(file, other) / 2):
                yield other, file
        running.append(file)


def shorter(first: Recording, second: Recording) -> float:
    """Return the length of the shorter of two recordings, in seconds."""
    return float(min(first.seconds, second.seconds))


def parts_of(files: Sequence[Recording]) -> list[Part]:
    """Return the parts of `files` to watch, in order and without overlaps.

    Where several files show a moment, the one with most pixels is taken, and then an undamaged or longer one.
    """
    taken: list[Span] = []
    parts = []
    for file in sorted(files, key=_rank):
        for begin, stop in spans.without(file.stretches(), taken):
            insort(taken, (begin, stop))
            parts.append(Part(file.path, file.start, Fraction(begin), Fraction(stop)))
    return sorted(parts, key=lambda part: part.begin)


def footage_of(parts: Sequence[Part]) -> list[Span]:
    """Return the spans of Unix seconds that the `parts` cover."""
    return spans.union(((float(part.begin), float(part.stop)) for part in parts), 0.002)


def _rank(file: Recording) -> tuple[Any, ...]:
    """Return a sort key that puts first the file with most pixels, then an undamaged one, then a longer one.

    Longer files are preferred because they need fewer joins, each of which may misplace a file slightly. A
    later tie goes to the shorter name, since a copy's name is usually longer than its original's.
    """
    is_damaged = file.damage is not None
    return -file.pixels, is_damaged, -round(file.seconds), file.start, len(file.name), -file.seconds
