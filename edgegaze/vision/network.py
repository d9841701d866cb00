"""This module loads and runs the network that reads the gaze, the head's pose and the eyelids of any face.

A *face size* is the distance that the eyes would be apart in a frontal view.
"""

import zlib
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.errors import InputError, ModelError
from edgegaze.kernels.imaging.sampling import new_canvas
from edgegaze.kernels.networks import network as kernels
from edgegaze.kernels.networks.network import EYE_OUTPUTS, EYE_SHAPE, FACE_OUTPUTS, FACE_SHAPE, NetworkPlan
from edgegaze.kernels.networks.schedule import Block, Layer, Schedule, table
from edgegaze.kernels.networks.tiles import NARROWEST, Step
from edgegaze.kernels.support.jit import aligned, bind
from edgegaze.kernels.support.packing import Packed
from edgegaze.vision.images import any_layout, checked
from edgegaze.vision.layers import LayerReader, Trunk

SHIPPED = Path(__file__).with_name("weights") / "gaze.npz"


class Network:
    """The weights of the eye network and the face network, rounded to float16.

    `arrays` holds them by name, in PyTorch's layouts. Raises a `ModelError` if they do not fit together.
    """

    def __init__(self, arrays: Mapping[str, ArrayLike]) -> None:
        layers = LayerReader(arrays)
        self.eye, self.face = layers.trunk("eye", EYE_SHAPE), layers.trunk("face", FACE_SHAPE)
        self.eye_hidden = layers.layer("eye_hidden", len(self.eye.dense.bias) + 2)
        self.eye_out = layers.layer("eye_out", len(self.eye_hidden.bias), outputs=EYE_OUTPUTS)
        self.face_out = layers.layer("face_out", len(self.face.dense.bias), outputs=FACE_OUTPUTS)
        self.face_extent = float(layers.take("face_extent", (), np.float64))
        self.face_drop = float(layers.take("face_drop", (), np.float64))
        self.is_face_crop_rough = not ("face_crop_is_fine" in arrays and layers.take("face_crop_is_fine", ()))
        if not (0 < self.face_extent <= 8 and abs(self.face_drop) <= 8):
            raise ModelError("the network's face crop does not lie on a face")
        self._arrays = layers.taken

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, ArrayLike]) -> "Network":
        """Return the network that gave these `arrays`. Other names among them are ignored."""
        return cls(arrays)

    @staticmethod
    @cache
    def shipped() -> "Network":
        """Return the network that comes with edgegaze, which is loaded once."""
        with np.load(SHIPPED) as arrays:
            return Network(arrays)

    def arrays(self) -> dict[str, Array]:
        """Return the read-only weights by name, as `from_arrays` takes them."""
        return dict(self._arrays)

    @property
    def features(self) -> int:
        """The number of features that describe one eye."""
        return len(self.eye.dense.bias)

    @cached_property
    def checksum(self) -> int:
        """The CRC-32 of the weights, by which a saved calibration knows them."""
        return zlib.crc32(b"".join(self._arrays[name].tobytes() for name in sorted(self._arrays)))

    def plan(self) -> NetworkPlan:
        """Return the buffers for the kernels of one thread. All of a network's plans share their weights."""
        schedule, eye_steps, face_steps, weights, layout = self._scheduled
        shapes = (2, EYE_OUTPUTS), (2, self.features), (2, *EYE_SHAPE), FACE_SHAPE
        eyes, features, eye_crops, face_crop = (aligned(np.zeros(shape, np.float32)) for shape in shapes)
        memory = schedule.memory()
        face_input = memory[layout[1] :][: (FACE_SHAPE[0] + 2) * (FACE_SHAPE[1] + 2)]
        return NetworkPlan(
            np.zeros(kernels.READING_SIZE), eyes, features, eye_crops, face_crop, face_input,
            self.face_extent, self.face_drop, self.is_face_crop_rough, eye_steps, face_steps, weights, memory,
            layout, new_canvas(*FACE_SHAPE),
        )  # fmt: skip

    @cached_property
    def _scheduled(self) -> tuple[Schedule, Array, Array, Array, Any]:
        """The schedule, both networks' steps, the weights, and the offsets of inputs and outputs."""
        schedule = Schedule()
        eye_steps, eye_inputs, maps = schedule.trunk(self.eye.convolutions, EYE_SHAPE, 2)
        features, hidden = (
            schedule.block(1, 2, self.features + 2),
            schedule.block(1, 2, len(self.eye_hidden.bias)),
        )
        eye_outputs = schedule.block(1, 2, NARROWEST)
        eye_steps += schedule.dense(self.eye.dense_for_kernels(), maps, features)
        eye_steps += schedule.dense(self.eye_hidden, features, hidden)
        eye_steps += schedule.dense(self.eye_out, hidden, eye_outputs, is_rectified=False)

        face_steps, face_inputs, face_outputs = schedule_face(schedule, self.face, self.face_out)
        layout = tuple(
            block.start // 4 for block in (eye_inputs, face_inputs, features, eye_outputs, face_outputs)
        )
        return (
            schedule,
            table(eye_steps),
            table(face_steps),
            schedule.weights(),
            layout,
        )


def schedule_face(schedule: Schedule, trunk: Trunk, last: Layer) -> tuple[list[Step], Block, Block]:
    """Add a face network, the `trunk` and its `last` layer, to `schedule`.

    Returns its steps, and the blocks of memory that hold its input and its outputs.
    """
    steps, inputs, maps = schedule.trunk(trunk.convolutions, FACE_SHAPE, 1)
    hidden, outputs = schedule.block(1, 1, len(trunk.dense.bias)), schedule.block(1, 1, NARROWEST)
    steps += schedule.dense(trunk.dense_for_kernels(), maps, hidden)
    return steps + schedule.dense(last, hidden, outputs, is_rectified=False), inputs, outputs


class Reading(NamedTuple):
    """The network's estimates for one face.

    Angles are radians from the line to the camera, positive to the picture's right, up and clockwise.
    """

    yaw: float
    pitch: float
    sigma: float
    """The gaze's standard deviation along each axis. With the gaze and openness, NaN if no eye is visible."""
    openness: float
    head_yaw: float
    head_pitch: float
    head_roll: float
    face_logit: float
    """Above 0 if this seems to be a face."""
    size: float
    """The distance that the eyes would be apart if the head faced the camera, in pixels."""
    shift: float
    """How far the last round moved an eye, in face sizes."""
    eyes: Array
    """(2, 2): the refined x and y of the eyes, in pixels, the picture's left first."""
    each_eye: Floats
    """(2, 7), by the `EYE_` indices of `kernels.networks.network`."""
    features: Floats
    """(2, F): the eye network's features of each eye."""


class FaceReader:
    """Runs `network`, by default the shipped one, on one face at a time, in one thread.

    It remembers nothing from one face to the next.
    """

    def __init__(self, network: Network | None = None) -> None:
        self.plan = (network or Network.shipped()).plan()
        self._packed = Packed(self.plan)
        self._kernels: dict[int, Any] = {}

    def read(self, image: Bytes, eyes: ArrayLike, rounds: int = 4, head_yaw: float = 0.0) -> Reading:
        """Return the network's reading of the face whose eyes are roughly at `eyes`.

        image: a uint8 grey or BGR frame
        eyes: (2, 2) or (4,), x and y in pixels of the eye on the picture's left, and then of the other
        rounds: how often the head and the eyes are read. Each round gives the next better places.
        head_yaw: a first guess, in radians

        Raises an `InputError` for a bad image, for numbers that are missing or not finite, or for no rounds.
        """
        image, plan, reading = checked(image), self.plan, self.plan.reading
        places = tuple(np.asarray(eyes, np.float64).ravel().tolist())
        if len(places) != 4 or not np.isfinite([*places, head_yaw]).all() or rounds < 1:
            raise InputError(
                "reading a face takes the eyes' places as four finite numbers, and a round or more"
            )
        if image.ndim not in self._kernels:
            self._kernels[image.ndim] = bind(
                kernels.settle, any_layout(image.ndim), places, self._packed, 0.0, rounds, False
            )
        reading[kernels.UPRIGHT_YAW] = head_yaw
        shift = self._kernels[image.ndim](image, places, self._packed, 0.0, rounds, False)
        yaw, pitch, sigma, openness, _, head_yaw, head_pitch, roll, logit, size, *_ = reading.tolist()
        arrays = reading[kernels.PLACES :].reshape(2, 2).copy(), plan.eyes.copy(), plan.features.copy()
        return Reading(yaw, pitch, sigma, openness, head_yaw, head_pitch, roll, logit, size, shift, *arrays)
