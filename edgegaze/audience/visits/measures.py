"""This module adds up the usual audience measures from plain records of visits.

A *visit* is one face's stay in view, and a *look* is a part of it spent looking at one *zone*, such as a
sign. The figures count looks as *glances*, and a visit with at least one look as a *watcher*. A *run* is one
start of live counting on a camera, or its recordings as counted with one set of settings.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from edgegaze.audience.decisions import TOO_SMALL

if TYPE_CHECKING:
    from edgegaze.audience.visits.visit import Visit

UNSEEN = "A person who never shows the camera a face is not counted."
"""A caveat that is shown with the figures."""


class LookRecord(NamedTuple):
    """One look at a zone, as it is stored."""

    zone: str
    after: float
    """Seconds from the start of the visit."""
    seconds: float
    """How long the look lasted."""
    decided_by: str
    """`eyes` or `head`: the direction that decided the zone in most of its frames."""
    rival: str | None
    """Another zone that the person may have been looking at, if the look was ambiguous."""


class VisitRecord(NamedTuple):
    """One visit with its looks, as it is stored."""

    number: int
    """Its number in its run, from 1."""
    start: float
    """When the face was first seen, in Unix seconds."""
    dwell: float
    """Seconds from then until the face was last seen."""
    distance: float
    """The face's mean distance, in metres."""
    decided_by: str
    """`eyes`, `head`, or TOO_SMALL if the face was too small to judge."""
    finished: bool
    """False if the visit was still open when it was last stored."""
    looks: tuple[LookRecord, ...]


def record_of(visit: "Visit", start: float) -> VisitRecord:
    """Return the record of a `visit` that began at the Unix time `start`."""
    looks = tuple(
        LookRecord(look.zone, look.start - visit.start, look.seconds, look.votes.decided_by, look.votes.rival)
        for look in visit.looks
    )
    # The kernels' last digits depend on how they were compiled, and a file must give the same visits
    # anywhere.
    distance = round(visit.distance, 2)
    return VisitRecord(visit.number, start, visit.dwell, distance, visit.decided_by, visit.is_finished, looks)


@dataclass
class Figures:
    """The audience measures of one zone, or of all zones together. Times are totals, in seconds."""

    faces: int = 0
    """The number of visits."""
    watchers: int = 0
    """The number of visits with at least one look."""
    glances: int = 0
    """The number of looks."""
    dwell: float = 0.0
    """Seconds for which faces were in view."""
    watcher_dwell: float = 0.0
    """The watchers' part of `dwell`."""
    attention: float = 0.0
    """Seconds spent looking."""
    attention_by_eyes: float = 0.0
    """The part of `attention` that was decided by the eyes, and not by the head's direction."""
    doubtful: Counter[str] = field(default_factory=Counter)
    """Milliseconds of ambiguous attention, by the other zone to which they may belong."""
    too_small: int = 0
    """The number of faces that were too small to tell whether they looked."""

    @property
    def judged(self) -> int:
        """The number of faces that were large enough to tell whether they looked."""
        return self.faces - self.too_small

    @property
    def conversion(self) -> float | None:
        """The fraction of judged faces that looked, or None if no face was judged."""
        return self.watchers / self.judged if self.judged else None

    def __add__(self, other: "Figures") -> "Figures":
        return Figures(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    def add(self, visit: VisitRecord, looks: list[LookRecord]) -> None:
        """Add a `visit`, with those of its `looks` that belong to these figures."""
        self.faces += 1
        self.too_small += visit.decided_by == TOO_SMALL
        self.dwell += visit.dwell
        if looks:
            self.watchers += 1
            self.watcher_dwell += visit.dwell
        for look in looks:
            self.glances += 1
            self.attention += look.seconds
            self.attention_by_eyes += look.seconds * (look.decided_by == "eyes")
            if look.rival is not None:
                self.doubtful[look.rival] += round(1000 * look.seconds)

    def row(self) -> dict[str, int | float | None]:
        """Return the figures, rounded, under the names that every output uses."""
        return {
            "faces": self.faces,
            "watchers": self.watchers,
            "conversion": None if self.conversion is None else round(self.conversion, 4),
            "glances": self.glances,
            "dwell_seconds": round(self.dwell, 2),
            "watcher_dwell_seconds": round(self.watcher_dwell, 2),
            "attention_seconds": round(self.attention, 2),
            "attention_by_head_seconds": round(abs(self.attention - self.attention_by_eyes), 2),
            "attention_by_eyes_seconds": round(self.attention_by_eyes, 2),
            "doubtful_seconds": round(self.doubtful.total() / 1000, 2),
            "too_small": self.too_small,
        }


class Tally:
    """Accumulates `Figures` for all zones together (`overall`) and for each by name (`zones`)."""

    def __init__(self) -> None:
        self.overall = Figures()
        self.zones: defaultdict[str, Figures] = defaultdict(Figures)

    def add(self, visit: VisitRecord, zones: Iterable[str]) -> None:
        """Add a `visit`, which counts as a face seen for each of the `zones` that were being watched."""
        self.overall.add(visit, list(visit.looks))
        for zone in zones:
            self.zones[zone].add(visit, [look for look in visit.looks if look.zone == zone])
