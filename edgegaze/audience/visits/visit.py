"""This module builds a visit and its looks from the observations of one face.

Times are seconds on the frames' own clock.

A *visit* is one face's stay in view. A *look* is a part of it spent looking at one *zone*, such as a sign. An
*observation* is what one frame showed of the face, including the zone that it was looking at, if any.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from edgegaze.audience.decisions import TOO_SMALL
from edgegaze.audience.observation import Observation
from edgegaze.kernels.trackers.looking import BRIDGE_SECONDS

MAX_HALF_STEP = 0.25
"""The most seconds by which a look is extended toward a neighbouring frame. Raising it credits more of a
long gap between frames to the look."""
SLACK = 1e-6
"""Seconds of rounding error that are allowed when a look is compared with the minimum length."""


@dataclass
class Votes:
    """A count of the observations whose zone the eyes decided (not the head), and of runner-up zones."""

    count: int = 0
    """The number of observations."""
    by_eyes: int = 0
    """The number of those that were decided by the eyes."""
    rivals: Counter[str] = field(default_factory=Counter)
    """The number of ambiguous observations, by the other zone that was possible."""

    def add(self, seen: Observation) -> None:
        """Count the observation `seen`."""
        self.count += 1
        self.by_eyes += seen.decided_by == "eyes"
        if seen.rival is not None:
            self.rivals[seen.rival] += 1

    @property
    def decided_by(self) -> str:
        """`eyes` if the eyes decided more than half of the observations, and otherwise `head`."""
        return "eyes" if 2 * self.by_eyes > self.count else "head"

    @property
    def rival(self) -> str | None:
        """The most frequent other zone if more than half of the observations had one, and otherwise None."""
        return self.rivals.most_common(1)[0][0] if 2 * self.rivals.total() > self.count else None


@dataclass
class Look:
    """One look at a `zone`, from `start` to `end` in seconds of frame time."""

    zone: str
    start: float
    end: float
    votes: Votes = field(default_factory=Votes)

    @property
    def seconds(self) -> float:
        """The look's length, in seconds."""
        return self.end - self.start


class VisitEvent(NamedTuple):
    """The start or the end of a visit or of a `look`, at a frame `time` in seconds."""

    name: str
    """`visit_start`, `look_start`, `look_end` or `visit_end`."""
    time: float
    visit: "Visit"
    look: Look | None = None


class Visit:
    """The stay of one face, from when it was first seen until it was last seen.

    time:     the frame time at which it was first seen, in seconds
    min_look: the seconds that a look must last to count
    """

    def __init__(self, time: float, min_look: float) -> None:
        self.number = 0
        """The visit's number, from 1 in each start of counting. It is 0 until there is enough evidence of a
        face."""
        self.start = self.end = time
        self.looks: list[Look] = []
        self.votes = Votes()
        self.is_finished = False
        self.is_withdrawn = False
        """Whether the visit is left out of the counts, because its face never moved (a poster) or was in view
        while a zone was being set up.
        """
        self.current: Look | None = None
        """The last of `looks`, while it lasts."""
        self._min_look = min_look
        self._candidate: Look | None = None
        """A candidate look, which has not yet lasted for `min_look`."""
        self._last_zone: str | None = None
        self._distances = self._judged_seconds = 0.0
        """`_distances` is the sum of the observations' distances in metres. `_judged_seconds` is the time for
        which the face was large enough to judge."""
        self._events_yielded = 0
        """The number of events that `new_events` has yielded."""
        self._to_tell = self.looks
        """The looks for which `new_events` yields events. These are `looks`, plus any that `finish` removed
        after their `look_start` was yielded, since each start needs a `look_end`.
        """

    @property
    def dwell(self) -> float:
        """The seconds from the first observation to the last."""
        return self.end - self.start

    @property
    def is_reported(self) -> bool:
        """Whether `new_events` has reported the visit's start."""
        return self._events_yielded > 0

    @property
    def distance(self) -> float:
        """The face's mean distance, in metres."""
        return self._distances / max(1, self.votes.count)

    @property
    def decided_by(self) -> str:
        """The direction that decided most of the observations, `eyes` or `head`, or else TOO_SMALL.

        It is TOO_SMALL if the visit has no look, and the face was large enough to judge for less than
        `min_look` seconds and less than half of the visit.
        """
        is_judged = self.looks or self._judged_seconds >= min(self._min_look, self.dwell / 2)
        return self.votes.decided_by if is_judged else TOO_SMALL

    def see(self, seen: Observation, time: float) -> None:
        """Add the observation `seen`, made at the frame time `time`, and begin, extend or end a look.

        A change of zone is placed halfway between two observations, so that the frame rate adds no bias. A
        look continues across a lapse shorter than `BRIDGE_SECONDS`, such as a blink, and counts once it has
        lasted `min_look` seconds.
        """
        half_step = min((time - self.end) / 2, MAX_HALF_STEP)
        for look in (self.current, self._candidate):
            if look is not None and look.zone == self._last_zone != seen.zone:
                look.end += half_step
                self._promote()
        for look in (self.current, self._candidate):
            if (
                look is not None
                and look.zone != self._last_zone
                and time - half_step - look.end >= BRIDGE_SECONDS
            ):
                self.current = None if look is self.current else self.current
                self._candidate = None if look is self._candidate else self._candidate

        if seen.zone is not None:
            if self.current is not None and self.current.zone == seen.zone:
                look, self._candidate = self.current, None
            elif self._candidate is not None and self._candidate.zone == seen.zone:
                look = self._candidate
            else:
                look = self._candidate = Look(seen.zone, time - half_step, time)
            look.end = time
            look.votes.add(seen)
            self._promote()
        self._judged_seconds += (time - self.end) * (seen.decided_by != TOO_SMALL)
        self.end, self._last_zone = time, seen.zone
        self.votes.add(seen)
        self._distances += seen.distance

    def finish(self, end: float | None = None) -> None:
        """Close the visit, and drop whatever came after the frame time `end`, if that is given.

        Looks are cut off at `end`, and any that are then shorter than `min_look` are removed from `looks`.
        """
        self.current = self._candidate = None
        self.is_finished = True
        if end is not None:
            self.end = max(self.start, min(self.end, end))
            for look in self.looks:
                look.end = max(look.start, min(look.end, end))
            told, enough = self._events_yielded // 2, self._min_look - SLACK
            self._to_tell = self.looks[:told] + [look for look in self.looks[told:] if look.seconds >= enough]
            self.looks = [look for look in self.looks if look.seconds >= enough]

    def new_events(self) -> Iterator[VisitEvent]:
        """Yield the events that have not been yielded before, in order.

        The order is `visit_start`, a `look_start` and a `look_end` for each look, and `visit_end`. An end is
        yielded only once its look or the visit is over.
        """
        while True:
            index, is_end = divmod(self._events_yielded - 1, 2)
            if self._events_yielded == 0:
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
            self._events_yielded += 1
            yield event

    def _promote(self) -> None:
        """Make the candidate look the current one, if it has lasted long enough."""
        if self._candidate is not None and self._candidate.seconds >= self._min_look - SLACK:
            self.current, self._candidate = self._candidate, None
            self.looks.append(self.current)
