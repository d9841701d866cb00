"""Training one network on the pools, so that a stopped run goes on where it was."""

import time
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from edgegaze.files import replacing
from training.gaze.batches import Batches, Cropper
from training.gaze.losses import eye_loss, face_loss
from training.gaze.model import EyeNetwork, FaceNetwork
from training.gaze.pool import Pool

WARM_UP, DECAY, MOMENTUM = 100, 0.02, 0.95
SAVE_EVERY = 1000


class Muon(torch.optim.Optimizer):
    """Momentum made orthogonal (Jordan and others, 2024), which needs far fewer steps than Adam alone."""

    def __init__(self, weights: list[Tensor]) -> None:
        super().__init__(weights, {"lr": 0})

    @torch.no_grad()
    def step(self) -> None:
        rate = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            update = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM).flatten(1)
            update /= update.norm() + 1e-12
            for _ in range(5):
                gram = update @ update.T
                update = torch.addmm(
                    update, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445
                )
            weight.mul_(1 - rate * DECAY).sub_(
                update.view(weight.shape), alpha=0.2 * rate * update.shape[1] ** 0.5
            )


def train(
    network: EyeNetwork | FaceNetwork,
    pools: Mapping[str, Pool],
    shares: Mapping[str, int],
    steps: int,
    rate: float,
    path: Path,
    seed: int,
) -> None:
    """Train `network` in place, on `shares` pairs from each pool a step. `path` keeps how far it has got."""
    inner = [p for p in network.parameters() if p.ndim > 1 and len(p) >= 16 and p.shape[1] > 1]
    rest = [p for p in network.parameters() if not any(p is weight for weight in inner)]
    optimisers = Muon(inner), torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0, fused=True)
    parts, done = (network.train(), *optimisers), 0
    if path.exists():
        done, *states = torch.load(path)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    torch.manual_seed(seed + done)
    taught = {name: pool.part(held_out=False) for name, pool in pools.items()}
    batches = Batches(Cropper(taught, network.trunk.crop, seed + done), shares)

    losses, start = [], time.process_time()
    for step in range(done + 1, steps + 1):
        crops, targets = batches.draw()
        if isinstance(network, EyeNetwork):
            loss = eye_loss(network, crops, targets, shares.get("real-eyes", 0))
        else:
            loss = face_loss(network, crops, targets)
        network.zero_grad()
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(step / WARM_UP, 1 - (step - 1) / steps)
            optimiser.step()
        losses.append(loss.item())
        if step == steps:  # The last steps' statistics are of a few batches only.
            torch.optim.swa_utils.update_bn((batches.draw() for _ in range(min(steps, 200))), network.trunk)
        if step % SAVE_EVERY == 0 or step == steps:
            with replacing(path) as scratch:
                torch.save([step, *(part.state_dict() for part in parts)], scratch)
            spent = time.process_time() - start
            print(
                f"{path.stem}: step {step}, loss {sum(losses) / len(losses):.4f}, {spent:.0f} s", flush=True
            )
            losses.clear()
    network.eval()
