"""A personal model: all that the tracker needs, and how it is named in the model file."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from edgegaze import model_file
from edgegaze.arrays import Array
from edgegaze.errors import InputError, ModelError
from edgegaze.estimators import Bilinear, Estimator, Kernel, MinNorm, Pca
from edgegaze.files import PathLike
from edgegaze.kernels.trust import TrustPlan
from edgegaze.personal.correction import Correction
from edgegaze.personal.familiarity import Familiarity
from edgegaze.personal.posture import HeadRange
from edgegaze.personal.report import DroppedTarget, Report
from edgegaze.personal.template import LAYOUTS, Template, Templates
from edgegaze.personal.vector import VectorLayout
from edgegaze.personal.view import CameraView
from edgegaze.vision.crops import Crop

LARGEST_LABEL = 1e9
# Each method's estimator on pixels.
METHODS: dict[str, type[Estimator]] = {
    "network": Kernel,
    "kernel": Kernel,
    "bilinear": Bilinear,
    "min-norm": MinNorm,
    "pca": Pca,
}
# These see both eyes and the head's direction at once. The others see one eye at a time.
JOINT_METHODS = ("network", "kernel", "min-norm")


@dataclass(frozen=True)
class Model:
    """Made by `edgegaze.fit` or `edgegaze.load`. It never changes, so trackers may share one."""

    method: str
    crop: Crop
    estimators: Mapping[str, Estimator]
    """For a face `left`, `right` (as seen in the picture) and, for joint methods, `both`. Otherwise `eye`."""
    templates: Templates | None
    """None if the model takes ready-cut pictures of one eye."""
    familiarity: Familiarity
    head: HeadRange
    trust: TrustPlan
    area: tuple[float, float, float, float]
    """The targets' least x and y, then their greatest."""
    report: Report
    """What training found out about its samples."""
    view: CameraView | None = None
    correction: Correction | None = None
    """For the method `network`: the network itself, and what makes it personal."""

    def __post_init__(self) -> None:
        """Kernels check no bounds, so no model exists whose parts do not fit together."""
        if self.method not in METHODS:
            raise InputError(f"unknown method {self.method!r}")
        if (self.method == "network") != bool(self.correction) or (self.correction and not self.templates):
            raise InputError("the method network, and no other, takes a face and has a correction")
        spans = self.layout.spans
        if self.estimators.keys() != spans.keys():
            raise InputError(f"a {self.method} model needs the estimators {', '.join(spans)}")
        for name, estimator in self.estimators.items():
            is_fitting = estimator.size == spans[name].stop - spans[name].start
            if not (isinstance(estimator, METHODS[self.method]) and is_fitting and estimator.outputs == 2):
                raise InputError(f"the estimator {name!r} does not fit the model's method and crop")
        if len(self.familiarity.mean) != self.eyes:
            raise InputError("the familiar examples do not fit the number of eyes")
        if self.templates and [template.layout for template in self.templates] != list(LAYOUTS.values()):
            raise InputError("the templates do not have their layouts")
        object.__setattr__(self, "estimators", dict(self.estimators))
        object.__setattr__(self, "trust", _checked_trust(self.trust))

    @property
    def eyes(self) -> int:
        return 2 if self.templates else 1

    @property
    def layout(self) -> VectorLayout:
        return VectorLayout(self.eyes, self.crop.pixels, self.method in JOINT_METHODS)

    def save(self, path: PathLike) -> None:
        """Write the model file. If that fails, an earlier file is left whole."""
        model_file.write(path, self.contents())

    def contents(self) -> model_file.Contents:
        groups = {name: estimator.arrays() for name, estimator in self.estimators.items()}
        groups["familiarity"] = vars(self.familiarity)
        groups["head"] = {name: getattr(self.head, name) for name in ("bounds", "correction", "spread")}
        for name, template in zip(LAYOUTS, self.templates or (), strict=False):
            groups[f"template_{name}"] = {"mean": template.mean, "slopes": template.slopes}
        settings = {
            "method": self.method,
            "input": "face" if self.templates else "eye",
            "crop": asdict(self.crop),
            "aspect": self.head.aspect,
            "area": self.area,
            "usual": self.trust._asdict(),
            "report": asdict(self.report),
        }
        if self.view:
            settings["frame_width"], groups["view"] = self.view.width, {"room": self.view.room}
        if self.correction:
            settings["correction"], more = self.correction.contents()
            groups |= more
        arrays = {f"{group}_{name}": array for group in groups for name, array in groups[group].items()}
        version = self.correction.network.format_version if self.correction else 1
        return model_file.Contents("personal", settings, arrays, version)


def load(path: PathLike) -> Model:
    """Read a model that `train`, `calibrate` or `Model.save` wrote."""
    contents = model_file.read(path)
    if contents.kind != "personal":
        raise ModelError(f"{path}: a {contents.kind} model, not a personal one: site models are for `watch`")
    try:
        return _assemble(contents.settings, contents.arrays)
    except (KeyError, ModelError, TypeError, ValueError) as error:
        raise model_file.damaged(path) from error


def _assemble(settings: dict[str, Any], arrays: dict[str, Array]) -> Model:
    def group(prefix: str) -> dict[str, Array]:
        return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}

    method, crop = settings["method"], Crop(**settings["crop"])
    eyes = {"eye": 1, "face": 2}[settings["input"]]
    names = VectorLayout(eyes, crop.pixels, method in JOINT_METHODS).spans
    templates = (Template(layout, **group(f"template_{name}_")) for name, layout in LAYOUTS.items())
    left, top, right, bottom = map(float, settings["area"])
    dropped = tuple(DroppedTarget(**target) for target in settings["report"]["dropped_targets"])
    return Model(
        method,
        crop,
        {name: METHODS[method].from_arrays(group(f"{name}_")) for name in names},
        Templates(*templates) if eyes == 2 else None,
        Familiarity(**group("familiarity_")),
        HeadRange(float(settings["aspect"]), **group("head_")),
        TrustPlan(**settings["usual"]),
        (left, top, right, bottom),
        Report(**settings["report"] | {"dropped_targets": dropped}),
        CameraView(settings["frame_width"], **group("view_")) if "frame_width" in settings else None,
        Correction.from_contents(settings["correction"], group) if method == "network" else None,
    )


def _checked_trust(trust: TrustPlan) -> TrustPlan:
    def positive(values: Iterable[float], count: int) -> Any:
        numbers = tuple(map(float, values))
        if len(numbers) != count or not all(0 < number < np.inf for number in numbers):
            raise InputError(f"what was usual in calibration must be {count} positive numbers, not {numbers}")
        return numbers

    return TrustPlan(
        float(trust.correlation),
        positive(trust.novelty, 2),
        positive(trust.openness, 2),
        positive(trust.errors, 4),
        *positive([trust.disagreement], 1),
    )
