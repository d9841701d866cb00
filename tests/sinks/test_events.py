import math
import re

import numpy as np
import pytest

from edgegaze.errors import InputError
from edgegaze.personal.events import EventFinder, Kind, Region, parse_region
from edgegaze.records import Gaze, Status

AREA = (0, 0, 1, 1)
LEFT, RIGHT = Region("left", 0, 0, 0.5, 1), Region("right", 0.5, 0, 1, 1)
A, B = (0.2, 0.3), (0.8, 0.6)
CLOSED, ABSENT, NO_FRAMES = Status.EYES_CLOSED, Status.NO_FACE, None


def find(script, kind=None, rate=30, noise=0.0, **settings):
    """The events in a script of (seconds, point or status)."""
    finder = EventFinder(AREA, [LEFT, RIGHT], **settings)
    random = np.random.default_rng(0)
    ends = np.cumsum([seconds for seconds, _ in script])
    events = []
    for time in np.arange(round(ends[-1] * rate)) / rate:
        state = script[np.searchsorted(ends, time + 1e-9)][1]
        if isinstance(state, Status):
            events += finder.update(time, Gaze(math.nan, math.nan, state))
        elif state is not NO_FRAMES:
            events += finder.update(time, Gaze(*random.normal(state, noise), Status.OK))
    return [event for event in events + finder.finish() if kind in (None, event.kind)]


def spans(events):
    return np.array([(event.start, event.duration) for event in events])


@pytest.mark.parametrize("rate", [5, 30, 120])
def test_every_frame_rate_finds_the_same_events(rate):
    events = find([(1.2, A), (0.4, B), (0.2, CLOSED), (1, B), (1, ABSENT)], rate=rate, noise=0.01)
    events.sort(key=lambda event: (event.kind, event.start))
    expected = [
        ("blink", "", 1.6, 0.2),
        ("dwell", "left", 0, 0.8),
        ("dwell", "right", 1.2, 0.8),
        ("dwell_end", "left", 0, 1.2),
        ("dwell_end", "right", 1.2, 1.6),
        ("fixation", "left", 0, 1.2),
        ("fixation", "right", 1.2, 0.4),
        ("fixation", "right", 1.8, 1),
    ]
    assert [(event.kind, event.region) for event in events] == [row[:2] for row in expected]
    assert spans(events) == pytest.approx(np.array([row[2:] for row in expected]))
    assert (events[5].x, events[5].y) == pytest.approx(A, abs=0.01)


def test_one_wild_point_neither_splits_nor_moves_a_fixation():
    (fixation,) = find([(0.5, A), (1 / 30, B), (0.5, A)], Kind.FIXATION)
    assert (fixation.x, fixation.y, fixation.duration) == pytest.approx((*A, 1))


def test_a_sweeping_gaze_is_no_fixation():
    assert find([(1 / 30, (step / 20, 0.5)) for step in range(20)], Kind.FIXATION) == []


def test_the_radius_decides_what_is_one_place():
    script = [(0.5, (0.2, 0.2)), (0.5, (0.3, 0.2))]
    assert len(find(script, Kind.FIXATION)) == 2
    assert len(find(script, Kind.FIXATION, fixation_radius=0.15)) == 1


@pytest.mark.parametrize(
    "script",
    [
        [(1, A), (2, CLOSED), (1, A)],
        [(0.2, CLOSED), (1, A), (0.2, CLOSED)],
        [(1, A), (0.2, ABSENT), (1, A)],
        [(1, A), (0.1, CLOSED), (0.1, ABSENT), (0.1, CLOSED), (1, A)],
    ],
)
def test_what_is_not_a_blink(script):
    assert find(script, Kind.BLINK) == []


@pytest.mark.parametrize(
    "script",
    [
        [(0.7, A), (0.5, B), (0.7, A)],
        [(0.5, A), (2, CLOSED), (0.5, A)],
        [(0.7, A), (0.5, CLOSED), (0.5, B)],
        [(0.5, A), (0.5, Status.STALE), (0.5, A)],
        [(0.5, A), (5, NO_FRAMES), (0.5, A)],
    ],
)
def test_what_is_not_a_dwell(script):
    assert find(script, Kind.DWELL) == find(script, Kind.DWELL_END) == []


@pytest.mark.parametrize(("rate", "blinks"), [(30, 1), (120, 0)])
def test_one_closed_frame_is_a_blink_unless_the_camera_is_fast(rate, blinks):
    assert len(find([(1, A), (1 / rate, CLOSED), (1, A)], Kind.BLINK, rate=rate)) == blinks


def test_a_dwell_fires_once_a_stay():
    script = [(3, A), (0.1, B), (3, A), (0.3, B), (0.6, A)]
    assert spans(find(script, Kind.DWELL, dwell_seconds=0.5)) == pytest.approx(
        np.array([(0, 0.5), (6.4, 0.5)])
    )


def test_an_outage_is_not_counted_as_looking():
    first, second = find([(1, A), (5, NO_FRAMES), (1, A)], Kind.FIXATION)
    assert (first.duration, second.start) == pytest.approx((29 / 30, 6))


def test_on_any_script_fixations_never_overlap_and_dwells_pair_up():
    random = np.random.default_rng(1)
    states = [A, A, B, (0.22, 0.33), (0.5, 0.5), CLOSED, ABSENT, NO_FRAMES]
    script = [(random.exponential(0.3), states[random.integers(len(states))]) for _ in range(600)]
    events = find(script, noise=0.02)
    starts, durations = spans([event for event in events if event.kind == Kind.FIXATION]).T
    assert len(starts) > 100
    assert (starts[1:] >= (starts + durations)[:-1] - 1e-9).all()
    for name in ("left", "right"):
        kinds = [event.kind for event in events if event.region == name and event.kind != Kind.FIXATION]
        assert kinds and kinds == [Kind.DWELL, Kind.DWELL_END] * (len(kinds) // 2)


@pytest.mark.parametrize("text", ["a=b c=0,-1,.5,1e3", " a=b c = 0, -1, 0.5, 1000 ", "a=b c=0 -1 0.5 1000"])
def test_regions_as_typed(text):
    assert parse_region(text) == Region("a=b c", 0, -1, 0.5, 1000)


@pytest.mark.parametrize(
    "text", ["0,0,1,1", "a=0,0,1", "a=0,0,0,5,1", "a=0,5 0,5 1 1", "a=5,5,2,2", "a=0,0,nan,1", "a\n1=0,0,1,1"]
)
def test_bad_regions(text):
    with pytest.raises(InputError, match="region"):
        parse_region(text)


@pytest.mark.parametrize(
    "settings", [{"regions": [LEFT, LEFT]}, {"dwell_seconds": 0}, {"fixation_radius": math.nan}]
)
def test_bad_settings(settings):
    with pytest.raises(InputError):
        EventFinder(AREA, **settings)


def kinds_of(events):
    return [event.kind for event in events if event.kind != Kind.FIXATION]


@pytest.mark.parametrize("rate", [5, 30, 120])
@pytest.mark.parametrize(
    "pause",
    [
        [(1, CLOSED)],
        [(20, CLOSED)],
        [(1, CLOSED), (0.2, B)],  # The rising lids throw the first points off.
        [(1, ABSENT)],
        [(1, NO_FRAMES)],
        [(0.6, CLOSED), (1, Status.STALE), (5, CLOSED)],
    ],
)
def test_resting_the_eyes_on_a_button_does_not_click_it_again(pause, rate):
    events = find([(1.2, A), *pause, (2, A), (0.4, B), (1.2, A)], Kind.DWELL, rate=rate)
    second_look = 3.6 + sum(seconds for seconds, _ in pause)
    assert [event.start for event in events] == pytest.approx([0, second_look])


def test_a_rest_still_ends_the_stay_and_neither_it_nor_an_absence_repeats_the_dwell():
    events = find([(1, A), (2, CLOSED), (1, A), (4, ABSENT), (1, A)])
    assert kinds_of(events) == ["dwell", "dwell_end"]


def test_an_interface_hears_of_a_dwells_start_progress_and_cancellation():
    events = find([(0.5, A), (0.45, B), (1 / 30, A)], dwell_seconds=0.4, interface=True)
    left, right = (
        [e for e in events if e.region == name and e.kind != "fixation"] for name in ("left", "right")
    )
    assert kinds_of(left) == ["dwell_start", "dwell_progress", "dwell_progress", "dwell", "dwell_end"]
    assert [event.progress for event in left] == pytest.approx([0.25, 0.5, 0.75, 1, 1])
    assert kinds_of(right) == kinds_of(left)
    cancelled = find([(0.15, A), (0.3, ABSENT)], interface=True)
    assert kinds_of(cancelled) == ["dwell_start", "dwell_cancel"]


def test_interface_events_come_only_when_asked_for_and_always_pair_up():
    random = np.random.default_rng(2)
    states = [A, A, B, CLOSED, ABSENT, NO_FRAMES]
    script = [(random.exponential(0.6), states[random.integers(len(states))]) for _ in range(400)]
    plain, full = find(script), find(script, interface=True)
    released = {"fixation", "blink", "dwell", "dwell_end"}
    assert repr(plain) == repr([event for event in full if event.kind in released])
    assert {event.kind for event in full} == set(Kind) - {Kind.DWELL_UNCERTAIN, Kind.DWELL_UNFAMILIAR}
    story = " ".join(e.kind for e in full if e.region == "left" and e.kind.startswith("dwell")) + " "
    assert re.fullmatch("(dwell_start (dwell_progress )*(dwell dwell_end|dwell_cancel) )+", story)


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(0.7, "blink"), (0.8, "long_blink"), (2, "long_blink"), (2.1, "rest"), (9, "rest")],
)
def test_a_closure_is_named_by_its_length(seconds, expected):
    falling_lids = (0.1, B)
    events = find([(0.5, A), falling_lids, (seconds, CLOSED), (0.05, B)], interface=True)
    (closure,) = (event for event in events if event.kind in ("blink", "long_blink", "rest"))
    assert (closure.kind, closure.start) == (expected, pytest.approx(0.6))
    assert closure.region == ("" if expected == "blink" else "left")


def test_a_lost_face_is_no_long_blink():
    assert (
        find([(0.5, A), (0.5, CLOSED), (0.1, ABSENT), (0.9, CLOSED), (0.5, A)], "long_blink", interface=True)
        == []
    )


def test_regions_change_while_running():
    finder, clock = EventFinder(AREA, [LEFT, RIGHT]), iter(np.arange(1000) / 30)
    shared = finder.regions

    def look(seconds, point):
        gaze = Gaze(*point, Status.OK)
        events = [event for _ in range(round(30 * seconds)) for event in finder.update(next(clock), gaze)]
        return [(event.kind, event.region) for event in events if event.kind != Kind.FIXATION]

    assert look(0.5, A) == []
    finder.set_regions([LEFT])
    assert look(0.5, A) == [("dwell", "left")]
    next_page = [LEFT._replace(name="delete"), RIGHT]
    finder.set_regions(next_page)
    assert look(3, A) == [("dwell_end", "left")], "a new button under a resting gaze must wait"
    with pytest.raises(InputError, match="lesser"):
        finder.set_regions([Region("upside down", 1, 1, 0, 0)])
    assert shared == next_page
    assert look(0.3, B) + look(1, A) == [("dwell", "delete")]


@pytest.mark.parametrize(
    ("before", "closed", "clicks"),
    [
        ({}, {}, True),
        ({"head_pitch": -20}, {"head_pitch": -23}, True),
        ({}, {"head_pitch": -9}, False),
        ({"head_pitch": -35}, {"head_pitch": -35}, False),
        ({"pitch": -40}, {}, False),
        ({"left_openness": 0.35}, {}, False),
    ],
)
def test_lids_that_fall_with_a_look_down_are_no_long_blink(before, closed, clicks):
    level = {"head_pitch": 0, "pitch": -10, "openness": 1, "left_openness": 1, "right_openness": 1}
    seen = Gaze(0.5, 0.5, Status.OK, **level | before)
    shut = Gaze(np.nan, np.nan, Status.EYES_CLOSED, **{"head_pitch": 0, "openness": 0} | closed)
    finder, gazes = EventFinder((0, 0, 1, 1), interface=True), [seen] * 9 + [shut] * 30 + [seen] * 3
    kinds = [event.kind for n, gaze in enumerate(gazes) for event in finder.update(n / 30, gaze)]
    assert ("long_blink" in kinds) == clicks


def blinks_of(openness):
    finder = EventFinder((0, 0, 1, 1))
    gazes = [Gaze(0.5, 0.5, Status.OK, left_openness=left, right_openness=right) for left, right in openness]
    events = [event for n, gaze in enumerate(gazes) for event in finder.update(n / 30, gaze)]
    return [(event.start, event.duration) for event in events if event.kind == Kind.BLINK]


@pytest.mark.parametrize(
    ("dip", "frames", "is_blink"),
    [
        ((0.8, 0.8), 5, True),
        ((0.05, 0.8), 8, True),  # A rim keeps one eye from reading as shut.
        ((0.05, 1.0), 8, False),  # A quick wink.
        ((0.05, 0.8), 20, False),  # A wink, in which the other eye narrows.
        ((0.7, 0.7), 20, False),  # A look down.
        ((0.9, 0.9), 5, False),
    ],
)
def test_a_brief_dip_of_both_lids_is_a_blink(dip, frames, is_blink):
    found = blinks_of([(1, 1)] * 30 + [dip] * frames + [(1, 1)] * 30)
    assert found == [pytest.approx((1, frames / 30))] * is_blink


def test_the_scatter_of_a_small_face_is_no_blink():
    assert blinks_of(1 + np.random.default_rng(0).normal(0, 0.05, (1800, 2))) == []
