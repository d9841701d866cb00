"""Calibrations without a browser, on a camera whose time passes quickly."""

import time
from collections import Counter, deque
from itertools import pairwise

import numpy as np
import pytest

import edgegaze
from edgegaze.calibration.evaluation.errors import Evaluation
from edgegaze.calibration.guided import targets
from edgegaze.calibration.guided.store import Store
from edgegaze.calibration.samples import read_samples
from edgegaze.errors import CalibrationError, OutputError
from edgegaze.synthetic import Light, head_at
from edgegaze.vision.detectors import open_detector
from edgegaze.vision.image_files import read_image
from edgegaze.web import session, wording
from edgegaze.web.stage import SILENT_CAMERA
from tests.web.sitter import QuickCamera, Sitter

NINE = {"do": "calibrate", "targets": 9, "head": False}


@pytest.fixture(autouse=True, scope="module")
def the_same_dots_every_time():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np.random, "default_rng", lambda seed=0, real=np.random.default_rng: real(seed))
        yield


class Page:
    """Stands in for the channel and the browser. It makes `requests` in turn, and then finishes.

    `on_dot` may say where the sitter looks instead of the dot.
    """

    def __init__(self, *requests, on_dot=lambda page, view: None, on_frame=lambda page: None):
        self.inbox, self.clients = deque(), [1]
        self.sitter, self.views, self.notices = Sitter(), [], []
        self._requests, self._on_dot, self._on_frame = [*requests, {"do": "finish"}], on_dot, on_frame
        self.camera = QuickCamera(self.sitter, self._frame)

    def run(self, store, method="network"):
        self.session = session.Session(self.camera, self, self, store, open_detector(), method=method)
        with self.camera, self.session:
            self.session.run()
        return self

    def publish(self, message, state=None):
        if state == "notice":
            self.notices.append(message["text"])
        if state != "view":
            return
        self.views.append(view := message | {"frame": self.camera.count})
        if view["view"] in ("start", "result"):
            self.clients = [1]
            self.inbox.append((1, self._requests.pop(0)))
        elif view["view"] == "ready":
            self.sitter.moves_head = view["part"] in ("head", "turn")
            self.inbox.append((1, {"do": "go", "step": view["step"]}))
        elif view["view"] == "target":
            self.sitter.look_at(self._on_dot(self, view) or (view["x"], view["y"]))
            self.inbox.append((1, {"do": "shown", "step": view["step"]}))

    def dots(self, part):
        return [(view["x"], view["y"]) for view in self.views if view.get("part") == part and "x" in view]

    @property
    def outcomes(self):
        return [view for view in self.views[1:] if view["view"] in ("start", "result")]

    def _frame(self):
        self._on_frame(self)
        if self.views[-1]["view"] == "wait":
            time.sleep(0.25)  # Leaves the processor to the fit.


@pytest.fixture(autouse=True)
def _no_warm_up(monkeypatch):
    monkeypatch.setattr(session, "warm_up", lambda *_: None)


def error_of(store, sitter, moving=False):
    points, tracker = (
        np.random.default_rng(1).uniform(0.1, 0.9, (30, 2)),
        edgegaze.Tracker(edgegaze.load(store.model)),
    )
    pictures = (
        sitter.scene.render(at, head_at(n / 5, moving), light=sitter.light) for n, at in enumerate(points)
    )
    found = Evaluation.of([tracker.update(picture) for picture in pictures], points)
    return found.mean_error if found.answered > 27 else np.inf


def contents(store):
    return {path: path.read_bytes() for path in store.model.parent.rglob("*") if path.is_file()}


def shown_errors(outcome):
    return [float(outcome["checks"][name]["error"].partition("%")[0]) for name in ("new", "earlier")]


def test_the_default_with_its_head_pass_takes_under_25_seconds(tmp_path):
    store = Store(tmp_path / "me.gaze")
    page = Page(NINE | {"head": True}).run(store)
    assert [view["part"] for view in page.views if view["view"] == "ready"] == ["still", "turn"]
    shown = [(view, after) for view, after in pairwise(page.views) if view["view"] == "target"]
    seconds = sum(after["frame"] - view["frame"] for view, after in shown) / 20
    print(f"{seconds:.1f} s of dots")
    assert 15 < seconds <= 25
    assert store.earlier()[0].report.head_moved and error_of(store, page.sitter, moving=True) < 0.1


def test_without_the_pass_it_takes_fifteen_seconds_and_one_press(tmp_path):
    store = Store(tmp_path / "me.gaze")
    page = Page(NINE).run(store)
    assert page.views[0]["needs_head_pass"] is False
    assert [view["dots"] for view in page.views if view["view"] == "ready"] == [15]
    frames = [view["frame"] for view in page.views if view["view"] == "target"]
    assert (frames[-1] - frames[0]) / 20 * 15 / 14 <= 15
    (outcome,) = page.outcomes
    assert (outcome["verdict"], outcome["title"], list(outcome["checks"])) == (
        "new",
        "Good calibration",
        ["new"],
    )
    model, samples = store.earlier()
    assert (model.method, len(samples)) == ("network", 27)
    assert error_of(store, page.sitter) < 0.06


def test_another_method_repeats_a_glance_and_keeps_its_head_pass(tmp_path):
    store, ignored = Store(tmp_path / "me.gaze"), (0.275, 0.35)

    def glance(page, view):
        return (0.9, 0.9) if view["part"] == "still" and (view["x"], view["y"]) == ignored else None

    page = Page({"do": "calibrate", "targets": 20, "head": True}, on_dot=glance).run(store, "kernel")
    assert page.views[0]["needs_head_pass"] is True
    assert ignored in page.dots("repeat") and len(page.dots("repeat")) <= 3
    model, samples = store.earlier()
    counts = Counter(sample.target for sample in samples)
    assert {counts[at] for at in set(targets.grid(20)) - set(targets.grid(9))} == {5}
    assert ignored not in [(at.x, at.y) for at in model.report.dropped_targets]
    assert len(page.dots("head")) == 9 and model.report.head_moved
    # Which poses the head pass covers differs from run to run. Without it, moving gives over 0.2.
    assert error_of(store, page.sitter) < 0.05 and error_of(store, page.sitter, moving=True) < 0.1


def test_a_missed_dot_is_shown_again_and_one_missed_twice_leaves_no_picture(tmp_path):
    store, once, twice = Store(tmp_path / "me.gaze"), (0.05, 0.05), (0.5, 0.05)

    def on_dot(page, view):
        dot = view["x"], view["y"]
        page.sitter.closed = float(dot == twice)
        return (0.5, 0.5) if dot == once and view["part"] == "still" else None

    page = Page(NINE, on_dot=on_dot).run(store)
    assert sorted(page.dots("repeat")) == [once, twice]
    assert {sample.target for sample in store.earlier()[1]} == set(targets.grid(9)) - {twice}
    assert "left out for blinks or glances: 1" in page.outcomes[0]["advice"]


def moved_screen(_, view):
    """The screen now stands further to the right of the camera."""
    return view["x"] + 0.2, view["y"]


def test_a_top_up_mends_a_model_and_keeps_what_it_learnt_and_its_file(calibrated):
    tracker = edgegaze.Tracker(edgegaze.load(calibrated.model))
    tracker.update(Sitter().scene.render((0.3, 0.3)))
    assert tracker.learn(0.3, 0.3)
    tracker.model.save(calibrated.model)
    before, page = calibrated.model.read_bytes(), Page({"do": "top_up"}, on_dot=moved_screen)
    page.sitter.light = Light(0.9, (55.0, 0.0), 0.3)
    page.run(calibrated)
    assert sorted(page.dots("top_up")) == [(0.05, 0.05), (0.05, 0.95), (0.5, 0.5), (0.95, 0.05), (0.95, 0.95)]
    (outcome,) = page.outcomes
    new, earlier = shown_errors(outcome)
    assert outcome["verdict"] == "new" and new < 0.7 * earlier
    model, samples = calibrated.earlier()
    assert len(samples) == model.report.frames == 32 + 5 * 3
    assert model.correction.learnt == 1
    assert (
        outcome["copy"].endswith("me.1.gaze")
        and calibrated.model.with_name("me.1.gaze").read_bytes() == before
    )


@pytest.mark.parametrize("closed", [False, True])
def test_two_missed_dots_of_a_top_up_are_shown_again(calibrated, closed):
    missed = [(0.05, 0.05), (0.95, 0.05)]

    def on_dot(page, view):
        page.sitter.closed = float(closed and (view["x"], view["y"]) in missed)
        return (0.5, 0.8) if view["part"] == "top_up" and (view["x"], view["y"]) in missed else None

    page = Page({"do": "top_up"}, on_dot=on_dot).run(calibrated)
    assert sorted(page.dots("repeat")) == missed
    assert len(calibrated.earlier()[1]) in (32, 32 + 3 * (3 if closed else 5))
    assert error_of(calibrated, page.sitter) < 0.06


@pytest.mark.parametrize("request_", [{"do": "top_up"}, NINE])
def test_a_worse_model_replaces_nothing(calibrated, request_):
    def sloppy(page, view):
        return None if view["part"] == "check" else (view["x"] + 0.2, view["y"])

    before = contents(calibrated)
    page = Page(request_, on_dot=sloppy).run(calibrated)
    (outcome,) = page.outcomes
    new, earlier = shown_errors(outcome)
    assert outcome["verdict"] == "earlier" and 0.85 * earlier <= new and "check" not in outcome["actions"]
    assert contents(calibrated) == before
    assert page.session.has_kept and not page.session.has_saved


def test_a_better_model_in_pixels_is_kept_too(calibrated):
    samples = read_samples(calibrated.samples)
    pixels = np.array([sample.target for sample in samples]) * (1920, 1080)
    edgegaze.fit((read_image(sample.path) for sample in samples), pixels).save(calibrated.model)
    page = Page(NINE, on_dot=lambda page, view: None if view["part"] == "check" else moved_screen(page, view))
    assert page.run(calibrated).outcomes[0]["verdict"] == "earlier"


def test_neither_a_failed_check_nor_a_full_disk_costs_a_model(calibrated, monkeypatch):
    """The unsaved model is kept too, so that the person need only sit through the check again."""
    before, seen = contents(calibrated), []

    def full_disk(*_, **__):
        raise OutputError("no space left")

    def on_dot(page, view):
        attempt = len(page.outcomes)
        if view["part"] == "check" and view["number"] == 0:
            seen.append(contents(calibrated) == before)
            monkeypatch.undo()
            if attempt == 1:
                monkeypatch.setattr("edgegaze.calibration.guided.store.write_samples", full_disk)
        if view["part"] == "check" and attempt == 0:
            return 1 - view["x"], 1 - view["y"]
        return moved_screen(page, view)

    page = Page(NINE, {"do": "check"}, {"do": "check"}, on_dot=on_dot).run(calibrated)
    inattentive, no_room, success = page.outcomes
    assert inattentive["verdict"] == "neither" and "little better than a guess" in inattentive["advice"]
    assert "no space left" in no_room["message"]
    assert seen == [True] * 3
    assert success["verdict"] == "new" and "check" not in success["actions"]
    assert len(calibrated.earlier()[1]) == 9 * 3
    after = contents(calibrated)
    assert set(before.values()) <= set(after.values())  # The model, its labels and every photograph.


def test_a_fits_refusal_is_put_in_a_sitters_words(tmp_path):
    random = np.random.default_rng(0)
    page = Page(NINE, on_dot=lambda _, view: tuple(random.uniform(0, 1, 2))).run(Store(tmp_path / "me.gaze"))
    (outcome,) = page.outcomes
    assert "look" in (words := outcome.get("message") or outcome["advice"]).lower() and "label" not in words
    assert not list(tmp_path.iterdir())
    with pytest.raises(CalibrationError) as refusal:
        edgegaze.fit([page.sitter.scene.background()] * 9, targets.grid(9), input="face")
    assert "losing your face" in wording.why_failed(refusal.value)


def test_an_empty_seat_and_a_silent_camera_pause_it_and_a_closed_tab_ends_it(calibrated):
    def on_dot(page, view):
        page.sitter.is_away = view["number"] == 2

    def on_frame(page):
        if page.notices and page.notices[-1].startswith("No face") and page.camera.count > 200:
            page.camera.is_silent = True
        if SILENT_CAMERA in page.notices and not page.outcomes:
            page.clients = [2]

    before = contents(calibrated)
    page = Page(NINE, on_dot=on_dot, on_frame=on_frame).run(calibrated)
    assert len(page.dots("still")) == 3
    assert "its page was closed" in page.outcomes[0]["message"]
    assert contents(calibrated) == before


def test_a_target_without_rest_gets_a_second_turn(tmp_path):
    def on_frame(page):
        dots = page.dots("still")
        page.sitter.closed = float(len(dots) == 4 and page.camera.count % 6 == 0)
        if len(dots) == 10:
            page.inbox.append((1, {"do": "cancel"}))

    dots = Page(NINE, on_frame=on_frame).run(Store(tmp_path / "me.gaze")).dots("still")
    assert dots[9] == dots[3]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"targets": 7}, "9 or 20 or 36"),
        ({"targets": [9]}, "9 or 20 or 36"),
        ({"diagonal": "24"}, "give both"),
    ],
)
def test_a_bad_request_is_named_before_any_dot(tmp_path, request_, cause):
    page = Page(NINE | request_).run(Store(tmp_path / "me.gaze"))
    assert cause in page.outcomes[0]["message"]
    assert page.dots("still") == []


def test_a_model_that_is_bad_for_a_moving_head_is_replaced_by_a_correct_try(tmp_path, monkeypatch):
    store = Store(tmp_path / "me.gaze")
    with monkeypatch.context() as patch:  # As an earlier release would have saved it.
        patch.setattr("edgegaze.calibration.head_pass.MOST_FOLLOWING", np.inf)
        page = Page(NINE | {"head": True})
        page.sitter.eyes_go_with_head = True
        page.run(store)
    spoilt = error_of(store, page.sitter, moving=True)
    page = Page(NINE | {"head": True}).run(store)
    assert page.outcomes[0]["verdict"] == "new" and "With the head moving" in page.outcomes[0]["advice"]
    assert error_of(store, page.sitter, moving=True) < spoilt / 2


def test_a_head_pass_without_a_face_is_repeated(tmp_path):
    def leave_the_first_pass(page):
        turns = [view for view in page.views if view["view"] == "target" and view["part"] == "turn"]
        page.sitter.is_away = (
            len(turns) == 1 and page.views[-1] is turns[0] and page.camera.count > turns[0]["frame"] + 20
        )

    page = Page(NINE | {"head": True}, on_frame=leave_the_first_pass).run(
        store := Store(tmp_path / "me.gaze")
    )
    assert len(page.dots("turn")) == 2 and edgegaze.load(store.model).report.head_moved
