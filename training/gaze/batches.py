"""Batches of crops and their targets, mixed from the pools. An unknown target is NaN."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from edgegaze.arrays import Array, Floats
from edgegaze.kernels.imaging.sampling import new_canvas
from training.gaze import crops
from training.gaze.pool import Pool

CELL, FLATTENING = 0.1, 0.7
"""A crowd of labels at the camera would pull nearby answers toward it, so each cell of so many radians
is drawn by its count to this power less."""
LEAST_SHARPNESS = 0.15
SHUT_SHARE, HIDDEN_SHARE = 0.08, 0.04
"""Of the photographs that are drawn."""
NOT_FACES = ("clutter-faces", "alarm-faces")
"""The pools of patches without a face."""


class Cropper:
    """Cuts crops of one shape from `pools`, which has the photographed faces and the clutter among them."""

    def __init__(self, pools: Mapping[str, Pool], shape: tuple[int, int], seed: int) -> None:
        self.pools, self.shape, self.rng = pools, shape, np.random.default_rng(seed)
        self._others = _flat(pools["real-faces"].patches)
        self._things = _flat(pools["clutter-faces"].patches)
        self._scratch = self.rng.standard_normal(1 << 18, np.float32), new_canvas(200, 200)
        crops.seed(seed)

    def eyes(self, name: str, pairs: Array, harshness: float = 1) -> tuple[Tensor, Tensor]:
        """Each pair's two eyes follow one another."""
        patches, labels = self.pools[name]
        rows = (2 * pairs[:, None] + [0, 1]).ravel()
        targets, out = self._blanks(labels.ravel()[rows].view(np.float32), len(rows), crops.EYE_COLUMNS)
        spoiling = float(harshness), name != "real-eyes"
        crops.eye_crops(
            _flat(patches), rows, targets, self._others, self._things, *spoiling, *self._scratch, out
        )
        return _tensors(out, targets)

    def faces(self, name: str, faces: Array, harshness: float = 1) -> tuple[Tensor, Tensor]:
        """Two views of each face follow one another. Without any `harshness` they are its first two."""
        patches, labels = self.pools[name]
        order = self.rng.random((len(faces), patches.shape[1])) * (harshness > 0)
        rows = (
            patches.shape[1] * faces[:, None] + order.argsort(kind="stable").take([0, 1], 1, mode="clip")
        ).ravel()
        targets, out = self._blanks(labels.reshape(-1, 2)[rows], len(rows), crops.FACE_COLUMNS)
        spoiling = float(harshness), name not in NOT_FACES
        crops.face_crops(_flat(patches), rows, targets, self._things, *spoiling, *self._scratch, out)
        return _tensors(out, targets)

    def _blanks(self, labels: Floats, count: int, columns: int) -> tuple[Floats, Floats]:
        targets, labels = np.zeros((count, columns), np.float32), labels.reshape(count, -1)
        targets[:, : labels.shape[1]] = np.nan_to_num(labels, nan=crops.UNKNOWN)
        return targets, np.empty((count, *self.shape), np.float32)


class Batches:
    """`shares` gives each pool's pairs in a batch. Patches that pass for faces are drawn more often."""

    def __init__(self, cropper: Cropper, shares: Mapping[str, int], least_harshness: float = 1) -> None:
        self._cropper, self._shares, self._least_harshness = cropper, shares, least_harshness
        self._interests = {name: interest(name, cropper.pools[name]) for name in shares}
        self._chances = {name: np.cumsum(each) for name, each in self._interests.items()}
        self._rows: dict[str, Array] = {}
        self._count = 0

    def notice(self, logits: Array) -> None:
        """Take the face logits of the last batch."""
        ends, self._count = np.cumsum(list(self._shares.values())), self._count + 1
        for name, own in zip(self._shares, np.split(logits.reshape(-1, 2).max(axis=1), ends), strict=False):
            if name in NOT_FACES:
                interests, rows = self._interests[name], self._rows[name]
                interests[rows] = (interests[rows] + 0.1 + 8 / (1 + np.exp(-own - 1))) / 2
                if self._count % 100 == 0:
                    self._chances[name] = np.cumsum(interests)

    def draw(self) -> tuple[Tensor, Tensor]:
        cropper, parts = self._cropper, []
        for name, chances in self._chances.items():
            rows = np.searchsorted(chances, cropper.rng.random(self._shares[name]) * chances[-1])
            self._rows[name], harshness = rows, cropper.rng.uniform(self._least_harshness, 1)
            parts.append((cropper.eyes if name.endswith("eyes") else cropper.faces)(name, rows, harshness))
        inputs, targets = zip(*parts, strict=True)
        return torch.cat(inputs), torch.cat(targets)


def interest(name: str, pool: Pool) -> Array:
    """How often each row is drawn: rare poses and gazes, and sharp, shut, hidden and spectacled eyes."""
    if name == "real-faces":
        return np.asarray(1 + np.minimum((np.nan_to_num(pool.labels[:, 0]) ** 2) @ [1, 8], 2), float)
    if name == "scanned-eyes":
        is_closing, head_pitch = (pool.labels["openness"] < 0.6).any(axis=1), pool.labels["head"][..., 1]
        return np.asarray(
            1 + is_closing * (0.5 + pool.labels["spectacles"][:, 0] + (head_pitch > 0.2).any(axis=1))
        )
    if name != "real-eyes":
        return np.ones(len(pool.labels))
    labels, sharpness = pool.labels, pool.sharpness()
    has_gaze = np.isfinite(labels["gaze"][:, 0, 0]) | np.isfinite(labels["gaze"][:, 1, 0])
    cells = np.round(np.nan_to_num(labels["gaze"][:, 0]) / CELL)
    _, numbers, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    rarity = np.maximum(counts[numbers.ravel()], 0.005 * len(labels)) ** -FLATTENING
    chances = has_gaze * rarity * np.where(sharpness > LEAST_SHARPNESS, 0.3 + sharpness, 0.05)
    chances *= 1 + 0.7 * labels["spectacles"][:, 0]
    chances /= chances.sum()
    is_shut, is_hidden = (labels["openness"] == 0).any(axis=1), (labels["visible"] == 0).any(axis=1)
    for chosen, share in (
        (is_shut * (0.2 + sharpness) * (1 + 2 * labels["spectacles"][:, 0]), SHUT_SHARE),
        (is_hidden * (0.2 + labels["spectacles"][:, 0]), HIDDEN_SHARE),
    ):
        chances += share * chosen / max(chosen.sum(), 1)
    return np.asarray(chances)


def _flat(patches: Array) -> Array:
    return patches.reshape(-1, *patches.shape[2:])


def _tensors(inputs: Floats, targets: Floats) -> tuple[Tensor, Tensor]:
    targets[np.abs(targets) > crops.UNKNOWN / 2] = np.nan
    return torch.from_numpy(inputs)[:, None], torch.from_numpy(targets)
