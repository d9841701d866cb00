"""What all faces have in common, as a personal template sees them. The same-person test leaves that out."""

from pathlib import Path

import cv2
import numpy as np

from edgegaze.arrays import Array
from edgegaze.personal.template import FINE, features
from edgegaze.vision import pose as poses
from training.gaze.fairface import read_labels, upright

FACES = 4000
COMPONENTS = 16
"""Raising it removes more of what strangers share, and more of what tells one person too."""
FRONTAL = 0.93
"""The cosine of the yaw from which a face is taken."""


def make(fairface: Path, work: Path) -> dict[str, Array]:
    """The leading singular vectors (COMPONENTS, cells) of frontal faces' features, with the mean left in."""
    files, points, _ = read_labels(work)
    eyes, across, _ = upright(points)
    cosines = np.linalg.norm(eyes[:, 1] - eyes[:, 0], axis=1) / np.linalg.norm(across, axis=1)
    chosen = np.flatnonzero(cosines > FRONTAL)[:FACES]
    images = [cv2.imread(str(fairface / file), cv2.IMREAD_GRAYSCALE) for file in files[chosen]]
    faces = features(FINE, images, [poses.from_eyes(pair) for pair in eyes[chosen]])
    return {"components": np.linalg.svd(faces, full_matrices=False)[2][:COMPONENTS].astype(np.float16)}
