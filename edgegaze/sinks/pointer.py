"""Moves the system's pointer, and clicks."""

import logging
import math
import time

from edgegaze.desktop import Desktop
from edgegaze.personal.pointer_settings import PointerSettings
from edgegaze.personal.pointing import Pointing
from edgegaze.records import Frame, Gaze
from edgegaze.sinks.base import Sink

log = logging.getLogger(__name__)

YIELD_SECONDS = 1.5
"""How long the real mouse keeps the pointer after it has stopped."""
OLDEST_FRAME = 1.0
"""A desktop that has hung must not then be sent the moves and clicks that it missed."""


class PointerSink(Sink):
    """A recording is played at its own pace."""

    name = "the pointer"
    needs_events = False

    def __init__(self, desktop: Desktop, settings: PointerSettings, *, live: bool) -> None:
        self._desktop, self._pointing, self._live = desktop, Pointing(settings), live
        self._corner = settings.pause_corner
        self._hand_moved_at = -math.inf
        self._started: float | None = None

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        if not self._live:
            self._started = self._started or time.monotonic() - frame.time
            time.sleep(max(0.0, self._started + frame.time - time.monotonic()))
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
        if self._pointing.is_paused != was_paused:
            state = (
                "resumed" if was_paused else f"paused: look away, and then at the {self._corner} corner again"
            )
            log.info("pointer %s", state)
