"""This module makes the detector's training batches: small tiles of photographs, many with pasted faces.

Few of the whole photographs show people, so most faces come from the pools (see `pool.py`). Other things are
pasted in just as softly, or the detector would learn to find the seams. A *cell* is one position of the
detector's output, every `STRIDE` pixels. Complex numbers are x + iy in pixels, and rolls are radians.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import normal, random, uniform
from torch import Tensor

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.kernels.imaging.contrast import new_scratch, normalise_contrast
from edgegaze.kernels.imaging.sampling import Canvas, cut, new_canvas
from edgegaze.kernels.networks.detection import STRIDE, USUAL_SIZE
from training.gaze import crops, effects
from training.gaze.eye_render import compiled
from training.gaze.pool import FACE_DENSITY, FACE_DROP, Pool
from training.gaze.scenes import ANIMALS, SIZE, Scenes

SIDE = 64
"""A tile's side in pixels. `Tiles._paste_some` assumes this value."""
CELLS = SIDE // STRIDE
"""Cells along a tile's side."""
TAUGHT = 1.32
"""The ratio to `USUAL_SIZE`, either way, within which a face must be found. Raising it asks each pyramid
level for a wider range of sizes."""
TOLERATED = 1.9
"""The ratio to `USUAL_SIZE`, either way, beyond which a face must not be found. Raising it leaves more sizes
unpenalised."""
IS_FACE, FIT, COLUMNS = 0, 1, 5
"""A cell's targets: 1 for a face, 0 or unknown; then the face's x and y from the cell in strides, the log of
its size over `USUAL_SIZE`, and its roll."""
PASTED = {"real-faces": 0.72, "rough-faces": 0.06, "scanned-faces": 0.1, "portrait-faces": 0.05}
"""The share of the pasted faces that comes from each pool. Raising one leaves fewer rendered faces."""
PASTED["rendered-faces"] = 1 - sum(PASTED.values())
REMEMBERED = 30_000
"""The most views with a false alarm that are kept to be shown again. Raising it keeps older ones."""


class View(NamedTuple):
    """The part of a photograph that a tile shows."""

    scene: int
    """The photograph's index among the scenes."""
    centre: complex
    """The tile's centre in the photograph."""
    step: complex
    """The vector in the photograph from one pixel of the tile to the next on its right."""


@compiled
def _cut(image: Bytes, centre: complex, step: complex, mirror: float, canvas: Canvas, out: Floats) -> None:
    """Fill `out` from `image`, with `centre` and `step` as in `View`. A `mirror` of -1 flips it."""
    across, down = mirror * step * out.shape[1], 1j * step * out.shape[0]
    cut(image, (centre.real, centre.imag), (across.real, across.imag), (down.real, down.imag), canvas, out)


@compiled
def _paste(patch: Bytes, pose: Array, x: float, y: float, size: float, canvas: Canvas, tile: Floats) -> float:
    """Blend an oval of a face's `patch` into `tile`, and return the random roll that it was given.

    Its centre `x`, `y` and face `size` are in the tile's pixels. `pose` is its yaw and pitch, to fit a mask
    to.
    """
    picture = patch[::2, ::2].astype(np.float32) + patch[1::2, 1::2] + patch[::2, 1::2] + patch[1::2, ::2]
    level, fate, density = picture[12:36, 12:36].mean() + 4, random(), FACE_DENSITY / 2
    is_cropped = 0.15 <= fate < 0.23
    if fate < 0.07:
        effects.face_mask(picture, density, -FACE_DROP, pose, level)
    elif fate < 0.15:
        effects.cover(picture, density, uniform(0.35, 0.9), patch[-30:], level)
    elif is_cropped:
        effects.mount(picture, density, 0.0, -FACE_DROP, level)
    small = (picture * np.float32(min(128 / level, 255 / (picture.max() + 1)))).astype(np.uint8)

    roll, reach = normal(0, 0.16) if random() < 0.7 else uniform(-0.6, 0.6), int(1.7 * size) + 1
    left, top, turn = int(x) - reach, int(y) - reach, np.exp(-1j * roll)
    mirror, part = 1.0 if random() < 0.5 else -1.0, np.empty((2 * reach, 2 * reach), np.float32)
    shift, step = complex(left + reach - 0.5 - x, top + reach - 0.5 - y), turn * density / size
    if mirror < 0:
        small = small[:, ::-1].copy()
    _cut(small, (len(small) - 1) * (0.5 + 0.5j) + shift * step, step, 1.0, canvas, part)
    gain = (0.5 * tile.mean() + 50) * np.exp(normal(0, 0.45)) / 128
    wide, high, softness = uniform(1.05, 1.55), uniform(1.3, 1.65), uniform(0.08, 0.4)
    if is_cropped:
        wide, high = 2.2, 2.2
    for row in range(max(top, 0), min(top + 2 * reach, len(tile))):
        for column in range(max(left, 0), min(left + 2 * reach, len(tile))):
            place = complex(column - x, row - y) * turn / size
            radius = np.sqrt((place.real / wide) ** 2 + (place.imag / high) ** 2)
            share = min(max((1 - radius) / softness + 0.2, 0), 1)
            tile[row, column] += share * (gain * part[row - top, column - left] - tile[row, column])
    return roll


@compiled
def _mark(x: float, y: float, size: float, roll: float, is_sure: bool, targets: Floats) -> None:
    """Write a face at `x`, `y`, of `size` pixels, into a tile's `targets` (CELLS, CELLS, COLUMNS).

    The nearest cells become positive if the face `is_sure`, inside the tile, of the right size and fairly
    upright. Other cells near it become unknown. A face beyond `TOLERATED` changes nothing.
    """
    misfit = abs(np.log(size / USUAL_SIZE))
    if misfit > np.log(TOLERATED):
        return
    is_inside = 0.7 * size < min(x, y, SIDE - 1 - x, SIDE - 1 - y)
    is_taught = is_sure and is_inside and misfit < np.log(TAUGHT) and abs(roll) < 0.7
    for row in range(CELLS):
        for column in range(CELLS):
            cell, dx, dy = targets[row, column], x / STRIDE - column, y / STRIDE - row
            if max(abs(dx), abs(dy)) < 1.3 and cell[IS_FACE] != 1:
                cell[IS_FACE] = 1 if is_taught and max(abs(dx), abs(dy)) < 0.6 else crops.UNKNOWN
                if is_sure and max(abs(dx), abs(dy)) < 0.9 and misfit < 0.5:
                    cell[FIT], cell[FIT + 1], cell[FIT + 2] = dx, dy, np.log(size / USUAL_SIZE)
                    cell[FIT + 3] = roll


@compiled
def _mark_scene(
    faces: Floats, is_sure: Array, centre: complex, step: complex, mirror: float, targets: Floats
) -> None:
    """Write a photograph's `faces` (rows of `Scene.faces`) into the `targets` of a tile cut by `_cut`."""
    for k in range(len(faces)):
        place = (complex(faces[k, 0], faces[k, 1]) - centre) / step
        x, y = mirror * place.real + (SIDE - 1) / 2, place.imag + (SIDE - 1) / 2
        if -SIDE < x < 2 * SIDE and -SIDE < y < 2 * SIDE:
            _mark(x, y, faces[k, 2] / abs(step), mirror * (faces[k, 3] - np.angle(step)), is_sure[k], targets)


@compiled
def _finish(tile: Floats, grain: Floats, scratch: Floats, out: Floats) -> None:
    """Write `tile` to `out` with a random camera's faults, and then the detector's contrast normalisation."""
    frame, padded = np.empty(tile.shape, np.uint8), np.empty((SIDE + 2, SIDE + 2), np.float32)
    effects.expose(tile, 12.0, uniform(0.3, 1.1), grain, frame)
    normalise_contrast(frame.astype(np.float32), scratch, padded.reshape(-1))
    out[:] = padded[1:-1, 1:-1]


class Tiles:
    """A source of random batches of `count` tiles from `scenes`.

    `pools` must have those named in `PASTED`, "clutter-faces" and "real-eyes".
    """

    def __init__(self, scenes: Scenes, pools: Mapping[str, Pool], count: int, seed: int) -> None:
        self._scenes, self._pools, self._count = scenes, pools, count
        self._rng = np.random.default_rng(seed)
        self._noise_table = self._rng.standard_normal(1 << 18, np.float32)
        self._canvas, self._scratch = new_canvas(SIDE, SIDE), new_scratch(SIDE, SIDE)
        self._faces = [(each.faces[each.is_possible], each.is_sure[each.is_possible]) for each in scenes]
        self._people = [
            (number, face) for number, each in enumerate(scenes) for face in each.faces[each.is_sure]
        ]
        self._chances = np.cumsum([1 if each.kind in ("things", *ANIMALS) else 4 for each in scenes])
        self._alarms: list[View] = []
        self._views: list[View] = []
        crops.seed(seed)

    def draw(self) -> tuple[Tensor, Tensor]:
        """Return inputs (N, 1, SIDE, SIDE) and targets (N, CELLS, CELLS, COLUMNS), with NaN for unknown."""
        inputs = np.empty((self._count, SIDE, SIDE), np.float32)
        targets = np.full((self._count, CELLS, CELLS, COLUMNS), crops.UNKNOWN, np.float32)
        targets[..., IS_FACE] = 0
        self._views = [self._fill(*pair) for pair in zip(inputs, targets, strict=True)]
        targets[targets > crops.UNKNOWN / 2] = np.nan
        return torch.from_numpy(inputs)[:, None], torch.from_numpy(targets)

    def remember(self, has_alarm: Array) -> None:
        """Keep the last batch's views where `has_alarm` (N,) is true, to show again as hard negatives."""
        for index in np.flatnonzero(has_alarm):
            if len(self._alarms) < REMEMBERED:
                self._alarms.append(self._views[index])
            else:
                self._alarms[self._rng.integers(REMEMBERED)] = self._views[index]

    def _fill(self, out: Floats, targets: Floats) -> View:
        """Draw one random tile into `out` and its faces into `targets`, and return its view."""
        rng, (fate, flip) = self._rng, self._rng.random(2)
        view, mirror = self._view(fate), 1.0 if flip < 0.5 else -1.0
        _cut(self._scenes[view.scene].image, view.centre, view.step, mirror, self._canvas, out)
        if fate > 0.94:
            # The finer levels of the pyramid see only the parts of a face that is near the camera.
            name, size = ("real-faces", 30) if fate > 0.965 else ("real-eyes", 25)
            patch = self._patch(name)[0]
            step = size / rng.uniform(19, 45) * np.exp(1j * rng.normal(0, 0.15))
            _cut(
                patch,
                complex(*patch.shape[::-1]) / 2 + complex(*rng.normal(0, 8, 2)),
                step,
                1.0,
                self._canvas,
                out,
            )
        elif fate < 0.58 and not len(self._faces[view.scene][0]):
            self._paste_some(out, targets)
        else:
            _mark_scene(*self._faces[view.scene], view.centre, view.step, mirror, targets)
        _finish(out, self._noise_table, self._scratch, out)
        return view

    def _view(self, fate: float) -> View:
        """Return a view that is around a real face, near an earlier false alarm, or anywhere.

        `fate` is the random number from 0 to 1 that chooses among those, and that `_fill` uses too.
        """
        rng = self._rng
        turn, shift = np.exp(1j * rng.normal(0, 0.15)), complex(*rng.uniform(-22, 22, 2))
        if 0.58 <= fate < 0.66:
            number, face = self._people[rng.integers(len(self._people))]
            step = turn * face[SIZE] / USUAL_SIZE * TAUGHT ** rng.uniform(-1, 1)
            return View(number, complex(*face[:2]) + step * shift, step)
        if 0.66 <= fate < 0.86 and len(self._alarms) > 200:
            number, centre, step = self._alarms[rng.integers(len(self._alarms))]
            return View(number, centre + step * shift / 3, step * turn**0.5 * np.exp(rng.normal(0, 0.1)))
        number = int(np.searchsorted(self._chances, rng.random() * self._chances[-1]))
        height, width = self._scenes[number].image.shape
        step = np.exp(rng.uniform(np.log(0.9), np.log(1.3 * min(height, width) / SIDE + 1)))
        spare = np.maximum(np.array([width, height]) - step * SIDE, 20) * rng.uniform(-0.55, 0.55, 2)
        return View(number, complex(width / 2, height / 2) + complex(*spare), step * turn)

    def _patch(self, name: str) -> tuple[Bytes, Array]:
        """Return a random patch of the pool `name`, favouring a row's first view, and its label."""
        patches, labels = self._pools[name]
        row, view = int(self._rng.random() * len(patches)), int(self._rng.random() ** 2 * patches.shape[1])
        return patches[row, view], labels[row, view]

    def _paste_some(self, tile: Floats, targets: Floats) -> None:
        """Paste a face, a non-face or nothing into each quarter of `tile`, and mark faces in `targets`."""
        rng, chances = self._rng, np.cumsum(list(PASTED.values()))
        for quarter, (fate, which, across, down, growth) in enumerate(rng.random((4, 5))):
            if fate < 0.72:
                x, y = 32 * (quarter % 2) + 9 + 13 * across, 32 * (quarter // 2) + 10 + 11 * down
                size, is_face = USUAL_SIZE * TAUGHT ** (2 * growth - 1), fate < 0.52
                name = list(PASTED)[np.searchsorted(chances, which)] if is_face else "clutter-faces"
                patch, pose = self._patch(name)
                roll = _paste(patch, np.nan_to_num(pose), x, y, size, self._canvas, tile)
                if is_face:
                    _mark(x, y, size, roll, True, targets)
