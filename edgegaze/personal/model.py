"""This module defines the personal models, and reads and writes them as model files.

The *correction* is the regression, fitted to one person, from the networks' gaze rays to screen points. A
`PixelModel` is *fitted* to pictures, and also estimates gaze from the grey levels of the eye crops. A
`TaughtModel` is *taught* one look at a time, through `Tracker.learn`, and has only a correction. The *labels'
units* are those of the calibration's targets, such as screen fractions or pixels.
"""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edgegaze import model_file
from edgegaze.arrays import Array
from edgegaze.errors import InputError, ModelError
from edgegaze.estimators import Bilinear, Estimator, Kernel, MinNorm, Pca
from edgegaze.files import PathLike
from edgegaze.kernels.appearance.trust import NEITHER, TrustPlan
from edgegaze.kernels.correction import saving
from edgegaze.model_upgrades import upgraded
from edgegaze.personal.correction import Correction
from edgegaze.personal.familiarity import Familiarity
from edgegaze.personal.learner import Learner
from edgegaze.personal.posture import HeadRange
from edgegaze.personal.report import DroppedTarget, Report
from edgegaze.personal.samples import MOST_STORED
from edgegaze.personal.template import LAYOUTS, Template, Templates
from edgegaze.personal.vector import VectorLayout
from edgegaze.personal.view import CameraView
from edgegaze.vision.crops import Crop
from edgegaze.vision.network import Network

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


@dataclass(frozen=True, kw_only=True)
class Model:
    """A person's calibration, from `edgegaze.fit`, `edgegaze.load` or `Tracker.model`.

    It never changes, so trackers may share one.
    """

    method: str
    """`network`, `kernel`, `bilinear`, `min-norm` or `pca`."""
    area: tuple[float, float, float, float]
    """The targets' least x and y, then their greatest, in the labels' units."""
    report: Report
    """What training found out about its samples."""
    correction: Correction | None = None
    """For the method `network`: the network itself, and what makes it personal."""

    @property
    def eyes(self) -> int:
        """The number of eyes: 2 if it takes whole faces, and 1 if it takes ready-cut pictures of one eye."""
        return 2

    def save(self, path: PathLike) -> None:
        """Write the model file to `path`.

        Raises an `OutputError` if that fails, and then leaves any earlier file whole.
        """
        model_file.write(path, self.contents())

    def contents(self) -> model_file.Contents:
        """Return the settings and the arrays that the model file holds."""
        settings, groups = self._own_contents()
        settings |= {"method": self.method, "area": self.area, "report": asdict(self.report)}
        if self.correction:
            settings["correction"], more = self.correction.contents()
            groups |= more
        arrays = {f"{group}_{name}": array for group in groups for name, array in groups[group].items()}
        # The last value is the file's format version.
        return model_file.Contents("personal", settings, arrays, 4 if self.correction else 1)

    def learner(self) -> Learner:
        """Return a new `Learner` with this model's correction, in the form that the kernels apply and teach.

        It is empty for the methods other than `network`.
        """
        raise NotImplementedError

    def _own_contents(self) -> tuple[dict[str, Any], dict[str, dict[str, Array]]]:
        """Return the settings and the groups of arrays that only this kind of model has."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class TaughtModel(Model):
    """A model that `Tracker.learn` or the C library has made from nothing. It is a correction and no more."""

    correction: Correction
    frames: tuple[float, float]
    """The aspect ratio, and the width in pixels, of the frames in which it was taught."""

    def __post_init__(self) -> None:
        if not all(0 < number < np.inf for number in (*self.frames, self.report.guess_error)):
            raise InputError("a taught model's frames and its error of a guess must be positive")

    @classmethod
    def of(cls, learner: Learner) -> "TaughtModel":
        """Return a model with a copy of what a fitted `learner` holds."""
        correction, own = learner.correction(), learner.calibration
        anchors = correction.samples.targets[correction.samples.is_anchor]
        left, top, right, bottom = np.r_[anchors.min(axis=0), anchors.max(axis=0)].tolist()
        report = Report(
            frames=len(anchors),
            frames_without_face=0,
            frames_used=len(anchors),
            targets_used=len(np.unique(anchors, axis=0)),
            sittings=1,
            dropped_targets=(),
            hold_out_error=float(own.error),
            guess_error=float(own.guess_error),
            head_moved=False,
        )
        aspect, width = own.frames.tolist()
        return cls(
            method="network",
            area=(left, top, right, bottom),
            report=report,
            correction=correction,
            frames=(aspect, width),
        )

    def learner(self) -> Learner:
        """Return a new `Learner` that goes on from this model's correction."""
        learner = Learner(self.correction.network, len(self.correction.samples)).take(self.correction)
        learner.calibration.frames, learner.calibration.guess_error = self.frames, self.report.guess_error
        return learner

    def _own_contents(self) -> tuple[dict[str, Any], dict[str, dict[str, Array]]]:
        """Return the settings that describe the frames. A taught model has no arrays of its own."""
        return {"input": "taught", "aspect": self.frames[0], "frame_width": self.frames[1]}, {}


@dataclass(frozen=True, kw_only=True)
class PixelModel(Model):
    """A model that `edgegaze.fit` has made from pictures, with face templates and estimators on pixels.

    Making one raises an `InputError` if its parts do not fit together.
    """

    crop: Crop
    """How the eyes are cut out and normalised for the estimators."""
    estimators: Mapping[str, Estimator]
    """For a face `left`, `right` (as seen in the picture) and, for joint methods, `both`. Otherwise `eye`."""
    templates: Templates | None
    """None if the model takes ready-cut pictures of one eye."""
    familiarity: Familiarity
    """The calibration's eye crops, for measuring a frame's novelty."""
    head: HeadRange
    """The calibrated range of head poses, and the correction for them."""
    trust: TrustPlan
    """The errors and scores that were usual in calibration."""
    view: CameraView | None = None
    """The calibration's frame width and background, or None if they are unknown."""

    def __post_init__(self) -> None:
        """Check that the parts fit together, because the kernels check no bounds."""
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
        """The number of eyes: 2 if the model has face templates, and otherwise 1."""
        return 2 if self.templates else 1

    @property
    def layout(self) -> VectorLayout:
        """The layout of the vector that the estimators take."""
        return VectorLayout(self.eyes, self.crop.pixels, self.method in JOINT_METHODS)

    def learner(self) -> Learner:
        """Return a new `Learner` with this model's correction, or an empty one if it has none."""
        correction, checksum = self.correction, zlib.crc32(self.familiarity.mean.tobytes()) or 1
        if correction is None:
            return Learner(Network.shipped(), model_checksum=checksum)
        correlation = min(self.trust.correlation, correction.usual.correlation)
        learner = Learner(correction.network, len(correction.samples), correlation, checksum).take(correction)
        own = learner.calibration
        own.is_taught, own.guess_error = 0, self.trust.errors[NEITHER]
        own.frames = self.head.aspect, self.view.width if self.view else 0
        return learner

    def _own_contents(self) -> tuple[dict[str, Any], dict[str, dict[str, Array]]]:
        """Return the settings and the groups of arrays of the templates, the estimators and their checks."""
        groups = {name: estimator.arrays() for name, estimator in self.estimators.items()}
        groups["familiarity"] = vars(self.familiarity)
        groups["head"] = {name: getattr(self.head, name) for name in ("bounds", "correction", "spread")}
        for name, template in zip(LAYOUTS, self.templates or (), strict=False):
            groups[f"template_{name}"] = {"mean": template.mean, "slopes": template.slopes}
        settings = {
            "input": "face" if self.templates else "eye",
            "crop": asdict(self.crop),
            "aspect": self.head.aspect,
            "usual": self.trust._asdict(),
        }
        if self.view:
            settings["frame_width"], groups["view"] = self.view.width, {"room": self.view.room}
        return settings, groups


def with_pixels(model: Model, purpose: str) -> PixelModel:
    """Return `model` if it was fitted to pictures, or raise a `ModelError` that names the `purpose`."""
    if not isinstance(model, PixelModel):
        raise ModelError(
            f"{purpose} needs a model from train or calibrate: one that was taught keeps no pixels"
        )
    return model


def load(path: PathLike) -> Model:
    """Read a personal model from `path`.

    The file is one that `train`, `calibrate` or `Model.save` wrote, or a calibration that the C library
    saved.

    Raises a `ModelError` if the file is missing or damaged, is a site model, or needs a newer edgegaze.
    """
    if saved := _saved_calibration(path):
        return saved
    contents = model_file.read(path)
    if contents.kind != "personal":
        raise ModelError(f"{path}: a {contents.kind} model, not a personal one: site models are for `watch`")
    try:
        return _assemble(*upgraded(contents)[1:3])
    except (KeyError, ModelError, TypeError, ValueError) as error:
        raise model_file.damaged(path) from error


def _saved_calibration(path: PathLike) -> TaughtModel | None:
    """Return the model in a file from `edgegaze_save`, or None for another file or an unreadable one."""
    try:
        with Path(path).open("rb") as file:
            if file.read(len(saving.MAGIC)) != saving.MAGIC:
                return None
            saved = saving.MAGIC + file.read(model_file.MAX_BYTES)
    except OSError:
        return None
    learner = Learner(Network.shipped(), MOST_STORED)
    try:
        learner.load(saved)
        if not learner.calibration.is_fitted:
            raise ModelError("this calibration was saved before it had targets enough to give a point")
        return TaughtModel.of(learner)
    except (InputError, ModelError) as error:
        raise ModelError(f"{path}: {error}") from error


def _assemble(settings: dict[str, Any], arrays: dict[str, Array]) -> Model:
    """Build a model from a model file's settings and arrays, which are in the current format."""

    def group(prefix: str) -> dict[str, Array]:
        """Return the arrays whose names start with `prefix`, under their names without it."""
        return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}

    method, (left, top, right, bottom) = settings["method"], map(float, settings["area"])
    dropped = tuple(DroppedTarget(**target) for target in settings["report"]["dropped_targets"])
    common: dict[str, Any] = {
        "method": method,
        "area": (left, top, right, bottom),
        "report": Report(**settings["report"] | {"dropped_targets": dropped}),
        "correction": Correction.from_contents(settings["correction"], group)
        if method == "network"
        else None,
    }
    if settings["input"] == "taught" and method == "network":
        return TaughtModel(frames=(float(settings["aspect"]), float(settings["frame_width"])), **common)
    crop, eyes = Crop(**settings["crop"]), {"eye": 1, "face": 2}[settings["input"]]
    names = VectorLayout(eyes, crop.pixels, method in JOINT_METHODS).spans
    templates = (Template(layout, **group(f"template_{name}_")) for name, layout in LAYOUTS.items())
    return PixelModel(
        crop=crop,
        estimators={name: METHODS[method].from_arrays(group(f"{name}_")) for name in names},
        templates=Templates(*templates) if eyes == 2 else None,
        familiarity=Familiarity(**group("familiarity_")),
        head=HeadRange(float(settings["aspect"]), **group("head_")),
        trust=TrustPlan(**settings["usual"]),
        view=CameraView(settings["frame_width"], **group("view_")) if "frame_width" in settings else None,
        **common,
    )


def _checked_trust(trust: TrustPlan) -> TrustPlan:
    """Return `trust` with plain floats. Raises an `InputError` for a wrong count or a value out of range."""

    def positive(values: Iterable[float], count: int) -> Any:
        """Return `values` as a tuple of `count` positive finite floats, or raise an `InputError`."""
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
