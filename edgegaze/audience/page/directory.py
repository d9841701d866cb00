"""This module runs the live page's server, and keeps the list of cameras shown when there are several.

A *channel* passes JSON messages between one thread and any number of WebSockets.
"""

import logging
import threading
from typing import Self

from edgegaze.web.channel import Channel, Message
from edgegaze.web.server import Server

log = logging.getLogger(__name__)


class Directory:
    """Runs a `server` for the length of a `with` block. Each camera has a channel, and a row in the list."""

    def __init__(self, server: Server) -> None:
        self._server, self._lock = server, threading.Lock()
        self._rows: dict[str, Message] = {}

    def __enter__(self) -> Self:
        self._server.__enter__()
        log.info("the page is at %s", " or ".join(self._server.links))
        if self._server.access.is_local:
            log.info("to open it on a phone, add --host 0.0.0.0")
        return self

    def __exit__(self, *error: object) -> None:
        self._server.__exit__(*error)

    @property
    def is_watched(self) -> bool:
        """Whether any camera's page is open."""
        return any(channel.clients for channel in self._server.cameras.values())

    def add(self, camera: str) -> Channel:
        """List the `camera` of this id before serving begins, and return its channel.

        The first camera gets the server's default channel, so a link that names no camera leads to it.
        """
        self._server.cameras[camera] = Channel() if self._rows else self._server.page
        self._rows[camera] = {"name": camera}
        return self._server.cameras[camera]

    def show(self, camera: str, **facts: object) -> None:
        """Update a `camera`'s row with `facts` on every page. Any thread may call this.

        `facts` are fields of the row, such as `state` and `faces`. With only one camera there is no list, and
        nothing is sent.
        """
        with self._lock:
            row = self._rows[camera] | facts
            if len(self._rows) > 1 and row != self._rows[camera]:
                self._rows[camera] = row
                for channel in self._server.cameras.values():
                    channel.publish({"type": "cameras", "rows": list(self._rows.values())}, state="cameras")
