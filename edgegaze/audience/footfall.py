"""This module counts passers-by from the person tracks that the Frigate video recorder publishes on MQTT.

Frigate detects whole people, so the count includes those whose faces are never seen.

*Footfall* is that count. A *view* is the Frigate camera, and optionally the Frigate zone, in which it is
taken. A *span* is a pair of start and end times in seconds, on the clock of edgegaze's frames. Footfall is
*known* during a span if Frigate would have reported every passer-by in it.
"""

import json
import logging
import math
import threading
from collections import OrderedDict
from collections.abc import Iterable
from typing import NamedTuple

from edgegaze.audience.visits import spans
from edgegaze.audience.visits.spans import Span
from edgegaze.errors import InputError
from edgegaze.sinks.broker import is_topic
from edgegaze.sinks.mqtt import MqttLink

log = logging.getLogger(__name__)

DEFAULT_PREFIX = "frigate"
REMEMBERED = 10_000
"""The number of track ids kept so that none is counted twice. Raising it costs memory. Frigate reports each
track at least once a minute, and the one that has been silent longest is dropped first."""
CAMERA_STATES = "enabled/state", "detect/state", "status/detect", "zone/+/state"
"""The topics below PREFIX/CAMERA/ that tell whether a camera or a zone is being watched."""
SWITCHED_OFF = "OFF", "disabled"
"""The payloads of `CAMERA_STATES` topics which mean that detection is off for a camera or a zone."""
WATCHDOG_SECONDS = 40.0
"""Seconds before and after an `offline` status in which `online` is not trusted.

Frigate calls a camera online until it has had no frame for 20 s, and checks only 10 s after starting. Raising
it marks more time around an outage as unknown.
"""


class FrigateView(NamedTuple):
    """The Frigate camera and optional zone in which people are counted, and Frigate's topic prefix."""

    camera: str
    zone: str | None = None
    prefix: str = DEFAULT_PREFIX


class Footfall(NamedTuple):
    """The footfall that Frigate has reported since the last poll. Spans are seconds on the frames' clock."""

    tracks: list[str]
    """Frigate's ids of the people who have just arrived."""
    known: list[Span]
    """Further spans of time in which every passer-by would have been reported."""
    total: int
    """The number of people counted since the start."""
    problem: str | None = None
    """The reason why footfall is unknown at present, or None."""
    withdrawn: Span | None = None
    """A span that was reported as known, but in which the camera turns out to have been down."""

    @property
    def shown(self) -> int | None:
        """The total to display, or None while footfall is unknown."""
        return None if self.problem else self.total


class _Watchdog:
    """Decides from a Frigate camera's status and events whether it really delivers frames.

    Frigate says online each time that it restarts FFmpeg, so a dead camera's status flips all day. After an
    offline, the camera is trusted again once it has stayed online for WATCHDOG_SECONDS or has seen something.
    """

    def __init__(self) -> None:
        self.is_trusted = True
        # `_is_offline` is the latest status. The other three say what has come since the last poll: an
        # offline status, an event, and an event with no offline status after it.
        self._is_offline = self._has_failed = self._has_seen = self._has_recovered = False
        self._failed_at = self._seen_at = -math.inf

    def hear_status(self, *, is_offline: bool) -> None:
        """Record a status message of the camera."""
        self._is_offline = is_offline
        if is_offline:
            self._has_failed, self._has_recovered = True, False

    def hear_picture(self) -> None:
        """Record an event that proves that the camera delivers frames."""
        self._is_offline, self._has_seen, self._has_recovered = False, True, True

    def poll(self, time: float, *, is_paused: bool) -> Span | None:
        """Update `is_trusted`, and return the span in which the camera may have been down, or None.

        time:      seconds on the frames' clock. The span ends here, and is returned only if the camera has
                   just been offline.
        is_paused: whether Frigate is not watching the camera, so that its silence proves nothing
        """
        if self._has_seen:
            self._seen_at = time
        has_failed = self._has_failed or self._is_offline
        if has_failed or (is_paused and not self.is_trusted):
            self._failed_at = time
        if self._has_recovered:
            self._failed_at = -math.inf
        self.is_trusted = time - self._failed_at >= WATCHDOG_SECONDS
        self._has_failed = self._has_seen = self._has_recovered = False
        since = max(self._seen_at, time - WATCHDOG_SECONDS)
        return (since, time) if has_failed and since < time else None


class Frigate:
    """Counts the people whom Frigate reports in one camera or zone. Call `poll` at least every second.

    view: the camera and zone to count in
    link: the connection to Frigate's broker, which must not have been entered yet

    A track is counted at the first message of any type that shows it in view, since any message may be lost.
    It is dated by this machine's clock, as the faces are. Raises an `InputError` if the view's prefix is not
    a valid topic.
    """

    def __init__(self, view: FrigateView, link: MqttLink) -> None:
        prefix = view.prefix.strip("/")
        if not is_topic(prefix):
            raise InputError("--footfall-prefix cannot be empty, start with $, or hold + or #")
        self._view, self._link, self._lock = view._replace(prefix=prefix), link, threading.Lock()
        self._counted: OrderedDict[str, None] = OrderedDict()
        self._new: list[str] = []
        self._total = 0
        self._is_online: bool | None = None
        self._states: dict[str, str] = {}
        """The last payload of each state topic of the camera and its zone."""
        self._cameras: set[str] = set()
        self._zones: set[str] = set()
        """The names that Frigate has mentioned so far: of all its cameras, and of this camera's zones."""
        self._elsewhere: str | None = None
        """Where Frigate first saw a person who was not in the view."""
        self._watchdog = _Watchdog()
        self._withheld: list[Span] = []
        """Spans that are reported as known once the camera's and zone's names are confirmed and the watchdog
        trusts the camera."""
        self._known_at: float | None = None
        """The time of the last poll in seconds, or None if Frigate or its camera was down then."""
        self._problem: str | None = None
        for state in CAMERA_STATES:
            link.subscribe(f"{prefix}/+/{state}", self._hear_camera)
        link.subscribe(f"{prefix}/available", self._hear_state)
        link.subscribe(f"{prefix}/events", self._hear_event)

    def poll(self, time: float) -> Footfall:
        """Return what Frigate has reported since the last call. `time` is seconds on the frames' clock."""
        with self._lock:
            if not self._link.connected:
                self._is_online, self._states = None, {}
            tracks, self._new, total = self._new, [], self._total
            outage, suspicion = self._outage(), None if total else self._name_problem()
            was_trusted = self._watchdog.is_trusted
            dead = self._watchdog.poll(time, is_paused=bool(outage))
            if not self._watchdog.is_trusted:
                suspicion = f"Frigate gets no steady picture from camera {self._view.camera!r}"
        if not outage and self._known_at is not None:
            time = max(time, self._known_at)
            self._withheld = spans.union([*self._withheld, (self._known_at, time)])
        if dead:
            self._withheld = spans.without(self._withheld, [dead])
        self._known_at = None if outage or dead else time
        known, self._withheld = ([], self._withheld) if suspicion else (self._withheld, [])
        problem = outage or suspicion
        if time >= 1 and problem != self._problem:  # By then the retained messages have arrived.
            self._problem = problem
            log.warning("footfall is %s", f"unknown: {problem}" if problem else "known again")
        return Footfall(tracks, known, total, problem, dead if was_trusted else None)

    def _outage(self) -> str | None:
        """Return why Frigate is not detecting people in the view, or None if it is."""
        if not self._is_online:
            return f"{self._view.prefix}/available on the broker does not say online"
        stopped = (f"{topic} says {text}" for topic, text in self._states.items() if text in SWITCHED_OFF)
        return next(stopped, None)

    def _name_problem(self) -> str | None:
        """Return why the camera's or the zone's name may be wrong, in which case nobody would be counted."""
        camera, zone, _ = self._view
        for kind, name, known in (("camera", camera, self._cameras), ("zone", zone, self._zones)):
            if name and not _is_among(name, known):
                others = f", only {', '.join(map(repr, sorted(known)))}" if known else " yet"
                return f"Frigate has named no {kind} {name!r}{others}: check --footfall's names"
        # The broker keeps the states of a camera or a zone that has since been renamed. So a name may be
        # listed and yet be wrong, and people who are seen only elsewhere are the sign of that.
        if self._elsewhere:
            return f"Frigate has seen people only at {self._elsewhere}: check --footfall's names"
        return None

    def _hear_camera(self, topic: str, text: str) -> None:
        """Handle a message on one of the `CAMERA_STATES` topics of any camera."""
        camera, kind, name, *_ = topic.removeprefix(f"{self._view.prefix}/").split("/")
        with self._lock:
            self._cameras.add(camera)
            if not _is_among(self._view.camera, [camera]):
                return
            if kind == "zone":
                self._zones.add(name)
            if kind == "status":
                self._watchdog.hear_status(is_offline=text == "offline")
            if kind != "zone" or _is_among(self._view.zone or "", [name]):
                self._states[topic] = text

    def _hear_state(self, _topic: str, text: str) -> None:
        """Handle a message on Frigate's `available` topic."""
        with self._lock:
            self._is_online = text == "online"

    def _hear_event(self, _topic: str, text: str) -> None:
        """Handle a JSON message on the `events` topic, and count its track if it is a person in view."""
        event, view = json.loads(text), self._view
        track = event["after"]
        zones = {*(track.get("entered_zones") or ()), *(track.get("current_zones") or ())}
        is_this_camera = _is_among(view.camera, [track["camera"]])
        is_here = is_this_camera and (not view.zone or _is_among(view.zone, zones))
        with self._lock:
            if self._is_online is None:  # The broker has lost the retained state.
                self._is_online = True
            self._cameras.add(track["camera"])
            if is_this_camera:
                self._zones |= zones
                if event.get("type") != "end":  # A track also ends when its camera stops.
                    self._watchdog.hear_picture()
            if track["label"] != "person" or track.get("false_positive"):
                return
            if is_here:
                self._count(str(track["id"]))
            elif not self._elsewhere:
                self._elsewhere = f"camera {track['camera']!r}" + f", zones {sorted(zones)}" * bool(view.zone)

    def _count(self, track: str) -> None:
        """Count a track id unless it has been counted, and mark it as the most recently reported."""
        if track not in self._counted:
            self._new.append(track)
            self._total += 1
        self._counted[track] = None
        self._counted.move_to_end(track)
        if len(self._counted) > REMEMBERED:
            self._counted.popitem(last=False)


def _is_among(name: str, names: Iterable[str]) -> bool:
    """Return whether `name` is one of `names`, ignoring case."""
    return name.casefold() in map(str.casefold, names)
