"""This module decides whether a gaze is certain enough to act on.

Dwells, long blinks, the gaze-driven pointer and the on-screen board all use this one rule.

A *dwell* is a stay of the gaze on one region that lasts long enough to select it. The *expected error* is the
tracker's own estimate of a point's mean distance from the true gaze.
"""

import math

from edgegaze.personal.events.kinds import Kind
from edgegaze.personal.events.regions import Area, Region
from edgegaze.records import Caution, Gaze

LEAST_CONFIDENCE = 1 / 3
"""The confidence, from 0 to 1, from which a gaze may act. The tracker gives someone other than the calibrated
person 0.25 at most. Raising it holds back more of the calibrated person's actions too."""
LEAST_PROBABILITY = 0.6
"""The probability of truly being inside a region from which a gaze may act on it. Raising it needs larger
regions, or looks nearer to their middles."""
MEAN_ERROR_PER_SIGMA = math.sqrt(math.pi / 2)
"""The mean distance from the centre of a round normal distribution in a plane, in standard deviations."""
EDGE_SHARE = 0.01
"""The share of the screen within which a region's side counts as lying on the screen's edge. Raising it
treats more regions so."""
ADVICE = {
    Kind.DWELL_UNFAMILIAR: "the face does not look like the calibration's. If it is the same person in other "
    "light or another seat, run edgegaze calibrate SOURCE -o MODEL --top-up",
    Kind.DWELL_UNCERTAIN: "the gaze may well be elsewhere, given its expected error. Look at the middle of a "
    "larger target, or run edgegaze calibrate SOURCE -o MODEL --top-up",
}
"""Why a dwell or a click was held back, and what the user can do about it."""


def objection(gaze: Gaze, point: tuple[float, float], region: Region | None, screen: Area) -> Kind | None:
    """Return the reason why a gaze may not act, or None if it may.

    gaze:   a frame's result that has a point. One with no expected error is taken as exact.
    point:  its smoothed point, in the labels' units
    region: the region to act on, or None to test the confidence alone
    screen: the screen's edges, in the labels' units

    The reason is `Kind.DWELL_UNFAMILIAR` or `Kind.DWELL_UNCERTAIN`.
    """
    if not gaze.expected_error > 0:
        return None
    is_probable = (
        region is None or probability_inside(point, gaze.expected_error, region, screen) >= LEAST_PROBABILITY
    )
    if is_probable and gaze.confidence >= LEAST_CONFIDENCE:
        return None
    return Kind.DWELL_UNFAMILIAR if gaze.caution == Caution.UNFAMILIAR else Kind.DWELL_UNCERTAIN


def probability_inside(point: tuple[float, float], mean_error: float, region: Region, screen: Area) -> float:
    """Return the probability that a gaze measured at `point` is truly in `region`.

    The error is taken to be round and normal, with the mean length `mean_error`, which must be above 0.
    People look at the `screen`, so an error that leads off its edge counts for the region at that edge. All
    lengths are in the labels' units.
    """
    spread, probability = math.sqrt(2) * mean_error / MEAN_ERROR_PER_SIGMA, 1.0
    # The axes are independent. On each, `low` and `high` are the region's sides, and `first` and `last` the
    # screen's. A side on the screen's edge is moved out to infinity, where erf is ±1.
    for place, low, high, first, last in zip(
        point, region[1:3], region[3:], screen[:2], screen[2:], strict=True
    ):
        margin = EDGE_SHARE * (last - first)
        below = -1.0 if low <= first + margin < high else math.erf((low - place) / spread)
        above = 1.0 if high >= last - margin > low else math.erf((high - place) / spread)
        probability *= (above - below) / 2
    return probability
