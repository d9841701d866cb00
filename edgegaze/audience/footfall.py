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
    is_known: bool
    """Now."""
    total: int

    @property
    def shown(self) -> int | None:
        return self.total if self.is_known else None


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
        self._elsewhere: str | None = None
        """Where else Frigate has seen people."""
        self._withheld: list[Span] = []
        self._known_at: float | None = None
        self._problem: str | None = None
        link.subscribe(f"{prefix}/available", self._hear_state)
        link.subscribe(f"{prefix}/events", self._hear_event)

    def poll(self, time: float) -> Footfall:
        with self._lock:
            if not self._link.connected:
                self._is_online = None
            tracks, self._new = self._new, []
            is_online, total = bool(self._is_online), self._total
            # If people are only ever seen elsewhere, the name may be misspelt. The first to come settles it.
            is_doubtful = self._elsewhere is not None and not total
        if is_online and self._known_at is not None:
            time = max(time, self._known_at)
            self._withheld = spans.union([*self._withheld, (self._known_at, time)])
        self._known_at = time if is_online else None
        known, self._withheld = ([], self._withheld) if is_doubtful else (self._withheld, [])
        if time >= 1:  # By then the broker has said what it knows.
            self._say(
                f"{self._view.prefix}/available on the broker does not say online"
                if not is_online
                else f"Frigate has seen people only at {self._elsewhere}: check --footfall's names"
                if is_doubtful
                else None
            )
        return Footfall(tracks, known, is_online and not is_doubtful, total)

    def _say(self, problem: str | None) -> None:
        if problem != self._problem:
            self._problem = problem
            log.warning("footfall is %s", f"unknown: {problem}" if problem else "known again")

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
            elif not self._elsewhere:
                self._elsewhere = f"camera {track['camera']!r}" + f", zones {sorted(zones)}" * bool(view.zone)

    def _count(self, track: str) -> None:
        if track not in self._counted:
            self._new.append(track)
            self._total += 1
        self._counted[track] = None
        self._counted.move_to_end(track)
        if len(self._counted) > REMEMBERED:
            self._counted.popitem(last=False)
