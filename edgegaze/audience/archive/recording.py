"""This module describes one file of an archive: its identity, its time, and what it shows.

A *span* is a (start, stop) pair of seconds. A *sketch* is a thumbnail of 8×6 grey *levels*, one byte each. A
*stored* file is one that the database knows from an earlier count.
"""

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
"""Seconds from the end of one file within which another counts as continuing it, since names are rounded
to the second. Raising it closes longer real gaps."""
SAMPLE_BYTES = 65536
"""Bytes from each end of a file that are hashed with its size. Changing it changes the fingerprints, so
that stored files are not recognised."""
DAMAGED = "the video is truncated or damaged"
"""The `problem` of a file that cannot be decoded to its end."""


class StoredFile(NamedTuple):
    """A stored file, as a row of the table `recordings`. Schema 2 stored nothing after `is_named`.

    `start` is a Unix time, `folder` is the archive's, `is_named` says whether the user named the camera, and
    `gaps` is JSON. The other fields are as in `Recording` and `layouts.Reading`.
    """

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
    """One video file of an archive, with all that has been found out about it."""

    path: Path
    name: str
    """Its path inside the archive's folder."""
    reading: Reading
    """What its path says about its camera and time."""
    options: SourceOptions
    """How the video is opened."""
    fingerprint: str = ""
    """A hash of its size and its two ends."""
    modified: float = 0.0
    """When the file last changed, in Unix seconds."""
    seconds: Fraction = Fraction()
    """The video's length."""
    created: float | None = None
    """When it began according to its metadata, in Unix seconds, or None."""
    pixels: int = 0
    """The number of pixels in a frame."""
    gaps: list[Span] | None = None
    """The spans without pictures, in seconds from its start. None if it has not been searched for them."""
    damage: float | None = None
    """Seconds from its start after which it cannot be read."""
    stored: list[StoredFile] = field(default_factory=list)
    """Every stored file that has the same fingerprint."""
    known: StoredFile | None = None
    """The entry of `stored` that has this file's present camera and time, if any."""
    is_kept: bool = False
    """Whether it keeps its stored camera and time, though its name gives others."""
    times: list[float] = field(default_factory=list)
    """The Unix times at which it may have begun. After dating there is one, or else a `problem`."""
    start: Fraction = Fraction()
    """When it began, in Unix seconds, once it has been joined to the file before it."""
    problem: str = ""
    """The message that says why it is left out and what to do. It is empty for a usable file."""

    @property
    def stop(self) -> Fraction:
        """When the video ended, in Unix seconds."""
        return self.start + self.seconds

    def stretches(self) -> list[Span]:
        """Return the spans of Unix seconds in which it has pictures. Their ends are exact fractions."""
        # A gap closes a little early, so that rounding loses no frame to it.
        gaps = [(self.start + Fraction(a), self.start + Fraction(b - 0.001)) for a, b in self.gaps or ()]
        shown = spans.without([(self.start, self.stop)], spans.union(gaps, 0.002))  # type: ignore[list-item,arg-type]
        return [(start, stop) for start, stop in shown if stop - start > 0.002]

    def examine(self, known: Callable[[str], list[StoredFile]], *, afresh: bool = False) -> None:
        """Find the file's fingerprint, length and frame size, or else set its `problem`.

        `known` returns the stored files that have a fingerprint. Their measurements are reused where
        possible, so that the video need not be opened, unless `afresh` is set.
        """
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
        """Search the whole file for gaps in its timestamps, unless its `gaps` are known.

        It sets `gaps` and renews the other measurements, or sets `problem` if the file cannot be read.
        """
        if self.gaps is None:
            self._measure(thoroughly=True)

    def levels(self, first: float, last: float) -> Iterator[bytes]:
        """Yield the sketch levels of each frame between the Unix times `first` and `last`.

        Raises a `SourceError` if the file cannot be decoded.
        """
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
        """Open the video to read its length, gaps, frame size and date, or else set its `problem`."""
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
    """Return the levels of a grey `image`'s sketch: the mean of each block, row by row."""
    return cv2.resize(image, sketch.SIZE, interpolation=cv2.INTER_AREA).tobytes()
