"""This script runs the kernels on what inputs.py wrote, and saves their results for check.py.

Usage: answers.py NAME. It writes the results to NAME.npz, and the path of Numba's cache to NAME.folder.
"""

import platform
import sys
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba import config

import edgegaze
from edgegaze.kernels.appearance.eyes import EYE_WIDTH, IRIS_RADIUS
from edgegaze.kernels.imaging.sampling import cut, new_canvas
from edgegaze.kernels.pupil import locate_pupil, pupil_scratch
from edgegaze.kernels.support.cache_folders import cache_folder
from edgegaze.personal.model import METHODS
from edgegaze.vision.network import FaceReader

name, inputs = sys.argv[1], np.load("inputs.npz")
print(f"{name}: {platform.machine()}, compiling for {config.CPU_NAME or get_host_cpu_name()}", flush=True)
answers: dict[str, Any] = {}

tracker = edgegaze.Tracker(edgegaze.load("kernel.gaze"), "built-in")
gazes, crops = zip(
    *((tracker.update(frame), tracker.crops.copy()) for frame in inputs["frames"]), strict=True
)
answers["tracker: gaze"] = [gaze[:2] for gaze in gazes]
answers["tracker: eye places"] = [gaze.eyes or [np.nan] * 4 for gaze in gazes]
answers["tracker: crops"] = crops

tracker = edgegaze.Tracker(edgegaze.load("network.gaze"), "built-in")
answers["tracker: default gaze"] = [tracker.update(frame)[:2] for frame in inputs["frames"]]

for method in METHODS:
    answers[f"estimator: {method}"] = (
        edgegaze.load(f"{method}.gaze").estimators["left"].predict(inputs[method])
    )

readings = [FaceReader().read(frame, inputs["places"]) for frame in inputs["frames"]]
answers["network: features"] = [reading.features for reading in readings]
answers["network: eyes"] = [reading.each_eye for reading in readings]
answers["network: directions"] = [reading[:7] for reading in readings]

answers["colour crops"] = np.zeros((3, 20, 32), np.float32)
colour = np.dstack([inputs["frames"][0], inputs["frames"][1, ::-1], inputs["frames"][2, :, ::-1]])
for width, crop in zip((70.0, 150.0, 300.0), answers["colour crops"], strict=True):
    cut(colour, (320.0, 240.0), (width, 0.0), (0.0, 0.6 * width), new_canvas(32, 32), crop)

eyes = np.ascontiguousarray(inputs["eyes"])
radius = IRIS_RADIUS / EYE_WIDTH * eyes.shape[2]
answers["pupil"] = np.zeros((len(eyes), 2), np.float32)
for eye, place in zip(eyes, answers["pupil"], strict=True):
    locate_pupil(eye, radius, pupil_scratch(*eye.shape, radius), place)

every = edgegaze.MultiTracker()
faces = [every.update(frame, number / 10) for number, frame in enumerate(inputs["frames"])]
answers["every face: eye places"] = [face.eyes for (face,) in faces]

np.savez(f"{name}.npz", **answers)
Path(f"{name}.folder").write_text(str(cache_folder()))
