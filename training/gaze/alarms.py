"""This module makes the pool of false alarms: what the detectors take for faces where there are none.

`pool.py` defines pools, patches and face sizes.
"""

from collections.abc import Iterator

import cv2
import numpy as np
import torch
from torch.nn.functional import max_pool2d

from edgegaze.arrays import Array, Bytes
from edgegaze.kernels.imaging.contrast import BLOCK, new_scratch, normalise_contrast
from edgegaze.kernels.networks.detection import LEVEL_RATIO, STRIDE, USUAL_SIZE
from training.gaze.clutter import patch_at, unlabelled
from training.gaze.model import ProposalNetwork
from training.gaze.pool import Pool
from training.gaze.scenes import ANIMALS, SIZE, Scenes

LEAST_LOGIT = -3.5
"""The face logit from which a cell is a proposal. It is lower than the detector's own limit, because the
network was trained on these very photographs. Raising it keeps fewer, more face-like alarms."""
MOST_EACH = 14
"""The most alarms kept from one photograph in each orientation. Raising it adds weaker ones."""
ANIMAL_REPEATS = 4
"""Copies in the pool of each of YuNet's alarms on animals, which are few and the most like faces. Raising it
trains on them more often."""


@torch.no_grad()
def proposals(network: ProposalNetwork, image: Bytes, step: float) -> Iterator[Array]:
    """Yield the faces that `network` proposes in a grey `image`, for one pyramid level at a time.

    `step` is the image's pixels per pixel of the first level. Each array is (N, 5): the x, y and face size in
    the image's pixels, the roll in radians, and the logit. Only local maxima of the logit are kept.
    """
    while min(image.shape) / step >= 3 * STRIDE:
        rows, columns = (int(side / step / BLOCK) * BLOCK for side in image.shape)
        part = image[: round(rows * step), : round(columns * step)]
        level = np.float32(cv2.resize(part, (columns, rows), interpolation=cv2.INTER_AREA))
        padded = np.zeros((rows + 2, columns + 2), np.float32)
        normalise_contrast(level, new_scratch(rows, columns), padded.reshape(-1))
        cells = network(torch.from_numpy(padded[None, None, 1:-1, 1:-1]))[0]
        highest = max_pool2d(cells[None, ..., 0], 3, 1, 1)[0].clamp(LEAST_LOGIT)
        row, column = np.nonzero((cells[..., 0] >= highest).numpy())
        logit, dx, dy, log_size, roll = cells.numpy()[row, column].T
        x, y = (step * (STRIDE * place + 0.5) - 0.5 for place in (column + dx, row + dy))
        yield np.column_stack([x, y, step * USUAL_SIZE * np.exp(log_size), roll, logit])
        step *= LEVEL_RATIO


def make(network: ProposalNetwork, scenes: Scenes, seed: int) -> Pool:
    """Return an unlabelled pool of the false alarms that YuNet and `network` give in `scenes`.

    A photograph on its side gives new alarms, so `network` searches each both upright and transposed.
    """
    rng, patches = np.random.default_rng(seed), []
    for index in rng.permutation(len(scenes)):
        scene = scenes[index]
        for face in scene.faces[~scene.is_possible & (scene.faces[:, SIZE] > 6)]:
            patches += [patch_at(scene.image, *face[:4])] * (ANIMAL_REPEATS if scene.kind in ANIMALS else 1)
        image, people = scene.image, scene.faces[scene.is_possible]
        for _ in range(2):
            found = np.vstack([np.empty((0, 5)), *proposals(network, image, rng.uniform(1.1, 1.65))])
            distances = np.hypot(*(found[:, None, :2] - people[:, :2]).T).T
            ratios = found[:, None, SIZE] / people[:, SIZE]
            is_person = (distances < 1.2 * people[:, SIZE]) & (abs(np.log(ratios)) < np.log(2.2))
            found = found[~is_person.any(axis=1)]
            patches += [patch_at(image, *row[:4]) for row in found[np.argsort(-found[:, -1])[:MOST_EACH]]]
            image, people = np.ascontiguousarray(image.T), people[:, [1, 0, SIZE]]
    return unlabelled(patches)
