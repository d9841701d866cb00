"""Try the same-person test at its hardest: on ten people photographed in one room, one light and one seat."""

import numpy as np

import edgegaze
from edgegaze.errors import CalibrationError
from edgegaze.sources.images import read_image
from training import pointing

MOST_TURN = 15
"""The largest yaw or pitch, in degrees, of the pictures that are used."""


def accepted_shares() -> tuple[float, float]:
    """Return how often a model accepts its own person's pictures, and how often other people's.

    Each model is fitted to one person's first series in `head-pose`, with the head's angles as targets, and
    is tried on everyone's second series.
    """
    near = [each for each in pointing.portraits() if max(abs(each.yaw), abs(each.pitch)) <= MOST_TURN]
    accepted: dict[bool, list[bool]] = {True: [], False: []}
    for person in {each.person for each in near}:
        own = [each for each in near if (each.person, each.series) == (person, 1)]
        try:
            model = edgegaze.fit(
                [read_image(each.path) for each in own], [(each.yaw, each.pitch) for each in own]
            )
        except CalibrationError:
            continue
        for portrait in (each for each in near if each.series == 2):
            tracker = edgegaze.Tracker(model)
            if tracker.update(read_image(portrait.path)).status in ("ok", "stale"):
                accepted[portrait.person == person].append(tracker.follower.progress.same_person > 0.5)
    return float(np.mean(accepted[True])), float(np.mean(accepted[False]))
