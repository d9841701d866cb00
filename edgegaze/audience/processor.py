"""A watcher as the pipeline's processor: it dates the visits, adds them up and words their events."""

import logging
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from edgegaze.audience.footfall import Footfall, Frigate
from edgegaze.audience.observer import Observer
from edgegaze.audience.outputs.messages import Message, event_message
from edgegaze.audience.visits.clock import EARLIEST, Clock
from edgegaze.audience.visits.coverage import Visibility
from edgegaze.audience.visits.measures import Tally, record_of
from edgegaze.audience.visits.visit import Visit, VisitEvent
from edgegaze.audience.watcher import Watcher
from edgegaze.records import Frame

log = logging.getLogger(__name__)


class VisitUpdate(NamedTuple):
    """The visits after a frame, or after a second without one."""

    time: float
    closed: Sequence[Visit]
    still_open: Sequence[Visit]
    tally: Tally
    """Of all visits that have ended."""
    has_news: bool
    jump: float = 0.0
    """How far the machine's clock has just jumped."""
    view: Visibility | None = None
    """None without a frame."""
    frozen_since: float | None = None
    footfall: Footfall | None = None
    changed: Observer | None = None
    """The observer of all later visits, if the site has just been changed. None is open then."""


class VisitProcessor:
    def __init__(
        self, watcher: Watcher, camera: str, clock: Clock, *, live: bool, frigate: Frigate | None = None
    ) -> None:
        self._watcher, self._camera, self._clock, self._live = watcher, camera, clock, live
        self.tally = Tally()
        self.frames = 0
        self.time = 0.0
        self.footfall: Footfall | None = None
        self._idle_seconds = 0
        self._frigate = frigate
        self._changes: deque[Observer] = deque(maxlen=1)

    def change(self, observer: Observer) -> None:
        """From any thread: count by another site from the next step on. The visits under way end."""
        self._changes.append(observer)

    def update(self, frame: Frame) -> tuple[VisitUpdate, list[Message]]:
        self.frames, self.time, self._idle_seconds = self.frames + 1, frame.time, 0
        jump = self._follow_clock() if self._live else 0.0
        if self._changes:
            return self._change(jump)
        watcher = self._watcher
        events = watcher.update(frame.image, frame.time, frame.colour)
        update, messages = self._step(events, jump)
        return update._replace(view=watcher.view, frozen_since=watcher.freeze.since), messages

    def idle(self) -> tuple[VisitUpdate, list[Message]]:
        self._idle_seconds += 1
        if self._changes:
            return self._change()
        is_outage = self._idle_seconds >= self._watcher.observer.site.counting.forget_after
        return self._step(self._watcher.pause() if is_outage else [])

    def finish(self) -> tuple[VisitUpdate, list[Message]]:
        return self._step(self._watcher.finish())

    def _change(self, jump: float = 0.0) -> tuple[VisitUpdate, list[Message]]:
        update, messages = self._step(self._watcher.finish(), jump)
        self._watcher.change(observer := self._changes.pop())
        return update._replace(changed=observer, has_news=True), messages

    def _follow_clock(self) -> float:
        if jump := self._clock.follow(self.time):
            log.warning("the clock jumped by %+.0f s: dates follow it, and no duration is affected", jump)
        if self.frames == 1 and self._clock.unix(self.time) < EARLIEST:
            log.warning("the clock is not set: visits get their right dates if it is set within a day")
        return jump

    def _step(self, events: list[VisitEvent], jump: float = 0.0) -> tuple[VisitUpdate, list[Message]]:
        watcher = self._watcher
        for event in events:
            if event.name == "visit_end":
                self.tally.add(record_of(event.visit, 0), watcher.observer.zone_names)
        time, has_news = self.time + self._idle_seconds, bool(events) or self.frames == 1
        if self._frigate:
            before, self.footfall = self.footfall, self._frigate.poll(time)
            has_news |= before is None or before.shown != self.footfall.shown
        step = VisitUpdate(
            time, watcher.closed, watcher.open_visits(), self.tally, has_news, jump, footfall=self.footfall
        )
        return step, [event_message(event, self._camera, self._clock) for event in events]
