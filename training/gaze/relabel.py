"""This module improves the photographs' labels by mixing in a teacher's estimates.

A *teacher* is one of this project's networks that is already trained. The first labels come from Intel's
networks and MediaPipe's face *mesh* (see `fairface.py`). The project's networks read a turned head's gaze
well, and Intel's follows one person's eyes more closely. They err in different ways, so their mean is better
than either.

A *leak* is the share of a head's turn that is mistaken for gaze, and a *nod* is the head's pitch. `looking`
(N,) is each face's chance of looking into the camera. Angles are radians.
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
"""The file in the working folder that keeps the final eye network's training labels."""
HARSHNESSES = (0, 0.2, 0.2)
"""The augmentation strength (see `crops.py`) of each crop of an eye that the teacher is given. Raising them
varies the crops more."""
LEAST_NOISE = 0.06
"""Radians: a label's sigma where the teacher agrees with it. Raising it trusts all photographs less."""
NOISE_PER_DISAGREEMENT = 0.3
"""The share of the disagreement that is added to that sigma in quadrature. Raising it trusts disputed labels
less."""
PITCH_LEAK = -0.3
"""The share of a nod that Intel's labels take for gaze, as measured within the recordings' calibrations.
Raising it lowers the gaze labels of raised heads."""
MESH_YAWS = np.radians([22, 42])
"""Two yaws in radians. Up to the first, the mesh's pose counts as much as the teacher's; from the second, it
counts for nothing. Raising them trusts the mesh in larger turns."""
MOST_TURN = 1.05
"""Radians of head yaw up to which the eye network is trained, which is a little more than the tracker asks of
it. Raising it keeps gaze labels nearer to profile."""


@torch.no_grad()
def read(
    teacher: EyeNetwork, pools: Mapping[str, Pool], harshnesses: tuple[float, ...] = HARSHNESSES
) -> Array:
    """Return the `teacher`'s outputs (N, 2, EYE_OUTPUTS) for every eye in `pools["real-eyes"]`.

    They are averaged over one crop for each of `harshnesses`, except crops whose augmentation hid the eye.
    Eyes labelled as hidden are included. The second eye's outputs stay mirrored, as its patch is.
    """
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
    """Return each face's gaze (N, 2) from a teacher's `outputs`, with the teacher's bias removed and printed.

    `outputs` is as `read` returns it, and `labels` (N, 2) gives the head poses and spectacles. The two eyes
    are averaged by inverse variance.

    The bias is fitted to the faces that are `looking` into the camera, whose gaze is zero however the head is
    turned. Their eyes are turned in the head by exactly minus its yaw. So the share of that yaw which the
    teacher reports as gaze is the share by which it understates any eye's turn. In pitch this fails, because
    a face's shape passes for a nod, so only the offset is removed there.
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
    """Return a copy of `labels` (N, 2) whose gaze is moved toward a teacher's `gaze` (N, 2).

    `shares` is the teacher's weight in yaw and in pitch. The labels' noise is set from the disagreement.
    """
    earlier, labels = labels["gaze"][:, 0], labels.copy()
    labels["gaze"] = (earlier + (gaze - earlier) * shares)[:, None] * MIRROR
    disagreement = np.nan_to_num(np.linalg.norm(gaze - earlier, axis=1))
    labels["noise"] = np.hypot(LEAST_NOISE, NOISE_PER_DISAGREEMENT * disagreement)[:, None]
    return labels


def with_pitch_restored(labels: Array, looking: Array) -> Array:
    """Return a copy of `labels` (N, 2) without the excess pitch correction of `fairface.gaze_labels`.

    That function measures the leak across people, where a face's shape passes for a nod. The leak then seems
    larger than it is within one person.
    """
    labels, nods = labels.copy(), labels["head"][..., 1]
    labels["gaze"][..., 1] -= PITCH_LEAK * (nods - np.average(nods[:, 0], weights=looking))
    return labels


@torch.no_grad()
def read_heads(teacher: FaceNetwork, pools: Mapping[str, Pool], name: str) -> Array:
    """Return the `teacher`'s yaw, pitch and face logit (N, 3) for each first view in the pool `name`.

    Each is the mean over the crop and its mirror image.
    """
    cropper, count, parts = Cropper(pools, teacher.trunk.crop, 0), len(pools[name].labels), []
    for rows in np.array_split(np.arange(count), 1 + count // 128):
        crops = cropper.faces(name, rows, 0)[0][::2]
        plain, mirrored = (teacher(each)[:, POSE : IS_FACE + 1] for each in (crops, crops.flip(3)))
        parts.append((plain + mirrored * torch.tensor([-1, 1, 1])) / 2)
    return torch.cat(parts).numpy()


def without_large_turns(faces: Pool) -> Pool:
    """Return the pool `faces`, with NaN for the poses whose yaw the mesh may have understated."""
    is_turned = np.abs(faces.labels[:, :1, :1]) > MESH_YAWS.mean()
    return Pool(faces.patches, np.where(is_turned, np.float32(np.nan), faces.labels))


def with_taught_poses(faces: Pool, taught: Array) -> Pool:
    """Return the pool `faces`, with a teacher's poses `taught` (N, 2) mixed into the mesh's.

    All the views of a face get the same correction. Its later views were warped with the mesh's depths, so
    where the yaw changes by over 0.2 radians they are replaced by copies of the first.
    """
    meshed = faces.labels[:, 0]
    share = np.interp(np.maximum(abs(taught[:, :1]), abs(meshed[:, :1])), MESH_YAWS, [0.5, 1])
    change = share * (taught - meshed)
    labels, patches = np.float32(faces.labels + change[:, None]), faces.patches.copy()
    is_far_out = abs(change[:, 0]) > 0.2
    labels[is_far_out], patches[is_far_out] = labels[is_far_out, :1], patches[is_far_out, :1]
    return Pool(patches, labels)


def with_heads(eyes: Pool, faces: Pool) -> Pool:
    """Return the pool `eyes`, with the head poses of the matching rows of the pool `faces`.

    The gaze becomes unknown beyond `MOST_TURN`, and so does the far eye's visibility near profile.
    """
    labels, heads = eyes.labels.copy(), faces.labels[:, 0]
    labels["head"] = np.clip(heads, -MOST_TURN, MOST_TURN)[:, None] * MIRROR
    labels["gaze"][abs(heads[:, 0]) > MOST_TURN] = np.nan
    labels["visible"][labels["head"][..., 0] < -0.95] = np.nan
    return Pool(eyes.patches, labels)
