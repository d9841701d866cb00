"""This module defines the site model, which maps anyone's eyes to a score for each zone of one site.

A *site* is one camera with its *zones*, the named boxes in the room that people may look at.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from edgegaze import model_file
from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.audience.attention.room import MAX_HEAD_YAW, HeadPose
from edgegaze.audience.site import MAX_ZONES, checked_name
from edgegaze.audience.site_models import network_features, pixel_features
from edgegaze.audience.site_models.network_features import NetworkFeatures
from edgegaze.errors import InputError, ModelError
from edgegaze.estimators import Kernel
from edgegaze.estimators.checks import checked_arrays
from edgegaze.files import PathLike
from edgegaze.kernels.solvers.rbf import kernel_gaze
from edgegaze.model_upgrades import upgraded

KIND = "site"
METHODS = ("kernel", "min-norm")
FEATURES_VERSION = 2
"""The version of the feature vector. It rises when the vector changes, and the earlier versions must still be
computed for older files."""


class SiteModel:
    """A regression from a face's feature vector to one score for each zone. Get one from `load_site_model`.

    A score is near 1 for the zone looked at and near 0 for the others. 1 minus their sum is the score for no
    zone.

    settings: `zones`, their names; `method`, one of `METHODS`; and `features`, the feature vector's version
    arrays:   the fitted regression and the network that computes the features

    Raises an `InputError` if the arrays do not fit the zones.
    """

    def __init__(self, settings: dict[str, Any], arrays: Mapping[str, Array]) -> None:
        self.settings, self.arrays = settings, dict(arrays)
        self.zones = [checked_name("a zone", zone) for zone in settings["zones"]]
        kind = pixel_features.PixelFeatures if settings["features"] == 1 else NetworkFeatures.from_arrays
        self._features = kind(arrays)
        if settings["method"] == "kernel":
            estimator = Kernel.from_arrays(arrays)
            self._plan = estimator.plan()
            shape = len(estimator.arrays()["intercept"]), estimator.size
        else:
            shape = checked_arrays(arrays, weights="DK", intercept="D")[0]["weights"].shape
        if (
            shape != (len(set(self.zones)), self._features.size)
            or not len(set(self.zones)) == len(self.zones) <= MAX_ZONES
        ):
            raise InputError("the arrays do not fit the zones")

    def __reduce__(self) -> tuple[type["SiteModel"], tuple[dict[str, Any], dict[str, Array]]]:
        """Pickle only the settings and the arrays, from which the rest is rebuilt."""
        return SiteModel, (self.settings, self.arrays)

    def predict(self, vector: Floats) -> Floats:
        """Return the float32 scores (zones,) of one feature `vector`."""
        if self.settings["method"] != "kernel":
            return np.asarray(self.arrays["weights"] @ vector + self.arrays["intercept"], np.float32)
        scores = np.empty(len(self.zones), np.float32)
        kernel_gaze(self._plan, vector, scores)
        return scores

    def scores(self, image: Bytes, eyes: Array, head: HeadPose) -> dict[str, float] | None:
        """Return a face's score for each zone by name, or None if its eyes cannot be read.

        image: a grey uint8 picture
        eyes:  their x and y (2, 2) in pixels, the picture's left first
        head:  the head's pose

        The eyes cannot be read if they are too small, turned too far or not found.
        """
        if (vector := self._features.vector(image, eyes, head)) is None:
            return None
        return dict(zip(self.zones, self.predict(vector).tolist(), strict=True))

    def save(self, path: PathLike) -> None:
        """Write the model to the file `path`."""
        is_new = isinstance(self._features, NetworkFeatures)
        # The last argument is the oldest file format that can hold this kind of model.
        model_file.write(path, model_file.Contents(KIND, self.settings, self.arrays, 3 if is_new else 1))


def load_site_model(path: PathLike) -> SiteModel:
    """Return the site model at `path`, which `edgegaze train` made from pictures labelled with zones.

    Raises a `ModelError` if the file is damaged, is another kind of model, or needs a newer edgegaze.
    """
    contents = model_file.read(path)
    kind, settings = contents.kind, contents.settings
    if kind != KIND:
        raise ModelError(
            f"{path}: a {kind:.20} model, which is for track: watch needs one trained on file,zone samples"
        )
    features = settings.get("features")
    if isinstance(features, int) and (features > FEATURES_VERSION or settings.get("method") not in METHODS):
        raise ModelError(f"{path}: made by a newer edgegaze: upgrade, or train it again from its samples")
    try:
        return SiteModel(settings, upgraded(contents).arrays)
    except (KeyError, ModelError, TypeError, ValueError) as error:
        raise model_file.damaged(path) from error


def describe(contents: model_file.Contents) -> list[str]:
    """Return the lines that `edgegaze inspect` prints about the `contents` of a site model's file."""
    settings = contents.settings
    spacing, yaw = network_features.EYE_SPACING, MAX_HEAD_YAW
    if settings.get("features") == 1:
        spacing, yaw = pixel_features.MIN_EYE_SPACING, pixel_features.MAX_YAW
    return [
        f"site model, method {settings.get('method')}, for edgegaze watch --model",
        f"zones: {', '.join(map(str, settings.get('zones', [])))}",
        f"reads the eyes from {spacing:g} px between them, in heads turned up to {yaw:g}°",
        *map(str, settings.get("report", [])),
    ]
