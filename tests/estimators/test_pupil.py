import cv2
import numpy as np
import pytest

from benchmarks.papers import pupil
from edgegaze.kernels.pupil import locate_pupil, pupil_scratch


def drawn_eye(x, y, *, highlights=(), iris=70, size=(48, 24)):
    """An eye with lashes and a brow. Places are those of a 48x24 crop, where the iris radius is 6.8."""
    down, across = (np.mgrid[:192, :384] + 0.5) / 8 - 0.5
    opening = ((across - 23.5) / 18) ** 2 + ((down - 12) / 7) ** 2
    distance = np.hypot(across - x, down - y)
    ball = np.select([distance < 2.6, distance < 6.8], [15, iris], 215)
    for dx, dy, radius in highlights:
        ball[np.hypot(across - x - dx, down - y - dy) < radius] = 255
    image = np.where(opening < 1, ball, 160)
    lashes = (opening < 1.25) | ((opening < 1.9) & (across % 3 < 0.6))
    image[(opening >= 1) & (down < 12) & lashes] = 25
    image[(down < 1.5) & (across > 8)] = 10
    return cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def located(crop, radius=6.8):
    out = np.empty(2, np.float32)
    contrast = locate_pupil(crop, radius, pupil_scratch(*crop.shape, radius), out)
    return out, contrast


@pytest.mark.parametrize("iris", [30, 110])
def test_finds_the_pupil_among_highlights_lashes_and_a_brow(iris):
    generator = np.random.default_rng(1)
    errors = []
    for _ in range(40):
        centre = generator.uniform((17, 10.5), (30, 13.5))
        highlights = generator.uniform((-4, -4, 0.8), (4, 3, 1.8), (2, 3))
        crop = drawn_eye(*centre, highlights=highlights, iris=iris)
        crop += generator.normal(0, 3, crop.shape)
        errors.append(np.linalg.norm(located(crop)[0] - centre))
    assert np.mean(errors) < 0.8
    assert max(errors) < 1.7


def test_a_highlight_on_the_pupil_hardly_moves_the_answer():
    plain, _ = located(drawn_eye(21, 12))
    assert located(drawn_eye(21, 12, highlights=[(1.5, -1, 1.8)]))[0] == pytest.approx(plain, abs=0.25)


def test_follows_steps_of_a_fifth_of_a_pixel():
    places = np.arange(21, 26, 0.2)
    found = np.array([located(drawn_eye(x, 12))[0][0] for x in places])
    assert (np.diff(found) > 0).all()
    assert found == pytest.approx(places, abs=0.35)


@pytest.mark.parametrize("scale", [0.5, 128 / 48, 8])
def test_any_resolution(scale):
    crop = drawn_eye(27.3, 12, highlights=[(2, -2, 1.5)], size=(round(48 * scale), round(24 * scale)))
    assert (located(crop, 6.8 * scale)[0] + 0.5) / scale - 0.5 == pytest.approx((27.3, 12), abs=0.8)


def test_ignores_gain_and_bias_and_has_no_favourite_side():
    crop = drawn_eye(19.4, 11.3, highlights=[(2, -2, 1.5)])
    (x, y), contrast = located(crop)
    assert contrast > 1
    assert located(crop * np.float32(0.2) + 30)[0] == pytest.approx((x, y), abs=0.01)
    assert located(crop[:, ::-1].copy())[0] == pytest.approx((47 - x, y), abs=0.01)


@pytest.mark.parametrize("level", [0, 77.7, np.nan, np.inf])
def test_a_blank_crop_has_no_contrast(level):
    out, contrast = located(np.full((24, 48), level, np.float32))
    assert (out.tolist(), contrast) == ([23.5, 11.5], 0)


def test_stays_inside_the_crop_and_the_scratch_space():
    generator = np.random.default_rng(2)
    for _ in range(300):
        height, width = (int(side) for side in generator.integers(1, 50, 2))
        radius = generator.uniform(1, 2 * min(height, width))
        fenced = np.full(height * width + 200, np.nan, np.float32)
        crop = fenced[100:-100].reshape(height, width)
        crop[:] = generator.uniform(0, 255, crop.shape)
        scratch = np.full(len(pupil_scratch(height, width, radius)) + 2000, np.nan, np.float32)
        out = np.empty(2, np.float32)
        locate_pupil(crop, radius, scratch[1000:-1000], out)
        assert np.isnan(scratch[:1000]).all() and np.isnan(scratch[-1000:]).all()
        assert 0 <= out[0] <= width - 1 and 0 <= out[1] <= height - 1
        assert out.tolist() == located(crop, radius)[0].tolist()


def test_refuses_an_impossible_radius_or_too_little_scratch():
    with pytest.raises(ValueError, match="iris radius"):
        pupil_scratch(24, 48, 0.2)
    assert locate_pupil(drawn_eye(20, 12), 6.8, np.zeros(9, np.float32), np.empty(2, np.float32)) == 0


def test_agrees_with_marked_eye_centres(data):
    errors, unaided = pupil.errors(data / "looking")
    assert np.median(errors) < min(0.02, np.median(unaided) / 2)
    assert np.mean(errors < 0.05) > 0.9
