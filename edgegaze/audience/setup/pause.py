"""This module pauses counting, so that the operator who surveys a zone is not stored as its audience.

A *survey* locates a zone by triangulating an operator's looks at it from a few standing places.

A *step* is one update of the visits by the counting thread. To *withdraw* a visit is to mark it as not to be
counted. *Footfall* is the count of passers-by from the Frigate video recorder.
"""

import logging
import math
import time
from collections.abc import Iterable, Sequence

from edgegaze.audience.footfall import Footfall
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.visit import Visit, VisitEvent

log = logging.getLogger(__name__)

PAUSE_SECONDS = 120.0
"""Seconds for which a pause lasts after the operator's last action. It is long enough to size a zone and
leave. Raising it loses more visits to a forgotten pause."""


class SetupPause:
    """Leaves out everyone who is in view during a survey.

    Faces are never identified, so the operator cannot be told from other people. The page calls `begin`,
    `prolong` and `end`. The counting thread calls `step`, and then `to_announce` and `footfall`.
    """

    def __init__(self) -> None:
        self.is_on = False
        """Whether counting was paused at the last step."""
        self._until = -math.inf
        self._since = 0.0
        self._announced: set[int] = set()
        """The numbers of the visits whose start has been announced, and whose end has not."""
        self._passers = 0
        """The number of passers-by whom Frigate reported during pauses, which is taken off its total."""

    def begin(self) -> None:
        """Pause counting for PAUSE_SECONDS from now."""
        self._until = time.monotonic() + PAUSE_SECONDS

    def prolong(self) -> None:
        """Restart the pause if there is one. Editing alone, perhaps from elsewhere, does not begin one."""
        if time.monotonic() < self._until:
            self.begin()

    def end(self) -> None:
        """Resume counting. Visits that are under way stay left out."""
        self._until = -math.inf

    def step(self, now: float, open_visits: Iterable[Visit]) -> list[Visit]:
        """Withdraw the `open_visits` if counting is paused, and return those that are newly withdrawn.

        `now` is seconds on the frames' clock.
        """
        was_on, self.is_on = self.is_on, time.monotonic() < self._until
        if self.is_on != was_on:
            self._since = now
            log.info("a zone is being set up, so nobody is counted" if self.is_on else "counting again")
        withdrawn = [visit for visit in open_visits if self.is_on and not visit.is_withdrawn]
        for visit in withdrawn:
            visit.is_withdrawn = True
        return withdrawn

    def to_announce(self, events: Sequence[VisitEvent]) -> list[VisitEvent]:
        """Return the `events`, except those of visits withdrawn before their start was announced."""
        kept = []
        for event in events:
            if event.name == "visit_start" and not event.visit.is_withdrawn:
                self._announced.add(event.visit.number)
            if event.visit.number in self._announced:
                kept.append(event)
            if event.name == "visit_end":
                self._announced.discard(event.visit.number)
        return kept

    def footfall(self, heard: Footfall) -> Footfall:
        """Return the footfall `heard` without the pause, in which Frigate counts the operator too."""
        if self.is_on:
            self._passers += len(heard.tracks)
            heard = heard._replace(tracks=[], known=spans.without(heard.known, [(self._since, math.inf)]))
        return heard._replace(total=heard.total - self._passers)
