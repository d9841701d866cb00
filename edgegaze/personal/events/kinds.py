"""What an event says."""

from enum import StrEnum
from math import nan
from typing import NamedTuple


class Kind(StrEnum):
    FIXATION = "fixation"
    BLINK = "blink"
    DWELL = "dwell"
    """The gaze has now rested on a region for the dwell time."""
    DWELL_END = "dwell_end"
    DWELL_START = "dwell_start"
    DWELL_PROGRESS = "dwell_progress"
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


class Event(NamedTuple):
    """Something that the gaze did. Times are in the frames' seconds."""

    kind: Kind
    start: float
    duration: float
    x: float = nan
    """With y, the mean gaze point. For a long blink or a rest, the point just before, if that was certain
    enough to act on. NaN for a blink."""
    y: float = nan
    region: str = ""
    progress: float = nan
    """For the events of a dwell, the share of the dwell time that has passed, from 0 to 1."""
