"""Advice, settling, targets, degrees and the store, each alone."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest

from edgegaze.calibration.guided import check, targets
from edgegaze.calibration.guided.recipe import Recipe
from edgegaze.calibration.guided.takes import Take
from edgegaze.calibration.positioning import Advice, advise, faces_in
from edgegaze.calibration.samples import write_samples
from edgegaze.calibration.settling import Settling
from edgegaze.errors import InputError
from edgegaze.personal.events.regions import screen_of
from edgegaze.screen import Screen
from edgegaze.synthetic import Bystander, Head, Light, Person, Scene
from edgegaze.vision.crops import Crop
from edgegaze.vision.detectors import open_detector
from tests.web.sitter import Sitter


@pytest.mark.parametrize(
    ("advice", "changes"),
    [
        (Advice.GOOD, {}),
        (Advice.TOO_FAR, {"head": Head(distance=1.4)}),
        (Advice.TOO_CLOSE, {"head": Head(distance=0.2, y=-0.02)}),
        (Advice.TOO_DARK, {"light": Light(0.2)}),
        (Advice.TOO_DARK, {"light": Light(0.0)}),
        (Advice.TOO_BRIGHT, {"light": Light(2.6)}),
        (Advice.AT_THE_EDGE, {"head": Head(y=-0.145)}),
        (Advice.NOT_ALONE, {"others": [Bystander(Person(2), Head(x=0.19, distance=0.65))]}),
    ],
)
def test_advice(yunet, advice, changes):
    image = Scene().render((0.5, 0.5), **changes)
    assert advise(image, faces_in(yunet, image)) == advice


@pytest.mark.parametrize("rate", [8, 30, 60])
@pytest.mark.parametrize(("reaction", "blink"), [(0.2, 9), (1.0, 9), (0.2, 0.55)])
def test_only_open_eyes_on_the_new_target_are_taken(rate, reaction, blink):
    sitter, settling, truth = Sitter(reaction), Settling(), {}
    sitter.scene = Scene(size=(320, 240))
    first = sitter.picture(-0.5)
    pose = faces_in(open_detector(), first)[0]
    settling.begin(first, pose, -0.5)  # The target before, which shows how noisy the camera is.
    for now in np.arange(1 - rate / 2, 0) / rate:
        settling.add(sitter.picture(now), now)
    settling.begin(sitter.picture(0), pose, 0)
    sitter.look_at((0.73, 0.5))
    for now in np.arange(1, 3 * rate) / rate:
        sitter.closed = float(0 <= now - blink < 0.2)
        settling.add(picture := sitter.picture(now), now)
        truth[picture.tobytes()] = sitter.gaze, sitter.closed
        if len(settling.frames) == 5:
            break
    assert [truth[frame.tobytes()] for frame in settling.frames] == [((0.73, 0.5), 0)] * 5
    # Between a slow camera's frames the head's sway may hide the saccade, which then costs a wait.
    assert now < (2 if rate == 8 else reaction + 1.1)


@pytest.mark.parametrize("count", [9, 20, 36])
def test_check_targets_are_fresh_and_inside_the_grid(count):
    grid = targets.grid(count)
    assert len(set(grid)) == count
    for seed in range(20):
        fresh = np.array(targets.fresh(4, 2, grid, np.random.default_rng(seed)))
        assert np.linalg.norm(fresh[:, None] - grid, axis=2).min() > 0.039
        assert fresh.min() >= 0.05 and fresh.max() <= 0.95


def test_the_screen_in_a_models_units():
    assert screen_of((0.05, 0.05, 0.95, 0.95)) == (0, 0, 1, 1)
    assert screen_of((96, 54, 1824, 1026)) == pytest.approx((0, 0, 1920, 1080))


@pytest.mark.parametrize("diagonal", ["12.5", " 12,5 ", '12.5"', "12.5 Inches", "12,5in"])
def test_degrees(diagonal):
    screen = Screen.from_page({"diagonal": diagonal, "distance": "25,4 cm", "aspect": 4 / 3})
    assert (screen.width, screen.height) == pytest.approx((25.4, 19.05))
    angles = screen.degrees(np.array([[1.5, 0.5], [0.0, 0.5]]), np.array([[0.5, 0.5], [1.0, 0.5]]))
    assert angles == pytest.approx([45, 53.1301])


@pytest.mark.parametrize("distance", ["0.6", "nan", "2 ft", "600 mm", "1,200.5", "-60"])
def test_a_distance_in_other_units_is_refused(distance):
    with pytest.raises(InputError, match="15 to 1000 cm"):
        Screen.from_page({"diagonal": "24", "distance": distance, "aspect": 1.6})


def test_a_top_up_keeps_the_method_and_the_crop(monkeypatch):
    asked = {}
    monkeypatch.setattr(
        "edgegaze.calibration.guided.recipe.fit",
        lambda _, __, method, **rest: asked.update(rest, method=method),
    )
    model = SimpleNamespace(method="min-norm", crop=Crop(64, 32, pupil_centred=True))
    Recipe.topping_up(model, []).fit([], "built-in")
    assert (asked["method"], asked["crop"], asked["pupil_centred"]) == ("min-norm", (64, 32), True)


@pytest.mark.parametrize(
    ("new", "earlier", "verdict"),
    [
        ((0.05, 18), None, "new"),
        ((0.3, 18), None, "neither"),
        ((0.05, 18), (0.06, 18), "new"),
        ((0.05, 18), (0.05, 18), "earlier"),
        ((0.02, 12), (0.1, 18), "earlier"),  # Refusing the hard frames wins nothing.
        ((0.1, 18), (0.0, 0), "new"),
        ((0.3, 18), (0.1, 18), "earlier"),
        ((0.3, 18), (0.25, 18), "neither"),
    ],
)
def test_the_verdict(monkeypatch, new, earlier, verdict):
    """Each model is its error, and how many of 18 frames it answers."""
    takes = [Take((x, y), [None] * 3) for x in (0.2, 0.5, 0.8) for y in (0.25, 0.75)]

    def answers_of(model, *_):
        places = np.repeat([take.target for take in takes], 3, axis=0)
        points = np.where(np.arange(18)[:, None] < model[1], places + np.array([model[0], 0]), np.nan)
        return np.stack([places, points], axis=1)

    monkeypatch.setattr(check, "answers_of", answers_of)
    comparison = check.Comparison.of(new, earlier, "", takes, [], None)
    guess = (4 * np.hypot(0.3, 0.25) + 2 * 0.25) / 6
    assert comparison.new.error == pytest.approx((new[0] * new[1] + guess * (18 - new[1])) / 18)
    assert comparison.verdict == verdict


def test_a_top_up_needs_the_models_own_samples_in_fractions(calibrated):
    model, _ = calibrated.earlier()
    write_samples(calibrated.samples, [(np.zeros((9, 9), np.uint8), (0.5, 0.5))], add=True)
    with pytest.raises(InputError, match="not fitted to the 33 samples"):
        calibrated.earlier()
    (calibrated.samples / "labels.csv").unlink()
    with pytest.raises(InputError, match="needs the model's samples"):
        calibrated.earlier()
    dataclasses.replace(model, area=(0, 0, 1920, 1080)).save(calibrated.model)
    with pytest.raises(InputError, match="screen fractions"):
        calibrated.earlier()
