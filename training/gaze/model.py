"""The networks in PyTorch, and their arrays in the weights file."""

from collections.abc import Mapping
from math import ceil, prod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.fusion import fuse_conv_bn_eval, fuse_linear_bn_eval

from edgegaze.arrays import Array
from edgegaze.kernels.networks.network import EYE_SHAPE, FACE_SHAPE
from training.gaze.crops import FACE_EXTENT
from training.gaze.pool import FACE_DROP


class Size(NamedTuple):
    crop: tuple[int, int]
    layers: tuple[tuple[int, int], ...]
    """Each convolution's channels and stride."""
    features: int


EYE = Size(EYE_SHAPE, ((16, 2), (16, 1), (32, 2), (32, 1), (48, 2)), 64)
TEACHER = Size(EYE_SHAPE, ((32, 2), (32, 1), (64, 2), (80, 1), (128, 2)), 192)
FACE = Size(FACE_SHAPE, ((16, 2), (16, 2), (24, 1), (32, 2), (32, 1), (48, 2)), 64)
CHECK = Size(FACE_SHAPE, ((24, 2), (32, 2), (48, 1), (64, 2), (64, 1), (96, 2)), 128)
PROPOSALS = ((16, 2), (16, 2), (32, 2), (32, 1), (32, 1))
EYE_UNITS = torch.tensor([0.3, 0.3, 1, 0.5, 0.05, 0.05, 3])
EYE_START = torch.tensor([0, 0, -2, 0.8, 0, 0, 2])
FACE_UNITS = torch.tensor([0.4, 0.4, 3, 0.1, 0.1, 0.1, 0.1])
PROPOSAL_UNITS = torch.tensor([3, 0.4, 0.4, 0.2, 0.2])
"""The outputs are learnt in these units, so that all are of one size."""
HEAD_GAIN = 3
HEAD_SHARE = 0.5625 * torch.eye(len(EYE_UNITS), 2)
"""The eye's corners turn with the head, on about this share of the radius that the iris turns on."""
HAS_BFLOAT = torch.ops.mkldnn._is_mkldnn_bf16_supported()


class Convolutions(nn.Sequential):
    """3×3 convolutions of a grey picture, each normalised and rectified."""

    def __init__(self, layers: tuple[tuple[int, int], ...]) -> None:
        super().__init__()
        channels = 1
        for width, stride in layers:
            convolution = nn.Conv2d(channels, width, 3, stride, 1, bias=False)
            self.append(nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)))
            channels = width
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=self.training and HAS_BFLOAT):
            return super().forward(pictures).float()

    def arrays(self, name: str) -> dict[str, Array]:
        arrays = {f"{name}_strides": np.array([block[0].stride[0] for block in self])}
        for index, (convolution, norm, _) in enumerate(self):
            arrays |= _layer(f"{name}_conv{index}", *fuse_conv_bn_eval(convolution, norm).parameters())
        return arrays


class Trunk(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.blocks, stride = Convolutions(size.layers), prod(stride for _, stride in size.layers)
        pixels = prod(ceil(side / stride) for side in size.crop)
        self.dense = nn.Linear(size.layers[-1][0] * pixels, size.features)
        self.norm, self.crop = nn.BatchNorm1d(size.features), size.crop
        nn.init.constant_(self.norm.bias, 0.5)  # Features that are seldom zero suit a linear personal fit.

    def forward(self, crops: Tensor) -> Tensor:
        return self.norm(self.dense(self.blocks(crops).flatten(1))).relu()

    def arrays(self, name: str) -> dict[str, Array]:
        dense = _layer(f"{name}_dense", *fuse_linear_bn_eval(self.dense, self.norm).parameters())
        return self.blocks.arrays(name) | dense

    @torch.no_grad()
    def adopt(self, arrays: Mapping[str, Array], name: str, crops: Tensor) -> None:
        """Take up a trained trunk that is as deep and no wider, so that its features come first among these.

        The file has no statistics of its layers, so they are measured on `crops`.
        """
        self.train()
        stages = [(*block[:2], f"conv{index}") for index, block in enumerate(self.blocks)]
        for layer, norm, part in [*stages, (self.dense, self.norm, "dense")]:
            weight, bias = _parts(arrays, f"{name}_{part}")
            # The normalisation undoes any scale, and the optimiser's steps suit that of a new layer.
            scales = layer.weight.flatten(1).norm(dim=1).mean() / weight.flatten(1).norm(dim=1).clamp(1e-6)
            _place(layer, weight * scales.view(-1, *[1] * (weight.ndim - 1)))
            sums = layer(crops.flatten(1) if layer is self.dense else crops)
            values = sums.transpose(0, 1).flatten(1)[: len(bias)]
            norm.weight[: len(bias)] = (values.var(dim=1) + norm.eps).sqrt() / scales
            norm.bias[: len(bias)] = values.mean(dim=1) / scales + bias
            norm.momentum = 1.0
            crops, norm.momentum = norm(sums).relu(), 0.1


class EyeNetwork(nn.Module):
    """The gaze is `HEAD_SHARE` of the head's pose, plus what the eye shows in that pose."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.trunk, self.marks = Trunk(size), nn.Linear(size.features, 6)
        self.hidden = nn.Linear(size.features + 2, size.features - 2)
        self.out = nn.Linear(size.features - 2, len(EYE_UNITS))

    def forward(self, crops: Tensor, head: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The outputs; and what only training asks for: the iris and lids, and the gaze without the head."""
        features = self.trunk(crops)
        hidden = self.hidden(torch.cat([features, HEAD_GAIN * head], dim=1)).relu()
        marks, headless = self.marks(features).split([4, 2], dim=1)
        return self.out(hidden) * EYE_UNITS + EYE_START + head @ HEAD_SHARE.T, 0.05 * marks, 0.3 * headless

    def arrays(self) -> dict[str, Array]:
        """The head's pose passes through two more hidden units, lifted clear of the ReLU's bend."""
        lift, first = torch.full([2], 2.0), pad(self.hidden.weight, (0, 0, 0, 2))
        first[:, -2:] *= HEAD_GAIN
        first[-2:, -2:] = torch.eye(2)
        second = torch.cat([self.out.weight * EYE_UNITS[:, None], HEAD_SHARE], dim=1)
        hidden = _layer("eye_hidden", first, torch.cat([self.hidden.bias, lift]))
        out = _layer("eye_out", second, self.out.bias * EYE_UNITS + EYE_START - HEAD_SHARE @ lift)
        return self.trunk.arrays("eye") | hidden | out

    @torch.no_grad()
    def adopt(self, arrays: Mapping[str, Array], crops: Tensor) -> None:
        """The inverse of `arrays`, for a network that may be narrower than this one."""
        self.trunk.adopt(arrays, "eye", crops)
        (first, first_bias), (second, second_bias) = _parts(arrays, "eye_hidden"), _parts(arrays, "eye_out")
        _place(self.hidden, first[:-2, :-2], first_bias[:-2])
        self.hidden.weight[: len(first) - 2, -2:] = first[:-2, -2:] / HEAD_GAIN
        bias = second_bias - EYE_START + HEAD_SHARE @ first_bias[-2:]
        _place(self.out, second[:, :-2] / EYE_UNITS[:, None], bias / EYE_UNITS)


class FaceNetwork(nn.Module):
    def __init__(self, size: Size = FACE) -> None:
        super().__init__()
        self.trunk, self.out = Trunk(size), nn.Linear(size.features, len(FACE_UNITS))

    def forward(self, crops: Tensor) -> Tensor:
        return self.out(self.trunk(crops)) * FACE_UNITS

    def arrays(self) -> dict[str, Array]:
        out = _layer("face_out", self.out.weight * FACE_UNITS[:, None], self.out.bias * FACE_UNITS)
        crop = {"face_extent": np.array(FACE_EXTENT), "face_drop": np.array(FACE_DROP)}
        return self.trunk.arrays("face") | out | crop

    @torch.no_grad()
    def adopt(self, arrays: Mapping[str, Array], crops: Tensor) -> None:
        """The inverse of `arrays`, for a network that may be narrower than this one."""
        self.trunk.adopt(arrays, "face", crops)
        weight, bias = _parts(arrays, "face_out")
        _place(self.out, weight / FACE_UNITS[:, None], bias / FACE_UNITS)


class ProposalNetwork(nn.Module):
    """For each cell of a picture: the logit of a face, and its place, size and roll, as `tiles` has them."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks, self.out = Convolutions(PROPOSALS), nn.Linear(PROPOSALS[-1][0], len(PROPOSAL_UNITS))
        nn.init.constant_(self.out.bias[:1], -1.5)  # Hardly any cell has a face.

    def forward(self, pictures: Tensor) -> Tensor:
        return self.out(self.blocks(pictures).permute(0, 2, 3, 1)) * PROPOSAL_UNITS

    def arrays(self) -> dict[str, Array]:
        out = _layer(
            "proposal_out", self.out.weight * PROPOSAL_UNITS[:, None], self.out.bias * PROPOSAL_UNITS
        )
        return self.blocks.arrays("proposal") | out


def _parts(arrays: Mapping[str, Array], name: str) -> tuple[Tensor, Tensor]:
    return torch.tensor(arrays[f"{name}_weight"]).float(), torch.tensor(arrays[f"{name}_bias"]).float()


def _place(layer: nn.Conv2d | nn.Linear, weight: Tensor, bias: Tensor | None = None) -> None:
    """Make a layer's first outputs those of a smaller one, which reads only the first inputs."""
    layer.weight[: len(weight)] = 0
    layer.weight[: len(weight), : weight.shape[1]] = weight
    if layer.bias is not None:
        layer.bias[: len(weight)] = 0 if bias is None else bias


def _layer(name: str, weight: Tensor, bias: Tensor) -> dict[str, Array]:
    parts = {f"{name}_weight": weight, f"{name}_bias": bias}
    return {key: part.detach().contiguous().half().numpy() for key, part in parts.items()}
