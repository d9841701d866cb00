"""This module runs a watcher as the pipeline's processor, which dates, totals and announces visits.

A *survey* locates a zone by triangulating an operator's looks at it from a few standing places. The *watcher*
is the `Watcher` object, which turns one camera's frames into visits. Its *observer* finds the faces in one
picture, and tells which zone each looks at. A *site* is a camera and the zones around it, and a *poster* is a
face that does not move.

A *visit* is one face's stay in view. A *withdrawn* visit is one that is not to be counted after all, as a
poster's or the operator's. A *step* is one call of `update`, `idle` or `finish`. *Footfall* is the count of
passers-by from the Frigate video recorder.
"""

import logging
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from edgegaze.audience.footfall import Footfall, Frigate
from edgegaze.audience.observer import Observer
from edgegaze.audience.outputs.messages import Message, event_message
from edgegaze.audience.overload import Overload
from edgegaze.audience.setup.pause import SetupPause
from edgegaze.audience.visits.clock import EARLIEST, Clock
from edgegaze.audience.visits.coverage import Visibility
from edgegaze.audience.visits.measures import Tally, record_of
from edgegaze.audience.visits.visit import Visit, VisitEvent
from edgegaze.audience.watcher import Watcher
from edgegaze.errors import InputError
from edgegaze.records import Frame

log = logging.getLogger(__name__)


class VisitUpdate(NamedTuple):
    """The state of the visits after a frame, or after a second without one."""

    time: float
    """Seconds on the frames' clock."""
    closed: Sequence[Visit]
    """The visits that this step ended or withdrew."""
    still_open: Sequence[Visit]
    """The visits under way that are being counted."""
    tally: Tally
    """The totals of all visits that have ended."""
    has_news: bool
    """Whether the counts may have changed, so that outputs should publish them."""
    jump: float = 0.0
    """Seconds by which the machine's clock has just jumped."""
    view: Visibility | None = None
    """How well people could be counted in the frame, such as `CLEAR` or `DARK`. None without a frame."""
    frozen_since: float | None = None
    """The time in seconds at which the picture froze, while it is frozen."""
    footfall: Footfall | None = None
    changed: Observer | None = None
    """The observer of all later visits, if the site has just been changed. No visit is open then."""
    is_setting_up: bool = False
    """Whether counting is paused for the operator's survey. With a frame, `view` is then `NONE`."""


class VisitProcessor:
    """Turns frames into a `VisitUpdate` and event messages, for `pipeline.run`.

    watcher: finds the visits
    camera:  the camera's id, which every message carries
    clock:   converts frame times to dates
    live:    whether the source is live. If so, clock jumps and overload are detected, and a bad frame is
             survived.
    frigate: the source of footfall, if any
    """

    def __init__(
        self, watcher: Watcher, camera: str, clock: Clock, *, live: bool, frigate: Frigate | None = None
    ) -> None:
        self.watcher, self._camera, self._clock, self._live = watcher, camera, clock, live
        self.tally = Tally()
        self.frames = 0
        self.time = 0.0
        self.footfall: Footfall | None = None
        self._idle_seconds = 0
        self._frigate = frigate
        self._changes: deque[Observer] = deque(maxlen=1)
        self.setup_pause = SetupPause()
        self._overload = Overload()
        self._refusal: str | None = None
        """The last error about an invalid frame, kept so that it is not logged for every frame."""

    def change(self, observer: Observer) -> None:
        """Count with another site's `observer` from the next step on, ending the open visits.

        Any thread may call this.
        """
        self._changes.append(observer)

    def update(self, frame: Frame) -> tuple[VisitUpdate, list[Message]]:
        """Process one `frame`, and return the state of the visits and the messages of its events.

        An invalid frame raises an `InputError` in a recording. From a live source, it ends the open visits
        and is logged.
        """
        self.frames, self.time, self._idle_seconds = self.frames + 1, frame.time, 0
        jump = self._follow_clock() if self._live else 0.0
        if self._changes:
            return self._change(jump)
        watcher = self.watcher
        try:
            events = watcher.update(frame.image, frame.time, frame.colour)
        except InputError as error:
            if not self._live:
                raise
            # Invalid frames are treated as an outage: the camera may recover, and other cameras go on.
            if self._refusal != str(error):
                log.warning("%s: nobody is counted until the camera sends another", error)
            self._refusal = str(error)
            return self._step(watcher.pause(), jump)
        update, messages = self._step(events, jump)
        if self._live and self._overload.update(frame):
            is_behind = self._overload.is_overloaded
            log.warning(
                "the machine %s", "cannot keep up, so counts are low" if is_behind else "keeps up again"
            )
        if update.is_setting_up:
            return update._replace(view=Visibility.NONE), messages
        return update._replace(view=self.view, frozen_since=watcher.freeze.since), messages

    @property
    def view(self) -> Visibility:
        """How well people could be counted in the last frame, disregarding any pause for a survey."""
        view = self.watcher.view
        return Visibility.OVERLOADED if view == Visibility.CLEAR and self._overload.is_overloaded else view

    def idle(self) -> tuple[VisitUpdate, list[Message]]:
        """Account for one second without a frame, and return what `update` would.

        The open visits end once the site's `forget_after` has passed.
        """
        self._idle_seconds += 1
        if self._changes:
            return self._change()
        is_outage = self._idle_seconds >= self.watcher.observer.site.counting.forget_after
        return self._step(self.watcher.pause() if is_outage else [])

    def finish(self) -> tuple[VisitUpdate, list[Message]]:
        """End the open visits because the frames have ended, and return what `update` would."""
        return self._step(self.watcher.finish())

    def _change(self, jump: float = 0.0) -> tuple[VisitUpdate, list[Message]]:
        """End the open visits, and switch the watcher to the observer that is waiting."""
        update, messages = self._step(self.watcher.finish(), jump)
        self.watcher.change(observer := self._changes.pop())
        return update._replace(changed=observer, has_news=True), messages

    def _follow_clock(self) -> float:
        """Return the seconds by which the wall clock has jumped, and warn if it has or if it is not set."""
        if jump := self._clock.follow(self.time):
            log.warning("the clock jumped by %+.0f s: dates follow it, and no duration is affected", jump)
        if self.frames == 1 and self._clock.unix(self.time) < EARLIEST:
            log.warning("the clock is not set: visits get their right dates if it is set within a day")
        return jump

    def _step(self, events: list[VisitEvent], jump: float = 0.0) -> tuple[VisitUpdate, list[Message]]:
        """Apply the setup pause to `events`, total the ended visits, and return the update and messages.

        The setup pause suspends counting during a survey, so that the operator is not counted.
        """
        watcher, pause, time = self.watcher, self.setup_pause, self.time + self._idle_seconds
        withdrawn = pause.step(time, watcher.open_visits())
        events = pause.to_announce(events)
        for event in events:
            if event.name == "visit_end" and not event.visit.is_withdrawn:
                self.tally.add(record_of(event.visit, 0), watcher.observer.zone_names)
        has_news = bool(events or withdrawn) or self.frames == 1
        if self._frigate:
            before, self.footfall = self.footfall, pause.footfall(self._frigate.poll(time))
            has_news |= before is None or before.shown != self.footfall.shown
        counted = [visit for visit in watcher.open_visits() if not visit.is_withdrawn]
        step = VisitUpdate(
            time, [*watcher.closed, *withdrawn], counted, self.tally, has_news, jump,
            footfall=self.footfall, is_setting_up=pause.is_on,
        )  # fmt: skip
        return step, [event_message(event, self._camera, self._clock) for event in events]
