import json
import re
from collections import Counter

from edgegaze.audience.outputs.home_assistant import Publisher
from edgegaze.audience.visits.measures import Tally, record_of
from tests.audience.helpers import visit_of
from tests.services import HOST, Subscriber, mosquitto, wait_until

ZONES = ["a/#{{ b }}", "a/+{{ b }}"]


def test_two_cameras_meet_at_a_broker(tmp_path):
    tally = Tally()
    tally.add(record_of(visit_of(1, 0, 4, [(ZONES[0], 1, 3)]), 0), ZONES)
    with mosquitto(tmp_path) as broker, Subscriber(broker.port) as heard:

        def configurations():
            return [(t, json.loads(text)) for t, text in list(heard.messages) if t.endswith("/config")]

        url = f"mqtt://{HOST}:{broker.port}/shop"
        with Publisher(url, "door/1", ZONES, live=True) as door, Publisher(url, "door 1", ["c"], live=True):
            door.write_event(None, {"event": "visit_end"})
            door.counts(tally, 2, Counter({ZONES[1]: 1}))
            wait_until(lambda: len(configurations()) == 2)
            heard.client.publish("homeassistant/status", "online", retain=True)
            wait_until(lambda: len(configurations()) >= 4)
        wait_until(lambda: heard.on("shop/door%2F1/status") == ["online", "offline"])

    assert json.loads(heard.on("shop/door%2F1/events")[0])["event_type"] == "visit_end"
    announced = dict(configurations())
    assert len(announced) == 2
    assert all(re.fullmatch(r"homeassistant/device/[a-z0-9_]+/config", topic) for topic in announced)
    ids = [part["unique_id"] for each in announced.values() for part in each["components"].values()]
    assert len(set(ids)) == len(ids) == 25

    (device,) = (each for each in announced.values() if each["availability_topic"] == "shop/door%2F1/status")
    states = {}
    for part in device["components"].values():
        if part["platform"] == "sensor":
            key = re.search(r"value_json\.(\w+)", part["value_template"])[1]
            states[part["name"]] = json.loads(heard.on(part["state_topic"])[-1])[key]
    assert (states["Faces in view"], states["Faces seen"]) == (2, 1)
    assert [states[f"{zone} attention time"] for zone in ZONES] == [2, 0]
    assert [states[f"{zone} facing now"] for zone in ZONES] == [0, 1]


def test_an_archive_run_begins_with_zeros_so_that_totals_are_seen_to_start_again(tmp_path):
    tally = Tally()
    tally.add(record_of(visit_of(1, 0, 4), 0), ["c"])
    with mosquitto(tmp_path) as broker, Subscriber(broker.port) as heard:
        for _ in range(2):
            with Publisher(f"mqtt://{HOST}:{broker.port}", "door", ["c"], live=False) as door:
                door.counts(tally, 0, Counter())
        wait_until(lambda: heard.on("edgegaze/door/status").count("offline") == 2)
    for topic in ("counts", "zones/c"):
        assert [json.loads(text)["faces"] for text in heard.on(f"edgegaze/door/{topic}")] == [0, 1, 0, 1]
