"""This module renders pools of eyes and faces from the people of `edgegaze.synthetic`.

`pool.py` defines pools and patches.
"""

import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.synthetic import Head, Light, Person, Scene
from edgegaze.synthetic.scene import BEZEL
from training.gaze import pool

FIRST_SEED = 1000
"""The first person's seed. It is high, so that the people of the demonstration and the tests are never
trained on."""
VIEWS = 14
"""Pictures of each person. It must be even, since they are paired. Raising it makes the pools larger."""


def centred(yaw: float, pitch: float, distance: float) -> Head:
    """Return a head with this `yaw` and `pitch` in degrees, `distance` metres away on the camera's axis.

    Its eyes stay on that axis, so that its angles are from the line to the camera.
    """
    x, y, _ = Head(yaw=yaw, pitch=pitch).origin / 1000
    return Head(-x, -y, distance, yaw, pitch)


def shoot(
    scene: Scene, head: Head, gaze: Array, closed: float, rng: np.random.Generator
) -> tuple[Bytes, Bytes]:
    """Render `scene` in random light, and return the eyes' patches (2, h, w) and the face's (h, w).

    `gaze` is a yaw and pitch in radians, and `closed` runs from 0 for open lids to 1 for shut ones.
    """
    x, y, z = pool.direction(*gaze)
    reach = head.origin[2] / 1000 / max(z, 0.05)
    target = 0.5 - reach * x / scene.screen[0], (-reach * y - BEZEL) / scene.screen[1]
    light = Light(rng.uniform(0.6, 1.25), tuple(rng.normal([0, 15], [42, 25])), rng.uniform(0.12, 0.7))
    image = scene.render(target, head, closed=closed, light=light, seed=int(rng.integers(1 << 30)))
    eyes = scene.eye_centres(head)
    across = (eyes[1] - eyes[0]) / np.cos(np.radians(head.yaw))
    return pool.eye_patches(image, eyes, across), pool.face_patch(image, eyes, across)


def make(people: int, seed: int) -> tuple[pool.Pool, pool.Pool]:
    """Return the pools of eyes and of faces, with `VIEWS` pictures of each of `people` people."""
    rng, eyes, faces = np.random.default_rng(seed), [], []
    labels = np.zeros((people * VIEWS, 2), pool.EYE_LABELS)
    labels["marks"], labels["visible"] = np.nan, 1
    for person in range(people):
        scene = Scene(Person(FIRST_SEED + person), (240, 300), field_of_view=rng.uniform(19, 22), noise=0)
        for label in labels[person * VIEWS : (person + 1) * VIEWS]:
            head, within = pool.random_pose(rng)
            gaze = pool.angles(pool.rotation(*head) @ pool.direction(*within)).clip(-1.3, 1.3)
            closed = min(rng.uniform(0.1, 1.5), 1) if rng.random() < 0.14 else 0
            pair, face = shoot(scene, centred(*np.degrees(head), rng.uniform(0.55, 0.7)), gaze, closed, rng)
            eyes.append(pair)
            faces.append(face)
            label["gaze"], label["head"] = gaze * pool.MIRROR, head * pool.MIRROR
            label["openness"] = 1 - closed
    # A pair is the same eye in two views, as with the scanned eyes.
    patches, paired = (
        array.reshape(-1, 2, *array.shape[1:]).swapaxes(1, 2).reshape(array.shape)
        for array in (np.array(eyes), labels)
    )
    heads = labels["head"][:, 0].reshape(people, VIEWS, 2)
    return pool.Pool(patches, paired), pool.Pool(np.reshape(faces, (people, VIEWS, *pool.FACE_PATCH)), heads)
