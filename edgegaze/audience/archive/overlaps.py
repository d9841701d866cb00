"""This module checks that files which claim the same camera and time show the same pictures.

Pictures are compared by their *sketches*, which are thumbnails of 8×6 grey *levels*. Two sketches have one
*view* if they show the same scene, though people may have moved. A *new* file is one that the database does
not have at its present camera and time. A *span* is a (start, stop) pair of Unix seconds.
"""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import islice

from edgegaze.audience.archive import layouts, timeline
from edgegaze.audience.archive.ledger import Ledger
from edgegaze.audience.archive.recording import JOIN_SECONDS, Recording
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.sketch import EVERY_SECONDS, Sketch, are_alike, have_one_view, is_blank
from edgegaze.audience.visits.spans import Span
from edgegaze.errors import SourceError

log = logging.getLogger(__name__)

MOST_COMPARED = 5
"""The most sketches, or pairs of files, in one comparison. Raising it decodes more, and finds more
conflicts."""
SLACK_SECONDS = JOIN_SECONDS + 1
"""Seconds by which joining and rounded names can misalign two files of the same footage. Raising it
searches more frames for a match."""
LONG_SECONDS = 30
"""The longest overlap, in seconds, that a clock's correction can explain. Raising it compares more
overlaps only by their view, and not by their exact pictures."""
# Each of these messages is the `problem` of a file that contradicts other footage.
TWO_CAMERAS = (
    "another file has other pictures for its time, so they may be two cameras': "
    f"give each its own folder, or {layouts.WHICH_CAMERA}"
)
OTHER_PICTURES = (
    "camera {!r} is stored with other pictures for its time: give this camera's --id, or correct the time"
)


def compare_with_each_other(files: list[Recording]) -> None:
    """Give a `problem` to the new files that contradict another.

    `files` are one camera's, and have been through `timeline.join`.
    """
    for first, second in timeline.overlapping(files):
        if (first.fingerprint, first.start) == (second.fingerprint, second.start):
            continue
        for file in (first, second):
            file.find_gaps()
        is_settled = (first.known and second.known) or first.problem or second.problem
        if not (is_settled or _agree(first, second)):
            # If the two names differ after the time, that text may name a camera in every file's name.
            for file in files if first.reading.rest != second.reading.rest else (first, second):
                file.problem = file.problem if file.known else TWO_CAMERAS


def compare_with_stored(camera: str, files: list[Recording], counted: list[Span], ledger: Ledger) -> None:
    """Give a `problem` to the new files that contradict stored sketches, whose own files may be gone.

    camera:  the camera's name
    files:   its files, which have been through `timeline.join`
    counted: the spans of Unix seconds that have been counted
    ledger:  supplies the sketches
    """
    unsure = 0
    for file in files:
        least = min(2 * JOIN_SECONDS, float(file.seconds) / 2)
        if file.known or file.problem or spans.seconds(_shared(file, counted)) <= least:
            continue
        file.find_gaps()
        if spans.seconds(shared := _shared(file, counted)) > least:
            stored = ledger.sketches(camera, shared[0][0] - LONG_SECONDS, shared[-1][1] + LONG_SECONDS)
            unsure += not stored
            if not _agrees_with_stored(file, shared, stored):
                file.problem = OTHER_PICTURES.format(camera)
    if unsure:
        log.warning(
            "%s: new files for a time that an earlier release counted, which cannot be compared with it: %d; "
            "if they are another camera's, give its --id",
            camera, unsure,
        )  # fmt: skip


def are_copies(originals: list[Recording], copies: list[Recording]) -> bool:
    """Return whether `copies` show the same footage as `originals`. It sets each file's `start`.

    The first overlapping pair of files whose picture is not blank decides.
    """
    for file in originals + copies:
        file.start = Fraction(file.times[0])
    ours = set(originals)
    pairs = timeline.overlapping(sorted(originals + copies, key=lambda file: file.start))
    for first, second in islice(((a, b) for a, b in pairs if (a in ours) != (b in ours)), MOST_COMPARED):
        seen = _sketches_between(first, float(second.start), float(min(first.stop, second.stop)))
        if informative := [sketch for sketch in seen if not is_blank(sketch.levels)]:
            is_read = any(_sketches_between(second, each.start, each.start) for each in informative)
            return is_read and _shows(second, informative)
    return False


def _agree(first: Recording, second: Recording) -> bool:
    """Return whether two overlapping files can be the same footage."""
    shared, half = _shared(first, second.stretches()), timeline.shorter(first, second) / 2
    start, stop = max(shared, key=lambda span: span[1] - span[0], default=(0, 0))
    if stop - start <= min(JOIN_SECONDS, half):
        return True
    # Names are rounded, so what one file shows near the ends of that time may not be in the other.
    margin = 0 if first.times == second.times else SLACK_SECONDS
    # A name that gives an event's time is off by however much the recorder has added to the event.
    is_rough = first.reading.layout.is_rough or second.reading.layout.is_rough
    if is_rough or stop - start <= max(2 * margin, min(LONG_SECONDS, half)):
        seen = _sketches_between(first, start, stop)
        return _has_view(second, (start + stop) / 2, seen)
    return _shows(second, _sketches_between(first, start + margin, stop - margin))


def _agrees_with_stored(file: Recording, shared: list[Span], stored: list[Sketch]) -> bool:
    """Return whether a file matches the `stored` sketches in the `shared` time.

    Sketches near the file's ends are avoided: names are rounded, so those may be of its neighbour.
    """
    inner = spans.within(shared, float(file.start) + JOIN_SECONDS, float(file.stop) - JOIN_SECONDS)
    step, taken = EVERY_SECONDS, []
    for sketch in stored:
        for start, stop in spans.within(inner, sketch.start, sketch.stop):
            moment = start if start == sketch.start else step * math.ceil(start / step)
            taken += [sketch._replace(start=moment)] if moment <= stop else []
    taken = taken or [sketch for sketch in stored if abs(sketch.start - file.start) < 0.01]
    if taken and not file.reading.layout.is_rough:
        return _shows(file, taken)
    return _has_view(file, sum(shared[0]) / 2, stored)


def _shared(file: Recording, others: list[Span]) -> list[Span]:
    """Return the parts of `others` in which the file has pictures."""
    return [(float(start), float(stop)) for start, stop in spans.shared(file.stretches(), others)]


def _sketches_between(file: Recording, start: float, stop: float) -> list[Sketch]:
    """Return up to three sketches, spread between two Unix times, as far as the file can be read."""
    found = []
    for moment in sorted({start + share * (stop - start) for share in (0.25, 0.5, 0.75)}):
        with suppress(SourceError, StopIteration):
            found.append(Sketch(moment, moment, next(file.levels(moment, moment + SLACK_SECONDS))))
    return found


def _shows(file: Recording, sketches: Sequence[Sketch]) -> bool:
    """Return whether the file has the pictures of these sketches, each at about its time."""
    return all(
        _has(file, moment, partial(are_alike, levels))
        for moment, _, levels in sketches[:: len(sketches) // MOST_COMPARED + 1]
    )


def _has_view(file: Recording, moment: float, sketches: Sequence[Sketch]) -> bool:
    """Return whether the file shows the view of any of the sketches, at about the Unix time `moment`.

    This weaker test is for where the times cannot be matched.
    """
    return not sketches or _has(
        file, moment, lambda levels: any(have_one_view(levels, each.levels) for each in sketches)
    )


def _has(file: Recording, moment: float, fits: Callable[[bytes], bool]) -> bool:
    """Return whether a frame near `moment` satisfies `fits`, or True if the file cannot be read there."""
    is_read = False
    try:
        # The frame at that moment usually matches, so the earlier ones seldom need decoding.
        for first in (moment, moment - SLACK_SECONDS):
            for levels in file.levels(first, moment + SLACK_SECONDS):
                if fits(levels):
                    return True
                is_read = True
    except SourceError:
        return True
    return not is_read
