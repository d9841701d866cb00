"""This module defines the record of a gaze event, and the kinds of event.

A *region* is a named rectangle of the screen. A *stay* is a series of gaze points in one place, and a *dwell*
is a stay on one region that lasts long enough to select it.
"""

from enum import StrEnum
from math import nan
from typing import NamedTuple


class Kind(StrEnum):
    """The kinds of `Event`."""

    FIXATION = "fixation"
    """The gaze has stayed in one place, and that stay has ended."""
    BLINK = "blink"
    """The eyes have closed briefly, wholly or in part, and opened again."""
    DWELL = "dwell"
    """The gaze has rested on a region for the dwell time."""
    DWELL_END = "dwell_end"
    """The stay that completed a dwell has ended."""
    DWELL_START = "dwell_start"
    """The gaze has begun to rest on a region."""
    DWELL_PROGRESS = "dwell_progress"
    """A dwell is under way, and `progress` says how far."""
    DWELL_CANCEL = "dwell_cancel"
    """A dwell that had started will not be completed."""
    DWELL_UNFAMILIAR = "dwell_unfamiliar"
    """A dwell was held back, because the face may not be the calibrated person's."""
    DWELL_UNCERTAIN = "dwell_uncertain"
    """A dwell was held back, because the expected error leaves it too likely that the gaze was elsewhere."""
    LONG_BLINK = "long_blink"
    """The eyes have opened after a closure that was too long for a blink and too short for a rest."""
    REST = "rest"
    """The eyes are still closed, after the time of the longest long blink."""


INTERFACE_KINDS = frozenset(
    {
        Kind.DWELL_START,
        Kind.DWELL_PROGRESS,
        Kind.DWELL_CANCEL,
        Kind.DWELL_UNFAMILIAR,
        Kind.DWELL_UNCERTAIN,
        Kind.LONG_BLINK,
        Kind.REST,
    }
)
"""The kinds that an `EventFinder` gives only with `interface=True`."""


class Event(NamedTuple):
    """Something that the gaze did. Times are in the frames' seconds."""

    kind: Kind
    start: float
    duration: float
    x: float = nan
    """With y, the mean gaze point in the labels' units. For a long blink or a rest, it is the point just
    before, if that was certain enough to act on. It is NaN for a blink."""
    y: float = nan
    region: str = ""
    """The name of the region that the event is on, or "" if there is none."""
    progress: float = nan
    """For the events of a dwell, the share of the dwell time that has passed, from 0 to 1."""
