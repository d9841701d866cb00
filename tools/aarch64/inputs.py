"""This script writes the inputs that both the host and the emulated CPU are given.

They go in the current folder: METHOD.gaze, a model of each method; and inputs.npz, with synthetic frames, the
eyes' positions, eye patches, and each method's feature vectors.
"""

from typing import Any

import numpy as np

import edgegaze
from edgegaze.kernels.appearance.eyes import EYE_WIDTH
from edgegaze.personal.model import METHODS
from edgegaze.synthetic import Scene, calibration_shots, grid_targets, performance

scene = Scene()
shots = list(calibration_shots(scene, grid_targets(), 1))
frames = np.array([shot.image for shot in performance(scene, 2.5, 10)])
inputs: dict[str, Any] = {"frames": frames}
for method in METHODS:
    model = edgegaze.fit((s.image for s in shots), [s.target for s in shots], method, detector="built-in")
    model.save(f"{method}.gaze")
    tracker = edgegaze.Tracker(model, "built-in")
    crops = np.array([tracker.crops[0].copy() for frame in frames if tracker.update(frame).status == "ok"])
    inputs[method] = np.pad(
        model.crop.normalised(crops), [(0, 0), (0, model.layout.head.stop - model.crop.pixels)]
    )

left, right = inputs["places"] = scene.eye_centres()
(x, y), half = left.astype(int), int(EYE_WIDTH * (right[0] - left[0]) / 2)
inputs["eyes"] = frames[:, y - half // 2 : y + half // 2, x - half : x + half].astype(np.float32)
np.savez("inputs.npz", **inputs)
