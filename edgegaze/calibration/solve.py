"""This module is the second half of fitting: it turns prepared examples into a model.

The examples come from `prepare`. A *variant* is a copy of a frame's eye crops with random positioning,
resolution and light, and gives one training vector. The *hold-out error* is the mean error at each target of
a fit that has not seen that target.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgegaze.arrays import Array
from edgegaze.calibration.align import View
from edgegaze.calibration.correction_fit import fit_correction
from edgegaze.calibration.prepare import Examples
from edgegaze.calibration.regress import Fitted, fit_joint, fit_paper
from edgegaze.calibration.screening import FEWEST_TARGETS
from edgegaze.calibration.settings import Settings
from edgegaze.calibration.target_groups import guess_error, target_numbers
from edgegaze.calibration.variants import Variants, variants_of
from edgegaze.errors import CalibrationError, EyesDoNotFollowError
from edgegaze.kernels.appearance.eyes import openness
from edgegaze.kernels.appearance.trust import BOTH, TrustPlan
from edgegaze.kernels.correction.blend import pixel_share
from edgegaze.personal import familiarity
from edgegaze.personal.familiarity import Familiarity, held_out_novelty
from edgegaze.personal.match import Matcher
from edgegaze.personal.model import Model, PixelModel

VECTORS = 8000
"""About how many augmented vectors the training set has, however many frames there are. Raising it gives more
variants of each frame, and a slower fit.
"""
NETWORK_VECTORS = 4000
"""About how many augmented vectors there are for the method `network`. It needs fewer, as the network takes
over where the crops are far from their examples.
"""
MOST_VALUES = 8_000_000
"""The limit on vectors times pixels a crop, so that large crops get fewer. Raising it costs memory."""
LEAST_VARIANTS = 4
"""The fewest variants of a frame, for methods other than `network`. Raising it slows large calibrations."""
MOST_ERROR_RATIO = 0.9
"""The hold-out error at which a fit is refused, as a multiple of the error of guessing the centre. Raising it
accepts worse models.
"""
MOST_ERROR_RATIO_WITH_FEW = 1.6
"""The limit that replaces `MOST_ERROR_RATIO` with under `FEWEST_TARGETS` targets, where even a good fit errs
widely at the one held out. Raising it accepts worse models.
"""
NARROWEST_BAND = 1.5
"""The least width of a band of targets, in multiples of the gaze ray's mean error. Raising it refuses more
calibrations.
"""


def solve(examples: Examples, settings: Settings, earlier: Model | None = None) -> PixelModel:
    """Fit the method of `settings` to the `examples`, and return the model with its hold-out error.

    The method `network` also carries over the samples that `Tracker.learn` has added to an `earlier` model.

    Raises a `CalibrationError` if the eyes look the same throughout, are open at too few targets, or the
    targets lie in a narrow band; and an `EyesDoNotFollowError` if the hold-out error is about that of
    guessing the centre, or worse.
    """
    views, targets, templates, heads, head, view, report, *_ = examples
    vectors, least = (NETWORK_VECTORS, 2) if settings.method == "network" else (VECTORS, LEAST_VARIANTS)
    eyes, usual_head = 2 if templates else 1, head.bounds[0]
    matcher, crop = Matcher(templates.coarse, templates.fine) if templates else None, settings.crop_for(eyes)
    each = max(least, vectors // len(views))
    variants = variants_of(views, each, familiarity.CROP, matcher, usual_head)
    if np.ptp(variants.eyes[:, 0], axis=0).max() < 1e-2:
        raise CalibrationError("the eyes look the same in every picture")
    if not settings.is_joint:
        fitted = fit_paper(settings, views, eyes, targets, heads, head)
    elif crop == familiarity.CROP:
        fitted = fit_joint(settings, variants, targets, heads, head)
    else:
        each = max(2, min(vectors, MOST_VALUES // crop.pixels) // len(views))
        fitted = fit_joint(
            settings, variants_of(views, each, crop, matcher, usual_head), targets, heads, head
        )

    trust = _trust_plan(views, variants, targets, fitted)
    error, correction = trust.errors[BOTH], None
    if settings.method == "network":
        correction, rays, spoilt = fit_correction(examples, earlier.correction if earlier else None)
        if spoilt:
            report = replace(
                report,
                frames_used=report.frames_used - len(examples.turning),
                dropped_targets=(*report.dropped_targets, *spoilt),
                head_moved=bool(head.moved(heads).any()),
            )
        _refuse_band(targets, correction.usual.error)
        # The reported error is that of the blend of the gaze ray's point and the pixel estimator's.
        share, pixels = pixel_share(error, correction.usual.error), fitted.held_out["both"]
        points = np.where(np.isnan(rays), pixels, rays + share * (pixels - rays))
        error = float(np.linalg.norm(points - targets, axis=1).mean())
    report = replace(report, hold_out_error=error)
    most_ratio = MOST_ERROR_RATIO if report.targets_used >= FEWEST_TARGETS else MOST_ERROR_RATIO_WITH_FEW
    if report.hold_out_error > most_ratio * report.guess_error:
        raise EyesDoNotFollowError(
            f"the eyes do not follow the targets (hold-out error {report.hold_out_error:.3g}, against "
            f"{report.guess_error:.3g} for a guess): check that each label belongs to its picture"
        )
    known = Familiarity.learn(variants.eyes.reshape(-1, *variants.eyes.shape[2:]))
    left, top, right, bottom = np.r_[targets.min(axis=0), targets.max(axis=0)].tolist()
    return PixelModel(
        method=settings.method,
        area=(left, top, right, bottom),
        report=report,
        correction=correction,
        crop=crop,
        estimators=fitted.estimators,
        templates=templates,
        familiarity=known,
        head=fitted.head,
        trust=trust,
        view=view,
    )


def _refuse_band(targets: Array, error: float) -> None:
    """Raise a `CalibrationError` if the targets (I, 2) lie in a narrow band.

    Across a band that is narrow beside the gaze ray's mean `error`, the fitted gain and even its sign would
    be chance.

    A band is narrow if its width is under both `NARROWEST_BAND` errors and a quarter of its length.
    """
    narrow, wide = np.sort(np.ptp(targets, axis=0))
    if narrow < NARROWEST_BAND * error and narrow < wide / 4:
        raise CalibrationError(
            f"the targets lie in a band that is only {narrow:.3g} wide, where the error is {error:.3g}: "
            "they must spread both across and down"
        )


def _trust_plan(views: Sequence[View], variants: Variants, targets: Array, fitted: Fitted) -> TrustPlan:
    """Return the calibration's typical measures, against which the tracker judges each frame's eyes."""
    guess = guess_error(targets)

    def distance(first: Array, second: Array) -> float:
        """Return the mean distance between two sets of points (I, 2), with a floor that keeps it above 0."""
        return max(float(np.linalg.norm(first - second, axis=1).mean()), 1e-4 * guess)

    left, right, both = (
        fitted.held_out.get(name, fitted.held_out.get("eye")) for name in ("left", "right", "both")
    )
    assert left is not None and right is not None and both is not None
    novelty = np.median(held_out_novelty(variants.eyes, target_numbers(targets)), axis=0) + 1e-4
    opening = np.median([[openness(eye) for eye in frame] for frame in variants.eyes[:, 0]], axis=0) + 1e-4
    # A lone eye has no other to be checked against, however well it did in calibration. Its error therefore
    # counts as at least that of all eyes together, times the square root of their number.
    joint = distance(both, targets)
    least = joint * np.sqrt(variants.eyes.shape[2]).item()
    return TrustPlan(
        correlation=float(np.median([view.correlation for view in views])),
        novelty=(float(novelty[0]), float(novelty[-1])),
        openness=(float(opening[0]), float(opening[-1])),
        errors=(guess, max(distance(left, targets), least), max(distance(right, targets), least), joint),
        disagreement=distance(left, right),
    )
