from itertools import pairwise

import numpy as np
import pytest

from edgegaze.audience.visits.measures import Tally, record_of
from edgegaze.audience.visits.visit import Visit
from tests.audience.helpers import sighting, visit_of


@pytest.mark.parametrize("rate", [3, 5, 12, 30])
def test_looks_follow_the_timestamps(rate):
    script = [("a", 1.03, 3.51), ("b", 3.51, 5.27), ("a", 7.13, 8.42)]
    looks = visit_of(1, 0, 10, script, rate=rate).looks
    assert [look.zone for look in looks] == ["a", "b", "a"]
    edges = [(look.start, look.end) for look in looks]
    np.testing.assert_allclose(edges, [each[1:] for each in script], atol=0.5 / rate)


def test_flicker_neither_makes_a_look_nor_breaks_one():
    script = [("a", 1, 1.3), ("a", 3, 4), ("b", 4, 4.2), ("a", 4.2, 5), ("a", 5.3, 6)]
    (look,) = visit_of(1, 0, 8, script).looks
    assert (look.zone, look.seconds) == ("a", pytest.approx(3))


def test_a_look_goes_on_behind_an_obstacle():
    visit = Visit(0, 0.5)
    for time in (0, 0.2, 0.4, 0.6, 1.8, 2.0):
        visit.see(sighting("a"), time)
    assert [look.seconds for look in visit.looks] == [2]


@pytest.mark.parametrize("seed", range(30))
def test_any_sightings_give_orderly_looks_and_events(seed):
    rng = np.random.default_rng(seed)
    min_look = rng.choice([0.1, 0.5, 1])
    visit, zone, names = Visit(0, min_look), None, []
    for time in np.cumsum(rng.choice([0.1, 0.13, 0.2, 1], 300, p=[0.4, 0.4, 0.17, 0.03])):
        zone = [None, "a", "b"][rng.integers(3)] if rng.random() < 0.3 else zone
        visit.see(sighting(zone), time)
        names += [event.name for event in visit.new_events()]
    visit.finish()
    names += [event.name for event in visit.new_events()]
    assert names == ["visit_start", *["look_start", "look_end"] * len(visit.looks), "visit_end"]
    assert min(look.seconds for look in visit.looks) >= min_look - 1e-5
    edges = [0, *(edge for look in visit.looks for edge in (look.start, look.end)), visit.end]
    assert all(later >= earlier - 1e-9 for earlier, later in pairwise(edges))


def test_a_look_that_is_cut_too_short_is_ended_but_not_counted():
    visit = visit_of(1, 0, 10, [("a", 1, 3), ("a", 4, 11)], finished=False)
    names = [event.name for event in visit.new_events()]
    visit.finish(4.1)
    names += [event.name for event in visit.new_events()]
    assert [look.seconds for look in visit.looks] == [pytest.approx(2)]
    assert names == ["visit_start", *["look_start", "look_end"] * 2, "visit_end"]


def test_the_measures():
    tally = Tally()
    for visit in (
        visit_of(1, 0, 10, [("a", 1, 3), ("b", 4, 5), ("a", 6, 7)], rival="c"),
        visit_of(2, 0, 4, [("a", 1, 2)], decided_by="eyes"),
        visit_of(3, 0, 2),
        visit_of(4, 0, 2),
    ):
        tally.add(record_of(visit, 0), ["a", "b"])
    assert tally.zones["a"].row() == {
        "faces": 4, "watchers": 2, "conversion": 0.5, "glances": 3, "dwell_seconds": 18,
        "watcher_dwell_seconds": 14, "attention_seconds": 4, "attention_by_head_seconds": 3,
        "attention_by_eyes_seconds": 1, "doubtful_seconds": 3, "too_small": 0,
    }  # fmt: skip
    assert (tally.zones["b"].watchers, tally.overall.watchers, tally.overall.glances) == (1, 2, 4)
