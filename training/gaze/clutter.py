"""This module makes the pools of things that are not faces, and of faces that only YuNet can place.

`pool.py` defines pools and patches. `fairface` is the folder of FairFace's portraits, and the *mesh* is
MediaPipe's face mesh.
"""

from pathlib import Path

import cv2
import numpy as np

from edgegaze.arrays import Array
from edgegaze.vision.detectors import YuNet
from training import pointing
from training.gaze import pool
from training.gaze.fairface import read_labels
from training.gaze.scenes import SIZE, Scenes, described


def hair(rng: np.random.Generator) -> Array:
    """Return a drawn patch with no face: an oval of straight hair, curly hair or skin, on a neck."""
    noise = rng.normal(0, 1, pool.FACE_PATCH).astype(np.float32)
    across = rng.uniform(0.5, 3)
    strands = cv2.GaussianBlur(noise, (0, 0), across, sigmaY=across * rng.choice([1, 5]))
    texture = 200 * rng.uniform(0.25, 1) ** 2 * np.exp(rng.uniform(0.05, 0.5) * strands / strands.std())
    picture = pointing.clutter(pool.FACE_PATCH, 50, rng, 15).astype(np.float32)
    cv2.rectangle(picture, (30, 60), (66, 96), rng.uniform(40, 200), -1)
    outline = (rng.normal([48, 36], 7).tolist(), rng.uniform([50, 60], [90, 110]).tolist(), rng.normal(0, 15))
    return pointing.blend(
        texture, cv2.ellipse(np.zeros(pool.FACE_PATCH, np.uint8), outline, 255, -1), picture
    )


def photograph_part(path: Path, rng: np.random.Generator) -> Array:
    """Return a patch of the portrait at `path`, at any angle, too small or off-centre to hold the face."""
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    bearing, turn = rng.uniform(0, 2 * np.pi, 2)
    centre = np.array([112, 105]) + rng.uniform(60, 100) * np.array([np.cos(bearing), np.sin(bearing)])
    across = rng.uniform(18, 42) * np.array([np.cos(turn), np.sin(turn)])
    padded = cv2.copyMakeBorder(image, *[40] * 4, cv2.BORDER_REFLECT)
    return pool.patch(padded, centre + 40, across, pool.FACE_PATCH, pool.FACE_DENSITY)


def patch_at(image: Array, x: float, y: float, size: float, roll: float) -> Array:
    """Return the face patch of `image` with centre `x`, `y` and face `size` in pixels, `roll` in radians."""
    reach = int(2.3 * size) + 2
    left, top = max(int(x) - reach, 0), max(int(y) - reach, 0)
    # Blurring the whole photograph for each of its patches would take far longer than cutting them.
    near = image[min(top, len(image) - 1) : top + 2 * reach, min(left, image.shape[1] - 1) : left + 2 * reach]
    across = size * np.array([np.cos(roll), np.sin(roll)])
    return pool.patch(near, np.array([x - left, y - top]), across, pool.FACE_PATCH, pool.FACE_DENSITY)


def unlabelled(patches: list[Array]) -> pool.Pool:
    """Return a pool with one view of each of `patches`, and unknown poses."""
    return pool.Pool(np.array(patches)[:, None], np.full((len(patches), 1, 2), np.nan, np.float32))


def make(fairface: Path, scenes: Scenes, count: int, seed: int) -> pool.Pool:
    """Return a pool of `count` patches without a face.

    An eighth are drawn shapes, an eighth drawn hair, a quarter the edges of portraits, and half are parts of
    those `scenes` that show no face.
    """
    rng, paths, patches = np.random.default_rng(seed), sorted(fairface.rglob("*.jpg")), []
    for row in range(count):
        if row % 8 == 0:
            picture = pointing.clutter(pool.FACE_PATCH, rng.uniform(10, 70), rng, int(rng.integers(1, 50)))
        elif row % 8 == 1:
            picture = hair(rng)
        elif row % 8 < 4:
            picture = photograph_part(paths[row * len(paths) // count], rng)
        else:
            picture = scenes.background(pool.FACE_PATCH, rng)
        patches.append(pointing.to_bytes(picture))
    return unlabelled(patches)


def rough_faces(fairface: Path, work: Path, scenes: Scenes) -> pool.Pool:
    """Return an unlabelled pool of the faces that YuNet places and the mesh does not.

    They are the portraits that have no mesh in `work`, mostly profiles, and the sure faces in `scenes`.
    """
    detector, known, patches = YuNet(), set(read_labels(work)[0]), []
    for path in sorted(fairface.rglob("*.jpg")):
        if f"{path.parent.name}/{path.name}" not in known:
            image = cv2.imread(str(path))
            small = cv2.resize(image, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
            if faces := detector.detect(cv2.copyMakeBorder(small, *[26] * 4, cv2.BORDER_CONSTANT)):
                x, y, size, roll, _ = described(max(faces, key=lambda face: face.height))
                grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
                patches.append(patch_at(grey, 3 * (x - 26) + 1, 3 * (y - 26) + 1, 3 * size, roll))
    for scene in scenes:
        patches += [patch_at(scene.image, *face[:4]) for face in scene.faces[scene.is_sure] if face[SIZE] > 6]
    return unlabelled(patches)
