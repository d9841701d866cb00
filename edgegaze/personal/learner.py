"""This module holds a correction while it can still learn, and converts it to and from a model's form.

The *correction* is the regression, fitted to one person, from the networks' gaze rays to screen points. Its
samples come from the calibration or are learnt *in use*, through `Tracker.learn`. A *plan* is a named tuple
of the arrays that a compiled kernel takes.

A *top-up* is a short further calibration, usually in other light, that is added to an earlier one. A *head
pass* is the step of a calibration in which the head turns while the eyes stay on one dot.
"""

from dataclasses import replace

import numpy as np

from edgegaze.arrays import Array
from edgegaze.errors import ModelError
from edgegaze.estimators import Kernel
from edgegaze.kernels.appearance.trust import BOTH
from edgegaze.kernels.correction import gaussian_process, samples, saving
from edgegaze.kernels.correction.plan import CALIBRATION, DIMENSIONS, SUMMARY, CorrectionPlan, estimator_size
from edgegaze.kernels.correction.rays import vector_size
from edgegaze.kernels.correction.samples import (
    CAPACITY,
    IS_STILL,
    SHIFT_X,
    STORED_ROWS,
    TABLE_ROWS,
    SamplePlan,
)
from edgegaze.kernels.solvers.rbf import KernelPlan
from edgegaze.kernels.support.jit import aligned
from edgegaze.kernels.support.packing import Packed
from edgegaze.kernels.trackers import learning
from edgegaze.personal.correction import Correction, Tuning, Usual
from edgegaze.personal.samples import CalibrationSamples
from edgegaze.vision.network import Network

LONG_AGO = 100
"""The gap, in samples of use, by which `with_learnt_samples_of` backdates samples, so that they share next to
no drift with the newer ones. Raising it changes almost nothing."""
LEAST_MISMATCH = 0.002
"""The floor added to a calibration's template mismatch (1 - correlation), which in rendered frames can be
almost 0. Raising it tolerates larger changes of appearance in such models."""
REFUSALS = {
    saving.DAMAGED: "damaged: its checksum or its size is wrong",
    saving.OTHER_VERSION: "saved in a newer format: upgrade edgegaze",
    saving.OTHER_WEIGHTS: "saved by a library with other weights than this edgegaze has: calibrate again",
    saving.OTHER_MODEL: "saved by a library with another model in it",
}
"""For each failure code of `saving.load`, the end of a message that begins "this calibration was"."""


def correction_plan(network: Network, room: int = 0, correlation: float = 1.0) -> CorrectionPlan:
    """Return the kernels' state for an empty correction.

    network:     the network whose feature vectors it takes
    room:        how many samples its estimator has room for
    correlation: the calibration's usual template correlation, or 1 if there is no template
    """
    size, calibration = vector_size(network.features), np.zeros(1, CALIBRATION)
    calibration["is_taught"], calibration["eye"] = 1, BOTH
    calibration["ray_error_ratio"] = calibration["pixel_error_ratio"] = 1.0
    return CorrectionPlan(
        calibration=calibration,
        summary=np.zeros(1, SUMMARY),
        mean=np.zeros(size, np.float32),
        estimator=aligned(np.zeros(estimator_size.py_func(size, room) + DIMENSIONS + room, np.float32)),  # type: ignore[attr-defined]
        usual_mismatch=LEAST_MISMATCH + max(1 - correlation, 0.0),
        vector=np.zeros(size, np.float32),
        answers=np.zeros(6, np.float32),
    )


class Learner:
    """The samples and the estimator of one correction, in the arrays that the kernels work on.

    It starts empty. Fill it with `add` and `calibrate`, with `take`, or with `load`.

    network:        the network whose feature vectors it takes
    stored:         how many samples it must have room for, if an older model has more than the usual capacity
    correlation:    the calibration's usual template correlation, or 1 if there is no template
    model_checksum: the checksum that identifies the pixel model, or 0 if there is none
    """

    def __init__(
        self, network: Network, stored: int = 0, correlation: float = 1.0, model_checksum: int = 0
    ) -> None:
        room, size = max(2 * CAPACITY, stored) + 1, vector_size(network.features)
        self.network, self.correction_plan = network, correction_plan(network, room, correlation)
        self.calibration = self.correction_plan.calibration.view(np.recarray)[0]
        self.plan = SamplePlan(
            correction=Packed(self.correction_plan),
            table=np.zeros((TABLE_ROWS, room)),
            vectors=np.zeros((room, size), np.float32),
            basis=np.zeros((gaussian_process.INPUTS, size), np.float32),
            inputs=np.zeros((gaussian_process.INPUTS, room)),
            features=np.zeros((room, size), np.float32),
            matrices=np.zeros((4, room * (room + 1) // 2)),
            columns=np.zeros((gaussian_process.SCRATCH_ROWS, room)),
            network_checksum=network.checksum,
            model_checksum=model_checksum,
        )
        self.packed = Packed(self.plan)
        self.top_up_correlation = 1.0

    def take(self, correction: Correction) -> "Learner":
        """Copy in a fitted `correction`, so as to give exactly its answers. Returns this learner."""
        own, usual, count = self.calibration, correction.usual, len(correction.samples)
        own.count, own.is_fitted, own.eye, own.repeats = count, 1, correction.eye, 1
        own.scale, own.noise, own.effect = correction.tuning
        own.sigma, own.error, own.ray_error_ratio, own.pixel_error_ratio, self.top_up_correlation = usual
        self.plan.vectors[:count], self.plan.table[IS_STILL, :count] = correction.samples.vectors, 1.0
        self.plan.table[:STORED_ROWS, :count] = correction.samples.table()
        self.correction_plan.mean[:] = correction.estimator.arrays()["mean"]
        for mine, theirs in zip(self.estimator(), correction.estimator.plan(), strict=True):
            mine[...] = theirs
        gaussian_process.summarise(self.packed)
        return self

    def correction(self) -> Correction:
        """Return an immutable copy of the current correction, which must have been fitted."""
        own, estimator = self.calibration, self.estimator()
        arrays: dict[str, Array] = {
            "mean": self.correction_plan.mean,
            "projection": estimator.projection,
            "centres": estimator.centres.T,
            "linear_weights": estimator.linear_weights,
            "centre_weights": estimator.weights,
            "intercept": estimator.offsets[-2:],
            "ridge": np.zeros(()),
        }
        return Correction(
            self.network,
            CalibrationSamples.of_table(
                self.plan.vectors[: own.count], self.plan.table[:STORED_ROWS, : own.count].copy()
            ),
            Tuning(own.scale, own.noise, own.effect),
            Kernel.from_arrays({name: array.copy() for name, array in arrays.items()}),
            Usual(own.sigma, own.error, own.ray_error_ratio, own.pixel_error_ratio, self.top_up_correlation),
            int(own.eye),
        )

    def estimator(self) -> KernelPlan:
        """Return views of the estimator's arrays, as `kernels.correction.plan.estimator_of` does."""
        size, count = len(self.correction_plan.mean), int(self.calibration.count)
        # These are in the order of the buffer, which is that of the names that they are unpacked into below.
        shapes = [
            (DIMENSIONS, size),
            (2, size),
            (DIMENSIONS, count),
            (2, count),
            (DIMENSIONS + count + 2,),
            (DIMENSIONS + count,),
        ]
        parts = np.split(self.correction_plan.estimator, np.cumsum([np.prod(shape) for shape in shapes]))
        projection, linear, centres, weights, offsets, scratch = map(np.reshape, parts, shapes)
        return KernelPlan(projection, centres, offsets, weights, linear, scratch)

    def add(self, added: CalibrationSamples, is_still: Array | float = 1.0) -> None:
        """Store more samples, without fitting.

        added:    N samples
        is_still: (N,), or one value for all: 0 for a sample of a head pass (the head moved on purpose) or of
                  a top-up (a later addition to the calibration), and otherwise 1
        """
        # The stored rows are followed by two of the kernels' own, of which the second is `IS_STILL`.
        rows = np.vstack([added.table(), np.ones(len(added)), is_still * np.ones(len(added))])
        for vector, column in zip(added.vectors, rows.T, strict=True):
            newest = self.calibration.count
            self.plan.vectors[newest], self.plan.table[: IS_STILL + 1, newest] = vector, column
            samples.store_newest(self.packed)

    def calibrate(self) -> bool:
        """Fit afresh to the added samples. Returns False if their targets are too few, or on one line."""
        return learning.calibrate(self.packed)

    def held_out(self, vectors: Array, targets: Array) -> Array:
        """Return the point (I, 2) that each feature vector would get, had its target been held out.

        vectors: (I, S): the feature vectors
        targets: (I, 2), in the labels' units. One that is no sample's target gets the full fit's point.

        It is valid only just after `calibrate`.
        """
        table = self.plan.table[:, : self.calibration.count]
        shifts = {(x, y): shift for x, y, shift in zip(*table[:2], table[SHIFT_X:].T, strict=True)}
        moves = [shifts.get((x, y), (0.0, 0.0)) for x, y in targets]
        return np.asarray(self.correction().estimator.predict(vectors) - np.array(moves))

    @property
    def most_saved(self) -> int:
        """The most bytes that `saved` can give."""
        room, size = self.plan.vectors.shape
        return saving.saved_size(size, room - 1)

    def saved(self) -> bytes:
        """Return the calibration as bytes, in the format of the C library's `edgegaze_save`."""
        buffer = np.zeros(saving.save(self.packed, 0, 0), np.uint8)
        saving.save(self.packed, buffer.ctypes.data, len(buffer))
        return buffer.tobytes()

    def load(self, saved: bytes) -> None:
        """Replace the calibration with the bytes that `saved` or `edgegaze_save` gave.

        Raises a `ModelError`, and changes nothing, if they are damaged or are for another format or network.
        """
        buffer = np.frombuffer(saved, np.uint8)
        if (status := saving.load(self.packed, buffer.ctypes.data, len(buffer))) != saving.LOADED:
            raise ModelError(f"this calibration was {REFUSALS[status]}")


def with_learnt_samples_of(earlier: Correction, correction: Correction) -> Correction:
    """Return `correction` refitted with the samples that `earlier` learnt in use.

    There must be some such samples. They are backdated to `LONG_AGO` before the oldest sample of
    `correction`.
    """
    used = earlier.samples.subset(~earlier.samples.is_anchor)
    serials = used.serials - used.serials.max() + correction.samples.serials.min() - LONG_AGO
    return _refitted(correction, replace(used, serials=serials), correction.samples)


def without_learnt_samples(correction: Correction) -> Correction:
    """Return `correction` refitted to its calibration alone, without the samples learnt in use.

    Raises a `ModelError` if too few of the calibration's samples are left in it.
    """
    if correction.samples.is_anchor.sum() < learning.LEAST_TARGETS:
        raise ModelError(
            "an earlier edgegaze let what this model learnt replace its calibration: train it again"
        )
    anchors = correction.samples.subset(correction.samples.is_anchor)
    calibrated = replace(correction, usual=correction.usual._replace(ray_doubt=1.0, pixel_doubt=1.0))
    return _refitted(calibrated, replace(anchors, weights=np.ones(len(anchors))))


def _refitted(correction: Correction, *parts: CalibrationSamples) -> Correction:
    """Return a correction with the tuning of `correction`, fitted to the samples in `parts`."""
    learner = Learner(correction.network, len(correction.samples)).take(correction)
    learner.calibration.count = 0
    for part in parts:
        learner.add(part)
    gaussian_process.solve(learner.packed, learning.ROUNDS, False)
    return learner.correction()
