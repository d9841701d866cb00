"""What is said of an archive before it is counted, and of the files that had to be left out."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, tzinfo

from edgegaze.audience.archive.ledger import Standing
from edgegaze.audience.archive.recording import Recording
from edgegaze.audience.archive.timeline import Part
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import DAY, EARLIEST

MOST_NAMED = 10
"""Files, for each kind of problem."""
WRITING_SECONDS = 60.0
DAMAGED = "the video is truncated or damaged"


def camera_line(
    camera: str, files: Sequence[Recording], parts: Sequence[Part], standing: Standing, zone: tzinfo | None
) -> str:
    footage, to_watch = standing.footage, standing.to_watch
    first, last = (
        datetime.fromtimestamp(time, UTC).astimezone(zone) for time in (footage[0][0], footage[-1][1])
    )
    period = (
        f"{first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S %Z}"
        if footage[0][0] >= EARLIEST
        else "undated"
    )
    recorders = sorted({file.reading.layout.recorder for file in files} - {""})
    facts = [
        f"{counted(len(files), 'file')}{''.join(f' of {name}' for name in recorders)}, {period}, "
        f"{length(spans.seconds(footage))} of footage"
    ]
    repeated = sum(spans.seconds(file.stretches()) for file in files) - sum(
        part.stop - part.begin for part in parts
    )
    kept = spans.without(standing.outdated, to_watch)
    for seconds, fate in (
        (float(repeated), "more in copies or overlaps, which count once"),
        (
            spans.seconds(spans.without(standing.counted, spans.union(to_watch + kept))),
            "skipped, as it is counted already",
        ),
        (
            spans.seconds(kept),
            "skipped, as it is counted with other settings or by another release: --recount replaces that",
        ),
        (spans.seconds(standing.seen_live), "skipped, as it was watched live or by release 0.1.0"),
        (
            spans.seconds(standing.outdated) - spans.seconds(kept),
            "counted before with other settings: those visits are replaced",
        ),
    ):
        if seconds >= 1:
            facts.append(f"{length(seconds)} {fate}")
    return f"{camera}: {'; '.join(facts)}; {length(spans.seconds(to_watch))} to count"


def problem_lines(files: Sequence[Recording]) -> Iterator[str]:
    kinds = defaultdict(list)
    for file in files:
        kinds[file.problem].append(file.path)
    for problem, paths in kinds.items():
        yield from (f"{path}: {problem}" for path in paths[:MOST_NAMED])
        if paths[MOST_NAMED:]:
            yield f"and so for {counted(len(paths) - MOST_NAMED, 'more file')}"


def is_being_written(file: Recording) -> bool:
    """Whether it has changed just now, and its name is of today."""
    now, named = time.time(), [moment.timestamp() for moment in file.reading.moments.values()]
    is_unreadable = file.problem.startswith("cannot read") or DAMAGED in file.problem
    return (
        is_unreadable and abs(now - file.modified) < WRITING_SECONDS and max(named, default=0) > now - 2 * DAY
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def length(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
