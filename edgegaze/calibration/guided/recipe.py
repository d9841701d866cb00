"""Fitting a model to new takes, with or without an earlier one, and telling which takes are bad."""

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

# Pictures a target. The network already knows eyes; the other methods learn them from these alone.
NETWORK_FRAMES, FRAMES, TOP_UP_FRAMES = 3, 5, 8


class Fit(NamedTuple):
    model: Model
    rejected: set[Point]
    """New targets whose pictures show a blink or a glance elsewhere."""


class Recipe(NamedTuple):
    """How a model is fitted. A top-up builds on an `earlier` model and its `samples`."""

    method: str
    earlier: PixelModel | None = None
    samples: Sequence[Sample] = ()

    @classmethod
    def topping_up(cls, model: PixelModel, samples: Sequence[Sample]) -> Self:
        return cls(model.method, model, samples)

    @property
    def needs_head_pass(self) -> bool:
        return self.method != "network"

    @property
    def frames(self) -> int:
        return NETWORK_FRAMES if self.method == "network" else TOP_UP_FRAMES if self.earlier else FRAMES

    def fit(self, takes: list[Take], detector: str) -> Model:
        new = pictures_of(takes)
        frames = chain((read_image(sample.path) for sample in self.samples), (image for image, _ in new))
        targets = [*(sample.target for sample in self.samples), *(target for _, target in new)]
        return fit(frames, targets, self.method, detector=detector, input="face", **self._options())

    def fit_and_judge(self, takes: list[Take], detector: str) -> Fit:
        model = self.fit(takes, detector)
        if self.earlier:
            # A top-up shares its targets with earlier sittings, so the fit's report cannot say whose are bad.
            bad = set(outliers.unanswered(model, detector, takes))
            bad.update(outliers.by_model(self.earlier, detector, takes))
        else:
            bad = {(target.x, target.y) for target in model.report.dropped_targets}
            bad.update(outliers.by_direction(detector, takes) if len(takes) <= SHORTEST else [])
        return Fit(model, bad & {take.target for take in takes})

    def _options(self) -> dict[str, Any]:
        if self.earlier is None:
            return {}
        crop = self.earlier.crop
        return {
            "earlier": self.earlier,
            "crop": (crop.columns, crop.rows),
            "pupil_centred": crop.pupil_centred,
        }
