"""This module serves the pages and their two WebSockets from a background thread.

The WebSocket at /gaze carries gaze and events, and the one at /page carries a page's views and requests. Each
has a *channel*, which passes JSON messages between one thread and any number of clients.
"""

import errno
import html
import logging
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import uvicorn
from starlette.applications import Starlette
from starlette.requests import HTTPConnection
from starlette.responses import FileResponse, HTMLResponse
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket

from edgegaze.errors import InputError, OutputError
from edgegaze.web import DEFAULT_HOST, DEFAULT_PORT
from edgegaze.web.access import FROM_A_FILE, FROM_ELSEWHERE, Access
from edgegaze.web.channel import Channel

log = logging.getLogger(__name__)

STATIC = Path(__file__).with_name("static")
PAGES = {"/": "index.html", "/board": "board.html"}
MAX_MESSAGE_BYTES = 32_768
"""The largest message that a client may send, in bytes. Raising it lets a client take more memory."""
MOST_ORIGINS_LOGGED = 8
"""The most refused origins that are warned about. Raising it lets other sites fill more of the log."""
POLICY_VIOLATION = 1008
"""The WebSocket close code for a refused client."""
CLOSING_SECONDS = 1.0
"""Seconds that queued messages get at shutdown. Raising it lets a stalled client delay the exit longer."""
HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
]


class Server:
    """An HTTP and WebSocket server that listens for the length of a `with` block.

    host: the name or address to listen on
    port: the TCP port, or 0 for any free one. The attribute `port` has the real one once it listens.
    origins: other sites whose pages may use the gaze's WebSocket
    pages: for each URL path, its file in the static folder

    Raises an `InputError` for a malformed setting, and an `OutputError` on entry if it cannot listen.
    """

    def __init__(
        self,
        host: str = DEFAULT_HOST,
        port: int = DEFAULT_PORT,
        origins: Sequence[str] = (),
        pages: Mapping[str, str] = PAGES,
    ) -> None:
        if not 0 <= port <= 65535:
            raise InputError(f"--port must be 0 to 65535, not {port}")
        self._host, self.port, self._origins = host.strip().strip("[]") or DEFAULT_HOST, port, origins
        self._refused_origins: set[str] = set()
        self.gaze = Channel()
        """The channel for each frame's gaze and for events, which the page and other programs read."""
        self.page = Channel()
        """What the page shows, and what the person asks for."""
        self.cameras: dict[str, Channel] = {}
        """The channels that take the place of `page` for a link that ends in `&camera=NAME`."""
        self._app = Starlette(
            routes=[
                *(
                    Route(path, lambda _, name=name: FileResponse(STATIC / name))
                    for path, name in pages.items()
                ),
                Mount("/static", StaticFiles(directory=STATIC)),
                WebSocketRoute("/gaze", self.gaze.serve),
                WebSocketRoute("/page", self._serve_page),
            ]
        )

    def __enter__(self) -> Self:
        """Start listening, set `port` and `access`, and serve from a background thread."""
        listener = self._listen()
        try:
            address, self.port = listener.getsockname()[:2]
            self.access = Access(self._host, address, self._origins)
        except BaseException:
            listener.close()
            raise
        config = uvicorn.Config(
            self._guarded,
            interface="asgi3",
            lifespan="off",
            log_config=None,
            log_level="critical",  # Requests hold the token, and a client's faults are not the user's.
            access_log=False,
            proxy_headers=False,
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=1,
            headers=HEADERS,
        )
        config.load()
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="web", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Give queued messages up to `CLOSING_SECONDS` to be sent, and stop the server."""
        deadline = time.monotonic() + CLOSING_SECONDS
        channels = self.gaze, self.page, *self.cameras.values()
        while any(channel.has_backlog for channel in channels) and time.monotonic() < deadline:
            time.sleep(0.01)
        self._server.should_exit = True
        self._thread.join(2 * CLOSING_SECONDS)

    @property
    def links(self) -> list[str]:
        """The main page's URLs with the token, the likeliest to work first. The server must be listening."""
        return self.access.links(self.port)

    @property
    def gaze_link(self) -> str:
        """The URL of the gaze's WebSocket, with the token."""
        return self.access.links(self.port, "ws", "/gaze")[0]

    @property
    def board_link(self) -> str:
        """The URL of the look-to-select board, with the token."""
        return self.access.links(self.port, path="/board")[0]

    async def _serve_page(self, client: WebSocket) -> None:
        """Connect a page's WebSocket to the channel of the camera that it names, or else to `page`."""
        await self.cameras.get(client.query_params.get("camera", ""), self.page).serve(client)

    def _listen(self) -> socket.socket:
        """Return the listening socket, or raise an error that says what to change."""
        is_ipv6 = self._host.count(":") > 1
        if ":" in self._host and not is_ipv6:
            raise InputError(f"--host takes an address alone, not {self._host!r}: the port goes in --port")
        try:
            return socket.create_server(
                (self._host, self.port),
                family=socket.AF_INET6 if is_ipv6 else socket.AF_INET,
                dualstack_ipv6=self._host == "::",
            )
        except (OSError, TypeError, ValueError) as error:
            cure = {
                errno.EADDRINUSE: "the port is in use: stop the other program, or choose another with --port",
                errno.EACCES: "it is not permitted: choose a --port above 1023",
            }.get(getattr(error, "errno", 0), "--host must be an address of this machine, or 0.0.0.0 for all")
            raise OutputError(f"cannot listen on {self._host}, port {self.port}: {cure}") from error

    async def _guarded(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass an ASGI request on to the application if `access` allows it, and otherwise refuse it."""
        request = HTTPConnection(scope)
        refusal = self.access.refusal(
            scope["path"],
            request.headers.get("host", ""),
            request.headers.get("origin"),
            request.query_params.get("token", ""),
        )
        if refusal is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await self._refuse(WebSocket(scope, receive, send), refusal)
        else:
            page = (STATIC / "refused.html").read_text().replace("{reason}", html.escape(refusal))
            await HTMLResponse(page, 403)(scope, receive, send)

    async def _refuse(self, client: WebSocket, refusal: str) -> None:
        """Close a refused WebSocket `client`, with `refusal` as the reason.

        A browser hides that reason from the page, so a refusal for the origin is also logged, once for each
        of up to `MOST_ORIGINS_LOGGED` origins.
        """
        origin, logged = client.headers.get("origin", "")[:100], self._refused_origins
        if (
            refusal in (FROM_A_FILE, FROM_ELSEWHERE)
            and origin not in logged
            and len(logged) < MOST_ORIGINS_LOGGED
        ):
            logged.add(origin)
            if refusal == FROM_A_FILE:
                log.warning("%s", refusal)
            else:
                log.warning("refused a page from %r: if it is yours, name it in track's --origin", origin)
        if refusal == FROM_A_FILE:
            await client.accept()  # Only then is the page told the reason for closing.
        await client.close(POLICY_VIOLATION, refusal)
