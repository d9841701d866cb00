"""Real recordings of lids, dark glasses, rolled heads and second faces. What they show is model-labelled."""

import cv2
import numpy as np
import pytest

import edgegaze
from tests.core.test_following import events_of, runs


@pytest.fixture
def track(data):
    def run(name):
        tracker, source = edgegaze.Tracker(), edgegaze.open_source(data / name)
        gazes = [tracker.update(frame.image, frame.time) for frame in source]
        return gazes, [kind for kind, _ in events_of(gazes, source.rate or 30)]

    return run


def test_lowered_lids_are_one_spell(track):
    assert len(track("faults/lowered-lids.mp4")[1]) <= 1


def test_a_yawn_gives_no_answer_and_no_click(track):
    gazes, events = track("faults/yawn.mp4")
    assert {gaze.status for gaze in gazes[:146]} == {"eyes_closed"}
    assert gazes[-1].status == "ok" and "long_blink" not in events


def test_a_whole_blink_is_refused(track):
    gazes, events = track("faults/one-blink.mp4")
    assert ({gaze.status for gaze in gazes[26:29]}, events) == ({"eyes_closed"}, ["blink"])


def test_winks_are_no_blinks(track):
    gazes, events = track("faults/wink.mp4")
    sides = [np.sign(gaze.left_openness - gaze.right_openness) for gaze in gazes if gaze.caution == "one_eye"]
    assert (events, runs(sides)) == ([], [1, -1])


def test_a_blink_under_a_flickering_lamp(track):
    assert track("faults/flicker.mp4")[1] == ["blink"]


@pytest.mark.parametrize("number", [1, 2])
def test_sunglasses_give_no_gaze(track, number):
    (gaze,), _ = track(f"faults/sunglasses-{number}.jpg")
    assert gaze.status == "eyes_closed" and np.isnan([gaze.yaw, gaze.openness]).all()


@pytest.mark.parametrize(("name", "roll"), [("sideways", 87), ("leaning", 55)])
def test_rolled_heads(track, name, roll):
    np.testing.assert_allclose([gaze.head_roll for gaze in track(f"faults/{name}.mp4")[0]], roll, atol=4)


@pytest.mark.parametrize(("name", "x", "back"), [("bystander", 295, 76), ("photo-behind", 255, 63)])
def test_the_first_person_is_taken_up_again(track, name, x, back):
    gazes, _ = track(f"faults/{name}.mp4")
    np.testing.assert_allclose([np.mean(gaze.eyes[::2]) for gaze in gazes[back:]], x, atol=12)
    # He may come back with another expression, and then cannot be known for the same.
    assert runs(gaze.face for gaze in gazes) in ([1, 2, 1], [1, 2, 3])


def test_nostrils_are_no_eyes(track):
    gazes, _ = track("faults/nostrils.mp4")
    assert {gaze.status for gaze in gazes[31:58]} == {"no_face"}
    assert gazes[0].status == gazes[-1].status == "ok"


@pytest.mark.parametrize("detector", ["built-in", "yunet"])
def test_a_dog_has_no_face(data, yunet, detector):
    tracker = edgegaze.Tracker(None, detector)
    frames = edgegaze.open_source(data / "faults" / "dog.mp4")
    assert {tracker.update(frame.image, frame.time).status for frame in frames} == {"no_face"}


@pytest.mark.parametrize("view", [np.s_[:, ::-1], np.s_[5:, 9:], np.s_[7:, ::-1]])
def test_a_dog_has_no_face_wherever_it_lies_in_the_picture(data, view):
    tracker, frames = edgegaze.Tracker(), edgegaze.open_source(data / "faults" / "dog.mp4")
    assert {tracker.update(frame.image[view], frame.time).status for frame in frames} == {"no_face"}


@pytest.mark.parametrize("shift", range(0, 16, 2))
def test_a_flower_is_no_eye(data, shift):
    image = cv2.imread(str(data / "faults" / "hidden-eye.jpg"), cv2.IMREAD_GRAYSCALE)
    gaze = edgegaze.Tracker().update(image[shift:, shift:])
    assert gaze.status != "ok" and np.isnan(gaze.yaw)


def test_a_child_who_looks_down_does_not_click(track):
    assert "long_blink" not in track("faults/head-down.mp4")[1]


def test_a_quick_movement_keeps_the_number_and_the_blinks(data, track):
    gazes, events = track("faults/quick-head.mp4")
    assert ({gaze.face for gaze in gazes} - {None}, events) == ({1}, ["blink", "blink"])
    every, source = edgegaze.MultiTracker(), edgegaze.open_source(data / "faults" / "quick-head.mp4")
    gazes = [gaze for frame in source for gaze in every.update(frame.image, frame.time)]
    assert {gaze.face for gaze in gazes} == {1}


def test_a_face_that_was_hidden_is_read_as_if_it_had_not_been(track):
    hidden, clear = (
        track(name)[0][-25:] for name in ("faults/hidden-briefly.mp4", "clips/two-heads-turning.gif")
    )
    np.testing.assert_allclose([gaze.eyes for gaze in hidden], [gaze.eyes for gaze in clear], atol=2)
