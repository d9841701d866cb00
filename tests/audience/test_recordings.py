"""The shipped weights and the real detector on real people. The measurements are in benchmarks/audience."""

from itertools import product

import cv2
import numpy as np
import pytest

import edgegaze
from benchmarks.audience import counting, masks, scenes
from edgegaze.audience import Counting, Observer, Site, Watcher, Zone
from edgegaze.audience.outputs.pictures import save_snapshot
from edgegaze.records import Frame
from training import pointing


@pytest.fixture(scope="module")
def observer(data, yunet):
    return edgegaze.audience.Observer()


def portrait(yaw, pitch, person=1):
    return next(each for each in pointing.portraits() if each[1:5] == (person, 1, yaw, pitch))


def visits_in(frames, observer):
    watcher = Watcher(observer)
    events = [event for frame in frames for event in watcher.update(frame.image, frame.time, frame.colour)]
    return [event.visit for event in events + watcher.finish() if event.name == "visit_end"]


def test_signs_and_sizes_at_twelve_pixels(observer):
    errors = []
    # The three people whom the networks have not learnt from.
    for person, yaw, pitch in product((1, 2, 3), range(-60, 61, 15), range(-30, 31, 15)):
        scale = 12 / pointing.eye_spacing(person, 1)
        image = cv2.imread(str(portrait(yaw, pitch, person).path))
        (face,) = observer.observe(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        errors.append((face.yaw - yaw, face.pitch - pitch, face.eye_spacing - 12))
    assert (np.abs(errors).mean(axis=0) < (8, 11, 1)).all()


@pytest.mark.parametrize("roll", [-45, 20, 40])
def test_a_leaning_head_on_black(observer, roll):
    upright = pointing.to_bytes(pointing.blend(*pointing.layers(portrait(0, 0, 4)), 0))
    (face,) = observer.observe(
        cv2.warpAffine(upright, cv2.getRotationMatrix2D((192, 144), -roll, 0.4), (384, 288))
    )
    assert face.roll == pytest.approx(roll, abs=10)
    assert max(abs(face.yaw), abs(face.gaze_yaw), abs(face.gaze_pitch)) < 15


def test_the_pictures_right_is_the_visitors_left(observer):
    site = Site(zones=(Zone("left", -0.4, 0, 0.3, 0.5), Zone("right", 0.4, 0, 0.3, 0.5)))
    faces = [Observer(site).observe(pointing.layers(portrait(yaw, 0))[0])[0] for yaw in (45, -45, 90)]
    assert [face.zone for face in faces] == ["left", "right", None]


def test_a_scripted_scene_at_two_rates(observer):
    scene = scenes.passers_by(4, [1, 3, 5, 7], seed=3)
    truth = scene.truth()
    for rate in (5, 30):
        counted = counting.watch(scene, rate, Observer(counting.HEAD_ONLY))[0]
        assert counted[:2] == truth[:2]
        assert counted.attention == pytest.approx(truth.attention, rel=0.15)


def test_the_eyes_of_three_walkers_are_on_the_camera(data, observer):
    visits = visits_in(edgegaze.open_source(data / "faults" / "square-pixels.mp4"), observer)
    assert [(bool(visit.looks), visit.votes.decided_by) for visit in visits] == [(True, "eyes")] * 3


@pytest.mark.parametrize(
    ("clip", "faces"),
    [("classroom.gif", 4), ("signing.mkv", 1), ("store-aisle.gif", 0), ("two-heads-turning.gif", 2),
     ("walk-and-pause.gif", 3)],
)  # fmt: skip
def test_the_model_labelled_clips(data, observer, clip, faces):
    assert len(visits_in(edgegaze.open_source(data / "clips" / clip), observer)) == faces


def test_a_child_who_looks_down_is_no_watcher(data, observer):
    (visit,) = visits_in(edgegaze.open_source(data / "faults" / "head-down.mp4"), observer)
    assert visit.looks == []


def test_a_dog_is_no_visitor(data, observer):
    assert visits_in(edgegaze.open_source(data / "faults" / "dog.mp4"), observer) == []


def test_a_frozen_minute_adds_no_attention(data, observer):
    visits = visits_in(edgegaze.open_source(data / "faults" / "frozen.mp4"), observer)
    assert len(visits) == 3
    assert sum(look.seconds for visit in visits for look in visit.looks) == pytest.approx(7, abs=1)


def test_heads_seen_from_high_above_are_not_judged(data, observer):
    visits = visits_in(edgegaze.open_source(data / "faults" / "overhead.mp4"), observer)
    assert {(visit.decided_by, len(visit.looks)) for visit in visits} <= {("none", 0)}


def test_the_snapshot_takes_no_hat_for_a_face(data, observer, tmp_path):
    frames = edgegaze.open_source(data / "clips" / "store-aisle.gif")
    assert "faces found: 0" in save_snapshot(frames, observer, tmp_path / "aim.png")


def test_a_poster_is_no_face_though_the_camera_is_jolted(data, observer):
    frames = edgegaze.open_source(data / "faults" / "poster-jolted.mp4")
    assert visits_in((frame for frame in frames if frame.number % 6 == 0), observer) == []


def test_someone_who_holds_their_head_still_is_no_poster(data, yunet):
    observer = Observer(Site(counting=Counting(poster_after=15)))
    (visit,) = visits_in(edgegaze.open_source(data / "grid" / "recording.mp4"), observer)
    assert visit.dwell > 48


@pytest.mark.parametrize(
    ("clip", "gain", "noise"), [("clips/walk-and-pause.gif", 0.1, 0), ("faults/square-pixels.mp4", 1, 12)]
)
def test_three_walkers_in_poor_light(data, observer, clip, gain, noise):
    rng = np.random.default_rng(0)
    frames = (
        Frame(pointing.to_bytes(rng.normal(gain * frame.image, noise)), frame.time, frame.number)
        for frame in edgegaze.open_source(data / clip)
    )
    assert len(visits_in(frames, observer)) == 3


def test_most_faces_are_found_in_noisy_stills(data, observer):
    rng = np.random.default_rng(0)
    stills = [frame.image.copy() for frame in edgegaze.open_source(data / "faults" / "square-pixels.mp4")][
        ::4
    ]
    found = [len(observer.observe(pointing.to_bytes(rng.normal(still, 12)))) for still in stills]
    assert max(found) == 3 and sum(found) >= 0.85 * 3 * len(stills)


def test_masked_faces_are_found(observer):
    portraits = [portrait(yaw, 0, person) for person in range(1, 11) for yaw in (-30, 0)]
    bare, masked, _ = masks.found(observer, portraits, 20)
    assert masked >= 0.9 * bare == 18
