"""Compute the gaze network in plain NumPy, as the reference that its kernels are tested against."""

from collections.abc import Sequence
from math import ceil, prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgegaze.arrays import Array
from edgegaze.kernels.networks.network import EYE_SHAPE, FACE_SHAPE
from edgegaze.kernels.networks.schedule import Layer
from edgegaze.vision.network import Network, Trunk

Shapes = Sequence[tuple[int, int]]
"""Each convolution's channels and stride."""


def random_network(
    eye: Shapes = ((16, 2), (16, 1), (24, 2), (32, 1), (48, 2)),
    face: Shapes = ((16, 2), (24, 2), (32, 2), (48, 2)),
    features: int = 64,
    seed: int = 0,
) -> Network:
    """Return a random network with the given convolutions, and `features` units in each dense layer."""
    random = np.random.default_rng(seed)
    arrays: dict[str, Array] = {"face_extent": np.array(2.2), "face_drop": np.array(0.4)}

    def add(name: str, *shape: int, gain: float = 1.4) -> None:
        """Add a layer's random biases, and its weights of `shape` (outputs, ...), scaled by the fan-in."""
        arrays[f"{name}_weight"] = random.normal(0, gain / prod(shape[1:]) ** 0.5, shape)
        arrays[f"{name}_bias"] = random.normal(0, 0.1 * gain, shape[0])

    for name, layers, crop in (("eye", eye, EYE_SHAPE), ("face", face, FACE_SHAPE)):
        widths, strides = zip(*layers, strict=True)
        for number, shape in enumerate(zip(widths, (1, *widths), strict=False)):
            add(f"{name}_conv{number}", *shape, 3, 3)
        add(f"{name}_dense", features, widths[-1] * prod(ceil(side / prod(strides)) for side in crop))
        arrays[f"{name}_strides"] = np.array(strides)
    add("eye_hidden", features, features + 2)
    add("eye_out", 7, features, gain=0.1)
    add("face_out", 3, features, gain=0.3)
    # Random outputs for the face's place would send each crop somewhere else.
    arrays["face_out_weight"] = np.pad(arrays["face_out_weight"], [(0, 4), (0, 0)])
    arrays["face_out_bias"] = np.pad(arrays["face_out_bias"], (0, 4))
    return Network(arrays)


def standardised(crop: Array) -> Array:
    """Return the logarithm of a crop's grey levels, brought to zero mean and about unit variance."""
    values = np.log((crop + 0.1 * crop.mean(dtype=float) + 1) / (crop.mean(dtype=float) + 1))
    return (values - values.mean()) / np.sqrt(values.var() + 1e-4)


def convolved(layer: Layer, maps: Array) -> Array:
    """Apply a zero-padded 3×3 convolution and a ReLU, from (in, h, w) to (out, h / stride, w / stride)."""
    windows = sliding_window_view(np.pad(maps, [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2))
    sums = np.tensordot(
        layer.weight.astype(float), windows[:, :: layer.stride, :: layer.stride], ((1, 2, 3), (0, 3, 4))
    )
    return np.maximum(sums + layer.bias[:, None, None], 0)


def affine(layer: Layer, vector: Array) -> Array:
    """Apply a dense layer to `vector`, with no activation."""
    return layer.weight.astype(float) @ vector + layer.bias


def features_of(trunk: Trunk, crop: Array) -> Array:
    """Return the feature vector of a grey `crop`, after the trunk's convolutions and dense layer."""
    maps = standardised(crop)[None]
    for layer in trunk.convolutions:
        maps = convolved(layer, maps)
    return np.maximum(affine(trunk.dense, maps.ravel()), 0)


def face_outputs(network: Network, crop: Array) -> Array:
    """Return the face network's raw outputs for a face crop."""
    return affine(network.face_out, features_of(network.face, crop))


def eye_outputs(network: Network, crop: Array, head_yaw: float, head_pitch: float) -> Array:
    """Return the eye network's raw outputs for an eye crop and the head's angles."""
    inputs = np.append(features_of(network.eye, crop), [head_yaw, head_pitch])
    return affine(network.eye_out, np.maximum(affine(network.eye_hidden, inputs), 0))
