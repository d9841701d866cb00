"""This module teaches a trained network not to let its answer depend on exactly where its crop was cut.

A shift of less than one crop pixel moves a small network's gaze by about a degree, and no calibration can
remove that. The mean of its answers over several shifts is better than any one of them, but costs as many
runs. So the network learns to give that mean in one run, from a frozen copy of itself (Hinton, Vinyals and
Dean, "Distilling the Knowledge in a Neural Network"). It needs no labels, and so adds none of their errors.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from training.gaze.losses import distance

CUTS = 4
"""The cuts of each picture that the frozen copy reads. The student reads the first two. Raising it gives less
noisy targets, in more time."""


class Outputs(NamedTuple):
    """How each of a network's outputs is steadied. The first two must be a yaw and a pitch, in radians."""

    is_averaged: Tensor
    """(K,): whether the output should be the same for every cut. The others tell where the cut lies."""
    tolerances: Tensor
    """(K,): the change in each output that counts as much as a given change in any other."""


EYE_OUTPUTS = Outputs(torch.tensor([1, 1, 1, 1, 0, 0, 1]) > 0, torch.tensor([1, 1, 15, 4, 0.35, 0.35, 60]))
FACE_OUTPUTS = Outputs(torch.tensor([1, 1, 1, 0, 0, 0, 0]) > 0, torch.tensor([1, 1, 30, 1, 1, 1, 1]))
AGREEMENT = 0.5
"""The weight of the difference between the student's angles for its two cuts, beside that of its distance
from the targets. Raising it gives steadier angles, which follow the true ones less fully."""


def steadying_loss(
    student: Callable[[Tensor], Tensor], frozen: Callable[[Tensor], Tensor], crops: Tensor, outputs: Outputs
) -> Tensor:
    """Return the loss for N pictures, each of which has been cut `CUTS` times into `crops` (N, CUTS, h, w).

    `student` and `frozen` each turn the crops (N, V, h, w) into outputs (N, V, K).
    """
    with torch.no_grad():
        readings = frozen(crops)
    # A cut's own reading is left out of its target, since it has the very error that is to be unlearnt.
    others = (readings.sum(dim=1, keepdim=True) - readings) / (CUTS - 1)
    answers = student(crops[:, :2])
    errors = (answers - torch.where(outputs.is_averaged, others, readings)[:, :2]) / outputs.tolerances
    errors = errors.flatten(0, 1)
    return (
        distance(errors[:, :2], 0.03)
        + distance(errors[:, 2:], 0.03)
        + AGREEMENT * distance(answers[:, 0, :2] - answers[:, 1, :2], 0.03)
    )
