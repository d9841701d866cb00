"""This module makes the live page an output of the pipeline.

The counting thread only hands over its results, and a thread of the page's own does the rest.

A *survey* locates a zone by triangulating an operator's looks at it from a few standing places. A *poster* is
any face that does not move, such as a printed one. It is not counted.

A *moment* is one frame's results as they are handed over. A *tick* is one round of the page thread. The
*scene* is the message with the preview, the faces and the advice.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import copy_context
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.audience.decisions import TOO_SMALL
from edgegaze.audience.observation import Observation
from edgegaze.audience.outputs.overlay import Mark, anonymised, marks_of
from edgegaze.audience.page.advice import FAULTS, OVERLOADED, PAUSED, WAITING, Adviser
from edgegaze.audience.page.counts import PageCounts, Stored
from edgegaze.audience.page.directory import Directory
from edgegaze.audience.page.surveys import Surveys
from edgegaze.audience.processor import VisitProcessor, VisitUpdate
from edgegaze.audience.setup.editor import ConflictError, Editor
from edgegaze.audience.site import Site
from edgegaze.audience.visits.coverage import MAX_FRAME_GAP, Visibility
from edgegaze.errors import EdgegazeError, InputError
from edgegaze.pipeline import Output
from edgegaze.records import Frame
from edgegaze.web.channel import Message
from edgegaze.web.preview import data_address

TICK_SECONDS = 0.2
"""Seconds between the page thread's updates. Raising it saves time and lowers the preview's frame rate."""
COUNT_SECONDS = 1.0
"""Seconds between updates of the figures while a camera's page is open. Raising it makes them lag more."""
LISTED_COUNT_SECONDS = 5.0
"""Seconds between database queries for a camera that is listed but whose page is not open. It is longer than
`COUNT_SECONDS`, because each query holds up the database's writers.
"""
LONGEST_SIDE = 960
"""The most pixels along the preview's longer side. Raising it costs time and bandwidth."""
MOST_QUEUED_FRAMES = 100
"""The most frames' results that wait for the page thread. Raising it loses fewer when that thread lags."""


class FrameResults(NamedTuple):
    """The results of one frame that the counting thread hands to the page thread."""

    time: float
    """The frame's time in seconds."""
    shape: tuple[int, ...]
    """The frame's height and width in pixels."""
    marks: list[Mark]
    """The box, label and observation of each face that the preview blurs or labels."""
    moving_faces: dict[Hashable, Observation]
    """The faces seen in this frame that are not posters, by person."""


class LivePage(Output[VisitUpdate, Message]):
    """The output that feeds one camera's page, and answers the page's requests.

    directory: runs the server and lists its cameras, to which this one is added
    processor: is given each site that is saved, and is paused during a survey
    editor:    checks and saves the site file
    camera:    the camera's id
    stored:    the database for today's figures, or None to show those since the start
    serves:    whether this output opens and closes `directory`
    """

    name = "the page"

    def __init__(
        self,
        directory: Directory,
        processor: VisitProcessor,
        editor: Editor,
        camera: str,
        stored: Stored | None = None,
        *,
        serves: bool = True,
    ) -> None:
        self._directory, self._serves, self._channel = directory, serves, directory.add(camera)
        self._processor, self._watcher, self._pause = processor, processor.watcher, processor.setup_pause
        self._editor, self._camera, self._counts = editor, camera, PageCounts(camera, stored)
        self._surveys, self._adviser = Surveys(self._channel), Adviser()
        # What the counting thread hands over.
        self._moments: deque[FrameResults] = deque(maxlen=MOST_QUEUED_FRAMES)
        self._picture: tuple[Bytes, FrameResults] | None = None
        self._result: VisitUpdate | None = None
        self._view, self._last_frame = Visibility.CLEAR, time.monotonic()
        self._is_watched = False
        self._counted = -math.inf

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Run the page thread, and the server if this output owns it."""
        stopping = threading.Event()
        # The context says which camera the thread's messages are about.
        thread = threading.Thread(
            target=copy_context().run, args=[self._run, stopping], name="page", daemon=True
        )
        with self._directory if self._serves else nullcontext():
            self._show_site()
            thread.start()
            try:
                yield
            finally:
                stopping.set()
                thread.join()

    def write(self, frame: Frame, result: VisitUpdate) -> None:
        """Hand the latest `result` to the page thread, with a copy of `frame` if the preview needs one."""
        self._result = result
        if result.view is None:
            return
        view = self._processor.view if result.is_setting_up else result.view
        # A codec can make dark frames identical, so that they seem frozen. Darkness is reported first,
        # because the operator then needs to add light.
        self._view = Visibility.DARK if self._watcher.is_dark else view
        self._last_frame = time.monotonic()
        if self._is_watched:
            people = self._watcher.people
            visitors: dict[Hashable, Observation] = {
                each: each.seen for each in people if each.seen and each.visit and not each.track.misses
            }
            moment = FrameResults(frame.time, frame.image.shape, marks_of(people, frame.time), visitors)
            self._moments.append(moment)
            if self._picture is None:
                self._picture = frame.image.copy(), moment

    def _run(self, stopping: threading.Event) -> None:
        """Answer requests and refresh the open pages at every tick, until `stopping` is set."""
        while not stopping.wait(TICK_SECONDS):
            while self._channel.inbox:
                client, request = self._channel.inbox.popleft()
                try:
                    answer = self._answer(client, request)
                except EdgegazeError as error:
                    answer = {"error": str(error), "is_clash": isinstance(error, ConflictError)}
                self._channel.reply(client, request, revision=request.get("revision"), **answer)
            self._is_watched = bool(self._channel.clients)
            if self._is_watched:
                self._show_scene()
            else:
                self._picture = None
                self._moments.clear()
            if self._directory.is_watched:
                self._directory.show(self._camera, state=self._state())
                self._show_counts()

    def _answer(self, client: int, request: Message) -> Message:
        """Carry out one request of a page, and return the fields of the reply.

        `request["do"]` is `name` (check a new zone's name), `look` (survey from one more standing place),
        `cancel` (discard the survey), `resume` (end the pause in counting), `check` or `save` (the draft).
        `name` and `look` pause counting. `draft` is the page's edited zones and masks, and `base` the saved
        ones that it began as. `on_wall` says that the zone is on the camera's wall, and `afresh` discards the
        survey's earlier places.
        """
        draft, base = request.get("draft"), request.get("base")
        self._pause.prolong()
        match request["do"]:
            case "name":
                name = self._editor.check_name(request.get("name"), draft)
                self._pause.begin()
                return {"name": name}
            case "look":
                self._pause.begin()
                on_wall, afresh = bool(request.get("on_wall")), bool(request.get("afresh"))
                self._surveys.look(client, on_wall=on_wall, afresh=afresh)
            case "cancel":
                self._surveys.cancel(client)
            case "resume":
                self._pause.end()
            case "check":
                return self._editor.check(draft, base)
            case "save":
                prefer = request.get("prefer")
                observer, told = self._editor.save(
                    draft, base, prefer if prefer in ("mine", "theirs") else None
                )
                self._processor.change(observer)
                self._show_site()
                return {"told": told, "tables": self._editor.message()["tables"]}
            case _:
                raise InputError('"do" must be "name", "look", "cancel", "resume", "check" or "save"')
        return {}

    def _state(self) -> str:
        """Return `waiting`, `setting up`, or else the camera's `Visibility`, for the list of cameras."""
        if self._result is None:
            return "waiting"
        if self._result.view is None and (self._has_no_picture() or not self._processor.frames):
            return Visibility.NONE
        return "setting up" if self._result.is_setting_up else self._view

    def _has_no_picture(self) -> bool:
        """Return whether no frame has come for longer than `MAX_FRAME_GAP`."""
        return time.monotonic() - self._last_frame > MAX_FRAME_GAP

    def _show_site(self) -> None:
        """Publish the zones and masks that are in use."""
        self._channel.publish(self._editor.message() | {"camera": self._camera}, state="site")

    def _show_scene(self) -> None:
        """Feed the waiting frames to the surveys, and publish the anonymised preview, faces and advice."""
        while self._moments:
            moment = self._moments.popleft()
            self._surveys.see(moment.time, moment.moving_faces)
        site, now = self._editor.site, time.monotonic()
        scene: Message = {"type": "scene", "picture": None, "faces": []}
        scene["is_setting_up"] = bool(self._result and self._result.is_setting_up)
        if self._has_no_picture():
            self._surveys.interrupt("No picture came. Try again.")
            # If the camera has stopped, the processor still sends a result each second, with no `view`. If no
            # such result has come, the counting thread is busy, as when Numba compiles the kernels.
            has_stopped = self._result and self._result.view is None
            scene["advice"] = [("fault", FAULTS[Visibility.NONE]) if has_stopped else ("caution", WAITING)]
        elif self._picture:
            image, moment = self._picture
            self._picture = None
            self._adviser.notice(now, moment.moving_faces.values())
            scale = min(1, LONGEST_SIDE / max(image.shape))
            scene["picture"] = data_address(anonymised(image, moment.marks, scale))
            scene["faces"] = _faces(moment, site)
            scene["advice"] = self._adviser.advice(now, self._view, site, image.shape[1])
            if self._view == Visibility.OVERLOADED:
                scene["advice"].append(("caution", OVERLOADED))
            if scene["is_setting_up"]:
                scene["advice"] = [
                    ("caution", PAUSED),
                    *(line for line in scene["advice"] if line[0] != "fine"),
                ]
        else:
            return
        self._channel.publish(scene, state="scene", greets=False)

    def _show_counts(self) -> None:
        """Publish the figures, if they are due."""
        period = COUNT_SECONDS if self._is_watched else LISTED_COUNT_SECONDS
        if self._result is None or time.monotonic() - self._counted < period:
            return
        self._counted = time.monotonic()
        message = self._counts.message(self._result, self._watcher.observer.zone_names)
        self._channel.publish(message, state="counts", greets=False)
        if overall := message.get("overall"):
            self._directory.show(self._camera, faces=overall["faces"], watchers=overall["watchers"])


def _faces(moment: FrameResults, site: Site) -> list[Message]:
    """Return the page's description of each labelled face.

    `box` is x, y, width and height in fractions of the picture, `eye_spacing` is in pixels and `distance` in
    metres. `lands` is the result of `_landing_point`, or None for a poster.
    """
    height, width = moment.shape
    return [
        {
            "title": title,
            "box": np.round(np.divide(box, (width, height, width, height)), 4).tolist(),
            "eye_spacing": round(seen.eye_spacing),
            "distance": round(seen.distance, 1),
            "zone": seen.zone,
            "decided_by": seen.decided_by,
            "lands": None if title == "poster" else _landing_point(seen, site),
        }
        for box, title, seen in moment.marks
        if seen is not None
    ]


def _landing_point(seen: Observation, site: Site) -> list[float] | None:
    """Return the x and y, in metres, at which a person's line of sight meets a plane facing the room.

    The plane passes through the centre of the zone that is looked at, or is the wall (z = 0) if no zone is.

    Returns None if the look leads away from that plane or cannot be read.
    """
    direction = seen.direction if seen.gaze_direction is None else seen.gaze_direction
    depth = next((zone.z for zone in site.zones if zone.name == seen.zone), 0) - seen.position[2]
    if seen.eyes_shut or seen.decided_by == TOO_SMALL or depth * direction[2] <= 0:
        return None
    return [round(float(each), 2) for each in (seen.position + depth / direction[2] * direction)[:2]]
