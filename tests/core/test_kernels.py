"""Each kernel of the per-frame path against plain NumPy."""

import cv2
import numpy as np
import pytest

from edgegaze.calibration.variants import heads_of
from edgegaze.estimators import Kernel
from edgegaze.kernels.appearance.eyes import openness
from edgegaze.kernels.appearance.follow import NOD, TURN
from edgegaze.kernels.appearance.posture import correct, locate_head
from edgegaze.kernels.support import fastmath
from edgegaze.kernels.trackers import smoothing
from edgegaze.personal.match import Matcher
from edgegaze.personal.posture import HeadRange
from edgegaze.personal.template import FINE, features
from edgegaze.synthetic import Head
from edgegaze.vision import pose as poses
from edgegaze.vision.crops import Crop


def test_log_and_decay():
    for x in np.geomspace(1e-6, 1e6, 500, dtype=np.float32):
        assert fastmath.log(x) == pytest.approx(np.log(float(x)), abs=3e-6)
    for x in np.linspace(0, 39, 500, dtype=np.float32):
        assert fastmath.decay(x) == pytest.approx(np.exp(-float(x)), rel=1e-5)
    assert 0 < fastmath.decay(np.float32(np.inf)) < 1e-17


@pytest.mark.parametrize("rows", [1, 3, 4, 9])
def test_matrix_products(rows):
    random = np.random.default_rng(rows)
    matrix, right, left = (random.normal(size=size).astype("f") for size in ((rows, 37), 37, rows))
    out, total = np.empty(rows, "f"), right.copy()
    fastmath.multiply(matrix, right, out)
    fastmath.add_rows(left, matrix, total)
    np.testing.assert_allclose(out, matrix @ right, atol=1e-5)
    np.testing.assert_allclose(total, right + left @ matrix, atol=1e-5)


def test_normalisation():
    crop = np.random.default_rng(0).uniform(0, 255, (12, 20))
    v, u = np.indices(crop.shape).reshape(2, -1)
    surface = np.column_stack([u**0, u, v, u * u, u * v, v * v])
    logs = np.log(crop.ravel() + 0.1 * crop.mean() + 1)
    rest = logs - surface @ np.linalg.lstsq(surface, logs, rcond=None)[0]
    np.testing.assert_allclose(Crop().normalised(crop), rest / rest.std(), atol=1e-4)
    standard = (crop.ravel() - crop.mean()) / crop.std()
    np.testing.assert_allclose(Crop(logarithmic=False).normalised(crop), standard, atol=1e-4)
    assert abs(Crop().normalised(np.zeros((12, 20)))).max() < 1e-3


def test_kernel_estimator_is_its_formula_and_learns_a_curve():
    random = np.random.default_rng(0)

    def vectors(points):
        waves = np.sin(points @ np.random.default_rng(1).normal(0, 2, (2, 30)) + np.arange(30))
        return waves + random.normal(0, 0.02, waves.shape)

    targets, tests = random.random((40, 2)), random.uniform(0.1, 0.9, (50, 2))
    estimator = Kernel(centres=100).fit(vectors(np.repeat(targets[:, None], 8, axis=1)), targets)
    arrays, rows = estimator.arrays(), vectors(tests)
    z = (rows - arrays["mean"]) @ arrays["projection"].T
    bumps = np.exp(-((z[:, None] - arrays["centres"]) ** 2).sum(axis=2) / 2)
    expected = bumps @ arrays["centre_weights"].T + rows @ arrays["linear_weights"].T + arrays["intercept"]
    np.testing.assert_allclose(estimator.predict(rows), expected, atol=1e-4)
    assert np.linalg.norm(expected - tests, axis=1).mean() < 0.01


def test_template_features():
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(120, 120)), (0, 0), 3)
    image = np.clip(128 + 40 * noise / noise.std(), 0, 255).astype(np.uint8)
    pose = np.array([60.3, 50.6, 25, 4, 0.05, -0.03, 0.2, -0.1])
    u, v, depth = FINE.points()
    u, v = u - 0.03 * v + 0.2 * depth, 1.05 * v - 0.1 * depth
    x, y = 60.3 + 25 * u - 4 * v, 50.6 + 4 * u + 25 * v
    cells, mask = cv2.remap(image.astype("f"), x.astype("f"), y.astype("f"), cv2.INTER_LINEAR), FINE.mask()
    logs = np.log(cells + 0.2 * cells[mask > 0].mean() + 1) * mask
    sums, counts = (cv2.blur(a, (5, 5), borderType=cv2.BORDER_CONSTANT) for a in (logs, mask))
    detail = (logs - sums / np.maximum(counts, 1e-6)) * mask
    clipped = detail / (1.5 * abs(detail).sum() / mask.sum() + abs(detail))
    expected = clipped * np.sqrt(mask.sum() / (clipped**2).sum())
    assert abs(features(FINE, [image], [pose])[0] - expected.ravel()).mean() < 0.02


def test_alignment_returns_to_the_same_pose(model, scene):
    matcher, image = Matcher(model.templates.coarse, model.templates.fine), scene.render((0.3, 0.6))
    home = matcher.align_from_eyes(image, poses.from_eyes(scene.eye_centres()))
    assert home.correlation > 0.95
    for step in np.random.default_rng(0).uniform(-0.06, 0.06, (20, 8)):
        np.testing.assert_allclose(
            matcher.align_from_eyes(image, poses.moved(home.pose, step)).pose, home.pose, atol=0.3
        )


def test_turn_and_nod_follow_the_head(model, scene):
    matcher = Matcher(model.templates.coarse, model.templates.fine)
    head = Head(yaw=12, pitch=8)
    pose = matcher.align_from_eyes(
        scene.render((0.5, 0.5), head), poses.from_eyes(scene.eye_centres(head))
    ).pose
    assert 0.1 < pose[TURN] < 0.35
    assert -0.3 < pose[NOD] < -0.05


def test_novelty_and_openness(model, tracker, fresh):
    tracker.update(fresh.images[0])
    vectors = Crop().normalised(tracker.crops)
    looks = model.familiarity
    examples = looks.examples @ looks.axes + looks.mean[:, None]
    nearest = ((examples - vectors[:, None]) ** 2).mean(axis=2).min(axis=1)
    np.testing.assert_allclose(tracker._pixels.evidence["novelty"][0], nearest, atol=1e-4)
    np.testing.assert_allclose(looks.novelty(vectors[None])[0], nearest, atol=1e-4)
    middle = vectors[0].reshape(12, 20)[3:9, 1:19]
    assert openness(vectors[0]) == pytest.approx(((middle[:, 2:] - middle[:, :-2]) ** 2).mean(), rel=1e-5)


def test_head_and_its_correction(model):
    from edgegaze.calibration.align import View

    view = View(0, None, np.array([399.5, 119.5, 60, 80, 0.1, 0, 0.2, -0.1]), (480, 640))
    np.testing.assert_allclose(
        heads_of([view])[0], [0.2, -0.1, 1 / 8, -3 / 16, np.log(110 / 640), np.arctan(4 / 3)]
    )
    random = np.random.default_rng(0)
    head = type(model.head)(4 / 3, model.head.bounds, random.normal(size=(6, 2, 3)), model.head.spread)
    near, point, plan = head.bounds[0] + random.normal(0, 0.01, 6), np.array([0.3, 0.8], "f"), head.plan()
    assert locate_head(plan, near)[1] is False
    corrected = head.corrected(near[None], point[None])
    np.testing.assert_allclose(correct(plan, point), corrected[0], atol=1e-6)
    np.testing.assert_allclose(head.uncorrected(near[None], corrected)[0], point, atol=1e-6)


def test_a_head_is_rare_where_it_parts_what_moved_together():
    random = np.random.default_rng(0)
    heads = random.normal(0, 0.003, (200, 6)) + random.normal(0, 0.1, (200, 1)) * [1, 0, 0, 0, 0, 0.5]
    plan = HeadRange.learn(heads, 1.0).plan()

    def rarity(head):
        return locate_head(plan, np.array(head, float))[2]

    assert np.mean([rarity(head) ** 2 for head in heads]) == pytest.approx(1)
    assert rarity([0.1, 0, 0, 0, 0, -0.05]) > 3 * rarity([0.1, 0, 0, 0, 0, 0.05])


def test_one_euro_filter():
    random = np.random.default_rng(0)
    points = np.repeat(random.uniform(0, 500, (4, 2)), 30, axis=0) + random.normal(0, 4, (120, 2))
    times = np.cumsum(random.uniform(0.02, 0.05, 120))
    state, expected, velocity = smoothing.new_smoother(), points[0], np.zeros(2)
    for point, time, seconds in zip(points, times, np.diff(times, prepend=times[0] - 1), strict=True):
        velocity += ((point - expected) / seconds - velocity) / (1 + 1 / (2 * np.pi * 2.0 * seconds))
        cutoff = 0.8 + 2.0 * np.linalg.norm(velocity) / 200
        expected = expected + (point - expected) / (1 + 1 / (2 * np.pi * cutoff * seconds))
        np.testing.assert_allclose(smoothing.smooth(state, *point, time, 200.0), expected)
    assert smoothing.smooth(state, 1.0, 2.0, times[-1] + 1, 200.0) == (1.0, 2.0)
