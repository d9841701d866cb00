"""This module fits a model to new takes, with or without an earlier model, and tells which takes are bad.

A *top-up* is a short further calibration, usually in other light, that is added to an earlier one. A *take*
is the set of pictures taken of the person looking at one target.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

from edgegaze.calibration.fit import fit
from edgegaze.calibration.guided import outliers
from edgegaze.calibration.guided.takes import Take, pictures_of
from edgegaze.calibration.guided.targets import SHORTEST, Point
from edgegaze.calibration.samples import Sample
from edgegaze.personal.model import Model, PixelModel
from edgegaze.vision.image_files import read_image

NETWORK_FRAMES = 3
"""Pictures of each target for the method `network`, which needs few as it is pretrained. Raising it keeps
each dot up for longer.
"""
FRAMES = 5
"""Pictures of each target for methods other than `network`, which learn the eyes' appearance from these
pictures alone. Raising it keeps each dot up for longer.
"""
TOP_UP_FRAMES = 8
"""Pictures of each target in a top-up, for methods other than `network`. Raising it keeps each dot up for
longer.
"""


class Fit(NamedTuple):
    """A fitted model, and the targets that should be taken again."""

    model: Model
    rejected: set[Point]
    """New targets whose pictures show a blink or a glance elsewhere."""


class Recipe(NamedTuple):
    """The method by which a model is fitted, and the `earlier` model and `samples` that a top-up extends."""

    method: str
    earlier: PixelModel | None = None
    samples: Sequence[Sample] = ()

    @classmethod
    def topping_up(cls, model: PixelModel, samples: Sequence[Sample]) -> Self:
        """Return the recipe that adds new takes to `model` and the `samples` that it was fitted to."""
        return cls(model.method, model, samples)

    @property
    def needs_head_pass(self) -> bool:
        """Whether the method copes with head movement only if it has seen some in calibration."""
        return self.method != "network"

    @property
    def frames(self) -> int:
        """The number of pictures to take of each target."""
        return NETWORK_FRAMES if self.method == "network" else TOP_UP_FRAMES if self.earlier else FRAMES

    def fit(self, takes: list[Take], detector: str) -> Model:
        """Return a model fitted to the earlier samples and the `takes`, using the named `detector`.

        The errors are those of `calibration.fit.fit`.
        """
        new = pictures_of(takes)
        frames = chain((read_image(sample.path) for sample in self.samples), (image for image, _ in new))
        targets = [*(sample.target for sample in self.samples), *(target for _, target in new)]
        return fit(frames, targets, self.method, detector=detector, input="face", **self._options())

    def fit_and_judge(self, takes: list[Take], detector: str) -> Fit:
        """Fit as `fit` does, and return the model with the targets of `takes` that were not looked at."""
        model = self.fit(takes, detector)
        if self.earlier:
            # A top-up shares its targets with earlier sessions, so the fit's report cannot say whose are bad.
            bad = set(outliers.unanswered(model, detector, takes))
            bad.update(outliers.by_model(self.earlier, detector, takes))
        else:
            bad = {(target.x, target.y) for target in model.report.dropped_targets}
            bad.update(outliers.by_direction(detector, takes) if len(takes) <= SHORTEST else [])
        return Fit(model, bad & {take.target for take in takes})

    def _options(self) -> dict[str, Any]:
        """Return the keywords that carry the earlier model and its crop over into a top-up's fit."""
        if self.earlier is None:
            return {}
        crop = self.earlier.crop
        return {
            "earlier": self.earlier,
            "crop": (crop.columns, crop.rows),
            "pupil_centred": crop.pupil_centred,
        }
