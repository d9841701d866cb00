"""This module loads the built-in detector's two networks, and makes plans for the kernels that run them.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.kernels.imaging.contrast import new_scratch
from edgegaze.kernels.imaging.sampling import new_canvas
from edgegaze.kernels.networks import detection
from edgegaze.kernels.networks.detection import CELL_OUTPUTS, COLUMNS, ROWS, STRIDE, DetectorPlan
from edgegaze.kernels.networks.network import FACE_OUTPUTS, FACE_SHAPE, READING_SIZE, NetworkPlan
from edgegaze.kernels.networks.schedule import Schedule, table
from edgegaze.kernels.networks.tiles import NARROWEST
from edgegaze.kernels.support.jit import aligned
from edgegaze.kernels.support.packing import Packed
from edgegaze.vision.layers import LayerReader
from edgegaze.vision.network import schedule_face

SHIPPED = Path(__file__).with_name("weights") / "detector.npz"
LEAST_SCORE = 2.0
"""The logit from which a detection is a face. Raising it gives fewer false faces, and fewer true ones."""


class DetectorNetwork:
    """The weights of the detector's proposal network, and of the network that checks each proposal.

    `arrays` holds them by name, in PyTorch's layouts. Raises a `ModelError` if they do not fit together. No
    model file holds these weights: every model is given the detector of the installed edgegaze.
    """

    def __init__(self, arrays: Mapping[str, ArrayLike]) -> None:
        layers, schedule = LayerReader(arrays), Schedule()
        convolutions = layers.convolutions("proposal")
        channels, count = len(convolutions[-1].bias), ROWS * COLUMNS // STRIDE**2
        steps, tile, maps = schedule.trunk(convolutions, (ROWS, COLUMNS), 1)
        cells, last = (
            schedule.block(1, count, NARROWEST),
            layers.layer("proposal_out", channels, outputs=CELL_OUTPUTS),
        )
        steps += schedule.dense(
            last, maps._replace(columns=count, channels=channels), cells, is_rectified=False
        )
        self._steps, self._layout = table(steps), (tile.start // 4, cells.start // 4)

        self.check = layers.trunk("check", FACE_SHAPE)
        self.check_out = layers.layer("check_out", len(self.check.dense.bias), outputs=FACE_OUTPUTS)
        steps, crop, outputs = schedule_face(schedule, self.check, self.check_out)
        self._check_steps, self._check_layout = table(steps), (0, crop.start // 4, 0, 0, outputs.start // 4)
        self._crop = [float(layers.take(f"check_{name}", (), np.float64)) for name in ("extent", "drop")]
        self._schedule, self._weights = schedule, schedule.weights()

    @staticmethod
    @cache
    def shipped() -> "DetectorNetwork":
        """Return the networks that come with edgegaze, which are loaded once."""
        with np.load(SHIPPED) as arrays:
            return DetectorNetwork(arrays)

    def plan(self, most_faces: int, least_score: float = LEAST_SCORE) -> Packed[DetectorPlan]:
        """Return a plan for the detection kernels of one thread. All plans share their weights.

        It has room for `most_faces` detections, and reports those whose logit is over `least_score`.
        """
        memory, nothing = self._schedule.memory(), np.zeros((0, 0), np.float32)
        canvas = new_canvas(COLUMNS, ROWS)._replace(is_rough=True)
        check = NetworkPlan(
            reading=np.zeros(READING_SIZE),
            eyes=nothing,
            features=nothing,
            eye_crops=nothing[None],
            face_crop=aligned(np.zeros(FACE_SHAPE, np.float32)),
            face_input=nothing.ravel(),
            face_extent=self._crop[0],
            face_drop=self._crop[1],
            is_face_crop_rough=True,
            eye_steps=self._check_steps[:0],
            face_steps=self._check_steps,
            weights=self._weights,
            memory=memory,
            layout=self._check_layout,
            canvas=canvas,
        )
        plan = DetectorPlan(
            search=np.zeros(1, detection.SEARCH),
            found=np.zeros(most_faces, detection.DETECTION),
            least_score=float(least_score),
            tile=aligned(np.zeros((ROWS, COLUMNS), np.float32)),
            contrast=new_scratch(ROWS, COLUMNS),
            steps=self._steps,
            weights=self._weights,
            memory=memory,
            layout=self._layout,
            canvas=canvas,
            check=Packed(check),
        )
        return Packed(plan)
