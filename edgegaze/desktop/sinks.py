"""This module has the sinks that share the system's pointer: one moves it, and one learns from its clicks."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager

from edgegaze.desktop import AimedClick, Desktop, open_desktop
from edgegaze.desktop.pointing import Pointing
from edgegaze.desktop.settings import PointerSettings
from edgegaze.errors import InputError
from edgegaze.personal.events import Event
from edgegaze.personal.events.certainty import ADVICE
from edgegaze.pipeline import Output
from edgegaze.records import Frame, Gaze
from edgegaze.sinks.background import Background
from edgegaze.sinks.base import Learn, Pace, Sink
from edgegaze.sources import Source

log = logging.getLogger(__name__)

YIELD_SECONDS = 1.5
"""Seconds for which the real mouse keeps the pointer after it stops. Raising it delays the gaze's return."""
OLDEST_FRAME = 1.0
"""The age in seconds beyond which a frame is ignored. Raising it lets a desktop that has hung be sent more of
the moves and clicks that it missed.
"""
ADVICE_SECONDS = 60.0
"""The least seconds between two warnings that clicks are held back. Raising it warns less often."""
OLDEST_CLICK = 0.3
"""The age in seconds beyond which a click is not learnt from, as the eyes have left its place by then.
Raising it gives more samples, and more wrong ones.
"""


@contextmanager
def desktop_sinks(
    settings: PointerSettings, source: Source, learn: Learn | None
) -> Iterator[list[Output[Gaze, Event]]]:
    """Open the desktop for a `with` block, which gets the pointer's sinks, not yet entered.

    settings: what is asked of the pointer. If nothing is, there are no sinks and nothing is opened.
    source: the frames' source
    learn: takes a click's x and y as a calibration sample; or None

    Raises an `InputError` for stills, or for learning without a live source, and a `SetupError` if the
    desktop cannot be opened.
    """
    if not settings.is_wanted:
        yield []
        return
    if source.stills or (settings.learns and not source.live):
        option = "--learn-clicks needs a camera" if settings.learns else "--pointer needs a camera or a video"
        raise InputError(f"{source.name}: {option}")
    with closing(open_desktop()) as desktop:
        sinks: list[Output[Gaze, Event]] = []
        if settings.learns and learn:
            sinks.append(ClickLearner(desktop.aimed_clicks, learn, settings.resolution))
        if settings.moves:
            pointer = PointerSink(desktop, settings, live=source.live)
            sinks.append(Background(pointer) if source.live else pointer)
        yield sinks


class PointerSink(Sink):
    """Moves and clicks the `desktop`'s pointer by gaze. Unless it is `live`, it plays at recorded speed."""

    name = "the pointer"
    needs_events = False

    def __init__(self, desktop: Desktop, settings: PointerSettings, *, live: bool) -> None:
        self._desktop, self._pointing, self._live = desktop, Pointing(settings), live
        self._corner = settings.pause_corner
        self._hand_moved_at = self._advised_at = -math.inf
        self._pace = Pace()

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Act on one frame's `gaze`, unless the `frame` is repeated or old, or the real mouse is in use."""
        if not self._live:
            self._pace.wait(frame)
        hand = self._desktop.hand()
        if hand.has_moved:
            self._hand_moved_at = frame.time
        if frame.is_repeat or (
            frame.captured is not None and time.monotonic() - frame.captured > OLDEST_FRAME
        ):
            return
        yields = hand.is_pressing or frame.time - self._hand_moved_at < YIELD_SECONDS
        was_paused = self._pointing.is_paused
        action = self._pointing.update(frame.time, gaze, yields=yields)
        if action.point:
            self._desktop.move(*action.point)
        if action.clicks:
            self._desktop.click()
        if action.held_back and frame.time - self._advised_at > ADVICE_SECONDS:
            log.warning("a click was held back: %s", ADVICE[action.held_back])
            self._advised_at = frame.time
        if self._pointing.is_paused != was_paused:
            state = (
                "resumed" if was_paused else f"paused: look away, and then at the {self._corner} corner again"
            )
            log.info("pointer %s", state)


class ClickLearner(Sink):
    """Takes each click of the real mouse as a look at that place. It runs in the tracking thread.

    clicks: the queue `Desktop.aimed_clicks`
    learn: takes a click's x and y in the model's units
    resolution: the screen's width and height for a model in pixels, or None for one in fractions
    """

    def __init__(
        self, clicks: deque[AimedClick], learn: Learn, resolution: tuple[float, float] | None
    ) -> None:
        self._clicks, self._learn, self._resolution = clicks, learn, resolution or (1, 1)

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Learn from the waiting clicks, except those that are older than `OLDEST_CLICK`."""
        while self._clicks:
            click = self._clicks.popleft()
            if time.monotonic() - click.time <= OLDEST_CLICK:
                self._learn(click.x * self._resolution[0], click.y * self._resolution[1])
