"""Every face at once, on rendered heads."""

import numpy as np
import pytest

import edgegaze
from edgegaze.errors import InputError
from edgegaze.personal import multi_tracker
from edgegaze.synthetic import Bystander, Head, Person, Scene
from tests.audience.helpers import draw_faces

SHAPE = (240, 960)


def side_by_side_frames():
    """Someone who looks aside, alone; and then beside a smaller face that looks at the camera."""
    scene, later = Scene(Person(2)), Bystander(Person(7), Head(x=0.2, distance=0.8), (0.5, 0))
    return [scene.render((1.6, 0.6), Head(x=-0.08), others=others) for others in ([], [later])]


def followed(faces_at, seconds, rate):
    """For each number, the times at which it was seen and its x then."""
    every, paths = edgegaze.MultiTracker(), {}
    for time in np.arange(0, seconds, 1 / rate):
        picture = faces_at(time)
        for gaze in every.update(draw_faces(SHAPE, picture) if isinstance(picture, list) else picture, time):
            paths.setdefault(gaze.face, []).append((time, np.mean(gaze.eyes[::2])))
    return [np.array(path).T for path in paths.values()]


@pytest.mark.parametrize("rate", [2, 5, 30])
def test_two_who_cross_keep_their_numbers(rate):
    paths = followed(lambda t: [(1, 200 + 110 * t, 120, 44), (2, 800 - 120 * t, 122, 48)], 5, rate)
    assert len(paths) == 2
    for times, xs in paths:
        np.testing.assert_allclose(xs, 200 + 110 * times if xs[0] < 500 else 800 - 120 * times, atol=8)
        assert times[-1] > 4.4


@pytest.mark.parametrize(("hidden", "numbers"), [(1.0, 1), (3.0, 2)])
def test_a_face_keeps_its_number_only_through_a_short_absence(hidden, numbers):
    assert (
        len(followed(lambda t: [(1, 100 + 90 * t, 120, 44)] * int(not 1 < t < 1 + hidden), 5, 10)) == numbers
    )


def test_another_person_in_the_place_of_one_who_has_gone_is_not_followed_as_them():
    assert (
        len(followed(lambda t: [(1, 300, 120, 44)] * int(t < 1) + [(2, 300, 120, 90)] * int(t > 1.3), 2, 10))
        == 2
    )


def test_the_later_of_two_people_looks_as_when_alone():
    aside, both = side_by_side_frames()
    every = edgegaze.MultiTracker()
    frames = [every.update(image, n / 30) for n, image in enumerate([aside] * 10 + [both] * 20)]
    assert [[gaze.looking for gaze in gazes] for gazes in frames[:10]] == [[False]] * 10
    assert [[gaze.looking for gaze in gazes] for gazes in frames[15:]] == [[False, True]] * 15


def test_a_hand_before_eyes_that_look_aside_is_no_look():
    scene, every = Scene(Person(2)), edgegaze.MultiTracker()
    aside = scene.render((1.6, 0.2))
    hidden, (x, y) = aside.copy(), scene.eye_centres().mean(axis=0).astype(int)
    hidden[y - 20 : y + 20, x - 70 : x + 70] = 30
    gazes = [every.update(image, n / 30) for n, image in enumerate([aside] * 5 + [hidden] * 3 + [aside] * 5)]
    assert [[gaze.looking for gaze in each] for each in gazes] == [[False]] * 13


def test_someone_who_lies_down_is_found():
    (gaze,) = edgegaze.MultiTracker().update(np.rot90(Scene().render((0.5, 0.3))))
    assert gaze.status == "ok" and abs(gaze.head_roll + 90) < 5


def test_a_newcomer_is_found_though_the_time_stands_still():
    every, (aside, both) = edgegaze.MultiTracker(), side_by_side_frames()
    assert [len(every.update(image, 1.0)) for image in [aside] * 5 + [both] * 15][-1] == 2


def test_events_stay_with_a_person_who_is_hidden_for_a_moment():
    every, faces = edgegaze.MultiTracker(), [(1, 200, 120, 70), (2, 600, 120, 44)]
    shown = [every.update_together(draw_faces(SHAPE, faces[n == 3 :]), n / 10).face for n in range(6)]
    assert shown == [shown[0]] * 3 + [None] + [shown[0]] * 2


def test_stills_share_nothing():
    every, first, second = edgegaze.MultiTracker(), *side_by_side_frames()
    every.update(first)
    after, alone = every.update(second), edgegaze.MultiTracker().update(second)
    assert [gaze._replace(face=0) for gaze in after] == [gaze._replace(face=0) for gaze in alone]
    assert [gaze.face for gaze in after] == [2, 3]


def test_a_crowd_past_the_limit_is_told_of_once(monkeypatch, caplog):
    monkeypatch.setattr(multi_tracker, "MOST_FACES", 3)
    every, crowd = edgegaze.MultiTracker(), draw_faces(SHAPE, [(n, 150 * n, 120, 44) for n in range(1, 6)])
    assert [len(every.update(crowd)) for _ in range(2)] == [3, 3] and every.is_full
    assert caplog.text.count("more than 3 faces") == 1
    assert every.update(draw_faces(SHAPE, [])) == () and not every.is_full


def test_colour_and_padded_frames_give_the_answers_of_grey_ones():
    grey = side_by_side_frames()[1]
    expected = [gaze.eyes for gaze in edgegaze.MultiTracker().update(grey)]
    for image in (np.dstack([grey] * 3), np.pad(grey, 8)[8:-8, 8:-8], np.asfortranarray(grey)):
        np.testing.assert_allclose(
            [gaze.eyes for gaze in edgegaze.MultiTracker().update(image)], expected, atol=0.1
        )


@pytest.mark.parametrize(
    "image",
    [
        None,
        np.zeros((9, 9)),
        np.zeros((9, 9, 2), np.uint8),
        np.zeros((0, 9), np.uint8),
        np.zeros((1, 20000), np.uint8),
    ],
)
def test_a_bad_image_gets_the_error_that_a_tracker_gives(image):
    errors = []
    for kind in (edgegaze.Tracker, edgegaze.MultiTracker):
        with pytest.raises(InputError) as error:
            kind().update(image)
        errors.append(str(error.value))
    assert errors[0] == errors[1]


@pytest.mark.parametrize("seed", range(3))
def test_any_times_and_sizes_leave_it_working(seed):
    rng, every, face = (
        np.random.default_rng(seed),
        edgegaze.MultiTracker(),
        draw_faces(SHAPE, [(1, 90, 90, 50)]),
    )
    for _ in range(60):
        time = rng.choice([None, np.inf, -np.inf, 1e300, -5.0, 0.0, 1e-9, 0.03, 0.06, 1.0])
        every.update(face[: rng.choice([1, 100, 240]), : rng.choice([2, 110, 960])], time)
    assert [len(every.update(face, time)) for time in (7.0, 7.03)] == [1, 1]
