"""Telling that the eyelids are shut or on the move. A lid part way down reads as a look that is too low."""

import numpy as np

from edgegaze.kernels.networks.network import AJAR, SHUT
from edgegaze.kernels.support.clock import is_within
from edgegaze.kernels.support.jit import inline, kernel
from edgegaze.kernels.support.state import Record, new_record

AT_REST, FALLING, CLOSED, RISING = range(4)
# Seconds: that a lid needs to rise, and that it takes at most to rise or to fall.
QUICKEST_RISE, SLOWEST_MOVE = 0.115, 0.3
LEVEL_SECONDS = 0.15
# Shares of the opening before the blink: all of it, too little for a look, and a change that is no noise.
WHOLE, SUNK, STIR = 0.97, 0.75, 0.02
NEARLY_WHOLE = 0.9
"""The share that one eye must regain, while the other is still shut, for a closure to become a wink."""
WINK = 0.5  # Between the two openings. The eye that stays open narrows too.
HALF_SHUT_SCATTERS = 5.0
"""Times the scatter of the openness in calibration, by which a lone frame's must drop to be part of a blink.
Raising it answers more such frames, too low, and refuses fewer good ones."""
LEAST_DROP, MOST_DROP = 0.06, 0.4
"""The limits on that drop, as shares of the usual openness. An unrelated still always gets the greater."""
SHARE_STEP = 0.4
"""The share of the way by which each frame moves the openness that counts as usual."""

LIDS = np.dtype(
    [
        ("state", int),
        ("since", float),  # When the lids began to fall, or to rise.
        ("levels", float, 2),  # Each eye's recent opening while the lids were at rest, or 0 if unknown.
        ("usual_share", float),  # The recent openness over the calibration's, or 0 if unknown.
        ("share", float),  # Of that, in the frame before.
    ]
)


@inline
def are_half_shut(lids: Record, clock: Record, summary: Record, openness: float, y: float) -> bool:
    """Whether eyes of this `openness`, which seem to look at the height `y`, have been caught in a blink.

    It is for frames too far apart to show the lids moving. `summary` is the model's `correction.SUMMARY`,
    which has the person's usual openness for each height. Slow video also remembers how far a smile or a new
    posture has changed that.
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
    return new_record(LIDS)


@kernel
def are_open(
    lids: Record, clock: Record, openings: tuple[float, float], is_shut: bool, is_ajar: bool
) -> bool:
    """Whether a frame's eyes are open and their lids at rest. An opening is 0 when shut, and NaN when hidden.

    Both lids must fall, so that a wink is no blink, and both must rise again. Eyes that are only `ajar` stay
    closed if they were. So one spell of low lids is one closure.
    """
    most, least = 0.0, np.inf
    for eye in range(2):
        if not np.isnan(openings[eye]):
            share = openings[eye] / max(lids.levels[eye] or 1.0, AJAR)
            most, least = max(most, share), least if 0 < lids.levels[eye] < SHUT else min(least, share)
    share = most if lids.state == AT_REST else min(most, least)
    change, lids.share = share - lids.share, share
    # A rim or a reflection can make one of two shut eyes read as half open.
    is_ajar |= least < SHUT and most < NEARLY_WHOLE
    if is_shut or (is_ajar and lids.state >= CLOSED and clock.is_video):
        lids.state, lids.since = CLOSED, clock.now - min(share, AJAR) * QUICKEST_RISE
        return False
    was_at_rest = lids.state == AT_REST
    if was_at_rest:
        is_wink, lids.since = abs(openings[0] - openings[1]) > WINK, clock.now
        is_moving = share < SUNK and max(lids.levels[0], lids.levels[1]) > AJAR and not is_wink
    else:
        is_unfinished = share < SUNK or (share < WHOLE and abs(change) > STIR)
        is_early = is_within(clock, lids.since, QUICKEST_RISE * (1.0 if lids.state >= CLOSED else SUNK))
        # An eye reads as open while its lid is a little low, unless the whole rise fell between frames.
        is_early &= change < WHOLE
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
