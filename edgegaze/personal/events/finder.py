"""Runs every rule on each frame's result."""

import logging
import math
from collections.abc import Sequence

from edgegaze.errors import InputError
from edgegaze.personal.events.certainty import ADVICE
from edgegaze.personal.events.dwells import RegionDwells
from edgegaze.personal.events.kinds import INTERFACE_KINDS, Event, Kind
from edgegaze.personal.events.partial_blinks import PartialBlinks
from edgegaze.personal.events.regions import Area, Region, check_regions, screen_of
from edgegaze.personal.events.rules import Closures, Fixations
from edgegaze.records import Gaze

log = logging.getLogger(__name__)

DWELL_SECONDS = 0.8
FIXATION_RADIUS_SHARE = 0.04
"""Of the calibrated area's diagonal: one to two degrees on a screen at arm's length."""
LONGEST_GAP = 0.6
"""Nothing lasts across a longer time without frames."""


class EventFinder:
    """Give `update` every frame's result in order, and call `finish` after the last.

    `area` is the model's, and sets the default `fixation_radius`. `interface` adds the events that an
    interface needs: a dwell's start, progress and cancellation, dwells that were held back, long blinks and
    rests.
    """

    def __init__(
        self,
        area: Area,
        regions: Sequence[Region] = (),
        *,
        dwell_seconds: float = DWELL_SECONDS,
        fixation_radius: float | None = None,
        interface: bool = False,
    ) -> None:
        if fixation_radius is None:
            fixation_radius = FIXATION_RADIUS_SHARE * math.dist(area[:2], area[2:])
        for name, value in (("dwell time", dwell_seconds), ("fixation radius", fixation_radius)):
            if not 0 < value < math.inf:
                raise InputError(f"the {name} must be above 0, not {value:g}")
        self.interface = interface
        # Outputs hold this list too, so it is only ever changed in place.
        self.regions: list[Region] = []
        self._area, self._screen, self._dwell_seconds = area, screen_of(area), dwell_seconds
        self._fixations, self._closures = (
            Fixations(fixation_radius, self.regions),
            Closures(self.regions, self._screen),
        )
        self._partial_blinks = PartialBlinks()
        self._dwells: dict[Region, RegionDwells] = {}
        self._waiting: list[Event] = []
        self._time = math.nan
        self._advised: set[Kind] = set()
        self.set_regions(regions)

    def set_regions(self, regions: Sequence[Region]) -> None:
        """Replace the regions between two updates. Those that have not changed keep their dwells.

        A new region that appears under a gaze which has just dwelt waits until the gaze has left it.
        """
        check_regions(regions, self._area)
        earlier, self.regions[:] = self._dwells, regions
        spent = [dwells for dwells in earlier.values() if dwells.timer.is_spent]
        self._dwells = {
            region: earlier.pop(region)
            if region in earlier
            else RegionDwells(region, self._screen, self._dwell_seconds, spent)
            for region in self.regions
        }
        self._waiting += [event for dwells in earlier.values() for event in dwells.timer.finish()]

    def update(self, time: float, gaze: Gaze) -> list[Event]:
        """The events that this frame completes."""
        events = [] if 0 <= time - self._time <= LONGEST_GAP else self.finish()
        self._time = time
        events += self._fixations.update(time, gaze)
        events += self._closures.update(time, gaze)
        events += self._partial_blinks.update(time, gaze)
        for dwells in self._dwells.values():
            events += dwells.update(time, gaze)
        return self._wanted(events) if events or self._waiting else events

    def finish(self) -> list[Event]:
        """End whatever is under way."""
        self._closures.forget()
        self._partial_blinks.forget()
        ended = [event for dwells in self._dwells.values() for event in dwells.timer.finish()]
        return self._wanted(self._fixations.finish() + ended)

    def _wanted(self, events: list[Event]) -> list[Event]:
        events, self._waiting = self._waiting + events, []
        for event in events:
            if event.kind in ADVICE and event.kind not in self._advised:
                log.warning("a dwell on %r was held back: %s", event.region, ADVICE[event.kind])
                self._advised.add(event.kind)
        return [event for event in events if self.interface or event.kind not in INTERFACE_KINDS]
