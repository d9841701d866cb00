"""This module fits a site model to labelled pictures of any number of people, and cross-validates it.

A *reading* is the gaze network's output for one face. Each picture is augmented with several *positionings*,
which are readings with the eye crops slightly misplaced.

A *site model* is an optional model that scores each zone from anyone's eyes, fitted to labelled pictures
taken at one site.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.audience.observer import Observer
from edgegaze.audience.site import MAX_ZONES, NO_ZONE, checked_name
from edgegaze.audience.site_models import site_model
from edgegaze.audience.site_models.network_features import EYE_SPACING, NetworkFeatures, is_gaze, vector_of
from edgegaze.audience.site_models.site_model import SiteModel
from edgegaze.calibration.samples import SiteSample, read_site_samples
from edgegaze.errors import CalibrationError, InputError
from edgegaze.estimators import Kernel
from edgegaze.estimators.ridge import Ridge
from edgegaze.progress import Progress, no_progress
from edgegaze.vision.image_files import read_image
from edgegaze.vision.network import Network, Reading

POSITIONINGS = 8
"""The most feature vectors made from one picture. Raising it gives more augmentation and slower training."""
MAX_ROWS = 16_000
"""The most feature vectors in all, so with many pictures each gets fewer positionings. Raising it costs
memory and time."""
MAX_PICTURES = 8000
"""The most pictures that are accepted. Raising it leaves fewer positionings for each in a large set."""
MIN_PICTURES = 5
"""The usable pictures that every label needs. Raising it refuses more small sets."""
FOLDS = 5
"""The most folds of the cross-validation. Raising it trains each on more data, and takes longer."""
LEAST_SKILL = 0.15
"""The held-out balanced accuracy that a model needs, as a share of the way from chance to no error. Raising
it refuses more weak models."""
EYE_JITTER = 0.015
"""The standard deviation of a positioning's error, in eye spacings. It is about what is left once the network
has placed its crops. Raising it trains for worse placement."""
SMALL_SPACING = 20.0
"""Pixels between the eyes of the distant face that blurred positionings imitate. Raising it blurs less."""
RIDGES = {"kernel": 0.1, "min-norm": 1.0}
"""Each method's relative ridge strength. Raising it gives smoother scores that fit the samples less
closely."""
DIMENSIONS = 40
"""The dimensions to which the kernel method reduces a feature vector. Raising it keeps more detail and
noise."""
CENTRES = 384
"""The number of the kernel method's radial basis functions. Raising it gives a more flexible, slower
model."""


class SiteExamples(NamedTuple):
    """The training set: each usable picture's feature vectors, zone label and person's name."""

    vectors: Array
    """(pictures, positionings, features). The first positioning is the one that `watch` would use."""
    zones: list[str]
    people: list[str]


def train_site(
    folders: list[Path], output: Path, *, method: str, detector: str | None, progress: Progress = no_progress
) -> list[str]:
    """Fit a site model, save it, and return the lines of a report on its held-out accuracy.

    folders:  folders of pictures that are labelled with zones
    output:   the model file to write
    method:   `kernel` or `min-norm`
    detector: the face detector's name, or None for the default
    progress: shows how many pictures have been read

    Raises an `InputError` for another method or too many pictures or zones. Raises a `CalibrationError` if a
    label has too few usable pictures, or if the model does little better than chance.
    """
    if method not in site_model.METHODS:
        raise InputError(f"--method {method} needs gaze points: for zones, choose kernel or min-norm")
    samples = [sample for folder in folders for sample in read_site_samples(folder)]
    where = ", ".join(map(str, folders))
    # Folders may spell a zone in different cases.
    spelling = {
        sample.zone.casefold(): checked_name(f"{where}: a zone", sample.zone) for sample in reversed(samples)
    }
    samples = [sample._replace(zone=spelling[sample.zone.casefold()]) for sample in samples]
    if len(samples) > MAX_PICTURES or len(spelling.keys() - {NO_ZONE}) > MAX_ZONES:
        raise InputError(f"{where}: a site model takes up to {MAX_PICTURES} pictures and {MAX_ZONES} zones")
    labels = list(dict.fromkeys([*(sample.zone for sample in samples), NO_ZONE]))
    zones = [label for label in labels if label != NO_ZONE]
    if not zones:
        raise CalibrationError(f"{where}: every picture is labelled {NO_ZONE}: add some that look at a zone")
    _require_enough(where, labels, [sample.zone for sample in samples], Counter())

    examples, refused = gather(samples, detector, progress)
    _require_enough(where, labels, examples.zones, refused)
    folds, held_out = choose_folds(examples)
    scores = hold_out(examples, zones, method, folds)
    _require_skill(where, _chosen(scores, zones), np.array(examples.zones))
    report = [
        f"pictures: {len(examples.zones)} used, {refused.total()} refused{_reasons(refused)}",
        *_quality(scores, examples.zones, zones, held_out),
    ]
    model = fit(examples.vectors, examples.zones, zones, method)
    model.settings["report"] = report
    model.save(output)
    return report


def gather(
    samples: Sequence[SiteSample], detector: str | None = None, progress: Progress = no_progress
) -> tuple[SiteExamples, Counter[str]]:
    """Return the feature vectors of each sample's largest face, and the counts of rejections by cause.

    `detector` and `progress` are as in `train_site`.
    """
    observer, features = Observer(detector=detector), NetworkFeatures(Network.shipped())
    rng, positionings = np.random.default_rng(0), min(POSITIONINGS, MAX_ROWS // len(samples))
    vectors, used, refused = [], [], Counter[str]()
    for sample in progress(samples, "Reading faces", len(samples)):
        image = read_image(sample.path)
        face = max(observer.observe(image), key=lambda face: face.eye_spacing, default=None)
        if face is None:
            refused["no face"] += 1
        elif not face.head.shows_eyes(EYE_SPACING):
            small = face.eye_spacing < EYE_SPACING
            refused[f"under {EYE_SPACING:g} px between the eyes" if small else "head turned away"] += 1
        elif reading := features.read(image, np.reshape(face.eyes, (2, 2)), face.head):
            vectors.append(list(_positioned(features, image, reading, positionings, rng)))
            used.append(sample)
        else:
            refused["eyes shut or hidden"] += 1
    return SiteExamples(
        np.array(vectors), [each.zone for each in used], [each.person for each in used]
    ), refused


def _positioned(
    features: NetworkFeatures, image: Bytes, reading: Reading, count: int, rng: np.random.Generator
) -> Iterable[Array]:
    """Yield `count` feature vectors of the face that gave `reading` in `image`.

    The first is the reading's own. The others are read with the eyes' places jittered, and every second one
    from a copy that is blurred to imitate a distant face. One whose eyes cannot be read is replaced by the
    first.
    """
    yield vector_of(reading)
    reach = int(2 * reading.size)
    corner = np.maximum(0, reading.eyes.mean(axis=0) - reach).astype(int)
    near = image[corner[1] :, corner[0] :][: 2 * reach, : 2 * reach]
    blur = 0.5 * np.sqrt(max((reading.size / SMALL_SPACING) ** 2 - 1, 0.01))
    far = np.asarray(cv2.GaussianBlur(near, (0, 0), blur), np.uint8)
    for number in range(1, count):
        places = rng.normal(reading.eyes - corner, EYE_JITTER * reading.size)
        again = features.reader.read(far if number % 2 else near, places, 1, reading.head_yaw)
        yield vector_of(again if is_gaze(again) else reading)


def fit(vectors: Array, labels: Sequence[str], zones: Sequence[str], method: str) -> SiteModel:
    """Return a site model fitted to one-hot zone targets by ridge regression.

    vectors: (pictures, positionings, features)
    labels:  each picture's zone. A label that is not in `zones` gets all zeros.
    zones:   the zones' names, in the order of the model's scores
    method:  `kernel` for radial basis functions, or `min-norm` for a linear model
    """
    targets = np.array([[label == zone for zone in zones] for label in labels], float)
    if method == "kernel":
        arrays = (
            Kernel(centres=CENTRES, dimensions=DIMENSIONS, ridge=RIDGES[method])
            .fit(vectors, targets)
            .arrays()
        )
    else:  # What MinNorm does with several positionings, for any number of outputs.
        problem = Ridge(vectors.reshape(-1, vectors.shape[2]), np.repeat(targets, vectors.shape[1], axis=0))
        weights, intercept = problem.solve(RIDGES[method])
        arrays = {"weights": weights.astype(np.float32), "intercept": intercept.astype(np.float32)}
    arrays |= NetworkFeatures(Network.shipped()).arrays
    return SiteModel(
        {"features": site_model.FEATURES_VERSION, "method": method, "zones": list(zones)}, arrays
    )


def choose_folds(examples: SiteExamples) -> tuple[Array, str]:
    """Return each picture's fold number (pictures,), and a phrase that says what is held out.

    Folds are whole people if two or more are named and no picture lacks a name. Otherwise they are
    consecutive blocks, because neighbouring pictures are too alike to be split at random.
    """
    people = list(dict.fromkeys(examples.people))
    if len(people) > 1 and "" not in people:
        return np.array([people.index(person) % FOLDS for person in examples.people]), "people"
    folds = np.arange(len(examples.zones)) * FOLDS // len(examples.zones)
    masks = [np.array(examples.zones) == label for label in set(examples.zones)]
    # If one block holds most of a label, as when pictures are sorted by label, each label is split alone.
    if any(np.bincount(folds[mask]).max() > mask.sum() / 2 for mask in masks):
        for mask in masks:
            folds[mask] = np.arange(mask.sum()) * FOLDS // mask.sum()
    return folds, "blocks of pictures (name two or more people to learn how it does on strangers)"


def hold_out(examples: SiteExamples, zones: Sequence[str], method: str, folds: Array) -> Array:
    """Return each picture's scores (pictures, zones) from a model that never saw its fold.

    `zones` and `method` are as in `fit`, and `folds` is from `choose_folds`. A fold scores 0 if the rest of
    the `examples` have only one label.
    """
    labels, scores = np.array(examples.zones), np.zeros((len(folds), len(zones)))
    for fold in np.unique(folds):
        held = folds == fold
        if len(set(labels[~held])) > 1:
            model = fit(examples.vectors[~held], labels[~held].tolist(), zones, method)
            scores[held] = [model.predict(vector) for vector in examples.vectors[held, 0]]
    return scores


def auc(scores: Array, is_positive: Array) -> float:
    """Return the area under the ROC curve of `scores` (N,), given the booleans `is_positive` (N,).

    It is the chance that a positive outscores a negative, with a tie counting half.
    """
    negatives = np.sort(scores[~is_positive])
    below, up_to = (np.searchsorted(negatives, scores[is_positive], side) for side in ("left", "right"))
    return float(np.mean(below + up_to) / 2 / len(negatives))


def _with_none(scores: Array) -> Array:
    """Return `scores` (N, zones) with a last column for no zone, which is 1 minus their sum."""
    return np.column_stack([scores, 1 - scores.sum(axis=1)])


def _chosen(scores: Array, zones: Sequence[str]) -> Array:
    """Return the label (N,) with the best score for each picture."""
    return np.asarray(np.array([*zones, NO_ZONE])[_with_none(scores).argmax(axis=1)])


def _require_skill(where: str, chosen: Array, labels: Array) -> None:
    """Raise a `CalibrationError` if the balanced accuracy falls short of `LEAST_SKILL`.

    In `watch` a site model overrules the default, so a model that only guesses is worse than none.

    `chosen` and `labels` (N,) are the held-out predictions and the true labels. `where` names the folders in
    the message.
    """
    shares = [np.mean(chosen[labels == label] == label) for label in np.unique(labels)]
    right, chance = float(np.mean(shares)), 1 / len(shares)
    if right < chance + LEAST_SKILL * (1 - chance):
        raise CalibrationError(
            f"{where}: the eyes do not tell the zones apart ({right:.0%} right on held-out pictures, against "
            f"{chance:.0%} by chance): check the labels, add people, or watch without a model"
        )


def _quality(scores: Array, truth: Sequence[str], zones: Sequence[str], held_out: str) -> list[str]:
    """Return the report's lines on the held-out error, overall and for each label.

    `scores` is (N, zones), `truth` holds the N true labels, and `held_out` is the phrase from `choose_folds`.
    """
    labels, chosen = np.array(truth), _chosen(scores, zones)
    guess = 1 - max(Counter(truth).values()) / len(truth)
    error = np.mean(chosen != labels)
    lines = [f"error on held-out {held_out}: {error:.0%} of pictures; guessing gives {guess:.0%}"]
    for name, column in zip([*zones, NO_ZONE], _with_none(scores).T, strict=True):
        mine = labels == name
        right = np.mean(chosen[mine] == name)
        line = f"  {name}: {mine.sum()} pictures, {right:.0%} right, AUC {auc(column, mine):.2f}"
        for other, count in Counter(chosen[mine]).items():
            if other != name and count >= mine.sum() / 4:
                line += f"; {count / mine.sum():.0%} taken for {other}, from which it cannot be told well"
        lines.append(line)
    return lines


def _require_enough(where: str, labels: Sequence[str], present: Sequence[str], refused: Counter[str]) -> None:
    """Raise a `CalibrationError` if any of `labels` occurs fewer than `MIN_PICTURES` times in `present`."""
    counts = Counter(present)
    for label in labels:
        if counts[label] < MIN_PICTURES:
            need = "; without them every face would count as looking at a zone" if label == NO_ZONE else ""
            causes = f"; refused in all: {refused.total()}{_reasons(refused)}" if refused else ""
            raise CalibrationError(
                f"{where}: {counts[label]} usable pictures of {label!r}, where {MIN_PICTURES} are needed"
                f"{causes or need}"
            )


def _reasons(refused: Counter[str]) -> str:
    """Return the counts of rejections by cause, in brackets, or an empty string if there are none."""
    return f" ({', '.join(f'{count} {cause}' for cause, count in refused.most_common())})" if refused else ""
