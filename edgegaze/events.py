"""This module exports the detection of fixations, blinks and dwells, for programs that run a `Tracker`."""

from edgegaze.personal.events import Event, EventFinder, Kind, Region

__all__ = ["Event", "EventFinder", "Kind", "Region"]
