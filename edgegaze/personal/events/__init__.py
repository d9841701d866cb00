"""This package finds fixations, blinks and dwells on regions, as the gaze points arrive.

Its modules use these terms:

- A *dwell* is a stay of the gaze on one target that lasts long enough to select it.
- A *region* is a named rectangle of the screen on which the gaze can dwell.
- The *labels' units* are those of the calibration's targets, such as screen fractions or pixels.
"""

from edgegaze.personal.events.finder import DWELL_SECONDS, EventFinder
from edgegaze.personal.events.kinds import Event, Kind
from edgegaze.personal.events.regions import Area, Region, parse_region, region_at, steady_point

__all__ = [
    "DWELL_SECONDS", "Area", "Event", "EventFinder", "Kind", "Region", "parse_region", "region_at",
    "steady_point",
]  # fmt: skip
