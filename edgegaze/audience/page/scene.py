"""The picture and its faces, as the page is sent them."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from edgegaze.audience.observer import Observation
from edgegaze.audience.outputs.overlay import Mark
from edgegaze.audience.site import Site
from edgegaze.audience.visits.measures import TOO_SMALL
from edgegaze.web.channel import Message


class Moment(NamedTuple):
    """All that the counting thread hands over of a frame, besides a picture now and then."""

    time: float
    shape: tuple[int, ...]
    marks: list[Mark]
    living: dict[Hashable, Observation]
    """The faces that are no posters."""


def faces_of(moment: Moment, site: Site) -> list[Message]:
    height, width = moment.shape
    return [
        {
            "title": title,
            "box": np.round(np.divide(box, (width, height, width, height)), 4).tolist(),
            "eye_spacing": round(seen.eye_spacing),
            "distance": round(seen.distance, 1),
            "zone": seen.zone,
            "decided_by": seen.decided_by,
            "lands": None if title == "poster" else landing(seen, site),
        }
        for box, title, seen in moment.marks
        if seen is not None
    ]


def landing(seen: Observation, site: Site) -> list[float] | None:
    """The x and y at which a look meets the wall, or is as far out from it as its zone."""
    direction = seen.direction if seen.gaze_direction is None else seen.gaze_direction
    depth = next((zone.z for zone in site.zones if zone.name == seen.zone), 0) - seen.position[2]
    if seen.eyes_shut or seen.decided_by == TOO_SMALL or depth * direction[2] <= 0:
        return None
    return [round(float(each), 2) for each in (seen.position + depth / direction[2] * direction)[:2]]
