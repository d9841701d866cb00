"""The networks in PyTorch, and their arrays in the weights file."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.fusion import fuse_conv_bn_eval, fuse_linear_bn_eval

from edgegaze.arrays import Array
from edgegaze.kernels.network import EYE_SHAPE, FACE_SHAPE
from training.gaze.crops import FACE_EXTENT
from training.gaze.pool import FACE_DROP


class Size(NamedTuple):
    crop: tuple[int, int]
    layers: tuple[tuple[int, int], ...]
    """Each convolution's channels and stride."""
    features: int


EYE = Size(EYE_SHAPE, ((16, 2), (16, 1), (32, 2), (32, 1), (48, 2)), 64)
TEACHER = Size((24, 40), ((24, 2), (32, 1), (48, 2), (64, 1), (96, 2), (96, 1)), 128)
FACE = Size(FACE_SHAPE, ((16, 2), (16, 2), (24, 1), (32, 2), (32, 1), (48, 2)), 64)
EYE_UNITS = torch.tensor([0.3, 0.3, 1, 0.5, 0.05, 0.05, 3])
EYE_START = torch.tensor([0, 0, -2, 0.8, 0, 0, 2])
FACE_UNITS = torch.tensor([0.4, 0.4, 3, 0.1, 0.1, 0.1, 0.1])
"""The outputs are learnt in these units, so that all are of one size."""
HEAD_GAIN = 3
HEAD_SHARE = 0.5625 * torch.eye(len(EYE_UNITS), 2)
"""The eye's corners turn with the head, on about this share of the radius that the iris turns on."""
HAS_BFLOAT = torch.ops.mkldnn._is_mkldnn_bf16_supported()


class Trunk(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.blocks, channels, (rows, columns) = nn.Sequential(), 1, size.crop
        for width, stride in size.layers:
            convolution = nn.Conv2d(channels, width, 3, stride, 1, bias=False)
            self.blocks.append(nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)))
            channels, rows, columns = width, -(-rows // stride), -(-columns // stride)
        self.dense = nn.Linear(channels * rows * columns, size.features)
        self.norm, self.crop = nn.BatchNorm1d(size.features), size.crop
        nn.init.constant_(self.norm.bias, 0.5)  # Features that are seldom zero suit a linear personal fit.
        self.to(memory_format=torch.channels_last)

    def forward(self, crops: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=self.training and HAS_BFLOAT):
            maps = self.blocks(crops)
        return self.norm(self.dense(maps.flatten(1).float())).relu()

    def arrays(self, name: str) -> dict[str, Array]:
        arrays = {f"{name}_strides": np.array([block[0].stride[0] for block in self.blocks])}
        for index, (convolution, norm, _) in enumerate(self.blocks):
            arrays |= _layer(f"{name}_conv{index}", *fuse_conv_bn_eval(convolution, norm).parameters())
        return arrays | _layer(f"{name}_dense", *fuse_linear_bn_eval(self.dense, self.norm).parameters())


class EyeNetwork(nn.Module):
    """The gaze is `HEAD_SHARE` of the head's pose, plus what the eye shows in that pose."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.trunk, self.lessons = Trunk(size), nn.Linear(size.features, 6)
        self.hidden = nn.Linear(size.features + 2, size.features - 2)
        self.out = nn.Linear(size.features - 2, len(EYE_UNITS))

    def forward(self, crops: Tensor, head: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The outputs; and what only training asks for: the iris and lids, and the gaze without the head."""
        features = self.trunk(crops)
        hidden = self.hidden(torch.cat([features, HEAD_GAIN * head], dim=1)).relu()
        marks, headless = self.lessons(features).split([4, 2], dim=1)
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


def _layer(name: str, weight: Tensor, bias: Tensor) -> dict[str, Array]:
    parts = {f"{name}_weight": weight, f"{name}_bias": bias}
    return {key: part.detach().contiguous().half().numpy() for key, part in parts.items()}
