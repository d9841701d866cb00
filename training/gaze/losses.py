"""This module defines each network's training loss. Angles are radians, and lengths are face sizes."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from training.gaze import tiles
from training.gaze.crops import FIT, GAZE, HEAD, IS_FACE, MARKS, NOISE, OFFSET, OPENNESS, POSE, VISIBLE
from training.gaze.model import EyeNetwork

HEAD_BIAS = torch.tensor([0.03, 0.055])
"""The standard deviation of the face network's error in yaw and pitch that all of one person's pictures
share. The eye network is trained with such errors, and raising it makes that network rely less on the
head."""
HEAD_NOISE = torch.tensor([0.035, 0.04])
"""The standard deviation of the further error in each picture. Raising it has the same effect."""
HEAD_GAIN_SPREAD = 0.1
"""The share of every turn that the face network misreads, for a nose that is longer or shorter than most."""
TRUST = 0.6
"""The share of a label's noise that lowers its weight. The rest is a person's bias, which does no harm."""


def _distance(errors: Tensor, soft: Tensor | float, weights: Tensor | float = 1) -> Tensor:
    """Return the weighted mean length of `errors` (N, K), made quadratic below `soft`. NaN counts as 0."""
    return (((errors.nan_to_num() ** 2).sum(dim=1) + soft**2).sqrt() * weights).mean()


def eye_loss(network: EyeNetwork, crops: Tensor, targets: Tensor, real_pairs: int) -> Tensor:
    """Return the eye network's loss on `crops` (N, 1, h, w) with `targets` (N, EYE_COLUMNS).

    The crops come in pairs. The first `real_pairs` are a face's two eyes, and the rest two views of one eye.
    """
    pairs = len(crops) // 2
    misreading = HEAD_BIAS * torch.randn(pairs, 1, 2) + HEAD_NOISE * torch.randn(pairs, 2, 2)
    heads = targets[:, HEAD : HEAD + 2].view(pairs, 2, 2) * (1 + HEAD_GAIN_SPREAD * torch.randn(pairs, 1, 2))
    out, marks, headless = network(crops, (heads + misreading).flatten(0, 1))

    errors, noise = out[:, :2] - targets[:, GAZE : GAZE + 2], targets[:, NOISE].nan_to_num(1)
    known, log_sigma = errors[:, 0].isfinite(), out[:, 2].clamp(-4.5, 0)
    sigma = log_sigma.detach().exp()
    soft, weights = 0.05 + TRUST * noise, 0.13 / (sigma**2 + (TRUST * noise) ** 2 + 0.06**2).sqrt()
    gaze = _distance(errors, soft, weights)
    gaze = gaze + 0.15 * _distance(headless - targets[:, GAZE : GAZE + 2], soft, weights)
    # Calibration removes a person's bias, and so does the difference of two views. Asking the same of a
    # face's two eyes, which look the same way, would only teach the network to answer less.
    first, second = errors.view(pairs, 2, 2)[real_pairs:].unbind(1)
    pair_sigma = ((sigma**2).view(pairs, 2)[real_pairs:].mean(dim=1) + 0.05**2).sqrt()
    change = _distance(first - second, 0.03, 0.1 / pair_sigma)
    # Labels can be far out: Student's t with four degrees of freedom, scaled to a Gaussian's median.
    variance = 0.84 * ((2 * log_sigma).exp() + (0.6 * noise) ** 2)
    squares = (errors.detach().nan_to_num() ** 2).sum(dim=1)
    spread = (known * (variance.log() + 3 * (squares / variance / 4).log1p())).mean()
    hidden = targets[:, VISIBLE] == 0
    spread = spread + (hidden * (out[:, 2] + 1) ** 2).mean()

    offsets = out[:, 4:6] - targets[:, OFFSET : OFFSET + 2]
    exact = torch.where(noise == 0, 1, 0.6)
    is_shut = 0.8 * (targets[:, OPENNESS] < 0.1)  # A gaze from shut eyes is worse than none from open ones.
    sure = targets[:, VISIBLE].isfinite()
    visible = binary_cross_entropy_with_logits(out[:, 6], targets[:, VISIBLE].nan_to_num(), sure.float())
    return (
        1.5 * gaze
        + 0.5 * change
        + 0.025 * spread
        + 0.35 * _distance(out[:, 3:4] - targets[:, OPENNESS, None], 0.05, exact + is_shut)
        + 2.0 * _distance(offsets, 0.005)
        + 0.5 * _distance(marks - targets[:, MARKS : MARKS + 4], 0.01, exact)
        + 0.2 * visible
    )


def face_loss(out: Tensor, targets: Tensor, logit_weight: float) -> Tensor:
    """Return a face network's loss for its outputs `out` and the `targets`, both (N, FACE_COLUMNS).

    Each pair of rows is two views of one face. The difference of their errors counts extra, because a
    calibration cannot remove it. `logit_weight` weights telling faces from other things.
    """
    errors, fits = out[:, POSE : POSE + 2] - targets[:, POSE : POSE + 2], targets[:, FIT:]
    # The pose has to be exact only once the crop is in place.
    placed = 1 / (1 + (fits.nan_to_num()[:, [0, 1, 3]] ** 2).sum(dim=1) / 0.15**2)
    first, second = errors.view(-1, 2, 2).unbind(1)
    exact = torch.where(targets[:, POSE].isfinite(), 1, 0.3)  # Without a pose, the place is rough too.
    return (
        _distance(errors, 0.04, placed)
        + 0.8 * _distance(first - second, 0.02, placed.view(-1, 2).prod(dim=1))
        + 0.3 * _distance(out[:, FIT:] - fits, 0.03, exact)
        + logit_weight * binary_cross_entropy_with_logits(out[:, IS_FACE], targets[:, IS_FACE])
    )


def proposal_loss(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return the loss of a batch of tiles, and whether each tile gave a false alarm."""
    logits, truths = outputs[..., tiles.IS_FACE], targets[..., tiles.IS_FACE]
    errors = binary_cross_entropy_with_logits(logits, truths.nan_to_num(), reduction="none")
    # The few cells that look like faces count for more than the many that do not.
    weights = (truths == 1) + (truths == 0) * (0.2 + 2 * logits.detach().sigmoid())
    is_placed = targets[..., tiles.FIT].isfinite()
    misses = (outputs - targets)[is_placed][:, tiles.FIT :] * torch.tensor([1, 1, 1.5, 0.7])
    fit = _distance(misses, 0.05) if len(misses) else 0
    alarms = ((truths == 0) & (logits > -1.5)).flatten(1).any(dim=1)
    return (errors * weights).sum() / len(outputs) + fit, alarms
