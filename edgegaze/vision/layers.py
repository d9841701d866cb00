"""This module reads a network's layers from named arrays, and checks that they fit together."""

from collections.abc import Mapping
from math import ceil, prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array
from edgegaze.errors import ModelError
from edgegaze.kernels.networks.schedule import Layer
from edgegaze.kernels.networks.tiles import NARROWEST

MOST_LAYERS = 16
"""The most convolutions in a chain. Raising it lets a file ask for more time and memory."""
MOST_CHANNELS = 512
"""The most outputs of a hidden layer. Raising it does the same."""


class Trunk(NamedTuple):
    """The layers that turn a crop into its features: convolutions, and then one dense layer."""

    convolutions: list[Layer]
    dense: Layer

    def dense_for_kernels(self) -> Layer:
        """Return the dense layer reordered for feature maps with the channels last, as in the kernels."""
        weight, channels = self.dense.weight, len(self.convolutions[-1].bias)
        return self.dense._replace(
            weight=weight.reshape(len(weight), channels, -1).swapaxes(1, 2).reshape(weight.shape)
        )


class LayerReader:
    """Takes layers in PyTorch's layouts from `arrays`, and raises `ModelError` for one that does not fit."""

    def __init__(self, arrays: Mapping[str, ArrayLike]) -> None:
        self._given = arrays
        self.taken: dict[str, Array] = {}
        """The arrays that have been read, rounded to float16."""

    def take(self, name: str, shape: tuple[int | None, ...], dtype: type = np.float16) -> Array:
        """Return a read-only copy of the array `name` as `dtype`, and note it in `taken`.

        None in `shape` stands for any size. Raises a `ModelError` if the array is missing, has another shape,
        or has values outside the range of float16.
        """
        if name not in self._given:
            raise ModelError(f"the network has no {name}")
        given = np.asarray(self._given[name])
        if given.ndim != len(shape) or any(
            size not in (None, own) for size, own in zip(shape, given.shape, strict=True)
        ):
            raise ModelError(f"the network's {name} has the shape {given.shape}, which does not fit the rest")
        if (
            given.dtype.kind not in "fiu"
            or not (abs(given.astype(np.float32)) <= np.finfo(np.float16).max).all()
        ):
            raise ModelError(f"the network's {name} has values that are out of range")
        array = self.taken[name] = given.astype(dtype)
        array.flags.writeable = False
        return array

    def layer(self, name: str, *inputs: int, outputs: int | None = None) -> Layer:
        """Return the layer in the arrays `{name}_weight` and `{name}_bias`.

        `inputs` is the shape of one output's weights. Unless `outputs` gives their number, it must be a
        multiple of `NARROWEST`, up to `MOST_CHANNELS`.
        """
        weight = self.take(f"{name}_weight", (outputs, *inputs))
        if outputs is None and len(weight) not in range(NARROWEST, MOST_CHANNELS + 1, NARROWEST):
            raise ModelError(
                f"the network's {name} must be a multiple of {NARROWEST} wide, up to {MOST_CHANNELS}"
            )
        return Layer(weight, self.take(f"{name}_bias", (len(weight),)))

    def convolutions(self, name: str) -> list[Layer]:
        """Return the chain `name` of 3×3 convolutions, which starts from a grey picture."""
        strides = self.take(f"{name}_strides", (None,), np.int32).tolist()
        if not (1 <= len(strides) <= MOST_LAYERS and set(strides) <= {1, 2}):
            raise ModelError(f"the network's {name} must have 1 to {MOST_LAYERS} strides of 1 or 2")
        layers, channels = [], 1
        for number, stride in enumerate(strides):
            layers.append(self.layer(f"{name}_conv{number}", channels, 3, 3)._replace(stride=stride))
            channels = len(layers[-1].bias)
        return layers

    def trunk(self, name: str, crop: tuple[int, int]) -> Trunk:
        """Return the chain `name` for a `crop` of (rows, columns), with the dense layer after it."""
        layers = self.convolutions(name)
        pixels = prod(ceil(side / prod(layer.stride for layer in layers)) for side in crop)
        return Trunk(layers, self.layer(f"{name}_dense", len(layers[-1].bias) * pixels))
