"""What every output of `track` looks like."""

import time
from collections.abc import Callable

from edgegaze.personal.events import Event
from edgegaze.pipeline import Output
from edgegaze.records import Frame, Gaze

Learn = Callable[[float, float], bool]
"""Like `Tracker.learn`, for a sink that runs in the tracking thread."""


class Sink(Output[Gaze, Event]):
    """A context manager that is given each frame's gaze, then that frame's events. Override what you need.

    With a live source, a sink that may wait is wrapped in `Background`.
    """

    def write(self, frame: Frame, result: Gaze) -> None:
        """What the loop calls. Override `write_gaze` instead."""
        self.write_gaze(frame, result)

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Take one frame's gaze. `frame.image` is valid only until this returns."""

    def write_event(self, frame: Frame, event: Event) -> None:
        """Take an event, with the frame at which it became known."""


class Pace:
    """Plays a recording as fast as it was filmed, for a consumer that cannot say that it lags."""

    def __init__(self) -> None:
        self._started: float | None = None

    def moment(self, frame: Frame) -> float:
        """When a frame was taken or is due, by `time.monotonic()`."""
        if frame.captured is not None:
            return frame.captured
        self._started = self._started or time.monotonic() - frame.time
        return self._started + frame.time

    def wait(self, frame: Frame) -> None:
        time.sleep(max(0.0, self.moment(frame) - time.monotonic()))
