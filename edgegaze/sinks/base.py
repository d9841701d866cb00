"""What every output of `track` looks like."""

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
