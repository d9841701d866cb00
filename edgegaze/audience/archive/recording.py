"""One file of an archive: what it is, where it stands, and what it shows."""

import hashlib
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import cv2

from edgegaze.arrays import Bytes
from edgegaze.audience.archive.layouts import Reading
from edgegaze.audience.visits import sketch, spans
from edgegaze.audience.visits.spans import Span
from edgegaze.errors import EdgegazeError
from edgegaze.kernels.imaging.sampling import MAX_SIDE
from edgegaze.sources import SourceOptions
from edgegaze.sources.segment import Segment

JOIN_SECONDS = 1.5
"""Names are rounded to the second. A file that begins so near the end of another continues it."""
SAMPLE_BYTES = 65536
"""A file is known by its size, and by so much of each end."""
DAMAGED = "the video is truncated or damaged"


class Known(NamedTuple):
    """A row of the table `recordings`. Schema 2 stored nothing after `is_named`."""

    fingerprint: str
    camera: str
    start: float
    seconds: float
    created: float | None
    folder: str
    is_named: bool
    label: str | None
    name: str | None
    modified: float | None
    pixels: int | None
    gaps: str | None
    damage: float | None


@dataclass(eq=False, slots=True)
class Recording:
    path: Path
    name: str
    """Its path inside the archive's folder."""
    reading: Reading
    options: SourceOptions
    fingerprint: str = ""
    modified: float = 0.0
    seconds: Fraction = Fraction()
    created: float | None = None
    """When its metadata says that it began."""
    pixels: int = 0
    gaps: list[Span] | None = None
    """Seconds from its start at which it has no pictures. None if nobody has looked."""
    damage: float | None = None
    """Seconds from its start after which it cannot be read."""
    stored: list[Known] = field(default_factory=list)
    """Wherever the database has a file of these bytes."""
    known: Known | None = None
    """The one of those that is this file in its present place."""
    is_kept: bool = False
    """It stays in its stored place, though its name now gives another."""
    times: list[float] = field(default_factory=list)
    """When it may have begun, by its name or metadata. In the end there is one, or else a `problem`."""
    start: Fraction = Fraction()
    """When it began, once it is joined to the file before it."""
    problem: str = ""
    """Why it is left out, and what to give."""

    @property
    def stop(self) -> Fraction:
        return self.start + self.seconds

    def stretches(self) -> list[Span]:
        """When it has pictures. The ends are exact fractions."""
        # A gap closes a little early, so that rounding loses no frame to it.
        gaps = [(self.start + Fraction(a), self.start + Fraction(b - 0.001)) for a, b in self.gaps or ()]
        shown = spans.without([(self.start, self.stop)], spans.union(gaps, 0.002))  # type: ignore[list-item,arg-type]
        return [(start, stop) for start, stop in shown if stop - start > 0.002]

    def examine(self, known: Callable[[str], list[Known]], *, afresh: bool = False) -> None:
        """Learn what it is, or its `problem`. One that the database knows is not opened as a video again."""
        try:
            status = self.path.stat()
            with self.path.open("rb") as opened:
                opening = opened.read(SAMPLE_BYTES)
                opened.seek(max(0, status.st_size - SAMPLE_BYTES))
                ends = b"%d" % status.st_size + opening + opened.read(SAMPLE_BYTES)
        except OSError as error:
            self.problem = f"cannot read the video: {error.strerror}"
            return
        self.fingerprint, self.modified = hashlib.sha256(ends).hexdigest()[:32], status.st_mtime
        self.stored = known(self.fingerprint)
        for was in () if afresh or self.options.get("rate") else self.stored:
            gaps = None if was.gaps is None else [(start, stop) for start, stop in json.loads(was.gaps)]
            # A copy that is under way may have both its ends, and a hole between them.
            if was.pixels and (was.modified == self.modified or spans.seconds(gaps or ()) < 1):
                self.seconds = Fraction(was.seconds).limit_denominator(1_000_000)
                self.created, self.pixels, self.gaps, self.damage = was.created, was.pixels, gaps, was.damage
                return
        self._measure(thoroughly=False)

    def find_gaps(self) -> None:
        if self.gaps is None:
            self._measure(thoroughly=True)

    def levels(self, first: float, last: float) -> Iterator[bytes]:
        """Of each picture between two Unix times."""
        first, last = first - self.start - 0.001, last - self.start
        with Segment(self.path, self.options) as segment:
            if first > 0:
                segment.skip_to(first)
            for frame in segment:
                if (time := segment.time_of(frame.time)) > last:
                    return
                if time >= first:
                    yield levels_of(frame.image)

    def _measure(self, *, thoroughly: bool) -> None:
        try:
            with Segment(self.path, self.options, only_to_measure=True) as segment:
                if max(size := segment.size) > MAX_SIDE:
                    self.problem = f"cannot read the video: its frames have a side of over {MAX_SIDE} pixels"
                    return
                seconds, self.gaps = segment.measure(thoroughly=thoroughly)
                self.seconds, self.pixels = seconds.limit_denominator(1_000_000), math.prod(size)
                self.created = segment.began(float(seconds))
        except EdgegazeError as error:
            self.problem = str(error).removeprefix(f"{self.path}: ")


def levels_of(image: Bytes) -> bytes:
    return cv2.resize(image, sketch.SIZE, interpolation=cv2.INTER_AREA).tobytes()
