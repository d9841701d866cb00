"""This module cuts the networks' training inputs from patches, with random degradation and misplacement.

Each patch is first shrunk to what a camera at some distance would record, and the crop is cut from that with
the tracker's own kernel. `pool.py` defines patches and face sizes.

*Harshness* is the strength of the augmentation: 1 for training, and 0 for clean, well-placed crops. *Density*
is pixels per face size. `grain` is a long table of standard normal noise, and `canvas` is scratch for `cut`.
"""

import numpy as np
from numpy.random import normal, random, uniform

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.kernels.imaging.sampling import Canvas, cut
from edgegaze.kernels.networks.network import EYE_HEIGHT, EYE_WIDTH, LEAST_COSINE
from training.gaze import effects
from training.gaze.eye_render import compiled
from training.gaze.pool import EYE_DENSITY, FACE_DENSITY, FACE_DROP

FACE_EXTENT = 2.0
"""The face crop's side in face sizes. Raising it shows more of the head, in less detail."""
GAZE, NOISE, HEAD, OPENNESS, MARKS, VISIBLE, SPECTACLES, OFFSET, EYE_COLUMNS = 0, 2, 3, 5, 6, 10, 11, 12, 14
"""The columns of an eye's targets: its `EYE_LABELS`, then the x and y from the crop's centre to the eye's, in
face sizes."""
POSE, IS_FACE, FIT, FACE_COLUMNS = 0, 2, 3, 7
"""The columns of a face's targets: yaw and pitch; 1 for a face or else 0; and the fit. The fit is the
correction that would place the crop rightly: x and y in face sizes, log scale, and roll in radians."""
BLURRED = 0.26
"""The share of photographed eyes that are shrunk as if seen from afar. Raising it trains on more
low-resolution eyes."""
BLURRED_RENDERS = 0.45
"""The share of rendered eyes that are shrunk so. It is higher because photographs bring a blur of their own.
Raising it trains on more low-resolution eyes."""
SMALLEST = 8.5
"""The least density of an eye seen from afar. Raising it leaves out the most distant faces."""
SHARP = 42.0
"""The density that divides distant eyes from near ones. Raising it makes both sharper."""
UPWARD_TILT = 2.2
"""The rise in the log chance of shrinking an eye, per radian of its gaze's pitch. The less an eye shows, the
nearer the network's answer falls to the mean of all eyes that look like it, and most people look down.
Raising it shrinks more upward gazes, and so lifts that mean."""
TO_CORNEA = 0.014
"""Metres from a spectacle lens to the cornea. Raising it makes a lens change the eye's apparent size more."""
TO_PIVOT = 0.027
"""Metres from a spectacle lens to the eye's centre of rotation. Raising it makes a lens change the eye's
apparent turns more."""
UNKNOWN = 1e3
"""Stands for NaN, which code compiled with `fastmath` cannot test for."""


@compiled
def seed(number: int) -> None:
    """Seed Numba's random generator, which is separate from NumPy's, with `number`."""
    np.random.seed(number)


@compiled
def standardise(crop: Floats) -> None:
    """Scale `crop` (h, w) in place as the network expects: log brightness, with mean 0 and variance 1."""
    mean = crop.mean()
    values = crop.reshape(-1)
    for i in range(len(values)):
        values[i] = np.log((values[i] + np.float32(0.1 * mean + 1)) / np.float32(mean + 1))
    values -= values.mean()
    values /= np.sqrt((values * values).mean() + np.float32(1e-4))


@compiled
def _shrink(patch: Bytes, x: float, y: float, step: float, shape: tuple[int, int], canvas: Canvas) -> Floats:
    """Return `patch` resampled to `shape`, centred x, y pixels from its middle, at `step` pixels each."""
    picture = np.empty(shape, np.float32)
    centre = (patch.shape[1] - 1) / 2 + x, (patch.shape[0] - 1) / 2 + y
    cut(patch, centre, (step * shape[1], 0.0), (0.0, step * shape[0]), canvas, picture)
    return picture


@compiled
def _finish(frame: Bytes, width: float, height: float, roll: float, canvas: Canvas, out: Floats) -> None:
    """Cut `out` from the middle of `frame`, and standardise it. Sizes are pixels, and `roll` radians."""
    cos, sin = np.cos(roll), np.sin(roll)
    centre = (frame.shape[1] - 1) / 2, (frame.shape[0] - 1) / 2
    cut(frame, centre, (width * cos, width * sin), (-height * sin, height * cos), canvas, out)
    standardise(out)


@compiled
def _turn(target: Floats, column: int, angle: float) -> None:
    """Rotate `target[column : column + 2]` in place by `angle` radians from x toward y, if it is known."""
    x, y = target[column], target[column + 1]
    if x < UNKNOWN:
        target[column], target[column + 1] = (
            x * np.cos(angle) - y * np.sin(angle),
            x * np.sin(angle) + y * np.cos(angle),
        )


@compiled
def eye_crops(
    patches: Bytes,
    rows: Array,
    targets: Floats,
    others: Bytes,
    things: Bytes,
    harshness: float,
    is_rendered: bool,
    grain: Floats,
    canvas: Canvas,
    out: Floats,
) -> None:
    """Fill `out` (N, h, w) with eye crops of `patches[rows]`, and change `targets` in place to match.

    targets: (N, EYE_COLUMNS), holding the patches' labels, with `UNKNOWN` for NaN
    others: face patches, whose parts away from the eyes serve as negatives
    things: patches without a face, which serve as negatives and as occluders
    is_rendered: whether the patches are renders rather than photographs

    Rows come in pairs, which get the same simulated lens. A photograph that shows spectacles gets none,
    because its real lens has already had its effect.
    """
    is_drawn, dioptres = False, 0.0
    for i in range(len(rows)):
        patch, target = patches[rows[i]], targets[i]
        if i % 2 == 0:
            # Few photographs show shut eyes behind spectacles, where a rim is easily taken for a lid.
            share = 0.45 if min(target[OPENNESS], targets[i + 1, OPENNESS]) < 0.4 else 0.22
            is_drawn = target[SPECTACLES] < 0.3 and random() < share * harshness
            has_lens = is_drawn or (is_rendered and target[SPECTACLES] > 0 and harshness > 0)
            dioptres = min(max(normal(-3.2, 3.2), -11), 3) if has_lens else 0.0
        for column in (GAZE, GAZE + 1, HEAD, HEAD + 1):
            target[column] *= 1 - TO_PIVOT * dioptres
        tilt = np.exp(UPWARD_TILT * min(target[GAZE + 1] + 0.05, 0.3)) if target[GAZE] < UNKNOWN / 2 else 1.0
        near = random() > (BLURRED_RENDERS if is_rendered else BLURRED) * harshness * tilt
        density = uniform(SHARP, EYE_DENSITY) if near else SHARP * (SMALLEST / SHARP) ** (random() ** 1.1)
        is_shut, is_hidden = target[OPENNESS] < 0.1, target[VISIBLE] == 0
        if random() < harshness * (0.4 if is_shut else 0.06):
            patch = effects.squinting(patch, EYE_DENSITY, is_shut)
        # With no iris to hold it, a crop wanders, and must not find an eye in a brow or a rim.
        spread = harshness * (0.014 if random() < (0.45 if is_shut or is_hidden else 0.78) else 0.085)
        spread = np.hypot(spread, harshness * 0.25 / density)
        x, y = min(max(normal(0, spread), -0.22), 0.22), min(max(normal(0, spread), -0.2), 0.2)
        # Past 60 degrees of yaw the tracker underrates the face's size.
        zoom = np.exp(normal(0, harshness * (0.03 + 0.09 * target[HEAD] ** 2 + 0.6 * spread)))
        zoom *= 1 - TO_CORNEA * dioptres
        roll = normal(0, harshness * 0.02 + 0.6 * spread)
        width, height = EYE_WIDTH * zoom * density, EYE_HEIGHT * zoom * density
        shape = int(height + abs(roll) * width) + 3, int(width + abs(roll) * height) + 3
        other, choice = others[int(random() * len(others))], random() / max(harshness, 1e-9)
        thing = things[int(random() * len(things))]
        target[OFFSET], target[OFFSET + 1] = -x, -y
        # One random number picks the augmentation. Below 0.035 the crop shows no eye. Then come a straight
        # occluder (to 0.08), glare (to 0.084), a blot (0.096 to 0.135) and, either side of that, dark lenses.
        # A negative `edge` marks an eye that is covered.
        if choice < 0.035:
            other_x, other_y = uniform(-1.4, 1.4), normal(-0.2, 0.3)  # Temples, ears and brows come first.
            while abs(other_x) < 0.85 and abs(other_y + FACE_DROP) < 0.3:
                other_x, other_y = uniform(-1.3, 1.3), uniform(-1.2, 1.3)
            step = FACE_DENSITY / density * uniform(0.8, 1.3)
            if choice < 0.012:  # Where a false face has its eye.
                other, other_x, other_y = thing, normal(-0.5, 0.1), normal(-FACE_DROP, 0.1)
            elif choice < 0.018:  # A nostril.
                other_x, other_y, step = normal(0.15, 0.06), normal(0.4, 0.08), step * uniform(0.35, 0.7)
            picture = _shrink(other, other_x * FACE_DENSITY, other_y * FACE_DENSITY, step, shape, canvas)
        else:
            picture = _shrink(patch, x * EYE_DENSITY, y * EYE_DENSITY, EYE_DENSITY / density, shape, canvas)
        level, edge, is_dark = picture.mean() + 1, 1.0, 0.084 <= choice < 0.096 or 0.135 <= choice < 0.16
        if is_dark or is_drawn:
            effects.spectacles(picture, density, -x, -y, target[HEAD : HEAD + 2], level, is_dark)
        if is_dark or is_drawn or random() < 0.6 * harshness * target[SPECTACLES]:
            effects.reflections(picture, density, -x, -y, level)
        if 0.035 <= choice < 0.08:
            edge = uniform(-0.45, -0.12) if choice < 0.057 else uniform(0.12, 0.3)
            effects.cover(picture, density, edge, other[-40:], level)
        elif 0.08 <= choice < 0.084:
            effects.glare(picture, density, -x, -y, uniform(0.22, 0.35), level * uniform(4, 8))
            edge = -1.0
        elif 0.096 <= choice < 0.135:
            step = FACE_DENSITY / density * np.exp(uniform(0, 1.2))
            cover = _shrink(thing if choice < 0.127 else other[-44:], normal(0, 8), 0.0, step, shape, canvas)
            if choice < 0.109:  # Beside the eye, it must change nothing.
                bearing, radius = uniform(0, 2 * np.pi), uniform(0.15, 0.3)
                cover_x, cover_y = (1.6 * radius + 0.27) * np.cos(bearing), (radius + 0.2) * np.sin(bearing)
            else:
                cover_x, cover_y, radius, edge = normal(0, 0.04), normal(0, 0.04), uniform(0.2, 0.5), -1.0
            effects.blot(picture, density, cover_x - x, cover_y - y, radius, cover, level)
        if choice < 0.035 or edge < 0:
            target[OFFSET:] = UNKNOWN
        if choice < 0.035 or edge < 0 or is_dark or is_hidden:
            target[:HEAD], target[OPENNESS:OFFSET], target[VISIBLE] = UNKNOWN, UNKNOWN, 0
        frame = np.empty(shape, np.uint8)
        effects.expose(picture, 0.3 * density, harshness * uniform(0.5, 1.1), grain, frame)
        _finish(frame, width, height, roll, canvas, out[i])

        if target[MARKS] < UNKNOWN:
            target[MARKS] -= x
            target[MARKS + 1 : MARKS + 4] -= y
            target[MARKS : MARKS + 4] /= zoom
        if target[OFFSET] < UNKNOWN:
            target[OFFSET : OFFSET + 2] /= zoom
        for column, angle in ((GAZE, roll), (HEAD, roll), (MARKS, -roll), (OFFSET, -roll)):
            _turn(target, column, angle)


@compiled
def _placing(yaw: float, harshness: float, is_face: bool) -> tuple[float, float, float, float, bool]:
    """Return a face crop's random x, y, zoom and roll, and whether it is so far out that it is no face.

    x and y are in face sizes, and the roll and the head's `yaw` in radians.
    """
    choice = random() / max(harshness, 1e-9)
    spread = harshness * (0.2 if choice < 0.17 else 0.07 if choice < (0.4 if is_face else 0.8) else 0.02)
    x, y = min(max(normal(0, spread), -0.45), 0.45), min(max(normal(0, spread), -0.45), 0.45)
    roll, zoom = normal(0, 1.1 * spread), np.exp(normal(0, harshness * 0.015 + 0.75 * spread))
    # The tracker sizes the crop by its previous estimate of the yaw. That estimate is made noisy here, so
    # that the network cannot infer the true yaw from the crop's scale.
    assumed_yaw = yaw + harshness * normal(0, 0.15) if random() > 0.08 * harshness else 0.0
    zoom *= max(np.cos(yaw), LEAST_COSINE) / max(np.cos(assumed_yaw), LEAST_COSINE)
    is_missed = is_face and choice < 0.06 and abs(yaw) < 0.7
    if is_missed and choice < 0.016:  # The nostrils stand in for the eyes.
        zoom, x, y = uniform(0.25, 0.55), normal(0.3 * np.sin(yaw), 0.08), normal(0.5, 0.1)
    elif is_missed and choice < 0.025:
        zoom *= uniform(0.3, 0.5) if choice < 0.021 else uniform(2, 2.4)
    elif is_missed and choice < 0.042:
        roll = uniform(0.85, 2 * np.pi - 0.85)
    elif is_missed:
        bearing, reach = normal(0, 1.2) + np.pi * (random() < 0.5), uniform(0.75, 1.15)
        x, y = reach * np.cos(bearing), reach * np.sin(bearing)
    return x, y, zoom, roll, is_missed


@compiled
def face_crops(
    patches: Bytes,
    rows: Array,
    targets: Floats,
    things: Bytes,
    harshness: float,
    is_face: bool,
    grain: Floats,
    canvas: Canvas,
    out: Floats,
) -> None:
    """Fill `out` (N, h, w) with face crops of `patches[rows]`, and change `targets` in place to match.

    targets: (N, FACE_COLUMNS), holding the patches' poses, with `UNKNOWN` for NaN
    things: patches without a face, which hide parts of faces
    is_face: whether the patches show faces

    Rows come in pairs, which are mirrored together.
    """
    is_mirrored = False
    for i in range(len(rows)):
        target = targets[i]
        has_pose = target[POSE] < UNKNOWN
        pose = target[:2] * np.float32(has_pose)
        if i % 2 == 0:
            is_mirrored = harshness > 0 and random() < 0.5
        near = random() > 0.35 * harshness
        density = FACE_DENSITY if near else np.exp(uniform(np.log(7), np.log(FACE_DENSITY)))
        x, y, zoom, roll, is_missed = _placing(pose[0], harshness, is_face)
        side = FACE_EXTENT * zoom * density
        pixels = int(side * (abs(np.cos(roll)) + abs(np.sin(roll)))) + 3
        shape = pixels, pixels
        step = FACE_DENSITY / density
        picture = _shrink(patches[rows[i]], x * FACE_DENSITY, y * FACE_DENSITY, step, shape, canvas)
        level = picture[shape[0] // 4 : -shape[0] // 4, shape[1] // 4 : -shape[1] // 4].mean() + 1
        choice = random() / max(harshness, 1e-9) + 0.45 * (not is_face and random() < 0.7)
        if choice < 0.07:
            effects.face_mask(picture, density, -FACE_DROP - y, pose, level)
        elif choice < 0.15:
            other = patches[int(random() * len(patches))]
            effects.cover(picture, density, uniform(0.3, 0.9), other[-30:], level)
        elif choice < 0.2:
            cover = _shrink(things[int(random() * len(things))], 0.0, 0.0, step, shape, canvas)
            cover_x, cover_y = uniform(-0.9, 0.9), uniform(-0.6, 0.9)
            effects.blot(picture, density, cover_x, cover_y, uniform(0.2, 0.5), cover, level)
        elif choice < 0.4:
            effects.mount(picture, density, -x, -FACE_DROP - y, level)
        elif choice < 0.415:  # The picture ends below the eyes.
            effects.cut_off(picture, density, uniform(0.15, 0.5) - FACE_DROP - y)
            is_missed = True
        if is_missed and zoom < 0.56 and random() < 0.5:
            effects.cut_off(picture, density, uniform(-0.45, -0.2))
        frame = np.empty(shape, np.uint8)
        effects.expose(picture, 0.7 * density, harshness * (1 if random() < 0.6 else 0.2), grain, frame)
        if is_mirrored:
            frame, x = frame[:, ::-1].copy(), -x
            target[POSE] *= -1 if has_pose else 1
        _finish(frame, side, side * np.exp(normal(0, 0.012 * harshness)), roll, canvas, out[i])
        if is_face and not is_missed:
            target[IS_FACE], target[FIT], target[FIT + 1] = 1, -x / zoom, -y / zoom
            target[FIT + 2], target[FIT + 3] = -np.log(zoom), -roll
            _turn(target, POSE, roll)
            _turn(target, FIT, -roll)
        else:
            target[:], target[IS_FACE] = UNKNOWN, 0
