"""This module draws training batches of crops and their targets from a mixture of pools.

`pool.py` defines pools and patches, and `crops.py` defines harshness and the targets' columns. An unknown
target is NaN.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from edgegaze.arrays import Array, Floats
from edgegaze.kernels.imaging.sampling import new_canvas
from training.gaze import crops
from training.gaze.pool import Pool

CELL = 0.1
"""Radians: the side of the histogram cells in which gaze labels are counted. A crowd of labels at the camera
would pull nearby answers toward it, so crowded cells are drawn less. Raising it balances more coarsely."""
FLATTENING = 0.7
"""A label's chance is its cell's count to minus this power. Raising it to 1 draws all well-filled cells
equally often."""
LEAST_SHARPNESS = 0.15
"""The sharpness rank, from 0 to 1, up to which a photograph is seldom drawn. Raising it passes over more."""
SHUT_SHARE = 0.08
"""The total chance added for photographs with a shut eye, where those with a gaze have 1. Raising it draws
more of them."""
HIDDEN_SHARE = 0.04
"""The total chance added likewise for photographs with a hidden eye. Raising it draws more of them."""
NOT_FACES = ("clutter-faces", "alarm-faces")
"""The pools of patches without a face."""


class Cropper:
    """A cutter of augmented crops from the patches of several pools.

    pools: by name. It must have "real-faces" and "clutter-faces", which supply occluders and negatives.
    shape: the crops' rows and columns
    seed: seeds this cutter, and also Numba's shared random generator
    """

    def __init__(self, pools: Mapping[str, Pool], shape: tuple[int, int], seed: int) -> None:
        self.pools, self.shape, self.rng = pools, shape, np.random.default_rng(seed)
        self._others = _flat(pools["real-faces"].patches)
        self._things = _flat(pools["clutter-faces"].patches)
        self._scratch = self.rng.standard_normal(1 << 18, np.float32), new_canvas(200, 200)
        crops.seed(seed)

    def eyes(self, name: str, pairs: Array, harshness: float = 1) -> tuple[Tensor, Tensor]:
        """Return crops (2N, 1, h, w) and targets (2N, EYE_COLUMNS) for rows `pairs` (N,) of pool `name`.

        Each pair's two eyes follow one another.
        """
        patches, labels = self.pools[name]
        rows = (2 * pairs[:, None] + [0, 1]).ravel()
        targets, out = self._blanks(labels.ravel()[rows].view(np.float32), len(rows), crops.EYE_COLUMNS)
        augmentation = float(harshness), name != "real-eyes"
        crops.eye_crops(
            _flat(patches), rows, targets, self._others, self._things, *augmentation, *self._scratch, out
        )
        return _tensors(out, targets)

    def faces(self, name: str, faces: Array, harshness: float = 1) -> tuple[Tensor, Tensor]:
        """Return crops (2N, 1, h, w) and targets (2N, FACE_COLUMNS) for rows `faces` (N,) of pool `name`.

        Two random views of each face follow one another. If `harshness` is 0, they are its first two.
        """
        patches, labels = self.pools[name]
        order = self.rng.random((len(faces), patches.shape[1])) * (harshness > 0)
        rows = (
            patches.shape[1] * faces[:, None] + order.argsort(kind="stable").take([0, 1], 1, mode="clip")
        ).ravel()
        targets, out = self._blanks(labels.reshape(-1, 2)[rows], len(rows), crops.FACE_COLUMNS)
        augmentation = float(harshness), name not in NOT_FACES
        crops.face_crops(_flat(patches), rows, targets, self._things, *augmentation, *self._scratch, out)
        return _tensors(out, targets)

    def _blanks(self, labels: Floats, count: int, columns: int) -> tuple[Floats, Floats]:
        """Return `count` rows of targets that begin with `labels`, and an empty array for the crops."""
        targets, labels = np.zeros((count, columns), np.float32), labels.reshape(count, -1)
        targets[:, : labels.shape[1]] = np.nan_to_num(labels, nan=crops.UNKNOWN)
        return targets, np.empty((count, *self.shape), np.float32)


class Batches:
    """A source of random batches, in which non-faces that fool the network are drawn more often.

    shares: for each pool's name, its pairs of crops in a batch
    least_harshness: each pool's part of a batch gets a random harshness from this to 1
    """

    def __init__(self, cropper: Cropper, shares: Mapping[str, int], least_harshness: float = 1) -> None:
        self._cropper, self._shares, self._least_harshness = cropper, shares, least_harshness
        self._interests = {name: interest(name, cropper.pools[name]) for name in shares}
        self._chances = {name: np.cumsum(each) for name, each in self._interests.items()}
        self._rows: dict[str, Array] = {}
        self._count = 0

    def notice(self, logits: Array) -> None:
        """Update the non-faces' sampling weights from the network's face `logits` (N,) for the last batch.

        This is hard-negative mining. The new weights take effect at every hundredth call.
        """
        ends, self._count = np.cumsum(list(self._shares.values())), self._count + 1
        for name, own in zip(self._shares, np.split(logits.reshape(-1, 2).max(axis=1), ends), strict=False):
            if name in NOT_FACES:
                interests, rows = self._interests[name], self._rows[name]
                interests[rows] = (interests[rows] + 0.1 + 8 / (1 + np.exp(-own - 1))) / 2
                if self._count % 100 == 0:
                    self._chances[name] = np.cumsum(interests)

    def draw(self) -> tuple[Tensor, Tensor]:
        """Return a batch's crops (N, 1, h, w) and targets (N, columns), in the order of `shares`."""
        cropper, parts = self._cropper, []
        for name, chances in self._chances.items():
            rows = np.searchsorted(chances, cropper.rng.random(self._shares[name]) * chances[-1])
            self._rows[name], harshness = rows, cropper.rng.uniform(self._least_harshness, 1)
            parts.append((cropper.eyes if name.endswith("eyes") else cropper.faces)(name, rows, harshness))
        inputs, targets = zip(*parts, strict=True)
        return torch.cat(inputs), torch.cat(targets)


def interest(name: str, pool: Pool) -> Array:
    """Return each row's relative chance (N,) of being drawn from `pool`, by the rule for its `name`.

    It favours rare poses and gazes, and eyes that are sharp, shut, hidden or behind spectacles.
    """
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
    """Return patches (N, V, h, w) as (N * V, h, w)."""
    return patches.reshape(-1, *patches.shape[2:])


def _tensors(inputs: Floats, targets: Floats) -> tuple[Tensor, Tensor]:
    """Return the crops, with a channel axis, and the targets, with NaN for `UNKNOWN`, as tensors."""
    targets[np.abs(targets) > crops.UNKNOWN / 2] = np.nan
    return torch.from_numpy(inputs)[:, None], torch.from_numpy(targets)
