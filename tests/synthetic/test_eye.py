import cv2
import numpy as np
import pytest

from edgegaze.errors import InputError
from edgegaze.synthetic import Head, Light, Person, Scene
from tests.synthetic.eye import render_eye


def test_corners_follow_span_shift_and_roll():
    crop = render_eye(size=(80, 40), span=2, shift=(3, -2))
    assert (crop.image.shape, crop.image.dtype) == ((40, 80), np.uint8)
    assert crop.corners.mean(axis=0) == pytest.approx((42.5, 17.5))
    assert np.linalg.norm(np.diff(crop.corners, axis=0)) == pytest.approx(40)
    assert np.diff(render_eye(head=Head(roll=20)).corners[:, 1]) > 12


@pytest.mark.parametrize(("index", "side"), [(0, "left"), (1, "right")])
def test_a_crop_is_the_eye_of_the_whole_scene(index, side):
    person, head = Person(5), Head(x=0.05, yaw=12, roll=6)
    crop = render_eye((0, 0), person, side=side, head=head, noise=0)
    scene = Scene(person, size=(800, 600), noise=0)
    corners = scene.eye_corners(head)[index]
    scale = np.ptp(crop.corners[:, 0]) / np.ptp(corners[:, 0])
    placing = np.column_stack([scale * np.eye(2), crop.corners[0] - scale * corners[0]])
    into_the_camera = (0.5, -1 / 29)
    cut = cv2.warpAffine(scene.render(into_the_camera, head), placing, (60, 36))
    assert np.abs(cut - crop.image.astype(float)).mean() < 3


def test_signs_of_the_gaze():
    def pupil(gaze):
        return np.argwhere(render_eye(gaze, light=Light(ambient=1), noise=0).image < 15).mean(axis=0)

    assert pupil((15, 0))[1] - pupil((-15, 0))[1] > 6
    assert pupil((0, -15))[0] - pupil((0, 15))[0] > 6


@pytest.mark.parametrize("size", [(1, 1), (12, 4), (24, 24), (128, 64)])
def test_any_size_and_people_differ(size):
    first, again, other = (render_eye(person=Person(seed), size=size).image for seed in (3, 3, 4))
    assert first.shape == size[::-1]
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("mistake", [{"side": "both"}, {"span": 0}, {"size": (0, 4)}, {"gaze": (np.inf, 0)}])
def test_impossible_crops_are_refused(mistake):
    with pytest.raises(InputError):
        render_eye(**mistake)
