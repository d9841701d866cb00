"""This module defines what the exports take from a model, and which models cannot be exported.

A *crop* is the small resampled picture of one eye. The *head offsets* are six numbers, each less its usual
value in calibration: the head's turn, nod, x, y, logarithm of scale, and roll.
"""

from importlib import resources
from string import Template
from typing import Any

import numpy as np

from edgegaze import __version__
from edgegaze.arrays import Array
from edgegaze.errors import ModelError
from edgegaze.estimators import Estimator
from edgegaze.kernels.appearance.follow import STRETCH, A
from edgegaze.kernels.appearance.posture import HEAD_SIZE, locate_head
from edgegaze.personal.model import PixelModel
from edgegaze.vision.crops import whole_picture
from edgegaze.vision.network import Network

VERSION = 1
"""The version of the interface for crops. It rises when an input, an output or a metadata entry changes its
meaning."""
FRAME_VERSION = "frame-1"
"""The version of the interface of the graph that takes a frame."""
NETWORK_VERSION = "network-1"
"""The version of the interface of the networks' graph, which has no cropping and no calibration."""
_OBSTACLES = {
    "bilinear": "it solves small linear systems until they converge, for which ONNX has no standard operator",
    "pca": "it searches the calibration's samples for a simplex, which is no fixed chain of operators",
}
"""The methods that cannot be exported, each with the reason that the user is given."""


def filled(template: str, /, **fields: Any) -> str:
    """Return this package's C or LLVM file `template`, with `fields` substituted for its `$names`."""
    return Template(resources.files(__package__).joinpath(template).read_text("ascii")).substitute(fields)


def exported_estimator(model: PixelModel) -> Estimator:
    """Return the `model`'s estimator that sees all its eyes.

    Raises a `ModelError` if its method cannot be exported.
    """
    if model.method in _OBSTACLES:
        raise ModelError(
            f"a {model.method} model cannot be exported: {_OBSTACLES[model.method]}; "
            "train with --method network, kernel or min-norm"
        )
    return model.estimators["both" if model.eyes == 2 else "eye"]


def check_for_frames(model: PixelModel) -> None:
    """Raise a `ModelError` if `model` cannot become a graph that takes a whole frame."""
    if model.method != "network":
        raise ModelError(
            f"a {model.method} model cannot find the eyes in a frame once it is exported: "
            "train on faces with --method network, or export it for crops"
        )
    if model.crop.pupil_centred:
        raise ModelError("a graph that takes a frame cannot find pupils: train without --pupil-centred")


def frame_metadata(model: PixelModel) -> dict[str, str]:
    """Return the metadata of the `model`'s graph that takes a whole frame."""
    shared = ("edgegaze_version", "method", "picture_aspect", "area", "hold_out_error")
    return {"contract": FRAME_VERSION} | {key: metadata(model)[key] for key in shared}


def network_metadata(network: Network) -> dict[str, str]:
    """Return the metadata of a bare `network`'s graph, which says how to cut the face's crop."""
    crop = {"face_extent": str(network.face_extent), "face_drop": str(network.face_drop)}
    return {"contract": NETWORK_VERSION, "edgegaze_version": __version__} | crop


def head_limits(model: PixelModel) -> Array:
    """Return the least and the greatest head offsets (2, 6) that the tracker gives the `model`."""
    plan, limits = model.head.plan(), np.empty((2, HEAD_SIZE))
    # `locate_head` clamps the offsets, so a head far out of range on each side reveals the limits.
    for limit, far in zip(limits, (-1e6, 1e6), strict=True):
        locate_head(plan, np.full(HEAD_SIZE, far))
        limit[:] = plan.offsets
    return limits


def metadata(model: PixelModel) -> dict[str, str]:
    """Return the metadata that says how to make a `model`'s crops and read its output.

    Every value is a string. Lists are numbers with spaces between them.
    """
    crop, is_face = model.crop, model.eyes == 2
    width, height = crop.width, crop.height
    if not is_face:
        pose = whole_picture((1, 1))
        width, height = round(width * pose[A], 9), round(height * pose[A] * (1 + pose[STRETCH]), 9)
    entries = {
        "contract": VERSION,
        "edgegaze_version": __version__,
        "method": model.method,
        "eyes": model.eyes,
        "crop_columns": crop.columns,
        "crop_rows": crop.rows,
        "crop_width": width,
        "crop_height": height,
        "crop_unit": "eye_distance" if is_face else "picture",
        "crop_centre": "pupil" if crop.pupil_centred else "eye",
        "picture_aspect": model.head.aspect,
        "area": " ".join(map(str, model.area)),
        "hold_out_error": model.report.hold_out_error,
    }
    if is_face:
        entries["usual_head"] = " ".join(map(str, model.head.bounds[0].tolist()))
    return {key: str(value) for key, value in entries.items()}
