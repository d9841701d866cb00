"""The trade's measures, added up from plain records of visits."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from edgegaze.audience.decisions import TOO_SMALL

if TYPE_CHECKING:
    from edgegaze.audience.visits.visit import Visit

UNSEEN = "A person who never shows the camera a face is not counted."


class LookRecord(NamedTuple):
    zone: str
    after: float
    """Seconds from the start of the visit."""
    seconds: float
    decided_by: str
    rival: str | None


class VisitRecord(NamedTuple):
    number: int
    start: float
    """Unix time."""
    dwell: float
    distance: float
    decided_by: str
    finished: bool
    looks: tuple[LookRecord, ...]


def record_of(visit: "Visit", start: float) -> VisitRecord:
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
    """Of one zone, or of all together. Times are totals, in seconds."""

    faces: int = 0
    watchers: int = 0
    glances: int = 0
    dwell: float = 0.0
    watcher_dwell: float = 0.0
    attention: float = 0.0
    attention_by_eyes: float = 0.0
    doubtful: Counter[str] = field(default_factory=Counter)
    """Milliseconds of the attention that may belong to each other zone."""
    too_small: int = 0
    """Of the faces. They neither looked nor failed to."""

    @property
    def judged(self) -> int:
        return self.faces - self.too_small

    @property
    def conversion(self) -> float | None:
        return self.watchers / self.judged if self.judged else None

    def __add__(self, other: "Figures") -> "Figures":
        return Figures(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    def add(self, visit: VisitRecord, looks: list[LookRecord]) -> None:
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
        """As every output spells them."""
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
    def __init__(self) -> None:
        self.overall = Figures()
        self.zones: defaultdict[str, Figures] = defaultdict(Figures)

    def add(self, visit: VisitRecord, zones: Iterable[str]) -> None:
        """`zones` are those that were being watched: the visit is a face seen for each of them."""
        self.overall.add(visit, list(visit.looks))
        for zone in zones:
            self.zones[zone].add(visit, [look for look in visit.looks if look.zone == zone])
