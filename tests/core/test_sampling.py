import ctypes
import mmap

import cv2
import numpy as np
import pytest

from edgegaze.kernels.appearance.pixels import align_and_crop
from edgegaze.kernels.appearance.trust import BOTH
from edgegaze.kernels.imaging.sampling import cut, new_canvas
from edgegaze.kernels.support.jit import bind
from edgegaze.kernels.support.packing import Packed
from edgegaze.personal.plans import pixel_plan
from edgegaze.vision import pose as poses
from edgegaze.vision.images import any_layout


def crop_of(image, centre, across, down, shape=(12, 20)):
    out, canvas = np.zeros(shape, np.float32), new_canvas(*shape[::-1])
    arguments = (*(tuple(map(float, vector)) for vector in (centre, across, down)), canvas, out)
    bind(cut, any_layout(image.ndim), *arguments)(image, *arguments)
    return out


def area_average(image, centre, across, down, shape=(12, 20), fineness=24):
    v, u = np.meshgrid(
        *((np.arange(n * fineness) + 0.5) / (n * fineness) - 0.5 for n in shape), indexing="ij"
    )
    x, y = (np.round(centre[k] + u * across[k] + v * down[k]).astype(int) for k in (0, 1))
    fine = image[y.clip(0, image.shape[0] - 1), x.clip(0, image.shape[1] - 1)]
    return fine.reshape(shape[0], fineness, shape[1], fineness).mean(axis=(1, 3))


@pytest.mark.parametrize("cell", [1.5, 3, 5, 8, 12, 15, 19, 26])
def test_a_crop_is_the_area_average(cell):
    random = np.random.default_rng(int(cell))
    blobs = cv2.GaussianBlur(random.normal(size=(700, 800)), (0, 0), max(cell, 2.5))
    image = np.clip(128 + 35 * blobs / blobs.std(), 0, 255).astype(np.uint8)
    angle = random.uniform(-0.6, 0.6)
    axis = cell * np.array([np.cos(angle), np.sin(angle)])
    geometry = random.uniform(350, 351, 2), 20 * axis, 12 * np.array([-axis[1], axis[0]])
    assert abs(crop_of(image, *geometry) - area_average(image, *geometry)).mean() < 0.8


def test_fine_stripes_average_out():
    stripes = np.tile(np.array([0, 200], np.uint8), (300, 200))
    assert abs(crop_of(stripes, (200.3, 150), (130, 0), (0, 78)) - 100).max() < 1


@pytest.mark.parametrize("width", [25, 70, 130, 190, 260])
def test_every_layout_gives_the_same_crop(width):
    colour = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    geometry = (150.2, 111.7), (width, 5), (-3, 0.6 * width)
    padded = np.pad(grey, ((0, 0), (0, 64)))[:, :320]
    flipped = [grey[::-1].copy()[::-1], grey[:, ::-1].copy()[:, ::-1]]
    for other in (colour, padded, np.asfortranarray(grey), *flipped):
        np.testing.assert_array_equal(crop_of(other, *geometry), crop_of(grey, *geometry))


def test_outside_the_frame_repeats_its_edge():
    image = np.repeat(np.arange(50, 150, dtype=np.uint8)[None], 60, axis=0)
    np.testing.assert_allclose(crop_of(image, (-500, 30), (20, 0), (0, 12)), 50)
    np.testing.assert_allclose(crop_of(image, (500, 900), (20, 0), (0, 12)), 149)


def fenced(size):
    """Whole pages of bytes, between two pages that kill the process when they are read."""
    page = mmap.PAGESIZE
    length = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, length + 2 * page), np.uint8)
    for offset in (0, page + length):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + offset), page, 0) == 0
    return memory[page : page + length]


@pytest.mark.parametrize("shape", [(1, 1), (2, 33), (64, 64), (97, 131), (480, 640), (40, 50, 3)])
def test_no_read_leaves_the_image_for_any_pose(model, shape):
    random = np.random.default_rng(1)
    memory = fenced(size := int(np.prod(shape)))
    memory[:] = random.integers(100, 111, len(memory))
    plan, oddities = Packed(pixel_plan(model)), [0.0, np.nan, np.inf, -np.inf, 1e300, -1e12, 1e-300]
    follow = bind(align_and_crop, any_layout(len(shape)), plan, (0.0,) * 4, 0.0, BOTH, False)
    for image in (memory[:size].reshape(shape), memory[-size:].reshape(shape)):
        for _ in range(400):
            pose = random.normal(size=8) * np.r_[[shape[1]] * 2, [10 ** random.uniform(0, 4)] * 2, [0.5] * 4]
            plan.plan.pose[:] = np.where(random.random(8) < 0.05, random.choice(oddities, 8), pose)
            plan.plan.evidence["is_aligned"] = True
            follow(image, plan, poses.places(plan.plan.pose), np.inf, BOTH, False)
            assert 99.9 < plan.plan.crop.crops.min() <= plan.plan.crop.crops.max() < 110.1
