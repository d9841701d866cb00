"""This module times dwells: stays of the gaze on one target that last long enough to select it.

Each region has a timer, and the pointer runs the same timer wherever the gaze rests.
"""

import math
from collections.abc import Sequence

from edgegaze.personal.events.certainty import objection
from edgegaze.personal.events.kinds import Event, Kind
from edgegaze.personal.events.regions import Area, Region, point_on_screen, steady_point
from edgegaze.personal.events.rules import LID_SECONDS, LONGEST_BLINK, ROUNDING, Stay
from edgegaze.records import Gaze, Status

DWELL_GRACE_SECONDS = 0.15
"""Seconds for which the gaze may leave a target, as noise makes it do, and go on with the same dwell. Raising
it tolerates more noise, and cancels a dwell later."""
PROGRESS_SECONDS = 0.1
"""Seconds between two events that report a dwell's progress. Raising it gives fewer of them."""


class DwellTimer:
    """Times stays on one target. A blink does not end one, but only open eyes complete the dwell time.

    name:            the target's name, which its events carry
    seconds:         the dwell time
    leaving_seconds: how long the gaze must be seen away from the target before it can dwell again
    longest_period:  if given, only frames that show the gaze on the target add to a dwell, each by at most
                     so many seconds. Otherwise a brief lapse counts too.

    After a dwell the target is "spent" until the gaze has left it, so that neither closed eyes nor a lost
    face or camera repeat the dwell.
    """

    def __init__(
        self,
        name: str,
        seconds: float,
        leaving_seconds: float = DWELL_GRACE_SECONDS,
        longest_period: float | None = None,
    ) -> None:
        self._longest_period, self._time = longest_period, math.nan
        self._name, self._seconds, self._leaving_seconds = name, seconds, leaving_seconds
        self.stay: Stay | None = None
        self.is_spent = False
        self._steps = 0  # Of progress, that have been reported in this stay.
        self._is_complete = self._has_objected = False
        self._held_back: Stay | None = None
        self._last_closed = -math.inf
        self._away_since: float | None = None

    def update(
        self,
        time: float,
        status: Status,
        point: tuple[float, float] | None,
        *,
        is_away: bool,
        hold_reason: Kind | None,
    ) -> list[Event]:
        """Take one frame, and return the events that it completes.

        time:    the frame's time in seconds
        status:  the frame's status
        point:   the gaze in the labels' units if it is on the target, and otherwise None
        is_away: whether the gaze is clearly elsewhere
        hold_reason: the result of `certainty.objection`. A frame that has one does not count, and a stay of
                 such frames that lasts the dwell time gives one event of that kind.
        """
        period, self._time = time - self._time, time
        if status == Status.EYES_CLOSED:
            self._last_closed = time
        is_blinking = time - self._last_closed <= LID_SECONDS
        # The caller may withhold the gaze for a little longer than the lids take to rise.
        has_blinked = not is_away and self.stay is not None and self._last_closed > self.stay.last
        grace = DWELL_GRACE_SECONDS + (LONGEST_BLINK if is_blinking or has_blinked else 0)
        if self.is_spent:
            self._recover(time, is_away=is_away and not is_blinking and status == Status.OK)
        events = self._hold_back(time, point, hold_reason, grace)
        if point and not hold_reason:
            if self.stay:
                if self._longest_period:
                    self.stay.start += time - self.stay.last - min(period, self._longest_period)
                self.stay.add(time, *point)
            elif is_away or not self.is_spent:
                # The pointer's next stay begins on arrival, while its last target is still spent.
                self.stay = Stay(time, time, *point)
            is_under_way = not (self._is_complete or self.is_spent)
            return self._advance(self.stay) if self.stay and is_under_way else []
        if self.stay and self.stay.miss(time) > grace:
            has_left = is_away and status == Status.OK and self._last_closed < self.stay.last
            self.is_spent &= not (has_left and self._leaving_seconds <= DWELL_GRACE_SECONDS)
            events += self._end_stay()
        return events

    def finish(self) -> list[Event]:
        """End any stay that is under way, and return its last event, if any. A spent target stays spent."""
        self._held_back, self._has_objected = None, False
        return self._end_stay()

    def spend(self) -> None:
        """Make the gaze leave the target before it can dwell, as after a dwell."""
        self.finish()
        self.is_spent, self._away_since = True, None

    def _end_stay(self) -> list[Event]:
        """End the stay, and return its end or its cancellation if its start was reported."""
        stay, steps, is_complete = self.stay, self._steps, self._is_complete
        self.stay, self._steps, self._is_complete = None, 0, False
        if stay and steps:
            return [self._event(stay, Kind.DWELL_END if is_complete else Kind.DWELL_CANCEL)]
        return []

    def _hold_back(
        self, time: float, point: tuple[float, float] | None, hold_reason: Kind | None, grace: float
    ) -> list[Event]:
        """Time the stay of frames that have an objection, and report it once it lasts the dwell time."""
        if point and hold_reason and not self.is_spent:
            self._held_back = self._held_back or Stay(time, time, *point, count=0)
            self._held_back.add(time, *point)
            if self._held_back.has_lasted(self._seconds) and not self._has_objected:
                self._has_objected = True
                return [self._held_back.event(hold_reason, self._name, 0.0)]
        elif self._held_back and self._held_back.miss(time) > grace:
            self._held_back, self._has_objected = None, False
        return []

    def _recover(self, time: float, *, is_away: bool) -> None:
        """Make a spent target available again, once the gaze has been away for long enough."""
        if not is_away:
            self._away_since = None
        elif self._away_since is None:
            self._away_since = time
        if self._away_since is not None and time - self._away_since >= self._leaving_seconds - ROUNDING:
            self.is_spent, self._away_since = False, None

    def _advance(self, stay: Stay) -> list[Event]:
        """Return the events of start, progress or completion that are due for the `stay`."""
        self._is_complete = self.is_spent = stay.has_lasted(self._seconds)
        steps = int((stay.last - stay.start + ROUNDING) / PROGRESS_SECONDS)
        if steps == self._steps and not self._is_complete:
            return []
        kinds = [] if self._steps else [Kind.DWELL_START]
        if self._is_complete or self._steps:
            kinds.append(Kind.DWELL if self._is_complete else Kind.DWELL_PROGRESS)
        self._steps = max(steps, 1)
        return [self._event(stay, kind) for kind in kinds]

    def _event(self, stay: Stay, kind: Kind) -> Event:
        """Return an event for the `stay`, with its share of the dwell time as its progress."""
        progress = 1.0 if stay.has_lasted(self._seconds) else (stay.last - stay.start) / self._seconds
        return stay.event(kind, self._name, progress)


class RegionDwells:
    """Finds the dwells on one region.

    region:  the rectangle to watch
    screen:  the screen's edges, in the labels' units
    seconds: the dwell time
    earlier: the spent regions that this one may be replacing. If it holds the last point of one, it starts
             spent too.
    """

    def __init__(
        self, region: Region, screen: Area, seconds: float, earlier: Sequence["RegionDwells"] = ()
    ) -> None:
        self._region, self._screen, self.timer = region, screen, DwellTimer(region.name, seconds)
        self._point: tuple[float, float] = earlier[0]._point if earlier else (math.nan, math.nan)
        self.timer.is_spent = any(region.holds(*each._point) for each in earlier)

    def update(self, time: float, gaze: Gaze) -> list[Event]:
        """Take one frame's `gaze` at `time`, in seconds, and return the events that it completes."""
        point = steady_point(gaze)
        point = point if self._region.holds(*point) else point_on_screen(gaze, self._screen)
        if not self._region.holds(*point):
            return self.timer.update(time, gaze.status, None, is_away=True, hold_reason=None)
        self._point, reason = point, objection(gaze, point, self._region, self._screen)
        return self.timer.update(time, gaze.status, point, is_away=False, hold_reason=reason)
