"""This module renders the pool of scanned eyes, whose labels are exact.

Each eye comes from UnityEyes' shape model (see `eye_shape.py`) and is set in the skin of a photograph.
`pool.py` defines pools, patches and units.
"""

from pathlib import Path

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from training.gaze import eye_render, eye_shape, pool
from training.gaze.eye_shape import CORNERS, RINGS, EyeModel, Person

SAMPLES = 2
"""Rendered pixels per pixel of the patch, along each side. Raising it aliases less, and is slower."""
PAIRS_EACH = 3
"""Pairs of views of each random person. Raising it gives fewer people in a pool of the same size."""
HELD_OUT_SKINS = 2
"""The number of scanned skins kept for the held-out rows. Raising it leaves fewer for training."""
WITH_SPECTACLES = 0.2
"""The share of people who are set in photographs with spectacles. Raising it gives more of them."""
PARALLAX = 0.05
"""Radians added to the head's yaw label. That yaw is measured from the line between the camera and the nose,
and this eye is beside that line. Raising it stands for a nearer camera."""
TO_MESH_CENTRE = np.array([-1.1, 0.65, 0])
"""Millimetres from the middle of the eye's corners to the patch's centre. With this offset, the mean iris and
lids lie where MediaPipe's face mesh puts them in real faces."""


def random_lamps(rng: np.random.Generator) -> tuple[Array, Array]:
    """Return `draw_region`'s lamps (6, 4) and glints (6, 5) for a key lamp, a screen and four fills."""
    places = [rng.normal([0, 0.45], [0.75, 0.5]), rng.normal([0, -0.2], 0.25)]
    places += list(rng.normal([[-0.9, 0.1], [0.9, 0.1], [0, 0.9], [0, -0.6]], 0.25))
    directions = np.array([pool.direction(*np.clip(place, -1.45, 1.45)) for place in places]) * [1, -1, 1]
    powers = np.array([3, 1.2, 0.5, 0.5, 0.8, 0.3]) * (0.04 + rng.random(6) ** 2)
    powers /= powers @ (0.2 + directions[:, 2])
    halves = 0.04 + 0.3 * rng.random((6, 2)) ** 2
    brightness = np.minimum(0.012 * powers / halves.prod(axis=1), 1.5) * rng.random(6) ** 2
    return np.column_stack([directions, powers]), np.column_stack([directions[:, :2], halves, brightness])


def render(
    model: EyeModel, person: Person, head: Array, within: Array, closed: float, rng: np.random.Generator
) -> tuple[Bytes, Floats, tuple[object, ...]]:
    """Return an eye's patch (h, w), the share (h, w) of each pixel that is drawn, and its labels.

    head: the head's yaw and pitch
    within: the eye's yaw and pitch relative to the head
    closed: from 0 for open to 1 for shut

    The labels are a tuple in the order of `EYE_LABELS`.
    """
    vertices = eye_shape.posed(person, within, closed, rng)
    turn = pool.rotation(*head)
    density = SAMPLES * pool.EYE_DENSITY / person.size
    view = turn * np.array([[1], [-1], [1]])
    edge = vertices[RINGS[0]]
    centre = view @ (edge[CORNERS].mean(axis=0) + TO_MESH_CENTRE) * [1, 1, 0]
    rows, columns = (SAMPLES * side for side in pool.EYE_PATCH)
    origin = np.array([columns - 1, rows - 1, 0]) / 2 - density * centre
    axes = view @ pool.rotation(*(within + person.kappa))

    lowered = np.float32(np.clip(closed - 1.3 * within[1], 0, 1) ** 1.5)
    skin = person.skins[0] + lowered * (person.skins[1] - person.skins[0])
    tone = float(skin[::16, ::16].mean())
    picture = np.full((rows, columns), tone * np.exp(rng.normal(-0.4, 0.5)), np.float32)
    depth, opening = eye_render.draw_region(
        model.surface(vertices) @ view.T * density + origin,
        model.triangles,
        model.places,
        (1 - (0.25 + 0.7 * person.lashes[4]) * model.lash_line) * (1 - person.lashes[5] * model.crease),
        skin,
        (origin[0], origin[1], density, person.iris),
        axes,
        person.eyeball,
        *random_lamps(rng),
        0.12 * rng.random() ** 2,
        picture,
    )
    # The lids and lashes keep the room's light from the rim of the eyeball, most of all from its top.
    reach = rng.uniform(0.5, 2) * density
    exposure = np.roll(cv2.GaussianBlur(opening, (0, 0), reach), round(0.6 * reach), axis=0)
    picture *= 1 - opening * (1 - exposure) * np.float32(rng.uniform(0.1, 1))
    hairs = eye_shape.lashes(person, vertices, rng) @ view.T * density + origin
    eye_render.draw_lashes(hairs, person.lashes[1], depth, picture)
    small = cv2.resize(picture, pool.EYE_PATCH[::-1], interpolation=cv2.INTER_AREA)
    exposed = small * np.float32(rng.uniform(0.13, 0.4) / small[16:48, 16:68].mean())

    upper, lower = edge[5:7].mean(axis=0), edge[14:16].mean(axis=0)
    iris = 10.3 * axes[:2, 2] - centre[:2]
    marks = np.array([*iris, view[1] @ upper - centre[1], view[1] @ lower - centre[1]]) / person.size
    gaze = pool.angles(turn @ pool.direction(*within))
    openness = pool.openness_of((upper[1] - lower[1]) / person.size, within[1])
    image = cv2.convertScaleAbs(cv2.pow(exposed, 1 / 2.2), alpha=255)
    covered = cv2.erode(np.float32(depth[::SAMPLES, ::SAMPLES] > eye_render.FAR), np.ones((3, 3)))
    covered = cv2.blur(
        np.maximum(covered, cv2.dilate(opening[::SAMPLES, ::SAMPLES], np.ones((7, 7)))), (3, 3)
    )
    label = gaze, 0, head + np.array([PARALLAX, 0]), openness, marks, 1 if head[0] > -0.95 else np.nan, 0
    return np.asarray(image), np.asarray(covered), label


class Surroundings:
    """Sharp photographs of eyes, which lend their brows, spectacles, noses and hair to rendered ones.

    They are those in the pool `photographs` that surely have spectacles, or surely have none, as
    `has_spectacles` says.
    """

    def __init__(self, photographs: pool.Pool, *, has_spectacles: bool) -> None:
        labels, self._has_spectacles = photographs.labels, has_spectacles
        is_wanted = (labels["visible"] == 1) & (labels["spectacles"] == has_spectacles)
        chosen = np.flatnonzero((photographs.sharpness() > 0.5) & is_wanted.all(axis=1))
        self._patches = photographs.patches[chosen].reshape(-1, *pool.EYE_PATCH)
        self._heads = photographs.labels["head"][chosen].reshape(-1, 2)
        self._down, self._across = np.indices(pool.EYE_PATCH, np.float32) / pool.EYE_DENSITY
        self._down, self._across = self._down - self._down.mean(), self._across - self._across.mean()

    def around(self, eye: Bytes, covered: Floats, head: Array, rng: np.random.Generator) -> Bytes:
        """Return the rendered patch `eye`, blended into a photograph whose pose is near `head`.

        `covered` is the mask from `render`. The photograph shows wherever that is 0. With spectacles, and
        half the time without, it also replaces all but an oval around the lids.
        """
        candidates = rng.integers(len(self._heads), size=200)
        photograph = self._patches[candidates[np.abs(self._heads[candidates] - head).sum(axis=1).argmin()]]
        wide, high = rng.uniform([0.27, 0.13], [0.29, 0.15] if self._has_spectacles else [0.33, 0.2])
        radius = np.hypot(self._across / (wide * np.cos(head[0]) ** 0.7), (self._down + 0.025) / high)
        own, other = (np.log1p(image, dtype=np.float32) for image in (eye, photograph))
        # The rendered eye takes on the photograph's light, as the ring of skin that they share shows it.
        ring = covered * np.exp(-(((radius - 1.2) / 0.25) ** 2)) + 1e-3
        shift = cv2.blur(ring * (other - own), (41, 41)) / cv2.blur(ring, (41, 41))
        share = covered * (
            np.clip((1.35 - radius) / 0.4, 0, 1) if self._has_spectacles or rng.random() < 0.5 else 1
        )
        mixed = np.expm1(other + share * (own + np.minimum(shift, 0.5) - other))
        return np.asarray(cv2.convertScaleAbs(mixed * min(130 / mixed.mean(), 2)))


def make(unityeyes: Path, photographs: pool.Pool, pairs: int, seed: int) -> pool.Pool:
    """Return a pool of `pairs` rows, each of which is one eye in two views.

    `unityeyes` is a copy of UnityEyes2, and `photographs` is the pool of real eyes that supplies the
    surroundings.
    """
    model, rng = EyeModel(unityeyes), np.random.default_rng(seed)
    surroundings = [Surroundings(photographs.part(held_out=False), has_spectacles=b) for b in (False, True)]
    patches = np.empty((pairs, 2, *pool.EYE_PATCH), np.uint8)
    labels = np.empty((pairs, 2), pool.EYE_LABELS)
    for pair in range(pairs):
        if pair % PAIRS_EACH == 0:
            skins = range(4, 4 + HELD_OUT_SKINS)  # The last woman and the first man.
            if pair >= pool.HELD_OUT * pairs:
                skins = [skin for skin in range(len(model.skins)) if skin not in skins]
            person, has_spectacles = model.person(rng, skins), rng.random() < WITH_SPECTACLES
        for view in range(2):
            closed = min(rng.uniform(0.1, 1.6), 1) if rng.random() < 0.14 else 0
            head, within = pool.random_pose(rng)
            eye, covered, labels[pair, view] = render(model, person, head, within, closed, rng)
            patches[pair, view] = surroundings[has_spectacles].around(eye, covered, head, rng)
        labels["spectacles"][pair] = has_spectacles
    return pool.Pool(patches, labels)
