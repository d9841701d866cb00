"""This module draws augmentations on a face: spectacles, masks, hands, light, and a cheap camera's faults.

A `picture` is (h, w) in grey levels and upright, and is changed in place. `density` is its pixels per face
size (see `pool.py`). Positions and lengths are in face sizes from its middle, with y down. `level` is its
typical grey level, to which drawn things are scaled, and `head` is the head's yaw and pitch in radians. Each
effect draws its details from Numba's random generator.
"""

import numpy as np
from numpy.random import normal, random, uniform

from edgegaze.arrays import Array, Bytes, Floats
from training.gaze.eye_render import compiled

f32 = np.float32


@compiled
def _unit(value: float) -> np.float32:
    """Return `value` clipped to the range from 0 to 1."""
    return min(max(f32(value), f32(0)), f32(1))


@compiled
def squinting(patch: Bytes, density: float, is_shut: bool) -> Bytes:
    """Return a copy of an eye's `patch` with the brow and cheek squeezed toward the eye, as in a frown.

    If the eye `is_shut`, they are squeezed harder and the lashes fade, as in a yawn.
    """
    rows, columns = patch.shape
    out, middle = np.empty_like(patch), (rows - 1) / 2
    above, below = (0.01, 0.04) if is_shut else (0.11, 0.09)  # The band that does not move.
    brow, cheek = uniform(1, 2.6 if is_shut else 1.8), uniform(1, 1.6 if is_shut else 1.2)
    fading, skin = is_shut * 0.85 * random() ** 2, f32(patch[-12:].mean())
    for row in range(rows):
        y = (row - middle) / density
        y += (brow - 1) * min(y + above, 0) + (cheek - 1) * max(y - below, 0)
        source = min(max(middle + y * density, 0), rows - 1.001)
        upper, share = int(source), f32(source % 1)
        pale = f32(fading * np.exp(-(((y - 0.02) / 0.08) ** 2)))
        for column in range(columns):
            value = (1 - share) * patch[upper, column] + share * patch[upper + 1, column]
            out[row, column] = value + pale * max(skin - value, f32(0)) + f32(0.5)
    return out


@compiled
def spectacles(
    picture: Floats, density: float, eye_x: float, eye_y: float, head: Array, level: float, is_dark: bool
) -> None:
    """Draw a lens, with rim and haze, before the eye at `eye_x`, `eye_y`. A dark one hides the eye."""
    rows, columns = picture.shape
    ahead = uniform(0.15, 0.3)
    lens_x = eye_x + ahead * np.sin(head[0]) + normal(-0.02, 0.02)
    lens_y = eye_y - ahead * np.sin(head[1]) + normal(0.05, 0.06)
    wide, high = f32(uniform(0.31, 0.45) * np.cos(head[0])), f32(uniform(0.17, 0.38))
    rim, square = f32(0.006 + (0.06 if is_dark else 0.045) * random() ** 2), f32(random())
    rim_tone = f32(level * (uniform(0.1, 0.6) if random() < 0.75 else uniform(0.8, 1.7)))
    tint, haze = f32(uniform(0.8, 1)), f32(level * 0.2 * random() ** 2)
    # What a dark lens mirrors is seldom even, and its darker side can pass for an iris.
    across, down = f32(is_dark * normal(0, 0.6)), f32(is_dark * normal(0, 0.4))
    if is_dark:
        tint, haze, rim_tone = (
            f32(0.02 * random()),
            f32(level * uniform(0.05, 0.5)),
            rim_tone * f32(uniform(0.2, 1.2)),
        )
    rim_cover = f32(min(2 * rim * density, 1))
    for row in range(rows):
        v = f32(((row - (rows - 1) / 2) / density - lens_y) / high) ** 2
        shade = f32(1) + down * f32(2 * row / rows - 1)
        first, step = f32((-(columns - 1) / 2 / density - lens_x) / wide), f32(1 / density / wide)
        for column in range(columns):
            u = (first + f32(column) * step) ** 2
            radius = np.sqrt(u + v + square * (np.sqrt(u * u + v * v) - u - v))
            edge = (radius - f32(1)) * high
            value = picture[row, column]
            mirrored = haze * max(shade + across * (first + f32(column) * step), f32(0.4))
            value += _unit(-edge * f32(density)) * (value * (tint - f32(1)) + mirrored)
            cover = rim_cover * _unit(f32(0.5) + (rim - abs(edge)) * f32(density))
            picture[row, column] = value + cover * (rim_tone - value)


@compiled
def reflections(picture: Floats, density: float, x: float, y: float, level: float) -> None:
    """Draw random reflections of a screen and lamps, in a lens before the eye at `x`, `y`."""
    if random() < 0.3:  # A large, faint screen takes the contrast from the eye behind it.
        glare(
            picture, density, normal(x, 0.15), normal(y, 0.1), uniform(0.15, 0.4), level * uniform(0.2, 0.9)
        )
    for _ in range(int(3.3 * random() ** 1.5)):
        size = uniform(0.015, 0.17)
        power = level * uniform(0.2, 1) * min(0.1 / size, 2.5)
        glare(picture, density, normal(x, 0.19), normal(y, 0.13), size, power)


@compiled
def glare(picture: Floats, density: float, x: float, y: float, size: float, power: float) -> None:
    """Add a bright, tilted box at `x`, `y`, with bands across it as a screen of text has.

    `size` is its half width, and `power` its brightness in grey levels.
    """
    rows, columns = picture.shape
    high, tilt, softness = size * uniform(0.4, 1), normal(0, 0.2), max(uniform(0, 0.04), 1 / density)
    bands, phase, depth = uniform(20, 90), uniform(0, 7), 0.6 * random() ** 2
    for row in range(rows):
        v = (row - (rows - 1) / 2) / density - y
        if abs(v) < 2 * size + softness:
            band = f32(power * (1 - depth * np.sin(bands * v + phase) ** 2)) ** 2
            for column in range(columns):
                u = (column - (columns - 1) / 2) / density - x
                inside = min(size - abs(u + tilt * v), high - abs(v - tilt * u))
                cover = _unit(0.5 + inside / softness)
                picture[row, column] = np.sqrt(picture[row, column] ** 2 + cover * band)


@compiled
def face_mask(picture: Floats, density: float, eye_y: float, head: Array, level: float) -> None:
    """Draw a pleated mask from the nose to the chin, on a face whose eyes are at the height `eye_y`."""
    rows, columns = picture.shape
    nose_x = 0.3 * np.sin(head[0]) + normal(0, 0.04)
    top = eye_y + uniform(0.12, 0.55) - 0.3 * np.sin(head[1])
    middle, wide = -0.3 * np.sin(head[0]), uniform(0.9, 1.15) * (0.75 + 0.25 * np.cos(head[0]))
    slope = uniform(0.05, 0.35) + 0.6 * np.sin(head[1])
    tone = level * (uniform(1.1, 1.8) if random() < 0.6 else uniform(0.1, 1))
    pleats, depth, shade = uniform(12, 30), 0.15 * random(), normal(0, 0.15)
    for row in range(rows):
        y = (row - (rows - 1) / 2) / density
        fold = 1 - depth * np.sin(pleats * y) ** 2
        for column in range(columns):
            x = (column - (columns - 1) / 2) / density
            inside = min(y - top - slope * abs(x - nose_x), wide - abs(x - middle) - 0.3 * (y - top) ** 2)
            cloth = tone * fold * (1 + shade * x - 0.15 * (x - nose_x) ** 2)
            picture[row, column] += _unit(0.5 + inside * density) * (cloth - picture[row, column])


@compiled
def cover(picture: Floats, density: float, edge: float, texture: Bytes, level: float) -> None:
    """Hide all that lies past a line at a random angle, `edge` from the middle.

    It imitates the frame's edge, or else hair or a hand, with a wavy border and the grey picture `texture`. A
    negative `edge` hides the middle too.
    """
    rows, columns = picture.shape
    angle, kind = uniform(0, 2 * np.pi), random()
    if kind < 0.2:
        angle = np.pi / 2 * np.floor(4 * random())
    cos, sin, wave, ripple = np.cos(angle), np.sin(angle), 0.02 * random(), uniform(5, 40)
    tone = level * np.exp(normal(-0.2, 0.6))
    stripes, depth, lean = np.exp(uniform(2, 4.5)), 0.6 * random() ** 2, normal(0, 1)
    grain = random() / (texture.mean() + 1)
    for row in range(rows):
        for column in range(columns):
            x, y = (column - (columns - 1) / 2) / density, (row - (rows - 1) / 2) / density
            past, along = x * cos + y * sin - edge, y * cos - x * sin
            if past > 0 and kind < 0.2:
                # `cut` repeats the frame's last pixel.
                source_row = min(max(int(row - past * sin * density), 0), rows - 1)
                source_column = min(max(int(column - past * cos * density), 0), columns - 1)
                picture[row, column] = picture[source_row, source_column]
            elif past > -0.03 and kind >= 0.2:
                spot = texture[row * texture.shape[0] // rows, column * texture.shape[1] // columns]
                value = (
                    tone
                    * (0.5 + grain * spot)
                    * (1 - depth * abs(np.sin(stripes * (along + lean * past))) ** 6)
                )
                share = _unit(0.5 + (past + wave * np.sin(ripple * along)) * density)
                picture[row, column] += share * (value - picture[row, column])


@compiled
def blot(
    picture: Floats, density: float, x: float, y: float, radius: float, thing: Floats, level: float
) -> None:
    """Lay a ragged oval of `thing`, a picture of this shape, over `x`, `y`. `radius` is its half height."""
    rows, columns = picture.shape
    gain, softness = f32(level * np.exp(normal(0, 0.4)) / (thing.mean() + 1)), uniform(0.01, 0.08)
    wide, lobes, phase, depth = uniform(1, 1.6), int(uniform(2, 8)), uniform(0, 7), 0.2 * random()
    for row in range(rows):
        v = (row - (rows - 1) / 2) / density - y
        for column in range(columns):
            u = ((column - (columns - 1) / 2) / density - x) / wide
            edge = radius * (1 + depth * np.sin(lobes * np.arctan2(v, u) + phase))
            share = _unit(0.5 + (edge - np.sqrt(u * u + v * v)) / softness)
            picture[row, column] += share * (gain * thing[row, column] - picture[row, column])


@compiled
def cut_off(picture: Floats, density: float, y: float) -> None:
    """Imitate a frame whose top edge is at the height `y`, by repeating that row upward as `cut` does."""
    edge = min(max(int((len(picture) - 1) / 2 + y * density), 0), len(picture) - 1)
    for row in range(edge):
        picture[row] = picture[edge]


@compiled
def mount(picture: Floats, density: float, x: float, y: float, level: float) -> None:
    """Paint flat borders around the face, as a visor or a cropped video does.

    `x`, `y` is the point between the eyes.
    """
    rows, columns = picture.shape
    tone, middle_x, middle_y = (
        level * np.exp(normal(-0.2, 0.5)),
        columns / 2 + x * density,
        rows / 2 + y * density,
    )
    picture[: max(int(middle_y - uniform(0.25, 0.8) * density), 0)] = tone
    picture[max(int(middle_y + uniform(0.4, 1) * density), 0) :] = tone
    picture[:, : max(int(middle_x - uniform(0.65, 1.5) * density), 0)] = tone
    picture[:, max(int(middle_x + uniform(0.65, 1.5) * density), 0) :] = tone


@compiled
def expose(picture: Floats, reach: float, harshness: float, grain: Floats, out: Bytes) -> None:
    """Write `picture` to `out` (h, w) as a cheap camera would record it, leaving `picture` unchanged.

    It applies blur or sharpening, side light, a tone curve and noise.

    reach: pixels over which the side light changes
    harshness: the strength of the effects, from 0 to about 1
    grain: a table of standard normal noise, longer than the picture's pixels plus a row and two
    """
    rows, columns = picture.shape
    angle = normal(0, 0.8) + np.pi * (random() < 0.5)
    depth, sharp = f32(harshness * 0.65 * random() ** 2), np.exp(uniform(-0.7, 1.2)) / reach
    step_x, step_y, offset = f32(sharp * np.cos(angle)), f32(sharp * np.sin(angle)), f32(normal(0, 0.5))
    blur = f32(harshness * uniform(-0.22, 0.16))
    level = picture.mean() + 1
    bright = uniform(70, 175) if random() > 0.3 * harshness else uniform(14, 70)
    gamma, haze = np.exp(harshness * normal(0, 0.28)), harshness * 0.35 * random() ** 3
    curve = np.empty(65, np.float32)
    for k in range(65):
        curve[k] = bright * (haze + (1 - haze) * (k / 16) ** gamma)
    noise = f32(0.4 + harshness * (1.3 + 0.025 * bright) * random() ** 2)
    start = int(random() * (len(grain) - picture.size - columns - 2))
    smear = f32(0.7 * random())
    for row in range(rows):
        above, line, below = picture[max(row - 1, 0)], picture[row], picture[min(row + 1, rows - 1)]
        shade = offset + f32(row - rows / 2) * step_y - f32(columns / 2) * step_x
        for column in range(columns):
            around = (
                above[column] + below[column] + line[max(column - 1, 0)] + line[min(column + 1, columns - 1)]
            )
            value = line[column] + blur * (around - f32(4) * line[column])
            value *= f32(1) + depth * min(max(shade + f32(column) * step_x, f32(-1)), f32(1))
            value = min(max(value * f32(16 / level), f32(0)), f32(63.99))
            k, at = int(value), start + row * columns + column
            value = curve[k] + (value - f32(k)) * (curve[k + 1] - curve[k])
            value += noise * (grain[at] + smear * (grain[at + 1] + grain[at + columns]))
            out[row, column] = min(max(value + f32(0.5), f32(0)), f32(255))
