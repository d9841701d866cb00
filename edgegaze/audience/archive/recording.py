"""One file of an archive, as it is learnt about."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from edgegaze.audience.archive.layouts import Reading
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.spans import Span

JOIN_SECONDS = 1.5
"""Names are rounded to the second. A file that begins so near the end of another continues it."""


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
