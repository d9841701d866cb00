"""Passers-by, with or without a face to see, from the people whom Frigate announces on MQTT."""

import json
import logging
import threading
from collections import OrderedDict
from typing import NamedTuple

from edgegaze.audience.visits import spans
from edgegaze.audience.visits.spans import Span
from edgegaze.errors import InputError
from edgegaze.sinks.broker import is_topic
from edgegaze.sinks.mqtt import MqttLink

log = logging.getLogger(__name__)

DEFAULT_PREFIX = "frigate"
REMEMBERED = 10_000
"""Tracks. Frigate speaks of each once a minute at least, and the longest silent is forgotten first."""
CAMERA_STATES = "enabled/state", "detect/state", "status/detect"
STOPPED = "OFF", "offline", "disabled"
"""What those say of a camera that is switched off, is not searched for people, or sends no pictures."""


class FrigateView(NamedTuple):
    """Where people are counted, in Frigate's names."""

    camera: str
    zone: str | None = None
    prefix: str = DEFAULT_PREFIX


class Footfall(NamedTuple):
    tracks: list[str]
    """Frigate's ids of the people who have just come."""
    known: list[Span]
    """More time, on the frames' clock, in which nobody could have passed unheard."""
    total: int
    problem: str | None = None
    """Why it is unknown now."""

    @property
    def shown(self) -> int | None:
        return None if self.problem else self.total


class Frigate:
    """Give it a link that is not yet entered, and call `poll` at least every second.

    A track counts at the first message that shows it in view, of whatever type, since any may be lost. It is
    dated by this machine's clock, as the faces are.
    """

    def __init__(self, view: FrigateView, link: MqttLink) -> None:
        prefix = view.prefix.strip("/")
        if not is_topic(prefix):
            raise InputError("--footfall-prefix cannot be empty, start with $, or hold + or #")
        self._view, self._link, self._lock = view, link, threading.Lock()
        self._counted: OrderedDict[str, None] = OrderedDict()
        self._new: list[str] = []
        self._total = 0
        self._is_online: bool | None = None
        self._states: dict[str, str] = {}
        """The camera's, by topic."""
        self._doubt: str | None = None
        """People who are only ever seen elsewhere may mean a misspelt name. The first to come settles it."""
        self._withheld: list[Span] = []
        self._known_at: float | None = None
        self._problem: str | None = None
        for state in CAMERA_STATES:
            link.subscribe(f"{prefix}/+/{state}", self._hear_camera)
        link.subscribe(f"{prefix}/available", self._hear_state)
        link.subscribe(f"{prefix}/events", self._hear_event)

    def poll(self, time: float) -> Footfall:
        with self._lock:
            if not self._link.connected:
                self._is_online, self._states = None, {}
            tracks, self._new, total = self._new, [], self._total
            outage, doubt = self._outage(), None if total else self._doubt
        if not outage and self._known_at is not None:
            time = max(time, self._known_at)
            self._withheld = spans.union([*self._withheld, (self._known_at, time)])
        self._known_at = None if outage else time
        known, self._withheld = ([], self._withheld) if doubt else (self._withheld, [])
        problem = outage or doubt
        if time >= 1 and problem != self._problem:  # By then the broker has said what it knows.
            self._problem = problem
            log.warning("footfall is %s", f"unknown: {problem}" if problem else "known again")
        return Footfall(tracks, known, total, problem)

    def _outage(self) -> str | None:
        if not self._is_online:
            return f"{self._view.prefix}/available on the broker does not say online"
        return next((f"{topic} says {text}" for topic, text in self._states.items() if text in STOPPED), None)

    def _hear_camera(self, topic: str, text: str) -> None:
        if topic.split("/")[-3].casefold() == self._view.camera.casefold():
            with self._lock:
                self._states[topic] = text

    def _hear_state(self, _topic: str, text: str) -> None:
        with self._lock:
            self._is_online = text == "online"

    def _hear_event(self, _topic: str, text: str) -> None:
        track, view = json.loads(text)["after"], self._view
        zones = {*(track.get("entered_zones") or ()), *(track.get("current_zones") or ())}
        is_here = track["camera"].casefold() == view.camera.casefold() and (
            not view.zone or view.zone.casefold() in map(str.casefold, zones)
        )
        with self._lock:
            if self._is_online is None:  # The broker has lost the retained state.
                self._is_online = True
            if track["label"] != "person" or track.get("false_positive"):
                return
            if is_here:
                self._count(str(track["id"]))
            elif not self._doubt:
                where = f"camera {track['camera']!r}" + f", zones {sorted(zones)}" * bool(view.zone)
                self._doubt = f"Frigate has seen people only at {where}: check --footfall's names"

    def _count(self, track: str) -> None:
        if track not in self._counted:
            self._new.append(track)
            self._total += 1
        self._counted[track] = None
        self._counted.move_to_end(track)
        if len(self._counted) > REMEMBERED:
            self._counted.popitem(last=False)
