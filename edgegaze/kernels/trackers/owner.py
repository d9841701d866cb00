"""This module picks out, among many faces, the one that a personal model was calibrated for.

The single-face tracker, `track.track`, runs beside the multi-face tracker of `crowd`. It runs no detector of
its own: `offer_faces` hands it the faces in view as *seeds*, which are rough pairs of eye positions. It
chooses the face that best matches the model, and `take_result` puts its result in place of that face's.
"""

import numpy as np

from edgegaze.kernels.support.fastmath import length
from edgegaze.kernels.support.jit import Array, kernel
from edgegaze.kernels.support.packing import Packed, unpack
from edgegaze.kernels.trackers.crowd import CrowdPlan
from edgegaze.kernels.trackers.finding import MOST_SEEDS, FindingPlan
from edgegaze.kernels.trackers.results import EYES, LOOKING, NUMBER, OUTCOME


@kernel
def offer_faces(packed: Packed[CrowdPlan], count: int, faces: Packed[FindingPlan]) -> None:
    """Make the largest faces in view the only seeds that `track` gets in this frame.

    packed: the tracker of many faces, after `crowd.finish_frame`
    count:  how many faces it has in view
    faces:  the state of the tracker of one face, which receives up to `MOST_SEEDS` seeds
    """
    plan, finder, seeds = unpack(packed), unpack(faces), 0
    for row in range(count):
        size, larger = plan.tracks[plan.order[row]].size, 0
        for other in range(count):
            larger += plan.tracks[plan.order[other]].size > size
        if larger < MOST_SEEDS and seeds < MOST_SEEDS:
            for k in range(4):
                finder.seeds[seeds, k] = plan.results[row, EYES + k]
            seeds += 1
    finder.search[0].seeds, finder.search[0].is_last_pass = seeds, True


@kernel
def take_result(packed: Packed[CrowdPlan], count: int, result: Array, outcome: int) -> int:
    """Copy the result of `track` over that of the face at the same position.

    packed:  the tracker of many faces, after `crowd.finish_frame`
    count:   how many faces it has in view
    result:  (RESULT_SIZE,): what `track` wrote for this frame
    outcome: what `track` returned

    Returns that face's row in the plan's `results`, or -1 if no face is there.
    """
    plan = unpack(packed)
    for row in range(count):
        own = plan.results[row]
        # These sums are twice the offset between the midpoints, so the limit is half a face size.
        across = own[EYES] + own[EYES + 2] - result[EYES] - result[EYES + 2]
        down = own[EYES + 1] + own[EYES + 3] - result[EYES + 1] - result[EYES + 3]
        if length(complex(across, down)) < plan.tracks[plan.order[row]].size:
            for k in range(NUMBER):
                own[k] = result[k]
            own[LOOKING], own[OUTCOME] = (
                own[LOOKING] if np.isnan(result[LOOKING]) else result[LOOKING],
                outcome,
            )
            return row
    return -1
