"""New labels for the photographs, from a teacher's readings and the labels that they had.

The project's networks read a turned head's gaze well, and Intel's follows one person's eyes more closely.
They err in different ways, so their mean is better than either.
"""

from collections.abc import Mapping

import numpy as np
import torch

from edgegaze.arrays import Array
from edgegaze.kernels.networks.network import EYE_SIGMA
from training.gaze.batches import Cropper
from training.gaze.crops import GAZE, HEAD, IS_FACE, POSE
from training.gaze.model import EyeNetwork, FaceNetwork
from training.gaze.pool import MIRROR, Pool

FINAL = "final-labels.npy"
"""Where the labels that the shipped network learnt from are kept."""
HARSHNESSES = (0, 0.2, 0.2)
"""One for each reading of an eye."""
LEAST_NOISE, NOISE_PER_DISAGREEMENT = 0.06, 0.3
NOD_LEAK = -0.3
"""The share of a nod that Intel's labels take for gaze, as measured within the recordings' calibrations."""
MESH_YAWS = np.radians([22, 42])
"""Up to the first, the mesh's yaw counts as much as the teacher's. From the second it counts for nothing."""
MOST_TURN = 1.05
"""Radians of a head's yaw, up to which the eye network is taught. That is a little more than it is asked."""


@torch.no_grad()
def read(
    teacher: EyeNetwork, pools: Mapping[str, Pool], harshnesses: tuple[float, ...] = HARSHNESSES
) -> Array:
    """The teacher's outputs (N, 2, EYE_OUTPUTS) for the photographed eyes, hidden or not, as they are
    stored."""
    patches, labels = pools["real-eyes"]
    plain = np.zeros_like(labels)
    plain["head"], plain["visible"], plain["spectacles"] = labels["head"], 1, 0.5  # So that none are drawn.
    plain["openness"] = 1
    cropper = Cropper({**pools, "real-eyes": Pool(patches, plain)}, teacher.trunk.crop, 0)
    parts = []
    for pairs in np.array_split(np.arange(len(labels)), 1 + len(labels) // 64):
        trials = []
        for harshness in harshnesses:
            crops, targets = cropper.eyes("real-eyes", pairs, harshness)
            outputs = teacher(crops, targets[:, HEAD : HEAD + 2])[0]
            trials.append(torch.where(targets[:, GAZE, None].isnan(), torch.nan, outputs))  # It was covered.
        parts.append(torch.stack(trials).nanmean(dim=0))
    return torch.cat(parts).numpy().reshape(len(labels), 2, -1)


def gaze_of(outputs: Array, labels: Array, looking: Array) -> Array:
    """(N, 2): both eyes' gaze, as corrected by the faces that have a chance of `looking` into the camera.

    Their gaze is zero however the head is turned. So whatever share of its yaw a teacher reads as their gaze
    is the share by which it understates the turns of everyone's eyes. The same does not hold for pitch, where
    a face's shape passes for a nod, so there only the offset is taken out.
    """
    each = outputs[..., :2].copy()
    each[..., 0] -= np.median(each[..., 0].mean(axis=1))  # The eyes seem to converge, or to part.
    weights = np.exp(-2 * outputs[..., EYE_SIGMA, None])
    yaw, pitch = ((each * MIRROR * weights).sum(axis=1) / weights.sum(axis=1)).T
    lenses, trust = labels["spectacles"][:, 0], looking * np.exp(-2 * outputs[..., EYE_SIGMA].mean(axis=1))
    head = labels["head"][:, 0, 0]
    causes = np.column_stack([head, head * lenses, np.ones(len(head))])
    leak, behind_lenses, offset = np.linalg.solve(
        (causes.T * trust) @ causes + np.eye(3), (causes.T * trust) @ yaw
    )
    leaks, too_high = leak + behind_lenses * lenses, np.average(pitch, weights=trust)
    print(
        f"the teacher leaks {leak:+.2f} of the head's yaw, and {behind_lenses:+.2f} more behind lenses;"
        f" it reads {np.degrees(too_high):+.1f} degrees too high",
        flush=True,
    )
    return np.column_stack([(yaw - offset - leaks * head) / (1 - np.maximum(leaks, 0)), pitch - too_high])


def mixed(labels: Array, gaze: Array, shares: tuple[float, float]) -> Array:
    """`labels` (N, 2), with so much of their yaw and pitch given over to a teacher's (N, 2)."""
    earlier, labels = labels["gaze"][:, 0], labels.copy()
    labels["gaze"] = (earlier + (gaze - earlier) * shares)[:, None] * MIRROR
    disagreement = np.nan_to_num(np.linalg.norm(gaze - earlier, axis=1))
    labels["noise"] = np.hypot(LEAST_NOISE, NOISE_PER_DISAGREEMENT * disagreement)[:, None]
    return labels


def with_true_nods(labels: Array, looking: Array) -> Array:
    """Intel's `labels` (N, 2), with the pitch that `fairface.gaze_labels` took out in excess.

    A face's shape passes for a nod, so across people a teacher seems to leak more than it does within one.
    """
    labels, nods = labels.copy(), labels["head"][..., 1]
    labels["gaze"][..., 1] -= NOD_LEAK * (nods - np.average(nods[:, 0], weights=looking))
    return labels


@torch.no_grad()
def read_heads(teacher: FaceNetwork, pools: Mapping[str, Pool], name: str) -> Array:
    """(N, 3): the yaw, pitch and logit of each face's first view, averaged with those of its mirror image."""
    cropper, count, parts = Cropper(pools, teacher.trunk.crop, 0), len(pools[name].labels), []
    for rows in np.array_split(np.arange(count), 1 + count // 128):
        crops = cropper.faces(name, rows, 0)[0][::2]
        plain, mirrored = (teacher(each)[:, POSE : IS_FACE + 1] for each in (crops, crops.flip(3)))
        parts.append((plain + mirrored * torch.tensor([-1, 1, 1])) / 2)
    return torch.cat(parts).numpy()


def without_large_turns(faces: Pool) -> Pool:
    """The photographed faces, less the poses of those that the mesh may have understated."""
    is_turned = np.abs(faces.labels[:, :1, :1]) > MESH_YAWS.mean()
    return Pool(faces.patches, np.where(is_turned, np.float32(np.nan), faces.labels))


def with_taught_poses(faces: Pool, taught: Array) -> Pool:
    """The photographed faces, with the poses (N, 2) that a teacher reads mixed into the mesh's.

    The other views were turned on the mesh's depth. Where the mesh was far out, they become the first view.
    """
    meshed = faces.labels[:, 0]
    share = np.interp(np.maximum(abs(taught[:, :1]), abs(meshed[:, :1])), MESH_YAWS, [0.5, 1])
    change = share * (taught - meshed)
    labels, patches = np.float32(faces.labels + change[:, None]), faces.patches.copy()
    is_far_out = abs(change[:, 0]) > 0.2
    labels[is_far_out], patches[is_far_out] = labels[is_far_out, :1], patches[is_far_out, :1]
    return Pool(patches, labels)


def with_heads(eyes: Pool, faces: Pool) -> Pool:
    """The photographed eyes, with the head poses of their `faces`. A head in profile shows no gaze."""
    labels, heads = eyes.labels.copy(), faces.labels[:, 0]
    labels["head"] = np.clip(heads, -MOST_TURN, MOST_TURN)[:, None] * MIRROR
    labels["gaze"][abs(heads[:, 0]) > MOST_TURN] = np.nan
    labels["visible"][labels["head"][..., 0] < -0.95] = np.nan
    return Pool(eyes.patches, labels)
