"""This module publishes a camera's events and counts on MQTT, with discovery for Home Assistant.

A *look* is a stretch of a visit spent looking at one zone. The figures count looks as *glances*. A *watcher*
is a visit with at least one look, and *conversion* is the watchers' share of the faces that were large enough
to judge.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import quote

import edgegaze
from edgegaze.audience.footfall import Footfall
from edgegaze.audience.outputs.messages import Message
from edgegaze.audience.processor import VisitUpdate
from edgegaze.audience.visits.measures import Tally
from edgegaze.files import PathLike
from edgegaze.pipeline import Output
from edgegaze.records import Frame
from edgegaze.sinks.broker import parse_broker, topic_segment
from edgegaze.sinks.mqtt import MqttLink

EVENTS = ["visit_start", "look_start", "look_end", "visit_end"]
PERCENT = "{{ (100 * value_json.conversion) | round(1) if value_json.conversion is number else None }}"
"""The Home Assistant template that shows the conversion as a percentage."""
COUNT = {"state_class": "total_increasing"}
DURATION = COUNT | {"device_class": "duration", "unit_of_measurement": "s"}
# Each table of sensors maps a field of the published JSON to the sensor's display name and its further
# discovery settings.
CAMERA_SENSORS = {
    "present": ("Faces in view", {"state_class": "measurement"}),
    "faces": ("Faces seen", COUNT),
    "watchers": ("Watchers", COUNT),
    "dwell_seconds": ("Dwell time", DURATION),
}
FOOTFALL_SENSORS = {"passers_by": ("Passers-by", COUNT)}
ZONE_SENSORS = {
    "looking": ("facing now", {"state_class": "measurement"}),
    "watchers": ("watchers", COUNT),
    "glances": ("glances", COUNT),
    "attention_seconds": ("attention time", DURATION),
    "conversion": (
        "conversion",
        {"state_class": "measurement", "unit_of_measurement": "%", "value_template": PERCENT},
    ),
}


def site_link(url: str, first_camera: str, ca_file: PathLike | None = None) -> MqttLink:
    """Return a connection for several cameras to share, whose status is at PREFIX/sites/FIRST_CAMERA/status.

    MQTT gives a connection only one last will, the message that the broker sends when it is lost. So after a
    crash this topic says `offline`, and the cameras' own status topics do not.

    `url` is the broker's address, `first_camera` the first camera's id, and `ca_file` a file of certificates
    to trust. The connection is not yet open.
    """
    return MqttLink(_below(url, "sites", first_camera), ca_file=ca_file)


def _below(url: str, *segments: str) -> str:
    """Return the broker's address with more levels after its prefix, which is `edgegaze` unless given."""
    prefix = [] if parse_broker(url).prefix else ["edgegaze"]
    return "/".join([url.strip().rstrip("/"), *prefix, *(quote(topic_segment(each)) for each in segments)])


class Publisher(Output[VisitUpdate, Message]):
    """The output that publishes one camera's events and counts under the topics PREFIX/CAMERA/...

    url:        the broker's address. Its path is the prefix, which is `edgegaze` by default.
    camera:     the camera's id
    zone_names: the zones, each of which gets a topic and sensors
    live:       whether the source is live. For a recording, the broker must be reachable at the start.
    ca_file:    a file of certificates to trust for the broker
    shared:     a connection that the caller opens and closes. Without one, the publisher makes its own.
    """

    def __init__(
        self,
        url: str,
        camera: str,
        zone_names: Sequence[str],
        *,
        live: bool,
        ca_file: PathLike | None = None,
        shared: MqttLink | None = None,
    ) -> None:
        own_url = _below(url, camera)
        self.link = shared or MqttLink(own_url, ca_file=ca_file, must_connect=not live)
        self._prefix, self._is_shared = parse_broker(own_url).prefix, shared is not None
        self.name, self._camera, self._zone_names = self.link.name, camera, zone_names
        self._counts: dict[str, Message] = {}
        self._footfall: Footfall | None = None

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Announce the sensors and zero counts, and keep the camera's status online until the end."""
        self._announce()
        self.link.subscribe(
            "homeassistant/status", lambda _, text: self._announce() if text == "online" else None
        )
        # Home Assistant detects the reset of a total only when its value falls. The first counts of a batch
        # of recordings may already exceed the total that an earlier `watch` left, so zeros are published
        # before them.
        self.counts(Tally(), 0, Counter())
        if self._is_shared:
            self.link.publish(self._topic("status"), "online", retain=True)
            try:
                yield
            finally:
                self.link.publish(self._topic("status"), "offline", retain=True)
            return
        try:
            with self.link:
                self.link.catch_up(leaving=0)
                yield
        finally:
            self.dropped = self.link.dropped

    def write(self, frame: Frame, result: VisitUpdate) -> None:
        """Publish the counts if `result` has news, and the discovery message if the sensors changed."""
        is_new_sensor, self._footfall = result.footfall and not self._footfall, result.footfall
        if result.changed:
            self._zone_names = result.changed.zone_names
        if result.changed or is_new_sensor:
            self._announce()
        if result.has_news:
            told = [visit for visit in result.still_open if visit.is_reported]
            self.counts(result.tally, len(told), Counter(each.current.zone for each in told if each.current))

    def write_event(self, frame: Frame, event: Message) -> None:
        """Publish an `event` on the camera's `events` topic, with an `event_type` for Home Assistant."""
        self.link.catch_up()
        self.link.publish(self._topic("events"), event | {"event_type": event["event"]})

    def counts(self, tally: Tally, present: int, looking: Counter[str]) -> None:
        """Publish the camera's and the zones' counts as retained messages, where they have changed.

        tally:   the totals of the visits that have ended
        present: the number of faces in view
        looking: the number of faces that look at each zone
        """
        footfall = {"passers_by": self._footfall.shown} if self._footfall else {}
        counts = {self._topic("counts"): {"present": present, **tally.overall.row(), **footfall}}
        for zone in self._zone_names:
            counts[self._topic("zones", zone)] = {"looking": looking[zone], **tally.zones[zone].row()}
        for topic, message in counts.items():
            if message != self._counts.get(topic):
                self.link.publish(topic, message, retain=True)
        self._counts = counts

    def _topic(self, *segments: str) -> str:
        """Return the topic that is `segments` below this camera's prefix."""
        return "/".join([self._prefix, *map(topic_segment, segments)])

    def _availability(self) -> Message:
        """Return the discovery keys that tell Home Assistant when this camera's figures are current."""
        if not self._is_shared:
            return {"availability_topic": self.link.availability_topic}
        topics = self._topic("status"), self.link.availability_topic
        return {"availability": [{"topic": topic} for topic in topics], "availability_mode": "all"}

    def _announce(self) -> None:
        """Publish the retained discovery message that describes this camera's sensors to Home Assistant."""
        device = f"edgegaze_{_identifier(self._camera, self._prefix)}"
        components: dict[str, Message] = {
            "events": {"platform": "event", "name": "Visits", "event_types": EVENTS}
            | {"state_topic": self._topic("events")}
        }
        for key, (name, traits) in (CAMERA_SENSORS | (FOOTFALL_SENSORS if self._footfall else {})).items():
            components[key] = _sensor(name, self._topic("counts"), key) | traits
        for zone in self._zone_names:
            for key, (name, traits) in ZONE_SENSORS.items():
                sensor = _sensor(f"{zone} {name}", self._topic("zones", zone), key) | traits
                components[f"{_identifier(zone, zone)}_{key}"] = sensor
        configuration = {
            "device": {
                "identifiers": [device],
                "name": f"edgegaze {self._camera}",
                "model": "edgegaze watch",
            },
            "origin": {"name": "edgegaze", "sw_version": edgegaze.__version__},
            **self._availability(),
            "components": {key: each | {"unique_id": f"{device}_{key}"} for key, each in components.items()},
        }
        self.link.publish(f"homeassistant/device/{device}/config", configuration, retain=True)


def _sensor(name: str, topic: str, key: str) -> Message:
    """Return the discovery entry of a sensor that shows the field `key` of the JSON on `topic`.

    Each zone has a topic of its own, so that no user's text enters a template.
    """
    return {
        "platform": "sensor",
        "name": name,
        "state_topic": topic,
        "value_template": f"{{{{ value_json.{key} }}}}",
    }


def _identifier(name: str, identity: str) -> str:
    """Return an id for Home Assistant, made of `name` and a hash of `identity`.

    Home Assistant allows few characters in an id, so two names may be cut down to the same text. The hash
    keeps their ids different.
    """
    return (
        f"{re.sub(r'[^a-z0-9]+', '_', name.lower())[:24]}_{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
    )
