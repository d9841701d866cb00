"""This module decides whether a person looks at a target, given a noisy estimate of their direction of gaze.

The direction is the eyes' when the eye network is sure enough of it, and otherwise the head's. `is_look`
tests either kind of direction against a target, which may be a point, such as the camera, or a rectangle,
such as a sign. `update_looking` applies it to the camera from frame to frame.

Angles are degrees, and come in pairs: one for the horizontal axis and one for the vertical. A *reading* is
one run of the gaze networks on a face, and *sigma* is the eye network's estimate of its own error.
"""

import numpy as np

from edgegaze.kernels.support.clock import is_within
from edgegaze.kernels.support.fastmath import length
from edgegaze.kernels.support.jit import inline, kernel
from edgegaze.kernels.support.state import Record

Angles = tuple[float, float]

PERSONAL_OFFSET = (2.4, 5.0)
"""The standard deviation, in degrees, of the eye network's bias from one person to another.

The shape of the lids and the tilt of the line of sight within the eyeball cause it. One picture cannot show
it, so the network's own sigma leaves it out, and only a calibration removes it. Raising it widens the cone of
directions that count as a look.
"""
HEAD_DEVIATION = (8.5, 16.5)
"""The standard deviation of the head's direction from the gaze's, in degrees. People turn their heads toward
a thing, but seldom raise or bow them all the way. Raising it lets more head directions count as a look, and
makes the eyes decide, in place of the head, at a larger sigma."""
REACH = 1.8
"""Standard deviations from a point within which a direction is a look at it. Four true looks in five fall
there. Raising it misses fewer of them, and takes more near misses for looks."""
HOLD = (7.0, 4.0)
"""Degrees by which a look may wander farther once it has begun, so that noise does not break it up. Raising
it ends looks later."""
SMOOTHING_SECONDS = 0.1
"""Seconds over which a video's directions are averaged. Raising it steadies the decision, and makes it
later."""
SACCADE = 20.0
"""A change of direction of at least so many degrees is a jump, and is not averaged with the readings before
it. Raising it smooths over larger changes."""
BRIDGE_SECONDS = 0.4
"""Seconds for which a look goes on while the eyes are shut or hidden. Raising it bridges longer gaps."""

LOOKING = np.dtype(
    [
        ("direction", complex),  # Yaw + i pitch, smoothed.
        ("is_by_eyes", bool),  # Whether `direction` comes from the eyes, and not from the head.
        ("deviation", float, 2),  # The standard deviation of `direction`, on each axis.
        ("is_shut", bool),  # Whether the lids were shut or moving in the last reading.
        ("is_looking", bool),  # Whether the face looks at the camera.
        ("decided_at", float),  # When `direction` was last updated, in seconds.
        ("shut_at", float),  # When the lids were last shut, in seconds.
    ]
)


@kernel
def gaze_deviations(sigma: float) -> Angles:
    """Return the standard deviations of an uncalibrated gaze, from the eye network's `sigma`, in degrees.

    On each axis, the result is the root of the sum of the squares of `sigma` and `PERSONAL_OFFSET`.
    """
    return length(complex(sigma, PERSONAL_OFFSET[0])), length(complex(sigma, PERSONAL_OFFSET[1]))


@kernel
def prefers_eyes(sigma: float) -> bool:
    """Return whether a gaze with this `sigma`, in degrees, is clearly a better guide than the head.

    It is if its ellipse of uncertainty has less than half the area of the head's. A NaN gives False.
    """
    across, up = gaze_deviations(sigma)
    return bool(across * up < HEAD_DEVIATION[0] * HEAD_DEVIATION[1] / 2)


@inline
def is_look(offset: Angles, half_size: Angles, deviation: Angles, is_aligned: bool) -> bool:
    """Return whether a direction meets a target. All angles are degrees.

    offset:     the angle from the target's middle to the direction
    half_size:  half the target's width and height, as the person sees it
    deviation:  the direction's standard deviation
    is_aligned: whether the person was looking at this target a moment ago, which adds `HOLD` to the limit

    On each axis, the limit on the offset is the root of the sum of the squares of `half_size` and `REACH`
    deviations. So a point is met within `REACH` deviations, and a large target up to a little past its edge.
    The corners of the accepted area are rounded.
    """
    squares = 0.0
    for axis in range(2):
        half = half_size[axis]
        margin = length(complex(half, REACH * deviation[axis])) - half + HOLD[axis] * is_aligned
        squares += (max(abs(offset[axis]) - half, 0.0) / margin) ** 2
    return bool(squares <= 1)


@inline
def update_looking(
    state: Record, clock: Record, gaze: Angles, sigma: float, head: Angles, is_shut: bool
) -> bool:
    """Update a face's state with one more reading, and return whether it looks at the camera.

    state:   the face's `LOOKING` record
    clock:   the frame's `clock.CLOCK` record
    gaze:    the eyes' yaw and pitch in degrees from the line to the camera, or NaNs if both eyes are hidden
    sigma:   the eye network's uncertainty in degrees, or NaN if both eyes are hidden
    head:    the head's yaw and pitch in degrees
    is_shut: whether the lids are shut or moving

    The eyes decide while `prefers_eyes`, and otherwise the head does. In a video, the direction is smoothed
    over `SMOOTHING_SECONDS`. While the lids are shut, or the eyes have only just been hidden, no new decision
    is made: a look that was under way goes on for up to `BRIDGE_SECONDS`, and then ends.
    """
    is_recent = clock.has_time and is_within(clock, state.decided_at, BRIDGE_SECONDS)
    state.shut_at = clock.now if is_shut else state.shut_at
    # Eyes that have only just gone out of sight are behind a hand or a blink, and the head says nothing of
    # them.
    were_seen = (is_recent and state.is_by_eyes) or (
        clock.has_time and is_within(clock, state.shut_at, BRIDGE_SECONDS)
    )
    state.is_shut = is_shut or (np.isnan(sigma) and were_seen)
    if state.is_shut:
        state.is_looking &= is_recent
        return bool(state.is_looking)
    is_by_eyes = prefers_eyes(sigma)
    direction = complex(gaze[0], gaze[1]) if is_by_eyes else complex(head[0], head[1])
    is_steady = is_by_eyes == state.is_by_eyes and length(direction - state.direction) < SACCADE
    if is_recent and is_steady and clock.step > 0:
        direction += (state.direction - direction) * np.exp(
            (state.decided_at - clock.now) / SMOOTHING_SECONDS
        )
    deviation, is_aligned = (
        gaze_deviations(sigma) if is_by_eyes else HEAD_DEVIATION,
        state.is_looking and is_recent,
    )
    state.direction, state.is_by_eyes, state.decided_at = direction, is_by_eyes, clock.now
    state.deviation[0], state.deviation[1] = deviation
    state.is_looking = is_look((direction.real, direction.imag), (0.0, 0.0), deviation, is_aligned)
    return bool(state.is_looking)
