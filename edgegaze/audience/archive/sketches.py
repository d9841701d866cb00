"""Taking sketches of a recording, and looking for others in it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import cv2

from edgegaze.arrays import Bytes
from edgegaze.audience.archive.recording import Recording
from edgegaze.audience.visits.sketch import SIZE, Sketch, are_alike, have_one_view
from edgegaze.errors import SourceError
from edgegaze.sources import SourceOptions
from edgegaze.sources.segment import Segment

EVERY_SECONDS = 5
"""Footage is sketched at each whole multiple of this on the calendar."""
MOST_COMPARED = 5
SLACK_SECONDS = 2.0
"""By how much the times of two files of one footage may disagree."""


def levels_of(image: Bytes) -> bytes:
    return cv2.resize(image, SIZE, interpolation=cv2.INTER_AREA).tobytes()


def sketches_between(file: Recording, start: float, stop: float, options: SourceOptions) -> list[Sketch]:
    """Up to three, spread between two Unix times, as far as the file can be read."""
    found = []
    for moment in sorted({start + share * (stop - start) for share in (0.25, 0.5, 0.75)}):
        with suppress(SourceError, StopIteration):
            found.append(Sketch(moment, moment, next(_levels(file, moment, moment, options))))
    return found


def shows(file: Recording, sketches: Sequence[Sketch], options: SourceOptions) -> bool:
    """Whether it has these very pictures, each at about its time."""
    return all(
        _has(file, moment, partial(are_alike, levels), options)
        for moment, _, levels in sketches[:: len(sketches) // MOST_COMPARED + 1]
    )


def has_view(file: Recording, moment: float, sketches: Sequence[Sketch], options: SourceOptions) -> bool:
    """Whether it has the view of any of them at about that moment. For where times cannot be matched."""
    return not sketches or _has(
        file, moment, lambda levels: any(have_one_view(levels, each.levels) for each in sketches), options
    )


def _has(file: Recording, moment: float, fits: Callable[[bytes], bool], options: SourceOptions) -> bool:
    """What cannot be read contradicts nothing."""
    is_read = False
    try:
        # Mostly the very frame is the one, and the earlier ones need not be decoded.
        for first in (moment, moment - SLACK_SECONDS):
            for levels in _levels(file, first, moment, options):
                if fits(levels):
                    return True
                is_read = True
    except SourceError:
        return True
    return not is_read


def _levels(file: Recording, first: float, last: float, options: SourceOptions) -> Iterator[bytes]:
    first, last = first - file.start - 0.001, last - file.start + SLACK_SECONDS
    with Segment(file.path, options) as segment:
        if first > 0:
            segment.skip_to(first)
        for frame in segment:
            if (time := segment.time_of(frame.time)) > last:
                return
            if time >= first:
                yield levels_of(frame.image)
