"""This module labels FairFace's portraits with third-party networks, the *teachers*.

MediaPipe's face mesh places the landmarks, and Intel's two networks estimate the head's pose and the gaze.
They give two *readings*: one of the face and one of its mirror image. `pool.py` defines face sizes.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edgegaze.files import replacing

SHARD = 1500
"""Portraits per output file. Raising it takes more memory, and an interruption loses more work."""
PADDING = 56
"""Pixels of black border added before the mesh is fitted. Raising it makes the face smaller in the input."""
CORNERS = [[33, 133], [362, 263]]
"""The mesh's eye corners, from the picture's left to its right."""
FACE_BOX = 3.2
"""The side of the head-pose network's crop, in face sizes. Raising it shows more around the head."""
FACE_DROP = 0.35
"""Face sizes from between the eyes down to that crop's centre. Raising it moves the crop down."""
EYE_BOXES = (0.68, 0.76)
"""The side of the gaze network's eye crops, in face sizes. Each reading has its own, so that the two share
less of their error. Raising them shows more around the eye."""

Floats = NDArray[np.float32]


def square(image: NDArray[np.uint8], centre: Floats, across: Floats) -> Floats:
    """Return a teacher's input (3, 60, 60): the square of the BGR `image` about `centre`.

    Its top edge is the vector `across`. Both are x and y in pixels.
    """
    axes = np.array([[across[0], -across[1]], [across[1], across[0]]]) / 60
    matrix = np.column_stack([axes, centre - axes @ [29.5, 29.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(image, matrix, (60, 60), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return patch.transpose(2, 0, 1).astype(np.float32)


class Teachers:
    """MediaPipe's face mesh, and Intel's two networks, whose OpenVINO files are in `folder`."""

    def __init__(self, folder: Path) -> None:
        # OpenVINO reports its use to Intel if it can import this package, which it brings along.
        sys.modules["openvino_telemetry"] = None
        import mediapipe
        import openvino

        self.mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True)
        core, settings = openvino.Core(), {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
        models = []
        for name in ("head-pose-estimation-adas-0001", "gaze-estimation-adas-0002"):
            models.append(core.compile_model(folder / f"{name}.xml", "CPU", settings))
        self.head, self.gaze = models

    def landmarks(self, image: NDArray[np.uint8]) -> Floats | None:
        """Return the mesh (478, 3) of the face in a BGR `image`, in pixels, or None if there is none."""
        padded = cv2.copyMakeBorder(image, *[PADDING] * 4, cv2.BORDER_CONSTANT)
        faces = self.mesh.process(cv2.cvtColor(padded, cv2.COLOR_BGR2RGB)).multi_face_landmarks
        if not faces:
            return None
        points = np.array([(point.x, point.y, point.z) for point in faces[0].landmark], np.float32)
        return points * np.float32(padded.shape)[[1, 0, 1]] - np.float32([PADDING + 0.5, PADDING + 0.5, 0])

    def read(self, image: NDArray[np.uint8], points: Floats) -> Floats:
        """Return the two readings (2, 4) of the face whose mesh is `points` in a BGR `image`.

        Each has the head's yaw and pitch and then the gaze's, in radians, positive to the right and up. The
        second is mirrored back, so the two should agree.
        """
        eyes = points[CORNERS].mean(axis=1)
        line = eyes[1] - eyes[0]
        across = line[:2] * np.linalg.norm(line) / np.linalg.norm(line[:2])
        middle = eyes[:, :2].mean(axis=0) + FACE_DROP * np.array([-across[1], across[0]])
        face = square(cv2.blur(image, (3, 3)), middle, FACE_BOX * across)
        readings = []
        for side, box in zip((1, -1), EYE_BOXES, strict=True):
            angles = self.head(face[None, ..., ::side])
            yaw, pitch = angles["fc_y"].item(), angles["fc_p"].item()
            left, right = (square(image, eye[:2], box * across)[None, ..., ::side] for eye in eyes[::side])
            pose = np.float32([[yaw, pitch, 0]])
            x, y, z = self.gaze({"left_eye_image": left, "right_eye_image": right, "head_pose_angles": pose})[
                0
            ][0]
            gaze = side * np.arctan2(x, abs(z)), np.arctan2(y, np.hypot(x, z))
            readings.append([side * np.radians(yaw), -np.radians(pitch), *gaze])
        return np.array(readings, np.float32)


def label(fairface: Path, models: Path, work: Path) -> None:
    """Label the portraits under `fairface` with the networks in `models`, and save the results in `work`.

    Each labels-*.npz has "files", "points" and "readings" for the portraits in which a face was found. Files
    that exist are kept, so an interrupted job resumes.
    """
    teachers, paths = Teachers(models), sorted(fairface.rglob("*.jpg"))
    for start in range(0, len(paths), SHARD):
        target = work / f"labels-{start:05}.npz"
        if target.exists():
            continue
        # One network at a time, so that its weights stay in the cache.
        images = {path: cv2.imread(str(path)) for path in paths[start : start + SHARD]}
        meshes = {path: teachers.landmarks(image) for path, image in images.items()}
        found = {path: points for path, points in meshes.items() if points is not None}
        with replacing(target) as scratch:
            np.savez(
                scratch,
                files=[f"{path.parent.name}/{path.name}" for path in found],
                points=list(found.values()),
                readings=[teachers.read(images[path], points) for path, points in found.items()],
            )
        print(f"{target.name}: {len(found)} faces", flush=True)
