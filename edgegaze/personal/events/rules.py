"""The rules for fixations and for closures of the eyes.

All limits are in seconds, so that the frame rate does not change what is found.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from edgegaze.personal.events.certainty import objection
from edgegaze.personal.events.kinds import Event, Kind
from edgegaze.personal.events.regions import Area, Region, region_at, steady_point
from edgegaze.records import Gaze, Status

FIXATION_SECONDS = 0.1
SHORTEST_BLINK = 0.015
"""The lids of a quick blink are shut for a single frame in 30 a second."""
LONGEST_BLINK, LONGEST_LONG_BLINK = 0.7, 2.0
LID_SECONDS = 0.15
"""For this long before and after a closure the points may be too low, as the lids are moving."""
FIXATION_PATIENCE = 0.05
"""For how long the gaze may stray, as noise makes it do, and go on with the same fixation."""
LONGEST_LAPSE = 0.07
"""Frames without a face, as under a flickering lamp, that do not break a closure."""
PLAINLY_OPEN = 0.5
"""The openness that each eye must have had before a long blink. Lids that hang lower drift shut by
themselves."""
BOWED, NOD = -30.0, 6.0
"""Degrees: the pitch of the head or the gaze under which lids hide open eyes, and the fall of the head that
shows a look down. Someone who blinks on purpose keeps their head where it is."""
ROUNDING = 1e-6


@dataclass
class Stay:
    """A run of points in one place."""

    start: float
    last: float
    x: float
    y: float
    count: int = 1
    left: float | None = None
    """The time of the first frame after `last`, if that was elsewhere."""

    def add(self, time: float, x: float, y: float) -> None:
        self.count += 1
        self.x += (x - self.x) / self.count
        self.y += (y - self.y) / self.count
        self.last, self.left = time, None

    def miss(self, time: float) -> float:
        """Note a frame that was elsewhere, and return the time since one was here."""
        self.left = time if self.left is None else self.left
        return time - self.last - ROUNDING

    def has_lasted(self, seconds: float) -> bool:
        return self.last - self.start >= seconds - ROUNDING

    def event(self, kind: Kind, region: str, progress: float = math.nan) -> Event:
        end = self.last if self.left is None else self.left
        return Event(kind, self.start, end - self.start, self.x, self.y, region, progress)


class Fixations:
    """Runs of raw points within a radius of their own mean. Smoothed points would blur the saccades."""

    def __init__(self, radius: float, regions: Sequence[Region]) -> None:
        self._radius = radius
        self._regions = regions
        self._stay: Stay | None = None
        self._next: Stay | None = None  # Stray points may turn out to be the start of the next fixation.

    def update(self, time: float, gaze: Gaze) -> list[Event]:
        stay = self._stay
        if self._joins(stay, time, gaze):
            self._next = None
            return []
        if not self._joins(self._next, time, gaze):
            self._next = Stay(time, time, gaze.x, gaze.y) if gaze.status == Status.OK else None
        if stay and stay.miss(time) <= FIXATION_PATIENCE and stay.has_lasted(FIXATION_SECONDS):
            return []
        following = self._next
        events = self.finish()
        self._stay = following
        return events

    def finish(self) -> list[Event]:
        stay, self._stay, self._next = self._stay, None, None
        if stay and stay.has_lasted(FIXATION_SECONDS):
            return [stay.event(Kind.FIXATION, region_at(self._regions, stay.x, stay.y))]
        return []

    def _joins(self, stay: Stay | None, time: float, gaze: Gaze) -> bool:
        if stay and math.hypot(gaze.x - stay.x, gaze.y - stay.y) <= self._radius:
            stay.add(time, gaze.x, gaze.y)
            return True
        return False


class Closures:
    """Closed eyes after an answered frame: a blink, a long blink or a rest, by the time that they last."""

    def __init__(self, regions: Sequence[Region], screen: Area) -> None:
        self._regions, self._screen = regions, screen
        self._before: deque[tuple[float, Gaze]] = deque()
        self._closed_at: float | None = None
        self._seen_at = -math.inf
        self._hidden_lead = 0  # The closure's frames in which the lids were out of sight, less the others.
        self._is_a_look_down = False

    def update(self, time: float, gaze: Gaze) -> list[Event]:
        if gaze.status == Status.NO_FACE and time - self._seen_at <= LONGEST_LAPSE:
            return []
        if self._before and gaze.face != self._before[-1][1].face:
            self.forget()
        events, self._seen_at = [], time if gaze.status != Status.NO_FACE else self._seen_at
        if self._closed_at is not None and gaze.status in (Status.OK, Status.EYES_CLOSED):
            events = self._judge(self._closed_at, time, is_open=gaze.status == Status.OK)
        if gaze.status == Status.OK:
            self._closed_at = None
            self._before.append((time, gaze))
            while len(self._before) > 1 and time - self._before[1][0] >= LID_SECONDS:
                self._before.popleft()
        elif events or gaze.status != Status.EYES_CLOSED:
            self.forget()
        elif self._before:
            if self._closed_at is None:
                self._closed_at, self._hidden_lead, self._is_a_look_down = time, 0, False
            self._is_a_look_down |= _is_a_look_down(self._before[0][1], gaze)
            is_hidden = math.isnan(gaze.openness) and not math.isnan(self._before[0][1].openness)
            self._hidden_lead += 1 if is_hidden else -1
        return events

    def forget(self) -> None:
        self._before.clear()
        self._closed_at = None

    def _judge(self, start: float, time: float, *, is_open: bool) -> list[Event]:
        seconds = round(time - start, 6)
        if seconds <= LONGEST_BLINK:
            return [Event(Kind.BLINK, start, time - start)] if is_open and seconds >= SHORTEST_BLINK else []
        # Neither a hand that passes before the eyes nor a look at the desk must click.
        if self._hidden_lead > 0 or (seconds <= LONGEST_LONG_BLINK and (self._is_a_look_down or not is_open)):
            return []
        kind = Kind.LONG_BLINK if seconds <= LONGEST_LONG_BLINK else Kind.REST
        gaze = self._before[0][1]
        point = steady_point(gaze)
        if objection(gaze, point, None, self._screen):
            return [Event(kind, start, time - start)]
        probable = [each for each in self._regions if not objection(gaze, point, each, self._screen)]
        return [Event(kind, start, time - start, *point, region_at(probable, *point))]


def _is_a_look_down(before: Gaze, closed: Gaze) -> bool:
    """Whether eyes that read as `closed` may only be looking down, given the last open frame `before`."""
    were_low = (
        before.left_openness < PLAINLY_OPEN or before.right_openness < PLAINLY_OPEN or before.pitch < BOWED
    )
    return were_low or closed.head_pitch < BOWED or closed.head_pitch < before.head_pitch - NOD
