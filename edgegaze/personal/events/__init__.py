"""This package finds fixations, blinks and dwells on regions, as the gaze points arrive."""

from edgegaze.personal.events.finder import DWELL_SECONDS, EventFinder
from edgegaze.personal.events.kinds import Event, Kind
from edgegaze.personal.events.regions import Area, Region, parse_region, region_at, steady_point

__all__ = [
    "DWELL_SECONDS", "Area", "Event", "EventFinder", "Kind", "Region", "parse_region", "region_at",
    "steady_point",
]  # fmt: skip
