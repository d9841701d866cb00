"""Train the head-direction network on the head-pose pictures: python -m training.head

Every picture is shown many times, at other sizes, rolls and lights and on other backgrounds. Without that
the network learns the outline of a dark head on a light wall.
"""

from collections.abc import Collection
from functools import cache

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.audience.attention.head import WEIGHTS, load_network, network_inputs, save_network
from edgegaze.audience.faces.picture import Picture
from edgegaze.audience.faces.windows import CLOSE, FACE_HEIGHT, Window, detector_factory
from edgegaze.cli.progress import progress
from edgegaze.files import cache_folder
from edgegaze.kernels.head_direction import FEATURES, PATCH, TwoLayers, head_features
from edgegaze.vision.crops import Sampler
from training import pointing
from training.network import fit_network
from training.pointing import Portrait

CACHE = cache_folder() / "training"
"""Delete it after changing anything here."""
FACE_PER_SPACING = 2.8
UNITS = np.array([4.0, 6.0, 6.0, 0.08])
LIMITS = np.array([65, 55])
"""Poses beyond these are shown seldom, and only as "at least this far": their labels are the least exact."""
PITCH_GAIN = 0.9
"""A stranger's face adds an offset of its own to the pitch, so the best guess is nearer to level."""
MIRROR = np.array([-1, 1, -1, 1])


def restage(portrait: Portrait, rng: np.random.Generator) -> tuple[Bytes, float, float]:
    """A square picture with the face in its middle, the roll added to it, and its eye spacing."""
    grey, mask = pointing.layers(portrait)
    x, y, width, height = portrait.box
    outline = rng.random()
    if outline < 0.15:  # Hoods, hats and other hair hide the head's own outline.
        oval = ((x, y - 0.1 * height), (width * rng.uniform(1.15, 1.8), height * rng.uniform(1.4, 2)), 0)
        mask = cv2.ellipse(np.zeros_like(mask), oval, 255, -1)
    elif outline < 0.35:
        mask = np.full_like(mask, 255)

    spacing = float(np.exp(rng.uniform(np.log(7.5), np.log(28))))
    roll = rng.normal(0, 7) if rng.random() < 0.6 else rng.uniform(-40, 40)
    scale = spacing / pointing.eye_spacing(portrait.person, portrait.series)
    side = int(8 * spacing)
    small = cv2.resize(np.dstack([grey, mask]), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    front, cover = small[..., 0], small[..., 1]
    if rng.random() < 0.6:
        # Ten people's faces are stretched into more.
        linear = cv2.getRotationMatrix2D((0, 0), -roll, 1)[:, :2] @ np.diag([1, rng.uniform(0.92, 1.08)])
        move = np.column_stack([linear, side / 2 - linear @ (x * scale, y * scale)])
    else:
        roll, move = 0.0, np.array([[1, 0, side // 2 - int(x * scale)], [0, 1, side // 2 - int(y * scale)]])
    front, cover = (
        cv2.warpAffine(layer, move.astype(float), (side, side), flags=cv2.INTER_CUBIC)
        for layer in (front, cover)
    )

    light = pointing.side_light(
        front.shape, rng.normal(side / 2, 0.3 * spacing, 2), spacing * rng.uniform(0.5, 3),
        rng.uniform(0, 0.75) * (rng.random() < 0.6), rng.integers(2) * np.pi + rng.normal(0, 0.6),
    )  # fmt: skip
    lit = 255 * (front / np.float32(255)) ** np.exp(rng.normal(0, 0.3)) * light * rng.uniform(0.5, 1.3)
    plain = rng.random() < 0.4
    behind = 255 * rng.random() ** 2 if plain else pointing.clutter(front.shape, 1.5 * spacing, rng)
    image = pointing.blend(lit, cover, behind)
    if rng.random() < 0.25:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 0.9))
    noisy = pointing.to_bytes(image + rng.normal(0, 4 * rng.random() ** 2, image.shape))
    if rng.random() < 0.3:
        _, packed = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])
        noisy = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE), np.uint8)
    return noisy, roll, spacing


@cache
def examples(person: int) -> dict[str, Array]:
    """The patches, geometries and labels of one person's restaged pictures."""
    path = CACHE / f"head-examples-{person}.npz"
    if not path.exists():
        rng = np.random.default_rng(person)
        window, sampler = Window(CLOSE, detector_factory("yunet")()), Sampler(PATCH + 2, PATCH + 2)
        rows = []
        for portrait in (each for each in pointing.portraits() if each.person == person):
            for _ in range(30 if abs(portrait.pitch) <= 30 else 10):
                image, roll, spacing = restage(portrait, rng)
                middle = np.full(2, len(image) / 2)
                scale = FACE_HEIGHT / (FACE_PER_SPACING * spacing) * np.exp(rng.normal(0, 0.12))
                x, y = rng.normal(middle, 0.3 * spacing)
                for face in window.detect(Picture(image, plain=True), complex(x, y), scale):
                    if face.score > 0.5 and abs(face.centre - complex(*middle)) < 1.2 * spacing:
                        patch, geometry = network_inputs(sampler, image, face)
                        extra_roll = roll - np.degrees(geometry[10])
                        label = portrait.yaw, portrait.pitch, extra_roll, np.log(spacing / face.height)
                        rows.append((patch.astype(np.float16), geometry, label))
        CACHE.mkdir(parents=True, exist_ok=True)
        patches, geometries, labels = map(np.array, zip(*rows, strict=True))
        np.savez(path, patches=patches, geometries=geometries, labels=labels)
    return dict(np.load(path))


@cache
def table(person: int) -> tuple[Array, Array]:
    """The features and labels of a person's examples, then of their mirror images."""
    shown = examples(person)
    features = np.empty((2, len(shown["labels"]), FEATURES), np.float32)
    for row, (patch, geometry) in enumerate(zip(shown["patches"], shown["geometries"], strict=True)):
        for mirrored in (False, True):
            head_features(patch.astype(np.float32), geometry, mirrored, features[int(mirrored), row])
    return features.reshape(-1, FEATURES), np.concatenate([shown["labels"], shown["labels"] * MIRROR])


def people() -> list[int]:
    return sorted({portrait.person for portrait in pointing.portraits()})


def pitch_offsets(features: Array, pitches: Array, owners: Array) -> Array:
    """How far above their labels each person holds their head.

    Left in, these offsets teach the network to tell pitch by who is pictured. They show as the errors of a
    linear fit that is too stiff to tell people apart, which absorbs about a third of them.
    """
    rows = (features - features.mean(axis=0)) / features.std(axis=0)
    centred = pitches - pitches.mean()
    weights = np.linalg.solve(rows.T @ rows / len(rows) + 3 * np.eye(FEATURES), centred @ rows / len(rows))
    return np.asarray(1.5 * np.bincount(owners, rows @ weights - centred) / np.bincount(owners))


def train(without: Collection[int] = ()) -> TwoLayers:
    """A network that never saw the people in `without`."""
    path = CACHE / f"head-without-{'-'.join(map(str, sorted(without)))}.npz"
    if not path.exists():
        chosen = [person for person in people() if person not in without]
        tables = [table(person) for person in progress(chosen, "Restaging")]
        features, labels = map(np.concatenate, zip(*tables, strict=True))
        yaws, pitches = np.abs(labels[:, :2].T)
        owners = np.repeat(np.arange(len(tables)), [len(rows) for rows, _ in tables])
        usual = (yaws <= 60) & (pitches <= 30)
        labels[:, 1] += pitch_offsets(features[usual], labels[usual, 1], owners[usual])[owners]
        shares = np.where(pitches > 30, 0.1, np.where(yaws > 60, 0.4, 1))
        kept = np.random.default_rng(0).random(len(labels)) < shares
        labels[:, :2] = np.clip(labels[:, :2], -LIMITS, LIMITS) * (1, PITCH_GAIN)
        network = fit_network(features[kept], labels[kept], UNITS, hidden=96, epochs=10, dropout=0.15)
        save_network(path, network)
    return load_network(path)


if __name__ == "__main__":
    save_network(WEIGHTS, train())
    print(f"{WEIGHTS}: {WEIGHTS.stat().st_size / 1000:.0f} KB")
