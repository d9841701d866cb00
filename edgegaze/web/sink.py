"""This module sends gaze and events to a WebSocket, and serves the pages that show them."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from edgegaze.personal.events import Area, Event, EventFinder, Region
from edgegaze.personal.events.regions import screen_of
from edgegaze.records import Frame, Gaze
from edgegaze.sinks.base import Learn, Pace, Sink
from edgegaze.sinks.rows import event_row, gaze_row
from edgegaze.web.requests import Requests
from edgegaze.web.server import Server

log = logging.getLogger(__name__)


class WebSink(Sink):
    """Publishes each frame's gaze and events through `server`, which it starts and stops.

    It must run in the tracking thread, where pages change the `finder` and call `learn`.

    area: the model's calibrated area, or None without a model
    live: whether the source is live, for which it never waits. A file would be over before anyone had opened
        the link, so it waits for the first client, and then plays at recorded speed.
    regions: the regions to report, if there is no `finder`
    finder: the event finder, whose regions a page may replace
    learn: takes a page's x and y as a calibration sample; or None
    """

    name = "the WebSocket"

    def __init__(
        self,
        server: Server,
        area: Area | None,
        *,
        live: bool,
        regions: Sequence[Region] = (),
        finder: EventFinder | None = None,
        learn: Learn | None = None,
    ) -> None:
        self._server, self._live, self._regions = server, live, finder.regions if finder else regions
        self._pace = Pace()
        self._is_running, screen = False, screen_of(area) if area else None
        self._requests = Requests(server.gaze, screen, finder, learn)
        self._view = {"screen": screen, "has_board": bool(area and finder), "can_learn": learn is not None}
        self._show()

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Run the server for the length of the block, and log its links."""
        with self._server:
            log.info("the live view is at %s", " or ".join(self._server.links))
            if self._view["has_board"]:
                log.info("the look-to-select board is at %s", self._server.board_link)
            log.info("the WebSocket is at %s", self._server.gaze_link)
            try:
                yield
            finally:
                self.dropped = self._server.gaze.dropped

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Publish the `frame`'s `gaze` to any clients, and serve their waiting requests.

        With a recording, it blocks until the first client connects, and then until each frame is due.
        """
        if not self._live:
            if not self._is_running:
                log.info("playing starts when a page or a program connects")
                while not self._server.gaze.clients:
                    time.sleep(0.05)
            self._pace.wait(frame)
        if self._server.gaze.clients:
            self._server.gaze.publish(gaze_row(frame, gaze, self._regions))
        if self._requests.serve() or not self._is_running:
            self._is_running = True
            self._show()

    def write_event(self, frame: Frame, event: Event) -> None:
        """Publish an `event` that this `frame` completed."""
        self._server.gaze.publish(event_row(frame, event))

    def _show(self) -> None:
        """Send the pages the live view, with the current regions."""
        view = {"view": "live", "actions": [], "regions": self._regions, "is_running": self._is_running}
        self._server.page.publish({"type": "view", **view, **self._view}, state="view")
