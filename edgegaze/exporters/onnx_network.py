"""`kernels.network` as ONNX operators. The eyes' places are (2, 2), and the picture's left comes first."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from edgegaze.exporters.graph import Operand, Tensor
from edgegaze.exporters.onnx_sampling import cell_centres, sampled, with_normal
from edgegaze.exporters.tracing import traced
from edgegaze.kernels import network as kernels
from edgegaze.kernels.network import (
    EYE_HEIGHT,
    EYE_OUTPUTS,
    EYE_SHAPE,
    EYE_WIDTH,
    FACE_FIT,
    FACE_SHAPE,
    MOST_LOG_SIGMA,
    MOST_ROUNDS,
    SETTLED,
)
from edgegaze.kernels.normalise import FLOOR
from edgegaze.kernels.schedule import Layer
from edgegaze.vision.network import Network, Trunk


class Readings(NamedTuple):
    places: Tensor
    """Better ones."""
    face: Tensor
    """The head's upright yaw and pitch, and the face's logit."""
    across: Tensor
    """One face size from the left eye toward the right, as the crops were cut."""
    eyes: Tensor
    """(2, EYE_OUTPUTS), not mirrored, with the logarithm of sigma."""
    features: Tensor


def settled(network: Network, frame: Tensor, rough: Tensor) -> tuple[Readings, Tensor]:
    """Read the head and the eyes until the crops come to rest, as the tracker does from places near the eyes.

    Also returns the last round's move, in face sizes.
    """

    def one_round(places: Tensor, face: Tensor, *_: Tensor) -> tuple[Tensor, list[Tensor]]:
        found = read(network, frame, places, face[0])
        shift = (found.places - places).reshape(-1).length() / (2**0.5 * found.across.length())
        return shift > SETTLED, [*found, shift]

    shapes = (FACE_FIT,), (2,), (2, EYE_OUTPUTS), (2, network.features), ()
    blanks = ((np.zeros(shape), shape) for shape in shapes)
    *found, shift = frame.graph.repeat(MOST_ROUNDS, one_round, (rough, (2, 2)), *blanks)
    return Readings(*found), shift


def read(network: Network, frame: Tensor, places: Tensor, head_yaw: Tensor) -> Readings:
    graph, extent = frame.graph, network.face_extent
    across = _across(places, head_yaw)
    cells = np.add(cell_centres(*FACE_SHAPE, extent, extent), (0, network.face_drop))[None]
    crop = sampled(
        frame,
        cells @ with_normal(across) + places.mean(0),
        across.length() * (extent / FACE_SHAPE[0]),
        is_rough=network.has_fit,
    )
    face = face_outputs(network, _standardised(crop)).reshape(-1)[range(FACE_FIT)]

    across, cells = _across(places, face[0]), cell_centres(*EYE_SHAPE, EYE_WIDTH, EYE_HEIGHT)
    axes, cell = with_normal(across), (EYE_WIDTH * EYE_HEIGHT / np.prod(EYE_SHAPE)) ** 0.5
    points = np.stack([cells, cells[:, ::-1]]) @ axes + places.reshape(2, 1, 1, 2)
    crops = sampled(frame, points.reshape(1, -1, EYE_SHAPE[1], 2), across.length() * cell)
    features, eyes = eye_outputs(network, _standardised(crops.reshape(2, 1, *EYE_SHAPE)), face[[0, 1]])
    eyes = eyes * np.where(
        np.c_[[0, 1]] * np.isin(range(EYE_OUTPUTS), (kernels.EYE_YAW, kernels.EYE_DX)), -1, 1
    )

    if network.has_fit:
        doubts = eyes.take([kernels.EYE_LOGIT], 1)[[1, 0]].clamp(-kernels.SHARED_DOUBT, 0)
        eyes = eyes + doubts * np.eye(1, EYE_OUTPUTS, kernels.EYE_LOGIT)
    logits, moves = eyes.take([kernels.EYE_LOGIT], 1), eyes.take([kernels.EYE_DX, kernels.EYE_DY], 1)
    moves = graph("Where", (logits[[1, 0]] > 0) & ~(logits > 0), moves[[1, 0]], moves)
    return Readings(places + moves @ axes, face, across, eyes, features)


def face_outputs(network: Network, crop: Tensor) -> Tensor:
    """One row, from a standardised crop (1, 1, *FACE_SHAPE)."""
    return _affine(network.face_out, _features(network.face, crop))


def eye_outputs(network: Network, crops: Tensor, head: Tensor) -> tuple[Tensor, Tensor]:
    """Features and outputs, from standardised crops (2, 1, *EYE_SHAPE) and the head's yaw and pitch."""
    graph, features = crops.graph, _features(network.eye, crops)
    inputs = graph("Concat", features, head * [[1, 1], [-1, 1]], axis=1)
    return features, _affine(network.eye_out, graph("Relu", _affine(network.eye_hidden, inputs)))


def as_plan(found: Readings, features: int) -> Any:
    """What `traced` kernels read of a `NetworkPlan`."""
    graph, reading = found.eyes.graph, np.empty(kernels.READING_SIZE, object)
    eyes = found.eyes.scalars(2, EYE_OUTPUTS)
    for eye in eyes:
        eye[kernels.EYE_SIGMA] = graph("Exp", eye[kernels.EYE_SIGMA].clamp(-MOST_LOG_SIGMA, MOST_LOG_SIGMA))
    reading[[kernels.UPRIGHT_YAW, kernels.UPRIGHT_PITCH, kernels.FACE_LOGIT]] = found.face.scalars(FACE_FIT)
    reading[kernels.MISFIT] = graph.constant(0)
    reading[kernels.PLACES :] = found.places.scalars(4)
    traced(kernels.place_head)(*found.across.scalars(2), reading)
    traced(kernels.combine_eyes)(eyes, reading)
    return SimpleNamespace(reading=reading, eyes=eyes, features=found.features.scalars(2, features))


def _across(places: Tensor, head_yaw: Operand) -> Tensor:
    graph = places.graph
    return (places[1] - places[0]) / graph("Max", graph("Cos", head_yaw), kernels.LEAST_COSINE)


def _standardised(crops: Tensor) -> Tensor:
    graph, mean = crops.graph, crops.mean(2, 3)
    values = graph("Log", (crops + (FLOOR * mean + 1)) / (mean + 1))
    values = values - values.mean(2, 3)
    return values / graph("Sqrt", (values * values).mean(2, 3) + kernels.LEAST_VARIANCE)


def _features(trunk: Trunk, maps: Tensor) -> Tensor:
    graph = maps.graph
    for weight, bias, stride in trunk.convolutions:
        maps = graph("Relu", graph("Conv", maps, weight, bias, pads=[1] * 4, strides=[stride] * 2))
    return graph("Relu", _affine(trunk.dense, graph("Flatten", maps)))


def _affine(layer: Layer, rows: Tensor) -> Tensor:
    return rows.graph("Gemm", rows, layer.weight, layer.bias, transB=1)
