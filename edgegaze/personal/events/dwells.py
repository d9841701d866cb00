"""The one dwell timer, and its use for a region. The pointer runs the same timer wherever the gaze rests."""

import math
from collections.abc import Sequence

from edgegaze.personal.events.certainty import objection
from edgegaze.personal.events.kinds import Event, Kind
from edgegaze.personal.events.regions import Area, Region, meant_point, steady_point
from edgegaze.personal.events.rules import LID_SECONDS, LONGEST_BLINK, ROUNDING, Stay
from edgegaze.records import Gaze, Status

DWELL_PATIENCE = 0.15
"""Seconds for which the gaze may stray, as noise makes it do, and go on with the same dwell."""
PROGRESS_SECONDS = 0.1
"""Between two events that report a dwell's progress."""


class DwellTimer:
    """Times stays on one target. A blink does not end one, but only open eyes complete the dwell time.

    A dwell spends the target until the gaze has been seen away from it for `leaving_seconds`, so that neither
    closed eyes nor a lost face or camera repeat it. Events bear the target's `name`.
    """

    def __init__(self, name: str, seconds: float, leaving_seconds: float = DWELL_PATIENCE) -> None:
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
        doubt: Kind | None,
    ) -> list[Event]:
        """Take one frame, and return the events that it completes.

        point:   the gaze, if it is on the target
        is_away: whether it is clearly elsewhere
        doubt:   what `certainty.objection` has against it. Such a frame does not count, and a stay of them
                 that lasts the dwell time gives one event of that kind.
        """
        if status == Status.EYES_CLOSED:
            self._last_closed = time
        is_blinking = time - self._last_closed <= LID_SECONDS
        # The caller may withhold the gaze for a little longer than the lids take to rise.
        has_blinked = not is_away and self.stay is not None and self._last_closed > self.stay.last
        patience = DWELL_PATIENCE + (LONGEST_BLINK if is_blinking or has_blinked else 0)
        if self.is_spent:
            self._recover(time, is_away=is_away and not is_blinking and status == Status.OK)
        events = self._hold_back(time, point, doubt, patience)
        if point and not doubt:
            if self.stay:
                self.stay.add(time, *point)
            elif is_away or not self.is_spent:
                # The pointer's next stay begins on arrival, while its last target is still spent.
                self.stay = Stay(time, time, *point)
            is_under_way = not (self._is_complete or self.is_spent)
            return self._advance(self.stay) if self.stay and is_under_way else []
        if self.stay and self.stay.miss(time) > patience:
            has_left = is_away and status == Status.OK and self._last_closed < self.stay.last
            self.is_spent &= not (has_left and self._leaving_seconds <= DWELL_PATIENCE)
            events += self._end_stay()
        return events

    def finish(self) -> list[Event]:
        """End whatever is under way. A spent target stays spent."""
        self._held_back, self._has_objected = None, False
        return self._end_stay()

    def spend(self) -> None:
        """Make the gaze leave the target before it can dwell, as after a dwell."""
        self.finish()
        self.is_spent, self._away_since = True, None

    def _end_stay(self) -> list[Event]:
        stay, steps, is_complete = self.stay, self._steps, self._is_complete
        self.stay, self._steps, self._is_complete = None, 0, False
        if stay and steps:
            return [self._event(stay, Kind.DWELL_END if is_complete else Kind.DWELL_CANCEL)]
        return []

    def _hold_back(
        self, time: float, point: tuple[float, float] | None, doubt: Kind | None, patience: float
    ) -> list[Event]:
        if point and doubt and not self.is_spent:
            self._held_back = self._held_back or Stay(time, time, *point, count=0)
            self._held_back.add(time, *point)
            if self._held_back.has_lasted(self._seconds) and not self._has_objected:
                self._has_objected = True
                return [self._held_back.event(doubt, self._name, 0.0)]
        elif self._held_back and self._held_back.miss(time) > patience:
            self._held_back, self._has_objected = None, False
        return []

    def _recover(self, time: float, *, is_away: bool) -> None:
        if not is_away:
            self._away_since = None
        elif self._away_since is None:
            self._away_since = time
        if self._away_since is not None and time - self._away_since >= self._leaving_seconds - ROUNDING:
            self.is_spent, self._away_since = False, None

    def _advance(self, stay: Stay) -> list[Event]:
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
        progress = 1.0 if stay.has_lasted(self._seconds) else (stay.last - stay.start) / self._seconds
        return stay.event(kind, self._name, progress)


class RegionDwells:
    """Dwells on one region of a `screen`. `earlier` are the spent regions that this one may be replacing."""

    def __init__(
        self, region: Region, screen: Area, seconds: float, earlier: Sequence["RegionDwells"] = ()
    ) -> None:
        self._region, self._screen, self.timer = region, screen, DwellTimer(region.name, seconds)
        self._point: tuple[float, float] = earlier[0]._point if earlier else (math.nan, math.nan)
        self.timer.is_spent = any(region.holds(*each._point) for each in earlier)

    def update(self, time: float, gaze: Gaze) -> list[Event]:
        """The events that this frame completes."""
        point = steady_point(gaze)
        point = point if self._region.holds(*point) else meant_point(gaze, self._screen)
        if not self._region.holds(*point):
            return self.timer.update(time, gaze.status, None, is_away=True, doubt=None)
        self._point, doubt = point, objection(gaze, point, self._region, self._screen)
        return self.timer.update(time, gaze.status, point, is_away=False, doubt=doubt)
