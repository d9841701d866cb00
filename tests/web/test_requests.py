"""What a page can ask of a running tracker, and which pages can."""

import json
import time
from contextlib import contextmanager

import numpy as np
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from edgegaze.personal.events import EventFinder, Region
from edgegaze.records import Frame, Gaze, Status
from edgegaze.web import requests
from edgegaze.web.server import Server
from edgegaze.web.sink import WebSink
from tests.services import wait_until

AREA, OWN = (0.05, 0.05, 0.95, 0.95), Region("own", 0, 0, 1, 1)
YES = {"do": "regions", "regions": {"yes = <b>": [0, 0, 0.5, 1]}}


class Tracking:
    """A sink whose frames come when a test says, with the gaze at (0.25, 0.5)."""

    def __init__(self, area=AREA, can_learn=True):
        self.server, self.samples_learnt = Server(port=0, origins=["http://localhost:3000"]), []
        self.finder = EventFinder(area, [OWN]) if area else None
        learn = (lambda *point: self.samples_learnt.append(point) or True) if can_learn else None
        self.sink = WebSink(self.server, area, live=True, finder=self.finder, learn=learn)

    @contextmanager
    def client(self):
        with connect(self.server.gaze_link, origin="http://localhost:3000", proxy=None) as client:
            yield client

    def frame(self):
        self.sink.write_gaze(Frame(np.zeros((1, 1), np.uint8), 0.0, 0), Gaze(0.25, 0.5, Status.OK))

    def ask(self, client, request, wait=0.0):
        client.send(json.dumps(request))
        wait_until(lambda: self.server.gaze.inbox)
        time.sleep(wait)
        self.frame()
        return next(message for message in map(json.loads, client) if message.get("event") == "reply")


@pytest.fixture(scope="module")
def _shared():
    with (tracking := Tracking()).sink:
        yield tracking


@pytest.fixture
def tracking(_shared, monkeypatch):
    monkeypatch.setattr(requests, "OLDEST_SAMPLE_SECONDS", 60)
    wait_until(lambda: not _shared.server.gaze.clients)
    _shared.frame()
    _shared.samples_learnt.clear()
    return _shared


def test_a_pages_regions_last_while_it_is_there(tracking):
    with tracking.client() as first:
        assert tracking.ask(first, YES) == {"event": "reply", "to": "regions", "error": None}
        tracking.frame()
        assert json.loads(first.recv(5))["region"] == "yes = <b>" and tracking.finder.interface
        with tracking.client() as second:
            tracking.ask(second, {"do": "regions", "regions": {}})
            assert tracking.finder.regions == []
            told = next(each for each in map(json.loads, first) if each.get("event") == "regions")
            assert told["are_yours"] is False
        wait_until(lambda: len(tracking.server.gaze.clients) == 1)
        tracking.frame()
        assert tracking.finder.regions == [Region("yes = <b>", 0, 0, 0.5, 1)]
        tracking.ask(first, {"do": "regions", "regions": None})
        assert tracking.finder.regions == [OWN] and not tracking.finder.interface


def test_a_look_is_learnt_unless_it_waited_for_the_camera(tracking, monkeypatch):
    with tracking.client() as client:
        assert tracking.ask(client, {"do": "learn", "x": 0.25, "y": 1})["learnt"] is True
        monkeypatch.setattr(requests, "OLDEST_SAMPLE_SECONDS", 0.01)
        assert tracking.ask(client, {"do": "learn", "x": 0.5, "y": 0.5}, wait=0.02)["learnt"] is False
    assert tracking.samples_learnt == [(0.25, 1.0)]


@pytest.mark.parametrize("query", ["", "?token=wrong"])
def test_even_on_loopback_nothing_is_read_without_the_token(tracking, query):
    with pytest.raises(InvalidStatus, match="403"):
        connect(tracking.server.gaze_link.partition("?")[0] + query, proxy=None)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"do": ["x"]}, '"regions" or "learn"'),
        ({"do": "regions"}, "is missing"),
        ({"do": "regions", "regions": [[0, 0, 1, 1]]}, '{"name"'),
        ({"do": "regions", "regions": {str(n): [0, 0, 1, 1] for n in range(201)}}, "at most 200"),
        ({"do": "regions", "regions": {"a": [0, 0, 1]}}, "4 numbers"),
        ({"do": "regions", "regions": {"a": [0.6, 0, 0.2, 1]}}, "not a size"),
        ({"do": "regions", "regions": {"a": [0, 0, 960, 1080]}}, "model's units"),
        ({"do": "regions", "regions": {"\ud800": [0, 0, 1, 1]}}, "NAME="),
        ({"do": "learn", "x": "0.5", "y": 0.5}, "2 numbers"),
        ({"do": "learn", "x": float("nan"), "y": 10**400}, "2 numbers"),
        ({"do": "learn", "x": 960, "y": 540}, "x must be 0 to 1"),
    ],
)
def test_a_bad_request_is_named_and_changes_nothing(tracking, request_, cause):
    with tracking.client() as client:
        assert cause in tracking.ask(client, request_)["error"]
        assert (
            tracking.finder.regions == [OWN] and not tracking.finder.interface and not tracking.samples_learnt
        )


@pytest.mark.parametrize(("area", "cause"), [(None, "--model"), (AREA, "cannot learn")])
def test_a_tracker_that_cannot_learn_says_so(area, cause):
    with (tracking := Tracking(area, can_learn=False)).sink, tracking.client() as client:
        assert cause in tracking.ask(client, {"do": "learn", "x": 0.5, "y": 0.5})["error"]
