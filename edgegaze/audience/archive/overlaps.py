"""Files that claim one camera's same time are one footage only if they show the same."""

import logging
import math

from edgegaze.audience.archive import layouts, sketches, timeline
from edgegaze.audience.archive.ledger import Ledger
from edgegaze.audience.archive.recording import JOIN_SECONDS, Recording
from edgegaze.audience.archive.survey import measure
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.sketch import Sketch
from edgegaze.audience.visits.spans import Span
from edgegaze.sources import SourceOptions

log = logging.getLogger(__name__)

LONG_SECONDS = 30
"""No clock's correction makes two files overlap for so long."""
TWO_CAMERAS = (
    "another file has other pictures for its time, so they may be two cameras': "
    f"give each its own folder, or {layouts.WHICH_CAMERA}"
)
OTHER_PICTURES = (
    "camera {!r} is stored with other pictures for its time: give this camera's --id, or correct the time"
)


def compare_with_each_other(files: list[Recording], options: SourceOptions) -> None:
    """Give a `problem` to the new files that contradict another. `files` are one camera's, and joined."""
    for first, second in timeline.overlapping(files):
        if (first.fingerprint, first.start) == (second.fingerprint, second.start):
            continue
        for file in (first, second):
            _find_gaps(file, options)
        is_settled = (first.known and second.known) or first.problem or second.problem
        if not (is_settled or _agree(first, second, options)):
            # If what follows the time tells them apart, then it does so in the other files too.
            for file in files if first.reading.rest != second.reading.rest else (first, second):
                file.problem = file.problem if file.known else TWO_CAMERAS


def compare_with_stored(
    camera: str, files: list[Recording], counted: list[Span], ledger: Ledger, options: SourceOptions
) -> None:
    """Give a `problem` to the new files that contradict what was `counted`, though its files may be gone."""
    unsure = 0
    for file in files:
        least = min(2 * JOIN_SECONDS, float(file.seconds) / 2)
        if file.known or file.problem or spans.seconds(_shared(file, counted)) <= least:
            continue
        _find_gaps(file, options)
        if spans.seconds(shared := _shared(file, counted)) > least:
            stored = ledger.sketches(camera, shared[0][0] - LONG_SECONDS, shared[-1][1] + LONG_SECONDS)
            unsure += not stored
            if not _agrees_with_stored(file, shared, stored, options):
                file.problem = OTHER_PICTURES.format(camera)
    if unsure:
        log.warning(
            "%s: new files for a time that an earlier release counted, which cannot be compared with it: %d; "
            "if they are another camera's, give its --id",
            camera, unsure,
        )  # fmt: skip


def _agree(first: Recording, second: Recording, options: SourceOptions) -> bool:
    shared, half = _shared(first, second.stretches()), timeline.shorter(first, second) / 2
    start, stop = max(shared, key=lambda span: span[1] - span[0], default=(0, 0))
    if stop - start <= min(JOIN_SECONDS, half):
        return True
    # Names are rounded, so what one file shows near the ends of that time may not be in the other.
    margin = 0 if first.times == second.times else sketches.SLACK_SECONDS
    # A name that gives the end is off by however much the recorder has added to the event.
    if first.reading.layout.is_end or stop - start <= max(2 * margin, min(LONG_SECONDS, half)):
        seen = sketches.sketches_between(first, start, stop, options)
        return sketches.has_view(second, (start + stop) / 2, seen, options)
    return sketches.shows(
        second, sketches.sketches_between(first, start + margin, stop - margin, options), options
    )


def _agrees_with_stored(
    file: Recording, shared: list[Span], stored: list[Sketch], options: SourceOptions
) -> bool:
    """A sketch from near the file's ends may be of its neighbour, since names are rounded."""
    inner = spans.within(shared, float(file.start) + JOIN_SECONDS, float(file.stop) - JOIN_SECONDS)
    step, taken = sketches.EVERY_SECONDS, []
    for sketch in stored:
        for start, stop in spans.within(inner, sketch.start, sketch.stop):
            moment = start if start == sketch.start else step * math.ceil(start / step)
            taken += [sketch._replace(start=moment)] if moment <= stop else []
    taken = taken or [sketch for sketch in stored if abs(sketch.start - file.start) < 0.01]
    if taken and not file.reading.layout.is_end:
        return sketches.shows(file, taken, options)
    return sketches.has_view(file, sum(shared[0]) / 2, stored, options)


def _shared(file: Recording, others: list[Span]) -> list[Span]:
    return [(float(start), float(stop)) for start, stop in spans.shared(file.stretches(), others)]


def _find_gaps(file: Recording, options: SourceOptions) -> None:
    if file.gaps is None:
        measure(file, options, thoroughly=True)
