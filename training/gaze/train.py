"""This module runs one network's training loop, with checkpoints from which an interrupted job resumes."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor, nn

from edgegaze.files import replacing

WARM_UP = 100
"""Steps over which the learning rate rises from zero. Raising it starts more gently."""
DECAY = 0.02
"""Muon's weight decay per unit of learning rate. Raising it keeps the weights smaller."""
MOMENTUM = 0.95
"""The share of Muon's momentum that each step keeps. Raising it averages more gradients."""
SAVE_EVERY = 1000
"""Steps between checkpoints and progress lines. Raising it loses more work to an interruption."""


class Muon(torch.optim.Optimizer):
    """The Muon optimiser, which orthogonalises each weight matrix's momentum.

    It needs far fewer steps than Adam alone. The learning rate is 0 until it is set in `param_groups`. See
    Jordan and others, "Muon: An optimizer for hidden layers in neural networks", 2024.
    """

    def __init__(self, weights: list[Tensor]) -> None:
        super().__init__(weights, {"lr": 0})

    @torch.no_grad()
    def step(self) -> None:
        """Update every weight in place from its gradient, with Nesterov momentum and weight decay."""
        rate = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            update = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM).flatten(1)
            update /= update.norm() + 1e-12
            # These Newton-Schulz iterations bring the update's singular values near 1.
            for _ in range(5):
                gram = update @ update.T
                update = torch.addmm(
                    update, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445
                )
            weight.mul_(1 - rate * DECAY).sub_(
                update.view(weight.shape), alpha=0.2 * rate * update.shape[1] ** 0.5
            )


def train(
    network: nn.Module, losses: Callable[[int], Iterator[Tensor]], steps: int, rate: float, path: Path
) -> None:
    """Train `network` in place for `steps` batches, and leave it in eval mode.

    losses: given the number of steps already done, to use as a seed, it yields the network's loss on one
        batch after another
    rate: the learning rate, which falls linearly to zero after a short warm-up
    path: the checkpoint, from which training resumes if it exists

    Muon trains the hidden layers' weights, and AdamW the rest.
    """
    inner = [p for p in network.parameters() if p.ndim > 1 and len(p) >= 16 and p.shape[1] > 1]
    rest = [p for p in network.parameters() if not any(p is weight for weight in inner)]
    optimisers = Muon(inner), torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0, fused=True)
    parts, done = (network.train(), *optimisers), 0
    if path.exists():
        done, *states = torch.load(path)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    torch.manual_seed(done)

    batches, recent, start = losses(done), [], time.process_time()
    for step in range(done + 1, steps + 1):
        loss = next(batches)
        network.zero_grad()
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(step / WARM_UP, 1 - (step - 1) / steps)
            optimiser.step()
        recent.append(loss.item())
        if step == steps:
            _measure_statistics(network, islice(batches, min(steps, 200)))
        if step % SAVE_EVERY == 0 or step == steps:
            with replacing(path) as scratch:
                torch.save([step, *(part.state_dict() for part in parts)], scratch)
            spent = time.process_time() - start
            print(f"{path.stem}: step {step}, loss {fmean(recent):.4f}, {spent:.0f} s", flush=True)
            recent.clear()
    network.eval()


@torch.no_grad()
def _measure_statistics(network: nn.Module, batches: Iterator[Tensor]) -> None:
    """Set the batch-normalisation statistics to their means over `batches`, which must run `network`.

    Training alone leaves statistics that reflect only its last few batches.
    """
    norms = [part for part in network.modules() if isinstance(part, nn.BatchNorm1d | nn.BatchNorm2d)]
    for norm in norms:
        norm.reset_running_stats()
        norm.momentum = None
    deque(batches, maxlen=0)
    for norm in norms:
        norm.momentum = 0.1
