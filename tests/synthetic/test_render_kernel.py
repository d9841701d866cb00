import numpy as np
import pytest

from edgegaze.kernels.imaging.render import draw_surface, expose


def plane(placing, nearness=1.0):
    """A 5×7 grid that spans 0 to 1 in both directions before an affine `placing`."""
    u, v = np.meshgrid(np.linspace(0, 1, 7), np.linspace(0, 1, 5))
    places = np.dstack([u, v, np.ones_like(u)]) @ placing.T
    return np.dstack([places, np.full_like(u, nearness), 0.5 + 0.5 * v]).astype(np.float32)


@pytest.mark.parametrize("seed", range(20))
def test_a_plane_is_drawn_as_numpy_would_without_cracks(seed):
    random = np.random.default_rng(seed)
    placing = np.array([[50, 0, 0], [0, 40, 0]]) + random.integers(-15, 15, (2, 3)) * (seed > 0)
    albedo = np.add.outer(np.linspace(0, 2, 9), np.linspace(1, 2, 13)).astype(np.float32)
    layer, nearness = np.zeros((2, 36, 48), np.float32)
    draw_surface(plane(placing), albedo, layer, nearness)

    pixels = np.dstack(np.meshgrid(np.arange(48), np.arange(36)))
    u, v = np.moveaxis((pixels - placing[:, 2]) @ np.linalg.inv(placing[:, :2]).T, -1, 0)
    inset = np.minimum.reduce([u, v, 1 - u, 1 - v])
    assert layer[inset > 1e-4] == pytest.approx(((1 + u + 2 * v) * (0.5 + 0.5 * v))[inset > 1e-4], abs=1e-3)
    assert not nearness[inset < -1e-4].any()


def test_hidden_and_averted_surfaces_are_not_drawn():
    placing = np.array([[20, 0, -2], [0, 20, -2]])
    layer, nearness = np.zeros((2, 16, 16), np.float32)
    for vertices in (plane(placing, 2), plane(placing, 1), plane(placing, 3)[:, ::-1].copy()):
        draw_surface(vertices, np.ones((2, 2), np.float32), layer, nearness)
    assert (nearness == 2).all()


def test_exposure_rounds_and_clips():
    random = np.random.default_rng(0)
    picture, grain = random.random((9, 33), np.float32), random.standard_normal(99, np.float32)
    starts, image = random.integers(66, size=9), np.empty((9, 33), np.uint8)
    expose(picture, 300.0, 30.0, grain, starts, image)
    expected = np.clip(300 * picture + 30 * grain[starts[:, None] + np.arange(33)], 0, 255)
    assert np.abs(image - expected).max() <= 0.501
