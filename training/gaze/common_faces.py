"""This module finds what all faces share in a personal template's features.

The same-person test leaves that part out.
"""

from pathlib import Path

import cv2
import numpy as np

from edgegaze.arrays import Array
from edgegaze.personal.template import FINE, features
from edgegaze.vision import pose as poses
from training.gaze.fairface import read_labels, upright

FACES = 4000
"""The most faces that are used. Raising it gives steadier components, and takes longer."""
COMPONENTS = 16
"""The number of singular vectors kept. Raising it removes more of what strangers share, and also more of what
identifies one person."""
FRONTAL = 0.93
"""The cosine of the yaw above which a face is used. Raising it takes only more frontal faces."""


def make(fairface: Path, work: Path) -> dict[str, Array]:
    """Return {"components": the leading singular vectors (COMPONENTS, cells) of frontal faces' features}.

    The mean is not subtracted first. `fairface` is the folder of portraits, and `work` has their meshes.
    """
    files, points, _ = read_labels(work)
    eyes, across, _ = upright(points)
    cosines = np.linalg.norm(eyes[:, 1] - eyes[:, 0], axis=1) / np.linalg.norm(across, axis=1)
    chosen = np.flatnonzero(cosines > FRONTAL)[:FACES]
    images = [cv2.imread(str(fairface / file), cv2.IMREAD_GRAYSCALE) for file in files[chosen]]
    faces = features(FINE, images, [poses.from_eyes(pair) for pair in eyes[chosen]])
    return {"components": np.linalg.svd(faces, full_matrices=False)[2][:COMPONENTS].astype(np.float16)}
