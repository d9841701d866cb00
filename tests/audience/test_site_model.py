"""Site models, on rendered people whose heads stay put while their eyes move."""

import pickle

import numpy as np
import pytest

from edgegaze import model_file
from edgegaze.audience import Counting, Observer, Site, Zone, load_site_model
from edgegaze.audience.site_models.site_model import describe
from edgegaze.audience.site_training.training import SiteExamples, auc, choose_folds, train_site
from edgegaze.calibration.samples import write_site_samples
from edgegaze.errors import CalibrationError, InputError, ModelError
from edgegaze.synthetic import Head, Person, Scene

TARGETS = {"Left": (0.0, 0.0), "right": (1.0, 0.0), "none": (0.5, 0.0)}


def picture(person, zone, turn=0, distance=0.5):
    return Scene(Person(person), size=(160, 140)).render(TARGETS[zone], Head(distance=distance, yaw=turn))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shots = [(who, zone, turn) for who in range(4) for zone in TARGETS for turn in (-4, 0, 4)]
    write_site_samples(folder, ((picture(*shot, distance=0.42), shot[1], str(shot[0])) for shot in shots))
    return folder


@pytest.fixture(scope="module", params=["kernel", "min-norm"])
def trained(request, samples, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "site.gaze"
    return path, train_site([samples], path, method=request.param, detector="built-in")


def test_the_eyes_of_a_stranger_decide(trained):
    observer = Observer(model=load_site_model(trained[0]), detector="built-in")
    faces = [observer.observe(picture(7, zone, distance=0.42))[0] for zone in TARGETS]
    assert [(face.zone, face.decided_by) for face in faces] == [
        ("Left", "eyes"),
        ("right", "eyes"),
        (None, "eyes"),
    ]
    assert "has no place" in observer.warnings()[0]


def test_the_model_leaves_those_far_off_and_zones_that_it_lacks_to_the_default(trained):
    zones = Zone("left", -2, 0, 1, 1), Zone("right", 2, 0, 1, 1), Zone("door", 0, 0, 1, 1)
    site = Site(zones=zones, counting=Counting(eyes_from=16))
    observer = Observer(site, model=load_site_model(trained[0]), detector="built-in")
    pictures = (
        picture(7, "Left", distance=0.42),
        picture(7, "Left", distance=1.1),
        picture(7, "none", distance=0.42),
    )
    faces = [observer.observe(image)[0] for image in pictures]
    assert [(face.zone, face.decided_by) for face in faces] == [
        ("left", "eyes"), ("door", "head"), ("door", "eyes"),
    ]  # fmt: skip
    with pytest.raises(InputError, match="knows a zone 'right'"):
        Observer(Site(zones=zones[:1]), model=load_site_model(trained[0]), detector="built-in")


def test_a_model_can_be_sent_to_a_worker(trained):
    model, image = load_site_model(trained[0]), picture(7, "Left", distance=0.42)
    here, there = (
        Observer(model=each, detector="built-in") for each in (model, pickle.loads(pickle.dumps(model)))
    )
    assert here.observe(image)[0].zone_scores == there.observe(image)[0].zone_scores


def test_the_report_and_the_description(trained):
    path, report = trained
    assert report[1].startswith("error on held-out people")
    assert {"zones: Left, right", *report} < set(describe(model_file.read(path)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda old: old._replace(kind="personal"), "which is for track"),
        (lambda old: old._replace(settings=old.settings | {"features": 3}), "newer edgegaze"),
        (lambda old: old._replace(settings=old.settings | {"zones": ["one"]}), "damaged"),
        (
            lambda old: old._replace(arrays=old.arrays | {"network_eye_out_weight": np.ones((3, 96))}),
            "damaged",
        ),
    ],
)
def test_a_model_that_cannot_be_used(trained, tmp_path, change, message):
    model_file.write(tmp_path / "odd.gaze", change(model_file.read(trained[0])))
    with pytest.raises(ModelError, match=message):
        load_site_model(tmp_path / "odd.gaze")


@pytest.mark.parametrize(
    ("zones", "message"),
    [(["a"], "0 usable pictures of 'none'"), (["none"], "every picture"), (["a", "none"], "10 no face")],
)
def test_samples_that_teach_nothing(tmp_path, zones, message):
    write_site_samples(tmp_path / "s", [(np.zeros((40, 40), np.uint8), zone, "") for zone in zones * 5])
    with pytest.raises(CalibrationError, match=message):
        train_site([tmp_path / "s"], tmp_path / "site.gaze", method="kernel", detector="built-in")
    assert not (tmp_path / "site.gaze").exists()


def test_a_model_that_only_guesses_is_refused(tmp_path):
    shots = [(who, zone, turn) for who in range(3) for zone in ("Left", "none") for turn in (-4, 0, 4)]
    unheeding = ((picture(who, "none", turn, 0.42), zone, str(who)) for who, zone, turn in shots)
    write_site_samples(tmp_path / "s", unheeding)
    with pytest.raises(CalibrationError, match="do not tell the zones apart"):
        train_site([tmp_path / "s"], tmp_path / "site.gaze", method="min-norm", detector="built-in")
    assert not (tmp_path / "site.gaze").exists()


def test_folds_keep_people_and_neighbours_together():
    def folds(zones, people):
        return choose_folds(SiteExamples(None, list(zones), people))[0].tolist()

    assert folds("abab", ["x", "y", "y", "x"]) == [0, 1, 1, 0]
    assert folds("ab" * 5, [""] * 10) == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    assert folds("a" * 20 + "b" * 5, [""] * 25)[-5:] == [0, 1, 2, 3, 4]


def test_auc():
    assert auc(np.array([0.1, 0.4, 0.4, 0.9]), np.array([False, False, True, True])) == 0.875
