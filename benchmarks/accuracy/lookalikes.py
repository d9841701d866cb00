"""The same-person test at its hardest: ten people, photographed in one room, one light and one seat."""

import numpy as np

import edgegaze
from edgegaze.errors import CalibrationError
from edgegaze.sources.images import read_image
from training import pointing

MOST_TURN = 15


def accepted_shares() -> tuple[float, float]:
    """Of `head-pose`'s second series, the shares of the owners' and of the others' pictures that are taken
    for the person of a model from the first series. That model's targets are the head's angles."""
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
