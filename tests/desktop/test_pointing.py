import math

import numpy as np
import pytest

from edgegaze.desktop.pointing import Pointing
from edgegaze.desktop.settings import Click, Corner, PointerSettings
from edgegaze.errors import InputError
from edgegaze.records import Gaze, Status

A, B, CORNER = (0.2, 0.3), (0.7, 0.5), (1.02, 0.97)
CLOSED, ABSENT, NO_FRAMES = Status.EYES_CLOSED, Status.NO_FACE, None
LOW = (0.2, 0.5)  # Where moving lids throw a look at A.


def act(script, rate=30, noise=0.0, hand=(0, 0), **settings):
    """(time, action) for each frame of a script of (seconds, point or status). `hand` is a span of time."""
    pointing, random = Pointing(PointerSettings(moves=True, **settings)), np.random.default_rng(0)
    ends, actions = np.cumsum([seconds for seconds, _ in script]), []
    for time in np.arange(round(ends[-1] * rate)) / rate:
        state = script[np.searchsorted(ends, time + 1e-9)][1]
        if isinstance(state, Status):
            gaze = Gaze(math.nan, math.nan, state)
        elif state is NO_FRAMES:
            continue
        else:
            gaze = Gaze(*random.normal(state, noise), Status.OK)
        actions.append((time, pointing.update(time, gaze, yields=hand[0] <= time < hand[1])))
    return actions


def clicks(script, click=Click.DWELL, **settings):
    found = [action.point for _, action in act(script, click=click, **settings) if action.clicks]
    return [tuple(np.round(point, 1).tolist()) for point in found]


def path(actions, start=0, end=math.inf):
    return np.array([action.point for time, action in actions if action.point and start <= time < end])


@pytest.mark.parametrize("noise", [0.003, 0.01, 0.03])
def test_it_is_steady_in_a_fixation_and_quick_on_a_jump(noise):
    actions = act([(5, A), (3, B)], noise=noise)
    assert path(actions, 2, 5).std(axis=0).max() < noise / 3
    assert math.dist(path(actions, 5.03)[0], B) < 5 * noise


def test_smoothing_is_adjustable():
    steps = [
        np.abs(np.diff(path(act([(5, A)], noise=0.01, smoothing=seconds), 2), axis=0)).mean()
        for seconds in (0, 0.1, 1)
    ]
    assert steps[0] == pytest.approx(0.0113, rel=0.15)
    assert steps[0] > 3 * steps[1] > 12 * steps[2]


def test_one_wild_point_and_rising_lids_do_not_move_it():
    assert path(act([(1, A), (1 / 30, B), (1, A), (0.3, CLOSED), (0.1, LOW), (1, A)])) == pytest.approx(
        np.tile(A, (89, 1))
    )


@pytest.mark.parametrize("state", [CLOSED, ABSENT, Status.STALE, Status.MIRRORED, (0.5, 1.6)])
def test_it_does_not_move_without_an_answer_on_the_screen(state):
    assert len(path(act([(0.5, A), (3, state)]), 0.55)) == 0
    assert clicks([(0.5, A), (3, state)]) == []


def test_a_look_just_past_an_edge_is_meant_for_the_edge():
    assert clicks([(1, (-0.04, 0.5))]) == [(0, 0.5)]
    assert path(act([(1, (0.5, 1.15))]))[-1].tolist() == [0.5, 1]
    assert clicks([(3, (0.5, 1.15))]) == [], "that may be a look at the keyboard"


def test_it_never_clicks_unless_asked():
    assert clicks([(2, A), (1, CLOSED), (2, B)], click=None) == []


@pytest.mark.parametrize("rate", [10, 30, 120])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_each_stay_clicks_once(rate, noise):
    script = [(20, A), (0.5, B), (1.5, (0.4, 0.8)), (1.5, B), (1.5, A)]
    assert clicks(script, rate=rate, noise=noise) == [A, (0.4, 0.8), B, A]


@pytest.mark.parametrize("state", [CLOSED, ABSENT, NO_FRAMES])
@pytest.mark.parametrize("seconds", [0.2, 1, 10])
def test_a_blink_a_rest_or_a_lost_face_neither_repeats_nor_completes_a_click(state, seconds):
    lids = (0.1, LOW if state is CLOSED else A)
    assert clicks([(1, A), lids, (seconds, state), lids, (3, A)]) == [A]
    assert clicks([(0.5, A), (seconds, state), (0.2, A)]) == []


def test_a_dwell_survives_a_blink_and_flickering_answers():
    assert clicks([(0.6, A), (0.2, CLOSED), (0.5, A)]) == [A]
    assert clicks([(2 / 30, A), (1 / 30, CLOSED)] * 15) == [A]


def test_reading_does_not_click():
    assert clicks([(0.25, (0.1 + 0.05 * word, 0.3)) for word in range(16)] * 2, noise=0.005) == []


def test_only_a_long_blink_clicks_and_where_the_gaze_was():
    def closure(seconds, state=CLOSED):
        return clicks([(2, A), (0.1, LOW), (seconds, state), (0.1, LOW), (2, B)], Click.BLINK)

    assert closure(1) == [A]
    assert closure(0.3) == closure(3) == closure(1, ABSENT) == closure(1, NO_FRAMES) == []


@pytest.mark.parametrize("click", Click)
def test_the_corner_pauses_and_resumes_by_gaze_alone(click):
    working = [(1.2, A), (1, CLOSED), (0.5, A)]
    script = [(2, CORNER), (1, CLOSED), (3, CORNER), *working, (1, CORNER), *working, (2, CORNER), *working]
    actions = act(script, click=click)
    assert path(actions, 1.49, 13.8).tolist() == [[1, 1]]
    assert [time > 14 for time, action in actions if action.clicks] == [True]


def test_another_corner_frees_the_usual_one():
    assert clicks([(2, (0.98, 0.98)), (2, (0, 0)), (2, A)], pause_corner=Corner.TOP_LEFT) == [(1, 1)]


def test_it_yields_to_a_hand_and_does_not_click_what_the_hand_left():
    script = [(0.5, A), (5, B), (1, A)]
    assert len(path(act(script, hand=(0.4, 3)), 0.4, 3)) == 0
    assert clicks(script, hand=(0.4, 3)) == [A]


def test_a_model_in_pixels_needs_the_screens_size():
    pixels = (100, 50, 1800, 1000)
    for resolution in (None, (1280, 720), (0, 0)):
        with pytest.raises(InputError, match="--resolution"):
            PointerSettings(moves=True, resolution=resolution).suited_to(pixels)
    settings = PointerSettings(moves=True, resolution=(1920, 1080))
    assert settings.suited_to(pixels) == settings
    assert settings.suited_to((0.05, 0.05, 0.95, 0.95)).resolution is None
    assert clicks([(1, (384, 324))], resolution=(1920, 1080)) == [A]


@pytest.mark.parametrize(
    "settings",
    [
        {"click": Click.DWELL},
        {"learns": True, "smoothing": 1},
        {"moves": True, "smoothing": -1},
        {"moves": True, "smoothing": math.nan},
    ],
)
def test_bad_settings(settings):
    with pytest.raises(InputError):
        PointerSettings(**settings)


@pytest.mark.parametrize(("openness", "count"), [(0.1, 1), (math.nan, 0)])
def test_covering_the_eyes_is_no_long_blink(openness, count):
    pointing = Pointing(PointerSettings(moves=True, click=Click.BLINK))
    seen, refused = Gaze(*A, Status.OK, openness=1), Gaze(math.nan, math.nan, CLOSED, openness=openness)
    gazes = [seen] * 30 + [refused] * 27 + [refused._replace(openness=0.9)] * 3 + [seen] * 30
    assert sum(pointing.update(number / 30, gaze).clicks for number, gaze in enumerate(gazes)) == count
