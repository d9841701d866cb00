"""This module holds the rules that find fixations, and closures of the eyes.

All time limits are in seconds, so that the frame rate does not change what is found.

A *stay* is a series of gaze points in one place, which is a fixation if it lasts long enough. A *closure* is
a series of frames with closed eyes. By rising duration it is a *blink*, a deliberate *long blink*, which can
act as a click, or a *rest*. A frame is *answered* if its status is OK.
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
"""The shortest fixation, in seconds. Raising it drops brief ones."""
SHORTEST_BLINK = 0.015
"""The shortest blink, in seconds. The lids of a quick blink are shut for a single frame at 30 a second.
Raising it misses quick blinks."""
LONGEST_BLINK = 0.7
"""The longest ordinary blink, in seconds. Raising it makes a deliberate long blink take longer."""
LONGEST_LONG_BLINK = 2.0
"""Seconds after which a closure is a rest, and not a long blink. Raising it reports a rest later."""
LID_SECONDS = 0.15
"""Seconds before and after a closure in which the points may be too low, as the lids are moving. Raising it
takes a long blink's point from earlier."""
FIXATION_GRACE_SECONDS = 0.05
"""Seconds for which the gaze may leave a fixation, as noise makes it do, without ending it. Raising it
bridges more outliers."""
LONGEST_LAPSE = 0.07
"""Seconds without a face, as under a flickering lamp, that do not break a closure. Raising it bridges longer
ones."""
PLAINLY_OPEN = 0.5
"""The openness that each eye must have had before a long blink. Lids that hang lower drift shut by
themselves. Raising it refuses more long blinks."""
BOWED = -30.0
"""The pitch of the head or the gaze, in degrees, under which the lids can hide open eyes. Raising it toward 0
takes more long blinks for looks down."""
NOD = 6.0
"""The fall of the head's pitch, in degrees, that shows a look down. Someone who blinks on purpose keeps their
head where it is. Raising it lets more looks down pass as long blinks."""
ROUNDING = 1e-6
"""Seconds of slack in comparisons of times, for floating-point error."""


@dataclass
class Stay:
    """A run of gaze points in one place."""

    start: float
    """The time of its first point, in seconds."""
    last: float
    """The time of its latest point, in seconds."""
    x: float
    """With y, the mean of its `count` points, in the labels' units."""
    y: float
    count: int = 1
    left: float | None = None
    """The time of the first frame after `last`, if that was elsewhere."""

    def add(self, time: float, x: float, y: float) -> None:
        """Add the point (x, y), seen at `time` in seconds, to the running mean."""
        self.count += 1
        self.x += (x - self.x) / self.count
        self.y += (y - self.y) / self.count
        self.last, self.left = time, None

    def miss(self, time: float) -> float:
        """Note a frame at `time` whose gaze was elsewhere, and return the seconds since one was here."""
        self.left = time if self.left is None else self.left
        return time - self.last - ROUNDING

    def has_lasted(self, seconds: float) -> bool:
        """Return whether at least so many `seconds` lie between the first point and the latest."""
        return self.last - self.start >= seconds - ROUNDING

    def event(self, kind: Kind, region: str, progress: float = math.nan) -> Event:
        """Return this stay as an event of a `kind`, with a `region`'s name and a dwell's `progress`."""
        end = self.last if self.left is None else self.left
        return Event(kind, self.start, end - self.start, self.x, self.y, region, progress)


class Fixations:
    """Finds fixations by a dispersion threshold: runs of points within a radius of their own mean.

    radius:  that radius, in the labels' units
    regions: the regions whose names the events carry

    It takes the raw points, because smoothed ones would blur the saccades.
    """

    def __init__(self, radius: float, regions: Sequence[Region]) -> None:
        self._radius = radius
        self._regions = regions
        self._stay: Stay | None = None
        self._next: Stay | None = None  # Outliers may turn out to be the start of the next fixation.

    def update(self, time: float, gaze: Gaze) -> list[Event]:
        """Take one frame's `gaze` at `time`, in seconds, and return the fixation that it ends, if any."""
        stay = self._stay
        if self._joins(stay, time, gaze):
            self._next = None
            return []
        if not self._joins(self._next, time, gaze):
            self._next = Stay(time, time, gaze.x, gaze.y) if gaze.status == Status.OK else None
        if stay and stay.miss(time) <= FIXATION_GRACE_SECONDS and stay.has_lasted(FIXATION_SECONDS):
            return []
        following = self._next
        events = self.finish()
        self._stay = following
        return events

    def finish(self) -> list[Event]:
        """End the current stay, and return it as a fixation if it has lasted long enough."""
        stay, self._stay, self._next = self._stay, None, None
        if stay and stay.has_lasted(FIXATION_SECONDS):
            return [stay.event(Kind.FIXATION, region_at(self._regions, stay.x, stay.y))]
        return []

    def _joins(self, stay: Stay | None, time: float, gaze: Gaze) -> bool:
        """Add the gaze to `stay` if it is within the radius, and return whether it was."""
        if stay and math.hypot(gaze.x - stay.x, gaze.y - stay.y) <= self._radius:
            stay.add(time, gaze.x, gaze.y)
            return True
        return False


class Closures:
    """Classifies each closure of the eyes by its duration, as a blink, a long blink or a rest.

    regions: the regions whose names a long blink or a rest can carry
    screen:  the screen's edges, in the labels' units

    Only a closure that follows an answered frame counts.
    """

    def __init__(self, regions: Sequence[Region], screen: Area) -> None:
        self._regions, self._screen = regions, screen
        # These are the times and gazes of the latest answered frames, reaching back about `LID_SECONDS`.
        self._before: deque[tuple[float, Gaze]] = deque()
        self._closed_at: float | None = None
        self._seen_at = -math.inf
        # This is the number of the closure's frames with the lids hidden, minus those with them in sight.
        self._hidden_lead = 0
        self._is_a_look_down = False

    def update(self, time: float, gaze: Gaze) -> list[Event]:
        """Take one frame's `gaze` at `time`, in seconds, and return the event that it completes, if any."""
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
        """Drop any closure that is under way, and the frames before it, without an event."""
        self._before.clear()
        self._closed_at = None

    def _judge(self, start: float, time: float, *, is_open: bool) -> list[Event]:
        """Return the event, if one is due, for a closure that has lasted from `start` to `time`.

        `is_open` says whether the eyes have opened again at `time`. Blinks and long blinks are reported only
        then, and a rest as soon as the closure has lasted long enough. The list has at most one event.
        """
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
    """Return whether eyes that read as `closed` may only be looking down, given an open frame `before`."""
    were_low = (
        before.left_openness < PLAINLY_OPEN or before.right_openness < PLAINLY_OPEN or before.pitch < BOWED
    )
    return were_low or closed.head_pitch < BOWED or closed.head_pitch < before.head_pitch - NOD
