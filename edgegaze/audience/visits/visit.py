"""A visit, and the looks in it. Times are seconds on the frames' own clock."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from edgegaze.audience.decisions import TOO_SMALL
from edgegaze.audience.observation import Observation
from edgegaze.kernels.trackers.looking import BRIDGE_SECONDS

MAX_HALF_STEP = 0.25
SLACK = 1e-6


@dataclass
class Votes:
    """How a run of sightings was decided."""

    count: int = 0
    by_eyes: int = 0
    rivals: Counter[str] = field(default_factory=Counter)

    def add(self, seen: Observation) -> None:
        self.count += 1
        self.by_eyes += seen.decided_by == "eyes"
        if seen.rival is not None:
            self.rivals[seen.rival] += 1

    @property
    def decided_by(self) -> str:
        return "eyes" if 2 * self.by_eyes > self.count else "head"

    @property
    def rival(self) -> str | None:
        return self.rivals.most_common(1)[0][0] if 2 * self.rivals.total() > self.count else None


@dataclass
class Look:
    zone: str
    start: float
    end: float
    votes: Votes = field(default_factory=Votes)

    @property
    def seconds(self) -> float:
        return self.end - self.start


class VisitEvent(NamedTuple):
    name: str
    """`visit_start`, `look_start`, `look_end` or `visit_end`."""
    time: float
    visit: "Visit"
    look: Look | None = None


class Visit:
    """One face, from when it was first seen until it was last seen."""

    def __init__(self, time: float, min_look: float) -> None:
        self.number = 0
        """Counts from 1 in each run. 0 until there is evidence enough that this is a face."""
        self.start = self.end = time
        self.looks: list[Look] = []
        self.votes = Votes()
        self.is_finished = False
        self.is_withdrawn = False
        """It turned out to be a poster, or was in view while a zone was being set up."""
        self.current: Look | None = None
        """The last of `looks`, while it lasts."""
        self._min_look = min_look
        self._budding: Look | None = None
        self._last_zone: str | None = None
        self._distances = self._judged_seconds = 0.0
        self._told = 0
        self._to_tell = self.looks
        """Keeps a look that was cut too short to count, if its start was told and so its end is owed."""

    @property
    def dwell(self) -> float:
        return self.end - self.start

    @property
    def is_told(self) -> bool:
        return self._told > 0

    @property
    def distance(self) -> float:
        """The mean, in metres."""
        return self._distances / max(1, self.votes.count)

    @property
    def decided_by(self) -> str:
        """TOO_SMALL if the face was not large enough for as long as a look takes, so none could be seen."""
        is_judged = self.looks or self._judged_seconds >= min(self._min_look, self.dwell / 2)
        return self.votes.decided_by if is_judged else TOO_SMALL

    def see(self, seen: Observation, time: float) -> None:
        """A change of zone is put halfway between two sightings, so the frame rate adds no bias."""
        half_step = min((time - self.end) / 2, MAX_HALF_STEP)
        for look in (self.current, self._budding):
            if look is not None and look.zone == self._last_zone != seen.zone:
                look.end += half_step
                self._promote()
        for look in (self.current, self._budding):
            if (
                look is not None
                and look.zone != self._last_zone
                and time - half_step - look.end >= BRIDGE_SECONDS
            ):
                self.current = None if look is self.current else self.current
                self._budding = None if look is self._budding else self._budding

        if seen.zone is not None:
            if self.current is not None and self.current.zone == seen.zone:
                look, self._budding = self.current, None
            elif self._budding is not None and self._budding.zone == seen.zone:
                look = self._budding
            else:
                look = self._budding = Look(seen.zone, time - half_step, time)
            look.end = time
            look.votes.add(seen)
            self._promote()
        self._judged_seconds += (time - self.end) * (seen.decided_by != TOO_SMALL)
        self.end, self._last_zone = time, seen.zone
        self.votes.add(seen)
        self._distances += seen.distance

    def finish(self, end: float | None = None) -> None:
        """Close the visit, and drop whatever came after `end`."""
        self.current = self._budding = None
        self.is_finished = True
        if end is not None:
            self.end = max(self.start, min(self.end, end))
            for look in self.looks:
                look.end = max(look.start, min(look.end, end))
            told, enough = self._told // 2, self._min_look - SLACK
            self._to_tell = self.looks[:told] + [look for look in self.looks[told:] if look.seconds >= enough]
            self.looks = [look for look in self.looks if look.seconds >= enough]

    def news(self) -> Iterator[VisitEvent]:
        """The events that have not been told yet, in order."""
        while True:
            index, is_end = divmod(self._told - 1, 2)
            if self._told == 0:
                event = VisitEvent("visit_start", self.start, self)
            elif index < len(self._to_tell) and not (is_end and self._to_tell[index] is self.current):
                look = self._to_tell[index]
                event = VisitEvent(
                    "look_end" if is_end else "look_start", look.end if is_end else look.start, self, look
                )
            elif self.is_finished and index == len(self._to_tell) and not is_end:
                event = VisitEvent("visit_end", self.end, self)
            else:
                return
            self._told += 1
            yield event

    def _promote(self) -> None:
        if self._budding is not None and self._budding.seconds >= self._min_look - SLACK:
            self.current, self._budding = self._budding, None
            self.looks.append(self.current)
