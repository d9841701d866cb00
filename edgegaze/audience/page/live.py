"""The page as an output of the pipeline. Counting hands a little over, and a thread does all the rest."""

import logging
import math
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.audience.observer import Observation, Observer
from edgegaze.audience.outputs.overlay import Mark, Overlay, marks_of
from edgegaze.audience.page.advice import FAULTS, WAITING, Adviser
from edgegaze.audience.page.surveys import Surveys
from edgegaze.audience.processor import VisitUpdate
from edgegaze.audience.setup.editor import Editor
from edgegaze.audience.site import Site
from edgegaze.audience.visits.coverage import MAX_FRAME_GAP, Visibility
from edgegaze.audience.visits.database import Counts, counts_since
from edgegaze.audience.visits.measures import TOO_SMALL
from edgegaze.audience.watcher import Watcher
from edgegaze.errors import EdgegazeError, InputError
from edgegaze.pipeline import Output
from edgegaze.records import Frame
from edgegaze.web.channel import Message
from edgegaze.web.preview import data_address
from edgegaze.web.server import Server

log = logging.getLogger(__name__)

TICK_SECONDS, COUNT_SECONDS = 0.2, 1.0
LONGEST_SIDE = 960
MOST_MOMENTS = 100


class Moment(NamedTuple):
    """All that the counting thread hands over of a frame, besides a picture now and then."""

    time: float
    shape: tuple[int, ...]
    marks: list[Mark]
    living: dict[Hashable, Observation]
    """The faces that are no posters."""


class LivePage(Output[VisitUpdate, Message]):
    """`apply` is given the observer of each site that is saved, on the page's thread."""

    name = "the page"

    def __init__(
        self,
        server: Server,
        watcher: Watcher,
        editor: Editor,
        apply: Callable[[Observer], object],
        camera: str,
        database: Path | None = None,
        time_zone: tzinfo | None = None,
    ) -> None:
        self._server, self._channel, self._watcher = server, server.page, watcher
        self._editor, self._apply = editor, apply
        self._camera, self._database, self._time_zone = camera, database, time_zone
        self._surveys, self._adviser = Surveys(server.page), Adviser()
        self._overlay = Overlay(watcher.observer)
        # What the counting thread hands over.
        self._moments: deque[Moment] = deque(maxlen=MOST_MOMENTS)
        self._picture: tuple[Bytes, Moment] | None = None
        self._result: VisitUpdate | None = None
        self._view, self._last_frame = Visibility.CLEAR, time.monotonic()
        self._is_watched = False
        self._counted = self._pictured = -math.inf

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        stopping = threading.Event()
        thread = threading.Thread(target=self._run, args=[stopping], name="page", daemon=True)
        with self._server:
            log.info("the page is at %s", " or ".join(self._server.links))
            if self._server.access.is_local:
                log.info("to open it on a phone, add --host 0.0.0.0")
            self._show_site()
            thread.start()
            try:
                yield
            finally:
                stopping.set()
                thread.join()

    def write(self, frame: Frame, result: VisitUpdate) -> None:
        self._result = result
        if result.view is None:
            return
        # A codec can make a dark picture repeat itself, and light is then the cure.
        self._view = Visibility.DARK if self._watcher.is_dark else result.view
        self._last_frame = time.monotonic()
        if self._is_watched:
            people = self._watcher.people
            living: dict[Hashable, Observation] = {
                each: each.seen for each in people if each.seen and each.visit and not each.track.misses
            }
            moment = Moment(frame.time, frame.image.shape, marks_of(people, frame.time), living)
            self._moments.append(moment)
            if self._picture is None:
                self._picture = frame.image.copy(), moment

    def _run(self, stopping: threading.Event) -> None:
        while not stopping.wait(TICK_SECONDS):
            while self._channel.inbox:
                client, request = self._channel.inbox.popleft()
                try:
                    self._channel.reply(client, request, **self._answer(client, request))
                except EdgegazeError as error:
                    self._channel.reply(client, request, error=str(error))
            self._is_watched = bool(self._channel.clients)
            if self._is_watched:
                self._show_scene()
                self._show_counts()
            else:
                self._picture = None
                self._moments.clear()

    def _answer(self, client: int, request: Message) -> Message:
        match request["do"]:
            case "look":
                on_wall, afresh = bool(request.get("on_wall")), bool(request.get("afresh"))
                self._surveys.look(client, on_wall=on_wall, afresh=afresh)
            case "cancel":
                self._surveys.cancel(client)
            case "check":
                return {"warnings": self._editor.check(request.get("draft"))}
            case "save":
                observer, told = self._editor.save(request.get("draft"), request.get("base"))
                self._overlay.observer = observer
                self._apply(observer)
                self._show_site()
                return {"told": told}
            case _:
                raise InputError('"do" must be "look", "cancel", "check" or "save"')
        return {}

    def _show_site(self) -> None:
        self._channel.publish(self._editor.message() | {"camera": self._camera}, state="site")

    def _show_scene(self) -> None:
        while self._moments:
            moment = self._moments.popleft()
            self._surveys.see(moment.time, moment.living)
        site, now = self._editor.site, time.monotonic()
        scene: Message = {"type": "scene", "picture": None, "faces": []}
        if now - self._last_frame > MAX_FRAME_GAP:
            self._surveys.interrupt("No picture came. Try again.")
            # Counting goes on without frames if the camera has stopped, and is silent while it compiles.
            has_stopped = self._result and self._result.view is None
            scene["advice"] = [("fault", FAULTS[Visibility.NONE]) if has_stopped else ("caution", WAITING)]
        elif self._picture:
            image, moment = self._picture
            self._picture = None
            self._overlay.notice(image, moment.time)
            was_ready, self._pictured = now - self._pictured <= MAX_FRAME_GAP, now
            if not was_ready:  # What moves, and so must be hidden, shows only in a second picture.
                return
            self._adviser.notice(now, moment.living.values())
            scale = min(1, LONGEST_SIDE / max(image.shape))
            scene["picture"] = data_address(self._overlay.veiled(image, moment.marks, scale))
            scene["faces"] = _faces(moment, site)
            scene["advice"] = self._adviser.advice(now, self._view, site, image.shape[1])
        else:
            return
        self._channel.publish(scene, state="scene", greets=False)

    def _show_counts(self) -> None:
        if self._result is None or time.monotonic() - self._counted < COUNT_SECONDS:
            return
        self._counted, tally, footfall = time.monotonic(), self._result.tally, self._result.footfall
        counts = Counts(tally.overall, dict(tally.zones), footfall.total if footfall else 0)
        if self._database:
            today = datetime.now(self._time_zone).replace(hour=0, minute=0, second=0, microsecond=0)
            try:
                counts = counts_since(self._database, self._camera, today.timestamp())
            except sqlite3.Error:  # It is being moved, or is locked.
                return
        zones = dict.fromkeys(self._watcher.observer.zone_names) | counts.zones
        message = {
            "type": "counts",
            "is_today": bool(self._database),
            "overall": counts.overall.row(),
            "zones": [(name, figures and figures.row()) for name, figures in zones.items()],
            "footfall": footfall and {"passers_by": counts.passers_by, "problem": footfall.problem},
        }
        self._channel.publish(message, state="counts", greets=False)


def _faces(moment: Moment, site: Site) -> list[Message]:
    height, width = moment.shape
    return [
        {
            "title": title,
            "box": np.round(np.divide(box, (width, height, width, height)), 4).tolist(),
            "eye_spacing": round(seen.eye_spacing),
            "distance": round(seen.distance, 1),
            "zone": seen.zone,
            "decided_by": seen.decided_by,
            "lands": None if title == "poster" else _landing(seen, site),
        }
        for box, title, seen in moment.marks
        if seen is not None
    ]


def _landing(seen: Observation, site: Site) -> list[float] | None:
    """The x and y at which a look meets the wall, or is as far out from it as its zone."""
    direction = seen.direction if seen.gaze_direction is None else seen.gaze_direction
    depth = next((zone.z for zone in site.zones if zone.name == seen.zone), 0) - seen.position[2]
    if seen.eyes_shut or seen.decided_by == TOO_SMALL or depth * direction[2] <= 0:
        return None
    return [round(float(each), 2) for each in (seen.position + depth / direction[2] * direction)[:2]]
