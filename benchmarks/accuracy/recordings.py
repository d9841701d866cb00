"""Read the real recordings, and make their frames harder in various ways."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.calibration.evaluation.errors import Evaluation
from edgegaze.calibration.samples import read_samples
from edgegaze.personal.model import Model
from edgegaze.personal.tracker import Tracker
from edgegaze.records import Gaze
from edgegaze.sources.images import read_image

DESKS = ("desk-a", "desk-b", "desk-c")
Change = Callable[[Bytes, int], Bytes]
"""From a frame and its index to another frame."""


class Frames(NamedTuple):
    """N grey stills, and the targets (N, 2) that the person looked at in them."""

    images: list[Bytes]
    targets: Array

    @classmethod
    def read(cls, folder: Path) -> "Frames":
        """Read the labelled stills in `folder`."""
        samples = read_samples(folder)
        return cls([read_image(s.path) for s in samples], np.array([s.target for s in samples]))

    def changed(self, change: Change) -> "Frames":
        """Return these frames with `change` applied to each image."""
        return Frames([change(image, index) for index, image in enumerate(self.images)], self.targets)

    def joined(self, other: "Frames") -> "Frames":
        """Return these frames followed by those of `other`."""
        return Frames(self.images + other.images, np.vstack([self.targets, other.targets]))

    def of(self, indices: Array) -> "Frames":
        """Return the frames at `indices`."""
        return Frames([self.images[index] for index in indices], self.targets[indices])

    def track(self, model: Model, detector: str | None = None) -> list[Gaze]:
        """Return one new tracker's gaze for each still, in order."""
        tracker = Tracker(model, detector)
        return [tracker.update(image) for image in self.images]

    def evaluate(self, model: Model, detector: str | None = None) -> Evaluation:
        """Track the stills with `model`, and compare the gazes with the targets."""
        return Evaluation.of(self.track(model, detector), self.targets)

    def five_points(self, margin: float = 0.1) -> "Frames":
        """Return the frames whose targets lie nearest the centre and the corners, inset by the share
        `margin`.
        """
        low, high = self.targets.min(axis=0), self.targets.max(axis=0)
        corners = np.array([(-1, -1), (1, -1), (0, 0), (-1, 1), (1, 1)])
        points = (low + high) / 2 + (high - low) * (0.5 - margin) * corners
        return self.of(np.linalg.norm(self.targets - points[:, None], axis=2).argmin(axis=1))

    def learn(self, model: Model, wrong_share: float = 0.0) -> list[Gaze]:
        """Return the gazes of a tracker that learns each frame's target after answering that frame.

        About `wrong_share` of the targets are replaced by random points.
        """
        tracker, random, gazes = Tracker(model), np.random.default_rng(0), []
        for image, target in zip(*self, strict=True):
            gazes.append(tracker.update(image))
            wrong = random.uniform(self.targets.min(axis=0), self.targets.max(axis=0))
            tracker.learn(*(wrong if random.random() < wrong_share else target))
        return gazes

    def error_with_guesses(self, gazes: list[Gaze]) -> float:
        """Return the mean clipped error of `gazes`.

        A refusal counts as a blind guess: the mean error of always answering the targets' centre.
        """
        guess = np.linalg.norm(self.targets - self.targets.mean(axis=0), axis=1).mean()
        errors = clipped_errors(np.array([gaze[:2] for gaze in gazes]), self.targets)
        return float(np.nan_to_num(errors, nan=guess).mean())


def clipped_errors(points: Array, targets: Array) -> Array:
    """Return the errors (N,) of `points` (N, 2), clipped to the targets' rectangle as a pointer is."""
    return np.asarray(np.linalg.norm(points.clip(targets.min(axis=0), targets.max(axis=0)) - targets, axis=1))


def dip_after_blinks(gazes: list[Gaze]) -> float:
    """Return the median, over blinks, of how far the smoothed gaze dips on the screen just afterwards.

    Any refused frame followed by an answer counts as a blink's end. The dip is the greatest smoothed y in the
    next six frames, less the median raw y of the eight after those.
    """
    points, smoothed = np.array([(gaze.y, gaze.smooth_y) for gaze in gazes]).T
    ends = np.flatnonzero(np.isnan(points[:-15]) & np.isfinite(points[1:-14])) + 1
    later = [points[end + 6 : end + 14] for end in ends]
    dips = [
        np.nanmax(smoothed[end : end + 6]) - np.nanmedian(rest)
        for end, rest in zip(ends, later, strict=True)
        if np.isfinite(rest).any()
    ]
    return float(np.median(dips))


def _bytes(levels: Array) -> Bytes:
    """Round and clip grey levels to uint8."""
    return np.clip(np.round(levels), 0, 255).astype(np.uint8)


def shrunk(image: Bytes, index: int) -> Bytes:
    """Shrink the image to a sixth of its width and height."""
    return cv2.resize(image, None, fx=1 / 6, fy=1 / 6, interpolation=cv2.INTER_AREA)


def shaken(image: Bytes, index: int) -> Bytes:
    """Rotate (±4°), scale (±6%) and shift (±25 by ±12 pixels) the image, smoothly with `index`."""
    height, width = image.shape
    warp = cv2.getRotationMatrix2D(
        (width / 2, height / 2), 4 * np.sin(index / 9), 1 + 0.06 * np.sin(index / 13)
    )
    warp[:, 2] += 25 * np.sin(index / 7), 12 * np.sin(index / 11)
    return cv2.warpAffine(image, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)


def side_lit(image: Bytes, index: int) -> Bytes:
    """Darken the image towards its left side, and add noise."""
    noise = np.random.default_rng(index).normal(0, 3, image.shape)
    return _bytes(255 * (image / 255) ** 1.3 * np.linspace(0.45, 1.05, image.shape[1]) + noise)


def exposure_steps(image: Bytes, index: int) -> Bytes:
    """Apply one of six pairs of gain and gamma, changing every seven frames."""
    gain, gamma = [(0.5, 1.0), (1.4, 1.0), (1.0, 0.6), (1.0, 1.6), (0.7, 1.3), (1.2, 0.8)][index // 7 % 6]
    return _bytes(255 * gain * (image / 255) ** gamma)


def jpeg_30(image: Bytes, index: int) -> Bytes:
    """Compress the image as a JPEG of quality 30, and decode it again."""
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], cv2.IMREAD_GRAYSCALE)


def limited_range(image: Bytes, index: int) -> Bytes:
    """Squeeze the grey levels into video's range of 16 to 235."""
    return _bytes(16 + image * (219 / 255))


def mirrored(image: Bytes, index: int) -> Bytes:
    """Flip the image from left to right."""
    return image[:, ::-1]


def over_eye(gazes: list[Gaze], eye: int, grey_level: int | None) -> Change:
    """Return a change that covers `eye` (0 or 1) with a patch of `grey_level` or, if that is None, with
    glare.
    """

    def change(image: Bytes, index: int) -> Bytes:
        """Cover the eye where `gazes` found it in this frame. x and y are in distances between the eyes."""
        eyes = np.reshape(gazes[index].eyes, (2, 2))
        y, x = (np.indices(image.shape) - eyes[eye, ::-1, None, None]) / np.linalg.norm(eyes[1] - eyes[0])
        if grey_level is None:
            return _bytes(image + 260 * np.exp(-(x**2 + y**2) / (2 * 0.12**2)))
        return _bytes(np.where((abs(x) < 0.4) & (abs(y) < 0.3), grey_level, image))

    return change
