"""This module converts a pixel model into the plan, the arrays and scratch space, that the kernels take."""

import numpy as np

from edgegaze.kernels.appearance.follow import POSE_SIZE
from edgegaze.kernels.appearance.methods import GivenPlan
from edgegaze.kernels.appearance.mirror import new_background
from edgegaze.kernels.appearance.pixels import PixelPlan
from edgegaze.kernels.appearance.trust import new_evidence
from edgegaze.kernels.support.packing import Packed
from edgegaze.personal.model import PixelModel
from edgegaze.personal.template import FINE, blank_plan, common_components
from edgegaze.personal.view import frames_of


def pixel_plan(model: PixelModel, given: GivenPlan | None = None) -> PixelPlan:
    """Return a fresh `PixelPlan` for a `model`. It holds a tracker's state, so each tracker needs its own.

    `given` holds the point that an outside estimator will write. If it is passed, it takes the place of the
    model's estimator for all the eyes together.
    """
    crop, crops, background = model.crop, model.crop.plan(model.eyes), new_background()
    familiarity = model.familiarity.plan(crop, crops)
    vectors = model.layout.plan(
        crops.crops.reshape(model.eyes, -1) if familiarity.is_own_crop else familiarity.normalised,
        crop.trends()[: None if familiarity.is_own_crop else 0],
    )
    estimators = {name: fitted.plan() for name, fitted in model.estimators.items()}
    if given:
        estimators["both" if model.templates else "eye"] = given
    templates = [blank_plan(FINE)]
    if faces := model.templates:
        wanted = faces.coarse, faces.left_half, faces.right_half, faces.fine
        templates = [face.plan() for face in (*wanted, faces.coarse.mirrored(), faces.fine.mirrored())]
    left, right = (estimators.get(name, estimators.get("eye")) for name in ("left", "right"))
    return PixelPlan(
        templates=tuple(map(Packed, templates)),
        pose=np.zeros(POSE_SIZE),
        trial=np.zeros(POSE_SIZE),
        crop=crops,
        pupil=crop.pupil_plan(),
        familiarity=familiarity,
        canvas=crop.canvas(),
        trust=model.trust,
        evidence=new_evidence(model.trust).base,
        head=model.head.plan(),
        frames=frames_of(model.head, model.view),
        common_components=common_components(),
        usual_head=model.correction.usual_head if model.correction else (np.nan, np.nan),
        top_up_correlation=model.correction.usual.correlation if model.correction else 1.0,
        known_background=model.view.room.copy() if model.view else np.zeros_like(background.edges),
        background=background,
        vectors=vectors,
        estimators=(left, right, estimators.get("both")),
    )
