"""This module expresses `kernels.networks.network`, the face and eye networks, as ONNX operators.

The eyes' places are (2, 2): x and y in pixels, with the picture's left eye first. Angles are in radians.

A *reading* is one run of the gaze networks on a face, and the array of results that it gives. A *face size*
is the distance that the eyes would be apart in a frontal view.
"""

from typing import NamedTuple

import numpy as np
from onnx import ModelProto

from edgegaze.exporters.contract import network_metadata
from edgegaze.exporters.graph import Graph, Operand, Tensor
from edgegaze.exporters.onnx_graph import OPSET
from edgegaze.exporters.onnx_sampling import cell_centres, sampled, with_normal
from edgegaze.kernels.imaging.normalise import FLOOR
from edgegaze.kernels.networks import network as kernels
from edgegaze.kernels.networks.network import (
    EYE_HEIGHT,
    EYE_OUTPUTS,
    EYE_SHAPE,
    EYE_WIDTH,
    FACE_FIT,
    FACE_SHAPE,
    FIRST_SETTLED,
    MOST_LOG_SIGMA,
    MOST_ROUNDS,
)
from edgegaze.kernels.networks.schedule import Layer
from edgegaze.vision.layers import Trunk
from edgegaze.vision.network import Network


class Readings(NamedTuple):
    """The networks' outputs for one face."""

    places: Tensor
    """The refined places of the eyes (2, 2)."""
    face: Tensor
    """The head's yaw and pitch in the upright crop, and the face's logit."""
    across: Tensor
    """A vector (2,) of one face size in pixels, from the left eye toward the right, as the crops were cut."""
    eyes: Tensor
    """Each eye's outputs (2, EYE_OUTPUTS), not mirrored, with sigma as its logarithm."""
    features: Tensor
    """Each eye's features (2, F) from the eye network's trunk."""


class CombinedGaze(NamedTuple):
    """The two eyes' readings combined, in the frame's own axes."""

    direction: Tensor
    """The gaze's yaw and pitch."""
    sigma: Tensor
    """The uncertainty of `direction`, in radians."""
    openness: Tensor
    """The mean openness of the visible eyes."""
    visible: Tensor
    """The number of eyes that are visible."""
    head: Tensor
    """The head's yaw, pitch and roll."""
    size: Tensor
    """Pixels between the eyes, were the head to face the camera."""
    open: Tensor
    """The number of eyes that are visible and open."""
    rays: Tensor
    """Each eye's unit gaze vector (2, 3): right, up and toward the camera."""
    shares: Tensor
    """Each eye's weight (2, 1) in `direction`. They sum to 1."""


def settled(network: Network, frame: Tensor, rough: Tensor) -> tuple[Readings, Tensor]:
    """Repeat `read` until the eyes' places converge, as the tracker does.

    network: the face and eye networks
    frame:   grey uint8 (H, W)
    rough:   the eyes' first places (2, 2)

    Returns the last readings, and how far that round moved the eyes, in face sizes.
    """

    def one_round(places: Tensor, face: Tensor, *_: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Read the face once, and return whether the eyes still move and the loop's next state."""
        found = read(network, frame, places, face[0])
        shift = (found.places - places).reshape(-1).length() / (2**0.5 * found.across.length())
        return shift > FIRST_SETTLED, [*found, shift]

    shapes = (FACE_FIT,), (2,), (2, EYE_OUTPUTS), (2, network.features), ()
    blanks = ((np.zeros(shape), shape) for shape in shapes)
    *found, shift = frame.graph.repeat(MOST_ROUNDS, one_round, (rough, (2, 2)), *blanks)
    return Readings(*found), shift


def read(network: Network, frame: Tensor, places: Tensor, head_yaw: Tensor) -> Readings:
    """Return the readings of one pass: crop and read the face, then crop and read both eyes.

    network:  the face and eye networks
    frame:    grey uint8 (H, W)
    places:   the eyes' places (2, 2)
    head_yaw: a first guess, by which the foreshortened eye spacing is corrected
    """
    graph, extent = frame.graph, network.face_extent
    across = _across(places, head_yaw)
    cells = np.add(cell_centres(*FACE_SHAPE, extent, extent), (0, network.face_drop))[None]
    crop = sampled(
        frame,
        cells @ with_normal(across) + places.mean(0),
        across.length() * (extent / FACE_SHAPE[0]),
        is_rough=network.is_face_crop_rough,
    )
    outputs = face_outputs(network, _standardised(crop))
    face = outputs.reshape(-1)[range(FACE_FIT)]

    across, cells = _across(places, face[0]), cell_centres(*EYE_SHAPE, EYE_WIDTH, EYE_HEIGHT)
    axes, cell = with_normal(across), (EYE_WIDTH * EYE_HEIGHT / np.prod(EYE_SHAPE)) ** 0.5
    points = np.stack([cells, cells[:, ::-1]]) @ axes + places.reshape(2, 1, 1, 2)
    crops = sampled(frame, points.reshape(1, -1, EYE_SHAPE[1], 2), across.length() * cell)
    features, eyes = eye_outputs(network, _standardised(crops.reshape(2, 1, *EYE_SHAPE)), outputs)
    # The second eye's crop was mirrored, so the signs of its yaw and of its move in x are flipped back.
    eyes = eyes * np.where(
        np.c_[[0, 1]] * np.isin(range(EYE_OUTPUTS), (kernels.EYE_YAW, kernels.EYE_DX)), -1, 1
    )

    # An eye that seems hidden lowers the other eye's visibility logit too, by at most `SHARED_HIDING`.
    penalties = eyes.take([kernels.EYE_LOGIT], 1)[[1, 0]].clamp(-kernels.SHARED_HIDING, 0)
    eyes = eyes + penalties * np.eye(1, EYE_OUTPUTS, kernels.EYE_LOGIT)
    logits, openness = eyes.take([kernels.EYE_LOGIT], 1), eyes.take([kernels.EYE_OPENNESS], 1)
    # An uncertain open eye beside a shut one counts as hidden. The network gives the sigma's logarithm.
    is_other_shut = (logits[[1, 0]] > 0) & (openness[[1, 0]] < kernels.SHUT)
    is_uncertain = eyes.take([kernels.EYE_SIGMA], 1) > np.log(kernels.MOST_WINK_SIGMA)
    is_hidden = is_other_shut & is_uncertain & (openness > kernels.SHUT) & (logits > 0)
    eyes = eyes - is_hidden.cast() * logits * np.eye(1, EYE_OUTPUTS, kernels.EYE_LOGIT)
    logits, moves = eyes.take([kernels.EYE_LOGIT], 1), eyes.take([kernels.EYE_DX, kernels.EYE_DY], 1)
    # A hidden eye moves with the other eye, if that one is visible.
    moves = graph("Where", (logits[[1, 0]] > 0) & ~(logits > 0), moves[[1, 0]], moves)
    return Readings(places + moves @ axes, face, across, eyes, features)


def bare(network: Network) -> ModelProto:
    """Return the graph of a `network` alone, from standardised crops to the raw outputs."""
    graph, about = Graph(), network_metadata(network)
    face = face_outputs(network, graph.input("face", [1, 1, *FACE_SHAPE]))
    features, eyes = eye_outputs(network, graph.input("eyes", [2, 1, *EYE_SHAPE]), face)
    outputs = {
        "face_outputs": (face, [1, len(network.face_out.bias)]),
        "eye_outputs": (eyes, [2, EYE_OUTPUTS]),
        "eye_features": (features, [2, network.features]),
    }
    return graph.model(outputs, OPSET, about, "Crops of a face and its eyes in; the head and the gaze out.")


def face_outputs(network: Network, crop: Tensor) -> Tensor:
    """Return the face `network`'s outputs as one row, for a standardised `crop` (1, 1, *FACE_SHAPE)."""
    return _affine(network.face_out, _features(network.face, crop))


def eye_outputs(network: Network, crops: Tensor, face: Tensor) -> tuple[Tensor, Tensor]:
    """Return the eye network's features (2, F) and outputs (2, EYE_OUTPUTS).

    network: the face and eye networks
    crops:   standardised (2, 1, *EYE_SHAPE), with the second eye mirrored
    face:    the row from `face_outputs`
    """
    graph, features = crops.graph, _features(network.eye, crops)
    # Each eye gets the head's yaw and pitch, as its crop shows them. A matrix product selects them,
    # because every runtime has that operator.
    picks = np.pad([[1, 0], [0, 1], [-1, 0], [0, 1]], [(0, 0), (0, len(network.face_out.bias) - 2)])
    inputs = graph("Concat", features, _affine(Layer(picks, np.zeros(4)), face).reshape(2, 2), axis=1)
    return features, _affine(network.eye_out, graph("Relu", _affine(network.eye_hidden, inputs)))


def combined(found: Readings, weighting: tuple[float, float] = (1.0, 1.0)) -> CombinedGaze:
    """Combine the eyes' readings `found` by inverse variance, and undo the crops' roll.

    It follows `kernels.networks.network.combine_eyes` and `place_head`. The two eyes' weights are multiplied
    by `weighting`.
    """
    graph, size = found.eyes.graph, found.across.length()
    unroll = with_normal(found.across / size * [1, -1])

    def rays(angles: Tensor) -> Tensor:
        """Return unit vectors (N, 3) in the frame's axes, for yaws and pitches (N, 2) in the crop's."""
        sines, cosines = graph("Sin", angles), graph("Cos", angles)
        level = cosines.take([1], 1)
        flat = graph("Concat", sines.take([0], 1) * level, sines.take([1], 1), axis=1) @ unroll
        return graph("Concat", flat, cosines.take([0], 1) * level, axis=1)

    def unrolled(angles: Tensor) -> Tensor:
        """Return a yaw and a pitch in the frame's axes, for those in the crop's."""
        ray = rays(angles.reshape(1, 2)).reshape(3)
        return graph.join(ray[[2, 0]].angle(), graph.join(ray[[2, 0]].length(), ray[1]).angle())

    log_sigmas, openness, logits = (
        found.eyes.take([output], 1)
        for output in (kernels.EYE_SIGMA, kernels.EYE_OPENNESS, kernels.EYE_LOGIT)
    )
    visible, is_open = (logits > 0).cast(), (openness > kernels.SHUT).cast()
    variances = graph("Exp", 2 * log_sigmas.clamp(-MOST_LOG_SIGMA, MOST_LOG_SIGMA))
    weights = visible * graph("Max", is_open, 1e-3) / variances * np.reshape(weighting, (2, 1))
    shares, angles = weights / weights.sum(), found.eyes.take([kernels.EYE_YAW, kernels.EYE_PITCH], 1)
    return CombinedGaze(
        direction=unrolled(shares.reshape(2) @ angles),
        sigma=(graph("Min", visible.sum(), 1) / weights.sum()) ** 0.5,
        openness=(visible * openness).sum() / visible.sum(),
        visible=visible.sum(),
        head=graph.join(unrolled(found.face[[0, 1]]), found.across.angle()),
        size=size,
        open=(visible * is_open).sum(),
        rays=rays(angles),
        shares=shares,
    )


def _across(places: Tensor, head_yaw: Operand) -> Tensor:
    """Return the vector (2,) in pixels from the left eye to the right, lengthened to undo the head's yaw."""
    graph = places.graph
    return (places[1] - places[0]) / graph("Max", graph("Cos", head_yaw), kernels.LEAST_COSINE)


def _standardised(crops: Tensor) -> Tensor:
    """Return the logarithm of each crop (N, 1, H, W), with zero mean and about unit variance."""
    graph, mean = crops.graph, crops.mean(2, 3)
    values = graph("Log", (crops + (FLOOR * mean + 1)) / (mean + 1))
    values = values - values.mean(2, 3)
    return values / graph("Sqrt", (values * values).mean(2, 3) + kernels.LEAST_VARIANCE)


def _features(trunk: Trunk, maps: Tensor) -> Tensor:
    """Return a convolutional trunk's features (N, F) for crops (N, 1, H, W)."""
    graph = maps.graph
    for weight, bias, stride in trunk.convolutions:
        maps = graph("Relu", graph("Conv", maps, weight, bias, pads=[1] * 4, strides=[stride] * 2))
    return graph("Relu", _affine(trunk.dense, graph("Flatten", maps)))


def _affine(layer: Layer, rows: Tensor) -> Tensor:
    """Return a dense layer's outputs for `rows`, without an activation."""
    return rows.graph("Gemm", rows, layer.weight, layer.bias, transB=1)
