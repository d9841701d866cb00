"""The built-in detector's kernels against plain formulas, and the detector on rendered people."""

import cv2
import numpy as np
import pytest

from edgegaze.kernels.imaging import contrast
from edgegaze.kernels.networks import detection
from edgegaze.kernels.support.jit import bind
from edgegaze.synthetic import Head, Person, Scene
from edgegaze.vision.detector_network import SHIPPED, DetectorNetwork
from edgegaze.vision.detectors import BuiltIn, Face
from edgegaze.vision.images import any_layout


def plain_contrast(picture):
    logs, size = np.log(picture + contrast.DARK_LEVEL), contrast.BLOCK

    def around(values):
        blocks = values.reshape(len(values) // size, size, -1, size).mean(axis=(1, 3))
        padded = np.pad(blocks, contrast.REACH, constant_values=np.nan)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * contrast.REACH + 1,) * 2)
        return np.kron(np.nanmean(windows, axis=(2, 3)), np.ones((size, size)))

    return (logs - around(logs)) / np.sqrt(around(logs**2) - around(logs) ** 2 + contrast.LEAST_DEVIATION**2)


@pytest.mark.parametrize("shape", [(4, 4), (8, 200), (96, 128)])
def test_the_contrast_matches_numpy(shape):
    picture, out = np.random.default_rng(0).uniform(0, 255, shape), np.zeros(np.add(shape, 2), np.float32)
    contrast.normalise_contrast(np.float32(picture), contrast.new_scratch(*shape), out.reshape(-1))
    np.testing.assert_allclose(out, np.pad(plain_contrast(picture), 1), atol=1e-3)


def test_the_first_network_matches_numpy():
    image = Scene(size=(detection.COLUMNS, detection.ROWS)).render((0.5, 0.5), Head(distance=0.9))
    packed, arrays = DetectorNetwork.shipped().plan(1), np.load(SHIPPED)
    bind(detection.propose, any_layout(), 0j, 0j, packed)(image, 63.5 + 47.5j, 1 + 0j, packed)
    maps = plain_contrast(image.astype(float))[..., None]
    for number, stride in enumerate(arrays["proposal_strides"]):
        weight, bias = (arrays[f"proposal_conv{number}_{part}"].astype(float) for part in ("weight", "bias"))
        windows = np.lib.stride_tricks.sliding_window_view(
            np.pad(maps, [(1, 1), (1, 1), (0, 0)]), (3, 3), (0, 1)
        )
        maps = np.maximum(np.tensordot(windows[::stride, ::stride], weight, [(2, 3, 4), (1, 2, 3)]) + bias, 0)
    expected = maps @ arrays["proposal_out_weight"].T + arrays["proposal_out_bias"]
    cells = packed.plan.memory[packed.plan.layout[1] :][: 8 * maps[..., 0].size].reshape(*maps.shape[:2], 8)
    np.testing.assert_allclose(cells[..., : detection.CELL_OUTPUTS], expected, atol=0.01)


def pasted(shape, x, y, size, person=3):
    """A frame with one face, of so many pixels between the eyes, and where those are."""
    scene = Scene(Person(person))
    eyes = scene.eye_centres()
    scale = size / np.ptp(eyes[:, 0])
    face = cv2.GaussianBlur(scene.render((0.5, 0.3)), (0, 0), 0.4 / min(scale, 1))
    move = np.column_stack([scale * np.eye(2), (x, y) - scale * eyes.mean(axis=0)])
    return cv2.warpAffine(face, move, shape[::-1], borderValue=110), (x, y) + scale * (
        eyes - eyes.mean(axis=0)
    )


@pytest.mark.parametrize("seed", range(24))
def test_a_face_of_any_size_is_found_once_anywhere_in_any_frame(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers([120, 160], [1080, 1920])
    size = np.exp(rng.uniform(np.log(12), np.log(0.3 * shape.min())))
    image, eyes = pasted(shape, *rng.uniform(1.5 * size, shape[::-1] - 1.5 * size), size, seed)
    (face,) = BuiltIn().detect(image)
    assert np.abs(face.points[:2] - eyes).max() < 0.15 * size


def test_colour_gives_the_faces_of_its_grey():
    image = pasted((240, 320), 100, 90, 30)[0]
    grey, colour = (BuiltIn().detect(each) for each in (image, np.dstack([image] * 3)))
    np.testing.assert_allclose(colour[0].points, grey[0].points, atol=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 3), (17, 23), (480, 640)])
def test_noise_of_any_shape_has_no_face(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert list(BuiltIn().passes(image)) == [[], [], []]


@pytest.mark.parametrize("roll", [-150, -90, 60, 90, 180])
def test_only_the_last_pass_finds_a_head_on_its_side(roll):
    image = cv2.warpAffine(
        pasted((480, 640), 320, 220, 70)[0], cv2.getRotationMatrix2D((320, 240), -roll, 1), (640, 480)
    )
    large, small, (face,) = BuiltIn().passes(image)
    assert large == small == []
    assert abs(np.angle(face.placing()[1] / np.exp(1j * np.radians(roll)), deg=True)) < 10


def test_a_typical_face_is_placed_where_it_was_made():
    centre, axis = 80 + 50j, 20 * np.exp(0.4j)
    np.testing.assert_allclose(Face.typical(centre, axis, 0.5, 1.0).placing(), (centre, axis))


def test_the_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.parent.glob("*.npz")) < 750_000
