"""This module detects eyelids that are shut or moving. A lid part way down makes the gaze read too low.

*Openness*, or *opening*, is the eye network's measure of an eye, which is 0 when it is shut. A *still* is a
picture with no time. A *lone frame* is a still, or a frame of video that is too slow to show the lids moving.
"""

import numpy as np

from edgegaze.kernels.networks.network import AJAR, SHUT
from edgegaze.kernels.support.clock import is_within
from edgegaze.kernels.support.jit import inline, kernel
from edgegaze.kernels.support.state import Record, new_record

AT_REST, FALLING, CLOSED, RISING = range(4)
"""The states of the lids."""
QUICKEST_RISE = 0.115
"""The least time that a lid needs to rise, in seconds. Raising it refuses more frames after each blink."""
SLOWEST_MOVE = 0.3
"""The most time that a lid takes to rise or to fall, in seconds. Raising it refuses narrowed eyes for
longer."""
LEVEL_SECONDS = 0.15
"""Seconds over which each eye's resting openness is averaged. Raising it catches slower falls of the lids."""
FULLY_OPEN_SHARE = 0.97
"""The share of the openness before a blink from which the lids have fully risen. Raising it waits longer."""
LOWERED_SHARE = 0.75
"""The share of that openness under which the lids count as moving. Raising it catches shallower blinks, and
mistakes more downward looks for blinks."""
LEAST_LID_CHANGE = 0.02
"""The change in that share between two frames that is more than noise. Raising it ends a slow rise sooner."""
NEARLY_OPEN_SHARE = 0.9
"""The share that one eye must regain, while the other is still shut, for a closure to become a wink. Raising
it keeps more closures going."""
WINK = 0.5
"""The difference between the eyes' openness above which a drop is a wink, in which the open eye narrows too.
Raising it takes more winks for blinks."""
HALF_SHUT_SCATTERS = 5.0
"""The drop in a lone frame's openness that marks a blink, as a multiple of the openness's scatter in
calibration. Raising it refuses fewer good frames, but answers more half-shut ones, whose gaze reads too
low."""
LEAST_DROP = 0.06
"""The lower limit on that drop, as a share of the usual openness. Raising it answers more half-shut
frames."""
MOST_DROP = 0.4
"""The upper limit on that drop, which also applies to every still. Raising it answers more half-shut
stills."""
SHARE_STEP = 0.4
"""The share of the way by which each frame moves the openness that counts as usual. Raising it adapts
faster."""

LIDS = np.dtype(
    [
        ("state", int),  # `AT_REST`, `FALLING`, `CLOSED` or `RISING`.
        ("since", float),  # When the lids began to fall, or to rise, in seconds.
        ("levels", float, 2),  # Each eye's recent opening while the lids were at rest, or 0 if unknown.
        ("usual_share", float),  # The recent openness over the calibration's, or 0 if unknown.
        ("share", float),  # The openness over `levels`, in the frame before.
    ]
)


@inline
def are_half_shut(lids: Record, clock: Record, summary: Record, openness: float, y: float) -> bool:
    """Return whether a lone frame has caught the eyes part way through a blink.

    It is for frames too far apart to show the lids moving. Slow video also remembers how far a smile or a new
    posture has changed the usual openness.

    lids:     the face's `LIDS` record, which is updated
    clock:    the frame's `clock.CLOCK` record
    summary:  the correction's `plan.SUMMARY`, which has the person's usual openness for each height of gaze
    openness: the eyes' openness, as the network reads it
    y:        the height at which they seem to look, in the labels' units
    """
    if not min(summary.openness[0], summary.openness[1]) > 0:
        return False
    along = min(max((y - summary.heights[0]) / (summary.heights[1] - summary.heights[0]), 0.0), 1.0)
    share = openness / (summary.openness[0] + along * (summary.openness[1] - summary.openness[0]))
    tolerance = min(max(HALF_SHUT_SCATTERS * summary.openness_scatter, LEAST_DROP), MOST_DROP)
    level = lids.usual_share or 1.0
    if not clock.has_time:
        return bool(share < 1 - MOST_DROP)
    lids.usual_share = max(level + SHARE_STEP * min(max(share - level, -tolerance), tolerance), 1 - MOST_DROP)
    return bool(share < level - tolerance and not clock.is_video)


def new_lids() -> Record:
    """Return a `LIDS` record for a face that has not been seen yet."""
    return new_record(LIDS)


@kernel
def are_open(
    lids: Record, clock: Record, openings: tuple[float, float], is_shut: bool, is_ajar: bool
) -> bool:
    """Update the lids' state for a frame, and return whether the eyes are open with their lids at rest.

    lids:     the face's `LIDS` record
    clock:    the frame's `clock.CLOCK` record
    openings: the left and the right eye's openness, which is 0 when shut and NaN when hidden
    is_shut:  whether no eye is open
    is_ajar:  whether no eye is more than slightly open. In a video, such eyes stay closed if they were.

    A blink begins only when both lids fall, so that a wink does not count. It ends when both have risen, or
    after `SLOWEST_MOVE` with an eye open. Moving lids are detected only in video.
    """
    # These are the larger and the smaller of the eyes' openings, each as a share of its resting level.
    most, least = 0.0, np.inf
    for eye in range(2):
        if not np.isnan(openings[eye]):
            share = openings[eye] / max(lids.levels[eye] or 1.0, AJAR)
            most, least = max(most, share), least if 0 < lids.levels[eye] < SHUT else min(least, share)
    share = most if lids.state == AT_REST else min(most, least)
    change, lids.share = share - lids.share, share
    # A rim or a reflection can make one of two shut eyes read as half open.
    is_ajar |= least < SHUT and most < NEARLY_OPEN_SHARE
    if is_shut or (is_ajar and lids.state >= CLOSED and clock.is_video):
        lids.state, lids.since = CLOSED, clock.now - min(share, AJAR) * QUICKEST_RISE
        return False
    was_at_rest = lids.state == AT_REST
    if was_at_rest:
        is_wink, lids.since = abs(openings[0] - openings[1]) > WINK, clock.now
        is_moving = share < LOWERED_SHARE and max(lids.levels[0], lids.levels[1]) > AJAR and not is_wink
    else:
        is_unfinished = share < LOWERED_SHARE or (share < FULLY_OPEN_SHARE and abs(change) > LEAST_LID_CHANGE)
        is_early = is_within(
            clock, lids.since, QUICKEST_RISE * (1.0 if lids.state >= CLOSED else LOWERED_SHARE)
        )
        # An eye reads as open while its lid is a little low, unless the whole rise fell between frames.
        is_early &= change < FULLY_OPEN_SHARE
        is_moving = is_early or (is_unfinished and is_within(clock, lids.since, SLOWEST_MOVE))
    moving = RISING if lids.state >= CLOSED else FALLING
    lids.state = moving if is_moving and clock.is_video else AT_REST
    if lids.state == AT_REST:
        for eye in range(2):
            is_steady = clock.is_video and was_at_rest and lids.levels[eye] > 0
            weight = min(clock.step / LEVEL_SECONDS, 1.0) if is_steady else 1.0
            lids.levels[eye] += (
                0.0 if np.isnan(openings[eye]) else weight * (openings[eye] - lids.levels[eye])
            )
    return bool(lids.state == AT_REST)
