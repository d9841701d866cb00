"""This module holds the personal correction, which maps the network's gaze rays to points on a screen.

A *top-up* is a short further calibration, usually in other light, that is added to an earlier one.

A *sample* is a feature vector with the target that was looked at. It comes from the calibration, or is learnt
*in use* through `Tracker.learn`. The *labels' units* are those of the calibration's targets.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.errors import InputError
from edgegaze.estimators import Kernel
from edgegaze.kernels.appearance.trust import BOTH, LEFT, RIGHT
from edgegaze.kernels.correction.plan import DIMENSIONS
from edgegaze.kernels.correction.rays import NOD, TURN, vector_size
from edgegaze.personal.samples import CalibrationSamples
from edgegaze.vision.network import Network

EYE_NAMES = {BOTH: "both", LEFT: "left", RIGHT: "right"}


class Tuning(NamedTuple):
    """The hyperparameters that a calibration sets once. Each is (2,), for x and for y."""

    scale: Array
    """The number of label units to a metre on the screen. It is negative for an axis that runs the other way.
    """
    noise: Array
    """The standard deviation of a sample's target, in metres."""
    effect: Array
    """The standard deviation of the combined effect of the eye network's features, in metres."""


class Usual(NamedTuple):
    """The typical values measured in calibration and in later use.

    The field names are stored in the model file. In them, "doubt" means the real error over the expected one.
    """

    sigma: float
    """The eye network's uncertainty, in radians."""
    error: float
    """The ray's mean error in the labels' units, for targets that were held out."""
    ray_doubt: float = 1.0
    """The ray's real error over the expected one, as samples in use have shown it."""
    pixel_doubt: float = 1.0
    """The pixel estimator's real error over the expected one, as samples in use have shown it."""
    correlation: float = 1.0
    """The template correlation of the short recording session, such as a top-up in other light, that fits the
    template least. It is 1 if there is none."""


@dataclass(frozen=True)
class Correction:
    """A fitted correction, which never changes. `learner.Learner` fits one, and makes the next.

    It carries the network that it was fitted with, so that later weights cannot change its answers. Making
    one raises an `InputError` if its parts do not fit together.
    """

    network: Network
    samples: CalibrationSamples
    tuning: Tuning
    estimator: Kernel
    """The map from a feature vector to a point, with a Gaussian for each sample."""
    usual: Usual
    eye: int = BOTH
    """`LEFT` or `RIGHT` if only that eye, as the picture shows them, followed the targets."""

    def __post_init__(self) -> None:
        size, arrays = vector_size(self.network.features), self.estimator.arrays()
        shapes = (
            self.samples.vectors.shape[1],
            self.estimator.size,
            self.estimator.outputs,
            arrays["centres"].shape,
        )
        if shapes != (size, size, 2, (len(self.samples), DIMENSIONS)) or self.eye not in EYE_NAMES:
            raise InputError("the correction does not fit its network")
        tuning, usual = Tuning(*np.array(self.tuning, float).reshape(3, 2)), Usual(*map(float, self.usual))
        if not all(
            0 < number < np.inf for number in (*abs(tuning.scale), *tuning.noise, *tuning.effect, *usual)
        ):
            raise InputError("the correction's settings must be positive")
        vars(self).update(tuning=tuning, usual=usual)

    @property
    def learnt(self) -> int:
        """The approximate number of samples learnt in use. Outliers that were dropped do not count."""
        return round(float(~self.samples.is_anchor @ self.samples.counts))

    @property
    def usual_head(self) -> tuple[float, float]:
        """The head's median yaw and pitch in calibration, in radians."""
        anchors = self.samples.is_anchor | ~self.samples.is_anchor.any()
        yaw, pitch = np.median(self.samples.vectors[anchors, TURN : NOD + 1].astype(float), axis=0).tolist()
        return yaw, pitch

    def contents(self) -> tuple[dict[str, Any], dict[str, dict[str, Array]]]:
        """Return the correction's settings and its groups of arrays, for the model file.

        The group that the file calls "lessons" holds the calibration samples.
        """
        settings = {name: values.tolist() for name, values in self.tuning._asdict().items()}
        groups = {
            "network": self.network.arrays(),
            "lessons": self.samples.arrays(),
            "ray": self.estimator.arrays(),
        }
        return settings | {"usual": self.usual._asdict(), "eye": EYE_NAMES[self.eye]}, groups

    @classmethod
    def from_contents(
        cls, settings: dict[str, Any], group: Callable[[str], dict[str, Array]]
    ) -> "Correction":
        """Rebuild a correction from what `contents` gave.

        settings: the first result of `contents`
        group:    a function that returns the arrays whose names start with a given prefix, without it

        Raises a `KeyError` for a missing entry, and an `InputError` if the parts do not fit together.
        """
        return cls(
            Network.from_arrays(group("network_")),
            CalibrationSamples.from_arrays(group("lessons_")),
            Tuning(*(settings[name] for name in Tuning._fields)),
            Kernel.from_arrays(group("ray_")),
            Usual(**settings["usual"]),
            {name: eye for eye, name in EYE_NAMES.items()}[settings["eye"]],
        )
