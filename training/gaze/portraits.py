"""This module makes the pool of heads that are turned too far for MediaPipe's face mesh.

They come from the Pointing'04 pictures (see `training/pointing.py`). `pool.py` defines pools.
"""

import numpy as np

from edgegaze.vision.detectors import YuNet
from training import pointing
from training.gaze import pool

GAIN = np.array([0.92, 0.78])
"""The share of the nominal yaw and pitch that a head really turns: people who are asked to point their head
at a mark stop short of it. Raising it enlarges the labels."""
LIMITS = np.array([85, 60])
"""Degrees at which the yaw and pitch labels are clipped. Raising them allows more extreme labels."""


def make(seed: int) -> pool.Pool:
    """Return a pool of the training people's faces that are turned beyond 45° of yaw or 30° of pitch.

    Each has three views in one pose: before its own wall, a plain grey, and drawn clutter.
    """
    rng, detector = np.random.default_rng(seed), YuNet()
    patches, poses = [], []
    for portrait in pointing.portraits():
        is_usual = abs(portrait.yaw) <= 45 and abs(portrait.pitch) <= 30
        if is_usual or portrait.person in pointing.held_out_people():
            continue
        grey, mask = pointing.layers(portrait)
        x, y, _, height = portrait.box
        left, top = max(int(x) - 96, 0), max(int(y) - 96, 0)
        faces = detector.detect(np.ascontiguousarray(grey[top : top + 192, left : left + 192]))
        if not faces:
            continue
        eyes = max(faces, key=lambda face: face.score).points[:2] + np.array([left, top])
        line = eyes[1] - eyes[0] if abs(portrait.yaw) <= 45 else np.array([1, 0])
        across = line / np.hypot(*line) * pointing.eye_spacing(portrait.person, portrait.series)
        walls = grey, rng.uniform(0, 160), pointing.clutter(grey.shape, 0.5 * height, rng, 80)
        pictures = (pointing.to_bytes(pointing.blend(grey, mask, wall)) for wall in walls)
        patches.append([pool.face_patch(picture, eyes, across) for picture in pictures])
        poses.append([(portrait.yaw, portrait.pitch)] * len(walls))
    labels = np.radians(np.clip(np.array(poses) * GAIN, -LIMITS, LIMITS), dtype=np.float32)
    return pool.Pool(np.array(patches), labels)
