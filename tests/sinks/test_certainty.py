"""No dwell, long blink or click acts on a gaze that is probably wrong."""

from math import nan

import numpy as np
import pytest

from edgegaze.desktop.pointing import Pointing
from edgegaze.desktop.settings import Click, PointerSettings
from edgegaze.events import EventFinder, Region
from edgegaze.personal.events.certainty import MEAN_ERROR_PER_SIGMA, probability_inside
from edgegaze.records import Gaze, Status

SCREEN, BUTTON = (0, 0, 1, 1), Region("yes", 0.3, 0.3, 0.7, 0.7)
CLOSED = Gaze(nan, nan, Status.EYES_CLOSED)


def gaze(x=0.5, error=0.03, confidence=0.9, caution=""):
    return Gaze(x, 0.5, Status.OK, x, 0.5, error, confidence, caution)


STRANGER = gaze(confidence=0.25, error=0.3, caution="unfamiliar")


def events_of(gazes):
    finder = EventFinder(SCREEN, [BUTTON], interface=True)
    return [event for n, each in enumerate(gazes) for event in finder.update(n / 30, each)]


@pytest.mark.parametrize(
    ("seen", "kind"),
    [
        (gaze(), "dwell"),
        (gaze(caution="unfamiliar"), "dwell"),
        (STRANGER, "dwell_unfamiliar"),
        (gaze(error=0.25, confidence=0.5), "dwell_uncertain"),
        (gaze(x=0.699), "dwell_uncertain"),
    ],
)
def test_a_long_look_dwells_or_says_once_why_not(seen, kind, caplog):
    kinds = [
        event.kind for event in events_of([seen] * 90) if event.kind not in ("dwell_start", "dwell_progress")
    ]
    assert kinds == [kind] and ("--top-up" in caplog.text) == (kind != "dwell")


def test_a_doubtful_frame_or_two_does_not_break_a_dwell():
    assert "dwell" in {event.kind for event in events_of(([gaze()] * 8 + [STRANGER] * 2) * 3)}


def test_a_strangers_long_blink_has_no_place():
    for seen, region in ((gaze(), "yes"), (STRANGER, "")):
        (blink,) = (e for e in events_of([seen] * 9 + [CLOSED] * 30 + [seen]) if e.kind == "long_blink")
        assert blink.region == region and np.isnan(blink.x) == (not region)


@pytest.mark.parametrize("click", Click)
def test_the_pointer_moves_for_a_stranger_but_does_not_click(click):
    for seen, clicks, reasons in ((gaze(), 1, set()), (STRANGER, 0, {"dwell_unfamiliar"})):
        pointing = Pointing(PointerSettings(moves=True, click=click))
        actions = [
            pointing.update(n / 30, each) for n, each in enumerate([seen] * 30 + [CLOSED] * 30 + [seen] * 9)
        ]
        assert actions[0].point and sum(action.clicks for action in actions) == clicks
        assert {action.held_back for action in actions} - {None} == reasons


def test_a_stranger_cannot_pause_the_pointer():
    pointing = Pointing(PointerSettings(moves=True))
    for number in range(90):
        pointing.update(number / 30, STRANGER._replace(x=0.97, y=0.97))
    assert not pointing.is_paused


def test_the_probability_is_that_of_a_round_error_and_the_screens_edge_counts():
    points = np.random.default_rng(0).normal((0.62, 0.4), 0.1 / MEAN_ERROR_PER_SIGMA, (50_000, 2))
    assert np.linalg.norm(points - (0.62, 0.4), axis=1).mean() == pytest.approx(0.1, rel=0.01)
    share = np.mean([BUTTON.holds(*point) for point in points])
    assert probability_inside((0.62, 0.4), 0.1, BUTTON, SCREEN) == pytest.approx(share, abs=0.01)
    assert probability_inside((0.0, 0.0), 0.1, Region("corner", 0, 0, 0.5, 0.5), SCREEN) > 0.99
