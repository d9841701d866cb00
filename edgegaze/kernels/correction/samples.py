"""This module stores a bounded number of calibration samples: feature vectors with targets, not pictures.

A sample is either an anchor, which comes from the calibration, or was learnt in use. Each kind has its own
capacity, so that no amount of use can displace the calibration.

A *top-up* is a short further calibration, usually in other light, that is added to an earlier one. A *head
pass* is the step of a calibration in which the head turns while the eyes stay on one dot.

A sample's *posture* is the face's position and the head's angles, which begin its feature vector. The *table*
has a column for each sample, and the rows `TARGET_X` to `SHIFT_Y`. The *labels' units* are those of the
targets.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.correction.plan import CorrectionPlan
from edgegaze.kernels.correction.rays import POSTURE
from edgegaze.kernels.support.intrinsics import variable
from edgegaze.kernels.support.jit import Array, Floats, inline, internal, kernel
from edgegaze.kernels.support.packing import Packed, unpack

CAPACITY = 96
"""The most samples of each kind. Raising it merges fewer, but a fit's time grows with the cube of their
total."""
RECENT = 32
"""How many of a kind's newest samples are never merged, because they show the person's current posture.
Raising it leaves less room for the older ones."""
POSTURE_SCALES = (0.15, 0.15, 0.15, 0.2, 0.15, 0.2)
"""For each entry of a feature vector's posture, in its own unit, the change that makes it another posture.
Raising one lets a sample's local effect reach farther along that entry."""
TARGET_SCALE = 0.6
"""The distance between targets, in standard deviations of the targets, that counts as one `POSTURE_SCALES`
when two samples are chosen to be merged. Raising it merges different targets more readily."""
PLACE_SCALE = 0.25
"""Standard deviations of the targets within which clicks are in one place. Raising it discounts more of
them."""
OUTLIER_WEIGHT = 0.05
"""The robust weight up to which a sample is dropped to make room, before any two are merged. Raising it drops
more samples and merges fewer."""
MOST_COUNT = 50.0
"""The limit on a merged sample's count, so that later samples can still outweigh it. Raising it makes old
samples harder to overrule."""

TARGET_X, TARGET_Y, COUNT, WEIGHT, SERIAL, IN_USE, OPENNESS = range(STORED_ROWS := 7)
"""The table's rows that are saved: a sample's target, in the labels' units; how many looks it is the mean of;
its robust weight, from 1 to nearly 0 for a target that seems not to have been looked at; when it came,
counted in samples of use; 1 if it was learnt in use; and the eyes' openness, or 0 if that is unknown."""
SHARE, IS_STILL, SHIFT_X, SHIFT_Y = range(STORED_ROWS, TABLE_ROWS := STORED_ROWS + 4)
"""The rows that only a fit needs: the share of a sample's count that the fit uses; 1 unless the sample is
from a head pass (the head moved on purpose) or a top-up (a later addition to the calibration); and how far
its answer moves when its target is held out, in the labels' units."""


class SamplePlan(NamedTuple):
    """The store for up to N samples of S values each, oldest first, and the scratch space of a fit."""

    correction: Packed[CorrectionPlan]
    """The correction that is fitted to these samples."""
    table: Array
    """(TABLE_ROWS, N): a column for each sample."""
    vectors: Floats
    """(N, S), as `rays` describes them."""
    basis: Floats
    """(INPUTS, S): from a centred feature vector to the inputs of `gaussian_process`."""
    inputs: Array
    """(INPUTS, N): each sample's linear inputs."""
    features: Floats
    """(N, S): the eye network's features, less each eye's mean."""
    matrices: Array
    """(4, N (N + 1) / 2): symmetric matrices, each as its lower triangle, row by row."""
    columns: Array
    """(SCRATCH_ROWS, N): scratch space, whose rows `gaussian_process` names."""
    network_checksum: int
    """The CRC-32 of the network's weights. The feature vectors mean nothing with other weights."""
    model_checksum: int
    """A checksum that identifies the pixel model, or 0 if there is none."""


@inline
def is_anchor(table: Array, sample: int) -> bool:
    """Return whether column `sample` of the `table` is from the calibration, and was not learnt in use."""
    return bool(table[IN_USE, sample] <= 0.5)  # Files of format 2 can have means of both kinds.


@inline
def has_same_target(table: Array, first: int, second: int) -> bool:
    """Return whether columns `first` and `second` of the `table` have exactly the same target."""
    return bool(
        table[TARGET_X, first] == table[TARGET_X, second]
        and table[TARGET_Y, first] == table[TARGET_Y, second]
    )


@kernel
def count_anchors(table: Array, count: int) -> int:
    """Return how many of a `table`'s first `count` samples are from the calibration."""
    anchors = 0
    for i in range(count):
        anchors += is_anchor(table, i)
    return anchors


@kernel
def _target_spread(table: Array, count: int, axis: int) -> float:
    """Return the standard deviation of the anchors' targets along an axis.

    With fewer than three anchors, all the targets count.
    """
    takes_all, number, mean, squares = count_anchors(table, count) < 3, 0, 0.0, 0.0
    for i in range(count):
        if takes_all or is_anchor(table, i):
            number, step = number + 1, table[axis, i] - mean
            mean += step / number
            squares += step * (table[axis, i] - mean)
    return float(np.sqrt(squares / number)) + 1e-12


@kernel
def set_shares(table: Array, count: int) -> None:
    """Fill the `SHARE` of a table's first `count` samples.

    A share, from 0 to 1, scales a sample's weight in the fit, and is 1 for an anchor. Many clicks on one
    button repeat one error, and would outweigh the rest. So the samples learnt in use at one place on the
    screen together count for no more than the number of distinct places, plus one.
    """
    across, down = (
        PLACE_SCALE * _target_spread(table, count, variable(0)),
        PLACE_SCALE * _target_spread(table, count, variable(1)),
    )
    places = 1.0
    for i in range(count):
        neighbours = 0.0
        for j in range(0 if is_anchor(table, i) else count):
            x, y = table[TARGET_X, i] - table[TARGET_X, j], table[TARGET_Y, i] - table[TARGET_Y, j]
            if not is_anchor(table, j):
                neighbours += table[COUNT, j] * np.exp(-((x / across) ** 2 + (y / down) ** 2) / 2)
        table[SHARE, i] = neighbours
        places += 0.0 if is_anchor(table, i) else table[COUNT, i] / max(neighbours, 1.0)
    for i in range(count):
        table[SHARE, i] = 1.0 if is_anchor(table, i) else min(places / table[SHARE, i], 1.0)


@internal
def mix_into(plan: SamplePlan, kept: int, other: int, share: float) -> None:
    """Move the sample at index `kept` toward the one at `other`, by `share` (0 to 1) of the way.

    The fit is nearly linear, so a weighted mean of two samples is a valid sample too.
    """
    table, vector = plan.table, plan.vectors[kept]
    for k in range(len(vector)):
        vector[k] += np.float32(share) * (plan.vectors[other, k] - vector[k])
    is_known = table[OPENNESS, kept] > 0 and table[OPENNESS, other] > 0
    for row in (TARGET_X, TARGET_Y, OPENNESS):
        table[row, kept] += share * (table[row, other] - table[row, kept])
    table[OPENNESS, kept] *= is_known


@internal
def _most_alike(plan: SamplePlan, count: int, members: Array) -> tuple[int, int]:
    """Return the pair among `members` that Ward's criterion would merge, the later index first.

    The cost is the squared distance in target and posture, weighted by the two samples' counts. `members`
    holds sample indices in rising order, and `count` is the number of samples in the store.
    """
    table, vectors, least, pair = plan.table, plan.vectors, np.inf, (0, 0)
    across, down = (
        TARGET_SCALE * _target_spread(table, count, variable(0)),
        TARGET_SCALE * _target_spread(table, count, variable(1)),
    )
    for later in range(len(members)):
        for earlier in range(later):
            i, j = int(members[later]), int(members[earlier])
            x, y = table[TARGET_X, i] - table[TARGET_X, j], table[TARGET_Y, i] - table[TARGET_Y, j]
            cost = (x / across) ** 2 + (y / down) ** 2
            for k in range(POSTURE):
                cost += ((vectors[i, k] - vectors[j, k]) / POSTURE_SCALES[k]) ** 2
            cost *= table[COUNT, i] * table[COUNT, j] / (table[COUNT, i] + table[COUNT, j])
            if cost < least:
                least, pair = cost, (i, j)
    return pair


@kernel
def store_newest(packed: Packed[SamplePlan]) -> None:
    """Add the sample that the caller has written at index `count`, which is always free.

    `count` is the calibration's number of samples, and grows by one if there is room. Once the sample's kind
    is full, an outlier is dropped, or else the two older samples that are most alike are merged. The later
    samples then move down by one index. The correction is not refitted.
    """
    plan = unpack(packed)
    calibration, table, members = unpack(plan.correction).calibration[0], plan.table, plan.columns[0]
    count, others = calibration.count, 0
    for i in range(count):
        if is_anchor(table, i) == is_anchor(table, count):
            members[others], others = i, others + 1
    if others <= RECENT + 1 and count + 1 == len(plan.vectors):
        return  # The other kind fills the store, which no calibration leads to. The sample is dropped.
    if others < CAPACITY and count + 1 < len(plan.vectors):
        calibration.count += 1
        return
    older, dropped = members[: others - RECENT], int(members[0])
    for member in older:
        dropped = int(member) if table[WEIGHT, int(member)] < table[WEIGHT, dropped] else dropped
    if table[WEIGHT, dropped] > OUTLIER_WEIGHT:
        kept, dropped = _most_alike(plan, count, older)
        own, other = table[COUNT, kept] * table[WEIGHT, kept], table[COUNT, dropped] * table[WEIGHT, dropped]
        mix_into(plan, kept, dropped, other / (own + other))
        table[COUNT, kept], table[WEIGHT, kept] = min(own + other, MOST_COUNT), 1.0
    for i in range(dropped, count):
        for row in range(TABLE_ROWS):
            table[row, i] = table[row, i + 1]
        for k in range(plan.vectors.shape[1]):
            plan.vectors[i, k] = plan.vectors[i + 1, k]
