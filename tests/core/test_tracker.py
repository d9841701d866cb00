import math
import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from itertools import count
from unittest.mock import DEFAULT, Mock

import cv2
import numpy as np
import pytest

import edgegaze
from benchmarks.accuracy import recordings
from edgegaze.errors import InputError
from edgegaze.kernels.networks.detection import PASSES
from edgegaze.kernels.trackers.track import track
from edgegaze.synthetic import Bystander, Head, Light, Person, Scene, head_at, performance
from edgegaze.vision.detectors import BuiltIn, Face

TARGET = (0.3, 0.4)


@pytest.fixture(scope="module", params=["kernel", "network"])
def model(request, model, network_model):
    return network_model if request.param == "network" else model


only_kernel = pytest.mark.parametrize("model", ["kernel"], indirect=True)


class Counting(BuiltIn):
    calls = 0

    def passes(self, image):
        for faces in super().passes(image):
            self.calls += 1
            yield faces


def error(gaze, target=TARGET):
    assert gaze.status == "ok"
    return math.dist(gaze[:2], target)


def assert_refused(gaze, *statuses):
    assert gaze.status in statuses
    assert np.isnan([gaze.x, gaze.y, gaze.smooth_x, gaze.smooth_y, gaze.expected_error]).all()
    assert gaze.confidence == 0


def test_video_is_followed_without_the_detector(model, scene):
    detector, shots = Counting(), list(performance(scene, 3.0, seed=3))
    tracker = edgegaze.Tracker(model, detector)
    gazes = [tracker.update(shot.image, shot.time) for shot in shots]
    assert (detector.calls, tracker.locks_lost) == (1, 0)
    assert np.mean([error(g, s.target) for g, s in zip(gazes, shots, strict=True) if s.closed == 0]) < 0.05
    blinks = [gaze for gaze, shot in zip(gazes, shots, strict=True) if shot.closed > 0.6]
    assert blinks
    for gaze in blinks:
        assert_refused(gaze, "eyes_closed")


def test_closed_eyes_stay_refused(tracker, scene):
    tracker.update(scene.render(TARGET))
    asleep = scene.render(TARGET, closed=1.0)
    assert {tracker.update(asleep).status for _ in range(500)} == {"eyes_closed"}


def test_smoothing_steadies_a_fixation(tracker, scene):
    gazes = [tracker.update(scene.render(TARGET, seed=n), n / 30) for n in range(40)][10:]
    assert np.std([gaze.smooth_x for gaze in gazes]) < 0.6 * np.std([gaze.x for gaze in gazes])


@pytest.mark.parametrize("shift", [(6, 0), (25, -12), (-50, 30), (170, 60)])
def test_recovers_from_a_jump_in_the_same_frame(tracker, scene, shift):
    image = scene.render(TARGET)
    before = tracker.update(image)
    assert error(tracker.update(np.roll(image, shift, axis=(1, 0))), before[:2]) < 0.03


def test_a_quick_turn_leaves_no_wrong_fit(model, tracker, scene):
    for n in range(20, 32):
        image = scene.render(TARGET, head_at(n / 10, True), seed=n)
        found_afresh = edgegaze.Tracker(model, "built-in").update(image).eyes
        np.testing.assert_allclose(tracker.update(image).eyes, found_afresh, atol=1.5)


def test_clutter_that_a_detector_takes_for_a_face_is_no_stranger(model):
    room, detector = Scene(size=(480, 360)), Mock()
    detector.passes.side_effect = lambda image: iter([[Face.typical(240 + 170j, 60 + 0j, 0, 0.9)]])
    pictures = [room.background(seed=n) for n in (14, 30, 52, 58)]
    assert {edgegaze.Tracker(model, detector).update(picture).status for picture in pictures} == {"no_face"}


def test_recovers_after_a_hand_and_an_absence(tracker, scene):
    image = scene.render(TARGET)
    hand = cv2.ellipse(image.copy(), (320, 240), (110, 80), 20, 0, 360, 150, -1)
    for gap in (hand, scene.background(), np.zeros_like(image)):
        assert error(tracker.update(image)) < 0.06
        for _ in range(5):
            assert_refused(tracker.update(gap), "no_face", "eyes_closed")
    assert error(tracker.update(image)) < 0.06


def test_a_face_half_out_of_the_frame_has_no_answer(tracker, scene):
    image = scene.render(TARGET)
    statuses = [tracker.update(np.pad(image[:, n:], ((0, 0), (0, n)))).status for n in range(0, 330, 5)]
    assert set(statuses[:45]) == {"ok"}
    assert "ok" not in statuses[-8:]


@pytest.mark.parametrize("side", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_a_face_at_any_edge_is_not_blamed_on_the_calibration(model, scene, side):
    image, eyes = scene.render(TARGET), scene.eye_centres()
    reach = abs(np.dot((320, 240), side)) - np.dot(eyes.mean(axis=0) - (320, 240), side)
    for inside in (60, 45, 30, 15, 0):
        shift = np.column_stack([np.eye(2), np.multiply(side, reach - inside)])
        assert edgegaze.Tracker(model, "built-in").update(
            cv2.warpAffine(image, shift, (640, 480))
        ).status in (
            "ok",
            "no_face",
        )


def test_an_unchanged_empty_scene_rests_the_detector(model, scene):
    detector = Counting()
    tracker = edgegaze.Tracker(model, detector)
    for n in range(50):
        assert_refused(tracker.update(scene.background(seed=n % 3)), "no_face")
    assert detector.calls == PASSES  # One search, with each of its passes.
    assert error(tracker.update(scene.render(TARGET))) < 0.06


def test_frames_may_change_size_and_colour(tracker, scene):
    image = scene.render(TARGET)
    first = tracker.update(image)
    for scale in (0.5, 2.0, 0.75):
        resized = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        assert error(tracker.update(resized), first[:2]) < 0.05
    wide = np.pad(image, ((300, 300), (640, 640)))
    for other in (wide, cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), cv2.cvtColor(image, cv2.COLOR_GRAY2BGRA)):
        gaze = tracker.update(other)
        assert error(gaze, first[:2]) < 0.03
        assert gaze.caution == ""


def test_the_same_frames_give_the_same_answers(model, fresh):
    assert fresh.track(model, "built-in") == fresh.track(model, "built-in")


def test_a_model_works_with_the_other_detector(model, fresh, yunet):
    answers = [[gaze[:2] for gaze in fresh.track(model, detector)] for detector in (yunet, "built-in")]
    np.testing.assert_allclose(*answers, atol=0.02)


@pytest.mark.parametrize("level", [None, 20, 140])
@pytest.mark.parametrize("eye", [0, 1])
def test_one_eye_carries_on_at_lower_confidence(model, fresh, eye, level):
    clean = fresh.track(model, "built-in")
    tracker, cover = edgegaze.Tracker(model, "built-in"), recordings.over_eye(clean, eye, level)
    tracker.update(fresh.images[0])
    gazes = [tracker.update(image) for image in fresh.changed(cover).images]
    assert {gaze.caution for gaze in gazes} == {"one_eye"}
    assert np.mean([error(*pair) for pair in zip(gazes, fresh.targets, strict=True)]) < 0.09
    assert np.mean([gaze.confidence for gaze in gazes]) < np.mean([gaze.confidence for gaze in clean])
    assert tracker.update(fresh.images[-1]).caution == ""


def test_a_second_face_does_not_steal_the_track(tracker, scene):
    other = Bystander(Person(5), Head(x=0.16, distance=0.55), (0.9, 0.9))
    pair = scene.render(TARGET, others=[other])
    alone = Scene(other.person).render(other.target, other.head)
    times = count(0, 1 / 30)
    for _ in range(40):
        assert error(tracker.update(pair, next(times))) < 0.06
    for _ in range(40):
        assert_refused(tracker.update(alone, next(times)), "no_face", "eyes_closed", "stale")
    returned = [tracker.update(pair, next(times)) for _ in range(20)]
    assert all(gaze.status != "ok" or error(gaze) < 0.06 for gaze in returned)
    assert returned[-1].status == "ok"


@pytest.mark.parametrize("seed", [0, 1, 3, 4, 5, 6])
def test_another_person_is_never_answered_with_confidence(tracker, seed):
    # Rendered people are so alike that a model may suit another; then it must still know its error.
    for target in np.random.default_rng(seed).random((4, 2)):
        gaze = tracker.update(Scene(Person(seed)).render(target))
        assert gaze.status != "ok" or (
            gaze.confidence < 0.85 and error(gaze, target) < 2 * gaze.expected_error
        )


@only_kernel
def test_very_different_light_is_stale(tracker, scene):
    assert_refused(tracker.update(scene.render(TARGET, light=Light(0.9, (55, 0), 0.3))), "stale")


def test_mirrored_frames_are_named(tracker, fresh):
    for flip in (-1, 1, -1):
        assert {tracker.update(image[:, ::flip]).status for image in fresh.images} == {
            "ok" if flip == 1 else "mirrored"
        }
    assert "mirror" in tracker.advice(edgegaze.Status.MIRRORED)


@pytest.mark.parametrize("lamp", [(15, 20), (25, 20), (40, 20), (55, 0)])
@pytest.mark.parametrize("knows_room", [True, False])
def test_a_lamp_on_the_other_side_is_no_mirror(model, scene, lamp, knows_room):
    tracker = edgegaze.Tracker(model if knows_room else replace(model, view=None), "built-in")
    gaze = tracker.update(scene.render(TARGET, light=Light(direction=lamp)))
    assert gaze.status == "stale" or error(gaze) < 2 * gaze.expected_error


def test_a_mirror_is_named_without_the_room(model, fresh):
    assert fresh.changed(recordings.mirrored).evaluate(replace(model, view=None)).refused == {"mirrored": 20}


@pytest.mark.parametrize("size", [(640, 360), (1280, 720)])
def test_frames_cut_to_another_shape_keep_the_heads_place(model, scene, size):
    image = scene.render(TARGET, Head(x=0.07, distance=0.53))
    whole, cut = (
        edgegaze.Tracker(model, "built-in").update(frame)
        for frame in (image, cv2.resize(image[60:420], size, interpolation=cv2.INTER_LANCZOS4))
    )
    assert cut.caution == whole.caution
    assert cut.caution == "head_out_of_range" or model.method == "network"
    assert error(cut, whole[:2]) < 0.03
    assert cut.confidence == pytest.approx(whole.confidence, abs=0.05)


def test_a_moving_lid_gives_no_point(tracker, scene):
    lids = [0, 0, 0, 0, 0.55, 1, 1, 0.5, 0.3, 0.15, 0, 0, 0]
    gazes = [tracker.update(scene.render(TARGET, closed=lid, seed=n), n / 30) for n, lid in enumerate(lids)]
    assert [gaze.status == "ok" for gaze in gazes] == [lid == 0 for lid in lids]
    assert abs(gazes[-3].smooth_y - gazes[3].smooth_y) < 0.02


@only_kernel
def test_lock_holds_through_a_turn_and_says_that_it_is_out_of_range(model, scene):
    for side in (-1, 1):
        tracker = edgegaze.Tracker(model, "built-in")
        heads = [Head(yaw=side * yaw) for yaw in range(26)]
        gazes = [tracker.update(scene.render((0.5 - side * 0.2, 0.4), head)) for head in heads]
        assert tracker.locks_lost == 0
        assert abs(np.reshape(gazes[-1].eyes, (2, 2)) - scene.eye_centres(heads[-1])).max() < 5
        assert (gazes[0].caution, gazes[12].caution) == ("", "head_out_of_range")
        assert gazes[12].confidence < gazes[0].confidence - 0.2


@pytest.mark.parametrize("direction", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_gaze_beyond_the_calibrated_area_keeps_moving_outward(tracker, scene, direction):
    gazes = [
        tracker.update(scene.render(0.5 + np.array(direction) * reach)) for reach in (0.3, 0.45, 0.6, 0.75)
    ]
    assert {gaze.status for gaze in gazes} == {"ok"}
    assert (np.diff([np.dot(gaze[:2], direction) for gaze in gazes]) > 0.02).all()


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((48, 64), np.float32), "uint8"),
        (np.zeros((48, 64), np.uint16), "uint8"),
        (np.zeros((48, 64, 2), np.uint8), "grey"),
        (np.zeros(64, np.uint8), "grey"),
        (np.zeros((0, 64), np.uint8), "sides"),
        (np.zeros((2, 20000), np.uint8), "sides"),
        (None, "NumPy array"),
    ],
)
def test_a_wrong_image_is_named(tracker, image, cause):
    tracker.update(np.zeros((48, 64), np.uint8))
    with pytest.raises(InputError, match=cause):
        tracker.update(image)


def test_a_held_frame_is_one_call_that_keeps_no_memory_and_releases_the_gil(tracker, fresh):
    image = fresh.images[0]
    tracker.update(image)
    call = tracker.follower.call
    tracker.follower.call = Mock(wraps=call)
    assert tracker.update(image).status == "ok"
    assert tracker.follower.call.call_count == 1
    tracemalloc.start()
    call(image, 0.0, *tracker.follower.plans)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < tracker.crops.nbytes
    assert track.targetoptions["nogil"] and not track.targetoptions["_nrt"]


def test_a_detector_that_fails_leaves_the_tracker_usable(model, scene):
    detector, image = Mock(wraps=BuiltIn()), scene.render(TARGET)
    tracker, detector.passes.side_effect = edgegaze.Tracker(model, detector), [MemoryError, DEFAULT]
    with pytest.raises(MemoryError):
        tracker.update(image)
    assert error(tracker.update(image)) < 0.06


def test_a_damaged_or_unwritable_cache_still_runs(tmp_path):
    program = (
        "import numpy as np; from edgegaze.kernels.solvers.linear import *; out = np.zeros(2, 'f');"
        "linear_gaze(LinearPlan(np.ones((2, 3), 'f'), out + 1), np.ones(3, 'f'), out);"
        "print(out, sum(linear_gaze.stats.cache_hits.values()))"
    )

    def run(cache):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        return subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).strip()

    assert run(tmp_path) == "[4. 4.] 0"
    for pattern in ("*.nbi", "*.nbc"):
        for file in tmp_path.rglob(pattern):
            file.write_bytes(b"")
        assert run(tmp_path) == "[4. 4.] 0"
    assert run(tmp_path) == "[4. 4.] 1"
    assert run("/dev/null/cache") == "[4. 4.] 0"
