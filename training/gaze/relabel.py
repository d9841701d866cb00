"""New gaze labels for the photographs, from a teacher's readings and the labels that they had.

A teacher that has seen only rendered eyes understates turns, and Intel's gives each person a bias in pitch.
They err in different ways, so their mean is better than either.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch

from edgegaze.arrays import Array
from edgegaze.kernels.network import EYE_SIGMA
from training.gaze.batches import Cropper
from training.gaze.crops import GAZE, HEAD
from training.gaze.model import EyeNetwork
from training.gaze.pool import MIRROR, Pool

FINAL = "final-labels.npy"
"""Where the labels that the shipped network learnt from are kept."""
HARSHNESSES = (0, 0.2, 0.2)
"""One for each reading of an eye."""
HEADLESS_SHARE = 0.3
"""Without the head's pose, a teacher errs the other way when the head turns."""
LEAST_NOISE, NOISE_PER_DISAGREEMENT = 0.06, 0.3
NOD_LEAK = -0.3
"""The share of a nod that the labels take for gaze, as measured within the recordings' calibrations."""


class Readings(NamedTuple):
    """Of N pairs of eyes, each as it is stored."""

    outputs: Array
    """(N, 2, EYE_OUTPUTS)."""
    headless: Array
    """(N, 2, 2)."""


@torch.no_grad()
def read(
    teacher: EyeNetwork, pools: Mapping[str, Pool], harshnesses: tuple[float, ...] = HARSHNESSES
) -> Readings:
    """The photographed eyes, whether they are known to be hidden or not."""
    patches, labels = pools["real-eyes"]
    plain = np.zeros_like(labels)
    plain["head"], plain["visible"], plain["spectacles"] = labels["head"], 1, 0.5  # So that none are drawn.
    cropper = Cropper({**pools, "real-eyes": Pool(patches, plain)}, teacher.trunk.crop, 0)
    parts = []
    for pairs in np.array_split(np.arange(len(labels)), 1 + len(labels) // 64):
        trials = []
        for harshness in harshnesses:
            crops, targets = cropper.eyes("real-eyes", pairs, harshness)
            outputs, _, headless = teacher(crops, targets[:, HEAD : HEAD + 2])
            trial = torch.cat([outputs, headless], dim=1)
            trials.append(torch.where(targets[:, GAZE, None].isnan(), torch.nan, trial))  # It was covered.
        parts.append(torch.stack(trials).nanmean(dim=0))
    rows = torch.cat(parts).numpy().reshape(len(labels), 2, -1)
    return Readings(rows[..., :-2], rows[..., -2:])


def gaze_of(readings: Readings, labels: Array, looking: Array) -> Array:
    """(N, 2): both eyes' gaze, as corrected by the faces that have a chance of `looking` into the camera.

    Their gaze is zero however the head is turned. So whatever share of its turn a teacher reads as their gaze
    is the share by which it understates the turns of everyone's eyes.
    """
    outputs, headless = readings
    each = (1 - HEADLESS_SHARE) * outputs[..., :2] + HEADLESS_SHARE * headless
    each[..., 0] -= np.median(each[..., 0].mean(axis=1))  # The eyes seem to converge, or to part.
    weights = np.exp(-2 * outputs[..., EYE_SIGMA, None])
    gaze = (each * MIRROR * weights).sum(axis=1) / weights.sum(axis=1)
    lenses, trust = labels["spectacles"][:, 0], looking * np.exp(-2 * outputs[..., EYE_SIGMA].mean(axis=1))
    for read, head in zip(gaze.T, labels["head"][:, 0].T, strict=True):
        causes = np.column_stack([head, head * lenses, np.ones(len(head))])
        leak, behind_lenses, offset = np.linalg.solve(
            (causes.T * trust) @ causes + np.eye(3), (causes.T * trust) @ read
        )
        leaks = leak + behind_lenses * lenses
        read[:] = (read - offset - leaks * head) / (1 - np.maximum(leaks, 0))
        print(
            f"the teacher leaks {leak:+.2f} of the head, and {behind_lenses:+.2f} more behind lenses",
            flush=True,
        )
    return np.asarray(gaze)


def mixed(labels: Array, gaze: Array, shares: tuple[float, float]) -> Array:
    """`labels` (N, 2), with so much of their yaw and pitch given over to a teacher's (N, 2)."""
    earlier, labels = labels["gaze"][:, 0], labels.copy()
    labels["gaze"] = (earlier + (gaze - earlier) * shares)[:, None] * MIRROR
    disagreement = np.nan_to_num(np.linalg.norm(gaze - earlier, axis=1))
    labels["noise"] = np.hypot(LEAST_NOISE, NOISE_PER_DISAGREEMENT * disagreement)[:, None]
    return labels


def with_true_nods(labels: Array) -> Array:
    """`labels` (N, 2), with the pitch that `gaze_of` took out in excess.

    A face's shape passes for a nod, so across people a teacher seems to leak more than it does within one.
    """
    labels, nods = labels.copy(), labels["head"][..., 1]
    labels["gaze"][..., 1] -= NOD_LEAK * (nods - nods.mean())
    return labels
