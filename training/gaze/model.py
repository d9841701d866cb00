"""This module defines the networks in PyTorch, and converts them to and from the weights file's arrays.

In that file, batch normalisation is folded into the layers, and each layer is a float16 NAME_weight and
NAME_bias. Angles are radians, and lengths are in face sizes (see `pool.py`).
"""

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
    """The dimensions of a `Trunk`."""

    crop: tuple[int, int]
    """The input's rows and columns."""
    layers: tuple[tuple[int, int], ...]
    """Each convolution's channels and stride."""
    features: int
    """The number of the dense layer's outputs."""


EYE = Size(EYE_SHAPE, ((16, 2), (16, 1), (32, 2), (32, 1), (48, 2)), 64)
"""The eye network that runs on every frame."""
TEACHER = Size(EYE_SHAPE, ((32, 2), (32, 1), (64, 2), (80, 1), (128, 2)), 192)
"""A larger eye network, which only labels photographs for training."""
FACE = Size(FACE_SHAPE, ((16, 2), (16, 2), (24, 1), (32, 2), (32, 1), (48, 2)), 64)
"""The face network that runs on every frame."""
CHECK = Size(FACE_SHAPE, ((24, 2), (32, 2), (48, 1), (64, 2), (64, 1), (96, 2)), 128)
"""The detector's second network, which checks the first one's proposals."""
PROPOSALS = ((16, 2), (16, 2), (32, 2), (32, 1), (32, 1))
"""Each convolution's channels and stride in the detector's first network."""
EYE_UNITS = torch.tensor([0.3, 0.3, 1, 0.5, 0.05, 0.05, 3])
"""The scale of each eye output: yaw, pitch, log sigma, openness, x and y to the eye's centre, and the
visibility logit. Outputs are learnt in these units, so that all are of one size. Raising a unit makes its
output move further per optimiser step."""
EYE_START = torch.tensor([0, 0, -2, 0.8, 0, 0, 2])
"""The offset added to each eye output, so that an untrained network gives usual values."""
FACE_UNITS = torch.tensor([0.4, 0.4, 3, 0.1, 0.1, 0.1, 0.1])
"""The scale, as in `EYE_UNITS`, of each face output: yaw, pitch, face logit, x, y, log scale and roll."""
PROPOSAL_UNITS = torch.tensor([3, 0.4, 0.4, 0.2, 0.2])
"""The scale, as in `EYE_UNITS`, of each cell's outputs: face logit, x, y, log size and roll."""
HEAD_GAIN = 3
"""The factor on the head's pose where it joins the eye's features. Raising it gives the pose more weight."""
HEAD_SHARE = 0.5625 * torch.eye(len(EYE_UNITS), 2)
"""(outputs, 2): adds a share of the head's yaw and pitch to the gaze. The eye's corners turn with the head,
on about this share of the radius that the iris turns on. Raising it leaves less of a turn to be learnt from
the crop."""
HAS_BFLOAT = torch.ops.mkldnn._is_mkldnn_bf16_supported()
"""Whether this CPU can train the convolutions in bfloat16."""


class Convolutions(nn.Sequential):
    """A stack of 3×3 convolutions, each with batch normalisation and a ReLU.

    `layers` gives each one's channels and stride.
    """

    def __init__(self, layers: tuple[tuple[int, int], ...]) -> None:
        super().__init__()
        channels = 1
        for width, stride in layers:
            convolution = nn.Conv2d(channels, width, 3, stride, 1, bias=False)
            self.append(nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)))
            channels = width
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Tensor:
        """Return the float32 feature maps (N, channels, rows, columns) of `pictures` (N, 1, h, w)."""
        with torch.autocast("cpu", enabled=self.training and HAS_BFLOAT):
            return super().forward(pictures).float()

    def arrays(self, name: str) -> dict[str, Array]:
        """Return the strides and layers for the weights file, prefixed with `name`. It needs eval mode."""
        arrays = {f"{name}_strides": np.array([block[0].stride[0] for block in self])}
        for index, (convolution, norm, _) in enumerate(self):
            arrays |= _layer(f"{name}_conv{index}", *fuse_conv_bn_eval(convolution, norm).parameters())
        return arrays


class Trunk(nn.Module):
    """The convolutions and the dense layer that turn a crop into a feature vector."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.blocks, stride = Convolutions(size.layers), prod(stride for _, stride in size.layers)
        pixels = prod(ceil(side / stride) for side in size.crop)
        self.dense = nn.Linear(size.layers[-1][0] * pixels, size.features)
        self.norm, self.crop = nn.BatchNorm1d(size.features), size.crop
        nn.init.constant_(self.norm.bias, 0.5)  # Features that are seldom zero suit a linear personal fit.

    def forward(self, crops: Tensor) -> Tensor:
        """Return the non-negative features (N, features) of `crops` (N, 1, h, w)."""
        return self.norm(self.dense(self.blocks(crops).flatten(1))).relu()

    def arrays(self, name: str) -> dict[str, Array]:
        """Return the trunk's arrays for the weights file, prefixed with `name`. It needs eval mode."""
        dense = _layer(f"{name}_dense", *fuse_linear_bn_eval(self.dense, self.norm).parameters())
        return self.blocks.arrays(name) | dense

    @torch.no_grad()
    def adopt(self, arrays: Mapping[str, Array], name: str, crops: Tensor) -> None:
        """Load the trained trunk `name` from `arrays` into this one's first channels and features.

        It must be as deep as this one, and no wider. The file has no batch statistics, so they are measured
        on `crops` (N, 1, h, w). The trunk is left in training mode.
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
    """The network that estimates one eye's gaze from its crop and the head's pose.

    The gaze is `HEAD_SHARE` of the head's pose, plus what the eye shows in that pose.
    """

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.trunk, self.marks = Trunk(size), nn.Linear(size.features, 6)
        self.hidden = nn.Linear(size.features + 2, size.features - 2)
        self.out = nn.Linear(size.features - 2, len(EYE_UNITS))

    def forward(self, crops: Tensor, head: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return three tensors for `crops` (N, 1, h, w) and the `head`'s yaw and pitch (N, 2).

        The first is the outputs (N, 7), ordered as in `EYE_UNITS`. The others serve only training: the iris
        and lid marks (N, 4) of `pool.EYE_LABELS`, and a gaze (N, 2) estimated without the head's pose.
        """
        features = self.trunk(crops)
        hidden = self.hidden(torch.cat([features, HEAD_GAIN * head], dim=1)).relu()
        marks, headless = self.marks(features).split([4, 2], dim=1)
        return self.out(hidden) * EYE_UNITS + EYE_START + head @ HEAD_SHARE.T, 0.05 * marks, 0.3 * headless

    def arrays(self) -> dict[str, Array]:
        """Return the network's arrays for the weights file. It needs eval mode.

        The file's network has no skip connection, so the head's pose passes through two extra hidden units.
        Their bias keeps them positive, so that the ReLU does not clip them.
        """
        lift, first = torch.full([2], 2.0), pad(self.hidden.weight, (0, 0, 0, 2))
        first[:, -2:] *= HEAD_GAIN
        first[-2:, -2:] = torch.eye(2)
        second = torch.cat([self.out.weight * EYE_UNITS[:, None], HEAD_SHARE], dim=1)
        hidden = _layer("eye_hidden", first, torch.cat([self.hidden.bias, lift]))
        out = _layer("eye_out", second, self.out.bias * EYE_UNITS + EYE_START - HEAD_SHARE @ lift)
        return self.trunk.arrays("eye") | hidden | out

    @torch.no_grad()
    def adopt(self, arrays: Mapping[str, Array], crops: Tensor) -> None:
        """Load the weights from `arrays`, which may be a narrower network's. See `Trunk.adopt`."""
        self.trunk.adopt(arrays, "eye", crops)
        (first, first_bias), (second, second_bias) = _parts(arrays, "eye_hidden"), _parts(arrays, "eye_out")
        _place(self.hidden, first[:-2, :-2], first_bias[:-2])
        self.hidden.weight[: len(first) - 2, -2:] = first[:-2, -2:] / HEAD_GAIN
        bias = second_bias - EYE_START + HEAD_SHARE @ first_bias[-2:]
        _place(self.out, second[:, :-2] / EYE_UNITS[:, None], bias / EYE_UNITS)


class FaceNetwork(nn.Module):
    """The network that says whether a crop is a face, its pose, and how to place the crop better."""

    def __init__(self, size: Size = FACE) -> None:
        super().__init__()
        self.trunk, self.out = Trunk(size), nn.Linear(size.features, len(FACE_UNITS))

    def forward(self, crops: Tensor) -> Tensor:
        """Return the outputs (N, 7), ordered as in `FACE_UNITS`, for `crops` (N, 1, h, w)."""
        return self.out(self.trunk(crops)) * FACE_UNITS

    def arrays(self) -> dict[str, Array]:
        """Return the layers and the crop's geometry for the weights file. It needs eval mode."""
        out = _layer("face_out", self.out.weight * FACE_UNITS[:, None], self.out.bias * FACE_UNITS)
        crop = {"face_extent": np.array(FACE_EXTENT), "face_drop": np.array(FACE_DROP)}
        return self.trunk.arrays("face") | out | crop

    @torch.no_grad()
    def adopt(self, arrays: Mapping[str, Array], crops: Tensor) -> None:
        """Load the weights from `arrays`, which may be a narrower network's. See `Trunk.adopt`."""
        self.trunk.adopt(arrays, "face", crops)
        weight, bias = _parts(arrays, "face_out")
        _place(self.out, weight / FACE_UNITS[:, None], bias / FACE_UNITS)


class ProposalNetwork(nn.Module):
    """The detector's first network, which is fully convolutional and proposes a face in each cell."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks, self.out = Convolutions(PROPOSALS), nn.Linear(PROPOSALS[-1][0], len(PROPOSAL_UNITS))
        nn.init.constant_(self.out.bias[:1], -1.5)  # Hardly any cell has a face.

    def forward(self, pictures: Tensor) -> Tensor:
        """Return the cells (N, rows, columns, 5) of contrast-normalised `pictures` (N, 1, h, w).

        Each has a face's logit, x, y, log size and roll, in the units of the targets in `tiles.py`.
        """
        return self.out(self.blocks(pictures).permute(0, 2, 3, 1)) * PROPOSAL_UNITS

    def arrays(self) -> dict[str, Array]:
        """Return the network's arrays for the weights file. It needs eval mode."""
        out = _layer(
            "proposal_out", self.out.weight * PROPOSAL_UNITS[:, None], self.out.bias * PROPOSAL_UNITS
        )
        return self.blocks.arrays("proposal") | out


def _parts(arrays: Mapping[str, Array], name: str) -> tuple[Tensor, Tensor]:
    """Return the weight and the bias of the layer `name` in `arrays`, as float32 tensors."""
    return torch.tensor(arrays[f"{name}_weight"]).float(), torch.tensor(arrays[f"{name}_bias"]).float()


def _place(layer: nn.Conv2d | nn.Linear, weight: Tensor, bias: Tensor | None = None) -> None:
    """Copy a smaller layer's weights into `layer`'s first outputs, which then read only its first inputs."""
    layer.weight[: len(weight)] = 0
    layer.weight[: len(weight), : weight.shape[1]] = weight
    if layer.bias is not None:
        layer.bias[: len(weight)] = 0 if bias is None else bias


def _layer(name: str, weight: Tensor, bias: Tensor) -> dict[str, Array]:
    """Return a layer's two float16 arrays, under their names in the weights file."""
    parts = {f"{name}_weight": weight, f"{name}_bias": bias}
    return {key: part.detach().contiguous().half().numpy() for key, part in parts.items()}
