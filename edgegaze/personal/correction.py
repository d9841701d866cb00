"""What makes the network's rays personal, and goes on learning in use."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.errors import InputError, ModelError
from edgegaze.estimators import Kernel
from edgegaze.kernels.blend import RayPlan
from edgegaze.kernels.rays import NOD, TURN, sighting_size
from edgegaze.kernels.trust import NEITHER, TrustPlan
from edgegaze.personal.lessons import Lessons
from edgegaze.personal.ray_fit import LEAST_USE_NOISE, RayFit, Tuning, belief, scale_of
from edgegaze.vision.network import Network

ELSEWHERE, STRANGE = 0.015, 0.027  # Metres of error: see `RayPlan`.
DOUBT_SHARE, MOST_RATIO = 0.08, 3.0
MOST_RAY_DOUBT = 1.5  # So that no run of careless clicks can make a model refuse every frame.
FARTHEST = 1.5  # Metres.
LEAST_MISMATCH = 0.002
ROUNDS = 3
LEAST_LESSONS = 4
LONG_AGO = 100  # Lessons.


class Usual(NamedTuple):
    sigma: float
    error: float = 1.0
    """Of the ray, for targets that were held out."""
    ray_doubt: float = 1.0
    pixel_doubt: float = 1.0
    """The real error over the expected one, as lessons in use have shown it."""
    correlation: float = 1.0
    """With the template, in a top-up's other light."""


@dataclass(frozen=True)
class Correction:
    """It carries the network that it was fitted with, so that later weights cannot change its answers."""

    network: Network
    lessons: Lessons
    tuning: Tuning
    estimator: Kernel
    """From a sighting to a point."""
    usual: Usual

    def __post_init__(self) -> None:
        size, outputs = sighting_size(self.network.features), self.estimator.outputs
        if (self.lessons.sightings.shape[1], self.estimator.size, outputs) != (size, size, 2):
            raise InputError("the correction does not fit its network")
        tuning, usual = Tuning(*np.array(self.tuning, float).reshape(3, 2)), Usual(*map(float, self.usual))
        if not all(
            0 < number < np.inf for number in (*abs(tuning.scale), *tuning.noise, *tuning.effect, *usual)
        ):
            raise InputError("the correction's settings must be positive")
        vars(self).update(tuning=tuning, usual=usual)

    @classmethod
    def fit(cls, network: Network, lessons: Lessons, still: Lessons, usual: Usual) -> "Correction":
        """The labels' scale is judged by those of the lessons in which the head was `still`."""
        tuning = RayFit(lessons, Tuning(scale_of(still), np.ones(2), np.ones(2))).tuned()
        return cls(network, *_solved(lessons, tuning, ROUNDS), usual)

    @property
    def learnt(self) -> int:
        """About how many of its lessons were given in use, and believed."""
        return round(float(~self.lessons.is_anchor @ self.lessons.counts))

    def held_out(self, sightings: Array, targets: Array) -> Array:
        """(I, 2): the points for the calibration's own sightings, had each one's target been left out."""
        different, numbers = np.unique(targets, axis=0, return_inverse=True)
        held = (self.lessons.targets == different[:, None]).all(axis=2)
        pulls = RayFit(self.lessons, self.tuning).leave_out_residuals(held)
        return np.asarray(self.estimator.predict(sightings) - pulls[numbers.ravel()])

    def with_error(self, error: float) -> "Correction":
        return replace(self, usual=self.usual._replace(error=error))

    def after(self, earlier: "Correction") -> "Correction":
        """With the lessons that `earlier` was given in use, as older than this one's own."""
        old, own = earlier.lessons, self.lessons
        used = old.subset(~old.is_anchor)
        lessons = replace(used, serials=used.serials - used.serials.max() + own.serials.min() - LONG_AGO)
        for row in zip(*vars(own).values(), strict=True):
            lessons = lessons.adding(*row)
        return self._replaced(lessons, ROUNDS, self.usual)

    def without_use(self) -> "Correction":
        """As it was calibrated."""
        if self.lessons.is_anchor.sum() < LEAST_LESSONS:
            raise ModelError(
                "an earlier edgegaze let this model's lessons replace its calibration: train it again"
            )
        anchors = self.lessons.subset(self.lessons.is_anchor)
        usual = self.usual._replace(ray_doubt=1.0, pixel_doubt=1.0)
        return self._replaced(replace(anchors, beliefs=np.ones(len(anchors))), ROUNDS, usual)

    def is_within_reach(self, point: Array, target: Array) -> bool:
        """Whether a target can lie on the same screen as a point."""
        return bool(np.hypot(*((target - point) / self.tuning.scale)) < FARTHEST)

    def taught(self, sighting: Array, target: Array, answers: Array) -> "Correction":
        """With one more lesson. `answers` are the ray's point and expected error, then the pixels'."""
        usual, ray, pixels = self.usual, answers[:3], answers[3:]
        miss, pixel_miss = (float(np.hypot(*(answer[:2] - target))) for answer in (ray, pixels))
        noise = LEAST_USE_NOISE * abs(self.tuning.scale).mean()
        trust = float(belief(2 * miss**2 / ((ray[2] / max(usual.ray_doubt, 1)) ** 2 + noise**2)))
        lessons = self.lessons.adding(sighting, target, 1, trust, self.lessons.serials.max(), 1)
        # One of a crowd in one place tells little that is new, so it hardly moves the errors or the time on.
        news = np.sqrt(trust) * lessons.shares()[-1] ** 2
        lessons = replace(lessons, serials=np.r_[lessons.serials[:-1], lessons.serials[-1] + news])

        def nudged(doubt: float, ratio: float) -> float:
            step = DOUBT_SHARE * news * (min(ratio, MOST_RATIO * doubt) - doubt)
            return doubt if np.isnan(ratio) else float(doubt + step)

        usual = usual._replace(
            ray_doubt=min(nudged(usual.ray_doubt, usual.ray_doubt * miss / ray[2]), MOST_RAY_DOUBT),
            pixel_doubt=nudged(usual.pixel_doubt, pixel_miss / pixels[2]),
        )
        return self._replaced(lessons, 1, usual)

    def ray_plan(self, trust: TrustPlan) -> RayPlan:
        usual, metre = self.usual, float(abs(self.tuning.scale).mean())
        doubt, mismatch = (
            usual.ray_doubt,
            LEAST_MISMATCH + max(1 - min(trust.correlation, usual.correlation), 0.0),
        )
        pose = np.median(self.lessons.sightings[:, TURN : NOD + 1].astype(float), axis=0)
        errors = doubt * usual.error, doubt * ELSEWHERE * metre, doubt * STRANGE * metre
        scratch = np.zeros(self.estimator.size, np.float32), np.zeros(6, np.float32)
        face = mismatch, (float(pose[0]), float(pose[1])), usual.sigma
        return RayPlan(
            self.estimator.plan(), trust.errors[NEITHER], *face, *errors, usual.pixel_doubt, *scratch
        )

    def contents(self) -> tuple[dict[str, Any], dict[str, dict[str, Array]]]:
        """Its settings, and its groups of arrays, for the model file."""
        settings = {name: values.tolist() for name, values in self.tuning._asdict().items()}
        groups = {
            "network": self.network.arrays(),
            "lessons": vars(self.lessons),
            "ray": self.estimator.arrays(),
        }
        return settings | {"usual": self.usual._asdict()}, groups

    @classmethod
    def from_contents(
        cls, settings: dict[str, Any], group: Callable[[str], dict[str, Array]]
    ) -> "Correction":
        tuning = Tuning(*(settings[name] for name in Tuning._fields))
        parts = Network.from_arrays(group("network_")), Lessons(**group("lessons_")), tuning
        usual = {
            name: value for name, value in settings["usual"].items() if name != "openness"
        }  # Format 2's.
        return cls(*parts, Kernel.from_arrays(group("ray_")), Usual(**usual))

    def _replaced(self, lessons: Lessons, rounds: int, usual: Usual) -> "Correction":
        return Correction(self.network, *_solved(lessons, self.tuning, rounds), usual)


def _solved(lessons: Lessons, tuning: Tuning, rounds: int) -> tuple[Lessons, Tuning, Kernel]:
    """Each round fits the lessons as far as they are believed, and then believes those that fit."""
    for _ in range(rounds):
        estimator, beliefs = RayFit(lessons, tuning).solve()
        lessons = replace(lessons, beliefs=beliefs)
    return lessons, tuning, estimator
