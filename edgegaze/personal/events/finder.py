"""This module provides `EventFinder`, which runs every event rule on each frame's result.

A *region* is a named rectangle of the screen, and a *dwell* is a stay of the gaze on one that lasts long
enough to select it. The *labels' units* are those of the calibration's targets.
"""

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
"""The default dwell time, in seconds. Raising it selects less by accident, and more slowly."""
FIXATION_RADIUS_SHARE = 0.04
"""The default fixation radius, as a share of the calibrated area's diagonal: one to two degrees on a screen
at arm's length. Raising it tolerates more noise, and merges nearby fixations."""
LONGEST_GAP = 0.6
"""Seconds without frames after which everything under way ends. Raising it lets events span longer gaps."""


class EventFinder:
    """Finds fixations, blinks and dwells in one person's stream of gazes.

    Give `update` every frame's result in order, and call `finish` after the last.

    area:            the model's `area`, in the labels' units
    regions:         the rectangles on which the gaze can dwell
    dwell_seconds:   how long the gaze must rest on a region
    fixation_radius: how far a fixation's points may lie from their mean, in the labels' units. The default is
                     4% of the area's diagonal.
    interface:       whether to add the events that an interface needs: a dwell's start, progress and
                     cancellation, dwells that were held back, long blinks and rests

    Raises an `InputError` for a time or a radius that is not finite and above 0, or for regions that
    `set_regions` refuses.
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
        # These are the events of regions that `set_regions` removed, which the next result will include.
        self._waiting: list[Event] = []
        self._time = math.nan
        self._advised: set[Kind] = set()
        self.set_regions(regions)

    def set_regions(self, regions: Sequence[Region]) -> None:
        """Replace the regions between two updates. Those that have not changed keep their dwells.

        A new region that appears under a gaze which has just dwelt waits until the gaze has left it. Raises
        an `InputError` if two regions share a name, or if one is empty or is not in the model's units.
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
        """Take one frame's `gaze` at `time`, in seconds, and return the events that it completes.

        If `time` goes backward, or more than `LONGEST_GAP` has passed since the last frame, everything under
        way is first ended as by `finish`.
        """
        events = [] if 0 <= time - self._time <= LONGEST_GAP else self.finish()
        self._time = time
        events += self._fixations.update(time, gaze)
        events += self._closures.update(time, gaze)
        events += self._partial_blinks.update(time, gaze)
        for dwells in self._dwells.values():
            events += dwells.update(time, gaze)
        return self._wanted(events) if events or self._waiting else events

    def finish(self) -> list[Event]:
        """End the fixation and the dwells that are under way, and return their events."""
        self._closures.forget()
        self._partial_blinks.forget()
        ended = [event for dwells in self._dwells.values() for event in dwells.timer.finish()]
        return self._wanted(self._fixations.finish() + ended)

    def _wanted(self, events: list[Event]) -> list[Event]:
        """Return the waiting and the new events that the caller asked for, and log each advice once."""
        events, self._waiting = self._waiting + events, []
        for event in events:
            if event.kind in ADVICE and event.kind not in self._advised:
                log.warning("a dwell on %r was held back: %s", event.region, ADVICE[event.kind])
                self._advised.add(event.kind)
        return [event for event in events if self.interface or event.kind not in INTERFACE_KINDS]
